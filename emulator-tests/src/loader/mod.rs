//! Loads a relocatable ELF object as a linker and a dynamic loader together would.
//!
//! Every function that the object does not define gets a stub, whose address stops the engine, and
//! every variable that the module only declares gets room. Nothing in the object is trusted. What
//! keeps it from being linked is a [`LoadError`], as is anything in it that is not modelled. Where
//! it can be linked but not as the module says, the [`Image`] holds the mismatch.

pub mod aarch64;
mod fixups;
mod image;
mod linkage;
mod linker;
pub mod mips;
mod placement;
mod references;
mod sections;
mod table;
mod targets;

pub use fixups::Relocations;
pub use image::{Array, Image};
pub use linker::{load, parse};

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

type Result<T> = std::result::Result<T, LoadError>;
