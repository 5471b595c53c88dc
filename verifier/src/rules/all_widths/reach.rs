//! Whether a circuit has a run that ends with a given truth: a breadth-first search of its states,
//! whose sets are decision diagrams.
//!
//! Where a step needs what a latch ends with, that is guessed at the start and checked at the end.

use super::circuit::{Circuit, Gate, Signal};
use crate::solver::{Edge, Graph, Images, Role};

/// Operations on diagrams recurse once for each level.
const MAX_LEVELS: usize = 1024;

pub(super) enum Reached {
    Nothing,
    /// At how many positions of a shortest run each watched signal is set.
    Word(Vec<u32>),
}

/// `None` if the work is not enough.
pub(super) fn search(
    circuit: &Circuit,
    goal: Signal,
    watched: &[Signal],
    work: usize,
) -> Option<Reached> {
    let goal = circuit.facts.borrow().iter().fold(goal, |all, &fact| circuit.and(all, fact));
    if goal == Signal::FALSE {
        return Some(Reached::Nothing);
    }
    let mut automaton = Automaton::new(circuit, goal, watched, work)?;
    let mut images = Images::new(automaton.roles.clone());
    let Automaton { graph, state, invariant, accepts, .. } = &mut automaton;
    let (mut start, mut step) = (Edge::TRUE, *invariant);
    for &(level, next) in state.iter().rev() {
        let (now, then) = (graph.input(level), graph.input(level + 1));
        let differs = graph.xor(then, next)?;
        (start, step) = (graph.and(start, !now)?, graph.and(step, !differs)?);
    }
    let (mut fronts, mut seen) = (Vec::new(), start);
    let mut front = start;
    while front != Edge::FALSE {
        let found = graph.and(front, *accepts)?;
        if found != Edge::FALSE {
            return automaton.trace(found, &fronts).map(Reached::Word);
        }
        fronts.push(front);
        let image = images.of(graph, front, step)?;
        front = graph.and(image, !seen)?;
        seen = !graph.and(!seen, !front)?;
    }
    Some(Reached::Nothing)
}

struct Automaton {
    graph: Graph,
    roles: Vec<Role>,
    /// The level of each bit of state, and its next value.
    state: Vec<(u32, Edge)>,
    invariant: Edge,
    accepts: Edge,
    watched: Vec<Edge>,
}

impl Automaton {
    fn new(circuit: &Circuit, goal: Signal, watched: &[Signal], work: usize) -> Option<Automaton> {
        let (gates, invariants) = (circuit.gates.borrow(), circuit.invariants.borrow());
        let [in_steps, at_end] = needed(&gates, goal, &[watched, &invariants].concat());
        let mut this = Automaton {
            graph: Graph::new(work),
            roles: Vec::new(),
            state: Vec::new(),
            invariant: Edge::TRUE,
            accepts: Edge::TRUE,
            watched: Vec::new(),
        };
        let limit = |(index, gate): (usize, &Gate)| match *gate {
            Gate::Below(position) if in_steps[index] => position,
            _ => 0,
        };
        let position = this.counter(gates.iter().enumerate().map(limit).max().unwrap_or(0))?;
        let (mut during, mut after) =
            (vec![Edge::FALSE; gates.len()], vec![Edge::FALSE; gates.len()]);
        for (index, &gate) in gates.iter().enumerate() {
            if in_steps[index] || at_end[index] && gate == Gate::Unknown {
                during[index] = this.during(gate, &during, &position)?;
            }
            after[index] = match gate {
                _ if !at_end[index] => continue,
                Gate::And(a, b) => this.graph.and(edge(&after, a), edge(&after, b))?,
                Gate::Xor(a, b) => this.graph.xor(edge(&after, a), edge(&after, b))?,
                Gate::Final(latch) => edge(&during, latch),
                Gate::False | Gate::Unknown => during[index],
                Gate::Input | Gate::Below(_) | Gate::Latch(..) => unreachable!("no truth has one"),
            };
        }
        for &invariant in invariants.iter() {
            this.invariant = this.graph.and(this.invariant, edge(&during, invariant))?;
        }
        this.accepts = this.graph.and(this.accepts, edge(&after, goal))?;
        this.watched = watched.iter().map(|&it| edge(&during, it)).collect();
        Some(this)
    }

    fn level(&mut self, roles: &[Role]) -> Option<(u32, Edge)> {
        let level = self.roles.len() as u32;
        self.roles.extend(roles);
        (self.roles.len() <= MAX_LEVELS).then(|| (level, self.graph.input(level)))
    }

