//! The printer of LLVM IR. For a module that passes [`crate::llvm::check`], `llvm-as` 22 accepts
//! the text, and reading it and printing again gives the same text.
//!
//! Hints and unmodelled promises are left out, and what is unsupported is printed as a declaration.
//! With `{:#}`, floats are written as LLVM 23 does.

mod body;
mod calls;
mod constants;
mod effects;
mod markers;
mod symbols;
mod types;

use super::name::Quoted;
use crate::llvm::{Alias, FuncId, Module, VarId};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use types::StructNames;

struct Printer<'m> {
    module: &'m Module,
    out: String,
    variables: SecondaryMap<VarId, String>,
    functions: SecondaryMap<FuncId, String>,
    structs: StructNames,
    /// The declarations of the intrinsics used so far.
    intrinsics: BTreeSet<String>,
    comdats: BTreeSet<String>,
    /// The aliases whose targets are printed as definitions. A declaration of one is left out.
    aliases: BTreeMap<&'m str, &'m Alias>,
    /// Whether the text is for LLVM 23 or later.
    is_newer: bool,
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self, f.alternate());
        let mut target = String::new();
        for (key, value) in [("datalayout", &self.data_layout), ("triple", &self.triple)] {
            if let Some(value) = value {
                writeln!(target, "target {key} = {}", Quoted(value.as_bytes()))?;
            }
        }
        self.variables.keys().try_for_each(|id| printer.variable(id))?;
        printer.aliases.clone().into_values().try_for_each(|alias| printer.alias(alias))?;
        printer.structors("ctors", &self.constructors)?;
        printer.structors("dtors", &self.destructors)?;
        printer.used_symbols()?;
        let mut symbols = vec![std::mem::take(&mut printer.out)];
        for id in self.functions.keys() {
            printer.function(id)?;
            symbols.push(std::mem::take(&mut printer.out));
        }
        let paragraphs =
            [target, printer.structs.definitions()?, printer.comdats.into_iter().collect()]
                .into_iter()
                .chain(symbols)
                .chain([printer.intrinsics.into_iter().collect(), markers::flags(&self.markers)?]);
        for (index, paragraph) in paragraphs.filter(|text| !text.is_empty()).enumerate() {
            write!(f, "{}{paragraph}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module, is_newer: bool) -> Printer<'m> {
        let mut names = UniqueNames::default();
        let (mut variables, mut functions) = (SecondaryMap::new(), SecondaryMap::new());
        for (id, function) in &module.functions {
            functions[id] = names.claim(&function.symbol.name);
        }
        for (id, variable) in &module.variables {
            variables[id] = names.claim(&variable.symbol.name);
        }
        let aliases = module.aliases.iter().filter(|alias| {
            alias.base().is_some_and(|base| symbols::is_printed_definition(module, base))
        });
        let aliases = aliases.map(|alias| (&*alias.symbol.name, alias)).collect();
        let (out, structs, intrinsics, comdats) = Default::default();
        Printer {
            module,
            out,
            variables,
            functions,
            structs,
            intrinsics,
            comdats,
            aliases,
            is_newer,
        }
    }

    fn put(&mut self, text: impl fmt::Display) -> fmt::Result {
        write!(self.out, "{text}")
    }

    fn put_if(&mut self, condition: bool, text: impl fmt::Display) -> fmt::Result {
        if condition { self.put(text) } else { Ok(()) }
    }

    /// Prints items with commas between them.
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.put_if(index > 0, ", ")?;
            print(self, item)
        })
    }
}

#[derive(Default)]
struct UniqueNames(FxHashSet<String>);

impl UniqueNames {
    /// The spelling of `wanted`, with a number after it if it is empty or taken.
    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while name.is_empty() || !self.0.insert(name.clone()) {
            name = format!("{name}.{}", self.0.len());
        }
        super::name::Spelled(&name).to_string()
    }
}
