//! `lockstep lit`.

use crate::arguments::{self, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::interrupt;
use crate::marked::{self, AcceptArguments, Marked};
use crate::reports::{self, counted};
use lockstep_driver::files::expand_folders;
use lockstep_driver::lit::{Counts, Kind, Results, Suite};
use lockstep_driver::llc::Llvm;
use lockstep_driver::{Coverage, InputError, Inputs, Oracles, Report, Solver};
use lockstep_triage::Accepted;
use serde_json::{Map, json};
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  lockstep lit llvm/test/CodeGen/AArch64/GlobalISel --llc build/bin/llc
  lockstep lit select-add.mir combine-sub.mir --llc llc-22 --json";

/// JSON has them all.
const MAX_REASONS: usize = 10;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Lit {
    /// Tests of IR (.ll) or MIR (.mir), or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// What `llc` stands for in the RUN lines; no shell is used
    #[arg(long, value_name = "CMD")]
    llc: String,
    /// Call it a hang after this much processor time, and more for a large file
    #[arg(long, value_name = "SECONDS", default_value_t = Llvm::DEFAULT_SECONDS, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    llc_timeout: u64,
    /// Generated inputs for each function of IR
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    inputs: u32,
    /// The seed of the generated inputs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Exit with 0, not 3, when something is not checked
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
    #[command(flatten)]
    accept: AcceptArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl Lit {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let (llvm, files) =
            (Llvm::new(&self.llc, None, self.llc_timeout)?, expand_folders(&self.paths)?);
        let (suite, (config, cache)) = (Suite::new(&llvm, &files)?, self.solver.load(false)?);
        let accepted = self.accept.load()?;
        let bar =
            progress_bar(files.len() as u64, "checking {wide_bar} {pos}/{len} files {elapsed}");
        let inputs = Inputs { seed: self.seed, count: self.inputs as usize, search: true };
        let oracles =
            Oracles { proves_code: true, progress: &|_| bar.inc(1), ..Oracles::emulation(inputs) };
        let report = |is_finished| {
            bar.finish_and_clear();
            self.report(&suite.results(), &accepted, is_finished, console)
        };
        let work = || suite.run(&oracles, Solver { config: &config, cache: &cache, only: None });
        interrupt::unless_cut(console, Duration::ZERO, work, || report(false));
        arguments::save(&cache, console);
        Ok(report(true))
    }

    fn report(
        &self,
        results: &Results,
        accepted: &Accepted,
        is_finished: bool,
        console: &Console,
    ) -> Status {
        let Results { functions, findings, gaps, dropped } = results;
        let (findings, gaps, passed) = (findings.clone(), gaps.clone(), results.passed());
        let mut report = Report { findings, gaps, passed, ..Report::default() };
        let marked = Marked::sift(&mut report, |it| accepted.has_finding(it, None));
        reports::problems(console, &report);
        self.accept.print(console, &marked);
        let (counts, reasons, mut kinds) = (results.counts(), results.reasons(), Map::new());
        for (reason, count) in reasons.iter().take(MAX_REASONS) {
            console.say(format!("unchecked  {count:>5}  {reason}"));
        }
        for kind in Kind::ALL {
            let (name, counts) =
                (json!(kind).as_str().unwrap_or_default().to_owned(), results.counts_of(kind));
            if counts.total > 0 {
                console.say(format!(
                    "{name:<10} {}; {:.1}% checked",
                    line(&counts),
                    (1000.0 * counts.share()).floor() / 10.0
                ));
            }
            kinds.entry(name).or_insert(json!(counts))["share"] = json!(counts.share());
        }
        console.say(format!("functions  {}", line(&counts)));
        let reasons = reasons.iter().map(|it| json!({ "reason": it.0, "functions": it.1 }));
        let checked = counts.total - counts.unchecked;
        let coverage = Coverage { noun: "function", total: counts.total, checked };
        let mut fields = json!({
            "coverage": coverage,
            "functions": counts,
            "kinds": kinds,
            "gaps": report.gaps,
            "reasons": Vec::from_iter(reasons),
            "results": functions,
            "dropped_options": dropped,
            "interrupted": !is_finished,
        });
        marked::add_lists(&mut fields, &marked);
        console.object(fields);
        let status = match Status::of(&report, false) {
            Status::Shown if counts.unchecked > 0 || counts.total == 0 => Status::Incomplete,
            status => status,
        };
        let verdict = match status {
            Status::Fault => format!("failed: {}", counted(report.findings.len(), "finding")),
            _ if !is_finished => "interrupted: no fault was found so far".into(),
            Status::Shown => "verified: no fault was found".into(),
            _ if counts.unchecked == counts.total => "incomplete: nothing was checked".into(),
            _ => format!(
                "incomplete: no fault was found, with {} left open",
                counted(report.gaps.len(), "check")
            ),
        };
        let Counts { proved, tested, refuted, unchecked, .. } = counts;
        let failed = if refuted > 0 { format!(", {refuted} failed") } else { String::new() };
        let proved = counted(proved as usize, "function");
        reports::coverage(console, coverage);
        let record = Record::of("lit", (status, &verdict), &report, &marked);
        self.ci.write(console, Record { coverage, is_finished, ..record });
        console.announce(
            status,
            format!(
                "{verdict}; {proved} proved, {tested} only tested, {unchecked} not checked{failed}"
            ),
        );
        let is_allowed = status == Status::Incomplete && self.allow_undecided && is_finished;
        if is_allowed { Status::Shown } else { status }
    }
}

fn line(Counts { total, proved, tested, refuted, unchecked }: &Counts) -> String {
    format!(
        "{total} total, {proved} proved, {tested} tested, {refuted} refuted, {unchecked} unchecked"
    )
}
