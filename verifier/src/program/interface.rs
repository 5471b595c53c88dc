//! The types of a function's or a call's values, and how they are passed. Two that differ do not fit.

use super::Leaf;
use lockstep_ir::llvm::{self, Attributes, Extension, Signature};
use lockstep_ir::mir::{self, InstData, Operand};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Interface {
    /// In IR: each parameter, then the result; and how many are fixed, if it is variadic.
    values: Vec<Passed>,
    fixed: Option<usize>,
    /// In MIR: that of a call, or those of the entry and of each kind of return.
    transfers: Vec<Transfer>,
}

#[derive(Clone, PartialEq, Eq)]
struct Passed {
    ty: llvm::Type,
    extension: Extension,
    inreg: bool,
    stack_align: Option<u64>,
    sret: Option<llvm::Type>,
}

#[derive(Clone, PartialEq, Eq)]
struct Transfer {
    opcode: mir::Opcode,
    /// What it defines or returns, and whether that is a float.
    registers: Vec<(Leaf, bool)>,
    /// Which of its operands are floats.
    floats: Vec<usize>,
    places: Vec<Operand>,
}

pub(super) fn is_place(operand: &Operand) -> bool {
    matches!(operand, Operand::Passing(_) | Operand::Location(_))
}

impl Interface {
    pub fn of(signature: &Signature) -> Interface {
        let passed = |llvm::Param { ty, attributes }: &llvm::Param| {
            let Attributes { extension, inreg, stack_align, ref sret, .. } = *attributes;
            Passed { ty: ty.clone(), extension, inreg, stack_align, sret: sret.clone() }
        };
        let values = signature.params.iter().chain([&signature.result]).map(passed).collect();
        Interface { values, fixed: signature.fixed, transfers: Vec::new() }
    }

    /// Adds what an entry, a call or a return says.
    pub(super) fn add(&mut self, function: &mir::Function, data: &InstData) {
        let is_float = |reg| function.ty(reg).lane().is_float();
        let returned = data.uses().filter(|_| data.opcode == mir::Opcode::Return);
        let registers = data.defs.iter().copied().chain(returned);
        let floats =
            data.operands.iter().enumerate().filter(|it| it.1.as_reg().is_some_and(is_float));
        let transfer = Transfer {
            opcode: data.opcode,
            registers: registers.map(|it| (Leaf::of(function.ty(it)), is_float(it))).collect(),
            floats: floats.map(|it| it.0).collect(),
            places: data.operands.iter().filter(|it| is_place(it)).cloned().collect(),
        };
        if !self.transfers.contains(&transfer) {
            self.transfers.push(transfer);
        }
    }
}
