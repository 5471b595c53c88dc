//! Writes an [`Image`] as a relocatable ELF file.

use super::Code;
use super::data::Piece;
use super::image::{Content, Definition, Image, Kind};
use crate::{Error, Fault, FaultKind, Target};
use lockstep_ir::llvm::{self, Linkage, Visibility};
use lockstep_ir::mir::OperandKind;
use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{BinaryFormat, Endian, Endianness, FileFlags, RelocationFlags, SectionFlags};
use object::{SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf};
use rustc_hash::FxHashMap;

struct Writer<'a> {
    file: Object<'static>,
    target: &'a Target,
    endian: Endianness,
    sections: FxHashMap<&'a str, SectionId>,
    symbols: FxHashMap<&'a str, SymbolId>,
    /// Added last, when every definition has its symbol.
    references: Vec<(SectionId, Reference<'a>)>,
}

struct Reference<'a> {
    offset: u64,
    name: &'a str,
    addend: i64,
    r_type: elf::RelocationType,
}

pub(super) fn write(image: &Image<'_>, target: &Target) -> Result<Vec<u8>, Error> {
    let format = &target.emitter.description().object;
    let endian = if target.layout().big_endian { Endianness::Big } else { Endianness::Little };
    let mut file = Object::new(BinaryFormat::Elf, format.architecture, endian);
    let e_flags = elf::FileFlags(format.flags);
    file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    let (sections, symbols) = (FxHashMap::default(), FxHashMap::default());
    let mut writer = Writer { file, target, endian, sections, symbols, references: Vec::new() };
    for definition in &image.definitions {
        writer.define(definition, image.kinds[definition.section]);
    }
    image.imports.iter().for_each(|symbol| writer.import(&symbol.name, symbol));
    for note in format.notes {
        let section = writer.section(note.name, SectionKind::ReadOnlyData);
        let flags = SectionFlags::Elf { sh_type: note.section_type, sh_flags: elf::SHF_ALLOC };
        writer.file.section_mut(section).flags = flags;
        writer.file.append_section_data(section, note.bytes, 8);
    }
    // Its presence says that the stack need not be executable.
    writer.section(".note.GNU-stack", SectionKind::Other);
    writer.finish().map_err(|error| Fault::new(FaultKind::Crash, "emit", error.to_string()).into())
}

impl<'a> Writer<'a> {
    fn section(&mut self, name: &'a str, kind: SectionKind) -> SectionId {
        *self
            .sections
            .entry(name)
            .or_insert_with(|| self.file.add_section(Vec::new(), name.into(), kind))
    }

    fn section_of_kind(&mut self, name: &'a str, kind: Kind) -> SectionId {
        let (general, list) = match kind {
            Kind::Text => (SectionKind::Text, None),
            Kind::ReadOnly => (SectionKind::ReadOnlyData, None),
            Kind::Zeros => (SectionKind::UninitializedData, None),
            Kind::Data => (SectionKind::Data, None),
            Kind::Constructors => (SectionKind::Data, Some(elf::SHT_INIT_ARRAY)),
            Kind::Destructors => (SectionKind::Data, Some(elf::SHT_FINI_ARRAY)),
        };
        let section = self.section(name, general);
        if let Some(sh_type) = list {
            let sh_flags = elf::SHF_ALLOC | elf::SHF_WRITE;
            self.file.section_mut(section).flags = SectionFlags::Elf { sh_type, sh_flags };
        }
        section
    }

    fn define(&mut self, definition: &'a Definition<'_>, kind: Kind) {
        let (size, align) = (definition.size, definition.align);
        let (section, value) = if definition.is_common() {
            (SymbolSection::Common, align)
        } else {
            let section = self.section_of_kind(definition.section, kind);
            let start = match kind {
                Kind::Zeros => self.file.append_section_bss(section, size, align),
                _ => self.append(section, &definition.content, align),
            };
            (SymbolSection::Section(section), start)
        };
        let symbol = &definition.symbol;
        let is_code = matches!(definition.content, Content::Code(_));
        let kind = if is_code { SymbolKind::Text } else { SymbolKind::Data };
        let id = self.file.add_symbol(Symbol { value, size, ..entry(symbol, kind, section) });
        self.symbols.insert(&symbol.name, id);
    }

