//! Accounts for each access to the bytes of a volatile or atomic event that is not itself an event.
//!
//! It must be a plain access of the IR, a piece of an event that needs several, or a part of the
//! loop that makes an atomic update. A device or another thread would see any other.

use super::bounds::{accesses, addresses};
use super::describe;
use crate::call::{MachineCall, Step};
use crate::log::{Log, Seen};
use crate::marks::Form;
use crate::{Kind, Unmodelled};
use lockstep_ir::Atomic;
use lockstep_ir::interpreter::{Event, EventKind};
use lockstep_ir::llvm::{Function, InstKind, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Code may widen a load to the aligned block of this many bytes around it.
pub const WIDEST: u64 = 16;

/// What the IR does to one byte.
#[derive(Default)]
struct Uses<'a> {
    /// An event of each kind on it.
    volatile: Option<&'a Event>,
    atomic: Option<&'a Event>,
    atomic_load: Option<&'a Event>,
    /// Whether accesses that are not found one by one write it, read it, or may be widened to read it.
    is_written: bool,
    is_read: bool,
    is_near_a_read: bool,
}

/// Whether it has a plain load that a run may not reach, and that a compiler may make anyway.
fn may_speculate(function: &Function) -> bool {
    function.body.iter().flatten().any(|body| {
        let insts = body.blocks.values().skip(1).flat_map(|block| &block.insts);
        insts.map(|&id| &body.insts[id]).any(|inst| {
            matches!(inst.kind, InstKind::Load(access) if !access.volatile)
                && !matches!(inst.operands[0], Value::Inst(base)
                    if matches!(body.insts[base].kind, InstKind::Alloca { .. }))
        })
    })
}

fn uses<'a>(call: &MachineCall<'a>) -> FxHashMap<u64, Uses<'a>> {
    let history = call.footprint.history();
    let mut uses = FxHashMap::<u64, Uses>::default();
    let mut uncounted = Vec::from_iter(
        history.plain.iter().map(|it| (it.address..it.address + it.size, it.writes)),
    );
    for event in &history.events {
        if let EventKind::Volatile { writes, .. } = event.kind
            && !call.is_indivisible(event)
        {
            uncounted.push((addresses(event), writes));
        }
        for byte in addresses(event) {
            let uses = uses.entry(byte).or_default();
            match event.kind {
                EventKind::Volatile { .. } => uses.volatile = Some(event),
                EventKind::Atomic(Atomic::Load, _) => {
                    (uses.atomic, uses.atomic_load) = (Some(event), Some(event))
                }
                EventKind::Atomic(..) | EventKind::Fence(_) => uses.atomic = Some(event),
            }
        }
    }
    for (bytes, writes) in uncounted {
        for byte in bytes.start - bytes.start % WIDEST..bytes.end.next_multiple_of(WIDEST) {
            if let Some(uses) = uses.get_mut(&byte) {
                uses.is_written |= writes && bytes.contains(&byte);
                uses.is_read |= !writes && bytes.contains(&byte);
                uses.is_near_a_read |= !writes;
            }
        }
    }
    uses
}

pub fn bytes_of(seen: &Seen) -> Range<u64> {
    seen.address..seen.address + seen.size
}

pub fn is_plain(seen: &Seen) -> bool {
    matches!(seen.marks.form, Form::Plain | Form::Pair)
}

/// Whether some atomic event leaves in `byte` what `seen` does.
fn is_left_by_an_event(call: &MachineCall, seen: &Seen, byte: u64) -> bool {
    let actual = seen.bytes.get((byte - seen.address) as usize).copied();
    call.footprint.history().events.iter().any(|event| {
        let bytes = addresses(event);
        bytes.contains(&byte)
            && event.bytes[(byte - bytes.start) as usize].is_none_or(|it| it.allows(actual))
    })
}

/// `is_event` tells, for each item of the log, whether it was found to be one.
pub fn check(call: &MachineCall, log: &Log, is_event: &[bool]) -> Step<()> {
    let surplus = || accesses(log, 0).filter(|&(index, _)| !is_event[index]);
    if call.footprint.history().is_cut_short || surplus().next().is_none() {
        return Ok(());
    }
    let (all, mut speculates, mut doubt) = (uses(call), None, None);
    let mut functions = call.outcome.entered.iter().map(|&id| &call.module.functions[id]);
    for (index, seen) in surplus() {
        for (byte, uses) in bytes_of(seen).filter_map(|byte| Some((byte, all.get(&byte)?))) {
            let is_updated = || call.footprint.exclusive_words().contains(&(byte & !3));
            // A load may give the first value that a compare-and-swap tries.
            let is_guess = || {
                let mut later =
                    accesses(log, index + 1).filter(|it| bytes_of(it.1).contains(&byte));
                is_updated() && later.next().is_some_and(|it| !is_plain(it.1))
            };
            let is_explained = match (seen.writes, is_plain(seen)) {
                (true, _) if uses.is_written => true,
                (true, true) => false,
                (true, false) => {
                    (is_updated() || uses.atomic.is_some())
                        && (!seen.changes || is_left_by_an_event(call, seen, byte))
                }
                (false, false) if is_updated() => true,
                (false, _)
                    if uses.is_read || call.image.is_constant(byte..byte + 1) || is_guess() =>
                {
                    true
                }
                (false, _) => {
                    doubt = doubt.or(uses.atomic_load);
                    uses.volatile.is_none()
                        || uses.is_near_a_read
                        || *speculates.get_or_insert_with(|| functions.any(may_speculate))
                }
            };
            if let Some(event) = uses.volatile.or(uses.atomic).filter(|_| !is_explained) {
                let verb = if seen.writes { "write" } else { "read" };
                let actual = format!("one more: a {verb} of {} bytes", seen.size);
                let expected = "only the IR's accesses to its bytes";
                return Err(Kind::Miscompile
                    .mismatch(describe(call, event), expected, actual)
                    .into());
            }
        }
    }
    // Such a load is right if nothing uses it, and a run cannot tell that.
    doubt.map_or(Ok(()), |event| {
        let why = format!("{}: its value may come from another load", describe(call, event));
        Err(Unmodelled::Ordering(why).into())
    })
}
