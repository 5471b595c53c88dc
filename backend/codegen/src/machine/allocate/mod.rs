//! The register allocator.
//!
//! | Stage | Decides |
//! |---|---|
//! | [`lives`] | Where each value is live, and which values share a home, so that no move is needed |
//! | [`assign`] | Which of those bundles keep one register for life. The most used go first. |
//! | [`rewrite`] | How the others, whose home is a spill slot, borrow registers between those lives |
//! | [`slots`] | Which spill slots are needed, and which can be the same |
//!
//! A value has one home, so only an edge that passes arguments needs moves. Nothing here is trusted:
//! [`audit`] checks the outcome, and the proof of the bytes covers it.

mod assign;
mod audit;
mod lives;
mod occupancy;
mod parallel;
mod pools;
mod rewrite;
mod slots;

use super::emitter::Description;
use super::program::Program;
use super::registers::Mask;
use crate::{Error, Fault, FaultKind, Options};

/// A register by its target's number, or a spill slot by its offset in general registers' widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Register(u8),
    Slot(u32),
}

/// At least one end is a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    /// The index of an item.
    pub before: u32,
    pub from: Home,
    pub to: Home,
}

#[derive(Default)]
pub(super) struct Allocation {
    /// For each of [`Program::operands`].
    pub registers: Vec<u8>,
    /// In the order that they are made.
    pub moves: Vec<Move>,
    pub written: Mask,
    /// The room that the spill slots take.
    pub slots: u32,
}

pub(super) fn allocate(
    program: &Program,
    target: &Description,
    options: &Options,
) -> Result<Allocation, Error> {
    let wrong = |message: String| Fault::new(FaultKind::InvalidMir, "allocate", message);
    let lives = lives::Lives::of(program).map_err(wrong)?;
    let pools = pools::Pools::new(program, &lives, target, options)?;
    let assignment = assign::assign(program, &lives, &pools);
    let mut allocation = rewrite::rewrite(program, &lives, &pools, &assignment);
    slots::number(program, &lives, &mut allocation);
    if options.check {
        audit::check(program, &allocation).map_err(wrong)?;
    }
    Ok(allocation)
}
