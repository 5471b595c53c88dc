//! MIR as text, in the form of llc's files: YAML documents, of which the first may hold the IR.

mod body;
pub(super) mod documents;
mod modifiers;
pub(super) mod operands;
mod print;

use super::{Function, Isa, Origin, Reach, Stage};
use crate::llvm::text::read::parse_range;
use crate::{Diagnostic, llvm};
use documents::File;
use rustc_hash::{FxHashMap, FxHashSet};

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

/// The IR of a `.mir` file, whose triple tells which target to read the rest for.
pub fn embedded_ir(text: &str) -> Result<llvm::Module, Diagnostic> {
    parse_range(text, File::split(text)?.ir)
}

/// Reads a `.mir` file. Each function has passed [`super::check`].
pub fn parse(text: &str, isa: &'static Isa) -> Result<Module, Diagnostic> {
    let file = File::split(text)?;
    let ir = parse_range(text, file.ir)?;
    let context = body::Context::new(text, isa, reaches(&ir));
    let mut names = FxHashSet::default();
    let mut functions = Vec::new();
    let sources: FxHashMap<_, _> =
        ir.functions.iter().map(|(id, it)| (&it.symbol.name, id)).collect();
    for document in &file.functions {
        let header = document.header(text)?;
        if !names.insert(header.name.clone()) {
            return Err(Diagnostic::new(header.name_span, "this function is defined twice"));
        }
        let mut function = body::read(&context, header)?;
        function.origin = match sources.get(&function.name) {
            Some(&id) => Origin::of(&ir, id, isa.layout),
            None => Origin::of_module(&ir),
        };
        functions.push(function);
    }
    Ok(Module { ir, functions })
}

fn reaches(ir: &llvm::Module) -> FxHashMap<&str, Reach> {
    let variables = ir.variables.values().map(|variable| &variable.symbol);
    let symbols = variables.chain(ir.functions.values().map(|function| &function.symbol));
    symbols.map(|symbol| (&*symbol.name, Reach::of(symbol))).collect()
}
