//! Proves the code generator's steps with Z3.
//!
//! A [`Validator`] observes a compilation and gives each step a [`Verdict`]. Use one for each
//! thread, all sharing one [`Cache`]; no verdict depends on the number of threads or on order.

mod functions;
mod passes;
mod report;
mod rules;
mod solver;
mod steps;
mod symbolic;
mod term;

pub use functions::{Checked, Comparison, Unit};
pub use passes::check_pass;
pub use report::{
    Counterexample, Counts, Difference, Named, Refutation, Report, Undecided, Verdict,
};
pub use rules::{Family, Proof, Theorem, WrongRule};
pub use solver::{Cache, Config, MissingSolver, solver_version};
pub use steps::Validator;
