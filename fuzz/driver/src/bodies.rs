//! The bodies of the functions that we can read, and their instructions.

use lockstep_ir::llvm::{Body, Function, Inst, InstId};

pub fn body_of(function: &Function) -> Option<&Body> {
    function.body.as_ref()?.as_ref().ok()
}

pub fn body_mut(function: &mut Function) -> Option<&mut Body> {
    function.body.as_mut()?.as_mut().ok()
}

/// The instructions that are part of the function, in the order of its text.
pub fn listed(body: &Body) -> impl Iterator<Item = (InstId, &Inst)> {
    body.blocks.values().flat_map(|block| &block.insts).map(|&id| (id, &body.insts[id]))
}
