//! AArch64's code sequences: frames, calls, their protection, and long jumps.

use super::atomics;
use super::constants::{self, load_constant, load_word};
use crate::machine::emitter::{AtomicAccess, Bank, Description, Emitter, ObjectFormat, Protection};
use crate::machine::frame::{Frame, Stage};
use crate::machine::registers::{floats, is_float};
use crate::machine::word::{Assembler, Purpose, Word, word};
use crate::requests::Key;
use lockstep_ir::Ordering;
use lockstep_ir::mir::Reach;
use lockstep_isa::aarch64::{SIGNED_WORD, SP, ZERO};
use object::elf;

/// The two registers that a linker's veneers may overwrite too.
pub(super) const SECOND_SCRATCH: u8 = 16;
pub(super) const SCRATCH: u8 = 17;

/// The row with this name.
macro_rules! row {
    ($name:literal) => {
        const { lockstep_isa::named(&lockstep_isa::aarch64::ROWS, $name) }
    };
}

pub(super) use row;

static DESCRIPTION: Description = Description {
    general: Bank {
        temporaries: &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18],
        preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30],
        preserved_bytes: 8,
        loads: &[row!("LDRW"), row!("LDRX")],
        stores: &[row!("STRW"), row!("STRX")],
        dwarf_number: 0,
        dwarf_bytes: 8,
    },
    float: Bank {
        // From `v16` round to `v7`.
        temporaries: &floats::<24>(16, 1),
        preserved: &floats::<8>(8, 1),
        preserved_bytes: 8,
        loads: &[row!("FLDRS"), row!("FLDRD"), row!("FLDRQ")],
        stores: &[row!("FSTRS"), row!("FSTRD"), row!("FSTRQ")],
        dwarf_number: 64,
        dwarf_bytes: 8,
    },
    link: 30,
    zero: ZERO,
    stack_pointer: SP,
    frame_pointer: 29,
    frame_record: &[29, 30],
    scratch: SCRATCH,
    spare: SECOND_SCRATCH,
    callee: 9,
    result: 0,
    exception: [0, 1],
    arguments: [0, 1, 2],
    global_pointer: None,
    stack_align: 16,
    argument_area: 0,
    one_step_frame: 0,
    expansions: &[
        (row!("MOVi"), constants::integer),
        (row!("ADDR"), constants::address),
        (row!("FMOVi"), constants::float),
        (row!("FPOOL"), constants::from_pool),
        (row!("FPOOLQ"), constants::vector_from_pool),
    ],
    constant: row!("MOVi"),
    address: row!("ADDR"),
    copy_word: [row!("LDRX"), row!("STRX")],
    copy_byte: [row!("LDRB"), row!("STRB")],
    save_implicit: &[row!("MRS")],
    restore_implicit: row!("MSR"),
    table_units: [4, 4, 1],
    table_uses_link: false,
    delay_filler: None,
    object: ObjectFormat {
        machine: elf::EM_AARCH64,
        flags: 0,
        absolute: elf::R_AARCH64_ABS64,
        relative: elf::R_AARCH64_PREL32,
        has_mapping_symbols: true,
        notes: &[],
        directives: "",
    },
};

/// Classes of encodings, each a mask and the bits under it: loads and stores; products of 64 bits but
/// for high halves; and those of them that add the zero register.
const ACCESSES: (u32, u32) = (0x0a00_0000, 0x0800_0000);
const WIDE_PRODUCTS: (u32, u32) = (0xff40_0000, 0x9b00_0000);
const NO_ADDEND: (u32, u32) = (0x7c00, 0x7c00);

/// Either register may be the stack pointer.
pub(super) fn add_constant(out: &mut Assembler, to: u8, mut from: u8, value: i64) {
    if value.unsigned_abs() >= 1 << 24 {
        load_constant(out, SCRATCH, 64, value);
        return out.put(word!(row!("ADDsp"), 64; to, from, SCRATCH));
    }
    let (high, low) = (value - value % 4096, value % 4096);
    if high != 0 {
        let between = if to == SP && low != 0 { SCRATCH } else { to };
        out.put(word!(row!("ADDi"), 64; between, from, high));
        from = between;
    }
    if low != 0 || from != to {
        out.put(word!(row!("ADDi"), 64; to, from, low));
    }
}

