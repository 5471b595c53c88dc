//! Random numbers that never change between versions, so that a recorded run line replays.

use crate::Bits;
use crate::semantics::Format;

/// The SplitMix64 generator.
#[derive(Clone, Copy, Debug)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(seed)
    }

    /// An independent generator for each `value`, whatever its width.
    pub fn fork_on(self, value: &Bits) -> Random {
        let words = 0..value.active_bits().div_ceil(64).max(1);
        words.map(|index| value.word(index as usize)).fold(self, Random::fork)
    }

    /// An independent generator for each `label`.
    pub(super) fn fork(mut self, label: u64) -> Random {
        Random(self.next_u64() ^ Random(label).next_u64().rotate_left(17))
    }

    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub(super) fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    pub(super) fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }

    /// Any value, each as likely as another.
    pub fn bits(&mut self, width: u32) -> Bits {
        if width <= 64 {
            return Bits::new(width, self.next_u64());
        }
        let bytes: Vec<u8> =
            (0..width.div_ceil(64)).flat_map(|_| self.next_u64().to_le_bytes()).collect();
        Bits::from_le_bytes(width, &bytes)
    }

    /// A value that is often at or beside a boundary of the type or of one of its words.
    pub fn interesting(&mut self, width: u32) -> Bits {
        let position = self.below(width.into()) as u32;
        let centre = match self.below(12) {
            0 | 1 => Bits::zero(width),
            2 => Bits::signed_min(width),
            3 => Bits::power_of_two(width, position),
            4 => Bits::power_of_two(width, (position | 7) + self.below(2) as u32),
            5 => Bits::high_mask(width, position),
            6 => return Bits::new(width, self.below(u64::from(width) + 2)),
            7 => return self.bits(width).ashr(position),
            8 => return self.boundary_words(width),
            _ => return self.bits(width),
        };
        self.beside(&centre)
    }

    /// The bits of a float that is often special, tiny, huge, or on the edge of a rounding or of an
    /// integer type's range.
    pub fn float(&mut self, format: Format) -> Bits {
        let (bias, fraction) = (u64::from(format.bias()), u64::from(format.fraction));
        let narrower = Format::of(Format::WIDTHS[self.below(3) as usize].min(format.width));
        let (edge, digits) = (u64::from(narrower.bias()), u64::from(narrower.fraction));
        let exponent = match self.below(16) {
            0 | 1 => 0,
            2 => 2 * bias + 1,
            3 => bias + edge,
            4 => (bias + 1 - edge).saturating_sub(self.below(digits + 3)),
            5 => bias + fraction - 2 + self.below(4),
            6 | 7 => (bias + (8 << self.below(5)) - self.below(2)).min(2 * bias),
            8 => self.below(2 * bias + 1),
            _ => bias - 2 + self.below(10),
        };
        let count = format.fraction;
        let significand = match self.below(8) {
            0..=2 => Bits::zero(count),
            3 => self.interesting(count),
            4 => self.bits(4).resize(count).shl(count - 4),
            // Halfway between two floats of the narrower format.
            5 => {
                let low = count.saturating_sub(narrower.fraction + 1);
                let tie = (&self.bits(count) | &Bits::new(count, 1)).shl(low);
                self.beside(&tie)
            }
            _ => self.bits(count),
        };
        let size = Bits::new(format.exponent(), exponent).concat(&significand);
        let size = if self.one_in(8) { self.beside(&size) } else { size };
        Bits::from_bool(self.one_in(3)).concat(&size)
    }

    /// `centre`, or one more or less.
    pub(super) fn beside(&mut self, centre: &Bits) -> Bits {
        centre + &Bits::from_i64(centre.width(), self.below(3) as i64 - 1)
    }

    /// Words that make carries run far.
    fn boundary_words(&mut self, width: u32) -> Bits {
        const WORDS: [u32; 7] = [0, 0, 1, u32::MAX, u32::MAX, 1 << 31, u32::MAX >> 1];
        let words = (0..width.div_ceil(32)).map(|_| WORDS[self.below(7) as usize]);
        Bits::from_le_bytes(width, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }
}
