//! At which points each register holds a value that keeps it for life.

use super::lives::Span;
use crate::machine::program::Program;
use crate::machine::registers::{DENSE_COUNT, Mask, members};

/// How many groups of 64 points [`Occupancy::lost_at`] looks through.
const LOOKAHEAD: usize = 6;

/// A bit for each point.
#[derive(Clone, Default)]
pub(super) struct Points(Vec<u64>);

/// Calls `visit` with the index of each word that `span` touches and its bits there, until that
/// says to stop.
#[inline]
fn any_word(span: Span, mut visit: impl FnMut(usize, u64) -> bool) -> bool {
    let (mut word, last) = (span.start as usize / 64, (span.end as usize - 1) / 64);
    let mut bits = u64::MAX << (span.start % 64);
    while word < last {
        if visit(word, bits) {
            return true;
        }
        (word, bits) = (word + 1, u64::MAX);
    }
    visit(last, bits & u64::MAX >> (63 - (span.end - 1) % 64))
}

impl Points {
    #[inline]
    pub fn meets(&self, spans: &[Span]) -> bool {
        let meets = |&span: &Span| any_word(span, |word, bits| self.0[word] & bits != 0);
        !self.0.is_empty() && spans.iter().any(meets)
    }

    #[inline]
    fn add(&mut self, spans: &[Span], words: usize) {
        if self.0.is_empty() {
            self.0 = vec![0; words];
        }
        for &span in spans {
            any_word(span, |word, bits| {
                self.0[word] |= bits;
                false
            });
        }
    }

    /// The first from `point` on, if it is near.
    #[inline]
    fn next(&self, point: u32) -> u32 {
        let (first, mut bits) = (point as usize / 64, u64::MAX << (point % 64));
        for (index, word) in self.0.iter().enumerate().skip(first).take(LOOKAHEAD) {
            if word & bits != 0 {
                return 64 * index as u32 + (word & bits).trailing_zeros();
            }
            bits = u64::MAX;
        }
        u32::MAX
    }
}

pub(super) struct Occupancy {
    /// By dense number. That of a register which was never taken is empty.
    registers: [Points; DENSE_COUNT],
    pub calls: Points,
    words: usize,
}

impl Occupancy {
    pub fn new(program: &Program) -> Occupancy {
        let (mut calls, words) = (Points::default(), (2 * program.items.len()).div_ceil(64));
        for &item in &program.call_items {
            calls.add(&[Span { start: 2 * item + 1, end: 2 * item + 2 }], words);
        }
        Occupancy { registers: std::array::from_fn(|_| Points::default()), calls, words }
    }

    /// The lowest of `candidates` that is free throughout.
    #[inline]
    pub fn first_free(&self, candidates: Mask, spans: &[Span]) -> Option<usize> {
        members(candidates).find(|&register| !self.registers[register].meets(spans))
    }

    #[inline]
    pub fn take(&mut self, register: usize, spans: &[Span]) {
        self.registers[register].add(spans, self.words);
    }

    /// When, from `point` on, a value next takes the register.
    #[inline]
    pub fn lost_at(&self, register: usize, point: u32) -> u32 {
        self.registers[register].next(point)
    }

    pub fn next_call(&self, point: u32) -> u32 {
        self.calls.next(point)
    }
}
