//! A run as the domain that the meanings of instructions are written for.

use super::{Mode, Run};
use crate::term::Term;
use lockstep_ir::mir::Machine;
use lockstep_ir::semantics::{Arithmetic, Val};
use lockstep_ir::{Binary, Bits, Domain, Op};

/// `M` is what a language has besides the run. With a [`Mode`], accesses are made in that mode.
pub(crate) struct Executor<'a, M> {
    pub run: &'a Run<'a>,
    pub machine: M,
}

impl<M> Domain for Executor<'_, M> {
    type Value = Term;

    fn width(&self, value: &Term) -> u32 {
        self.run.terms.width(*value)
    }

    fn constant(&self, bits: Bits) -> Term {
        self.run.terms.constant(bits)
    }

    fn as_number(&self, value: &Term) -> Option<Bits> {
        self.run.terms.value(*value)
    }

    fn arbitrary(&self, width: u32) -> Term {
        self.run.choose(width)
    }

    fn binary(&self, op: Binary, a: &Term, b: &Term) -> Term {
        self.run.terms.binary(op, a, b)
    }

    fn extract(&self, value: &Term, low: u32, width: u32) -> Term {
        self.run.terms.extract(*value, low, width)
    }

    fn sext(&self, value: &Term, width: u32) -> Term {
        self.run.terms.sext(value, width)
    }

    fn ite(&self, condition: &Term, then: &Term, otherwise: &Term) -> Term {
        self.run.terms.ite(*condition, *then, *otherwise)
    }

    fn not(&self, value: &Term) -> Term {
        self.run.terms.not(*value)
    }

    fn float(&self, op: Arithmetic, operands: &[Term]) -> Term {
        self.run.terms.float(op, operands)
    }

    fn is_nan(&self, float: &Term) -> Term {
        self.run.terms.is_nan(float)
    }

    fn nan_of(&self, op: Op, operands: &[Term], float: &Term) -> Term {
        self.run.any_nan(op, operands, *float)
    }
}

/// For instructions on plain bits, in a memory that holds no poison.
impl Machine for Executor<'_, Mode> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        self.run.load(self.run.access(address, bytes, align, self.machine)).bits
    }

    fn store(&self, &address: &Term, &bits: &Term, align: u32) {
        let (run, bytes) = (self.run, self.width(&bits) / 8);
        let value = Val { bits, poison: run.terms.number(bytes, 0) };
        run.store(run.access(address, bytes, align, self.machine), value);
    }
}
