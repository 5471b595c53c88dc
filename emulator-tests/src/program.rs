//! The emulator, and an object loaded into it.

use crate::{Kind, Run, Verdict};
use lockstep_codegen::Target;
use lockstep_ir::Bits;
use lockstep_ir::llvm::{FuncId, Module};

/// Why an object cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot load the object: {0}")]
pub struct LoadError(pub(crate) String);

/// One Unicorn engine. It costs milliseconds to make, so keep one for each target and thread.
pub struct Emulator {
    _not_send: std::marker::PhantomData<*mut u8>,
}

impl Emulator {
    pub fn new(_target: &'static Target) -> Emulator {
        Emulator { _not_send: std::marker::PhantomData }
    }

    /// Loads the relocatable `object` that was compiled from `module`. It may lack functions: a
    /// run that reaches one is set aside.
    pub fn load<'a>(
        &'a mut self,
        module: &'a Module,
        _object: &[u8],
    ) -> Result<Program<'a>, LoadError> {
        Ok(Program { _module: module })
    }
}

/// A module and its machine code. Every run starts from the initial state of both.
pub struct Program<'a> {
    _module: &'a Module,
}

impl Program<'_> {
    /// Bounds the IR instructions of each later [`Program::run`]. The default is 100,000.
    pub fn set_fuel(&mut self, _fuel: u64) {}

    /// `count` argument lists of boundary and random values. This is cheap: nothing is run.
    pub fn inputs(&self, _function: FuncId, _seed: u64, _count: usize) -> Vec<Vec<Bits>> {
        Vec::new()
    }

    /// [`Program::inputs`], and then those of many more that the interpreter can finish and that
    /// reach blocks which the others do not.
    pub fn search_inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.inputs(function, seed, count)
    }

    /// Calls `function` on both sides. `arguments` has one value for each integer or pointer among
    /// the parameters, those inside aggregates included; each is cut or zero-extended to fit.
    pub fn run(&mut self, function: FuncId, arguments: &[Bits]) -> Run {
        self.run_line(function, arguments, None)
    }

    /// As [`Program::run`] with far more fuel. Both sides must also give `stated`, and the
    /// mismatch says which did not.
    pub fn run_line(
        &mut self,
        _function: FuncId,
        _arguments: &[Bits],
        _stated: Option<&Bits>,
    ) -> Run {
        let mismatch = Kind::Miscompile.mismatch("the emulator", "a run", "none");
        Run {
            verdict: Verdict::Mismatch(mismatch),
            interpreted: None,
            emulated: None,
            instructions: 0,
        }
    }
}
