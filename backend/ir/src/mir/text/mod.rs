//! MIR as text, in the form of llc's files: YAML documents, of which the first may hold the IR.
//!
//! There is one reader, and its caller says which [`Dialect`] the text is in. [`syntax`] turns a file
//! or a dump into a tree, and [`builder`] walks that to make a [`Function`]. What an instruction
//! becomes is left to [`own`] or to [`llc`].
//!
//! Nothing is skipped. A key has a role in [`syntax::keys`], and a part of an instruction that is left
//! unread when its line is done is a [`Gap`].

mod architecture;
mod builder;
mod gap;
pub(super) mod llc;
mod own;
mod print;
mod syntax;

pub use gap::{Form, Gap, Part, Refusal};
pub use own::parse;

use super::{Function, Reach, Stage};
use crate::llvm::text::read::parse_range;
use crate::{Diagnostic, llvm};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// We define it, so an instruction that we cannot read is a mistake in the text.
    Own,
    /// It grows with each version, so one that we cannot read is a gap.
    Llc,
}

type Read<T> = Result<T, Refusal>;

fn unmodelled<T>(gap: Gap) -> Read<T> {
    Err(Refusal::Unmodelled(gap))
}

const STAGES: [(&str, Stage); 5] = [
    ("translated", Stage::Translated),
    ("generic", Stage::Generic),
    ("legalized", Stage::Legalized),
    ("plain", Stage::Plain),
    ("selected", Stage::Selected),
];

const REACHES: [(&str, Reach); 4] = [
    ("internal", Reach::Internal),
    ("near", Reach::Near),
    ("far", Reach::Far),
    ("thread_local", Reach::ThreadLocal),
];

/// A `.mir` file.
#[derive(Clone, Debug)]
pub struct Module {
    /// Empty if the file has none.
    pub ir: llvm::Module,
    pub functions: Vec<Function>,
}

/// The text of a `.mir` file's IR, and the names of its machine functions.
pub fn outline(text: &str) -> Result<(&str, Vec<String>), Diagnostic> {
    let file = syntax::File::read(text)?;
    Ok((&text[file.ir], file.functions.into_iter().map(|it| it.name).collect()))
}

/// The IR of a `.mir` file in either dialect, whose triple tells which target to read the rest for.
pub fn embedded_ir(text: &str) -> Result<llvm::Module, Diagnostic> {
    parse_range(text, syntax::File::read(text)?.ir)
}
