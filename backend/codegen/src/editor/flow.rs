//! Edits of the control flow, which must keep phis in step with their blocks' predecessors.

use super::Editor;
use lockstep_ir::mir::{Block, Inst, InstData, Opcode, Operand, Position, Reg};
use rustc_hash::FxHashMap;

impl Editor<'_> {
    pub fn new_block(&mut self) -> Block {
        self.function.new_block()
    }

    /// Builds from now on at the end of `block`, before its terminator.
    pub fn move_before_terminator(&mut self, block: Block) {
        self.position = Position::Before(self.terminator(block).expect("a block has a terminator"));
    }

    /// Builds from now on just after the phis that `phi` is among.
    pub fn move_after_phis(&mut self, phi: Inst) {
        let mut rest = std::iter::successors(Some(phi), |&inst| self.next(inst));
        let first = rest.find(|&inst| self[inst].opcode != Opcode::Phi);
        self.position = Position::Before(first.expect("a block has a terminator"));
    }

    /// Rebuilds `block`'s phis: what came from a key of `edges` now comes from each block listed
    /// for it, if any.
    pub fn redirect_phis(&mut self, block: Block, edges: &FxHashMap<Block, Vec<Block>>) {
        let phis: Vec<Inst> = self.phis(block).filter(|&phi| !self.is_retired(phi)).collect();
        for phi in phis {
            let sources = |(value, from): (Reg, Block)| {
                let sources = edges.get(&from).cloned().unwrap_or_else(|| vec![from]);
                sources
                    .into_iter()
                    .flat_map(move |source| [Operand::Reg(value), Operand::Block(source)])
            };
            let data = InstData::new(Opcode::Phi, &[], self[phi].incoming().flat_map(sources));
            self.position = Position::Before(phi);
            self.rebuild(phi, data);
        }
    }
}
