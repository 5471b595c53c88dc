//! `lockstep run`.

use crate::arguments::{self, BackendArguments, LlcArguments};
use crate::console::{Console, with_spinner};
use crate::exit::Status;
use crate::reports;
use lockstep_codegen::Target;
use lockstep_driver::{Call, Compilation, InputError, Report};
use lockstep_emulator::Verdict;
use lockstep_ir::interpreter::Ending;
use serde_json::{Value, json};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  lockstep run program.ll f 309 0x405
  lockstep run program.ll f -1 7 --target mips -O0
  lockstep run program.ll f 309 0x405 --llc llc-14 --target mipsel";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// A file of IR (.ll) or MIR (.mir), or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The function to call
    #[arg(value_parser = arguments::function_name)]
    function: String,
    /// A decimal, negative or hexadecimal number for each integer or pointer among the parameters
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Exit with 0, not 3, when the call is unsupported or cannot be compared
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    llc: LlcArguments,
}

impl Run {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        if self.llc.has_baseline() {
            return Err(InputError::usage(
                "run makes one call of one compiler's code, so it takes no --baseline-llc",
            ));
        }
        let mut backend = self.backend.clone();
        let llvm = self.llc.load(&mut backend)?;
        let (rules, options) = backend.load(true)?;
        let source = self.llc.read(&self.path)?;
        let call = Call::new(&source, &self.function, &self.arguments)?;
        let compilation = Compilation {
            target: backend.target,
            rules: &rules,
            options: &options,
            llvm: llvm.as_ref(),
        };
        let (mut report, mut calls) = (Report::default(), Vec::new());
        for target in source.targets(compilation.target)? {
            let (part, run) = with_spinner("running", || call.run(compilation, target))?;
            report += part;
            calls.extend(run.map(|run| show(console, target, &run)));
        }
        reports::problems(console, &report);
        let mut fields = reports::fields(console, &report, None);
        fields["calls"] = json!(calls);
        console.object(fields);
        let status = Status::of(&report, false);
        let verdict = match status {
            Status::Shown => "every call agreed",
            Status::Incomplete => "incomplete",
            _ => "failed",
        };
        reports::last_line(console, status, verdict, &report, llvm.is_some());
        Ok(Status::of(&report, self.allow_undecided))
    }
}

fn show(console: &Console, target: &Target, run: &lockstep_emulator::Run) -> Value {
    let (status, verdict) = match run.verdict {
        Verdict::Agreed => (Status::Shown, "agreed"),
        Verdict::Mismatch(_) => (Status::Fault, "mismatched"),
        Verdict::SetAside(_) | Verdict::Undecided(_) => (Status::Incomplete, "set aside"),
    };
    let text = |ending: &Option<Ending>| ending.as_ref().map(describe);
    let (interpreter, emulator) = (text(&run.interpreted), text(&run.emulated));
    let [left, right] =
        [&interpreter, &emulator].map(|side| side.as_deref().unwrap_or("no result"));
    console.announce(
        status,
        format!("{}: {verdict}\n  interpreter  {left}\n  emulator     {right}", target.name()),
    );
    json!({
        "target": target.name(),
        "verdict": verdict,
        "interpreter": interpreter,
        "emulator": emulator,
        "instructions": run.instructions,
    })
}

/// One known number is given in each way that a run line may state it.
fn describe(ending: &Ending) -> String {
    let Ending::Returned(leaves) = ending else { return ending.to_string() };
    match leaves.first().filter(|_| leaves.len() == 1).and_then(|leaf| leaf.exact()) {
        Some(bits) if bits.is_negative() && bits.width() > 1 => {
            format!("{bits} ({bits:#x}, {})", bits.to_signed_string())
        }
        Some(bits) => format!("{bits} ({bits:#x})"),
        None => ending.to_string(),
    }
}
