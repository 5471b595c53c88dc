//! What AArch64 can select, beyond what every target can.

use crate::legalize::{Action::*, Clause, clause, fits};

pub static CLAUSES: &[Clause] = &[
    clause("add sub mul udiv sdiv and or xor shl lshr ashr rotr icmp select brcond", fits, Legal),
    clause("ctlz bswap bitreverse sext_inreg zext sext anyext trunc", fits, Legal),
    clause("uaddo usubo saddo ssubo uadde usube sadde ssube", fits, Legal),
    clause("icmp", super::compare::is_wide_ordering, Custom),
    clause("umulh smulh", |query| query.width() == 64, Legal),
    clause(
        "load zextload sextload store",
        |query| query.fits() && query.bytes().is_power_of_two(),
        Legal,
    ),
];
