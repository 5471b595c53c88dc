//! Searches for the choices that machine code made, where an operation has several allowed results.
//!
//! Code is right if it agrees with the interpreter under any choices, and wrong only if it agrees
//! under none. The likeliest are tried first, so nearly every search ends with its first run.

use crate::{Run, Verdict};
use lockstep_ir::interpreter::{Choices, SetAside};

/// How many sequences of decisions are tried in order.
const ATTEMPTS: usize = 16;

/// `run` calls the function on both sides.
pub fn search(fuses: bool, mut run: impl FnMut(Option<Choices>) -> Run) -> Run {
    let mut with =
        |decisions: Option<u64>| run(decisions.map(|decisions| Choices { fuses, decisions }));
    let differs = |run: &Run| matches!(run.verdict, Verdict::Mismatch(_) | Verdict::Undecided(_));
    let first = with(Some(0));
    if !differs(&first) {
        return first;
    }
    let (mut decisions, mut count) = (0u64, first.decisions);
    for _ in 1..ATTEMPTS {
        if count >= u64::BITS.into() {
            break;
        }
        // As in a walk of a tree, the last decision that can still change does.
        let Some(last) = (0..count).rfind(|at| decisions >> at & 1 == 0) else { return first };
        decisions = decisions & ((1 << last) - 1) | 1 << last;
        match with(Some(decisions)) {
            next if differs(&next) => count = next.decisions,
            next => return next,
        }
    }
    let opposite = with(Some(u64::MAX));
    if !differs(&opposite) {
        return opposite;
    }
    // There are too many to try, but what holds under all of them can still be checked.
    match with(None) {
        cautious if differs(&cautious) => cautious,
        cautious => Run {
            verdict: Verdict::SetAside(SetAside::Limit("choices among allowed results")),
            ..cautious
        },
    }
}
