//! Claims of the form "for all inputs and new choices, there are old choices such that".
//!
//! Any instance of the old choices that makes the claim valid proves it, so a guess needs no trust.
//! A counterexample stands only once no old choice at all has been shown to meet it.

use super::witness;
use crate::Reason;
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use rustc_hash::FxHashSet;

/// How many times a failed counterexample adds its old choices before a quantifier is tried.
const ROUNDS: usize = 8;

/// Of this many old choices between two ways, every combination is tried.
const MAX_ALTERNATIVES: usize = 6;

pub(crate) struct Claim<'a> {
    /// Truth values that must hold together.
    pub checks: Vec<Term>,
    /// The variables that the old code chooses, in order. Every other variable is arbitrary.
    pub old_choices: Vec<Term>,
    /// The variables that the new code chooses, in order. Only a hint.
    pub new_choices: Vec<Term>,
    /// Old and new terms that ought to be equal. Only a hint.
    pub pairs: Vec<(Term, Term)>,
    /// Whether an old choice may be made in the light of a variable. It may not if the variable
    /// takes several values while the choice lasts, as in a loop that follows it.
    pub may_depend: &'a dyn Fn(Term, Term) -> bool,
}

impl Claim<'_> {
    /// [`Answer::Unsatisfiable`] if the claim holds. A model includes the likeliest old choices.
    pub fn counterexample(mut self, solver: Solver<'_>, terms: &Terms) -> Answer {
        self.checks.retain(|&check| check != Term::TRUE);
        if !self.checks.is_empty() && !self.old_choices.is_empty() {
            let mut variables = terms.variables(&self.checks);
            variables.sort_unstable();
            self.old_choices.retain(|choice| variables.binary_search(choice).is_ok());
            let chosen = FxHashSet::from_iter(&self.old_choices);
            variables.retain(|variable| !chosen.contains(variable));
            if !self.old_choices.is_empty() {
                return self.search(solver, terms, &variables);
            }
        }
        falsify_one(solver, terms, &self.checks)
    }

    fn search(&self, solver: Solver<'_>, terms: &Terms, inputs: &[Term]) -> Answer {
        let likeliest =
            self.instance(terms, witness::by_matching(terms, &self.old_choices, &self.pairs));
        let checks = terms.substitute(&self.checks, &likeliest);
        if checks.iter().all(|&check| check == Term::TRUE) {
            return Answer::Unsatisfiable;
        }
        let claim = terms.all(self.checks.iter().copied());
        let fails_with =
            |instance: &[(Term, Term)]| terms.not(terms.substitute(&[claim], instance)[0]);
        let in_order =
            self.instance(terms, witness::in_order(terms, &self.old_choices, &self.new_choices));
        let mut failures = vec![fails_with(&in_order)];
        failures.extend(alternatives(terms, &likeliest).iter().map(|it| fails_with(it)));
        if failures.contains(&Term::FALSE) {
            return Answer::Unsatisfiable;
        }
        let mut answer = falsify_one(solver, terms, &checks);
        let is_enough = |&failure: &Term| solver.satisfy(terms, failure) == Answer::Unsatisfiable;
        if answer == Answer::Unsatisfiable || failures.iter().take(3).any(is_enough) {
            return Answer::Unsatisfiable;
        }
        let mut all_fail = terms.and(fails_with(&likeliest), terms.all(failures));
        for round in 0..=ROUNDS + 1 {
            let Answer::Satisfiable(mut model) = answer else { break };
            let given = terms.substitute(&[claim], &constants(terms, inputs, &model))[0];
            match solver.satisfy(terms, given) {
                Answer::Satisfiable(way_out) => {
                    all_fail = terms
                        .and(all_fail, fails_with(&constants(terms, &self.old_choices, &way_out)));
                }
                Answer::Unsatisfiable => {
                    let chosen =
                        |&(choice, term): &(Term, Term)| (choice, terms.evaluate(term, &model));
                    model.extend(likeliest.iter().map(chosen).collect::<Vec<_>>());
                    return Answer::Satisfiable(model);
                }
                unknown => return unknown,
            }
            answer = match round {
                ..ROUNDS => solver.satisfy(terms, all_fail),
                ROUNDS => solver.satisfy_for_all(terms, terms.not(claim), &self.old_choices),
                _ => Answer::Unknown(Reason::open("a model that Z3 found did not hold")),
            };
        }
        // Here the choice that works may differ from input to input.
        let is_free = |&choice: &Term| inputs.iter().all(|&input| (self.may_depend)(choice, input));
        if answer == Answer::Unsatisfiable && !self.old_choices.iter().all(is_free) {
            return Answer::Unknown(Reason::open(
                "a choice that is made once would have to take several values",
            ));
        }
        answer
    }

    /// Each old choice with its guess, or with zero if the guess would need foresight.
    fn instance(&self, terms: &Terms, guesses: Vec<Term>) -> Vec<(Term, Term)> {
        let allowed = |(&choice, guess): (&Term, Term)| {
            let known = |variable: &Term| (self.may_depend)(choice, *variable);
            let usable = terms.variables(&[guess]).iter().all(known);
            (choice, if usable { guess } else { terms.number(terms.width(choice), 0) })
        };
        self.old_choices.iter().zip(guesses).map(allowed).collect()
    }
}

/// `instance` with its choices of one bit all false, all true, and then mixed if they are few.
fn alternatives(terms: &Terms, instance: &[(Term, Term)]) -> Vec<Vec<(Term, Term)>> {
    let (truths, others): (Vec<_>, Vec<_>) =
        instance.iter().partition(|&&(choice, _)| terms.width(choice) == 1);
    let mixed = if truths.len() > MAX_ALTERNATIVES { 0..0 } else { 1..(1 << truths.len()) - 1 };
    let with = |values: u64| {
        let value = |index: u32| terms.number(1, values.rotate_right(index) & 1);
        let truths = truths.iter().zip(0..).map(|(&(choice, _), index)| (choice, value(index)));
        truths.chain(others.iter().copied()).collect()
    };
    [0, u64::MAX].into_iter().chain(mixed).filter(|_| !truths.is_empty()).map(with).collect()
}

/// Checks are asked one by one, since small questions recur and large ones do not.
fn falsify_one(solver: Solver<'_>, terms: &Terms, checks: &[Term]) -> Answer {
    let mut worst = Answer::Unsatisfiable;
    for &check in checks {
        match solver.satisfy(terms, terms.not(check)) {
            Answer::Unsatisfiable => {}
            Answer::Satisfiable(model) => return Answer::Satisfiable(model),
            unknown => worst = unknown,
        }
    }
    worst
}

fn constants(terms: &Terms, variables: &[Term], model: &Model) -> Vec<(Term, Term)> {
    let value =
        |variable| model.get(&variable).cloned().unwrap_or(Bits::zero(terms.width(variable)));
    variables.iter().map(|&variable| (variable, terms.constant(value(variable)))).collect()
}
