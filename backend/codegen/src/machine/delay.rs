//! Fills delay slots: the instruction after a branch, which runs before the branch takes effect.
//!
//! First choice is an earlier instruction that nothing between depends on. Second is the first
//! instruction of a successor, if it is harmless on the other path: it has no effect but to write a
//! register that is dead there. Either way the slot is right for both paths, so the branch can still
//! be inverted.

use super::blocks::Block;
use super::emitter::Description;
use super::liveness::{Effects, live_in, successors};
use super::registers::{IMPLICIT, MEMORY, set};
use super::word::Word;
use crate::{Level, Options};
use smallvec::{SmallVec, smallvec};

/// How many instructions before a branch are considered.
const WINDOW: usize = 12;

/// A relocated word stays, since the linker pairs such words by their order.
fn is_movable(word: &Word) -> bool {
    !word.transfers() && !word.is_pinned() && word.row.relocation.is_none()
}

/// Afterwards a slot follows each call and return among the words. Where the options want no
/// filling, every slot is left to the filler; `-O0` takes only earlier instructions.
pub(super) fn fill(blocks: &mut [Block], target: &Description, filler: Word, options: &Options) {
    if !options.fill_delay_slots || options.level == Level::O0 {
        let window = if options.fill_delay_slots { WINDOW } else { 0 };
        return blocks.iter_mut().for_each(|block| fill_from_before(block, filler, window));
    }
    let live = live_in(blocks, target);
    blocks.iter_mut().for_each(|block| fill_from_before(block, filler, WINDOW));
    let mut entries = vec![0; blocks.len()];
    (0..blocks.len()).flat_map(|index| successors(blocks, index)).for_each(|to| entries[to] += 1);
    let reserved = set(&[target.stack_pointer, target.scratch]);
    for index in 0..blocks.len() {
        for position in 0..blocks[index].branches.len() {
            let branches = &blocks[index].branches;
            let (branch, other) =
                (branches[position], branches.get(1).map_or(index + 1, |it| it.target));
            let needed = |other: usize| planted!("delay-slot-guarded-div", 0, live[other]);
            let harmless = |other| reserved | needed(other) | IMPLICIT | MEMORY;
            let mut candidates: SmallVec<[_; 2]> = match branch.condition {
                _ if branch.slot.is_some() => continue,
                None => smallvec![(branch.target, reserved)],
                Some(_) => {
                    smallvec![(other, harmless(branch.target)), (branch.target, harmless(other))]
                }
            };
            if branch.target <= index {
                candidates.reverse();
            }
            // A copy would make the fallthrough run it twice.
            candidates.retain(|&mut (from, _)| from == branch.target || entries[from] == 1);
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
                    blocks[from].origin = None;
                }
            }
        }
    }
}

fn fill_from_before(block: &mut Block, filler: Word, window: usize) {
    let mut words = Vec::with_capacity(block.words.len() + 4);
    // The words before this index are calls, their slots, pinned words, and what comes before those.
    let mut settled = 0;
    for &word in &block.words {
        let needs_slot = word.transfers() && !word.is_pinned();
        let slot = needs_slot.then(|| take(&mut words, settled, window, Effects::of(&word)));
        words.push(word);
        words.extend(slot.map(|slot| slot.unwrap_or(filler)));
        if needs_slot || word.is_pinned() {
            settled = words.len();
        }
    }
    if let Some(branch) = block.branches.first_mut() {
        let effects = branch.condition.as_ref().map(Effects::of).unwrap_or_default();
        branch.slot = take(&mut words, settled, window, effects);
    }
    block.words = words;
}

/// Removes a word from `settled` on that can run after all later ones and after a branch.
fn take(words: &mut Vec<Word>, settled: usize, window: usize, mut later: Effects) -> Option<Word> {
    for index in (settled..words.len()).rev().take(window) {
        let effects = Effects::of(&words[index]);
        if is_movable(&words[index])
            && planted!("delay-slot-takes-operand", true, !effects.conflicts(later))
        {
            return Some(words.remove(index));
        }
        later =
            Effects { reads: later.reads | effects.reads, writes: later.writes | effects.writes };
    }
    None
}
