//! Chooses the widths at which a rule is proved, and those that are only searched.
//!
//! One or two free widths are proved in every combination of the [`candidates`]. More are too many
//! for that, and get a selection. Each width is then searched at every value up to [`MAX_WIDTH`].

use super::typing::{self, Typing, free_widths, instructions, parts};
use super::{at_widths, product, proved_widths, shapes};
use lockstep_codegen::Target;
use lockstep_codegen::rules::{Node, NodeId, NodeKind, Rule, WidthId, WidthSource};
use lockstep_ir::mir::{LANE_WIDTHS, Opcode};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Concrete, MAX_WIDTH, Op};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// A selection has every combination of these.
const USUAL: [u32; 5] = [1, 8, 32, 64, 128];
/// The most combinations of narrow widths, of usual ones and of named ones in a selection.
const MAX_PRODUCT: usize = 256;
/// Up to this many combinations are all proved, however many widths they have.
const MAX_PROVED: usize = 12_000;
/// The most combinations that are gone through to find those that a rule allows or singles out.
const MAX_SCANNED: usize = 1 << 20;
/// The most combinations that are added because the rule singles them out.
const MAX_SINGLED_OUT: usize = 64;
/// How far to look for widths that can go with given ones.
const MAX_ATTEMPTS: usize = 200;
/// Of more widths than this, only the first are paired with each other.
const MAX_PAIRED: usize = 5;

/// A value for each free width.
type Combination = Vec<u32>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    Prove,
    Search,
}

pub(super) struct Plan {
    /// Narrowest first.
    pub typings: Vec<(Typing, Task)>,
    /// Whether the proofs leave out some combination of the candidates that the rule allows.
    pub is_selection: bool,
}

impl Plan {
    pub fn new(rule: &Rule) -> Plan {
        Plan::by(rule, |planner, plan| planner.add_to(plan))
    }

    /// Proves at the widths in `only`, and searches nothing.
    pub fn at(rule: &Rule, only: &[u32]) -> Plan {
        Plan::by(rule, |planner, plan| planner.add_asked(only, plan))
    }

    fn by(rule: &Rule, add: impl Fn(Planner<'_>, &mut Plan)) -> Plan {
        let (free, named) = (free_widths(rule), named_widths(rule));
        let mut plan = Plan { typings: Vec::new(), is_selection: false };
        for target in typing::targets(rule) {
            for &truth in typing::truth_widths(rule) {
                let candidates = candidates(rule, target, &named);
                let planner =
                    Planner { rule, target, truth, free: &free, named: &named, candidates };
                add(planner, &mut plan);
            }
        }
        plan.typings.sort_by_cached_key(|(typing, _)| {
            let widths = free.iter().map(|&width| typing.widths[width]);
            (widths.clone().max(), widths.sum::<u32>())
        });
        plan
    }
}

/// The widths to prove. Rules on plain bits take their target's sizes.
fn candidates(rule: &Rule, target: &Target, named: &[u32]) -> Vec<u32> {
    let mut widths = BTreeSet::new();
    if rule.phase.is_plain() {
        widths.extend(target.isa().sizes);
        widths.extend(target.isa().float_sizes.iter().filter(|_| typing::has_floats(rule)));
        if rule.has_lanes {
            widths.extend(LANE_WIDTHS.iter().chain(target.isa().vector_sizes));
        }
    } else if rule.has_lanes {
        widths.extend(shapes::WIDTHS.iter().chain(named));
    } else {
        widths.extend(proved_widths().chain(named.iter().flat_map(|bits| bits - 1..=bits + 1)));
        for (_, inst) in instructions(rule) {
            if let Opcode::Op(Op::Merge | Op::Unmerge) = inst.opcode {
                widths.extend(proved_widths().map(|bits| bits * inst.operands.len().max(2) as u32));
            }
        }
    }
    widths.range(1..=MAX_WIDTH).copied().collect()
}

fn rests_on(rule: &Rule, node: NodeId, wanted: fn(&NodeKind) -> bool) -> bool {
    parts(rule, [node]).iter().any(|&part| wanted(&rule[part].kind))
}

fn is_width(kind: &NodeKind) -> bool {
    matches!(kind, NodeKind::WidthOf(_))
}

/// The comparisons, anywhere in the rule, that widths alone decide.
fn width_tests(rule: &Rule) -> Vec<NodeId> {
    let is_test = |&node: &NodeId| {
        matches!(rule[node].kind, NodeKind::Fold(Op::ICmp(_), _))
            && rests_on(rule, node, is_width)
            && !rests_on(rule, node, |kind| matches!(kind, NodeKind::Constant))
    };
    (0..rule.nodes.len()).filter(is_test).collect()
}

/// The widths that the rule fixes, and the numbers that it tests a width with.
fn named_widths(rule: &Rule) -> Vec<u32> {
    let anywhere = Typing::new(rule, Target::all()[0], &[], 1);
    let mut numbers = parts(rule, width_tests(rule));
    numbers.retain(|&node| !rests_on(rule, node, is_width));
    let tested = numbers.iter().filter_map(|&node| rule.evaluate(&Concrete, &anywhere, node));
    let fixed = rule.widths.iter().filter_map(|width| match width.source {
        WidthSource::Fixed(bits) => Some(bits),
        _ => None,
    });
    let all = BTreeSet::from_iter(tested.map(|bits| bits.saturating_u32()).chain(fixed));
    all.range(1..=MAX_WIDTH).copied().collect()
}

/// Plans for one target and one width of the truth values that the rule builds.
struct Planner<'a> {
    rule: &'a Rule,
    target: &'static Target,
    truth: u32,
    free: &'a [WidthId],
    named: &'a [u32],
    candidates: Vec<u32>,
}

