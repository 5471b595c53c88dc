//! What goes into an object, and in which section: the part that ELF and assembly text share.

use super::Code;
use super::ObjectTarget;
use super::data::{self, Piece};
use super::exceptions::{reference_name, table_name};
use super::sections::{self, Kind, Type};
use super::word::{WORD_BYTES, pool_name};
use crate::requests::{self, GUARD, GUARD_FAILURE};
use lockstep_ir::llvm::{
    self, DataLayout, Global, Linkage, Marker, Module, Structor, Symbol, VarId,
};
use lockstep_ir::{Bits, Unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// The most bytes of data and padding that an object may hold, zero-filled sections aside.
const LARGEST_DATA: u64 = 1 << 29;
const DEFAULT_PRIORITY: u32 = 65_535;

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
    /// Whether it must not be joined with another of its name, or have what the name implies.
    pub is_apart: bool,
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
    places: FxHashMap<SectionKey<'a>, usize>,
}

/// A section's name, its group, and its kind if that keeps it apart.
type SectionKey<'a> = (Cow<'a, str>, Option<&'a str>, Option<Kind>);

impl<'a> Image<'a> {
    pub fn new(
        module: &'a Module,
        target: &ObjectTarget,
        code: &'a [Code],
    ) -> Result<Image<'a>, Unsupported> {
        if let Some(unsupported) = module.unsupported.first() {
            return Err(unsupported.clone());
        }
        let (symbols, layout) = (symbols_by_name(module)?, target.layout);
        let properties = requests::check_flags(target.system, &module.markers)?;
        check_guard(target, code, &symbols)?;
        let mut image = Image::default();
        let functions: FxHashMap<&str, _> =
            module.functions.values().map(|it| (&*it.symbol.name, it)).collect();
        code.iter()
            .try_for_each(|code| image.function(code, functions.get(&*code.name).copied()))?;
        for constant in code.iter().flat_map(|code| &code.pool).collect::<BTreeSet<_>>() {
            image.constant(constant, layout, &symbols)?;
        }
        let references =
            code.iter().flat_map(|code| &code.exceptions).flat_map(|it| it.references());
        for name in references.collect::<BTreeSet<_>>() {
            let (size, content) = (
                u64::from(layout.pointer_width / 8),
                Content::Data(vec![Piece::Address(name.clone(), 0)]),
            );
            let new = own(
                &reference_name(name),
                &symbols,
                Definition { symbol: None, align: size, size, content },
            )?;
            image.add(".data.rel.ro".into(), Kind::DATA, None, new)?;
        }
        for code in code {
            image.exception_table(code, &symbols)?;
        }
        module.variables.keys().try_for_each(|id| image.variable(module, target, id))?;
        image.list(module, layout, &module.constructors, ".init_array", Kind::CONSTRUCTORS)?;
        image.list(module, layout, &module.destructors, ".fini_array", Kind::DESTRUCTORS)?;
        module.aliases.iter().try_for_each(|alias| image.alias(module, layout, alias))?;
        if properties != 0 {
            image.property_note(properties)?;
        }
        image.check_size(layout)?;
        image.resolve(&symbols);
        let aliases = image.aliases.iter().map(|alias| alias.symbol);
        image.imports.iter().map(|it| &**it).chain(aliases).try_for_each(check_markers)?;
        Ok(image)
    }

    /// A section that is asked to be of two kinds gets the flags of both.
    fn add(
        &mut self,
        name: Cow<'a, str>,
        kind: Kind,
        group: Option<&'a str>,
        new: Definition<'a>,
    ) -> Result<(), Unsupported> {
        let is_apart = kind.is_retained
            || sections::implied_by(&name)
                .is_some_and(|implied| implied != Kind { entry_size: None, ..kind })
            || kind.entry_size.is_none() && name.starts_with(".rodata.cst");
        let key = (name.clone(), group, is_apart.then_some(kind));
        let place = *self.places.entry(key).or_insert(self.sections.len());
        if place == self.sections.len() {
            self.sections.push(Section { name, kind, group, is_apart, definitions: Vec::new() });
        }
        let section = &mut self.sections[place];
        if section.kind.is_thread_local != kind.is_thread_local {
            let name = &section.name;
            return Err(Unsupported::new(format!(
                "thread-local and other contents in the section {name:?}"
            )));
        }
        section.kind = section.kind.with(kind);
        section.definitions.push(new);
        Ok(())
    }

    /// Puts a definition of `symbol` in the section that it asks for, or else in the one that a
    /// pragma gives for its kind, or else in `usual`.
    fn add_named(
        &mut self,
        symbol: &'a Symbol,
        (usual, pragma): (&'a str, Option<&'a str>),
        mut kind: Kind,
        new: Definition<'a>,
    ) -> Result<(), Unsupported> {
        let own = symbol.section.as_deref().filter(|name| !name.is_empty());
        let is_retained = symbol.markers.has(Marker::USED);
        let name = match own.or(pragma.filter(|name| !name.is_empty())) {
            Some(name) => {
                let is_zero = matches!(&new.content, Content::Data(pieces) if are_zeros(pieces));
                // Other objects may have data in a section of this name, unless it is one for zeros.
                kind.ty = if own.is_some() { Type::Bits } else { kind.ty };
                kind = sections::named(name, &symbol.name, kind, is_zero)?;
                name.into()
            }
            None if symbol.comdat.is_some() || is_retained => {
                format!("{usual}.{}", symbol.name).into()
            }
            None => Cow::Borrowed(usual),
        };
        let new = Definition { symbol: Some(Cow::Borrowed(symbol)), ..new };
        self.add(name, Kind { is_retained, ..kind }, symbol.comdat.as_deref(), new)
    }

    /// With no source, it is a helper of ours.
    fn function(
        &mut self,
        code: &'a Code,
        source: Option<&'a llvm::Function>,
    ) -> Result<(), Unsupported> {
        let align = source.and_then(|it| it.symbol.align).unwrap_or(1).max(WORD_BYTES as u64);
        let size = code.words.len() as u64 * WORD_BYTES as u64;
        let new = Definition { symbol: None, align, size, content: Content::Code(code) };
        let Some(llvm::Function { symbol, signature, .. }) = source else {
            return self.add(".text".into(), Kind::TEXT, None, local(&code.name, new));
        };
        let pragma = signature.markers.get("implicit-section-name");
        self.add_named(symbol, (".text", pragma), Kind::TEXT, new)
    }

    /// It has a section of its own if its function may be dropped with a comdat.
    fn exception_table(
        &mut self,
        code: &Code,
        symbols: &FxHashMap<&str, &'a Symbol>,
    ) -> Result<(), Unsupported> {
        let Some((pieces, size)) = code.exceptions.as_ref().map(|it| it.pieces()) else {
            return Ok(());
        };
        let table = Definition { symbol: None, align: 4, size, content: Content::Data(pieces) };
        let group = symbols.get(&*code.name).and_then(|it| it.comdat.as_deref());
        let section = group.map_or(".gcc_except_table".into(), |_| {
            format!(".gcc_except_table.{}", code.name).into()
        });
        self.add(section, Kind::READ_ONLY, group, own(&table_name(&code.name), symbols, table)?)
    }

    /// Tells the linker which kinds of branch protection all the code here suits.
    fn property_note(&mut self, features: u32) -> Result<(), Unsupported> {
        let (name, kind) = (u32::from_le_bytes(*b"GNU\0"), object::elf::NT_GNU_PROPERTY_TYPE_0.0);
        let property = object::elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND.0;
        let bytes = [4, 16, kind, name, property, 4, features, 0].map(u32::to_le_bytes).concat();
        let (size, content) = (bytes.len() as u64, Content::Data(vec![Piece::Bytes(bytes)]));
        let note = Definition { symbol: None, align: 8, size, content };
        self.add(".note.gnu.property".into(), Kind::NOTE, None, note)
    }

    fn constant(
        &mut self,
        constant: &Bits,
        layout: DataLayout,
        taken: &FxHashMap<&str, &Symbol>,
    ) -> Result<(), Unsupported> {
        let (name, size) = (pool_name(constant), u64::from(constant.width() / 8));
        let content = Content::Data(vec![Piece::Bytes(data::bytes_of(
            &planted!(
                "pool-bit-flipped",
                constant ^ &Bits::new(constant.width(), 16),
                constant.clone()
            ),
            layout,
        ))]);
        let new = own(&name, taken, Definition { symbol: None, align: size, size, content })?;
        let kind = Kind { entry_size: Some(size), ..Kind::READ_ONLY };
        self.add(format!(".rodata.cst{size}").into(), kind, None, new)
    }

    fn variable(
        &mut self,
        module: &'a Module,
        target: &ObjectTarget,
        id: VarId,
    ) -> Result<(), Unsupported> {
        let (variable, layout) = (&module.variables[id], target.layout);
        let (symbol, owner) = (&variable.symbol, Global::Variable(id));
        // It holds notes for tools that read IR.
        if symbol.section.as_deref() == Some("llvm.metadata") {
            return Ok(());
        }
        if let Some(Unsupported { feature }) = &variable.unsupported {
            return Err(Unsupported::new(format!("{feature} (@{})", symbol.name)));
        }
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        check_markers(symbol)?;
        if symbol.thread_local {
            requests::check_thread_local(target.system, module.triple.as_deref(), &symbol.name)?;
        }
        let size = layout.size(&variable.ty);
        let align = symbol.align.unwrap_or_else(|| layout.align(&variable.ty));
        if symbol.linkage == Linkage::Common && !symbol.thread_local {
            self.commons.push(Common { symbol, align, size });
            return Ok(());
        }
        let big_endian = planted!("data-byte-order", !layout.big_endian, layout.big_endian);
        let pieces =
            data::pieces(module, DataLayout { big_endian, ..layout }, owner, initializer, size)?;
        let is_zero = are_zeros(&pieces);
        let is_relocated = pieces.iter().any(|piece| matches!(piece, Piece::Address(..)));
        let pragma = |name| symbol.markers.get(name);
        let (names, kind) = match (symbol.thread_local, variable.constant) {
            (true, _) if is_zero => ((".tbss", None), Kind::THREAD_ZEROS),
            (true, _) => ((".tdata", None), Kind::THREAD_DATA),
            (_, true) if is_relocated => ((".data.rel.ro", pragma("relro-section")), Kind::DATA),
            (_, true) => ((".rodata", pragma("rodata-section")), Kind::READ_ONLY),
            _ if is_zero => ((".bss", pragma("bss-section")), Kind::ZEROS),
            _ => ((".data", pragma("data-section")), Kind::DATA),
        };
        let content = Content::Data(pieces);
        self.add_named(symbol, names, kind, Definition { symbol: None, align, size, content })
    }

    /// The linker sorts the sections of such a list by the number in their names.
    fn list(
        &mut self,
        module: &'a Module,
        layout: DataLayout,
        list: &[Structor],
        name: &'a str,
        kind: Kind,
    ) -> Result<(), Unsupported> {
        for &Structor { priority, function, key } in list {
            let is_defined = |key| match key {
                Global::Function(id) => module.functions[id].body.is_some(),
                Global::Variable(id) => module.variables[id].initializer.is_some(),
            };
            // The object that defines the key has the entry too.
            if !key.is_none_or(is_defined) {
                continue;
            }
            let group = key.map(|key| module.symbol(key)).and_then(|key| {
                key.comdat.as_deref().or((!key.is_internal()).then_some(&*key.name))
            });
            let name = match priority {
                DEFAULT_PRIORITY => name.into(),
                _ => format!("{name}.{priority}").into(),
            };
            let address = Piece::Address(module.functions[function].symbol.name.clone(), 0);
            let (size, content) =
                (u64::from(layout.pointer_width / 8), Content::Data(vec![address]));
            self.add(name, kind, group, Definition { symbol: None, align: size, size, content })?;
        }
        Ok(())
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
                stored +=
                    if section.kind.ty != Type::Zeros { bytes } else { definition.align.into() };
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

fn are_zeros(pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| matches!(piece, Piece::Zeros(_)))
}

