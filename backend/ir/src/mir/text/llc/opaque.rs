//! Atomic accesses, fences, `G_VASTART`, a moving stack pointer and lifetime markers, each read as a
//! call to an unknown function whose note says all about it but its registers.
//!
//! A pass is then proved if it keeps each, in its place among the calls and with the same memory.
//! A pass may rightly know more of the first four than that, so a function with one is never refuted.

use super::calls::plain;
use super::values::Importer;
use super::{EventKind, EventNote, Imported, Opaque, Places};
use crate::Op;
use crate::mir::text::architecture::Architecture;
use crate::mir::text::syntax::{Argument, Listing};
use crate::mir::text::{Form, Read};
use crate::mir::{InstData, Opcode, Operand, Reach, Reg, SymbolRef};
use std::sync::Arc;

const STACK_POINTER: &str = Imported::STACK_POINTERS[0];
/// No symbol of the text has this name.
const CALLEE: &str = "%opaque";

impl Listing<'_> {
    pub fn moves_stack_pointer(&self) -> bool {
        self.has_variable_slot
            || self.lines().any(|line| {
                matches!(line.opcode, "G_DYN_STACKALLOC" | "G_STACKSAVE" | "G_STACKRESTORE")
                    || line.result() == STACK_POINTER
            })
    }
}

impl Importer<'_, '_> {
    /// Whether the line was one of these.
    pub fn opaque(&mut self) -> Read<bool> {
        let line = self.line;
        let is_atomic = line.accesses.iter().any(|it| !it.peek().atomicity.is_empty());
        match line.opcode {
            // Its stack and its atomics have address spaces and scopes of their own.
            _ if self.architecture() == Architecture::AmdGpu => return Ok(false),
            "G_STACKSAVE" => {
                let pointer = self.stack_pointer();
                self.define(0, vec![pointer])?;
            }
            "G_STACKRESTORE" => self.restore()?,
            "COPY" if line.result() == STACK_POINTER => {
                line.defs[0].take();
                self.restore()?
            }
            "G_DYN_STACKALLOC" => self.allocate()?,
            "LIFETIME_START" => self.lifetime(true)?,
            "LIFETIME_END" => self.lifetime(false)?,
            "G_FENCE" | "G_VASTART" => self.whole_line()?,
            "G_LOAD" | "G_ZEXTLOAD" | "G_SEXTLOAD" | "G_STORE" if is_atomic => self.whole_line()?,
            opcode if is_atomic && opcode.starts_with("G_ATOMIC") => self.whole_line()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Its value now, in a function that moves it. A call frame then moves it too.
    pub fn stack_pointer(&mut self) -> Reg {
        let frame = self.state.frame.as_ref().map(|it| it.amounts);
        self.unknown_call(Opaque::ReadStackPointer(frame), &[], &[self.word()])[0]
    }

    fn set_stack_pointer(&mut self, pointer: Reg) {
        let frame = self.state.frame.as_ref().map(|it| it.amounts);
        self.unknown_call(Opaque::WriteStackPointer(frame), &[pointer], &[]);
    }

    fn restore(&mut self) -> Read<()> {
        self.scalar(0).map(|pointer| self.set_stack_pointer(pointer))
    }

    fn allocate(&mut self) -> Read<()> {
        let (size, align, old) = (self.scalar(0)?, self.immediate(1)?, self.stack_pointer());
        // A routine may probe the new pages.
        self.state.physical.endanger(self.line.opcode);
        let size = self.resize(size, self.word(), Op::ZExt);
        let lowered = self.apply(Op::Sub, &[old, size]);
        let new = self.apply_number(Op::And, lowered, -i64::from(align.max(1)));
        self.set_stack_pointer(new);
        self.define(0, vec![new])
    }

    fn lifetime(&mut self, starts: bool) -> Read<()> {
        match *self.argument(0)? {
            Argument::Stack(slot) if self.slot(0).is_ok() => {
                self.put_opaque(EventKind::Lifetime { slot, starts }, Opaque::Lifetime, &[], &[]);
                Ok(())
            }
            _ => self.lack(Form::Object),
        }
    }

    fn whole_line(&mut self) -> Read<()> {
        let (line, mut operands, mut numbers) = (self.line, Vec::new(), Vec::new());
        for (index, argument) in line.arguments.iter().enumerate() {
            match argument.take() {
                Argument::Register(_) => operands.push(self.scalar(index)?),
                Argument::Number(_) | Argument::Digits(_) => numbers.push(self.number(index, 64)?),
                _ => return self.lack(Form::Operand),
            }
        }
        let what = Opaque::Instruction {
            opcode: line.opcode.into(),
            numbers,
            accesses: self.all_described()?,
        };
        let width = |index| match self.result_type(index)? {
            ty if ty.is_vector() => self.lack(Form::Vectors),
            ty => Ok(ty.width()),
        };
        let widths = (0..line.defs.len()).map(width).collect::<Read<Vec<u32>>>()?;
        if line.opcode != "G_VASTART" {
            self.state.physical.endanger(line.opcode);
        }
        let results = self.unknown_call(what, &operands, &widths);
        results.into_iter().enumerate().try_for_each(|(index, reg)| self.define(index, vec![reg]))
    }

    pub fn marker(&mut self, what: Opaque, operands: &[Reg]) {
        self.put_opaque(EventKind::Marker, what, operands, &[]);
    }

    fn unknown_call(&mut self, what: Opaque, operands: &[Reg], widths: &[u32]) -> Vec<Reg> {
        self.state.out.doubt.get_or_insert("what atomics and the stack pointer do");
        self.put_opaque(EventKind::Visible, what, operands, widths)
    }

    fn put_opaque(
        &mut self,
        kind: EventKind,
        what: Opaque,
        operands: &[Reg],
        widths: &[u32],
    ) -> Vec<Reg> {
        let results = Vec::from_iter(widths.iter().map(|&width| self.fresh(width)));
        let callee = SymbolRef { name: CALLEE.into(), offset: 0, reach: Reach::Far };
        let values = operands.iter().copied().map(Operand::from);
        let places = plain(operands.len() + results.len());
        let all = [Operand::Symbol(Arc::new(callee))].into_iter().chain(values).chain(places);
        let given = operands.iter().map(|&reg| self.width(reg)).collect();
        let places = Places::Opaque { what, given, taken: widths.into() };
        let note = EventNote { kind, places, ..EventNote::default() };
        self.event(InstData::new(Opcode::Call, &results, all), note);
        results
    }
}
