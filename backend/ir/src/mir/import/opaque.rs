//! Atomic accesses, fences, `G_VASTART` and a moving stack pointer, each read as a call to an unknown
//! function whose name says all about it but its registers.
//!
//! A pass is then proved if it keeps each, in its place among the calls and with the same memory.
//! A pass may rightly know more of them than that, so a function with one is never refuted.

use super::builder::Builder;
use super::calls::plain;
use super::line::Argument;
use super::listing::Listing;
use super::{Import, Imported, unmodelled};
use crate::Op;
use crate::mir::{InstData, Opcode, Operand, Reach, Reg, SymbolRef};
use std::sync::Arc;

const STACK_POINTER: &str = Imported::STACK_POINTERS[0];

impl Listing<'_> {
    pub fn moves_stack_pointer(&self) -> bool {
        self.blocks.iter().flat_map(|block| &block.lines).any(|line| {
            matches!(line.opcode, "G_DYN_STACKALLOC" | "G_STACKSAVE" | "G_STACKRESTORE")
                || line.defs.iter().any(|def| def.0 == STACK_POINTER)
        })
    }
}

impl Builder<'_, '_> {
    /// Whether the line was one of these.
    pub fn opaque(&mut self) -> Import<bool> {
        match (self.line.opcode, &self.line.defs[..]) {
            ("G_STACKSAVE", _) => {
                let pointer = self.stack_pointer();
                self.define(0, vec![pointer])?;
            }
            ("G_STACKRESTORE", _) | ("COPY", [(STACK_POINTER, _)]) => {
                let pointer = self.scalar(0)?;
                self.set_stack_pointer(pointer);
            }
            ("G_DYN_STACKALLOC", _) => self.allocate()?,
            ("G_FENCE" | "G_VASTART", _) => self.whole_line()?,
            _ if !self.line.orderings.is_empty() => self.whole_line()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Its value now, in a function that moves it.
    pub fn stack_pointer(&mut self) -> Reg {
        self.unknown_call("read $sp", &[], &[self.word()])[0]
    }

    fn set_stack_pointer(&mut self, pointer: Reg) {
        self.unknown_call("write $sp", &[pointer], &[]);
    }

    fn allocate(&mut self) -> Import<()> {
        let (size, align, old) = (self.scalar(0)?, self.immediate(1)?, self.stack_pointer());
        let size = self.resize(size, self.word(), Op::ZExt);
        let lowered = self.apply(Op::Sub, &[old, size]);
        let new = self.apply_number(Op::And, lowered, -i64::from(align.max(1)));
        self.set_stack_pointer(new);
        self.define(0, vec![new])
    }

    fn whole_line(&mut self) -> Import<()> {
        let (line, mut operands) = (self.line, Vec::new());
        let mut name = format!("{} {}", line.opcode, line.orderings.join(" "));
        for (index, argument) in line.arguments.iter().enumerate() {
            match argument {
                Argument::Register(_) => operands.push(self.scalar(index)?),
                Argument::Number(bits) => name += &format!(" {bits:#x}"),
                _ => return unmodelled(format!("{} with such an operand", line.opcode)),
            }
        }
        line.accesses.iter().for_each(|it| name += &format!(" {:?}", it.access));
        let widths = (0..line.defs.len()).map(|index| Ok(self.result_type(index)?.width()));
        let widths = widths.collect::<Import<Vec<u32>>>()?;
        let results = self.unknown_call(&name, &operands, &widths);
        results.into_iter().enumerate().try_for_each(|(index, reg)| self.define(index, vec![reg]))
    }

    fn unknown_call(&mut self, name: &str, operands: &[Reg], widths: &[u32]) -> Vec<Reg> {
        self.out.dropped_promise.get_or_insert("what atomics and the stack pointer do");
        let results = Vec::from_iter(widths.iter().map(|&width| self.fresh(width)));
        let callee = SymbolRef { name: name.into(), offset: 0, reach: Reach::Far };
        let values = operands.iter().copied().map(Operand::from);
        let places = plain(operands.len() + results.len());
        let all = [Operand::Symbol(Arc::new(callee))].into_iter().chain(values).chain(places);
        let inst = self.put(InstData::new(Opcode::Call, &results, all));
        // Only calls with the same places are compared.
        let taken = Vec::from_iter(operands.iter().map(|&reg| self.width(reg)));
        self.out.places.insert(inst, format!("{name} {taken:?} -> {widths:?}"));
        results
    }
}
