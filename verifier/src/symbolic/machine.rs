//! A [`Machine`] of terms, on which an instruction that touches no memory executes.

use crate::term::{Term, Terms};
use lockstep_ir::mir::Machine;
use lockstep_ir::semantics::Arithmetic;
use lockstep_ir::{Binary, Bits, Domain};

pub(crate) struct Executor<'a> {
    pub terms: &'a Terms,
    /// Makes an arbitrary choice of a width.
    pub choose: &'a dyn Fn(u32) -> Term,
}

impl<'a> Executor<'a> {
    pub fn pure(terms: &'a Terms, choose: &'a dyn Fn(u32) -> Term) -> Executor<'a> {
        Executor { terms, choose }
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
    fn load(&self, _: &Term, _: u32, _: u32) -> Term {
        unreachable!("the instruction is pure")
    }

    fn store(&self, _: &Term, _: &Term, _: u32) {
        unreachable!("the instruction is pure")
    }
}
