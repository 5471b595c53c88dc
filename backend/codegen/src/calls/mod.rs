//! Applies the calling convention: splits arguments and results into register-sized parts and gives
//! each its location. These changes are tested against other compilers, not validated as steps.

mod convention;

pub(crate) use convention::{Convention, Placed, Value};

use crate::Fault;
use crate::editor::{Build, Cursor, Editor, Regs};
use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{
    Access, Function, Inst, InstData, Location, Opcode, Operand, Passing, Position, Reg, SlotData,
    Type,
};

/// Registers, each with its location.
type Parts = Vec<(Reg, Location)>;

pub(crate) fn lower(e: &mut Editor<'_>) -> Result<(), Fault> {
    let convention = e.target.convention;
    let function = e.unobserved();
    let of_kind = |opcode: Opcode| {
        function.all_insts().filter(|&inst| function[inst].opcode == opcode).collect::<Vec<_>>()
    };
    let (entries, calls, returns) =
        (of_kind(Opcode::Entry), of_kind(Opcode::Call), of_kind(Opcode::Return));
    let mut lowering =
        Lowering { at: Cursor { position: Position::End(function.entry()), function }, convention };
    let in_memory =
        returns.iter().any(|&inst| (convention.results)(&lowering.returned(inst)).is_none());
    let result_address = entries.first().and_then(|&entry| lowering.entry(entry, in_memory));
    calls.into_iter().for_each(|call| lowering.call(call));
    returns.into_iter().for_each(|inst| lowering.ret(inst, result_address));
    Ok(())
}

struct Lowering<'a> {
    at: Cursor<'a>,
    convention: &'static Convention,
}

fn passings(data: &InstData) -> impl Iterator<Item = Passing> + '_ {
    data.operands.iter().filter_map(|operand| {
        if let Operand::Passing(passing) = operand { Some(*passing) } else { None }
    })
}

fn describe(
    function: &Function,
    regs: &[Reg],
    passings: impl Iterator<Item = Passing>,
) -> Vec<Value> {
    regs.iter()
        .zip(passings)
        .map(|(&reg, passing)| Value { width: function.width(reg), passing })
        .collect()
}

/// An instruction laid out as `Opcode::Call` says, which covers `Entry` and `Return` too.
pub(crate) fn with_locations(
    opcode: Opcode,
    callee: Option<Operand>,
    uses: &[(Reg, Location)],
    defs: &[(Reg, Location)],
) -> InstData {
    let locations = uses.iter().chain(defs).map(|&(_, location)| Operand::Location(location));
    let operands =
        callee.into_iter().chain(uses.iter().map(|&(reg, _)| reg.into())).chain(locations);
    InstData::new(opcode, &defs.iter().map(|&(reg, _)| reg).collect::<Regs>(), operands)
}

