//! The order in which passes visit instructions.

use crate::editor::Editor;
use cranelift_entity::SecondaryMap;
use lockstep_ir::graph::reverse_postorder;
use lockstep_ir::mir::Inst;
use std::hash::BuildHasher;

/// A stack that holds each instruction once. Pushing one that is on it leaves it in its place.
#[derive(Default)]
pub(crate) struct Worklist {
    stack: Vec<Inst>,
    queued: SecondaryMap<Inst, bool>,
}

impl Worklist {
    /// Says whether it was not there yet.
    pub fn push(&mut self, inst: Inst) -> bool {
        let new = !std::mem::replace(&mut self.queued[inst], true);
        if new {
            self.stack.push(inst);
        }
        new
    }

    pub fn pop(&mut self) -> Option<Inst> {
        self.stack.pop().inspect(|&inst| self.queued[inst] = false)
    }
}

/// Every instruction, definitions before uses but for phis; or shuffled, if the options say so.
pub(crate) fn definition_order(e: &Editor<'_>) -> Vec<Inst> {
    let blocks = reverse_postorder(e.entry(), |block| e.successors(block));
    let mut order: Vec<Inst> = blocks.into_iter().flat_map(|block| e.insts(block)).collect();
    if let Some(seed) = e.compiler.options().shuffle {
        order.sort_by_cached_key(|inst| {
            rustc_hash::FxBuildHasher
                .hash_one((seed, rustc_hash::FxBuildHasher.hash_one((inst, seed))))
        });
    }
    order
}
