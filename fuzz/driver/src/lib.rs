//! The oracles applied to a module, whether our backend compiles it or an llc does.
//!
//! A [`Source`] is a file that has been read. A [`Case`] is a module with its target and options.
//! [`Oracles::check`] compiles it, validates its steps, runs it, and gives a [`Report`].

mod backend_check;
pub mod bodies;
mod case;
mod check;
pub mod children;
mod error;
pub mod files;
mod finding;
mod inputs;
pub mod llc;
pub mod llc_check;
mod oracles;
pub mod panics;
pub mod processes;
mod report;
mod run_cache;
mod runs;
mod shell;
mod source;
pub mod symbols;

pub use case::{Case, Emitted, Format, Unit};
pub use error::InputError;
pub use finding::{Finding, FindingKind};
pub use inputs::Inputs;
pub use oracles::{Oracles, Progress, Solver};
pub use report::{Baseline, Functions, Gap, GapKind, Report, Runs};
pub use run_cache::RunCache;
pub use runs::bare_line;
pub use shell::shell_line;
pub use source::{Source, read_bytes, read_rules, read_text};
