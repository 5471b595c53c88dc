//! The instructions that IR and MIR share whose point is an effect on other threads or on the frame.
//! Passes and the validator treat each as they do an unknown call.

use crate::Op;

/// Each comment lists the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// The address, which is aligned to the value's size, then what [`Atomic`] says. In MIR it has an
    /// access, and a value wider than that is truncated, or extended with zeros. Once calls are
    /// lowered, a value of 128 bits is two of 64, low first.
    Atomic(Atomic, Ordering),
    /// None.
    Fence(Ordering),
    /// Empty inline assembly: any integers and pointers. Its results are its first operands.
    Barrier,
    /// Only in MIR: a count of bytes, as wide as a pointer. Gives new stack space, aligned to two to
    /// this power.
    Allocate(u8),
    /// None. Gives what `StackRestore` needs to free the stack space taken since.
    StackSave,
    StackRestore,
    /// The address of a `va_list`.
    VaStart,
    /// The addresses of the new `va_list` and of the old.
    VaCopy,
    /// In IR, how many frames up, as a constant. In MIR none, and it is about this frame.
    ReturnAddress,
    /// Only in MIR: the [`Handlers`](crate::handlers::Handlers) of the last call before it in its
    /// block. Gives 1 if that call unwound and else 0, the exception, and the selector. The block
    /// ends in a `G_BRJT` on the first of those.
    Unwound,
}

/// All but a store give the value that was in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Load,
    /// The value.
    Store,
    /// The expected value, the new one. It never fails without cause. Until calls are lowered, it
    /// also gives whether it stored.
    CompareExchange,
    /// The new value.
    Exchange,
    /// The second operand of an operation whose first is in memory, where its result goes.
    Update(Op),
    /// As `Update`, for the complement of `and`.
    Nand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    /// `monotonic`, or `unordered`.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Atomic {
    /// The operations of `atomicrmw`, by keyword.
    pub const UPDATES: [(Atomic, &str); 18] = [
        (Atomic::Exchange, "xchg"),
        (Atomic::Nand, "nand"),
        (Atomic::Update(Op::Add), "add"),
        (Atomic::Update(Op::Sub), "sub"),
        (Atomic::Update(Op::And), "and"),
        (Atomic::Update(Op::Or), "or"),
        (Atomic::Update(Op::Xor), "xor"),
        (Atomic::Update(Op::SMax), "max"),
        (Atomic::Update(Op::SMin), "min"),
        (Atomic::Update(Op::UMax), "umax"),
        (Atomic::Update(Op::UMin), "umin"),
        (Atomic::Update(Op::USubSat), "usub_sat"),
        (Atomic::Update(Op::FAdd), "fadd"),
        (Atomic::Update(Op::FSub), "fsub"),
        (Atomic::Update(Op::MaxNum), "fmax"),
        (Atomic::Update(Op::MinNum), "fmin"),
        (Atomic::Update(Op::Maximum), "fmaximum"),
        (Atomic::Update(Op::Minimum), "fminimum"),
    ];
}

impl Ordering {
    pub const KEYWORDS: [(Ordering, &str); 5] = [
        (Ordering::Relaxed, "monotonic"),
        (Ordering::Acquire, "acquire"),
        (Ordering::Release, "release"),
        (Ordering::AcquireRelease, "acq_rel"),
        (Ordering::Sequential, "seq_cst"),
    ];

    pub(crate) fn keyword(self) -> &'static str {
        Ordering::KEYWORDS[self as usize].1
    }

    /// What it comes to for a compare and exchange that stores nothing.
    pub fn on_failure(self) -> Ordering {
        match self {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            same => same,
        }
    }

    pub fn acquires(self) -> bool {
        !matches!(self, Ordering::Relaxed | Ordering::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Ordering::Relaxed | Ordering::Acquire)
    }
}

impl Effect {
    pub fn mir_name(self) -> &'static str {
        match self {
            Effect::Atomic(Atomic::Load, _) => "ATOMIC_LOAD",
            Effect::Atomic(Atomic::Store, _) => "ATOMIC_STORE",
            Effect::Atomic(Atomic::CompareExchange, _) => "ATOMIC_CMPXCHG",
            Effect::Atomic(..) => "ATOMIC_RMW",
            Effect::Fence(_) => "FENCE",
            Effect::Barrier => "BARRIER",
            Effect::Allocate(_) => "G_DYN_STACKALLOC",
            Effect::StackSave => "G_STACKSAVE",
            Effect::StackRestore => "G_STACKRESTORE",
            Effect::VaStart => "G_VASTART",
            Effect::VaCopy => "VACOPY",
            Effect::ReturnAddress => "RETURN_ADDRESS",
            Effect::Unwound => "UNWOUND",
        }
    }
}
