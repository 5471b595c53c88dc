//! Numbers of unknown width as streams, and the arithmetic on them that an automaton does exactly.
//!
//! No automaton relates a number to the position that it names. So a number that meets a width, or
//! is the amount of a shift, gets a second stream: its *tally*, which has that many ones.

use super::circuit::{Circuit, Signal};
use lockstep_ir::{Bits, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// The largest numeral whose tally is spelt out. A search takes at least that many steps.
const MAX_TALLY: u32 = 4096;
/// A number of this many bits holds any width.
const HOLDS_ANY_WIDTH: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    /// Set below the width.
    pub mask: Signal,
    pub fixed: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Word {
    /// Clear from the width on, so equal signals are equal numbers.
    pub bits: Signal,
    pub size: Size,
    /// A signed number that gives the word when it wraps to the width.
    pub numeral: Option<Bits>,
}

impl Word {
    /// Its numeral, if that is from 0 to `most`.
    pub fn small(&self, most: u32) -> Option<u32> {
        let numeral = self.numeral.as_ref().filter(|it| !it.is_negative())?;
        Some(numeral.saturating_u32()).filter(|&it| it <= most)
    }
}

/// A product's width, its two operands, and its factors once those are multiplied out.
pub(super) type Product = (Size, [Signal; 2], Vec<Signal>);

pub(super) struct Words<'c> {
    pub c: &'c Circuit,
    /// By a number's bits.
    tallies: RefCell<FxHashMap<Signal, Signal>>,
    /// The numbers that come from widths, and so are better compared by their tallies.
    counts: RefCell<FxHashSet<Signal>>,
    /// For a word that is 0 or 1, which.
    truths: RefCell<FxHashMap<Signal, Signal>>,
    /// The result of each function that is not computed, by its operands.
    pub results: RefCell<FxHashMap<(Op, Vec<Signal>), Signal>>,
    pub products: RefCell<Vec<(Signal, Product)>>,
}

