//! Fills delay slots: the instruction after a branch, which runs before the branch takes effect.
//!
//! First choice is an earlier instruction that nothing between depends on. Second is the first
//! instruction of a successor, if it is harmless on the other path: it has no effect but to write a
//! register that is dead there. Either way the slot is right for both paths, so the branch can still
//! be inverted.

use super::blocks::Block;
use super::emitter::Description;
use super::word::Word;
use lockstep_ir::mir::Behaviour;

/// How many instructions before a branch are considered.
const WINDOW: usize = 12;

/// Sets hold a bit for each general register, and these two.
const IMPLICIT: u64 = 1 << 32;
const MEMORY: u64 = 1 << 33;

#[derive(Clone, Copy, Default)]
struct Effects {
    reads: u64,
    writes: u64,
}

impl Effects {
    fn of(word: &Word) -> Effects {
        let mut effects = Effects::default();
        for (index, (field, value)) in word.fields().enumerate() {
            let set =
                if index < word.format.defs { &mut effects.writes } else { &mut effects.reads };
            *set |= if field.is_register() {
                1 << value
            } else {
                IMPLICIT * u64::from(field.is_implicit())
            };
        }
        // Loads count as writes, which keeps volatile ones in order.
        let accesses = matches!(word.format.behaviour, Behaviour::Load | Behaviour::Store);
        effects.writes |= MEMORY * u64::from(accesses) + IMPLICIT * u64::from(word.format.clobbers);
        effects
    }

    fn conflicts(self, other: Effects) -> bool {
        self.writes & (other.reads | other.writes) | self.reads & other.writes != 0
    }
}

fn set(registers: &[u8]) -> u64 {
    registers.iter().fold(0, |set, register| set | 1 << register)
}

/// A relocated word stays, since the linker pairs such words by their order.
fn is_movable(word: &Word) -> bool {
    !word.transfers() && word.format.relocation.is_none()
}

/// Afterwards a slot follows each call and return among the words.
pub(super) fn fill(blocks: &mut [Block], target: &Description, filler: Word) {
    let live = live_in(blocks, target);
    blocks.iter_mut().for_each(|block| fill_from_before(block, filler));
    let mut entries = vec![0; blocks.len()];
    (0..blocks.len()).flat_map(|index| successors(blocks, index)).for_each(|to| entries[to] += 1);
    let reserved = set(&[target.stack_pointer, target.scratch]);
    for index in 0..blocks.len() {
        for position in 0..blocks[index].branches.len() {
            let branches = &blocks[index].branches;
            let (branch, other) =
                (branches[position], branches.get(1).map_or(index + 1, |it| it.target));
            let harmless = |other: usize| reserved | live[other] | IMPLICIT | MEMORY;
            let mut candidates = match branch.condition {
                _ if branch.slot.is_some() => continue,
                None => vec![(branch.target, reserved)],
                Some(_) => vec![(other, harmless(branch.target)), (branch.target, harmless(other))],
            };
            if branch.target <= index {
                candidates.reverse();
            }
            // A copy would make the fallthrough run it twice.
            candidates.retain(|&(from, _)| from == branch.target || entries[from] == 1);
            let taken = candidates.into_iter().find_map(|(from, forbidden)| {
                let word = *blocks[from].words.first()?;
                (is_movable(&word) && Effects::of(&word).writes & (forbidden | IMPLICIT) == 0)
                    .then_some((from, word))
            });
            if let Some((from, word)) = taken {
                let branch = &mut blocks[index].branches[position];
                (branch.slot, branch.skips) = (Some(word), entries[from] > 1);
                if entries[from] == 1 {
                    blocks[from].words.remove(0);
                }
            }
        }
    }
}

fn successors(blocks: &[Block], index: usize) -> impl Iterator<Item = usize> + '_ {
    blocks[index].targets().chain(blocks[index].falls_through().then_some(index + 1))
}

fn fill_from_before(block: &mut Block, filler: Word) {
    let mut words = Vec::with_capacity(block.words.len() + 2);
    // The words before this index are calls, their slots, and what comes before those.
    let mut settled = 0;
    for &word in &block.words {
        let slot = word.transfers().then(|| take(&mut words, settled, Effects::of(&word)));
        words.push(word);
        if let Some(slot) = slot {
            words.push(slot.unwrap_or(filler));
            settled = words.len();
        }
    }
    if let Some(branch) = block.branches.first_mut() {
        let effects = branch.condition.as_ref().map(Effects::of).unwrap_or_default();
        branch.slot = take(&mut words, settled, effects);
    }
    block.words = words;
}

/// Removes a word from `settled` on that can run after all later ones and after a branch.
fn take(words: &mut Vec<Word>, settled: usize, mut later: Effects) -> Option<Word> {
    for index in (settled..words.len()).rev().take(WINDOW) {
        let effects = Effects::of(&words[index]);
        if is_movable(&words[index]) && !effects.conflicts(later) {
            return Some(words.remove(index));
        }
        later =
            Effects { reads: later.reads | effects.reads, writes: later.writes | effects.writes };
    }
    None
}

/// The general registers that are live at the start of each block.
fn live_in(blocks: &[Block], target: &Description) -> Vec<u64> {
    let (temporaries, preserved) = (set(target.temporaries), set(target.preserved));
    let mut predecessors = vec![Vec::new(); blocks.len()];
    let (mut live, mut written) = (Vec::new(), Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        successors(blocks, index).for_each(|successor| predecessors[successor].push(index));
        let mut reads = block.table.as_ref().map_or(0, |(register, _)| 1 << register);
        reads |= if block.stops { preserved } else { 0 };
        let mut writes = 0;
        for word in
            block.words.iter().chain(block.branches.iter().flat_map(|it| &it.condition)).rev()
        {
            let effects = Effects::of(word);
            let calls = word.transfers() && word.displacement().is_none();
            let lost = effects.writes | if calls { temporaries } else { 0 };
            (reads, writes) =
                (reads & !lost | effects.reads | u64::from(word.passed), writes | lost);
        }
        live.push(reads);
        written.push(writes);
    }
    let mut pending: Vec<usize> = (0..blocks.len()).collect();
    while let Some(block) = pending.pop() {
        for &earlier in &predecessors[block] {
            let grown = live[earlier] | live[block] & !written[earlier];
            if std::mem::replace(&mut live[earlier], grown) != grown {
                pending.push(earlier);
            }
        }
    }
    live
}
