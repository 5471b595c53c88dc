//! Finds each event of the interpreter's run in the log of the machine code's.

use super::{bounds, describe, has_note};
use crate::call::{MachineCall, Step};
use crate::log::{Item, Log, Seen};
use crate::marks::{ACQUIRE, FULL, Form, Pairs, RELEASE};
use crate::{Kind, Unmodelled};
use lockstep_ir::interpreter::{Event, EventKind, ExpectedByte, Shape};
use lockstep_ir::{Atomic, Ordering};
use std::ops::Range;

/// What the reader notes of a function in which an ordering may be weaker than the one recorded.
const WEAKER: [&str; 3] = ["syncscope", "unordered", "an unusual ordering for a failure"];

/// Why an event has no place, from the farthest miss to the nearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Absent,
    Divisible,
    Weaker,
    Unrecognised(&'static str),
}

struct Search<'a> {
    call: &'a MachineCall<'a>,
    items: &'a [Item],
    /// The items between the two calls that the current event lies between.
    segment: Range<usize>,
    /// Where the next access may be.
    cursor: usize,
    /// Just past the last event's access. A barrier from here on may serve the next event too.
    past_access: usize,
    /// Whether that access gave its result to the zero register.
    discarded: bool,
    /// The last sequentially consistent store in the segment.
    sequential_store: Option<usize>,
}

/// Gives, for each item of the log, whether it is an event's access.
pub fn find_all(call: &MachineCall, log: &Log) -> Step<Vec<bool>> {
    let (items, windows) = (&log.items[..], bounds::windows(call, log));
    let end_from = |start: usize| {
        (start..items.len()).find(|&at| matches!(items[at], Item::Call)).unwrap_or(items.len())
    };
    let from = |start: usize| Search {
        call,
        items,
        segment: start..end_from(start),
        cursor: start,
        past_access: start,
        discarded: false,
        sequential_store: None,
    };
    let (mut search, mut calls) = (from(0), 0);
    let mut is_event = vec![false; items.len()];
    for event in &call.footprint.history().events {
        while calls < event.calls {
            (search, calls) = (from(items.len().min(search.segment.end + 1)), calls + 1);
        }
        let window = windows[event.plain].clone();
        let found = match event.kind {
            EventKind::Volatile { writes, shape, .. } => search.volatile(event, writes, shape),
            EventKind::Atomic(atomic, ordering) => search.atomic(event, atomic, ordering, window),
            EventKind::Fence(ordering) => search.fence(ordering, window),
        };
        let Err(miss) = found else {
            search.past_access.checked_sub(1).into_iter().for_each(|at| is_event[at] = true);
            continue;
        };
        let (subject, function) = (describe(call, event), &call.module.functions[event.function]);
        let is_volatile = matches!(event.kind, EventKind::Volatile { .. });
        let note = WEAKER.into_iter().find(|note| !is_volatile && has_note(function, note));
        let gap = |why: &str| Err(Unmodelled::Ordering(format!("{subject}: {why}")).into());
        let (expected, actual) = match miss {
            _ if log.is_cut_short => return gap("the run makes too many accesses"),
            Miss::Unrecognised(why) => return gap(why),
            _ if note.is_some() => return gap(&format!("the function has {}", note.unwrap_or(""))),
            Miss::Absent => ("that access, in its order", "none"),
            Miss::Divisible => ("one indivisible access", "several, or one of another size"),
            Miss::Weaker => ("that ordering", "a weaker one"),
        };
        return Err(Kind::Miscompile.mismatch(subject, expected, actual).into());
    }
    if log.disturbs_exclusive {
        let why = "another access lies between a load-exclusive and its store";
        return Err(Unmodelled::Ordering(why.into()).into());
    }
    Ok(is_event)
}

/// Whether `seen` has the byte at `address`, with the value that is expected.
fn has_byte(seen: &Seen, address: u64, expected: Option<ExpectedByte>) -> bool {
    let offset = address.wrapping_sub(seen.address);
    let actual = seen.bytes.get(offset as usize).copied();
    offset < seen.size && (actual.is_none() || expected.is_none_or(|it| it.allows(actual)))
}

