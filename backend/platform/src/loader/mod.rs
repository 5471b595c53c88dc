//! Loads a relocatable ELF object as a linker and a dynamic loader together would.
//!
//! Every function that the object does not define gets a stub, which holds a trap, and every
//! variable that the module only declares gets room. Nothing in the object is trusted. What keeps
//! it from being linked is a [`LoadError`], as is anything in it that is not modelled. Where it can
//! be linked but not as the module says, the [`Image`] holds the defect.

mod aarch64;
mod arrangement;
mod fixups;
mod float_unit;
mod image;
mod linkage;
mod linker;
mod mips;
mod placement;
mod references;
mod sections;
mod table;
mod targets;

pub(crate) use image::may_be_missing;
pub use image::{Array, Image, Stub};
pub use linkage::{is_preemptible, name_in_object};
pub use linker::{load, parse};
pub use mips::MODULE;

use crate::LoadError;

type Result<T> = std::result::Result<T, LoadError>;
