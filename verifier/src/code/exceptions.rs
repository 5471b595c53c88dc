//! The edge from a call to its landing pad, which is the same in IR, MIR and machine code.
//!
//! An event before the call names its handlers, so that two sides agree only if an unwinder would
//! treat them alike. Whether the call then unwinds, and with what, are unknowns that they share.

use super::places::CALLEE;
use crate::prover::{Cell, Kind, Run, State};
use crate::term::Term;
use lockstep_ir::handlers::Handlers;
use lockstep_ir::semantics::Val;
use std::sync::Arc;

/// No place has these cells.
const ANSWERS: u64 = 5 << 56;

/// Equal handlers get one unknown, and others another.
pub(super) fn announce(run: &Run<'_>, handlers: &Handlers<Arc<str>>) {
    let name = run.world.address(&format!("{handlers:?}"), 1);
    run.show(Kind::Handlers, 0, State::from_iter([(CALLEE, Val::defined(run.terms, name))]));
}

/// Whether the last event has unwound, as wide as a pointer, the exception, and the selector.
pub(super) fn unwound(run: &Run<'_>) -> [Term; 3] {
    let word = run.world.layout.pointer_width;
    let [has, exception, selector] =
        [(0, 1), (1, word), (2, 32)].map(|(index, width)| run.answer(Cell(ANSWERS + index), width));
    [run.terms.resize(has, word), exception, selector]
}

pub(super) fn return_address(run: &Run<'_>) -> Term {
    run.world.address("the return address", 1)
}

/// The handlers of a call that is under way. They are announced once its arguments have been read
/// from memory, as machine code does that before it calls.
#[derive(Default)]
pub(super) struct Upcoming(std::cell::Cell<Option<Handlers<Arc<str>>>>);

impl Upcoming {
    pub fn set(&self, handlers: Option<Handlers<Arc<str>>>) {
        self.0.set(handlers);
    }

    pub fn announce(&self, run: &Run<'_>) {
        self.0.take().iter().for_each(|it| announce(run, it));
    }
}
