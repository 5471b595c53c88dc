//! Floating-point arithmetic as unknown functions, of which only this is known: the same operands
//! give the same result, every NaN is the same operand, and some operands commute.

use crate::term::{Formula, Kind, Node, Term, Terms, commutes, spell_any_nan};
use lockstep_ir::semantics::{Arithmetic, Val, evaluate};
use lockstep_ir::{Domain, Flags, Op};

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

/// Half arithmetic, by way of a format so much wider that rounding twice does no harm: 24 bits are
/// twice 11 and two more, and a multiply-add is exact in 53 unless its product is
/// far too small to matter.
pub(super) fn by_wider_format(terms: &Terms, op: Arithmetic, halves: &[Term]) -> Term {
    let convert = |op, float, width| {
        let done = evaluate(terms, op, Flags::empty(), &[Val::defined(terms, float)], &[width]);
        terms.without_choice(done.results[0].bits)
    };
    let width = if op == Arithmetic::Fma { 64 } else { 32 };
    let operands = Vec::from_iter(halves.iter().map(|&half| convert(Op::FPExt, half, width)));
    convert(Op::FPTrunc, terms.float(op, &operands), 16)
}

/// For a formula with half arithmetic and wider: the formula with only the wider, where the first
/// wide result is a NaN and where it is not. It is satisfiable only if one of those is.
pub(super) fn without_halves(formula: &Formula) -> Option<[Formula; 2]> {
    let is_arithmetic = |node: &Node| matches!(node.kind, Kind::Float(_));
    formula.nodes.iter().find(|node| is_arithmetic(node) && node.width == 16)?;
    let wide = formula.nodes.iter().position(|node| is_arithmetic(node) && node.width > 16)?;
    Some([false, true].map(|is_nan| {
        let terms = &Terms::new();
        let loaded = terms.load_with(formula, |_, node, operands| match node.kind {
            Kind::Float(op) if node.width == 16 => Some(by_wider_format(terms, op, operands)),
            Kind::AnyNan if !is_nan && node[0].index() == wide => Some(operands[0]),
            _ => None,
        });
        let test = terms.is_nan(&loaded[wide]);
        let case = if is_nan { test } else { terms.not(test) };
        let given = [(case, Term::TRUE), (terms.not(case), Term::FALSE)];
        terms.formula(terms.and(case, terms.substitute(&loaded[loaded.len() - 1..], &given)[0])).0
    }))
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