    fn import(&mut self, name: &'a str, symbol: &llvm::Symbol) {
        let id = self.file.add_symbol(entry(symbol, SymbolKind::Unknown, SymbolSection::Undefined));
        self.symbols.insert(name, id);
    }

    fn append(&mut self, section: SectionId, content: &'a Content<'_>, align: u64) -> u64 {
        let (bytes, references) = match content {
            Content::Code(code) => self.code(code),
            Content::Data(pieces) => self.data(pieces),
        };
        let start = self.file.append_section_data(section, &bytes, align);
        let placed = |it: Reference<'a>| (section, Reference { offset: start + it.offset, ..it });
        self.references.extend(references.into_iter().map(placed));
        start
    }

    fn code(&self, code: &'a Code) -> (Vec<u8>, Vec<Reference<'a>>) {
        let (mut bytes, mut references) = (Vec::with_capacity(4 * code.words.len()), Vec::new());
        for word in &code.words {
            if let Some(r_type) = word.format.relocation {
                let field =
                    word.fields().find(|(field, _)| matches!(field.kind, OperandKind::Symbol));
                let symbol =
                    &code.symbols[field.expect("a relocated word has a symbol").1 as usize];
                let (offset, addend) = (bytes.len() as u64, symbol.offset);
                references.push(Reference { offset, name: &symbol.name, addend, r_type });
            }
            bytes.extend(self.endian.write_u32(word.encode()));
        }
        (bytes, references)
    }

    fn data(&self, pieces: &'a [Piece]) -> (Vec<u8>, Vec<Reference<'a>>) {
        let format = &self.target.emitter.description().object;
        let (mut bytes, mut references) = (Vec::new(), Vec::new());
        for piece in pieces {
            let offset = bytes.len() as u64;
            let mut refer = |name, addend, r_type, width: u32| {
                references.push(Reference { offset, name, addend, r_type });
                u64::from(width / 8)
            };
            let zeros = match piece {
                Piece::Bytes(own) => {
                    bytes.extend_from_slice(own);
                    0
                }
                Piece::Zeros(count) => *count,
                Piece::Address(name, addend) => {
                    refer(&**name, *addend, format.absolute, self.target.layout().pointer_width)
                }
                Piece::Distance(name, addend) => refer(&**name, *addend, format.relative, 32),
            };
            bytes.resize(bytes.len() + zeros as usize, 0);
        }
        (bytes, references)
    }

    fn finish(mut self) -> object::write::Result<Vec<u8>> {
        let addends_in_place = self.target.layout().pointer_width == 32;
        for (section, Reference { offset, name, mut addend, r_type }) in
            std::mem::take(&mut self.references)
        {
            if !self.symbols.contains_key(name) {
                self.import(name, &llvm::Symbol::new(name, Linkage::External));
            }
            // Code has no addends on such a target, and a reference in data is a whole word.
            if addends_in_place && addend != 0 {
                let bytes = self.endian.write_u32(std::mem::take(&mut addend) as u32);
                self.file.section_mut(section).data_mut()[offset as usize..][..4]
                    .copy_from_slice(&bytes);
            }
            let (symbol, flags) = (self.symbols[name], RelocationFlags::Elf { r_type });
            self.file.add_relocation(section, Relocation { offset, symbol, addend, flags })?;
        }
        self.file.write()
    }
}

fn entry(symbol: &llvm::Symbol, kind: SymbolKind, section: SymbolSection) -> Symbol {
    let is_local = symbol.is_internal() && section != SymbolSection::Undefined;
    let weak = matches!(symbol.linkage, Linkage::Weak | Linkage::ExternWeak);
    let binding = match (is_local, weak) {
        (true, _) => elf::STB_LOCAL,
        (_, true) => elf::STB_WEAK,
        _ => elf::STB_GLOBAL,
    };
    let st_type = match kind {
        SymbolKind::Text => elf::STT_FUNC,
        SymbolKind::Data => elf::STT_OBJECT,
        _ => elf::STT_NOTYPE,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    Symbol {
        name: symbol.name.as_bytes().into(),
        value: 0,
        size: 0,
        kind,
        scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak,
        section,
        flags: SymbolFlags::Elf { st_info: binding | st_type, st_other: visibility.into() },
    }
}
