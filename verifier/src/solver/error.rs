//! Errors, as opposed to limits: Z3 fails or answers nonsense, or a query cannot be written down.
//!
//! The query is then undecided, with the error as its reason. Callers try other queries when one is
//! undecided, and may lose that reason, so the first error is also kept for the whole process.

use super::Answer;
use crate::Reason;
use std::sync::OnceLock;

static FIRST: OnceLock<String> = OnceLock::new();

/// The first error that any query of this process met.
pub fn solver_error() -> Option<&'static str> {
    FIRST.get().map(String::as_str)
}

pub(super) fn raise<M>(message: String) -> Answer<M> {
    Answer::Unknown(Reason::SolverFailed(FIRST.get_or_init(|| message).clone()))
}
