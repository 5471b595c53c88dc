//! Every target, and every built-in rule and step. Nothing below this module lists them.

mod module;

use crate::rules::{Catalogue, RuleSet};
use crate::targets::{Target, aarch64, mips};
use crate::{combine, legalize};
use lockstep_ir::Diagnostic;
use std::sync::OnceLock;

static CATALOGUE: Catalogue = Catalogue {
    families: &[&aarch64::FAMILY, &mips::FAMILY],
    rule_files: &[legalize::RULE_FILES, combine::RULE_FILES],
    natives: &[legalize::STEPS, combine::STEPS],
};

impl Target {
    pub fn all() -> [&'static Target; 3] {
        [&aarch64::TARGET, &mips::BIG, &mips::LITTLE]
    }

    /// The target with this name, or for this triple. Systems with another ABI have none.
    pub fn named(name: &str) -> Option<&'static Target> {
        const OTHER_ABIS: &str = "apple darwin macos ios tvos watchos xros macho windows win32 \
            mingw cygwin msvc uefi coff ilp32 abin32 abi64 gnusf muslsf gnuf32 muslf32 softfloat";
        let (architecture, rest) = name.split_once('-').unwrap_or((name, ""));
        let known = |target: &&Target| {
            target.name() == architecture || target.aliases.contains(&architecture)
        };
        Target::all()
            .into_iter()
            .find(known)
            .filter(|_| !OTHER_ABIS.split(' ').any(|abi| rest.contains(abi)))
    }

    /// As [`Target::named`], and the system in a triple counts for modules that name none. It may
    /// allocate for good, so it is for the command line.
    pub fn requested(name: &str) -> Option<&'static Target> {
        let target = Target::named(name)?;
        if target.has_same_rules(name, target.triple()) {
            return Some(target);
        }
        Some(Box::leak(Box::new(target.on_system(name.to_owned().leak()))))
    }
}

impl RuleSet {
    pub fn builtin() -> &'static RuleSet {
        static BUILTIN: OnceLock<RuleSet> = OnceLock::new();
        BUILTIN.get_or_init(|| RuleSet::of(&CATALOGUE))
    }

    /// The built-in rules after those of `files`, each a path and its text. An error comes with the
    /// index of its file.
    pub fn with_files(
        files: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<RuleSet, (usize, Diagnostic)> {
        RuleSet::builtin().after_files(files)
    }
}
