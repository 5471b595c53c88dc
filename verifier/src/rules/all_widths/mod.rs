//! Proves a rule for every width at once.
//!
//! A value is a stream of bits, the lowest first and zeros above its width. A width is a stream too,
//! of that many ones, so a rule may have any number of widths. Sums, bitwise operations, compares
//! and extensions then need only a few bits of state as they pass along the streams, and the inputs
//! on which a rule fails are the words that a finite automaton accepts. If it accepts none, the rule
//! holds at all widths. A shortest word that it accepts gives widths to try.
//!
//! What no automaton can compute, such as a product or a shift by an unknown amount, is a fresh stream
//! of which only some true facts are stated. A guard that cannot be stated is left out. Both add
//! words and remove none, so a proof stands, and a word is only a hint until it has been replayed.
//!
//! A width that is used as a number is taken to fit 24 bits, as all of LLVM's do.

mod circuit;
mod claim;
mod opaque;
mod operations;
mod reach;
mod words;

use super::product;
use super::typing::{free_widths, instructions};
use crate::solver::Solver;
use lockstep_codegen::rules::{NodeId, NodeKind, Rule, WidthId};
use lockstep_ir::{Bits, Predicate};
use reach::Reached;
use std::collections::BTreeSet;

/// How many vertices of decision diagrams one automaton may visit: under a second's work.
const BUDGET: usize = 3_000_000;
/// Each value of an unknown predicate gets an automaton of its own.
const MAX_PREDICATES: usize = 2;

pub(super) enum Answer {
    Holds,
    /// It may fail with these values of its free widths.
    Suspect(Vec<(WidthId, u32)>),
    Unknown,
}

pub(super) fn decide(solver: Solver<'_>, rule: &Rule) -> Answer {
    let (free, predicates) = (free_widths(rule), predicates(rule));
    if free.is_empty() || rule.has_lanes || predicates.len() > MAX_PREDICATES {
        return Answer::Unknown;
    }
    let each = |&node: &NodeId| Predicate::ALL.map(|it| (node, Bits::new(8, it as u64))).to_vec();
    for pins in product(&Vec::from_iter(predicates.iter().map(each))) {
        let Some(claim) = claim::state(rule, &pins, &free) else { return Answer::Unknown };
        match reach::search(&claim.circuit, claim.fails, &claim.masks, solver.scale(BUDGET)) {
            Some(Reached::Nothing) => {}
            Some(Reached::Word(widths)) => {
                return Answer::Suspect(free.into_iter().zip(widths).collect());
            }
            None => return Answer::Unknown,
        }
    }
    Answer::Holds
}

/// The constants that meet a compare's predicate, and so have one of ten values.
fn predicates(rule: &Rule) -> BTreeSet<NodeId> {
    let matched = instructions(rule).filter(|&(node, _)| node <= rule.root);
    let all = matched.filter_map(|(_, inst)| inst.predicate);
    all.filter(|&node| rule[node].kind == NodeKind::Constant).collect()
}
