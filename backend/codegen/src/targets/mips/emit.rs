//! MIPS32's code sequences under the o32 convention for position-independent code.
//!
//! A function is entered with its own address in `$t9`, derives `$gp` from that if it needs it, and
//! reaches every symbol through the global offset table.

use super::constants::{self, LUI, add_constant};
use super::fields::*;
use super::float::typed;
use super::instrs::TABLE;
use crate::machine::emitter::{AtomicAccess, Bank, Description, Emitter, Note, ObjectFormat};
use crate::machine::format::{Format, fixed, forms, named};
use crate::machine::frame::{Frame, Stage};
use crate::machine::registers::{floats, is_float};
use crate::machine::word::{Assembler, Purpose, Word, word};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Reach;
use lockstep_ir::{Atomic, Ordering};
use object::elf;

pub(super) const ZERO: u8 = 0;
pub(super) const AT: u8 = 1;
pub(super) const T9: u8 = 25;
pub(super) const GP: u8 = 28;
const SP: u8 = 29;
const RA: u8 = 31;

static DESCRIPTION: Description = Description {
    general: Bank {
        temporaries: &[2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, T9, GP],
        preserved: &[16, 17, 18, 19, 20, 21, 22, 23, 30, RA],
        preserved_bytes: 4,
        loads: &[named(&TABLE, "LW")],
        stores: &[named(&TABLE, "SW")],
        dwarf_number: 0,
        dwarf_bytes: 4,
    },
    float: Bank {
        temporaries: &floats::<10>(0, 2),
        preserved: &floats::<6>(20, 2),
        preserved_bytes: 8,
        loads: &[named(&TABLE, "LWC1"), named(&TABLE, "LDC1")],
        stores: &[named(&TABLE, "SWC1"), named(&TABLE, "SDC1")],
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
    arguments: [4, 5, 6],
    global_pointer: Some(GP),
    stack_align: 8,
    argument_area: 16,
    one_step_frame: 1 << 15,
    constant: named(&TABLE, "LI"),
    address: named(&TABLE, "LA"),
    copy_word: [named(&TABLE, "ULW"), named(&TABLE, "SW")],
    copy_byte: [named(&TABLE, "LBU"), named(&TABLE, "SB")],
    save_implicit: &[named(&TABLE, "MFHI"), named(&TABLE, "MFLO")],
    restore_implicit: named(&TABLE, "MTHILO"),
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

forms! {
    NOP (;) fixed(0, "nop");
    MOVE (d: RD; s: RS) fixed(0x0000_0025, "move {d}, {s}");
    FMOVE (d: FD; s: FS) typed(6, "mov.{s|d} {d}, {s}");
    SYNC (;) fixed(0x0000_000f, "sync").is(Store);
    LL (t: RT; s: RS) fixed(0xc000_0000, "ll {t}, 0({s})").is(Load);
    SC (stored: RT; t: RT.tied(0), s: RS) fixed(0xe000_0000, "sc {t}, 0({s})").is(Store);
    MTHI (out: HILO; s: RS) fixed(0x0000_0011, "mthi {s}");
    MTLO (out: HILO; s: RS, high: HILO) fixed(0x0000_0013, "mtlo {s}");
    LWL (t: RT; s: RS, i: SIGNED) fixed(0x8800_0000, "lwl {t}, {i}({s})").is(Load);
    LWR (t: RT; s: RS, i: SIGNED, old: RT.tied(0)) fixed(0x9800_0000, "lwr {t}, {i}({s})").is(Load);
    SWL (; t: RT, s: RS, i: SIGNED) fixed(0xa800_0000, "swl {t}, {i}({s})").is(Store);
    SWR (; t: RT, s: RS, i: SIGNED) fixed(0xb800_0000, "swr {t}, {i}({s})").is(Store);
    JUMP (; to: TARGET) fixed(0x1000_0000, "b {to}").is(Branch);
    BAL (; to: TARGET) fixed(0x0411_0000, "bal {to}").is(Branch);
    JALR (link: RD; s: RS) fixed(0x0000_0009, "jalr {s}").is(Branch);
    JR (; s: RS) fixed(0x0000_0008, "jr {s}").is(Branch);
    BREAK (;) fixed(0x0000_000d, "break").is(Store);
}

macro_rules! row {
    ($name:literal) => {
        $crate::machine::format::Format::of(
            const { $crate::machine::format::named(&$crate::targets::mips::instrs::TABLE, $name) },
        )
    };
}

pub(super) use row;

fn nop() -> Word {
    word!(&NOP, 32;)
}

pub(super) fn set_high_and_low(out: &mut Assembler, word: &Word) {
    let [value, high, low, ..] = word.values;
    out.put(word!(&MTHI, 32; value, high));
    out.put(word!(&MTLO, 32; value, low, value));
}

/// The "left" instruction names the most significant byte, and the "right" one the least.
pub(super) fn unaligned(out: &mut Assembler, word: &Word) {
    let [value, base, offset, ..] = word.values;
    let (left, right) = if out.big_endian { (offset, offset + 3) } else { (offset + 3, offset) };
    let loads = word.format.behaviour == Load;
    out.put(word!(if loads { &LWL } else { &SWL }, 32; value, base, left));
    out.put(word!(if loads { &LWR } else { &SWR }, 32; value, base, right, value));
}

/// The link register goes first, so that a return need not wait for it.
fn transfer_saved(out: &mut Assembler, frame: &Frame, row: fn(&Bank, u32) -> &'static Format) {
    for &(register, offset) in frame.saved.iter().rev() {
        let bank = DESCRIPTION.bank_of(register);
        out.put(word!(row(bank, 8 * bank.preserved_bytes), 32; register, SP, offset));
    }
}

/// The loop gives up as soon as the value differs, and tries again if the store is refused.
fn compare_exchange(out: &mut Assembler, [old, address, expected, new]: [u8; 4]) {
    let (equal, unequal) = (0, 1);
    out.put(word!(&LL, 32; old, address));
    out.put(word!(row!("Bcc"), 32; unequal, old, expected, 20));
    out.put(word!(&MOVE, 32; AT, new));
    out.put(word!(&SC, 32; AT, AT, address));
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
        out.put(word!(if is_float(to) { &FMOVE } else { &MOVE }, width; to, from));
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
        out.put(word!(&JUMP, 32; -20));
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
        if ordering.acquires() {
            self.fence(out, ordering);
        }
    }

    fn fence(&self, out: &mut Assembler, _: Ordering) {
        out.put(word!(&SYNC, 32;));
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        if let Some(symbol) = symbol {
            constants::callee(out, symbol);
        }
        out.put(if tail { word!(&JR, 32; T9) } else { word!(&JALR, 32; RA, T9) });
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(&JR, 32; RA));
    }

    fn trap(&self, out: &mut Assembler, _: Option<u8>) {
        out.put(word!(&BREAK, 32;));
    }

    fn jump(&self) -> Word {
        word!(&JUMP, 32;)
    }

    /// Only `bal` reads the program counter, so the link register waits on the stack meanwhile.
    fn far_jump(&self, out: &mut Assembler, distance: i64) {
        let from_link = distance - 20;
        out.put(word!(row!("ADDIU"), 32; SP, SP, -8));
        out.put(word!(row!("SW"), 32; RA, SP, 0));
        out.put(word!(&LUI, 32; AT, from_link >> 16 & 0xffff));
        out.put(word!(&BAL, 32; 8));
        out.put(word!(row!("ORI"), 32; AT, AT, from_link & 0xffff));
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(row!("LW"), 32; RA, SP, 0));
        out.put(word!(&JR, 32; AT));
        out.put(word!(row!("ADDIU"), 32; SP, SP, 8));
    }

    /// The link register is written before the delay slot of `bal` runs.
    fn dispatch(&self, out: &mut Assembler, index: u8, size: u8) -> i64 {
        let link_to_table = if size == 0 { 20 } else { 16 };
        if size > 0 {
            out.put(word!(row!("SLL"), 32; AT, index, size));
        }
        out.put(word!(&BAL, 32; 8));
        out.put(word!(row!("ADDU"), 32; AT, if size > 0 { AT } else { index }, RA));
        let load = [row!("LB"), row!("LH"), row!("LW")][usize::from(size)];
        out.put(word!(load, 32; AT, AT, link_to_table));
        if size == 0 {
            out.put(word!(row!("SLL"), 32; AT, AT, 2));
        }
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(&JR, 32; AT));
        out.put(nop());
        link_to_table
    }
}
