//! Lays out sections, resolves symbols, and hands each relocation to its processor's rules.

use super::image::{Image, Stub};
use super::{LoadError, Result};
use crate::engine::Engine;
use lockstep_ir::interpreter::Placement;
use lockstep_ir::llvm::{Global, Linkage, Module};
use object::elf::{self, RelocationType};
use object::{
    File, FileFlags, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, Section, SectionFlags, Symbol, SymbolKind, SymbolSection,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Unused bytes after each section, so that an access past its end is in no other.
const GAP: u64 = 32;
const STUB_SIZE: u64 = 16;
const CANARY: u64 = 0x9e37_79b9_7f4a_7c00;

/// Applies the first of a section's relocations that are left. Some depend on a later one.
pub type Relocator = fn(&mut Linker, &[Fixup]) -> Result<()>;

/// A relocation with its symbol resolved.
pub struct Fixup<'a> {
    pub kind: RelocationType,
    /// The address to patch.
    pub place: u64,
    pub symbol: u64,
    pub name: &'a str,
    pub is_local: bool,
    /// Zero where the addend is in the bytes to patch.
    pub addend: i64,
}

impl Fixup<'_> {
    pub fn error(&self, kind: Option<&str>, problem: &str) -> LoadError {
        let kind = kind.map_or_else(|| format!("of type {}", self.kind.0), str::to_owned);
        let symbol =
            if self.name.is_empty() { "a section".into() } else { format!("`{}`", self.name) };
        LoadError::Invalid(format!("the relocation {kind} against {symbol} {problem}"))
    }
}

pub struct Linker<'a> {
    engine: &'a mut Engine,
    image: Image,
    /// What is still free of each region.
    stubs: Range<u64>,
    text: Range<u64>,
    data: Range<u64>,
    table: Range<u64>,
    /// The entry of the offset table that holds each address.
    entries: FxHashMap<u64, u64>,
    /// The address of each section that is loaded.
    sections: Vec<Option<u64>>,
}

pub fn load(engine: &mut Engine, module: &Module, object: &[u8]) -> Result<Image> {
    let file = File::parse(object)?;
    if file.kind() != ObjectKind::Relocatable {
        return Err(LoadError::Invalid("it is not a relocatable file".into()));
    }
    if file.architecture() != engine.architecture.elf
        || file.is_little_endian() == engine.layout.big_endian
    {
        let (machine, order) = (file.architecture(), file.endianness());
        return Err(LoadError::Invalid(format!(
            "it is for another target: {machine:?}, {order:?}-endian"
        )));
    }
    engine.unload();
    let map = engine.space().map.clone();
    let mut linker = Linker {
        engine,
        image: Image::default(),
        stubs: map.stubs,
        text: map.text.clone(),
        data: map.data,
        table: map.table.clone(),
        entries: FxHashMap::default(),
        sections: Vec::new(),
    };
    linker.image.is_position_independent = matches!(file.flags(), FileFlags::Elf { e_flags, .. } if e_flags.contains(elf::EF_MIPS_PIC));
    linker.stub("the return address", true)?;
    file.sections().try_for_each(|section| linker.place_section(&section))?;
    let symbols = linker.resolve_symbols(&file, module)?;
    file.sections().try_for_each(|section| linker.relocate(&file, &section, &symbols))?;
    linker.image.sections.push((map.table.start..linker.table.start, false));
    linker.image.sections.sort_unstable_by_key(|(range, _)| range.start);
    linker.engine.monitor().text = map.text.start..linker.text.start;
    linker.engine.guard_long_blocks();
    Ok(linker.image)
}

/// Takes `size` bytes from the start of `free`, and then skips `gap`.
fn take(free: &mut Range<u64>, size: u64, align: u64, gap: u64, what: &str) -> Result<u64> {
    let start = free.start.checked_next_multiple_of(align.max(1));
    let end = start.and_then(|start| start.checked_add(size)?.checked_add(gap));
    match start.zip(end).filter(|&(_, end)| end <= free.end) {
        Some((start, end)) => {
            free.start = end;
            Ok(start)
        }
        None => Err(LoadError::NoRoom(what.into())),
    }
}

