//! How the old side comes to make the choices that the new side makes, though it runs first.
//!
//! Like occasions get one variable on both sides. If that leaves an old choice with no new one, the
//! region was only a trial: the choice becomes whatever the new side had in its place, and the region
//! is run again. The old side may choose anything, so nothing here is trusted but that each choice is one
//! value in a run, and that the new side gets a variable of its own for each of its choices.

use super::compare::Check;
use super::cuts::run_both;
use super::flow::{Exit, Point, Program};
use super::leader::Leader;
use super::pattern::Joint;
use super::{Run, Side, Site, World};
use crate::symbolic::by_matching;
use crate::term::{Term, Terms};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// What is chosen, for what subject and on which path.
pub(super) type Occasion = (u32, Term, Term);

/// It serves one region.
#[derive(Default)]
pub(super) struct Imitation {
    /// How many variables each side has taken, and those variables.
    shared: FxHashMap<Occasion, ([usize; 2], Vec<Term>)>,
    /// For each width: how many choices this run has made at a site, and those that any run has.
    made: FxHashMap<(Side, Site, u32), (usize, Vec<Term>)>,
    marks: [Vec<(u64, Term)>; 2],
    suggestions: Vec<(Term, Term)>,
    is_trial: bool,
}

impl Imitation {
    pub fn choose(&mut self, terms: &Terms, side: Side, site: Site, occasion: Occasion) -> Term {
        let (count, made) = self.made.entry((side, site, occasion.0)).or_default();
        if *count == made.len() {
            let (taken, variables) = self.shared.entry(occasion).or_default();
            let index = taken[side as usize];
            taken[side as usize] += 1;
            variables.extend((index == variables.len()).then(|| terms.variable(occasion.0)));
            made.push(variables[index]);
        }
        *count += 1;
        made[*count - 1]
    }

    /// The old choices that the new side has not made too.
    fn open(&self) -> Vec<Term> {
        let all = self.shared.values().flat_map(|([_, new], variables)| &variables[*new..]);
        let mut all = Vec::from_iter(all.copied());
        all.sort_unstable();
        all
    }

    /// Gets ready for the second run. `pairs` are old and new terms that ought to be equal.
    fn learn(
        &mut self,
        world: &World<'_>,
        open: &[Term],
        pairs: impl Iterator<Item = (Term, Term)>,
    ) {
        let terms = world.terms;
        let mut news = FxHashMap::<u64, VecDeque<Term>>::default();
        self.marks[1].iter().for_each(|&(label, it)| news.entry(label).or_default().push_back(it));
        let marked = self.marks[0].iter().filter_map(|&(label, old)| {
            Some((old, terms.resize(news.get_mut(&label)?.pop_front()?, terms.width(old))))
        });
        let pairs = Vec::from_iter(marked.chain(pairs).chain(self.suggestions.iter().copied()));
        let guesses = by_matching(terms, open, &pairs);
        let hidden = terms.variables(&guesses).into_iter().filter(|&it| !world.may_be_foreseen(it));
        let zeros = Vec::from_iter(hidden.map(|it| (it, terms.number(terms.width(it), 0))));
        let guesses = FxHashMap::from_iter(open.iter().zip(terms.substitute(&guesses, &zeros)));
        for (count, made) in self.made.values_mut() {
            *count = 0;
            made.iter_mut().for_each(|it| *it = guesses.get(it).copied().unwrap_or(*it));
        }
    }
}

impl Run<'_> {
    /// A hint that `term` is what the other side marks with `label`, the first with the first.
    pub fn mark(&self, label: u64, term: Term) {
        self.world.imitation.borrow_mut().marks[self.side() as usize].push((label, term));
    }

    /// A hint that an old term should be `guess`, if nothing on the new side says otherwise.
    pub fn suggest(&self, term: Term, guess: Term) {
        let suggestions = &mut self.world.imitation.borrow_mut().suggestions;
        suggestions.extend((self.side() == Side::Old).then_some((term, guess)));
    }

    /// The old side would have been of more use had it known what the new side has just asked.
    pub fn ask_for_second_run(&self) {
        self.world.imitation.borrow_mut().is_trial = true;
    }
}

/// As [`run_both`], after a trial if one is needed.
pub(super) fn run_in_step<'a>(
    world: &'a World<'a>,
    programs: &[Program<'_>; 2],
    pair: [Point; 2],
    start: &Joint,
    is_cut: &dyn Fn(Side, Point) -> bool,
    checks: &mut Vec<Check>,
) -> (Leader<'a>, [Vec<Exit>; 2]) {
    let count = checks.len();
    let first = run_both(world, programs, pair, start, is_cut, checks);
    let open = world.imitation.borrow().open();
    if open.is_empty() && !world.imitation.borrow().is_trial {
        return first;
    }
    let [olds, news] = &first.1;
    let memories = olds.iter().filter_map(|old| {
        let new = news.iter().find(|it| it.path.when == old.path.when)?;
        world.memories.differences([old.path.memory, new.path.memory])
    });
    let values = checks.drain(count..).filter_map(|it| it.values);
    let pairs = values.chain(memories.flatten().map(|it| it.1)).map(|[a, b]| (a.bits, b.bits));
    world.imitation.borrow_mut().learn(world, &open, pairs);
    run_both(world, programs, pair, start, is_cut, checks)
}
