//! Makes a module and its runs as small as a [`Test`] allows.
//!
//! Each pass lists edits, which are tried in batches that halve in size. A candidate reaches the
//! test only if it is well formed, strictly smaller, and no nearer to undefined behaviour than the
//! case that it came from. So reduction ends, and the result depends on the test's answers alone.

mod apply;
mod command;
mod narrow;
mod observe;
mod passes;
mod specimen;
mod symbols;
mod tidy;

pub use command::{OutsideTest, Reduced};
pub use specimen::Specimen;

use apply::Edit;
use lockstep_ir::llvm::{self, DataLayout};
use observe::Observation;
use passes::{PASSES, Pass};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicBool, Ordering};

/// Early rounds leave a pass after this many refusals in a row, since another may do better.
const PATIENCE: usize = 12;

/// What makes a case worth keeping.
pub(crate) trait Test {
    /// A candidate that is accepted becomes the case, so it is the smallest so far.
    fn accepts(&mut self, candidate: &Specimen) -> bool;
}

impl<F: FnMut(&Specimen) -> bool> Test for F {
    fn accepts(&mut self, candidate: &Specimen) -> bool {
        self(candidate)
    }
}

/// `specimen` must pass `test`. Once `stop` is set, the smallest case so far is returned.
pub(crate) fn reduce(
    mut specimen: Specimen,
    layout: DataLayout,
    test: &mut dyn Test,
    stop: &AtomicBool,
) -> Specimen {
    let seen = Observation::of(&specimen, layout, None);
    seen.state_results(&mut specimen);
    let refused = FxHashSet::default();
    let mut reducer = Reducer { best: specimen, seen, layout, test, stop, refused, sweep: true };
    // Sweeping away all that an edit leaves unused is much the fastest way, but the test may need
    // something that is unused.
    for sweep in [true, false] {
        reducer.sweep = sweep;
        if reducer.attempt(&[]) == Outcome::Refused && sweep {
            continue;
        }
        for patience in [PATIENCE, usize::MAX] {
            while reducer.round(patience) {}
        }
    }
    reducer.best
}

struct Reducer<'a> {
    best: Specimen,
    seen: Observation,
    layout: DataLayout,
    test: &'a mut dyn Test,
    stop: &'a AtomicBool,
    refused: FxHashSet<blake3::Hash>,
    sweep: bool,
}

#[derive(PartialEq, Eq)]
enum Outcome {
    Kept,
    Refused,
    NotSmaller,
}

impl Reducer<'_> {
    /// Whether anything was gained.
    fn round(&mut self, patience: usize) -> bool {
        PASSES.iter().filter(|pass| self.run(pass, patience)).count() > 0
    }

    /// Batches go from last to first, so that users go before what they use.
    fn run(&mut self, pass: &Pass, patience: usize) -> bool {
        let mut edits = (pass.list)(&self.best, &self.seen);
        let mut batch = if pass.batched { edits.len() } else { 1 };
        let (mut gained, mut refusals) = (false, 0);
        loop {
            let mut end = edits.len();
            while end > 0 {
                if refusals >= patience || self.stop.load(Ordering::Relaxed) {
                    return gained;
                }
                let start = end.saturating_sub(batch);
                if self.attempt(&edits[start..end]) == Outcome::Kept {
                    edits = (pass.list)(&self.best, &self.seen);
                    (gained, refusals) = (true, 0);
                } else {
                    refusals += 1;
                }
                end = start.min(edits.len());
            }
            if batch <= 1 {
                return gained;
            }
            batch = batch.min(edits.len()).div_ceil(2);
        }
    }

    fn attempt(&mut self, edits: &[Edit]) -> Outcome {
        let mut candidate = apply::apply(&self.best, edits, &self.seen, self.layout, self.sweep);
        if candidate.size() >= self.best.size() {
            return Outcome::NotSmaller;
        }
        if llvm::check(&candidate.module).is_err()
            || !self.refused.insert(blake3::hash(candidate.to_string().as_bytes()))
        {
            return Outcome::Refused;
        }
        let seen = Observation::of(&candidate, self.layout, Some(&self.seen));
        if !seen.is_as_defined_as(&self.seen) {
            return Outcome::Refused;
        }
        seen.state_results(&mut candidate);
        if !self.test.accepts(&candidate) {
            return Outcome::Refused;
        }
        (self.best, self.seen) = (candidate, seen);
        Outcome::Kept
    }
}
