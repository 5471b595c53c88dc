//! Each use of `G_IMPLICIT_DEF` may see another value, and so may each use of what is computed from it,
//! up to a `G_FREEZE`. A register of ours has one value, so every use gets a computation of its own.

use super::Unstable;
use super::values::Importer;
use crate::Op;
use crate::mir::text::{Gap, Read, unmodelled};
use crate::mir::{Inst, InstData, Opcode, Operand, Position, Reg, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How many instructions may be repeated in one function.
const MAX_COPIES: usize = 50_000;

#[derive(Default)]
pub(super) struct Undefined {
    varying: FxHashSet<Reg>,
    /// Those whose own computation has gone to a use.
    used: FxHashSet<Reg>,
    copies: usize,
}

impl Undefined {
    pub fn note(&mut self, data: &InstData) {
        let passes_on =
            data.opcode == Opcode::Foreign || data.op().is_some_and(|op| op != Op::Freeze);
        if passes_on && self.reaches(data) {
            self.varying.extend(&data.defs);
        }
    }

    pub fn reaches(&self, data: &InstData) -> bool {
        !self.varying.is_empty() && data.uses().any(|it| self.varying.contains(&it))
    }

    /// For the results of an instruction that has several, which share one computation.
    pub fn share(&mut self, lanes: &[Reg]) {
        self.used.extend(lanes.iter().filter(|it| self.varying.contains(it)));
    }
}

impl Importer<'_, '_> {
    pub fn undefined(&mut self, width: u32) -> Reg {
        let reg = self.make(Opcode::ImplicitDef, Type::Scalar(width), []);
        self.state.undefined.varying.insert(reg);
        reg
    }

    pub fn out_of_range(&mut self, width: u32) -> Reg {
        let reg = self.make(Opcode::ImplicitDef, Type::Scalar(width), []);
        self.state.out.unstable.insert(reg, Unstable::OutOfRange);
        reg
    }

    /// The instructions that lead from `G_IMPLICIT_DEF` to those of `pending` that vary.
    fn cone(&self, mut pending: Vec<Reg>) -> BTreeSet<Inst> {
        let (function, mut cone) = (&self.function, BTreeSet::new());
        while let Some(reg) = pending.pop() {
            if self.state.undefined.varying.contains(&reg) && cone.insert(function.def(reg)) {
                pending.extend(function[function.def(reg)].uses());
            }
        }
        cone
    }

    pub fn freeze(&mut self, operands: Vec<Reg>) {
        for inst in self.cone(operands) {
            let data = &self.function[inst];
            self.state
                .out
                .frozen
                .extend(data.defs.iter().filter(|_| data.opcode == Opcode::ImplicitDef));
        }
    }

    /// What operand `index` of the line sees of the lanes of a value.
    pub fn seen(&mut self, index: usize, mut lanes: Vec<Reg>) -> Read<Vec<Reg>> {
        let Undefined { varying, used, .. } = &mut self.state.undefined;
        if !lanes.iter().any(|it| varying.contains(it)) {
            return Ok(lanes);
        }
        let function = &self.function;
        // A use in another block may be in a loop that the definition is not in.
        let mut is_first = true;
        for &reg in lanes.iter().filter(|it| varying.contains(it)) {
            is_first &= used.insert(reg) && function.block_of(function.def(reg)) == self.block;
        }
        if !is_first {
            let user =
                format!("{} {} {index} in {}", self.line.result(), self.line.opcode, self.block);
            self.repeat(&mut lanes, Position::End(self.block), &user, None)?;
        }
        Ok(lanes)
    }

    /// Replaces those of `regs` that vary by new computations at `position`. The new choices are named
    /// after `user`, by which a proof pairs them with those of the other side.
    pub fn repeat(
        &mut self,
        regs: &mut [Reg],
        position: Position,
        user: &str,
        unstable: Option<Unstable>,
    ) -> Read<()> {
        let cone = self.cone(regs.to_vec());
        self.state.undefined.copies += cone.len();
        if self.state.undefined.copies > MAX_COPIES {
            return unmodelled(Gap::ManyUndefinedUses);
        }
        let mut copies = FxHashMap::default();
        // Instructions are numbered as they are made, which is after their operands.
        for (number, inst) in cone.into_iter().enumerate() {
            let mut data = self.function[inst].clone();
            for operand in &mut data.operands {
                if let Operand::Reg(reg) = operand {
                    *reg = copies.get(reg).copied().unwrap_or(*reg);
                }
            }
            for def in &mut data.defs {
                let copy = self.function.new_reg(self.function.ty(*def));
                if let Some(&flags) = self.state.out.offsets.get(def) {
                    self.state.out.offsets.insert(copy, flags);
                }
                if let Some(mut note) = self.state.out.promises.get(def).cloned() {
                    note.operands
                        .iter_mut()
                        .for_each(|it| *it = copies.get(it).copied().unwrap_or(*it));
                    self.state.out.promises.insert(copy, note);
                }
                copies.insert(std::mem::replace(def, copy), copy);
            }
            if data.opcode == Opcode::ImplicitDef {
                let choice = data.defs[0];
                self.state.undefined.varying.insert(choice);
                self.state.out.names[choice] = Some(format!("choice {number} of {user}").into());
                self.state.out.unstable.extend(unstable.map(|it| (choice, it)));
            }
            self.put_at(position, data);
        }
        regs.iter_mut().for_each(|it| *it = copies.get(it).copied().unwrap_or(*it));
        Ok(())
    }
}
