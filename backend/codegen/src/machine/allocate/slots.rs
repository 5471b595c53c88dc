//! Numbers the spill slots that moves name. Two bundles share one if the first is over before the
//! second starts.

use super::lives::Lives;
use super::{Allocation, Home};
use crate::machine::program::Program;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The slot that breaks a cycle of moves when no register can. It is no value's.
pub(super) fn aside_slot(program: &Program, bank: usize) -> u32 {
    (program.register_count + bank) as u32
}

pub(super) fn number(program: &Program, lives: &Lives, allocation: &mut Allocation) {
    let ends = allocation.moves.iter().flat_map(|it| [it.from, it.to]);
    let named = ends.filter_map(|end| if let Home::Slot(slot) = end { Some(slot) } else { None });
    let mut numbers: FxHashMap<u32, u32> = named.map(|slot| (slot, 0)).collect();
    if numbers.is_empty() {
        return;
    }
    // In whole items, since the moves of one jump were ordered as if no two slots were the same.
    let extent = |&slot: &u32| match lives.all.get(slot as usize) {
        Some(life) => {
            let (first, last) = (life.spans[0], life.spans[life.spans.len() - 1]);
            (first.start / 2, last.end.div_ceil(2) + 1, life.leader.bank(), slot)
        }
        None => (0, u32::MAX, (slot - aside_slot(program, 0)) as usize, slot),
    };
    let mut extents = Vec::from_iter(numbers.keys().map(extent));
    extents.sort_unstable();
    let mut in_use: [BinaryHeap<Reverse<(u32, u32)>>; 2] = Default::default();
    for (start, end, bank, slot) in extents {
        let is_free = in_use[bank].peek().is_some_and(|earliest| earliest.0.0 <= start);
        let number = is_free.then(|| in_use[bank].pop()).flatten().map_or_else(
            || {
                let size = (program.widths[bank] / program.widths[0]).max(1);
                allocation.slots = allocation.slots.next_multiple_of(size) + size;
                allocation.slots - size
            },
            |earliest| earliest.0.1,
        );
        in_use[bank].push(Reverse((end, number)));
        numbers.insert(slot, number);
    }
    for end in allocation.moves.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]) {
        if let Home::Slot(slot) = end {
            *slot = numbers[slot];
        }
    }
}
