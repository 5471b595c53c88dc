//! Puts in order the moves that are to happen all at once.

use super::Home;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// From, to, and the bank of the value. No two have the same destination.
pub(super) type Moves = SmallVec<[(Home, Home, usize); 8]>;

/// Up to this many, looking through the moves is quicker than a table.
const FEW: usize = 12;

fn key(home: Home) -> u64 {
    match home {
        Home::Register(register) => register.into(),
        Home::Slot(slot) => u64::from(slot) + 256,
    }
}

/// Hands `emit` each move once nothing is left to read its destination. A cycle is broken by
/// putting one value in the place that `aside` gives for its bank.
pub(super) fn order(
    moves: &mut Moves,
    aside: impl Fn(usize) -> Home,
    mut emit: impl FnMut(Home, Home, usize),
) {
    let by_destination: Option<FxHashMap<u64, usize>> = (moves.len() > FEW)
        .then(|| moves.iter().enumerate().map(|(index, it)| (key(it.1), index)).collect());
    let writer = |home: Home| match &by_destination {
        Some(table) => table.get(&key(home)).copied(),
        None => moves.iter().position(|it| it.1 == home),
    };
    // For each move: the one that overwrites its source, and how many it still waits for.
    let mut links = SmallVec::<[(Option<usize>, u32); FEW]>::from_elem((None, 0), moves.len());
    for index in 0..moves.len() {
        links[index].0 = writer(moves[index].0);
        links[index].0.into_iter().for_each(|later| links[later].1 += 1);
    }
    const DONE: u32 = u32::MAX;
    for breaks_cycles in [false, true] {
        for first in 0..moves.len() {
            let mut next = Some(first);
            if breaks_cycles && links[first].1 != DONE {
                let (from, _, bank) = &mut moves[first];
                emit(*from, aside(*bank), *bank);
                (*from, next) = (aside(*bank), links[first].0.take());
                next.into_iter().for_each(|later| links[later].1 -= 1);
            }
            while let Some(index) = next.filter(|&it| links[it].1 == 0) {
                emit(moves[index].0, moves[index].1, moves[index].2);
                (next, links[index].1) = (links[index].0, DONE);
                next.into_iter().for_each(|later| links[later].1 -= 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `sources[n]` is moved to slot `n`, unless it is that slot.
    fn check(sources: &[u32]) {
        let moved = (0..).zip(sources).filter(|(to, from)| to != *from);
        let mut moves = moved.map(|(to, &from)| (Home::Slot(from), Home::Slot(to), 0)).collect();
        let mut held = Vec::from_iter(0..=sources.len() as u32);
        let index = |home| if let Home::Slot(slot) = home { slot as usize } else { sources.len() };
        order(&mut moves, |_| Home::Register(0), |from, to, _| held[index(to)] = held[index(from)]);
        assert_eq!(held[..sources.len()], *sources);
    }

    #[test]
    fn every_set_of_moves_among_five_places_has_its_effect() {
        for code in 0..5_u32.pow(5) {
            let sources = [0, 1, 2, 3, 4].map(|digit| code / 5_u32.pow(digit) % 5);
            check(&sources);
            check(&Vec::from_iter((0..4).flat_map(|copy| sources.map(|it| it + 5 * copy))));
        }
    }
}
