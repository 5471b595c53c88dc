//! Inputs on which a rule is seen to hold or to fail, drawn at a few widths.

use super::super::constants::{self, Pins};
use super::super::instance::{Instance, world};
use super::super::obligations::Obligations;
use super::super::plan::Plan;
use super::super::sampling::Sampler;
use super::super::search::Witness;
use super::super::typing::{Typing, free_widths, gives_float, instructions, truth_widths};
use crate::prover::Unknowns;
use crate::solver::Solver;
use crate::term::{Formula, Term, Terms};
use lockstep_codegen::rules::{InstNode, NodeId, NodeKind, Rule, amount_of};
use lockstep_ir::mir::Opcode;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain, Op};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_TYPINGS: usize = 36;
/// For all widths together.
const CASES: usize = 900;
/// Constants under which the rule holds may be rare, so this many are drawn for each that is kept.
const DRAWS: usize = 8;
const POINTS: u32 = 32;
/// A case in which the rule always holds counts this much more than one where it does by luck.
const SOUND: f32 = 16.0;

/// One choice of widths and constants.
pub(super) struct Case {
    pub typing: Typing,
    pub pins: Pins,
    /// For each input, the value of each node of the pattern that a guard can name.
    pub points: Vec<Vec<Option<Val<Bits>>>>,
    /// The points at which the rule fails, as a set of bits.
    pub bad: u32,
    /// Those at which it holds, and not just because the pattern is poison or undefined.
    pub useful: u32,
    /// The rest.
    pub idle: u32,
    /// What a useful point is worth.
    pub weight: f32,
}

pub(super) struct Examples<'a> {
    solver: Solver<'a>,
    rule: &'a Rule,
    sampler: Sampler,
    /// Later ones are only added.
    pub cases: Vec<Case>,
}

/// Whether its result may be an arbitrary choice.
pub(super) fn chooses(inst: &InstNode) -> bool {
    gives_float(inst) || matches!(inst.opcode, Opcode::Op(Op::Freeze | Op::AnyExt))
}

/// Those at which examples are drawn.
pub(super) fn widths(rule: &Rule) -> &'static [u32] {
    match free_widths(rule).len() {
        ..=1 => &[1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 64],
        2 => &[1, 2, 3, 4, 5, 8, 16, 32, 64],
        _ => &[1, 2, 4, 8, 16, 32, 64],
    }
}

/// An even spread of the combinations of [`widths`], or of those in `only`.
pub(super) fn typings(rule: &Rule, only: &[u32]) -> Vec<Typing> {
    let mut plan = Plan::at(rule, if only.is_empty() { widths(rule) } else { only });
    if plan.typings.is_empty() && only.is_empty() {
        plan = Plan::new(rule);
    }
    let stride = plan.typings.len().div_ceil(MAX_TYPINGS).max(1);
    plan.typings.into_iter().step_by(stride).map(|(typing, _)| typing).collect()
}

