//! Reduction for a test that is another program.
//!
//! The output file holds the smallest accepted case from the moment that the input is accepted, so
//! it is of use however the process ends.

use super::{Reproducer, Test, reduce};
use crate::outside::Outside;
use lockstep_codegen::Target;
use lockstep_driver::files::{Scratch, temporary_error, write_atomically};
use lockstep_driver::{InputError, Source, bare_line};
use lockstep_ir::llvm::{Module, RunLine};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// A command that exits with 0 when the file that it is given is still of interest.
pub struct OutsideTest<'a> {
    /// Split into words as a shell would, but no shell runs it.
    pub command: &'a str,
    pub output: &'a Path,
    /// A test that takes longer is ended, and counts as a refusal.
    pub timeout: Duration,
    pub stop: &'a AtomicBool,
    /// Called each time that the output has been written.
    pub progress: &'a dyn Fn(&Reduced),
}

#[derive(Clone, Serialize)]
pub struct Reduced {
    pub instructions_before: usize,
    pub instructions: usize,
    pub tests: usize,
    /// What Lockstep cannot read, and the test turned out not to need.
    pub left_out: Vec<String>,
}

struct Runner<'a> {
    test: &'a OutsideTest<'a>,
    command: Outside<'a>,
    candidate: PathBuf,
    reduced: Reduced,
    failure: Option<InputError>,
}

impl OutsideTest<'_> {
    /// `None` if it is stopped before the test has accepted the input.
    pub fn reduce(&self, source: &Source) -> Result<Option<Reduced>, InputError> {
        let refuse = |why: String| Err(InputError::in_file(&source.name, why));
        let command = Outside::new(self.command, self.timeout, self.stop)?;
        let folder = Scratch::folder().map_err(InputError::usage)?;
        let candidate = folder.path().join("candidate.ll");
        let reproducer = Reproducer { module: source.module.clone(), runs: runs(source) };
        let (instructions, left_out) = (reproducer.instruction_count(), unreadable(&source.module));
        let reduced = Reduced {
            instructions_before: instructions,
            instructions,
            tests: 0,
            left_out: Vec::new(),
        };
        let mut runner = Runner { test: self, command, candidate, reduced, failure: None };
        match runner.run(&source.text)? {
            Err(_) if self.stop.load(Ordering::Relaxed) => return Ok(None),
            Err(why) => {
                return refuse(format!("the test must exit with 0 on the input, but {why}"));
            }
            Ok(()) => write_atomically(self.output, source.text.as_bytes())?,
        }
        (self.progress)(&runner.reduced);
        if runner.accepts(&reproducer) {
            runner.reduced.left_out = left_out;
        } else if !self.stop.load(Ordering::Relaxed) {
            let lost = left_out.iter().map(|part| format!("\n  {part}")).collect::<String>();
            return refuse(format!(
                "the test accepts the file, but not as Lockstep prints it, so the output is a plain \
                 copy. Printing drops comments, metadata and most function attributes{}{lost}",
                if lost.is_empty() { "" } else { ", and what Lockstep cannot read:" },
            ));
        }
        let target = source.targets(None).map_or(Target::all()[0], |targets| targets[0]);
        reduce(reproducer, target.layout(), &mut runner, self.stop);
        runner.failure.map_or(Ok(Some(runner.reduced)), Err)
    }
}

/// A program with no run lines is run from `main`, as the test may well do.
fn runs(source: &Source) -> Vec<RunLine> {
    let module = &source.module;
    let main = module.function_named("main").map(|id| &module.functions[id]);
    let runnable =
        main.is_some_and(|it| it.signature.params.is_empty() && matches!(it.body, Some(Ok(_))));
    if !source.run_lines.is_empty() || !runnable {
        return source.run_lines.clone();
    }
    vec![bare_line("main", Vec::new())]
}

fn unreadable(module: &Module) -> Vec<String> {
    let functions = module.functions.values();
    let functions =
        functions.filter_map(|it| Some((&it.symbol, it.body.as_ref()?.as_ref().err()?)));
    let variables = module.variables.values();
    let variables = variables.filter_map(|it| Some((&it.symbol, it.unsupported.as_ref()?)));
    let named =
        functions.chain(variables).map(|(it, why)| format!("@{} ({})", it.name, why.feature));
    named.chain(module.unsupported.iter().map(|why| why.feature.clone())).collect()
}

impl Runner<'_> {
    /// The inner error says how the test refused.
    fn run(&mut self, text: &str) -> Result<Result<(), String>, InputError> {
        self.reduced.tests += 1;
        std::fs::write(&self.candidate, text)
            .map_err(temporary_error)
            .map_err(InputError::usage)?;
        self.command.run(std::slice::from_ref(&self.candidate))
    }

    fn accepts(&mut self, candidate: &Reproducer) -> bool {
        let text = candidate.to_string();
        let kept = self.run(&text).and_then(|verdict| {
            verdict.ok().map(|()| write_atomically(self.test.output, text.as_bytes())).transpose()
        });
        match kept {
            Ok(None) => false,
            Ok(Some(())) => {
                self.reduced.instructions = candidate.instruction_count();
                (self.test.progress)(&self.reduced);
                true
            }
            Err(error) => {
                self.failure.get_or_insert(error);
                self.test.stop.store(true, Ordering::Relaxed);
                false
            }
        }
    }
}

impl Test for Runner<'_> {
    fn choose(&mut self, candidates: &[&Reproducer]) -> Option<usize> {
        candidates.iter().position(|candidate| self.accepts(candidate))
    }
}
