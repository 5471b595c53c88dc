//! Physical registers, calls and returns.
//!
//! A copy to a physical register is remembered until a call or a return uses it. One that the entry
//! block reads first is a result of `ENTRY`. Stack arguments stay what they are: accesses to memory.

use super::builder::Builder;
use super::line::Argument;
use super::{Import, Imported, unmodelled};
use crate::llvm::MemoryOp;
use crate::mir::{InstData, Opcode, Operand, Position, Reg};
use crate::{Bits, Op};
use rustc_hash::FxHashMap;

const CALLS: [&str; 7] = ["BL", "BLR", "BLRNoIP", "BLR_BTI", "JAL", "JALR", "JALRPseudo"];
const RETURNS: [&str; 2] = ["RET_ReallyLR", "RetRA"];
const TAIL_CALL: &str = "TCRETURN";
/// What a call uses and defines besides its arguments and results.
const LINKAGE: [&str; 4] = ["$sp", "$lr", "$ra", "$gp"];

/// The library's routines for division, by what follows `__` and precedes `di3` or `ti3`.
const DIVISIONS: [(&str, Op); 4] =
    [("div", Op::SDiv), ("udiv", Op::UDiv), ("mod", Op::SRem), ("umod", Op::URem)];

#[derive(Default)]
pub(super) struct Physical<'a> {
    /// By [`unit`]: the name under which it was written, and the value.
    held: FxHashMap<(bool, &'a str), (&'a str, Reg)>,
    /// Whether registers that were not written still hold the arguments.
    holds_arguments: bool,
    inputs: Vec<(&'a str, Reg)>,
}

impl Physical<'_> {
    pub fn enter(&mut self, holds_arguments: bool) {
        self.held.clear();
        self.holds_arguments = holds_arguments;
    }
}

pub(super) fn leaves_function(opcode: &str) -> bool {
    RETURNS.contains(&opcode) || opcode.starts_with(TAIL_CALL)
}

pub(super) fn plain(count: usize) -> impl Iterator<Item = Operand> {
    std::iter::repeat_n(Operand::Passing(Box::default()), count)
}

