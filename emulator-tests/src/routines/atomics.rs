//! Performs the atomic operations that are calls.

use super::apply;
use crate::call::{MachineCall, Step};
use crate::monitor::Monitor;
use lockstep_ir::{Atomic, Bits, Op, Ordering};
use lockstep_platform::runtime::AtomicRoutine;

/// C's `memory_order`. The library takes `consume` for `acquire`, and an unknown one for no more
/// than `relaxed` may be relied on.
fn c_ordering(number: &Bits) -> Ordering {
    match number.word(0) {
        1 | 2 => Ordering::Acquire,
        3 => Ordering::Release,
        4 => Ordering::AcquireRelease,
        5 => Ordering::Sequential,
        _ => Ordering::Relaxed,
    }
}

/// One atomic operation, however it was called.
struct Operation {
    atomic: Atomic,
    address: u64,
    width: u32,
    operand: Bits,
    expected: Option<Bits>,
    /// If it stores, and if it does not.
    orderings: [Ordering; 2],
}

impl MachineCall<'_> {
    /// Gives the routine's result, if it has one.
    pub fn atomic(&mut self, routine: AtomicRoutine, arguments: &[Bits], pc: u64) -> Step<Bits> {
        let (atomic, width, arguments) = match routine {
            AtomicRoutine::Outline(atomic, width, ordering) => {
                let (address, values) = arguments.split_last().expect("it has parameters");
                let (operand, expected) = values.split_last().expect("it has an operand");
                let clears = atomic == Atomic::Update(Op::And);
                let operation = Operation {
                    atomic,
                    address: address.word(0),
                    width,
                    operand: if clears { !operand } else { operand.clone() },
                    expected: expected.first().cloned(),
                    // The helpers are the instructions of LSE, whose orderings are all sequential.
                    orderings: [if ordering == Ordering::AcquireRelease {
                        Ordering::Sequential
                    } else {
                        ordering
                    }; 2],
                };
                return self.perform(operation, pc);
            }
            AtomicRoutine::Sized(atomic, width) => (atomic, width, arguments),
            AtomicRoutine::Generic(atomic) => {
                (atomic, 8 * arguments[0].saturating_u32().clamp(1, 64), &arguments[1..])
            }
        };
        let is_generic = matches!(routine, AtomicRoutine::Generic(_));
        let compares = atomic == Atomic::CompareExchange;
        let (values, orders) = arguments.split_at(arguments.len() - 1 - usize::from(compares));
        let operand = match values.get(1 + usize::from(compares)) {
            Some(address) if is_generic && atomic != Atomic::Load => {
                self.load(address.word(0), width, pc)?
            }
            value => value.unwrap_or(&values[0]).clone(),
        };
        let expected = compares.then(|| self.load(values[1].word(0), width, pc)).transpose()?;
        let operation = Operation {
            atomic,
            address: values[0].word(0),
            width,
            operand,
            expected: expected.clone(),
            orderings: [&orders[0], &orders[orders.len() - 1]].map(c_ordering),
        };
        let old = self.perform(operation, pc)?;
        if let Some(expected) = expected {
            if expected != old {
                self.store(values[1].word(0), &old, pc)?;
            }
            return Ok(Bits::new(8, (expected == old).into()));
        }
        if is_generic && atomic != Atomic::Store {
            self.store(values[values.len() - 1].word(0), &old, pc)?;
        }
        Ok(old)
    }

    /// Gives the value that was in memory.
    fn perform(&mut self, operation: Operation, pc: u64) -> Step<Bits> {
        let Operation { atomic, address, width, operand, expected, orderings } = operation;
        let old = self.load(address, width, pc)?;
        let new = match atomic {
            Atomic::Load => None,
            Atomic::CompareExchange => (expected.as_ref() == Some(&old)).then_some(operand),
            Atomic::Store | Atomic::Exchange => Some(operand),
            Atomic::Update(op) => Some(apply(op, &[old.clone(), operand], width).bits),
            Atomic::Nand => Some(!&(&old & &operand)),
        };
        if let Some(new) = &new {
            self.store(address, new, pc)?;
        }
        let Monitor { log, space, .. } = self.engine.monitor();
        if let Some((log, bytes)) = log.as_mut().zip(space.bytes(address, (width / 8).into())) {
            log.routine(address, bytes, new.is_some(), orderings[usize::from(new.is_none())]);
        }
        Ok(old)
    }
}
