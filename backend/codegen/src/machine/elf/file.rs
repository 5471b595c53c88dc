//! A relocatable ELF file as plain lists, and its bytes.
//!
//! This uses the `object` crate's low-level writer, since its high-level one gives a mergeable
//! section no entry size, and leaves a section's relocations out of its group.

use crate::machine::emitter::ObjectFormat;
use lockstep_ir::llvm::DataLayout;
use object::elf::{self, SectionFlags, SectionType, SymbolBind, SymbolType, SymbolVisibility};
use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endian, Endianness};

pub(super) struct File<'a> {
    format: &'a ObjectFormat,
    pub endian: Endianness,
    /// A 64-bit file has addends in its relocations, and a 32-bit one in place.
    is_wide: bool,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub groups: Vec<Group>,
}

pub(super) struct Section<'a> {
    name: &'a str,
    section_type: SectionType,
    pub flags: SectionFlags,
    align: u64,
    pub entry_size: u64,
    pub size: u64,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub offset: u64,
    pub symbol: usize,
    pub addend: i64,
    pub kind: elf::RelocationType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Section(usize),
    Common,
    Elsewhere,
}

#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub name: &'a str,
    pub binding: SymbolBind,
    pub kind: SymbolType,
    pub visibility: SymbolVisibility,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

pub(super) struct Group {
    pub symbol: usize,
    pub sections: Vec<usize>,
}

/// Where a section is in the file.
struct Placed {
    index: SectionIndex,
    name: StringId,
    offset: u64,
}

/// Where everything is in the file.
struct Plan {
    groups: Vec<Placed>,
    /// Each with its relocations, if it has any.
    sections: Vec<(Placed, Option<Placed>)>,
    /// The symbols in the file's order, which has the local ones first.
    order: Vec<(usize, Option<StringId>)>,
    indices: Vec<SymbolIndex>,
}

impl<'a> Symbol<'a> {
    /// For the start of `section`.
    pub fn local(name: &'a str, kind: SymbolType, section: usize) -> Symbol<'a> {
        let (binding, visibility, home) =
            (elf::STB_LOCAL, elf::STV_DEFAULT, Home::Section(section));
        Symbol { name, binding, kind, visibility, home, value: 0, size: 0 }
    }
}

impl Section<'_> {
    pub fn append(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.size += bytes.len() as u64;
    }

    pub fn pad_to(&mut self, size: u64) {
        self.size = size;
        if self.section_type != elf::SHT_NOBITS {
            self.bytes.resize(size as usize, 0);
        }
    }
}

impl<'a> File<'a> {
    pub fn new(format: &'a ObjectFormat, layout: DataLayout) -> File<'a> {
        let endian = if layout.big_endian { Endianness::Big } else { Endianness::Little };
        let is_wide = layout.pointer_width == 64;
        File {
            format,
            endian,
            is_wide,
            sections: Vec::new(),
            symbols: Vec::new(),
            groups: Vec::new(),
        }
    }

    pub fn add_section(
        &mut self,
        name: &'a str,
        section_type: SectionType,
        flags: SectionFlags,
        align: u64,
    ) -> &mut Section<'a> {
        let (bytes, relocations) = (Vec::new(), Vec::new());
        self.sections.push_mut(Section {
            name,
            section_type,
            flags,
            align,
            entry_size: 0,
            size: 0,
            bytes,
            relocations,
        })
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    pub fn add_section_symbol(&mut self, section: usize) -> usize {
        self.add_symbol(Symbol::local("", elf::STT_SECTION, section))
    }

    pub fn relocate(&mut self, section: usize, relocation: Relocation) {
        let section = &mut self.sections[section];
        // Code has no addends on a 32-bit target, and a reference in data is a whole word.
        if !self.is_wide && relocation.addend != 0 {
            let bytes = self.endian.write_u32(relocation.addend as u32);
            section.bytes[relocation.offset as usize..][..4].copy_from_slice(&bytes);
        }
        section.relocations.push(relocation);
    }

    pub fn write(&self) -> object::write::Result<Vec<u8>> {
        let prefix = if self.is_wide { ".rela" } else { ".rel" };
        let names: Vec<String> =
            self.sections.iter().map(|it| format!("{prefix}{}", it.name)).collect();
        let mut bytes = Vec::new();
        let mut out = Writer::new(self.endian, self.is_wide, &mut bytes);
        let plan = self.reserve(&mut out, &names)?;
        self.write_contents(&mut out, &plan)?;
        self.write_headers(&mut out, &plan);
        Ok(bytes)
    }

    /// How many of the file's sections `group` has.
    fn members(&self, group: &Group) -> usize {
        group
            .sections
            .iter()
            .map(|&it| 1 + usize::from(!self.sections[it].relocations.is_empty()))
            .sum()
    }

    fn reserve<'w>(
        &'w self,
        out: &mut Writer<'w>,
        names: &'w [String],
    ) -> object::write::Result<Plan> {
        let place = |out: &mut Writer<'w>, offset, name: &'w str| Placed {
            index: out.reserve_section_index(),
            name: out.add_section_name(name.as_bytes()),
            offset,
        };
        out.reserve_file_header();
        let (mut groups, mut sections) = (Vec::new(), Vec::new());
        for group in &self.groups {
            let offset = out.reserve_comdat(self.members(group));
            groups.push(place(out, offset, ".group"));
        }
        for (section, name) in self.sections.iter().zip(names) {
            let offset = out.reserve(section.bytes.len() as u64, section.align);
            let own = place(out, offset, section.name);
            let relocations = (!section.relocations.is_empty()).then(|| {
                let offset = out.reserve_relocations(section.relocations.len(), self.is_wide);
                place(out, offset, name)
            });
            sections.push((own, relocations));
        }
        let mut order: Vec<_> = (0..self.symbols.len()).map(|number| (number, None)).collect();
        order.sort_by_key(|&(number, _)| self.symbols[number].binding != elf::STB_LOCAL);
        let mut indices = vec![out.reserve_null_symbol_index(); order.len()];
        for (number, name) in &mut order {
            let symbol = &self.symbols[*number];
            let section =
                if let Home::Section(it) = symbol.home { Some(sections[it].0.index) } else { None };
            indices[*number] = out.reserve_symbol_index(section);
            *name = (!symbol.name.is_empty()).then(|| out.add_string(symbol.name.as_bytes()));
        }
        out.reserve_symtab_section_index();
        out.reserve_symtab();
        if out.symtab_shndx_needed() {
            out.reserve_symtab_shndx_section_index();
        }
        out.reserve_symtab_shndx();
        out.reserve_strtab_section_index();
        out.reserve_strtab()?;
        out.reserve_shstrtab_section_index();
        out.reserve_shstrtab()?;
        out.reserve_section_headers();
        Ok(Plan { groups, sections, order, indices })
    }