fn check_markers(symbol: &Symbol) -> Result<(), Unsupported> {
    requests::check_symbol(&symbol.markers)
        .map_err(|it| Unsupported::new(format!("{} (@{})", it.feature, symbol.name)))
}

/// The stack protector reaches its two symbols as it would those of a library.
fn check_guard(
    target: &ObjectTarget,
    code: &[Code],
    symbols: &FxHashMap<&str, &Symbol>,
) -> Result<(), Unsupported> {
    let has_table = target.description.global_pointer.is_some();
    let is_other = |it: &&&Symbol| it.thread_local || has_table && it.is_internal();
    let mut own = [GUARD, GUARD_FAILURE].into_iter().filter_map(|name| symbols.get(name));
    own.find(is_other).filter(|_| code.iter().any(|code| code.is_protected)).map_or(Ok(()), |it| {
        Err(Unsupported::new(format!(
            "a stack protector with an internal or thread-local @{}",
            it.name
        )))
    })
}

fn local<'a>(name: &str, definition: Definition<'a>) -> Definition<'a> {
    Definition { symbol: Some(Cow::Owned(Symbol::new(name, Linkage::Internal))), ..definition }
}

/// A definition that the module did not ask for.
fn own<'a>(
    name: &str,
    taken: &FxHashMap<&str, &Symbol>,
    definition: Definition<'a>,
) -> Result<Definition<'a>, Unsupported> {
    match taken.contains_key(name) {
        true => Err(Unsupported::new(format!(
            "the name {name:?}, which the constant pool or an exception table uses"
        ))),
        false => Ok(local(name, definition)),
    }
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
