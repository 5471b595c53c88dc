//! Looks for a counterexample with plain numbers. Nothing is claimed when it finds none.

use crate::prover::Refinement;
use crate::term::{Kind, Model, Term, Terms};
use lockstep_ir::Bits;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub(super) struct Sampler {
    rng: StdRng,
    /// Those that the subject names.
    numbers: Vec<Bits>,
}

impl Sampler {
    pub fn new(numbers: Vec<Bits>) -> Sampler {
        Sampler { rng: StdRng::seed_from_u64(0), numbers }
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.rng.random_range(0..items.len().max(1)))
    }

    /// A boundary value or a random one, or one that is made from one of `others` as guards often
    /// ask: its complement, what it leaves of the width, bits that it lacks.
    pub fn value(&mut self, width: u32, others: &[Bits]) -> Bits {
        let other = self.pick(others).map_or(Bits::zero(width), |it| it.resize(width));
        let (rng, number) = (&mut self.rng, |value: u32| Bits::new(width, value.into()));
        let (small, bit) = (rng.random_range(0..8), rng.random_range(0..width));
        let mut random = || {
            let mut bytes = vec![0; width.div_ceil(8) as usize];
            rng.fill(&mut bytes[..]);
            Bits::from_le_bytes(width, &bytes)
        };
        let (random, kind, jitter) = (random(), rng.random_range(0..20), rng.random_range(0..8));
        let centre = match kind {
            0 => number(small),
            1 => !&number(small),
            2 => number(bit),
            3 => number(width.saturating_sub(small)),
            4 | 5 => Bits::power_of_two(width, bit),
            6 => Bits::signed_min(width),
            7 => Bits::low_mask(width, bit),
            8 => random.ashr(bit),
            9 | 10 if !self.numbers.is_empty() => {
                self.numbers[rng.random_range(0..self.numbers.len())].resize_signed(width)
            }
            11 => other,
            12 => !&other,
            13 => &number(width) - &other,
            14 => &random & &other,
            15 => &random & &!&other,
            16 => Bits::ones(width).shl(other.saturating_u32()),
            _ => random,
        };
        &centre + &Bits::from_i64(width, if jitter < 2 { 2 * jitter - 1 } else { 0 })
    }

    /// An input on which `goal` fails with the old code's likeliest choices. It changes a variable
    /// or two at a time, and keeps the changes that meet no fewer of the premises.
    pub fn falsify(&mut self, terms: &Terms, goal: &Refinement<'_>, rounds: u32) -> Option<Model> {
        let failure = terms.and(goal.likely_failure(), goal.premise);
        if failure == Term::FALSE {
            return None;
        }
        let premises = match terms.node(goal.premise) {
            node if node.kind == Kind::All => node.operands.to_vec(),
            _ => vec![goal.premise],
        };
        let (formula, variables) = terms.formula(terms.join([failure].into_iter().chain(premises)));
        let is_poison = |term| goal.inputs.iter().any(|(_, input)| input.poison == term);
        let mut values = Vec::new();
        for &variable in &variables {
            let value = self.value(terms.width(variable), &values);
            values.push(if is_poison(variable) { Bits::from_bool(false) } else { value });
        }
        let mut best = (0, values.clone());
        for round in 0..rounds {
            let truths = formula.evaluate(&values);
            if truths.bit(0) {
                return Some(variables.into_iter().zip(values).collect());
            }
            if truths.count_ones() >= best.0 || self.rng.random_ratio(1, 16) {
                best = (truths.count_ones(), values);
            }
            values = best.1.clone();
            // Poison excuses nearly everything, so it comes last.
            let may_change = |&at: &usize| round >= rounds * 3 / 4 || !is_poison(variables[at]);
            let places = Vec::from_iter((0..variables.len()).filter(may_change));
            for _ in 0..=round % 2 {
                if let Some(&at) = self.pick(&places) {
                    values[at] = self.value(values[at].width(), &values);
                }
            }
        }
        None
    }
}
