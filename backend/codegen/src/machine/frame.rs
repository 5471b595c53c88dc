//! The layout of a stack frame, and the code that makes and removes it. From the stack pointer up:
//! outgoing arguments, spills and their backups, slots from small to large, and saved registers.
//!
//! Only a function that takes stack space as it runs has a frame pointer, which holds what the
//! stack pointer was after the prologue. A slot that is aligned more than the stack gets room to
//! spare, and its address is rounded down each time it is formed.

use super::emitter::{Description, Emitter};
use super::program::{Place, Program};
use super::registers::physical;
use super::word::{Assembler, Purpose};
use cranelift_entity::SecondaryMap;
use lockstep_ir::Unsupported;
use lockstep_ir::mir::{Function, Slot};
use regalloc2::{Edit, Output, PRegSet};

/// How much of the frame exists. A prologue goes down this list, and an epilogue up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stage {
    Absent,
    /// The stack pointer has made its first step.
    Opened,
    Saved,
    Whole,
    /// The frame pointer is set.
    Anchored,
}

pub(crate) struct Frame {
    /// A multiple of the stack's alignment; zero for a function that needs no frame.
    pub size: i64,
    /// How much of it is made before registers are saved.
    pub first_step: i64,
    /// In rising order, each with its offset from the stack pointer after the first step.
    pub saved: Vec<(u8, i64)>,
    pub(super) is_dynamic: bool,
    /// The bytes of outgoing arguments, as a multiple of the stack's alignment.
    pub(super) outgoing: i64,
    pub(super) spill_bytes: i64,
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
        let outgoing = program.outgoing.next_multiple_of(target.stack_align);
        let spill_bytes = allocation.num_spillslots as u64 * register_bytes;
        let mut end = u128::from(outgoing + spill_bytes * u64::from(1 + program.calls_twice));
        let mut by_size: Vec<_> =
            function.slots.iter().filter(|(_, data)| data.incoming.is_none()).collect();
        by_size.sort_by_key(|(_, data)| data.size);
        let mut slots = SecondaryMap::new();
        for (slot, data) in by_size {
            let spare = data.align.saturating_sub(target.stack_align);
            end = end.next_multiple_of((data.align - spare).into()) + u128::from(spare);
            slots[slot] = (end as i64, if spare > 0 { data.align } else { 1 });
            // Even an empty slot has an address of its own.
            end += u128::from(data.size.max(1));
        }
        let (mut saved, saved_bytes) = saved_registers(program, allocation, target);
        let aligned = end.next_multiple_of(target.stack_align.into());
        let below =
            planted!("stack-misaligned", end.next_multiple_of(register_bytes.into()), aligned);
        let size = below + saved_bytes as u128;
        if size >= 1 << (pointer_width - 1).min(62) {
            return Err(Unsupported::new(format!("a stack frame of {size} bytes")));
        }
        let size = size as i64;
        for (slot, data) in &function.slots {
            data.incoming.into_iter().for_each(|it| slots[slot] = (size + i64::from(it), 1));
        }
        let first_step = if size < target.one_step_frame { size } else { saved_bytes };
        saved.iter_mut().for_each(|(_, offset)| *offset += first_step - saved_bytes);
        let (outgoing, spill_bytes) = (outgoing as i64, spill_bytes as i64);
        let is_dynamic = program.is_dynamic;
        Ok(Frame { size, first_step, saved, is_dynamic, outgoing, spill_bytes, slots })
    }

    /// The register that `place` is reached from, and its offset.
    pub(super) fn locate(&self, place: Place, target: &Description) -> (u8, i64) {
        let base = if self.is_dynamic { target.frame_pointer } else { target.stack_pointer };
        match place {
            Place::Slot(slot) => (base, self.slots[slot].0),
            Place::Incoming => (base, self.size),
            Place::Spills => (base, self.outgoing),
            Place::Outgoing => (target.stack_pointer, 0),
        }
    }

    /// What the address of `place` must be rounded down to.
    pub(super) fn rounding(&self, place: Place) -> u64 {
        if let Place::Slot(slot) = place { self.slots[slot].1 } else { 1 }
    }

    pub(super) fn prologue(&self, emitter: &dyn Emitter, out: &mut Assembler) {
        let &Description { stack_pointer: sp, frame_pointer, .. } = emitter.description();
        out.ending_in(Purpose::Frame(Stage::Saved), |out| emitter.open_frame(out, self));
        let rest = self.first_step - self.size;
        out.ending_in(Purpose::Frame(Stage::Whole), |out| emitter.add(out, sp, sp, rest));
        if self.is_dynamic {
            let anchored = Purpose::Frame(Stage::Anchored);
            out.ending_in(anchored, |out| emitter.add(out, frame_pointer, sp, 0));
        }
    }

    /// Leaves the registers for arguments and results alone.
    pub(super) fn epilogue(&self, emitter: &dyn Emitter, out: &mut Assembler) {
        let &Description { stack_pointer: sp, frame_pointer, .. } = emitter.description();
        if self.is_dynamic {
            let whole = Purpose::Frame(Stage::Whole);
            out.ending_in(whole, |out| emitter.add(out, sp, frame_pointer, 0));
        }
        let rest = self.size - self.first_step;
        out.ending_in(Purpose::Frame(Stage::Saved), |out| emitter.add(out, sp, sp, rest));
        out.ending_in(Purpose::Frame(Stage::Absent), |out| emitter.close_frame(out, self));
    }
}

/// Each with its offset in their area, and the size of that.
fn saved_registers(
    program: &Program,
    allocation: &Output,
    target: &Description,
) -> (Vec<(u8, i64)>, i64) {
    let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let mut used: PRegSet =
        allocation.allocs.iter().chain(moved).filter_map(|it| it.as_reg()).collect();
    let link = program.calls.then_some(target.link);
    program.reserved(target).chain(link).for_each(|register| used.add(physical(register)));
    if planted!("callee-saved-lost", true, false) {
        used.remove(physical(target.general.preserved[1]));
    }
    let (mut saved, mut end) = (Vec::new(), 0_u32);
    for bank in target.banks() {
        for &register in bank.preserved.iter().filter(|&&it| used.contains(physical(it))) {
            end = end.next_multiple_of(bank.preserved_bytes);
            saved.push((register, end.into()));
            end += bank.preserved_bytes;
        }
    }
    (saved, end.next_multiple_of(target.stack_align as u32).into())
}
