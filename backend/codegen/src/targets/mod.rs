//! The targets. Each is one folder and one record; no shared pass asks which it serves.

pub(crate) mod aarch64;
pub(crate) mod mips;
mod nearby;

use crate::convention::Convention;
use crate::legality::{Clause, Legality};
use crate::machine::ObjectTarget;
use crate::machine::emitter::Emitter;
use crate::machine::word::{Assembler, Word};
use crate::requests::{Features, System};
use crate::rules::Family;
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::Isa;
use lockstep_isa::{Instruction, InstructionSet};
use std::fmt;
use std::sync::OnceLock;

pub struct Target {
    name: &'static str,
    /// Other spellings of the first part of a triple.
    pub(crate) aliases: &'static [&'static str],
    family: &'static Family,
    triple: &'static str,
    /// A triple that the user gave, whose system has rules that [`Target::triple`]'s has not.
    pub(crate) given_triple: Option<&'static str>,
    data_layout: &'static str,
    instruction_set: &'static InstructionSet,
    /// Whether it wants constants moved to the right.
    pub(crate) canonicalizes: bool,
    pub(crate) convention: &'static Convention,
    clauses: &'static [Clause],
    legality: OnceLock<Legality>,
    pub(crate) features: &'static Features,
    pub(crate) emitter: &'static dyn Emitter,
}

impl Target {
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name that rule files use: targets that differ only in byte order share their rules.
    pub fn family(&self) -> &'static str {
        self.family.name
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

    /// This target, for modules that name no system, under the rules of `triple`'s.
    pub(crate) fn on_system(&self, triple: &'static str) -> Target {
        Target { given_triple: Some(triple), legality: OnceLock::new(), ..*self }
    }

    pub(crate) fn system(&self) -> System {
        System { features: self.features, triple: self.given_triple.unwrap_or(self.triple) }
    }

    pub(crate) fn for_object(&self) -> ObjectTarget {
        ObjectTarget {
            description: self.emitter.description(),
            layout: self.layout(),
            system: self.system(),
        }
    }

    /// The instructions that `instruction`, which has no symbol, stands for: itself, unless it is a
    /// pseudo-instruction.
    pub fn expand(&self, Instruction { row, operands }: Instruction) -> Vec<Instruction> {
        let mut out =
            Assembler::new(self.emitter.description().expansions, self.layout().big_endian);
        out.put(Word::new(row, operands.size, &operands.values));
        out.words.iter().map(Word::instruction).collect()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
