//! Where the arguments and results of a call lie, and what else the two sides owe each other.
//!
//! These are written from the ABI documents and from what llc 22 does where those are silent. They
//! share no code with the backend's conventions, which they check.

/// Unicorn's numbers for some registers, with their names if those are given.
macro_rules! registers {
    ($($register:ident)*) => { &[$($register as i32),*] };
    ($($register:ident $name:literal)*) => { &[$(($register as i32, $name)),*] };
}

pub mod aapcs64;
mod assignment;
pub mod o32;

pub use assignment::{Argument, Assignment, Location, Passing, Results, SPARE_ARGUMENTS, Slot};

use crate::events::marks::Marks;
use crate::loader::Relocations;
use lockstep_ir::interpreter::VaListRules;
use lockstep_ir::llvm::{DataLayout, Signature};
use std::ops::Range;
use unicorn_engine::{Arch, Mode};

/// All that differs between processors. Registers have Unicorn's numbers.
pub struct Architecture {
    pub arch: Arch,
    pub mode: Mode,
    /// Unicorn's number for the processor.
    pub model: i32,
    pub relocations: Relocations,
    /// Bits to set once in registers.
    pub presets: &'static [(i32, u64)],
    /// QEMU's numbers for the exceptions that `llvm.trap` may become.
    pub traps: &'static [u32],
    /// Those for an instruction that it lacks, or that is switched off.
    pub refusals: &'static [u32],
    /// Whether an instruction is one that no processor will ever have.
    pub is_never_defined: fn(u32) -> bool,
    /// For a store that also moves the stack pointer down to it, its offsets from the old pointer.
    pub pushes: fn(u32) -> Option<Range<i64>>,
    pub marks: fn(u32) -> Marks,
    /// Whether it has loads that acquire and stores that release.
    pub has_ordered_accesses: bool,
    pub allows_misaligned: bool,
    /// The sizes of the vectors that one instruction loads or stores.
    pub vector_sizes: &'static [u64],
    /// An instruction that traps.
    pub stub: u32,
    /// Whether an instruction reads part of a word, which QEMU reports as a read of all of it.
    pub reads_part_of_word: fn(u32) -> bool,
    /// If Unicorn crashes on a long block, whether an instruction is sure to end one.
    pub ends_block: Option<fn(u32) -> bool>,
    /// Whether Unicorn narrows a NaN to an infinity if its payload is all in the dropped bits.
    pub loses_faint_nans: bool,
    pub program_counter: i32,
    pub stack_pointer: i32,
    pub stack_align: u64,
    pub link: i32,
    /// Where position-independent code expects its own address on entry.
    pub entry: Option<i32>,
    /// The general registers, by the numbers that instructions use.
    pub general: &'static [i32],
    /// Holds the address that thread-local variables are relative to.
    pub thread_pointer: i32,
    /// Whether `fmuladd` is likely to be fused.
    pub fuses: bool,
    /// The registers that a callee may change, all but the bits that `callee_saved` names.
    pub caller_saved: &'static [i32],
    /// A further register, with the mask of its bits that a callee may change.
    pub status: (i32, u64),
    pub callee_saved: &'static [(i32, &'static str)],
    /// The registers that no code may change, each with the bits that count.
    pub controls: &'static [(i32, &'static str, u64)],
    /// A bit for each general register that the system may change at any time.
    pub reserved: u32,
    /// The number of the general register that points into the offset table.
    pub global_pointer: Option<usize>,
    /// `None` for a type that the convention does not cover.
    pub assign: fn(&Signature, DataLayout) -> Option<Assignment>,
    /// The same for what llc 22 makes of `fastcc`.
    pub assign_fast: fn(&Signature, DataLayout) -> Option<Assignment>,
    pub va_list: VaListRules,
}
