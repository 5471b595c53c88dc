//! Where a rule is worth trying: all that an index needs to know without the rule itself.

use crate::opcodes::key;
use crate::traits::{self, Traits};
use crate::{Phase, Rule};
use lockstep_ir::Op;
use lockstep_ir::mir::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading {
    pub phase: Phase,
    pub family: Option<&'static str>,
    /// The [`key`] of the root's opcode.
    pub root: usize,
    pub needs: Traits,
    /// Whether it applies to vectors too.
    pub is_lanewise: bool,
}

impl Heading {
    pub fn of(rule: &Rule) -> Heading {
        Heading {
            phase: rule.phase,
            family: rule.family,
            root: key(rule.root_inst().opcode),
            needs: traits::needed_by(rule),
            is_lanewise: rule.root_inst().lane.is_some() || is_lanewise(rule),
        }
    }
}

/// On plain bits there are no lanes any more. A rule that is proved only at each use waits for the
/// legalizer's scalars, since one lane is much easier to prove than all at once.
fn is_lanewise(rule: &Rule) -> bool {
    let acts_on_each_lane = |opcode| match opcode {
        Opcode::Op(op) => !matches!(op, Op::Merge | Op::Unmerge | Op::TableLookup),
        _ => false,
    };
    let mut insts = rule.nodes.iter().filter_map(|node| node.kind.as_inst());
    !(rule.phase.is_plain() || rule.per_use || rule.has_lanes)
        && insts.all(|inst| acts_on_each_lane(inst.opcode))
}
