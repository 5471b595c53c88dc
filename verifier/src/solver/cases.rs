//! Case analysis, for formulas that simplify away once a few bits are known.
//!
//! A shift by an unknown amount is a large circuit, and by each known amount only a slice. A switch
//! compares one variable with many constants, and each known high bit settles half of them.

use crate::term::{Formula, Kind, Term, Terms};
use lockstep_ir::Bits;
use rustc_hash::FxHashMap;

/// With more cases than this left open, the formula is better solved whole.
const MAX_OPEN: usize = 3;

/// How many comparisons of one variable with constants are worth splitting on.
const MANY_COMPARISONS: usize = 6;

/// The cases that simplification leaves open: `formula` is unsatisfiable if all of them are. `None`
/// if there is nothing to split on, or too much remains.
pub(super) fn open_cases(formula: &Formula, limit: u32) -> Option<Vec<Formula>> {
    let mut work = (200 * formula.nodes.len() + 400_000).saturating_mul(limit as usize);
    let is_switch = compared_variable(formula, MANY_COMPARISONS).is_some();
    let splitter = |formula: &Formula| match compared_variable(formula, 1).filter(|_| is_switch) {
        Some(variable) => Some(Split::HighBit(variable)),
        None => shift_amount(formula),
    };
    let mut stack = vec![(formula.clone(), splitter(formula)?, 0)];
    let mut open = Vec::new();
    while let Some((whole, split, next)) = stack.last_mut() {
        work = work.checked_sub(whole.nodes.len())?;
        let Some((terms, case)) = split.case(whole, *next) else {
            stack.pop();
            continue;
        };
        // What is left over still has the node, and splitting on it again would never end.
        let is_rest = matches!(*split, Split::Values { count, .. } if count == *next);
        *next += 1;
        if case != Term::FALSE {
            let case = terms.formula(case).0;
            match splitter(&case).filter(|_| !is_rest) {
                Some(split) => stack.push((case, split, 0)),
                None if open.len() == MAX_OPEN || case.nodes.len() == 1 => return None,
                None => open.push(case),
            }
        }
    }
    Some(open)
}

enum Split {
    /// The highest bit of this variable is 0, or 1.
    HighBit(Term),
    /// This node has one of the values below `count`, or none of them.
    Values { node: Term, count: u32 },
}

impl Split {
    /// A term that is satisfiable if `formula` is so in the case with this number.
    fn case(&self, formula: &Formula, number: u32) -> Option<(Terms, Term)> {
        let terms = Terms::new();
        let case = match *self {
            Split::HighBit(variable) if number < 2 => {
                let low = formula.node(variable).width - 1;
                with_slice(&terms, formula, variable, low, Bits::new(1, number.into()))
            }
            Split::Values { node, count } if number < count => {
                let slice = formula.node(node);
                let value = Bits::new(slice.width, number.into());
                match slice.kind {
                    Kind::Extract(low) if formula.node(slice[0]).kind == Kind::Variable => {
                        with_slice(&terms, formula, slice[0], low, value)
                    }
                    _ => *terms.load(formula, Some((node, terms.constant(value)))).last()?,
                }
            }
            Split::Values { node, count } if number == count => {
                let (loaded, width) = (terms.load(formula, None), formula.node(node).width);
                let is_listed = match width > count.ilog2() {
                    true => terms.less(loaded[node.index()], terms.number(width, count.into())),
                    false => Term::TRUE,
                };
                let rest = terms.substitute(&[*loaded.last()?], &[(is_listed, Term::FALSE)])[0];
                terms.and(rest, terms.not(is_listed))
            }
            _ => return None,
        };
        Some((terms, case))
    }
}

/// The formula with the bits of a variable from `low` up set to `value`.
fn with_slice(terms: &Terms, formula: &Formula, variable: Term, low: u32, value: Bits) -> Term {
    let above = formula.node(variable).width - low - value.width();
    let free = |width: u32| (width > 0).then(|| terms.variable(width));
    let pieces = [free(low), Some(terms.constant(value)), free(above)];
    let replacement = (variable, terms.join(pieces.into_iter().flatten()));
    terms.load(formula, Some(replacement))[formula.nodes.len() - 1]
}

/// What `term` is a simple function of. With `through_slices`, that may be wider than needed.
fn source(formula: &Formula, mut term: Term, through_slices: bool) -> Term {
    loop {
        let node = formula.node(term);
        let mut unknown = node.operands.iter().filter(|&&operand| !formula.is_constant(operand));
        term = match (&node.kind, unknown.next(), unknown.next()) {
            (Kind::Not | Kind::Sum | Kind::Concat, Some(&only), None) => only,
            (Kind::Extract(_) | Kind::Concat, Some(&lowest), _) if through_slices => lowest,
            _ => return term,
        };
    }
}

/// The variable that is most often compared with a constant, if that is at least `least` times.
fn compared_variable(formula: &Formula, least: usize) -> Option<Term> {
    let mut counts = FxHashMap::<Term, usize>::default();
    for node in formula.nodes.iter().filter(|node| matches!(node.kind, Kind::Equal | Kind::Less)) {
        if let Some(place) = node.operands.iter().position(|&term| formula.is_constant(term)) {
            *counts.entry(source(formula, node[1 - place], true)).or_default() += 1;
        }
    }
    counts.retain(|&term, count| *count >= least && formula.node(term).kind == Kind::Variable);
    counts.into_iter().max_by_key(|&(term, count)| (count, term)).map(|(term, _)| term)
}

/// The widest source of a shift's amount, since others may be slices of it.
fn shift_amount(formula: &Formula) -> Option<Split> {
    let shifts = formula
        .nodes
        .iter()
        .filter(|node| matches!(node.kind, Kind::Shl | Kind::LShr | Kind::AShr));
    let amounts = shifts.map(|shift| (source(formula, shift[1], false), shift.width));
    let (node, width) = amounts.max_by_key(|&(node, width)| (formula.node(node).width, width))?;
    Some(Split::Values { node, count: width.min(1 << formula.node(node).width.min(31)) })
}
