//! A function as the register allocator sees it: a flat list of items over virtual registers, with
//! block parameters in place of phis and no critical edges.

use super::word::Word;
use lockstep_ir::mir::Slot;
use regalloc2::{Block, Inst, InstRange, Operand, OperandKind, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;
use std::ops::Range;

/// The value of a register field that takes the item's next allocation.
pub(super) const ALLOCATED: i64 = -1;

pub(super) enum Action {
    /// Exists only for its operands, or was found to be dead.
    Nothing,
    Word(Word),
    /// A word whose base is the stack pointer, with an offset that counts from this place.
    Framed(Word, Place),
    Copy,
    SlotAddress(Slot),
    /// To a symbol, or else to the address in the callee register.
    Call(Option<i64>),
    Trap,
    /// This and those below end a block, and the first three have no successor.
    TailCall(Option<i64>),
    Return,
    Stop,
    Jump,
    Branch(Word),
    /// For each entry, an index into the block's successors.
    Table(Vec<u32>),
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Slot(Slot),
    Incoming,
    Outgoing,
}

pub(super) struct Item {
    pub action: Action,
    pub operands: Range<usize>,
    pub clobbers: PRegSet,
    /// Whether it may go when nothing uses its registers.
    pub removable: bool,
}

#[derive(Default)]
pub(super) struct ProgramBlock {
    pub items: Range<usize>,
    pub successors: SmallVec<[Block; 2]>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub parameters: Vec<VReg>,
    /// For the parameters of its only successor.
    pub arguments: Vec<VReg>,
    /// How many loops it is in.
    pub depth: u32,
    /// Whether every path from it ends without returning.
    pub cold: bool,
}

#[derive(Default)]
pub(super) struct Program {
    pub items: Vec<Item>,
    pub operands: Vec<Operand>,
    pub blocks: Vec<ProgramBlock>,
    pub register_count: usize,
    /// The bytes at the bottom of the frame that calls use.
    pub outgoing: u64,
    pub calls: bool,
    /// Whether a jump table's dispatch overwrites the link register, so that it can hold no value.
    pub reserves_link: bool,
    pub needs_global_pointer: bool,
}

pub(super) fn physical(number: u8) -> PReg {
    PReg::new(number.into(), RegClass::Int)
}

impl Program {
    pub fn new_register(&mut self) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, RegClass::Int)
    }

    pub fn push(&mut self, action: Action, operands: &[Operand]) -> &mut Item {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        let (operands, clobbers) = (start..self.operands.len(), PRegSet::empty());
        self.items.push_mut(Item { action, operands, clobbers, removable: false })
    }

    /// Drops the definitions that were folded into their uses or made again beside them.
    pub fn remove_unused(&mut self) {
        let mut uses = vec![0_u32; self.register_count];
        let is_use = |operand: &&Operand| operand.kind() == OperandKind::Use;
        let used = self.operands.iter().filter(is_use).map(|operand| operand.vreg());
        let passed = self.blocks.iter().flat_map(|block| block.arguments.iter().copied());
        used.chain(passed).for_each(|register| uses[register.vreg()] += 1);
        for item in self.items.iter_mut().rev().filter(|item| item.removable) {
            let operands = &self.operands[item.operands.clone()];
            if operands.iter().all(|operand| is_use(&operand) || uses[operand.vreg().vreg()] == 0) {
                operands.iter().filter(is_use).for_each(|operand| uses[operand.vreg().vreg()] -= 1);
                (item.action, item.operands) = (Action::Nothing, 0..0);
            }
        }
    }
}

impl regalloc2::Function for Program {
    fn num_insts(&self) -> usize {
        self.items.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let items = &self.blocks[block.index()].items;
        InstRange::new(Inst::new(items.start), Inst::new(items.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_ret(&self, inst: Inst) -> bool {
        let action = &self.items[inst.index()].action;
        matches!(action, Action::TailCall(_) | Action::Return | Action::Stop)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        let action = &self.items[inst.index()].action;
        matches!(action, Action::Jump | Action::Branch(_) | Action::Table(_))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.items[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.items[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
