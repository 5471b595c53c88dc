//! A function after each pass, and its machine code. Registers keep their real numbers, so that
//! they can be followed from pass to pass and found in a counterexample.

use lockstep_codegen::Observer;
use lockstep_codegen::machine::Instruction;
use lockstep_driver::{Case, panics};
use lockstep_ir::mir::Function;

/// The lines of the function after a pass that changed it.
pub(crate) struct Snapshot {
    pub pass: String,
    pub lines: Vec<String>,
}

/// The code on both sides of a step or a pass.
pub(crate) struct Change {
    pub step: String,
    pub before: String,
    pub after: String,
}

impl Change {
    pub fn new<L: AsRef<str>>(step: &str, sides: [impl IntoIterator<Item = L>; 2]) -> Change {
        let text = |line: L| format!("{}\n", line.as_ref());
        let [before, after] = sides.map(|lines| lines.into_iter().map(text).collect());
        Change { step: step.into(), before, after }
    }
}

#[derive(Default)]
struct Recorder(Vec<Snapshot>);

impl Observer for Recorder {
    fn wants_steps(&self) -> bool {
        false
    }

    fn pass_finished(&mut self, pass: &'static str, function: &Function) {
        let mut lines = Vec::new();
        for &block in function.graph().order() {
            lines.push(format!("{block}:"));
            lines.extend(
                function.insts(block).map(|it| function.display(&function[it]).to_string()),
            );
        }
        if self.0.last().is_none_or(|last| last.lines != lines) {
            self.0.push(Snapshot { pass: pass.into(), lines });
        }
    }
}

/// As far as compiling gets.
pub(crate) fn take(case: &Case<'_>, function: &str) -> (Vec<Snapshot>, Vec<Instruction>) {
    let mut recorder = Recorder::default();
    let code = case.module.function_named(function).and_then(|id| {
        panics::catch(|| case.compiler().compile(case.module, id, &mut recorder)).ok()?.ok()
    });
    (recorder.0, code.map(|code| code.instructions()).unwrap_or_default())
}
