//! At which points each register holds a value that keeps it for life.

use super::lives::Span;
use crate::machine::program::Program;
use crate::machine::registers::{DENSE_COUNT, Mask, members};

/// How many groups of 64 points [`Occupancy::lost_at`] looks through.
const LOOKAHEAD: usize = 6;

/// A span of more words than this is looked up in a summary.
const LONG: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Points {
    /// A bit for each point.
    words: Vec<u64>,
    /// A bit for each word that is not zero, if a span can be long.
    summary: Vec<u64>,
}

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

#[inline]
fn any_set(words: &[u64], span: Span) -> bool {
    any_word(span, |word, bits| words[word] & bits != 0)
}

impl Points {
    #[inline]
    pub fn meets(&self, spans: &[Span]) -> bool {
        let meets = |&span: &Span| match (span.end - span.start) as usize > 64 * LONG {
            true => self.meets_long(span),
            false => any_set(&self.words, span),
        };
        !self.words.is_empty() && spans.iter().any(meets)
    }

    #[inline(never)]
    fn meets_long(&self, Span { start, end }: Span) -> bool {
        let inner = Span { start: start / 64 + 1, end: (end - 1) / 64 };
        any_set(&self.words, Span { start, end: 64 * inner.start })
            || any_set(&self.words, Span { start: 64 * inner.end, end })
            || any_set(&self.summary, inner)
    }

    #[inline]
    fn add(&mut self, spans: &[Span], words: usize) {
        if self.words.is_empty() {
            self.words = vec![0; words];
            self.summary = vec![0; if words > LONG { words.div_ceil(64) } else { 0 }];
        }
        for &span in spans {
            any_word(span, |word, bits| {
                self.words[word] |= bits;
                self.summary.get_mut(word / 64).into_iter().for_each(|it| *it |= 1 << (word % 64));
                false
            });
        }
    }

    /// The first from `point` on, if it is near.
    #[inline]
    fn next(&self, point: u32) -> u32 {
        let (first, mut bits) = (point as usize / 64, u64::MAX << (point % 64));
        for (index, word) in self.words.iter().enumerate().skip(first).take(LOOKAHEAD) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_of_any_length_meets_just_the_points_in_it() {
        let edges = [0, 1, 63, 64, 65, 1023, 1024, 1025, 1088, 4095, 4096, 4097, 8999, 9000];
        for point in edges {
            let mut points = Points::default();
            points.add(&[Span { start: point, end: point + 1 }], 9001_usize.div_ceil(64));
            for (start, end) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                let meets = start < end && points.meets(&[Span { start, end }]);
                assert_eq!(meets, (start..end).contains(&point), "{point} in {start}..{end}");
            }
        }
    }
}
