//! Makes a counterexample small, so that it shows the fault and little else.

use super::Refinement;
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term};

/// How many queries may go into it.
const SHRINKING_QUERIES: usize = 400;

impl Refinement<'_> {
    /// The counterexample with the least poison, then with the least inputs in their order.
    pub fn shrink(&self, solver: Solver<'_>, mut model: Model) -> Model {
        let terms = self.terms;
        let checks = self.open_checks();
        let within = |bounds| {
            let checks = checks.iter().map(|&check| terms.implies(bounds, check)).collect();
            self.falsify(solver, checks, &|_, _| true)
        };
        let poisons = self.inputs.iter().map(|(_, value)| value.poison);
        let (mut bounds, mut queries) = (Term::TRUE, 0..SHRINKING_QUERIES);
        for input in poisons.chain(self.inputs.iter().map(|(_, value)| value.bits)) {
            let width = terms.width(input);
            let bits = (0..width).rev().map(|bit| terms.extract(input, bit, 1));
            // Whole runs of high bits are tried first, since most of them can be zero.
            let high = [0, 1, 2, 4, 8, 16, 32].into_iter().filter(|&low| low < width);
            for part in high.map(|low| terms.extract(input, low, width - low)).chain(bits) {
                let tighter = terms.and(bounds, terms.is_zero(part));
                if terms.evaluate(part, &model).is_zero() {
                    bounds = tighter;
                    continue;
                }
                match queries.next().map(|_| within(tighter)) {
                    Some(Answer::Satisfiable(smaller)) => (bounds, model) = (tighter, smaller),
                    Some(Answer::Unsatisfiable) => {}
                    _ => return model,
                }
            }
        }
        model
    }
}
