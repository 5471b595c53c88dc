//! Where the arguments and results of a call lie, and what else the two sides owe each other.
//!
//! These are written from the ABI documents and from what llc 22 does where those are silent. They
//! share no code with the backend's conventions, which they check.

mod aapcs64;
mod aapcs64_variants;
mod assignment;
mod o32;
mod vector_parts;

pub use aapcs64::AAPCS64;
pub use assignment::{
    Argument, Assignment, Block, Duties, Location, Passing, Results, SPARE_ARGUMENTS, Slot, Slots,
    Variadic,
};
pub use o32::{O32, O32_FP64};

use crate::Register;
use lockstep_ir::interpreter::VaListRules;
use lockstep_ir::llvm::{DataLayout, Signature};

/// Our name for `fastcc` under llc's `-tailcallopt`.
pub(crate) const TAIL_FAST: &str = "fastcc with guaranteed tail calls";

/// A calling convention.
pub struct Abi {
    pub stack_pointer: Register,
    pub stack_align: u64,
    pub link: Register,
    /// Where position-independent code expects its own address on entry.
    pub entry: Option<Register>,
    /// Where a landing pad finds the exception and the selector.
    pub exception: [Register; 2],
    /// The registers that a callee may change, all but the bits that `callee_saved` names.
    pub caller_saved: &'static [Register],
    /// A further register, with the mask of its bits that a callee may change.
    pub status: (Register, u64),
    pub callee_saved: &'static [(Register, &'static str)],
    /// The registers that no code may change, each with the bits that count.
    pub controls: &'static [(Register, &'static str, u64)],
    /// A bit for each general register that the system may change at any time.
    pub reserved: u32,
    /// The number of the general register that points into the offset table.
    pub global_pointer: Option<u8>,
    /// `None` for a type that the convention does not cover.
    pub assign: fn(&Signature, DataLayout) -> Option<Assignment>,
    /// The same for another of LLVM's conventions, by its name. What no document fixes is as in llc 22.
    pub assign_other: fn(&Signature, DataLayout, &str) -> Option<Assignment>,
    pub va_list: VaListRules,
}
