//! The sequences that put a constant or an address in a register.

use super::emit::{SCRATCH, add_constant, row};
use super::fields::*;
use super::float::typed;
use super::instrs::sized;
use crate::machine::format::{Field, SYMBOL, fixed, forms};
use crate::machine::word::{Assembler, Word, word};
use lockstep_ir::Bits;
use lockstep_ir::mir::Behaviour::{Branch, Load};
use lockstep_ir::mir::Reach;
use lockstep_ir::semantics::Format;
use object::elf;

const HALF: Field = Field::number(ANY.kind, 5);
const HALF_SHIFT: Field = HALF.at(17);
/// The bits of a float that has a short form.
const SHORT_FLOAT: Field = HALF
    .at(13)
    .encoded(|bits, word| short_form(bits, word.size).expect("it has a short form"))
    .printed(|bits, word| match word.size {
        32 => format!("{:?}", f64::from(f32::from_bits(bits as u32))),
        _ => format!("{:?}", f64::from_bits(bits as u64)),
    });

forms! {
    MOVN (d: RD; i: HALF, by: HALF_SHIFT) sized(0x1280_0000, "movn {d}, #{i}, lsl #{by}");
    MOVZ (d: RD; i: HALF, by: HALF_SHIFT) sized(0x5280_0000, "movz {d}, #{i}, lsl #{by}");
    MOVK (d: RD; i: HALF, by: HALF_SHIFT, old: RD.tied(0)) sized(0x7280_0000, "movk {d}, #{i}, lsl #{by}");
    PAGE (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, {s}").relocated(elf::R_AARCH64_ADR_PREL_PG_HI21);
    IN_PAGE (d: XD; n: XN, s: SYMBOL) fixed(0x9100_0000, "add {d}, {n}, :lo12:{s}").relocated(elf::R_AARCH64_ADD_ABS_LO12_NC);
    GOT_PAGE (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, :got:{s}").relocated(elf::R_AARCH64_ADR_GOT_PAGE);
    GOT_ENTRY (d: XD; n: XN, s: SYMBOL) fixed(0xf940_0000, "ldr {d}, [{n}, :got_lo12:{s}]").relocated(elf::R_AARCH64_LD64_GOT_LO12_NC);
    FMOV (d: FD; i: SHORT_FLOAT) typed(0x1e20_1000, "fmov {d}, #{i}");
    LOAD_S (t: SD; n: XN, s: SYMBOL) fixed(0xbd40_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(elf::R_AARCH64_LDST32_ABS_LO12_NC);
    LOAD_D (t: DD; n: XN, s: SYMBOL) fixed(0xfd40_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(elf::R_AARCH64_LDST64_ABS_LO12_NC);
    LOAD_Q (t: QD; n: XN, s: SYMBOL) fixed(0x3dc0_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(elf::R_AARCH64_LDST128_ABS_LO12_NC);
    THREAD_PAGE (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, :gottprel:{s}").relocated(elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21);
    THREAD_ENTRY (d: XD; n: XN, s: SYMBOL) fixed(0xf940_0000, "ldr {d}, [{n}, :gottprel_lo12:{s}]").relocated(elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC);
    DESCRIPTOR_PAGE (; s: SYMBOL) fixed(0x9000_0000, "adrp x0, :tlsdesc:{s}").relocated(elf::R_AARCH64_TLSDESC_ADR_PAGE21);
    DESCRIPTOR_ROUTINE (; s: SYMBOL) fixed(0xf940_0001, "ldr x1, [x0, :tlsdesc_lo12:{s}]").is(Load).relocated(elf::R_AARCH64_TLSDESC_LD64_LO12);
    DESCRIPTOR (; s: SYMBOL) fixed(0x9100_0000, "add x0, x0, :tlsdesc_lo12:{s}").relocated(elf::R_AARCH64_TLSDESC_ADD_LO12);
    DESCRIPTOR_CALL (; s: SYMBOL) fixed(0xd63f_0020, ".tlsdesccall {s}\n\tblr x1").is(Branch).relocated(elf::R_AARCH64_TLSDESC_CALL);
    THREAD_POINTER (d: XD;) fixed(0xd53b_d040, "mrs {d}, tpidr_el0");
}

pub(super) fn integer(out: &mut Assembler, word: &Word) {
    load_constant(out, word.values[0] as u8, word.size, word.values[1]);
}

/// Starts from all zeros, all ones or a logical immediate, and corrects the halfwords that differ.
pub(super) fn load_constant(out: &mut Assembler, to: u8, size: u32, value: i64) {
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

/// Sets all 32 bits of `to`, in two words whatever the value.
pub(super) fn load_word(out: &mut Assembler, to: u8, value: i64) {
    out.put(word!(&MOVZ, 32; to, value & 0xffff, 0));
    out.put(word!(&MOVK, 32; to, value >> 16 & 0xffff, 16, to));
}

/// The eight bits of a float with four bits of fraction and an exponent from -3 to 4.
fn short_form(bits: i64, size: u32) -> Option<u32> {
    let (format, magnitude) = (Format::of(size), bits & i64::MAX >> (64 - size));
    let (dropped, least) = (format.fraction - 4, i64::from(format.bias() - 3) << 4);
    let fits = magnitude.trailing_zeros() >= dropped
        && (least..least + 128).contains(&(magnitude >> dropped));
    fits.then(|| u32::from(bits < 0) << 7 | (magnitude >> dropped) as u32 & 0x7f)
}

/// Whether building it is no longer than reading it from the pool.
pub(super) fn is_cheap_float(bits: &Bits) -> bool {
    let halves = (0..bits.width()).step_by(16).filter(|&at| !bits.extract(at, 16).is_zero());
    halves.count() <= usize::from(bits.width() <= 64)
}

pub(super) fn float(out: &mut Assembler, word: &Word) {
    let ([to, bits, ..], size) = (word.values, word.size);
    if bits == 0 {
        out.put(word!(row!("FZEROQ"), size; to));
    } else if short_form(bits, size).is_some() {
        out.put(word!(&FMOV, size; to, bits));
    } else {
        load_constant(out, SCRATCH, size, bits);
        out.put(word!(row!("FMOVin"), size; to, SCRATCH));
    }
}

pub(super) fn from_pool(out: &mut Assembler, word: &Word) {
    let [to, symbol, ..] = word.values;
    out.put(word!(&PAGE, 64; SCRATCH, symbol));
    let load = match word.size {
        32 => &LOAD_S,
        64 => &LOAD_D,
        _ => &LOAD_Q,
    };
    out.put(word!(load, 64; to, SCRATCH, symbol));
}

pub(super) fn vector_from_pool(out: &mut Assembler, word: &Word) {
    from_pool(out, &Word { size: 128, ..*word });
}

pub(super) fn address(out: &mut Assembler, word: &Word) {
    let (to, symbol) = (word.values[0] as u8, out.symbol(word.values[1]));
    let (page, rest, addend) = match symbol.reach {
        Reach::Far => (&GOT_PAGE, &GOT_ENTRY, 0),
        Reach::ThreadLocal => (&THREAD_PAGE, &THREAD_ENTRY, 0),
        // A large addend could take the page out of the reach of `adrp`.
        _ if symbol.offset.unsigned_abs() >= 1 << 20 => (&PAGE, &IN_PAGE, 0),
        _ => (&PAGE, &IN_PAGE, symbol.offset),
    };
    let reference = out.refer(symbol.name.clone(), addend, symbol.reach);
    out.put(word!(page, 64; to, reference));
    out.put(word!(rest, 64; to, to, reference));
    if symbol.reach == Reach::ThreadLocal {
        out.put(word!(&THREAD_POINTER, 64; SCRATCH));
        out.put(word!(row!("ADD"), 64; to, to, SCRATCH));
    }
    add_constant(out, to, to, symbol.offset - addend);
}

/// Leaves the address of a thread-local symbol in `x0`. A linker may rewrite the first four words,
/// and counts on their registers and their order.
pub(super) fn through_descriptor(out: &mut Assembler, symbol: i64) {
    for format in [&DESCRIPTOR_PAGE, &DESCRIPTOR_ROUTINE, &DESCRIPTOR, &DESCRIPTOR_CALL] {
        out.put(word!(format, 64; symbol));
    }
    out.put(word!(&THREAD_POINTER, 64; SCRATCH));
    out.put(word!(row!("ADD"), 64; 0, 0, SCRATCH));
}
