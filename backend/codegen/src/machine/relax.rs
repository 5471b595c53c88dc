//! Gives every block its address and every branch and jump table a form that reaches.
//!
//! All branches start in their longest form, and a few rounds shorten those that then fit. Shortening
//! one never lengthens another's way, so the code is right after any number of rounds.

use super::blocks::{Block, Branch};
use super::emitter::Emitter;
use super::word::{Assembler, Purpose, WORD_BYTES, Word, word};
use crate::{Fault, FaultKind};
use lockstep_isa::DATA;

const ROUNDS: usize = 3;
const WIDEST_ENTRY: u8 = 2;
/// Under a limit on the range of branches, a jump goes this many times as far, so that each form
/// gets used.
const JUMP_FACTOR: i64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Direct,
    /// The opposite condition skips a jump.
    Jump,
    /// The opposite condition, if there is one, skips a sequence that reaches anywhere.
    Far,
}

struct Linker<'a> {
    emitter: &'a dyn Emitter,
    filler: Option<Word>,
    /// The index of each block's first word.
    starts: Vec<usize>,
    /// For every branch in order: its form, and the index of its first word.
    branches: Vec<(Form, usize)>,
    /// For each block with a table: the size of its entries as a power of two, and the address that
    /// they count from.
    tables: Vec<(u8, i64)>,
}

/// Whether some branch may get the form that ends in an indirect jump.
pub(super) fn may_jump_far(blocks: &[Block], emitter: &dyn Emitter, range: Option<u32>) -> bool {
    const LONGEST_BRANCH: usize = 16;
    let words = |it: &Block| it.words.len() + LONGEST_BRANCH * (1 + it.targets().count());
    let reach = emitter.jump().row.displacement().map_or(0, |(_, reach)| reach);
    range.is_some() || blocks.iter().map(words).sum::<usize>() as i64 * WORD_BYTES >= reach
}

/// Writes the final code to `out`. Returns the index of each block's first word, and of each branch
/// that goes to its target's second.
pub(super) fn link(
    blocks: &[Block],
    emitter: &dyn Emitter,
    range: Option<u32>,
    out: &mut Assembler,
) -> Result<(Vec<usize>, Vec<u32>), Fault> {
    let all = || blocks.iter().flat_map(|block| &block.branches);
    let mut linker = Linker {
        emitter,
        filler: emitter.description().delay_filler.map(|filler| filler()),
        starts: vec![0; blocks.len()],
        branches: all().map(|_| (Form::Far, 0)).collect(),
        tables: vec![(WIDEST_ENTRY, 0); blocks.len()],
    };
    let range = range.map_or(i64::from(i32::MAX), i64::from);
    linker.measure(blocks, out);
    for _ in 0..ROUNDS {
        let mut changed = false;
        for (index, branch) in all().enumerate() {
            let (form, at) = linker.branches[index];
            let room = planted!("branch-no-longer-fits", range + 2 * WORD_BYTES, range);
            let shortest = linker.shortest(branch, at, room).min(form);
            (linker.branches[index].0, changed) = (shortest, changed || shortest != form);
        }
        for (index, block) in blocks.iter().enumerate() {
            changed |= linker.shorten_table(index, block, range);
        }
        if !changed {
            break;
        }
        linker.measure(blocks, out);
    }
    // A branch that outruns a pretended range would still work, and few programs outrun a real one.
    let mut placed = all().zip(&linker.branches);
    if placed.any(|(branch, &(form, at))| linker.shortest(branch, at, range) > form) {
        return Err(Fault::new(
            FaultKind::InvalidMir,
            "relax",
            "a branch does not reach its target",
        ));
    }
    let mut forms = linker.branches.iter().map(|&(form, _)| form);
    out.words.reserve(linker.starts.last().map_or(0, |last| last + 32));
    for (index, block) in blocks.iter().enumerate() {
        out.words.extend_from_slice(&block.words);
        block.branches.iter().zip(&mut forms).for_each(|(it, form)| linker.branch(out, it, form));
        linker.table(out, index, block);
    }
    let skips =
        all().zip(&linker.branches).filter(|&(branch, &(form, _))| in_form(branch, form).skips);
    let skips = skips.map(|(_, &(_, at))| at as u32).collect();
    Ok((linker.starts, skips))
}

/// Only the branch that has a slot can go past the word that the slot repeats.
fn in_form(branch: &Branch, form: Form) -> Branch {
    let is_one = form == Form::Direct || form == Form::Jump && branch.condition.is_none();
    if branch.skips && !is_one { Branch::new(branch.condition, branch.target) } else { *branch }
}

