//! A rule's left-hand side with its unknowns chosen, as generic instructions.
//!
//! A target instruction cannot be written in IR, so rules are run backwards: it is replaced by the
//! pattern of a rule that builds it, until only generic instructions are left.

use super::TargetRules;
use super::dice::Dice;
use super::unknowns::{Hints, Unknowns};
use lockstep_codegen::rules::{InstNode, NodeId, NodeKind, Phase, Rule, WidthSource};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Op, Predicate};
use rustc_hash::FxHashMap;

/// Peepholes may build each other's patterns, so running them backwards need not end.
const MAX_INSTANCES: usize = 16;

/// A node of one of a pattern's instances.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Term {
    instance: usize,
    pub node: NodeId,
}

impl Term {
    /// Another node of the same rule.
    pub fn to(self, node: NodeId) -> Term {
        Term { node, ..self }
    }
}

pub(super) struct Pattern<'r> {
    rules: &'r TargetRules<'r>,
    /// The planted rule, then those that were run backwards.
    instances: Vec<Unknowns<'r>>,
    /// What stands in the place of a target instruction, or of a later instance's value.
    replaced: FxHashMap<Term, Term>,
}

/// What a rule's unknowns must be for it to build a term.
#[derive(Default)]
struct Fit {
    values: Vec<(NodeId, Term)>,
    hints: Hints,
}

impl<'r> Pattern<'r> {
    /// The pattern, and its root.
    pub fn new(rules: &'r TargetRules<'r>, unknowns: Unknowns<'r>) -> (Pattern<'r>, Term) {
        let root = Term { instance: 0, node: unknowns.rule.root };
        (Pattern { rules, instances: vec![unknowns], replaced: FxHashMap::default() }, root)
    }

    pub fn rule(&self, term: Term) -> &'r Rule {
        self.instances[term.instance].rule
    }

    pub fn kind(&self, term: Term) -> &'r NodeKind {
        &self.rule(term)[term.node].kind
    }

    pub fn width(&self, term: Term) -> Option<u32> {
        self.instances[term.instance].width_of(self.rule(term)[term.node].width)
    }

    pub fn constant(&self, term: Term) -> Option<Bits> {
        self.width(term).and(self.instances[term.instance].value(term.node))
    }

    /// The width of an instruction's lanes, if it states one.
    pub fn lane(&self, term: Term) -> Option<u32> {
        self.instances[term.instance].width_of(self.kind(term).as_inst()?.lane?)
    }

    pub fn comparison(&self, predicate: Term) -> Option<Op> {
        let index = self.constant(predicate)?.saturating_u32() as usize;
        Some(Op::ICmp(Predicate::ALL[index % Predicate::ALL.len()]))
    }

    /// What to write for `term`, which is not a target instruction.
    pub fn generic(&mut self, mut term: Term, dice: &mut Dice<'_>) -> Option<Term> {
        loop {
            term = self.resolve(term);
            match self.kind(term) {
                NodeKind::Inst(InstNode { opcode: opcode @ Opcode::Target(_), .. }) => {
                    self.run_backwards(term, *opcode, dice)?
                }
                _ => return Some(term),
            }
        }
    }

    fn resolve(&self, mut term: Term) -> Term {
        while let Some(&next) = self.replaced.get(&term) {
            term = next;
        }
        term
    }

    fn run_backwards(&mut self, term: Term, opcode: Opcode, dice: &mut Dice<'_>) -> Option<()> {
        let builders =
            self.rules.builders.get(&opcode).filter(|_| self.instances.len() < MAX_INSTANCES)?;
        let start = dice.below(builders.len());
        let candidates = builders[start..].iter().chain(&builders[..start]);
        let has_lanes = self.instances[0].rule.has_lanes;
        let fitting = candidates.filter(|rule| has_lanes || !rule.has_lanes).filter_map(|&rule| {
            let mut fit = Fit::default();
            self.unify(term, rule, rule.results[0], &mut fit).then_some((rule, fit))
        });
        // The simplest rule leads soonest to generic instructions.
        let (rule, fit) =
            fitting.min_by_key(|(rule, _)| (rule.phase != Phase::Select, rule.root / 4))?;
        let root = Term { instance: self.instances.len(), node: rule.root };
        let usual = self.width(term).unwrap_or(32);
        self.instances.push(Unknowns::solve(rule, self.rules.target, usual, fit.hints, dice));
        self.replaced.insert(term, root);
        self.replaced.extend(fit.values.into_iter().map(|(node, value)| (root.to(node), value)));
        Some(())
    }

    /// Whether `node` of `rule` can be `term`. A free value or constant of ours yields to anything.
    fn unify(&self, term: Term, rule: &Rule, node: NodeId, fit: &mut Fit) -> bool {
        let term = self.resolve(term);
        fit.hints.widths.extend(self.width(term).map(|width| (rule[node].width, width)));
        match (self.kind(term), &rule[node].kind) {
            (_, NodeKind::Value) => fit.values.push((node, term)),
            (NodeKind::Value | NodeKind::Place, _) | (NodeKind::Constant, NodeKind::Number(_)) => {}
            (NodeKind::Inst(ours), NodeKind::Inst(theirs)) => {
                if let (Some(lane), Some(id)) = (self.lane(term), theirs.lane) {
                    match rule.widths[id].source {
                        WidthSource::Fixed(fixed) if fixed != lane => return false,
                        WidthSource::Computed(node) => {
                            fit.hints.constants.push((node, Bits::new(32, lane.into())))
                        }
                        _ => fit.hints.widths.push((id, lane)),
                    }
                }
                let mut operands = ours.operands.iter().zip(&theirs.operands);
                return is_form_of(ours.opcode, theirs.opcode)
                    && operands.all(|(&our, &their)| self.unify(term.to(our), rule, their, fit));
            }
            (&NodeKind::Result(ours, our_index), &NodeKind::Result(theirs, their_index)) => {
                return our_index == their_index && self.unify(term.to(ours), rule, theirs, fit);
            }
            (_, NodeKind::Number(number)) => {
                return self
                    .constant(term)
                    .is_some_and(|bits| number.resize_signed(bits.width()) == bits);
            }
            (_, theirs) => match self.constant(term) {
                Some(bits) if theirs.is_constant() => fit.hints.constants.push((node, bits)),
                _ => return false,
            },
        }
        true
    }
}

/// Whether it is the same instruction, or its form with an immediate.
fn is_form_of(form: Opcode, plain: Opcode) -> bool {
    form == plain
        || matches!((form, plain), (Opcode::Target(form), Opcode::Target(plain)) if plain.immediate_form == Some(form.name))
}
