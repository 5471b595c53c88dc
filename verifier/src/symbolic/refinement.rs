//! What it takes for new code to refine old code.

use super::{Claim, show_value};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;

struct Check {
    difference: Difference,
    subject: String,
    holds: Term,
    values: [Val<Term>; 2],
}

pub(crate) type NamedValues = Vec<(String, Val<Term>)>;

/// A list of checks that must hold wherever `premise` does.
pub(crate) struct Refinement<'a> {
    terms: &'a Terms,
    pub premise: Term,
    checks: Vec<Check>,
    pub old_choices: Vec<Term>,
    pub new_choices: Vec<Term>,
    /// What a counterexample shows, and makes small in this order.
    pub inputs: NamedValues,
    pub old_values: NamedValues,
    pub new_values: NamedValues,
}

impl<'a> Refinement<'a> {
    pub fn new(terms: &'a Terms) -> Refinement<'a> {
        Refinement {
            terms,
            premise: Term::TRUE,
            checks: Vec::new(),
            old_choices: Vec::new(),
            new_choices: Vec::new(),
            inputs: Vec::new(),
            old_values: Vec::new(),
            new_values: Vec::new(),
        }
    }

    /// Where `when` holds and a lane of `old` is not poison, that of `new` must be the same. Gives
    /// the truth of that.
    pub fn require_refined(
        &mut self,
        difference: Difference,
        subject: &str,
        when: Term,
        (old, new): (&Val<Term>, &Val<Term>),
    ) -> Term {
        let (terms, first) = (self.terms, self.checks.len());
        for (before, after) in unpack(terms, old).into_iter().zip(unpack(terms, new)) {
            let matters = terms.and(when, terms.not(before.poison));
            let same = terms.or(after.poison, terms.equal(before.bits, after.bits));
            let is_defined = terms.not(after.poison);
            for (difference, holds) in [(difference, same), (Difference::Poison, is_defined)] {
                let (holds, values) = (terms.implies(matters, holds), [*old, *new]);
                self.checks.push(Check { difference, subject: subject.into(), holds, values });
            }
        }
        terms.all(self.checks[first..].iter().map(|check| check.holds))
    }

    /// The truth values that simplification left to be shown.
    pub fn open_checks(&self) -> Vec<Term> {
        let open = self.checks.iter().map(|check| self.terms.implies(self.premise, check.holds));
        open.filter(|&check| check != Term::TRUE).collect()
    }

    pub fn counterexample(&self, solver: Solver<'_>) -> Answer {
        let claim = Claim {
            checks: self.open_checks(),
            old_choices: self.old_choices.clone(),
            new_choices: self.new_choices.clone(),
            pairs: self.checks.iter().map(|it| (it.values[0].bits, it.values[1].bits)).collect(),
            may_depend: &|_, _| true,
        };
        claim.counterexample(solver, self.terms)
    }

    /// How it fails under `model`, if it does.
    pub fn explain(&self, model: &Model) -> Option<Counterexample> {
        let holds = |truth| self.terms.evaluate(truth, model).is_one();
        let failed = self.checks.iter().find(|check| !holds(check.holds));
        let failed = failed.filter(|_| holds(self.premise))?;
        let text = |value: &Val<Term>| show_value(self.terms, value, model);
        let list = |values: &NamedValues| {
            values.iter().map(|(name, it)| Named { name: name.clone(), value: text(it) }).collect()
        };
        let [expected, actual] = failed.values.each_ref().map(text);
        Some(Counterexample {
            difference: failed.difference,
            subject: failed.subject.clone(),
            inputs: list(&self.inputs),
            expected,
            actual,
            old_values: list(&self.old_values),
            new_values: list(&self.new_values),
        })
    }
}