impl<'c> Words<'c> {
    pub fn new(c: &'c Circuit) -> Words<'c> {
        let (tallies, counts, truths, results, products) = Default::default();
        Words { c, tallies, counts, truths, results, products }
    }

    pub fn size(&self, fixed: Option<u32>) -> Size {
        let c = self.c;
        let mask = fixed.map_or_else(|| c.ones(c.first()), |bits| c.below(bits));
        // A run that ended sooner would not have seen the whole of a value.
        fixed.inspect(|_| c.assume(c.ever(!mask)));
        Size { mask, fixed }
    }

    pub fn is_narrower(&self, a: Size, b: Size) -> Signal {
        self.c.ever(self.c.and(!a.mask, b.mask))
    }

    pub fn word(&self, size: Size, bits: Signal) -> Word {
        Word { bits: self.c.and(bits, size.mask), size, numeral: None }
    }

    pub fn any(&self, size: Size) -> Word {
        self.word(size, self.c.input())
    }

    pub fn numeral(&self, size: Size, numeral: &Bits) -> Word {
        let c = self.c;
        let changes = (1..numeral.width()).filter(|&it| numeral.bit(it) != numeral.bit(it - 1));
        let top = if numeral.is_negative() { Signal::TRUE } else { Signal::FALSE };
        let bits = changes.fold(top, |bits, position| c.xor(bits, c.below(position)));
        Word { numeral: Some(numeral.clone()), ..self.word(size, bits) }
    }

    pub fn number(&self, size: Size, value: i64) -> Word {
        self.numeral(size, &Bits::from_i64(64, value))
    }

    /// 1 or 0.
    pub fn of_truth(&self, size: Size, truth: Signal) -> Word {
        let bits = self.c.and(self.c.first(), truth);
        self.truths.borrow_mut().insert(bits, truth);
        Word { bits, size, numeral: None }
    }

    pub fn is_nonzero(&self, a: &Word) -> Signal {
        let known = self.truths.borrow().get(&a.bits).copied();
        known.unwrap_or_else(|| self.c.ever(a.bits))
    }

    pub fn not(&self, a: &Word) -> Word {
        self.word(a.size, !a.bits)
    }

    pub fn ite(&self, truth: Signal, then: &Word, otherwise: &Word) -> Word {
        Word { bits: self.c.ite(truth, then.bits, otherwise.bits), size: then.size, numeral: None }
    }

    /// The truth that a stream is set at the last position of a width.
    pub fn top(&self, size: Size, stream: Signal) -> Signal {
        self.c.finally(self.c.last(size.mask, stream))
    }

    pub fn sign(&self, a: &Word) -> Signal {
        self.top(a.size, a.bits)
    }

    /// The bits under `mask`, with copies of the highest of them above.
    pub fn extend_sign(&self, bits: Signal, mask: Signal, to: Size) -> Word {
        self.word(to, self.c.ite(mask, bits, self.c.last(mask, bits)))
    }

    /// The sum with a truth as the carry in, and the latch that ends with the carry out.
    pub fn add_with(&self, a: &Word, b: &Word, carry_in: Signal) -> (Word, Signal) {
        let (c, odd) = (self.c, self.c.xor(a.bits, b.bits));
        let carry = |held| c.ite(c.first(), carry_in, held);
        let either = a.bits.min(b.bits);
        let latch = c.latch(|held| c.ite(a.size.mask, c.ite(odd, carry(held), either), held));
        (self.word(a.size, c.xor(odd, carry(latch))), latch)
    }

    pub fn add(&self, a: &Word, b: &Word) -> Word {
        let (c, sum) = (self.c, self.add_with(a, b, Signal::FALSE).0);
        if self.is_count(a) && b.small(1) == Some(1) {
            let is_next = self.is_next(self.tally(a), self.count(&sum));
            c.assume(c.implies(self.is_nonzero(&sum), is_next));
        }
        sum
    }

    pub fn sub(&self, a: &Word, b: &Word) -> Word {
        let (c, rest) = (self.c, self.add_with(a, &self.not(b), Signal::TRUE).0);
        if self.is_count(a) && b.small(1) == Some(1) {
            let is_next = self.is_next(self.count(&rest), self.tally(a));
            c.assume(c.implies(self.is_nonzero(a), is_next));
        }
        rest
    }

    pub fn neg(&self, a: &Word) -> Word {
        self.sub(&self.number(a.size, 0), a)
    }

    pub fn equal(&self, a: &Word, b: &Word) -> Signal {
        match self.is_count(a) || self.is_count(b) {
            true => self.same(self.tally(a), self.tally(b)),
            false if b.bits == Signal::FALSE => !self.is_nonzero(a),
            false => self.same(a.bits, b.bits),
        }
    }

    pub fn same(&self, a: Signal, b: Signal) -> Signal {
        !self.c.ever(self.c.xor(a, b))
    }

    /// Unsigned.
    pub fn less(&self, a: &Word, b: &Word) -> Signal {
        let c = self.c;
        match self.is_count(a) || self.is_count(b) {
            true => c.ever(c.and(!self.tally(a), self.tally(b))),
            false => c.finally(c.last(c.xor(a.bits, b.bits), b.bits)),
        }
    }

    pub fn less_signed(&self, a: &Word, b: &Word) -> Signal {
        let c = self.c;
        c.xor(self.less(a, b), self.top(a.size, c.xor(a.bits, b.bits)))
    }

    pub fn shift_up(&self, stream: Signal, amount: u32) -> Signal {
        (0..amount).fold(stream, |stream, _| self.c.delay(stream))
    }

    /// No automaton looks ahead, so this is the stream that gives `a` when it is shifted up again.
    pub fn shift_down(&self, a: &Word, amount: u32) -> Signal {
        let c = self.c;
        if amount == 0 {
            return a.bits;
        }
        let (low, result) =
            (c.below(amount), self.unknown(Op::Unmerge, a.size, &[a.bits, c.below(amount)]));
        c.always(!c.xor(self.shift_up(result.bits, amount), c.and(a.bits, !low)));
        c.assume(c.ever(c.and(!self.shift_up(a.size.mask, amount), !low)));
        result.bits
    }

    pub fn sign_bit(&self, size: Size) -> Word {
        self.word(size, !self.shift_down(&self.number(size, -1), 1))
    }

    /// What `op` makes of these streams, of which nothing is known but that it is a function.
    pub fn unknown(&self, op: Op, size: Size, operands: &[Signal]) -> Word {
        let key = (op, [operands, &[size.mask]].concat());
        let bits = *self.results.borrow_mut().entry(key).or_insert_with(|| self.any(size).bits);
        Word { bits, size, numeral: None }
    }

    /// The stream that `of` gives for the value of `numeral` once it has wrapped to `size`.
    pub fn wrapped(&self, size: Size, numeral: u32, of: impl Fn(u32) -> Signal) -> Signal {
        let c = self.c;
        let narrow = (1..u32::BITS - numeral.leading_zeros()).rev();
        narrow.fold(of(numeral), |wider, bits| match size.fixed {
            Some(fixed) if fixed > bits => wider,
            _ => c.ite(c.ever(c.and(size.mask, !c.below(bits))), wider, of(numeral % (1 << bits))),
        })
    }

    fn is_count(&self, a: &Word) -> bool {
        self.counts.borrow().contains(&a.bits)
    }

    /// Its tally, which is used to compare it from now on.
    fn count(&self, a: &Word) -> Signal {
        self.counts.borrow_mut().insert(a.bits);
        self.tally(a)
    }

    /// Whether the second tally has one more than the first.
    pub fn is_next(&self, tally: Signal, next: Signal) -> Signal {
        self.same(self.c.or(self.c.first(), self.c.delay(tally)), next)
    }

    pub fn tally(&self, a: &Word) -> Signal {
        if let Some(numeral) = a.small(MAX_TALLY) {
            return self.wrapped(a.size, numeral, |value| self.c.below(value));
        }
        let known = self.tallies.borrow().get(&a.bits).copied();
        known.unwrap_or_else(|| self.set_tally(a, self.c.ones(Signal::FALSE)))
    }

    pub fn set_tally(&self, a: &Word, tally: Signal) -> Signal {
        let c = self.c;
        c.assume(!c.xor(self.is_nonzero(a), c.ever(tally)));
        self.tallies.borrow_mut().insert(a.bits, tally);
        tally
    }

    /// The width `of` as a number of width `size`, to which it wraps.
    pub fn width(&self, size: Size, of: Size) -> Word {
        let (c, number) = (self.c, self.unknown(Op::Copy, size, &[of.mask]));
        if size == of || size.fixed.is_some_and(|bits| bits >= HOLDS_ANY_WIDTH) {
            self.set_tally(&number, of.mask);
        }
        let tally = self.count(&number);
        c.always(c.implies(tally, of.mask));
        c.assume(c.or(self.same(tally, of.mask), self.is_narrower(size, of)));
        number
    }
}