fn displaced(mut word: Word, bytes: i64) -> Word {
    word.values[word.row.displacement().expect("it is a branch").0] = bytes;
    word
}

impl Linker<'_> {
    /// Sizes come from writing each sequence to `scratch`, so they cannot differ from the real ones.
    fn measure(&mut self, blocks: &[Block], scratch: &mut Assembler) {
        let (mut at, mut next_branch) = (0, 0);
        for (index, block) in blocks.iter().enumerate() {
            self.starts[index] = at;
            at += block.words.len();
            for branch in &block.branches {
                self.branches[next_branch].1 = at + scratch.words.len();
                self.branch(scratch, branch, self.branches[next_branch].0);
                next_branch += 1;
            }
            self.tables[index].1 = at as i64 * WORD_BYTES + self.table(scratch, index, block);
            at += scratch.words.drain(..).len();
        }
    }

    /// The bytes from the word at index `from` to where `branch` goes.
    fn distance(&self, branch: &Branch, from: usize) -> i64 {
        ((self.starts[branch.target] + usize::from(branch.skips)) as i64 - from as i64) * WORD_BYTES
    }

    fn shortest(&self, branch: &Branch, at: usize, range: i64) -> Form {
        let distance = self.distance(branch, at).abs();
        let reach = |word: Word| word.row.displacement().map_or(0, |(_, reach)| reach);
        match branch.condition {
            Some(word) if distance < reach(word) && distance <= range => Form::Direct,
            // The jump may stand two words further on.
            _ if self.distance(&in_form(branch, Form::Jump), at).abs() + 2 * WORD_BYTES
                < reach(self.emitter.jump()).min(range * JUMP_FACTOR) =>
            {
                Form::Jump
            }
            _ => Form::Far,
        }
    }

    fn branch(&self, out: &mut Assembler, branch: &Branch, form: Form) {
        let branch = &in_form(branch, form);
        let (start, mut slot) = (out.words.len(), branch.slot);
        if let Some(condition) = branch.condition {
            out.put(displaced(condition, self.distance(branch, start)));
            out.words.extend(slot.take().or(self.filler));
        }
        match form {
            Form::Direct => return,
            Form::Jump => {
                out.put(displaced(self.emitter.jump(), self.distance(branch, out.words.len())));
                out.words.extend(slot.or(self.filler));
            }
            Form::Far => {
                out.words.extend(slot);
                self.emitter.far_jump(out, self.distance(branch, out.words.len()));
            }
        }
        if let Some(condition) = branch.condition {
            let length = (out.words.len() - start) as i64 * WORD_BYTES;
            out.words[start] = displaced(condition.inverted(), length);
        }
    }

    /// Says whether it found shorter entries for the table of `block`.
    fn shorten_table(&mut self, index: usize, block: &Block, range: i64) -> bool {
        let (Some((_, entries)), (old, origin)) = (&block.table, self.tables[index]) else {
            return false;
        };
        let distances =
            entries.iter().map(|&it| (self.starts[it] as i64 * WORD_BYTES - origin).abs());
        let (longest, units) =
            (distances.max().unwrap_or(0), self.emitter.description().table_units);
        let reach =
            |size: u8| (units[usize::from(size)] << ((8 << size) - 1)).min(range * JUMP_FACTOR);
        self.tables[index].0 = (0..old).find(|&size| longest < reach(size)).unwrap_or(old);
        self.tables[index].0 != old
    }

    /// Returns the offset in `out` that the entries count from.
    fn table(&self, out: &mut Assembler, index: usize, block: &Block) -> i64 {
        let (Some((register, entries)), (size, _)) = (&block.table, self.tables[index]) else {
            return 0;
        };
        let before = self.emitter.dispatch(out, *register, size);
        let origin = out.words.len() as i64 * WORD_BYTES - before;
        let (unit, width) = (self.emitter.description().table_units[usize::from(size)], 8 << size);
        for entries in entries.chunks(4 >> size) {
            let placed = entries.iter().zip((0..32).step_by(width)).map(|(&entry, shift)| {
                let distance =
                    (planted!("table-entry-shifted", self.starts[entry] + 1, self.starts[entry])
                        as i64
                        * WORD_BYTES
                        - origin)
                        / unit;
                (distance & ((1 << width) - 1))
                    << if out.big_endian { 32 - width - shift } else { shift }
            });
            let bits: i64 = placed.sum();
            out.put(Word { purpose: Purpose::Data, ..word!(DATA, 32; bits) });
        }
        origin
    }
}
