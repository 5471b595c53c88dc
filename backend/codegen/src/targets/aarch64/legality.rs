//! What AArch64 can select, beyond what every target can.

use super::vectors;
use crate::legality::{Action::*, Clause, clause, fits, fits_float_unit};

pub(super) static CLAUSES: &[Clause] = &[
    clause("add sub mul udiv sdiv and or xor shl lshr ashr rotr icmp select brcond", fits, Legal),
    clause("ctlz bswap bitreverse sext_inreg zext sext anyext trunc", fits, Legal),
    clause("uaddo usubo saddo ssubo uadde usube sadde ssube", fits, Legal),
    clause("icmp", super::compare::is_wide_ordering, Custom),
    clause("umulh smulh", |query| query.width() == 64, Legal),
    clause(
        "load zextload sextload store",
        |query| query.fits() && query.bytes().is_power_of_two() && query.is_aligned_as_asked(),
        Legal,
    ),
    clause(
        "constant",
        |query| {
            query.has_float() && query.fits() && super::constants::is_cheap_float(query.data.imm(0))
        },
        Legal,
    ),
    clause(
        "fadd fsub fmul fdiv sqrt fma fneg fabs minnum maxnum minimum maximum",
        fits_float_unit,
        Legal,
    ),
    clause("floor ceil ftrunc round roundeven rint nearbyint", fits_float_unit, Legal),
    clause(
        "fpext fptrunc fptosi fptoui fptosi_sat fptoui_sat sitofp uitofp",
        fits_float_unit,
        Legal,
    ),
    clause("fcmp", |query| query.fits_float_unit() && query.compares(), Legal),
    clause("table_lookup", |query| query.fits() && query.width() == 128, Legal),
    clause("vector", vectors::is_legal, Legal),
    clause("vector", vectors::is_lowered, Lower),
    clause("vector", vectors::is_custom, Custom),
];
