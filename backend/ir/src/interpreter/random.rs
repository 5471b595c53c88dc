//! Random numbers that never change between versions, so that a recorded run line replays.

use crate::Bits;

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
    pub fn fork(mut self, label: u64) -> Random {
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
