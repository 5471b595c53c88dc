//! A finished function's words, in a quarter of the memory. Every function's are kept until the
//! object is written, and would otherwise be most of what a large module takes.

use super::word::{Purpose, Word};
use lockstep_isa::Row;

#[derive(Clone)]
pub(super) struct Packed {
    rows: Vec<&'static Row>,
    /// Each purpose other than [`Purpose::Own`], with its word's index.
    purposes: Vec<(u32, Purpose)>,
    /// For each word: its size, how many values it has before the final zeros, and those values.
    numbers: Vec<u8>,
}

impl Packed {
    pub fn new(words: &[Word]) -> Packed {
        let (mut purposes, mut numbers) = (Vec::new(), Vec::with_capacity(6 * words.len()));
        for (index, word) in (0..).zip(words) {
            if word.purpose != Purpose::Own {
                purposes.push((index, word.purpose));
            }
            let count =
                word.values.iter().rposition(|&value| value != 0).map_or(0, |last| last + 1);
            put(&mut numbers, word.size.into());
            put(&mut numbers, count as i64);
            word.values[..count].iter().for_each(|&value| put(&mut numbers, value));
        }
        Packed { rows: words.iter().map(|word| word.row).collect(), purposes, numbers }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Word> + '_ {
        let (mut purposes, mut numbers) =
            (self.purposes.iter().peekable(), self.numbers.iter().copied());
        (0..).zip(&self.rows).map(move |(index, row)| {
            let mut word = Word::new(row, take(&mut numbers) as u32, &[]);
            let count = take(&mut numbers) as usize;
            word.values[..count].fill_with(|| take(&mut numbers));
            word.purpose = purposes.next_if(|(at, _)| *at == index).map_or(Purpose::Own, |it| it.1);
            word
        })
    }
}

/// Seven bits a byte, lowest first. The top bit says that more follow.
fn put(bytes: &mut Vec<u8>, value: i64) {
    let mut rest = value as u64;
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

fn take(bytes: &mut impl Iterator<Item = u8>) -> i64 {
    let mut value = 0;
    for (byte, shift) in bytes.zip((0..).step_by(7)) {
        value |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    value
}
