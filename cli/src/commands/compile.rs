//! `lockstep compile`.

use crate::arguments::{self, BackendArguments};
use crate::console::{Console, with_spinner, write_stdout};
use crate::exit::Status;
use crate::reports;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Options, Passes};
use lockstep_driver::files::write_atomically;
use lockstep_driver::{Case, Emitted, Format, InputError, Source, emit_while_reading, read_bytes};
use serde_json::json;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  lockstep compile program.ll --target aarch64 -o program.o
  lockstep compile program.ll --target mips --emit asm
  lockstep compile program.ll --target mips --stop-after legalize --trace -o program.mir
  lockstep compile program.mir --run-pass select";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Compile {
    /// A file of IR (.ll) or MIR (.mir), or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Where to write; - is standard output, the default for text
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: obj, or mir with --stop-after or --run-pass]
    #[arg(long, value_name = "KIND", value_parser = format())]
    emit: Option<Format>,
    /// Stop after this pass
    #[arg(long, value_name = "PASS", value_parser = arguments::pass())]
    stop_after: Option<String>,
    /// Run this pass alone
    #[arg(long, value_name = "PASS", value_parser = arguments::pass(), conflicts_with = "stop_after")]
    run_pass: Option<String>,
    /// Compile only this function
    #[arg(long, value_name = "NAME", value_parser = arguments::function_name)]
    function: Option<String>,
    /// Print each step
    #[arg(long)]
    trace: bool,
    /// Count how often each rule fired
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    backend: BackendArguments,
}

fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["obj", "asm", "mir"]).map(|name| match &*name {
        "obj" => Format::Object,
        "asm" => Format::Assembly,
        _ => Format::Mir,
    })
}

impl Compile {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let (passes, format) = self.product()?;
        let file = self.output_file(format, console)?;
        if file.is_none_or(crate::stdout::is_named_by) {
            crate::console::require_stdout();
        }
        crate::memory::prefer_huge_pages();
        let (rules, options) = self.backend.load(false)?;
        let mut source = Source::unparsed(read_bytes(&self.path)?, None)?;
        let is_plain = !source.is_mir && format != Format::Mir && !self.trace;
        let name = source.name.clone();
        let emitted = with_spinner("compiling", || match is_plain && self.function.is_none() {
            true => {
                let emitted = emit_while_reading(
                    &mut source,
                    self.backend.target,
                    (&rules, &options),
                    format,
                );
                // The process is about to end, and freeing a large module takes a while.
                std::mem::forget(source);
                emitted
            }
            false => self.emit(&source.parse()?, (&rules, &options), passes, format),
        })?;
        let report = emitted.report.in_file(&name);
        let text = if file.is_some() { *console } else { console.on_stderr() };
        emitted.trace.iter().for_each(|step| text.say(step.trim_end()));
        let mut fields = reports::fields(&text, &report, self.stats.then_some(&rules));
        if self.trace {
            fields["trace"] = json!(emitted.trace);
        }
        reports::problems(&console.on_stderr(), &report);
        match (&emitted.bytes, file) {
            (None, _) => {}
            (Some(bytes), Some(file)) => write_atomically(file, bytes)?,
            (Some(bytes), None) if console.json => {
                fields["output"] = json!(String::from_utf8_lossy(bytes))
            }
            (Some(bytes), None) => write_stdout(bytes),
        }
        let status = Status::of(&report, false);
        if emitted.bytes.is_none() {
            reports::last_line(&console.on_stderr(), status, "nothing was written", &report, false);
        } else if self.trace || self.stats {
            reports::last_line(&text, status, "compiled", &report, false);
        }
        console.object(fields);
        Ok(status)
    }

    fn emit(
        &self,
        source: &Source,
        (rules, options): (&RuleSet, &Options),
        passes: Passes<'_>,
        format: Format,
    ) -> Result<Emitted, InputError> {
        let target = source.sole_target(self.backend.target)?;
        let case = Case {
            machine_functions: &source.machine_functions(target.isa())?,
            function: self.function.as_deref(),
            passes,
            parallel: true,
            ..Case::new(&source.module, target, rules, options)
        };
        match self.function.as_ref().filter(|_| case.function_count() == 0) {
            Some(name) => Err(InputError::unknown_function(name)),
            None => Ok(case.emit(format, self.trace)),
        }
    }

    fn product(&self) -> Result<(Passes<'_>, Format), InputError> {
        let only = self.run_pass.as_deref().map(Passes::Only);
        match (only.or(self.stop_after.as_deref().map(Passes::Until)), self.emit) {
            (None, format) => Ok((Passes::All, format.unwrap_or(Format::Object))),
            (Some(passes), None | Some(Format::Mir)) => Ok((passes, Format::Mir)),
            _ => Err(InputError::usage("--stop-after and --run-pass can only emit mir")),
        }
    }

    /// `None` is standard output.
    fn output_file(&self, format: Format, console: &Console) -> Result<Option<&Path>, InputError> {
        let file = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let unfit = self.output.is_none() || console.json || std::io::stdout().is_terminal();
        if file.is_none() && format == Format::Object && unfit {
            return Err(InputError::usage(
                "an object needs a file: give -o OUT, or --emit asm to read the code",
            ));
        }
        let real = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
        let (written, mut inputs) =
            (file.and_then(real), self.backend.rules.iter().chain([&self.path]));
        if let Some(input) = inputs.find(|input| written.is_some() && real(input) == written) {
            return Err(InputError::in_file(
                input.display(),
                "the output would overwrite the input",
            ));
        }
        Ok(file)
    }
}
