//! The sequences that put a constant or an address in a register.

use super::emit::{SCRATCH, add_constant, row};
use crate::machine::word::{Assembler, Word, word};
use lockstep_ir::Bits;
use lockstep_ir::mir::Reach;
use lockstep_isa::aarch64::{ZERO, logical, short_float};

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
        out.put(
            word!(if background == 0 { row!("MOVZ") } else { row!("MOVN") }, size; to, bits, at),
        );
        background ^ bits << at
    };
    let halves = differing(start).take(planted!("constant-half-missing", 2, 4));
    halves.for_each(|at| out.put(word!(row!("MOVK"), size; to, half(value, at), at, to)));
}

/// Sets all 32 bits of `to`, in two words whatever the value.
pub(super) fn load_word(out: &mut Assembler, to: u8, value: i64) {
    out.put(word!(row!("MOVZ"), 32; to, value & 0xffff, 0));
    out.put(word!(row!("MOVK"), 32; to, value >> 16 & 0xffff, 16, to));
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
    } else if short_float(bits, size).is_some() {
        out.put(word!(row!("FMOVshort"), size; to, bits));
    } else {
        load_constant(out, SCRATCH, size, bits);
        out.put(word!(row!("FMOVin"), size; to, SCRATCH));
    }
}

pub(super) fn from_pool(out: &mut Assembler, word: &Word) {
    let [to, symbol, ..] = word.values;
    out.put(word!(row!("ADRP"), 64; SCRATCH, symbol));
    let load = match word.size {
        32 => row!("FLDRSlo"),
        64 => row!("FLDRDlo"),
        _ => row!("FLDRQlo"),
    };
    out.put(word!(load, 64; to, SCRATCH, symbol));
}

pub(super) fn vector_from_pool(out: &mut Assembler, word: &Word) {
    from_pool(out, &Word { size: 128, ..*word });
}

pub(super) fn address(out: &mut Assembler, word: &Word) {
    let (to, symbol) = (word.values[0] as u8, out.symbol(word.values[1]));
    let (page, rest, addend) = match symbol.reach {
        Reach::Far => (row!("ADRPgot"), row!("LDRgot"), 0),
        Reach::ThreadLocal => (row!("ADRPie"), row!("LDRie"), 0),
        // A large addend could take the page out of the reach of `adrp`.
        _ if symbol.offset.unsigned_abs() >= 1 << 20 => (row!("ADRP"), row!("ADDlo"), 0),
        _ => (row!("ADRP"), row!("ADDlo"), symbol.offset),
    };
    let reference = out.refer(symbol.name.clone(), addend, symbol.reach);
    out.put(word!(page, 64; to, reference));
    out.put(word!(rest, 64; to, to, reference));
    if symbol.reach == Reach::ThreadLocal {
        out.put(word!(row!("MRStp"), 64; SCRATCH));
        out.put(word!(row!("ADD"), 64; to, to, SCRATCH));
    }
    add_constant(out, to, to, symbol.offset - addend);
}

/// Leaves the address of a thread-local symbol in `x0`. A linker may rewrite the first four words,
/// and counts on their registers and their order.
pub(super) fn through_descriptor(out: &mut Assembler, symbol: i64) {
    for row in [row!("ADRPdesc"), row!("LDRdesc"), row!("ADDdesc"), row!("BLRdesc")] {
        out.put(word!(row, 64; symbol));
    }
    out.put(word!(row!("MRStp"), 64; SCRATCH));
    out.put(word!(row!("ADD"), 64; 0, 0, SCRATCH));
}
