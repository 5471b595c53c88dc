//! Finds that an earlier rule applies wherever a later one would. In doubt it says no.

use super::instance::{Instance, origin, world};
use super::typing::{Typing, accesses_memory, gives_float, instructions};
use crate::prover::Unknowns;
use crate::solver::{Answer, Solver};
use crate::term::{Term, Terms};
use lockstep_codegen::rules::{Guard, InstNode, NodeId, NodeKind, Phase, Rule, WidthSource};
use lockstep_ir::mir::{Opcode, OperandKind};
use lockstep_ir::{Bits, Domain, Op};
use rustc_hash::FxHashMap;

/// Nodes of the earlier pattern, each with the node of the later one that it meets.
type Overlay = Vec<(NodeId, NodeId)>;

/// Finds the earlier rules that may hide a rule, with no look at the rest. A rule that asks for a
/// number is filed under the rarest such, and is offered only to rules that name that number.
pub(super) struct Rivals<'a> {
    rules: &'a [Rule],
    filed: FxHashMap<(&'static str, Option<Bits>), Vec<usize>>,
}

impl<'a> Rivals<'a> {
    pub fn new(rules: &'a [Rule]) -> Rivals<'a> {
        let mut counts = FxHashMap::<Bits, usize>::default();
        rules.iter().flat_map(asked_numbers).for_each(|it| *counts.entry(it).or_default() += 1);
        let mut filed = FxHashMap::<_, Vec<usize>>::default();
        for (index, rule) in rules.iter().enumerate() {
            let rarest = asked_numbers(rule).min_by_key(|number| counts[number]);
            filed.entry((rule.root_inst().opcode.name(), rarest)).or_default().push(index);
        }
        Rivals { rules, filed }
    }

    /// Those before the rule at `index`, in order.
    pub fn of(&self, index: usize) -> Vec<&'a Rule> {
        let rule = &self.rules[index];
        let numbers = (0..rule.nodes.len()).filter_map(|node| number(rule, node)).map(Some);
        let root = rule.root_inst().opcode.name();
        let lists = numbers.chain([None]).filter_map(|number| self.filed.get(&(root, number)));
        let earlier = lists.flat_map(|list| list.iter().take_while(|&&other| other < index));
        let earlier = std::collections::BTreeSet::from_iter(earlier);
        earlier.into_iter().map(|&other| &self.rules[other]).collect()
    }
}

/// The numbers that an operand of the pattern must be, by the pattern or by a guard.
fn asked_numbers(rule: &Rule) -> impl Iterator<Item = Bits> {
    let matched = instructions(rule).filter(|&(node, _)| node <= rule.root);
    let equated = rule.guards.iter().filter_map(|guard| {
        let &Guard::Holds(node) = guard else { return None };
        let NodeKind::Fold(Op::ICmp(lockstep_ir::Predicate::Eq), sides) = &rule[node].kind else {
            return None;
        };
        matches!(rule[sides[0]].kind, NodeKind::Constant).then_some(&sides[1])
    });
    let nodes = matched.flat_map(|(_, inst)| &inst.operands).chain(equated);
    nodes.filter_map(|&node| number(rule, node))
}

/// In a form that does not depend on how it was written.
fn number(rule: &Rule, node: NodeId) -> Option<Bits> {
    let NodeKind::Number(bits) = &rule[node].kind else { return None };
    Some(match rule.widths[rule[node].width].source {
        WidthSource::Fixed(width) => bits.resize_signed(width).resize_signed(128),
        _ => bits.resize_signed(128),
    })
}

pub(super) fn hides(solver: Solver<'_>, early: &Rule, late: &Rule, typings: &[&Typing]) -> bool {
    let same_time = early.phase == late.phase
        || early.phase == Phase::Combine
            && matches!(late.phase, Phase::CombineEarly | Phase::CombineLate);
    let pair = Pair { early, late };
    same_time
        && !(early.has_lanes || late.has_lanes)
        && (early.family.is_none() || early.family == late.family)
        && float_registers(early) == float_registers(late)
        && pair.overlays(early.root, late.root, Overlay::new()).iter().any(|overlay| {
            !may_be_refused(early, late.phase)
                && early.guards.iter().all(|guard| pair.repeats(guard, overlay))
                && typings.iter().all(|typing| pair.covers(solver, typing, overlay))
        })
}

