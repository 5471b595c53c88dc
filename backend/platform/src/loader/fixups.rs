//! Resolves and checks each relocation, and hands it to its processor's rules.

use super::linkage::Info;
use super::linker::Linker;
use super::references::{Reach, Reference};
use super::sections::Loaded;
use super::targets::{Aim, Definitions, Part};
use super::{LoadError, Result};
use crate::{Addressing, Defect};
use lockstep_ir::llvm::Global;
use object::elf::{self, RelocationType};
use object::{
    File, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, Section, Symbol,
    SymbolKind, SymbolSection,
};

type Aiming = fn(&mut Linker, &[Fixup]) -> Option<(i64, Part)>;

/// A processor's rules for relocations.
pub struct Relocations {
    pub name: fn(RelocationType) -> Option<&'static str>,
    /// `None` for one that is not modelled.
    pub reach: fn(RelocationType) -> Option<Reach>,
    /// For the first of a section's relocations that are left, its addend if that can be told.
    pub aim: Aiming,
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
    /// The alignment that every linker gives the symbol, or its section.
    pub align: u64,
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

impl<'a> Linker<'a> {
    pub fn definitions(&self, file: &File, addresses: &[u64]) -> Result<Definitions<'a>> {
        let mut all = Vec::new();
        for symbol in file.symbols().filter(|it| it.section_index().is_some()) {
            let (start, meant) = (addresses[symbol.index().0], self.names.get(symbol.name()?));
            all.extend(
                meant
                    .and_then(|it| it.global)
                    .map(|it| (start..start.saturating_add(symbol.size()), it)),
            );
        }
        let is_position_independent = self.image.addressing == Addressing::PositionIndependent;
        Ok(Definitions::new(
            self.module,
            all,
            (&self.image.functions, &self.names),
            is_position_independent,
        ))
    }

    pub fn relocate(
        &mut self,
        file: &File,
        section: &Section,
        symbols: &[u64],
        definitions: &Definitions,
    ) -> Result<()> {
        let Some(from) = self.section(section.index()) else { return Ok(()) };
        let (rules, mut fixups) = (self.relocations, Vec::new());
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
                align: 1,
                allows_veneer: false,
                addend,
            };
            let mut symbol = None;
            if let RelocationTarget::Symbol(index) = relocation.target() {
                let symbol = symbol.insert(file.symbol_by_index(index)?);
                (fixup.symbol, fixup.name, fixup.is_local) =
                    (symbols[index.0], symbol.name()?, symbol.is_local());
                let home = symbol.section_index().and_then(|index| self.section(index));
                let stated = || self.promised_align(fixup.name);
                fixup.align = home.map(|it| it.align).or_else(stated).unwrap_or(1).max(1);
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
                && !matches!(
                    reach,
                    Reach::Branch | Reach::NearBranch | Reach::AbsoluteBranch | Reach::Relative
                )
            {
                fixup.symbol = 0;
            }
            fixups.push(fixup);
        }
        let aims = Vec::from_iter((0..fixups.len()).filter_map(|first| {
            let (Fixup { place, symbol, is_local, .. }, (addend, part)) =
                (&fixups[first], (rules.aim)(self, &fixups[first..])?);
            Some(Aim {
                place: *place,
                address: symbol.wrapping_add_signed(addend),
                is_local: *is_local,
                part,
            })
        }));
        for (place, expected, actual) in definitions.faults(&aims) {
            let subject = format!("a relocation in {}", section.name()?);
            self.record(place, from, Defect::new(subject, expected, actual));
        }
        (0..fixups.len()).try_for_each(|first| (rules.apply)(self, &fixups[first..]))
    }

    /// A variable that states no alignment has that of its type.
    fn promised_align(&self, name: &str) -> Option<u64> {
        let meant = self.names.get(name)?;
        meant.symbol.align.or_else(|| match meant.global? {
            Global::Variable(id) => Some(self.layout.align(&self.module.variables[id].ty)),
            Global::Function(_) => None,
        })
    }

    /// Records a reference that is wrong, against the function that makes it.
    fn check_reference(
        &mut self,
        fixup: &Fixup,
        reach: Reach,
        from: Loaded,
        symbol: &Symbol,
    ) -> Result<()> {
        let kind = (self.relocations.name)(fixup.kind);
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
        // A variable with no name of its own may be any.
        let stated = |it: &'a lockstep_ir::llvm::Symbol| it.markers.get("thread_local");
        let any = || self.module.variables.values().filter_map(|it| stated(&it.symbol)).max();
        let reference = Reference {
            reach,
            from,
            meant,
            is_thread_local,
            is_position_independent,
            is_library: self.is_library,
            is_number: symbol.section() == SymbolSection::Absolute || fixup.name == "_gp_disp",
            model: is_thread_local.then(|| meant.map_or_else(any, stated)).flatten(),
        };
        let Some(expected) = reference.fault() else { return Ok(()) };
        let target =
            if fixup.name.is_empty() { "a section".into() } else { format!("@{}", fixup.name) };
        let subject = format!("the relocation against {target}");
        let fault = Defect::new(subject, expected, kind.unwrap_or("another"));
        self.record(fixup.place, from, fault);
        Ok(())
    }

    fn record(&mut self, place: u64, from: Loaded, fault: Defect) {
        match self.image.function_at(place).filter(|_| from.is_code) {
            Some(&(start, _)) => self.image.function_defects.entry(start).or_insert(fault),
            None => self.image.defect.get_or_insert(fault),
        };
    }
}
