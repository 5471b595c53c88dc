//! The targets. Each is one folder and one record; no shared pass asks which it serves.

mod aarch64;
mod meaning;
mod mips;
mod module;
mod nearby;

use crate::calls::Convention;
use crate::legalize::{Action, Clause, Legality, Query};
use crate::machine::emitter::Emitter;
use crate::rules::{Native, RuleFile};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{Function, InstData, Isa};
use std::fmt;
use std::sync::OnceLock;

pub struct Target {
    name: &'static str,
    /// Other spellings of the first part of a triple.
    aliases: &'static [&'static str],
    family: &'static str,
    triple: &'static str,
    data_layout: &'static str,
    isa: &'static Isa,
    /// Whether it wants constants moved to the right.
    pub(crate) canonicalizes: bool,
    pub(crate) convention: &'static Convention,
    clauses: &'static [Clause],
    legality: OnceLock<Legality>,
    pub(crate) rule_files: &'static [RuleFile],
    pub(crate) natives: &'static [Native],
    pub(crate) emitter: &'static dyn Emitter,
}

impl Target {
    pub fn all() -> [&'static Target; 3] {
        [&aarch64::TARGET, &mips::BIG, &mips::LITTLE]
    }

    /// The first target of each family.
    pub(crate) fn families() -> impl Iterator<Item = &'static Target> {
        Target::all().into_iter().filter(|target| target.name == target.family)
    }

    /// The target with this name, or for this triple. Systems with another ABI have none.
    pub fn named(name: &str) -> Option<&'static Target> {
        const OTHER_ABIS: [&str; 9] =
            ["apple", "darwin", "macos", "ios", "windows", "win32", "ilp32", "abin32", "abi64"];
        let (architecture, rest) = name.split_once('-').unwrap_or((name, ""));
        let known = |target: &&Target| {
            target.name == architecture || target.aliases.contains(&architecture)
        };
        Target::all()
            .into_iter()
            .find(known)
            .filter(|_| !OTHER_ABIS.iter().any(|abi| rest.contains(abi)))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name that rule files use: targets that differ only in byte order share their rules.
    pub fn family(&self) -> &'static str {
        self.family
    }

    pub fn triple(&self) -> &'static str {
        self.triple
    }

    /// As LLVM writes it.
    pub fn data_layout(&self) -> &'static str {
        self.data_layout
    }

    pub fn layout(&self) -> DataLayout {
        self.isa.layout
    }

    pub fn isa(&self) -> &'static Isa {
        self.isa
    }

    /// MIPS32, with other ideas of what is legal.
    #[cfg(test)]
    pub(crate) fn with_clauses(clauses: &'static [Clause]) -> Target {
        Target { clauses, legality: OnceLock::new(), ..mips::LITTLE }
    }

    pub(crate) fn legality(&self) -> &Legality {
        self.legality.get_or_init(|| Legality::new(self.isa, self.clauses))
    }

    /// Whether the legalizer would leave `data`, whose registers are `function`'s, as it is.
    pub(crate) fn is_legal(&self, function: &Function, data: &InstData) -> bool {
        self.legality().action(&Query { function, data }) == Action::Legal
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
