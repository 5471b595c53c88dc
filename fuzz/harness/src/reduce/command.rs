//! Reduction for a test that is another program.
//!
//! The output file holds the smallest accepted case from the moment that the input is accepted, so
//! it is of use however the process ends.

use super::{Specimen, Test, reduce};
use crate::runs::bare_line;
use crate::{InputError, Source, write_atomically};
use lockstep_codegen::Target;
use lockstep_ir::llvm::{Module, RunLine};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A command that exits with 0 when the file that it is given is still of interest.
pub struct OutsideTest<'a> {
    /// Split into words as a shell would, but no shell runs it.
    pub command: &'a str,
    pub output: &'a Path,
    /// A test that takes longer is ended, and counts as a refusal.
    pub timeout: Duration,
    pub stop: &'a AtomicBool,
    /// Gets the number of instructions of each smaller case.
    pub progress: &'a dyn Fn(usize),
}

#[derive(Serialize)]
pub struct Reduced {
    pub instructions_before: usize,
    pub instructions: usize,
    pub tests: usize,
    /// What Lockstep cannot read, and the test turned out not to need.
    pub left_out: Vec<String>,
}

struct Runner<'a> {
    test: &'a OutsideTest<'a>,
    words: Vec<String>,
    candidate: PathBuf,
    count: usize,
    failure: Option<InputError>,
}

impl OutsideTest<'_> {
    pub fn reduce(&self, source: &Source) -> Result<Reduced, InputError> {
        let refuse = |why: String| Err(InputError::in_file(&source.name, why));
        let words = shlex::split(self.command).filter(|words| !words.is_empty());
        let words =
            words.ok_or_else(|| InputError::usage("--test: no command, or an open quote"))?;
        let folder = tempfile::tempdir().map_err(InputError::usage)?;
        let candidate = folder.path().join("candidate.ll");
        let mut runner = Runner { test: self, words, candidate, count: 0, failure: None };
        if let Err(why) = runner.run(&source.text)? {
            return refuse(format!("the test must exit with 0 on the input, but {why}"));
        }
        write_atomically(self.output, source.text.as_bytes())?;
        let specimen = Specimen { module: source.module.clone(), runs: runs(source) };
        let left_out = unreadable(&source.module);
        let instructions_before = specimen.instruction_count();
        if !runner.accepts(&specimen) && !self.stop.load(Ordering::Relaxed) {
            let lost = left_out.iter().map(|part| format!("\n  {part}")).collect::<String>();
            return refuse(format!(
                "the test accepts the file, but not as Lockstep prints it, so the output is a plain \
                 copy. Printing drops comments, metadata and most function attributes{}{lost}",
                if lost.is_empty() { "" } else { ", and what Lockstep cannot read:" },
            ));
        }
        let target = source.targets(None).map_or(Target::all()[0], |targets| targets[0]);
        let smallest = reduce(specimen, target.layout(), &mut runner, self.stop);
        let (instructions, tests) = (smallest.instruction_count(), runner.count);
        runner
            .failure
            .map_or(Ok(Reduced { instructions_before, instructions, tests, left_out }), Err)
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
        let failed = |error| InputError::usage(format!("cannot run `{}`: {error}", self.words[0]));
        self.count += 1;
        std::fs::write(&self.candidate, text).map_err(failed)?;
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg(&self.candidate);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, start) = (command.spawn().map_err(failed)?, Instant::now());
        loop {
            if let Some(status) = child.try_wait().map_err(failed)? {
                return Ok(if status.success() {
                    Ok(())
                } else {
                    Err(format!("it ended with {status}"))
                });
            }
            if start.elapsed() > self.test.timeout || self.test.stop.load(Ordering::Relaxed) {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                return Ok(Err(format!("it was stopped after {:.1?}", start.elapsed())));
            }
            // Waiting adds at most a sixteenth to the test's own time.
            std::thread::sleep((start.elapsed() / 16).min(Duration::from_millis(50)));
        }
    }

    fn accepts(&mut self, candidate: &Specimen) -> bool {
        let text = candidate.to_string();
        let kept = self.run(&text).and_then(|verdict| {
            verdict.ok().map(|()| write_atomically(self.test.output, text.as_bytes())).transpose()
        });
        match kept {
            Ok(kept) => {
                kept.inspect(|()| (self.test.progress)(candidate.instruction_count())).is_some()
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
    fn choose(&mut self, candidates: &[&Specimen]) -> Option<usize> {
        candidates.iter().position(|candidate| self.accepts(candidate))
    }
}
