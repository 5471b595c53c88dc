//! Floating-point arithmetic as unknown functions, of which only this is known: the same operands
//! give the same result, every NaN is the same operand, and some operands commute.

use crate::term::{Formula, Kind, Term, Terms, commutes, spell_any_nan};
use lockstep_ir::Domain;
use lockstep_ir::semantics::Arithmetic;

/// How many earlier operations of its kind each one is compared with.
const MAX_PEERS: usize = 16;

pub(super) fn has_floats(formula: &Formula) -> bool {
    formula.nodes.iter().any(|node| matches!(node.kind, Kind::Float(_) | Kind::AnyNan))
}

pub(super) fn has_arithmetic(formula: &Formula) -> bool {
    formula.nodes.iter().any(|node| matches!(node.kind, Kind::Float(_)))
}

/// A formula with no floats that is satisfiable if `formula` is. With it, for each of its variables,
/// which of `formula`'s that is, unless it stands for a result.
pub(super) fn without_floats(formula: &Formula) -> (Formula, Vec<Option<usize>>) {
    let terms = &Terms::new();
    let mut applications: Vec<Application> = Vec::new();
    let mut truths = Vec::new();
    let loaded = terms.load_with(formula, |_, node, operands| match node.kind {
        Kind::AnyNan => Some(spell_any_nan(terms, &operands[0], &operands[1])),
        Kind::Float(op) => {
            let result = terms.variable(node.width);
            let this = Application { op, operands: operands.to_vec(), result };
            let is_peer = |it: &&Application| it.op == op && terms.width(it.result) == node.width;
            let peers = applications.iter().rev().filter(is_peer).take(MAX_PEERS);
            truths.extend(peers.map(|peer| this.agrees_with(terms, peer)));
            applications.push(this);
            Some(result)
        }
        _ => None,
    });
    truths.extend(loaded.last());
    let (opaque, variables) = terms.formula(terms.all(truths));
    let source = |&term: &Term| formula.variables().position(|(place, _)| loaded[place] == term);
    (opaque, variables.iter().map(source).collect())
}

struct Application {
    op: Arithmetic,
    operands: Vec<Term>,
    result: Term,
}

impl Application {
    fn agrees_with(&self, terms: &Terms, other: &Application) -> Term {
        let alike = |(a, b): (&Term, &Term)| {
            terms.or(terms.equal(*a, *b), terms.and(terms.is_nan(a), terms.is_nan(b)))
        };
        let same = |theirs: &[Term]| terms.all(self.operands.iter().zip(theirs).map(alike));
        let mut commuted = other.operands.clone();
        if commutes(self.op) {
            commuted.swap(0, 1);
        }
        let same_operands = terms.or(same(&other.operands), same(&commuted));
        terms.implies(same_operands, terms.equal(self.result, other.result))
    }
}
