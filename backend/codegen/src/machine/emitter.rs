//! What a target tells the machine layer: facts as a record, code sequences as methods.
//!
//! No sequence here may write the implicit register, since each can land between a value's
//! producer and its reader. Each may overwrite [`Description::scratch`].

use super::frame::Frame;
use super::word::{Assembler, Word};
use lockstep_ir::mir::Instr;
use object::Architecture;
use object::elf::{RelocationType, SectionType};

pub(crate) struct Description {
    /// Registers that a call may change, and then those that it keeps, in order of preference.
    pub temporaries: &'static [u8],
    pub preserved: &'static [u8],
    /// Receives the return address. It counts among `preserved`, though a call overwrites it.
    pub link: u8,
    pub zero: u8,
    pub stack_pointer: u8,
    /// Never allocated.
    pub scratch: u8,
    /// Holds the address that an indirect call goes to.
    pub callee: u8,
    /// Where `memcpy` takes its arguments.
    pub arguments: [u8; 3],
    /// Where symbols are reached through a table: the register that the prologue points at it, and
    /// that a direct call needs it in. A row with a symbol gets the pointer after its last field.
    pub global_pointer: Option<u8>,
    pub stack_align: u64,
    /// The bytes above the stack pointer that belong to any callee.
    pub argument_area: u64,
    /// Whole words from the stack, and to it, with 32 bits first and the register's width last.
    pub loads: &'static [&'static Instr],
    pub stores: &'static [&'static Instr],
    /// Rows that copy the implicit register's parts to general registers, and one that puts them back.
    pub save_implicit: &'static [&'static Instr],
    pub restore_implicit: &'static Instr,
    /// Whether a jump table's dispatch overwrites the link register.
    pub table_uses_link: bool,
    /// Where the instruction after a branch runs before it: what to put there for want of better.
    pub delay_filler: Option<fn() -> Word>,
    pub object: ObjectFormat,
}

pub(crate) struct ObjectFormat {
    pub architecture: Architecture,
    pub flags: u32,
    /// Relocations in data: an address, and 32 bits of the distance to one.
    pub absolute: RelocationType,
    pub relative: RelocationType,
    /// Sections that describe the ABI.
    pub notes: &'static [Note],
    /// The assembler directives that stand for `flags` and `notes`.
    pub directives: &'static str,
}

pub(crate) struct Note {
    pub name: &'static str,
    pub section_type: SectionType,
    pub bytes: &'static [u8],
}

pub(crate) trait Emitter: Sync {
    fn description(&self) -> &'static Description;

    fn copy(&self, out: &mut Assembler, to: u8, from: u8);

    /// Sets `to` to the stack pointer plus `offset`, rounded down to a multiple of `align`.
    fn stack_address(&self, out: &mut Assembler, to: u8, offset: i64, align: u64);

    fn prologue(&self, out: &mut Assembler, frame: &Frame);

    /// Undoes the prologue, and leaves the registers for arguments and results alone.
    fn epilogue(&self, out: &mut Assembler, frame: &Frame);

    /// Goes to a symbol, or else to [`Description::callee`]. A tail call leaves the link alone.
    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool);

    fn ret(&self, out: &mut Assembler);

    fn trap(&self, out: &mut Assembler);

    /// An unconditional branch with a displacement still to be set.
    fn jump(&self) -> Word;

    /// Goes `distance` bytes from its own start. The length is fixed, and delay slots are filled.
    fn far_jump(&self, out: &mut Assembler, distance: i64);

    /// Jumps through a table of 32-bit entries that follows at once, with delay slots filled.
    /// Returns how many bytes before the table lies the place that entries count from.
    fn dispatch(&self, out: &mut Assembler, index: u8) -> i64;
}
