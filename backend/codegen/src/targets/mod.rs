//! The targets. Each is one folder and one record; no shared pass asks which it serves.

mod aarch64;
mod mips;
mod module;
mod nearby;

use crate::calls::Convention;
use crate::legalize::{Action, Clause, Legality, Query};
use crate::machine::emitter::Emitter;
use crate::requests::Features;
use crate::rules::{Native, RuleFile};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{Function, InstData, Isa};
use lockstep_isa::InstructionSet;
use std::fmt;
use std::sync::OnceLock;

pub struct Target {
    name: &'static str,
    /// Other spellings of the first part of a triple.
    aliases: &'static [&'static str],
    family: &'static str,
    triple: &'static str,
    /// A triple that the user gave, whose system has rules that [`Target::triple`]'s has not.
    system: Option<&'static str>,
    data_layout: &'static str,
    instruction_set: &'static InstructionSet,
    /// Whether it wants constants moved to the right.
    pub(crate) canonicalizes: bool,
    pub(crate) convention: &'static Convention,
    clauses: &'static [Clause],
    legality: OnceLock<Legality>,
    pub(crate) rule_files: &'static [RuleFile],
    pub(crate) natives: &'static [Native],
    pub(crate) features: &'static Features,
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
        const OTHER_ABIS: &str = "apple darwin macos ios tvos watchos xros macho windows win32 \
            mingw cygwin msvc uefi coff ilp32 abin32 abi64 gnusf muslsf gnuf32 muslf32 softfloat";
        let (architecture, rest) = name.split_once('-').unwrap_or((name, ""));
        let known = |target: &&Target| {
            target.name == architecture || target.aliases.contains(&architecture)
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
        if target.has_same_rules(name, target.triple) {
            return Some(target);
        }
        let system = Some(&*name.to_owned().leak());
        Some(Box::leak(Box::new(Target { system, legality: OnceLock::new(), ..*target })))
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
        self.isa().layout
    }

    pub fn isa(&self) -> &'static Isa {
        &self.instruction_set.isa
    }

    pub fn instruction_set(&self) -> &'static InstructionSet {
        self.instruction_set
    }

    /// MIPS32, with other ideas of what is legal.
    #[cfg(test)]
    pub(crate) fn with_clauses(clauses: &'static [Clause]) -> Target {
        Target { clauses, legality: OnceLock::new(), ..mips::LITTLE }
    }

    pub(crate) fn legality(&self) -> &Legality {
        self.legality.get_or_init(|| Legality::new(self.isa(), self.clauses))
    }

    /// Whether the legalizer would leave `data`, whose registers are `function`'s, as it is.
    pub(crate) fn is_legal(
        &self,
        function: &Function,
        data: &InstData,
        strict_align: bool,
    ) -> bool {
        self.legality().action(&Query { function, data, strict_align }) == Action::Legal
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
