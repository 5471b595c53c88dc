//! Variadic definitions: the registers that may hold arguments are stored on entry, and `va_start`
//! fills in a list that points at them.

use super::Lowering;
use super::parts::{Parts, copy, store_all};
use crate::convention::{Field, VaList};
use crate::editor::{Build, Regs};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Inst, Location, Position, Reg, Slot, Type};

impl Lowering<'_> {
    /// A fresh register for each that may hold a variable argument.
    pub(super) fn expect_rest(&mut self, list: &VaList) -> Parts {
        let fresh = |&(location, ty): &(Location, Type)| (self.at.new_reg(ty), location);
        list.areas.iter().flat_map(|area| &area.registers).map(fresh).collect()
    }

    /// Stores the `saved` registers, and then expands each `va_start`.
    pub(super) fn start_lists(&mut self, list: &VaList, saved: &Parts, starts: &[Inst]) {
        let (mut saved, mut slots) = (saved.iter().map(|&(reg, _)| reg), Vec::<Slot>::new());
        for area in &list.areas {
            let slot = self.at.function.slots.push(area.slot);
            let values: Regs = saved.by_ref().take(area.registers.len()).collect();
            let address = self.at.slot_address(slot);
            store_all(&mut self.at, address, area.slot.align as u32, &values);
            slots.push(slot);
        }
        for &start in starts {
            self.at.position = Position::Before(start);
            let field = |field: &Field| match *field {
                Field::Number(number) => {
                    self.at.bits(Bits::from_i64(32, planted!("va-list-offset", number + 8, number)))
                }
                Field::Address(area, offset) => {
                    let base = self.at.slot_address(slots[area]);
                    self.at.offset(base, offset)
                }
            };
            let fields: Vec<Reg> = list.fields.iter().map(field).collect();
            let (address, align) = (self.at.function[start].reg(0), self.word() / 8);
            store_all(&mut self.at, address, align, &fields);
            self.at.remove(start, &[]);
        }
    }

    pub(super) fn copy_list(&mut self, inst: Inst) {
        let word = self.word() / 8;
        let size = |field: &Field| if let Field::Number(_) = field { 4 } else { word };
        let bytes = (self.convention.va_list)(&[]).fields.iter().map(size).sum();
        let [to, from] = [0, 1].map(|index| self.at.function[inst].reg(index));
        copy(&mut self.at, to, from, bytes, word);
        self.at.remove(inst, &[]);
    }
}
