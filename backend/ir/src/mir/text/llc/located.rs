//! An imported function as one of ours whose calls are lowered, so that it can be held to its IR.
//!
//! Each value of an entry, a call or a return gets its location. Stack arguments, which llc has as
//! accesses, become such values too.

use super::{Convention, EventKind, EventNote, Imported, Places, Promise};
use crate::llvm::Extension;
use crate::mir::{Function, Inst, InstData, Location, Opcode, Operand, Position, Reg, Stage, Type};
use crate::{Bits, Op};

/// The error is what cannot be said in that form.
type Outcome<T> = Result<T, &'static str>;
type Located = Vec<(Reg, Location)>;

const STACK: &str = "this use of the stack's arguments";
/// A call of one needs `$gp`, which has no location.
const STUB: &str = " (mips-got-call)";
/// Where the results of a tail call may be. Only AArch64 has one.
const RESULTS: [&str; 6] = ["$x0", "$x1", "$q0", "$q1", "$q2", "$q3"];

struct Locator<'a> {
    imported: &'a Imported,
    function: Function,
    arguments: Located,
    /// What has been stored for the next call.
    outgoing: Located,
    /// What a tail call has given, for the return that follows it.
    tail: Located,
}

impl Imported {
    /// Whether it has a tail call, or a copy that may become one.
    pub fn may_call_last(&self) -> bool {
        let is_tail =
            |it: &EventNote| matches!(it.convention, Convention::Call { tail: Some(_), .. });
        let mut licences = self.accesses.values().flatten().flat_map(|it| &it.licences);
        self.events.values().any(is_tail) || licences.any(|it| &*it.name == Promise::TAIL_CALL)
    }

    /// What only its notes say is left out: promises, and the markers of lifetimes.
    pub fn located(&self) -> Outcome<Function> {
        let (function, (arguments, outgoing, tail)) = (self.function.clone(), Default::default());
        let mut locator = Locator { imported: self, function, arguments, outgoing, tail };
        let all = Vec::from_iter(self.function.all_insts());
        all[1..].iter().try_for_each(|&inst| locator.visit(inst))?;
        for inst in Vec::from_iter(locator.function.all_insts()).into_iter().rev() {
            let data = &locator.function[inst];
            let is_address = data.opcode == Opcode::GlobalValue
                || matches!(data.op(), Some(Op::Copy | Op::Add | Op::IntToPtr | Op::PtrToInt));
            if is_address && locator.function.is_dead(inst) {
                locator.erase(inst);
            }
        }
        locator.enter(all[0])?;
        let mut function = locator.function;
        function.stage = Stage::Generic;
        let is_own = |it: &Operand| matches!(it, Operand::Symbol(it) if it.name.starts_with('%') || it.name.ends_with(STUB));
        let has_own = function.all_insts().any(|it| function[it].operands.iter().any(is_own));
        if has_own {
            Err("a stub, or another symbol that the IR does not have")
        } else {
            Ok(function)
        }
    }
}

