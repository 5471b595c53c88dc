//! An object file as the prover reads it: sections that are not yet placed, symbols and relocations.

use super::division::Division;
use lockstep_ir::llvm::{DataLayout, Module};
use lockstep_platform::loader::{is_preemptible, name_in_object};
use object::elf::{self, RelocationType};
use object::read::elf::SectionHeader;
use object::{
    File, Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, SectionIndex, SymbolKind, SymbolSection,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(super) struct Object<'a> {
    pub layout: DataLayout,
    /// Both by their indices.
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    named: FxHashMap<&'a str, usize>,
    /// Our own routines that have been proved to divide, by name.
    pub helpers: FxHashMap<String, Division>,
    /// What the module says of the symbols that it names.
    declared: FxHashMap<&'a str, Declared>,
}

#[derive(Default)]
pub(super) struct Section<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub align: u64,
    /// Whether its bytes are the same in every run.
    pub is_constant: bool,
    pub is_code: bool,
    is_thread_local: bool,
    merging: Option<Merging>,
    /// By offset.
    pub relocations: Vec<Relocation>,
}

/// A linker places each piece of such a section by itself.
#[derive(Clone, Copy)]
struct Merging {
    entry: u64,
    has_strings: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub offset: u64,
    pub kind: RelocationType,
    pub symbol: usize,
    /// With what the bytes themselves hold, on MIPS. `None` if that cannot be told.
    pub addend: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Symbol<'a> {
    pub name: &'a str,
    /// Its section and its offset there, and its size.
    pub definition: Option<(usize, u64)>,
    pub size: u64,
    /// Whether every reference to it leads to that definition.
    pub is_final: bool,
    pub is_local: bool,
    pub is_section: bool,
    pub is_thread_local: bool,
    /// What any definition of it is aligned to.
    pub align: u64,
}

#[derive(Clone, Copy)]
struct Declared {
    align: u64,
    is_preemptible: bool,
    is_thread_local: bool,
}

