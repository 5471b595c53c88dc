//! Which instructions must be visited again when another changes.

use super::chains::{Chain, Chains};
use cranelift_entity::SecondaryMap;
use lockstep_ir::mir::{Function, Inst};

pub(super) struct Watches {
    latest: SecondaryMap<Inst, Chain>,
    chains: Chains,
}

impl Watches {
    pub fn new(function: &Function) -> Watches {
        let mut latest = SecondaryMap::new();
        latest.resize(2 * function.inst_capacity());
        Watches { latest, chains: Chains::with_capacity(function.inst_capacity()) }
    }

    #[inline]
    pub fn add(&mut self, watched: Inst, watcher: Inst) {
        self.chains.push(&mut self.latest[watched], watcher);
    }

    /// Ends the watches on `watched`, and gives the watchers, latest first.
    #[inline]
    pub fn take(&mut self, watched: Inst) -> impl Iterator<Item = Inst> + '_ {
        self.chains.iter(std::mem::take(&mut self.latest[watched]))
    }
}
