//! Lowers target instructions: registers, the zero register, slot addresses and implicit values.

use super::Lowering;
use crate::Level;
use crate::machine::implicit;
use crate::machine::operand::{Demand, VReg};
use crate::machine::program::{ALLOCATED, Action, Place};
use crate::machine::word::Word;
use lockstep_ir::Bits;
use lockstep_ir::mir::{self, Behaviour, Function, Inst, Instr, Opcode, OperandKind, Reg, Slot};
use lockstep_isa::{Encoding, Field, Role, Row};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

type Registers = SmallVec<[VReg; 6]>;

fn row_of(function: &Function, inst: Inst) -> Option<(&'static Instr, &'static Row)> {
    if let Opcode::Target(instr) = function[inst].opcode {
        Some((instr, Row::of(instr)))
    } else {
        None
    }
}

impl Lowering<'_> {
    /// A target instruction that does not end its block.
    pub(super) fn definition(&mut self, inst: Inst) {
        let (function, data) = (self.function, &self.function[inst]);
        let (_, row) = row_of(function, inst).expect("it is a target instruction");
        if matches!(row.encoding, Encoding::Alias)
            || row.clears_high_half && self.is_clean(data.reg(0), inst)
        {
            return self.alias(data.defs[0], data.reg(0));
        }
        if let [mir::Operand::Symbol(symbol)] = &data.operands[..]
            && self.program.requests.finds_dynamically(&function.origin, symbol)
        {
            return self.find_thread_local(data.defs[0], symbol);
        }
        let mut results = Registers::new();
        for (&reg, field) in data.defs.iter().zip(row.fields) {
            if field.is_register() {
                results.push(self.register(reg));
            }
        }
        self.row(inst, &results);
        if !self.saved.is_empty()
            && let Some(value) = implicit::written(data).filter(|reg| self.saved.contains_key(reg))
        {
            self.save(value);
        }
    }

    /// Appends `inst`, with its general results in `results`.
    pub(super) fn row(&mut self, inst: Inst, results: &[VReg]) {
        let data = &self.function[inst];
        let (instr, row) = row_of(self.function, inst).expect("it is a target instruction");
        if let Some(&mir::Operand::Slot(slot)) = data.operands.first() {
            let result = [Demand::Def.of(results[0])];
            self.program.push(Action::Address(Place::Slot(slot), 0), &result).removable = true;
            return;
        }
        let mut word = Word::new(row, instr.size(self.function, data), &[]);
        for (index, &reg) in data.defs.iter().enumerate() {
            word.values[index] =
                if row.fields[index].is_register() { ALLOCATED } else { implicit::tag(reg) };
        }
        let (mut registers, mut place) = (Registers::new(), None);
        results.iter().for_each(|&result| registers.push(result));
        for (index, operand) in (row.defs..).zip(&data.operands) {
            let field = &row.fields[index];
            word.values[index] += match operand {
                &mir::Operand::Reg(reg) if field.is_implicit() => self.bring(reg),
                &mir::Operand::Reg(reg) if self.is_zero(reg, field) => self.target.zero.into(),
                &mir::Operand::Reg(reg) => match self.folded_slot(reg, field) {
                    Some((slot, offset)) => {
                        (place, word.values[index + 1]) = (Some(Place::Slot(slot)), offset);
                        self.target.stack_pointer.into()
                    }
                    None => {
                        registers.push(self.value(reg));
                        ALLOCATED
                    }
                },
                mir::Operand::Imm(bits) if field.role == Role::Pooled => {
                    registers.extend(self.global_pointer);
                    self.out.refer_to_pool(bits)
                }
                mir::Operand::Imm(bits) => bits.to_i64().expect("an immediate fits a register"),
                mir::Operand::Symbol(symbol) => {
                    self.global_pointer.into_iter().for_each(|it| registers.push(it));
                    self.out.refer_to(symbol)
                }
                _ => 0,
            };
        }
        self.push_word(word, place, &registers, data.is_removable());
        if implicit::overwrites(data) {
            self.implicit = implicit::written(data).map(|reg| (reg, self.program.items.len() - 1));
        }
    }

    /// `registers` has one for each field that is [`ALLOCATED`], and then any that are only read.
    pub(super) fn push_word(
        &mut self,
        word: Word,
        place: Option<Place>,
        registers: &[VReg],
        removable: bool,
    ) {
        let mut results = 0;
        let (first, mut position) = (self.program.operands.len(), 0);
        registers.iter().for_each(|&it| self.program.operands.push(Demand::Use.of(it)));
        for (index, (field, &value)) in word.row.fields.iter().zip(&word.values).enumerate() {
            if value != ALLOCATED || !field.is_register() {
                continue;
            }
            let operands = &mut self.program.operands[first..];
            match field.role {
                Role::Early => operands[position].demand = Demand::EarlyDef,
                Role::Tied(def) => operands[def].demand = Demand::TiedDef(position as u8),
                _ if index < word.row.defs => operands[position].demand = Demand::Def,
                _ => {}
            }
            results += usize::from(index < word.row.defs);
            position += 1;
        }
        let is_store = word.row.behaviour == Behaviour::Store;
        // A store must not move the register that it is storing.
        if is_store && results == 1 && matches!(registers, [_, stored, base, ..] if stored == base)
        {
            self.program.operands.truncate(first);
            let mut registers = Registers::from_slice(registers);
            registers[2] = self.copy(registers[2]);
            return self.push_word(word, place, &registers, removable);
        }
        let action = match place {
            Some(place) => Action::Framed(word, place),
            None if word.transfers() => Action::Branch(word),
            None => Action::Word(word),
        };
        self.program.push_with(action, first).removable = removable;
    }

    fn copy(&mut self, from: VReg) -> VReg {
        let to = self.program.new_register(from.bank() == 1);
        self.program.push(Action::Copy, &[Demand::Def.of(to), Demand::Use.of(from)]);
        to
    }

    fn is_zero(&self, reg: Reg, field: &Field) -> bool {
        field.role == Role::Plain
            && matches!(field.kind, OperandKind::Reg(_))
            && self.function.constant(reg).is_some_and(Bits::is_zero)
    }

    /// The slot that `reg` points into, and how far, if the frame can give it a fixed offset.
    fn folded_slot(&self, reg: Reg, field: &Field) -> Option<(Slot, i64)> {
        let fixed = |&(slot, _): &(Slot, i64)| {
            let data = self.function.slots[slot];
            data.align <= self.target.stack_align || data.incoming.is_some()
        };
        (field.role == Role::Base).then(|| self.slot_address(reg)).flatten().filter(fixed)
    }

    /// Sees through one addition of an immediate, which is the only pure row with a base.
    #[inline]
    fn slot_address(&self, reg: Reg) -> Option<(Slot, i64)> {
        if self.function.slots.is_empty() {
            return None;
        }
        let slot_of = |reg| match self.function[self.function.def(reg)].operands.first() {
            Some(&mir::Operand::Slot(slot)) => Some(slot),
            _ => None,
        };
        let inst = self.function.def(reg);
        let (data, (_, row)) = (&self.function[inst], row_of(self.function, inst)?);
        if row.behaviour == Behaviour::Pure && row.base().is_some() {
            return slot_of(data.reg(0)).zip(data.imm(1).to_i64());
        }
        slot_of(reg).map(|slot| (slot, 0))
    }

    /// The register that holds `reg` here. A slot's address is made again rather than kept, except
    /// for a use in a deeper loop.
    pub(super) fn value(&mut self, reg: Reg) -> VReg {
        let is_kept = || {
            let home = self.function.block_of(self.function.def(reg));
            self.level == Level::O2 && self.depth > self.loops.depth(home)
        };
        if self.slot_address(reg).is_some() && !is_kept() {
            self.remake(reg)
        } else {
            self.register(reg)
        }
    }

    /// As [`Lowering::value`], where a copy would be needed: making a constant costs no more.
    pub(super) fn passed_value(&mut self, reg: Reg) -> VReg {
        let cheap = self.function.constant(reg).is_some() || self.slot_address(reg).is_some();
        if cheap { self.remake(reg) } else { self.register(reg) }
    }

    fn remake(&mut self, reg: Reg) -> VReg {
        let register = self.new_register(reg);
        self.row(self.function.def(reg), &[register]);
        register
    }

    /// Whether the rest of the register that holds `reg` is zero at `user`. Of a float register the
    /// prover knows that only within a block.
    fn is_clean(&self, reg: Reg, user: Inst) -> bool {
        let (function, def) = (self.function, self.function.def(reg));
        let is_near = function[def].opcode != Opcode::Phi
            && function.block_of(def) == function.block_of(user);
        (is_near || !function.ty(reg).is_float())
            && match function[def].opcode {
                Opcode::Phi => !self.unclean.get_or_init(|| unclean_phis(function)).contains(&def),
                _ => is_real(function, def),
            }
    }

    /// Gets `value` into the implicit register, and returns its tag.
    fn bring(&mut self, value: Reg) -> i64 {
        let is_lost = self.implicit.is_none_or(|(current, _)| current != value);
        if planted!("hilo-back-to-back", self.implicit.is_none(), is_lost) {
            if let Some(parts) = self.saved.get(&value).cloned() {
                let mut word = Word::new(self.target.restore_implicit, 64, &[ALLOCATED; 6]);
                word.values[0] = implicit::tag(value);
                self.push_word(word, None, &parts, false);
                self.implicit = Some((value, self.program.items.len() - 1));
            } else {
                let producer = self.function.def(value);
                let unused = 1..self.function[producer].defs.len();
                let results: Registers = unused.map(|_| self.program.new_register(false)).collect();
                self.row(producer, &results);
            }
        }
        let (_, writer) = self.implicit.expect("the value was just brought");
        self.program.items[writer].removable = false;
        implicit::tag(value)
    }

    fn save(&mut self, value: Reg) {
        for &row in self.target.save_implicit {
            let part = self.program.new_register(false);
            let word = Word::new(row, 64, &[ALLOCATED, self.bring(value)]);
            self.push_word(word, None, &[part], true);
            self.saved.entry(value).or_default().push(part);
        }
    }
}

/// Whether it is an instruction of the machine, and so writes a whole register.
fn is_real(function: &Function, inst: Inst) -> bool {
    row_of(function, inst).is_some_and(|(_, it)| !matches!(it.encoding, Encoding::Alias))
}

/// Those that may be given a value which no real instruction wrote.
fn unclean_phis(function: &Function) -> FxHashSet<Inst> {
    let is_phi = |inst: Inst| function[inst].opcode == Opcode::Phi;
    let is_source = |reg| !is_phi(function.def(reg)) && !is_real(function, function.def(reg));
    let phis = function.blocks().flat_map(|block| function.phis(block));
    let mut pending = Vec::from_iter(phis.filter(|&phi| function[phi].uses().any(is_source)));
    let mut found = FxHashSet::default();
    while let Some(phi) = pending.pop() {
        if found.insert(phi) {
            let users = function.uses(function[phi].defs[0]).iter().map(|site| site.inst);
            pending.extend(users.filter(|&user| is_phi(user)));
        }
    }
    found
}
