//! MIR as text, in the form of llc's files: YAML documents, of which the first may hold the IR.

pub(super) mod annotations;
mod body;
pub(super) mod documents;
pub(super) mod keys;
mod modifiers;
pub(super) mod operands;
mod print;
mod routines;
pub(super) mod yaml;

use super::{Function, Isa, Origin, Reach, Stage};
use crate::llvm::text::read::parse_range;
use crate::{Diagnostic, llvm};
use annotations::Home;
use documents::File;
use keys::Role;
use rustc_hash::{FxHashMap, FxHashSet};
use yaml::Field;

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

/// Reads a `.mir` file. Each function has passed [`super::check`], and may have a [`Function::gap`].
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
        if let Some(field) = header.fields.iter().find(|it| !is_modelled(it)) {
            context.note_gap(format!("the key `{}`", field.path));
        }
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

/// Whether a function of ours can have what the key asks for.
fn is_modelled(field: &Field) -> bool {
    match (keys::role(field), &*field.path, &*field.value) {
        (_, "registers.class", class) => Home::named(class).is_some(),
        (Role::Read | Role::Ours | Role::Harmless, ..) => true,
        // Every instruction is aligned so far, and no pass of ours looks at an object's name.
        (Role::Kept, "alignment", "2" | "4") | (Role::Kept, "stack.name", _) => true,
        (Role::Kept, "stack.type", "variable-sized") => true,
        (Role::Kept | Role::Llcs | Role::Unknown, ..) => false,
    }
}

fn reaches(ir: &llvm::Module) -> FxHashMap<&str, Reach> {
    let variables = ir.variables.values().map(|variable| &variable.symbol);
    let symbols = variables.chain(ir.functions.values().map(|function| &function.symbol));
    symbols.map(|symbol| (&*symbol.name, Reach::of(symbol))).collect()
}
