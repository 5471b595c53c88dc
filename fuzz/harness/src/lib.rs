//! The oracles applied to files and to generated programs.
//!
//! A [`Case`] is a module with its target and options. [`Oracles::check`] compiles it, validates
//! its steps, runs it, and gives a [`Report`]. Everything else here feeds that one function.

pub mod campaign;
mod case;
pub mod engine;
mod files;
mod finding;
pub mod generator;
pub mod llc;
mod oracles;
mod panics;
pub mod reduce;
mod report;
mod run_cache;
mod runs;
mod source;
pub mod triage;

use campaign::shell_line;
pub use case::{Case, Emitted, Format};
pub use files::{expand_folders, write_atomically};
pub use finding::{Finding, FindingKind};
pub use oracles::{Inputs, Oracles, Progress, Solver};
pub use report::{Baseline, Functions, Gap, GapKind, Report, Runs};
pub use run_cache::RunCache;
pub use source::{InputError, Source, read_bytes, read_rules};
