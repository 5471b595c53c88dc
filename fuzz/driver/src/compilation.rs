//! How the user's files are to be compiled, which makes a [`Case`] of each for each of its targets.

use crate::llc::Llvm;
use crate::{Case, Source};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Options, Target};
use lockstep_ir::mir;

#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    /// With none, each file's own targets.
    pub target: Option<&'static Target>,
    pub rules: &'a RuleSet,
    pub options: &'a Options,
    /// Compiles in place of our backend.
    pub llvm: Option<&'a Llvm>,
}

impl<'a> Compilation<'a> {
    /// With no run lines. `machine_functions` are those of `source` for `target`.
    pub fn case(
        &self,
        source: &'a Source,
        target: &'static Target,
        machine_functions: &'a [mir::Function],
    ) -> Case<'a> {
        Case {
            machine_functions,
            text: Some(&source.text),
            llvm: self.llvm,
            parallel: true,
            ..Case::new(&source.module, target, self.rules, self.options)
        }
    }
}
