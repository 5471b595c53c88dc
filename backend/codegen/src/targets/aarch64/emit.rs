//! AArch64's code sequences: constants, addresses, frames, calls and long jumps.

use super::fields::*;
use super::instrs::{TABLE, sized};
use crate::machine::emitter::{Description, Emitter, ObjectFormat};
use crate::machine::format::{Field, Format, SYMBOL, fixed, forms, named};
use crate::machine::frame::Frame;
use crate::machine::word::{Assembler, Word, word};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Reach;
use object::elf;

/// The two registers that a linker's veneers may overwrite too.
const SECOND_SCRATCH: u8 = 16;
const SCRATCH: u8 = 17;

static DESCRIPTION: Description = Description {
    temporaries: &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18],
    preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30],
    link: 30,
    zero: ZERO,
    stack_pointer: SP,
    scratch: SCRATCH,
    callee: 9,
    arguments: [0, 1, 2],
    global_pointer: None,
    stack_align: 16,
    argument_area: 0,
    loads: &[named(&TABLE, "LDRW"), named(&TABLE, "LDRX")],
    stores: &[named(&TABLE, "STRW"), named(&TABLE, "STRX")],
    save_implicit: &[named(&TABLE, "MRS")],
    restore_implicit: named(&TABLE, "MSR"),
    table_uses_link: false,
    delay_filler: None,
    object: ObjectFormat {
        architecture: object::Architecture::Aarch64,
        flags: 0,
        absolute: elf::R_AARCH64_ABS64,
        relative: elf::R_AARCH64_PREL32,
        notes: &[],
        directives: "",
    },
};

const HALF: Field = Field::number(ANY.kind, 5);
const HALF_SHIFT: Field = HALF.at(17);
/// The distance in bytes of `adr`, which is a whole number of words here.
const NEARBY: Field = target::<19>(5);

