//! Shifts, products, quotients and counts of bits. But for small numerals no automaton computes them,
//! so each result is a fresh stream, with facts that hold of it for all operands at all widths.

use super::circuit::Signal;
use super::words::{Word, Words};
use lockstep_ir::Op;

/// A shift by a numeral takes a bit of state for each place.
const MAX_PLACES: u32 = 16;
const MAX_FACTOR: i64 = 255;

impl Words<'_> {
    /// Zero if the amount is too large.
    pub fn shl(&self, a: &Word, amount: &Word) -> Word {
        let (c, size) = (self.c, a.size);
        if let Some(places) = amount.small(MAX_PLACES) {
            let shifted = self.wrapped(amount.size, places, |it| self.shift_up(a.bits, it));
            return self.word(size, shifted);
        }
        let low = self.tally(amount);
        let bits = match a.numeral.as_ref().and_then(|it| it.to_i64()) {
            Some(0) => Signal::FALSE,
            Some(-1) => !low,
            Some(1) => c.and(!low, c.or(c.first(), c.delay(low))),
            _ => {
                let result = self.unknown(Op::Shl, size, &[a.bits, amount.bits]);
                c.always(!c.and(result.bits, low));
                c.assume(c.or(c.ever(low), self.same(result.bits, a.bits)));
                c.assume(c.implies(self.is_nonzero(&result), self.is_nonzero(a)));
                result.bits
            }
        };
        self.word(size, bits)
    }

    /// Zero if the amount is too large.
    pub fn lshr(&self, a: &Word, amount: &Word) -> Word {
        let (c, size) = (self.c, a.size);
        if let Some(places) = amount.small(MAX_PLACES) {
            return self.word(size, self.wrapped(amount.size, places, |it| self.shift_down(a, it)));
        }
        let (low, result) =
            (self.tally(amount), self.unknown(Op::LShr, size, &[a.bits, amount.bits]));
        c.assume(c.or(c.ever(low), self.same(result.bits, a.bits)));
        c.assume(!c.xor(self.is_nonzero(&result), c.ever(c.and(a.bits, !low))));
        let is_one_bit = !c.ever(c.and(result.bits, !c.first()));
        c.assume(c.implies(self.is_next(low, size.mask), is_one_bit));
        result
    }

    /// Copies of the sign if the amount is too large.
    pub fn ashr(&self, a: &Word, amount: &Word) -> Word {
        let negative = self.not(&self.lshr(&self.not(a), amount));
        self.ite(self.sign(a), &negative, &self.lshr(a, amount))
    }

    pub fn mul(&self, a: &Word, b: &Word) -> Word {
        let (c, size) = (self.c, a.size);
        for (word, other) in [(a, b), (b, a)] {
            let factor = other.numeral.as_ref().and_then(|it| it.to_i64());
            if let Some(factor @ -255..=MAX_FACTOR) = factor {
                let places = (0..8).filter(|place| factor.abs() >> place & 1 == 1);
                let addends = places.map(|it| self.word(size, self.shift_up(word.bits, it)));
                let sum = addends.reduce(|sum, it| self.add(&sum, &it));
                let sum = sum.unwrap_or_else(|| self.number(size, 0));
                return if factor < 0 { self.neg(&sum) } else { sum };
            }
        }
        let mut factors = [self.factors(a), self.factors(b)].concat();
        factors.sort_unstable();
        let product = self.unknown(Op::Mul, size, &factors);
        // The low bits of a product rest on the low bits of its operands alone.
        for &(other, (other_size, [x, y], _)) in self.products.borrow().iter() {
            let differs = c.and(c.xor(product.bits, other), c.and(size.mask, other_size.mask));
            for [x, y] in [[x, y], [y, x]] {
                let apart = c.or(c.xor(a.bits, x), c.xor(b.bits, y));
                c.always(c.implies(differs, c.or(apart, c.earlier(apart))));
            }
        }
        self.products.borrow_mut().push((product.bits, (size, [a.bits, b.bits], factors)));
        product
    }

    fn factors(&self, a: &Word) -> Vec<Signal> {
        let products = self.products.borrow();
        let found = products.iter().find(|(bits, (size, ..))| *bits == a.bits && *size == a.size);
        found
            .map(|(_, (.., factors))| factors.clone())
            .filter(|it| it.len() <= 16)
            .unwrap_or(vec![a.bits])
    }

    /// The high half of a product.
    pub fn mul_high(&self, op: Op, a: &Word, b: &Word) -> Word {
        let most = u32::from(op == Op::UMulH);
        if a.small(most).or(b.small(most)).is_some() {
            return self.number(a.size, 0);
        }
        self.unknown(op, a.size, &[a.bits.min(b.bits), a.bits.max(b.bits)])
    }

    pub fn mul_overflows(&self, is_signed: bool, a: &Word, b: &Word) -> Signal {
        let high = self.mul_high(if is_signed { Op::SMulH } else { Op::UMulH }, a, b);
        let expected = if is_signed { self.sign(&self.mul(a, b)) } else { Signal::FALSE };
        !self.same(high.bits, self.word(a.size, expected).bits)
    }

    /// Nothing is said of a division by zero.
    pub fn udiv(&self, a: &Word, b: &Word) -> Word {
        let (c, quotient) = (self.c, self.unknown(Op::UDiv, a.size, &[a.bits, b.bits]));
        let is_one = |it: &Word| self.same(it.bits, c.first());
        c.assume(c.implies(is_one(b), self.same(quotient.bits, a.bits)));
        let is_exact = !c.xor(self.less(a, b), !self.is_nonzero(&quotient));
        c.assume(c.implies(self.is_nonzero(b), is_exact));
        c.assume(c.implies(self.sign(b), !c.ever(c.and(quotient.bits, !c.first()))));
        quotient
    }

    pub fn sdiv(&self, a: &Word, b: &Word) -> Word {
        let magnitude = self.udiv(&self.abs(a), &self.abs(b));
        self.ite(self.c.xor(self.sign(a), self.sign(b)), &self.neg(&magnitude), &magnitude)
    }

    pub fn abs(&self, a: &Word) -> Word {
        self.ite(self.sign(a), &self.neg(a), a)
    }

    /// `op` is `Ctlz`, `Cttz` or `Ctpop`.
    pub fn count_bits(&self, op: Op, a: &Word) -> Word {
        let (c, count) = (self.c, self.unknown(op, a.size, &[a.bits]));
        let has_any = self.is_nonzero(&count);
        match op {
            Op::Ctlz => c.assume(c.xor(has_any, self.sign(a))),
            Op::Cttz => {
                self.set_tally(&count, self.word(a.size, !c.or(a.bits, c.earlier(a.bits))).bits);
            }
            _ => {
                c.assume(!c.xor(has_any, self.is_nonzero(a)));
                let has_several = c.ever(c.and(a.bits, c.earlier(a.bits)));
                c.assume(!c.xor(has_several, c.ever(c.and(count.bits, !c.first()))));
            }
        }
        count
    }

    /// A reversal, which undoes itself.
    pub fn reverse(&self, op: Op, a: &Word) -> Word {
        let result = self.unknown(op, a.size, &[a.bits]);
        self.results.borrow_mut().entry((op, vec![result.bits, a.size.mask])).or_insert(a.bits);
        result
    }

    pub fn funnel(&self, op: Op, high: &Word, low: &Word, amount: &Word) -> Word {
        let (c, result) =
            (self.c, self.unknown(op, high.size, &[high.bits, low.bits, amount.bits]));
        let unmoved = if op == Op::FShl { high } else { low };
        c.assume(c.or(self.is_nonzero(amount), self.same(result.bits, unmoved.bits)));
        result
    }
}