    fn write_contents(&self, out: &mut Writer<'_>, plan: &Plan) -> object::write::Result<()> {
        // GNU's linker heeds this flag only in a file that names its ABI.
        let retains = self.sections.iter().any(|it| it.flags.contains(elf::SHF_GNU_RETAIN));
        out.write_file_header(&FileHeader {
            os_abi: if retains { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: self.format.machine,
            e_entry: 0,
            e_flags: elf::FileFlags(self.format.flags),
        })?;
        for group in &self.groups {
            out.write_comdat_header();
            for (own, relocations) in group.sections.iter().map(|&it| &plan.sections[it]) {
                std::iter::once(own)
                    .chain(relocations)
                    .for_each(|it| out.write_comdat_entry(it.index));
            }
        }
        for section in &self.sections {
            out.write_align(section.align);
            out.write(&section.bytes);
            if !section.relocations.is_empty() {
                out.write_align_relocation();
            }
            for &Relocation { offset, symbol, addend, kind } in &section.relocations {
                let entry = Rel {
                    r_offset: offset,
                    r_sym: plan.indices[symbol].0,
                    r_type: kind,
                    r_addend: addend,
                };
                out.write_relocation(self.is_wide, &entry);
            }
        }
        out.write_null_symbol();
        for &(number, name) in &plan.order {
            let symbol = &self.symbols[number];
            out.write_symbol(&Sym {
                st_name: out.string_offset(name),
                section: if let Home::Section(it) = symbol.home {
                    Some(plan.sections[it].0.index.0)
                } else {
                    None
                },
                st_info: symbol.binding | symbol.kind,
                st_other: symbol.visibility.into(),
                st_shndx: if symbol.home == Home::Common {
                    elf::SHN_COMMON
                } else {
                    elf::SHN_UNDEF
                },
                st_value: symbol.value,
                st_size: symbol.size,
            });
        }
        out.write_symtab_shndx();
        out.write_strtab();
        out.write_shstrtab();
        Ok(())
    }

    fn write_headers(&self, out: &mut Writer<'_>, plan: &Plan) {
        let table = out.symtab_index();
        out.write_null_section_header();
        for (group, placed) in self.groups.iter().zip(&plan.groups) {
            let (symbol, members) = (plan.indices[group.symbol], self.members(group));
            out.write_comdat_section_header(placed.name, table, symbol, placed.offset, members);
        }
        for (section, (own, relocations)) in self.sections.iter().zip(&plan.sections) {
            let header = SectionHeader {
                sh_name: out.section_name_offset(Some(own.name)),
                sh_type: section.section_type,
                sh_flags: section.flags,
                sh_addr: 0,
                sh_offset: own.offset,
                sh_size: section.size,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: section.align,
                sh_entsize: section.entry_size,
            };
            out.write_section_header(&header);
            let Some(placed) = relocations else { continue };
            let (sh_type, sh_addralign, sh_entsize) =
                if self.is_wide { (elf::SHT_RELA, 8, 24) } else { (elf::SHT_REL, 4, 8) };
            out.write_section_header(&SectionHeader {
                sh_name: out.section_name_offset(Some(placed.name)),
                sh_type,
                sh_flags: elf::SHF_INFO_LINK | section.flags & elf::SHF_GROUP,
                sh_offset: placed.offset,
                sh_size: section.relocations.len() as u64 * sh_entsize,
                sh_link: table.0,
                sh_info: own.index.0,
                sh_addralign,
                sh_entsize,
                ..header
            });
        }
        let locals = self.symbols.iter().filter(|it| it.binding == elf::STB_LOCAL).count();
        out.write_symtab_section_header(1 + locals as u32);
        out.write_symtab_shndx_section_header();
        out.write_strtab_section_header();
        out.write_shstrtab_section_header();
    }
}
