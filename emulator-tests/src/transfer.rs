//! Moves values in and out of registers, the stack and memory. Sending a value changes no other
//! bit, so junk stays wherever the calling convention leaves bits unspecified.

use crate::engine::Engine;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::Random;
use lockstep_platform::abi::{Argument, Location, Passing, Slot};
use smallvec::SmallVec;

/// A value as it was passed, with the bits that should be its extension.
pub struct Received {
    pub value: Bits,
    pub extended: Bits,
}

/// The values of the callee-saved registers.
pub type Saved = SmallVec<[u64; 24]>;

/// Each method gives `None` if it needs memory that is not mapped. `sp` is the stack pointer on
/// entry to the callee.
impl Engine {
    pub fn load(&mut self, address: u64, width: u32) -> Option<Bits> {
        self.space().memory.load(address, width)
    }

    pub fn store(&mut self, address: u64, value: &Bits) -> Option<()> {
        let big_endian = self.layout.big_endian;
        let bytes = self.space().change(address, value.width().div_ceil(8).into())?;
        bytes.iter_mut().enumerate().for_each(|(index, byte)| *byte = value.byte(index));
        if big_endian {
            bytes.reverse();
        }
        Some(())
    }

    pub fn read_slot(&mut self, slot: Slot, sp: u64) -> Option<Bits> {
        match slot.location {
            Location::Register(register) => {
                Some(Bits::from_u128(slot.width, self.wide_register(register)))
            }
            Location::Stack(offset) => self.load(sp.checked_add(offset)?, slot.width),
        }
    }

    pub fn write_slot(&mut self, slot: Slot, sp: u64, bits: &Bits) -> Option<()> {
        match slot.location {
            Location::Register(register) => self
                .set_register(register, u128::from(bits.word(1)) << 64 | u128::from(bits.word(0))),
            Location::Stack(offset) => self.store(sp.checked_add(offset)?, bits)?,
        }
        Some(())
    }

    fn read_slots(&mut self, slots: &[Slot], sp: u64) -> Option<Bits> {
        let lowest = self.read_slot(slots[0], sp)?;
        slots[1..]
            .iter()
            .try_fold(lowest, |low, &slot| Some(self.read_slot(slot, sp)?.concat(&low)))
    }

    pub fn send(&mut self, passing: &Passing, sp: u64, value: &Bits) -> Option<()> {
        let old = self.read_slots(&passing.slots, sp)?;
        let specified = Bits::low_mask(old.width(), passing.extended).shl(passing.shift);
        let placed = passing.extend(value).resize(old.width()).shl(passing.shift);
        let whole = &placed | &(&old & &!&specified);
        let mut slots = (0..).zip(&passing.slots);
        slots.try_for_each(|(index, &slot)| {
            self.write_slot(slot, sp, &whole.extract(index * slot.width, slot.width))
        })
    }

    /// A `byval` argument is the address of its bytes, once those in registers have joined the rest.
    pub fn receive_argument(&mut self, argument: &Argument, sp: u64) -> Option<Bits> {
        let block = match argument {
            Argument::Value(passing) => return Some(self.receive(passing, sp)?.value),
            Argument::Copy(block) => block,
        };
        let start = sp + block.stack - block.size_in_registers();
        for (index, &slot) in (0..).zip(&block.registers) {
            let word = self.read_slot(slot, sp)?;
            self.store(start + index * slot.size(), &word)?;
        }
        Some(Bits::new(self.layout.pointer_width, start))
    }

    pub fn receive(&mut self, passing: &Passing, sp: u64) -> Option<Received> {
        let extended =
            self.read_slots(&passing.slots, sp)?.extract(passing.shift, passing.extended);
        Some(Received { value: extended.resize(passing.width), extended })
    }

    pub fn callee_saved(&self) -> Saved {
        self.abi.callee_saved.iter().map(|&(register, _)| self.register(register)).collect()
    }

    /// Gives the callee-saved registers these values, and fills the others with junk.
    pub fn clobber_registers(&mut self, saved: &[u64], junk: &mut Random) {
        for &register in self.abi.caller_saved {
            let low = junk.next_u64();
            self.set_register(register, u128::from(!low.rotate_left(23)) << 64 | u128::from(low));
        }
        let (status, mask) = self.abi.status;
        self.set_register(status, junk.next_u64() & mask);
        for (&(register, _), &value) in self.abi.callee_saved.iter().zip(saved) {
            self.set_register(register, value);
        }
    }
}
