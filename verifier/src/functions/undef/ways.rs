//! Refinement of one set by another.
//!
//! Nothing is known of a set but that it has its base and what the target picked from it. So the source
//! must match the target with picks from among those.

use super::{Picks, Undef};
use crate::prover::{Value, refines};
use crate::symbolic::by_matching;
use crate::term::{Term, Terms};
use rustc_hash::FxHashMap;

/// How many ways to pick are tried for one value.
const MAX_WAYS: usize = 24;

impl Picks {
    /// Whether the element of the target is one that the source has.
    pub fn refines(&mut self, terms: &Terms, values @ [old, new]: [Value; 2]) -> Term {
        if !matches!(self.mode, Undef::AnySet { .. }) || old == new {
            return refines(terms, &old, &new);
        }
        let [old, new] = values.map(|it| {
            let parts =
                self.renumber(terms, &[it.bits, it.poison], None, &mut FxHashMap::default());
            Value { bits: parts[0], poison: parts[1] }
        });
        let [ours, theirs] = [old, new].map(|it| self.within(terms, &[it.bits, it.poison]));
        let mut enough = Vec::new();
        for way in self.ways(terms, [&ours, &theirs], (old.bits, new.bits)) {
            let way = Vec::from_iter(ours.iter().copied().zip(way));
            let parts = terms.substitute(&[old.bits, old.poison], &way);
            enough.push(refines(terms, &Value { bits: parts[0], poison: parts[1] }, &new));
            if enough.last() == Some(&Term::TRUE) {
                break;
            }
        }
        terms.any(enough)
    }

    /// What may stand for each of the source's picks, the likeliest way first. There is at least one.
    fn ways(
        &self,
        terms: &Terms,
        [ours, theirs]: [&[Term]; 2],
        pair: (Term, Term),
    ) -> Vec<Vec<Term>> {
        let mut options = FxHashMap::<Term, Vec<Term>>::default();
        theirs.iter().for_each(|it| options.entry(self.bases[it]).or_default().push(*it));
        for (&base, ([_, count], frozen)) in self.frozen.iter().filter(|it| it.1.0[1] > 0) {
            options.entry(base).or_default().extend(&frozen[..*count]);
        }
        let bases = Vec::from_iter(ours.iter().map(|it| self.bases[it]));
        let options = Vec::from_iter(bases.iter().map(|base| match options.get(base) {
            Some(theirs) => &theirs[..],
            None => std::slice::from_ref(base),
        }));
        let (mut firsts, mut first_of, mut in_turn) =
            (FxHashMap::default(), Vec::new(), Vec::new());
        for (at, (&base, options)) in bases.iter().zip(&options).enumerate() {
            let (first, count) = firsts.entry(base).or_insert((at, 0));
            first_of.push(*first);
            in_turn.push(options[*count % options.len()]);
            *count += 1;
        }
        if options.iter().all(|it| it.len() == 1) {
            return vec![in_turn];
        }
        let guesses = by_matching(terms, ours, &[pair]);
        let valid = |at: usize| Some(guesses[at]).filter(|it| options[at].contains(it));
        let matched = (0..ours.len()).map(|at| valid(at).unwrap_or(in_turn[at])).collect();
        let mut all = vec![in_turn, matched];
        all.dedup();
        // First all picks from one set alike, then each on its own.
        for leaders in [first_of, (0..ours.len()).collect()] {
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
        all
    }
}
