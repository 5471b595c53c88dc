//! MIPS32's code sequences under the o32 convention for position-independent code.
//!
//! A function is entered with its own address in `$t9`, derives `$gp` from that if it needs it, and
//! reaches every symbol through the global offset table.

use super::fields::*;
use super::instrs::TABLE;
use crate::machine::emitter::{Description, Emitter, Note, ObjectFormat};
use crate::machine::format::{Format, SYMBOL, fixed, forms, named};
use crate::machine::frame::Frame;
use crate::machine::word::{Assembler, Word, word};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Reach;
use object::elf;

const ZERO: u8 = 0;
const AT: u8 = 1;
const T9: u8 = 25;
const GP: u8 = 28;
const SP: u8 = 29;
const RA: u8 = 31;

static DESCRIPTION: Description = Description {
    temporaries: &[2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, T9, GP],
    preserved: &[16, 17, 18, 19, 20, 21, 22, 23, 30, RA],
    link: RA,
    zero: ZERO,
    stack_pointer: SP,
    scratch: AT,
    callee: T9,
    arguments: [4, 5, 6],
    global_pointer: Some(GP),
    stack_align: 8,
    argument_area: 16,
    loads: &[named(&TABLE, "LW")],
    stores: &[named(&TABLE, "SW")],
    save_implicit: &[named(&TABLE, "MFHI"), named(&TABLE, "MFLO")],
    restore_implicit: named(&TABLE, "MTHILO"),
    table_uses_link: true,
    delay_filler: Some(nop),
    object: ObjectFormat {
        architecture: object::Architecture::Mips,
        // Release 2, o32, and the flags CPIC, PIC and NOREORDER.
        flags: 0x7000_1007,
        absolute: elf::R_MIPS_32,
        // R_MIPS_PC32, which is a GNU extension.
        relative: elf::RelocationType(248),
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
    LUI (t: RT; i: UNSIGNED) fixed(0x3c00_0000, "lui {t}, {i}");
    MTHI (out: HILO; s: RS) fixed(0x0000_0011, "mthi {s}");
    MTLO (out: HILO; s: RS, high: HILO) fixed(0x0000_0013, "mtlo {s}");
    LWL (t: RT; s: RS, i: SIGNED) fixed(0x8800_0000, "lwl {t}, {i}({s})").is(Load);
    LWR (t: RT; s: RS, i: SIGNED, old: RT.tied(0)) fixed(0x9800_0000, "lwr {t}, {i}({s})").is(Load);
    SWL (; t: RT, s: RS, i: SIGNED) fixed(0xa800_0000, "swl {t}, {i}({s})").is(Store);
    SWR (; t: RT, s: RS, i: SIGNED) fixed(0xb800_0000, "swr {t}, {i}({s})").is(Store);
    HIGH (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %hi({x})").relocated(elf::R_MIPS_HI16);
    LOW (t: RT; s: RS, x: SYMBOL) fixed(0x2400_0000, "addiu {t}, {s}, %lo({x})").relocated(elf::R_MIPS_LO16);
    GOT (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %got({x})({s})").relocated(elf::R_MIPS_GOT16);
    GOT_CALL (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %call16({x})({s})").relocated(elf::R_MIPS_CALL16);
    JUMP (; to: TARGET) fixed(0x1000_0000, "b {to}").is(Branch);
    BAL (; to: TARGET) fixed(0x0411_0000, "bal {to}").is(Branch);
    JALR (link: RD; s: RS) fixed(0x0000_0009, "jalr {s}").is(Branch);
    JR (; s: RS) fixed(0x0000_0008, "jr {s}").is(Branch);
    BREAK (;) fixed(0x0000_000d, "break").is(Store);
}

macro_rules! row {
    ($name:literal) => {
        Format::of(const { named(&TABLE, $name) })
    };
}

fn nop() -> Word {
    word!(&NOP, 32;)
}

pub(super) fn constant(out: &mut Assembler, word: &Word) {
    load_constant(out, word.values[0] as u8, word.values[1] as i32);
}

fn load_constant(out: &mut Assembler, to: u8, value: i32) {
    let (high, low) = (value as u32 >> 16, value & 0xffff);
    if i16::try_from(value).is_ok() {
        return out.put(word!(row!("ADDIU"), 32; to, ZERO, value));
    }
    if high != 0 {
        out.put(word!(&LUI, 32; to, high));
    }
    if low != 0 {
        out.put(word!(row!("ORI"), 32; to, if high == 0 { ZERO } else { to }, low));
    }
}

fn add_constant(out: &mut Assembler, to: u8, from: u8, value: i64) {
    if i16::try_from(value).is_err() {
        load_constant(out, AT, value as i32);
        out.put(word!(row!("ADDU"), 32; to, from, AT));
    } else if value != 0 || to != from {
        out.put(word!(row!("ADDIU"), 32; to, from, value));
    }
}

pub(super) fn address(out: &mut Assembler, word: &Word) {
    let [to, symbol, table, ..] = word.values;
    load_address(out, &GOT, to as u8, table as u8, symbol);
}

/// The offset is never an addend: the linker makes entries only for the pages of the section.
fn load_address(out: &mut Assembler, global: &'static Format, to: u8, table: u8, symbol: i64) {
    let symbol = out.symbol(symbol);
    let reference = out.refer(symbol.name.clone(), 0, symbol.reach);
    if symbol.reach == Reach::Internal {
        out.put(word!(&GOT, 32; to, table, reference));
        out.put(word!(&LOW, 32; to, to, reference));
    } else {
        out.put(word!(global, 32; to, table, reference));
    }
    add_constant(out, to, to, symbol.offset);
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

/// How much of the frame is made before registers are saved: all of it, if offsets reach that far.
fn first_step(frame: &Frame) -> i64 {
    if frame.size < 1 << 15 { frame.size } else { 8 * frame.saved.len().div_ceil(2) as i64 }
}

fn transfer_saved(out: &mut Assembler, frame: &Frame, format: &'static Format) {
    for (index, &register) in (1..).zip(frame.saved.iter().rev()) {
        out.put(word!(format, 32; register, SP, first_step(frame) - 4 * index));
    }
}

pub(crate) struct Mips;

pub(crate) static EMITTER: Mips = Mips;

impl Emitter for Mips {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn copy(&self, out: &mut Assembler, to: u8, from: u8) {
        out.put(word!(&MOVE, 32; to, from));
    }

    fn stack_address(&self, out: &mut Assembler, to: u8, offset: i64, align: u64) {
        add_constant(out, to, SP, offset);
        if align > 1 {
            out.put(word!(row!("INS"), 32; to, to, ZERO, 0, align.ilog2()));
        }
    }

    fn prologue(&self, out: &mut Assembler, frame: &Frame) {
        if frame.needs_global_pointer {
            // The linker makes this symbol the distance from the first of these to the table.
            let distance = out.refer("_gp_disp".into(), 0, Reach::Far);
            out.put(word!(&HIGH, 32; GP, distance));
            out.put(word!(&LOW, 32; GP, GP, distance));
            out.put(word!(row!("ADDU"), 32; GP, GP, T9));
        }
        add_constant(out, SP, SP, -first_step(frame));
        transfer_saved(out, frame, row!("SW"));
        add_constant(out, SP, SP, first_step(frame) - frame.size);
    }

    fn epilogue(&self, out: &mut Assembler, frame: &Frame) {
        add_constant(out, SP, SP, frame.size - first_step(frame));
        transfer_saved(out, frame, row!("LW"));
        add_constant(out, SP, SP, first_step(frame));
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        if let Some(symbol) = symbol {
            load_address(out, &GOT_CALL, T9, GP, symbol);
        }
        out.put(if tail { word!(&JR, 32; T9) } else { word!(&JALR, 32; RA, T9) });
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(&JR, 32; RA));
    }

    fn trap(&self, out: &mut Assembler) {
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

    fn dispatch(&self, out: &mut Assembler, index: u8) -> i64 {
        let link_to_table = 16;
        // The link register is written before the delay slot runs.
        out.put(word!(row!("SLL"), 32; AT, index, 2));
        out.put(word!(&BAL, 32; 8));
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(row!("LW"), 32; AT, AT, link_to_table));
        out.put(word!(row!("ADDU"), 32; AT, AT, RA));
        out.put(word!(&JR, 32; AT));
        out.put(nop());
        link_to_table
    }
}
