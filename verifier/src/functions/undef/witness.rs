//! Proves refinement for every set that an argument may be.
//!
//! Nothing is known of a set but that it has its base and what the target picked from it. So the
//! source must match the target, or be undefined, with picks from among those.

use super::{Picks, TOO_MANY};
use crate::functions::Outcome;
use crate::functions::compare::{Obligation, Problem};
use crate::solver::{Answer, Solver};
use crate::symbolic::{Claim, by_matching};
use crate::term::{Term, Terms};
use rustc_hash::FxHashMap;

/// How many ways to pick are tried for one formula.
const MAX_WAYS: usize = 24;
const MAX_WORK: usize = 8_000_000;

type Way = Vec<(Term, Term)>;

struct Search<'a> {
    terms: &'a Terms,
    old: &'a Picks,
    new: &'a Picks,
    work: usize,
}

pub(in crate::functions) fn holds_for_every_set(
    problem: &Problem<'_>,
    solver: Solver<'_>,
) -> Outcome<()> {
    let (terms, old, new) = (problem.world.terms, &problem.source.picks, &problem.target.picks);
    let mut search = Search { terms, old, new, work: 0 };
    let frozen = search.frozen();
    let undefined = terms.substitute(&problem.source.undefined, &frozen);
    let facts = terms.all(problem.world.facts.iter().copied());
    let (mut checks, mut pairs) = (Vec::new(), Vec::new());
    for &Obligation { holds, pair } in &problem.obligations {
        let holds = terms.substitute(&[holds], &frozen)[0];
        let picks = search.picks_in(holds);
        let ways = search.ways(holds, &picks, pair);
        let mut enough = search.instances(holds, &ways)?;
        if enough.contains(&Term::TRUE) {
            continue;
        }
        for &when in &undefined {
            let mut ways = search.ways(when, &picks, None);
            ways.extend(search.ways(when, &FxHashMap::default(), None));
            enough.extend(search.instances(when, &ways)?);
        }
        checks.push(terms.implies(facts, terms.any(enough)));
        let first = [&frozen[..], &ways[0]].concat();
        pairs.extend(pair.map(|(old, new)| (terms.substitute(&[old], &first)[0], new)));
    }
    let claim = Claim {
        checks,
        old_choices: problem.goal.old_choices.clone(),
        new_choices: problem.goal.new_choices.clone(),
        pairs,
        // What is frozen has one value, whichever element of the target's is looked at.
        may_depend: &|_, variable| !old.has_freeze || !new.is_open(variable),
    };
    match claim.counterexample(solver, terms) {
        Answer::Unsatisfiable => problem.reachable(solver, &problem.run_doubts).map_or(Ok(()), Err),
        Answer::Satisfiable(_) => Err("the source was not shown to match each use".into()),
        Answer::Unknown(reason) => Err(reason),
    }
}

impl Search<'_> {
    /// For each frozen pick of the source, the next that the target froze at the same time.
    fn frozen(&self) -> Way {
        let mut theirs = self.new.variables();
        theirs.retain(|&it| !self.new.is_open(it));
        let partner = |pick: Term| {
            let ours = self.old.all[&pick];
            let is_like = |it: &Term| {
                (self.new.all[it].base, self.new.all[it].frozen_at) == (ours.base, ours.frozen_at)
            };
            (pick, theirs.iter().position(is_like).map_or(ours.base, |at| theirs.remove(at)))
        };
        self.old.variables().into_iter().filter(|&it| !self.old.is_open(it)).map(partner).collect()
    }

    fn sorted(&mut self, term: Term, side: &Picks) -> Vec<Term> {
        let mut all = self.terms.walk(&[term]);
        self.work += all.len();
        all.retain(|it| side.all.contains_key(it));
        all.sort_unstable();
        all
    }

    /// The target's, by their base.
    fn picks_in(&mut self, term: Term) -> FxHashMap<Term, Vec<Term>> {
        let mut picks = FxHashMap::<_, Vec<_>>::default();
        for pick in self.sorted(term, self.new) {
            picks.entry(self.new.all[&pick].base).or_default().push(pick);
        }
        picks
    }

    /// Ways to replace the source's picks in `term`, the likeliest first. There is at least one.
    fn ways(
        &mut self,
        term: Term,
        picks: &FxHashMap<Term, Vec<Term>>,
        pair: Option<(Term, Term)>,
    ) -> Vec<Way> {
        let ours = self.sorted(term, self.old);
        let bases = Vec::from_iter(ours.iter().map(|it| self.old.all[it].base));
        let options = Vec::from_iter(bases.iter().map(|base| match picks.get(base) {
            Some(theirs) => &theirs[..],
            None => std::slice::from_ref(base),
        }));
        let mut seen = FxHashMap::<Term, usize>::default();
        let next = |(&base, options): (&Term, &&[Term])| {
            let count = seen.entry(base).or_default();
            *count += 1;
            options[(*count - 1) % options.len()]
        };
        let mut all = vec![Vec::from_iter(bases.iter().zip(&options).map(next))];
        if let Some(pair) = pair {
            let guesses = by_matching(self.terms, &ours, &[pair]);
            let valid = |at: usize| Some(guesses[at]).filter(|it| options[at].contains(it));
            all.push((0..ours.len()).map(|at| valid(at).unwrap_or(all[0][at])).collect());
        }
        // First all picks from one set alike, then each on its own.
        let first_of = |at: usize| bases.iter().position(|&it| it == bases[at]).unwrap_or(at);
        for leaders in [Vec::from_iter((0..ours.len()).map(first_of)), (0..ours.len()).collect()] {
            for mut number in 0..MAX_WAYS {
                let mut way = Vec::new();
                for (at, &leader) in leaders.iter().enumerate() {
                    let count = options[at].len();
                    way.push(if leader < at { way[leader] } else { options[at][number % count] });
                    number /= if leader < at { 1 } else { count };
                }
                if all.len() < MAX_WAYS && !all.contains(&way) {
                    all.push(way);
                }
            }
        }
        all.dedup();
        all.into_iter().map(|way| ours.iter().copied().zip(way).collect()).collect()
    }

    /// It stops at one that is true.
    fn instances(&mut self, term: Term, ways: &[Way]) -> Outcome<Vec<Term>> {
        let (size, mut all) = (self.terms.walk(&[term]).len(), Vec::new());
        for way in ways {
            self.work += size;
            if self.work > MAX_WORK {
                return Err(TOO_MANY.into());
            }
            all.extend(self.terms.substitute(&[term], way));
            if all.last() == Some(&Term::TRUE) {
                break;
            }
        }
        Ok(all)
    }
}
