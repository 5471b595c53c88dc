//! The natural loops of a function, and an order of its blocks that keeps each loop together.

use cranelift_entity::SecondaryMap;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::Block;

/// A loop is known by its header. A cycle with several entries is not a loop.
pub(crate) struct Loops {
    /// The innermost loop around each block; for a header, the loop around its own.
    outer: SecondaryMap<Block, Option<Block>>,
    is_header: SecondaryMap<Block, bool>,
    depth: SecondaryMap<Block, u32>,
}

impl Loops {
    pub fn new(graph: &Graph<Block>) -> Loops {
        let mut loops = Loops {
            outer: SecondaryMap::new(),
            is_header: SecondaryMap::new(),
            depth: SecondaryMap::new(),
        };
        // A shortcut along `outer`, so that an inner loop is crossed in one step.
        let mut shortcut = SecondaryMap::new();
        let mut pending = Vec::new();
        for &header in graph.order().iter().rev() {
            let latches = graph.predecessors(header).iter();
            pending.extend(latches.filter(|&&latch| graph.dominates(header, latch)));
            while let Some(member) = pending.pop() {
                loops.is_header[header] = true;
                let member = outermost(&mut shortcut, member);
                if member != header {
                    (loops.outer[member], shortcut[member]) = (Some(header), Some(header));
                    pending.extend(graph.predecessors(member));
                }
            }
        }
        for &block in graph.order() {
            let around = loops.outer[block].map_or(0, |header| loops.depth[header]);
            loops.depth[block] = around + u32::from(loops.is_header[block]);
        }
        loops
    }

    /// The header of the innermost loop that holds `block`.
    pub fn header(&self, block: Block) -> Option<Block> {
        if self.is_header[block] { Some(block) } else { self.outer[block] }
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.depth[block]
    }

    /// The depth of the innermost loop that holds both ends of an edge.
    pub fn edge_depth(&self, graph: &Graph<Block>, from: Block, to: Block) -> u32 {
        self.depth[to] - u32::from(self.is_header[to] && !graph.dominates(to, from))
    }

    /// Every block after its dominators, and every loop's blocks next to each other.
    pub fn order(&self, graph: &Graph<Block>) -> Vec<Block> {
        let mut members = SecondaryMap::<Block, Vec<Block>>::new();
        let mut pending = Vec::new();
        for &block in graph.order().iter().rev() {
            self.outer[block].map_or(&mut pending, |header| &mut members[header]).push(block);
        }
        let mut order = Vec::with_capacity(graph.order().len());
        while let Some(block) = pending.pop() {
            order.push(block);
            pending.extend(members.get(block).into_iter().flatten());
        }
        order
    }
}

fn outermost(shortcut: &mut SecondaryMap<Block, Option<Block>>, mut block: Block) -> Block {
    while let Some(next) = shortcut[block] {
        shortcut[block] = shortcut[next].or(Some(next));
        block = next;
    }
    block
}
