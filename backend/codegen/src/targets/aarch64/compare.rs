//! Orders integers of several words by the borrow of their difference, which is one flag chain.

use crate::editor::{Build, Editor};
use crate::legality::{BOOLEAN, Query};
use crate::rules::{Native, Table};
use lockstep_ir::mir::Inst;
use lockstep_ir::{Bits, Op, Predicate};

pub(super) const STEP: Native = Native::new("aarch64-wide-icmp", &[Table::Custom], "icmp", run);

/// A test of the sign is left out: it needs only the top word.
pub(super) fn is_wide_ordering(query: &Query<'_>) -> bool {
    let (data, width) = (query.data, query.function.width(query.data.reg(0)));
    let tests_sign =
        query.function.constant(data.reg(1)).is_some_and(|bits| bits.sign_bits() == width);
    let ordering = matches!(data.op(), Some(Op::ICmp(predicate)) if !predicate.is_equality());
    ordering && !tests_sign && width > 64 && width % 64 == 0 && !query.has_odd_boolean()
}

fn run(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let Some(Op::ICmp(predicate)) = e[inst].op() else { return None };
    let mut operands = [0, 1].map(|index| e[inst].reg(index));
    if predicate.is_signed() {
        operands = operands.map(|reg| e.with_bits(Op::Xor, reg, Bits::signed_min(e.width(reg))));
    }
    if matches!(predicate.unsigned(), Predicate::Ugt | Predicate::Ule) {
        operands.reverse();
    }
    let [_, mut result] = e.overflowing(Op::USubO, BOOLEAN, &operands);
    if matches!(predicate.unsigned(), Predicate::Uge | Predicate::Ule) {
        result = e.with_number(Op::Xor, result, 1);
    }
    e.finish(inst, &[result])
}
