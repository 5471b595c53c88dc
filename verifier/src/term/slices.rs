//! Extraction, concatenation and shifts. Extensions, constant shifts and masks all become flat
//! concatenations of slices, in which neighbouring slices of one term are joined.

use super::{Kind, List, Node, Rewrite, Term, Terms, list};

/// A concatenation of more pieces is searched by halving, so that taking each lane of a vector is
/// not quadratic.
const MAX_SCANNED: usize = 16;

impl Terms {
    #[inline]
    pub fn extract(&self, term: Term, low: u32, width: u32) -> Term {
        if width == self.width(term) { term } else { self.extract_part(term, low, width) }
    }

    fn extract_part(&self, term: Term, low: u32, width: u32) -> Term {
        if let Some((pieces, start)) = self.pieces_between(term, low, low + width) {
            let slice =
                || Some(self.extract_from_pieces(&pieces, low - start, low - start + width));
            return self.remember(Rewrite::Extract { term, low, width }, || {
                self.descend(slice).unwrap_or_else(|| self.make(Kind::Extract(low), width, &[term]))
            });
        }
        let (kind, first) = self.peek(term, |it| (it.kind.clone(), it.operands.first().copied()));
        let plain = || self.make(Kind::Extract(low), width, &[term]);
        match (kind, first) {
            (Kind::Constant(bits), _) => self.constant(bits.extract(low, width)),
            (_, None) => plain(),
            (Kind::Extract(start), Some(whole)) => self.extract(whole, start + low, width),
            (Kind::Repeat, Some(bit)) => self.repeat(bit, width),
            _ => self.remember(Rewrite::Extract { term, low, width }, || {
                let node = self.node(term);
                self.descend(|| self.extract_from_operands(&node, low, width)).unwrap_or_else(plain)
            }),
        }
    }

    fn extract_from_operands(&self, node: &Node, low: u32, width: u32) -> Option<Term> {
        let slice = |index: usize| self.extract(node[index], low, width);
        Some(match node.kind {
            Kind::Concat => self.extract_from_pieces(&node.operands, low, low + width),
            Kind::Not => self.not(slice(0)),
            Kind::And => self.and(slice(0), slice(1)),
            Kind::Xor => self.xor(slice(0), slice(1)),
            Kind::Ite => self.ite(node[0], slice(1), slice(2)),
            Kind::Mul if low == 0 => self.mul(slice(0), slice(1)),
            Kind::Sum if low == 0 => {
                self.rebuild_sum(&(0..node.operands.len()).map(slice).collect::<List>(), width)
            }
            Kind::Sum if low == node.width - 1 => self.top_bit_as_order(node)?,
            _ => return None,
        })
    }

    /// Of a long concatenation, the pieces that have bits in `low..high`, and where they start.
    fn pieces_between(&self, term: Term, low: u32, high: u32) -> Option<(List, u32)> {
        let nodes = self.nodes.borrow();
        let node = &nodes[term.index()];
        (node.kind == Kind::Concat && node.operands.len() > MAX_SCANNED).then_some(())?;
        let mut ends = self.ends.borrow_mut();
        let ends = ends.entry(term).or_insert_with(|| {
            let widths = node.operands.iter().map(|piece| nodes[piece.index()].width);
            let add = |end: &mut u32, width| {
                *end += width;
                Some(*end)
            };
            widths.scan(0, add).collect()
        });
        let first = ends.partition_point(|&end| end <= low);
        let last = ends.partition_point(|&end| end < high);
        let start = first.checked_sub(1).map_or(0, |before| ends[before]);
        Some((List::from_slice(&node.operands[first..=last]), start))
    }

    fn extract_from_pieces(&self, pieces: &[Term], low: u32, high: u32) -> Term {
        let mut end = 0;
        self.join(pieces.iter().filter_map(|&piece| {
            let start = end;
            end += self.width(piece);
            let (from, to) = (low.max(start), high.min(end));
            (from < to).then(|| self.extract(piece, from - start, to - from))
        }))
    }

    /// `whole` with `slice` in place of its bits from `low` up.
    pub fn insert(&self, whole: Term, low: u32, slice: Term) -> Term {
        let (high, width) = (low + self.width(slice), self.width(whole));
        let below = (low > 0).then(|| self.extract(whole, 0, low));
        let above = (high < width).then(|| self.extract(whole, high, width - high));
        self.join([below, Some(slice), above].into_iter().flatten())
    }

    pub fn sign(&self, term: Term) -> Term {
        self.extract(term, self.width(term) - 1, 1)
    }

