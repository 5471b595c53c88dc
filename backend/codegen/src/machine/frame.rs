//! The layout of a stack frame. From the stack pointer up: outgoing arguments, spills, slots from
//! small to large, and saved registers.
//!
//! There is no frame pointer. A slot that is aligned more than the stack gets room to spare, and
//! its address is rounded down each time it is formed.

use super::emitter::Description;
use super::program::{Place, Program, physical};
use cranelift_entity::SecondaryMap;
use lockstep_ir::Unsupported;
use lockstep_ir::mir::{Function, Slot};
use regalloc2::{Edit, Output, PRegSet, SpillSlot};

pub(crate) struct Frame {
    /// A multiple of the stack's alignment; zero for a function that needs no frame.
    pub size: i64,
    /// They have the top of the frame to themselves, up to a multiple of the stack's alignment.
    pub saved: Vec<u8>,
    pub needs_global_pointer: bool,
    register_bytes: u64,
    spills: u64,
    slots: SecondaryMap<Slot, (i64, u64)>,
}

impl Frame {
    pub(super) fn new(
        function: &Function,
        program: &Program,
        allocation: &Output,
        target: &Description,
    ) -> Result<Frame, Unsupported> {
        let pointer_width = function.isa.layout.pointer_width;
        let register_bytes = u64::from(pointer_width / 8);
        let spills = program.outgoing.next_multiple_of(register_bytes);
        let mut end = u128::from(spills + allocation.num_spillslots as u64 * register_bytes);
        let mut by_size: Vec<_> = function.slots.iter().collect();
        by_size.sort_by_key(|(_, data)| data.size);
        let mut slots = SecondaryMap::new();
        for (slot, data) in by_size {
            let spare = data.align.saturating_sub(target.stack_align);
            end = end.next_multiple_of((data.align - spare).into()) + u128::from(spare);
            slots[slot] = (end as i64, if spare > 0 { data.align } else { 1 });
            // Even an empty slot has an address of its own.
            end += u128::from(data.size.max(1));
        }
        let saved = saved_registers(program, allocation, target);
        let aligned = |bytes: u128| bytes.next_multiple_of(target.stack_align.into());
        let below =
            planted!("stack-misaligned", end.next_multiple_of(register_bytes.into()), aligned(end));
        let size = below + aligned(saved.len() as u128 * u128::from(register_bytes));
        if size >= 1 << (pointer_width - 1).min(62) {
            return Err(Unsupported::new(format!("a stack frame of {size} bytes")));
        }
        let (size, needs_global_pointer) = (size as i64, program.needs_global_pointer);
        Ok(Frame { size, saved, needs_global_pointer, register_bytes, spills, slots })
    }

    pub(super) fn offset(&self, place: Place) -> i64 {
        match place {
            Place::Slot(slot) => self.slots[slot].0,
            Place::Incoming => self.size,
            Place::Outgoing => 0,
        }
    }

    /// What the slot's offset from the stack pointer must be rounded down to.
    pub(super) fn rounding(&self, slot: Slot) -> u64 {
        self.slots[slot].1
    }

    pub(super) fn spill_offset(&self, spill: SpillSlot) -> i64 {
        (self.spills + spill.index() as u64 * self.register_bytes) as i64
    }

    pub(super) fn register_width(&self) -> u32 {
        self.register_bytes as u32 * 8
    }
}

fn saved_registers(program: &Program, allocation: &Output, target: &Description) -> Vec<u8> {
    let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let mut used: PRegSet =
        allocation.allocs.iter().chain(moved).filter_map(|it| it.as_reg()).collect();
    if program.calls || program.reserves_link {
        used.add(physical(target.link));
    }
    if planted!("callee-saved-lost", true, false) {
        used.remove(physical(target.preserved[1]));
    }
    target.preserved.iter().copied().filter(|&register| used.contains(physical(register))).collect()
}
