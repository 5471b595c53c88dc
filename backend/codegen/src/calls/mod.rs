//! Applies the calling convention: splits arguments and results into register-sized parts and gives
//! each its location. Effects are brought to the few forms that the machine layer emits, and
//! copies that may not be calls are written out. But for the short copies, these changes are tested
//! against other compilers, not validated as steps.

mod atomics;
mod copies;
mod parts;
mod variadic;

pub(crate) use parts::{expect, receive, send, with_locations};

use crate::Fault;
use crate::convention::{Convention, Placed, Value};
use crate::editor::{Build, Cursor, Editor, Regs};
use lockstep_ir::Effect;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{
    Access, Function, Inst, InstData, Opcode, Operand, Passing, Position, Reg, SlotData,
};
use parts::Parts;

pub(crate) fn lower(e: &mut Editor<'_>) -> Result<(), Fault> {
    let convention = e.settings.convention;
    if e.origin.inlines_memory {
        copies::expand(e);
    }
    let function = e.unobserved();
    let at = Cursor { position: Position::End(function.entry()), function };
    let mut lowering = Lowering { at, convention };
    use Opcode::{Call, Entry, Return};
    let is_concerned = |opcode| matches!(opcode, Entry | Call | Return | Opcode::Effect(_));
    let mut all = lowering.all(is_concerned);
    let is_effect = |inst: &Inst| matches!(lowering.at.function[*inst].opcode, Opcode::Effect(_));
    let effects: Vec<Inst> = all.iter().copied().filter(is_effect).collect();
    if !effects.is_empty() {
        // From the last, so that splitting a block moves each instruction once.
        effects.into_iter().rev().for_each(|inst| lowering.effect(inst));
        all = lowering.all(is_concerned);
    }
    let of_kind = |lowering: &Lowering<'_>, opcode: Opcode| -> Vec<Inst> {
        all.iter().copied().filter(|&inst| lowering.at.function[inst].opcode == opcode).collect()
    };
    let (returns, starts) =
        (of_kind(&lowering, Return), of_kind(&lowering, Effect::VaStart.into()));
    let in_memory =
        returns.iter().any(|&inst| (convention.results)(&lowering.returned(inst)).is_none());
    let result_address = all.first().and_then(|&entry| lowering.entry(entry, in_memory, &starts));
    of_kind(&lowering, Call).into_iter().for_each(|call| lowering.call(call));
    returns.into_iter().for_each(|inst| lowering.ret(inst, result_address));
    Ok(())
}

struct Lowering<'a> {
    at: Cursor<'a>,
    convention: &'static Convention,
}

fn passings(data: &InstData) -> impl Iterator<Item = Passing> + '_ {
    data.operands.iter().filter_map(|operand| {
        if let Operand::Passing(passing) = operand { Some(**passing) } else { None }
    })
}

fn describe(
    function: &Function,
    regs: &[Reg],
    passings: impl Iterator<Item = Passing>,
) -> Vec<Value> {
    let mut values = Vec::with_capacity(regs.len());
    for (&reg, passing) in regs.iter().zip(passings) {
        values.push(Value { ty: function.ty(reg), passing });
    }
    values
}

