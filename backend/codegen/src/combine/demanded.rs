//! Demanded bits: where an instruction ignores some bits of an operand, what only computes those
//! bits is bypassed. Everything from there down to the instruction is built anew, without flags, so
//! no other use sees a change.

use super::BOTH;
use crate::analysis::transfer::demanded_bits;
use crate::editor::Editor;
use crate::rules::Native;
use lockstep_ir::mir::{Inst, InstData, Opcode, Reg};
use lockstep_ir::{Bits, Concrete, Flags, Op};

pub(super) const STEPS: &[Native] = &[Native::new(
    "demanded-bits",
    BOTH,
    "and or shl lshr ashr trunc sext_inreg store",
    simplify_root,
)];

const DEPTH: u32 = 4;

fn simplify_root(e: &mut Editor<'_>, root: Inst) -> Option<()> {
    let simpler = if e[root].opcode == Opcode::Store {
        let value = e[root].reg(0);
        let stored = Bits::low_mask(e.width(value), e[root].access?.bytes * 8);
        let simpler = simplify(e, value, &stored, DEPTH)?;
        with_operand(&e[root], 0, simpler)
    } else {
        with_simpler_operand(e, root, &Bits::ones(e.width(e[root].defs[0])), DEPTH)?
    };
    e.rebuild(root, simpler)
}

fn second_constant(e: &Editor<'_>, inst: Inst) -> Option<Bits> {
    e.value_of(e[inst].operands.get(1)?).cloned()
}

fn with_operand(data: &InstData, index: usize, reg: Reg) -> InstData {
    let mut data = data.clone();
    (data.operands[index], data.flags) = (reg.into(), Flags::empty());
    data
}

fn with_simpler_operand(
    e: &mut Editor<'_>,
    inst: Inst,
    demanded: &Bits,
    depth: u32,
) -> Option<InstData> {
    let (op, second, count) = (e[inst].op()?, second_constant(e, inst), e[inst].operands.len());
    let simpler = |index: usize| {
        let reg = e[inst].operands[index].as_reg().filter(|&reg| e[e.def(reg)].op().is_some())?;
        let demanded =
            demanded_bits(&Concrete, op, index, e.width(reg), demanded, second.as_ref())?;
        Some((index, simplify(e, reg, &demanded, depth)?))
    };
    let (index, reg) = (0..count).find_map(simpler)?;
    Some(with_operand(&e[inst], index, reg))
}

/// A simpler value that agrees with `reg` on the `demanded` bits.
fn simplify(e: &mut Editor<'_>, reg: Reg, demanded: &Bits, depth: u32) -> Option<Reg> {
    if demanded.is_ones() || depth == 0 {
        return None;
    }
    let def = e.def(reg);
    let op = e[def].op()?;
    let first = e.look(reg).reg(0);
    let (width, second) = (demanded.width(), second_constant(e, def));
    let misses = |bits: &Bits| (demanded & bits).is_zero();
    let changes_nothing = second.as_ref().is_some_and(|constant| match op {
        Op::And => misses(&!constant),
        Op::Or | Op::Xor => misses(constant),
        Op::Add => demanded.active_bits() <= constant.trailing_zeros(),
        Op::SExtInReg => demanded.active_bits() <= constant.saturating_u32(),
        _ => false,
    });
    if changes_nothing {
        return Some(first);
    }
    if e[def].defs.len() > 1 || e.uses(reg).len() > 1 {
        return None;
    }
    if matches!(op, Op::Or | Op::Xor) && second.is_none() {
        for (kept, other) in [(0, 1), (1, 0)] {
            if misses(&!&e.known_bits(e[def].reg(other)).zeros) {
                return Some(e[def].reg(kept));
            }
        }
    }
    let simpler = if op == Op::AShr
        && second.is_some_and(|amount| misses(&Bits::high_mask(width, amount.saturating_u32())))
    {
        InstData { opcode: Op::LShr.into(), flags: Flags::empty(), ..e[def].clone() }
    } else {
        with_simpler_operand(e, def, demanded, depth - 1)?
    };
    let built = e.duplicate(simpler);
    Some(e[built].defs[0])
}
