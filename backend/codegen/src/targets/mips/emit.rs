//! MIPS32's code sequences under the o32 convention for position-independent code.
//!
//! A function is entered with its own address in `$t9`, derives `$gp` from that if it needs it, and
//! reaches every symbol through the global offset table.

use super::constants::{self, add_constant};
use crate::machine::emitter::{AtomicAccess, Bank, Description, Emitter, Note, ObjectFormat};
use crate::machine::frame::{Frame, Stage};
use crate::machine::registers::{floats, is_float};
use crate::machine::word::{Assembler, Purpose, Word, word};
use lockstep_ir::mir::{Behaviour, Reach};
use lockstep_ir::{Atomic, Ordering};
use lockstep_isa::Row;
use lockstep_isa::mips::{RA, ZERO};
use object::elf;

pub(super) const AT: u8 = 1;
pub(super) const T9: u8 = 25;
pub(super) const GP: u8 = 28;
const SP: u8 = 29;

/// The row with this name.
macro_rules! row {
    ($name:literal) => {
        const { lockstep_isa::named(&lockstep_isa::mips::ROWS, $name) }
    };
}

pub(super) use row;

static DESCRIPTION: Description = Description {
    general: Bank {
        temporaries: &[2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, T9, GP],
        preserved: &[16, 17, 18, 19, 20, 21, 22, 23, 30, RA],
        preserved_bytes: 4,
        loads: &[row!("LW")],
        stores: &[row!("SW")],
        dwarf_number: 0,
        dwarf_bytes: 4,
    },
    float: Bank {
        temporaries: &floats::<10>(0, 2),
        preserved: &floats::<6>(20, 2),
        preserved_bytes: 8,
        loads: &[row!("LWC1"), row!("LDC1")],
        stores: &[row!("SWC1"), row!("SDC1")],
        dwarf_number: 32,
        dwarf_bytes: 4,
    },
    link: RA,
    zero: ZERO,
    stack_pointer: SP,
    frame_pointer: 30,
    frame_record: &[],
    scratch: AT,
    spare: 24,
    callee: T9,
    result: 2,
    exception: [4, 5],
    arguments: [4, 5, 6],
    global_pointer: Some(GP),
    stack_align: 8,
    argument_area: 16,
    one_step_frame: 1 << 15,
    expansions: &[
        (row!("LI"), constants::integer),
        (row!("LA"), constants::address),
        (row!("FLI"), constants::float),
        (row!("FPOOL"), constants::from_pool),
        (row!("MTDC1"), constants::join_halves),
        (row!("MTHILO"), set_high_and_low),
        (row!("ULW"), unaligned),
        (row!("USW"), unaligned),
    ],
    constant: row!("LI"),
    address: row!("LA"),
    copy_word: [row!("ULW"), row!("SW")],
    copy_byte: [row!("LBU"), row!("SB")],
    save_implicit: &[row!("MFHI"), row!("MFLO")],
    restore_implicit: row!("MTHILO"),
    table_units: [4, 1, 1],
    table_uses_link: true,
    delay_filler: Some(nop),
    object: ObjectFormat {
        machine: elf::EM_MIPS,
        // Release 2, o32, and the flags CPIC, PIC and NOREORDER.
        flags: 0x7000_1007,
        absolute: elf::R_MIPS_32,
        // R_MIPS_PC32, which is a GNU extension.
        relative: elf::RelocationType(248),
        has_mapping_symbols: false,
        notes: &[ABI_FLAGS],
        directives: "\t.abicalls\n\t.module fp=xx\n\t.module nooddspreg\n\
                     \t.set noreorder\n\t.set nomacro\n\t.set noat\n",
    },
};

