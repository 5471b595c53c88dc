//! The atomic operations that are calls: libatomic's, and AArch64's outline helpers.

use super::apply;
use crate::call::{MachineCall, Step};
use crate::engine::Monitor;
use lockstep_ir::llvm::{DataLayout, Type};
use lockstep_ir::{Atomic, Bits, Op, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicRoutine {
    /// As `__atomic_fetch_add_8`, with the width.
    Sized(Atomic, u32),
    /// As `__atomic_load`, which takes the size, and every value by address.
    Generic(Atomic),
    /// As `__aarch64_ldadd4_acq`, with the width. `And` stands for `ldclr`, which clears bits.
    Outline(Atomic, u32, Ordering),
}

const IN_LIBATOMIC: [(&str, Atomic); 10] = [
    ("load", Atomic::Load),
    ("store", Atomic::Store),
    ("exchange", Atomic::Exchange),
    ("compare_exchange", Atomic::CompareExchange),
    ("fetch_add", Atomic::Update(Op::Add)),
    ("fetch_sub", Atomic::Update(Op::Sub)),
    ("fetch_and", Atomic::Update(Op::And)),
    ("fetch_or", Atomic::Update(Op::Or)),
    ("fetch_xor", Atomic::Update(Op::Xor)),
    ("fetch_nand", Atomic::Nand),
];
const OUTLINED: [(&str, Atomic); 6] = [
    ("cas", Atomic::CompareExchange),
    ("swp", Atomic::Exchange),
    ("ldadd", Atomic::Update(Op::Add)),
    ("ldclr", Atomic::Update(Op::And)),
    ("ldset", Atomic::Update(Op::Or)),
    ("ldeor", Atomic::Update(Op::Xor)),
];
const OUTLINE_ORDERINGS: [(&str, Ordering); 5] = [
    ("relax", Ordering::Relaxed),
    ("acq", Ordering::Acquire),
    ("rel", Ordering::Release),
    ("acq_rel", Ordering::AcquireRelease),
    ("sync", Ordering::Sequential),
];

fn width_of(size: &str) -> Option<u32> {
    let size = size.parse::<u32>().ok()?;
    (size.is_power_of_two() && size <= 16).then(|| 8 * size)
}

impl AtomicRoutine {
    pub fn named(name: &str, layout: DataLayout) -> Option<AtomicRoutine> {
        use super::names::look_up;
        if let Some(rest) = name.strip_prefix("__aarch64_").filter(|_| layout.pointer_width == 64) {
            let (operation, ordering) = rest.split_once('_')?;
            let (stem, size) = operation.split_at(operation.find(|c: char| c.is_ascii_digit())?);
            let (atomic, width) = (look_up(&OUTLINED, stem)?, width_of(size)?);
            let ordering = look_up(&OUTLINE_ORDERINGS, ordering)?;
            return (width <= 64 || atomic == Atomic::CompareExchange)
                .then_some(AtomicRoutine::Outline(atomic, width, ordering));
        }
        let rest = name.strip_prefix("__atomic_")?;
        look_up(&IN_LIBATOMIC[..4], rest).map(AtomicRoutine::Generic).or_else(|| {
            let (stem, size) = rest.rsplit_once('_')?;
            Some(AtomicRoutine::Sized(look_up(&IN_LIBATOMIC, stem)?, width_of(size)?))
        })
    }

    /// The types of its result and its parameters.
    pub fn types(self, size: Type) -> (Type, Vec<Type>) {
        use Atomic::{CompareExchange, Load, Store};
        use AtomicRoutine::{Generic, Outline, Sized};
        use Type::{Int, Ptr, Void};
        match self {
            Sized(Load, width) => (Int(width), vec![Ptr, Int(32)]),
            Sized(Store, width) => (Void, vec![Ptr, Int(width), Int(32)]),
            Sized(CompareExchange, width) => (Int(8), vec![Ptr, Ptr, Int(width), Int(32), Int(32)]),
            Sized(_, width) => (Int(width), vec![Ptr, Int(width), Int(32)]),
            Generic(Load | Store) => (Void, vec![size, Ptr, Ptr, Int(32)]),
            Generic(CompareExchange) => (Int(8), vec![size, Ptr, Ptr, Ptr, Int(32), Int(32)]),
            Generic(_) => (Void, vec![size, Ptr, Ptr, Ptr, Int(32)]),
            Outline(CompareExchange, width, _) => (Int(width), vec![Int(width), Int(width), Ptr]),
            Outline(_, width, _) => (Int(width), vec![Int(width), Ptr]),
        }
    }
}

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
