//! Lowers entries, calls and returns, whose values already have their locations.

use super::Lowering;
use crate::Level;
use crate::machine::format::Format;
use crate::machine::program::{ALLOCATED, Action, Place, physical};
use crate::machine::word::word;
use lockstep_ir::mir::{self, Inst, InstData, Location, Opcode, Reach, Reg};
use regalloc2::{Operand, PRegSet};
use smallvec::SmallVec;

type Placed = SmallVec<[(Reg, Location); 8]>;

fn locations(data: &InstData) -> impl DoubleEndedIterator<Item = Location> + '_ {
    data.operands.iter().filter_map(|operand| match operand {
        mir::Operand::Location(location) => Some(*location),
        _ => None,
    })
}

/// The results of an entry or a call, whose locations come last.
fn results(data: &InstData) -> Placed {
    let mut placed: Placed = data.defs.iter().rev().copied().zip(locations(data).rev()).collect();
    placed.reverse();
    placed
}

impl Lowering<'_> {
    pub(super) fn entry(&mut self, data: &InstData) {
        let arguments = results(data);
        let mut operands = self.received(&arguments);
        let names_symbol = |inst| {
            let data: &InstData = &self.function[inst];
            matches!(data.opcode, Opcode::Memory(_))
                || matches!(data.operands.first(), Some(mir::Operand::Symbol(_)))
        };
        let needed = |_: &u8| self.function.all_insts().any(names_symbol);
        if let Some(register) = self.target.global_pointer.filter(needed) {
            let pointer = *self.global_pointer.insert(self.program.new_register());
            operands.push(Operand::reg_fixed_def(pointer, physical(register)));
            self.program.needs_global_pointer = true;
        }
        self.program.push(Action::Nothing, &operands);
        self.load_from_stack(&arguments, Place::Incoming);
    }

    pub(super) fn ret(&mut self, data: &InstData) {
        let operands = self.pass(&data.uses().zip(locations(data)).collect(), Place::Incoming);
        self.program.push(Action::Return, &operands);
    }

    pub(super) fn call(&mut self, inst: Inst, tail: bool) {
        let (data, target) = (&self.function[inst], self.target);
        let mut arguments = self.arguments_of(data);
        let symbol = match (data.opcode, &data.operands[0]) {
            (Opcode::Memory(op), _) => Some(self.out.refer(op.routine().into(), 0, Reach::Far)),
            (_, mir::Operand::Symbol(it)) => {
                Some(self.out.refer(it.name.clone(), it.offset, it.reach))
            }
            _ => {
                arguments.push((data.reg(0), Location::Register(target.callee)));
                None
            }
        };
        let mut operands = self.pass(&arguments, Place::Outgoing);
        if let (Some(_), Some(pointer), Some(register)) =
            (symbol, self.global_pointer, target.global_pointer)
        {
            operands.push(Operand::reg_fixed_use(pointer, physical(register)));
        }
        if tail {
            self.program.push(Action::TailCall(symbol), &operands);
            return;
        }
        let results = results(data);
        let mut clobbers: PRegSet =
            target.temporaries.iter().chain([&target.link]).map(|&it| physical(it)).collect();
        for &(reg, location) in &results {
            match location {
                Location::Register(register) if self.is_used(reg) => {
                    clobbers.remove(physical(register))
                }
                _ => {}
            }
        }
        operands.extend(self.received(&results));
        self.program.push(Action::Call(symbol), &operands).clobbers = clobbers;
        self.load_from_stack(&results, Place::Outgoing);
        let ends = arguments.iter().chain(&results).map(|&(reg, location)| match location {
            Location::FloatRegister(_) | Location::Copied { .. } => {
                unreachable!("no convention has these")
            }
            Location::Stack(offset) => u64::from(offset) + u64::from(self.function.width(reg) / 8),
            Location::Register(_) => 0,
        });
        self.program.outgoing =
            ends.fold(self.program.outgoing.max(target.argument_area), u64::max);
        (self.program.calls, self.implicit) = (true, None);
    }

    fn arguments_of(&self, data: &InstData) -> Placed {
        if let Opcode::Memory(_) = data.opcode {
            return data.uses().zip(self.target.arguments.map(Location::Register)).collect();
        }
        data.operands[1..].iter().filter_map(mir::Operand::as_reg).zip(locations(data)).collect()
    }

    /// Whether the function returns just what this call does, and the callee needs nothing of the
    /// frame: neither a slot nor an argument on the stack.
    pub(super) fn is_tail_call(&self, inst: Inst) -> bool {
        let (function, data) = (self.function, &self.function[inst]);
        if !data.opcode.is_call() || self.level == Level::O0 || !function.slots.is_empty() {
            return false;
        }
        let Some(returned) = function.next(inst).and_then(|next| self.returned_by(next)) else {
            return false;
        };
        let results = results(data);
        locations(data).all(|location| matches!(location, Location::Register(_)))
            && returned.iter().all(|value| results.contains(value))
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

    /// Stores the values that go on the stack, and returns operands for the rest.
    fn pass(&mut self, values: &Placed, place: Place) -> Vec<Operand> {
        for &(reg, location) in values {
            if let Location::Stack(offset) = location {
                let register = self.value(reg);
                self.stack_access(self.target.stores, reg, register, place, offset);
            }
        }
        let in_register = |&(reg, location): &(Reg, Location)| match location {
            Location::FloatRegister(_) | Location::Copied { .. } => {
                unreachable!("no convention has these")
            }
            Location::Register(it) => {
                Some(Operand::reg_fixed_use(self.passed_value(reg), physical(it)))
            }
            Location::Stack(_) => None,
        };
        values.iter().filter_map(in_register).collect()
    }

    fn received(&mut self, values: &Placed) -> Vec<Operand> {
        let in_register = |&(reg, location): &(Reg, Location)| match location {
            Location::Register(it) if self.is_used(reg) => {
                Some(Operand::reg_fixed_def(self.register(reg), physical(it)))
            }
            _ => None,
        };
        values.iter().filter_map(in_register).collect()
    }

    fn load_from_stack(&mut self, values: &Placed, place: Place) {
        for &(reg, location) in values {
            if let Location::Stack(offset) = location {
                let register = self.register(reg);
                self.stack_access(self.target.loads, reg, register, place, offset);
            }
        }
    }

    fn stack_access(
        &mut self,
        rows: &[&'static mir::Instr],
        reg: Reg,
        register: regalloc2::VReg,
        place: Place,
        offset: u32,
    ) {
        let width = self.function.width(reg);
        let format = Format::of(rows[usize::from(width > 32)]);
        let word = word!(format, width; ALLOCATED, self.target.stack_pointer, offset);
        self.push_word(word, Some(place), &[register], format.defs > 0);
    }
}
