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
const FIRST_OPCODE: u32 = 23;

/// For a step in Rust that wants some operand to be a constant.
pub const HAS_CONSTANT: Traits = CONSTANT as Traits;

#[inline]
fn defined_by(key: usize) -> Traits {
    1 << (FIRST_OPCODE + key as u32 % (Traits::BITS - FIRST_OPCODE))
}

fn of_predicate(predicate: Predicate) -> Facts {
    1 << predicate.min(predicate.swapped()) as u32
}

fn of_access(bits: u32) -> Facts {
    1 << (FIRST_ACCESS_SIZE + bits.trailing_zeros() % 8)
}

#[inline]
fn of_constant(bits: &Bits) -> Facts {
    CONSTANT
        | match bits.to_u64() {
            Some(0) => ZERO,
            Some(1) if bits.width() > 1 => ONE,
            Some(1) => ONE | ALL_ONES,
            Some(word) if word & 1 == 0 => 0,
            _ => {
                if bits.is_ones() {
                    ALL_ONES
                } else {
                    0
                }
            }
        }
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
        NodeKind::Inst(inst) => defined_by(key(inst.opcode)),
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
fn value_of<'f>(function: &'f Function, operand: &'f Operand) -> Option<&'f Bits> {
    operand.as_imm().or_else(|| function.constant(operand.as_reg()?))
}

pub fn of(function: &Function, data: &InstData) -> Traits {
    let operands = &data.operands[..];
    // No rule is rooted at the likes of a phi or a call, which may have any number.
    if operands.len() > 8 {
        return Traits::MAX;
    }
    let mut facts = data.access.map_or(0, |access| of_access(8 * access.bytes));
    match data.opcode {
        Opcode::Op(Op::ICmp(predicate)) => facts |= of_predicate(predicate),
        Opcode::Packed(packed) => facts |= of_packed(packed),
        _ => {}
    }
    let (mut opcodes, mut constants) = (0, 0);
    for operand in operands {
        let bits = match operand {
            &Operand::Reg(reg) => {
                opcodes |= defined_by(function.def_key(reg));
                let Some(bits) = function.constant(reg) else { continue };
                if function.ty(reg).is_vector() {
                    // Only a splat can match, and any lane speaks for it.
                    facts |= of_lane(bits, function.ty(reg).lane().width());
                }
                bits
            }
            Operand::Imm(bits) => bits,
            Operand::Mask(mask) => {
                facts |= of_mask(mask);
                continue;
            }
            _ => continue,
        };
        (facts, constants) = (facts | of_constant(bits), constants + 1);
    }
    let may_repeat = match *operands {
        [] | [_] => false,
        [Operand::Reg(a), Operand::Reg(b)] => a == b || constants == 2,
        [Operand::Reg(_), Operand::Imm(_)] => constants == 2,
        // Few rules on longer instructions ask, and matching will tell.
        _ => return opcodes | Traits::from(facts | REPEATED),
    };
    if may_repeat {
        facts |= of_repeats(function, operands);
    }
    opcodes | Traits::from(facts)
}

#[inline(never)]
fn of_repeats(function: &Function, operands: &[Operand]) -> Facts {
    repeats(operands, |a, b| match value_of(function, a) {
        Some(bits) => value_of(function, b) == Some(bits),
        None => a == b,
    })
}

#[cold]
fn of_packed(packed: Packed) -> Facts {
    if let Opcode::Op(Op::ICmp(predicate)) = packed.opcode() { of_predicate(predicate) } else { 0 }
}

#[cold]
fn of_lane(bits: &Bits, width: u32) -> Facts {
    of_constant(&bits.resize(width))
}

#[cold]
fn of_mask(mask: &[Option<u32>]) -> Facts {
    of_constant(&Packed::mask_bits(mask))
}
