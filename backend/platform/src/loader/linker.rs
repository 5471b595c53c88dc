//! Lays out sections, resolves symbols, and gives a processor's rules the means to patch code.

use super::arrangement::Shift;
use super::fixups::Relocations;
use super::image::{Array, Image, Stub};
use super::linkage::{self, Names, is_preemptible, name_in_object};
use super::sections::{self, Loaded};
use super::table::Table;
use super::{LoadError, Result};
use super::{aarch64, mips};
use crate::memory::Memory;
use crate::memory::PAGE;
use crate::runtime::Routine;
use crate::{Addressing, Platform, Processor, Toolchain, library, protector};
use lockstep_ir::interpreter::{Placement, weak_bit};
use lockstep_ir::llvm::{
    Alias, Constant, DataLayout, FuncId, Global, InstKind, Linkage, Module, Value,
};
use object::{
    File, Object, ObjectKind, ObjectSection, ObjectSymbol, Section, Symbol, SymbolKind,
    SymbolSection,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Unused bytes after each section, so that an access past its end is in no other.
const GAP: u64 = 32;
/// On AArch64 each piece of data gets pages of its own, so that the page of one does not serve for
/// another. Past this much there are no more such gaps, and thread-local offsets stay small.
const SPREAD: u64 = 4 << 20;
/// Where data starts. The low part of an address is then not zero, and on MIPS is negative, so code
/// that drops it or does not add it goes wrong.
const FIRST_OFFSET: u64 = 0x8a60;
const STUB_SIZE: u64 = 16;

/// `$gp` points this far into the offset table, so that signed offsets reach 64 KiB of it.
const GP_BIAS: u64 = 0x7ff0;
/// By default, a compiler reaches variables up to this size from `$gp`.
const SMALL_DATA: u64 = 8;
const UNWIND_TABLES: &str = ".eh_frame";
const ARRAYS: [&str; 4] = [".init_array", ".fini_array", ".ctors", ".dtors"];

pub struct Linker<'a> {
    memory: &'a mut Memory,
    pub(super) layout: DataLayout,
    processor: Processor,
    pub(super) relocations: &'static Relocations,
    pub(super) module: &'a Module,
    pub(super) names: Names<'a>,
    pub(super) image: Image,
    /// What is still free of each region.
    stubs: Range<u64>,
    text: Range<u64>,
    data: Range<u64>,
    pub(super) shift: Shift,
    pub(super) table: Table,
    pub(super) is_library: bool,
    /// The veneer that leads to each address.
    veneers: FxHashMap<u64, u64>,
    sections: Vec<Option<Loaded>>,
    /// Where the weak symbols that are null would have been.
    pub(super) absent: FxHashSet<u64>,
    /// The symbols that some relocation needs before any call.
    pub(super) eagerly_bound: FxHashSet<u64>,
    /// Whether code forms an address from a page and an offset in it.
    has_pages: bool,
}

/// Reads the header of an object for a target whose family, `aarch64` or `mips`, is `wanted`.
pub fn parse<'a>(wanted: &str, layout: DataLayout, object: &'a [u8]) -> Result<File<'a>> {
    let file = File::parse(object)?;
    if file.kind() != ObjectKind::Relocatable {
        return Err(LoadError::Invalid("it is not a relocatable file".into()));
    }
    let family = match file.architecture() {
        object::Architecture::Aarch64 => "aarch64",
        object::Architecture::Mips => "mips",
        _ => "",
    };
    if family != wanted || file.is_little_endian() == layout.big_endian {
        let (machine, order) = (file.architecture(), file.endianness());
        return Err(LoadError::Invalid(format!(
            "it is for another target: {machine:?}, {order:?}-endian"
        )));
    }
    Ok(file)
}

