//! Whether a rule's guards hold of a match.

use super::matcher::Match;
use super::{Guard, NodeId, facts};
use crate::analysis::transfer::Known;
use crate::editor::Editor;
use lockstep_ir::mir::Operand;
use lockstep_ir::{Bits, Concrete, Op};

impl Match<'_> {
    /// The analysis is of whole registers, so nothing is known of a lane.
    fn known_bits(&self, e: &mut Editor<'_>, node: NodeId) -> Option<Known<Bits>> {
        let reg = self.reg(e, node)?;
        Some(match e.ty(reg).is_vector() {
            false => e.known_bits(reg),
            true => Known::nothing(&Concrete, self.lanes.width(e, reg)),
        })
    }

    fn sign_bits(&self, e: &mut Editor<'_>, node: NodeId) -> Option<u32> {
        let reg = self.reg(e, node)?;
        Some(if e.ty(reg).is_vector() { 1 } else { e.sign_bits(reg) })
    }

    pub fn holds(&self, e: &mut Editor<'_>, guard: &Guard) -> Option<bool> {
        let reg = |e: &Editor<'_>, node: NodeId| self.reg(e, node);
        Some(match *guard {
            Guard::Holds(condition) => !self.value(condition)?.is_zero(),
            Guard::Zeros(node, mask) => {
                let mask = self.value(mask)?;
                mask.is_zero() || (&mask & &!&self.known_bits(e, node)?.zeros).is_zero()
            }
            Guard::Ones(node, mask) => {
                (&self.value(mask)? & &!&self.known_bits(e, node)?.ones).is_zero()
            }
            Guard::SignBits(node, count) => {
                self.value(count)?.saturating_u32() <= self.sign_bits(e, node)?
            }
            Guard::Disjoint(a, b) => {
                (&self.known_bits(e, a)?.zeros | &self.known_bits(e, b)?.zeros).is_ones()
            }
            Guard::NotPoison(node) => facts::is_not_poison(e, reg(e, node)?),
            Guard::NotClass(node, classes) => {
                let excluded = facts::excluded_classes(e, reg(e, node)?);
                self.value(classes)?.saturating_u32() & !excluded == 0
            }
            // No instruction of ours keeps such a flag.
            Guard::Licence(_) => false,
            Guard::Aligned => {
                e[self.access()?].access.is_some_and(|access| access.align >= access.bytes)
            }
            Guard::Unused(node) => {
                let reg = reg(e, node)?;
                e.look(reg);
                e.uses(reg).is_empty()
            }
            Guard::OneUse(node) => {
                // A rule may remake a choice that only it sees, but not on every turn of a loop.
                let (reg, root) = (reg(e, node)?, self.inst(self.rule.root)?);
                let chooses = e.ty(reg).lane().is_float()
                    || matches!(e[e.def(reg)].op(), Some(Op::Freeze | Op::AnyExt));
                e.has_one_use(reg) && (!chooses || e.block_of(e.def(reg)) == e.block_of(root))
            }
            Guard::Variable(node) => e.constant(reg(e, node)?).is_none(),
            Guard::Float(node) => e.ty(reg(e, node)?).lane().is_float(),
            Guard::Reach(node, reach) => {
                matches!(self.place(e, node)?, Operand::Symbol(symbol) if symbol.reach == reach)
            }
            // Only known once the replacement is built.
            Guard::Legal => true,
        })
    }
}
