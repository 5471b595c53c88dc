//! Turns an [`Image`] into the sections, symbols and relocations of a relocatable ELF file.

mod file;

use super::ObjectTarget;
use super::data::Piece;
use super::image::{Content, Image, Section};
use super::sections::{Kind, Type};
use super::word::{Purpose, Word};
use super::{Code, unwind};
use crate::{Error, Fault, FaultKind};
use file::{File, Group, Home, Relocation};
use lockstep_ir::llvm::{self, Linkage, Visibility};
use object::elf::{self, SectionFlags, SectionType, SymbolType};

use rustc_hash::FxHashMap;

/// A function's bytes.
#[derive(Clone)]
pub(super) struct Encoded {
    bytes: Vec<u8>,
    /// For each word that the linker completes: its offset, and its index in the code's symbols.
    references: Vec<(u32, elf::RelocationType, u32)>,
    /// The offsets at which instructions give way to data, and data to instructions.
    changes: Vec<u32>,
}

impl Encoded {
    pub fn new(words: &[Word], big_endian: bool) -> Encoded {
        let in_order = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        let (mut bytes, mut references) = (Vec::with_capacity(4 * words.len()), Vec::new());
        let mut changes = Vec::new();
        for word in words {
            if (word.purpose == Purpose::Data) == changes.len().is_multiple_of(2) {
                changes.push(bytes.len() as u32);
            }
            if let Some((kind, symbol)) = word.row.relocation.zip(word.symbol()) {
                references.push((bytes.len() as u32, kind, symbol as u32));
            }
            bytes.extend(in_order(word.encode()));
        }
        Encoded { bytes, references, changes }
    }
}

