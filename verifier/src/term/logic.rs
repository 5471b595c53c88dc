//! Bitwise operations, conjunctions and choices. `or` is written with `and` and `not`.

use super::{Kind, List, Node, Term, Terms, list};
use lockstep_ir::Bits;
use smallvec::SmallVec;

/// A longer conjunction stays nested, so that a chain of them takes linear time to build.
const MAX_FLATTENED: usize = 128;

/// Bit positions inside a term, rising, and ending with its width.
pub(super) type Cuts = SmallVec<[u32; 8]>;

impl Terms {
    #[inline]
    pub fn not(&self, term: Term) -> Term {
        if let Term(truth @ ..2) = term { Term(1 - truth) } else { self.invert(term) }
    }

    fn invert(&self, term: Term) -> Term {
        let is_plain = |it: &Node| {
            !matches!(it.kind, Kind::Constant(_) | Kind::Not | Kind::Repeat | Kind::Concat)
        };
        if self.peek(term, is_plain) {
            return self.make(Kind::Not, self.width(term), &[term]);
        } else if let Some(plain) = self.inside(term, &Kind::Not) {
            return plain;
        }
        let node = self.node(term);
        match &node.kind {
            Kind::Constant(bits) => Some(self.constant(!bits)),
            Kind::Repeat => Some(self.repeat(self.not(node[0]), node.width)),
            Kind::Concat => {
                self.descend(|| Some(self.join(node.operands.iter().map(|&piece| self.not(piece)))))
            }
            _ => None,
        }
        .unwrap_or_else(|| self.make(Kind::Not, node.width, &[term]))
    }

