//! `lockstep check`.

use crate::arguments::{self, SolverArguments};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::reports;
use lockstep_codegen::Target;
use lockstep_driver::refinement::{Judgement, Judgements, Progress, Refinement, Severity};
use lockstep_driver::{InputError, Solver, Source, foreign_code, read_bytes};
use lockstep_verifier::Verdict;
use serde_json::{Value, json};
use std::path::PathBuf;

const PROGRESS: &str = "checking {wide_bar} {pos}/{len} {elapsed}";
const EXAMPLES: &str = "\
Examples:
  lockstep check pair.ll
  lockstep check before.ll after.ll
  lockstep check program.ll program.o
  lockstep check before.mir after.mir --function crc32
  llc -global-isel -stop-before=legalizer f.ll -o a.mir
  llc -global-isel -stop-after=legalizer f.ll -o b.mir && lockstep check a.mir b.mir";

/// Decide whether the module TGT refines SRC
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// A file of IR or MIR; alone, it must define @src and @tgt
    #[arg(value_name = "SRC")]
    old: PathBuf,
    /// A file of IR or MIR, or an object, whose functions are paired with those of SRC by name
    #[arg(value_name = "TGT")]
    new: Option<PathBuf>,
    /// Check only this function
    #[arg(long, value_name = "NAME", requires = "new", value_parser = arguments::function_name)]
    function: Option<String>,
    /// aarch64, mips, mipsel, or a triple [default: the module's, or else all three]
    #[arg(long, value_name = "T", value_parser = arguments::target)]
    target: Option<&'static Target>,
    /// Assume that no argument, memory or result of a call is undef; by default any may be
    #[arg(long)]
    no_undef_inputs: bool,
    /// Exit with 0, not 3, when a pair is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
}

impl Check {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let old = Source::read(&self.old)?;
        let new = self.new.as_deref().map(read_bytes).transpose()?;
        if let Some((name, object)) = new.as_ref().filter(|it| foreign_code::is_object(&it.1)) {
            let (config, cache) = &self.solver.load(true)?;
            let (choice, solver) =
                ((self.target, self.function.as_deref()), Solver { config, cache, only: None });
            let judgements = foreign_code::check(&old, (name, object), choice, solver)?;
            arguments::save(cache, console);
            report(console, &judgements);
            return Ok(self.conclude(console, &judgements));
        }
        let new = new.map(Source::of_bytes).transpose()?;
        let bar = progress_bar(0, PROGRESS);
        let refinement = Refinement {
            old: &old,
            new: new.as_ref(),
            function: self.function.as_deref(),
            has_undef_inputs: !self.no_undef_inputs,
            progress: &|progress| match progress {
                Progress::Target(pairs) => {
                    bar.reset();
                    bar.set_length(pairs as u64);
                }
                Progress::Pair => bar.inc(1),
            },
        };
        let targets = refinement.targets(self.target)?;
        let (config, cache) = self.solver.load(true)?;
        let judgements = refinement.check(&targets, &config, &cache)?;
        bar.finish_and_clear();
        arguments::save(&cache, console);
        report(console, &judgements);
        Ok(self.conclude(console, &judgements))
    }

    /// Prints the last line.
    fn conclude(&self, console: &Console, judgements: &Judgements) -> Status {
        let all = judgements.all();
        let tally = |is_function: bool, noun: &str| {
            let all = Vec::from_iter(all.iter().filter(|it| it.is_function == is_function));
            let [proved, undecided, refuted] =
                [Severity::Proved, Severity::Undecided, Severity::Refuted]
                    .map(|severity| all.iter().filter(|it| it.severity() == severity).count());
            let total = reports::counted(all.len(), noun);
            format!("{total}: {proved} proved, {refuted} refuted, {undecided} undecided")
        };
        let mut line = tally(true, "function");
        if all.iter().any(|it| !it.is_function) {
            line += &format!("; {}", tally(false, "symbol"));
        }
        let status = match judgements.worst().severity() {
            Severity::Proved => Status::Shown,
            Severity::Refuted => Status::Fault,
            Severity::Undecided => Status::Incomplete,
        };
        console.announce(status, line);
        if status == Status::Incomplete && self.allow_undecided { Status::Shown } else { status }
    }
}

fn report(console: &Console, judgements: &Judgements) {
    let (mut functions, mut symbols, mut findings) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    for Judgement { name, is_function, target, verdict } in judgements.all() {
        let (target, shown) =
            (target.name(), if *is_function { format!("@{name}") } else { name.clone() });
        match verdict {
            Verdict::Proved if !is_function => {}
            Verdict::Proved => console.say(format!("proved: {shown}")),
            Verdict::Undecided(reason) => {
                console.announce(Status::Incomplete, format!("undecided: {shown}: {reason}"))
            }
            Verdict::Refuted(example) => {
                console
                    .announce(Status::Fault, format!("refuted: {shown}, on {target}\n{example}"));
                findings.push(reports::counterexample(&shown[1..], target, example));
            }
        }
        let mut fields = reports::verdict(verdict);
        fields["name"] = json!(shown.strip_prefix('@').unwrap_or(name));
        if *is_function { &mut functions } else { &mut symbols }.push(fields);
    }
    let mut fields = reports::verdict(&judgements.worst().verdict);
    fields["symbols"] = json!(symbols);
    (fields["functions"], fields["findings"]) = (json!(functions), json!(findings));
    console.object(fields);
}
