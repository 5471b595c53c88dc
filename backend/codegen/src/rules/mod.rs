//! The rule language, which `docs/rules.md` describes, and the set of all named steps.

mod apply;
mod ast;
mod builtin;
mod constants;
mod elaborate;
mod index;
mod keys;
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
pub use constants::Bindings;
pub(crate) use index::{Index, Table};
pub(crate) use keys::{KEYS, key, key_of, keys_named};
pub(crate) use matcher::Scratch;
pub(crate) use native::{Native, RuleId};
pub use print::reprint;

use crate::Target;
use builtin::Group;
use lockstep_ir::Diagnostic;
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

/// A built-in file's name and text.
pub(crate) type RuleFile = (&'static str, &'static str);

/// Rules, together with the steps that are written in Rust, indexed for matching.
pub struct RuleSet {
    natives: Vec<(&'static Native, Option<&'static str>)>,
    groups: Vec<Group>,
    /// All of `groups`, which compiling does not need.
    rules: OnceLock<Vec<Rule>>,
    /// [`RuleId`]'s own steps, then `natives`, then `rules`.
    names: OnceLock<Vec<String>>,
    /// For each of [`Target::all`].
    indexes: [Index; 3],
}

impl RuleSet {
    pub fn builtin() -> &'static RuleSet {
        static BUILTIN: OnceLock<RuleSet> = OnceLock::new();
        BUILTIN.get_or_init(|| RuleSet::new(native::all().collect(), builtin::groups()))
    }

    /// The built-in rules after those of `files`, each a path and its text. An error comes with the
    /// index of its file.
    pub fn with_files(
        files: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<RuleSet, (usize, Diagnostic)> {
        let builtin = RuleSet::builtin();
        let mut rules: Vec<Rule> = Vec::new();
        let mut names = FxHashSet::default();
        for (number, (path, text)) in files.iter().enumerate() {
            for rule in
                load::file(path.as_ref(), text.as_ref(), false).map_err(|error| (number, error))?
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
        rules.extend(builtin.rules().iter().filter(|rule| !names.contains(&rule.name)).cloned());
        let natives = native::all().filter(|(native, _)| !names.contains(native.name));
        Ok(RuleSet::new(natives.collect(), rules.into_iter().map(Group::of).collect()))
    }

    fn new(natives: Vec<(&'static Native, Option<&'static str>)>, groups: Vec<Group>) -> RuleSet {
        let indexes = Target::all().map(Index::new);
        RuleSet { natives, groups, rules: OnceLock::new(), names: OnceLock::new(), indexes }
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

    /// The [`Target::family`] that the step with this index in [`RuleSet::step_names`] is for; `None`
    /// for all.
    pub fn step_family(&self, step: usize) -> Option<&'static str> {
        let native = step.checked_sub(RuleId::NAMES.len())?;
        match self.natives.get(native) {
            Some((_, family)) => *family,
            None => self.rules()[native - self.natives.len()].family,
        }
    }

    pub(crate) fn index(&self, target: &'static Target) -> &Index {
        let place =
            Target::all().iter().position(|known| known.name() == target.name()).unwrap_or(0);
        &self.indexes[place]
    }
}
