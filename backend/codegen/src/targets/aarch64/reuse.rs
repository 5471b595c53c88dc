//! Steps that take flags from arithmetic that is done anyway, in place of a compare.

use crate::editor::Editor;
use crate::machine::overwrites_implicit;
use crate::rules::{Native, Table};
use crate::targets::nearby::{after, before, build, name, users};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Function, Inst, InstData, Operand, Position, Reg};
use lockstep_isa::aarch64::CONDITIONS;

pub(super) const MERGE_COMPARE: Native =
    Native::new("aarch64-merge-compare", &[Table::Sweep], "CMP CMPi", merge_compare);

pub(super) const TEST_RESULT: Native =
    Native::new("aarch64-test-result", &[Table::Sweep], "CMPi", test_result);

/// Each row, and the one that also sets the flags.
const SETTING: [(&str, &str); 5] =
    [("ADD", "ADDS"), ("ADDi", "ADDSi"), ("SUB", "SUBS"), ("AND", "ANDS"), ("ANDi", "ANDSi")];

/// The conditions after a compare with zero that the result's own flags can answer, and how. The
/// others depend on the carry or on overflow.
const ON_RESULT: [(&str, &str); 4] = [("eq", "eq"), ("ne", "ne"), ("lt", "mi"), ("ge", "pl")];

/// The instructions before `inst` whose flags would still be there.
fn within_reach(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
    before(function, inst).take_while(|&earlier| !overwrites_implicit(&function[earlier]))
}

/// A compare and the subtraction of the same operands are one `subs`.
fn merge_compare(e: &mut Editor<'_>, compare: Inst) -> Option<()> {
    let operands = e[compare].operands.clone();
    let (plain, setting, second) = match &operands[1] {
        Operand::Imm(bits) => ("ADDi", "SUBSi", Operand::Imm(-bits)),
        register => ("SUB", "SUBS", register.clone()),
    };
    let subtracts = |&inst: &Inst| {
        name(e, inst) == plain
            && e[inst].operands[0] == operands[0]
            && e[inst].operands[1] == second
    };
    let earlier = within_reach(e, compare).find(subtracts);
    let subtraction = earlier.or_else(|| after(e, compare).find(subtracts))?;
    e.position = Position::Before(earlier.unwrap_or(compare));
    let [difference, flags] = build(e, setting, [e.width(e[compare].reg(0)), 4], operands, None);
    e.finish(subtraction, &[difference]);
    e.finish(compare, &[flags])
}

/// A compare of a result with zero goes, if every reader's condition allows it.
fn test_result(e: &mut Editor<'_>, compare: Inst) -> Option<()> {
    let result = Some(e[compare].reg(0)).filter(|_| e[compare].imm(1).is_zero())?;
    let producer = within_reach(e, compare).find(|&inst| inst == e.def(result))?;
    let (_, setting) = SETTING.into_iter().find(|(plain, _)| *plain == name(e, producer))?;
    let (old, readers) = (e[compare].defs[0], users(e, e[compare].defs[0])?);
    readers.iter().try_for_each(|&reader| on_result(&e[reader], old, old).map(drop))?;
    e.position = Position::Before(producer);
    let [value, flags] =
        build(e, setting, [e.width(result), 4], e[producer].operands.clone(), None);
    for reader in readers {
        e.position = Position::Before(reader);
        e.rebuild(reader, on_result(&e[reader], old, flags)?);
    }
    e.erase(compare);
    e.finish(producer, &[value])
}

/// `reader` with the flags `new` in place of `old`, and the condition just before them to match.
fn on_result(reader: &InstData, old: Reg, new: Reg) -> Option<InstData> {
    let place = reader.operands.iter().position(|operand| operand.as_reg() == Some(old))?;
    let condition = reader.operands[place.checked_sub(1)?].as_imm()?.saturating_u32();
    let (_, wanted) =
        ON_RESULT.iter().find(|(known, _)| *known == CONDITIONS[condition as usize])?;
    let number = CONDITIONS.iter().position(|condition| condition == wanted)?;
    let mut data = reader.clone();
    (data.operands[place - 1], data.operands[place]) =
        (Bits::new(8, number as u64).into(), new.into());
    Some(data)
}
