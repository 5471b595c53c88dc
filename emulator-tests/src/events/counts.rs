//! Counts the accesses to each byte of a volatile access or an atomic load or store.
//!
//! A plain access of the IR explains one access of the code, and not any number. One too many is no
//! finding, since a compiler may repeat a plain access or make it early, but it does not pass.

use super::bounds::{accesses, addresses};
use super::describe;
use super::surplus::{WIDEST, bytes_of, is_plain};
use crate::Unmodelled;
use crate::call::{MachineCall, Step};
use crate::log::{Log, Seen};
use lockstep_ir::Atomic;
use lockstep_ir::interpreter::{Event, EventKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The reads and the writes of one byte that the code may still make.
struct Allowance<'a> {
    event: &'a Event,
    left: [u64; 2],
    /// Whether a read of it may be seen by a device, or be taken for an atomic load.
    counts_reads: bool,
}

/// Whether it writes, for an event that is one plain access or several.
fn direction(event: &Event) -> Option<bool> {
    match event.kind {
        EventKind::Volatile { writes, .. } => Some(writes),
        EventKind::Atomic(Atomic::Load, _) => Some(false),
        EventKind::Atomic(Atomic::Store, _) => Some(true),
        EventKind::Atomic(..) | EventKind::Fence(_) => None,
    }
}

/// Unicorn reports an instruction on part of a word as several accesses, of more than its bytes.
fn may_be_partial(call: &mut MachineCall, seen: &Seen) -> bool {
    let (model, (start, size)) = (call.engine.model, seen.block);
    let is_partial = if seen.writes { model.writes_part_of_word } else { model.reads_part_of_word };
    let mut words =
        (start..start + size).step_by(4).filter_map(|at| call.engine.monitor().word(at));
    (seen.size == 1 || !seen.writes && seen.size == 4) && words.any(is_partial)
}

pub fn check(call: &mut MachineCall, log: &Log) -> Step<()> {
    let footprint = call.footprint;
    let history = footprint.history();
    if history.is_cut_short {
        return Ok(());
    }
    let mut all = FxHashMap::<u64, Allowance>::default();
    for event in &history.events {
        let counts_reads =
            matches!(event.kind, EventKind::Volatile { .. } | EventKind::Atomic(Atomic::Load, _));
        for byte in addresses(event) {
            let new = Allowance { event, left: [0; 2], counts_reads };
            all.entry(byte).or_insert(new).counts_reads |= counts_reads;
        }
    }
    let near = FxHashSet::from_iter(all.keys().map(|byte| byte / WIDEST));
    let plain = history.plain.iter().map(|it| (it.address..it.address + it.size, it.writes, true));
    let events = history.events.iter().filter_map(|event| {
        let is_volatile = matches!(event.kind, EventKind::Volatile { .. });
        Some((addresses(event), direction(event)?, is_volatile && !call.is_indivisible(event)))
    });
    // The bytes near an event's whose loads may be widened.
    let mut widenable = FxHashSet::default();
    for (bytes, writes, is_divisible) in plain.chain(events) {
        // The pieces of an odd size may overlap.
        let times = if (bytes.end - bytes.start).is_power_of_two() { 1 } else { 2 };
        for byte in bytes.filter(|byte| near.contains(&(byte / WIDEST))) {
            all.entry(byte).and_modify(|it| it.left[usize::from(writes)] += times);
            widenable.extend((is_divisible && !writes).then_some(byte));
        }
    }
    for (_, seen) in accesses(log, 0).filter(|(_, seen)| is_plain(seen)) {
        let mut is_partial = None;
        for byte in bytes_of(seen) {
            let Some(allowance) = all.get_mut(&byte) else { continue };
            let is_free_read = || {
                !allowance.counts_reads
                    || footprint.exclusive_words().contains(&(byte & !3))
                    || call.image.is_constant(byte..byte + 1)
            };
            if !seen.writes && is_free_read()
                || *is_partial.get_or_insert_with(|| may_be_partial(call, seen))
            {
                continue;
            }
            let left = &mut allowance.left[usize::from(seen.writes)];
            let is_widened = || {
                !seen.writes
                    && !widenable.contains(&byte)
                    && bytes_of(seen).any(|it| widenable.contains(&it))
            };
            if is_widened() && bytes_of(seen) != addresses(allowance.event) {
                continue;
            }
            if *left == 0 && !is_widened() {
                let (event, verb) = (allowance.event, if seen.writes { "written" } else { "read" });
                let why =
                    format!("{}: it is {verb} more often than in the IR", describe(call, event));
                return Err(Unmodelled::Ordering(why).into());
            }
            *left = left.saturating_sub(1);
        }
    }
    Ok(())
}
