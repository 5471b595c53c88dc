//! The oracles applied to files and to generated programs.
//!
//! A [`Case`] is a module with its target and options. [`Oracles::check`] compiles it, validates
//! its steps, runs it, and gives a [`Report`]. The [`generator`] makes programs, and a
//! [`campaign`] or libFuzzer's [`engine`] checks them in numbers. [`reduce`] makes a failing one
//! small, and [`triage`] names what to blame. [`llc`] puts LLVM's backend in the place of ours.

pub mod campaign;
mod case;
pub mod children;
pub mod engine;
mod files;
mod finding;
pub mod generator;
pub mod llc;
mod oracles;
mod panics;
mod processes;
pub mod reduce;
mod report;
mod run_cache;
mod runs;
mod source;
pub mod triage;

use campaign::shell_line;
pub use case::{Case, Emitted, Format};
pub use files::{expand_folders, finish_writing, write_atomically};
pub use finding::{Finding, FindingKind};
pub use oracles::{Inputs, Oracles, Progress, Solver};
pub use report::{Baseline, Functions, Gap, GapKind, Report, Runs};
pub use run_cache::RunCache;
pub use source::{InputError, Source, read_bytes, read_rules};
