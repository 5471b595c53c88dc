//! AArch64's barriers, and its ordered and exclusive accesses, as of Armv8.0-A.
//!
//! A last letter gives the size of the access: `B`, `H`, `W` or `X`, or `P` for a pair.

use super::fields::*;
use crate::meaning::{EXCLUSIVE, ORDERED, ORDERED_EXCLUSIVE};
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Load, Store};
use lockstep_ir::mir::{Expr, Signal};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

/// The accesses of two to the power `$power` bytes.
macro_rules! accesses {
    ($letter:literal $suffix:literal, $t:ident, $power:literal) => {
        rows! { cpu;
            "LDAR" + $letter (t: $t; n: XN_SP) access(0x08df_fc00, $power, concat!("ldar", $suffix, " {t}, [{n}]")).is(Load) => cpu.load_atomic(n, 1 << $power, ORDERED).resize($t.width(64));
            "LDXR" + $letter (t: $t; n: XN_SP) access(0x085f_7c00, $power, concat!("ldxr", $suffix, " {t}, [{n}]")).is(Load) => cpu.load_atomic(n, 1 << $power, EXCLUSIVE).resize($t.width(64));
            "LDAXR" + $letter (t: $t; n: XN_SP) access(0x085f_fc00, $power, concat!("ldaxr", $suffix, " {t}, [{n}]")).is(Load) => cpu.load_atomic(n, 1 << $power, ORDERED_EXCLUSIVE).resize($t.width(64));
            "STLR" + $letter (; t: $t, n: XN_SP) access(0x089f_fc00, $power, concat!("stlr", $suffix, " {t}, [{n}]")).is(Store) => _ = cpu.store_atomic(n, t.resize(8 << $power), ORDERED);
            "STXR" + $letter (failed: WM; t: $t, n: XN_SP) access(0x0800_7c00, $power, concat!("stxr", $suffix, " {failed}, {t}, [{n}]")).is(Store) => failure(cpu.store_atomic(n, t.resize(8 << $power), EXCLUSIVE));
            "STLXR" + $letter (failed: WM; t: $t, n: XN_SP) access(0x0800_fc00, $power, concat!("stlxr", $suffix, " {failed}, {t}, [{n}]")).is(Store) => failure(cpu.store_atomic(n, t.resize(8 << $power), ORDERED_EXCLUSIVE));
        }
    };
}

const fn access(bits: u32, power: u32, text: &'static str) -> Row {
    fixed(bits | power << 30, text)
}

/// The two words of a pair were only read as one if an exclusive store then succeeds.
const OTHERS: &[Row] = rows! { cpu;
    "LDXP" (t: XD, u: XA; n: XN_SP) fixed(0xc87f_0000, "ldxp {t}, {u}, [{n}]").is(Load) => halves(cpu.load_atomic(n, 16, EXCLUSIVE));
    "LDAXP" (t: XD, u: XA; n: XN_SP) fixed(0xc87f_8000, "ldaxp {t}, {u}, [{n}]").is(Load) => halves(cpu.load_atomic(n, 16, ORDERED_EXCLUSIVE));
    "STXP" (failed: WM; t: XD, u: XA, n: XN_SP) fixed(0xc820_0000, "stxp {failed}, {t}, {u}, [{n}]").is(Store) => failure(cpu.store_atomic(n, u.above(t), EXCLUSIVE));
    "STLXP" (failed: WM; t: XD, u: XA, n: XN_SP) fixed(0xc820_8000, "stlxp {failed}, {t}, {u}, [{n}]").is(Store) => failure(cpu.store_atomic(n, u.above(t), ORDERED_EXCLUSIVE));
    "DMB" (;) fixed(0xd503_3bbf, "dmb ish").is(Store) => cpu.signal(Signal::Barrier);
    "DMBld" (;) fixed(0xd503_39bf, "dmb ishld").is(Store) => cpu.signal(Signal::LoadBarrier);
    "CLREX" (;) fixed(0xd503_3f5f, "clrex").is(Store) => cpu.signal(Signal::ClearMonitor);
};

const GROUPS: &[&[Row]] = &[
    accesses!("B" "b", WD, 0),
    accesses!("H" "h", WD, 1),
    accesses!("W" "", WD, 2),
    accesses!("X" "", XD, 3),
    OTHERS,
];

fn failure(stored: Expr<'_>) -> Expr<'_> {
    (!stored).resize(32)
}

fn halves(pair: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    (pair.extract(0, 64), pair.extract(64, 64))
}
