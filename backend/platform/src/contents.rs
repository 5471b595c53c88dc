//! Checks what an object says outside its code: variables, aliases, constructors and destructors.

use crate::Defect;
use crate::loader::{Array, Image, may_be_missing};
use crate::memory::Memory;
use lockstep_ir::interpreter::{ExpectedByte, Interpreter, Placement};
use lockstep_ir::llvm::{Constant, DataLayout, Global, Module, Structor, VarId};

/// How much of an initializer is worked out at once.
const CHUNK: u64 = 1 << 16;
static ZEROS: [u8; CHUNK as usize] = [0; _];
const DEFAULT_PRIORITY: u32 = 65_535;

/// An object as it was loaded, with an interpreter that has its globals at the same addresses.
pub struct Contents<'a, 'm> {
    pub memory: &'a mut Memory,
    pub layout: DataLayout,
    pub module: &'m Module,
    pub image: &'a Image,
    pub interpreter: &'a mut Interpreter<'m>,
}

impl Contents<'_, '_> {
    pub fn check(&mut self) -> Result<(), Defect> {
        self.module.variables.keys().try_for_each(|id| self.check_variable(id))?;
        self.check_overlaps()?;
        self.check_aliases()?;
        self.check_structors([".init_array", ".ctors"], &self.module.constructors)?;
        self.check_structors([".fini_array", ".dtors"], &self.module.destructors)
    }

    fn check_variable(&mut self, id: VarId) -> Result<(), Defect> {
        let symbol = &self.module.variables[id].symbol;
        let Placement::At(address) = self.image.placements[&Global::Variable(id)] else {
            return may_be_missing(symbol);
        };
        let size = self.layout.size(&self.module.variables[id].ty);
        let actual = self.memory.bytes(address, size).map_or(&[][..], |bytes| bytes);
        let initializer = &self.module.variables[id].initializer;
        for start in (0..size).step_by(CHUNK as usize) {
            let end = size.min(start + CHUNK);
            let is_right = match (initializer, actual.get(start as usize..end as usize)) {
                (None | Some(Constant::Undef(_) | Constant::Poison(_)), _) => true,
                (Some(Constant::Zero(_)), Some(bytes)) => *bytes == ZEROS[..bytes.len()],
                _ => false,
            };
            let bytes =
                if is_right { Vec::new() } else { self.interpreter.initial_bytes(id, start..end) };
            let at = |byte: &ExpectedByte| actual.get(byte.address as usize).copied();
            if let Some(byte) = bytes.iter().find(|byte| !byte.allows(at(byte))) {
                let subject = format!("byte {} of the initial @{}", byte.address, symbol.name);
                return Err(Defect::of_byte(subject, *byte, at(byte)));
            }
        }
        Ok(())
    }

    /// Only constants may share their bytes, and only one whose address does not matter.
    fn check_overlaps(&self) -> Result<(), Defect> {
        let placed = self.module.variables.iter().filter_map(|(id, variable)| {
            let Placement::At(start) = self.image.placements[&Global::Variable(id)] else {
                return None;
            };
            let (size, markers) = (self.layout.size(&variable.ty), &variable.symbol.markers);
            let may_share = variable.constant
                && (markers.has("unnamed_addr") || markers.has("local_unnamed_addr"));
            (size > 0 && !may_share && variable.initializer.is_some()).then_some((
                start,
                start.saturating_add(size),
                &variable.symbol.name,
            ))
        });
        let mut placed = Vec::from_iter(placed);
        placed.sort_unstable();
        let Some([first, second]) = placed.array_windows().find(|[a, b]| b.0 < a.1) else {
            return Ok(());
        };
        let (subject, actual) =
            (format!("the address of @{}", second.2), format!("one in @{}", first.2));
        Err(Defect::new(subject, "one of its own", actual))
    }

    fn check_aliases(&mut self) -> Result<(), Defect> {
        for (alias, &actual) in self.module.aliases.iter().zip(&self.image.aliases) {
            let Some(expected) = self.interpreter.address(&alias.target) else { continue };
            let Some(actual) = actual else {
                may_be_missing(&alias.symbol)?;
                continue;
            };
            if expected != actual {
                let subject = format!("the address of @{}", alias.symbol.name);
                return Err(Defect::new(subject, format!("{expected:#x}"), format!("{actual:#x}")));
            }
        }
        Ok(())
    }

    /// The order among equal priorities is not specified. The older section counts them downwards.
    fn check_structors(
        &mut self,
        [array, older]: [&str; 2],
        structors: &[Structor],
    ) -> Result<(), Defect> {
        let (width, mut listed) = (self.layout.pointer_width, Vec::new());
        for Array { name, addresses, group } in &self.image.arrays {
            let number = |prefix| {
                Some(name.strip_prefix(prefix)?.trim_start_matches('.').parse::<u32>().ok())
            };
            let priority = match (number(array), number(older)) {
                (Some(number), _) => number.unwrap_or(DEFAULT_PRIORITY),
                (_, Some(number)) => DEFAULT_PRIORITY.wrapping_sub(number.unwrap_or(0)),
                _ => continue,
            };
            let entries = addresses.clone().step_by(width as usize / 8);
            listed.extend(entries.filter_map(|at| {
                Some((priority, self.memory.load(at, width)?.word(0), group.as_deref()))
            }));
        }
        let is_declared = |key| match key {
            Global::Function(id) => !matches!(self.module.functions[id].body, Some(Ok(_))),
            Global::Variable(id) => self.module.variables[id].initializer.is_none(),
        };
        let count = listed.len();
        for &Structor { priority, function, key } in structors {
            let Placement::At(address) = self.image.placements[&Global::Function(function)] else {
                continue;
            };
            let symbol = key.map(|key| self.module.symbol(key));
            // llc names the group after the key, which as a rule has the name of its comdat.
            let goes_with_key = |group: Option<&str>| match (symbol, group) {
                (Some(key), Some(group)) => {
                    key.comdat.as_deref() == Some(group)
                        || group.trim_start_matches(".L") == key.name.trim_start_matches('\u{1}')
                }
                (Some(key), None) => key.comdat.is_none() && key.is_internal(),
                (None, group) => group.is_none(),
            };
            let is_it =
                |it: &(u32, u64, _)| (it.0, it.1) == (priority, address) && goes_with_key(it.2);
            if let Some(index) = listed.iter().position(is_it) {
                listed.swap_remove(index);
            } else if !key.is_some_and(is_declared) {
                let name = &self.module.functions[function].symbol.name;
                let group =
                    symbol.map_or("no comdat".into(), |key| format!("the comdat of @{}", key.name));
                let expected = format!("@{name} at priority {priority}, in {group}");
                return Err(Defect::new(array, expected, "no such entry"));
            }
        }
        // A variable may be put in such a section by name, and is then checked as a variable.
        let own = self.module.variables.values().filter(|variable| {
            let section = variable.symbol.section.as_deref().unwrap_or("");
            section.starts_with(array) || section.starts_with(older)
        });
        let own: u64 = own.map(|it| self.layout.size(&it.ty).div_ceil(u64::from(width / 8))).sum();
        if count > structors.len() + own as usize {
            let subject = format!("the number of entries in {array}");
            return Err(Defect::new(subject, structors.len(), count));
        }
        Ok(())
    }
}
