//! Runs ELF objects in Unicorn against the IR interpreter.
//!
//! An [`Emulator`] loads an object as a [`Program`], and each [`Run`] of one of its functions
//! compares results, memory and calls, and checks the calling convention. A run depends on the
//! module, the object and the argument values alone, so a run line replays it.
//!
//! The loader and the calling conventions are those of `lockstep-platform`. Neither crate takes
//! anything from the backend, so that a mistake there is not repeated here.

mod accesses;
mod boundary;
mod call;
mod canary;
mod choices;
mod duties;
mod engine;
mod events;
mod excuses;
mod execute;
mod fixed;
mod log;
mod long_blocks;
mod marks;
mod model;
mod monitor;
mod program;
mod protector;
mod requests;
mod routines;
mod sequence;
mod sight;
mod signals;
mod space;
mod stand_in;
mod trace;
mod transfer;
mod unwind;
mod verdict;
mod written;

pub use program::{Emulator, Program};
pub use trace::State;
pub use verdict::{Kind, Mismatch, Run, Unmodelled, Verdict};
