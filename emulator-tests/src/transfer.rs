//! Moves values in and out of registers, the stack and memory, with junk wherever the calling
//! convention leaves bits unspecified.

use crate::convention::{Passing, Slot};
use crate::engine::Engine;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::Random;
use smallvec::SmallVec;

/// A value as it was passed, with the bits that should be its extension.
pub struct Received {
    pub value: Bits,
    pub extended: Bits,
}

impl Passing {
    pub fn extend(&self, value: &Bits) -> Bits {
        if self.signed { value.resize_signed(self.extended) } else { value.resize(self.extended) }
    }
}

/// Each method gives `None` if it needs memory that is not mapped. `sp` is the stack pointer on
/// entry to the callee.
impl Engine {
    pub fn load(&mut self, address: u64, width: u32) -> Option<Bits> {
        let mut bytes = SmallVec::<[u8; 16]>::from_slice(
            self.space().bytes(address, width.div_ceil(8).into())?,
        );
        if self.layout.big_endian {
            bytes.reverse();
        }
        Some(Bits::from_le_bytes(width, &bytes))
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
        match slot {
            Slot::Register(register) => {
                Some(Bits::new(self.layout.pointer_width, self.register(register)))
            }
            Slot::Stack(offset) => self.load(sp.checked_add(offset)?, self.layout.pointer_width),
        }
    }

    pub fn write_slot(&mut self, slot: Slot, sp: u64, word: &Bits) -> Option<()> {
        match slot {
            Slot::Register(register) => self.set_register(register, word.word(0)),
            Slot::Stack(offset) => self.store(sp.checked_add(offset)?, word)?,
        }
        Some(())
    }

    pub fn send(
        &mut self,
        passing: &Passing,
        sp: u64,
        value: &Bits,
        junk: &mut Random,
    ) -> Option<()> {
        let word = self.layout.pointer_width;
        let total = word * passing.slots.len() as u32;
        let specified = Bits::low_mask(total, passing.extended).shl(passing.shift);
        let placed = passing.extend(value).resize(total).shl(passing.shift);
        let whole = &placed | &(&junk.bits(total) & &!&specified);
        let mut words = (0..).map(|index| whole.extract(index * word, word)).zip(&passing.slots);
        words.try_for_each(|(bits, &slot)| self.write_slot(slot, sp, &bits))
    }

    pub fn receive(&mut self, passing: &Passing, sp: u64) -> Option<Received> {
        let mut whole = self.read_slot(passing.slots[0], sp)?;
        for &slot in &passing.slots[1..] {
            whole = self.read_slot(slot, sp)?.concat(&whole);
        }
        let extended = whole.extract(passing.shift, passing.extended);
        Some(Received { value: extended.resize(passing.width), extended })
    }

    /// Fills the registers that a callee need not keep.
    pub fn clobber_registers(&mut self, junk: &mut Random) {
        for &register in self.architecture.caller_saved {
            self.set_register(register, junk.next_u64());
        }
    }
}
