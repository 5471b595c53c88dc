//! What MIPS32 can select, beyond what every target can.

use crate::legalize::{Action::*, Clause, clause, fits};

pub static CLAUSES: &[Clause] = &[
    clause(
        "add sub mul umulh smulh udiv sdiv urem srem and or xor shl lshr ashr rotr",
        fits,
        Legal,
    ),
    clause("icmp select brcond ctlz bswap sext_inreg", fits, Legal),
    // A misaligned word is a pair of `lwl` and `lwr`; a misaligned halfword has no instruction.
    clause("load zextload sextload store", |query| query.fits() && query.bytes() == 4, Legal),
    clause(
        "load zextload sextload store",
        |query| query.fits() && query.bytes() <= 2 && query.is_aligned(),
        Legal,
    ),
];
