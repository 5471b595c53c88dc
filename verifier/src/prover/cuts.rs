//! The proof by induction over pairs of cuts, which the [module above](super) describes.
//!
//! Pairs are visited in the old side's order, each once all that comes before it has arrived. A state
//! that arrives at a pair which was visited must be an instance of its pattern. If it is not, the
//! pattern is widened, and all that was done since that visit is thrown away and done again.

use super::compare::{Check, Comparison, Subject, compare};
use super::flow::{Exit, Point, Program, walk};
use super::imitation::run_in_step;
use super::leader::Leader;
use super::oracle::{Claim, Finding, Premise};
use super::pattern::{Joint, Shape};
use super::trace::{Cause, Gap, Moment};
use super::{Run, Side, State, World, guess, sweep};
use crate::Reason;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How often one pattern may be widened.
const MAX_WIDENINGS: u32 = 200;
/// A value that is shifted in each turn would lose its known bits one at a time.
const WIDENINGS_WITH_BITS: u32 = 5;

type Pair = [Point; 2];

/// Where to cut. Only a hint.
#[derive(Default)]
pub(crate) struct Cuts {
    points: [FxHashSet<Point>; 2],
    /// `None` if any two may be a pair.
    pairs: Option<FxHashSet<Pair>>,
    /// Whether to keep the bits that are the same on each way to a cut.
    pub keeps_bits: bool,
    /// And those that stay the same round a loop, which takes more turns.
    pub keeps_bits_in_loops: bool,
}

/// Why there is no proof.
pub(crate) enum Failure {
    Gap(Gap),
    /// With the solver's reason, if it gave up.
    Unproved(Box<Check>, Option<Reason>),
}

struct Visit {
    pair: Pair,
    /// What came before the visit, as one.
    base: Joint,
    pattern: Joint,
    arrivals: Vec<Arrival>,
    /// How many checks there were before it.
    checks: usize,
}

struct Arrival {
    joint: Joint,
    /// How many visits there were when it came.
    after: usize,
}

struct Induction<'a> {
    world: &'a World<'a>,
    programs: &'a [Program<'a>; 2],
    cuts: &'a Cuts,
    visits: Vec<Visit>,
    visited: FxHashMap<Pair, usize>,
    /// By the ranks of the pair.
    pending: BTreeMap<([usize; 2], Pair), Vec<Arrival>>,
    /// For each pair that is come back to, with how often it was widened.
    shapes: FxHashMap<Pair, (Shape, u32)>,
    checks: Vec<Check>,
}

impl Cuts {
    /// Any point of the old side may go with any of the new.
    pub fn unpaired(points: [FxHashSet<Point>; 2]) -> Cuts {
        Cuts { points, ..Cuts::default() }
    }

    pub fn paired(pairs: impl IntoIterator<Item = Pair>) -> Cuts {
        let pairs = FxHashSet::from_iter(pairs);
        Cuts {
            points: [0, 1].map(|side| pairs.iter().map(|it| it[side]).collect()),
            pairs: Some(pairs),
            ..Cuts::default()
        }
    }
}

/// Whether the second of `programs` refines the first, from their entries on.
pub(crate) fn prove<'a>(
    world: &'a World<'a>,
    programs: &'a [Program<'a>; 2],
    cuts: &'a Cuts,
) -> Result<(), Failure> {
    let (visits, visited, pending, shapes, checks) = Default::default();
    let mut induction =
        Induction { world, programs, cuts, visits, visited, pending, shapes, checks };
    let start =
        Joint { states: Default::default(), memory: world.memory(0), premise: Premise::default() };
    induction.leave(programs.each_ref().map(|it| it.entry), &start)?;
    while let Some(((_, pair), arrivals)) = induction.pending.pop_first() {
        induction.visit(pair, arrivals)?;
    }
    // A gap or a breach is named first, since what follows one may fail for no other cause.
    induction.checks.sort_by_key(|it| match it.subject {
        Subject::OldGap(_) | Subject::Hazard(Cause::Gap(_)) => 0,
        Subject::Hazard(Cause::Breach(_)) => 1,
        _ => 2,
    });
    induction.checks.into_iter().try_for_each(|check| {
        match world.oracle.prove(check.premise, &check.claim) {
            Finding::Holds => Ok(()),
            Finding::NotShown => {
                Err(Failure::Unproved(Box::new(check), world.oracle.limit.get().cloned()))
            }
            Finding::TooHard(reason) => Err(Failure::Unproved(Box::new(check), Some(reason))),
        }
    })
}

