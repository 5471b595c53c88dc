//! A quick test that rules out most rules before matching: an instruction's *traits* are a set of
//! facts about its operands, and a rule needs some of them. Traits may share a bit.

use super::{NodeId, NodeKind, Rule};
use crate::opcodes::key;
use lockstep_ir::mir::{Function, InstData, Opcode, Operand, Packed};
use lockstep_ir::{Bits, Op, Predicate};

pub type Traits = u128;

/// The traits that are not about opcodes. The lowest bits are the predicate, whichever way round it is.
type Facts = u32;

const CONSTANT: Facts = 1 << 10;
const ZERO: Facts = 1 << 11;
const ONE: Facts = 1 << 12;
const ALL_ONES: Facts = 1 << 13;
/// Two operands are the same.
const REPEATED: Facts = 1 << 14;
const FIRST_ACCESS_SIZE: u32 = 15;
const FIRST_OPCODE: usize = 23;

#[inline]
fn defined_by(opcode: Opcode) -> Traits {
    1 << (FIRST_OPCODE + key(opcode) % (Traits::BITS as usize - FIRST_OPCODE))
}

fn of_predicate(predicate: Predicate) -> Facts {
    1 << predicate.min(predicate.swapped()) as u32
}

fn of_access(bits: u32) -> Facts {
    1 << (FIRST_ACCESS_SIZE + bits.trailing_zeros() % 8)
}

#[inline]
fn of_constant(bits: &Bits) -> Facts {
    let when = |holds: bool, bit: Facts| if holds { bit } else { 0 };
    CONSTANT
        | when(bits.is_zero(), ZERO)
        | when(bits.is_one(), ONE)
        | when(bits.is_ones(), ALL_ONES)
}

#[inline]
fn repeats<'o, T>(operands: &'o [T], same: impl Fn(&'o T, &'o T) -> bool) -> Facts {
    let has_twin = |index: usize| operands[..index].iter().any(|it| same(it, &operands[index]));
    if (1..operands.len()).any(has_twin) { REPEATED } else { 0 }
}

pub(super) fn needed_by(rule: &Rule) -> Traits {
    let root = rule.root_inst();
    let number = |node: NodeId| {
        if let NodeKind::Number(bits) = &rule[node].kind {
            Some(bits.saturating_u32())
        } else {
            None
        }
    };
    let operand = |&node: &NodeId| match &rule[rule.result_of(node).0].kind {
        NodeKind::Inst(inst) => defined_by(inst.opcode),
        // A number wraps, but 0, 1 and -1 stay what they are.
        NodeKind::Number(bits) => of_constant(&bits.resize_signed(bits.width() + 1)).into(),
        kind if kind.is_constant() => CONSTANT.into(),
        _ => 0,
    };
    let predicate =
        root.predicate.and_then(number).and_then(|index| Predicate::ALL.get(index as usize));
    let own = predicate.copied().map_or(0, of_predicate)
        | root.bits.and_then(number).map_or(0, of_access)
        | repeats(&root.operands, |a, b| a == b);
    root.operands.iter().map(operand).fold(own.into(), |all, one| all | one)
}

/// The value of an immediate, or of a register that a constant defines.
#[inline]
fn value_of<'f>(function: &'f Function, operand: &'f Operand) -> Option<&'f Bits> {
    operand.as_imm().or_else(|| function.constant(operand.as_reg()?))
}

pub fn of(function: &Function, data: &InstData) -> Traits {
    let value_of = |operand| value_of(function, operand);
    // No rule is rooted at the likes of a phi or a call, which may have any number.
    if data.operands.len() > 8 {
        return Traits::MAX;
    }
    let (mut opcodes, mut constants) = (0, 0);
    let mut facts = data.access.map_or(0, |access| of_access(8 * access.bytes));
    if let Opcode::Op(Op::ICmp(predicate)) = data.opcode.unpacked().0 {
        facts |= of_predicate(predicate);
    }
    for operand in &data.operands {
        if let Operand::Reg(reg) = *operand {
            opcodes |= defined_by(function[function.def(reg)].opcode);
        }
        if let Operand::Mask(mask) = operand {
            facts |= of_constant(&Packed::mask_bits(mask));
        }
        if let Some(bits) = value_of(operand) {
            constants += 1;
            facts |= match operand.as_reg().map(|reg| function.ty(reg)) {
                // Only a splat can match, and any lane speaks for it.
                Some(ty) if ty.is_vector() => {
                    of_constant(bits) | of_constant(&bits.resize(ty.lane().width()))
                }
                _ => of_constant(bits),
            };
        }
    }
    facts |= repeats(&data.operands, |a, b| match (a, b) {
        _ if constants > 1 && value_of(a).is_some() => value_of(a) == value_of(b),
        (Operand::Reg(a), Operand::Reg(b)) => a == b,
        (Operand::Reg(_), _) | (_, Operand::Reg(_)) => false,
        _ => a == b,
    });
    opcodes | Traits::from(facts)
}
