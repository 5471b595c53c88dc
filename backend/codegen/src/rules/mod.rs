//! The set of all named steps, and how a rule of [`lockstep_rules`] is matched and applied.

mod apply;
mod catalogue;
mod facts;
mod guards;
mod index;
mod lanes;
mod matcher;
mod native;
mod plan;

pub(crate) use catalogue::{Catalogue, Family};
pub(crate) use index::{Index, Rewriter, Table};
pub use lockstep_rules::{
    Bindings, Guard, InstNode, Magic, Node, NodeId, NodeKind, Outline, Phase, Rule, Width, WidthId,
    WidthSource, adapt_resize, amount_of, reprint,
};
pub(crate) use native::Native;

use crate::step_names::{RuleId, StepNames};
use lockstep_ir::Diagnostic;
use lockstep_ir::mir::Isa;
use lockstep_rules::{Compiled, Heading};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

/// Rules, together with the steps that are written in Rust, indexed for matching.
pub struct RuleSet {
    catalogue: &'static Catalogue,
    natives: Vec<(&'static Native, Option<&'static str>)>,
    users: Vec<(Heading, Rule)>,
    builtins: Vec<&'static Compiled>,
    /// `users`, then `builtins` decoded, which compiling does not need.
    rules: OnceLock<Vec<Rule>>,
    /// [`RuleId`]'s own steps, then `natives`, then `rules`.
    names: OnceLock<Vec<String>>,
    /// For each of the catalogue's families.
    indexes: Vec<Index>,
}

impl RuleSet {
    /// The catalogue's rules after those of `files`, which take the place of any with the same names.
    pub(crate) fn after_files(
        catalogue: &'static Catalogue,
        files: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<RuleSet, (usize, Diagnostic)> {
        let (families, mut users) = (catalogue.rule_families(), Vec::new());
        let mut names = FxHashSet::default();
        for (number, (path, text)) in files.iter().enumerate() {
            let rules = lockstep_rules::read(&families, path.as_ref(), text.as_ref());
            for rule in rules.map_err(|error| (number, error))? {
                if RuleId::NAMES.contains(&&*rule.name) || !names.insert(rule.name.clone()) {
                    let message = format!("the name `{}` is taken", rule.name);
                    return Err((number, Diagnostic::new(rule.span, message)));
                }
                users.push((Heading::of(&rule), rule));
            }
        }
        let mut set = RuleSet { users, ..RuleSet::of(catalogue) };
        set.natives.retain(|(native, _)| !names.contains(native.name));
        set.builtins.retain(|rule| !names.contains(rule.name));
        Ok(set)
    }

    pub(crate) fn of(catalogue: &'static Catalogue) -> RuleSet {
        RuleSet {
            catalogue,
            natives: catalogue.each_native().collect(),
            users: Vec::new(),
            builtins: catalogue.rules.iter().collect(),
            rules: OnceLock::new(),
            names: OnceLock::new(),
            indexes: catalogue.families.iter().copied().map(Index::new).collect(),
        }
    }

    /// The rules of a file, which are not added to the set.
    pub fn read(&self, path: &str, text: &str) -> Result<Vec<Rule>, Diagnostic> {
        lockstep_rules::read(&self.catalogue.rule_families(), path, text)
    }

    /// The user's first, in the order that they are tried.
    pub fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| {
            let families = self.catalogue.rule_families();
            let isa = |family| lockstep_rules::Family::isa_for(&families, family);
            let builtins = self.builtins.iter().map(|it| it.rule(isa(it.heading.family)));
            self.users.iter().map(|(_, rule)| rule.clone()).chain(builtins).collect()
        })
    }

    /// The one with this place in [`RuleSet::rules`], for a family with this instruction set.
    fn rule(&self, place: usize, isa: &'static Isa) -> Rule {
        match place.checked_sub(self.users.len()) {
            Some(builtin) => self.builtins[builtin].rule(isa),
            None => self.users[place].1.clone(),
        }
    }

    /// That of the rule with this place in [`RuleSet::rules`].
    fn heading(&self, place: usize) -> &Heading {
        match place.checked_sub(self.users.len()) {
            Some(builtin) => &self.builtins[builtin].heading,
            None => &self.users[place].0,
        }
    }

    /// The name of every rule, legalizer action and other step. The rules' names come last.
    pub fn step_names(&self) -> &[String] {
        self.names.get_or_init(|| {
            let natives = self.natives.iter().map(|(native, _)| native.name);
            let users = self.users.iter().map(|(_, rule)| &*rule.name);
            let rules = users.chain(self.builtins.iter().map(|rule| rule.name));
            RuleId::NAMES.iter().copied().chain(natives).chain(rules).map(str::to_owned).collect()
        })
    }

    /// The [`crate::Target::family`] that the step with this index in [`RuleSet::step_names`] is for; `None`
    /// for all.
    pub fn step_family(&self, step: usize) -> Option<&'static str> {
        let native = step.checked_sub(RuleId::NAMES.len())?;
        match self.natives.get(native) {
            Some((_, family)) => *family,
            None => self.heading(native - self.natives.len()).family,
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
