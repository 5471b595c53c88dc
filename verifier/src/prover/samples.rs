//! The values of terms on a few random inputs, which suggest what may be equal and dismiss most of
//! what is not.

use crate::term::{Kind, Term, Terms, apply};
use lockstep_ir::Bits;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::rc::Rc;

const COUNT: usize = 16;

pub(super) struct Samples {
    rng: StdRng,
    /// By the index of the term.
    known: Vec<Option<Sampled>>,
}

#[derive(Clone)]
pub(super) struct Sampled {
    pub values: Rc<[Bits]>,
    /// A bit for each of its variables, which several may share.
    pub support: u128,
}

/// A number that is often small, near an extreme, or fit for a pointer.
pub(crate) fn draw(rng: &mut StdRng, width: u32) -> Bits {
    if width == 1 {
        // Many of these say that a value is poison, which excuses nearly everything.
        return Bits::from_bool(rng.random_range(0..4) == 0);
    }
    let bytes: Vec<u8> = (0..width.div_ceil(8)).map(|_| rng.random()).collect();
    let any = Bits::from_le_bytes(width, &bytes);
    match rng.random_range(0..8) {
        0 => Bits::from_i64(width, rng.random_range(-2..=2)),
        1 => Bits::new(width, rng.random_range(0..40)),
        2 => {
            &Bits::power_of_two(width, rng.random_range(0..width))
                - &Bits::new(width, rng.random_range(0..2))
        }
        3 => any.ashr(rng.random_range(0..width)),
        4 | 5 if width > 8 => any.shl(4),
        _ => any,
    }
}

/// An unknown truth that is false in nearly every sample. Such truths make values poison, and samples
/// in which all is poison tell nothing.
pub(crate) fn rare(terms: &Terms) -> Term {
    terms.equal(terms.variable(8), terms.number(8, 0xa5))
}

impl Samples {
    pub fn new() -> Samples {
        Samples { rng: StdRng::seed_from_u64(0), known: Vec::new() }
    }

    fn known(&self, term: Term) -> Option<&Sampled> {
        self.known.get(term.index())?.as_ref()
    }

    pub fn of(&mut self, terms: &Terms, root: Term) -> Sampled {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            if self.known(term).is_some() {
                stack.pop();
                continue;
            }
            let (node, depth) = (terms.node(term), stack.len());
            stack.extend(node.operands.iter().filter(|&&operand| self.known(operand).is_none()));
            if stack.len() > depth {
                continue;
            }
            let operand = |it: Term| self.known[it.index()].as_ref().expect("operands come first");
            let sampled = match node.kind {
                Kind::Variable => Sampled {
                    values: (0..COUNT).map(|_| draw(&mut self.rng, node.width)).collect(),
                    support: 1 << self.rng.random_range(0..u128::BITS),
                },
                _ => Sampled {
                    values: (0..COUNT)
                        .map(|at| apply(&node, |it| &operand(it).values[at]))
                        .collect(),
                    support: node.operands.iter().fold(0, |all, &it| all | operand(it).support),
                },
            };
            self.known.resize(self.known.len().max(term.index() + 1), None);
            self.known[term.index()] = Some(sampled);
        }
        self.known(root).expect("the root was evaluated").clone()
    }
}