impl<'a> Search<'a> {
    fn candidates(&self) -> impl Iterator<Item = (usize, &'a Seen)> + use<'a> {
        let items = self.items;
        (self.cursor..self.segment.end).filter_map(move |at| match &items[at] {
            Item::Access(seen) => Some((at, seen)),
            Item::Call | Item::Barrier(_) => None,
        })
    }

    /// Whether `seen` has all the event's bytes. One whose address is not known may be anywhere
    /// outside the known objects, so its value has to tell.
    fn covers(&self, seen: &Seen, event: &Event, writes: bool) -> bool {
        let has_all = |start: u64, compares: bool| {
            let mut bytes = (start..).zip(&event.bytes);
            bytes.all(|(at, &byte)| has_byte(seen, at, byte.filter(|_| compares)))
        };
        let size = event.bytes.len() as u64;
        (if writes { seen.writes } else { seen.reads })
            && match event.address {
                Some(address) => has_all(address, writes),
                None => {
                    let mut starts =
                        (seen.address..seen.address + seen.size).step_by(size as usize);
                    self.call.footprint.object_at(seen.address).is_none()
                        && !seen.bytes.is_empty()
                        && starts.any(|start| has_all(start, true))
                }
            }
    }

    fn pass(&mut self, index: usize) {
        (self.cursor, self.past_access, self.discarded) = (index + 1, index + 1, false);
    }

    fn volatile(&mut self, event: &Event, writes: bool, shape: Shape) -> Result<(), Miss> {
        let is_indivisible = self.call.is_indivisible(event);
        let is_whole = |(_, seen): &(usize, &Seen)| {
            seen.bytes.len() == event.bytes.len()
                && seen.marks.form != Form::Pair
                && self.covers(seen, event, writes)
        };
        if let Some((index, _)) = self.candidates().take_while(|_| is_indivisible).find(is_whole) {
            self.pass(index);
            return Ok(());
        }
        let Some(start) = event.address else {
            return if is_indivisible { Err(Miss::Absent) } else { Ok(()) };
        };
        let (mut wanted, mut last) = (event.bytes.clone(), None);
        let mut left = wanted.iter().flatten().count();
        let mut candidates = self.candidates().filter(|(_, it)| it.writes == writes);
        while left > 0 {
            let (index, seen) = candidates.next().ok_or(Miss::Absent)?;
            let end = (seen.address + seen.size).min(start + wanted.len() as u64);
            for address in seen.address.max(start)..end {
                let byte = &mut wanted[(address - start) as usize];
                if byte.is_some() && has_byte(seen, address, byte.filter(|_| writes)) {
                    (*byte, left, last) = (None, left - 1, Some(index));
                }
            }
        }
        if is_indivisible {
            return Err(Miss::Divisible);
        }
        last.filter(|_| shape != Shape::Source).into_iter().for_each(|index| self.pass(index));
        Ok(())
    }

    /// The first index in `range` by which its barriers order all the pairs `wanted`.
    fn barrier(&self, range: Range<usize>, wanted: Pairs) -> Option<usize> {
        let mut ordered = 0;
        (range.start..range.end.min(self.segment.end)).find(|&at| {
            if let Item::Barrier(pairs) = self.items[at] {
                ordered |= pairs;
            }
            ordered & wanted == wanted
        })
    }

    fn fence(&mut self, ordering: Ordering, window: Range<usize>) -> Result<(), Miss> {
        let wanted = match ordering {
            Ordering::Relaxed => return Ok(()),
            Ordering::Sequential => FULL,
            _ if ordering.acquires() && self.discarded => FULL,
            Ordering::Acquire => ACQUIRE,
            Ordering::Release => RELEASE,
            Ordering::AcquireRelease => ACQUIRE | RELEASE,
        };
        let start = self.past_access.max(if ordering.releases() { window.start } else { 0 });
        let end = if ordering.acquires() { window.end } else { usize::MAX };
        self.cursor = self.cursor.max(self.barrier(start..end, wanted).ok_or(Miss::Weaker)? + 1);
        Ok(())
    }

    fn atomic(
        &mut self,
        event: &Event,
        atomic: Atomic,
        ordering: Ordering,
        window: Range<usize>,
    ) -> Result<(), Miss> {
        let (reads, writes) = (atomic != Atomic::Store, atomic != Atomic::Load);
        let size = event.bytes.len() as u64;
        // A plain access before the event's own may pass for it, with a barrier that comes later.
        let (mut nearest, mut best) = (Miss::Absent, None::<(usize, usize, &Seen)>);
        for (index, seen) in self.candidates() {
            if best.is_some_and(|it| it.0 <= index) {
                break;
            }
            if !self.covers(seen, event, writes) {
                let start = event.address.unwrap_or(0);
                let is_part = (start..start + size).contains(&seen.address) && seen.size < size;
                nearest = nearest.max(if is_part { Miss::Divisible } else { Miss::Absent });
                continue;
            }
            // A narrow exchange that fails may write back its word, with the value of a later store.
            let is_own = |(at, it): (usize, &Seen)| {
                at > index && it.size == size && self.covers(it, event, writes)
            };
            if !reads && seen.size > size && !seen.changes && self.candidates().any(is_own) {
                continue;
            }
            let end = self.check_atomicity(event, seen, reads && writes).and_then(|()| {
                self.check_ordering(index, seen, [reads, writes], ordering, window.clone())
            });
            match end {
                Ok(end) => best = best.filter(|it| it.0 <= end).or(Some((end, index, seen))),
                Err(miss) => nearest = nearest.max(miss),
            }
        }
        let (end, index, seen) = best.ok_or(nearest)?;
        self.pass(index);
        (self.cursor, self.discarded) = (end + 1, seen.marks.discards);
        if writes && ordering == Ordering::Sequential {
            self.sequential_store = Some(index);
        }
        Ok(())
    }

    fn check_atomicity(&self, event: &Event, seen: &Seen, updates: bool) -> Result<(), Miss> {
        let word = u64::from(self.call.engine.layout.pointer_width / 8);
        let is_atomic = match seen.marks.form {
            Form::Indivisible | Form::StoreExclusive => true,
            _ if updates || seen.bytes.is_empty() => false,
            _ if event.bytes.len() as u64 <= word => {
                event.bytes.len() as u64 == seen.size && seen.marks.form != Form::Pair
                    || seen.marks.form == Form::LoadExclusive
            }
            Form::Pair if seen.size == 16 => {
                let function = &self.call.module.functions[event.function];
                let unknown = Miss::Unrecognised("it needs LSE2, and the processor is not known");
                self.call.toolchain.has_lse2(function).ok_or(unknown)?
            }
            Form::Plain | Form::Pair | Form::LoadExclusive => false,
        };
        is_atomic.then_some(()).ok_or(Miss::Divisible)
    }

    /// Gives the last item that the ordering needs.
    fn check_ordering(
        &self,
        index: usize,
        seen: &Seen,
        [reads, writes]: [bool; 2],
        ordering: Ordering,
        window: Range<usize>,
    ) -> Result<usize, Miss> {
        let (marks, is_sequential) = (seen.marks, ordering == Ordering::Sequential);
        let (acquires, releases) = (reads && ordering.acquires(), writes && ordering.releases());
        let before = self.past_access.max(window.start)..index;
        let is_released = marks.releases && index >= window.start
            || self.barrier(before, if is_sequential { FULL } else { RELEASE }).is_some();
        if releases && !is_released {
            return Err(Miss::Weaker);
        }
        let is_acquired = marks.acquires && index < window.end;
        let is_marked = (!acquires || is_acquired)
            && (!is_sequential || marks.is_sequential && (!writes || marks.releases));
        if is_marked {
            return Ok(index);
        }
        let wanted = if is_sequential && writes || marks.discards { FULL } else { ACQUIRE };
        let after = index + 1..if acquires { window.end } else { usize::MAX };
        let end = match is_acquired && !writes {
            true => index,
            false => self.barrier(after, wanted).ok_or(Miss::Weaker)?,
        };
        if is_sequential && !writes && self.call.engine.model.has_ordered_accesses {
            self.check_follows_stores(index, seen)?;
        }
        Ok(end)
    }

    /// Where a sequentially consistent store has no barrier after it, such a load that is not
    /// marked needs a barrier or a marked load before it.
    fn check_follows_stores(&self, index: usize, seen: &Seen) -> Result<(), Miss> {
        let separates = |item: &Item| match item {
            Item::Call => false,
            Item::Barrier(pairs) => *pairs == FULL,
            Item::Access(Seen { marks, writes, .. }) => {
                let is_full = marks.form == Form::Indivisible && marks.releases;
                marks.acquires && marks.is_sequential && (!writes || is_full)
            }
        };
        let start = self.sequential_store.unwrap_or(self.segment.start);
        match self.items[start..index].iter().rev().any(separates) {
            true => Ok(()),
            false if self.sequential_store.is_some() || seen.size <= 8 => Err(Miss::Weaker),
            false => Err(Miss::Unrecognised(
                "Arm's mapping has an `ldar` first, without which it may pass a caller's store",
            )),
        }
    }
}