forms! {
    MOV (d: RD; m: RM) sized(0x2a00_03e0, "mov {d}, {m}");
    MOVN (d: RD; i: HALF, by: HALF_SHIFT) sized(0x1280_0000, "movn {d}, #{i}, lsl #{by}");
    MOVZ (d: RD; i: HALF, by: HALF_SHIFT) sized(0x5280_0000, "movz {d}, #{i}, lsl #{by}");
    MOVK (d: RD; i: HALF, by: HALF_SHIFT, old: RD.tied(0)) sized(0x7280_0000, "movk {d}, #{i}, lsl #{by}");
    ADD_TO_SP (d: XD; n: XN, m: XM) fixed(0x8b20_6000, "add {d}, {n}, {m}, uxtx");
    ADR (d: XD; to: NEARBY) fixed(0x1000_0000, "adr {d}, {to}");
    PAGE (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, {s}").relocated(elf::R_AARCH64_ADR_PREL_PG_HI21);
    IN_PAGE (d: XD; n: XN, s: SYMBOL) fixed(0x9100_0000, "add {d}, {n}, :lo12:{s}").relocated(elf::R_AARCH64_ADD_ABS_LO12_NC);
    GOT_PAGE (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, :got:{s}").relocated(elf::R_AARCH64_ADR_GOT_PAGE);
    GOT_ENTRY (d: XD; n: XN, s: SYMBOL) fixed(0xf940_0000, "ldr {d}, [{n}, :got_lo12:{s}]").relocated(elf::R_AARCH64_LD64_GOT_LO12_NC);
    PUSH_PAIR (; t: XD, u: XA, i: PAIR_OFFSET) fixed(0xa980_03e0, "stp {t}, {u}, [sp, #{i}]!").is(Store);
    POP_PAIR (t: XD, u: XA; i: PAIR_OFFSET) fixed(0xa8c0_03e0, "ldp {t}, {u}, [sp], #{i}").is(Load);
    JUMP (; to: target::<26>(0)) fixed(0x1400_0000, "b {to}").is(Branch);
    CALL (; s: SYMBOL) fixed(0x9400_0000, "bl {s}").is(Branch).relocated(elf::R_AARCH64_CALL26);
    TAIL_CALL (; s: SYMBOL) fixed(0x1400_0000, "b {s}").is(Branch).relocated(elf::R_AARCH64_JUMP26);
    BLR (; n: XN) fixed(0xd63f_0000, "blr {n}").is(Branch);
    BR (; n: XN) fixed(0xd61f_0000, "br {n}").is(Branch);
    RET (;) fixed(0xd65f_03c0, "ret").is(Branch);
    BRK (;) fixed(0xd420_0020, "brk #1").is(Store);
}

macro_rules! row {
    ($name:literal) => {
        Format::of(const { named(&TABLE, $name) })
    };
}

pub(super) fn constant(out: &mut Assembler, word: &Word) {
    load_constant(out, word.values[0] as u8, word.size, word.values[1]);
}

/// Starts from all zeros, all ones or a logical immediate, and corrects the halfwords that differ.
fn load_constant(out: &mut Assembler, to: u8, size: u32, value: i64) {
    // Writing the low half clears the high one, and the narrow forms reach more values.
    let size = if value >> 32 == 0 { 32 } else { size };
    let half = |value: i64, shift: u32| value >> shift & 0xffff;
    let differing =
        |start: i64| (0..size).step_by(16).filter(move |&at| half(start ^ value, at) != 0);
    let background = if differing(-1).count() < differing(0).count() { -1 } else { 0 };
    let repeated = |part: i64, unit: i64| part.wrapping_mul(unit);
    let patterns = [
        value,
        repeated(value & 0xffff_ffff, 0x1_0000_0001),
        repeated(value >> 32 & 0xffff_ffff, 0x1_0000_0001),
    ];
    let shorter = |&pattern: &i64| {
        differing(pattern).count() + 1 < differing(background).count()
            && logical(pattern, size).is_some()
    };
    let start = if let Some(pattern) = patterns.into_iter().find(shorter) {
        out.put(word!(row!("ORRi"), size; to, ZERO, pattern));
        pattern
    } else {
        let at = differing(background).next().unwrap_or(0);
        let bits = half(value ^ background, at);
        out.put(word!(if background == 0 { &MOVZ } else { &MOVN }, size; to, bits, at));
        background ^ bits << at
    };
    differing(start).for_each(|at| out.put(word!(&MOVK, size; to, half(value, at), at, to)));
}

pub(super) fn address(out: &mut Assembler, word: &Word) {
    let (to, symbol) = (word.values[0] as u8, out.symbol(word.values[1]));
    let far = symbol.reach == Reach::Far;
    // A large addend could take the page out of the reach of `adrp`.
    let addend = if far || symbol.offset.unsigned_abs() >= 1 << 20 { 0 } else { symbol.offset };
    let reference = out.refer(symbol.name.clone(), addend, symbol.reach);
    out.put(word!(if far { &GOT_PAGE } else { &PAGE }, 64; to, reference));
    out.put(word!(if far { &GOT_ENTRY } else { &IN_PAGE }, 64; to, to, reference));
    add_constant(out, to, to, symbol.offset - addend);
}

/// Either register may be the stack pointer.
fn add_constant(out: &mut Assembler, to: u8, mut from: u8, value: i64) {
    if value.unsigned_abs() >= 1 << 24 {
        load_constant(out, SCRATCH, 64, value);
        return out.put(word!(&ADD_TO_SP, 64; to, from, SCRATCH));
    }
    let (high, low) = (value - value % 4096, value % 4096);
    if high != 0 {
        out.put(word!(row!("ADDi"), 64; to, from, high));
        from = to;
    }
    if low != 0 || from != to {
        out.put(word!(row!("ADDi"), 64; to, from, low));
    }
}

/// The saved registers in pairs, each with its offset in the area that they fill.
fn saved_pairs(frame: &Frame) -> impl DoubleEndedIterator<Item = (i64, &[u8])> {
    frame.saved.chunks(2).enumerate().map(|(index, pair)| (16 * index as i64, pair))
}

fn saved_bytes(frame: &Frame) -> i64 {
    16 * frame.saved.len().div_ceil(2) as i64
}

pub(crate) struct Aarch64;

pub(crate) static EMITTER: Aarch64 = Aarch64;

impl Emitter for Aarch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn copy(&self, out: &mut Assembler, to: u8, from: u8) {
        out.put(word!(&MOV, 64; to, from));
    }

    fn stack_address(&self, out: &mut Assembler, to: u8, offset: i64, align: u64) {
        add_constant(out, to, SP, offset);
        if align > 1 {
            out.put(word!(row!("ANDi"), 64; to, to, -(align as i64)));
        }
    }

    fn prologue(&self, out: &mut Assembler, frame: &Frame) {
        let area = saved_bytes(frame);
        for (offset, pair) in saved_pairs(frame) {
            out.put(match (offset, pair) {
                (0, &[first, second]) => word!(&PUSH_PAIR, 64; first, second, -area),
                (0, _) => word!(row!("STRXpre"), 64; SP, pair[0], SP, -area),
                (_, &[first, second]) => word!(row!("STP"), 64; first, second, SP, offset),
                _ => word!(row!("STRX"), 64; pair[0], SP, offset),
            });
        }
        add_constant(out, SP, SP, area - frame.size);
    }

    fn epilogue(&self, out: &mut Assembler, frame: &Frame) {
        let area = saved_bytes(frame);
        add_constant(out, SP, SP, frame.size - area);
        for (offset, pair) in saved_pairs(frame).rev() {
            out.put(match (offset, pair) {
                (0, &[first, second]) => word!(&POP_PAIR, 64; first, second, area),
                (0, _) => word!(row!("LDRXpost"), 64; pair[0], SP, SP, area),
                (_, &[first, second]) => word!(row!("LDP"), 64; first, second, SP, offset),
                _ => word!(row!("LDRX"), 64; pair[0], SP, offset),
            });
        }
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        out.put(match symbol {
            Some(symbol) => word!(if tail { &TAIL_CALL } else { &CALL }, 64; symbol),
            None => word!(if tail { &BR } else { &BLR }, 64; DESCRIPTION.callee),
        });
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(&RET, 64;));
    }

    fn trap(&self, out: &mut Assembler) {
        out.put(word!(&BRK, 64;));
    }

    fn jump(&self) -> Word {
        word!(&JUMP, 64;)
    }

    fn far_jump(&self, out: &mut Assembler, distance: i64) {
        out.put(word!(&ADR, 64; SECOND_SCRATCH, 0));
        out.put(word!(&MOVZ, 32; SCRATCH, distance & 0xffff, 0));
        out.put(word!(&MOVK, 32; SCRATCH, distance >> 16 & 0xffff, 16, SCRATCH));
        out.put(word!(row!("ADDx"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH, SIGNED_WORD, 0));
        out.put(word!(&BR, 64; SCRATCH));
    }

    fn dispatch(&self, out: &mut Assembler, index: u8) -> i64 {
        out.put(word!(&ADR, 64; SECOND_SCRATCH, 16));
        out.put(word!(row!("LDRSWr"), 64; SCRATCH, SECOND_SCRATCH, index, 2));
        out.put(word!(row!("ADD"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH));
        out.put(word!(&BR, 64; SCRATCH));
        0
    }
}
