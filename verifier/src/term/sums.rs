//! Arithmetic. Additions, subtractions and constant factors gather into one linear sum, and signed
//! division is written with unsigned.

use super::{Kind, Term, Terms, list};
use lockstep_ir::Bits;
use smallvec::SmallVec;

/// A sum with more operands stays nested, so that a chain of them takes linear time to build.
const MAX_FLATTENED: usize = 65;

/// A constant plus multiples of terms.
pub(super) struct Linear {
    pub constant: Bits,
    pub addends: SmallVec<[(Term, Bits); 4]>,
}

impl Linear {
    /// How many addends it has, counting a constant that is not zero.
    pub fn len(&self) -> usize {
        self.addends.len() + usize::from(!self.constant.is_zero())
    }

    /// Sorts the addends, and leaves each term once, with a factor that is not zero.
    fn gather(&mut self) {
        if self.addends.is_sorted_by(|a, b| a.0 < b.0)
            && self.addends.iter().all(|it| !it.1.is_zero())
        {
            return;
        }
        self.addends.sort_by_key(|(term, _)| *term);
        self.addends.dedup_by(|(term, factor), (kept, total)| {
            let same = term == kept;
            if same {
                *total = &*total + &*factor;
            }
            same
        });
        self.addends.retain(|(_, factor)| !factor.is_zero());
    }
}

impl Terms {
    pub fn add(&self, a: Term, b: Term) -> Term {
        if let Some(sum) = self.value(b).and_then(|offset| self.moved(a, offset)) {
            return sum;
        }
        let one = Bits::new(self.width(a), 1);
        self.sum(self.linear([(a, one.clone()), (b, one)], self.width(a)))
    }

    /// A term that [`Terms::linear`] leaves whole, and a constant, if `term` is no more than their sum.
    #[inline]
    fn as_offset(&self, term: Term) -> Option<(Term, Bits)> {
        let nodes = self.nodes.borrow();
        let number = |it: Term| match &nodes[it.index()].kind {
            Kind::Constant(bits) => Some(bits),
            _ => None,
        };
        let node = &nodes[term.index()];
        match (&node.kind, &node.operands[..]) {
            (Kind::Sum, &[offset, factor, base]) if number(factor)?.is_one() => {
                Some((base, number(offset)?.clone()))
            }
            (Kind::Sum | Kind::Constant(_) | Kind::Not | Kind::Concat, _) => None,
            _ => Some((term, Bits::zero(node.width))),
        }
    }

    /// A short way to the commonest sums, which are addresses.
    fn moved(&self, term: Term, distance: Bits) -> Option<Term> {
        let (base, offset) = self.as_offset(term).filter(|_| distance.width() > 1)?;
        let (offset, width) = (&offset + &distance, distance.width());
        Some(match offset.is_zero() {
            true => base,
            false => {
                self.make(Kind::Sum, width, &[self.constant(offset), self.number(width, 1), base])
            }
        })
    }

    pub fn sub(&self, a: Term, b: Term) -> Term {
        self.sum(self.difference(a, b))
    }

    pub(super) fn difference(&self, a: Term, b: Term) -> Linear {
        let width = self.width(a);
        self.linear([(a, Bits::new(width, 1)), (b, Bits::ones(width))], width)
    }

    /// A term and a constant that add up to `term`.
    pub fn split_offset(&self, term: Term) -> (Term, Bits) {
        let width = self.width(term);
        if let Some(parts) = self.as_offset(term) {
            return parts;
        }
        let mut linear = self.linear([(term, Bits::new(width, 1))], width);
        let offset = std::mem::replace(&mut linear.constant, Bits::zero(width));
        (self.sum(linear), offset)
    }

    pub(super) fn rebuild_sum(&self, operands: &[Term], width: u32) -> Term {
        let addends = operands[1..].chunks(2).map(|pair| (pair[1], self.factor(pair[0])));
        self.sum(self.linear(addends.chain([(operands[0], Bits::new(width, 1))]), width))
    }

    fn factor(&self, term: Term) -> Bits {
        self.value(term).expect("a sum's factors are constants")
    }

