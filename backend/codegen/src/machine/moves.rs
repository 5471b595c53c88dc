//! Removes the allocator's needless moves, spills and reloads.
//!
//! It splits a live range without looking at the whole, so a value often goes back to a slot that
//! still holds it, or passes through a register for nothing. Spill slots are the allocator's alone,
//! which makes what they hold easy to follow.

use super::blocks::Block;
use super::emitter::Description;
use super::format::Role;
use super::liveness::{Effects, live_in, read_at_end};
use super::word::{Purpose, Word};

/// For each register, a spill slot that holds the same.
type Mirrors = [Option<u32>; 32];

/// No block falls through yet.
pub(super) fn remove_needless(blocks: &mut [Block], target: &Description) {
    if blocks
        .iter()
        .flat_map(|block| &block.words)
        .any(|word| matches!(word.purpose, Purpose::Spill(_)))
    {
        for (index, mut mirrors) in mirrors_at_entry(blocks, target).into_iter().enumerate() {
            blocks[index].words.retain(|word| follow(&mut mirrors, word, target));
        }
    }
    blocks.iter_mut().for_each(read_sources);
    let live = live_in(blocks, target);
    for block in blocks {
        let at_end = block.targets().fold(read_at_end(block, target), |all, next| all | live[next]);
        remove_dead(&mut block.words, at_end, target);
    }
}

/// Applies `word`, and says whether it changes anything.
fn follow(mirrors: &mut Mirrors, word: &Word, target: &Description) -> bool {
    let register = word.values[0] as usize;
    match word.purpose {
        Purpose::Spill(slot) | Purpose::Reload(slot) if mirrors[register] == Some(slot) => {
            return false;
        }
        Purpose::Spill(slot) => {
            mirrors.iter_mut().filter(|it| **it == Some(slot)).for_each(|it| *it = None);
            mirrors[register] = Some(slot);
        }
        Purpose::Reload(slot) => mirrors[register] = Some(slot),
        Purpose::Move => mirrors[register] = mirrors[word.values[1] as usize],
        Purpose::Own | Purpose::Passes(_) => {
            let link = u64::from(word.transfers()) << target.link;
            forget(mirrors, Effects::with_callee(word, target).writes | link);
        }
    }
    true
}

fn forget<T>(facts: &mut [Option<T>; 32], registers: u64) {
    let mut rest = registers as u32;
    while rest != 0 {
        facts[rest.trailing_zeros() as usize] = None;
        rest &= rest - 1;
    }
}

/// What holds on every path. A block's facts only shrink, so each is visited a bounded number of times.
fn mirrors_at_entry(blocks: &[Block], target: &Description) -> Vec<Mirrors> {
    let mut at_entry: Vec<Option<Mirrors>> = vec![None; blocks.len()];
    at_entry[0] = Some(Mirrors::default());
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(index) = pending.pop_first() {
        let mut mirrors = at_entry[index].unwrap_or_default();
        blocks[index].words.iter().for_each(|word| _ = follow(&mut mirrors, word, target));
        for next in blocks[index].targets() {
            let known = at_entry[next].unwrap_or(mirrors);
            let common =
                Some(std::array::from_fn(|it| known[it].filter(|_| known[it] == mirrors[it])));
            if std::mem::replace(&mut at_entry[next], common) != common {
                pending.insert(next);
            }
        }
    }
    at_entry.into_iter().map(Option::unwrap_or_default).collect()
}

/// Makes instructions read the source of a move in place of its copy, which may then be dead.
fn read_sources(block: &mut Block) {
    let mut sources = [None::<i64>; 32];
    let conditions = block.branches.iter_mut().flat_map(|branch| &mut branch.condition);
    for word in block.words.iter_mut().chain(conditions) {
        if let Purpose::Passes(_) = word.purpose {
            sources = [None; 32];
            continue;
        }
        if !word.fields().any(|(field, _)| matches!(field.role, Role::Tied(_))) {
            for (index, (field, value)) in word.fields().enumerate().skip(word.format.defs) {
                let source = field.is_register().then(|| *sources.get(value as usize)?).flatten();
                word.values[index] = source.unwrap_or(value);
            }
        }
        let written = Effects::of(word).writes;
        forget(&mut sources, written);
        sources.iter_mut().for_each(|it| *it = it.filter(|&source| written >> source & 1 == 0));
        if word.purpose == Purpose::Move {
            sources[word.values[0] as usize] = Some(word.values[1]);
        }
    }
}

fn remove_dead(words: &mut Vec<Word>, mut live: u64, target: &Description) {
    words.reverse();
    words.retain(|word| {
        let [to, from, ..] = word.values;
        let is_dead = match word.purpose {
            Purpose::Move => to == from || live >> to & 1 == 0,
            Purpose::Reload(_) => live >> to & 1 == 0,
            _ => false,
        };
        if !is_dead {
            live = Effects::with_callee(word, target).live_before(live);
        }
        !is_dead
    });
    words.reverse();
}
