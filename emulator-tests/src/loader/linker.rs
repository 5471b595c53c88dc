//! Lays out sections, resolves symbols, and hands each relocation to its processor's rules.

use super::image::{Image, Stub};
use super::linkage::{self, Info, Names, is_preemptible, name_in_object};
use super::references::{Reach, Reference};
use super::sections::{self, Loaded};
use super::{LoadError, Result};
use crate::Kind;
use crate::engine::Engine;
use crate::processor::Addressing;
use lockstep_codegen::Target;
use lockstep_ir::interpreter::{Placement, weak_bit};
use lockstep_ir::llvm::{Alias, Global, Linkage, Module};
use object::elf::{self, RelocationType};
use object::{
    File, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    Section, Symbol, SymbolKind, SymbolSection,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Unused bytes after each section, so that an access past its end is in no other.
const GAP: u64 = 32;
const STUB_SIZE: u64 = 16;
const CANARY: u64 = 0x9e37_79b9_7f4a_7c00;

/// `$gp` points this far into the offset table, so that signed offsets reach 64 KiB of it.
const GP_BIAS: u64 = 0x7ff0;
/// By default, a compiler reaches variables up to this size from `$gp`.
const SMALL_DATA: u64 = 8;
const ARRAYS: [&str; 4] = [".init_array", ".fini_array", ".ctors", ".dtors"];

/// A processor's rules for relocations.
pub struct Relocations {
    pub name: fn(RelocationType) -> Option<&'static str>,
    /// `None` for one that is not modelled.
    pub reach: fn(RelocationType) -> Option<Reach>,
    /// Applies the first of a section's relocations that are left. Some depend on a later one.
    pub apply: fn(&mut Linker, &[Fixup]) -> Result<()>,
}

/// A relocation with its symbol resolved.
pub struct Fixup<'a> {
    pub kind: RelocationType,
    /// The address to patch.
    pub place: u64,
    pub symbol: u64,
    pub name: &'a str,
    pub is_local: bool,
    /// Whether a linker may put code of its own between a branch and the symbol.
    pub allows_veneer: bool,
    /// Zero where the addend is in the bytes to patch.
    pub addend: i64,
}

impl Fixup<'_> {
    fn describe(&self, kind: Option<&str>) -> String {
        let kind = kind.map_or_else(|| format!("of type {}", self.kind.0), str::to_owned);
        let symbol =
            if self.name.is_empty() { "a section".into() } else { format!("`{}`", self.name) };
        format!("the relocation {kind} against {symbol}")
    }

    pub fn error(&self, kind: Option<&str>, problem: &str) -> LoadError {
        LoadError::Invalid(format!("{} {problem}", self.describe(kind)))
    }
}

pub struct Linker<'a> {
    engine: &'a mut Engine,
    module: &'a Module,
    names: Names<'a>,
    image: Image,
    /// What is still free of each region.
    stubs: Range<u64>,
    text: Range<u64>,
    data: Range<u64>,
    table: Range<u64>,
    /// The entry of the offset table that holds each address, and the veneer that leads to it.
    entries: FxHashMap<u64, u64>,
    veneers: FxHashMap<u64, u64>,
    sections: Vec<Option<Loaded>>,
    /// Where the weak symbols that are null would have been.
    absent: FxHashSet<u64>,
    /// The symbols that some relocation needs before any call.
    eagerly_bound: FxHashSet<u64>,
}

/// Reads the header of an object for `target`.
pub fn parse<'a>(target: &Target, object: &'a [u8]) -> Result<File<'a>> {
    let file = File::parse(object)?;
    if file.kind() != ObjectKind::Relocatable {
        return Err(LoadError::Invalid("it is not a relocatable file".into()));
    }
    let family = match file.architecture() {
        object::Architecture::Aarch64 => "aarch64",
        object::Architecture::Mips => "mips",
        _ => "",
    };
    if family != target.family() || file.is_little_endian() == target.layout().big_endian {
        let (machine, order) = (file.architecture(), file.endianness());
        return Err(LoadError::Invalid(format!(
            "it is for another target: {machine:?}, {order:?}-endian"
        )));
    }
    Ok(file)
}