impl Linker<'_> {
    fn place_section(&mut self, section: &Section) -> Result<()> {
        let (SectionFlags::Elf { sh_flags: flags, .. }, name) = (section.flags(), section.name()?)
        else {
            return Err(LoadError::Invalid("it is not an ELF file".into()));
        };
        if !flags.contains(elf::SHF_ALLOC) || name == ".eh_frame" {
            return Ok(());
        }
        let free = if flags.contains(elf::SHF_EXECINSTR) { &mut self.text } else { &mut self.data };
        let address = take(free, section.size(), section.align(), GAP, name)?;
        let bytes = section.data()?;
        if let Some(room) = self.engine.space().install(address, bytes.len() as u64) {
            room.copy_from_slice(bytes);
        }
        // This one is writable only until it has been relocated.
        let writable = flags.contains(elf::SHF_WRITE) && !name.starts_with(".data.rel.ro");
        self.image.sections.push((address..address + section.size(), writable));
        if name.starts_with(".init_array") || name.starts_with(".fini_array") {
            self.image.arrays.push((name.into(), address..address + section.size()));
        }
        self.sections.resize(section.index().0, None);
        self.sections.push(Some(address));
        Ok(())
    }

    fn section_address(&self, index: object::SectionIndex) -> Option<u64> {
        self.sections.get(index.0).copied().flatten()
    }

    fn stub(&mut self, name: &str, in_module: bool) -> Result<u64> {
        let address = take(&mut self.stubs, STUB_SIZE, STUB_SIZE, 0, "so many undefined symbols")?;
        self.write(address, 4, self.engine.architecture.stub.into())?;
        self.image.stubs.push(Stub { address, name: name.into(), in_module });
        Ok(address)
    }

    /// The address of a symbol that the object defines.
    fn define(&mut self, symbol: &Symbol) -> Result<Option<u64>> {
        Ok(match symbol.section() {
            SymbolSection::Section(index) => {
                self.section_address(index).map(|start| start.wrapping_add(symbol.address()))
            }
            SymbolSection::Absolute => Some(symbol.address()),
            // Its value is its alignment.
            SymbolSection::Common => Some(take(
                &mut self.data,
                symbol.size(),
                symbol.address().max(16),
                GAP,
                symbol.name()?,
            )?),
            _ => None,
        })
    }

    /// Places the module's globals, and gives the address of each of the object's symbols.
    fn resolve_symbols(&mut self, file: &File, module: &Module) -> Result<Vec<u64>> {
        let (mut addresses, mut named, mut undefined) = (vec![0], FxHashMap::default(), Vec::new());
        for symbol in file.symbols() {
            let (address, name) = (self.define(&symbol)?, symbol.name()?);
            addresses.push(address.unwrap_or(0));
            match (address, symbol.kind()) {
                (_, SymbolKind::File | SymbolKind::Section) => {}
                (Some(address), kind) => {
                    named.insert(name, address);
                    self.image
                        .functions
                        .extend((kind == SymbolKind::Text).then(|| (address, name.into())));
                }
                (None, _) => undefined.push((addresses.len() - 1, name)),
            }
        }
        self.image.aliases = module
            .aliases
            .iter()
            .map(|alias| named.get(alias.symbol.name.trim_start_matches('\u{1}')).copied())
            .collect();
        let is_wanted: rustc_hash::FxHashSet<_> = undefined.iter().map(|&(_, name)| name).collect();
        let variables = module.variables.keys().map(Global::Variable);
        for global in variables.chain(module.functions.keys().map(Global::Function)) {
            // A leading byte 1 asks for the rest of the name as it is.
            let name = module.symbol(global).name.trim_start_matches('\u{1}');
            let placement = self.place_global(
                module,
                global,
                named.get(name).copied(),
                is_wanted.contains(name),
            )?;
            if let Placement::At(address) = placement {
                named.insert(name, address);
            }
            self.image.placements.insert(global, placement);
        }
        for (index, name) in undefined {
            addresses[index] = match named.get(name) {
                Some(&address) => address,
                // The C library's canary may be read like an entry of the offset table.
                None if name == "__stack_chk_guard" => self.entry(CANARY)?,
                None => self.stub(name, false)?,
            };
        }
        Ok(addresses)
    }

    fn place_global(
        &mut self,
        module: &Module,
        global: Global,
        defined: Option<u64>,
        is_wanted: bool,
    ) -> Result<Placement> {
        let (symbol, layout) = (module.symbol(global), self.engine.layout);
        let has_no_symbol = symbol.linkage == Linkage::Private && !is_wanted;
        Ok(match (global, defined) {
            (_, Some(address)) => Placement::At(address),
            (Global::Function(id), None) => match module.functions[id].body {
                None => Placement::At(self.stub(&symbol.name, true)?),
                Some(_) if has_no_symbol => Placement::Hidden,
                Some(_) => Placement::Missing,
            },
            (Global::Variable(id), None) => {
                let variable = &module.variables[id];
                if variable.initializer.is_none() {
                    let align = symbol.align.unwrap_or(1).max(16);
                    Placement::At(take(
                        &mut self.data,
                        variable.extent(layout),
                        align,
                        GAP,
                        &symbol.name,
                    )?)
                } else if has_no_symbol {
                    self.image.has_hidden_variables = true;
                    self.image.has_hidden_mutable_variables |= !variable.constant;
                    Placement::Hidden
                } else {
                    Placement::Missing
                }
            }
        })
    }

    fn relocate(&mut self, file: &File, section: &Section, symbols: &[u64]) -> Result<()> {
        let Some(start) = self.section_address(section.index()) else { return Ok(()) };
        let mut fixups = Vec::new();
        for (offset, relocation) in section.relocations() {
            let RelocationFlags::Elf { r_type: kind } = relocation.flags() else { continue };
            let (place, addend) = (start.wrapping_add(offset), relocation.addend());
            let mut fixup = Fixup { kind, place, symbol: 0, name: "", is_local: true, addend };
            if let RelocationTarget::Symbol(index) = relocation.target() {
                let symbol = file.symbol_by_index(index)?;
                (fixup.symbol, fixup.name, fixup.is_local) =
                    (symbols[index.0], symbol.name()?, symbol.is_local());
            }
            if offset.saturating_add(4) > section.data()?.len() as u64 {
                return Err(fixup.error(None, "lies outside its section"));
            }
            fixups.push(fixup);
        }
        let relocate = self.engine.architecture.relocate;
        (0..fixups.len()).try_for_each(|first| relocate(self, &fixups[first..]))
    }

    /// The 32 bits at a relocation's place.
    pub fn word(&mut self, place: u64) -> u32 {
        self.engine.load(place, 32).expect("the place is in a section").word(0) as u32
    }

    pub fn write(&mut self, place: u64, size: usize, value: u64) -> Result<()> {
        let bytes = match self.engine.layout.big_endian {
            true => &value.to_be_bytes()[8 - size..],
            false => &value.to_le_bytes()[..size],
        };
        let room = self.engine.space().install(place, size as u64);
        room.ok_or_else(|| LoadError::Invalid("a relocation lies outside its section".into()))?
            .copy_from_slice(bytes);
        Ok(())
    }

    /// Sets the `width` bits from bit `low` of the word at `place`.
    pub fn patch(&mut self, place: u64, low: u32, width: u32, value: u64) -> Result<()> {
        let mask = ((1 << width) - 1) << low;
        let word = u64::from(self.word(place)) & !mask | value << low & mask;
        self.write(place, 4, word)
    }

    pub fn table_start(&mut self) -> u64 {
        self.engine.space().map.table.start
    }

    /// The distance of a thread-local variable from the thread pointer.
    pub fn thread_offset(&mut self, address: u64) -> u64 {
        address.wrapping_sub(self.engine.space().map.thread_pointer())
    }

    /// The address of an entry of the offset table that holds `value`.
    pub fn entry(&mut self, value: u64) -> Result<u64> {
        if let Some(&entry) = self.entries.get(&value) {
            return Ok(entry);
        }
        let size = self.engine.layout.pointer_width / 8;
        let entry = take(&mut self.table, size.into(), 1, 0, "the global offset table")?;
        self.write(entry, size as usize, value)?;
        self.entries.insert(value, entry);
        Ok(entry)
    }
}

/// Whether `value` is a signed number of `width` bits, times 2 to the `scale`.
pub fn fits(value: u64, width: u32, scale: u32) -> bool {
    let spare = 64 - width - scale;
    value.trailing_zeros() >= scale && (value as i64) << spare >> spare == value as i64
}
