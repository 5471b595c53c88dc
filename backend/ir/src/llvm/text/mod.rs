//! LLVM IR as text: the reader, the printer, and the run lines in comments.

pub(crate) mod float;
mod halves;
pub(crate) mod keywords;
pub(crate) mod lexer;
pub(crate) mod name;
mod print;
pub(crate) mod read;
mod run_lines;
mod scan;
mod written;

pub use read::{aarch64_intrinsics, parse, parse_each, without_types};
pub use run_lines::{RunLine, run_lines};
pub use written::Written;
