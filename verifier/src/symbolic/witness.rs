//! Guesses at the choices with which old code imitates new code. A guess may be wrong.

use crate::term::{Kind, Node, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each old choice, the next unused new choice of its width.
pub(super) fn in_order(terms: &Terms, old: &[Term], new: &[Term]) -> Vec<Term> {
    let mut unused = new.to_vec();
    let partner = |&choice: &Term| {
        let width = terms.width(choice);
        let index = unused.iter().position(|&other| terms.width(other) == width);
        index.map_or_else(|| terms.number(width, 0), |index| unused.remove(index))
    };
    old.iter().map(partner).collect()
}

/// For each choice, what the new terms have where the old ones have it.
pub(crate) fn by_matching(terms: &Terms, choices: &[Term], pairs: &[(Term, Term)]) -> Vec<Term> {
    let mut open: FxHashSet<Term> = choices.iter().copied().collect();
    for term in terms.walk(&pairs.iter().map(|(old, _)| *old).collect::<Vec<_>>()) {
        if terms.node(term).operands.iter().any(|operand| open.contains(operand)) {
            open.insert(term);
        }
    }
    let pending = pairs.iter().rev().copied().collect();
    let mut matcher = Matcher { terms, open, pending, slices: FxHashMap::default() };
    let mut visited = FxHashSet::default();
    while let Some((old, new)) = matcher.pending.pop() {
        if terms.width(old) == terms.width(new) && matcher.is_open(old) && visited.insert(old) {
            matcher.visit(old, new);
        }
    }
    choices.iter().map(|&choice| matcher.assemble(choice)).collect()
}

struct Matcher<'a> {
    terms: &'a Terms,
    /// The terms that a choice has a part in.
    open: FxHashSet<Term>,
    /// Old terms, each with what it should equal.
    pending: Vec<(Term, Term)>,
    /// For each choice, terms for its bits from a position up. The first for a bit counts.
    slices: FxHashMap<Term, Vec<(u32, Term)>>,
}

impl Matcher<'_> {
    fn visit(&mut self, old: Term, new: Term) {
        let terms = self.terms;
        let (ours, theirs) = (terms.node(old), terms.node(new));
        match ours.kind {
            Kind::Variable => self.slices.entry(old).or_default().push((0, new)),
            Kind::Extract(low) if terms.node(ours[0]).kind == Kind::Variable => {
                self.slices.entry(ours[0]).or_default().push((low, new));
            }
            Kind::AnyNan => {
                let float = if theirs.kind == Kind::AnyNan { theirs[0] } else { new };
                self.pending.extend([(ours[0], float), (self.choice_of_nan(&ours), new)]);
            }
            Kind::Extract(low) if terms.node(ours[0]).kind == Kind::AnyNan => {
                let choice = self.choice_of_nan(&terms.node(ours[0]));
                self.slices.entry(choice).or_default().push((low, new));
            }
            Kind::Concat => {
                let mut low = 0;
                for &piece in &ours.operands {
                    self.pending.push((piece, terms.extract(new, low, terms.width(piece))));
                    low += terms.width(piece);
                }
            }
            Kind::Not => self.pending.push((ours[0], terms.not(new))),
            Kind::Repeat => self.pending.push((ours[0], terms.sign(new))),
            Kind::Ite
                if theirs.kind != Kind::Ite || self.is_open(ours[1]) || self.is_open(ours[2]) =>
            {
                let same = theirs.kind == Kind::Ite && ours[0] == theirs[0];
                let arm = |index| (ours[index], if same { theirs[index] } else { new });
                self.pending.extend([arm(1), arm(2)]);
            }
            _ if ours.kind == theirs.kind && ours.operands.len() == theirs.operands.len() => {
                self.align(&ours, &theirs);
            }
            Kind::Sum => self.isolate(old, &ours, new),
            Kind::Xor => {
                self.pending
                    .extend([(0, 1), (1, 0)].map(|(a, b)| (ours[a], terms.xor(new, ours[b]))));
            }
            _ => self.pending.extend(ours.operands.iter().map(|&operand| (operand, new))),
        }
    }

    /// The choice may stand behind a test of whether it is allowed.
    fn choice_of_nan(&self, any_nan: &Node) -> Term {
        let node = self.terms.node(any_nan[1]);
        let mut arms = node.operands.iter().copied().skip(1).filter(|_| node.kind == Kind::Ite);
        let is_choice =
            |&arm: &Term| self.is_open(arm) && self.terms.node(arm).kind == Kind::Variable;
        arms.find(is_choice).unwrap_or(any_nan[1])
    }

    fn is_open(&self, term: Term) -> bool {
        self.open.contains(&term)
    }

    /// Pairs off the operands that are not common to both, since their order may differ.
    fn align(&mut self, ours: &Node, theirs: &Node) {
        let own = |node: &Node, other: &Node| -> Vec<Term> {
            node.operands.iter().copied().filter(|term| !other.operands.contains(term)).collect()
        };
        self.pending.extend(own(ours, theirs).into_iter().zip(own(theirs, ours)));
    }

    /// Solves `sum = new` for an addend with a factor of 1 or -1.
    fn isolate(&mut self, sum: Term, node: &Node, new: Term) {
        let terms = self.terms;
        let is_unit = |factor| terms.value(factor).is_some_and(|bits| bits.abs().is_one());
        let addend = node.addends().find(|&(factor, term)| self.is_open(term) && is_unit(factor));
        if let Some((factor, term)) = addend {
            self.pending.push((term, terms.add(term, terms.mul(factor, terms.sub(new, sum)))));
        }
    }

    /// Bits that nothing was found for are zero.
    fn assemble(&self, choice: Term) -> Term {
        let (terms, width) = (self.terms, self.terms.width(choice));
        let slices = self.slices.get(&choice).map_or(&[][..], Vec::as_slice);
        slices
            .iter()
            .rev()
            .fold(terms.number(width, 0), |whole, &(low, slice)| terms.insert(whole, low, slice))
    }
}
