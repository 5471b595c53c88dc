//! The layout of a stack frame, and the code that makes and removes it. From the stack pointer up:
//! outgoing arguments, spills and their backups, slots from small to large, the stack protector's
//! guard, and saved registers.
//!
//! A frame pointer that was asked for is set as soon as the registers are saved, and points at
//! their area. Any other function has one only if it takes stack space as it runs, and then it
//! holds what the stack pointer was after the prologue. A slot that is aligned more than the stack
//! gets room to spare, and its address is rounded down each time it is formed.

use super::allocate::Allocation;
use super::emitter::{Description, Emitter, Protection};
use super::probes;
use super::program::{Action, Item, Place, Program};
use super::registers::{bit, mask};
use super::word::{Assembler, Purpose};
use crate::requests::{Key, Requests};
use cranelift_entity::SecondaryMap;
use lockstep_ir::Unsupported;
use lockstep_ir::mir::{Function, Slot};

/// How much of the frame exists. A prologue goes down this list, and an epilogue up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stage {
    Absent,
    /// The return address has been signed.
    Signed,
    /// The stack pointer has made its first step.
    Opened,
    Saved,
    Whole,
    /// The frame pointer is set, and the stack pointer is free to move.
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
    /// Whether the frame pointer points at the saved registers.
    keeps_pointer: bool,
    /// The most bytes between two accesses, if the frame is too large to be made with none.
    probe_interval: Option<u32>,
    /// What the return address is signed with.
    pub(super) key: Option<Key>,
    /// The offset of the stack protector's guard.
    guard: i64,
    /// The bytes of outgoing arguments, as a multiple of the stack's alignment.
    pub(super) outgoing: i64,
    pub(super) spill_bytes: i64,
    slots: SecondaryMap<Slot, (i64, u64)>,
}

impl Frame {
    pub(super) fn new(
        function: &Function,
        program: &Program,
        allocation: &Allocation,
        target: &Description,
    ) -> Result<Frame, Unsupported> {
        let (pointer_width, requests) = (function.isa.layout.pointer_width, &program.requests);
        let register_bytes = u64::from(pointer_width / 8);
        let outgoing = program.outgoing.next_multiple_of(target.stack_align);
        let spill_bytes = u64::from(allocation.slots) * register_bytes;
        let mut end = u128::from(outgoing + spill_bytes * u64::from(1 + program.calls_twice));
        let mut by_size: Vec<_> =
            function.slots.iter().filter(|(_, data)| data.incoming.is_none()).collect();
        by_size.sort_by_key(|&(slot, data)| (requests.danger(&function.origin, slot), data.size));
        let mut slots = SecondaryMap::new();
        for (slot, data) in by_size {
            let spare = data.align.saturating_sub(target.stack_align);
            end = end.next_multiple_of((data.align - spare).into()) + u128::from(spare);
            slots[slot] = (end as i64, if spare > 0 { data.align } else { 1 });
            // Even an empty slot has an address of its own.
            end += u128::from(data.size.max(1));
        }
        let guard = end.next_multiple_of(register_bytes.into());
        if program.is_protected {
            end = guard + u128::from(register_bytes);
        }
        let probe_interval = requests.probe_interval.filter(|&it| probes::are_needed(end, it));
        let keeps_pointer = probe_interval.is_some() || wants_pointer(program, requests);
        let (mut saved, saved_bytes) = saved_registers(program, allocation, target, keeps_pointer);
        let saves_link = saved.iter().any(|&(register, _)| register == target.link);
        let key = requests.signing.covers(saves_link).then_some(requests.key);
        let reads_link = |it: &Item| matches!(it.action, Action::Framed(_, Place::Link));
        if key.is_some() && program.items.iter().any(reads_link) {
            return Err(Unsupported::new("llvm.returnaddress where that address is signed"));
        }
        // A `half` is moved as four bytes, and only an array of them is packed closer than that.
        let is_misaligned = |it: &Item| match it.action {
            Action::Framed(word, Place::Incoming | Place::Outgoing) => word.values[2] % 4 != 0,
            _ => false,
        };
        if requests.strict_align && program.items.iter().any(is_misaligned) {
            return Err(Unsupported::new("an array of half on the stack under +strict-align"));
        }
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
        let is_one_step = size < target.one_step_frame && probe_interval.is_none();
        let first_step = if is_one_step { size } else { saved_bytes };
        saved.iter_mut().for_each(|(_, offset)| *offset += first_step - saved_bytes);
        Ok(Frame {
            size,
            first_step,
            saved,
            is_dynamic: program.is_dynamic,
            keeps_pointer,
            probe_interval,
            key,
            guard: guard as i64,
            outgoing: outgoing as i64,
            spill_bytes: spill_bytes as i64,
            slots,
        })
    }

    /// How far above the bottom of the fixed frame the frame pointer points.
    pub(super) fn anchor(&self) -> i64 {
        if self.keeps_pointer { self.size - self.first_step } else { 0 }
    }

