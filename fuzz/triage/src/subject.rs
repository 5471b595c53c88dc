//! What is triaged, and with which compiler, solver and folder.

use crate::reduce::Reproducer;
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Options, Target};
use lockstep_driver::llc::Llvm;
use lockstep_driver::{Case, Compilation, Finding, InputError, Source};
use lockstep_verifier::{Cache, Config};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// As many as `verify` tries.
pub(crate) const INPUTS: usize = 32;

pub(crate) type Adjustment = fn(&mut Options);

#[derive(Clone, Copy)]
pub struct Triage<'a> {
    pub rules: &'a RuleSet,
    /// Under test in place of our backend.
    pub llvm: Option<&'a Llvm>,
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Where the reports go. It is made when the first one is.
    pub folder: &'a Path,
    /// Once it is set, the smallest case so far is reported.
    pub stop: &'a AtomicBool,
    pub progress: &'a (dyn Fn(Event<'_>) + Sync),
}

/// What triage has learnt, for whoever must report before it ends.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    Found(&'a [Finding]),
    /// This file now holds a case of so many instructions.
    Saved(&'a Path, usize),
}

/// A module that may fail, with all that decides its code and its runs.
#[derive(Clone)]
pub struct Subject {
    pub reproducer: Reproducer,
    /// What the module was read from, until it is changed. An llc gets this.
    pub text: Option<Arc<str>>,
    pub target: &'static Target,
    pub options: Options,
    /// For generated arguments.
    pub seed: u64,
}

impl Subject {
    /// One for each target of a file of IR.
    pub fn all_of(
        source: &Source,
        compilation: Compilation<'_>,
        seed: u64,
    ) -> Result<Vec<Subject>, InputError> {
        let text = compilation.llvm.map(|_| Arc::from(&*source.text));
        let subject = |target: &'static Target| {
            let mut runs = source.run_lines.clone();
            runs.retain(|run| run.big_endian.is_none_or(|big| big == target.layout().big_endian));
            let reproducer = Reproducer { module: source.module.clone(), runs };
            Subject {
                reproducer,
                text: text.clone(),
                target,
                options: compilation.options.clone(),
                seed,
            }
        };
        Ok(source.targets(compilation.target)?.into_iter().map(subject).collect())
    }
}

impl Triage<'_> {
    pub(crate) fn case<'s>(&'s self, subject: &'s Subject) -> Case<'s> {
        let Subject { reproducer, target, options, .. } = subject;
        Case {
            run_lines: &reproducer.runs,
            text: subject.text.as_deref(),
            llvm: self.llvm,
            ..Case::new(&reproducer.module, target, self.rules, options)
        }
    }
}
