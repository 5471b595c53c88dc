//! The order and the dominators of the blocks, kept for as long as steps leave the edges alone.

use super::Editor;
use lockstep_ir::graph::{Graph, reverse_postorder};
use lockstep_ir::mir::{Block, Inst};
use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Outline {
    order: OnceCell<Vec<Block>>,
    graph: OnceCell<Rc<Graph<Block>>>,
}

impl Editor<'_> {
    /// The blocks that the entry reaches, in reverse postorder. Not for use within a step.
    pub fn block_order(&self) -> &[Block] {
        match self.outline.graph.get() {
            Some(graph) => graph.order(),
            None => self
                .outline
                .order
                .get_or_init(|| reverse_postorder(self.entry(), |block| self.successors(block))),
        }
    }

    /// Not for use within a step.
    pub fn dominators(&self) -> &Rc<Graph<Block>> {
        self.outline.graph.get_or_init(|| Rc::new(self.graph()))
    }

    /// Whether the step under way builds terminators with just the edges of those that it erases.
    pub(super) fn keeps_edges(&self) -> bool {
        let is_terminator = |inst: &&Inst| self[**inst].opcode.is_terminator();
        let mut new = self.change.created.iter().filter(is_terminator);
        let is_replaced = |&old: &Inst| {
            new.next().is_some_and(|&new| {
                self.block_of(old) == self.block_of(new)
                    && self[old].blocks().eq(self[new].blocks())
            })
        };
        self.change.erased.iter().filter(is_terminator).all(is_replaced) && new.next().is_none()
    }
}
