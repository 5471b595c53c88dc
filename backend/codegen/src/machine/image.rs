//! What goes into an object, and in which section: the part that ELF and assembly text share.

use super::Code;
use super::data::{self, Piece};
use super::word::WORD_BYTES;
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{DataLayout, Global, Linkage, Module, Symbol, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The most bytes of data and padding that an object may hold, zero-filled sections aside.
const LARGEST_DATA: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    ReadOnly,
    Data,
    Zeros,
    Constructors,
    Destructors,
}

pub(super) enum Content<'a> {
    Code(&'a Code),
    Data(Vec<Piece>),
}

pub(super) struct Definition<'a> {
    pub symbol: Cow<'a, Symbol>,
    pub section: &'a str,
    pub align: u64,
    pub size: u64,
    pub content: Content<'a>,
}

impl Definition<'_> {
    /// Whether the linker finds room for it, so that it is in no section.
    pub fn is_common(&self) -> bool {
        self.symbol.linkage == Linkage::Common
    }
}

pub(super) struct Image<'a> {
    pub definitions: Vec<Definition<'a>>,
    pub kinds: FxHashMap<&'a str, Kind>,
    /// The module's symbols that are referred to and not defined here.
    pub imports: Vec<&'a Symbol>,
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
        let functions = module.functions.values().map(|function| &function.symbol);
        let symbols: Vec<&Symbol> =
            functions.chain(module.variables.values().map(|it| &it.symbol)).collect();
        let texts =
            symbols.iter().flat_map(|it| [Some(&*it.name), it.section.as_deref()]).flatten();
        if let Some(name) = texts.into_iter().find(|name| name.contains(['\0', '\n'])) {
            return Err(Unsupported::new(format!(
                "the name {name:?}, with a null or a line break in it"
            )));
        }
        let by_name: FxHashMap<&str, &Symbol> = symbols.iter().map(|&it| (&*it.name, it)).collect();
        let mut image =
            Image { definitions: Vec::new(), kinds: FxHashMap::default(), imports: Vec::new() };
        for code in code {
            let helper = || Cow::Owned(Symbol::new(&code.name, Linkage::Internal));
            let symbol = by_name.get(&*code.name).map_or_else(helper, |&it| Cow::Borrowed(it));
            let section =
                by_name.get(&*code.name).and_then(|it| it.section.as_deref()).unwrap_or(".text");
            let align = symbol.align.unwrap_or(1).max(WORD_BYTES as u64);
            let (size, content) =
                (code.words.len() as u64 * WORD_BYTES as u64, Content::Code(code));
            image.add(Definition { symbol, section, align, size, content }, Kind::Text);
        }
        module.variables.keys().try_for_each(|id| image.variable(module, layout, id))?;
        image.check_size(layout)?;
        image.find_imports(symbols);
        Ok(image)
    }

    /// A section that is asked to be of two kinds gets the one that suits both best.
    fn add(&mut self, definition: Definition<'a>, kind: Kind) {
        let known = self.kinds.entry(definition.section).or_insert(kind);
        if *known != kind && *known != Kind::Text {
            *known = Kind::Data;
        }
        self.definitions.push(definition);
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
        let pieces = data::pieces(module, layout, owner, initializer, size)?;
        let is_zero = pieces.iter().all(|piece| matches!(piece, Piece::Zeros(_)));
        let is_relocated = pieces.iter().any(|piece| matches!(piece, Piece::Address(..)));
        let (section, kind) = match variable.constant {
            true if is_relocated => (".data.rel.ro", Kind::Data),
            true => (".rodata", Kind::ReadOnly),
            false if is_zero => (".bss", Kind::Zeros),
            false => (".data", Kind::Data),
        };
        let section = symbol.section.as_deref().unwrap_or(section);
        let kind = match kind {
            _ if section.starts_with(".init_array") => Kind::Constructors,
            _ if section.starts_with(".fini_array") => Kind::Destructors,
            Kind::Zeros if !section.starts_with(".bss") => Kind::Data,
            kind => kind,
        };
        let align = symbol.align.unwrap_or_else(|| layout.align(&variable.ty));
        let (symbol, content) = (Cow::Borrowed(symbol), Content::Data(pieces));
        self.add(Definition { symbol, section, align, size, content }, kind);
        Ok(())
    }

    fn check_size(&self, layout: DataLayout) -> Result<(), Unsupported> {
        let (mut stored, mut all) = (0, 0);
        for definition in &self.definitions {
            let bytes = u128::from(definition.size) + u128::from(definition.align);
            let is_stored = self.kinds[definition.section] != Kind::Zeros;
            // A section's start in the file is aligned too.
            stored += if is_stored { bytes } else { definition.align.into() };
            all += bytes;
        }
        if stored > LARGEST_DATA.into() || all >> (layout.pointer_width - 1) != 0 {
            return Err(Unsupported::new(format!("an object with {all} bytes of code and data")));
        }
        Ok(())
    }

    fn find_imports(&mut self, mut symbols: Vec<&'a Symbol>) {
        let mut wanted: FxHashSet<&str> = FxHashSet::default();
        for definition in &self.definitions {
            match &definition.content {
                Content::Code(code) => wanted.extend(code.symbols()),
                Content::Data(pieces) => {
                    wanted.extend(pieces.iter().filter_map(|piece| match piece {
                        Piece::Address(name, _) | Piece::Distance(name, _) => Some(&**name),
                        _ => None,
                    }))
                }
            }
        }
        for symbol in self.definitions.iter().map(|definition| &definition.symbol) {
            wanted.remove(&*symbol.name);
        }
        symbols.retain(|symbol| wanted.contains(&*symbol.name));
        self.imports = symbols;
    }
}
