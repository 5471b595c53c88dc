//! What a target tells the machine layer: facts as a record, code sequences as methods.
//!
//! No sequence here may write the implicit register, since each can land between a value's
//! producer and its reader. Each may overwrite [`Description::scratch`].

use super::frame::Frame;
use super::registers::is_float;
use super::word::{Assembler, Expansion, Word};
use crate::requests::Key;
use lockstep_ir::{Atomic, Ordering};
use lockstep_isa::Row;
use object::elf::{Machine, RelocationType, SectionType};

/// The registers of one kind.
pub(crate) struct Bank {
    /// Those that a call may change, and then those that it keeps, in order of preference.
    pub temporaries: &'static [u8],
    pub preserved: &'static [u8],
    /// How many of their bytes a call keeps.
    pub preserved_bytes: u32,
    /// The rows that load and store 32 bits of one, 64, and so on.
    pub loads: &'static [&'static Row],
    pub stores: &'static [&'static Row],
    /// The number that unwind tables give the first, and how many bytes each number covers.
    pub dwarf_number: u16,
    pub dwarf_bytes: u32,
}

impl Bank {
    pub fn load(&self, width: u32) -> &'static Row {
        self.loads[(width / 32).ilog2() as usize]
    }

    pub fn store(&self, width: u32) -> &'static Row {
        self.stores[(width / 32).ilog2() as usize]
    }
}

pub(crate) struct Description {
    pub general: Bank,
    pub float: Bank,
    /// Receives the return address. It counts among the preserved, though a call overwrites it.
    pub link: u8,
    pub zero: u8,
    pub stack_pointer: u8,
    /// Is not allocated in a function whose stack pointer moves.
    pub frame_pointer: u8,
    /// What the frame pointer points at, in order, where the ABI chains frames.
    pub frame_record: &'static [u8],
    /// Never allocated.
    pub scratch: u8,
    /// Holds nothing just before a call, or just after one.
    pub spare: u8,
    /// Holds the address that an indirect call goes to.
    pub callee: u8,
    /// Where a function returns an address.
    pub result: u8,
    /// Where a landing pad finds the exception and the selector.
    pub exception: [u8; 2],
    /// Where `memcpy` takes its arguments.
    pub arguments: [u8; 3],
    /// Where symbols are reached through a table: the register that the prologue points at it, and
    /// that a direct call needs it in. A row with a symbol gets the pointer after its last field.
    pub global_pointer: Option<u8>,
    pub stack_align: u64,
    /// The bytes above the stack pointer that belong to any callee.
    pub argument_area: u64,
    /// A frame smaller than this is made whole before registers are saved in it.
    pub one_step_frame: i64,
    pub expansions: &'static [Expansion],
    /// The row that builds any integer.
    pub constant: &'static Row,
    /// The row that gives a symbol's address.
    pub address: &'static Row,
    /// A load from any address and a store to the frame: of a general register, and of a byte.
    pub copy_word: [&'static Row; 2],
    pub copy_byte: [&'static Row; 2],
    /// Rows that copy the implicit register's parts to general registers, and one that puts them back.
    pub save_implicit: &'static [&'static Row],
    pub restore_implicit: &'static Row,
    /// The bytes that a jump table's entry counts in, if it is one byte long, two, or four.
    pub table_units: [i64; 3],
    /// Whether a jump table's dispatch overwrites the link register.
    pub table_uses_link: bool,
    /// Where the instruction after a branch runs before it: what to put there for want of better.
    pub delay_filler: Option<fn() -> Word>,
    pub object: ObjectFormat,
}

impl Description {
    pub fn banks(&self) -> [&Bank; 2] {
        [&self.general, &self.float]
    }

