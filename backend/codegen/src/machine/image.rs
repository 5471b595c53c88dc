//! What goes into an object, and in which section: the part that ELF and assembly text share.

use super::Code;
use super::data::{self, Piece};
use super::word::{WORD_BYTES, pool_name};
use lockstep_ir::llvm::{self, DataLayout, Global, Linkage, Module, Structor, Symbol, VarId};
use lockstep_ir::{Bits, Unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// The most bytes of data and padding that an object may hold, zero-filled sections aside.
const LARGEST_DATA: u64 = 1 << 30;
const DEFAULT_PRIORITY: u32 = 65_535;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    ReadOnly,
    /// Constants of this size, of which the linker keeps one of each.
    Pool(u64),
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    Constructors,
    Destructors,
}

impl Kind {
    /// Whether its bytes are in the file.
    fn is_stored(self) -> bool {
        !matches!(self, Kind::Zeros | Kind::ThreadZeros)
    }
}

pub(super) enum Content<'a> {
    Code(&'a Code),
    Data(Vec<Piece>),
}

pub(super) struct Definition<'a> {
    pub symbol: Option<Cow<'a, Symbol>>,
    pub align: u64,
    pub size: u64,
    pub content: Content<'a>,
}

pub(super) struct Section<'a> {
    pub name: Cow<'a, str>,
    pub kind: Kind,
    /// The comdat that it is kept or dropped with.
    pub group: Option<&'a str>,
    pub definitions: Vec<Definition<'a>>,
}

/// A symbol for a place `offset` bytes into the definition of `target`.
pub(super) struct Alias<'a> {
    pub symbol: &'a Symbol,
    pub target: &'a str,
    pub offset: i64,
    /// `None` for a function.
    pub size: Option<u64>,
}

/// A variable that the linker finds room for.
pub(super) struct Common<'a> {
    pub symbol: &'a Symbol,
    pub align: u64,
    pub size: u64,
}

#[derive(Default)]
pub(super) struct Image<'a> {
    pub sections: Vec<Section<'a>>,
    pub commons: Vec<Common<'a>>,
    pub aliases: Vec<Alias<'a>>,
    /// The symbols that are referred to and not defined here.
    pub imports: Vec<Cow<'a, Symbol>>,
    places: FxHashMap<(Cow<'a, str>, Option<&'a str>), usize>,
}

