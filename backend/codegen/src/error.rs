//! Why a valid function was not compiled.

use lockstep_ir::Unsupported;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A fault of the compiler or of a rule, never of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{pass}: {message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub pass: &'static str,
    /// The rules to blame, where they are known: those of a cycle, for one.
    pub rules: Vec<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A pass could not go on.
    Crash,
    /// A pass used up its step budget.
    Hang,
    /// A pass left code that a check rejects.
    InvalidMir,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, pass: &'static str, message: impl Into<String>) -> Fault {
        Fault { kind, pass, rules: Vec::new(), message: message.into() }
    }
}
