//! The state of one call of machine code, and the smallest checks on it.
//!
//! The modules above this one each add a kind of check, and `execute` makes the call.

use crate::engine::Engine;
use crate::fixed::FixedRegisters;
use crate::transfer::Received;
use crate::written::Shown;
use crate::{Kind, Mismatch, Unmodelled, Verdict};
use lockstep_ir::interpreter::{Ending, ExpectedByte, Footprint, Outcome, Random, Scalar};
use lockstep_ir::llvm::Module;
use lockstep_platform::abi::Passing;
use lockstep_platform::loader::Image;
use lockstep_platform::unwind::Tables;
use lockstep_platform::{Defect, Toolchain};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A part of the call, which may settle the verdict early.
pub type Step<T> = Result<T, Box<Verdict>>;

impl From<Mismatch> for Box<Verdict> {
    fn from(mismatch: Mismatch) -> Box<Verdict> {
        Box::new(Verdict::Mismatch(mismatch))
    }
}

impl From<Unmodelled> for Box<Verdict> {
    fn from(reason: Unmodelled) -> Box<Verdict> {
        Box::new(Verdict::Undecided(reason))
    }
}

pub struct MachineCall<'a> {
    pub engine: &'a mut Engine,
    pub module: &'a Module,
    pub toolchain: &'a Toolchain,
    pub image: &'a Image,
    /// Only for a module with a landing pad.
    pub tables: Option<&'a Tables>,
    pub outcome: &'a Outcome,
    pub footprint: Footprint<'a>,
    pub junk: Random,
    /// Whether the emulator has every instruction that the code may use.
    pub is_complete: bool,
    pub fixed: FixedRegisters,
    /// The stack pointer on entry.
    pub sp: u64,
    /// Where a result that is too large for registers goes.
    pub result_area: Range<u64>,
    pub sequence: Sequence,
    pub shown: Shown,
    /// The lazily bound functions that have been called.
    pub bound: FxHashSet<u64>,
    /// How the machine code ended, once it has.
    pub ending: Option<Ending>,
}

/// How far the machine code has come through the interpreter's calls.
#[derive(Default)]
pub struct Sequence {
    pub is_made: Vec<bool>,
    /// Just past the last call that was made and is not removable.
    pub passed: usize,
}

impl Sequence {
    pub fn new(calls: usize) -> Sequence {
        Sequence { is_made: vec![false; calls], passed: 0 }
    }
}

impl MachineCall<'_> {
    pub fn misaligned_stack(&self, sp: u64) -> Mismatch {
        let expected = format!("a multiple of {}", self.engine.abi.stack_align);
        Kind::Abi.mismatch("the stack pointer", expected, format!("{sp:#x}"))
    }

    pub fn hang(&mut self) -> Mismatch {
        let actual = format!("no end after {} instructions", self.engine.monitor().instructions);
        Kind::Hang.mismatch("the result", &self.outcome.ending, actual)
    }

    /// Checks a byte at the call to `callee`, or at the end.
    pub fn check_byte(&mut self, expected: ExpectedByte, callee: Option<u64>) -> Step<()> {
        let actual = self.engine.space().bytes(expected.address, 1).map(|bytes| bytes[0]);
        if expected.allows(actual) {
            return Ok(());
        }
        let when =
            callee.map(|callee| format!(" at the call to {}", self.footprint.describe(callee)));
        let when = when.unwrap_or_default();
        let subject = format!("the byte at {}{when}", self.footprint.describe(expected.address));
        Err(Mismatch::from(Defect::of_byte(subject, expected, actual)).into())
    }
}

/// Checks the bits above a value. A compiler need not extend poison or `undef`.
pub fn check_extension(
    passing: &Passing,
    received: &Received,
    expected: &Scalar,
    subject: impl Fn() -> String,
) -> Step<()> {
    let promised = passing.extend(&received.value);
    if !expected.is_defined() || promised == received.extended {
        return Ok(());
    }
    let subject = format!("the extension of {} to {} bits", subject(), passing.extended);
    Err(Kind::Abi
        .mismatch(subject, format!("{promised:#x}"), format!("{:#x}", received.extended))
        .into())
}
