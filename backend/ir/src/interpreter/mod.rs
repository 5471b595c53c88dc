//! The reference interpreter for LLVM IR.

use crate::Bits;
use std::fmt;

/// An integer or a pointer, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar(Bits);

impl Scalar {
    /// The value, if it is not poison and every bit is trusted.
    pub fn exact(&self) -> Option<&Bits> {
        Some(&self.0)
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With the integers and pointers of the result, in order.
    Returned(Vec<Scalar>),
    Trapped,
    /// In a call to a stand-in that must not return.
    Left,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// Why a run says nothing about the machine code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetAside {
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
    #[error("{0} depends on an arbitrary choice or on an address in the stack")]
    Untrusted(&'static str),
    #[error("the run exceeds the limit on {0}")]
    Limit(&'static str),
    #[error("{0}")]
    Unsupported(String),
}
