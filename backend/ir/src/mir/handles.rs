//! Runs the notation of [`Cpu`] in any domain, by giving it indices in place of the domain's values.

use super::cpu::Backing;
use super::{Cpu, Expr, Machine, Processor};
use crate::semantics::Arithmetic;
use crate::{Binary, Bits, Domain, Op};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};

/// Room for what most rows compute.
const USUAL_VALUES: usize = 32;

/// Evaluates an expression that is written for [`Cpu`] and touches no memory, such as the test of
/// an immediate, in the domain `d`.
pub fn with_cpu<D: Domain>(
    d: &D,
    size: u32,
    operands: &[D::Value],
    expression: impl for<'a> FnOnce(&Cpu<'a>) -> Expr<'a>,
) -> D::Value {
    let handles = Handles::new(d, None, operands.iter().cloned());
    handles.run(size, |cpu| handles.get(expression(cpu).handle))
}

/// Hands out indices for a domain's values. The operands are the first.
pub(super) struct Handles<'d, D: Domain> {
    pub domain: &'d D,
    memory: Option<&'d dyn Machine<Value = D::Value>>,
    values: RefCell<Vec<D::Value>>,
}

impl<'d, D: Domain> Handles<'d, D> {
    #[inline]
    pub fn new(
        domain: &'d D,
        memory: Option<&'d dyn Machine<Value = D::Value>>,
        operands: impl Iterator<Item = D::Value>,
    ) -> Handles<'d, D> {
        let mut values = Vec::with_capacity(USUAL_VALUES);
        values.extend(operands);
        Handles { domain, memory, values: RefCell::new(values) }
    }

    pub fn run<T>(&self, size: u32, work: impl for<'a> FnOnce(&Cpu<'a>) -> T) -> T {
        self.run_on(None, size, &[], work)
    }

    pub fn run_on<T>(
        &self,
        processor: Option<&dyn Processor<Value = u32>>,
        size: u32,
        fields: &[i64],
        work: impl for<'a> FnOnce(&Cpu<'a>) -> T,
    ) -> T {
        let operands: SmallVec<[u32; 8]> = (0..self.values.borrow().len() as u32).collect();
        let (taken, undefined) = (Cell::new(None), Cell::new(None));
        work(&Cpu {
            backing: self,
            processor,
            size,
            operands: &operands,
            fields,
            results: RefCell::default(),
            taken,
            undefined,
        })
    }

    #[inline]
    pub fn get(&self, handle: u32) -> D::Value {
        self.values.borrow()[handle as usize].clone()
    }

    #[inline]
    pub fn put(&self, value: D::Value) -> u32 {
        let mut values = self.values.borrow_mut();
        values.push(value);
        values.len() as u32 - 1
    }

    fn memory(&self) -> &dyn Machine<Value = D::Value> {
        self.memory.expect("only an instruction's semantics touch memory")
    }
}

impl<D: Domain> Domain for Handles<'_, D> {
    type Value = u32;

    fn width(&self, value: &u32) -> u32 {
        self.domain.width(&self.values.borrow()[*value as usize])
    }

    fn constant(&self, bits: Bits) -> u32 {
        self.put(self.domain.constant(bits))
    }

    fn arbitrary(&self, width: u32) -> u32 {
        self.put(self.domain.arbitrary(width))
    }

    fn binary(&self, op: Binary, a: &u32, b: &u32) -> u32 {
        self.put(self.domain.binary(op, &self.get(*a), &self.get(*b)))
    }

    fn extract(&self, value: &u32, low: u32, width: u32) -> u32 {
        self.put(self.domain.extract(&self.get(*value), low, width))
    }

    fn sext(&self, value: &u32, width: u32) -> u32 {
        self.put(self.domain.sext(&self.get(*value), width))
    }

    fn ite(&self, condition: &u32, then: &u32, otherwise: &u32) -> u32 {
        self.put(self.domain.ite(&self.get(*condition), &self.get(*then), &self.get(*otherwise)))
    }

    fn float(&self, op: Arithmetic, operands: &[u32]) -> u32 {
        let operands: SmallVec<[D::Value; 3]> = operands.iter().map(|&it| self.get(it)).collect();
        self.put(self.domain.float(op, &operands))
    }

    fn is_nan(&self, float: &u32) -> u32 {
        self.put(self.domain.is_nan(&self.get(*float)))
    }

    fn nan_of(&self, op: Op, operands: &[u32], float: &u32) -> u32 {
        let operands: SmallVec<[D::Value; 3]> = operands.iter().map(|&it| self.get(it)).collect();
        self.put(self.domain.nan_of(op, &operands, &self.get(*float)))
    }

    fn with_sign(&self, float: &u32, sign: &u32) -> u32 {
        self.put(self.domain.with_sign(&self.get(*float), &self.get(*sign)))
    }

    fn leading_zeros(&self, value: &u32) -> u32 {
        self.put(self.domain.leading_zeros(&self.get(*value)))
    }

    fn trailing_zeros(&self, value: &u32) -> u32 {
        self.put(self.domain.trailing_zeros(&self.get(*value)))
    }

    fn count_ones(&self, value: &u32) -> u32 {
        self.put(self.domain.count_ones(&self.get(*value)))
    }
}

impl<D: Domain> Backing for Handles<'_, D> {
    fn load(&self, address: u32, bytes: u32, align: u32) -> u32 {
        self.put(self.memory().load(&self.get(address), bytes, align))
    }

    fn store(&self, address: u32, value: u32, align: u32) {
        self.memory().store(&self.get(address), &self.get(value), align);
    }
}
