//! Builds a matched rule's replacement. A replacement that would be ill-typed, or has an immediate
//! that cannot be encoded, makes the rule not apply.

use super::matcher::Match;
use super::validate::accesses_memory;
use super::{Guard, InstNode, NodeId, NodeKind, Phase, Rule, adapt_resize};
use crate::editor::{Build, Editor, Regs};
use crate::legalize::Action;
use lockstep_ir::mir::{
    self, Access, Inst, InstData, Opcode, Operand, OperandKind, Operands, Position, Reg, Stage,
    Type,
};
use lockstep_ir::{Op, Predicate, Shape};
use smallvec::SmallVec;

/// Rewrites `root` by `rule`, inside a step that the caller has opened.
pub(super) fn apply(rule: &Rule, e: &mut Editor<'_>, root: Inst) -> Option<()> {
    Match::each(rule, e, root, |matched, e| {
        let done = Replacement { matched, root, built: SmallVec::new() }.install(e);
        if done.is_none() {
            e.discard();
        }
        done
    })
}

struct Replacement<'m> {
    matched: &'m Match<'m>,
    root: Inst,
    built: SmallVec<[(NodeId, Regs); 4]>,
}

impl Replacement<'_> {
    fn install(&mut self, e: &mut Editor<'_>) -> Option<()> {
        let rule = self.matched.rule;
        e.position = Position::Before(self.root);
        self.move_accesses(e)?;
        let mut results = Regs::new();
        for (&old, &node) in e[self.root].defs.clone().iter().zip(&rule.results) {
            let new = self.register(e, node, e.ty(old))?;
            results.push(Some(new).filter(|&new| e.ty(new) == e.ty(old))?);
        }
        if results.is_empty() {
            self.results(e, rule.results[0], INTEGER)?;
        }
        let must_be_legal = rule.phase == Phase::CombinePlain
            || rule.guards.iter().any(|guard| matches!(guard, Guard::Legal));
        let types_are_final =
            e.stage >= Stage::Legalized && !matches!(rule.phase, Phase::Lower | Phase::Artifact);
        let acceptable = |&inst: &Inst| {
            e.action(inst) == Action::Legal || !must_be_legal && e.query(inst).fits()
        };
        if (must_be_legal || types_are_final) && !e.created().iter().all(acceptable) {
            return None;
        }
        e.finish(self.root, &results)
    }

    /// Builds accesses where the matched one is, so that none moves across a store.
    fn move_accesses(&mut self, e: &mut Editor<'_>) -> Option<()> {
        let rule = self.matched.rule;
        let Some(old) = self.matched.access(e).filter(|&old| old != self.root) else {
            // A volatile access may be selected, but never dropped or reshaped.
            return (!e[self.root].is_volatile() || rule.phase == Phase::Select).then_some(());
        };
        for node in rule.root + 1..rule.nodes.len() {
            if rule[node].kind.as_inst().is_some_and(|inst| accesses_memory(inst.opcode)) {
                if e[old].is_volatile() || !e.has_one_use(e[old].defs[0]) {
                    return None;
                }
                e.position = Position::Before(old);
                self.results(e, node, INTEGER)?;
            }
        }
        e.position = Position::Before(self.root);
        Some(())
    }

    /// `like` says what kind of value a constant, a load or a merge should be; anything else has a
    /// kind of its own.
    fn register(&mut self, e: &mut Editor<'_>, node: NodeId, like: Type) -> Option<Reg> {
        let rule = self.matched.rule;
        match rule[node].kind {
            ref kind if kind.is_constant() => {
                let bits = self.matched.value(node)?;
                Some(e.build(Opcode::Constant, resized(like, bits.width()), [bits.into()]))
            }
            NodeKind::Inst(_) if node > rule.root => Some(self.results(e, node, like)?[0]),
            NodeKind::Result(inst, index) if inst > rule.root => {
                Some(self.results(e, inst, INTEGER)?[index])
            }
            _ => self.matched.operand(e, node)?.as_reg(),
        }
    }

    fn results(&mut self, e: &mut Editor<'_>, node: NodeId, like: Type) -> Option<Regs> {
        if let Some((_, results)) = self.built.iter().find(|(built, _)| *built == node) {
            return Some(results.clone());
        }
        let results = self.build(e, self.matched.rule[node].kind.as_inst()?, like)?;
        self.built.push((node, results.clone()));
        Some(results)
    }

    fn build(&mut self, e: &mut Editor<'_>, inst: &InstNode, like: Type) -> Option<Regs> {
        let operands = self.operands(e, inst, like)?;
        let mut data = InstData { flags: inst.flags, ..InstData::new(inst.opcode, &[], operands) };
        if let Some(predicate) = inst.predicate {
            data.opcode = Op::ICmp(
                *Predicate::ALL.get(self.matched.value(predicate)?.saturating_u32() as usize)?,
            )
            .into();
        }
        if let Some(op) =
            data.op().filter(|op| matches!(op.shape(), Shape::Extend | Shape::Truncate))
        {
            let Some(adapted) =
                adapt_resize(op, e.width(data.reg(0)), self.matched.width_of(inst.results[0])?)
            else {
                return Some(Regs::from_slice(&[data.reg(0)]));
            };
            (data.opcode, data.flags) = (adapted.into(), data.flags & adapted.allowed_flags());
        }
        for (index, &width) in inst.results.iter().enumerate() {
            let kind = result_kind(e, &data, index, like);
            data.defs.push(e.new_reg(resized(kind, self.matched.width_of(width)?)));
        }
        if accesses_memory(data.opcode) {
            let access = e[self.matched.access(e)?].access?;
            let bits = inst.bits.map_or(Some(access.bytes * 8), |bits| {
                Some(self.matched.value(bits)?.saturating_u32())
            })?;
            data.access = Some(Access { bytes: bits.div_ceil(8), ..access });
        }
        let results = Regs::from_slice(&data.defs);
        mir::check_operands(e, &data).ok()?;
        e.insert(data);
        Some(results)
    }

    /// Constants come last, since one beside a pointer or a float is one too.
    fn operands(&mut self, e: &mut Editor<'_>, inst: &InstNode, like: Type) -> Option<Operands> {
        let rule = self.matched.rule;
        let mut operands: SmallVec<[Option<Operand>; 4]> = SmallVec::new();
        for (index, &node) in inst.operands.iter().enumerate() {
            operands.push(match rule[node].kind {
                NodeKind::Place => Some(self.matched.operand(e, node)?),
                _ if is_immediate(inst, index) => Some(self.matched.value(node)?.into()),
                ref kind if kind.is_constant() => None,
                _ => {
                    Some(self.register(e, node, operand_kind(e, inst.opcode, index, like))?.into())
                }
            });
        }
        let types = operands.iter().flatten().filter_map(Operand::as_reg).map(|reg| e.ty(reg));
        let beside = types.into_iter().find(|ty| !matches!(ty, Type::Scalar(_)));
        let complete = |(index, operand): (usize, Option<Operand>)| {
            let kind = match (inst.opcode, index, beside) {
                (Opcode::Op(Op::ICmp(_)), _, Some(kind))
                | (Opcode::Op(Op::Select), 1 | 2, Some(kind)) => kind,
                _ => operand_kind(e, inst.opcode, index, like),
            };
            operand.or_else(|| Some(self.register(e, inst.operands[index], kind)?.into()))
        };
        operands.into_iter().enumerate().map(complete).collect()
    }
}

