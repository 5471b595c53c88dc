//! Equality and order. An equality is split along slices or solved as a sum, and every order is
//! written as an unsigned `<` with any constant on the right.

use super::logic::spans;
use super::sums::Linear;
use super::{Kind, Node, Rewrite, Term, Terms};
use lockstep_ir::Bits;

impl Terms {
    pub fn is_zero(&self, term: Term) -> Term {
        self.equal(term, self.number(self.width(term), 0))
    }

    pub fn equal(&self, a: Term, b: Term) -> Term {
        if a == b {
            return Term::TRUE;
        }
        if self.width(a) == 1 {
            return self.not(self.xor(a, b));
        }
        if self.value(a).is_some() && self.value(b).is_some() {
            return Term::FALSE;
        }
        self.remember(Rewrite::Equal(a.min(b), a.max(b)), || {
            self.descend(|| self.simplify_equal(a, b))
                .unwrap_or_else(|| self.make_commutative(Kind::Equal, 1, a, b))
        })
    }

    fn simplify_equal(&self, a: Term, b: Term) -> Option<Term> {
        if self.is(a, &Kind::Sum) || self.is(b, &Kind::Sum) {
            return Some(self.solve(self.difference(a, b)));
        }
        let cuts = self.cuts(a, b);
        // Carries cancel only when a product is compared whole.
        if cuts.len() > 1 && !self.is_arithmetic(a) && !self.is_arithmetic(b) {
            return Some(self.all(spans(&cuts).map(|(low, width)| {
                self.equal(self.extract(a, low, width), self.extract(b, low, width))
            })));
        }
        self.look_inside(a, b).or_else(|| self.look_inside(b, a))
    }

    fn look_inside(&self, a: Term, b: Term) -> Option<Term> {
        let (one, other) = (self.node(a), self.node(b));
        Some(match (&one.kind, &other.kind) {
            (Kind::Not, Kind::Not | Kind::Constant(_)) => self.equal(one[0], self.not(b)),
            (Kind::Repeat, Kind::Repeat) => self.equal(one[0], other[0]),
            (Kind::Repeat, Kind::Constant(bits)) if bits.is_zero() => self.not(one[0]),
            (Kind::Repeat, Kind::Constant(bits)) if bits.is_ones() => one[0],
            (Kind::Repeat, Kind::Constant(_)) => Term::FALSE,
            (Kind::Xor, Kind::Constant(bits)) if bits.is_zero() => self.equal(one[0], one[1]),
            (Kind::Ite, Kind::Ite) if one[0] == other[0] => {
                self.ite(one[0], self.equal(one[1], other[1]), self.equal(one[2], other[2]))
            }
            (Kind::Ite, _) if one.operands[1..].contains(&b) => {
                self.ite(one[0], self.equal(one[1], b), self.equal(one[2], b))
            }
            _ => return None,
        })
    }

    /// Whether `linear` is zero.
    fn solve(&self, mut linear: Linear) -> Term {
        if linear.addends.first().is_some_and(|(_, factor)| factor.is_negative()) {
            linear.constant = -&linear.constant;
            linear.addends.iter_mut().for_each(|(_, factor)| *factor = -&*factor);
        }
        let zero = Bits::zero(linear.constant.width());
        let wanted = -&std::mem::replace(&mut linear.constant, zero);
        let (left, right) = match &linear.addends[..] {
            [(a, plus), (b, minus)] if plus.is_one() && minus.is_ones() && wanted.is_zero() => {
                (*a, *b)
            }
            _ => (self.sum(linear), self.constant(wanted)),
        };
        if self.is(left, &Kind::Sum) || self.is(right, &Kind::Sum) {
            self.make_commutative(Kind::Equal, 1, left, right)
        } else {
            self.equal(left, right)
        }
    }

    pub(super) fn less_signed(&self, a: Term, b: Term) -> Term {
        let width = self.signed_width(a).max(self.signed_width(b));
        let biased =
            |term| self.xor(self.resize(term, width), self.constant(Bits::signed_min(width)));
        self.less(biased(a), biased(b))
    }

    /// A width from which the term is plainly sign-extended.
    pub fn signed_width(&self, term: Term) -> u32 {
        let width = self.width(term);
        if let Some(bits) = self.value(term) {
            return width + 1 - bits.sign_bits();
        }
        let top = *self.pieces(term).last().expect("a term has a piece");
        let (rest, sign) = (width - self.width(top), self.sign(top));
        match rest {
            _ if top != self.repeat(sign, self.width(top)) => width,
            1.. if self.extract(term, rest - 1, 1) == sign => rest,
            _ => rest + 1,
        }
    }

