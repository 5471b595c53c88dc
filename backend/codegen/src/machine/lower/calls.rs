//! Lowers entries, calls and returns, whose values already have their locations.

use super::Lowering;
use crate::Level;
use crate::machine::emitter::Bank;
use crate::machine::operand::{Demand, Operand, VReg};
use crate::machine::program::{ALLOCATED, Action, Place};
use crate::machine::word::{Word, word};
use lockstep_ir::Effect;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{self, Inst, InstData, Location, Opcode, Reach, Reg, SymbolRef};
use lockstep_isa::FLOAT;
use lockstep_isa::Row;
use smallvec::SmallVec;
use std::sync::Arc;

type Placed = SmallVec<[(Reg, Location); 8]>;
type Operands = SmallVec<[Operand; 12]>;

/// An argument of at most this many words is copied without a call.
const INLINE_COPY: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Plain,
    Tail,
    /// With its `UNWOUND`.
    Invoke(Inst),
}

fn register_of(location: Location) -> Option<u8> {
    match location {
        Location::Register(number) => Some(number),
        Location::FloatRegister(number) => Some(FLOAT + number),
        Location::Stack(_) | Location::Copied { .. } => None,
    }
}

fn locations(data: &InstData) -> impl Iterator<Item = Location> + '_ {
    data.operands.iter().filter_map(|operand| match operand {
        mir::Operand::Location(location) => Some(*location),
        _ => None,
    })
}

/// The results of an entry or a call, whose locations come last.
fn results(data: &InstData) -> Placed {
    let last = &data.operands[data.operands.len().saturating_sub(data.defs.len())..];
    let mut placed = Placed::new();
    for (&reg, operand) in data.defs.iter().zip(last) {
        if let mir::Operand::Location(location) = operand {
            placed.push((reg, *location));
        }
    }
    placed
}