impl Locator<'_> {
    fn erase(&mut self, inst: Inst) {
        self.function.retire(inst);
        self.function.unlink(inst);
    }

    fn replace(&mut self, inst: Inst, data: InstData) {
        self.function.insert(Position::Before(inst), data);
        self.erase(inst);
    }

    fn event(&mut self, inst: Inst, callee: Option<Operand>, given: &Located, taken: &Located) {
        let places = given.iter().chain(taken).map(|it| Operand::Location(it.1));
        let operands = callee.into_iter().chain(given.iter().map(|it| it.0.into())).chain(places);
        let defs = Vec::from_iter(taken.iter().map(|it| it.0));
        self.replace(inst, InstData::new(self.function[inst].opcode, &defs, operands));
    }

    fn register(&self, name: &str) -> Outcome<(Location, u32)> {
        let is_mips = self.function.isa.layout.pointer_width == 32;
        let is_odd = is_mips && name.trim_end_matches("_64").ends_with(['1', '3', '5', '7', '9']);
        let it = self.function.isa.describe(name).ok_or("a value that is in no register")?;
        let location = match it.unit {
            (false, number) => Location::Register(number as u8),
            (true, _) if is_odd && (it.width == 32 || name.ends_with("_64")) => {
                return Err("an odd float register");
            }
            (true, number) => Location::FloatRegister((number as u8) << u8::from(is_mips)),
        };
        Ok((location, it.width))
    }

    fn locate(&self, regs: impl Iterator<Item = Reg>, names: &[String]) -> Outcome<Located> {
        regs.zip(names).map(|(reg, name)| Ok((reg, self.register(name)?.0))).collect()
    }

    /// The register that `reg` is an offset from, and the constant that is added on the way.
    fn root(&self, mut reg: Reg) -> (Reg, i64) {
        let (function, mut offset) = (&self.imported.function, 0i64);
        loop {
            let data = &function[function.def(reg)];
            let step = match data.op() {
                Some(Op::Copy | Op::IntToPtr | Op::PtrToInt)
                    if function.width(data.reg(0)) == function.width(reg) =>
                {
                    Some(0)
                }
                Some(Op::Add) => function.constant(data.reg(1)).and_then(Bits::to_i64),
                _ => None,
            };
            let Some(step) = step else { return (reg, offset) };
            (reg, offset) = (data.reg(0), offset.wrapping_add(step));
        }
    }

    /// If `address` is that of a stack argument of a call (0) or of this function (1), its place.
    fn on_stack(&self, address: Reg, whose: usize) -> Option<Location> {
        let (root, offset) = self.root(address);
        (self.imported.names[root].as_deref() == Some(Imported::STACK_POINTERS[whose]))
            .then_some(Location::Stack(offset.try_into().ok()?))
    }

    fn visit(&mut self, inst: Inst) -> Outcome<()> {
        let imported = self.imported;
        let data = &imported.function[inst];
        let width = 8 * data.access.map_or(0, |it| it.bytes);
        match (data.opcode, imported.events.get(&inst)) {
            (_, Some(note)) => self.visit_event(inst, data, note)?,
            (Opcode::Store, _) if let Some(place) = self.on_stack(data.reg(1), 0) => {
                let value = self.function.new_reg(Type::Scalar(width));
                let op = match self.function.width(data.reg(0)).cmp(&width) {
                    std::cmp::Ordering::Less => Op::AnyExt,
                    std::cmp::Ordering::Equal => Op::Copy,
                    std::cmp::Ordering::Greater => Op::Trunc,
                };
                self.replace(inst, InstData::new(op, &[value], [data.reg(0).into()]));
                self.outgoing.push((value, place));
            }
            (Opcode::Load(extension), _) if let Some(place) = self.on_stack(data.reg(0), 1) => {
                let value = self.function.new_reg(Type::Scalar(width));
                let op = match (self.function.width(data.defs[0]).cmp(&width), extension) {
                    (std::cmp::Ordering::Less, _) => Op::Trunc,
                    (std::cmp::Ordering::Equal, _) => Op::Copy,
                    (_, Extension::None) => Op::AnyExt,
                    (_, Extension::Zero) => Op::ZExt,
                    (_, Extension::Sign) => Op::SExt,
                };
                self.replace(inst, InstData::new(op, &data.defs, [value.into()]));
                self.arguments.push((value, place));
            }
            _ => {}
        }
        (!data.opcode.is_terminator() || self.outgoing.is_empty()).then_some(()).ok_or(STACK)
    }

    fn visit_event(&mut self, inst: Inst, data: &InstData, note: &EventNote) -> Outcome<()> {
        match (&note.convention, &note.places) {
            _ if matches!(note.kind, EventKind::Lifetime { .. }) => self.erase(inst),
            (Convention::Trap(code), _) => {
                let code = code.map(|it| Bits::new(8, it.into()).into());
                self.replace(inst, InstData::new(Opcode::Trap, &[], code));
            }
            (Convention::Return(_), Places::Registers { given, .. }) => {
                let mut given = self.locate(data.uses(), given)?;
                given.append(&mut self.tail);
                self.event(inst, None, &given, &Vec::new());
            }
            (
                &Convention::Call { tail, frame, frame_end, ref linkage, .. },
                Places::Registers { given, taken },
            ) => {
                let links = linkage[1].iter().any(|it| it == "$lr" || it == "$ra");
                if !linkage.iter().flatten().any(|it| it == "$sp") || links == tail.is_some() {
                    return Err("a call that leaves out the stack pointer or the return address");
                } else if frame != frame_end || frame.is_some_and(|it| it[1] != 0) {
                    return Err("a call frame that does not end as it starts");
                }
                let mut given = self.locate(data.uses().skip(1), given)?;
                let mut taken = self.locate(data.defs.iter().copied(), taken)?;
                let end = |&(reg, place): &(Reg, Location)| match place {
                    Location::Stack(offset) => offset.saturating_add(self.function.width(reg) / 8),
                    _ => 0,
                };
                let least = note.stack_arguments.start as u32;
                let needed = self.outgoing.iter().map(end).fold(least, u32::max);
                if tail.is_some_and(|it| it != 0) || needed > frame.map_or(0, |it| it[0]) {
                    return Err(STACK);
                }
                given.append(&mut self.outgoing);
                for name in RESULTS.into_iter().filter(|_| tail.is_some()) {
                    let (place, width) = self.register(name)?;
                    self.tail.push((self.function.new_reg(Type::Scalar(width)), place));
                }
                taken.extend(&self.tail);
                self.event(inst, Some(data.reg(0).into()), &given, &taken);
            }
            _ => return Err("an atomic access, `va_start`, or a register that nothing passes on"),
        }
        Ok(())
    }

    fn enter(&mut self, entry: Inst) -> Outcome<()> {
        let mut taken = std::mem::take(&mut self.arguments);
        for &reg in &self.imported.function[entry].defs {
            match self.imported.names[reg].as_deref().unwrap_or_default() {
                _ if self.function.uses(reg).is_empty() => {}
                name if Imported::STACK_POINTERS.contains(&name) => return Err(STACK),
                name => taken.push((reg, self.register(name)?.0)),
            }
        }
        self.event(entry, None, &Vec::new(), &taken);
        Ok(())
    }
}
