//! Holds machine code to the IR's volatile accesses, atomic operations and fences.
//!
//! Where the interpreter's run has such events, the engine keeps a [`Log`] of accesses and barriers.
//! Each event must then be found in the log, in order, between the same two calls, made whole, and
//! with at least the ordering that the published mappings give it. Each is given the earliest place
//! that suits it, so the search fails only if no choice of places would do.
//!
//! Orderings are judged by what the instructions guarantee, and not by the shape of a sequence: an
//! access acquires if it is marked so or if a barrier follows it, and releases if it is marked so or
//! if a barrier precedes it.

mod bounds;
mod counts;
mod search;
mod surplus;

use crate::call::{MachineCall, Step};
use crate::log::Log;
use lockstep_ir::interpreter::{Event, EventKind, Shape};
use lockstep_ir::llvm::Function;
use lockstep_ir::{Atomic, Ordering};

/// Whether the reader noted this of some instruction of the function.
fn has_note(function: &Function, note: &str) -> bool {
    function.unmodelled.iter().any(|it| &**it == note)
}

impl MachineCall<'_> {
    /// Whether one instruction can make this volatile access, and so must.
    fn is_indivisible(&self, event: &Event) -> bool {
        let EventKind::Volatile { shape, align, .. } = event.kind else { return false };
        let (size, model) = (event.bytes.len() as u64, self.engine.model);
        let feature = |name| self.toolchain.feature(&self.module.functions[event.function], name);
        let fits = match shape {
            Shape::Scalar => size <= u64::from(self.engine.layout.pointer_width / 8),
            Shape::Vector => {
                model.vector_sizes.contains(&size)
                    && feature("neon").or(feature("fp-armv8")) != Some(false)
            }
            Shape::Pieces | Shape::Source => false,
        };
        let needs_no_alignment =
            size <= 8 && model.allows_misaligned && feature("strict-align") != Some(true);
        fits && size.is_power_of_two()
            && (align >= size || needs_no_alignment)
            && event.bytes.iter().all(Option::is_some)
    }

    /// Starts a log if the run has events. Only some need to know each access's instruction, which
    /// makes the engine several times slower.
    pub fn start_log(&mut self) {
        let history = self.footprint.history();
        let events = &history.events;
        let is_atomic = |event: &Event| !matches!(event.kind, EventKind::Volatile { .. });
        let could_be_paired = |[a, b]: &[Event; 2]| {
            let distance = a.address.zip(b.address).map(|(a, b)| a.abs_diff(b));
            a.bytes.len() >= 4 && distance == Some(a.bytes.len() as u64)
        };
        let by_instruction = events.iter().any(is_atomic)
            || events.iter().any(|event| event.bytes.len() > 8 && self.is_indivisible(event))
            || !self.engine.model.vector_sizes.is_empty()
                && events.array_windows().any(could_be_paired);
        if events.is_empty() {
            return;
        }
        if by_instruction {
            self.engine.watch_instructions();
        }
        let mut log = Log::new(by_instruction, events.iter().any(|event| event.address.is_none()));
        // Half of the runs meet another thread.
        if by_instruction && self.junk.below(2) == 0 {
            let functions = self.outcome.entered.iter().map(|&id| &self.module.functions[id]);
            let may_fail = functions.into_iter().any(|it| has_note(it, "cmpxchg weak"));
            log.contend(!may_fail, bounds::only_updated(history));
        }
        self.engine.monitor().log = Some(log);
    }

    pub fn check_events(&mut self) -> Step<()> {
        let Some(log) = self.engine.monitor().log.take() else { return Ok(()) };
        let is_event = search::find_all(self, &log)?;
        surplus::check(self, &log, &is_event)?;
        counts::check(self, &log)
    }
}

/// For a report, as in "the volatile load of 4 bytes at @v in @f".
fn describe(call: &MachineCall, event: &Event) -> String {
    let function = &call.module.functions[event.function].symbol.name;
    let name = |ordering: Ordering| Ordering::KEYWORDS[ordering as usize].1;
    let what = match event.kind {
        EventKind::Fence(ordering) => {
            return format!("the {} fence in @{function}", name(ordering));
        }
        EventKind::Volatile { writes: true, .. } => "volatile store".into(),
        EventKind::Volatile { .. } => "volatile load".into(),
        EventKind::Atomic(Atomic::Load, ordering) => format!("{} load", name(ordering)),
        EventKind::Atomic(Atomic::Store, ordering) => format!("{} store", name(ordering)),
        EventKind::Atomic(_, ordering) => format!("{} read-modify-write", name(ordering)),
    };
    let place = event.address.map_or("a local".into(), |it| call.footprint.describe(it));
    format!("the {what} of {} bytes at {place} in @{function}", event.bytes.len())
}
