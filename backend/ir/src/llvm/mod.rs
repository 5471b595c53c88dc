//! LLVM IR: what users write, the generator makes, and the interpreter runs as the reference.

mod body;
pub(crate) mod check;
mod landing;
mod layout;
mod markers;
mod module;
pub(crate) mod text;
mod types;

pub use body::*;
pub use check::check;
pub use landing::{Landings, Pad};
pub use layout::DataLayout;
pub use markers::{Marker, Markers, Meaning, Syntax};
pub use module::*;
pub use text::{RunLine, Written, aarch64_intrinsics, parse, parse_each, run_lines, without_types};
pub use types::*;