    /// Unsigned.
    pub fn less(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let ((a_least, a_most), (b_least, b_most)) = (self.range(a), self.range(b));
        if a == b || !a_least.ult(&b_most) {
            return Term::FALSE;
        }
        if a_most.ult(&b_least) {
            return Term::TRUE;
        }
        if width == 1 {
            return self.and(self.not(a), b);
        }
        if let Some(bound) = self.value(a) {
            return self.not(self.less(b, self.constant(&bound + &Bits::new(width, 1))));
        }
        if let Some(carry) = self.descend(|| self.as_carry(a, b)) {
            return carry;
        }
        let differing = &(&(&a_least ^ &a_most) | &(&b_least ^ &b_most)) | &(&a_least ^ &b_least);
        // The bits above these are the same in both.
        let narrow = differing.active_bits();
        self.descend(|| match self.value(b) {
            _ if narrow < width => Some(self.less(self.resize(a, narrow), self.resize(b, narrow))),
            Some(bound) if bound.is_ones() => Some(self.not(self.equal(a, b))),
            Some(bound) if bound.is_power_of_two() => {
                let low = bound.trailing_zeros();
                Some(self.is_zero(self.extract(a, low, width - low)))
            }
            _ => None,
        })
        .unwrap_or_else(|| self.make(Kind::Less, 1, &[a, b]))
    }

    /// A sum is less than one of its addends just when the addition carries.
    fn as_carry(&self, sum: Term, addend: Term) -> Option<Term> {
        self.inside(sum, &Kind::Sum)?;
        let (width, rest) = (self.width(sum), self.difference(sum, addend));
        (rest.len() < self.difference(sum, self.number(width, 0)).len()).then(|| {
            self.sign(
                self.add(self.resize(self.sum(rest), width + 1), self.resize(addend, width + 1)),
            )
        })
    }

    /// The top bit of a sum as a comparison, if it is the borrow of a subtraction or the carry from
    /// adding a constant.
    pub(super) fn top_bit_as_order(&self, sum: &Node) -> Option<Term> {
        let narrow = |term| self.resize(term, sum.width - 1);
        let constant = self.value(sum[0])?;
        let (mut added, mut taken) = (None, None);
        for (factor, term) in sum.addends() {
            let factor = self.value(factor).filter(|factor| factor.abs().is_one())?;
            let place = if factor.is_one() { &mut added } else { &mut taken };
            if self.sign(term) != Term::FALSE || place.replace(narrow(term)).is_some() {
                return None;
            }
        }
        let low = constant.resize(sum.width - 1);
        let flips = match (added, taken) {
            (Some(a), Some(b)) if low.is_zero() => self.less(a, b),
            (Some(a), None) => self.less(self.constant(!&low), a),
            (None, Some(b)) => self.less(self.constant(low), b),
            _ => return None,
        };
        Some(self.xor(flips, self.sign(sum[0])))
    }

    /// The least and the greatest value that a glance allows.
    fn range(&self, term: Term) -> (Bits, Bits) {
        let node = self.node(term);
        match (&node.kind, &node.operands[..]) {
            (Kind::Sum, &[constant, factor, addend])
                if self.value(factor).is_some_and(|bits| bits.is_one()) =>
            {
                let ((offset, _), (least, most)) =
                    (self.range_of_pieces(constant), self.range_of_pieces(addend));
                let (least, most) = (&least + &offset, &most + &offset);
                if !most.ult(&least) {
                    return (least, most);
                }
            }
            (Kind::URem, &[_, divisor]) => {
                // A divisor of zero leaves any dividend, and gives all ones here.
                if let Some(divisor) = self.value(divisor) {
                    return (Bits::zero(node.width), &divisor - &Bits::new(node.width, 1));
                }
            }
            _ => {}
        }
        self.range_of_pieces(term)
    }

    /// The term with zeros, and with ones, for all but its constant pieces.
    fn range_of_pieces(&self, term: Term) -> (Bits, Bits) {
        let piece = |piece| match self.value(piece) {
            Some(bits) => (bits.clone(), bits),
            None => (Bits::zero(self.width(piece)), Bits::ones(self.width(piece))),
        };
        let ranges = self.pieces(term).into_iter().map(piece);
        ranges
            .reduce(|low, high| (high.0.concat(&low.0), high.1.concat(&low.1)))
            .expect("a term has a piece")
    }
}
