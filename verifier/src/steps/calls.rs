//! Calls, effects, traps, returns and memory intrinsics as events of the prover.
//!
//! One that survives is the same event as itself and no other, so its operands need no values. A
//! created one stands for an erased one of the same form, and gives the same results.

use super::Unmodelled;
use super::change::Side;
use super::region::{Region, inst_at, site};
use crate::prover::{self, Cell, Kind, Run, State};
use crate::symbolic::shape;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand};

pub(super) const OTHER_FORM: Unmodelled = "a call or return changed its form";

impl Region<'_> {
    pub fn call(&mut self, run: &Run<'_>, inst: Inst) -> Result<(), Unmodelled> {
        let (change, function, terms) = (self.change, self.function, self.terms);
        let (data, survives) = (&function[inst], |inst| change.side(inst) == Side::Both);
        run.step(site(inst));
        let values = if survives(inst) { State::default() } else { self.arguments(run, inst)? };
        let kind = if data.opcode == Opcode::Return { Kind::Return } else { Kind::Call };
        let mut pending = run.expect(kind, None);
        match pending.partners.first().map(|&event| (inst_at(event.at.site), event)) {
            Some((old, _)) if old == inst => {}
            Some((old, event)) if !survives(old) && !survives(inst) => {
                let shapes = |all: &State| Vec::from_iter(all.iter().map(|it| shape(terms, &it.1)));
                let is_alike = shapes(&event.values) == shapes(&values);
                if !is_alike || !self.is_same_shape(&function[old], data) {
                    return Err(OTHER_FORM);
                }
                for (&old, &new) in function[old].defs.iter().zip(&data.defs) {
                    let result = self.value(old)?;
                    self.define(new, result);
                }
            }
            _ => {
                pending.disown();
                if run.side() == prover::Side::New && matches!(data.opcode, Opcode::Memory(_)) {
                    self.doubt = Some("a memory intrinsic moved across a call");
                }
            }
        }
        run.event(pending, 0, values, State::default());
        Ok(())
    }

    /// Those of an intrinsic are reduced to the bits that count.
    fn arguments(&mut self, run: &Run<'_>, inst: Inst) -> Result<State, Unmodelled> {
        let (terms, mut values) = (self.terms, self.operands(inst)?);
        if let Opcode::Memory(op) = self.function[inst].opcode {
            if op == MemoryOp::Set {
                values[1].bits = terms.resize(values[1].bits, 8);
            }
            // No object is larger than the address space.
            let length = values[2];
            values[2].bits = terms.resize(length.bits, self.world.layout.pointer_width);
            let fits =
                terms.equal(terms.resize(values[2].bits, terms.width(length.bits)), length.bits);
            run.undefined_if(terms.or(length.poison, terms.not(fits)));
        }
        Ok((0..).map(Cell).zip(values).collect())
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
}