/// Types that stand for their kind, whatever the width.
const INTEGER: Type = Type::Scalar(0);
const FLOAT: Type = Type::Float(0);

fn resized(kind: Type, width: u32) -> Type {
    match kind {
        Type::Pointer(_) => Type::Pointer(width),
        Type::Float(_) => Type::Float(width),
        _ => Type::Scalar(width),
    }
}

fn float_if(is_float: bool) -> Type {
    if is_float { FLOAT } else { INTEGER }
}

fn address(e: &Editor<'_>) -> Type {
    if e.stage < Stage::Plain { e.pointer_type() } else { INTEGER }
}

/// `like` is the kind that is wanted of the result.
fn operand_kind(e: &Editor<'_>, opcode: Opcode, index: usize, like: Type) -> Type {
    match (opcode, index) {
        (Opcode::Op(Op::PtrAdd | Op::PtrToInt) | Opcode::Load(_), 0) | (Opcode::Store, 1) => {
            address(e)
        }
        (Opcode::Op(Op::Select), 1 | 2) | (Opcode::Op(Op::Freeze | Op::Copy), _) => like,
        (Opcode::Op(Op::Bitcast), _) => float_if(!like.is_float()),
        (Opcode::Op(op), _) => float_if(op.shape().takes_floats()),
        (Opcode::Target(instr), _) => {
            float_if(matches!(instr.operands[index], OperandKind::Float(_)))
        }
        _ => INTEGER,
    }
}

fn result_kind(e: &Editor<'_>, data: &InstData, index: usize, like: Type) -> Type {
    match data.opcode {
        Opcode::Op(Op::PtrAdd | Op::IntToPtr) | Opcode::FrameIndex | Opcode::GlobalValue => {
            address(e)
        }
        Opcode::Op(Op::Select) => e.ty(data.reg(1)),
        Opcode::Op(Op::Freeze | Op::Copy) => e.ty(data.reg(0)),
        Opcode::Op(Op::Bitcast) => float_if(!e.ty(data.reg(0)).is_float()),
        Opcode::Op(Op::Merge) | Opcode::Load(_) | Opcode::Constant | Opcode::PoolLoad => like,
        Opcode::Op(op) => float_if(op.shape().gives_float()),
        Opcode::Target(instr) => float_if(matches!(instr.defs[index], OperandKind::Float(_))),
        _ => INTEGER,
    }
}

fn is_immediate(inst: &InstNode, index: usize) -> bool {
    match inst.opcode {
        Opcode::Op(op) => op.shape().has_immediate() && index + 1 == inst.operands.len(),
        Opcode::Target(instr) => {
            matches!(instr.operands[index], OperandKind::Imm(..) | OperandKind::Named(_))
        }
        opcode => matches!(opcode, Opcode::Constant | Opcode::PoolLoad),
    }
}
