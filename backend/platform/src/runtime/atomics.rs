//! The atomic operations that are calls: libatomic's, and AArch64's outline helpers.

use super::look_up;
use lockstep_ir::llvm::{DataLayout, Type};
use lockstep_ir::{Atomic, Op, Ordering};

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
    pub(super) fn named(name: &str, layout: DataLayout) -> Option<AtomicRoutine> {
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
    pub(super) fn types(self, size: Type) -> (Type, Vec<Type>) {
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
