//! Every target, and every built-in rule and step. Nothing below this module lists them. The
//! rules come from the build script, which lists their files.

mod module;

use crate::rules::{Catalogue, RuleSet};
use crate::targets::{Target, aarch64, mips};
use crate::{combine, legalize};
use lockstep_ir::Diagnostic;
use lockstep_rules::{Compiled, Heading, Phase};
use std::sync::OnceLock;

static CATALOGUE: Catalogue = Catalogue {
    families: &[&aarch64::FAMILY, &mips::FAMILY],
    rules: include!(concat!(env!("OUT_DIR"), "/rules.rs")),
    natives: &[legalize::STEPS, combine::STEPS],
};

impl Target {
    pub fn all() -> [&'static Target; 3] {
        [&aarch64::TARGET, &mips::BIG, &mips::LITTLE]
    }

    /// The target with this name, or for this triple. Systems with another ABI have none. It may
    /// be `aarch64_be`, for which nothing is compiled.
    pub fn named(name: &str) -> Option<&'static Target> {
        const OTHER_ABIS: &str = "apple darwin macos ios tvos watchos xros macho windows win32 \
            mingw cygwin msvc uefi coff ilp32 abin32 abi64 gnusf muslsf gnuf32 muslf32 softfloat";
        let (architecture, rest) = name.split_once('-').unwrap_or((name, ""));
        let known = |target: &&Target| {
            target.name() == architecture || target.aliases.contains(&architecture)
        };
        Target::all()
            .into_iter()
            .chain([&aarch64::BIG])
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
        RuleSet::after_files(&CATALOGUE, files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lockstep_rules::Rule;

    #[test]
    fn compiled_rules_are_what_their_text_says() {
        let families = CATALOGUE.rule_families();
        for compiled in RuleSet::builtin().rules().chunk_by(|a, b| a.file == b.file) {
            let path = &*compiled[0].file;
            let text = match families.iter().find(|it| path == format!("{}/derived", it.name)) {
                Some(family) => lockstep_rules::derived(family),
                None => {
                    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
                    std::fs::read_to_string(format!("{source}/{path}")).unwrap()
                }
            };
            let read = lockstep_rules::read(&families, path, &text).unwrap();
            let read = Vec::from_iter(read.into_iter().map(|it| Rule { builtin: true, ..it }));
            assert_eq!(compiled, read);
        }
        for (rule, compiled) in RuleSet::builtin().rules().iter().zip(CATALOGUE.rules) {
            assert_eq!(Heading::of(rule), compiled.heading, "{}", rule.name);
        }
    }
}
