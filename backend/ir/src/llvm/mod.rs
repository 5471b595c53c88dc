//! LLVM IR: what users write, the generator makes, and the interpreter runs as the reference.

mod body;
mod layout;
mod module;
mod types;

pub use body::*;
pub use layout::DataLayout;
pub use module::*;
pub use types::*;