    pub fn bank_of(&self, register: u8) -> &Bank {
        self.banks()[usize::from(is_float(register))]
    }
}

pub(crate) struct ObjectFormat {
    pub machine: Machine,
    pub flags: u32,
    /// Relocations in data: an address, and 32 bits of the distance to one.
    pub absolute: RelocationType,
    pub relative: RelocationType,
    /// Whether symbols mark where code starts, and where data does among it.
    pub has_mapping_symbols: bool,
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

#[derive(Clone, Copy)]
pub(crate) struct AtomicAccess {
    pub kind: Atomic,
    pub ordering: Ordering,
    pub bytes: u32,
}

/// The instructions that protect branches and returns.
#[derive(Clone, Copy)]
pub(crate) enum Protection {
    /// Where an indirect call may land, and where an indirect jump may.
    CallPad,
    JumpPad,
    /// Of the return address. It serves as a pad for calls too.
    Sign(Key),
    Authenticate(Key),
}

pub(crate) trait Emitter: Sync {
    fn description(&self) -> &'static Description;

    /// Copies at least `width` bits between two registers of one kind.
    fn copy(&self, out: &mut Assembler, to: u8, from: u8, width: u32);

    /// Either register may be the stack pointer, which is then written at most once.
    fn add(&self, out: &mut Assembler, to: u8, from: u8, value: i64);

    fn subtract(&self, out: &mut Assembler, register: u8, amount: u8);

    /// To a multiple of `align`, which is a power of two above one.
    fn round_down(&self, out: &mut Assembler, register: u8, align: u64);

    /// Points [`Description::global_pointer`] at the table, as the first thing in a function.
    fn find_table(&self, _: &mut Assembler) {}

    /// `None` on a target that has none, where a request for them is refused.
    fn protection(&self, _: Protection) -> Option<Word> {
        None
    }

    /// What must come between two words, where errata are to be avoided.
    fn separator(&self, _first: &Word, _second: &Word) -> Option<Word> {
        None
    }

    /// While the stack pointer is `interval` or more above the address in `to`, lowers it by that
    /// power of two and stores there. Delay slots are filled.
    fn descend(&self, out: &mut Assembler, to: u8, interval: u32);

    /// Calls `routine` and traps, unless [`Description::scratch`] and [`Description::spare`] hold
    /// the same. Delay slots are filled.
    fn fail_if_different(&self, out: &mut Assembler, routine: i64);

    /// Asks the dynamic linker for the address of a thread-local symbol, as a call that leaves it
    /// in [`Description::result`].
    fn find_thread_local(&self, out: &mut Assembler, symbol: i64);

    /// Lowers the stack pointer by [`Frame::first_step`], marks that word, and saves the registers.
    fn open_frame(&self, out: &mut Assembler, frame: &Frame);

    /// Undoes that, with the stack pointer last.
    fn close_frame(&self, out: &mut Assembler, frame: &Frame);

    /// A load, a store or a compare-and-exchange, with its delay slots filled. `registers` has the
    /// result, if there is one, and then the operands. A value of two words takes two, low first.
    fn atomic(&self, out: &mut Assembler, access: AtomicAccess, registers: &[u8]);

    fn fence(&self, out: &mut Assembler, ordering: Ordering);

    /// Goes to a symbol, or else to [`Description::callee`]. A tail call leaves the link alone.
    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool);

    /// A tail call to [`Description::callee`] that a [`Protection::CallPad`] admits.
    fn jump_to_call_pad(&self, out: &mut Assembler) {
        self.call(out, None, true);
    }

    fn ret(&self, out: &mut Assembler);

    /// `code` is the kind of check that failed, for a target whose handlers look for one.
    fn trap(&self, out: &mut Assembler, code: Option<u8>);

    /// An unconditional branch with a displacement still to be set.
    fn jump(&self) -> Word;

    /// Goes `distance` bytes from its own start. The length is fixed, and delay slots are filled.
    fn far_jump(&self, out: &mut Assembler, distance: i64);

    /// Jumps through a table that follows at once, with delay slots filled. Its entries have a
    /// sign, and are two to the power `size` bytes long.
    /// Returns how many bytes before the table lies the place that entries count from.
    fn dispatch(&self, out: &mut Assembler, index: u8, size: u8) -> i64;
}
