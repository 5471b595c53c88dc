//! Looking at the function on behalf of a step. What is looked at goes to the observer as context,
//! and tells the combiner when a step that declined is worth trying again.

use super::Editor;
use crate::Fact;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Function, Inst, InstData, Operand, Reg};

impl Editor<'_> {
    /// The definition of `reg`, noted as looked at.
    #[inline]
    pub fn look(&mut self, reg: Reg) -> &InstData {
        let def = self.def(reg);
        self.read.push(def);
        &self.function[def]
    }

    /// The register operands of `reg`'s definition, if that is `op` with `N` of them and `reg` is
    /// its first result.
    pub fn operands_of<const N: usize>(
        &mut self,
        reg: Reg,
        op: lockstep_ir::Op,
    ) -> Option<[Reg; N]> {
        let data = &self[self.def(reg)];
        if data.op() != Some(op) || data.defs[0] != reg || data.uses().count() != N {
            return None;
        }
        let data = self.look(reg);
        Some(std::array::from_fn(|index| data.reg(index)))
    }

    pub fn has_one_use(&mut self, reg: Reg) -> bool {
        self.look(reg);
        self.uses(reg).len() == 1
    }

    /// The value of an immediate, or of a register that a constant defines.
    #[inline]
    pub fn value_of<'e>(&'e self, operand: &'e Operand) -> Option<&'e Bits> {
        operand.as_imm().or_else(|| self.constant(operand.as_reg()?))
    }

    /// Whether two operands surely have the same value.
    #[inline]
    pub fn same(&self, a: &Operand, b: &Operand) -> bool {
        a.as_reg().zip(b.as_reg()).map_or_else(|| a == b, |(a, b)| self.are_equal(a, b))
    }

    /// Whether the observer is shown the step under way, and so needs its facts.
    pub fn is_observed(&self) -> bool {
        self.observed
    }

    pub fn rely_on(&mut self, fact: impl FnOnce() -> Fact) {
        if self.observed {
            self.facts.push(fact());
        }
    }

    /// For a search that holds on to instructions while it notes what it looks at.
    #[inline]
    pub fn function_and_reads(&mut self) -> (&Function, &mut Vec<Inst>) {
        (self.function, &mut self.read)
    }

    pub fn reads(&self) -> &[Inst] {
        &self.read
    }

    #[inline]
    pub fn forget_reads(&mut self) {
        self.read.clear();
        self.forget_known();
    }

    #[inline]
    pub(super) fn forget_known(&mut self) {
        if !self.known.is_empty() {
            self.known.clear();
        }
    }
}
