//! What it takes for new code to refine old code, and the smallest input on which it does not.

use super::{Claim, show_value};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::Bits;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;

/// How many queries may go into making a counterexample small.
const SHRINKING_QUERIES: usize = 400;

struct Check {
    difference: Difference,
    subject: String,
    holds: Term,
    shown: Shown,
}

enum Shown {
    Values(Val<Term>, Val<Term>),
    Words(&'static str, &'static str),
}

pub(crate) type NamedValues = Vec<(String, Val<Term>)>;

/// A list of checks that must hold wherever `premise` does.
pub(crate) struct Refinement<'a> {
    terms: &'a Terms,
    pub premise: Term,
    checks: Vec<Check>,
    pub old_choices: Vec<Term>,
    pub new_choices: Vec<Term>,
    /// The variables that no old choice may be made in the light of.
    pub unforeseen: Vec<Term>,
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
            unforeseen: Vec::new(),
            inputs: Vec::new(),
            old_values: Vec::new(),
            new_values: Vec::new(),
        }
    }

    pub fn assume(&mut self, truth: Term) {
        self.premise = self.terms.and(self.premise, truth);
    }

    /// `words` say what is expected, and what happens instead.
    pub fn require(
        &mut self,
        difference: Difference,
        subject: impl Into<String>,
        holds: Term,
        words: [&'static str; 2],
    ) {
        let shown = Shown::Words(words[0], words[1]);
        self.checks.push(Check { difference, subject: subject.into(), holds, shown });
    }

    pub fn require_defined(&mut self, subject: &str, undefined: Term) {
        let words = ["defined behaviour", "undefined behaviour"];
        self.require(Difference::UndefinedBehaviour, subject, self.terms.not(undefined), words);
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
                let (holds, shown) = (terms.implies(matters, holds), Shown::Values(*old, *new));
                self.checks.push(Check { difference, subject: subject.into(), holds, shown });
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
        self.counterexample_within(solver, Term::TRUE)
    }

    fn pairs(&self) -> Vec<(Term, Term)> {
        let pair = |check: &Check| match &check.shown {
            Shown::Values(old, new) => Some((old.bits, new.bits)),
            Shown::Words(..) => None,
        };
        self.checks.iter().filter_map(pair).collect()
    }

    fn counterexample_within(&self, solver: Solver<'_>, bounds: Term) -> Answer {
        let terms = self.terms;
        let claim = Claim {
            checks: self.open_checks().iter().map(|&check| terms.implies(bounds, check)).collect(),
            old_choices: self.old_choices.clone(),
            new_choices: self.new_choices.clone(),
            pairs: self.pairs(),
            may_depend: &|_, variable| !self.unforeseen.contains(&variable),
        };
        claim.counterexample(solver, terms)
    }

    /// Clears what bits of the inputs it can, with no help from the solver.
    pub fn tidy(&self, mut model: Model) -> Model {
        let terms = self.terms;
        let (formula, variables) = terms.formula(terms.all(self.open_checks()));
        if variables.iter().any(|variable| self.old_choices.contains(variable)) {
            return model;
        }
        let mut values = Vec::from_iter(variables.iter().map(|&it| terms.evaluate(it, &model)));
        let is_input =
            |term| self.inputs.iter().any(|(_, it)| [it.bits, it.poison].contains(&term));
        let inputs = (0..variables.len()).filter(|&index| is_input(variables[index]));
        let bits =
            inputs.flat_map(|index| (0..terms.width(variables[index])).map(move |it| (index, it)));
        for (index, kept) in bits.take(SHRINKING_QUERIES) {
            let smaller = &values[index] & &Bits::low_mask(values[index].width(), kept);
            let earlier = std::mem::replace(&mut values[index], smaller);
            if values[index] != earlier && formula.evaluate(&values).is_one() {
                values[index] = earlier;
            }
        }
        model.extend(variables.into_iter().zip(values));
        model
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
        let (expected, actual) = match &failed.shown {
            Shown::Values(old, new) => (text(old), text(new)),
            Shown::Words(expected, actual) => (expected.to_string(), actual.to_string()),
        };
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
