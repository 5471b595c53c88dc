//! What a run showed.

use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Ending, SetAside};
use lockstep_platform::Defect;
use std::fmt;

/// One call of a function, in the interpreter and in the emulator.
#[derive(Clone, Debug)]
pub struct Run {
    pub verdict: Verdict,
    /// How the interpreter ended, unless it set the run aside.
    pub interpreted: Option<Ending>,
    /// How the machine code ended, unless it was not run or was stopped by a fault.
    pub emulated: Option<Ending>,
    /// How many machine instructions were executed, library routines and stand-ins apart.
    pub instructions: u64,
    pub(crate) stated: Option<Bits>,
    /// How many times the interpreter chose among the allowed results of an operation.
    pub(crate) decisions: u64,
    /// The `extern_weak` symbols whose addresses it used.
    pub(crate) weak: u64,
    /// A function of the C library that a stand-in answered for.
    pub(crate) library_call: Option<String>,
}

impl Run {
    /// What a run line for this call would state: the interpreter's result, if every bit of it is
    /// trusted and no other result is allowed.
    pub fn stated_result(&self) -> Option<&Bits> {
        self.stated.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agreed,
    /// The run shows nothing either way, for a cause in the module.
    SetAside(SetAside),
    /// The machine code did something that we cannot judge, so its function has not passed.
    Undecided(Unmodelled),
    Mismatch(Mismatch),
}

/// Why machine code is neither right nor wrong as far as a run can tell.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unmodelled {
    #[error("the emulator lacks the instruction {word:#010x} at {place}")]
    Instruction { word: u32, place: String },
    #[error("the machine code calls `{0}`, which is not emulated")]
    Routine(String),
    #[error("it differs, but the real `{0}` may explain that")]
    LibraryCall(String),
    #[error("it differs, but the calling convention {0} is the compiler's to choose")]
    Convention(String),
    #[error("it differs, but {0} may explain that, and is not modelled")]
    Setting(String),
    #[error("it differs, but the compiler's call to the module's own `{0}` may explain that")]
    OwnRoutine(String),
    #[error("no run shows {0} to be as asked for")]
    Request(String),
    #[error("the order of accesses is not known to be right: {0}")]
    Ordering(String),
    #[error("{0} is not modelled")]
    Unwinding(String),
    #[error("the object defines `{0}`, and the module does not")]
    Definition(String),
    #[error("the object has no symbol for @{0}")]
    NoSymbol(String),
}

impl Verdict {
    pub(crate) fn no_convention() -> Verdict {
        let reason = "the calling convention does not cover a type that is passed";
        Verdict::SetAside(SetAside::Unsupported(reason.into()))
    }
}

/// The first difference between the machine code and what is expected of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub kind: Kind,
    /// What differs, as in "the result" or "argument 2 of the call to @f".
    pub subject: String,
    pub expected: String,
    pub actual: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A wrong value, access or call, or a fault.
    Miscompile,
    /// A broken rule of the calling convention.
    Abi,
    /// No end within a bound far above the interpreter's work.
    Hang,
}

impl Kind {
    pub(crate) fn mismatch(
        self,
        subject: impl ToString,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Mismatch {
        Mismatch {
            kind: self,
            subject: subject.to_string(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        }
    }
}

impl From<Defect> for Mismatch {
    fn from(Defect { subject, expected, actual }: Defect) -> Mismatch {
        Mismatch { kind: Kind::Miscompile, subject, expected, actual }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: expected {}, got {}", self.subject, self.expected, self.actual)
    }
}