/// `absent` has the [`weak_bit`] of each `extern_weak` symbol that is null. It moves no symbol.
pub fn load(
    engine: &mut Engine,
    module: &Module,
    file: &File,
    addressing: Addressing,
    absent: u64,
) -> Result<Image> {
    engine.unload();
    let (map, layout) = (engine.space().map.clone(), engine.layout);
    let mut linker = Linker {
        engine,
        module,
        names: linkage::names(module),
        image: Image { addressing, global_pointer: map.table.start + GP_BIAS, ..Image::default() },
        stubs: map.stubs,
        text: map.text.clone(),
        data: map.data,
        table: map.table.clone(),
        entries: FxHashMap::default(),
        veneers: FxHashMap::default(),
        sections: Vec::new(),
        absent: FxHashSet::default(),
        eagerly_bound: FxHashSet::default(),
    };
    linker.stub("the return address")?;
    file.sections().try_for_each(|section| linker.place_section(&section))?;
    let findings = linkage::check(file, &linker.names, &linker.sections, layout)?;
    (linker.image.fault, linker.image.gap) = (findings.fault, findings.gap);
    let symbols = linker.resolve_symbols(file, absent)?;
    linker.image.unnamed_weak = linker.weak_functions();
    file.sections().try_for_each(|section| linker.relocate(file, &section, &symbols))?;
    linker.image.lazily_bound.retain(|it| !linker.eagerly_bound.contains(it));
    let first_entry = linker.entries.values().min();
    linker.image.sections.extend(first_entry.map(|&start| (start..linker.table.start, false)));
    linker.image.sections.sort_unstable_by_key(|(range, _)| range.start);
    linker.engine.monitor().text = map.text.start..linker.text.start;
    linker.engine.monitor().replaceable = linker.replaceable_functions();
    let functions = file.symbols().filter(|it| it.kind() == object::SymbolKind::Text);
    linker.engine.make_room_for(functions.map(|it| it.size()).max().unwrap_or(0));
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
        let Some(loaded) = sections::classify(section, self.module)? else { return Ok(()) };
        let (name, size) = (section.name()?, section.size());
        let free = if loaded.is_code { &mut self.text } else { self.room(loaded.is_small) };
        let address = take(free, size, section.align(), GAP, name)?;
        let bytes = section.data()?;
        if let Some(room) = self.engine.space().install(address, bytes.len() as u64) {
            room.copy_from_slice(bytes);
        }
        self.image.sections.push((address..address + size, loaded.is_writable));
        let has_priority = |rest: &str| rest.is_empty() || rest.starts_with('.');
        if ARRAYS.iter().any(|it| name.strip_prefix(it).is_some_and(has_priority)) {
            self.image.arrays.push((name.into(), address..address + size));
        }
        self.sections.resize(section.index().0, None);
        self.sections.push(Some(Loaded { address, ..loaded }));
        Ok(())
    }

    /// Where a variable goes. Small ones come before the offset table if code may count on that.
    fn room(&mut self, is_small: bool) -> &mut Range<u64> {
        let is_near = is_small && self.image.addressing == Addressing::FixedGlobalPointer;
        if is_near { &mut self.table } else { &mut self.data }
    }

    fn section(&self, index: object::SectionIndex) -> Option<Loaded> {
        self.sections.get(index.0).copied().flatten()
    }

    fn stub(&mut self, name: &str) -> Result<u64> {
        let address = take(&mut self.stubs, STUB_SIZE, STUB_SIZE, 0, "so many undefined symbols")?;
        self.write(address, 4, self.engine.architecture.stub.into())?;
        self.image.stubs.push(Stub { address, name: name.into() });
        Ok(address)
    }

    /// Those whose replacement may do something else, and whose calls cannot be left out.
    fn weak_functions(&self) -> FxHashSet<u64> {
        let aliased = FxHashSet::from_iter(self.module.aliases.iter().filter_map(Alias::base));
        let functions = self.module.functions.iter().filter_map(|(id, function)| {
            let (global, symbol) = (Global::Function(id), &function.symbol);
            let Placement::At(address) = self.image.placements[&global] else { return None };
            let is_weak = symbol.linkage == Linkage::Weak
                && !["weak_odr", "linkonce_odr"].iter().any(|it| symbol.markers.has(it));
            (is_weak && !aliased.contains(&global) && !function.signature.markers.has("willreturn"))
                .then_some(address)
        });
        functions.collect()
    }

    /// Where there is a `$gp`, the functions for which another library's may run, and leave its own.
    fn replaceable_functions(&self) -> FxHashSet<u64> {
        let has_own_pointer = self.engine.architecture.global_pointer.is_some()
            && self.image.addressing == Addressing::PositionIndependent;
        let functions = self.image.functions.iter().filter(|(_, name)| {
            has_own_pointer && self.names.get(&**name).is_some_and(|it| is_preemptible(it.symbol))
        });
        functions.map(|&(address, _)| address).collect()
    }

    /// The address of a symbol that the object defines.
    fn define(&mut self, symbol: &Symbol) -> Result<Option<u64>> {
        Ok(match symbol.section() {
            SymbolSection::Section(index) => {
                self.section(index).map(|home| home.address.wrapping_add(symbol.address()))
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
        let canary =
            module.markers.get("stack-protector-guard-symbol").unwrap_or("__stack_chk_guard");
        for (index, name) in undefined {
            addresses[index] = match named.get(name) {
                Some(&address) => address,
                // The C library's canary may be read like an entry of the offset table.
                None if name == canary => self.entry(CANARY)?,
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
        let (symbol, layout) = (module.symbol(global), self.engine.layout);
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
                    let align = symbol.align.unwrap_or(1).max(16);
                    Placement::At(take(
                        self.room(variable.extent(layout) <= SMALL_DATA),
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
        let Some(from) = self.section(section.index()) else { return Ok(()) };
        let (rules, mut fixups) = (&self.engine.architecture.relocations, Vec::new());
        for (offset, relocation) in section.relocations() {
            let RelocationFlags::Elf { r_type: kind } = relocation.flags() else {
                return Err(LoadError::Invalid("it is not an ELF file".into()));
            };
            let (place, addend) = (from.address.wrapping_add(offset), relocation.addend());
            let mut fixup = Fixup {
                kind,
                place,
                symbol: 0,
                name: "",
                is_local: true,
                allows_veneer: false,
                addend,
            };
            let mut symbol = None;
            if let RelocationTarget::Symbol(index) = relocation.target() {
                let symbol = symbol.insert(file.symbol_by_index(index)?);
                (fixup.symbol, fixup.name, fixup.is_local) =
                    (symbols[index.0], symbol.name()?, symbol.is_local());
                fixup.allows_veneer = symbol.section_index().is_some_and(|home| {
                    home != section.index() || symbol.kind() == SymbolKind::Text
                });
            }
            // MIPS has its addends in place, and AArch64 does not.
            let has_usual_form = relocation.has_implicit_addend() != file.is_64();
            let Some(reach) = (rules.reach)(kind).filter(|_| has_usual_form) else {
                return Err(LoadError::Unmodelled(fixup.describe((rules.name)(kind))));
            };
            if reach == Reach::Hint {
                continue;
            }
            if offset.saturating_add(4) > section.data()?.len() as u64 {
                return Err(fixup.error((rules.name)(kind), "lies outside its section"));
            }
            symbol.map_or(Ok(()), |symbol| self.check_reference(&fixup, reach, from, &symbol))?;
            if !fixup.is_local {
                self.image.unnamed_weak.remove(&fixup.symbol);
            }
            match reach {
                Reach::LazyTable => self.image.lazily_bound.insert(fixup.symbol),
                _ => self.eagerly_bound.insert(fixup.symbol),
            };
            // A linker cannot make null of a distance, and gives some other address.
            if self.absent.contains(&fixup.symbol)
                && !matches!(reach, Reach::Branch | Reach::Relative)
            {
                fixup.symbol = 0;
            }
            fixups.push(fixup);
        }
        (0..fixups.len()).try_for_each(|first| (rules.apply)(self, &fixups[first..]))
    }

    /// Records a reference that is wrong, against the function that makes it.
    fn check_reference(
        &mut self,
        fixup: &Fixup,
        reach: Reach,
        from: Loaded,
        symbol: &Symbol,
    ) -> Result<()> {
        let kind = (self.engine.architecture.relocations.name)(fixup.kind);
        let meant = self.names.get(fixup.name).map(|it| it.symbol);
        let is_thread_local = match symbol.section_index().map(|index| self.section(index)) {
            Some(None) => return Err(fixup.error(kind, "names a section that is not loaded")),
            Some(Some(home)) => home.is_thread_local,
            None => meant.map_or(Info::of(symbol)?.kind == elf::STT_TLS, |it| it.thread_local),
        };
        if is_thread_local && !from.is_code {
            return Err(LoadError::Unmodelled(format!("in data, {}", fixup.describe(kind))));
        }
        let is_position_independent = self.image.addressing == Addressing::PositionIndependent;
        let reference = Reference { reach, from, meant, is_thread_local, is_position_independent };
        let Some(expected) = reference.fault() else { return Ok(()) };
        let target =
            if fixup.name.is_empty() { "a section".into() } else { format!("@{}", fixup.name) };
        let subject = format!("the relocation against {target}");
        let fault = Kind::Miscompile.mismatch(subject, expected, kind.unwrap_or("another"));
        match self.image.function_at(fixup.place).filter(|_| from.is_code) {
            Some(&(start, _)) => self.image.function_faults.entry(start).or_insert(fault),
            None => self.image.fault.get_or_insert(fault),
        };
        Ok(())
    }

    /// The address of code that runs `prelude`, and ends with the branch that `branch` makes of the
    /// distance to `target`.
    pub fn veneer(&mut self, target: u64, prelude: &[u64], branch: fn(u64) -> u64) -> Result<u64> {
        if let Some(&veneer) = self.veneers.get(&target) {
            return Ok(veneer);
        }
        let size = 4 * prelude.len() as u64;
        let start = take(&mut self.text, size + 4, 4, 0, "the linker's veneers")?;
        let words = prelude.iter().copied().chain([branch(target.wrapping_sub(start + size))]);
        (start..).step_by(4).zip(words).try_for_each(|(at, word)| self.write(at, 4, word))?;
        self.veneers.insert(target, start);
        Ok(start)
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

    pub fn global_pointer(&self) -> u64 {
        self.image.global_pointer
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
        let entry = take(&mut self.table, size.into(), size.into(), 0, "the global offset table")?;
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