    /// Truncates, or extends with zeros.
    #[inline]
    pub fn resize(&self, term: Term, width: u32) -> Term {
        match self.width(term) {
            from if from >= width => self.extract(term, 0, width),
            _ => self.zero_extend(term, width),
        }
    }

    fn zero_extend(&self, term: Term, width: u32) -> Term {
        let above = width - self.width(term);
        self.remember(Rewrite::Extend(term, width), || self.join([term, self.number(above, 0)]))
    }

    pub fn repeat(&self, bit: Term, width: u32) -> Term {
        match self.value(bit) {
            Some(bits) => self.constant(bits.resize_signed(width)),
            None if width == 1 => bit,
            None => self.make(Kind::Repeat, width, &[bit]),
        }
    }

    /// The concatenation of at least one piece, least significant first.
    pub fn join(&self, pieces: impl IntoIterator<Item = Term>) -> Term {
        let mut joined = List::new();
        for mut piece in pieces.into_iter().flat_map(|piece| self.pieces(piece)) {
            while let Some(both) = joined.last().and_then(|&last| self.fuse(last, piece)) {
                joined.pop();
                piece = both;
            }
            joined.push(piece);
        }
        match joined[..] {
            [only] => only,
            _ => {
                let width = joined.iter().map(|&piece| self.width(piece)).sum();
                self.make(Kind::Concat, width, &joined)
            }
        }
    }

    /// The operands of a concatenation, or any other term alone.
    pub fn pieces(&self, term: Term) -> List {
        let node = &self.nodes.borrow()[term.index()];
        if matches!(node.kind, Kind::Concat) { list(&node.operands) } else { list(&[term]) }
    }

    /// One piece for two neighbours.
    fn fuse(&self, low: Term, high: Term) -> Option<Term> {
        let may_fuse = |below: &Node| {
            self.peek(high, |above| match above.kind {
                Kind::Constant(_) if matches!(below.kind, Kind::Constant(_)) => true,
                Kind::Extract(_) | Kind::Not | Kind::Repeat => true,
                _ => above.width == 1,
            })
        };
        self.peek(low, may_fuse).then_some(())?;
        let (below, above) = (self.node(low), self.node(high));
        let width = below.width + above.width;
        match (&below.kind, &above.kind) {
            (Kind::Constant(low), Kind::Constant(high)) => {
                return Some(self.constant(high.concat(low)));
            }
            (Kind::Extract(start), Kind::Extract(next))
                if below[0] == above[0] && start + below.width == *next =>
            {
                return Some(self.extract(below[0], *start, width));
            }
            // The low bits of a sum or product are no longer written as a slice of it.
            (_, Kind::Extract(next))
                if *next == below.width
                    && self.is_arithmetic(high)
                    && self.extract(above[0], 0, *next) == low =>
            {
                return Some(self.extract(above[0], 0, width));
            }
            (Kind::Not, Kind::Not) if below[0] != above[0] => {
                return self.descend(|| self.fuse(below[0], above[0])).map(|both| self.not(both));
            }
            _ => {}
        }
        let repeated = |term, node: &Node| match node.kind {
            Kind::Repeat => Some(node[0]),
            _ => (node.width == 1).then_some(term),
        };
        let bit = repeated(low, &below)?;
        (repeated(high, &above) == Some(bit)).then(|| self.repeat(bit, width))
    }

    /// Whether it is a sum or product, or a slice of one.
    pub(super) fn is_arithmetic(&self, term: Term) -> bool {
        let node = self.node(term);
        let whole = if matches!(node.kind, Kind::Extract(_)) { node[0] } else { term };
        self.is(whole, &Kind::Sum) || self.is(whole, &Kind::Mul)
    }

    pub(super) fn shift(&self, kind: Kind, term: Term, amount: Term) -> Term {
        match self.value(amount) {
            Some(amount) => self.shift_by(&kind, term, amount.saturating_u32()),
            None if self.value(term).is_some_and(|bits| bits.is_zero()) => term,
            None => self.make(kind, self.width(term), &[term, amount]),
        }
    }

    pub(super) fn shift_by(&self, kind: &Kind, term: Term, amount: u32) -> Term {
        if amount == 0 {
            return term;
        }
        let width = self.width(term);
        let fill = if *kind == Kind::AShr { self.sign(term) } else { Term::FALSE };
        let fill = self.repeat(fill, amount.min(width));
        match kind {
            _ if amount >= width => fill,
            Kind::Shl => self.join([fill, self.extract(term, 0, width - amount)]),
            _ => self.join([self.extract(term, amount, width - amount), fill]),
        }
    }
}
