//! What can be wrong with an object before any of its code runs.

use lockstep_ir::interpreter::ExpectedByte;

/// Why an object cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    /// It is ill-formed, or a linker would refuse it.
    #[error("cannot load the object: {0}")]
    Invalid(String),
    #[error("cannot load the object: {0} is not modelled")]
    Unmodelled(String),
    #[error("cannot load the object: the emulator has no room for {0}")]
    NoRoom(String),
}

impl From<object::Error> for LoadError {
    fn from(error: object::Error) -> LoadError {
        LoadError::Invalid(error.to_string())
    }
}

/// A way in which an object that can be linked differs from its module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defect {
    /// What differs, as in "the binding of @f".
    pub subject: String,
    pub expected: String,
    pub actual: String,
}

impl Defect {
    pub(crate) fn new(
        subject: impl ToString,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Defect {
        Defect {
            subject: subject.to_string(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        }
    }

    /// `actual` is `None` where there is no memory.
    pub fn of_byte(subject: String, expected: ExpectedByte, actual: Option<u8>) -> Defect {
        let value = expected.value & expected.trusted;
        let expected = match expected.trusted {
            0xff => format!("{value:#x}"),
            trusted => format!("{value:#x} in the bits {trusted:#x}"),
        };
        let actual = actual.map_or("no memory".into(), |byte| format!("{byte:#x}"));
        Defect::new(subject, expected, actual)
    }
}
