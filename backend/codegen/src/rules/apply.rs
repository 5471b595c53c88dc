//! Builds a matched rule's replacement. A replacement that would be ill-typed, or has an immediate
//! that cannot be encoded, makes the rule not apply.

mod packed;

use super::lanes::Lanes;
use super::matcher::{Match, Scratch};
use super::plan::Plan;
use super::{InstNode, NodeId, NodeKind, Phase, adapt_resize};
use crate::editor::{Build, Editor, Regs};
use crate::legality::Action;
use lockstep_ir::mir::{
    self, Access, Inst, InstData, Opcode, Operand, OperandKind, Operands, Position, Reg, Stage,
    Type,
};
use lockstep_ir::{Bits, Op, Predicate, Shape};
use lockstep_rules::opcodes::accesses_memory;
use smallvec::SmallVec;

/// Rewrites `root` by `rule`, inside a step that the caller has opened.
pub(super) fn apply(
    plan: &Plan,
    scratch: &mut Scratch,
    e: &mut Editor<'_>,
    root: Inst,
) -> Option<()> {
    Match::each(plan, scratch, e, root, |matched, e| {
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
    /// The first result, if there is one, of each node that has been built.
    built: SmallVec<[(NodeId, Option<Reg>); 4]>,
}

impl Replacement<'_> {
    fn install(&mut self, e: &mut Editor<'_>) -> Option<()> {
        let rule = self.matched.rule;
        e.position = Position::Before(self.root);
        self.move_accesses(e)?;
        let mut results = Regs::new();
        for index in 0..e[self.root].defs.len() {
            let ty = e.ty(e[self.root].defs[index]);
            let new = self.register(e, rule.results[index], self.matched.lanes.seen(ty))?;
            results.push((e.ty(new) == ty).then_some(new)?);
        }
        if results.is_empty() {
            self.built(e, rule.results[0], INTEGER)?;
        }
        if e[self.root].is_volatile() && !keeps_volatile(e, self.root) {
            return None;
        }
        let must_be_legal = self.matched.plan.must_be_legal;
        let types_are_final =
            e.stage >= Stage::Legalized && !matches!(rule.phase, Phase::Lower | Phase::Artifact);
        let acceptable = |&inst: &Inst| {
            matches!(e[inst].opcode, Opcode::Target(_))
                || e.action(inst) == Action::Legal
                || !must_be_legal && e.query(inst).fits() && !e.has_vector(&e[inst])
        };
        if (must_be_legal || types_are_final) && !e.created().iter().all(acceptable) {
            return None;
        }
        e.finish(self.root, &results)
    }

    /// Builds accesses where the matched one is, so that none moves across a store.
    fn move_accesses(&mut self, e: &mut Editor<'_>) -> Option<()> {
        let rule = self.matched.rule;
        let Some(old) = self.matched.access().filter(|&old| old != self.root) else {
            // A volatile access may be selected, but never dropped or reshaped.
            return (!e[self.root].is_volatile() || rule.phase == Phase::Select).then_some(());
        };
        for node in rule.root + 1..rule.nodes.len() {
            if rule[node].kind.as_inst().is_some_and(|inst| accesses_memory(inst.opcode)) {
                if e[old].is_volatile() || !e.has_one_use(e[old].defs[0]) {
                    return None;
                }
                e.position = Position::Before(old);
                self.built(e, node, INTEGER)?;
            }
        }
        e.position = Position::Before(self.root);
        Some(())
    }

    /// `like` says what kind of value a constant, a load or a merge should be; anything else has a
    /// kind of its own.
    #[inline]
    fn register(&mut self, e: &mut Editor<'_>, node: NodeId, like: Type) -> Option<Reg> {
        let rule = self.matched.rule;
        match rule[node].kind {
            ref kind if kind.is_constant() => self.constant(e, node, like),
            NodeKind::Undef | NodeKind::Poison => {
                let zero = Bits::zero(self.matched.width_of(rule[node].width)?);
                Some(constant(e, self.matched.lanes, like, zero))
            }
            NodeKind::Inst(_) if node > rule.root => self.built(e, node, like)?,
            NodeKind::Result(inst, index) if inst > rule.root => {
                self.built(e, inst, INTEGER)?.map(|first| e[e.def(first)].defs[index])
            }
            _ => self.matched.reg(e, node),
        }
    }

    fn constant(&self, e: &mut Editor<'_>, node: NodeId, like: Type) -> Option<Reg> {
        Some(constant(e, self.matched.lanes, like, self.matched.value(node)?))
    }

    /// Builds a node once. Gives its first result, if it has one.
    fn built(&mut self, e: &mut Editor<'_>, node: NodeId, like: Type) -> Option<Option<Reg>> {
        if let Some(&(_, first)) = self.built.iter().find(|(built, _)| *built == node) {
            return Some(first);
        }
        let inst = self.matched.rule[node].kind.as_inst()?;
        let first = match (inst.opcode, inst.lane) {
            (Opcode::Target(_), _) | (_, None) => self.build(e, inst, like)?,
            (_, Some(lane)) => Some(self.build_packed(e, inst, lane, like)?),
        };
        self.built.push((node, first));
        Some(first)
    }

    fn build(&mut self, e: &mut Editor<'_>, inst: &InstNode, like: Type) -> Option<Option<Reg>> {
        let mut data = InstData::new(inst.opcode, &[], []);
        if let Some(lane) = inst.lane {
            data.opcode = inst.opcode.with_lane(e.isa, self.matched.width_of(lane)?)?;
        }
        (data.flags, data.operands) = (inst.flags, Operands::with_capacity(inst.operands.len()));
        self.operands(e, inst, like, &mut data.operands)?;
        if let Some(predicate) = inst.predicate {
            data.opcode = self.compare(predicate)?;
        }
        if let Some(op) =
            data.op().filter(|op| matches!(op.shape(), Shape::Extend | Shape::Truncate))
        {
            let Some(adapted) = adapt_resize(
                op,
                self.matched.lanes.width(e, data.reg(0)),
                self.matched.width_of(inst.results[0])?,
            ) else {
                return Some(Some(data.reg(0)));
            };
            (data.opcode, data.flags) = (adapted.into(), data.flags & adapted.allowed_flags());
        }
        for (index, &width) in inst.results.iter().enumerate() {
            let kind = result_kind(e, &data, index, like);
            let lane = resized(kind, self.matched.width_of(width)?);
            data.defs.push(e.new_reg(self.matched.lanes.ty(lane)));
        }
        if accesses_memory(data.opcode) {
            let access = e[self.matched.access()?].access?;
            let bits = inst.bits.map_or(Some(access.bytes * 8), |bits| {
                Some(self.matched.value(bits)?.saturating_u32())
            })?;
            data.access = Some(Access { bytes: bits.div_ceil(8), ..access });
        }
        mir::operands_fit(e, &data).then_some(())?;
        let first = data.defs.first().copied();
        e.insert(data);
        Some(first)
    }

    fn compare(&self, predicate: NodeId) -> Option<Opcode> {
        let index = self.matched.value(predicate)?.saturating_u32();
        Some(Op::ICmp(*Predicate::ALL.get(index as usize)?).into())
    }

    /// Constants in registers come last, since one beside a pointer or a float is one too.
    fn operands(
        &mut self,
        e: &mut Editor<'_>,
        inst: &InstNode,
        like: Type,
        operands: &mut Operands,
    ) -> Option<()> {
        let (rule, mut has_constants) = (self.matched.rule, false);
        for (index, &node) in inst.operands.iter().enumerate() {
            operands.push(match rule[node].kind {
                NodeKind::Place => self.matched.place(e, node)?.clone(),
                ref kind if kind.is_constant() => {
                    has_constants |= !is_immediate(inst, index);
                    self.matched.value(node)?.into()
                }
                NodeKind::Value => self.matched.reg(e, node)?.into(),
                _ => self.register(e, node, operand_kind(e, inst.opcode, index, like))?.into(),
            });
        }
        if has_constants {
            put_in_registers(e, self.matched.lanes, inst, like, operands);
        }
        Some(())
    }
}

/// No proof of a rule counts its accesses, and a volatile one must stay one.
fn keeps_volatile(e: &Editor<'_>, root: Inst) -> bool {
    let is_aligned = e[root].access.is_some_and(|it| it.align >= it.bytes);
    let is_split = |&inst: &Inst| matches!(e[inst].opcode, Opcode::Target(it) if it.is_split);
    e.created().iter().filter(|&&inst| e[inst].access.is_some()).count() == 1
        && !(is_aligned && e.created().iter().any(is_split))
}

/// Builds each constant among `operands` that `inst` does not take as an immediate.
fn put_in_registers(
    e: &mut Editor<'_>,
    lanes: Lanes,
    inst: &InstNode,
    like: Type,
    operands: &mut [Operand],
) {
    let mut types = operands.iter().filter_map(Operand::as_reg).map(|reg| e.ty(reg).lane());
    let beside = types.find(|ty| !matches!(ty, Type::Scalar(_)));
    for (index, operand) in operands.iter_mut().enumerate() {
        let Some(bits) = operand.as_imm().filter(|_| !is_immediate(inst, index)) else { continue };
        let kind = match (inst.opcode, index, beside) {
            (Opcode::Op(Op::ICmp(_)), _, Some(kind))
            | (Opcode::Op(Op::Select), 1 | 2, Some(kind)) => kind,
            _ => operand_kind(e, inst.opcode, index, like),
        };
        *operand = constant(e, lanes, kind, bits.clone()).into();
    }
}

#[inline]
fn constant(e: &mut Editor<'_>, lanes: Lanes, kind: Type, lane: Bits) -> Reg {
    e.typed_bits(lanes.ty(resized(kind, lane.width())), lanes.splat(lane))
}

/// Types that stand for their kind, whatever the width. On vectors a kind is that of the lanes.
const INTEGER: Type = Type::Scalar(0);
const FLOAT: Type = Type::Float(0);

#[inline]
fn resized(kind: Type, width: u32) -> Type {
    match kind {
        Type::Pointer(_) => Type::Pointer(width),
        Type::Float(_) => Type::Float(width),
        Type::Vector { .. } if kind.width() == width => kind,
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

#[inline]
fn result_kind(e: &Editor<'_>, data: &InstData, index: usize, like: Type) -> Type {
    match data.opcode {
        Opcode::Op(Op::PtrAdd | Op::IntToPtr) | Opcode::FrameIndex | Opcode::GlobalValue => {
            address(e)
        }
        Opcode::Op(Op::Select) => e.ty(data.reg(1)).lane(),
        Opcode::Op(Op::Freeze | Op::Copy) => e.ty(data.reg(0)).lane(),
        Opcode::Op(Op::Bitcast) => float_if(!e.ty(data.reg(0)).lane().is_float()),
        Opcode::Op(Op::Merge) | Opcode::Load(_) | Opcode::Constant | Opcode::PoolLoad => like,
        Opcode::Op(op) => float_if(op.shape().gives_float()),
        Opcode::Target(instr) => float_if(matches!(instr.defs[index], OperandKind::Float(_))),
        _ => INTEGER,
    }
}

#[inline]
fn is_immediate(inst: &InstNode, index: usize) -> bool {
    match inst.opcode {
        Opcode::Op(op) => op.shape().has_immediate() && index + 1 == inst.operands.len(),
        Opcode::Target(instr) => {
            matches!(instr.operands[index], OperandKind::Imm(..) | OperandKind::Named(_))
        }
        opcode => matches!(opcode, Opcode::Constant | Opcode::PoolLoad),
    }
}
