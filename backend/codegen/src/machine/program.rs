//! A function as the register allocator sees it: a flat list of items over virtual registers, with
//! block parameters in place of phis and no critical edges.

use super::emitter::{AtomicAccess, Description};
use super::word::Word;
use crate::requests::Requests;
use lockstep_ir::Ordering;
use lockstep_ir::handlers::Handlers;
use lockstep_ir::mir::Slot;
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, PRegSet, RegClass, VReg,
};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// The value of a register field that takes the item's next allocation.
pub(super) const ALLOCATED: i64 = -1;

pub(super) enum Action {
    /// Exists only for its operands, or was found to be dead.
    Nothing,
    Word(Word),
    /// A word whose base is the stack pointer, with an offset that counts from this place.
    Framed(Word, Place),
    Copy,
    /// This far into a place in the frame.
    Address(Place, u32),
    /// To a symbol, or else to the address in the callee register.
    Call(Option<i64>),
    /// A call that may return twice, and which of the function's such calls it is.
    CallTwice(Option<i64>, u32),
    /// The address of a thread-local symbol, from the dynamic linker.
    ThreadLocal(i64),
    Atomic(AtomicAccess),
    Fence(Ordering),
    /// Takes stack space with this alignment.
    Allocate(u64),
    StackSave,
    StackRestore,
    Trap(Option<u8>),
    /// This and those below end a block, and the first three have no successor.
    TailCall(Option<i64>),
    Return,
    Stop,
    Jump,
    Branch(Word),
    /// A call that returns to the first successor, and unwinds to the second.
    Invoke(Option<i64>),
    /// For each entry, an index into the block's successors.
    Table(Vec<u32>),
}

impl Action {
    /// Whether it overwrites what a call may, and the function then goes on.
    pub fn is_call(&self) -> bool {
        matches!(
            self,
            Action::Call(_) | Action::CallTwice(..) | Action::ThreadLocal(_) | Action::Invoke(_)
        )
    }
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Slot(Slot),
    Incoming,
    Spills,
    Guard,
    /// Where the link register is saved.
    Link,
    Outgoing,
}

pub(super) struct Item {
    pub action: Action,
    pub operands: Range<usize>,
    /// Whether it may go when nothing uses its registers.
    pub removable: bool,
}

#[derive(Default)]
pub(super) struct ProgramBlock {
    /// `None` for an edge that was split.
    pub origin: Option<lockstep_ir::mir::Block>,
    pub items: Range<usize>,
    pub successors: SmallVec<[Block; 2]>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub parameters: SmallVec<[VReg; 4]>,
    /// For the parameters of its only successor.
    pub arguments: SmallVec<[VReg; 4]>,
    /// If it ends in an [`Action::Invoke`].
    pub handlers: Option<Box<Handlers<Arc<str>>>>,
    /// How many loops it is in.
    pub depth: u32,
    /// Whether every path from it ends without returning, or only an exception leads to it.
    pub cold: bool,
}

#[derive(Default)]
pub(super) struct Program {
    pub requests: Requests,
    /// Whether it has a stack protector.
    pub is_protected: bool,
    pub items: Vec<Item>,
    pub operands: Vec<Operand>,
    /// The constant arguments of calls, each with the index of its call. They are built after the
    /// allocator's moves, in registers that the call overwrites anyway, so they get in no value's way.
    pub constant_arguments: Vec<(usize, Word)>,
    pub blocks: Vec<ProgramBlock>,
    pub register_count: usize,
    /// The bytes at the bottom of the frame that calls use.
    pub outgoing: u64,
    pub calls: bool,
    /// What a call overwrites.
    pub clobbers: PRegSet,
    /// Whether a jump table's dispatch overwrites the link register, so that it can hold no value.
    pub reserves_link: bool,
    pub needs_global_pointer: bool,
    /// Whether the stack pointer moves while the body runs.
    pub is_dynamic: bool,
    /// How many calls may return twice.
    pub calls_twice: u32,
    /// The most registers that one atomic access takes.
    pub most_atomic_operands: usize,
    /// The widest value in a general register, and in a float one.
    pub widths: [u32; 2],
}

impl Program {
    pub fn new_register(&mut self, class: RegClass) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, class)
    }

    /// The preserved registers that have a job of their own in this function.
    pub fn occupied(&self, target: &Description) -> impl Iterator<Item = u8> + use<> {
        let link = self.reserves_link.then_some(target.link);
        link.into_iter().chain(self.is_dynamic.then_some(target.frame_pointer))
    }

    /// The registers that no value may be in.
    pub fn withheld(&self, target: &Description) -> impl Iterator<Item = u8> + use<> {
        let Requests { reserved, reserves_frame_pointer, probe_interval, .. } = self.requests;
        // Only the allocation shows whether the frame is large enough for probes, which need it.
        let pointer = reserves_frame_pointer || probe_interval.is_some();
        let asked = (0..32).filter(move |register| reserved >> register & 1 != 0);
        self.occupied(target).chain(asked).chain(pointer.then_some(target.frame_pointer))
    }

    pub fn push(&mut self, action: Action, operands: &[Operand]) -> &mut Item {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        self.items.push_mut(Item { action, operands: start..self.operands.len(), removable: false })
    }

    /// Drops the definitions that were folded into their uses or made again beside them.
    /// Returns how many uses each register has left.
    pub fn remove_unused(&mut self) -> Vec<u32> {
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
        uses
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
        matches!(action, Action::Jump | Action::Branch(_) | Action::Table(_) | Action::Invoke(_))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    #[inline]
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.items[inst.index()].operands.clone()]
    }

    #[inline]
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if !self.items[inst.index()].action.is_call() {
            return PRegSet::empty();
        }
        let mut clobbers = self.clobbers;
        for operand in self.inst_operands(inst).iter().filter(|it| it.kind() == OperandKind::Def) {
            if let OperandConstraint::FixedReg(result) = operand.constraint() {
                clobbers.remove(result);
            }
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        (self.widths[usize::from(class == RegClass::Float)] / self.widths[0]).max(1) as usize
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
