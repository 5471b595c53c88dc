//! LLVM IR and generic machine IR: types, text in and out, well-formedness, semantics and the
//! reference interpreter. This crate knows no target, pass, solver or emulator.

mod bits;
mod diagnostic;
mod domain;
mod effect;
pub mod graph;
pub mod handlers;
pub mod interpreter;
pub mod llvm;
pub mod mir;
mod op;
pub mod semantics;
mod source;
pub mod vector;

pub use bits::{Bits, MAX_WIDTH};
pub use diagnostic::{Diagnostic, Unsupported};
pub use domain::{Binary, Concrete, Domain, Numbers};
pub use effect::{Atomic, Effect, Ordering};
pub use op::{FLOAT_PREDICATES, Flags, Op, Predicate, Shape};
pub use source::decode;