/// Replaces whatever object `memory` holds.
///
/// `absent` has the [`weak_bit`] of each `extern_weak` symbol that is null. It moves no symbol.
pub fn load(
    memory: &mut Memory,
    layout: DataLayout,
    module: &Module,
    file: &File,
    Platform { processor, addressing, arrangement, .. }: Platform,
    toolchain: &Toolchain,
    absent: u64,
) -> Result<Image> {
    memory.unload();
    let map = memory.map.clone();
    let shift = Shift::new(arrangement, processor, file);
    let mut linker = Linker {
        memory,
        layout,
        processor,
        relocations: if processor.is_arm() { &aarch64::RELOCATIONS } else { &mips::RELOCATIONS },
        module,
        names: linkage::names(module),
        image: Image { addressing, global_pointer: map.table.start + GP_BIAS, ..Image::default() },
        stubs: map.stubs,
        text: map.text.start + shift.half_page..map.text.end,
        data: map.data.start + FIRST_OFFSET + shift.half_page..map.data.end,
        shift,
        table: Table::new(map.table),
        is_library: addressing == Addressing::PositionIndependent
            && toolchain.makes_library(module),
        veneers: FxHashMap::default(),
        sections: Vec::new(),
        absent: FxHashSet::default(),
        eagerly_bound: FxHashSet::default(),
        has_pages: file.is_64(),
    };
    linker.stub("the return address")?;
    linker.image.table_register =
        (linker.shift.parts_blocks && !processor.is_arm()).then_some(mips::TABLE_REGISTER);
    linker.stubs.start += linker.shift.half_page;
    let groups = linkage::groups(file)?;
    let unwinds = !toolchain.is_llc() || module.functions.values().any(|it| module.may_unwind(it));
    for section in file.sections().filter(|it| unwinds || it.name() != Ok(UNWIND_TABLES)) {
        linker.place_section(&section, groups.get(&section.index()).copied())?;
    }
    let findings = linkage::check(
        file,
        module,
        &linker.names,
        (&linker.sections, &groups),
        layout,
        toolchain,
    )?;
    (linker.image.defect, linker.image.unexplained) = (findings.defect, findings.unexplained);
    let symbols = linker.resolve_symbols(file, absent)?;
    linker.image.unnamed_weak = linker.weak_functions();
    let definitions = linker.definitions(file, &symbols)?;
    file.sections().try_for_each(|it| linker.relocate(file, &it, &symbols, &definitions))?;
    linker.image.lazily_bound.retain(|it| !linker.eagerly_bound.contains(it));
    if toolchain.is_llc() {
        linker.refuse_lazy_addresses()?;
        if file.section_by_name(".note.GNU-stack").is_none() {
            let what = "the executable stack of an object with no `.note.GNU-stack`";
            return Err(LoadError::Unmodelled(what.into()));
        }
    }
    linker.image.sections.extend(linker.table.extents().map(|range| (range, false)));
    linker.image.sections.sort_unstable_by_key(|(range, _)| range.start);
    linker.image.starts = linker.sections.iter().map(|it| Some(it.as_ref()?.address)).collect();
    linker.image.text = map.text.start..linker.text.start;
    linker.image.replaceable = linker.replaceable_functions();
    let functions = file.symbols().filter(|it| it.kind() == object::SymbolKind::Text);
    linker.image.largest_function = functions.map(|it| it.size()).max().unwrap_or(0);
    linker.image.own_routines = linker.own_routines();
    Ok(linker.image)
}

