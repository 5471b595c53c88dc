//! Changes outside any step: translation, the lowering of calls, and helpers of our own.

use super::Build;
use lockstep_ir::mir::{
    Block, Function, Inst, InstData, Opcode, Operand, Position, Reg, Slot, SlotData, Type,
};
use std::collections::BTreeSet;

pub(crate) struct Cursor<'a> {
    pub function: &'a mut Function,
    pub position: Position,
}

impl Build for Cursor<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn new_reg(&mut self, ty: Type) -> Reg {
        self.function.new_reg(ty)
    }

    fn push_slot(&mut self, data: SlotData) -> Slot {
        self.function.slots.push(data)
    }

    #[inline]
    fn put(&mut self, data: InstData) -> Inst {
        self.function.insert(self.position, data)
    }
}

impl Cursor<'_> {
    /// Removes `old`. Its results' uses move to `results`.
    pub fn remove(&mut self, old: Inst, results: &[Reg]) {
        self.function.retire(old);
        self.function.unlink(old);
        for (from, &to) in self.function[old].defs.clone().into_iter().zip(results) {
            self.function.replace_uses(from, to);
        }
    }

    /// Moves what follows `last` to a new block, which takes over the old one's edges.
    pub fn split_block(&mut self, last: Inst) -> Block {
        let (old, new) = (self.function.block_of(last), self.function.new_block());
        while let Some(inst) = self.function.next(last) {
            self.function.insert(Position::End(new), self.function[inst].clone());
            self.remove(inst, &[]);
        }
        let successors: BTreeSet<Block> = self.function.successors(new).collect();
        let phis: Vec<Inst> =
            successors.into_iter().flat_map(|to| self.function.phis(to)).collect();
        for phi in phis {
            let data = &self.function[phi];
            let moved = |it: &Operand| if *it == old.into() { new.into() } else { it.clone() };
            let data = InstData::new(Opcode::Phi, &data.defs, data.operands.iter().map(moved));
            self.function.insert(Position::Before(phi), data);
            self.remove(phi, &[]);
        }
        new
    }
}
