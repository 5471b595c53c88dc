//! Finds the row of a word. Rows are indexed by the highest bits that their words may have, which
//! hold most of the opcode on each of our targets.

use crate::instruction::Instruction;
use crate::row::Row;
use object::elf::RelocationType;

/// The index is by the bits from this one up.
const LOWEST_BIT: u32 = 21;

/// A row at one size.
#[derive(Clone, Copy)]
struct Candidate {
    pattern: u32,
    /// The bits that no field may flip.
    fixed: u32,
    size: u32,
    row: &'static Row,
}

pub(crate) struct Decoder {
    /// Each is in order of [`generality`].
    buckets: Vec<Vec<Candidate>>,
}

/// A row with shapes of its own is there for what the others lack.
fn generality(row: &Row) -> (bool, u32) {
    (row.shapes.is_some(), row.field_bits.count_ones())
}

impl Decoder {
    pub fn new<'a>(rows: &'static [Row], sizes: impl Fn(&Row) -> &'a [u32]) -> Decoder {
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by_key(|row| generality(row));
        let mut buckets = vec![Vec::new(); 1 << (32 - LOWEST_BIT)];
        for row in rows {
            for &size in sizes(row) {
                let Some((pattern, _)) = row.pattern(size) else { continue };
                let candidate = Candidate { pattern, fixed: !row.field_bits, size, row };
                let free = row.field_bits >> LOWEST_BIT;
                let subsets =
                    std::iter::successors(Some(free), |it| Some(it.checked_sub(1)? & free));
                for flipped in subsets {
                    buckets[(pattern >> LOWEST_BIT ^ flipped) as usize].push(candidate);
                }
            }
        }
        Decoder { buckets }
    }

    /// The least general reading of `word` that `exists` accepts. Of several, it is the one whose
    /// operands change its row's pattern least, and then the first.
    pub fn decode(
        &self,
        word: u32,
        relocation: Option<RelocationType>,
        exists: impl Fn(&Instruction) -> bool,
    ) -> Option<Instruction> {
        let mut best: Option<Instruction> = None;
        for &Candidate { pattern, fixed, size, row } in &self.buckets[(word >> LOWEST_BIT) as usize]
        {
            if (word ^ pattern) & fixed != 0 || row.relocation != relocation {
                continue;
            }
            match best {
                Some(best) if generality(row) > generality(best.row) => break,
                Some(best) if row == best.row => continue,
                _ => {}
            }
            let found = row.decode(word, size).filter(&exists);
            best = best.into_iter().chain(found).min_by_key(Instruction::flipped_bits);
        }
        best
    }
}
