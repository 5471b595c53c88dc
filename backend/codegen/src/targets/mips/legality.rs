//! What MIPS32 can select, beyond what every target can.

use crate::legality::{Action::*, Clause, clause, fits, fits_float_unit};

pub(super) static CLAUSES: &[Clause] = &[
    clause(
        "add sub mul umulh smulh udiv sdiv urem srem and or xor shl lshr ashr rotr",
        fits,
        Legal,
    ),
    clause("icmp select brcond ctlz bswap sext_inreg", fits, Legal),
    clause(
        "constant",
        |query| {
            query.has_float() && query.fits() && super::constants::is_cheap_float(query.data.imm(0))
        },
        Legal,
    ),
    clause("fadd fsub fmul fdiv sqrt fpext fptrunc fptosi sitofp", fits_float_unit, Legal),
    clause("fcmp", |query| query.fits_float_unit() && query.compares(), Legal),
    clause("load store", |query| query.has_float() && query.fits() && query.is_aligned(), Legal),
    clause("load store", |query| query.has_float(), Bitcast),
    // A misaligned word is a pair of `lwl` and `lwr`; a misaligned halfword has no instruction.
    clause("load zextload sextload store", |query| query.fits() && query.bytes() == 4, Legal),
    clause(
        "load zextload sextload store",
        |query| query.fits() && query.bytes() <= 2 && query.is_aligned(),
        Legal,
    ),
];