impl Induction<'_> {
    fn visit(&mut self, pair: Pair, mut arrivals: Vec<Arrival>) -> Result<(), Failure> {
        let world = self.world;
        let base = merge(world, &mut arrivals, self.cuts.keeps_bits)?;
        let pattern = loop {
            let Some((shape, _)) = self.shapes.get(&pair) else { break base.clone() };
            let (pattern, mut entry) = (shape.pattern(world, &base), base.clone());
            if shape.admits(world, &base, &mut entry) {
                break pattern;
            }
            self.widen(pair, &[&base, &pattern, &entry])?;
        };
        self.visited.insert(pair, self.visits.len());
        self.visits.push(Visit {
            pair,
            base,
            pattern: pattern.clone(),
            arrivals,
            checks: self.checks.len(),
        });
        self.leave(pair, &pattern)
    }

    fn widen(&mut self, pair: Pair, joints: &[&Joint; 3]) -> Result<(), Failure> {
        let (shape, count) = self.shapes.entry(pair).or_default();
        let keeps_bits = self.cuts.keeps_bits_in_loops && *count < WIDENINGS_WITH_BITS;
        let mut wider = guess::generalize(self.world, joints, keeps_bits);
        guess::drop_junk(&mut wider);
        (*shape, *count) = (wider, *count + 1);
        if *count > MAX_WIDENINGS { Err(Failure::Gap(Gap::Loop)) } else { Ok(()) }
    }

    /// Runs both sides from a pair to the next ones.
    fn leave(&mut self, pair: Pair, start: &Joint) -> Result<(), Failure> {
        let (world, cuts) = (self.world, self.cuts);
        world.next_region();
        let is_cut = |side: Side, point: Point| cuts.points[side as usize].contains(&point);
        let (leader, [old, new]) =
            run_in_step(world, self.programs, pair, start, &is_cut, &mut self.checks);
        if world.is_spent() {
            // Past a gap of the old side, nothing leads the new one.
            let gap = self
                .checks
                .drain(..)
                .find(|it| matches!(it.subject, Subject::OldGap(Gap::Unmodelled(_))));
            return Err(
                gap.map_or(Failure::Gap(Gap::TooLarge), |it| Failure::Unproved(Box::new(it), None))
            );
        }
        let mut comparison = Comparison { world, old: &leader, checks: &mut self.checks };
        let is_pair = |pair: &Pair| cuts.pairs.as_ref().is_none_or(|all| all.contains(pair));
        let joints = Vec::from_iter(old.iter().flat_map(|it| comparison.arrive(it, &new, is_pair)));
        let mut stale = Vec::new();
        for (pair, mut joint) in joints {
            if world.strategy.sweeps {
                sweep::sweep(world, start, &mut joint);
            }
            let Some(&index) = self.visited.get(&pair) else {
                self.defer(pair, Arrival { joint, after: self.visits.len() });
                continue;
            };
            let (Visit { base, pattern, .. }, none) = (&self.visits[index], Shape::default());
            let shape = self.shapes.get(&pair).map_or(&none, |it| &it.0);
            if !stale.contains(&index) && !shape.admits(world, base, &mut joint) {
                let (base, pattern) = (base.clone(), pattern.clone());
                self.widen(pair, &[&base, &pattern, &joint])?;
                stale.push(index);
            }
        }
        stale.into_iter().min().into_iter().for_each(|index| self.undo(index));
        Ok(())
    }

    fn defer(&mut self, pair: Pair, arrival: Arrival) {
        let ranks = [0, 1].map(|side| self.programs[side].language.rank(pair[side]));
        self.pending.entry((ranks, pair)).or_default().push(arrival);
    }

    /// Goes back to just before the visit with this index.
    fn undo(&mut self, index: usize) {
        self.checks.truncate(self.visits[index].checks);
        self.pending.retain(|_, arrivals| {
            arrivals.retain(|it| it.after <= index);
            !arrivals.is_empty()
        });
        for Visit { pair, arrivals, .. } in self.visits.split_off(index) {
            self.visited.remove(&pair);
            arrivals.into_iter().filter(|it| it.after <= index).for_each(|it| self.defer(pair, it));
        }
    }
}

