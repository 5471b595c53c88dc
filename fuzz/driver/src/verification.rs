//! Puts many files before the oracles, each on all its targets.
//!
//! Another thread can take the report at any moment, and it then has the faults found so far.

use crate::{Case, Compilation, Finding, InputError, Oracles, Progress, Report, Source};
use lockstep_codegen::{Passes, Target};
use lockstep_ir::mir;
use rayon::prelude::*;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Verification<'a> {
    compilation: Compilation<'a>,
    function: Option<&'a str>,
    passes: Passes<'a>,
    jobs: Vec<Job<'a>>,
    function_count: u64,
}

/// One file on one target.
struct Job<'a> {
    source: &'a Source,
    target: &'static Target,
    machine_functions: Vec<mir::Function>,
    /// Until the job is done, it has only the number of functions and the faults so far.
    report: Mutex<Report>,
}

impl Job<'_> {
    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Verification<'a> {
    /// Refuses invalid input before any work is done. `function` and `passes` are as in a [`Case`].
    pub fn new(
        compilation: Compilation<'a>,
        sources: &'a [Source],
        function: Option<&'a str>,
        passes: Passes<'a>,
    ) -> Result<Verification<'a>, InputError> {
        let mut all =
            Verification { compilation, function, passes, jobs: Vec::new(), function_count: 0 };
        for source in sources {
            for target in source.targets(compilation.target)? {
                let machine_functions = source.machine_functions(target.isa())?;
                let job = Job { source, target, machine_functions, report: Mutex::default() };
                let count = all.case(&job).function_count() as u64;
                job.report().functions.total = count;
                all.function_count += count;
                all.jobs.extend((function.is_none() || count > 0).then_some(job));
            }
        }
        match function {
            Some(name) if all.jobs.is_empty() => Err(InputError::unknown_function(name)),
            _ => Ok(all),
        }
    }

    fn case<'j>(&'j self, job: &'j Job<'_>) -> Case<'j> {
        Case {
            run_lines: &job.source.run_lines,
            function: self.function,
            passes: self.passes,
            ..self.compilation.case(job.source, job.target, &job.machine_functions)
        }
    }

    /// A function counts once for each target.
    pub fn function_count(&self) -> u64 {
        self.function_count
    }

    pub fn run(&self, oracles: &Oracles<'_>) {
        self.jobs.par_iter().with_max_len(1).for_each(|job| {
            let file = &job.source.name;
            let placed = |it: &Finding| Finding { file: Some(file.clone()), ..it.clone() };
            let progress = &|progress: Progress<'_>| {
                if let Progress::Found(found) = progress {
                    job.report().findings.extend(found.iter().map(placed));
                }
                (oracles.progress)(progress);
            };
            let report = Oracles { progress, ..*oracles }.check(&self.case(job)).in_file(file);
            *job.report() = report;
        });
    }

    pub fn take_report(&self) -> Report {
        let mut report = Report::default();
        self.jobs.iter().for_each(|job| report += std::mem::take(&mut job.report()));
        report
    }
}
