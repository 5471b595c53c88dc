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
    let mut data = e[root].clone();
    if data.opcode == Opcode::Store {
        let stored = Bits::low_mask(e.width(data.reg(0)), data.access?.bytes * 8);
        data.operands[0] = simplify(e, data.reg(0), &stored, DEPTH)?.into();
        return e.rebuild(root, data);
    }
    let all = Bits::ones(e.width(data.defs[0]));
    let simpler = with_simpler_operand(e, data, &all, DEPTH)?;
    e.rebuild(root, simpler)
}

fn second_constant(e: &Editor<'_>, data: &InstData) -> Option<Bits> {
    e.value_of(data.operands.get(1)?).cloned()
}

fn with_simpler_operand(
    e: &mut Editor<'_>,
    mut data: InstData,
    demanded: &Bits,
    depth: u32,
) -> Option<InstData> {
    let (op, second) = (data.op()?, second_constant(e, &data));
    let simpler = |index: usize| {
        let reg = data.operands[index].as_reg()?;
        let demanded =
            demanded_bits(&Concrete, op, index, e.width(reg), demanded, second.as_ref())?;
        Some((index, simplify(e, reg, &demanded, depth)?))
    };
    let (index, reg) = (0..data.operands.len()).find_map(simpler)?;
    (data.operands[index], data.flags) = (reg.into(), Flags::empty());
    Some(data)
}

/// A simpler value that agrees with `reg` on the `demanded` bits.
fn simplify(e: &mut Editor<'_>, reg: Reg, demanded: &Bits, depth: u32) -> Option<Reg> {
    if demanded.is_ones() || depth == 0 {
        return None;
    }
    let op = e[e.def(reg)].op()?;
    let data = e.look(reg).clone();
    let (width, second) = (demanded.width(), second_constant(e, &data));
    let misses = |bits: &Bits| (demanded & bits).is_zero();
    let changes_nothing = second.as_ref().is_some_and(|constant| match op {
        Op::And => misses(&!constant),
        Op::Or | Op::Xor => misses(constant),
        Op::Add => demanded.active_bits() <= constant.trailing_zeros(),
        Op::SExtInReg => demanded.active_bits() <= constant.saturating_u32(),
        _ => false,
    });
    if changes_nothing {
        return Some(data.reg(0));
    }
    if data.defs.len() > 1 || e.uses(reg).len() > 1 {
        return None;
    }
    if matches!(op, Op::Or | Op::Xor) && second.is_none() {
        for (kept, other) in [(0, 1), (1, 0)] {
            if misses(&!&e.known_bits(data.reg(other)).zeros) {
                return Some(data.reg(kept));
            }
        }
    }
    let simpler = if op == Op::AShr
        && second.is_some_and(|amount| misses(&Bits::high_mask(width, amount.saturating_u32())))
    {
        InstData { opcode: Op::LShr.into(), flags: Flags::empty(), ..data }
    } else {
        with_simpler_operand(e, data, demanded, depth - 1)?
    };
    let built = e.duplicate(simpler);
    Some(e[built].defs[0])
}