impl Lowering<'_> {
    fn all(&self, is_wanted: impl Fn(Opcode) -> bool) -> Vec<Inst> {
        let function = &*self.at.function;
        function.all_insts().filter(|&inst| is_wanted(function[inst].opcode)).collect()
    }

    fn word(&self) -> u32 {
        self.at.function.isa.layout.pointer_width
    }

    fn max_align(&self) -> u32 {
        self.at.function.isa.layout.max_int_align as u32
    }

    fn hidden_address(&self) -> Value {
        let passing = Passing { sret: true, ..Passing::default() };
        Value { ty: self.at.function.pointer_type(), passing }
    }

    fn returned(&self, inst: Inst) -> Vec<Value> {
        let data = &self.at.function[inst];
        describe(self.at.function, &data.uses().collect::<Regs>(), passings(data))
    }

    fn effect(&mut self, inst: Inst) {
        self.at.position = Position::Before(inst);
        match self.at.function[inst].opcode {
            Opcode::Effect(Effect::Atomic(atomic, ordering)) => self.atomic(inst, atomic, ordering),
            Opcode::Effect(Effect::Barrier) => self.barrier(inst),
            Opcode::Effect(Effect::VaCopy) => self.copy_list(inst),
            _ => {}
        }
    }

    fn barrier(&mut self, inst: Inst) {
        let (data, word) = (self.at.function[inst].clone(), self.word());
        let split = |reg| {
            let width = self.at.function.width(reg).next_multiple_of(word);
            let wide = self.at.resize(reg, width, Extension::Zero);
            self.at.unmerge(wide, word)
        };
        let operands: Vec<Regs> = data.uses().map(split).collect();
        let fresh = |parts: &Regs| {
            parts.iter().map(|&part| self.at.new_reg(self.at.function.ty(part))).collect()
        };
        let defs: Vec<Regs> = operands[..data.defs.len()].iter().map(fresh).collect();
        let all_defs: Regs = defs.iter().flatten().copied().collect();
        let operands = operands.into_iter().flatten().map(Operand::Reg);
        self.at.put(InstData::new(Effect::Barrier, &all_defs, operands));
        let join = |(parts, &old): (&Regs, &Reg)| {
            let wide = self.at.merge(parts);
            self.at.resize(wide, self.at.function.width(old), Extension::None)
        };
        let results: Regs = defs.iter().zip(&data.defs).map(join).collect();
        self.at.remove(inst, &results);
    }

    /// Gives the address that the result goes to, if it goes to memory.
    fn entry(&mut self, entry: Inst, result_in_memory: bool, starts: &[Inst]) -> Option<Reg> {
        let data = self.at.function[entry].clone();
        let mut values = describe(self.at.function, &data.defs, passings(&data));
        if result_in_memory {
            values.insert(0, self.hidden_address());
        }
        self.at.position = Position::Before(entry);
        let placed = (self.convention.arguments)(&values);
        let fixed = expect(&mut self.at, &values, &placed);
        let list = (!starts.is_empty()).then(|| (self.convention.va_list)(&values));
        let saved = list.as_ref().map(|list| self.expect_rest(list)).unwrap_or_default();
        self.at.put(with_locations(Opcode::Entry, None, &[], &[&fixed[..], &saved].concat()));
        let arguments = receive(&mut self.at, &values, &placed, &fixed);
        if let Some(list) = list {
            self.start_lists(&list, &saved, starts);
        }
        self.at.remove(entry, &arguments[usize::from(result_in_memory)..]);
        values.iter().position(|value| value.passing.sret).map(|index| arguments[index])
    }

    fn call(&mut self, call: Inst) {
        let data = &self.at.function[call];
        let callee = data.operands[0].clone();
        let mut arguments: Regs = data.operands[1..].iter().filter_map(Operand::as_reg).collect();
        let mut values = describe(self.at.function, &arguments, passings(data));
        let results = describe(self.at.function, &data.defs, passings(data).skip(arguments.len()));
        self.at.position = Position::Before(call);

        let in_registers = (self.convention.results)(&results);
        if in_registers.is_none() {
            let end = |value: &Value| u64::from(value.passing.offset + value.width().div_ceil(8));
            let size = results.iter().map(end).max().unwrap_or(0).next_multiple_of(16);
            let align = self.max_align().max(results[0].passing.align);
            arguments.insert(0, self.at.new_slot(SlotData::local(size, align.into())));
            values.insert(0, self.hidden_address());
        }
        let sent = send(&mut self.at, &arguments, &values, &(self.convention.arguments)(&values));
        let placed = in_registers.as_deref().unwrap_or_default();
        let parts = expect(&mut self.at, &results, placed);
        self.at.put(with_locations(Opcode::Call, Some(callee), &sent, &parts));
        let received = if in_registers.is_some() {
            receive(&mut self.at, &results, placed, &parts)
        } else {
            let load = |value: &Value| {
                let (address, access) = self.member(arguments[0], value, &results);
                self.at.load(value.ty, Extension::None, address, access)
            };
            results.iter().map(load).collect()
        };
        self.at.remove(call, &received);
    }

    fn ret(&mut self, inst: Inst, result_address: Option<Reg>) {
        let (regs, values): (Regs, _) =
            (self.at.function[inst].uses().collect(), self.returned(inst));
        self.at.position = Position::Before(inst);
        let mut parts = Parts::new();
        match ((self.convention.results)(&values), result_address) {
            (Some(placed), _) => parts = send(&mut self.at, &regs, &values, &placed),
            (None, Some(base)) => {
                for (&reg, value) in regs.iter().zip(&values) {
                    let (address, access) = self.member(base, value, &values);
                    self.at.store(reg, address, access);
                }
            }
            (None, None) => {}
        }
        if parts.is_empty() {
            parts.extend(result_address.zip(self.convention.returned_address));
        }
        self.at.put(with_locations(Opcode::Return, None, &parts, &[]));
        self.at.remove(inst, &[]);
    }

    /// Where one of the values of a result in memory is.
    fn member(&mut self, base: Reg, value: &Value, all: &[Value]) -> (Reg, Access) {
        let align =
            Some(all[0].passing.align).filter(|&align| align > 0).unwrap_or(self.max_align());
        let access = Access { bytes: 0, align: align.min(self.max_align()), volatile: false }
            .part(value.passing.offset, value.width().div_ceil(8));
        (self.at.offset(base, value.passing.offset.into()), access)
    }
}
