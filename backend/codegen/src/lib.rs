//! A code generator for AArch64 and MIPS32 in which every change is a named step that an
//! [`Observer`] can judge. It needs no solver, emulator or LLVM. Start at [`Compiler`].

#[macro_use]
mod planted;

mod analysis;
mod calls;
mod combine;
mod compiler;
mod convention;
mod editor;
mod error;
mod flow;
mod intrinsics;
mod keys;
mod legality;
mod legalize;
mod limits;
mod registry;
mod step_names;
// Public only for the harness.
#[doc(hidden)]
pub mod machine;
mod options;
mod passes;
mod requests;
pub mod rules;
mod select;
mod step;
mod targets;
mod translate;
mod worklist;

pub use analysis::transfer;
pub use compiler::{Compiler, Helper};
pub use error::{Error, Fault, FaultKind};
pub use machine::{Code, Hints};
pub use options::{Level, Options};
pub use passes::{Passes, pass_names};
pub use step::{Claim, Fact, NoObserver, Observer, Rewrite, Step, Translation};
pub use targets::Target;
