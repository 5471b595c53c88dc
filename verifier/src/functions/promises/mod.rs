//! The promises that attributes and metadata make.
//!
//! A broken promise is undefined behaviour, but the runs here do not know all that would break one.
//! So a promise of the target that may be broken is a *proviso*, which bars a proof, and one of the
//! source is slack, which bars a refutation.

mod effects;
mod events;
mod progress;
mod scope;

pub(super) use events::{Marks, Promise, other_request};
pub(super) use progress::progressing_blocks;

use super::Outcome;
use super::inlining::Body;
use crate::program::Action;
use crate::prover::Side;
use lockstep_ir::llvm::{Function, Marker};

/// The promises that are followed through a run. Any other is judged by its name alone.
#[rustfmt::skip]
const FOLLOWED: [&str; 31] = [
    // Of its accesses and its loops.
    "!llvm.loop", "!tbaa",
    // Of what a function does.
    "argmemonly", "captures", "inaccessiblemem_or_argmemonly", "inaccessiblememonly", "memory",
    "mustprogress", "nocallback", "nocapture", "nofree", "norecurse", "noreturn", "nosync",
    "nounwind", "readnone", "readonly", "returned", "tail", "willreturn", "writeonly",
    // Of its arguments and results alone, so that what refines a function keeps them with it.
    "\"alloc-family\"", "allocalign", "allockind", "allocptr", "allocsize", "builtin",
    "dead_on_return", "dead_on_unwind", "dereferenceable_or_null", "writable",
];

/// How a pointer is used, besides for an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exposure {
    /// To an event, where both sides must do the same.
    Passed,
    /// In memory or in an integer, where it is lost sight of.
    Stored,
    Compared,
}

pub(super) fn is_followed(promise: &str) -> bool {
    FOLLOWED.contains(&promise)
}

pub(super) fn unproved(marker: &Marker) -> String {
    format!("the target has {}, which was not shown to hold", marker.description())
}

/// Fails if one side makes a promise that is not modelled, or the other a demand. Those of the
/// target and the source bar a proof, and the reverse a refutation.
pub(super) fn bar(
    promising: &Body<'_>,
    name: &str,
    demanding: &Body<'_>,
    other: &str,
) -> Outcome<()> {
    let found =
        unmodelled(promising).map(|it| (name, it)).or(demand(demanding).map(|it| (other, it)));
    found.map_or(Ok(()), |(side, it)| {
        Err(format!("the {side} has `{it}`, which is not modelled").into())
    })
}

fn notes<'b>(body: &'b Body<'_>) -> impl Iterator<Item = &'b str> {
    body.activations.iter().flat_map(|it| &it.program.unmodelled).map(|it| &**it)
}

/// A promise that is not followed, and that the function does something to break.
fn unmodelled<'b>(body: &'b Body<'_>) -> Option<&'b str> {
    use Action::{Call, Effect, Load, Memory, Store};
    notes(body).find(|&promise| match promise {
        // The target's tags are compared with the source's, but what breaks those is not known.
        "!tbaa" if body.side == Side::New => false,
        "!tbaa" | "!tbaa.struct" | "!noalias" | "!alias.scope" => {
            body.has(|it| matches!(it, Load(_) | Store(_) | Memory(..) | Call { .. } | Effect(..)))
        }
        promise => !is_followed(promise),
    })
}

/// Something that asks more of a compiler than the model knows.
fn demand<'b>(body: &'b Body<'_>) -> Option<&'b str> {
    notes(body).find(|it| Function::DEMANDS.contains(it) || *it == Function::BYTES)
}
