//! Takes a run through one side's blocks, from a point to the cuts that follow it.

use super::trace::{Gap, Site};
use super::{Cell, Path, Run, State, Value};
use crate::term::Term;
use cranelift_entity::EntityRef;
use lockstep_ir::graph::Graph;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// The start of a block. Each language numbers its own.
pub(crate) type Point = u32;

/// What one instruction does, for some kind of code.
pub(crate) trait Language {
    /// Executes a block, which is at least one instruction. Each path that goes on calls [`Run::go_to`].
    fn block(&self, run: &Run<'_>, point: Point, state: State);

    /// Its place in an order in which most edges go forward. Only a hint.
    fn rank(&self, point: Point) -> usize;

    /// An instruction, for a report.
    fn describe(&self, site: Site) -> String;

    /// A cell of an event or of the entry, for a report.
    fn name(&self, cell: Cell) -> String;

    /// What a replay has computed, for a report: each value with its name, and when it was.
    fn values(&self) -> Vec<(String, Value, Term)> {
        Vec::new()
    }
}

/// One side of a problem.
pub(crate) struct Program<'a> {
    pub language: Box<dyn Language + 'a>,
    pub entry: Point,
}

pub(super) struct Exit {
    pub path: Path,
    pub to: Point,
    pub state: State,
    pub site: Site,
}

impl Exit {
    /// What is common to the two conditions is kept apart, so that paths which part and meet again
    /// have the condition that they started with.
    fn merge(&mut self, run: &Run<'_>, other: Exit) {
        let terms = run.terms;
        let [ours, theirs] = [self.path.when, other.path.when].map(|it| terms.factors(it));
        let own = |all: &[_], others: &[_]| {
            terms.all(all.iter().copied().filter(|it| !others.contains(it)))
        };
        let (common, condition) =
            (ours.iter().copied().filter(|it| theirs.contains(it)), own(&theirs, &ours));
        self.path.when = terms.and(terms.all(common), terms.or(own(&ours, &theirs), condition));
        self.path.memory =
            run.world.memories.either(condition, other.path.memory, self.path.memory);
        self.state.merge(terms, condition, &other.state);
    }
}

/// Gives each arrival at a cut.
pub(super) fn walk(
    language: &dyn Language,
    run: &Run<'_>,
    (start, state): (Point, State),
    is_cut: &dyn Fn(Point) -> bool,
) -> Vec<Exit> {
    let (strategy, mut arrivals, mut count) = (run.world.strategy, Vec::new(), 0);
    let mut pending = BTreeMap::<_, Exit>::new();
    let (mut turns, mut from) = (0, language.rank(start));
    language.block(run, start, state);
    loop {
        for exit in run.exits.take() {
            let (Path { events, epoch, partial, .. }, rank) = (exit.path, language.rank(exit.to));
            let turns = turns + u32::from(rank <= from);
            count += 1;
            if partial.is_none() && is_cut(exit.to) {
                arrivals.push(exit);
                continue;
            } else if turns > strategy.turns {
                run.path.set(exit.path);
                run.abandon(Gap::Loop);
                continue;
            }
            let apart = if strategy.merges && partial.is_none() { 0 } else { count };
            match pending.entry((turns, rank, exit.to, events, epoch, apart)) {
                Entry::Occupied(mut earlier) => earlier.get_mut().merge(run, exit),
                Entry::Vacant(place) => _ = place.insert(exit),
            }
        }
        let Some((key, Exit { path, to, state, .. })) = pending.pop_first() else {
            return arrivals;
        };
        (turns, from) = (key.0, key.1);
        run.path.set(path);
        language.block(run, to, state);
    }
}

/// A rank for each block that is reached: reverse postorder, but with the blocks of each loop together.
pub(crate) fn loop_order<B: EntityRef + std::hash::Hash>(graph: &Graph<B>) -> FxHashMap<B, usize> {
    let order = graph.order();
    let position = |block: &B| graph.position(*block);
    // For each position, that of the header of the innermost loop around it.
    let mut parents: Vec<Option<usize>> = vec![None; order.len()];
    let mut outermost = Vec::from_iter(0..order.len());
    for header in (0..order.len()).rev() {
        let sources = |at: usize| graph.predecessors(order[at]).iter().filter_map(position);
        let mut pending = Vec::from_iter(sources(header).filter(|&it| it > header));
        while let Some(mut at) = pending.pop() {
            while outermost[at] != at {
                outermost[at] = outermost[outermost[at]];
                at = outermost[at];
            }
            if at > header {
                (parents[at], outermost[at]) = (Some(header), header);
                pending.extend(sources(at));
            }
        }
    }
    let mut members = vec![Vec::new(); order.len() + 1];
    (0..order.len()).rev().for_each(|at| members[parents[at].unwrap_or(order.len())].push(at));
    let (mut pending, mut ranks) = (members[order.len()].clone(), FxHashMap::default());
    while let Some(at) = pending.pop() {
        ranks.insert(order[at], ranks.len());
        pending.extend(&members[at]);
    }
    ranks
}
