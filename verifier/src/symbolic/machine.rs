//! A [`Machine`] of terms, on which one instruction executes.

use super::{Memory, is_misaligned};
use crate::term::{Term, Terms};
use lockstep_ir::mir::Machine;
use lockstep_ir::semantics::Arithmetic;
use lockstep_ir::{Binary, Bits, Domain};
use std::cell::RefCell;

/// One access to memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub address: Term,
    /// The bytes in memory, once it is done.
    pub value: Term,
    pub bytes: u32,
    pub align: u32,
    pub writes: bool,
}

impl Touch {
    pub fn is_misaligned(&self, terms: &Terms) -> Term {
        is_misaligned(terms, self.address, self.align.into())
    }

    /// Whether each of its bytes is one that some of `others` touch.
    pub fn is_within(&self, terms: &Terms, others: &[Touch]) -> Term {
        let number = |value: u32| terms.number(terms.width(self.address), value.into());
        let distances: Vec<Term> =
            others.iter().map(|other| terms.sub(self.address, other.address)).collect();
        let contained = |offset: u32, bytes: u32| {
            terms.any(others.iter().zip(&distances).map(|(other, &distance)| {
                let room = (other.bytes + 1).saturating_sub(bytes);
                terms.less(terms.add(distance, number(offset)), number(room))
            }))
        };
        match contained(0, self.bytes) {
            whole if whole == Term::TRUE || others.len() == 1 => whole,
            _ => terms.all((0..self.bytes).map(|offset| contained(offset, 1))),
        }
    }
}

/// Loads see memory as it was before the instruction. Stores are only noted.
pub(crate) struct Executor<'a> {
    pub terms: &'a Terms,
    /// Makes an arbitrary choice of a width.
    pub choose: &'a dyn Fn(u32) -> Term,
    /// `None` for an instruction that reads none.
    pub memory: Option<&'a Memory>,
    /// Flips bits of what is loaded, since a volatile load may give anything.
    pub noise: Option<&'a Memory>,
    pub touches: RefCell<Vec<Touch>>,
}

impl<'a> Executor<'a> {
    /// For what touches no memory.
    pub fn pure(terms: &'a Terms, choose: &'a dyn Fn(u32) -> Term) -> Executor<'a> {
        Executor { terms, choose, memory: None, noise: None, touches: RefCell::default() }
    }
}

impl Domain for Executor<'_> {
    type Value = Term;

    fn width(&self, value: &Term) -> u32 {
        self.terms.width(*value)
    }

    fn constant(&self, bits: Bits) -> Term {
        self.terms.constant(bits)
    }

    fn arbitrary(&self, width: u32) -> Term {
        (self.choose)(width)
    }

    fn binary(&self, op: Binary, a: &Term, b: &Term) -> Term {
        self.terms.binary(op, a, b)
    }

    fn extract(&self, value: &Term, low: u32, width: u32) -> Term {
        self.terms.extract(*value, low, width)
    }

    fn sext(&self, value: &Term, width: u32) -> Term {
        self.terms.sext(value, width)
    }

    fn ite(&self, condition: &Term, then: &Term, otherwise: &Term) -> Term {
        self.terms.ite(*condition, *then, *otherwise)
    }

    fn not(&self, value: &Term) -> Term {
        self.terms.not(*value)
    }

    fn float(&self, op: Arithmetic, operands: &[Term]) -> Term {
        self.terms.float(op, operands)
    }

    fn is_nan(&self, float: &Term) -> Term {
        self.terms.is_nan(float)
    }

    fn any_nan(&self, float: &Term) -> Term {
        self.terms.choose_nan(*float, self.arbitrary(self.width(float)))
    }
}

impl Machine for Executor<'_> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        let memory = self.memory.expect("an instruction that loads is given memory");
        let value = memory.load(self.terms, address, bytes);
        self.touches.borrow_mut().push(Touch { address, value, bytes, align, writes: false });
        self.noise
            .map_or(value, |noise| self.terms.xor(value, noise.load(self.terms, address, bytes)))
    }

    fn store(&self, &address: &Term, &value: &Term, align: u32) {
        let bytes = self.terms.width(value) / 8;
        self.touches.borrow_mut().push(Touch { address, value, bytes, align, writes: true });
    }
}
