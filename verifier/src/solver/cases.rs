//! Case analysis, for formulas that simplify away once a few bits are known.
//!
//! A shift by an unknown amount is a large circuit, and by each known amount only a slice. A switch
//! compares one variable with many constants, and each known high bit settles half of them.

use super::Effort;
use crate::term::{Formula, Kind, Node, Term, Terms};
use lockstep_ir::{Bits, Domain};
use rustc_hash::{FxHashMap, FxHashSet};

/// With more cases than this left open, the formula is better solved whole.
const MAX_OPEN: usize = 3;

/// How many comparisons of one variable with constants are worth splitting on, whatever else
/// the formula holds.
const MANY_COMPARISONS: usize = 6;

/// The cases that simplification leaves open: `formula` is unsatisfiable if all of them are. `None`
/// if there is nothing to split on, or too much remains.
pub(super) fn open_cases(formula: &Formula, effort: Effort) -> Option<Vec<Formula>> {
    // Counted in nodes rebuilt. Even the least effort allows for one shift of a machine word.
    let mut work = 80 * formula.nodes.len() + effort.scale(1100 * formula.nodes.len() + 400_000);
    let least = if formula.nodes.iter().all(only_compares) { 2 } else { MANY_COMPARISONS };
    let is_switch = compared_variable(formula, least).is_some();
    let splitter = |formula: &Formula| match compared_variable(formula, 1).filter(|_| is_switch) {
        Some(variable) => Some(Split::Bit { variable, bit: highest_used_bit(formula, variable) }),
        None => shift_amount(formula),
    };
    let mut stack = vec![(formula.clone(), splitter(formula)?, 0)];
    let (mut open, mut seen) = (Vec::new(), FxHashSet::default());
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
            // Bits that matter little lead to the same case by many ways.
            if !seen.insert(blake3::hash(&case.encode())) {
                continue;
            }
            match splitter(&case).filter(|_| !is_rest) {
                Some(split) => stack.push((case, split, 0)),
                None if open.len() == MAX_OPEN || case.nodes.len() == 1 => return None,
                None => open.push(case),
            }
        }
    }
    Some(open)
}

/// The formula with the bits of variables that it states outright, if it states any of a number.
/// It is satisfiable if `formula` is.
pub(super) fn with_stated_bits(formula: &Formula) -> Option<Formula> {
    let terms = Terms::new();
    if let Some((variable, bits)) =
        formula.conjuncts().iter().find_map(|&it| fits_signed(formula, it))
    {
        let extended = terms.resize_signed(&terms.variable(bits), formula.node(variable).width);
        let loaded = terms.load(formula, &FxHashMap::from_iter([(variable, extended)]));
        return Some(terms.formula(*loaded.last()?).0);
    }
    let stated = |conjunct: Term| {
        let node = formula.node(conjunct);
        let constant = |index: usize| Some((node[1 - index], formula.value(node[index])?.clone()));
        let (term, value) = match node.kind {
            Kind::Equal => constant(0).or_else(|| constant(1))?,
            Kind::Not => (node[0], Bits::from_bool(false)),
            _ => (conjunct, Bits::from_bool(true)),
        };
        slices(formula, term, &value)
    };
    let mut all = Vec::from_iter(formula.conjuncts().into_iter().filter_map(stated).flatten());
    all.retain(|slice| formula.node(slice.whole).kind == Kind::Variable);
    let is_news = all.iter().any(|slice| formula.node(slice.whole).width > 1);
    is_news.then(|| terms.formula(assume(&terms, formula, &all)).0)
}

/// The variable, and the bits that it is the sign extension of, if `truth` says that adding half
/// the range of those bits leaves no higher one set.
fn fits_signed(formula: &Formula, truth: Term) -> Option<(Term, u32)> {
    let constant = |term: Term| formula.value(term);
    let equal = Some(formula.node(truth)).filter(|node| node.kind == Kind::Equal)?;
    let zero = equal.operands.iter().position(|&it| constant(it).is_some_and(Bits::is_zero))?;
    let high = formula.node(equal[1 - zero]);
    let Kind::Extract(bits @ 1..) = high.kind else { return None };
    let sum = Some(formula.node(high[0])).filter(|node| node.kind == Kind::Sum)?;
    let [offset, factor, variable] = sum.operands[..] else { return None };
    let fits = bits + high.width == sum.width
        && *constant(offset)? == Bits::power_of_two(sum.width, bits - 1)
        && constant(factor)?.is_one();
    (fits && formula.node(variable).kind == Kind::Variable).then_some((variable, bits))
}

/// Without arithmetic, the high bits settle a comparison or pass it on, so cases stay few.
fn only_compares(node: &Node) -> bool {
    use Kind::*;
    node.width == 1
        || matches!(node.kind, Constant(_) | Variable | Extract(_) | Concat | Repeat | Not)
}

