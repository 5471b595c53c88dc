//! The sequences that put a constant or an address in a register.

use super::emit::{AT, GP, T9, row};
use crate::machine::word::{Assembler, Word, word};
use lockstep_ir::Bits;
use lockstep_ir::mir::Reach;
use lockstep_isa::Row;
use lockstep_isa::mips::ZERO;

pub(super) fn integer(out: &mut Assembler, word: &Word) {
    load_constant(out, word.values[0] as u8, word.values[1] as i32);
}

fn load_constant(out: &mut Assembler, to: u8, value: i32) {
    let (high, low) = (value as u32 >> 16, value & 0xffff);
    if i16::try_from(value).is_ok() {
        return out.put(word!(row!("ADDIU"), 32; to, ZERO, value));
    }
    if high != 0 {
        out.put(word!(row!("LUI"), 32; to, high));
    }
    if low != 0 {
        out.put(word!(row!("ORI"), 32; to, if high == 0 { ZERO } else { to }, low));
    }
}

pub(super) fn add_constant(out: &mut Assembler, to: u8, from: u8, value: i64) {
    if i16::try_from(value).is_err() {
        load_constant(out, AT, value as i32);
        out.put(word!(row!("ADDU"), 32; to, from, AT));
    } else if value != 0 || to != from {
        out.put(word!(row!("ADDIU"), 32; to, from, value));
    }
}

pub(super) fn address(out: &mut Assembler, word: &Word) {
    let [to, symbol, table, ..] = word.values;
    load_address(out, row!("LWgot"), to as u8, table as u8, symbol);
}

/// The offset is never an addend: the linker makes entries only for the pages of the section.
fn load_address(out: &mut Assembler, global: &'static Row, to: u8, table: u8, symbol: i64) {
    let symbol = out.symbol(symbol);
    let reference = out.refer(symbol.name.clone(), 0, symbol.reach);
    match symbol.reach {
        Reach::Internal => {
            out.put(word!(row!("LWgot"), 32; to, table, reference));
            out.put(word!(row!("ADDIUlo"), 32; to, to, reference));
        }
        Reach::ThreadLocal => {
            out.put(word!(row!("LWie"), 32; to, table, reference));
            // A kernel may emulate this, which in a delay slot is slow.
            out.pinned(|out| out.put(word!(row!("RDHWR"), 32; AT)));
            out.put(word!(row!("ADDU"), 32; to, to, AT));
        }
        Reach::Near | Reach::Far => out.put(word!(global, 32; to, table, reference)),
    }
    add_constant(out, to, to, symbol.offset);
}

/// Puts the address of a callee where the convention wants it.
pub(super) fn callee(out: &mut Assembler, symbol: i64) {
    load_address(out, if out.binds_now { row!("LWgot") } else { row!("LWcall") }, T9, GP, symbol);
}

/// Puts in `to` what `__tls_get_addr` takes for a thread-local symbol.
pub(super) fn thread_index(out: &mut Assembler, to: u8, symbol: i64) {
    out.put(word!(row!("ADDIUgd"), 32; to, GP, symbol));
}

pub(super) fn find_table(out: &mut Assembler) {
    // The linker makes this symbol the distance from the first of these to the table.
    let distance = out.refer("_gp_disp".into(), 0, Reach::Far);
    out.put(word!(row!("LUIhi"), 32; GP, distance));
    out.put(word!(row!("ADDIUlo"), 32; GP, GP, distance));
    out.put(word!(row!("ADDU"), 32; GP, GP, T9));
}

/// Whether building it is about as short as reading it from the pool, which needs `$gp` too.
pub(super) fn is_cheap_float(bits: &Bits) -> bool {
    bits.width() == 32 || bits.resize(48).is_zero()
}

pub(super) fn float(out: &mut Assembler, word: &Word) {
    let [to, bits, ..] = word.values;
    let mut part = |row, value: i32| {
        if value != 0 {
            load_constant(out, AT, value);
        }
        out.put(word!(row, 32; to, if value == 0 { ZERO } else { AT }, to));
    };
    part(row!("MTC1"), bits as i32);
    if word.size == 64 {
        part(row!("MTHC1"), (bits >> 32) as i32);
    }
}

/// The low half goes first, since setting it may spoil the high one.
pub(super) fn join_halves(out: &mut Assembler, word: &Word) {
    let [to, low, high, ..] = word.values;
    out.put(word!(row!("MTC1"), 32; to, low));
    out.put(word!(row!("MTHC1"), 32; to, high, to));
}

pub(super) fn from_pool(out: &mut Assembler, word: &Word) {
    let [to, symbol, table, ..] = word.values;
    out.put(word!(row!("LWgot"), 32; AT, table, symbol));
    out.put(word!(row!("FLOADlo"), word.size; to, AT, symbol));
}
