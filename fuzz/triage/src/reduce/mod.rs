//! Makes a module and its runs as small as a [`Test`] allows.
//!
//! Each pass lists edits, which are tried in batches that halve in size. A candidate reaches the
//! test only if it is well formed, strictly smaller, and no nearer to undefined behaviour than the
//! case that it came from. So reduction ends, and the result depends on the test's answers alone.

mod apply;
mod command;
mod lanes;
pub mod narrow;
mod numbers;
mod observe;
mod passes;
mod reproducer;
mod symbols;
mod tidy;

pub use command::{OutsideTest, Reduced};
pub use reproducer::Reproducer;

use apply::Edit;
use lockstep_ir::llvm::{self, DataLayout};
use observe::Observation;
use passes::{PASSES, Pass};
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Early rounds leave a pass after this many refusals in a row, since another may do better.
const MAX_REFUSALS: usize = 12;

/// What makes a case worth keeping.
pub(crate) trait Test {
    /// How many candidates it takes at once. More than one pays where starting a test is what costs.
    fn batch_size(&self) -> usize {
        1
    }

    /// The first that it accepts. That one becomes the case, so it is the smallest so far.
    fn choose(&mut self, candidates: &[&Reproducer]) -> Option<usize>;
}

/// `reproducer` must pass `test`. Once `stop` is set, the smallest case so far is returned.
pub(crate) fn reduce(
    mut reproducer: Reproducer,
    layout: DataLayout,
    test: &mut dyn Test,
    stop: &AtomicBool,
) -> Reproducer {
    let seen = Observation::of(&reproducer, layout, None);
    seen.state_results(&mut reproducer);
    let refused = FxHashSet::default();
    let mut reducer = Reducer { best: reproducer, seen, layout, test, stop, refused, sweep: true };
    // Sweeping away all that an edit leaves unused is much the fastest way, but the test may need
    // something that is unused.
    for sweep in [true, false] {
        reducer.sweep = sweep;
        if sweep && !reducer.can_sweep() {
            continue;
        }
        for max_refusals in [MAX_REFUSALS, usize::MAX] {
            while reducer.round(max_refusals) {}
        }
    }
    reducer.best
}

struct Reducer<'a> {
    best: Reproducer,
    seen: Observation,
    layout: DataLayout,
    test: &'a mut dyn Test,
    stop: &'a AtomicBool,
    refused: FxHashSet<blake3::Hash>,
    sweep: bool,
}

/// A place in a round. Batches go from last to first, so that users go before what they use.
#[derive(Clone, Default)]
struct Cursor {
    /// The passes that have been started.
    passes: usize,
    edits: Rc<[Edit]>,
    batch: usize,
    /// The edits from here on have been tried at this size of batch.
    end: usize,
    refusals: usize,
}

struct Candidate {
    reproducer: Reproducer,
    seen: Observation,
    hash: blake3::Hash,
    /// Where the round goes on if this one is kept.
    cursor: Cursor,
}

impl Reducer<'_> {
    /// Whether the test does without all that is unused.
    fn can_sweep(&mut self) -> bool {
        let swept = self.apply(&[]);
        swept.size() >= self.best.size() || {
            let candidate = self.admit(swept, &Cursor::default());
            self.offer(Vec::from_iter(candidate)).is_some()
        }
    }

    /// Whether anything was gained.
    fn round(&mut self, max_refusals: usize) -> bool {
        let (mut cursor, mut gained) = (Cursor::default(), false);
        loop {
            let mut candidates: Vec<Candidate> = Vec::new();
            while candidates.len() < self.test.batch_size()
                && let Some(range) = self.advance(&mut cursor, max_refusals)
            {
                let candidate = self.admit(self.apply(&cursor.edits[range]), &cursor);
                let is_new = |new: &Candidate| candidates.iter().all(|it| it.hash != new.hash);
                candidates.extend(candidate.filter(is_new));
            }
            if candidates.is_empty() {
                return gained;
            }
            if let Some(kept) = self.offer(candidates) {
                let edits: Rc<[Edit]> = self.list(&PASSES[kept.passes - 1]);
                cursor = Cursor { end: kept.end.min(edits.len()), edits, refusals: 0, ..kept };
                gained = true;
            }
        }
    }

    fn list(&self, pass: &Pass) -> Rc<[Edit]> {
        (pass.list)(&self.best, &self.seen).into()
    }

    /// The next edits to try, if all so far are refused.
    fn advance(&self, cursor: &mut Cursor, max_refusals: usize) -> Option<Range<usize>> {
        while !self.stop.load(Ordering::Relaxed) {
            if cursor.refusals >= max_refusals || cursor.end == 0 && cursor.batch <= 1 {
                let pass = PASSES.get(cursor.passes)?;
                let (passes, edits) = (cursor.passes + 1, self.list(pass));
                let batch = if pass.batched { edits.len() } else { 1 };
                *cursor = Cursor { passes, batch, end: edits.len(), edits, refusals: 0 };
            } else if cursor.end == 0 {
                cursor.end = cursor.edits.len();
                cursor.batch = cursor.batch.min(cursor.end).div_ceil(2);
            } else {
                let range = cursor.end.saturating_sub(cursor.batch)..cursor.end;
                (cursor.end, cursor.refusals) = (range.start, cursor.refusals + 1);
                return Some(range);
            }
        }
        None
    }

    fn apply(&self, edits: &[Edit]) -> Reproducer {
        apply::apply(&self.best, edits, &self.seen, self.layout, self.sweep)
    }

    /// `None` unless it is worth a test.
    fn admit(&mut self, mut reproducer: Reproducer, cursor: &Cursor) -> Option<Candidate> {
        if reproducer.size() >= self.best.size() || llvm::check(&reproducer.module).is_err() {
            return None;
        }
        let hash = blake3::hash(reproducer.to_string().as_bytes());
        if self.refused.contains(&hash) {
            return None;
        }
        let seen = Observation::of(&reproducer, self.layout, Some(&self.seen));
        if !seen.is_as_defined_as(&self.seen) {
            self.refused.insert(hash);
            return None;
        }
        seen.state_results(&mut reproducer);
        Some(Candidate { reproducer, seen, hash, cursor: cursor.clone() })
    }

    /// Keeps the smallest candidate that the test accepts, and gives its place.
    fn offer(&mut self, mut candidates: Vec<Candidate>) -> Option<Cursor> {
        candidates.sort_by_cached_key(|it| it.reproducer.size());
        let chosen = self.test.choose(&Vec::from_iter(candidates.iter().map(|it| &it.reproducer)));
        let refused = &candidates[..chosen.unwrap_or(candidates.len())];
        self.refused.extend(refused.iter().map(|it| it.hash));
        let Candidate { reproducer, seen, cursor, .. } = candidates.swap_remove(chosen?);
        (self.best, self.seen) = (reproducer, seen);
        Some(cursor)
    }
}