impl<'a> Object<'a> {
    pub fn new(
        file: &File<'a>,
        module: &'a Module,
        layout: DataLayout,
    ) -> object::Result<Object<'a>> {
        let variables = module.variables.values().map(|it| (&it.symbol, layout.align(&it.ty)));
        let functions = module.functions.values().map(|it| (&it.symbol, 1));
        let all = variables.chain(functions).chain(module.aliases.iter().map(|it| (&it.symbol, 1)));
        let declared = all.map(|(symbol, usual)| {
            let (align, is_thread_local) = (symbol.align.unwrap_or(usual), symbol.thread_local);
            (
                name_in_object(symbol),
                Declared { align, is_preemptible: is_preemptible(symbol), is_thread_local },
            )
        });
        let (sections, symbols) = (vec![Section::default()], vec![Symbol::default()]);
        let mut object = Object {
            layout,
            sections,
            symbols,
            named: FxHashMap::default(),
            helpers: FxHashMap::default(),
            declared: declared.collect(),
        };
        file.sections().try_for_each(|it| object.add_section(file, &it))?;
        let grouped = Vec::from_iter(file.sections().map(|it| flags(&it).contains(elf::SHF_GROUP)));
        for symbol in file.symbols() {
            let (name, section) = (symbol.name()?, symbol.section_index().map(|it| it.0));
            let (section, stated) = (
                section.filter(|&it| (1..object.sections.len()).contains(&it)),
                object.undefined(name),
            );
            let may_be_replaced = symbol.is_weak()
                || section.is_some_and(|it| grouped[it - 1])
                || object.declared.get(name).is_none_or(|it| it.is_preemptible);
            let is_named = !matches!(symbol.kind(), SymbolKind::File | SymbolKind::Section);
            if is_named
                && (symbol.section() != SymbolSection::Undefined
                    || !object.named.contains_key(name))
            {
                object.named.insert(name, object.symbols.len());
            }
            object.symbols.push(Symbol {
                definition: section.map(|it| (it, symbol.address())),
                size: symbol.size(),
                is_final: section.is_some() && (symbol.is_local() || !may_be_replaced),
                // No linker looks for such a symbol elsewhere.
                is_local: symbol.is_local() || !is_named,
                is_section: symbol.kind() == SymbolKind::Section,
                is_thread_local: section
                    .map_or(stated.is_thread_local, |it| object.sections[it].is_thread_local),
                ..stated
            });
        }
        (1..object.sections.len()).for_each(|index| object.find_addends(index));
        Ok(object)
    }

    fn add_section(
        &mut self,
        file: &File<'a>,
        section: &object::Section<'a, '_>,
    ) -> object::Result<()> {
        let has = |flag| flags(section).contains(flag);
        let relocation = |(offset, it): (u64, object::Relocation)| {
            let kind = if let RelocationFlags::Elf { r_type } = it.flags() {
                r_type
            } else {
                RelocationType(u32::MAX)
            };
            let symbol =
                if let RelocationTarget::Symbol(index) = it.target() { index.0 } else { 0 };
            Relocation {
                offset,
                kind,
                symbol,
                addend: (!it.has_implicit_addend()).then(|| it.addend()),
            }
        };
        let entry = entry_size(file, section.index())?;
        let merging = Merging { entry, has_strings: has(elf::SHF_STRINGS) };
        self.sections.push(Section {
            name: section.name()?,
            bytes: section.data()?,
            align: section.align().max(1),
            is_constant: has(elf::SHF_ALLOC) && !has(elf::SHF_WRITE) && !has(elf::SHF_TLS),
            is_code: has(elf::SHF_ALLOC) && has(elf::SHF_EXECINSTR),
            is_thread_local: has(elf::SHF_TLS),
            merging: (has(elf::SHF_MERGE) && entry > 0).then_some(merging),
            relocations: section.relocations().map(relocation).collect(),
        });
        Ok(())
    }

    /// The upper half of an addend goes with the next low half of its symbol, in the file's order.
    fn find_addends(&mut self, index: usize) {
        let mut relocations = std::mem::take(&mut self.sections[index].relocations);
        let mut lows = FxHashMap::default();
        for it in relocations.iter_mut().rev().filter(|it| it.addend.is_none()) {
            let Some(word) = self.read(index, it.offset, 4).map(|it| it as u32) else { continue };
            let is_local = self.symbols.get(it.symbol).is_some_and(|it| it.is_local);
            let paired = lows.get(&it.symbol).map(|&low| ((word << 16) as i32).wrapping_add(low));
            let addend = match it.kind {
                elf::R_MIPS_HI16 => paired,
                elf::R_MIPS_GOT16 if is_local => paired,
                elf::R_MIPS_32 | elf::R_MIPS_GPREL32 => Some(word as i32),
                elf::R_MIPS_26 => Some((word << 6) as i32 >> 4),
                _ => Some((word as i16).into()),
            };
            lows.extend(
                (it.kind == elf::R_MIPS_LO16).then_some((it.symbol, i32::from(word as i16))),
            );
            it.addend = addend.map(i64::from);
        }
        relocations.sort_by_key(|it| it.offset);
        self.sections[index].relocations = relocations;
    }

    /// The symbol for a name in IR or MIR, though the object may not mention it.
    pub fn symbol<'n>(&'n self, name: &'n str) -> Symbol<'n> {
        let name = name.trim_start_matches('\u{1}');
        self.named.get(name).map_or_else(|| self.undefined(name), |&it| self.symbols[it])
    }

    /// Gives a place to a name that has no symbol.
    pub fn define(&mut self, name: &'a str, place: (usize, u64)) {
        self.named.insert(name, self.symbols.len());
        self.symbols.push(Symbol {
            definition: Some(place),
            is_final: true,
            is_local: true,
            ..self.undefined(name)
        });
    }

    fn undefined<'n>(&self, name: &'n str) -> Symbol<'n> {
        let stated = self.declared.get(name);
        let (align, is_thread_local) =
            stated.map_or((1, false), |it| (it.align, it.is_thread_local));
        Symbol { name, align, is_thread_local, ..Symbol::default() }
    }

    /// At most eight bytes, as a number.
    pub fn read(&self, section: usize, offset: u64, bytes: u32) -> Option<u64> {
        let bytes = self.sections[section]
            .bytes
            .get(usize::try_from(offset).ok()?..)?
            .get(..bytes as usize)?;
        let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if self.layout.big_endian {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rev().fold(0, shift_in)
        })
    }
}

impl Section<'_> {
    /// What a linker keeps together with the byte at `offset`.
    pub fn piece(&self, offset: u64) -> Range<u64> {
        let size = self.bytes.len() as u64;
        let Some(Merging { entry, has_strings }) = self.merging.filter(|_| offset < size) else {
            // No other address is known to go with one that lies outside such a section.
            return if self.merging.is_some() { offset..offset } else { 0..size };
        };
        let start = offset - offset % entry;
        if !has_strings {
            return start..size.min(start.saturating_add(entry));
        }
        let (before, after) = self.bytes.split_at(start as usize);
        let is_text = |it: &&[u8]| it.iter().any(|&byte| byte != 0);
        let [below, above] = [
            before.chunks(entry as usize).rev().take_while(is_text).count(),
            after.chunks(entry as usize).take_while(is_text).count() + 1,
        ];
        start - entry * below as u64..size.min(start.saturating_add(entry * above as u64))
    }

    /// Those that start in `offsets`.
    pub fn relocations_in(&self, offsets: Range<u64>) -> &[Relocation] {
        let [start, end] = [offsets.start, offsets.end]
            .map(|at| self.relocations.partition_point(|it| it.offset < at));
        &self.relocations[start..end.max(start)]
    }
}

fn flags(section: &object::Section<'_, '_>) -> elf::SectionFlags {
    if let SectionFlags::Elf { sh_flags, .. } = section.flags() {
        sh_flags
    } else {
        elf::SectionFlags(0)
    }
}

fn entry_size(file: &File<'_>, index: SectionIndex) -> object::Result<u64> {
    Ok(match file {
        File::Elf32(it) => {
            it.section_by_index(index)?.elf_section_header().sh_entsize(it.endian()).into()
        }
        File::Elf64(it) => it.section_by_index(index)?.elf_section_header().sh_entsize(it.endian()),
        _ => 0,
    })
}