impl Lowering<'_> {
    fn hidden_address(&self) -> Value {
        Value {
            width: self.at.function.pointer_type().width(),
            passing: Passing { sret: true, ..Passing::default() },
        }
    }

    fn returned(&self, inst: Inst) -> Vec<Value> {
        let data = &self.at.function[inst];
        describe(self.at.function, &data.uses().collect::<Regs>(), passings(data))
    }

    /// Removes `old`. Its results' uses move to `results`.
    fn remove(&mut self, old: Inst, results: &[Reg]) {
        self.at.function.retire(old);
        self.at.function.unlink(old);
        for (from, &to) in self.at.function[old].defs.clone().into_iter().zip(results) {
            while let Some(&site) = self.at.function.uses(from).last() {
                self.at.function.set_use(site, to);
            }
        }
    }

    /// Gives the address that the result goes to, if it goes to memory.
    fn entry(&mut self, entry: Inst, result_in_memory: bool) -> Option<Reg> {
        let data = self.at.function[entry].clone();
        let mut values = describe(self.at.function, &data.defs, passings(&data));
        let mut types: Vec<Type> = data.defs.iter().map(|&reg| self.at.function.ty(reg)).collect();
        if result_in_memory {
            values.insert(0, self.hidden_address());
            types.insert(0, self.at.function.pointer_type());
        }
        self.at.position = Position::Before(entry);
        let arguments = self.receive(&types, &(self.convention.arguments)(&values), |parts| {
            with_locations(Opcode::Entry, None, &[], parts)
        });
        self.remove(entry, &arguments[usize::from(result_in_memory)..]);
        values.iter().position(|value| value.passing.sret).map(|index| arguments[index])
    }

    fn call(&mut self, call: Inst) {
        let data = self.at.function[call].clone();
        let mut arguments: Vec<Reg> =
            data.operands[1..].iter().filter_map(Operand::as_reg).collect();
        let mut values = describe(self.at.function, &arguments, passings(&data));
        let results = describe(self.at.function, &data.defs, passings(&data).skip(arguments.len()));
        let types: Vec<Type> = data.defs.iter().map(|&reg| self.at.function.ty(reg)).collect();
        self.at.position = Position::Before(call);

        let in_registers = (self.convention.results)(&results);
        if in_registers.is_none() {
            let size = results
                .iter()
                .map(|value| u64::from(value.passing.offset + value.width.div_ceil(8)))
                .max()
                .unwrap_or(0);
            let slot = self
                .at
                .function
                .slots
                .push(SlotData::local(size.next_multiple_of(16), self.max_align().into()));
            arguments.insert(
                0,
                self.at.build(
                    Opcode::FrameIndex,
                    self.at.function.pointer_type(),
                    [Operand::Slot(slot)],
                ),
            );
            values.insert(0, self.hidden_address());
        }
        let sent = self.send(&arguments, &(self.convention.arguments)(&values));
        let lowered = |parts: &[(Reg, Location)]| {
            with_locations(Opcode::Call, Some(data.operands[0].clone()), &sent, parts)
        };
        let received = match in_registers {
            Some(placed) => self.receive(&types, &placed, lowered),
            None => {
                self.at.put(lowered(&[]));
                let load = |(value, &ty): (&Value, &Type)| {
                    let (address, access) = self.member(arguments[0], value, &results);
                    self.at.load(ty, Extension::None, address, access)
                };
                results.iter().zip(&types).map(load).collect()
            }
        };
        self.remove(call, &received);
    }

    fn ret(&mut self, inst: Inst, result_address: Option<Reg>) {
        let (regs, values): (Regs, _) =
            (self.at.function[inst].uses().collect(), self.returned(inst));
        self.at.position = Position::Before(inst);
        let mut parts = Parts::new();
        match ((self.convention.results)(&values), result_address) {
            (Some(placed), _) => parts = self.send(&regs, &placed),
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
        self.remove(inst, &[]);
    }

    fn max_align(&self) -> u32 {
        self.at.function.isa.layout.max_int_align as u32
    }

    /// Where one of the values of a result in memory is.
    fn member(&mut self, base: Reg, value: &Value, all: &[Value]) -> (Reg, Access) {
        let align =
            Some(all[0].passing.align).filter(|&align| align > 0).unwrap_or(self.max_align());
        let access = Access { bytes: 0, align, volatile: false }
            .part(value.passing.offset, value.width.div_ceil(8));
        (self.at.offset(base, value.passing.offset.into()), access)
    }

    fn send(&mut self, regs: &[Reg], placed: &[Placed]) -> Parts {
        let mut parts = Parts::new();
        for (&(mut reg), place) in regs.iter().zip(placed) {
            let width = self.at.function.width(reg);
            if width < place.extended_to {
                let extension = planted!(
                    "bool-const-in-register",
                    if width == 1 { Extension::Sign } else { place.extension },
                    place.extension
                );
                reg = self.at.resize(reg, place.extended_to, extension);
            }
            reg = self.at.resize(reg, place.width(), Extension::None);
            reg = self.at.shift(Op::Shl, reg, place.shift);
            parts.extend(
                self.at
                    .unmerge(reg, place.part_width)
                    .into_iter()
                    .zip(place.locations.iter().copied()),
            );
        }
        parts
    }

    /// Builds the instruction that defines the parts, and then the whole values from them.
    fn receive(
        &mut self,
        types: &[Type],
        placed: &[Placed],
        definer: impl FnOnce(&[(Reg, Location)]) -> InstData,
    ) -> Vec<Reg> {
        let mut parts = Parts::new();
        for (&ty, place) in types.iter().zip(placed) {
            let part = if ty.is_pointer() { ty } else { Type::Scalar(place.part_width) };
            parts.extend(place.locations.iter().map(|&location| (self.at.new_reg(part), location)));
        }
        self.at.put(definer(&parts));
        let mut rest = parts.iter().map(|&(reg, _)| reg);
        let assemble = |(ty, place): (&Type, &Placed)| {
            let merged =
                self.at.merge(&rest.by_ref().take(place.locations.len()).collect::<Regs>());
            let mut reg = self.at.shift(Op::LShr, merged, place.shift);
            if place.extended_to == place.part_width
                && place.locations.len() == 1
                && place.shift == 0
            {
                let promise = if place.extension == Extension::Sign {
                    Op::AssertSExt
                } else {
                    Op::AssertZExt
                };
                reg = self.at.in_register(promise, reg, ty.width());
            }
            self.at.resize(reg, ty.width(), Extension::None)
        };
        types.iter().zip(placed).map(assemble).collect()
    }
}
