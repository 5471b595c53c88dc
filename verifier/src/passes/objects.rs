//! The variables, functions and stack objects that two functions name, and a place in memory for each.

use crate::Named;
use lockstep_ir::llvm::{Constant, Linkage, Module};
use lockstep_ir::mir::{Imported, Operand, Slot};
use std::collections::BTreeMap;

pub(super) const FIRST_ADDRESS: u64 = 0x4000_0000;
/// Of unused addresses on each side of an object, and the room for one of unknown size.
const GAP: u64 = 1 << 16;
/// All objects must fit in this many bytes, for a refutation.
const ROOM: u64 = 1 << 30;

pub(super) struct Object<'m> {
    /// Objects of known size do not overlap.
    pub size: Option<u64>,
    pub align: u64,
    /// Whether it is gone when the function returns.
    pub is_local: bool,
    /// What it holds, if that never changes.
    pub constant: Option<&'m Constant>,
    /// Where it lies in a refutation.
    pub address: u64,
}

pub(super) struct Objects<'m> {
    pub all: BTreeMap<String, Object<'m>>,
    /// How many bytes from [`FIRST_ADDRESS`] on the stack takes, and all objects do.
    pub stack_size: u64,
    pub size: u64,
}

impl Object<'_> {
    pub fn room(&self) -> u64 {
        self.size.unwrap_or(GAP).min(ROOM)
    }
}

pub(super) fn slot_name(imported: &Imported, slot: Slot) -> String {
    format!("%stack.{}", imported.slot_numbers[slot])
}

impl<'m> Objects<'m> {
    pub fn new(module: &'m Module, sides: [&Imported; 2]) -> Objects<'m> {
        let object =
            |size, align, is_local| Object { size, align, is_local, constant: None, address: 0 };
        let mut all = BTreeMap::from(
            Imported::STACK_POINTERS.map(|name| (name.to_owned(), object(None, 8, false))),
        );
        // A pass may align a slot further, so the new function's description is the one kept.
        for imported @ Imported { function, .. } in sides {
            for (slot, data) in &function.slots {
                all.insert(slot_name(imported, slot), object(Some(data.size), data.align, true));
            }
            for operand in function.all_insts().flat_map(|inst| &function[inst].operands) {
                if let Operand::Symbol(symbol) = operand {
                    all.insert(format!("@{}", symbol.name), object(None, 1, false));
                }
            }
        }
        let layout = sides[0].function.isa.layout;
        for variable in module.variables.values().filter(|variable| variable.unsupported.is_none())
        {
            if let Some(object) = all.get_mut(&format!("@{}", variable.symbol.name)) {
                // An alias lies in another object, and a weak reference may be null.
                let is_own = variable.symbol.linkage != Linkage::ExternWeak
                    && module.aliases.iter().all(|it| it.symbol.name != variable.symbol.name);
                object.size = Some(layout.size(&variable.ty)).filter(|&size| size > 0 && is_own);
                object.constant = variable.initializer.as_ref().filter(|_| variable.constant);
                object.align = variable.symbol.align.unwrap_or_else(|| layout.align(&variable.ty));
            }
        }
        // The names of symbols come last.
        let (mut size, mut stack_size) = (0, 0);
        for (name, object) in &mut all {
            let start = (size + GAP).next_multiple_of(object.align.clamp(GAP, ROOM));
            (object.address, size) = (FIRST_ADDRESS + start, start + object.room() + GAP);
            stack_size = if name.starts_with('@') { stack_size } else { size };
        }
        Objects { all, stack_size, size }
    }

    pub fn fit(&self) -> bool {
        self.size < ROOM
    }

    /// The object that `address` is in or near.
    pub fn near(&self, address: u64) -> Option<&Object<'m>> {
        let is_near =
            |it: &&Object| (it.address - GAP..it.address + it.room() + GAP).contains(&address);
        self.all.values().find(is_near)
    }

    /// The addresses of those that the text names, for a report.
    pub fn places(&self) -> impl Iterator<Item = Named> {
        let named = self.all.iter().filter(|(name, _)| {
            !Imported::STACK_POINTERS.contains(&&***name) && !name.starts_with("@%external.")
        });
        named.map(|(name, it)| Named { name: name.clone(), value: format!("{:#x}", it.address) })
    }
}
