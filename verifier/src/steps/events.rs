//! What the outside world sees, and must see again: calls, returns and volatile accesses.

use super::Unmodelled;
use super::change::Side;
use super::effects::Volatile;
use super::region::{Region, Value};
use super::unknowns::Source;
use crate::Difference;
use crate::symbolic::shape;
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand};
use lockstep_ir::semantics::Val;

impl Region<'_> {
    /// Compares two calls, effects, traps, memory intrinsics or returns that take the same place.
    pub fn compare_calls(&mut self, old: Inst, new: Inst) -> Result<(), Unmodelled> {
        if old == new {
            return Ok(());
        }
        let (before, after) = (&self.function[old], &self.function[new]);
        if self.change.side(old) == Side::Both || self.change.side(new) == Side::Both {
            self.require_same_call(Some(old), Some(new));
            return Ok(());
        }
        if !self.is_same_shape(before, after) {
            return Err("a call or return changed its form");
        }
        for index in 0..before.operands.len() {
            let values = (self.operand(old, index)?, self.operand(new, index)?);
            let values = match before.opcode {
                Opcode::Memory(op) => self.intrinsic_argument(old, op, index, values),
                _ => values,
            };
            if shape(self.terms, &values.0) != shape(self.terms, &values.1) {
                return Err("a call or return changed its form");
            }
            let differences = match before.opcode {
                Opcode::Return => [Difference::Poison, Difference::Value],
                _ => [Difference::Calls; 2],
            };
            let subject = || format!("operand {index} of {}", after.opcode.name());
            self.require_refinement_as(differences, old, Term::TRUE, values, subject);
        }
        for (&old, &new) in before.defs.iter().zip(&after.defs) {
            let result = self.value(old)?;
            self.define(new, result);
        }
        Ok(())
    }

    /// Whether they differ in nothing but values, or in promising less alignment.
    fn is_same_shape(&self, old: &InstData, new: &InstData) -> bool {
        let is_value = |operand: &Operand| matches!(operand, Operand::Reg(_) | Operand::Symbol(_));
        let shape = |&reg| (self.function.width(reg), self.function.ty(reg).lanes());
        let is_float = |it: &Operand| it.as_reg().is_some_and(|it| self.function.ty(it).is_float());
        let banks = |data: &InstData| -> Vec<bool> {
            let results = data.defs.iter().map(|&reg| self.function.ty(reg).is_float());
            results.chain(data.operands.iter().map(is_float)).collect()
        };
        old.opcode == new.opcode
            && old.defs.iter().map(shape).eq(new.defs.iter().map(shape))
            && banks(old) == banks(new)
            && old.operands.len() == new.operands.len()
            && old
                .operands
                .iter()
                .zip(&new.operands)
                .all(|(a, b)| a == b || is_value(a) && is_value(b))
            && old.is_volatile() == new.is_volatile()
            && old.access.map(|access| access.bytes) == new.access.map(|access| access.bytes)
            && new.access.map(|access| access.align) <= old.access.map(|access| access.align)
    }

    /// Reduces an intrinsic's old and new argument to the bits that count.
    fn intrinsic_argument(
        &mut self,
        inst: Inst,
        op: MemoryOp,
        index: usize,
        (old, new): (Value, Value),
    ) -> (Value, Value) {
        let terms = self.terms;
        let width = match index {
            1 if op == MemoryOp::Set => 8,
            2 => {
                // No object is larger than the address space.
                let width = terms.width(old.bits).max(terms.width(new.bits));
                let fitted = terms.resize(old.bits, self.function.isa.layout.pointer_width);
                let fits = terms.equal(terms.resize(fitted, terms.width(old.bits)), old.bits);
                self.note_hazard(inst, terms.or(old.poison, terms.not(fits)));
                width
            }
            _ => return (old, new),
        };
        let resize = |value: Value| Val { bits: terms.resize(value.bits, width), ..value };
        (resize(old), resize(new))
    }

    /// Fails: one side has a call where the other has another, or none.
    pub fn require_same_call(&mut self, old: Option<Inst>, new: Option<Inst>) {
        if [old, new]
            .into_iter()
            .flatten()
            .any(|inst| matches!(self.function[inst].opcode, Opcode::Memory(_)))
        {
            self.doubt = Some("a memory intrinsic moved across a call");
        }
        self.fail_sequence(Difference::Calls, "the next call", old, new);
    }

    fn fail_sequence(
        &mut self,
        difference: Difference,
        subject: &str,
        old: Option<Inst>,
        new: Option<Inst>,
    ) {
        let at = old.or(new).expect("one side has an instruction");
        self.require(at, difference, Term::FALSE, |region| {
            let text = |inst: Option<Inst>| inst.map_or("none".into(), |inst| region.text(inst));
            [subject.into(), text(old), text(new)]
        });
    }

    /// Each volatile access stays, in its order. One that no instruction can do may be in parts.
    pub fn compare_volatiles(&mut self, old: &[Volatile], new: &[Volatile]) {
        const SUBJECT: &str = "the next volatile access";
        let mut groups = new.chunk_by(|a, b| a.number == b.number);
        for whole in old {
            let parts = groups.next().unwrap_or_default();
            if !self.is_done_by(whole, parts) {
                let first = parts.first().map(|part| part.inst);
                return self.fail_sequence(Difference::Memory, SUBJECT, Some(whole.inst), first);
            }
            let (terms, inst, touch) = (self.terms, whole.inst, whole.touch);
            let touches: Vec<_> = parts.iter().map(|part| part.touch).collect();
            self.require(inst, Difference::Memory, touch.is_within(terms, &touches), |region| {
                [SUBJECT.into(), region.text(inst), "an access to other bytes".into()]
            });
            if touch.writes {
                let mut written =
                    self.memory(Source::Volatile(self.function.block_of(inst), whole.number));
                touches.iter().for_each(|part| written.store(terms, part.address, part.value));
                let bytes = (touch.value, written.load(terms, touch.address, touch.bytes));
                self.require_same_bytes(inst, bytes, |region| {
                    format!("what `{}` writes", region.text(inst))
                });
            }
        }
        if let Some([extra, ..]) = groups.next() {
            self.fail_sequence(Difference::Memory, SUBJECT, None, Some(extra.inst));
        }
    }

    fn is_done_by(&self, whole: &Volatile, parts: &[Volatile]) -> bool {
        let (bytes, access) = (whole.touch.bytes, self.function[whole.inst].access);
        let may_split = !bytes.is_power_of_two()
            || 8 * bytes > self.function.isa.layout.pointer_width
            || access.is_some_and(|access| access.align < bytes);
        let is_alike = |part: &Volatile| {
            (part.touch.writes, part.segment) == (whole.touch.writes, whole.segment)
                && (part.inst == whole.inst
                    || (self.change.side(whole.inst), self.change.side(part.inst))
                        == (Side::Old, Side::New))
        };
        parts.iter().map(|part| part.touch.bytes).sum::<u32>() == bytes
            && (may_split || parts.len() == 1)
            && parts.iter().all(is_alike)
    }
}
