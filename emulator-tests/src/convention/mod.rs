//! Where the arguments and results of a call lie, and what else the two sides owe each other.
//!
//! These are written from the ABI documents and from what llc 22 does where those are silent. They
//! share no code with the backend's conventions, which they check.

/// Unicorn's numbers for some registers, with their names if those are given.
macro_rules! registers {
    ($($register:ident)*) => { &[$($register as i32),*] };
    ($($register:ident $name:literal)*) => { &[$(($register as i32, $name)),*] };
}

mod aapcs64;
mod assignment;
mod o32;

pub use assignment::{Argument, Assignment, Location, Passing, Results, SPARE_ARGUMENTS, Slot};

use crate::loader::Relocator;
use lockstep_codegen::Target;
use lockstep_ir::interpreter::VaListRules;
use lockstep_ir::llvm::{DataLayout, Signature};
use unicorn_engine::{Arch, Mode};

/// All that differs between processors. Registers have Unicorn's numbers.
pub struct Architecture {
    pub arch: Arch,
    pub mode: Mode,
    /// Unicorn's number for the processor.
    pub model: i32,
    pub elf: object::Architecture,
    pub relocate: Relocator,
    /// Registers to set once.
    pub presets: &'static [(i32, u64)],
    /// QEMU's numbers for the exceptions that `llvm.trap` may become.
    pub traps: &'static [u32],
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
    /// `None` for a type that the convention does not cover.
    pub assign: fn(&Signature, DataLayout) -> Option<Assignment>,
    pub va_list: VaListRules,
}

impl Architecture {
    pub fn of(target: &Target) -> &'static Architecture {
        match target.name() {
            "aarch64" => &aapcs64::AARCH64,
            "mips" | "mipsel" => &o32::MIPS,
            other => unreachable!("the emulator does not know the target {other}"),
        }
    }
}
