//! All that must hold for code with no loops to refine other such code, as one claim: the two sides of
//! a step or of a rule. The client gives both their inputs, and says which results correspond.
//!
//! A counterexample is replayed by building the claim again on [pinned](Unknowns::pin) unknowns. Only
//! then is anything put into words.

use super::compare::{Check, Subject, compare};
use super::leader::Leader;
use super::oracle::Premise;
use super::state::has_no_poison;
use super::{Cause, Cell, Kind, Point, Run, Site, State, Trace, Unknowns, Value, World};
use crate::solver::{Answer, Solver};
use crate::symbolic::{Claim, by_matching, show, show_value};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::Domain;
use lockstep_ir::vector::{pack, unpack};
use std::collections::BTreeMap;

/// Where control may leave for, and when. No two of the conditions hold together.
pub(crate) type Exits = BTreeMap<Point, Term>;

pub(crate) struct Refinement<'a> {
    pub(super) terms: &'a Terms,
    unknowns: &'a Unknowns,
    /// Nothing is claimed unless it holds.
    pub premise: Term,
    obligations: Vec<Obligation>,
    /// Old and new terms that ought to be equal.
    pairs: Vec<(Term, Term)>,
    /// The choices that the old side may make to suit the new. Any other is arbitrary.
    pub old_choices: Vec<Term>,
    pub new_choices: Vec<Term>,
    /// What a counterexample shows, and makes small in this order.
    pub inputs: Vec<(String, Value)>,
    pub old_values: Vec<(String, Value)>,
    pub new_values: Vec<(String, Value)>,
}

struct Obligation {
    site: Site,
    rank: Rank,
    holds: Term,
    /// Only in a replay.
    failure: Option<Box<Failure>>,
}

/// The first that fails is reported, since the others mean little then.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Hazard,
    Event,
    Other,
}

/// The kind of fault, what it is in, and what is expected and found.
type Failure = (Difference, String, [Shown; 2]);

pub(crate) enum Shown {
    Words(String),
    Value(Value),
    /// The words whose condition holds.
    OneOf(Vec<(String, Term)>),
}

/// Has `execute` run the old side and then the new, from the same unknown memory. Gives the old trace,
/// and what it takes for the new one to refine it.
pub(crate) fn compare_runs<'a, E>(
    world: &'a World<'a>,
    mut execute: impl FnMut(&Run<'_>) -> Result<(), E>,
) -> Result<(Trace, Vec<Check>), E> {
    world.next_region();
    let mut go = |run: Run<'_>| -> Result<Trace, E> {
        execute(&run)?;
        run.show(Kind::End, 0, State::default());
        Ok(run.finish())
    };
    let (memory, mut checks) = (world.memory(0), Vec::new());
    let leader = Leader::new(world, Premise::default(), go(Run::new(world, None, memory))?);
    compare(world, &leader, &go(Run::new(world, Some(&leader), memory))?, &mut checks);
    Ok((leader.trace, checks))
}

