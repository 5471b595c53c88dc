//! The traps of MIPS32 that carry a code. Compilers put `teq` after a division.

use super::fields::*;
use crate::row::{Row, fixed, rows};
use lockstep_ir::mir::Behaviour::Store;
use lockstep_ir::mir::Signal;

/// A trap that depends on a condition counts as undefined behaviour, so a proof must show that the
/// source rules the condition out.
pub(super) const ROWS: &[Row] = rows! { cpu;
    "TEQ" (; s: RS, t: RT, _code: CODE) fixed(0x0000_0034, "teq {s}, {t}, {code}").is(Store) => cpu.undefined_if(s.equals(t));
    "BREAKi" (; _code: CODE.at(16)) fixed(0x0000_000d, "break {code}").is(Store) => cpu.signal(Signal::Trap);
};