/// A generic pattern matches both kinds of register, but the rule fires only on those that its
/// replacement takes: whether that has float registers at all, and whether it gives one.
fn float_registers(rule: &Rule) -> Option<[bool; 2]> {
    let is_float = |kind: &OperandKind| matches!(kind, OperandKind::Float(_));
    let has_float = instructions(rule).any(|(_, inst)| match inst.opcode {
        Opcode::Target(instr) => instr.defs.iter().chain(instr.operands).any(is_float),
        _ => false,
    });
    let result = rule[origin(rule, rule.results[0]).0].kind.as_inst();
    let is_generic = !matches!(rule.root_inst().opcode, Opcode::Target(_));
    is_generic.then(|| [has_float, has_float && result.is_some_and(gives_float)])
}

/// Whether what `rule` builds can stop it in a way that no term expresses.
fn may_be_refused(rule: &Rule, phase: Phase) -> bool {
    let is_matched = |width| rule.nodes[..=rule.root].iter().any(|node| node.width == width);
    let types_are_final = !matches!(phase, Phase::CombineEarly | Phase::Artifact | Phase::Lower);
    instructions(rule).filter(|&(node, _)| node > rule.root).any(|(_, inst)| {
        let is_generic = !matches!(inst.opcode, Opcode::Target(_));
        let has_new_type = inst
            .results
            .iter()
            .any(|&width| !is_matched(width) && rule.widths[width].source != WidthSource::Boolean);
        accesses_memory(inst) && !accesses_memory(rule.root_inst())
            || is_generic && (phase == Phase::CombinePlain || types_are_final && has_new_type)
    })
}

#[derive(Clone, Copy)]
struct Pair<'a> {
    early: &'a Rule,
    late: &'a Rule,
}

