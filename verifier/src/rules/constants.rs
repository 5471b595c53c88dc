//! The values that constants take where they cannot be left unknown: all that the guards allow if
//! those are few, which proves a rule, or else samples, which can only refute it.

use super::instance::Instance;
use super::sampling::Sampler;
use super::typing::{Typing, instructions, label, parts};
use crate::solver::{Answer, Solver};
use crate::term::{Kind, Term, Terms};
use lockstep_codegen::rules::{Bindings, Guard, NodeId, NodeKind, Rule, WidthId, WidthSource};
use lockstep_ir::{Bits, Concrete, Domain, MAX_WIDTH, Op};
use std::collections::BTreeSet;

/// The most choices for several constants together, in a family.
const MAX_CHOICES: usize = 256;
/// How many runs of allowed values the solver may be asked to find.
const MAX_RUNS: usize = 16;
/// How many times constants are drawn in the hope of meeting the guards.
const MAX_DRAWS: usize = 64;
const NUMBERS: [i64; 19] = [1, 3, 7, -1, 0, 2, 5, 6, 9, 10, 11, 12, 14, 100, 641, 1000, -2, -3, -7];
/// Multiplying or dividing unknowns that are wider than this is slow.
const EASY_WIDTH: u32 = 6;
/// And so is shifting by several unknown amounts.
const EASY_SHIFT: u32 = 33;

pub(super) type Pins = Vec<(NodeId, Bits)>;

/// A typing, with values for some constants.
struct Given<'a, V> {
    typing: &'a Typing,
    values: &'a [(NodeId, V)],
    known: &'a dyn Fn(&V) -> Option<Bits>,
}

impl<D: Domain> Bindings<D> for Given<'_, D::Value> {
    fn constant(&self, node: NodeId) -> Option<D::Value> {
        self.values.iter().find(|(at, _)| *at == node).map(|(_, value)| value.clone())
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.typing.widths[width])
    }

    fn known(&self, value: &D::Value) -> Option<Bits> {
        (self.known)(value)
    }
}

fn pinned<'a>(typing: &'a Typing, pins: &'a Pins) -> Given<'a, Bits> {
    Given { typing, values: pins, known: &|bits| Some(bits.clone()) }
}

fn conditions(rule: &Rule) -> impl Iterator<Item = NodeId> {
    rule.guards.iter().filter_map(|it| if let Guard::Holds(node) = *it { Some(node) } else { None })
}

fn constants_in(rule: &Rule, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
    let is_constant = |&node: &NodeId| matches!(rule[node].kind, NodeKind::Constant);
    parts(rule, roots).into_iter().filter(is_constant).collect()
}

/// The constants that a width, the size of an access or a loop is computed from. Those of widths
/// come first, since they may give the others theirs.
pub(super) fn required(rule: &Rule) -> Vec<NodeId> {
    let widths = rule.widths.iter().filter_map(|width| match width.source {
        WidthSource::Computed(node) => Some(node),
        _ => None,
    });
    let sizes = instructions(rule).filter_map(|(_, inst)| inst.bits);
    let loops = (0..rule.nodes.len()).filter(|&it| matches!(rule[it].kind, NodeKind::Magic(..)));
    without_repeats([constants_in(rule, widths), constants_in(rule, sizes.chain(loops))].concat())
}

/// The [`required`] ones, and those whose bits are counted, which takes a term for each bit.
pub(super) fn drawn(rule: &Rule) -> Vec<NodeId> {
    let counts = |&node: &NodeId| {
        matches!(rule[node].kind, NodeKind::Fold(Op::Ctpop | Op::Ctlz | Op::Cttz, _))
    };
    let counted = constants_in(rule, (0..rule.nodes.len()).filter(counts));
    without_repeats([required(rule), counted].concat())
}

pub(super) fn numbers(rule: &Rule) -> Vec<Bits> {
    let number = |node: &lockstep_codegen::rules::Node| match &node.kind {
        NodeKind::Number(bits) => Some(bits.clone()),
        _ => None,
    };
    rule.nodes.iter().filter_map(number).collect()
}

/// Every size that a matched access may have, if `node` is the size of one.
fn access_sizes(rule: &Rule, typing: &Typing, node: NodeId) -> Option<Vec<Bits>> {
    let (_, inst) =
        instructions(rule).find(|&(id, it)| id <= rule.root && it.bits == Some(node))?;
    let accessed = *inst.results.first().unwrap_or(&rule[inst.operands[0]].width);
    let bytes = typing.resolve(rule, accessed).unwrap_or(2 * MAX_WIDTH).div_ceil(8);
    Some((1..=bytes).map(|count| Bits::new(32, 8 * u64::from(count))).collect())
}

