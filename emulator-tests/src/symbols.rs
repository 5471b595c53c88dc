//! Checks what an object says outside its code: variables, aliases, constructors and destructors.

use crate::call::wrong_byte;
use crate::engine::Engine;
use crate::loader::Image;
use crate::{Kind, Mismatch};
use lockstep_ir::interpreter::{Interpreter, Placement};
use lockstep_ir::llvm::{Global, Module, Structor, Symbol, VarId};

/// How much of each variable is compared with its initializer.
const INITIALIZER_LIMIT: u64 = 1 << 16;

pub struct Symbols<'a, 'm> {
    pub engine: &'a mut Engine,
    pub module: &'m Module,
    pub image: &'a Image,
    pub interpreter: &'a mut Interpreter<'m>,
}

impl Symbols<'_, '_> {
    pub fn check(&mut self) -> Result<(), Mismatch> {
        self.module.variables.keys().try_for_each(|id| self.check_variable(id))?;
        self.check_aliases()?;
        self.check_structors(".init_array", &self.module.constructors)?;
        self.check_structors(".fini_array", &self.module.destructors)
    }

    fn check_variable(&mut self, id: VarId) -> Result<(), Mismatch> {
        let symbol = &self.module.variables[id].symbol;
        let Placement::At(address) = self.image.placements[&Global::Variable(id)] else {
            return may_be_missing(symbol);
        };
        let (name, align) = (&symbol.name, symbol.align.unwrap_or(1));
        if !address.is_multiple_of(align) {
            let (subject, expected) =
                (format!("the address of @{name}"), format!("a multiple of {align}"));
            return Err(Kind::Miscompile.mismatch(subject, expected, format!("{address:#x}")));
        }
        for byte in self.interpreter.initial_bytes(id, INITIALIZER_LIMIT) {
            let actual = self.engine.space().bytes(byte.address, 1).map(|bytes| bytes[0]);
            if !byte.allows(actual) {
                let subject = format!("byte {} of the initial @{name}", byte.address - address);
                return Err(wrong_byte(subject, byte, actual));
            }
        }
        Ok(())
    }

    fn check_aliases(&mut self) -> Result<(), Mismatch> {
        for (alias, &actual) in self.module.aliases.iter().zip(&self.image.aliases) {
            let Some(expected) = self.interpreter.address(&alias.target) else { continue };
            let Some(actual) = actual else {
                may_be_missing(&alias.symbol)?;
                continue;
            };
            if expected != actual {
                let subject = format!("the address of @{}", alias.symbol.name);
                return Err(Kind::Miscompile.mismatch(
                    subject,
                    format!("{expected:#x}"),
                    format!("{actual:#x}"),
                ));
            }
        }
        Ok(())
    }

    /// The order among equal priorities is not specified.
    fn check_structors(&mut self, array: &str, structors: &[Structor]) -> Result<(), Mismatch> {
        let (width, mut listed) = (self.engine.layout.pointer_width, Vec::new());
        for (name, addresses) in &self.image.arrays {
            let Some(suffix) = name.strip_prefix(array) else { continue };
            let priority = suffix.trim_start_matches('.').parse().unwrap_or(u32::from(u16::MAX));
            let entries = addresses.clone().step_by(width as usize / 8);
            listed.extend(
                entries.filter_map(|at| Some((priority, self.engine.load(at, width)?.word(0)))),
            );
        }
        for &Structor { priority, function, key: _ } in structors {
            if let Placement::At(address) = self.image.placements[&Global::Function(function)]
                && !listed.contains(&(priority, address))
            {
                let expected = format!(
                    "@{} at priority {priority}",
                    self.module.functions[function].symbol.name
                );
                return Err(Kind::Miscompile.mismatch(array, expected, "no such entry"));
            }
        }
        if listed.len() > structors.len() {
            let subject = format!("the number of entries in {array}");
            return Err(Kind::Miscompile.mismatch(subject, structors.len(), listed.len()));
        }
        Ok(())
    }
}

/// Only if no other module can name it.
fn may_be_missing(symbol: &Symbol) -> Result<(), Mismatch> {
    let missing = || Kind::Miscompile.mismatch(format!("@{}", symbol.name), "a definition", "none");
    symbol.is_internal().then_some(()).ok_or_else(missing)
}
