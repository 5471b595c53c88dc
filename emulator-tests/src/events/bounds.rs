//! What the plain accesses of a run say about its events: where in the log each may lie, and which
//! bytes nothing else reads.

use crate::call::MachineCall;
use crate::log::{Item, Log, Seen};
use lockstep_ir::Atomic;
use lockstep_ir::interpreter::{Event, EventKind, History};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

pub fn addresses(event: &Event) -> Range<u64> {
    event.address.map_or(0..0, |start| start..start + event.bytes.len() as u64)
}

/// Those from the item `start` on.
pub fn accesses(log: &Log, start: usize) -> impl Iterator<Item = (usize, &Seen)> {
    (start..).zip(&log.items[start..]).filter_map(|(index, item)| match item {
        Item::Access(seen) => Some((index, seen)),
        Item::Call | Item::Barrier(_) => None,
    })
}

/// The first bytes of the `atomicrmw`s, where nothing else in the run reads them. Code can use a
/// plain load of one only as a guess.
pub fn only_updated(history: &History) -> FxHashSet<u64> {
    let is_update = |event: &&Event| match event.kind {
        EventKind::Atomic(Atomic::Load | Atomic::Store | Atomic::CompareExchange, _) => false,
        kind => matches!(kind, EventKind::Atomic(..)),
    };
    let updates = history.events.iter().filter(|it| is_update(it) && !history.is_cut_short);
    let mut bytes: FxHashSet<u64> = updates.filter_map(|event| event.address).collect();
    if !bytes.is_empty() {
        let others = history.events.iter().filter(|it| !is_update(it)).map(addresses);
        let plain = history.plain.iter().filter(|it| !it.writes);
        let read = others.chain(plain.map(|it| it.address..it.address + it.size));
        read.flatten().for_each(|byte| _ = bytes.remove(&byte));
    }
    bytes
}

/// For each number of plain accesses that came before an event, the part of the log in which it
/// may release and acquire: after the code's stores for those, and before its accesses for the rest.
pub fn windows(call: &MachineCall, log: &Log) -> Vec<Range<usize>> {
    let history = call.footprint.history();
    let mut windows = vec![0..usize::MAX; history.plain.len() + 1];
    let is_volatile = |event: &Event| matches!(event.kind, EventKind::Volatile { .. });
    let functions = call.outcome.entered.iter().map(|&id| &call.module.functions[id]);
    let mut notes = functions.flat_map(|it| &it.unmodelled);
    if history.is_cut_short
        || history.events.iter().all(is_volatile)
        || notes.any(|it| it.contains("invariant"))
    {
        return windows;
    }
    // For each byte, the first access and the last store.
    let mut uses: FxHashMap<u64, (usize, Option<usize>)> = FxHashMap::default();
    for (index, access) in history.plain.iter().enumerate() {
        for byte in access.address..access.address + access.size {
            let (_, last) = uses.entry(byte).or_insert((index, None));
            *last = access.writes.then_some(index).or(*last);
        }
    }
    let private = history.plain.iter().filter(|it| !it.is_shared);
    let private = private.map(|it| it.address..it.address + it.size);
    private
        .chain(history.events.iter().map(addresses))
        .flatten()
        .for_each(|it| _ = uses.remove(&it));

    let mut latest: FxHashMap<u64, Option<(usize, usize)>> = FxHashMap::default();
    for (index, seen) in accesses(log, 0).filter(|(_, it)| !(it.reads && it.writes)) {
        let bytes = seen.address..seen.address + seen.size;
        let firsts = bytes.clone().map(|byte| uses.get(&byte).map(|it| it.0));
        let first = firsts.min().flatten();
        for (byte, &(_, last)) in bytes.filter_map(|byte| Some((byte, uses.get(&byte)?))) {
            latest.insert(byte, first.map(|first| (first, index)));
            if let Some(last) = last.filter(|_| seen.writes) {
                windows[last + 1].start = index + 1;
            }
        }
    }
    for (first, index) in latest.into_values().flatten() {
        windows[first].end = windows[first].end.min(index);
    }
    for at in 1..windows.len() {
        windows[at].start = windows[at].start.max(windows[at - 1].start);
    }
    for at in (1..windows.len()).rev() {
        windows[at - 1].end = windows[at - 1].end.min(windows[at].end);
    }
    windows
}
