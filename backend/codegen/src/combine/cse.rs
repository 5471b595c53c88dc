//! Common subexpressions: of two instructions that compute the same, the one that dominates stays,
//! with only the flags that both had.
//!
//! A twin uses the same registers, so it is looked for among the users of the least used one. Those
//! are near in memory, as the places of a large hash table are not. The table is for instructions whose
//! operands are all constants, or all used often.

use super::chains::{Chain, Chains};
use crate::editor::Editor;
use crate::step_names::RuleId;
use cranelift_entity::SecondaryMap;
use lockstep_ir::Op;
use lockstep_ir::mir::{
    Behaviour, Function, Inst, InstData, Opcode, Operand, OperandKind, Position, Use,
};
use lockstep_rules::opcodes::key;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How many candidates are looked at. Without a limit, the same expression in every arm of a switch
/// would cost quadratic time.
const CANDIDATES: usize = 12;

pub(super) struct Twins {
    is_seen: SecondaryMap<Inst, bool>,
    /// Entries go stale as operands change, so each is compared when it is found.
    by_hash: FxHashMap<u32, Chain>,
    chains: Chains,
}

/// The opcode whose one result is this opcode's first.
fn plain_form(opcode: Opcode) -> Opcode {
    match opcode {
        Opcode::Op(Op::UAddO | Op::SAddO) => Op::Add.into(),
        Opcode::Op(Op::USubO | Op::SSubO) => Op::Sub.into(),
        _ => opcode,
    }
}

fn commutes(opcode: Opcode) -> bool {
    match opcode {
        Opcode::Op(op) => op.commuted() == Some(op),
        Opcode::Target(instr) => instr.commutative,
        _ => false,
    }
}

/// Constants are cheaper to build again than to keep, and flags cannot be kept at all.
fn is_worth_sharing(data: &InstData) -> bool {
    match data.opcode {
        Opcode::Op(op) => !matches!(op, Op::Freeze | Op::AnyExt),
        Opcode::Target(instr) => {
            let implicit = instr.defs.iter().any(|kind| matches!(kind, OperandKind::Implicit(_)));
            instr.behaviour == Behaviour::Pure && !implicit && data.uses().next().is_some()
        }
        _ => false,
    }
}

impl Twins {
    pub fn new(e: &Editor<'_>) -> Twins {
        let mut is_seen = SecondaryMap::new();
        is_seen.resize(2 * e.inst_capacity());
        Twins { is_seen, by_hash: FxHashMap::default(), chains: Chains::with_capacity(0) }
    }

    /// Merges `inst` with a twin, or remembers it.
    #[inline]
    pub fn merge(&mut self, e: &mut Editor<'_>, inst: Inst) -> bool {
        is_worth_sharing(&e[inst])
            && self.find(e, inst).is_some_and(|(first, second)| {
                e.optional_step(RuleId::CSE, second, |e| merge(e, first, second))
            })
            && e.is_retired(inst)
    }

    /// `inst` and a twin that has been seen, the one that dominates first.
    fn find(&mut self, e: &Editor<'_>, inst: Inst) -> Option<(Inst, Inst)> {
        self.is_seen[inst] = true;
        let (function, mut fewest): (&Function, Option<&[Use]>) = (e, None);
        for reg in function[inst].uses().filter(|&reg| function.constant(reg).is_none()) {
            if fewest.is_none_or(|fewest| function.uses(reg).len() < fewest.len()) {
                fewest = Some(function.uses(reg));
            }
        }
        match fewest {
            Some([_]) => None,
            Some(uses) if uses.len() <= CANDIDATES => {
                let users = uses.iter().rev().map(|site| site.inst);
                users.filter(|&it| self.is_seen[it]).find_map(|other| paired(e, inst, other))
            }
            _ => {
                let chain = self.by_hash.entry(hash(e, &e[inst])).or_default();
                let pair =
                    self.chains.iter(*chain).take(CANDIDATES).find_map(|it| paired(e, inst, it));
                self.chains.push(chain, inst);
                pair
            }
        }
    }
}

#[inline(always)]
fn paired(e: &Editor<'_>, inst: Inst, other: Inst) -> Option<(Inst, Inst)> {
    let may_be = other != inst
        && (e.key(other) == e.key(inst) || e[other].defs.len() == 2 || e[inst].defs.len() == 2);
    if may_be { in_order(e, inst, other) } else { None }
}

#[inline(never)]
fn in_order(e: &Editor<'_>, inst: Inst, other: Inst) -> Option<(Inst, Inst)> {
    (!e.is_retired(other) && are_twins(e, &e[other], &e[inst])).then_some(())?;
    let dominates = |&(a, b): &(Inst, Inst)| {
        let (from, to) = (e.block_of(a), e.block_of(b));
        // A compare that is kept for another block has to leave the flags for a register.
        if from == to {
            e.sequence(a) < e.sequence(b)
        } else {
            !matches!(e[a].op(), Some(Op::ICmp(_))) && e.dominators().dominates(from, to)
        }
    };
    [(other, inst), (inst, other)].into_iter().find(dominates)
}

fn hash(e: &Editor<'_>, data: &InstData) -> u32 {
    let operand = |operand: &Operand| match (e.value_of(operand), operand) {
        (Some(bits), _) => FxBuildHasher.hash_one(!bits.word(0)),
        (None, Operand::Reg(reg)) => FxBuildHasher.hash_one(reg),
        _ => 0,
    };
    let operands = data.operands.iter().map(operand).fold(0, u64::wrapping_add);
    let opcode = (key(plain_form(data.opcode)), e.width(data.defs[0]));
    FxBuildHasher.hash_one((opcode, operands)) as u32
}

fn are_twins(e: &Editor<'_>, a: &InstData, b: &InstData) -> bool {
    let same = |order: &dyn Fn(usize) -> usize| {
        (0..a.operands.len()).all(|index| e.same(&a.operands[index], &b.operands[order(index)]))
    };
    (a.opcode == b.opcode || plain_form(a.opcode) == b.opcode || a.opcode == plain_form(b.opcode))
        && a.operands.len() == b.operands.len()
        && a.defs.iter().zip(&b.defs).all(|(&x, &y)| e.ty(x) == e.ty(y))
        && (same(&|index| index)
            || commutes(a.opcode) && same(&|index| if index < 2 { 1 - index } else { index }))
}

fn merge(e: &mut Editor<'_>, first: Inst, second: Inst) -> Option<()> {
    let (old, other) = (e[first].clone(), e[second].clone());
    e.look(old.defs[0]);
    let mut kept = first;
    let loses_flags = planted!("cse-keeps-wrap-flag", false, !other.flags.contains(old.flags));
    if loses_flags || other.defs.len() > old.defs.len() {
        let fuller = if other.defs.len() > old.defs.len() { &other } else { &old };
        e.position = Position::Before(first);
        kept = e.duplicate(InstData {
            flags: old.flags & other.flags,
            operands: old.operands.clone(),
            ..fuller.clone()
        });
        e.finish(first, &e[kept].defs.clone()[..old.defs.len()]);
    }
    e.finish(second, &e[kept].defs.clone()[..other.defs.len()])
}
