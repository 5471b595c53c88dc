//! The meaning of each kind of node on words of diagrams, least significant bit first.

use super::graph::{Edge, Graph};
use crate::term::{Kind, Node};
use lockstep_ir::Bits;

pub(super) type Word = Vec<Edge>;

fn constant(bits: &Bits) -> Word {
    (0..bits.width()).map(|bit| if bits.bit(bit) { Edge::TRUE } else { Edge::FALSE }).collect()
}

fn inverted(word: &[Edge]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

impl Graph {
    /// `words` has the node's operands. `None` also for a node that has no circuit.
    pub fn apply(&mut self, node: &Node, words: &[Word]) -> Option<Word> {
        let (width, operand) = (node.width as usize, |index: usize| &words[node[index].index()]);
        let operands = || node.operands.iter().map(|term| &words[term.index()]);
        self.spend(width.div_ceil(8))?;
        Some(match &node.kind {
            Kind::Constant(bits) => constant(bits),
            Kind::Variable | Kind::Float(_) | Kind::AnyNan => return None,
            Kind::Extract(low) => operand(0)[*low as usize..][..width].to_vec(),
            Kind::Repeat => vec![operand(0)[0]; width],
            Kind::Not => inverted(operand(0)),
            Kind::Concat => operands().flatten().copied().collect(),
            Kind::All => vec![operands().try_fold(Edge::TRUE, |all, next| self.and(all, next[0]))?],
            Kind::Sum => node.addends().try_fold(operand(0).clone(), |sum, (factor, term)| {
                self.add_product(sum, &words[factor.index()], &words[term.index()])
            })?,
            Kind::Ite => self.select(operand(0)[0], operand(1), operand(2))?,
            Kind::Mul => self.add_product(vec![Edge::FALSE; width], operand(0), operand(1))?,
            Kind::UDiv => self.divide(operand(0), operand(1))?.0,
            Kind::URem => self.divide(operand(0), operand(1))?.1,
            Kind::And => self.bitwise(operand(0), operand(1), Graph::and)?,
            Kind::Xor => self.bitwise(operand(0), operand(1), Graph::xor)?,
            Kind::Shl => {
                let reversed = operand(0).iter().rev().copied().collect();
                self.shift_right(reversed, operand(1), Edge::FALSE)?.into_iter().rev().collect()
            }
            Kind::LShr => self.shift_right(operand(0).clone(), operand(1), Edge::FALSE)?,
            Kind::AShr => {
                self.shift_right(operand(0).clone(), operand(1), operand(0)[width - 1])?
            }
            Kind::Equal => {
                let differences = self.bitwise(operand(0), operand(1), Graph::xor)?;
                vec![differences.into_iter().try_fold(Edge::TRUE, |all, it| self.and(!it, all))?]
            }
            Kind::Less => vec![self.less(operand(0), operand(1))?],
        })
    }

    fn bitwise(
        &mut self,
        a: &[Edge],
        b: &[Edge],
        op: impl Fn(&mut Graph, Edge, Edge) -> Option<Edge>,
    ) -> Option<Word> {
        self.spend(a.len().div_ceil(4))?;
        a.iter().zip(b).map(|(&a, &b)| op(self, a, b)).collect()
    }

    fn select(&mut self, condition: Edge, then: &[Edge], otherwise: &[Edge]) -> Option<Word> {
        self.bitwise(then, otherwise, |graph, a, b| graph.choose(condition, a, b))
    }

    fn less(&mut self, a: &[Edge], b: &[Edge]) -> Option<Edge> {
        a.iter().zip(b).try_fold(Edge::FALSE, |below, (&a, &b)| {
            let differ = self.xor(a, b)?;
            self.choose(differ, b, below)
        })
    }

    /// Adds or subtracts in place, and drops what `sum` has no room for.
    fn add(&mut self, sum: &mut [Edge], addend: &[Edge], subtracts: bool) -> Option<()> {
        self.spend(sum.len())?;
        let mut carry = if subtracts { Edge::TRUE } else { Edge::FALSE };
        for (bit, &other) in sum.iter_mut().zip(addend) {
            let differ = self.xor(*bit, if subtracts { !other } else { other })?;
            (*bit, carry) = (self.xor(differ, carry)?, self.choose(differ, carry, *bit)?);
        }
        Some(())
    }

    /// A run of ones in `factor` costs one subtraction and one addition.
    fn add_product(&mut self, mut sum: Word, factor: &[Edge], term: &[Edge]) -> Option<Word> {
        let mut shift = 0;
        while shift < factor.len() {
            let run = factor[shift..].iter().take_while(|&&bit| bit == Edge::TRUE).count();
            if run > 1 {
                self.add(&mut sum[shift..], term, true)?;
                self.add(&mut sum[shift + run..], term, false)?;
            } else if factor[shift] != Edge::FALSE {
                let row =
                    self.select(factor[shift], term, &vec![Edge::FALSE; sum.len() - shift])?;
                self.add(&mut sum[shift..], &row, false)?;
            }
            shift += run.max(1);
        }
        Some(sum)
    }

    /// The quotient and the remainder, by long division. The remainder so far is at most the bits
    /// taken so far, so doubling it loses nothing.
    fn divide(&mut self, dividend: &[Edge], divisor: &[Edge]) -> Option<(Word, Word)> {
        let (mut quotient, mut rest) = (Word::new(), vec![Edge::FALSE; dividend.len()]);
        for &bit in dividend.iter().rev() {
            rest.pop();
            rest.insert(0, bit);
            let (fits, mut reduced) = (!self.less(&rest, divisor)?, rest.clone());
            if fits != Edge::FALSE {
                self.add(&mut reduced, divisor, true)?;
                rest = self.select(fits, &reduced, &rest)?;
            }
            quotient.push(fits);
        }
        quotient.reverse();
        Some((quotient, rest))
    }

    fn shift_right(&mut self, mut word: Word, amount: &[Edge], fill: Edge) -> Option<Word> {
        let (width, mut too_far) = (word.len(), Edge::FALSE);
        let stages = width.next_power_of_two().ilog2() as usize;
        for (stage, &bit) in amount.iter().enumerate() {
            if stage < stages {
                let mut moved = word[1 << stage..].to_vec();
                moved.resize(width, fill);
                word = self.select(bit, &moved, &word)?;
            } else {
                too_far = !self.and(!bit, !too_far)?;
            }
        }
        self.select(too_far, &vec![fill; width], &word)
    }
}