    /// The bits of the position, the lowest first. It stops at `limit`.
    fn counter(&mut self, limit: u32) -> Option<Vec<Edge>> {
        let bits =
            (0..u32::BITS - limit.leading_zeros()).map(|_| self.level(&[Role::Old, Role::New]));
        let (levels, bits): (Vec<u32>, Vec<Edge>) = bits.collect::<Option<_>>()?;
        let mut carry = self.below(&bits, limit)?;
        for (level, &bit) in levels.into_iter().zip(&bits) {
            self.state.push((level, self.graph.xor(bit, carry)?));
            carry = self.graph.and(bit, carry)?;
        }
        Some(bits)
    }

    /// `limit` has no more bits than the position.
    fn below(&mut self, position: &[Edge], limit: u32) -> Option<Edge> {
        (0..).zip(position).try_fold(Edge::FALSE, |lower, (index, &bit)| match limit >> index & 1 {
            0 => self.graph.choose(bit, Edge::FALSE, lower),
            _ => self.graph.choose(bit, lower, Edge::TRUE),
        })
    }

    /// A gate's value in a step.
    fn during(&mut self, gate: Gate, earlier: &[Edge], position: &[Edge]) -> Option<Edge> {
        let of = |signal| edge(earlier, signal);
        match gate {
            Gate::False => Some(Edge::FALSE),
            Gate::Input => Some(self.level(&[Role::Old])?.1),
            Gate::Unknown => Some(self.level(&[Role::Kept])?.1),
            Gate::Below(limit) => self.below(position, limit),
            Gate::And(a, b) => self.graph.and(of(a), of(b)),
            Gate::Xor(a, b) => self.graph.xor(of(a), of(b)),
            Gate::Latch(if_set, if_clear) => {
                let (level, now) = self.level(&[Role::Old, Role::New])?;
                self.state.push((level, self.graph.choose(now, of(if_set), of(if_clear))?));
                Some(now)
            }
            Gate::Final(latch) => {
                let guess = self.level(&[Role::Kept])?.1;
                let is_wrong = self.graph.xor(guess, of(latch))?;
                self.accepts = self.graph.and(self.accepts, !is_wrong)?;
                Some(guess)
            }
        }
    }

    /// Walks back from one of the `found` states, through a state of each of the `fronts`.
    fn trace(&mut self, found: Edge, fronts: &[Edge]) -> Option<Vec<u32>> {
        let (graph, levels) = (&mut self.graph, self.roles.len());
        let (mut values, mut counts) = (graph.solution(found, levels), vec![0; self.watched.len()]);
        let kept = (0..).zip(&self.roles).filter(|(_, role)| **role == Role::Kept);
        let mut nexts = Vec::from_iter(kept.map(|(level, _)| (level, graph.input(level))));
        nexts.extend(&self.state);
        for &front in fronts.iter().rev() {
            let mut before = graph.and(front, self.invariant)?;
            for &(level, next) in &nexts {
                before = graph.and(before, if values[level as usize] { next } else { !next })?;
            }
            values = graph.solution(before, levels);
            for (count, &signal) in counts.iter_mut().zip(&self.watched) {
                *count += u32::from(graph.evaluate(signal, &values));
            }
        }
        Some(counts)
    }
}

fn edge(edges: &[Edge], signal: Signal) -> Edge {
    if signal.is_inverted() { !edges[signal.gate()] } else { edges[signal.gate()] }
}

/// For each gate, whether its value matters in a step, and whether it does at the end.
fn needed(gates: &[Gate], goal: Signal, streams: &[Signal]) -> [Vec<bool>; 2] {
    let (mut in_steps, mut at_end) = (vec![false; gates.len()], vec![false; gates.len()]);
    streams.iter().for_each(|stream| in_steps[stream.gate()] = true);
    at_end[goal.gate()] = true;
    for (index, &gate) in gates.iter().enumerate().rev() {
        match gate {
            Gate::And(a, b) | Gate::Xor(a, b) | Gate::Latch(a, b) => {
                for operand in [a.gate(), b.gate()] {
                    in_steps[operand] |= in_steps[index];
                    at_end[operand] |= at_end[index];
                }
            }
            Gate::Final(latch) => in_steps[latch.gate()] |= in_steps[index] || at_end[index],
            _ => {}
        }
    }
    [in_steps, at_end]
}
