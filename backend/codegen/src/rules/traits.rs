//! A quick test that rules out most rules before matching: an instruction's *traits* are a set of
//! facts about its operands, and a rule needs some of them. Traits may share a bit.

use super::{NodeId, NodeKind, Rule, key};
use crate::editor::Editor;
use lockstep_ir::mir::{InstData, Isa, Opcode, Operand};
use lockstep_ir::{Bits, Op, Predicate};

pub(super) type Traits = u128;

/// The lowest bits are the predicate, whichever way round it is.
const CONSTANT: Traits = 1 << 10;
const ZERO: Traits = 1 << 11;
const ONE: Traits = 1 << 12;
const ALL_ONES: Traits = 1 << 13;
/// Two operands are the same.
const REPEATED: Traits = 1 << 14;
const FIRST_OPCODE: usize = 15;

fn defined_by(isa: &Isa, opcode: Opcode) -> Traits {
    1 << (FIRST_OPCODE + key(isa, opcode) % (Traits::BITS as usize - FIRST_OPCODE))
}

fn of_predicate(predicate: Predicate) -> Traits {
    1 << predicate.min(predicate.swapped()) as u32
}

fn of_constant(bits: &Bits) -> Traits {
    let when = |holds: bool, bit: Traits| if holds { bit } else { 0 };
    CONSTANT
        | when(bits.is_zero(), ZERO)
        | when(bits.is_one(), ONE)
        | when(bits.is_ones(), ALL_ONES)
}

fn repeats<T>(operands: &[T], same: impl Fn(&T, &T) -> bool) -> Traits {
    let mut pairs =
        (1..operands.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    if pairs.any(|(first, second)| same(&operands[first], &operands[second])) {
        REPEATED
    } else {
        0
    }
}

pub(super) fn needed_by(isa: &Isa, rule: &Rule) -> Traits {
    let root = rule.root_inst();
    let number = |node: NodeId| {
        if let NodeKind::Number(bits) = &rule[node].kind { Some(bits) } else { None }
    };
    let operand = |&node: &NodeId| match &rule
        [if let NodeKind::Result(inst, _) = rule[node].kind { inst } else { node }]
    .kind
    {
        NodeKind::Inst(inst) => defined_by(isa, inst.opcode),
        // A number wraps, but 0, 1 and -1 stay what they are.
        NodeKind::Number(bits) => of_constant(&bits.resize_signed(bits.width() + 1)),
        kind if kind.is_constant() => CONSTANT,
        _ => 0,
    };
    let predicate = root
        .predicate
        .and_then(number)
        .and_then(|bits| Predicate::ALL.get(bits.saturating_u32() as usize));
    let own = predicate.copied().map_or(0, of_predicate) | repeats(&root.operands, |a, b| a == b);
    root.operands.iter().map(operand).fold(own, |all, one| all | one)
}

pub(super) fn of(e: &Editor<'_>, data: &InstData) -> Traits {
    // No rule is rooted at the likes of a phi or a call, which may have any number.
    if data.operands.len() > 8 {
        return Traits::MAX;
    }
    let operand = |operand: &Operand| match operand {
        Operand::Reg(reg) => {
            defined_by(e.isa, e[e.def(*reg)].opcode) | e.constant(*reg).map_or(0, of_constant)
        }
        Operand::Imm(bits) => of_constant(bits),
        _ => 0,
    };
    let all = data.operands.iter().map(operand).fold(0, |all, one| all | one);
    let predicate =
        if let Some(Op::ICmp(predicate)) = data.op() { of_predicate(predicate) } else { 0 };
    let repeated = repeats(&data.operands, |a, b| {
        let value = |operand| e.value_of(operand);
        a == b || all & CONSTANT != 0 && value(a).is_some_and(|bits| value(b) == Some(bits))
    });
    all | predicate | repeated
}