/// Release 2, 32-bit registers, and code that suits either size of float register.
const ABI_FLAGS: Note = Note {
    name: ".MIPS.abiflags",
    section_type: elf::SectionType(0x7000_002a),
    bytes: &[0, 0, 32, 2, 1, 1, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
};

fn nop() -> Word {
    word!(row!("NOP"), 32;)
}

fn set_high_and_low(out: &mut Assembler, word: &Word) {
    let [value, high, low, ..] = word.values;
    out.put(word!(row!("MTHI"), 32; value, high));
    out.put(word!(row!("MTLO"), 32; value, low, value));
}

/// The "left" instruction names the most significant byte, and the "right" one the least.
fn unaligned(out: &mut Assembler, word: &Word) {
    let [value, base, offset, ..] = word.values;
    let (left, right) = if out.big_endian { (offset, offset + 3) } else { (offset + 3, offset) };
    if word.row.behaviour == Behaviour::Load {
        // The two replace every byte, so the first has no use for what the register held.
        out.put(word!(row!("LWL"), 32; value, base, left, ZERO));
        out.put(word!(row!("LWR"), 32; value, base, right, value));
    } else {
        out.put(word!(row!("SWL"), 32; value, base, left));
        out.put(word!(row!("SWR"), 32; value, base, right));
    }
}

/// The link register goes first, so that a return need not wait for it.
fn transfer_saved(out: &mut Assembler, frame: &Frame, row: fn(&Bank, u32) -> &'static Row) {
    for &(register, offset) in frame.saved.iter().rev() {
        let bank = DESCRIPTION.bank_of(register);
        out.put(word!(row(bank, 8 * bank.preserved_bytes), 32; register, SP, offset));
    }
}

/// The loop gives up as soon as the value differs, and tries again if the store is refused.
fn compare_exchange(out: &mut Assembler, [old, address, expected, new]: [u8; 4]) {
    let (equal, unequal) = (0, 1);
    out.put(word!(row!("LL"), 32; old, address));
    out.put(word!(row!("Bcc"), 32; unequal, old, expected, 20));
    out.put(word!(row!("MOVE"), 32; AT, new));
    out.put(word!(row!("SC"), 32; AT, AT, address));
    out.put(word!(row!("Bcc"), 32; equal, AT, ZERO, -16));
    out.put(nop());
}

pub(super) struct Mips;

pub(super) static EMITTER: Mips = Mips;

impl Emitter for Mips {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn copy(&self, out: &mut Assembler, to: u8, from: u8, width: u32) {
        out.put(word!(if is_float(to) { row!("FMOVE") } else { row!("MOVE") }, width; to, from));
    }

    fn add(&self, out: &mut Assembler, to: u8, from: u8, value: i64) {
        add_constant(out, to, from, value);
    }

    fn subtract(&self, out: &mut Assembler, register: u8, amount: u8) {
        out.put(word!(row!("SUBU"), 32; register, register, amount));
    }

    fn round_down(&self, out: &mut Assembler, register: u8, align: u64) {
        out.put(word!(row!("INS"), 32; register, register, ZERO, 0, align.ilog2().min(32)));
    }

    fn find_table(&self, out: &mut Assembler) {
        constants::find_table(out);
    }

    fn descend(&self, out: &mut Assembler, to: u8, interval: u32) {
        let equal = 0;
        out.put(word!(row!("SUBU"), 32; AT, SP, to));
        out.put(word!(row!("SRL"), 32; AT, AT, interval.ilog2()));
        out.put(word!(row!("Bcc"), 32; equal, AT, ZERO, 20));
        out.put(nop());
        out.put(word!(row!("ADDIU"), 32; SP, SP, -i64::from(interval)));
        out.put(word!(row!("B"), 32; -20));
        out.put(word!(row!("SW"), 32; ZERO, SP, 0));
    }

    fn fail_if_different(&self, out: &mut Assembler, routine: i64) {
        let equal = 0;
        out.put(word!(row!("Bcc"), 32; equal, DESCRIPTION.spare, AT, 24));
        out.put(nop());
        self.call(out, Some(routine), false);
        out.put(nop());
        self.trap(out, None);
    }

    fn find_thread_local(&self, out: &mut Assembler, symbol: i64) {
        let argument = DESCRIPTION.arguments[0];
        constants::thread_index(out, argument, symbol);
        let routine = out.refer("__tls_get_addr".into(), 0, Reach::Far);
        let passes = Purpose::Passes([1 << argument | 1 << GP, 0]);
        out.ending_in(passes, |out| self.call(out, Some(routine), false));
    }

    fn open_frame(&self, out: &mut Assembler, frame: &Frame) {
        let opened = Purpose::Frame(Stage::Opened);
        out.ending_in(opened, |out| add_constant(out, SP, SP, -frame.first_step));
        transfer_saved(out, frame, Bank::store);
    }

    fn close_frame(&self, out: &mut Assembler, frame: &Frame) {
        transfer_saved(out, frame, Bank::load);
        add_constant(out, SP, SP, frame.first_step);
    }

    fn atomic(&self, out: &mut Assembler, access: AtomicAccess, registers: &[u8]) {
        let AtomicAccess { kind, ordering, bytes } = access;
        let power = bytes.ilog2() as usize;
        if ordering.releases() && kind != Atomic::Load {
            self.fence(out, ordering);
        }
        match (kind, registers) {
            (Atomic::Load, &[to, address]) => {
                out.put(word!([row!("LBU"), row!("LHU"), row!("LW")][power], 32; to, address))
            }
            (_, &[address, from]) => {
                out.put(word!([row!("SB"), row!("SH"), row!("SW")][power], 32; from, address))
            }
            _ => compare_exchange(
                out,
                registers.try_into().expect("it has a result and three operands"),
            ),
        }
        if planted!("barrier-dropped", false, ordering.acquires()) {
            self.fence(out, ordering);
        }
    }

    fn fence(&self, out: &mut Assembler, _: Ordering) {
        out.put(word!(row!("SYNC"), 32;));
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        if let Some(symbol) = symbol {
            constants::callee(out, symbol);
        }
        out.put(if tail { word!(row!("JR"), 32; T9) } else { word!(row!("JALR"), 32; RA, T9) });
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(row!("JR"), 32; RA));
    }

    fn trap(&self, out: &mut Assembler, _: Option<u8>) {
        out.put(word!(row!("BREAK"), 32;));
    }

    fn jump(&self) -> Word {
        word!(row!("B"), 32;)
    }

    /// Only `bal` reads the program counter, so the link register waits on the stack meanwhile.
    fn far_jump(&self, out: &mut Assembler, distance: i64) {
        let from_link = distance - 20;
        out.put(word!(row!("ADDIU"), 32; SP, SP, -8));
        out.put(word!(row!("SW"), 32; RA, SP, 0));
        out.put(word!(row!("LUI"), 32; AT, from_link >> 16 & 0xffff));
        out.put(word!(row!("BAL"), 32; 8));
        out.put(word!(row!("ORI"), 32; AT, AT, from_link & 0xffff));
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(row!("LW"), 32; RA, SP, 0));
        out.put(word!(row!("JR"), 32; AT));
        out.put(word!(row!("ADDIU"), 32; SP, SP, 8));
    }

    /// The link register is written before the delay slot of `bal` runs.
    fn dispatch(&self, out: &mut Assembler, index: u8, size: u8) -> i64 {
        let link_to_table = if size == 0 { 20 } else { 16 };
        if size > 0 {
            out.put(word!(row!("SLL"), 32; AT, index, size));
        }
        out.put(word!(row!("BAL"), 32; 8));
        out.put(word!(row!("ADDU"), 32; AT, if size > 0 { AT } else { index }, RA));
        let load = [row!("LB"), row!("LH"), row!("LW")][usize::from(size)];
        out.put(word!(load, 32; AT, AT, link_to_table));
        if size == 0 {
            out.put(word!(row!("SLL"), 32; AT, AT, 2));
        }
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(row!("JR"), 32; AT));
        out.put(nop());
        link_to_table
    }
}
