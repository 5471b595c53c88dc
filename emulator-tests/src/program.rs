//! The emulator, and an object loaded into it.

use crate::call::MachineCall;
use crate::convention::{Architecture, Assignment};
use crate::engine::Engine;
use crate::loader::{self, Image, LoadError};
use crate::symbols::Symbols;
use crate::{Kind, Mismatch, Run, State, Verdict};
use lockstep_codegen::Target;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{
    Ending, Interpreter, Outcome, Placement, Random, Scalar, SetAside, Settings, pack, unpack,
};
use lockstep_ir::llvm::{FuncId, Global, Module};
use rustc_hash::FxHashMap;

/// The fuel of a run line, which someone wrote down because it matters.
const RUN_LINE_FUEL: u64 = 20_000_000;

/// One Unicorn engine. It costs milliseconds to make, so keep one for each target and thread.
pub struct Emulator {
    engine: Engine,
}

impl Emulator {
    /// # Panics
    ///
    /// If the host cannot give Unicorn its memory.
    pub fn new(target: &'static Target) -> Emulator {
        let engine = Engine::new(Architecture::of(target), target.layout());
        Emulator { engine: engine.unwrap_or_else(|error| panic!("Unicorn cannot start: {error}")) }
    }

    /// Calls `function` once, and gives the state before each instruction that ran.
    pub fn trace(
        target: &'static Target,
        module: &Module,
        object: &[u8],
        function: FuncId,
        arguments: &[Bits],
    ) -> Result<Vec<State>, LoadError> {
        let mut emulator = Emulator::new(target);
        emulator.engine.start_tracing();
        let mut program = emulator.load(module, object)?;
        program.run_line(function, arguments, None);
        let mut states = std::mem::take(&mut program.engine.monitor().trace);
        for state in &mut states {
            let function = program.image.function_at(state.address);
            state.place = function.map(|(start, name)| (name.clone(), state.address - start));
        }
        Ok(states)
    }

    /// Loads the relocatable `object` that was compiled from `module`. It may lack functions: a
    /// run that reaches one is set aside. Give another compiler the module as we print it, so that
    /// it relies on no promise or calling convention that the module does not record.
    pub fn load<'a>(
        &'a mut self,
        module: &'a Module,
        object: &[u8],
    ) -> Result<Program<'a>, LoadError> {
        let engine = &mut self.engine;
        let image = loader::load(engine, module, object)?;
        let interpreter =
            Interpreter::placed(module, engine.layout, |global| image.placements[&global]);
        let mut interpreter = interpreter.with_va_lists(engine.architecture.va_list);
        let wrong_data =
            Symbols { engine, module, image: &image, interpreter: &mut interpreter }.check().err();
        let assignments = FxHashMap::default();
        Ok(Program {
            engine,
            module,
            image,
            interpreter,
            assignments,
            wrong_data,
            may_widen_reads: false,
        })
    }
}

/// A module and its machine code. Every run starts from the initial state of both.
pub struct Program<'a> {
    engine: &'a mut Engine,
    module: &'a Module,
    image: Image,
    interpreter: Interpreter<'a>,
    assignments: FxHashMap<FuncId, Option<Assignment>>,

    /// A fault in the object's symbols or data, which spoils every run.
    wrong_data: Option<Mismatch>,
    may_widen_reads: bool,
}

