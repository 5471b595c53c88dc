//! What a rule set is made from: the built-in rules, and the steps in Rust of the passes and of each
//! family of targets. It is handed in, since those are all built on this module.

use super::Native;
use lockstep_ir::mir::Isa;
use lockstep_rules::Compiled;

pub(crate) struct Catalogue {
    pub families: &'static [&'static Family],
    /// In the order that they are tried.
    pub rules: &'static [Compiled],
    /// Those that serve every target, by pass.
    pub natives: &'static [&'static [&'static [Native]]],
}

/// Targets that differ only in byte order, and so share their rows and their rules.
pub(crate) struct Family {
    pub name: &'static str,
    /// That of any of them.
    pub isa: &'static Isa,
    pub natives: &'static [Native],
}

impl Catalogue {
    /// The families, as the rule language knows them.
    pub fn rule_families(&self) -> Vec<lockstep_rules::Family> {
        let known =
            |family: &&Family| lockstep_rules::Family { name: family.name, isa: family.isa };
        self.families.iter().map(known).collect()
    }

    /// Every step in Rust, with the name of the family that it is for.
    pub(super) fn each_native(
        &self,
    ) -> impl Iterator<Item = (&'static Native, Option<&'static str>)> {
        let shared = self.natives.iter().copied().flatten().copied().flatten();
        let own = |family: &&'static Family| {
            let name = Some(family.name);
            family.natives.iter().map(move |native| (native, name))
        };
        shared.map(|native| (native, None)).chain(self.families.iter().flat_map(own))
    }
}
