//! Physical registers.
//!
//! A copy to one is remembered until a call or a return uses it. One that none uses is a marker, which
//! a pass must keep. A register that the entry block reads first is a result of `ENTRY`. None
//! may be read past an instruction that may become a call.

use super::calls::plain;
use super::values::Importer;
use super::{Imported, Opaque, Viewed};
use crate::mir::text::architecture::{Architecture, Description};
use crate::mir::text::{Gap, Read, unmodelled};
use crate::mir::{InstData, Opcode, Position, Reg};
use crate::{Bits, Op};
use std::sync::Arc;

struct Held<'a> {
    register: Description,
    name: &'a str,
    value: Reg,
    /// Whether a copy wrote it, and nothing has passed it on.
    is_pending: bool,
    /// The opcode of a later instruction that may become a call.
    danger: Option<&'a str>,
    /// How many of [`Physical::symbols`] came before it.
    symbols: usize,
}

#[derive(Default)]
pub(super) struct Physical<'a> {
    held: Vec<Held<'a>>,
    /// Whether registers that were not written still hold the arguments.
    holds_arguments: bool,
    /// As [`Held::danger`], for the arguments.
    danger: Option<&'a str>,
    inputs: Vec<(&'a str, Reg)>,
    /// The symbols whose addresses were formed since the last call. A thread-local one needs a call.
    pub symbols: Vec<Arc<str>>,
}

impl<'a> Physical<'a> {
    pub fn enter(&mut self, holds_arguments: bool) {
        self.held.clear();
        self.symbols.clear();
        (self.holds_arguments, self.danger) = (holds_arguments, None);
    }

    pub fn endanger(&mut self, opcode: &'a str) {
        self.danger = Some(opcode);
        self.held.iter_mut().for_each(|it| it.danger = Some(opcode));
    }

    /// The results of a function with no return. Each counts as it was written, since no code reads it.
    pub fn results(&mut self) -> Vec<&'a str> {
        self.held.iter_mut().for_each(|it| (it.danger, it.symbols) = (None, self.symbols.len()));
        self.held.iter().filter(|it| it.is_pending).map(|it| it.name).collect()
    }
}

impl<'a> Importer<'_, 'a> {
    pub fn is_aarch64(&self) -> bool {
        self.architecture() == Architecture::AArch64
    }

    pub fn architecture(&self) -> Architecture {
        self.function.isa.architecture()
    }

    /// Whether each name of a register is that of its low bits.
    pub fn has_nested_registers(&self) -> bool {
        matches!(self.architecture(), Architecture::AArch64 | Architecture::X86)
    }

    pub fn describe(&self, name: &str) -> Read<Description> {
        self.function.isa.describe(name).ok_or_else(|| match name.starts_with('$') {
            true => Gap::Register(name.into()).into(),
            false => Gap::VirtualImplicit.into(),
        })
    }

    pub fn named(&mut self, name: &str, width: u32) -> Reg {
        let reg = self.fresh(width);
        self.state.out.names[reg] = Some(name.into());
        reg
    }

    pub fn input(&mut self, name: &'a str, width: u32) -> Reg {
        if let Some(&(_, reg)) = self.state.physical.inputs.iter().find(|input| input.0 == name) {
            return reg;
        }
        let reg = self.named(name, width);
        self.state.physical.inputs.push((name, reg));
        reg
    }

    pub fn add_entry(&mut self) {
        let defs = Vec::from_iter(self.state.physical.inputs.iter().map(|input| input.1));
        let first = self.function.first(self.function.entry()).expect("a block has a terminator");
        self.put_at(
            Position::Before(first),
            InstData::new(Opcode::Entry, &defs, plain(defs.len())),
        );
    }

    pub fn read_physical(&mut self, name: &'a str) -> Read<Reg> {
        let register @ Description { unit, width, .. } = self.describe(name)?;
        let is_stack_pointer = name == Imported::STACK_POINTERS[0];
        let held = self.state.physical.held.iter().find(|it| it.register.overlaps(register));
        let danger = held.map_or(self.state.physical.danger, |it| it.danger);
        if !is_stack_pointer && !matches!(name, "$wzr" | "$xzr" | "$zero") {
            let crossed = &self.state.physical.symbols[held.map_or(0, |it| it.symbols)..];
            self.state.out.callless_symbols.extend(crossed.iter().cloned());
        }
        match held {
            _ if matches!(name, "$wzr" | "$xzr" | "$zero") => Ok(self.constant(Bits::zero(width))),
            _ if is_stack_pointer && self.state.moves_stack => Ok(self.stack_pointer()),
            _ if is_stack_pointer => Ok(self.input(name, width)),
            _ if danger.is_some() => unmodelled(Gap::LiveAcross(danger.unwrap_or_default().into())),
            Some(held) if held.name == name => Ok(held.value),
            Some(&Held { value, .. }) if self.has_nested_registers() => {
                Ok(self.resize(value, width, Op::AnyExt))
            }
            None if self.state.physical.holds_arguments => {
                let covers = |listed: &&str| {
                    self.describe(listed).is_ok_and(|it| it.unit == unit && it.width >= width)
                };
                if !self.listing.blocks[0].live_ins.iter().any(covers) {
                    self.state.out.setting.undeclared.insert(name.into());
                }
                let view =
                    |(is_float, number)| (Viewed::Register { is_float, number }, name.into());
                self.state.out.views.extend(register.units().map(view));
                Ok(self.input(name, width))
            }
            _ => unmodelled(Gap::StrayRegister),
        }
    }

    /// The values of registers that a call or a return uses.
    pub fn pass(&mut self, names: &[&'a str]) -> Read<Vec<Reg>> {
        let values = names.iter().map(|name| self.read_physical(name)).collect();
        for held in self.state.physical.held.iter_mut().filter(|it| names.contains(&it.name)) {
            held.is_pending = false;
        }
        self.mark_pending();
        values
    }

    pub fn hold(&mut self, name: &'a str, value: Reg, is_pending: bool) -> Read<()> {
        let register = self.describe(name)?;
        let held = &mut self.state.physical.held;
        if let Some(at) = held.iter().position(|it| it.register.overlaps(register)) {
            let replaced = held.remove(at);
            if !replaced.register.units().eq(register.units()) {
                return unmodelled(Gap::Subregister);
            }
            if replaced.is_pending {
                self.marker(Opaque::Write(replaced.name.into()), &[replaced.value]);
            }
        }
        let symbols = self.state.physical.symbols.len();
        self.state.physical.held.push(Held {
            register,
            name,
            value,
            is_pending,
            danger: None,
            symbols,
        });
        Ok(())
    }

    /// Makes a marker of each copy that nothing has passed on.
    pub fn mark_pending(&mut self) {
        for at in 0..self.state.physical.held.len() {
            let Held { name, value, is_pending, .. } = self.state.physical.held[at];
            self.state.physical.held[at].is_pending = false;
            if is_pending {
                self.marker(Opaque::Write(name.into()), &[value]);
            }
        }
    }
}
