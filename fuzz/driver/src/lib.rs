//! The oracles applied to a module, whether our backend compiles it or an llc does.
//!
//! A [`Source`] is a file that has been read. A [`Case`] is a module with its target and options.
//! [`Oracles::check`] compiles it, validates its steps, runs it, and gives a [`Report`].
//!
//! The work of each command is here too, with results that are data: a [`Verification`] of many
//! files, a [`Call`], a check of [`refinement`], [`rule_proofs`], and LLVM's [`lit`] tests.

mod backend_check;
pub mod bodies;
mod call;
mod case;
mod check;
pub mod children;
mod code_proofs;
mod compilation;
mod coverage;
mod error;
pub mod files;
mod finding;
pub mod foreign_code;
mod inputs;
pub mod lit;
pub mod llc;
pub mod llc_check;
mod oracles;
pub mod panics;
pub mod processes;
pub mod refinement;
mod report;
pub mod rule_proofs;
mod run_cache;
mod runs;
mod shell;
mod source;
mod stream;
pub mod symbols;
pub mod tablegen;
mod verification;

pub use call::Call;
pub use case::{Case, Emitted, Format, OnStep, Unit};
pub use compilation::Compilation;
pub use coverage::Coverage;
pub use error::InputError;
pub use finding::{Finding, FindingKind};
pub use inputs::Inputs;
pub use oracles::{Oracles, Progress, Solver};
pub use report::{Baseline, Functions, Gap, GapKind, Passed, Report, Runs};
pub use run_cache::RunCache;
pub use runs::bare_line;
pub use shell::shell_line;
pub use source::{Source, read_bytes, read_rules, read_text};
pub use stream::emit_while_reading;
pub use verification::Verification;
