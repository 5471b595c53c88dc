//! `lockstep run`.

use crate::arguments::{self, BackendArguments, LlcArguments};
use crate::console::{Console, Status, with_spinner};
use crate::reports::{self, counted};
use lockstep_codegen::Target;
use lockstep_driver::{Case, InputError, Inputs, Oracles, Report};
use lockstep_emulator::Verdict;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Ending, pack, unpack};
use lockstep_ir::llvm::{Param, Signature};
use serde_json::{Value, json};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  lockstep run program.ll f 309 0x405
  lockstep run program.ll f -1 7 --target mips -O0
  lockstep run program.ll f 309 0x405 --llc llc-14 --target mipsel";

/// Make one call in the interpreter and in the emulator, side by side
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
        let module = &source.module;
        let function =
            module.function_named(&self.function).filter(|&id| module.functions[id].body.is_some());
        let function = function.ok_or_else(|| arguments::unknown_function(&self.function))?;
        let oracles = Oracles::emulation(Inputs::NONE);
        let (mut report, mut calls) = (Report::default(), Vec::new());
        for target in source.targets(backend.target)? {
            let values = self.values(&module.functions[function].signature, target)?;
            let case = Case {
                machine_functions: &source.machine_functions(target)?,
                function: Some(&self.function),
                text: Some(&source.text),
                llvm: llvm.as_ref(),
                parallel: true,
                ..Case::new(module, target, &rules, &options)
            };
            let (part, run) = with_spinner("running", || oracles.call(&case, function, &values));
            report += part.in_file(&source.name);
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
        reports::last_line(console, status, verdict, &report.functions, llvm.is_some());
        Ok(Status::of(&report, self.allow_undecided))
    }

    fn values(&self, signature: &Signature, target: &Target) -> Result<Vec<Bits>, InputError> {
        let (name, layout) = (&self.function, target.layout());
        let wanted =
            signature.params.iter().map(|param| param.ty.leaf_count()).fold(0, u64::saturating_add);
        if wanted != self.arguments.len() as u64 {
            let (wanted, given) = (counted(wanted as usize, "argument"), self.arguments.len());
            return Err(InputError::usage(format!("@{name} takes {wanted}, not {given}")));
        }
        let mut texts = self.arguments.iter();
        let value = |param: &Param| {
            let mut parts = Vec::new();
            for ((_, ty), text) in layout.leaves(&param.ty).into_iter().zip(&mut texts) {
                let unfit =
                    || InputError::usage(format!("`{text}` is not a number that fits {ty}"));
                let leaf = Bits::parse(layout.width(ty).clamp(1, lockstep_ir::MAX_WIDTH), text);
                parts.extend(unpack(ty, &leaf.ok_or_else(unfit)?, layout));
            }
            Ok(pack(&param.ty, &mut parts.into_iter(), layout))
        };
        signature.params.iter().map(value).collect()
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
