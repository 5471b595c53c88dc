//! A bound on all the queries of one search together.
//!
//! A query is charged by its size and its answer, and not by the work that it took. So a search gets as
//! far with a warm cache as with a cold one.

use super::cache::Key;
use super::{Answer, Effort, Query, samples};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};

/// In units of about a tenth of a millisecond.
pub(crate) struct Allowance {
    left: Cell<usize>,
    met_limit: Cell<bool>,
    /// The cache answers these again for next to nothing.
    asked: RefCell<FxHashSet<Key>>,
}

impl Allowance {
    pub fn new() -> Allowance {
        Allowance { left: Cell::new(0), met_limit: Cell::new(false), asked: RefCell::default() }
    }

    /// Whether any query so far has been too hard for the whole effort.
    pub fn has_met_limit(&self) -> bool {
        self.met_limit.get()
    }

    pub(super) fn renew(&self, amount: usize) {
        self.left.set(amount);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    pub(super) fn charge<M>(&self, query: &Query, answer: &Answer<M>) {
        let is_hopeless = answer.is_at_limit() && query.effort >= Effort::new(1);
        self.met_limit.set(self.met_limit.get() || is_hopeless);
        let nodes = query.formula.nodes.len();
        let cost = match answer {
            _ if !self.asked.borrow_mut().insert(query.key) => nodes / 64,
            Answer::Unsatisfiable => 10 + nodes / 4,
            Answer::Satisfiable(_) if samples::search(&query.formula).is_some() => nodes / 16,
            Answer::Satisfiable(_) => 80 + nodes / 2,
            Answer::Unknown(_) => query.effort.scale(50_000) + nodes / 2,
        };
        self.left.set(self.left.get().saturating_sub(cost));
    }
}
