//! The order in which passes visit instructions.

use crate::editor::Editor;
use cranelift_entity::SecondaryMap;
use lockstep_ir::mir::{Function, Inst};
use std::hash::BuildHasher;

/// A stack that holds each instruction once. Pushing one that is on it leaves it in its place.
pub(crate) struct Worklist {
    stack: Vec<Inst>,
    queued: SecondaryMap<Inst, bool>,
}

impl Worklist {
    /// An empty list with room for the instructions of `function`, and as many again.
    pub fn new(function: &Function) -> Worklist {
        let mut queued = SecondaryMap::new();
        queued.resize(2 * function.inst_capacity());
        Worklist { stack: Vec::new(), queued }
    }

    /// Says whether it was not there yet.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> bool {
        let new = !std::mem::replace(&mut self.queued[inst], true);
        if new {
            self.stack.push(inst);
        }
        new
    }

    /// Fills an empty list, so that they come off in this order.
    pub fn push_all(&mut self, mut insts: Vec<Inst>) {
        insts.iter().for_each(|&inst| self.queued[inst] = true);
        insts.reverse();
        self.stack = insts;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Inst> {
        self.stack.pop().inspect(|&inst| self.queued[inst] = false)
    }
}

/// Every instruction, definitions before uses but for phis; or shuffled, if the options say so.
pub(crate) fn definition_order(e: &Editor<'_>) -> Vec<Inst> {
    let mut order = Vec::with_capacity(e.inst_capacity());
    let function: &Function = e;
    for &block in e.block_order() {
        function.insts(block).for_each(|inst| order.push(inst));
    }
    if let Some(seed) = e.settings.options.shuffle {
        order.sort_by_cached_key(|inst| {
            rustc_hash::FxBuildHasher
                .hash_one((seed, rustc_hash::FxBuildHasher.hash_one((inst, seed))))
        });
    }
    order
}
