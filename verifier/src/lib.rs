//! Proves that new code refines old code, with Z3 and with decision procedures of its own.
//!
//! A [`Validator`] observes a compilation and gives each step a [`Verdict`]. Use one for each
//! thread, all sharing one [`Cache`]; no verdict depends on the number of threads or on order.
//!
//! Three other things get verdicts: a [`Theorem`] is a rule or a transfer function, a [`Comparison`]
//! pairs whole functions, and [`check_pass`] judges one of llc's passes.

mod code;
mod functions;
mod passes;
mod program;
mod prover;
mod report;
mod rules;
mod solver;
mod steps;
mod symbolic;
mod term;

pub use code::{Attempt, Bytes, Links, Suspicion, Unmodelled, check_translator};
pub use functions::{Checked, Comparison, Part, Unit};
pub use passes::{PassTest, check_pass, check_tested_pass};
pub use report::{
    Counterexample, Counts, Difference, Named, Reason, Refutation, Report, Undecided, Verdict,
};
pub use rules::{Family, Proof, Theorem, WrongRule};
pub use solver::{Cache, Config, OldSolver, solver_error, solver_version};
pub use steps::Validator;