    fn linear(&self, addends: impl IntoIterator<Item = (Term, Bits)>, width: u32) -> Linear {
        let mut linear = Linear { constant: Bits::zero(width), addends: SmallVec::new() };
        for (mut term, mut factor) in addends {
            if let Some(plain) = self.inside(term, &Kind::Not) {
                linear.constant = &linear.constant - &factor;
                (term, factor) = (plain, -&factor);
            }
            let node = &self.nodes.borrow()[term.index()];
            match &node.kind {
                Kind::Constant(bits) => linear.constant = &linear.constant + &(bits * &factor),
                Kind::Sum if node.operands.len() <= MAX_FLATTENED => {
                    linear.constant = &linear.constant + &(&self.factor(node[0]) * &factor);
                    let scaled = |(inner, term)| (term, &self.factor(inner) * &factor);
                    linear.addends.extend(node.addends().map(scaled));
                }
                _ => linear.addends.push(match self.as_left_shift(term) {
                    Some((whole, amount)) => (whole, factor.shl(amount)),
                    None => (term, factor),
                }),
            }
        }
        linear.gather();
        linear
    }

    /// A term and a shift to the left that make `term`.
    pub fn as_multiple(&self, term: Term) -> (Term, u32) {
        let (width, low) = (self.width(term), self.value(self.pieces(term)[0]));
        self.as_left_shift(term).unwrap_or_else(|| match low.map_or(0, |it| it.trailing_zeros()) {
            zeros if zeros == width => (term, 0),
            zeros => (self.resize(self.extract(term, zeros, width - zeros), width), zeros),
        })
    }

    fn as_left_shift(&self, term: Term) -> Option<(Term, u32)> {
        let zeros = self.value(self.inside(term, &Kind::Concat)?).filter(Bits::is_zero)?;
        let [_, rest] = self.pieces(term)[..] else { return None };
        let whole = self.inside(rest, &Kind::Extract(0))?;
        (self.width(whole) == self.width(term)).then_some((whole, zeros.width()))
    }

    pub(super) fn sum(&self, Linear { constant, addends }: Linear) -> Term {
        let width = constant.width();
        let simpler = match &addends[..] {
            [] => return self.constant(constant),
            [(term, factor)] if constant.is_zero() && factor.is_one() => return *term,
            [(term, factor)] if constant.is_zero() && factor.is_power_of_two() => {
                self.descend(|| Some(self.shift_by(&Kind::Shl, *term, factor.trailing_zeros())))
            }
            [(term, factor)] if constant.is_ones() && factor.is_ones() => Some(self.not(*term)),
            _ if width == 1 => {
                let start = self.constant(constant.clone());
                Some(addends.iter().fold(start, |parity, (term, _)| self.xor(parity, *term)))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| {
            let mut operands = list(&[self.constant(constant)]);
            for (term, factor) in &addends {
                operands.push(self.constant(factor.clone()));
                operands.push(*term);
            }
            self.make(Kind::Sum, width, &operands)
        })
    }

    pub fn mul(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let scaled = |term, factor| Some((term, self.value(factor)?));
        match scaled(a, b).or_else(|| scaled(b, a)) {
            Some((term, factor)) if factor.is_power_of_two() => {
                self.shift_by(&Kind::Shl, term, factor.trailing_zeros())
            }
            Some(addend) => self.sum(self.linear([addend], width)),
            None if width == 1 => self.and(a, b),
            None => self.make_commutative(Kind::Mul, width, a, b),
        }
    }

    /// `kind` is [`Kind::UDiv`] or [`Kind::URem`].
    pub(super) fn divide(&self, kind: Kind, a: Term, b: Term) -> Term {
        let width = self.width(a);
        match (self.value(b).filter(Bits::is_power_of_two), &kind) {
            (Some(power), Kind::UDiv) => self.shift_by(&Kind::LShr, a, power.trailing_zeros()),
            (Some(power), _) => self.and(a, self.constant(&power - &Bits::new(width, 1))),
            (None, _) => self.make(kind, width, &[a, b]),
        }
    }

    /// As SMT-LIB defines it: the magnitudes are divided, and the sign is put back.
    pub(super) fn divide_signed(&self, kind: Kind, a: Term, b: Term) -> Term {
        let negative = match kind {
            Kind::UDiv => self.xor(self.sign(a), self.sign(b)),
            _ => self.sign(a),
        };
        let magnitude = |term| self.negate_if(self.sign(term), term, self.width(term) - 1);
        let unsigned = self.divide(kind, magnitude(a), magnitude(b));
        self.negate_if(negative, unsigned, self.width(a))
    }

    /// Negates by inverting the low `bits` and adding one. Leaving out a sign bit, which would
    /// become zero, makes it plain to see that the addition does not wrap.
    fn negate_if(&self, negative: Term, term: Term, bits: u32) -> Term {
        let width = self.width(term);
        if width == 1 {
            return term;
        }
        let inverted = self.xor(self.extract(term, 0, bits), self.repeat(negative, bits));
        self.add(self.resize(inverted, width), self.resize(negative, width))
    }
}
