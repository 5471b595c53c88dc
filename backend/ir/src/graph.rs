//! Orders and dominators of a control-flow graph, for IR and MIR alike.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;
/// Room for the blocks of most functions.
const FEW: usize = 64;

/// The blocks that the entry reaches. Anything else is dominated by nothing and dominates nothing.
#[derive(Clone, Debug)]
pub struct Graph<B: EntityRef> {
    order: Vec<B>,
    /// Each block's place in `order`, by which the other tables are indexed.
    number: SecondaryMap<B, u32>,
    predecessors: Vec<SmallVec<[B; 4]>>,
    dominator: Vec<u32>,
    /// The interval of a walk of the dominator tree that each block's subtree takes up.
    subtree: Vec<(u32, u32)>,
}

impl<B: EntityRef> Graph<B> {
    pub fn new<I: IntoIterator<Item = B>>(entry: B, successors: impl Fn(B) -> I) -> Graph<B> {
        // Each edge, as its end and its start.
        let mut edges = Vec::with_capacity(2 * FEW);
        let order = search(entry, |block, found| {
            for successor in successors(block) {
                edges.push((successor, block));
                found.push((successor, false));
            }
        });
        let mut number = SecondaryMap::with_default(UNREACHED);
        number.resize(order.len());
        (0..).zip(&order).for_each(|(index, &block)| number[block] = index);
        let mut predecessors = Vec::from_iter(order.iter().map(|_| SmallVec::<[B; 4]>::new()));
        for (to, from) in edges {
            let list = &mut predecessors[number[to] as usize];
            if list.last() != Some(&from) {
                list.push(from);
            }
        }
        for list in predecessors.iter_mut().filter(|list| list.len() > 1) {
            list.sort_unstable_by_key(|&block| number[block]);
        }
        let mut graph =
            Graph { order, number, predecessors, dominator: Vec::new(), subtree: Vec::new() };
        graph.find_dominators();
        graph
    }

    /// Cooper, Harvey and Kennedy's iteration. A reducible graph needs one round, and testing for
    /// that is cheaper than a second round, which would climb the length of every loop.
    fn find_dominators(&mut self) {
        self.dominator = vec![UNREACHED; self.order.len()];
        self.dominator[0] = 0;
        loop {
            for index in 1..self.order.len() {
                // Latest first, so that a ladder of predecessors is climbed once and not once each.
                let numbers =
                    self.predecessors[index].iter().rev().map(|&block| self.number[block]);
                let known = numbers.filter(|&number| self.dominator[number as usize] != UNREACHED);
                self.dominator[index] = known.reduce(|a, b| self.meet(a, b)).unwrap_or(UNREACHED);
            }
            self.number_subtrees();
            if (1..self.order.len()).all(|index| self.is_settled(index)) {
                return;
            }
        }
    }

    fn is_settled(&self, index: usize) -> bool {
        let dominator = self.order[self.dominator[index] as usize];
        let all = &self.predecessors[index];
        all.len() == 1 || all.iter().all(|&block| self.dominates(dominator, block))
    }

    fn meet(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.dominator[*later as usize];
        }
        a
    }

    fn number_subtrees(&mut self) {
        let count = self.order.len();
        let mut size = vec![1; count];
        (1..count).rev().for_each(|index| size[self.dominator[index] as usize] += size[index]);
        self.subtree = vec![(0, size[0]); count];
        let mut next_child = vec![1; count];
        for index in 1..count {
            let parent = self.dominator[index] as usize;
            let start = next_child[parent];
            next_child[parent] += size[index];
            next_child[index] = start + 1;
            self.subtree[index] = (start, start + size[index]);
        }
    }

    /// Reverse postorder: every block comes after its dominators.
    pub fn order(&self) -> &[B] {
        &self.order
    }

    /// The block's place in [`Graph::order`], if the entry reaches it.
    #[inline]
    pub fn position(&self, block: B) -> Option<usize> {
        Some(self.number[block]).filter(|&number| number != UNREACHED).map(|number| number as usize)
    }

    /// Each reachable predecessor once.
    pub fn predecessors(&self, block: B) -> &[B] {
        self.position(block).map_or(&[], |index| &self.predecessors[index])
    }

    pub fn immediate_dominator(&self, block: B) -> Option<B> {
        self.position(block)
            .filter(|&index| index > 0)
            .map(|index| self.order[self.dominator[index] as usize])
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: B, b: B) -> bool {
        self.position(a).zip(self.position(b)).is_some_and(|(a, b)| {
            let (start, end) = self.subtree[a];
            (start..end).contains(&self.subtree[b].0)
        })
    }
}

/// The blocks that `entry` reaches, each after its dominators. A first successor comes early.
pub fn reverse_postorder<B: EntityRef, I: IntoIterator<Item = B>>(
    entry: B,
    successors: impl Fn(B) -> I,
) -> Vec<B> {
    search(entry, |block, found| {
        successors(block).into_iter().for_each(|successor| found.push((successor, false)))
    })
}

/// `expand` pushes a block's successors, each with `false`, since it is not finished.
fn search<B: EntityRef>(entry: B, mut expand: impl FnMut(B, &mut Vec<(B, bool)>)) -> Vec<B> {
    let mut seen = Vec::new();
    let (mut order, mut stack) = (Vec::with_capacity(FEW), Vec::with_capacity(FEW));
    stack.push((entry, false));
    while let Some((block, finished)) = stack.pop() {
        if block.index() >= seen.len() {
            seen.resize(2 * block.index() + FEW, false);
        }
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            stack.push((block, true));
            expand(block, &mut stack);
        }
    }
    order.reverse();
    order
}