/// Random values for `nodes` that no guard is seen to reject.
pub(super) fn draw(
    sampler: &mut Sampler,
    rule: &Rule,
    typing: &Typing,
    nodes: &[NodeId],
) -> Option<Pins> {
    // A loop on a constant takes a long division for each of its bits.
    let loops = rule.nodes.iter().any(|node| matches!(node.kind, NodeKind::Magic(..)));
    let attempt = |_| {
        let mut pins = Pins::new();
        for &node in nodes {
            let value = match access_sizes(rule, typing, node) {
                Some(sizes) => sampler.pick(&sizes)?.clone(),
                None => {
                    let width = rule.width(&Concrete, &pinned(typing, &pins), rule[node].width)?;
                    let others = Vec::from_iter(pins.iter().map(|(_, value)| value.clone()));
                    let active = if loops && width > 64 { 16 } else { width };
                    sampler.value(active, &others).resize(width)
                }
            };
            pins.push((node, value));
        }
        let value = |node| rule.evaluate(&Concrete, &pinned(typing, &pins), node);
        let is_rejected = conditions(rule).filter_map(value).any(|it| it.is_zero());
        (!is_rejected).then_some(pins)
    };
    (0..MAX_DRAWS).find_map(attempt)
}

/// Every value that the guards may allow `node`, if they are shown to allow at most `most`.
pub(super) fn allowed(
    solver: Solver<'_>,
    rule: &Rule,
    typing: &Typing,
    pins: &Pins,
    node: NodeId,
    most: usize,
) -> Option<Vec<Bits>> {
    if let Some(sizes) = access_sizes(rule, typing, node) {
        return Some(sizes);
    }
    let Some(width) = rule.width(&Concrete, &pinned(typing, pins), rule[node].width) else {
        return Some(Vec::new());
    };
    let terms = &Terms::new();
    let constant = terms.variable(width);
    let values = pins.iter().map(|(at, value)| (*at, terms.constant(value.clone())));
    let values = Vec::from_iter(values.chain([(node, constant)]));
    let given = Given { typing, values: &values, known: &|&term| terms.value(term) };
    let holds = |condition| Some(terms.is_nonzero(&rule.evaluate(terms, &given, condition)?));
    let mut own = Vec::from_iter(conditions(rule).filter_map(holds));
    own.retain(|&condition| terms.variables(&[condition]).iter().all(|&it| it == constant));
    let allowed = terms.all(own);
    let (formula, _) = terms.formula(allowed);
    let mut found = BTreeSet::new();
    let mut seeds = special_values(width);
    for _ in 0..MAX_RUNS {
        while let Some(value) = seeds.pop() {
            if formula.evaluate(std::slice::from_ref(&value)).is_one()
                && found.insert(value.clone())
            {
                (found.len() <= most).then_some(())?;
                seeds.extend(neighbours(value));
            }
        }
        match other_value(solver, terms, allowed, constant, &found) {
            Answer::Unsatisfiable => return Some(found.into_iter().collect()),
            Answer::Satisfiable(model) => seeds.push(terms.evaluate(constant, &model)),
            Answer::Unknown(_) => break,
        }
    }
    None
}

/// As [`allowed`], but quickly, if all the values are [`special_values`].
pub(super) fn only_special(
    solver: Solver<'_>,
    instance: &Instance<'_>,
    constant: Term,
) -> Option<Vec<Bits>> {
    let (terms, mut own) = (instance.terms, instance.conditions.clone());
    own.retain(|&condition| terms.variables(&[condition]) == [constant]);
    let allowed = Some(terms.all(own)).filter(|&allowed| allowed != Term::TRUE)?;
    let (formula, _) = terms.formula(allowed);
    let is_allowed = |value: &Bits| formula.evaluate(std::slice::from_ref(value)).is_one();
    let width = terms.width(constant);
    // Neither is special, and one of them nearly always saves the rest of the work.
    let ordinary = [0x5a5a_5a5a_5a5a_5a5a, 0xa5a].map(|value| Bits::new(width, value));
    (width <= 12 || !ordinary.iter().any(is_allowed)).then_some(())?;
    let values = special_values(width).into_iter().filter(is_allowed).collect();
    (other_value(solver, terms, allowed, constant, &values) == Answer::Unsatisfiable)
        .then(|| values.into_iter().collect())
}