impl Program<'_> {
    /// Lets code read past an object to the next multiple of 16 bytes, which cannot fault. LLVM
    /// widens an aligned load of an odd vector so, on purpose.
    pub fn allow_widened_reads(&mut self) {
        self.may_widen_reads = true;
    }

    /// `count` argument lists of boundary and random values. This is cheap: nothing is run.
    pub fn inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.interpreter.arguments(function, seed, count)
    }

    /// [`Program::inputs`] without repeats, and then those of many more that the interpreter can
    /// finish and that reach instructions which the others do not.
    pub fn search_inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.interpreter.search_arguments(function, seed, count)
    }

    /// Calls `function` on both sides, with a value for each parameter as a run line has it.
    pub fn run(&mut self, function: FuncId, arguments: &[Bits]) -> Run {
        self.run_with(function, arguments, Settings::default())
    }

    /// As [`Program::run`] with far more fuel. Both sides must also give `stated`, and the
    /// mismatch says which did not.
    pub fn run_line(&mut self, function: FuncId, arguments: &[Bits], stated: Option<&Bits>) -> Run {
        let settings = Settings { fuel: RUN_LINE_FUEL, ..Settings::default() };
        let mut run = self.run_with(function, arguments, settings);
        let Some(stated) = stated else { return run };
        let leaves = unpack(
            &self.module.functions[function].signature.result.ty,
            stated,
            self.engine.layout,
        );
        if run.verdict == Verdict::Agreed && gives(run.interpreted.as_ref(), &leaves) == Some(false)
        {
            // The line's author may have counted on undefined functions leaving memory alone.
            let quiet = self.run_with(function, arguments, Settings { clobber: false, ..settings });
            if gives(quiet.interpreted.as_ref(), &leaves) == Some(true) {
                run = quiet;
            }
        }
        if let Some(verdict) = judge_stated(&run, &leaves) {
            run.verdict = verdict;
        }
        run
    }

    fn run_with(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let fuses = self.engine.architecture.fuses;
        crate::choices::search(fuses, |choices| {
            self.run_once(id, arguments, Settings { choices, ..settings })
        })
    }

    fn run_once(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let mut run = Run {
            verdict: Verdict::Agreed,
            interpreted: None,
            emulated: None,
            instructions: 0,
            stated: None,
            decisions: 0,
        };
        let outcome = match self.interpreter.run(id, arguments, settings, None) {
            Ok(outcome) => outcome,
            Err(reason) => return Run { verdict: Verdict::SetAside(reason), ..run },
        };
        let function = &self.module.functions[id];
        if let Placement::At(entry) = self.image.placements[&Global::Function(id)] {
            (run.verdict, run.emulated) = self.emulate(id, entry, arguments, &outcome);
            run.instructions = std::mem::take(&mut self.engine.monitor().instructions);
        } else {
            let reason = format!("@{} has no symbol", function.symbol.name);
            run.verdict = Verdict::SetAside(SetAside::Unsupported(reason));
        }
        if let Ending::Returned(leaves) = &outcome.ending
            && !leaves.is_empty()
            && outcome.decisions == 0
            && leaves.iter().all(|leaf| leaf.exact().is_some())
        {
            let mut leaves = leaves.iter().filter_map(Scalar::exact).cloned();
            run.stated = Some(pack(&function.signature.result.ty, &mut leaves, self.engine.layout));
        }
        Run { interpreted: Some(outcome.ending), decisions: outcome.decisions, ..run }
    }

    fn emulate(
        &mut self,
        function: FuncId,
        entry: u64,
        arguments: &[Bits],
        outcome: &Outcome,
    ) -> (Verdict, Option<Ending>) {
        let (engine, signature) = (&mut *self.engine, &self.module.functions[function].signature);
        let assignment = self.assignments.entry(function);
        let assignment =
            assignment.or_insert_with(|| (engine.architecture.assign)(signature, engine.layout));
        let Some(assignment) = assignment else { return (Verdict::no_convention(), None) };
        let footprint = self.interpreter.footprint();
        let params = signature.params.iter().zip(arguments);
        let arguments: smallvec::SmallVec<[Bits; 8]> =
            params.flat_map(|(param, value)| unpack(&param.ty, value, engine.layout)).collect();
        let mut call = MachineCall {
            engine,
            image: &self.image,
            outcome,
            footprint,
            junk: arguments.iter().fold(Random::new(u64::MAX), Random::fork_on),
            may_widen_reads: self.may_widen_reads,
            sp: 0,
            result_area: 0..0,
            calls_made: 0,
            ending: None,
        };
        let checked = call.run(entry, assignment, &arguments, &signature.result.ty);
        let ending = call.ending;
        self.engine.space().undo();
        let has_no_value = matches!(&outcome.ending, Ending::Returned(leaves)
            if !leaves.is_empty() && !leaves.iter().any(Scalar::has_trusted_bits));
        let verdict = match (checked, &self.wrong_data) {
            (Err(verdict), _) => {
                self.engine.reset();
                if outcome.narrowed_faint_nan && self.engine.architecture.loses_faint_nans {
                    let reason = "Unicorn may have narrowed a NaN to an infinity";
                    Verdict::SetAside(SetAside::Unsupported(reason.into()))
                } else {
                    *verdict
                }
            }
            (Ok(()), Some(mismatch)) => Verdict::Mismatch(mismatch.clone()),
            _ if has_no_value
                && outcome.calls.is_empty()
                && footprint.outputs().all(|byte| byte.trusted == 0) =>
            {
                Verdict::SetAside(SetAside::NothingToCompare)
            }
            _ => Verdict::Agreed,
        };
        (verdict, ending)
    }
}

/// Whether a side that ended so may have given `stated`.
fn gives(ending: Option<&Ending>, stated: &[Bits]) -> Option<bool> {
    ending.map(|ending| match ending {
        Ending::Returned(leaves) => leaves.iter().zip(stated).all(|(leaf, bits)| leaf.allows(bits)),
        Ending::Trapped | Ending::Left => false,
    })
}

/// The verdict, where a stated result changes it.
fn judge_stated(run: &Run, stated: &[Bits]) -> Option<Verdict> {
    let (interpreted, emulated) = (run.interpreted.as_ref()?, run.emulated.as_ref());
    let (who, actual) = match (gives(Some(interpreted), stated)?, gives(emulated, stated)) {
        // The line may state another of the allowed results.
        (is_stated, _) if run.decisions > 0 => {
            let is_other = !is_stated && run.verdict == Verdict::Agreed;
            return is_other.then_some(Verdict::SetAside(SetAside::Untrusted("the stated result")));
        }
        (true, _) if run.stated.is_none() => {
            let agreed = run.verdict == Verdict::Agreed;
            return agreed.then_some(Verdict::SetAside(SetAside::Untrusted("the stated result")));
        }
        (true, Some(false)) => ("the machine code", emulated?.to_string()),
        (true, _) => return None,
        (false, Some(false)) if emulated == Some(interpreted) => {
            ("both sides", interpreted.to_string())
        }
        (false, Some(false)) => {
            ("both sides", format!("{interpreted} interpreted and {} emulated", emulated?))
        }
        (false, _) => ("the interpreter", interpreted.to_string()),
    };
    let expected = Ending::Returned(stated.iter().cloned().map(Scalar::from).collect());
    let subject = format!("the run line's result from {who}");
    Some(Verdict::Mismatch(Kind::Miscompile.mismatch(subject, expected, actual)))
}