impl<'a> Image<'a> {
    pub fn new(
        module: &'a Module,
        layout: DataLayout,
        code: &'a [Code],
    ) -> Result<Image<'a>, Unsupported> {
        if let Some(unsupported) = module.unsupported.first() {
            return Err(unsupported.clone());
        }
        let symbols = symbols_by_name(module)?;
        let mut image = Image::default();
        code.iter().for_each(|code| image.function(code, symbols.get(&*code.name).copied()));
        for constant in code.iter().flat_map(|code| &code.pool).collect::<BTreeSet<_>>() {
            image.constant(constant, layout, &symbols)?;
        }
        module.variables.keys().try_for_each(|id| image.variable(module, layout, id))?;
        image.list(module, layout, &module.constructors, ".init_array", Kind::Constructors);
        image.list(module, layout, &module.destructors, ".fini_array", Kind::Destructors);
        module.aliases.iter().try_for_each(|alias| image.alias(module, layout, alias))?;
        image.check_size(layout)?;
        image.resolve(&symbols);
        Ok(image)
    }

    /// A section that is asked to be of two kinds gets the one that suits both best.
    fn add(&mut self, name: Cow<'a, str>, kind: Kind, group: Option<&'a str>, new: Definition<'a>) {
        let place = *self.places.entry((name.clone(), group)).or_insert(self.sections.len());
        if place == self.sections.len() {
            self.sections.push(Section { name, kind, group, definitions: Vec::new() });
        }
        let section = &mut self.sections[place];
        section.kind = match (section.kind, kind) {
            (known, _) if known == kind => kind,
            (Kind::Text, _) => Kind::Text,
            (Kind::ThreadData | Kind::ThreadZeros, _) => Kind::ThreadData,
            _ => Kind::Data,
        };
        section.definitions.push(new);
    }

    /// Puts a definition of `symbol` in the section that it asks for, or else in `usual`.
    fn add_named(&mut self, symbol: &'a Symbol, usual: &'a str, kind: Kind, new: Definition<'a>) {
        let name = match (&symbol.section, &symbol.comdat) {
            (Some(own), _) => own.as_str().into(),
            (None, Some(_)) => format!("{usual}.{}", symbol.name).into(),
            (None, None) => Cow::Borrowed(usual),
        };
        let kind = match kind {
            _ if name.starts_with(".init_array") => Kind::Constructors,
            _ if name.starts_with(".fini_array") => Kind::Destructors,
            Kind::Zeros if !name.starts_with(".bss") => Kind::Data,
            Kind::ThreadZeros if !name.starts_with(".tbss") => Kind::ThreadData,
            kind => kind,
        };
        let new = Definition { symbol: Some(Cow::Borrowed(symbol)), ..new };
        self.add(name, kind, symbol.comdat.as_deref(), new);
    }

    /// With no symbol, it is a helper of ours.
    fn function(&mut self, code: &'a Code, symbol: Option<&'a Symbol>) {
        let align = symbol.and_then(|it| it.align).unwrap_or(1).max(WORD_BYTES as u64);
        let size = code.words.len() as u64 * WORD_BYTES as u64;
        let new = Definition { symbol: None, align, size, content: Content::Code(code) };
        match symbol {
            Some(symbol) => self.add_named(symbol, ".text", Kind::Text, new),
            None => self.add(".text".into(), Kind::Text, None, local(&code.name, new)),
        }
    }

    fn constant(
        &mut self,
        constant: &Bits,
        layout: DataLayout,
        taken: &FxHashMap<&str, &Symbol>,
    ) -> Result<(), Unsupported> {
        let (name, size) = (pool_name(constant), u64::from(constant.width() / 8));
        if taken.contains_key(&*name) {
            return Err(Unsupported::new(format!(
                "the name {name:?}, which the constant pool uses"
            )));
        }
        let content = Content::Data(vec![Piece::Bytes(data::bytes_of(constant, layout))]);
        let new = local(&name, Definition { symbol: None, align: size, size, content });
        self.add(format!(".rodata.cst{size}").into(), Kind::Pool(size), None, new);
        Ok(())
    }

    fn variable(
        &mut self,
        module: &'a Module,
        layout: DataLayout,
        id: VarId,
    ) -> Result<(), Unsupported> {
        let variable = &module.variables[id];
        let (symbol, owner) = (&variable.symbol, Global::Variable(id));
        // These only keep symbols from an optimizer, and we remove none.
        if matches!(&*symbol.name, "llvm.used" | "llvm.compiler.used")
            || symbol.section.as_deref() == Some("llvm.metadata")
        {
            return Ok(());
        }
        if let Some(Unsupported { feature }) = &variable.unsupported {
            return Err(Unsupported::new(format!("{feature} (@{})", symbol.name)));
        }
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        let size = layout.size(&variable.ty);
        let align = symbol.align.unwrap_or_else(|| layout.align(&variable.ty));
        if symbol.linkage == Linkage::Common && !symbol.thread_local {
            self.commons.push(Common { symbol, align, size });
            return Ok(());
        }
        let pieces = data::pieces(module, layout, owner, initializer, size)?;
        let is_zero = pieces.iter().all(|piece| matches!(piece, Piece::Zeros(_)));
        let is_relocated = pieces.iter().any(|piece| matches!(piece, Piece::Address(..)));
        let (usual, kind) = match (symbol.thread_local, variable.constant) {
            (true, _) if is_zero => (".tbss", Kind::ThreadZeros),
            (true, _) => (".tdata", Kind::ThreadData),
            (_, true) if is_relocated => (".data.rel.ro", Kind::Data),
            (_, true) => (".rodata", Kind::ReadOnly),
            _ if is_zero => (".bss", Kind::Zeros),
            _ => (".data", Kind::Data),
        };
        let content = Content::Data(pieces);
        self.add_named(symbol, usual, kind, Definition { symbol: None, align, size, content });
        Ok(())
    }

    /// The linker sorts the sections of such a list by the number in their names.
    fn list(
        &mut self,
        module: &Module,
        layout: DataLayout,
        list: &[Structor],
        name: &'a str,
        kind: Kind,
    ) {
        for &Structor { priority, function, key: _ } in list {
            let name = match priority {
                DEFAULT_PRIORITY => name.into(),
                _ => format!("{name}.{priority}").into(),
            };
            let address = Piece::Address(module.functions[function].symbol.name.clone(), 0);
            let (size, content) =
                (u64::from(layout.pointer_width / 8), Content::Data(vec![address]));
            self.add(name, kind, None, Definition { symbol: None, align: size, size, content });
        }
    }

    fn alias(
        &mut self,
        module: &'a Module,
        layout: DataLayout,
        alias: &'a llvm::Alias,
    ) -> Result<(), Unsupported> {
        let (symbol, size) = (&alias.symbol, alias.ty.as_ref().map(|ty| layout.size(ty)));
        let has_place =
            |&(target, _): &(Global, i64)| module.symbol(target).linkage != Linkage::Common;
        let (target, offset) =
            data::place(layout, &alias.target).filter(has_place).ok_or_else(|| {
                Unsupported::new(format!(
                    "an alias of what is no place in a definition (@{})",
                    symbol.name
                ))
            })?;
        self.aliases.push(Alias { symbol, target: &module.symbol(target).name, offset, size });
        Ok(())
    }

    fn check_size(&self, layout: DataLayout) -> Result<(), Unsupported> {
        let mut all: u128 =
            self.commons.iter().map(|it| u128::from(it.size) + u128::from(it.align)).sum();
        let mut stored = 0;
        for section in &self.sections {
            for definition in &section.definitions {
                let bytes = u128::from(definition.size) + u128::from(definition.align);
                // A section's start in the file is aligned too.
                stored += if section.kind.is_stored() { bytes } else { definition.align.into() };
                all += bytes;
            }
        }
        if stored > LARGEST_DATA.into() || all >> (layout.pointer_width - 1) != 0 {
            return Err(Unsupported::new(format!("an object with {all} bytes of code and data")));
        }
        Ok(())
    }

    /// Finds the imports. An alias of a function that has no code here is left undefined with it.
    fn resolve(&mut self, symbols: &FxHashMap<&str, &'a Symbol>) {
        let definitions = || self.sections.iter().flat_map(|section| &section.definitions);
        let named = definitions().filter_map(|it| it.symbol.as_deref());
        let named = named.chain(self.commons.iter().map(|it| it.symbol));
        let mut known: FxHashSet<&str> = named.map(|symbol| &*symbol.name).collect();
        self.aliases.retain(|alias| known.contains(alias.target));
        known.extend(self.aliases.iter().map(|alias| &*alias.symbol.name));
        let mut import = |name| {
            if known.insert(name) {
                let routine = || Cow::Owned(Symbol::new(name, Linkage::External));
                self.imports.push(symbols.get(name).map_or_else(routine, |&it| Cow::Borrowed(it)));
            }
        };
        for definition in definitions() {
            match &definition.content {
                Content::Code(code) => code.symbols().for_each(&mut import),
                Content::Data(pieces) => {
                    pieces.iter().filter_map(Piece::symbol).for_each(&mut import)
                }
            }
        }
    }
}

fn local<'a>(name: &str, definition: Definition<'a>) -> Definition<'a> {
    Definition { symbol: Some(Cow::Owned(Symbol::new(name, Linkage::Internal))), ..definition }
}

fn symbols_by_name(module: &Module) -> Result<FxHashMap<&str, &Symbol>, Unsupported> {
    let functions = module.functions.values().map(|it| &it.symbol);
    let variables = module.variables.values().map(|it| &it.symbol);
    let symbols = functions.chain(variables).chain(module.aliases.iter().map(|it| &it.symbol));
    let texts = |it: &'_ Symbol| {
        let mut texts =
            [Some(&*it.name), it.section.as_deref(), it.comdat.as_deref()].into_iter().flatten();
        texts.find(|text| text.contains(['\0', '\n'])).map(|text| format!("{text:?}"))
    };
    match symbols.clone().find_map(texts) {
        Some(name) => {
            Err(Unsupported::new(format!("the name {name}, with a null or a line break in it")))
        }
        None => Ok(symbols.map(|symbol| (&*symbol.name, symbol)).collect()),
    }
}