impl Lowering<'_> {
    pub(super) fn entry(&mut self, data: &InstData) {
        let arguments = results(data);
        let mut operands = self.received(&arguments);
        if let Some(register) = self.target.global_pointer {
            let pointer = *self.global_pointer.insert(self.program.new_register(false));
            operands.push(Demand::DefIn(register).of(pointer));
        }
        self.program.push(Action::Nothing, &operands);
        self.load_from_stack(&arguments, Place::Incoming);
    }

    pub(super) fn ret(&mut self, data: &InstData) {
        let values = data.uses().zip(locations(data)).collect();
        self.store_to_stack(&values, Place::Incoming);
        let mut operands = self.pass(&values);
        operands.extend(self.table_operand().filter(|_| self.program.is_protected));
        self.program.push(Action::Return, &operands);
    }

    pub(super) fn call(&mut self, inst: Inst, manner: Manner) {
        let (data, target) = (&self.function[inst], self.target);
        let mut arguments = self.arguments_of(data);
        let symbol = match (data.opcode, &data.operands[0]) {
            (Opcode::Memory(op), _) => Some(self.out.refer(op.routine().into(), 0, Reach::Far)),
            (_, mir::Operand::Symbol(it)) => Some(self.out.refer_to(it)),
            _ => {
                arguments.push((data.reg(0), Location::Register(target.callee)));
                None
            }
        };
        let mut constants = SmallVec::<[Word; 4]>::new();
        arguments.retain(|&mut (reg, location)| {
            self.constant_argument(reg, location).map(|it| constants.push(it)).is_none()
        });
        self.store_to_stack(&arguments, Place::Outgoing);
        let mut operands = self.pass(&arguments);
        let index = self.program.items.len();
        self.program.constant_arguments.extend(constants.into_iter().map(|word| (index, word)));
        operands.extend(symbol.and(self.table_operand()));
        if manner == Manner::Tail {
            self.program.push(Action::TailCall(symbol), &operands);
            return;
        }
        let results = results(data);
        operands.extend(self.received(&results));
        let action = if let Manner::Invoke(unwound) = manner {
            self.receive_exception(unwound, &mut operands);
            Action::Invoke(symbol)
        } else if self.returns_twice(data) {
            self.program.calls_twice += 1;
            Action::CallTwice(symbol, self.program.calls_twice - 1)
        } else {
            Action::Call(symbol)
        };
        self.push_call(action, &operands);
        if manner == Manner::Plain {
            self.load_results(inst);
        }
        let ends = arguments.iter().chain(&results).map(|&(reg, location)| match location {
            Location::Stack(offset) => u64::from(offset) + u64::from(self.function.width(reg) / 8),
            Location::Copied { offset, bytes } => u64::from(offset) + u64::from(bytes),
            Location::Register(_) | Location::FloatRegister(_) => 0,
        });
        self.program.outgoing = ends.fold(self.program.outgoing, u64::max);
    }

    pub(super) fn load_results(&mut self, call: Inst) {
        self.load_from_stack(&results(&self.function[call]), Place::Outgoing);
    }

    /// The link register is saved as if the function made calls, and read from there.
    pub(super) fn return_address(&mut self, result: Reg) {
        let register = self.register(result);
        self.program.calls = true;
        self.stack_access(Bank::load, result, register, Place::Link, 0);
    }

    pub(super) fn find_thread_local(&mut self, result: Reg, symbol: &Arc<SymbolRef>) {
        let found = Demand::DefIn(self.target.result).of(self.register(result));
        let operands: Operands = self.table_operand().into_iter().chain([found]).collect();
        let symbol = self.out.refer_to(symbol);
        self.push_call(Action::ThreadLocal(symbol), &operands);
    }

    fn constant_argument(&self, reg: Reg, location: Location) -> Option<Word> {
        let Location::Register(register) = location else { return None };
        let value = self.function.constant(reg)?;
        Some(word!(self.target.constant, value.width(); register, value.to_i64()?))
    }

    fn returns_twice(&self, call: &InstData) -> bool {
        let known = &self.function.returns_twice;
        match &call.operands[0] {
            mir::Operand::Symbol(callee) => known.contains(&callee.name),
            _ => call.opcode == Opcode::Call && !known.is_empty(),
        }
    }

    /// What a direct call reads besides its arguments.
    fn table_operand(&self) -> Option<Operand> {
        Some(Demand::UseIn(self.target.global_pointer?).of(self.global_pointer?))
    }

    fn push_call(&mut self, action: Action, operands: &[Operand]) {
        self.program.push(action, operands);
        self.program.outgoing = self.program.outgoing.max(planted!(
            "argument-area-missing",
            0,
            self.target.argument_area
        ));
        (self.program.calls, self.implicit) = (true, None);
    }

    /// Copies from where `pointer` points to `offset` among the outgoing arguments.
    fn copy_argument(&mut self, pointer: Reg, offset: u32, bytes: u32) {
        let (target, from, width) = (self.target, self.value(pointer), self.program.widths[0]);
        // Nothing says how the object is aligned.
        if bytes > INLINE_COPY * width / 8 || self.program.requests.strict_align {
            return self.copy_by_call(from, offset, bytes);
        }
        let whole = bytes - bytes % (width / 8);
        let words = (0..whole).step_by(width as usize / 8).map(|at| (at, target.copy_word));
        for (at, rows) in words.chain((whole..bytes).map(|at| (at, target.copy_byte))) {
            let ([load, store], part) = (rows, self.program.new_register(false));
            self.push_word(word!(load, width; ALLOCATED, ALLOCATED, at), None, &[part, from], true);
            let store = word!(store, width; ALLOCATED, target.stack_pointer, offset + at);
            self.push_word(store, Some(Place::Outgoing), &[part], false);
        }
    }

    fn copy_by_call(&mut self, from: VReg, offset: u32, bytes: u32) {
        let [to, length] = [(); 2].map(|()| self.program.new_register(false));
        self.program.push(Action::Address(Place::Outgoing, offset), &[Demand::Def.of(to)]);
        let constant = self.target.constant;
        self.push_word(
            word!(constant, self.program.widths[0]; ALLOCATED, bytes),
            None,
            &[length],
            true,
        );
        let arguments = [to, from, length].into_iter().zip(self.target.arguments);
        let arguments = arguments.map(|(value, place)| Demand::UseIn(place).of(value));
        let operands: Operands = arguments.chain(self.table_operand()).collect();
        let routine = self.out.refer(MemoryOp::Copy.routine().into(), 0, Reach::Far);
        self.push_call(Action::Call(Some(routine)), &operands);
    }

    fn arguments_of(&self, data: &InstData) -> Placed {
        if let Opcode::Memory(_) = data.opcode {
            return data.uses().zip(self.target.arguments.map(Location::Register)).collect();
        }
        data.operands[1..].iter().filter_map(mir::Operand::as_reg).zip(locations(data)).collect()
    }

    /// Whether the function returns just what this call does, and the callee needs nothing of the
    /// frame: neither a slot nor an argument on the stack. A guard is checked after the last call.
    pub(super) fn is_tail_call(&self, inst: Inst) -> bool {
        let (function, data) = (self.function, &self.function[inst]);
        let is_barred = self.program.requests.no_tail_calls || self.program.is_protected;
        if self.level == Level::O0 || !data.opcode.is_call() || is_barred {
            return false;
        }
        let Some(returned) = function.next(inst).and_then(|next| self.returned_by(next)) else {
            return false;
        };
        let results = results(data);
        locations(data).all(|location| register_of(location).is_some())
            && returned.iter().all(|value| results.contains(value))
            && !self.lends_frame()
    }

    fn lends_frame(&self) -> bool {
        let function = self.function;
        let allocates = |inst| matches!(function[inst].opcode, Opcode::Effect(Effect::Allocate(_)));
        !function.slots.is_empty()
            || !function.returns_twice.is_empty()
            || *self.takes_stack.get_or_init(|| function.all_insts().any(allocates))
    }

    /// What is returned if `inst` is a return, or a jump to a block that does nothing else.
    fn returned_by(&self, inst: Inst) -> Option<Placed> {
        let (function, data) = (self.function, &self.function[inst]);
        if data.opcode == Opcode::Return {
            return Some(data.uses().zip(locations(data)).collect());
        }
        let to = data.blocks().next().filter(|_| data.opcode == Opcode::Jump)?;
        let first = function.insts(to).find(|&inst| function[inst].opcode != Opcode::Phi);
        let mut returned =
            self.returned_by(first.filter(|&it| function[it].opcode == Opcode::Return)?)?;
        let arguments = self.arguments.get(&(function.block_of(inst), to));
        for (phi, &argument) in function.phis(to).zip(arguments.into_iter().flatten()) {
            let same = returned.iter_mut().filter(|(reg, _)| *reg == function[phi].defs[0]);
            same.for_each(|(reg, _)| *reg = argument);
        }
        Some(returned)
    }

    fn is_used(&self, reg: Reg) -> bool {
        !self.function.uses(reg).is_empty()
    }

    /// In order of address, since a `half` is stored with two bytes of junk after it.
    fn store_to_stack(&mut self, values: &Placed, place: Place) {
        for &(reg, location) in values {
            match location {
                Location::Stack(offset) => {
                    let register = self.value(reg);
                    self.stack_access(Bank::store, reg, register, place, offset);
                }
                Location::Copied { offset, bytes } => self.copy_argument(reg, offset, bytes),
                Location::Register(_) | Location::FloatRegister(_) => {}
            }
        }
    }

    /// The operands for the values that go in registers.
    fn pass(&mut self, values: &Placed) -> Operands {
        let in_register = |&(reg, location): &(Reg, Location)| {
            Some(Demand::UseIn(register_of(location)?).of(self.passed_value(reg)))
        };
        values.iter().filter_map(in_register).collect()
    }

    fn received(&mut self, values: &Placed) -> Operands {
        let in_register = |&(reg, location): &(Reg, Location)| {
            let register = register_of(location).filter(|_| self.is_used(reg))?;
            Some(Demand::DefIn(register).of(self.register(reg)))
        };
        values.iter().filter_map(in_register).collect()
    }

    fn load_from_stack(&mut self, values: &Placed, place: Place) {
        for &(reg, location) in values {
            if let Location::Stack(offset) = location {
                let register = self.register(reg);
                self.stack_access(
                    Bank::load,
                    reg,
                    register,
                    place,
                    planted!("stack-argument-misread", offset + 4, offset),
                );
            }
        }
    }

    fn stack_access(
        &mut self,
        row: fn(&Bank, u32) -> &'static Row,
        reg: Reg,
        register: VReg,
        place: Place,
        offset: u32,
    ) {
        let width = self.function.width(reg);
        let row = row(self.target.banks()[register.bank()], width);
        let word = word!(row, width; ALLOCATED, self.target.stack_pointer, offset);
        self.push_word(word, Some(place), &[register], row.defs > 0);
    }
}
