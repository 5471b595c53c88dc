//! `lockstep verify`.

use crate::arguments::{self, BackendArguments, LlcArguments, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::interrupt;
use crate::marked::{self, AcceptArguments, Marked};
use crate::reports::{self, counted};
use lockstep_codegen::Passes;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::files::expand_folders;
use lockstep_driver::{
    Compilation, Finding, InputError, Inputs, Oracles, Progress, Report, RunCache, Solver,
    Verification,
};
use rayon::prelude::*;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  lockstep verify program.ll
  lockstep verify tests/ --target mipsel -O0
  lockstep verify program.ll --rules mine.rules --function crc32
  lockstep verify program.ll --llc 'llc-22 -global-isel' --target aarch64
  clang -O2 --target=aarch64-linux-gnu -S -emit-llvm -o - program.c | lockstep verify -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// Files of IR (.ll) or MIR (.mir), folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Check only this function
    #[arg(long, value_name = "NAME", value_parser = arguments::function_name)]
    function: Option<String>,
    /// Run this pass first and validate only its steps
    #[arg(long, value_name = "PASS", value_parser = arguments::pass(), conflicts_with = "llc")]
    run_pass: Option<String>,
    /// Do one half of the work; the exit code speaks of that half
    #[arg(long, value_name = "HALF")]
    only: Option<Half>,
    /// Generated inputs for each function, besides its run lines
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    inputs: u32,
    /// The seed of the generated inputs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Exit with 0, not 3, when something is unsupported, undecided or not compared
    #[arg(long)]
    allow_undecided: bool,
    /// Count how often each rule fired
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    llc: LlcArguments,
    #[command(flatten)]
    solver: SolverArguments,
    #[command(flatten)]
    accept: AcceptArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Half {
    Proofs,
    Runs,
}

impl Verify {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let mut backend = self.backend.clone();
        let llvm = self.llc.load(&mut backend)?;
        let (rules, options) = backend.load(true)?;
        // Every file is read before any is checked, so that invalid input is refused at once.
        let sources: Vec<_> =
            expand_folders(&self.paths)?.par_iter().map(|path| self.llc.read(path)).collect();
        // The process is about to end, and freeing large modules takes a while on one thread.
        let sources = ManuallyDrop::new(sources.into_iter().collect::<Result<Vec<_>, _>>()?);
        let compilation = Compilation {
            target: backend.target,
            rules: &rules,
            options: &options,
            llvm: llvm.as_ref(),
        };
        let passes = self.run_pass.as_deref().map_or(Passes::All, Passes::Only);
        let verification =
            Verification::new(compilation, &sources, self.function.as_deref(), passes)?;
        let accepted = self.accept.load()?;
        let is_listed = |finding: &Finding| {
            let source = sources.iter().find(|it| Some(&it.name) == finding.file.as_ref());
            accepted.has_finding(finding, source.map(|it| &it.module))
        };
        let conclude = |mut report: Report, is_finished| {
            let findings = Marked::sift(&mut report, is_listed);
            self.report(&report, &findings, &rules, is_finished, console)
        };
        let report = self.check(&verification, &|so_far| conclude(so_far, false), console)?;
        Ok(conclude(report, true))
    }

    fn check(
        &self,
        verification: &Verification<'_>,
        cut_short: &(dyn Fn(Report) -> Status + Sync),
        console: &Console,
    ) -> Result<Report, InputError> {
        let (config, cache) = self.solver.load(true)?;
        let makes_runs = self.only != Some(Half::Proofs);
        let stages = 1 + u64::from(makes_runs);
        let bar = progress_bar(
            stages * verification.function_count(),
            "verifying {wide_bar} {percent}% {elapsed}",
        );
        let run_cache = self.solver.cache_folder(true).and_then(|folder| RunCache::open(&folder));
        let inputs =
            Inputs { seed: self.seed, count: self.inputs as usize, search: self.inputs > 0 };
        let solver = Solver { config: &config, cache: &cache, only: None };
        let oracles = Oracles {
            run_cache: run_cache.as_ref(),
            solver: (self.only != Some(Half::Runs)).then_some(solver),
            proves_code: true,
            inputs,
            makes_runs,
            progress: &|progress| {
                if matches!(progress, Progress::Function) {
                    bar.inc(1);
                }
            },
        };
        let sum = || {
            bar.finish_and_clear();
            verification.take_report()
        };
        let work = || verification.run(&oracles);
        let so_far = || cut_short(sum());
        interrupt::unless_cut(console, Duration::ZERO, work, so_far);
        let report = sum();
        arguments::save(&cache, console);
        run_cache.iter().for_each(RunCache::trim);
        Ok(report)
    }

    fn report(
        &self,
        report: &Report,
        findings: &[Marked],
        rules: &RuleSet,
        is_finished: bool,
        console: &Console,
    ) -> Status {
        reports::problems(console, report);
        self.accept.print(console, findings);
        let mut fields = reports::fields(console, report, self.stats.then_some(rules));
        marked::add_lists(&mut fields, findings);
        reports::baseline(console, &self.llc, report, "function", &mut fields);
        fields["interrupted"] = (!is_finished).into();
        console.object(fields);
        let functions = report.functions;
        let given_up = reports::given_up(&self.llc, functions.declined, functions.fell_back);
        console.say(format!(
            "functions  {} total, {} compiled, {} compared{given_up}",
            functions.total, functions.compiled, functions.compared
        ));
        reports::totals(console, report);
        let is_cut = !is_finished && report.findings.is_empty();
        let strict = if is_cut { Status::Incomplete } else { Status::of(report, false) };
        let verdict = match strict {
            _ if is_cut => "interrupted: no fault was found so far".into(),
            Status::Shown if findings.len() > report.shared.len() => {
                "no new fault was found".into()
            }
            Status::Shown if report.baseline.shared > 0 => {
                "no fault was found that the baseline does not share".into()
            }
            Status::Shown => format!("verified: {}", self.claim(report)),
            Status::Incomplete if !findings.is_empty() => format!(
                "incomplete: no new fault was found, with {} left open",
                counted(report.open_gaps(), "check")
            ),
            Status::Incomplete
                if report.steps.proved + report.code.proved + report.runs.agreed == 0 =>
            {
                "incomplete: nothing was checked".into()
            }
            Status::Incomplete => format!(
                "incomplete: no fault was found, with {} left open",
                counted(report.open_gaps(), "check")
            ),
            _ => format!("failed: {}", counted(report.findings.len(), "finding")),
        };
        reports::last_line(console, strict, &verdict, report, self.llc.llc.is_some());
        let record = Record::of("verify", (strict, &verdict), report, findings);
        self.ci.write(console, Record { is_finished, ..record });
        if is_cut { strict } else { Status::of(report, self.allow_undecided) }
    }

    /// What a report with no finding and no gap shows.
    fn claim(&self, report: &Report) -> String {
        let proofs = match &self.run_pass {
            Some(_) => "every step of the pass was proved",
            None if report.code.total == report.functions.total => {
                "every function was proved to its bytes"
            }
            None => "every step was proved",
        };
        let runs = "every run that was compared agreed";
        if self.only == Some(Half::Proofs) {
            format!("{proofs}, and nothing was run")
        } else if report.steps.total + report.functions.proved == 0 {
            format!("{runs}; no pass was validated")
        } else {
            format!("{proofs}, and {runs}")
        }
    }
}