enum Split {
    /// This bit is 0, or 1.
    Bit { variable: Term, bit: u32 },
    /// This node has one of the values below `count`, or none of them.
    Values { node: Term, count: u32 },
}

impl Split {
    /// A term that is satisfiable if `formula` is so in the case with this number.
    fn case(&self, formula: &Formula, number: u32) -> Option<(Terms, Term)> {
        let terms = Terms::new();
        let case = match *self {
            Split::Bit { variable, bit } if number < 2 => {
                let slice = Slice { whole: variable, low: bit, value: Bits::new(1, number.into()) };
                assume(&terms, formula, &[slice])
            }
            Split::Values { node, count } if number < count => {
                let value = Bits::new(formula.node(node).width, number.into());
                slices(formula, node, &value)
                    .map_or(Term::FALSE, |slices| assume(&terms, formula, &slices))
            }
            Split::Values { node, count } if number == count => {
                let (loaded, width) =
                    (terms.load(formula, &FxHashMap::default()), formula.node(node).width);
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

/// Says that the bits of a node from `low` up are `value`.
struct Slice {
    whole: Term,
    low: u32,
    value: Bits,
}

/// What follows from `term` being `value`; `None` if it cannot be.
fn slices(formula: &Formula, term: Term, value: &Bits) -> Option<Vec<Slice>> {
    let node = formula.node(term);
    let pieces = if node.kind == Kind::Concat { &node.operands[..] } else { &[term] };
    let (mut slices, mut start) = (Vec::new(), 0);
    for &piece in pieces {
        let node = formula.node(piece);
        let value = value.extract(start, node.width);
        start += node.width;
        match node.kind {
            Kind::Constant(ref bits) if *bits != value => return None,
            Kind::Extract(low) if formula.node(node[0]).kind == Kind::Variable => {
                slices.push(Slice { whole: node[0], low, value });
            }
            _ => slices.push(Slice { whole: piece, low: 0, value }),
        }
    }
    Some(slices)
}

/// The formula with those bits in place. Only a variable may be given in part.
fn assume(terms: &Terms, formula: &Formula, slices: &[Slice]) -> Term {
    let mut replacements = FxHashMap::default();
    for Slice { whole, low, value } in slices {
        let fresh = || terms.variable(formula.node(*whole).width);
        let replacement = replacements.entry(*whole).or_insert_with(fresh);
        *replacement = terms.insert(*replacement, *low, terms.constant(value.clone()));
    }
    // What is left of a variable becomes a variable, with a new highest bit.
    for replacement in replacements.values_mut() {
        let fresh = |piece| {
            if terms.value(piece).is_some() { piece } else { terms.variable(terms.width(piece)) }
        };
        *replacement = terms.join(terms.pieces(*replacement).into_iter().map(fresh));
    }
    terms.load(formula, &replacements)[formula.nodes.len() - 1]
}

/// What `term` is a simple function of. With `through_slices`, what its highest unknown bits are.
fn source(formula: &Formula, mut term: Term, through_slices: bool) -> Term {
    loop {
        let node = formula.node(term);
        let mut unknown =
            node.operands.iter().rev().filter(|&&operand| !formula.is_constant(operand));
        term = match (&node.kind, unknown.next(), unknown.next()) {
            (Kind::Not | Kind::Sum | Kind::Concat, Some(&only), None) => only,
            (Kind::Extract(_) | Kind::Concat, Some(&highest), _) if through_slices => highest,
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

fn highest_used_bit(formula: &Formula, variable: Term) -> u32 {
    let users = formula.nodes.iter().filter(|node| node.operands.contains(&variable));
    let ends = users.map(|user| match user.kind {
        Kind::Extract(low) => low + user.width,
        _ => formula.node(variable).width,
    });
    ends.max().unwrap_or(1) - 1
}

/// A remainder has few values, and so has the remainder of a simple function of one.
fn amount_source(formula: &Formula, amount: Term) -> Term {
    let is_remainder = |term: &Term| formula.node(*term).kind == Kind::URem;
    let dividend = |term: &Term| {
        let node = Some(term).filter(|it| is_remainder(it)).map(|&it| formula.node(it))?;
        Some(source(formula, node[0], false)).filter(is_remainder)
    };
    let first = source(formula, amount, false);
    std::iter::successors(Some(first), dividend).last().unwrap_or(first)
}

/// The widest source of a shift's amount, since others may be slices of it.
fn shift_amount(formula: &Formula) -> Option<Split> {
    let shifts = formula
        .nodes
        .iter()
        .filter(|node| matches!(node.kind, Kind::Shl | Kind::LShr | Kind::AShr));
    let amounts = shifts.map(|shift| (amount_source(formula, shift[1]), shift.width));
    let (node, width) = amounts.max_by_key(|&(node, width)| (formula.node(node).width, width))?;
    Some(Split::Values { node, count: width.min(1 << formula.node(node).width.min(31)) })
}
