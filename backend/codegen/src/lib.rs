//! A code generator for AArch64 and MIPS32 in which every change is a named step that an
//! [`Observer`] can judge. It needs no solver, emulator or LLVM.

mod error;
pub mod machine;
mod options;
mod step;
mod targets;

pub use error::{Error, Fault, FaultKind};
pub use options::{Level, Options};
pub use step::{Claim, Fact, NoObserver, Observer, Rewrite, Step, Translation};
pub use targets::Target;
