//! Dominance, on which both well-formedness checks rest, against its definition.

use lockstep_ir::graph::{Graph, reverse_postorder};
use lockstep_ir::mir::Block;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const BLOCKS: u32 = 10;

#[test]
fn a_block_dominates_those_that_cannot_be_reached_around_it() {
    let mut random = StdRng::seed_from_u64(1);
    let blocks = || (0..BLOCKS).map(Block::from_u32);
    for _ in 0..2000 {
        let mut target = || Block::from_u32(random.random_range(1..BLOCKS));
        let edges: Vec<_> = blocks().map(|_| [target(), target()]).collect();
        let successors = |block: Block| edges[block.as_u32() as usize];
        let entry = Block::from_u32(0);
        let graph = Graph::new(entry, successors);
        for &a in graph.order() {
            let around = reverse_postorder(entry, |from| {
                successors(from).into_iter().filter(move |_| from != a)
            });
            for &b in graph.order() {
                assert_eq!(graph.dominates(a, b), a == b || !around.contains(&b), "{edges:?}");
            }
        }
    }
}