impl Pair<'_> {
    /// Each way to extend `overlay` so that the earlier node meets the later one.
    fn overlays(&self, ours: NodeId, theirs: NodeId, mut overlay: Overlay) -> Vec<Overlay> {
        let Pair { early, late } = *self;
        let is_constant = early[ours].kind.is_constant();
        if let Some(&(_, met)) = overlay.iter().find(|(node, _)| *node == ours && !is_constant) {
            return Vec::from_iter((origin(late, met) == origin(late, theirs)).then_some(overlay));
        }
        overlay.push((ours, theirs));
        match (&early[ours].kind, &late[theirs].kind) {
            (NodeKind::Value | NodeKind::Place, _) => vec![overlay],
            (NodeKind::Inst(ours), NodeKind::Inst(theirs)) => self.operands(ours, theirs, &overlay),
            (&NodeKind::Result(ours, a), &NodeKind::Result(theirs, b)) if a == b => {
                self.overlays(ours, theirs, overlay)
            }
            (_, other) => Vec::from_iter((is_constant && other.is_constant()).then_some(overlay)),
        }
    }

    fn operands(&self, ours: &InstNode, theirs: &InstNode, overlay: &Overlay) -> Vec<Overlay> {
        let alike = ours.opcode == theirs.opcode && ours.operands.len() == theirs.operands.len();
        if !alike || !theirs.flags.contains(ours.flags) {
            return Vec::new();
        }
        let commutes = match ours.opcode {
            Opcode::Op(Op::ICmp(_)) => false,
            Opcode::Op(op) => op.commuted().is_some(),
            Opcode::Target(instr) => instr.commutative,
            _ => false,
        };
        let all = |inst: &InstNode| -> Vec<NodeId> {
            inst.operands.iter().chain(&inst.predicate).chain(&inst.bits).copied().collect()
        };
        let in_order = |swapped: usize| {
            let mut others = all(theirs);
            others.swap(0, swapped);
            all(ours).into_iter().zip(others).fold(vec![overlay.clone()], |ways, (ours, theirs)| {
                ways.into_iter().flat_map(|way| self.overlays(ours, theirs, way)).take(16).collect()
            })
        };
        (0..=usize::from(commutes)).flat_map(in_order).collect()
    }

    /// Whether the earlier rule's `node` is the later one's `other`.
    fn is_same(&self, overlay: &Overlay, node: NodeId, other: NodeId) -> bool {
        let ((inst, index), wanted) = (origin(self.early, node), origin(self.late, other));
        overlay.iter().any(|&(ours, theirs)| {
            ours == node && origin(self.late, theirs) == wanted
                || ours == inst && index > 0 && (theirs, index) == wanted
        })
    }

    /// Whether the later rule has a guard on uses, symbols or legality that the earlier one has.
    fn repeats(&self, guard: &Guard, overlay: &Overlay) -> bool {
        let same = |a, b| self.is_same(overlay, a, b);
        let is_copy = |other: &Guard| match (guard, other) {
            (&Guard::OneUse(a), &Guard::OneUse(b))
            | (&Guard::Unused(a), &Guard::Unused(b))
            | (&Guard::Float(a), &Guard::Float(b))
            | (&Guard::Variable(a), &Guard::Variable(b)) => same(a, b),
            (&Guard::Reach(a, ours), &Guard::Reach(b, theirs)) => same(a, b) && ours == theirs,
            (&Guard::Disjoint(a, c), &Guard::Disjoint(b, d)) => {
                same(a, b) && same(c, d) || same(a, d) && same(c, b)
            }
            (Guard::Aligned, Guard::Aligned) => true,
            _ => false,
        };
        matches!(guard, Guard::Holds(_) | Guard::Zeros(..) | Guard::Ones(..) | Guard::SignBits(..))
            || self.late.guards.iter().any(is_copy)
    }

    fn covers(&self, solver: Solver<'_>, typing: &Typing, overlay: &Overlay) -> bool {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &world((terms, unknowns), solver, typing);
        let Some(mut late) = Instance::build(self.late, typing, &[], world) else {
            return super::constants::required(self.late).is_empty();
        };
        let applies = self.applies(&mut late, typing, overlay).unwrap_or(Term::FALSE);
        let escapes = terms.and(terms.all(late.conditions), terms.not(applies));
        solver.satisfy(terms, escapes) == Answer::Unsatisfiable
    }

    /// When the earlier rule fires on an instance of the later one.
    fn applies(&self, late: &mut Instance<'_>, typing: &Typing, overlay: &Overlay) -> Option<Term> {
        let (rule, terms) = (self.early, late.terms);
        let (mut widths, mut constants) = (Vec::new(), Vec::new());
        for &(ours, theirs) in overlay {
            widths.push((rule[ours].width, late.bits_of(self.late[theirs].width)?));
            if let (Some(a), Some(b)) =
                (rule[ours].kind.as_inst(), self.late[theirs].kind.as_inst())
            {
                for (&ours, &theirs) in a.results.iter().zip(&b.results) {
                    widths.push((ours, late.bits_of(theirs)?));
                }
            }
            if rule[ours].kind.is_constant() {
                constants.push((ours, late.value(theirs)?.bits));
            }
        }
        let typing = Typing::new(rule, typing.target, &widths, 32);
        let fits = |&(width, bits): &_| typing.resolve(rule, width) == Some(bits);
        widths.iter().all(fits).then_some(())?;
        let mut given = constants.clone();
        given.retain(|&(node, _)| matches!(rule[node].kind, NodeKind::Constant));
        let unknowns = &Unknowns::default();
        let world = &world((terms, unknowns), late.world.oracle.solver, &typing);
        let mut early = Instance::build(rule, &typing, &given, world)?;
        let mut needs = early.conditions.clone();
        for (node, met) in constants {
            needs.push(terms.equal(early.value(node)?.bits, met));
        }
        for guard in &rule.guards {
            needs.push(self.fact_follows(guard, &mut early, late, overlay)?);
        }
        Some(terms.all(needs))
    }

    /// When the later rule asks at least as much of the same analysis as `guard` does.
    fn fact_follows(
        &self,
        guard: &Guard,
        early: &mut Instance<'_>,
        late: &mut Instance<'_>,
        overlay: &Overlay,
    ) -> Option<Term> {
        let terms = early.terms;
        let mut follows = Term::FALSE;
        for other in &self.late.guards {
            if let (&Guard::Zeros(a, ours), &Guard::Zeros(b, theirs))
            | (&Guard::Ones(a, ours), &Guard::Ones(b, theirs))
            | (&Guard::SignBits(a, ours), &Guard::SignBits(b, theirs)) = (guard, other)
                && self.is_same(overlay, a, b)
            {
                let [ours, theirs] = [early.value(ours)?.bits, late.value(theirs)?.bits];
                let width = terms.width(ours).max(terms.width(theirs));
                let [ours, theirs] = [ours, theirs].map(|term| terms.resize(term, width));
                let more = match guard {
                    Guard::SignBits(..) => terms.less(theirs, ours),
                    _ => terms.is_nonzero(&terms.and(ours, terms.not(theirs))),
                };
                follows = terms.or(follows, terms.not(more));
            }
        }
        let is_fact = matches!(guard, Guard::Zeros(..) | Guard::Ones(..) | Guard::SignBits(..));
        Some(if is_fact { follows } else { Term::TRUE })
    }
}
