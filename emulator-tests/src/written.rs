//! What machine code has stored since its last call out of the object.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// Bytes are kept as masks of aligned blocks of this size.
pub const BLOCK: u64 = 32;

/// What is carried from one call with a complete `Sight` to the next.
#[derive(Default)]
pub struct Shown {
    /// Where the machine code has the allocas and private variables that callees have reached.
    pub addresses: FxHashMap<usize, u64>,
    /// The bytes outside the stack that it has written since.
    pub written: FxHashMap<u64, u32>,
}

impl Shown {
    pub fn note_write(&mut self, bytes: Range<u64>) {
        let mut at = bytes.start;
        while at < bytes.end {
            let count = (BLOCK - at % BLOCK).min(bytes.end - at);
            *self.written.entry(at / BLOCK).or_default() |=
                u32::MAX >> (BLOCK - count) << (at % BLOCK);
            at += count;
        }
    }

    pub fn account_for(&mut self, start: u64, mask: u32) {
        let wide = u64::from(mask) << (start % BLOCK);
        for (block, part) in (start / BLOCK..).zip([wide as u32, (wide >> BLOCK) as u32]) {
            self.written.get_mut(&block).into_iter().for_each(|it| *it &= !part);
        }
    }
}