/// Takes `size` bytes from the start of `free`, and then skips `gap`.
pub fn take(free: &mut Range<u64>, size: u64, align: u64, gap: u64, what: &str) -> Result<u64> {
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
    /// An entry that is bound lazily leads to a stub, which is good only for a call. The use of the
    /// address may have been dead, so this is no finding.
    fn refuse_lazy_addresses(&self) -> Result<()> {
        let bodies =
            self.module.functions.values().filter_map(|it| it.body.as_ref()?.as_ref().ok());
        for inst in bodies.flat_map(|body| body.insts.values()) {
            let callees = usize::from(matches!(inst.kind, InstKind::Call(_)));
            for operand in &inst.operands[callees..] {
                if let Value::Constant(Constant::Global(global)) = operand
                    && let Placement::At(address) = self.image.placements[global]
                    && self.image.lazily_bound.contains(&address)
                {
                    let name = &self.module.symbol(*global).name;
                    let what = format!("the address of @{name}, which is bound only for calls,");
                    return Err(LoadError::Unmodelled(what));
                }
            }
        }
        Ok(())
    }

    fn place_section(&mut self, section: &Section, group: Option<&str>) -> Result<()> {
        let Some(loaded) = sections::classify(section, self.module)? else { return Ok(()) };
        let (name, size) = (section.name()?, section.size());
        let address = match loaded.is_code {
            true => take(&mut self.text, size, section.align(), GAP, name)?,
            false => self.place_data(size, section.align(), loaded.is_small, name)?,
        };
        let bytes = section.data()?;
        if let Some(room) = self.memory.install(address, bytes.len() as u64) {
            room.copy_from_slice(bytes);
        }
        match name {
            // No code may read them.
            UNWIND_TABLES => self.image.unwind_tables.push(address..address + size),
            _ => self.image.sections.push((address..address + size, loaded.is_writable)),
        }
        let has_priority = |rest: &str| rest.is_empty() || rest.starts_with('.');
        if ARRAYS.iter().any(|it| name.strip_prefix(it).is_some_and(has_priority)) {
            let (name, group) = (name.into(), group.map(Into::into));
            self.image.arrays.push(Array { name, addresses: address..address + size, group });
        }
        self.sections.resize(section.index().0, None);
        self.sections.push(Some(Loaded { address, ..loaded }));
        Ok(())
    }

    /// Small variables come before the offset table if code may count on that.
    fn place_data(&mut self, size: u64, align: u64, is_small: bool, name: &str) -> Result<u64> {
        if is_small && self.image.addressing == Addressing::FixedGlobalPointer {
            return take(&mut self.table.near, size, align, GAP, name);
        }
        let is_early = self.data.start - self.memory.map.data.start < SPREAD;
        let gap = if self.has_pages && is_early { PAGE + GAP } else { GAP };
        self.data.start += self.shift.before_data(align);
        take(&mut self.data, size, align, gap, name)
    }

    pub(super) fn section(&self, index: object::SectionIndex) -> Option<Loaded> {
        self.sections.get(index.0).copied().flatten()
    }

    fn stub(&mut self, name: &str) -> Result<u64> {
        let address = take(&mut self.stubs, STUB_SIZE, STUB_SIZE, 0, "so many undefined symbols")?;
        self.write(address, 4, self.processor.trap().into())?;
        self.image.stubs.push(Stub { address, name: name.into() });
        Ok(address)
    }

    /// Those whose replacement may do something else, and whose calls cannot be left out.
    fn weak_functions(&self) -> FxHashSet<u64> {
        let aliased = FxHashSet::from_iter(self.module.aliases.iter().filter_map(Alias::base));
        let functions = self.module.functions.iter().filter_map(|(id, function)| {
            let (global, symbol) = (Global::Function(id), &function.symbol);
            let Placement::At(address) = self.image.placements[&global] else { return None };
            (symbol.is_weak_non_odr()
                && !aliased.contains(&global)
                && !function.signature.markers.has("willreturn"))
            .then_some(address)
        });
        functions.collect()
    }

    fn replaceable_functions(&self) -> FxHashSet<u64> {
        let has_own_pointer = self.processor.abi().global_pointer.is_some()
            && self.image.addressing == Addressing::PositionIndependent;
        let functions = self.image.functions.iter().filter(|(_, name)| {
            has_own_pointer && self.names.get(&**name).is_some_and(|it| is_preemptible(it.symbol))
        });
        functions.map(|&(address, _)| address).collect()
    }

    fn own_routines(&self) -> Vec<(u64, FuncId)> {
        let routines = self.module.definitions().filter_map(|id| {
            let name = name_in_object(&self.module.functions[id].symbol);
            let Placement::At(address) = self.image.placements[&Global::Function(id)] else {
                return None;
            };
            let is_routine = library::is_known(name) || Routine::named(name, self.layout).is_some();
            is_routine.then_some((address, id))
        });
        routines.collect()
    }

    /// The address of a symbol that the object defines.
    fn define(&mut self, symbol: &Symbol) -> Result<Option<u64>> {
        Ok(match symbol.section() {
            SymbolSection::Section(index) => {
                self.section(index).map(|home| home.address.wrapping_add(symbol.address()))
            }
            SymbolSection::Absolute => Some(symbol.address()),
            // Its value is its alignment.
            SymbolSection::Common => {
                let align = symbol.address().max(16);
                Some(self.place_data(symbol.size(), align, false, symbol.name()?)?)
            }
            _ => None,
        })
    }

    /// Places the module's globals, and gives the address of each of the object's symbols.
    fn resolve_symbols(&mut self, file: &File, absent: u64) -> Result<Vec<u64>> {
        let module = self.module;
        let (mut addresses, mut named, mut undefined) = (vec![0], FxHashMap::default(), Vec::new());
        for symbol in file.symbols() {
            let (address, name) = (self.define(&symbol)?, symbol.name()?);
            addresses.push(address.unwrap_or(0));
            if name.starts_with("__emutls_") && !self.names.contains_key(name) {
                return Err(LoadError::Unmodelled("emulated thread-local storage".into()));
            }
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
            .map(|alias| named.get(name_in_object(&alias.symbol)).copied())
            .collect();
        let is_wanted: FxHashSet<_> = undefined.iter().map(|&(_, name)| name).collect();
        let variables = module.variables.keys().map(Global::Variable);
        for global in variables.chain(module.functions.keys().map(Global::Function)) {
            let (symbol, name) = (module.symbol(global), name_in_object(module.symbol(global)));
            let placement = self.place_global(
                module,
                global,
                named.get(name).copied(),
                is_wanted.contains(name),
            )?;
            if let Placement::At(address) = placement {
                named.insert(name, address);
                if symbol.linkage == Linkage::ExternWeak
                    && !symbol.thread_local
                    && absent & weak_bit(global) != 0
                {
                    self.absent.insert(address);
                }
            }
            self.image.placements.insert(global, placement);
        }
        let canary = protector::guard(module);
        self.image.has_own_protector = self.names.contains_key(canary)
            || module
                .function_named(protector::FAILURE)
                .is_some_and(|id| module.functions[id].body.is_some());
        for (index, name) in undefined {
            addresses[index] = match named.get(name) {
                Some(&address) => address,
                // The C library's canary may be read like an entry of the offset table.
                None if name == canary => self.entry((protector::CANARY, None))?,
                None => self.stub(name)?,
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
        let (symbol, layout) = (module.symbol(global), self.layout);
        let has_no_symbol = symbol.linkage == Linkage::Private && !is_wanted;
        Ok(match (global, defined) {
            (_, Some(address)) => Placement::At(address),
            (Global::Function(id), None) => match module.functions[id].body {
                None => Placement::At(self.stub(&symbol.name)?),
                Some(_) if has_no_symbol => Placement::Hidden,
                Some(_) => Placement::Missing,
            },
            (Global::Variable(id), None) => {
                let variable = &module.variables[id];
                if variable.initializer.is_none() {
                    let (size, align) =
                        (variable.extent(layout), symbol.align.unwrap_or(1).max(16));
                    Placement::At(self.place_data(size, align, size <= SMALL_DATA, &symbol.name)?)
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

    /// The address of code that runs `prelude`, and ends with the branch that `branch` makes of the
    /// distance to `target`.
    pub fn veneer(&mut self, target: u64, prelude: &[u64], branch: fn(u64) -> u64) -> Result<u64> {
        if let Some(&veneer) = self.veneers.get(&target) {
            return Ok(veneer);
        }
        let start = self.detour(target, prelude, branch)?;
        self.veneers.insert(target, start);
        Ok(start)
    }

    /// As [`Linker::veneer`], but shared with no other.
    pub fn detour(&mut self, target: u64, prelude: &[u64], branch: fn(u64) -> u64) -> Result<u64> {
        let size = 4 * prelude.len() as u64;
        let start = take(&mut self.text, size + 4, 4, 0, "the linker's veneers")?;
        let words = prelude.iter().copied().chain([branch(target.wrapping_sub(start + size))]);
        (start..).step_by(4).zip(words).try_for_each(|(at, word)| self.write_code(at, word))?;
        Ok(start)
    }

    /// The 32 bits at a relocation's place, in the byte order of code.
    pub fn word(&mut self, place: u64) -> u32 {
        self.memory.instruction(place).expect("the place is in a section")
    }

    pub fn write_code(&mut self, place: u64, word: u64) -> Result<()> {
        let is_swapped = self.layout.has_big_endian_code() != self.layout.big_endian;
        self.write(place, 4, if is_swapped { (word as u32).swap_bytes().into() } else { word })
    }

    pub fn write(&mut self, place: u64, size: usize, value: u64) -> Result<()> {
        let bytes = match self.layout.big_endian {
            true => &value.to_be_bytes()[8 - size..],
            false => &value.to_le_bytes()[..size],
        };
        let room = self.memory.install(place, size as u64);
        room.ok_or_else(|| LoadError::Invalid("a relocation lies outside its section".into()))?
            .copy_from_slice(bytes);
        Ok(())
    }

    /// Sets the `width` bits from bit `low` of the word at `place`.
    pub fn patch(&mut self, place: u64, low: u32, width: u32, value: u64) -> Result<()> {
        let mask = ((1 << width) - 1) << low;
        let word = u64::from(self.word(place)) & !mask | value << low & mask;
        self.write_code(place, word)
    }

    pub fn global_pointer(&self) -> u64 {
        self.image.global_pointer
    }

    /// The distance of a thread-local variable from the thread pointer.
    pub fn thread_offset(&mut self, address: u64) -> u64 {
        address.wrapping_sub(self.memory.map.thread_pointer())
    }

    /// The same from the base that `__tls_get_addr` adds.
    pub fn dynamic_offset(&mut self, address: u64) -> u64 {
        address.wrapping_sub(self.memory.map.dynamic_thread_base())
    }

    pub fn word_size(&self) -> u64 {
        (self.layout.pointer_width / 8).into()
    }
}

/// Whether `value` is a signed number of `width` bits, times 2 to the `scale`.
pub fn fits(value: u64, width: u32, scale: u32) -> bool {
    let spare = 64 - width - scale;
    value.trailing_zeros() >= scale && (value as i64) << spare >> spare == value as i64
}
