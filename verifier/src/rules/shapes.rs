//! Which vectors, and which widths of a shift's amount, a generic rule is proved at. All of them
//! would be too many.

use super::typing::{Typing, instructions};
use lockstep_codegen::rules::{InstNode, Rule, WidthSource, amount_of};
use lockstep_ir::Op;
use lockstep_ir::mir::Opcode;

/// Of vectors, their lanes and the scalars beside them.
pub(super) const WIDTHS: [u32; 11] = [1, 2, 3, 4, 8, 16, 24, 32, 48, 64, 128];
/// Those at which vectors of more lanes are searched.
pub(super) const LONG_WIDTHS: [u32; 7] = [1, 8, 32, 64, 256, 512, 1024];
const MAX_LANES: u32 = 16;
const AMOUNTS: [u32; 5] = [1, 2, 8, 32, 64];

/// Whether the widths that a match chooses are among those to prove.
pub(super) fn is_usual(rule: &Rule, typing: &Typing) -> bool {
    let free = |width: usize| {
        (rule.widths[width].source == WidthSource::Matched).then(|| typing.widths[width])
    };
    let fits = |inst: &InstNode| {
        let op = if let Opcode::Op(op) = inst.opcode { Some(op) } else { None };
        let whole = rule[*inst.operands.get(usize::from(op == Some(Op::Select)))?].width;
        if let Some(lane) = inst.lane {
            return Some(free(whole)? <= MAX_LANES * typing.resolve(rule, lane)?);
        }
        let amount = free(rule[inst.operands[amount_of(op?)?]].width)?;
        Some(AMOUNTS.contains(&amount) || amount == free(whole)?)
    };
    rule.phase.is_plain() || instructions(rule).all(|(_, inst)| fits(inst) != Some(false))
}

/// Whether some vector has more lanes than a proof takes, with lanes that are bytes if the rule leaves that open.
pub(super) fn is_long(rule: &Rule, typing: &Typing) -> bool {
    let mut lanes = instructions(rule).filter_map(|it| it.1.lane);
    let is_narrowest =
        |lane: usize| rule.widths[lane].source != WidthSource::Matched || typing.widths[lane] == 8;
    !is_usual(rule, typing) && lanes.all(is_narrowest)
}