/// The saved registers, in pairs of one kind as far as they go.
fn saved_pairs(frame: &Frame) -> impl DoubleEndedIterator<Item = &[(u8, i64)]> {
    frame.saved.chunk_by(|a, b| is_float(a.0) == is_float(b.0)).flat_map(|kind| kind.chunks(2))
}

pub(super) struct Aarch64;

pub(super) static EMITTER: Aarch64 = Aarch64;

impl Emitter for Aarch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn copy(&self, out: &mut Assembler, to: u8, from: u8, width: u32) {
        let row = match is_float(to) {
            false => row!("MOV"),
            true if width > 64 => row!("FMOVQ"),
            true => row!("FMOV"),
        };
        out.put(word!(row, width; to, from));
    }

    fn add(&self, out: &mut Assembler, to: u8, from: u8, value: i64) {
        add_constant(out, to, from, value);
    }

    fn subtract(&self, out: &mut Assembler, register: u8, amount: u8) {
        out.put(word!(row!("SUB"), 64; register, register, amount));
    }

    fn round_down(&self, out: &mut Assembler, register: u8, align: u64) {
        out.put(word!(row!("ANDi"), 64; register, register, -(align as i64)));
    }

    fn protection(&self, protection: Protection) -> Option<Word> {
        let row = match protection {
            Protection::CallPad => row!("BTIc"),
            Protection::JumpPad => row!("BTIj"),
            Protection::Sign(Key::A) => row!("PACIASP"),
            Protection::Sign(Key::B) => row!("PACIBSP"),
            Protection::Authenticate(Key::A) => row!("AUTIASP"),
            Protection::Authenticate(Key::B) => row!("AUTIBSP"),
        };
        Some(word!(row, 64;))
    }

    /// By erratum 835769, a Cortex-A53 may get a 64-bit multiply-accumulate wrong if it directly
    /// follows a memory access.
    fn separator(&self, first: &Word, second: &Word) -> Option<Word> {
        let is_among = |word: &Word, (mask, bits): (u32, u32)| word.encode() & mask == bits;
        let accumulates = is_among(second, WIDE_PRODUCTS) && !is_among(second, NO_ADDEND);
        (accumulates && is_among(first, ACCESSES)).then(|| word!(row!("NOP"), 64;))
    }

    fn descend(&self, out: &mut Assembler, to: u8, interval: u32) {
        let zero = 0;
        out.put(word!(row!("SUBsp"), 64; SCRATCH, SP, to));
        out.put(word!(row!("LSRi"), 64; SCRATCH, SCRATCH, interval.ilog2()));
        out.put(word!(row!("CBcc"), 64; zero, SCRATCH, 16));
        out.put(word!(row!("ADDi"), 64; SP, SP, -i64::from(interval)));
        out.put(word!(row!("STRX"), 64; ZERO, SP, 0));
        out.put(word!(row!("B"), 64; -20));
    }

    fn fail_if_different(&self, out: &mut Assembler, routine: i64) {
        out.put(word!(row!("EOR"), 64; SECOND_SCRATCH, SECOND_SCRATCH, SCRATCH));
        let (start, zero) = (out.words.len(), 0);
        self.call(out, Some(routine), false);
        self.trap(out, None);
        let past = 4 * (1 + out.words.len() - start) as i64;
        out.words.insert(start, word!(row!("CBcc"), 64; zero, SECOND_SCRATCH, past));
    }

    fn find_thread_local(&self, out: &mut Assembler, symbol: i64) {
        out.pinned(|out| constants::through_descriptor(out, symbol));
    }

    fn open_frame(&self, out: &mut Assembler, frame: &Frame) {
        for pair in saved_pairs(frame) {
            let ((first, offset), step) = (pair[0], -frame.first_step);
            let either = |general, float| if is_float(first) { float } else { general };
            let word = match (offset, pair.get(1)) {
                (0, Some(&(second, _))) => {
                    word!(either(row!("PUSH"), row!("FPUSH")), 64; first, second, step)
                }
                (0, None) => {
                    word!(either(row!("STRXpre"), row!("FSTRDpre")), 64; SP, first, SP, step)
                }
                (_, Some(&(second, _))) => {
                    word!(either(row!("STP"), row!("FSTP")), 64; first, second, SP, offset)
                }
                (_, None) => word!(either(row!("STRX"), row!("FSTRD")), 64; first, SP, offset),
            };
            let purpose = if offset == 0 { Purpose::Frame(Stage::Opened) } else { Purpose::Own };
            out.put(Word { purpose, ..word });
        }
    }

    fn close_frame(&self, out: &mut Assembler, frame: &Frame) {
        let forgotten = planted!("saved-register-not-restored", 1, 0);
        for pair in saved_pairs(frame).rev().skip(forgotten) {
            let ((first, offset), step) = (pair[0], frame.first_step);
            let either = |general, float| if is_float(first) { float } else { general };
            out.put(match (offset, pair.get(1)) {
                (0, Some(&(second, _))) => {
                    word!(either(row!("POP"), row!("FPOP")), 64; first, second, step)
                }
                (0, None) => {
                    word!(either(row!("LDRXpost"), row!("FLDRDpost")), 64; first, SP, SP, step)
                }
                (_, Some(&(second, _))) => {
                    word!(either(row!("LDP"), row!("FLDP")), 64; first, second, SP, offset)
                }
                (_, None) => word!(either(row!("LDRX"), row!("FLDRD")), 64; first, SP, offset),
            });
        }
    }

    fn atomic(&self, out: &mut Assembler, access: AtomicAccess, registers: &[u8]) {
        atomics::access(out, access, registers);
    }

    fn fence(&self, out: &mut Assembler, ordering: Ordering) {
        out.put(word!(if planted!("fence-too-weak", false, ordering.releases()) { row!("DMB") } else { row!("DMBld") }, 64;));
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        let register = match symbol {
            None => DESCRIPTION.callee,
            Some(symbol) if out.binds_now && out.symbol(symbol).reach == Reach::Far => {
                out.put(word!(row!("ADDR"), 64; SECOND_SCRATCH, symbol));
                SECOND_SCRATCH
            }
            Some(symbol) => {
                return out.put(word!(if tail { row!("Btail") } else { row!("BL") }, 64; symbol));
            }
        };
        out.put(word!(if tail { row!("BR") } else { row!("BLR") }, 64; register));
    }

    /// Only a jump through one of the linker's two registers passes for a call.
    fn jump_to_call_pad(&self, out: &mut Assembler) {
        self.copy(out, SECOND_SCRATCH, DESCRIPTION.callee, 64);
        out.put(word!(row!("BR"), 64; SECOND_SCRATCH));
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(row!("RET"), 64;));
    }

    fn trap(&self, out: &mut Assembler, code: Option<u8>) {
        // Linux decodes 0x55 in the high byte as a failed check of the sanitizer.
        out.put(word!(row!("BRK"), 64; code.map_or(1, |code| 0x5500 | i64::from(code))));
    }

    fn jump(&self) -> Word {
        word!(row!("B"), 64;)
    }

    fn far_jump(&self, out: &mut Assembler, distance: i64) {
        out.put(word!(row!("ADR"), 64; SECOND_SCRATCH, 0));
        load_word(out, SCRATCH, planted!("far-jump-overshoots", distance + 4, distance));
        out.put(word!(row!("ADDx"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH, SIGNED_WORD, 0));
        out.put(word!(row!("BR"), 64; SCRATCH));
    }

    fn dispatch(&self, out: &mut Assembler, index: u8, size: u8) -> i64 {
        out.put(word!(row!("ADR"), 64; SECOND_SCRATCH, 16));
        let load = [row!("LDRSBr"), row!("LDRSHr"), row!("LDRSWr")][usize::from(size)];
        let (left, shift) = (0, DESCRIPTION.table_units[usize::from(size)].ilog2());
        out.put(word!(load, 64; SCRATCH, SECOND_SCRATCH, index, size));
        out.put(word!(row!("ADDs"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH, left, shift));
        out.put(word!(row!("BR"), 64; SCRATCH));
        0
    }
}
