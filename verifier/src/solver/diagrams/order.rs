//! The order in which a diagram tests the variables' bits. It decides size, and never truth.
//!
//! Bits that steer, such as those of a shift's amount, come first. The others are interleaved from
//! the most significant down, with those that meet in an operation side by side.

use crate::term::{Formula, Kind};
use std::cmp::Reverse;

/// A variable this narrow, beside one that is more than twice as wide, is taken to steer.
const NARROW: u32 = 8;

/// For each node, whether it is a variable that steers. With `through_truths`, that includes a
/// variable of which an amount sees only single bits, as a count of zeros does.
pub(super) fn steering(formula: &Formula, through_truths: bool) -> Vec<bool> {
    let widest = formula.variables().map(|(_, width)| width).max().unwrap_or(0);
    let mut steers = vec![false; formula.nodes.len()];
    for (place, node) in formula.nodes.iter().enumerate().rev() {
        if matches!(node.kind, Kind::Shl | Kind::LShr | Kind::AShr) {
            steers[node[1].index()] = true;
        }
        if steers[place] && (node.width > 1 || through_truths) {
            node.operands.iter().for_each(|operand| steers[operand.index()] = true);
        }
        let is_narrow = node.width <= NARROW && 2 * node.width < widest;
        steers[place] = node.kind == Kind::Variable && (steers[place] || is_narrow);
    }
    steers
}

/// Each variable's place with each of its bits, in the order of testing. Amounts come before all
/// else that `steers`, which may itself be shifted.
pub(super) fn levels(formula: &Formula, steers: &[bool]) -> Vec<(usize, u32)> {
    let is_amount = steering(formula, false);
    let mut classes = Classes::default();
    // For each bit of each node, a variable's bit of the same weight.
    let mut peers: Vec<Vec<Option<usize>>> = Vec::with_capacity(formula.nodes.len());
    for (place, node) in formula.nodes.iter().enumerate() {
        let width = node.width as usize;
        let operands = node.operands.iter().map(|operand| &peers[operand.index()]);
        let mut own = match node.kind {
            Kind::Variable => (0..node.width).map(|bit| Some(classes.add(place, bit))).collect(),
            Kind::Extract(low) => peers[node[0].index()][low as usize..].to_vec(),
            Kind::Concat => operands.flatten().copied().collect(),
            Kind::Shl | Kind::LShr | Kind::AShr => peers[node[0].index()].clone(),
            _ => operands.filter(|it| it.len() > 1).fold(Vec::new(), |a, b| classes.meet(a, b)),
        };
        if matches!(node.kind, Kind::Equal | Kind::Less) {
            own.clear();
        }
        own.resize(width, None);
        peers.push(own);
    }
    let mut keyed: Vec<_> = (0..classes.bits.len())
        .map(|index| {
            let (leader, (place, bit)) = (classes.leader(index), classes.bits[index]);
            (
                (!steers[place], !is_amount[place]),
                Reverse((classes.bits[leader].1, bit)),
                place,
                bit,
            )
        })
        .collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, _, place, bit)| (place, bit)).collect()
}

/// The variables' bits, in classes whose leader is the most significant member.
#[derive(Default)]
struct Classes {
    bits: Vec<(usize, u32)>,
    parents: Vec<usize>,
}

impl Classes {
    fn add(&mut self, place: usize, bit: u32) -> usize {
        self.bits.push((place, bit));
        self.parents.push(self.parents.len());
        self.parents.len() - 1
    }

    fn leader(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn meet(&mut self, mut a: Vec<Option<usize>>, b: &[Option<usize>]) -> Vec<Option<usize>> {
        a.resize(b.len(), None);
        for (ours, &theirs) in a.iter_mut().zip(b) {
            if let Some(theirs) = theirs {
                let mut pair = [*ours.get_or_insert(theirs), theirs].map(|it| self.leader(it));
                pair.sort_by_key(|&leader| self.bits[leader].1);
                self.parents[pair[0]] = pair[1];
            }
        }
        a
    }
}