    #[inline]
    pub fn or(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::FALSE, other) | (other, Term::FALSE) => other,
            _ => self.not(self.and(self.not(a), self.not(b))),
        }
    }

    pub fn implies(&self, premise: Term, conclusion: Term) -> Term {
        match conclusion {
            Term::TRUE => Term::TRUE,
            _ => self.not(self.and(premise, self.not(conclusion))),
        }
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        if a == Term::FALSE || b == Term::FALSE {
            return Term::FALSE;
        }
        let width = self.width(a);
        if width == 1 {
            return self.all([a, b]);
        }
        if a == b {
            return a;
        }
        let zero = || self.number(width, 0);
        if self.inside(a.max(b), &Kind::Not) == Some(a.min(b)) {
            return zero();
        }
        self.bitwise(a, b, Terms::and, |bit, other| self.ite(bit, other, zero()))
            .unwrap_or_else(|| self.make_commutative(Kind::And, width, a, b))
    }

    pub fn xor(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if a == b {
            return self.number(width, 0);
        }
        for (one, other) in [(a, b), (b, a)] {
            if let Some(plain) = self.inside(one, &Kind::Not) {
                return self.not(self.xor(plain, other));
            }
            let rest = |node: &Node| {
                (node.kind == Kind::Xor && node.operands.contains(&other))
                    .then(|| node[usize::from(node[0] == other)])
            };
            if let Some(rest) = self.peek(one, rest) {
                return rest;
            }
        }
        self.bitwise(a, b, Terms::xor, |bit, other| self.ite(bit, self.not(other), other))
            .unwrap_or_else(|| self.make_commutative(Kind::Xor, width, a, b))
    }

    /// Applies `op` piece by piece, or `uniform` where all of an operand's bits are one truth value.
    fn bitwise(
        &self,
        a: Term,
        b: Term,
        op: fn(&Terms, Term, Term) -> Term,
        uniform: impl Fn(Term, Term) -> Term,
    ) -> Option<Term> {
        let mut cuts = self.cuts(a, b);
        for (one, other) in [(a, b), (b, a)] {
            match self.value(one) {
                Some(bits) if bits.is_zero() => return Some(uniform(Term::FALSE, other)),
                Some(bits) if bits.is_ones() => return Some(uniform(Term::TRUE, other)),
                Some(bits) => cuts.extend(runs(&bits)),
                None => {}
            }
        }
        if cuts.len() == 1 {
            let repeated = |one, other| Some((self.inside(one, &Kind::Repeat)?, other));
            let (bit, other) = repeated(a, b).or_else(|| repeated(b, a))?;
            return Some(match self.inside(other, &Kind::Repeat) {
                Some(second) => self.repeat(op(self, bit, second), self.width(a)),
                None => uniform(bit, other),
            });
        }
        cuts.sort_unstable();
        cuts.dedup();
        let piece =
            |(low, width)| op(self, self.extract(a, low, width), self.extract(b, low, width));
        self.descend(|| Some(self.join(spans(&cuts).map(piece))))
    }

    /// Where the pieces of either term end.
    pub(super) fn cuts(&self, a: Term, b: Term) -> Cuts {
        let mut cuts = Cuts::new();
        if !self.is(a, &Kind::Concat) && !self.is(b, &Kind::Concat) {
            cuts.push(self.width(a));
            return cuts;
        }
        for term in [a, b] {
            let mut end = 0;
            cuts.extend(self.pieces(term).into_iter().map(|piece| {
                end += self.width(piece);
                end
            }));
        }
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    pub fn any(&self, truths: impl IntoIterator<Item = Term>) -> Term {
        self.not(self.all(truths.into_iter().map(|truth| self.not(truth))))
    }

    pub fn all(&self, truths: impl IntoIterator<Item = Term>) -> Term {
        let mut set = List::new();
        for truth in truths {
            match truth {
                Term::FALSE => return Term::FALSE,
                Term::TRUE => {}
                _ => match self.conjuncts(truth) {
                    Some(nested) => set.extend(nested),
                    None => set.push(truth),
                },
            }
        }
        set.sort_unstable();
        set.dedup();
        match set[..] {
            [] => Term::TRUE,
            [only] => only,
            _ => {
                self.descend(|| self.resolve(&set)).unwrap_or_else(|| self.make(Kind::All, 1, &set))
            }
        }
    }

    /// Truth values that all hold just when `truth` does.
    pub fn factors(&self, truth: Term) -> List {
        match truth {
            Term::TRUE => List::new(),
            _ => self.conjuncts(truth).unwrap_or_else(|| List::from_slice(&[truth])),
        }
    }

    fn conjuncts(&self, truth: Term) -> Option<List> {
        let node = &self.nodes.borrow()[truth.index()];
        (node.kind == Kind::All && node.operands.len() <= MAX_FLATTENED)
            .then(|| list(&node.operands))
    }

    /// A simpler conjunction, if some members of `set` settle parts of the negated ones.
    fn resolve(&self, set: &[Term]) -> Option<Term> {
        let holds = |truth: Term| set.binary_search(&truth).is_ok();
        let simplify = |member: Term| {
            let denied = self.inside(member, &Kind::Not)?;
            if holds(denied) {
                return Some(Term::FALSE);
            }
            let parts = self.conjuncts(denied)?;
            if parts.iter().any(|&part| holds(self.not(part))) {
                return Some(Term::TRUE);
            }
            let open: List = parts.iter().copied().filter(|&part| !holds(part)).collect();
            (open.len() < parts.len()).then(|| self.not(self.all(open)))
        };
        // A member is settled only by terms inside it, so no two justify each other.
        let simpler: List = set.iter().map(|&member| simplify(member).unwrap_or(member)).collect();
        (simpler[..] != *set).then(|| self.all(simpler))
    }

    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        match condition {
            Term::TRUE => return then,
            Term::FALSE => return otherwise,
            _ => {}
        }
        if self.only_guards_shift(condition, then, otherwise) {
            return then;
        }
        if let Some(opposite) = self.inside(condition, &Kind::Not) {
            return self.ite(opposite, otherwise, then);
        }
        let arm = |term: Term, index: usize, value: Term| match self.inside(term, &Kind::Ite) {
            Some(inner) if inner == condition => self.node(term)[index],
            _ if term == condition => value,
            _ => term,
        };
        match (arm(then, 1, Term::TRUE), arm(otherwise, 2, Term::FALSE)) {
            (then, otherwise) if then == otherwise => then,
            (Term::TRUE, otherwise) => self.or(condition, otherwise),
            (Term::FALSE, otherwise) => self.and(self.not(condition), otherwise),
            (then, Term::TRUE) => self.implies(condition, then),
            (then, Term::FALSE) => self.and(condition, then),
            (then, otherwise) => match (self.value(then), self.value(otherwise)) {
                (Some(then), Some(otherwise)) => self.choose_constant(condition, &then, &otherwise),
                _ => self.make(Kind::Ite, self.width(then), &[condition, then, otherwise]),
            },
        }
    }

    /// Whether the choice gives zero just where `shift`, by too much, gives zero itself.
    fn only_guards_shift(&self, condition: Term, shift: Term, otherwise: Term) -> bool {
        let width = self.width(shift);
        (self.is(shift, &Kind::Shl) || self.is(shift, &Kind::LShr))
            && self.value(otherwise).is_some_and(|bits| bits.is_zero())
            && condition == self.less(self.node(shift)[1], self.number(width, width.into()))
    }

    /// Each bit is a constant, the condition or its opposite.
    fn choose_constant(&self, condition: Term, then: &Bits, otherwise: &Bits) -> Term {
        let mut cuts: Cuts = runs(then).chain(runs(otherwise)).collect();
        cuts.sort_unstable();
        cuts.dedup();
        self.join(spans(&cuts).map(|(low, width)| {
            let bit = match (then.bit(low), otherwise.bit(low)) {
                (true, false) => condition,
                (false, true) => self.not(condition),
                (same, _) => self.number(1, same.into()),
            };
            self.repeat(bit, width)
        }))
    }
}

/// Where each run of equal bits ends.
fn runs(bits: &Bits) -> impl Iterator<Item = u32> {
    let width = bits.width();
    let mut changes = &(bits ^ &bits.lshr(1)) | &Bits::signed_min(width);
    std::iter::from_fn(move || {
        let end = (!changes.is_zero()).then(|| changes.trailing_zeros() + 1)?;
        changes = &changes & &(&changes - &Bits::new(width, 1));
        Some(end)
    })
}

/// The lowest bit and the width of each part.
pub(super) fn spans(cuts: &[u32]) -> impl Iterator<Item = (u32, u32)> + '_ {
    std::iter::once(&0).chain(cuts).zip(cuts).map(|(low, high)| (*low, high - low))
}
