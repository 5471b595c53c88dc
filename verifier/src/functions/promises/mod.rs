//! The promises that attributes and metadata make.
//!
//! A broken promise is undefined behaviour, but the runs here do not know all that would break one.
//! So a promise of the target that may be broken is a *proviso*, which bars a proof, and one of the
//! source is slack, which bars a refutation.

mod effects;
mod events;
mod scope;

pub(super) use events::{Marks, other_request};

use super::Outcome;
use super::run::{Run, Trace};
use super::world::{Tag, Value};
use crate::term::Term;
use lockstep_ir::llvm::{Function, Marker};

/// The promises that are followed through a run. Any other is judged by its name alone.
#[rustfmt::skip]
const FOLLOWED: [&str; 29] = [
    // Of what a function does.
    "argmemonly", "captures", "inaccessiblemem_or_argmemonly", "inaccessiblememonly", "memory",
    "mustprogress", "nocallback", "nocapture", "nofree", "norecurse", "noreturn", "nosync",
    "nounwind", "readnone", "readonly", "returned", "tail", "willreturn", "writeonly",
    // Of its arguments and results alone, so that what refines a function keeps them with it.
    "\"alloc-family\"", "allocalign", "allockind", "allocptr", "allocsize", "builtin",
    "dead_on_return", "dead_on_unwind", "dereferenceable_or_null", "writable",
];

/// When a function may break one of its promises.
pub(super) struct Breach {
    pub when: Term,
    pub marker: Marker,
    /// It is none if the source has the same marker at this place of its signature.
    pub excused_at: Option<usize>,
}

/// How a pointer is used, besides for an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exposure {
    /// To an event, where both sides must do the same.
    Passed,
    /// In memory or in a loop's phi, where it is lost sight of.
    Stored,
    Compared,
}

/// What the functions that a run is in promise of its events.
#[derive(Default)]
pub(super) struct Promised(Vec<events::Promise>);

impl Promised {
    pub fn marks(&self, kind: &str) -> Marks {
        Marks::inherited(&self.0, kind)
    }
}

impl Run<'_, '_, '_> {
    pub fn expose(&mut self, value: &Value, how: Exposure) {
        if self.world.is(value.origin, Tag::Plain) != Term::TRUE {
            self.trace.exposures.push((self.path.when, value.origin, how));
        }
    }
}

pub(super) fn is_followed(promise: &str) -> bool {
    FOLLOWED.contains(&promise)
}

pub(super) fn unproved(marker: &Marker) -> String {
    format!("the target has {}, which was not shown to hold", marker.description())
}

/// Fails if one side makes a promise that is not modelled, or the other a demand. Those of the
/// target and the source bar a proof, and the reverse a refutation.
pub(super) fn bar(promising: &Trace, name: &str, demanding: &Trace, other: &str) -> Outcome<()> {
    let found =
        unmodelled(promising).map(|it| (name, it)).or(demand(demanding).map(|it| (other, it)));
    found.map_or(Ok(()), |(side, it)| Err(format!("the {side} has `{it}`, which is not modelled")))
}

/// A promise that is not followed, and that the function does something to break.
fn unmodelled(trace: &Trace) -> Option<&str> {
    let has_events = || trace.events.iter().any(|it| it.kind != "return");
    let matters = |promise: &&str| match *promise {
        "!tbaa" | "!tbaa.struct" | "!noalias" | "!alias.scope" => {
            has_events() || !trace.touches.is_empty()
        }
        promise => !is_followed(promise),
    };
    trace.unmodelled.iter().map(|it| &**it).find(matters)
}

/// Something that asks more of a compiler than the model knows.
fn demand(trace: &Trace) -> Option<&str> {
    trace.unmodelled.iter().map(|it| &**it).find(|it| Function::DEMANDS.contains(it))
}