impl<'a> Refinement<'a> {
    pub fn new(terms: &'a Terms, unknowns: &'a Unknowns) -> Refinement<'a> {
        Refinement {
            terms,
            unknowns,
            premise: Term::TRUE,
            obligations: Vec::new(),
            pairs: Vec::new(),
            old_choices: Vec::new(),
            new_choices: Vec::new(),
            inputs: Vec::new(),
            old_values: Vec::new(),
            new_values: Vec::new(),
        }
    }

    /// Whether all that was required is plainly true.
    pub fn is_trivial(&self) -> bool {
        self.obligations.is_empty()
    }

    pub fn assume(&mut self, truth: Term) {
        self.premise = self.terms.and(self.premise, truth);
    }

    /// Nothing that was required at a site need hold if one of its `excuses` does.
    pub fn excuse(&mut self, mut excuses: impl FnMut(Site) -> Vec<Term>) {
        for Obligation { site, holds, .. } in &mut self.obligations {
            *holds = self.terms.any(excuses(*site).into_iter().chain([*holds]));
        }
    }

    fn push(&mut self, site: Site, rank: Rank, holds: Term, failure: impl FnOnce() -> Failure) {
        if holds != Term::TRUE {
            let failure = self.unknowns.are_pinned().then(|| Box::new(failure()));
            self.obligations.push(Obligation { site, rank, holds, failure });
        }
    }

    /// Requires the checks of [`compare_runs`]. `describe` gives the instruction at a site.
    pub fn require_all(
        &mut self,
        world: &World<'_>,
        checks: Vec<Check>,
        describe: impl Fn(Site) -> String,
    ) {
        let terms = self.terms;
        for Check { subject, site: (_, site), premise, claim, values } in checks {
            let rank = match subject {
                Subject::Hazard(_) | Subject::Alignment => Rank::Hazard,
                Subject::Event(_) | Subject::Strength(_) => Rank::Event,
                _ => Rank::Other,
            };
            let name = |cell: Cell| match subject {
                Subject::Operand(Kind::Load(_) | Kind::Store(_), super::ADDRESS) => {
                    "the address".into()
                }
                Subject::Operand(Kind::Store(_), _) => "the value".into(),
                _ => format!("operand {}", cell.0),
            };
            let failure = || {
                let layout = world.unknowns.layout().unwrap_or_default();
                let (difference, words, shown) =
                    subject.explain(name, |it| show(&terms.evaluate(it, &layout)));
                let words = match subject {
                    Subject::Memory(..) | Subject::Event(Kind::End) => words,
                    _ => format!("{words}, in {}", describe(site)),
                };
                let value = |it: Value| match subject {
                    // Bytes are shown in the order of their addresses.
                    Subject::Memory(..) if world.layout.big_endian => Shown::Value(pack(
                        terms,
                        &Vec::from_iter(unpack(terms, &it).into_iter().rev()),
                    )),
                    _ => Shown::Value(it),
                };
                (difference, words, values.map_or(shown.map(Shown::Words), |it| it.map(value)))
            };
            let holds = terms.implies(terms.all(world.oracle.assumptions(premise)), claim.holds);
            if let Some([old, new]) = values {
                self.pairs.push((old.bits, new.bits));
                // A counterexample that needs no poison is sought first.
                if !has_no_poison(terms, &new) {
                    self.push(site, rank, terms.or(terms.is_nonzero(&new.poison), holds), failure);
                }
            }
            self.push(site, rank, holds, failure);
        }
    }

    /// For new code that is not part of a run.
    pub fn require_defined(&mut self, site: Site, undefined: Term, code: impl FnOnce() -> String) {
        self.push(site, Rank::Hazard, self.terms.not(undefined), || {
            let (difference, _, words) =
                Subject::Hazard(Cause::Undefined).explain(|_| String::new(), |_| String::new());
            (difference, code(), words.map(Shown::Words))
        });
    }

    /// Where `when` holds, each lane of the old value is poison or the same in the new one. Lanes, and
    /// their poison, are asked apart, since small questions recur.
    pub fn require_refined(
        &mut self,
        (site, when): (Site, Term),
        difference: Difference,
        values @ [old, new]: [Value; 2],
        subject: impl Fn() -> String,
    ) {
        if old == new {
            return;
        }
        let terms = self.terms;
        for (old, new) in unpack(terms, &old).into_iter().zip(unpack(terms, &new)) {
            self.pairs.push((old.bits, new.bits));
            let matters = terms.and(when, terms.not(old.poison));
            let is_same = terms.or(new.poison, terms.equal(old.bits, new.bits));
            for holds in [terms.not(new.poison), is_same] {
                let failure = || (difference, subject(), values.map(Shown::Value));
                self.push(site, Rank::Other, terms.implies(matters, holds), failure);
            }
        }
    }

    /// A side that has exits takes one of them, unless it is undefined.
    pub fn require_same_exit(
        &mut self,
        site: Site,
        exits @ [old, new]: [&Exits; 2],
        subject: impl FnOnce() -> String,
        name: impl Fn(Point) -> String,
    ) {
        let terms = self.terms;
        let agrees = |(to, &when)| terms.implies(when, *old.get(to).unwrap_or(&Term::FALSE));
        let holds = match new.is_empty() {
            true => terms.not(terms.any(old.values().copied())),
            false => terms.all(new.iter().map(agrees)),
        };
        let shown = |all: &Exits| Shown::OneOf(all.iter().map(|it| (name(*it.0), *it.1)).collect());
        self.push(site, Rank::Other, holds, || (Difference::Exit, subject(), exits.map(shown)));
    }

    /// For a claim of an analysis.
    pub fn require_fact(
        &mut self,
        site: Site,
        holds: Term,
        words: impl FnOnce() -> (String, [Shown; 2]),
    ) {
        self.push(site, Rank::Other, holds, || {
            let (subject, shown) = words();
            (Difference::Fact, subject, shown)
        });
    }

    fn ranked(&self) -> impl Iterator<Item = &Obligation> {
        let of = |rank| self.obligations.iter().filter(move |it| it.rank == rank);
        [Rank::Hazard, Rank::Event, Rank::Other].into_iter().flat_map(of)
    }

    /// The truth values that simplification left to be shown.
    pub fn open_checks(&self) -> Vec<Term> {
        let open = self.ranked().map(|it| self.terms.implies(self.premise, it.holds));
        open.filter(|&check| check != Term::TRUE).collect()
    }

    /// When it fails if the old code makes its likeliest choices. Others may yet meet it.
    pub fn likely_failure(&self) -> Term {
        let terms = self.terms;
        let holds = terms.all(self.obligations.iter().map(|it| it.holds));
        if self.old_choices.is_empty() {
            return terms.not(holds);
        }
        let guesses = by_matching(terms, &self.old_choices, &self.pairs);
        let chosen = Vec::from_iter(self.old_choices.iter().copied().zip(guesses));
        terms.not(terms.substitute(&[holds], &chosen)[0])
    }

    /// The old side may choose in the light of everything.
    pub fn counterexample(&self, solver: Solver<'_>) -> Answer {
        self.falsify(solver, self.open_checks(), &|_, _| true)
    }

    /// `checks` are the [open](Self::open_checks) ones, or weaker. See [`Claim::may_depend`].
    pub fn falsify(
        &self,
        solver: Solver<'_>,
        checks: Vec<Term>,
        may_depend: &dyn Fn(Term, Term) -> bool,
    ) -> Answer {
        let (old_choices, new_choices) = (self.old_choices.clone(), self.new_choices.clone());
        let claim =
            Claim { checks, old_choices, new_choices, pairs: self.pairs.clone(), may_depend };
        self.unknowns.falsify(solver, self.terms, claim)
    }

    /// On pinned unknowns, how it fails, if it does.
    pub fn replay(&self, solver: Solver<'_>) -> Option<Counterexample> {
        let Answer::Satisfiable(model) = self.counterexample(solver) else { return None };
        self.explain(&model)
    }

    /// In a replay, how it fails under `model`, if it does.
    pub fn explain(&self, model: &Model) -> Option<Counterexample> {
        let terms = self.terms;
        let holds = |truth| terms.evaluate(truth, model).is_one();
        let failed = self.ranked().find(|it| !holds(it.holds)).filter(|_| holds(self.premise))?;
        let (difference, subject, shown) = failed.failure.as_deref()?;
        let adds_poison = |old: &Value, new: &Value| {
            let poison = terms.resize_signed(&new.poison, terms.width(old.poison));
            holds(terms.is_nonzero(&terms.and(poison, terms.not(old.poison))))
        };
        let difference = match shown {
            _ if *difference == Difference::Calls => Difference::Calls,
            [Shown::Value(old), Shown::Value(new)] if adds_poison(old, new) => Difference::Poison,
            _ => *difference,
        };
        let [expected, actual] = shown.each_ref().map(|shown| match shown {
            Shown::Words(words) => words.clone(),
            Shown::Value(value) => show_value(terms, value, model),
            Shown::OneOf(all) => {
                all.iter().find(|it| holds(it.1)).map_or("none".into(), |it| it.0.clone())
            }
        });
        let [inputs, old_values, new_values] = [&self.inputs, &self.old_values, &self.new_values]
            .map(|values| {
                let named = |(name, value): &(String, Value)| Named {
                    name: name.clone(),
                    value: show_value(terms, value, model),
                };
                values.iter().map(named).collect()
            });
        let subject = subject.clone();
        Some(Counterexample {
            difference,
            subject,
            inputs,
            expected,
            actual,
            old_values,
            new_values,
        })
    }
}
