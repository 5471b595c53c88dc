//! A [`Machine`] of terms, on which one instruction executes.

use super::Memory;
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
    pub align: u32,
    pub writes: bool,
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
        self.touches.borrow_mut().push(Touch { address, value, align, writes: false });
        self.noise
            .map_or(value, |noise| self.terms.xor(value, noise.load(self.terms, address, bytes)))
    }

    fn store(&self, &address: &Term, &value: &Term, align: u32) {
        self.touches.borrow_mut().push(Touch { address, value, align, writes: true });
    }
}
