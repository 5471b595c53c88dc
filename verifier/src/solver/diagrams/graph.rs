//! Reduced, ordered binary decision diagrams with complemented edges.
//!
//! Equal functions are equal edges. Every operation gives `None` once the allowed work is spent.

mod images;

pub(crate) use images::{Images, Role};

use std::ops::Not;

/// A function of the levels. Its lowest bit says that it is the opposite of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge(u32);

impl Edge {
    pub const FALSE: Edge = Edge(0);
    pub const TRUE: Edge = Edge(1);

    fn flipped_like(self, other: Edge) -> Edge {
        Edge(self.0 ^ other.0 & 1)
    }
}

impl Not for Edge {
    type Output = Edge;
    fn not(self) -> Edge {
        Edge(self.0 ^ 1)
    }
}

/// `low` is never complemented.
#[derive(Clone, Copy)]
struct Vertex {
    level: u32,
    low: Edge,
    high: Edge,
    /// The next vertex of its bucket, or zero.
    next: u32,
}

/// The operands and the result of an operation. No `choose` has a constant condition, so that marks
/// a `constrain`, and an entry of zeros is never asked for.
type Memo = [Edge; 4];

pub(crate) struct Graph {
    vertices: Vec<Vertex>,
    buckets: Vec<u32>,
    memos: Vec<Memo>,
    work: usize,
}

const FIRST_BUCKETS: usize = 1 << 10;

fn hash(a: u32, b: u32, c: u32, buckets: usize) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = ((a as u64) << 32 | b as u64).wrapping_mul(ODD).rotate_left(29) ^ c as u64;
    (mixed.wrapping_mul(ODD) >> 32) as usize & (buckets - 1)
}