fn other_value(
    solver: Solver<'_>,
    terms: &Terms,
    allowed: Term,
    constant: Term,
    values: &BTreeSet<Bits>,
) -> Answer {
    let is = |value: &Bits| terms.equal(constant, terms.constant(value.clone()));
    solver.satisfy(terms, terms.and(allowed, terms.not(terms.any(values.iter().map(is)))))
}

/// For each of `constants`, the samples that [`describe_family`] states.
pub(super) fn family(rule: &Rule, typing: &Typing, constants: &[NodeId]) -> Vec<Pins> {
    let fits = |length: &usize| length.saturating_pow(constants.len() as u32) <= MAX_CHOICES;
    let most = (1..=MAX_CHOICES).rfind(fits).unwrap_or(1);
    let samples = |&node: &NodeId| {
        let own = || typing.resolve(rule, rule[node].width).map(|width| members(rule, width));
        let mut values = access_sizes(rule, typing, node).or_else(own).unwrap_or_default();
        values.truncate(most);
        values.sort_unstable();
        values.into_iter().map(|bits| (node, bits)).collect()
    };
    constants.iter().map(samples).collect()
}

pub(super) fn describe_family(rule: &Rule, constants: &[NodeId]) -> String {
    let names: Vec<String> = constants.iter().map(|&node| label(rule, node)).collect();
    let numbers = NUMBERS.map(|number| number.to_string()).join(", ");
    let extent = if names.len() > 1 { "the first few of " } else { "" };
    format!(
        "{} in {extent}{numbers}, and within 1 of 2^(W/2), 2^(W-2), 2^(W-1) or a number in the rule",
        names.join(" and ")
    )
}

fn members(rule: &Rule, width: u32) -> Vec<Bits> {
    let mut all: Vec<Bits> = NUMBERS.iter().map(|&number| Bits::from_i64(width, number)).collect();
    let powers = [width / 2, width.saturating_sub(2), width - 1];
    let named = numbers(rule).into_iter().map(|bits| bits.resize_signed(width));
    let centres = powers.into_iter().map(|bit| Bits::power_of_two(width, bit)).chain(named);
    all.extend(centres.flat_map(neighbours));
    without_repeats(all)
}

fn neighbours(centre: Bits) -> [Bits; 3] {
    [0, -1, 1].map(|offset| &centre + &Bits::from_i64(centre.width(), offset))
}

fn without_repeats<T: Clone + Eq + std::hash::Hash>(mut values: Vec<T>) -> Vec<T> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.retain(|bits| seen.insert(bits.clone()));
    values
}

/// All that many guards allow: shift amounts, and what is within 1 of a power of two or its negation.
fn special_values(width: u32) -> Vec<Bits> {
    let powers = (0..width).map(|bit| Bits::power_of_two(width, bit));
    let near = powers.flat_map(|power| [-&power, power]).flat_map(neighbours);
    without_repeats(near.chain((0..=width).map(|it| Bits::new(width, it.into()))).collect())
}

/// Those of `constants` that make `checks` hard: the ones in a wide product or quotient, or else the
/// first of several in the amounts of wide shifts. The solver splits on one amount by itself.
pub(super) fn hard(
    terms: &Terms,
    checks: &[Term],
    constants: &[(NodeId, Term)],
) -> Vec<(NodeId, Term)> {
    if constants.is_empty() {
        return Vec::new();
    }
    let (mut factors, mut amounts) = (Vec::new(), Vec::new());
    for node in terms.walk(checks).into_iter().map(|term| terms.node(term)) {
        match node.kind {
            Kind::Mul | Kind::UDiv | Kind::URem if node.width > EASY_WIDTH => {
                factors.extend(node.operands)
            }
            Kind::Shl | Kind::LShr | Kind::AShr if node.width > EASY_SHIFT => amounts.push(node[1]),
            _ => {}
        }
    }
    let [factors, amounts] = [factors, amounts].map(|operands| {
        let variables = terms.variables(&operands);
        Vec::from_iter(constants.iter().copied().filter(|(_, term)| variables.contains(term)))
    });
    if let ([], [first, _, ..]) = (&factors[..], &amounts[..]) { vec![*first] } else { factors }
}
