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
mod o32;

use crate::loader::Relocator;
use lockstep_codegen::Target;
use lockstep_ir::llvm::{Attributes, DataLayout, Extension, Signature};
use smallvec::SmallVec;
use unicorn_engine::{Arch, Mode};

/// All that differs between processors. Registers have Unicorn's numbers.
pub struct Architecture {
    pub arch: Arch,
    pub mode: Mode,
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
    /// Whether Unicorn crashes on a long block.
    pub needs_short_blocks: bool,
    pub program_counter: i32,
    pub stack_pointer: i32,
    pub stack_align: u64,
    pub link: i32,
    /// Where position-independent code expects its own address on entry.
    pub entry: Option<i32>,
    /// The general registers, by the numbers that instructions use.
    pub general: &'static [i32],
    pub caller_saved: &'static [i32],
    pub callee_saved: &'static [(i32, &'static str)],
    pub assign: fn(&Signature, DataLayout) -> Assignment,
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

/// Holds one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Register(i32),
    /// At this distance above the stack pointer on entry.
    Stack(u64),
}

/// How one integer or pointer is passed.
#[derive(Clone, Debug)]
pub struct Passing {
    /// The least significant word first.
    pub slots: SmallVec<[Slot; 2]>,
    pub width: u32,
    /// It is extended to this many bits, and the rest are unspecified.
    pub extended: u32,
    pub signed: bool,
    /// How many unspecified bits lie below it.
    pub shift: u32,
}

impl Passing {
    /// A value that is extended to `promoted` bits if its attributes say so.
    fn new(
        slots: SmallVec<[Slot; 2]>,
        width: u32,
        promoted: u32,
        attributes: &Attributes,
    ) -> Passing {
        let extended = if attributes.extension == Extension::None { width } else { promoted };
        Passing {
            slots,
            width,
            extended,
            signed: attributes.extension == Extension::Sign,
            shift: 0,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Results {
    Registers(Vec<Passing>),
    /// The caller passes the address of room for the result here.
    Memory(Slot),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// One for each integer or pointer among the parameters.
    pub arguments: Vec<Passing>,
    pub results: Results,
    /// The bytes above the stack pointer that belong to the callee.
    pub stack_size: u64,
    /// The `sret` argument, and the register that the callee returns it in.
    pub echo: Option<(usize, i32)>,
}