    /// Whether only the frame pointer says where the frame is, at some time after it is set.
    fn is_anchored(&self) -> bool {
        self.is_dynamic || self.probe_interval.is_some()
    }

    /// The register that `place` is reached from, and its offset.
    pub(super) fn locate(&self, place: Place, target: &Description) -> (u8, i64) {
        let offset = match place {
            Place::Slot(slot) => self.slots[slot].0,
            Place::Incoming => self.size,
            Place::Spills => self.outgoing,
            Place::Guard => self.guard,
            Place::Link => {
                let saved = self.saved.iter().find(|it| it.0 == target.link);
                self.size - self.first_step + saved.expect("a function that calls saves it").1
            }
            Place::Outgoing => return (target.stack_pointer, 0),
        };
        if self.is_dynamic {
            (target.frame_pointer, offset - self.anchor())
        } else {
            (target.stack_pointer, offset)
        }
    }

    /// What the address of `place` must be rounded down to.
    pub(super) fn rounding(&self, place: Place) -> u64 {
        if let Place::Slot(slot) = place { self.slots[slot].1 } else { 1 }
    }

    /// Where a slot is from the stack pointer on entry, and what that is rounded down to.
    pub(super) fn place_of(&self, slot: Slot) -> (i64, u64) {
        (self.slots[slot].0 - self.size, self.slots[slot].1)
    }

    pub(super) fn prologue(&self, emitter: &dyn Emitter, out: &mut Assembler) {
        let &Description { stack_pointer: sp, frame_pointer, .. } = emitter.description();
        let set_pointer = |out: &mut Assembler| emitter.add(out, frame_pointer, sp, 0);
        if let Some(key) = self.key {
            let sign = emitter.protection(Protection::Sign(key));
            out.ending_in(Purpose::Frame(Stage::Signed), |out| out.words.extend(sign));
        }
        out.ending_in(Purpose::Frame(Stage::Saved), |out| emitter.open_frame(out, self));
        let rest = self.size - self.first_step;
        if self.keeps_pointer && self.is_anchored() {
            out.ending_in(Purpose::Frame(Stage::Anchored), set_pointer);
            return out.pinned(|out| match self.probe_interval {
                Some(interval) => probes::lower_by(emitter, out, rest, interval),
                None => emitter.add(out, sp, sp, -rest),
            });
        }
        if self.keeps_pointer {
            set_pointer(out);
        }
        out.ending_in(Purpose::Frame(Stage::Whole), |out| emitter.add(out, sp, sp, -rest));
        if self.is_dynamic {
            out.ending_in(Purpose::Frame(Stage::Anchored), set_pointer);
        }
    }

    /// Leaves the registers for arguments and results alone.
    pub(super) fn epilogue(&self, emitter: &dyn Emitter, out: &mut Assembler) {
        let &Description { stack_pointer: sp, frame_pointer, .. } = emitter.description();
        let mut rest = self.size - self.first_step;
        if self.is_anchored() {
            let stage = if self.keeps_pointer { Stage::Saved } else { Stage::Whole };
            out.ending_in(Purpose::Frame(stage), |out| emitter.add(out, sp, frame_pointer, 0));
            rest -= self.anchor();
        }
        out.ending_in(Purpose::Frame(Stage::Saved), |out| emitter.add(out, sp, sp, rest));
        let closed = if self.key.is_some() { Stage::Signed } else { Stage::Absent };
        out.ending_in(Purpose::Frame(closed), |out| emitter.close_frame(out, self));
        if let Some(key) = self.key {
            let check = emitter.protection(Protection::Authenticate(key));
            out.ending_in(Purpose::Frame(Stage::Absent), |out| out.words.extend(check));
        }
    }
}

/// A frame pointer that is reserved may hold nothing but the address of a frame record.
fn wants_pointer(program: &Program, requests: &Requests) -> bool {
    requests.frame_pointer.covers(program.calls)
        || program.is_dynamic && requests.reserves_frame_pointer
}

/// Each with its offset in their area, and the size of that.
fn saved_registers(
    program: &Program,
    allocation: &Allocation,
    target: &Description,
    keeps_pointer: bool,
) -> (Vec<(u8, i64)>, i64) {
    let (link, pointer) =
        (program.calls.then_some(target.link), keeps_pointer.then_some(target.frame_pointer));
    let mut used = allocation.written | mask(program.occupied(target).chain(link).chain(pointer));
    if planted!("callee-saved-lost", true, false) {
        used &= !bit(target.general.preserved[1]);
    }
    let (mut saved, mut end) = (Vec::new(), 0_u32);
    for &register in if keeps_pointer { target.frame_record } else { &[] } {
        used &= !bit(register);
        saved.push((register, end.into()));
        end += target.general.preserved_bytes;
    }
    for bank in target.banks() {
        for &register in bank.preserved.iter().filter(|&&it| used & bit(it) != 0) {
            end = end.next_multiple_of(bank.preserved_bytes);
            saved.push((register, end.into()));
            end += bank.preserved_bytes;
        }
    }
    (saved, end.next_multiple_of(target.stack_align as u32).into())
}
