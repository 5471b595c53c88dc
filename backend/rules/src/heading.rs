//! Where a rule is worth trying: all that an index needs to know without the rule itself.

use crate::opcodes::key;
use crate::traits::{self, Traits};
use crate::{Phase, Rule};
use lockstep_ir::mir::Isa;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading {
    pub phase: Phase,
    pub family: Option<&'static str>,
    /// The [`key`] of the root's opcode.
    pub root: usize,
    pub needs: Traits,
}

impl Heading {
    /// `isa` is that of the rule's family. Any will do for a rule that has none.
    pub fn of(isa: &Isa, rule: &Rule) -> Heading {
        Heading {
            phase: rule.phase,
            family: rule.family,
            root: key(isa, rule.root_inst().opcode),
            needs: traits::needed_by(isa, rule),
        }
    }
}