impl<'a> Examples<'a> {
    pub fn new(solver: Solver<'a>, rule: &'a Rule, only: &[u32]) -> Examples<'a> {
        let sampler = Sampler::new(constants::numbers(rule));
        let mut this = Examples { solver, rule, sampler, cases: Vec::new() };
        let typings = typings(rule, only);
        typings.iter().for_each(|typing| this.draw(typing, CASES / typings.len()));
        this
    }

    /// Adds a failure, and more cases at its widths if those are new.
    pub fn add(&mut self, Witness { typing, values }: Witness) {
        let free = free_widths(self.rule);
        let widths = Vec::from_iter(free.iter().map(|&it| (it, typing.widths[it])));
        let typing = Typing::new(self.rule, typing.target, &widths, truth_widths(self.rule)[0]);
        if self.cases.iter().all(|it| it.typing.combination(&free) != typing.combination(&free)) {
            self.draw(&typing, 8);
        }
        let pin = |node: NodeId| Some((node, values[node].as_ref()?.bits.clone()));
        let pins = self.constants().into_iter().filter_map(pin).collect();
        let points = vec![values];
        self.cases.push(Case { typing, pins, points, bad: 1, useful: 0, idle: 0, weight: 0.0 });
    }

    /// Those that others rest on come first.
    fn constants(&self) -> Vec<NodeId> {
        let (rule, mut all) = (self.rule, constants::required(self.rule));
        let others =
            (0..rule.root).filter(|it| rule[*it].kind == NodeKind::Constant && !all.contains(it));
        all.extend(Vec::from_iter(others));
        all
    }

    fn draw(&mut self, typing: &Typing, count: usize) {
        let (rule, nodes) = (self.rule, self.constants());
        let required = constants::required(rule).len();
        let (mut probes, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut kept: [Vec<Case>; 2] = Default::default();
        for draw in 0..if nodes.is_empty() { count.min(4) } else { count * DRAWS } {
            let Some(mut pins) = constants::draw(&mut self.sampler, rule, typing, &nodes) else {
                break;
            };
            for (node, value) in &mut pins {
                if let Some(names) = rule.widths[rule[*node].width].names {
                    *value = Bits::new(
                        value.width(),
                        ((draw + *node * (draw / names.len())) % names.len()) as u64,
                    );
                }
            }
            if !seen.insert(pins.clone()) && !nodes.is_empty() {
                continue;
            }
            let given = pins[..required].to_vec();
            let probe = probes.entry(given).or_insert_with_key(|it| self.probe(typing, it));
            let is_wanted = kept[1].len() < count / 2;
            let case =
                probe.as_ref().and_then(|it| it.run(&mut self.sampler, typing, pins, is_wanted));
            if let Some(case) = case {
                let list = &mut kept[usize::from(case.bad != 0)];
                list.extend((list.len() < count.div_ceil(2)).then_some(case));
            }
        }
        // At one or two bits, much holds by accident.
        let share = if typing.leading_width(rule) > 2 { 1.0 } else { 0.25 };
        for (cases, worth) in kept.into_iter().zip([SOUND, 1.0]) {
            let weight = share * worth / (cases.len().max(4) as f32);
            self.cases.extend(cases.into_iter().map(|case| Case { weight, ..case }));
        }
    }

    fn probe(&self, typing: &Typing, pins: &Pins) -> Option<Probe> {
        let (rule, terms, unknowns) = (self.rule, &Terms::new(), &Unknowns::default());
        let world = &world((terms, unknowns), self.solver, typing);
        let given = Vec::from_iter(pins.iter().map(|(at, it)| (*at, terms.constant(it.clone()))));
        let mut instance = Instance::build(rule, typing, &given, world)?;
        let goal = Obligations::new(&mut instance)?;
        let value = |node: NodeId| instance.results[node].as_ref()?.first().copied();
        let is_poison =
            value(rule.root).map_or(Term::FALSE, |it| terms.is_zero(terms.not(it.poison)));
        let premise = goal.refinement.premise;
        let mut outputs = vec![
            goal.fires,
            terms.and(premise, goal.refinement.likely_failure()),
            terms.and(premise, terms.not(is_poison)),
        ];
        let is_named = |node: NodeId| !rule[node].name.is_empty() && !rule[node].kind.is_constant();
        let named = Vec::from_iter((0..=rule.root).map(|it| value(it).filter(|_| is_named(it))));
        outputs.extend(named.iter().flatten().flat_map(|it| [it.bits, it.poison]));
        let (formula, variables) = terms.formula(terms.join(outputs));
        let amount = |(_, inst): (NodeId, &InstNode)| match inst.opcode {
            Opcode::Op(op) => Some(value(inst.operands[amount_of(op)?])?.bits),
            _ => None,
        };
        let amounts = Vec::from_iter(instructions(rule).filter_map(amount));
        let source = |&variable: &Term| {
            let is_it = |&node: &NodeId| {
                rule[node].kind == NodeKind::Constant
                    && value(node).is_some_and(|it| it.bits == variable)
            };
            let is_poison = goal.refinement.inputs.iter().any(|(_, it)| it.poison == variable);
            let source = match (0..rule.root).find(is_it) {
                Some(node) => Source::Constant(node),
                None if is_poison => Source::Poison,
                None if amounts.contains(&variable) => Source::Amount,
                None => Source::Value,
            };
            (source, Domain::width(terms, &variable))
        };
        let widths =
            |it: &Option<Val<Term>>| it.map(|it| [it.bits, it.poison].map(|it| terms.width(it)));
        Some(Probe {
            formula,
            inputs: variables.iter().map(source).collect(),
            named: named.iter().map(widths).collect(),
        })
    }
}

enum Source {
    Constant(NodeId),
    Poison,
    /// A value by which something is shifted. Few random ones would be small enough.
    Amount,
    Value,
}

/// The rule at some widths, as a function of its inputs.
struct Probe {
    /// Whether it fires, fails and is of use, and then the named values.
    formula: Formula,
    inputs: Vec<(Source, u32)>,
    /// The widths of each named value's bits and poison.
    named: Vec<Option<[u32; 2]>>,
}

impl Probe {
    /// `None` if the rule never fires, or if it fails and a failure is not wanted.
    fn run(
        &self,
        sampler: &mut Sampler,
        typing: &Typing,
        pins: Pins,
        wants_bad: bool,
    ) -> Option<Case> {
        let (mut points, mut sets) = (Vec::new(), [0; 3]);
        for round in 0..POINTS {
            let mut others = Vec::from_iter(pins.iter().map(|(_, value)| value.clone()));
            let input = |(source, width): &(Source, u32)| match *source {
                Source::Constant(node) => pins
                    .iter()
                    .find(|it| it.0 == node)
                    .map_or(Bits::zero(*width), |it| it.1.clone()),
                Source::Poison if round < POINTS - 4 => Bits::zero(*width),
                Source::Amount if round % 4 > 0 => {
                    Bits::new(*width, (1 + round % (*width - 1).max(1)).into())
                }
                Source::Poison | Source::Amount | Source::Value => {
                    others.push(sampler.value(*width, &others));
                    others[others.len() - 1].clone()
                }
            };
            let outputs = self.formula.evaluate(&Vec::from_iter(self.inputs.iter().map(input)));
            if outputs.bit(1) && !wants_bad {
                return None;
            }
            if outputs.bit(0) {
                let set = if outputs.bit(1) { 0 } else { 2 - usize::from(outputs.bit(2)) };
                sets[set] |= 1 << points.len();
                points.push(self.values(&outputs));
            }
        }
        let [bad, useful, idle] = sets;
        (!points.is_empty()).then(|| Case {
            typing: typing.clone(),
            pins,
            points,
            bad,
            useful,
            idle,
            weight: 0.0,
        })
    }

    fn values(&self, outputs: &Bits) -> Vec<Option<Val<Bits>>> {
        let mut next = 3;
        let mut take = |width: u32| {
            next += width;
            outputs.extract(next - width, width)
        };
        let value = |it: &Option<[u32; 2]>| {
            it.map(|[bits, poison]| Val { bits: take(bits), poison: take(poison) })
        };
        self.named.iter().map(value).collect()
    }
}
