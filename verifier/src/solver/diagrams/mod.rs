//! Decides formulas with binary decision diagrams, in which additions, comparisons, masks and
//! shifts stay small at any width. Products do not.

mod circuits;
mod graph;
mod order;

pub(crate) use graph::{Edge, Graph, Images, Role};

use super::{Answer, Decision, Effort};
use crate::term::{Formula, Kind, Term};
use circuits::Word;
use lockstep_ir::Bits;

/// How many vertices may be visited: under a second's work.
const BUDGET: usize = 4_000_000;

/// Operations recurse once for each of the variables' bits.
const MAX_LEVELS: u32 = 1536;

pub(super) fn decide(formula: &Formula, effort: Effort) -> Decision {
    let mut orders = vec![order::steering(formula, false), order::steering(formula, true)];
    orders.dedup();
    orders.retain(|_| formula.variables().map(|(_, width)| width).sum::<u32>() <= MAX_LEVELS);
    let attempt = |steers: &Vec<bool>| {
        let (graph, words) = (Graph::new(effort.scale(BUDGET)), Vec::new());
        Problem { formula, graph, words }.solve(steers)
    };
    orders.iter().find_map(attempt).unwrap_or_else(Answer::gave_up)
}

struct Problem<'a> {
    formula: &'a Formula,
    graph: Graph,
    /// Empty for a node that has not been computed.
    words: Vec<Word>,
}

impl Problem<'_> {
    /// Premises on the steering variables are built into those variables, which then range over
    /// just the values that meet them. What the rest would do with other values is never worked out.
    fn solve(mut self, steers: &[bool]) -> Option<Decision> {
        let (formula, levels) = (self.formula, order::levels(self.formula, steers));
        self.words = vec![Word::new(); formula.nodes.len()];
        for (place, width) in formula.variables() {
            self.words[place] = vec![Edge::FALSE; width as usize];
        }
        for (level, &(place, bit)) in (0..).zip(&levels) {
            self.words[place][bit as usize] = self.graph.input(level);
        }
        let mut only_steers = steers.to_vec();
        for (place, node) in formula.nodes.iter().enumerate() {
            if node.kind != Kind::Variable {
                only_steers[place] = node.operands.iter().all(|it| only_steers[it.index()]);
            }
        }
        let (premises, rest): (Vec<Term>, Vec<Term>) =
            formula.conjuncts().into_iter().partition(|it| only_steers[it.index()]);
        for premise in premises {
            match self.truth(premise)? {
                Edge::FALSE => return Some(Answer::Unsatisfiable),
                care => self.constrain(care)?,
            }
        }
        let mut all = Edge::TRUE;
        for conjunct in rest {
            let truth = self.truth(conjunct)?;
            all = self.graph.and(all, truth)?;
            if all == Edge::FALSE {
                return Some(Answer::Unsatisfiable);
            }
        }
        Some(Answer::Satisfiable(self.values(&self.graph.solution(all, levels.len()))))
    }

    fn constrain(&mut self, care: Edge) -> Option<()> {
        for (word, node) in self.words.iter_mut().zip(&self.formula.nodes) {
            if node.kind != Kind::Variable {
                word.clear();
            }
            for bit in word {
                *bit = self.graph.constrain(*bit, care)?;
            }
        }
        Some(())
    }

    /// Of a choice whose condition is constant, only one arm is computed.
    fn truth(&mut self, root: Term) -> Option<Edge> {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            let (node, length) = (self.formula.node(term), stack.len());
            if self.words[term.index()].is_empty() {
                let condition = (node.kind == Kind::Ite).then(|| &self.words[node[0].index()][..]);
                let needed = match condition {
                    Some([]) => &node.operands[..1],
                    Some([Edge::TRUE]) => &node.operands[1..2],
                    Some([Edge::FALSE]) => &node.operands[2..],
                    _ => &node.operands[..],
                };
                stack.extend(needed.iter().filter(|it| self.words[it.index()].is_empty()));
                if stack.len() > length {
                    continue;
                }
                self.words[term.index()] = match (condition, needed) {
                    (Some(_), [arm]) => self.words[arm.index()].clone(),
                    _ => self.graph.apply(node, &self.words)?,
                };
            }
            stack.pop();
        }
        Some(self.words[root.index()][0])
    }

    fn values(&self, levels: &[bool]) -> Vec<Bits> {
        let value = |(place, width): (usize, u32)| {
            let bits = (0..).zip(&self.words[place]);
            let set = bits.filter(|&(_, &edge)| self.graph.evaluate(edge, levels));
            set.fold(Bits::zero(width), |all, (bit, _)| &all | &Bits::power_of_two(width, bit))
        };
        self.formula.variables().map(value).collect()
    }
}
