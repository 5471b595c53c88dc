//! A function as the register allocator sees it: a flat list of items over virtual registers, with
//! block parameters in place of phis. Only a jump passes arguments to them.

use super::emitter::{AtomicAccess, Description};
use super::operand::{Operand, VReg};
use super::registers::Mask;
use super::word::Word;
use crate::requests::Requests;
use lockstep_ir::Ordering;
use lockstep_ir::handlers::Handlers;
use lockstep_ir::mir::Slot;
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
    first_operand: u32,
    operand_count: u16,
    /// Whether it may go when nothing uses its registers.
    pub removable: bool,
}

impl Item {
    /// Their places in [`Program::operands`].
    #[inline]
    pub fn operands(&self) -> Range<usize> {
        let first = self.first_operand as usize;
        first..first + usize::from(self.operand_count)
    }
}

#[derive(Default)]
pub(super) struct ProgramBlock {
    /// `None` for an edge that was split.
    pub origin: Option<lockstep_ir::mir::Block>,
    pub items: Range<u32>,
    pub successors: SmallVec<[u32; 4]>,
    pub predecessors: SmallVec<[u32; 4]>,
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
    /// The indices of the items that are calls.
    pub call_items: Vec<u32>,
    /// Each comes after its dominators.
    pub blocks: Vec<ProgramBlock>,
    pub register_count: usize,
    /// The bytes at the bottom of the frame that calls use.
    pub outgoing: u64,
    pub calls: bool,
    /// What a call overwrites.
    pub clobbers: Mask,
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
    pub fn new_register(&mut self, is_float: bool) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, is_float)
    }

    #[inline]
    pub fn operands_of(&self, item: u32) -> &[Operand] {
        &self.operands[self.items[item as usize].operands()]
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

    #[inline]
    pub fn push(&mut self, action: Action, operands: &[Operand]) -> &mut Item {
        let first = self.operands.len();
        operands.iter().for_each(|&operand| self.operands.push(operand));
        self.push_with(action, first)
    }

    /// Its operands are those from `first` on.
    #[inline]
    pub fn push_with(&mut self, action: Action, first: usize) -> &mut Item {
        if action.is_call() {
            self.call_items.push(self.items.len() as u32);
        }
        let (first_operand, operand_count) = (first as u32, (self.operands.len() - first) as u16);
        self.items.push_mut(Item { action, first_operand, operand_count, removable: false })
    }

    /// Drops the definitions that were folded into their uses or made again beside them.
    /// Returns which registers are still used.
    pub fn remove_unused(&mut self) -> Vec<bool> {
        let mut is_used = vec![false; self.register_count];
        let passed = self.blocks.iter().flat_map(|block| &block.arguments);
        passed.for_each(|register| is_used[register.index()] = true);
        for item in self.items.iter_mut().rev() {
            let operands = &self.operands[item.operands()];
            if item.removable && operands.iter().all(|it| it.is_use() || !is_used[it.value.index()])
            {
                (item.action, item.operand_count) = (Action::Nothing, 0);
            } else {
                operands.iter().for_each(|it| is_used[it.value.index()] |= it.is_use());
            }
        }
        is_used
    }
}
