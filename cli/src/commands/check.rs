//! `lockstep check`.

use crate::arguments::{self, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::marked::{self, AcceptArguments, Marked, Standing};
use crate::reports;
use lockstep_codegen::Target;
use lockstep_driver::refinement::{Judgement, Judgements, Progress, Refinement, Severity};
use lockstep_driver::{
    Coverage, Finding, InputError, Passed, Report, Solver, Source, foreign_code, read_bytes,
};
use lockstep_triage::Accepted;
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
    #[command(flatten)]
    accept: AcceptArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl Check {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let (old, accepted) = (Source::read(&self.old)?, self.accept.load()?);
        let new = self.new.as_deref().map(read_bytes).transpose()?;
        if let Some((name, object)) = new.as_ref().filter(|it| foreign_code::is_object(&it.1)) {
            let (config, cache) = &self.solver.load(true)?;
            let (choice, solver) =
                ((self.target, self.function.as_deref()), Solver { config, cache, only: None });
            let judgements = foreign_code::check(&old, (name, object), choice, solver)?;
            arguments::save(cache, console);
            return Ok(self.report(console, &judgements, (&old.name, &accepted)));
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
        Ok(self.report(console, &judgements, (&old.name, &accepted)))
    }

    fn report(
        &self,
        console: &Console,
        judgements: &Judgements,
        (file, accepted): (&str, &Accepted),
    ) -> Status {
        let all = judgements.all();
        let findings = Vec::from_iter(all.iter().filter_map(|it| finding(it, file, accepted)));
        let mut report = Report::default();
        for Judgement { name, target, verdict, .. } in all {
            let (name, target) = (name.clone(), *target);
            match verdict {
                Verdict::Proved => {
                    report.passed.push(Passed { name, target, file: None, is_proved: true })
                }
                Verdict::Undecided(why) => report.gaps.push(reports::undecided(name, target, why)),
                Verdict::Refuted(_) => {}
            }
        }
        let report = report.in_file(file);
        let functions = || all.iter().filter(|it| it.is_function);
        let decided = functions().filter(|it| it.severity() != Severity::Undecided);
        let (total, checked) = (functions().count() as u64, decided.count() as u64);
        let coverage = Coverage { noun: "function", total, checked };
        let mut fields = verdicts(console, judgements);
        fields["coverage"] = json!(coverage);
        marked::add_lists(&mut fields, &findings);
        console.object(fields);
        self.accept.print(console, &findings);
        let status = match findings.iter().any(Marked::is_new) {
            true => Status::Fault,
            false => Status::of(&report, false),
        };
        let line = last_line(all);
        reports::coverage(console, coverage);
        console.announce(status, &line);
        let record = Record::of("check", (status, &line), &report, &findings);
        self.ci.write(console, Record { coverage, ..record });
        if status == Status::Incomplete && self.allow_undecided { Status::Shown } else { status }
    }
}

fn last_line(all: &[Judgement]) -> String {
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
    line
}

fn finding(judgement: &Judgement, file: &str, accepted: &Accepted) -> Option<Marked> {
    let Judgement { name, is_function, target, verdict: Verdict::Refuted(example) } = judgement
    else {
        return None;
    };
    let name = if *is_function { name } else { name.strip_prefix('@').unwrap_or(name) };
    let finding = reports::counterexample(name, target, example);
    let finding = Finding { file: Some(file.into()), ..finding };
    let standing = Standing::of(accepted.has_finding(&finding, None));
    let mut marked = Marked::new(finding, standing);
    marked.fields["difference"] = reports::difference(example);
    Some(marked)
}

/// Prints each verdict, and gives them as JSON.
fn verdicts(console: &Console, judgements: &Judgements) -> Value {
    let (mut functions, mut symbols) = (Vec::new(), Vec::new());
    for Judgement { name, is_function, target, verdict } in judgements.all() {
        let shown = if *is_function { format!("@{name}") } else { name.clone() };
        match verdict {
            Verdict::Proved if !is_function => {}
            Verdict::Proved => console.say(format!("proved: {shown}")),
            Verdict::Undecided(reason) => {
                console.announce(Status::Incomplete, format!("undecided: {shown}: {reason}"))
            }
            Verdict::Refuted(example) => {
                console
                    .announce(Status::Fault, format!("refuted: {shown}, on {target}\n{example}"));
            }
        }
        let mut fields = reports::verdict(verdict);
        fields["name"] = json!(shown.strip_prefix('@').unwrap_or(name));
        if *is_function { &mut functions } else { &mut symbols }.push(fields);
    }
    let mut fields = reports::verdict(&judgements.worst().verdict);
    fields["symbols"] = json!(symbols);
    fields["functions"] = json!(functions);
    fields
}