/// A pattern of which each arrival is an instance.
fn merge(world: &World<'_>, arrivals: &mut [Arrival], keeps_bits: bool) -> Result<Joint, Failure> {
    if let [only] = arrivals {
        return Ok(only.joint.clone());
    }
    let premises = arrivals.iter().map(|it| it.joint.premise);
    let premise = premises.reduce(|a, b| world.oracle.common(a, b)).unwrap_or_default();
    let base = Joint { premise, ..arrivals[0].joint.clone() };
    let others = arrivals[1..].iter().map(|it| &it.joint);
    let all = Vec::from_iter([&base].into_iter().chain(others));
    let mut shape = guess::generalize(world, &all, keeps_bits);
    guess::drop_junk(&mut shape);
    let fits = arrivals.iter_mut().all(|it| shape.admits(world, &base, &mut it.joint));
    fits.then(|| shape.pattern(world, &base)).ok_or(Failure::Gap(Gap::Loop))
}

/// Runs both sides as far as their cuts, and adds what it takes for the new run to refine the old.
pub(super) fn run_both<'a>(
    world: &'a World<'a>,
    programs: &[Program<'_>; 2],
    pair: Pair,
    start: &Joint,
    is_cut: &dyn Fn(Side, Point) -> bool,
    checks: &mut Vec<Check>,
) -> (Leader<'a>, [Vec<Exit>; 2]) {
    let go = |run: Run<'_>| {
        let (side, index) = (run.side(), run.side() as usize);
        let from: (Point, State) = (pair[index], start.states[index].clone());
        (walk(&*programs[index].language, &run, from, &|it| is_cut(side, it)), run.finish())
    };
    let (old, trace) = go(Run::new(world, None, start.memory));
    let leader = Leader::new(world, start.premise, trace);
    let (new, trace) = go(Run::new(world, Some(&leader), start.memory));
    compare(world, &leader, &trace, checks);
    (leader, [old, new])
}

impl Comparison<'_, '_> {
    /// The ways in which the new side arrives with `old`. It must take one of them.
    fn arrive(
        &mut self,
        old: &Exit,
        new: &[Exit],
        is_pair: impl Fn(&Pair) -> bool,
    ) -> Vec<(Pair, Joint)> {
        let (World { terms, oracle, .. }, path) = (self.world, old.path);
        let at = Moment { when: path.when, events: path.events, epoch: path.epoch, site: old.site };
        let is_abreast = |it: &&Exit| (it.path.events, it.path.epoch) == (at.events, at.epoch);
        let new =
            Vec::from_iter(new.iter().filter(is_abreast).filter(|it| is_pair(&[old.to, it.to])));
        let guards = Vec::from_iter(new.iter().map(|it| it.path.when));
        let mut joints = Vec::new();
        let mut taken = Vec::new();
        for new in oracle.meeting(at.when, &guards).into_iter().map(|it| new[it]) {
            let both = Moment { when: terms.and(at.when, new.path.when), site: new.site, ..at };
            let apart =
                Claim { holds: terms.not(both.when), old: vec![at.when], new: vec![new.path.when] };
            if both.when != at.when
                && guards.len() > 1
                && oracle.proves_quickly(self.old.premise(at.events), &apart)
            {
                continue;
            }
            taken.push(new.path.when);
            self.memory(both, None, [path.memory, new.path.memory]);
            // The new side's bytes refine the old side's, and so may stand for both.
            let (states, memory) = ([old.state.clone(), new.state.clone()], new.path.memory);
            joints.push((
                [old.to, new.to],
                Joint { states, memory, premise: self.old.premise_at(both) },
            ));
        }
        self.require(
            (Side::Old, at),
            Subject::Arrival,
            terms.any(taken.iter().copied()),
            [vec![at.when], taken],
        );
        joints
    }
}
