//! Finds where each top-level entity starts, and gives every function and variable its place in
//! the module, so that nothing read later is a forward reference.

use crate::llvm::text::keywords::{LINKAGES, meaning};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::text::name::Name;
use crate::llvm::{Function, Global, Linkage, Module, Signature, Symbol, Type, Variable};
use crate::{Diagnostic, Unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;
use std::sync::Arc;

/// LLVM's own variables, which are no symbols.
const LISTS: [&str; 5] = [
    "llvm.used",
    "llvm.compiler.used",
    "llvm.global.annotations",
    "llvm.global_ctors",
    "llvm.global_dtors",
];

/// Everything is a position among the tokens.
#[derive(Clone, Default)]
pub(super) struct Outline<'a> {
    /// Where each entity starts, and the symbol that it defines or declares.
    pub entities: Vec<(usize, Option<Global>)>,
    /// Where each entity starts, for those that are read out of turn.
    pub starts: Vec<usize>,
    pub globals: FxHashMap<Name<'a>, Global>,
    pub aliases: FxHashMap<Name<'a>, usize>,
    pub weak: FxHashSet<Global>,
    /// How the linker chooses among the copies of each group.
    pub comdats: FxHashMap<Arc<str>, &'a str>,
    pub types: FxHashMap<Name<'a>, usize>,
    pub groups: FxHashMap<&'a str, usize>,
    /// Each numbered metadata node's number and name, in order of number.
    nodes: Vec<(u32, usize)>,
    pub has_typed_pointers: bool,
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &Cursor<'a>) -> Result<(Outline<'a>, Module), Diagnostic> {
        let mut outline = Outline::default();
        let mut module = Module::default();
        // Whether the last entity is a function that has not had its name yet.
        let mut in_header = false;
        for at in 0..tokens.end() {
            if matches!(tokens.kind_at(at), Kind::Comma | Kind::Number) {
                continue;
            }
            match (tokens.kind_at(at), tokens.kind_at(at + 1)) {
                (Kind::Star, _) => outline.has_typed_pointers = true,
                (Kind::Global, Kind::Equals) => {
                    outline.entities.push((at, None));
                    in_header = false;
                    outline.add_symbol(tokens, at, false, &mut module)?;
                }
                (Kind::Global, _) if std::mem::take(&mut in_header) => {
                    outline.add_symbol(tokens, at, true, &mut module)?;
                }
                _ if outline.starts_entity(tokens, at)? => {
                    outline.entities.push((at, None));
                    in_header = matches!(tokens.text_at(at), "define" | "declare");
                }
                _ => {}
            }
        }
        outline.starts = outline.entities.iter().map(|&(start, _)| start).collect();
        outline.nodes.sort_unstable();
        if let Some(pair) = outline.nodes.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(tokens.complain(pair[1].1, "is defined twice"));
        }
        outline.settle_names(&mut module);
        Ok((outline, module))
    }

    /// What follows `!N =`. LLVM leaves no gaps in the numbers, so the first guess is usually right.
    #[inline]
    pub fn node(&self, tokens: &Cursor<'_>, reference: usize) -> Option<usize> {
        let number = node_number(tokens, reference)?;
        let index = match self.nodes.get(number as usize) {
            Some(&(found, _)) if found == number => number as usize,
            _ => self.nodes.binary_search_by_key(&number, |&(number, _)| number).ok()?,
        };
        Some(self.nodes[index].1 + 2)
    }

    #[inline]
    fn starts_entity(&mut self, tokens: &Cursor<'a>, at: usize) -> Result<bool, Diagnostic> {
        match (tokens.kind_at(at), tokens.kind_at(at + 1)) {
            (Kind::Summary, Kind::Equals) => {}
            (Kind::Dollar, Kind::Equals) => {
                define(
                    &mut self.comdats,
                    tokens.name_at(at).spelling(),
                    tokens.text_at(at + 3),
                    tokens,
                    at,
                )?;
            }
            (Kind::Metadata, Kind::Equals) => {
                self.nodes.extend(node_number(tokens, at).map(|number| (number, at)));
            }
            (Kind::Local, Kind::Equals) if tokens.text_at(at + 2) == "type" => {
                define(&mut self.types, tokens.name_at(at), at + 3, tokens, at)?;
            }
            (Kind::Word, Kind::Hash) if tokens.text_at(at) == "attributes" => {
                self.groups.insert(tokens.text_at(at + 1), at + 2);
            }
            (Kind::Word, next) if next != Kind::Colon => {
                return Ok(match tokens.bytes_at(at) {
                    b"define" | b"declare" | b"source_filename" | b"module" => true,
                    b"target" => next == Kind::Word,
                    _ => false,
                });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_symbol(
        &mut self,
        tokens: &Cursor<'a>,
        at: usize,
        is_function: bool,
        module: &mut Module,
    ) -> Result<(), Diagnostic> {
        let name = tokens.name_at(at);
        let symbol = Symbol { name: name.spelling(), ..Symbol::default() };
        if symbol.name.is_empty() || symbol.name.contains('\0') {
            return Err(tokens.complain(at, "is empty or has a zero byte, so it cannot be a name"));
        }
        if self.aliases.contains_key(&name) || self.globals.contains_key(&name) {
            return Err(tokens.complain(at, "is defined twice"));
        }
        if LISTS.contains(&&*symbol.name) || is_function && symbol.name.starts_with("llvm.") {
            return Ok(());
        }
        if !is_function && is_alias(tokens, at) {
            self.aliases.insert(name, at);
            return Ok(());
        }
        let global = if is_function {
            let signature = Signature::new(Type::Void.into(), Vec::new(), None);
            let function = Function { symbol, signature, body: None, unmodelled: vec![] };
            Global::Function(module.functions.push(function))
        } else {
            Global::Variable(module.variables.push(Variable {
                symbol,
                ty: Type::Int(8),
                constant: false,
                initializer: None,
                unsupported: None,
            }))
        };
        if let Some((start, symbol)) = self.entities.last_mut() {
            *symbol = Some(global);
            let linkage = tokens.text_at(*start + if is_function { 1 } else { 2 });
            if meaning(&LINKAGES, linkage) == Some(Linkage::Weak) {
                self.weak.insert(global);
            }
        }
        self.globals.insert(name, global);
        Ok(())
    }

    /// Gives the symbols whose names are not plain text the names they have in an object file.
    fn settle_names(&self, module: &mut Module) {
        let is_taken = |name: &str| self.globals.contains_key(&Name::Text(name.into()));
        let mut is_faithful = true;
        for (name, &global) in &self.globals {
            let symbol = symbol_mut(module, global);
            match name {
                // `\01` only tells LLVM not to add a platform's prefix.
                Name::Text(text) => match text.strip_prefix('\x01') {
                    Some(rest) if rest.is_empty() || is_taken(rest) => is_faithful = false,
                    Some(rest) => symbol.name = rest.into(),
                    None => {}
                },
                Name::Number(_) | Name::Bytes(_) => {
                    is_faithful &= matches!(name, Name::Number(_));
                    while is_taken(&symbol.name) {
                        symbol.name = format!("{}.unnamed", symbol.name).into();
                    }
                }
            }
        }
        if !is_faithful {
            module.unsupported.push(Unsupported::new(Module::UNFAITHFUL_NAMES));
        }
    }
}

#[inline]
pub(super) fn node_number(tokens: &Cursor<'_>, at: usize) -> Option<u32> {
    tokens.number_at(at).or_else(|| tokens.text_at(at)[1..].parse().ok())
}

/// Whether the keywords after the name at `at` lead to `alias`.
fn is_alias(tokens: &Cursor<'_>, at: usize) -> bool {
    let is_prefix =
        |&at: &usize| matches!(tokens.kind_at(at), Kind::Word | Kind::OpenParen | Kind::CloseParen);
    let mut words = (at + 2..).take_while(is_prefix).map(|at| tokens.text_at(at));
    words.find(|word| matches!(*word, "alias" | "global" | "constant")) == Some("alias")
}

pub(super) fn symbol_mut(module: &mut Module, global: Global) -> &mut Symbol {
    match global {
        Global::Function(id) => &mut module.functions[id].symbol,
        Global::Variable(id) => &mut module.variables[id].symbol,
    }
}

fn define<K: Hash + Eq, V>(
    table: &mut FxHashMap<K, V>,
    name: K,
    value: V,
    tokens: &Cursor<'_>,
    at: usize,
) -> Result<(), Diagnostic> {
    match table.insert(name, value) {
        Some(_) => Err(tokens.complain(at, "is defined twice")),
        None => Ok(()),
    }
}