impl<'a> Builder<'_, 'a> {
    fn is_aarch64(&self) -> bool {
        self.word() == 64
    }

    /// What all names of one register share: whether it is a float register, and its number.
    fn unit(&self, name: &'a str) -> (bool, &'a str) {
        match name.get(2..).filter(|rest| self.is_aarch64() && rest.parse::<u8>().is_ok()) {
            Some(number) => (!name.starts_with("$w") && !name.starts_with("$x"), number),
            None => (false, name),
        }
    }

    fn physical_width(&self, name: &str) -> u32 {
        match (self.is_aarch64(), name.as_bytes().get(1)) {
            _ if LINKAGE.contains(&name) => self.word(),
            (true, Some(b'b')) => 8,
            (true, Some(b'h')) => 16,
            (true, Some(b'w' | b's')) => 32,
            (true, Some(b'q')) => 128,
            (_, Some(b'd')) => 64,
            _ => self.word(),
        }
    }

    fn named(&mut self, name: &str, width: u32) -> Reg {
        let reg = self.fresh(width);
        self.out.names[reg] = Some(name.into());
        reg
    }

    pub fn input(&mut self, name: &'a str, width: u32) -> Reg {
        if let Some(&(_, reg)) = self.physical.inputs.iter().find(|input| input.0 == name) {
            return reg;
        }
        let reg = self.named(name, width);
        self.physical.inputs.push((name, reg));
        reg
    }

    pub fn add_entry(&mut self) {
        let defs = Vec::from_iter(self.physical.inputs.iter().map(|input| input.1));
        let first =
            self.out.function.first(self.out.function.entry()).expect("a block has a terminator");
        self.put_at(
            Position::Before(first),
            InstData::new(Opcode::Entry, &defs, plain(defs.len())),
        );
    }

    pub fn read_physical(&mut self, name: &'a str) -> Import<Reg> {
        let width = self.physical_width(name);
        match self.physical.held.get(&self.unit(name)) {
            _ if matches!(name, "$wzr" | "$xzr" | "$zero") => Ok(self.constant(Bits::zero(width))),
            _ if name == Imported::STACK_POINTERS[0] && self.moves_stack => {
                Ok(self.stack_pointer())
            }
            Some(&(written, value)) if written == name => Ok(value),
            None if self.physical.holds_arguments || name == Imported::STACK_POINTERS[0] => {
                Ok(self.input(name, width))
            }
            _ => unmodelled("a physical register that is neither an argument nor a result"),
        }
    }

    fn hold(&mut self, name: &'a str, value: Reg) {
        self.physical.held.insert(self.unit(name), (name, value));
    }

    /// Whether the line was a part of a call or of a return.
    pub fn call_sequence(&mut self) -> Import<bool> {
        match (self.line.opcode, &self.line.defs[..]) {
            ("ADJCALLSTACKDOWN" | "ADJCALLSTACKUP", _) => {}

            ("COPY", &[(name, _)]) if name.starts_with('$') => {
                let value = self.whole(0)?;
                let value = self.resize(value, self.physical_width(name), Op::AnyExt);
                self.hold(name, value);
            }
            ("G_TRAP" | "G_UBSANTRAP" | "TRAP", _) => self.trap(),
            ("G_INTRINSIC_W_SIDE_EFFECTS", _)
                if self.is_intrinsic("@llvm.trap") || self.is_intrinsic("@llvm.ubsantrap") =>
            {
                self.trap()
            }
            (opcode, _) if RETURNS.contains(&opcode) => {
                self.leave(&self.passed(&self.line.implicit_uses))?
            }
            (opcode, _) if CALLS.contains(&opcode) => drop(self.call(false)?),
            (opcode, _) if opcode.starts_with(TAIL_CALL) => {
                let results = self.call(true)?;
                self.leave(&results)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn trap(&mut self) {
        self.put(InstData::new(Opcode::Trap, &[], []));
    }

    /// Those of `names` that carry values, in an order that does not depend on the text's.
    fn passed(&self, names: &[&'a str]) -> Vec<&'a str> {
        let mut names = Vec::from_iter(names.iter().copied().filter(|it| !LINKAGE.contains(it)));
        names.sort_by_key(|name| self.unit(name));
        names
    }

    fn read_all(&mut self, names: &[&'a str]) -> Import<Vec<Reg>> {
        names.iter().map(|name| self.read_physical(name)).collect()
    }

    fn leave(&mut self, names: &[&'a str]) -> Import<()> {
        let values = self.read_all(names)?.into_iter().map(Operand::from);
        let inst = self.put(InstData::new(Opcode::Return, &[], values.chain(plain(names.len()))));
        self.out.places.insert(inst, names.join(", "));
        Ok(())
    }

    /// Gives the registers that hold its results. Those of a tail call are known only for a routine.
    fn call(&mut self, is_tail: bool) -> Import<Vec<&'a str>> {
        let (given, mut taken) =
            (self.passed(&self.line.implicit_uses), self.passed(&self.line.implicit_defs));
        let arguments = self.read_all(&given)?;
        let results = if let Argument::External(name) = self.argument(0)? {
            let results = self.routine(name, arguments)?;
            if is_tail {
                taken = given[..results.len()].to_vec();
            }
            results
        } else {
            let callee = match self.argument(0)? {
                Argument::Register(_) => self.scalar(0)?,
                _ => self.object(0)?,
            };
            let results =
                Vec::from_iter(taken.iter().map(|it| self.named(it, self.physical_width(it))));
            let values =
                [self.pointer(callee)].into_iter().chain(arguments.into_iter().map(Operand::from));
            let inst = self.put(InstData::new(
                Opcode::Call,
                &results,
                values.chain(plain(given.len() + taken.len())),
            ));
            self.out.places.insert(inst, format!("{} -> {}", given.join(", "), taken.join(", ")));
            results
        };
        self.physical.enter(false);
        taken.iter().zip(results).for_each(|(name, value)| self.hold(name, value));
        Ok(taken)
    }

    /// Does what a routine that the legalizer calls is known to do.
    fn routine(&mut self, name: &str, mut arguments: Vec<Reg>) -> Import<Vec<Reg>> {
        if let (Some(op), &[to, source, length]) = (MemoryOp::from_routine(name), &arguments[..]) {
            self.bulk(op, [to, source, length]);
            return Ok(Vec::new());
        }
        let suffix = if self.is_aarch64() { "ti3" } else { "di3" };
        let stem = name.strip_prefix("__").and_then(|name| name.strip_suffix(suffix));
        let Some(&(_, op)) =
            DIVISIONS.iter().find(|row| Some(row.0) == stem && arguments.len() == 4)
        else {
            return unmodelled(format!("the library routine {name}"));
        };
        let is_big_endian = self.out.function.isa.layout.big_endian;
        if is_big_endian {
            arguments.chunks_mut(2).for_each(<[Reg]>::reverse);
        }
        let operands = self.regroup(&arguments, 2 * self.width(arguments[0]))?;
        let whole = self.apply(op, &operands);
        let mut parts = self.regroup(&[whole], self.width(arguments[0]))?;
        if is_big_endian {
            parts.reverse();
        }
        Ok(parts)
    }
}