impl Planner<'_> {
    fn add_to(&self, plan: &mut Plan) {
        let (rule, mut all) = (self.rule, self.every(&self.candidates));
        if let Some(all) = &mut all {
            let count = all.len();
            all.retain(|it| shapes::is_usual(rule, &self.typing(it)));
            plan.is_selection |= all.len() < count || rule.has_lanes && !rule.phase.is_plain();
        }
        let (mut proved, mut searched) = (BTreeSet::new(), BTreeSet::new());
        match all {
            Some(all) if all.len() <= MAX_PROVED => proved.extend(all),
            all => {
                plan.is_selection = true;
                proved = self.selection();
                // There are hundreds of built-in rules, and each of their uses is validated.
                if rule.builtin {
                    searched.extend(self.pairs(true));
                } else {
                    proved.extend(self.pairs(false));
                    searched.extend(all.unwrap_or_else(|| self.pairs(true)));
                }
            }
        }
        if !rule.phase.is_plain() && !rule.has_lanes && !self.free.is_empty() {
            proved.extend(self.singled_out(&proved));
            searched.extend(self.wide());
        }
        if !rule.phase.is_plain() && rule.has_lanes {
            let long = self.every(&shapes::LONG_WIDTHS).unwrap_or_default().into_iter();
            searched.extend(long.filter(|it| shapes::is_long(rule, &self.typing(it))));
        }
        if proved.is_empty() {
            proved.extend(searched.iter().take(MAX_SINGLED_OUT).cloned());
        }
        let searched = searched.difference(&proved).map(|it| (self.typing(it), Task::Search));
        plan.typings.extend(proved.iter().map(|it| (self.typing(it), Task::Prove)).chain(searched));
    }

    fn add_asked(mut self, only: &[u32], plan: &mut Plan) {
        let mut chosen = Vec::new();
        let halves_and_doubles = only.iter().flat_map(|&bits| [bits / 2, bits, 2 * bits]);
        let wider = self.candidates.iter().copied().chain(halves_and_doubles).collect();
        for widths in [BTreeSet::from_iter(only.iter().copied()), wider] {
            self.candidates = widths.range(1..=MAX_WIDTH).copied().collect();
            let all = self.every(&self.candidates).map(|all| self.asked(all, only));
            let all = all.filter(|all| all.len() <= MAX_PROVED);
            let is_selection = all.is_none();
            chosen = all.unwrap_or_else(|| self.asked(Vec::from_iter(self.selection()), only));
            if !chosen.is_empty() {
                plan.is_selection |= is_selection;
                break;
            }
        }
        plan.typings.extend(chosen.iter().map(|it| (self.typing(it), Task::Prove)));
    }

    /// A rule with no free width is asked for if one of its values has a width in `only`.
    fn asked(&self, combinations: Vec<Combination>, only: &[u32]) -> Vec<Combination> {
        at_widths(combinations, only, |combination| {
            if !self.free.is_empty() {
                return combination.clone();
            }
            let (rule, typing) = (self.rule, self.typing(&[]));
            let is_value = |node: &&Node| matches!(node.kind, NodeKind::Value | NodeKind::Inst(_));
            let values = rule.nodes[..=rule.root].iter().filter(is_value);
            let widths = values.filter_map(|node| typing.resolve(rule, node.width));
            widths.chain([typing.leading_width(rule)]).collect()
        })
    }

    fn typing(&self, widths: &[u32]) -> Typing {
        let mut typing = Typing::new(self.rule, self.target, &[], self.truth);
        self.free.iter().zip(widths).for_each(|(&id, &bits)| typing.widths[id] = bits);
        typing
    }

    fn is_possible(&self, widths: &[u32]) -> bool {
        self.typing(widths).is_possible(self.rule)
    }

    fn fits(&self, length: usize, limit: usize) -> bool {
        length.saturating_pow(self.free.len() as u32) <= limit
    }

    /// Each possible combination of `widths`, unless there are too many to look at.
    fn every(&self, widths: &[u32]) -> Option<Vec<Combination>> {
        let lists = vec![widths.to_vec(); self.free.len()];
        self.fits(widths.len(), MAX_SCANNED)
            .then(|| product(&lists).filter(|it| self.is_possible(it)).collect())
    }

    /// The first possible combination that has the `given` widths, and `others` elsewhere.
    fn complete(&self, given: &[(usize, u32)], others: &[u32]) -> Option<Combination> {
        let mut lists = vec![others.to_vec(); self.free.len()];
        given.iter().for_each(|&(index, bits)| lists[index] = vec![bits]);
        product(&lists).take(MAX_ATTEMPTS).find(|it| self.is_possible(it))
    }

    /// Every combination of the narrowest candidates, of the usual ones, of floats' and of named
    /// ones. Then each width takes each candidate twice more: with the others as narrow as they can
    /// be, and as near to it.
    fn selection(&self) -> BTreeSet<Combination> {
        let mut chosen = BTreeSet::new();
        for list in [&self.candidates[..], &USUAL, &Format::WIDTHS, self.named] {
            let mut list = Vec::from(list);
            list.retain(|bits| self.candidates.contains(bits));
            while !self.fits(list.len(), MAX_PRODUCT) {
                list.pop();
            }
            chosen.extend(self.every(&list).into_iter().flatten());
        }
        for &bits in &self.candidates {
            let mut nearest = self.candidates.clone();
            nearest.sort_by_key(|other| other.abs_diff(bits));
            for index in 0..self.free.len() {
                let ways = [&self.candidates, &nearest];
                chosen.extend(ways.into_iter().flat_map(|it| self.complete(&[(index, bits)], it)));
            }
        }
        chosen
    }

    /// Combinations in which each two widths take each two candidates. The others are as narrow as
    /// they can be, or else `vary`, so that one combination serves several pairs.
    fn pairs(&self, vary: bool) -> Vec<Combination> {
        let count = self.free.len().min(MAX_PAIRED);
        let places = Vec::from_iter((0..count).flat_map(|b| (0..b).map(move |a| (a, b))));
        let (mut chosen, mut covered) = (Vec::new(), FxHashSet::default());
        let values = || self.candidates.iter().copied().enumerate();
        for &(a, b) in &places {
            for ((i, first), (j, second)) in values().flat_map(|x| values().map(move |y| (x, y))) {
                if covered.contains(&(a, b, first, second)) {
                    continue;
                }
                let mut others = self.candidates.clone();
                others.rotate_left(if vary { (i + j) % self.candidates.len() } else { 0 });
                if let Some(found) = self.complete(&[(a, first), (b, second)], &others) {
                    covered.extend(places.iter().map(|&(a, b)| (a, b, found[a], found[b])));
                    chosen.push(found);
                }
            }
        }
        chosen
    }

    /// Where the rule's tests of its widths come out as they do in none of the `planned`.
    fn singled_out(&self, planned: &BTreeSet<Combination>) -> Vec<Combination> {
        let (rule, tests) = (self.rule, width_tests(self.rule));
        // A width that is compared as it stands has its bounds among the candidates.
        let computes = |&node: &NodeId| !tests.contains(&node) && !is_width(&rule[node].kind);
        let mut computed = parts(rule, tests.iter().copied()).into_iter().filter(computes);
        let domains = [Vec::from_iter(1..=MAX_WIDTH), self.candidates.clone()];
        let domain = domains.into_iter().find(|it| self.fits(it.len(), MAX_SCANNED));
        let Some(domain) = domain.filter(|_| computed.any(|it| rests_on(rule, it, is_width)))
        else {
            return Vec::new();
        };
        let outcomes = |widths: &Combination| {
            let typing = self.typing(widths);
            let holds = |&test| rule.evaluate(&Concrete, &typing, test).map(|it| it.is_zero());
            Vec::from_iter(tests.iter().map(holds))
        };
        let mut seen = FxHashSet::from_iter(planned.iter().map(outcomes));
        let lists = vec![domain; self.free.len()];
        let is_new = |it: &Combination| self.is_possible(it) && seen.insert(outcomes(it));
        product(&lists).filter(is_new).take(MAX_SINGLED_OUT).collect()
    }

    /// Each width at each value that is no candidate, with the others narrow and with them near.
    /// A built-in rule gets one of those ways for each value.
    fn wide(&self) -> Vec<Combination> {
        let narrow = [&[1, 2, 8, 16, 32, 64, 128], self.named].concat();
        let mut chosen = Vec::new();
        for bits in (1..=MAX_WIDTH).filter(|bits| !self.candidates.contains(bits)) {
            let mut near = vec![bits, bits - 1, bits + 1, bits / 2, 2 * bits, bits - 2, bits + 2];
            near.retain(|&other| other <= MAX_WIDTH);
            near.extend(&narrow);
            let both = |index| [(index, &narrow), (index, &near)];
            let mut ways = Vec::from_iter((0..self.free.len()).flat_map(both));
            let most = if self.rule.builtin { 1 } else { ways.len() };
            ways.rotate_left(bits as usize % (2 * self.free.len()));
            let found =
                ways.into_iter().flat_map(|(index, it)| self.complete(&[(index, bits)], it));
            chosen.extend(found.take(most));
        }
        chosen
    }
}
