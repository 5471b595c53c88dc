//! Runs ELF objects in Unicorn against the IR interpreter.
//!
//! An [`Emulator`] loads an object as a [`Program`], and each [`Run`] of one of its functions
//! compares results, memory and calls, and checks the calling convention. A run depends on the
//! module, the object and the argument values alone, so a run line replays it.
//!
//! This crate takes nothing from the backend but the name and data layout of a target. Its calling
//! conventions are its own, so that a mistake in the backend's is not repeated here.

mod accesses;
mod call;
mod choices;
mod convention;
mod engine;
mod events;
mod excuses;
mod fixed;
mod library;
mod loader;
mod long_blocks;
mod processor;
mod program;
mod protector;
mod requests;
mod routines;
mod sequence;
mod sight;
mod space;
mod stand_in;
mod symbols;
mod toolchain;
mod trace;
mod transfer;
mod verdict;

pub use loader::LoadError;
pub use program::{Emulator, Program};
pub use toolchain::Toolchain;
pub use trace::State;
pub use verdict::{Kind, Mismatch, Run, Unmodelled, Verdict};
