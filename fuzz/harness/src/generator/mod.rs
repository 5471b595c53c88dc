//! Turns any string of bytes into a valid program, and the options to compile it with.
//!
//! A program ends and has no undefined behaviour on any input, though it may compute poison. What
//! it computes reaches its result, its memory or its calls, so a wrong value shows in a run. It
//! names no target and is valid for all.

mod aggregates;
mod arithmetic;
mod builder;
mod calls;
mod control;
mod dice;
mod memory;
mod mix;
mod results;
mod spelling;

use builder::{Builder, Frame};
use dice::Dice;
pub use dice::seeded_bytes;
use lockstep_codegen::{Level, Options, Target};
use lockstep_ir::llvm::{FuncId, Linkage, Module};
use mix::Mix;

pub struct Generator {
    pub targets: Vec<&'static Target>,
    /// `None` draws both levels.
    pub level: Option<Level>,
    pub options: Options,
    pub rules: Vec<String>,
}

pub struct Program {
    pub module: Module,
    /// The function to run. It calls all the others.
    pub entry: FuncId,
    pub target: &'static Target,
    pub options: Options,
}

impl Generator {
    pub fn generate(&self, bytes: &[u8]) -> Program {
        let mut dice = Dice::new(bytes);
        dice.next_record();
        let target = dice.pick(&self.targets);
        let options = mix::draw_options(&mut dice, &self.options, self.level, &self.rules);
        dice.next_record();
        let mut builder = Builder {
            mix: Mix::draw(&mut dice),
            dice,
            module: Module::default(),
            frame: Frame::new(1),
            output: results::Output::default(),
            depth: 0,
        };
        builder.statements(u32::MAX);
        let entry = builder.finish_function("f", Linkage::External, Frame::new(1));
        Program { module: builder.module, entry, target, options }
    }
}
