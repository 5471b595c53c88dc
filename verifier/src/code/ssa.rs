//! What IR and MIR have in common: variables that are defined once, and phis. A state holds the
//! variables that are live where a block starts, each in the cell with its number.

use crate::prover::{Cell, Point, Run, State, Value, loop_order};
use crate::term::Term;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::Block;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) type Variable = u32;

/// One block. A variable that none defines is never in a state.
#[derive(Default)]
pub(super) struct Outline {
    /// Each result, with its value from each predecessor.
    pub phis: Vec<(Variable, Vec<(Variable, Point)>)>,
    pub defs: Vec<Variable>,
    pub uses: Vec<Variable>,
    pub successors: Vec<Point>,
}

pub(super) struct Flow {
    /// For each block, rising, with the results of its phis.
    live: Vec<Vec<Variable>>,
    /// What each edge gives each phi.
    passed: FxHashMap<(Point, Variable), Variable>,
    homes: FxHashMap<Variable, Point>,
    pub graph: Graph<Block>,
    ranks: FxHashMap<Block, usize>,
}

/// The values within a block.
#[derive(Clone)]
pub(super) struct Values {
    start: State,
    made: FxHashMap<Variable, Value>,
}

impl Values {
    pub fn new(start: State) -> Values {
        Values { start, made: FxHashMap::with_capacity_and_hasher(14, FxBuildHasher) }
    }

    pub fn get(&self, variable: Variable) -> Option<Value> {
        self.made.get(&variable).copied().or_else(|| self.start.get(Cell(variable.into())))
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.made.insert(variable, value);
    }
}

impl Flow {
    pub fn new(entry: Point, blocks: &[Outline]) -> Flow {
        let successors = |it: Block| {
            blocks[it.as_u32() as usize].successors.iter().copied().map(Block::from_u32)
        };
        let graph = Graph::new(Block::from_u32(entry), successors);
        let (mut homes, mut passed, mut uses) =
            (FxHashMap::default(), FxHashMap::default(), Vec::new());
        let mut phis = FxHashMap::default();
        for (at, block) in (0..).zip(blocks) {
            homes.extend(block.defs.iter().map(|&it| (it, at)));
            uses.extend(block.uses.iter().map(|&it| (it, at)));
            for (result, incoming) in &block.phis {
                phis.insert(*result, at);
                passed.extend(incoming.iter().map(|&(value, from)| ((from, *result), value)));
                uses.extend(incoming);
            }
        }
        uses.sort_unstable();
        let mut live = vec![Vec::new(); blocks.len()];
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (variable, mut pending) = (uses[0].0, Vec::from_iter(uses.iter().map(|it| it.1)));
            let (home, phi) = (homes.get(&variable), phis.get(&variable));
            while let Some(at) = pending.pop().filter(|_| home.or(phi).is_some()) {
                if Some(&at) != home && live[at as usize].last() != Some(&variable) {
                    live[at as usize].push(variable);
                    let before = graph.predecessors(Block::from_u32(at)).iter();
                    pending.extend(before.filter(|_| Some(&at) != phi).map(|it| it.as_u32()));
                }
            }
        }
        Flow { live, passed, homes: phis, ranks: loop_order(&graph), graph }
    }

    /// Zero is left for what comes before the first block.
    pub fn rank(&self, point: Point) -> usize {
        self.ranks.get(&Block::from_u32(point)).map_or(0, |it| it + 1)
    }

    /// Takes each edge under its condition. `value` is also told where the edge leads.
    pub fn leave(
        &self,
        run: &Run<'_>,
        from: Point,
        edges: impl IntoIterator<Item = (Term, Point)>,
        value: impl Fn(Variable, Point) -> Option<Value>,
    ) {
        let path = run.path();
        let edges = Vec::from_iter(edges.into_iter().map(|(taken, to)| (run.condition(taken), to)));
        for (taken, to) in edges {
            let cell = |&variable: &Variable| {
                let is_phi = self.homes.get(&variable) == Some(&to);
                let source = if is_phi { *self.passed.get(&(from, variable))? } else { variable };
                Some((Cell(variable.into()), value(source, to)?))
            };
            if run.resume(path, taken) {
                run.go_to(to, self.live[to as usize].iter().filter_map(cell).collect());
            }
        }
    }
}
