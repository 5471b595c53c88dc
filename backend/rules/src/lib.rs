//! The rule language, which `docs/rules.md` describes: from text to checked [`Rule`]s.
//!
//! The code generator's build script [`compile`]s the built-in rules with this crate, and a user's
//! files go through [`read`] at run time. Nothing here changes a function or lists the targets.

mod ast;
mod compile;
mod constants;
mod elaborate;
mod encoding;
mod heading;
mod load;
pub mod opcodes;
mod outline;
mod print;
mod signature;
mod syntax;
pub mod traits;
mod validate;
mod widths;

pub use ast::*;
pub use compile::{Compiled, compile, derived};
pub use constants::Bindings;
pub use heading::Heading;
pub use load::{Family, read};
pub use outline::Outline;
pub use print::reprint;
