//! Steps that read both HI and LO from one multiplication or division.

use crate::editor::Editor;
use crate::rules::{Native, Table};
use crate::targets::nearby::{before, build, is_used_only_after, name, users};
use lockstep_ir::mir::{Inst, Operand, Position, Reg};

const SWEEP: &[Table] = &[Table::Sweep];

pub(super) const SHARE_DIVISION: Native =
    Native::new("mips-share-division", SWEEP, "DIV DIVU", share_division);
pub(super) const LOW_HALF: Native =
    Native::new("mips-low-half", SWEEP, "MULT MULTU MADD MADDU MSUB MSUBU", low_half);
pub(super) const KEEP_SUM: Native = Native::new("mips-keep-sum", SWEEP, "MTHILO", keep_sum);

/// Whether `inst` is this row, with the same first two operands in either order if it commutes.
fn is(e: &Editor<'_>, inst: Inst, row: &str, [a, b]: [Reg; 2]) -> bool {
    let has = |a: Reg, b: Reg| {
        e.same(&e[inst].operands[0], &a.into()) && e.same(&e[inst].operands[1], &b.into())
    };
    name(e, inst) == row && (has(a, b) || matches!(row, "MUL" | "ADDU") && has(b, a))
}

/// A remainder is read beside the quotient of the same operands, or the other way round.
fn share_division(e: &mut Editor<'_>, second: Inst) -> Option<()> {
    let operands = [0, 1].map(|index| e[second].reg(index));
    let first = before(e, second).find(|&inst| is(e, inst, name(e, second), operands))?;
    let [reader] = users(e, e[second].defs[0])?[..] else { return None };
    let row = Some(name(e, reader)).filter(|row| matches!(*row, "MFHI" | "MFLO"))?;
    let both = e.look(e[first].defs[0]).defs[0];
    e.position = Position::Before(e.next(first)?);
    let half = build(e, row, [32], [both.into()], None);
    e.finish(reader, &half)
}

/// The low word of a product, or of a sum with one, is already in LO.
fn low_half(e: &mut Editor<'_>, wide: Inst) -> Option<()> {
    let factors = [0, 1].map(|index| e[wide].reg(index));
    let mut low = before(e, wide).find(|&inst| is(e, inst, "MUL", factors))?;
    if let Some(sum) = e[wide].operands.get(2).and_then(Operand::as_reg) {
        let (row, product) =
            (if name(e, wide).starts_with("MADD") { "ADDU" } else { "SUBU" }, e[low].defs[0]);
        let is_earlier_low = |reg: Reg| match (name(e, e.def(sum)), name(e, e.def(reg))) {
            ("MTHILO", _) => e.same(&e[e.def(sum)].operands[1], &reg.into()),
            (_, reader) => reader == "MFLO" && e[e.def(reg)].reg(0) == sum,
        };
        let adds = |&inst: &Inst| {
            e[inst].uses().any(|reg| is_earlier_low(reg) && is(e, inst, row, [reg, product]))
        };
        low = before(e, wide).find(adds)?;
        e.look(sum);
    }
    if !is_used_only_after(e, e[low].defs[0], wide) {
        return None;
    }
    let both = e.look(e[wide].defs[0]).defs[0];
    e.position = Position::Before(e.next(wide)?);
    let half = build(e, "MFLO", [32], [both.into()], None);
    e.finish(low, &half)
}

/// A sum of products stays in HI and LO from one to the next.
fn keep_sum(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let [high, low] = [0, 1].map(|index| e.def(e[inst].reg(index)));
    let reads_halves = (name(e, high), name(e, low)) == ("MFHI", "MFLO");
    let both = reads_halves.then(|| e[high].reg(0)).filter(|&both| both == e[low].reg(0))?;
    e.finish(inst, &[both])
}
