//! The states that one step leads to, where sets of states and the step are diagrams.

use super::{Edge, Graph};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A bit of the state before the step, or an input.
    Old,
    /// The level before this one, after the step.
    New,
    /// A bit that no step changes.
    Kept,
}

pub(crate) struct Images {
    /// By level.
    roles: Vec<Role>,
    known: FxHashMap<(u32, u32), Edge>,
}

impl Images {
    pub fn new(roles: Vec<Role>) -> Images {
        Images { roles, known: FxHashMap::default() }
    }

    pub fn of(&mut self, graph: &mut Graph, states: Edge, step: Edge) -> Option<Edge> {
        if states == Edge::FALSE || step == Edge::FALSE {
            return Some(Edge::FALSE);
        }
        let level = graph.level(states).min(graph.level(step));
        let Some(&role) = self.roles.get(level as usize) else { return Some(Edge::TRUE) };
        if let Some(&known) = self.known.get(&(states.0, step.0)) {
            return Some(known);
        }
        graph.spend(1)?;
        let (ours, theirs) = (graph.arms(states, level), graph.arms(step, level));
        let (low, high) = (self.of(graph, ours.0, theirs.0)?, self.of(graph, ours.1, theirs.1)?);
        let image = match role {
            Role::Old => graph.choose(low, Edge::TRUE, high)?,
            Role::New => graph.vertex(level - 1, low, high),
            Role::Kept => graph.vertex(level, low, high),
        };
        self.known.insert((states.0, step.0), image);
        Some(image)
    }
}