impl Graph {
    pub fn new(work: usize) -> Graph {
        let constant = Vertex { level: u32::MAX, low: Edge::FALSE, high: Edge::FALSE, next: 0 };
        Graph {
            vertices: vec![constant],
            buckets: vec![0; FIRST_BUCKETS],
            memos: vec![[Edge::FALSE; 4]; FIRST_BUCKETS],
            // More vertices could not be numbered.
            work: work.min(1 << 30),
        }
    }

    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.work = self.work.checked_sub(work)?;
        Some(())
    }

    /// The function that is this level's value. Level 0 is tested first.
    pub fn input(&mut self, level: u32) -> Edge {
        self.vertex(level, Edge::FALSE, Edge::TRUE)
    }

    fn level(&self, edge: Edge) -> u32 {
        self.vertices[edge.0 as usize >> 1].level
    }

    /// The function where `level`, which is not below its own, is false and where it is true.
    fn arms(&self, edge: Edge, level: u32) -> (Edge, Edge) {
        let vertex = &self.vertices[edge.0 as usize >> 1];
        if vertex.level != level {
            return (edge, edge);
        }
        (vertex.low.flipped_like(edge), vertex.high.flipped_like(edge))
    }

    fn vertex(&mut self, level: u32, low: Edge, high: Edge) -> Edge {
        if low == high {
            return low;
        }
        let (sign, low, high) = (low, low.flipped_like(low), high.flipped_like(low));
        let bucket = hash(low.0, high.0, level, self.buckets.len());
        let mut index = self.buckets[bucket];
        while index != 0 {
            let vertex = &self.vertices[index as usize];
            if vertex.level == level && vertex.low == low && vertex.high == high {
                return Edge(index << 1).flipped_like(sign);
            }
            index = vertex.next;
        }
        index = self.vertices.len() as u32;
        self.vertices.push(Vertex { level, low, high, next: self.buckets[bucket] });
        self.buckets[bucket] = index;
        if self.vertices.len() > self.buckets.len() {
            self.grow();
        }
        Edge(index << 1).flipped_like(sign)
    }

    fn grow(&mut self) {
        let size = 4 * self.buckets.len();
        (self.buckets, self.memos) = (vec![0; size], vec![[Edge::FALSE; 4]; size]);
        for (index, vertex) in self.vertices.iter_mut().enumerate().skip(1) {
            let bucket = hash(vertex.low.0, vertex.high.0, vertex.level, size);
            vertex.next = std::mem::replace(&mut self.buckets[bucket], index as u32);
        }
    }

    fn recall(&self, a: Edge, b: Edge, c: Edge) -> Option<Edge> {
        let memo = &self.memos[hash(a.0, b.0, c.0, self.memos.len())];
        (memo[0] == a && memo[1] == b && memo[2] == c).then_some(memo[3])
    }

    fn remember(&mut self, a: Edge, b: Edge, c: Edge, result: Edge) -> Edge {
        let place = hash(a.0, b.0, c.0, self.memos.len());
        self.memos[place] = [a, b, c, result];
        result
    }

    pub fn choose(&mut self, condition: Edge, then: Edge, otherwise: Edge) -> Option<Edge> {
        if condition.0 & 1 == 1 {
            return self.choose(!condition, otherwise, then);
        }
        let given = |arm: Edge, value: Edge| match arm.0 >> 1 == condition.0 >> 1 {
            true => value.flipped_like(arm),
            false => arm,
        };
        if condition == Edge::FALSE {
            return Some(otherwise);
        }
        let (then, otherwise) = (given(then, Edge::TRUE), given(otherwise, Edge::FALSE));
        if then == otherwise {
            return Some(then);
        }
        let (sign, then, otherwise) =
            (otherwise, then.flipped_like(otherwise), otherwise.flipped_like(otherwise));
        if then == Edge::TRUE && otherwise == Edge::FALSE {
            return Some(condition.flipped_like(sign));
        }
        if let Some(known) = self.recall(condition, then, otherwise) {
            return Some(known.flipped_like(sign));
        }
        self.spend(1)?;
        let level = self.level(condition).min(self.level(then)).min(self.level(otherwise));
        let (c, t, o) =
            (self.arms(condition, level), self.arms(then, level), self.arms(otherwise, level));
        let (low, high) = (self.choose(c.0, t.0, o.0)?, self.choose(c.1, t.1, o.1)?);
        let result = self.vertex(level, low, high);
        Some(self.remember(condition, then, otherwise, result).flipped_like(sign))
    }

    pub fn and(&mut self, a: Edge, b: Edge) -> Option<Edge> {
        self.choose(a, b, Edge::FALSE)
    }

    pub fn xor(&mut self, a: Edge, b: Edge) -> Option<Edge> {
        self.choose(a, !b, b)
    }

    /// `function` at the nearest point where `care`, which is not false, holds. Which point that is
    /// does not depend on `function`, and a point where `care` holds is its own nearest.
    pub fn constrain(&mut self, function: Edge, care: Edge) -> Option<Edge> {
        if care == Edge::TRUE || self.level(function) == u32::MAX {
            return Some(function);
        }
        if let Some(known) = self.recall(Edge::TRUE, function, care) {
            return Some(known);
        }
        self.spend(1)?;
        let level = self.level(function).min(self.level(care));
        let (low, high) = self.arms(function, level);
        let result = match self.arms(care, level) {
            (Edge::FALSE, only) => self.constrain(high, only)?,
            (only, Edge::FALSE) => self.constrain(low, only)?,
            (unset, set) => {
                let (low, high) = (self.constrain(low, unset)?, self.constrain(high, set)?);
                self.vertex(level, low, high)
            }
        };
        Some(self.remember(Edge::TRUE, function, care, result))
    }

    /// The least values of the levels that make `function`, which is not false, true.
    pub fn solution(&self, mut function: Edge, levels: usize) -> Vec<bool> {
        let mut values = vec![false; levels];
        while let Some(value) = values.get_mut(self.level(function) as usize) {
            let (low, high) = self.arms(function, self.level(function));
            *value = low == Edge::FALSE;
            function = if *value { high } else { low };
        }
        values
    }

    pub fn evaluate(&self, mut function: Edge, values: &[bool]) -> bool {
        while let Some(&value) = values.get(self.level(function) as usize) {
            let (low, high) = self.arms(function, self.level(function));
            function = if value { high } else { low };
        }
        function == Edge::TRUE
    }
}
