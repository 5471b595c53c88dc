//! What a run must know of each processor beyond its ABI: how to have Unicorn emulate it, where
//! Unicorn departs from it, and what its instructions do to memory.

/// Unicorn's numbers for some registers.
macro_rules! numbers {
    ($($register:ident)*) => { [$($register as i32),*] };
}

mod aarch64;
mod mips;

use crate::marks::Marks;
use lockstep_platform::{Processor, Register};
use std::ops::Range;
use unicorn_engine::{Arch, Mode};

/// Which way an instruction moves the stack pointer. Up releases stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StackMove {
    Up,
    Down,
    Either,
}

impl StackMove {
    fn by(is_negative: bool) -> StackMove {
        if is_negative { StackMove::Down } else { StackMove::Up }
    }
}

/// An atomic signed maximum or minimum of a register and the memory that another points to.
pub struct Extremum {
    pub operand: Option<Register>,
    pub base: Register,
    pub bytes: u64,
}

pub struct Model {
    pub arch: Arch,
    pub mode: Mode,
    /// Unicorn's number for the processor.
    pub cpu: i32,
    /// Unicorn's number for one of the processor's registers.
    pub number: fn(Register) -> i32,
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
    pub moves_stack: fn(u32) -> Option<StackMove>,
    /// A bit for each general register that an instruction writes, and perhaps for others.
    pub may_write: fn(u32) -> u32,
    /// For the common jumps, which are sure to end a block, their bytes with any delay slot.
    pub jump_length: fn(u32) -> Option<u64>,
    pub marks: fn(u32) -> Marks,
    /// Whether it has loads that acquire and stores that release.
    pub has_ordered_accesses: bool,
    pub allows_misaligned: bool,
    /// The sizes of the vectors that one instruction loads or stores.
    pub vector_sizes: &'static [u64],
    /// Whether an instruction reads part of a word, which QEMU reports as a read of all of it.
    pub reads_part_of_word: fn(u32) -> bool,
    /// Whether one writes part of a word, which QEMU reports byte by byte.
    pub writes_part_of_word: fn(u32) -> bool,
    /// If Unicorn crashes on a long block, whether an instruction is sure to end one.
    pub ends_block: Option<fn(u32) -> bool>,
    /// Whether Unicorn ends the process when it translates this word.
    pub aborts_on: fn(u32) -> bool,
    /// Whether Unicorn narrows a NaN to an infinity if its payload is all in the dropped bits.
    pub loses_faint_nans: bool,
    /// The instructions in which Unicorn compares signed numbers as unsigned.
    pub loses_signs: fn(u32) -> Option<Extremum>,
    pub program_counter: i32,
    /// Whether `fmuladd` is likely to be fused.
    pub fuses: bool,
}

impl Model {
    pub fn of(processor: Processor) -> &'static Model {
        match processor {
            Processor::Armv8 => &aarch64::ARMV8,
            Processor::LaterArm => &aarch64::NEWEST,
            Processor::Mips32r2 { fp64: false } => &mips::RELEASE_2,
            Processor::Mips32r2 { fp64: true } => &mips::RELEASE_2_FP64,
            Processor::Mips32r5 { fp64: false } => &mips::RELEASE_5,
            Processor::Mips32r5 { fp64: true } => &mips::RELEASE_5_FP64,
            Processor::Mips32r6 => &mips::RELEASE_6,
        }
    }
}
