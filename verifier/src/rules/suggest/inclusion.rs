//! Whether one variant of a rule applies wherever another does, at the widths of the examples.

use super::super::constants::{self, Pins};
use super::super::instance::{Instance, world};
use super::super::obligations::Obligations;
use super::super::typing::Typing;
use super::examples::typings;
use crate::prover::Unknowns;
use crate::solver::{Answer, Solver};
use crate::term::{Term, Terms};
use lockstep_codegen::rules::{Guard, NodeId, Rule};

/// How many values are tried of a constant that must be known.
const MAX_VALUES: usize = 256;

/// `None` if it is not decided.
pub(super) fn holds(solver: Solver<'_>, narrow: &Rule, wide: &Rule, only: &[u32]) -> Option<bool> {
    let is_on_uses = |it: &&Guard| matches!(it, Guard::OneUse(_) | Guard::Unused(_));
    let has_it = |guard: &Guard| {
        narrow.guards.iter().any(|own| match (own, guard) {
            (&Guard::Unused(a), &Guard::Unused(b)) => narrow.result_of(a) == wide.result_of(b),
            _ => own == guard,
        })
    };
    if !wide.guards.iter().filter(is_on_uses).all(has_it) {
        return Some(false);
    }
    let (pair, mut required) = (Pair { solver, narrow, wide }, constants::required(narrow));
    required.extend(constants::required(wide));
    for typing in typings(narrow, only) {
        if !pair.holds(&typing, &Pins::new(), &required)? {
            return Some(false);
        }
    }
    Some(true)
}

struct Pair<'a> {
    solver: Solver<'a>,
    narrow: &'a Rule,
    wide: &'a Rule,
}

impl Pair<'_> {
    fn holds(&self, typing: &Typing, pins: &Pins, required: &[NodeId]) -> Option<bool> {
        let Pair { solver, narrow, wide } = *self;
        if let Some(&node) = required.iter().find(|&&it| pins.iter().all(|pin| pin.0 != it)) {
            let values = constants::allowed(solver, narrow, typing, pins, node, MAX_VALUES)?;
            return values.into_iter().try_fold(true, |all, value| {
                Some(all && self.holds(typing, &[&pins[..], &[(node, value)]].concat(), required)?)
            });
        }
        // Unknowns are named by their nodes, which the two share.
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &world((terms, unknowns), solver, typing);
        let given = Vec::from_iter(pins.iter().map(|(at, it)| (*at, terms.constant(it.clone()))));
        let other = typing.adapted(narrow, wide);
        let [narrow, wide] = [(narrow, typing), (wide, &other)].map(|(rule, typing)| {
            let instance = Instance::build(rule, typing, &given, world);
            instance.and_then(|mut it| Obligations::new(&mut it)).map_or(Term::FALSE, |it| it.fires)
        });
        match solver.satisfy(terms, terms.and(narrow, terms.not(wide))) {
            Answer::Unsatisfiable => Some(true),
            Answer::Satisfiable(_) => Some(false),
            Answer::Unknown(_) => None,
        }
    }
}
