//! The rule language, which `docs/rules.md` describes, and the set of all named steps.

mod apply;
mod ast;
mod builtin;
mod catalogue;
mod constants;
mod elaborate;
mod index;
mod load;
mod matcher;
mod native;
mod print;
mod signature;
mod skim;
mod syntax;
mod traits;
mod validate;
mod widths;

pub use ast::*;
pub(crate) use catalogue::{Catalogue, Family, RuleFile};
pub use constants::Bindings;
pub(crate) use index::{Index, Rewriter, Table};
pub(crate) use native::Native;
pub use print::reprint;

use crate::step_names::{RuleId, StepNames};
use builtin::Group;
use lockstep_ir::Diagnostic;
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

/// Rules, together with the steps that are written in Rust, indexed for matching.
pub struct RuleSet {
    catalogue: &'static Catalogue,
    natives: Vec<(&'static Native, Option<&'static str>)>,
    groups: Vec<Group>,
    /// All of `groups`, which compiling does not need.
    rules: OnceLock<Vec<Rule>>,
    /// [`RuleId`]'s own steps, then `natives`, then `rules`.
    names: OnceLock<Vec<String>>,
    /// For each of the catalogue's families.
    indexes: Vec<Index>,
}

impl RuleSet {
    pub(crate) fn of(catalogue: &'static Catalogue) -> RuleSet {
        RuleSet::new(catalogue, catalogue.each_native().collect(), builtin::groups(catalogue))
    }

    /// These rules after those of `files`, which take the place of any with the same names.
    pub(crate) fn after_files(
        &self,
        files: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<RuleSet, (usize, Diagnostic)> {
        let mut rules: Vec<Rule> = Vec::new();
        let mut names = FxHashSet::default();
        for (number, (path, text)) in files.iter().enumerate() {
            for rule in load::file(self.catalogue, path.as_ref(), text.as_ref(), false)
                .map_err(|error| (number, error))?
            {
                if RuleId::NAMES.contains(&&*rule.name) || !names.insert(rule.name.clone()) {
                    return Err((
                        number,
                        Diagnostic::new(rule.span, format!("the name `{}` is taken", rule.name)),
                    ));
                }
                rules.push(rule);
            }
        }
        rules.extend(self.rules().iter().filter(|rule| !names.contains(&rule.name)).cloned());
        let natives =
            self.natives.iter().copied().filter(|(native, _)| !names.contains(native.name));
        let groups = rules.into_iter().map(|rule| Group::of(self.catalogue, rule));
        Ok(RuleSet::new(self.catalogue, natives.collect(), groups.collect()))
    }

    fn new(
        catalogue: &'static Catalogue,
        natives: Vec<(&'static Native, Option<&'static str>)>,
        groups: Vec<Group>,
    ) -> RuleSet {
        let indexes = catalogue.families.iter().copied().map(Index::new).collect();
        RuleSet {
            catalogue,
            natives,
            groups,
            rules: OnceLock::new(),
            names: OnceLock::new(),
            indexes,
        }
    }

    /// The user's first, in the order that they are tried.
    pub fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| self.each_rule().cloned().collect())
    }

    fn each_rule(&self) -> impl Iterator<Item = &Rule> {
        self.groups.iter().flat_map(Group::rules).map(|rule| &**rule)
    }

    /// The name of every rule, legalizer action and other step. The rules' names come last.
    pub fn step_names(&self) -> &[String] {
        self.names.get_or_init(|| {
            let natives = self.natives.iter().map(|(native, _)| native.name);
            let rules = self.each_rule().map(|rule| &*rule.name);
            RuleId::NAMES.iter().copied().chain(natives).chain(rules).map(str::to_owned).collect()
        })
    }

    /// The [`crate::Target::family`] that the step with this index in [`RuleSet::step_names`] is for; `None`
    /// for all.
    pub fn step_family(&self, step: usize) -> Option<&'static str> {
        let native = step.checked_sub(RuleId::NAMES.len())?;
        match self.natives.get(native) {
            Some((_, family)) => *family,
            None => self.rules()[native - self.natives.len()].family,
        }
    }

    pub(crate) fn index(&self, family: &str) -> &Index {
        let place = self.catalogue.families.iter().position(|known| known.name == family);
        &self.indexes[place.expect("every family is in the catalogue")]
    }
}

impl StepNames for RuleSet {
    fn name(&self, step: RuleId) -> &str {
        &self.step_names()[step.0]
    }
}