struct Builder<'a> {
    file: File<'a>,
    target: &'a ObjectTarget,
    symbols: FxHashMap<&'a str, usize>,
    /// Resolved last, when every name has its symbol: the section, and a relocation with no symbol yet.
    references: Vec<(usize, &'a str, Relocation)>,
    /// Each with the symbol of its section, and its offset there.
    functions: Vec<(&'a Code, usize, u64)>,
}

pub(super) fn write(image: &Image<'_>, target: &ObjectTarget) -> Result<Vec<u8>, Error> {
    let format = &target.description.object;
    let mut builder = Builder {
        file: File::new(format, target.layout),
        target,
        symbols: FxHashMap::default(),
        references: Vec::new(),
        functions: Vec::new(),
    };
    image.sections.iter().for_each(|section| builder.section(section));
    builder.other_symbols(image);
    builder.groups(image);
    for (section, name, relocation) in std::mem::take(&mut builder.references) {
        builder.file.relocate(section, Relocation { symbol: builder.symbols[name], ..relocation });
    }
    let failure = |error: String| Fault::new(FaultKind::Crash, "emit", error);
    builder.unwind_tables().map_err(|error| failure(error.to_string()))?;
    for note in format.notes {
        builder
            .file
            .add_section(note.name, note.section_type, elf::SHF_ALLOC, 8)
            .append(note.bytes);
    }
    // Its presence says that the stack need not be executable.
    builder.file.add_section(".note.GNU-stack", elf::SHT_PROGBITS, SectionFlags(0), 1);
    Ok(builder.file.write().map_err(|error| failure(error.to_string()))?)
}

fn attributes(kind: Kind) -> (SectionType, SectionFlags) {
    let section_type = match kind.ty {
        Type::Bits => elf::SHT_PROGBITS,
        Type::Zeros => elf::SHT_NOBITS,
        Type::Note => elf::SHT_NOTE,
        Type::Constructors => elf::SHT_INIT_ARRAY,
        Type::Destructors => elf::SHT_FINI_ARRAY,
        Type::EarlyConstructors => elf::SHT_PREINIT_ARRAY,
    };
    let flags = [
        (elf::SHF_WRITE, kind.is_writable),
        (elf::SHF_EXECINSTR, kind.is_code),
        (elf::SHF_MERGE, kind.entry_size.is_some()),
        (elf::SHF_TLS, kind.is_thread_local),
        (elf::SHF_GNU_RETAIN, kind.is_retained),
    ];
    let set = flags.into_iter().filter(|&(_, is_set)| is_set);
    (section_type, set.fold(elf::SHF_ALLOC, |all, (flag, _)| all | flag))
}

impl<'a> Builder<'a> {
    /// The image's sections come first in the file, in their order.
    fn section(&mut self, section: &'a Section<'_>) {
        let (index, (section_type, flags)) = (self.file.sections.len(), attributes(section.kind));
        let align = section.definitions.iter().fold(1, |align, it| it.align.max(align));
        let added = self.file.add_section(&section.name, section_type, flags, align);
        added.entry_size = section.kind.entry_size.unwrap_or(0);
        let (mut own_symbol, mut mapping) = (None, None);
        let is_mapped = section.kind.is_code && self.target.description.object.has_mapping_symbols;
        for definition in &section.definitions {
            let start = self.file.sections[index].size.next_multiple_of(definition.align);
            self.file.sections[index].pad_to(start);
            if is_mapped {
                self.map(index, &definition.content, &mut mapping);
            }
            let kind = match &definition.content {
                Content::Code(code) => {
                    self.code(index, code);
                    let base =
                        *own_symbol.get_or_insert_with(|| self.file.add_section_symbol(index));
                    self.functions.push((code, base, start));
                    elf::STT_FUNC
                }
                Content::Data(pieces) => {
                    pieces.iter().for_each(|piece| self.piece(index, piece));
                    elf::STT_OBJECT
                }
            };
            if let Some(symbol) = &definition.symbol {
                self.symbol(symbol, kind, Home::Section(index), start, definition.size);
            }
        }
    }

    /// Adds the mapping symbols for what is about to be appended. `last` is the one in force.
    fn map(&mut self, section: usize, content: &Content<'_>, last: &mut Option<&'static str>) {
        let (names, changes) = match content {
            Content::Code(code) => (["$x", "$d"], &code.encoded.changes[..]),
            Content::Data(_) => (["$d", "$x"], &[][..]),
        };
        let start = self.file.sections[section].size;
        for (&offset, name) in [0].iter().chain(changes).zip(names.into_iter().cycle()) {
            if last.replace(name) != Some(name) {
                let symbol = file::Symbol::local(name, elf::STT_NOTYPE, section);
                self.file.add_symbol(file::Symbol { value: start + u64::from(offset), ..symbol });
            }
        }
    }

    fn refer(&mut self, section: usize, name: &'a str, addend: i64, kind: elf::RelocationType) {
        let offset = self.file.sections[section].size;
        self.references.push((section, name, Relocation { offset, symbol: 0, addend, kind }));
    }

    fn code(&mut self, section: usize, code: &'a Code) {
        let start = self.file.sections[section].size;
        for &(offset, kind, symbol) in &code.encoded.references {
            let (offset, symbol) = (start + u64::from(offset), &code.symbols[symbol as usize]);
            let relocation = Relocation {
                offset,
                symbol: 0,
                addend: planted!("addend-off-by-eight", symbol.offset + 8, symbol.offset),
                kind,
            };
            self.references.push((section, &symbol.name, relocation));
        }
        self.file.sections[section].append(&code.encoded.bytes);
    }

    fn piece(&mut self, section: usize, piece: &'a Piece) {
        let format = &self.target.description.object;
        let zeros = match piece {
            Piece::Bytes(bytes) => return self.file.sections[section].append(bytes),
            Piece::Zeros(count) => *count,
            Piece::Address(name, addend) => {
                self.refer(section, name, *addend, format.absolute);
                u64::from(self.target.layout.pointer_width / 8)
            }
            Piece::Distance(name, addend) => {
                self.refer(section, name, *addend, format.relative);
                4
            }
        };
        let section = &mut self.file.sections[section];
        section.pad_to(section.size + zeros);
    }

    fn symbol(
        &mut self,
        symbol: &'a llvm::Symbol,
        kind: SymbolType,
        home: Home,
        value: u64,
        size: u64,
    ) {
        let binding = match symbol.linkage {
            _ if symbol.is_internal() && home != Home::Elsewhere => elf::STB_LOCAL,
            Linkage::Weak | Linkage::ExternWeak => elf::STB_WEAK,
            Linkage::Common if home != Home::Common => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let (name, kind) = (&*symbol.name, if symbol.thread_local { elf::STT_TLS } else { kind });
        let entry = file::Symbol { name, binding, kind, visibility, home, value, size };
        self.symbols.insert(name, self.file.add_symbol(entry));
    }

    fn other_symbols(&mut self, image: &'a Image<'_>) {
        for common in &image.commons {
            self.symbol(common.symbol, elf::STT_OBJECT, Home::Common, common.align, common.size);
        }
        for alias in &image.aliases {
            let file::Symbol { home, value, size, .. } =
                self.file.symbols[self.symbols[alias.target]];
            let kind = if alias.size.is_some() { elf::STT_OBJECT } else { elf::STT_FUNC };
            let value = value.wrapping_add_signed(alias.offset);
            self.symbol(alias.symbol, kind, home, value, alias.size.unwrap_or(size));
        }
        for import in &image.imports {
            self.symbol(import, elf::STT_NOTYPE, Home::Elsewhere, 0, 0);
        }
    }

    /// A group is known by a symbol, which is a local one if nothing has its name.
    fn groups(&mut self, image: &'a Image<'_>) {
        let mut numbers = FxHashMap::default();
        for (index, section) in image.sections.iter().enumerate() {
            let Some(name) = section.group else { continue };
            let number = *numbers.entry(name).or_insert_with(|| {
                let local =
                    || self.file.add_symbol(file::Symbol::local(name, elf::STT_NOTYPE, index));
                let symbol = self.symbols.get(name).copied().unwrap_or_else(local);
                self.file.groups.push(Group { symbol, sections: Vec::new() });
                self.file.groups.len() - 1
            });
            self.file.groups[number].sections.push(index);
            self.file.sections[index].flags |= elf::SHF_GROUP;
        }
    }

    /// An entry names its function by the section, since another object may replace the symbol.
    fn unwind_tables(&mut self) -> gimli::write::Result<()> {
        if self.functions.is_empty() {
            return Ok(());
        }
        let (layout, target) = (self.target.layout, self.target.description);
        let tables =
            unwind::section(self.functions.iter().map(|&(code, ..)| code), layout, target)?;
        let (index, align) = (self.file.sections.len(), u64::from(layout.pointer_width / 8));
        let section = self.file.add_section(".eh_frame", elf::SHT_PROGBITS, elf::SHF_ALLOC, align);
        section.append(tables.bytes.slice());
        for &(to, offset) in &tables.distances {
            let named = || (self.symbols[&*tables.names[to - self.functions.len()]], 0);
            let (symbol, start) = self.functions.get(to).map_or_else(named, |it| (it.1, it.2));
            let (addend, kind) = (start as i64, target.object.relative);
            self.file.relocate(index, Relocation { offset, symbol, addend, kind });
        }
        Ok(())
    }
}
