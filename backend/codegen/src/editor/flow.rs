//! Edits of the control flow, which must keep phis in step with their blocks' predecessors.

use super::{Build, Editor, Regs};
use lockstep_ir::mir::{Block, Inst, InstData, Opcode, Operand, Position, Reg, Type};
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
        let is_among =
            |&other: &Inst| !self.is_retired(other) && self.block_of(other) == self.block_of(phi);
        let rest = std::iter::successors(self.last_phi.filter(is_among).or(Some(phi)), |&inst| {
            self.next(inst)
        });
        self.last_phi = rest.take_while(|&inst| self[inst].opcode == Opcode::Phi).last();
        let first = self.last_phi.and_then(|last| self.next(last));
        self.position = Position::Before(first.expect("a block has a terminator"));
    }

    /// Builds a phi for each of the parts that `split` makes of every value of `phi`, and then moves
    /// after the phis.
    pub fn split_phi(&mut self, phi: Inst, split: impl Fn(&mut Self, Reg) -> Regs) -> Regs {
        let mut phis: Vec<(Type, Vec<Operand>)> = Vec::new();
        for (value, block) in self[phi].clone().incoming() {
            self.move_before_terminator(block);
            for (index, part) in split(self, value).into_iter().enumerate() {
                if index == phis.len() {
                    phis.push((self.ty(part), Vec::new()));
                }
                phis[index].1.extend([Operand::Reg(part), block.into()]);
            }
        }
        self.position = Position::Before(phi);
        let parts =
            phis.into_iter().map(|(ty, operands)| self.build(Opcode::Phi, ty, operands)).collect();
        self.move_after_phis(phi);
        parts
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
