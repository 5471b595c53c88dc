//! Legalization of floats: changes of type and of precision, library routines, and the constant
//! pool. What is left becomes integer code, in `soft.rs`.

use super::routine::call_routine;
use crate::editor::{Build, Editor, Regs};
use crate::legality::{round_up, routine_name};
use crate::rules::{Native, Table};
use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand, Type};

const ARITHMETIC: &str = "fadd fsub fmul fdiv frem sqrt fma";

pub(super) const STEPS: &[Native] = &[
    Native::new("retype-as-float", &[Table::Bitcast], "float", retype_operation),
    Native::new("retype-as-integer", &[Table::Bitcast], "load store select freeze", retype_carrier),
    Native::new("retype-phi", &[Table::Bitcast], "phi", retype_phi),
    Native::new("narrow-bitcast", &[Table::Narrow], "bitcast", narrow_bitcast),
    Native::new("widen-half", &[Table::Widen], ARITHMETIC, widen_half),
    Native::new("widen-float-to-integer", &[Table::Widen], "fptosi fptoui", widen_result),
    Native::new("widen-integer-to-float", &[Table::Widen], "sitofp uitofp", widen_operand),
    Native::new("call-float-routine", &[Table::Routine], "float", call),
    Native::new("pool-constant", &[Table::Custom], "constant", pool),
];

/// For MIR that keeps floats in scalars.
fn retype_operation(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (data, ty) = (e[inst].clone(), e.ty(e[inst].defs[0]));
    let shape = data.op()?.shape();
    let operand = |operand: &Operand| match operand.as_reg().filter(|_| shape.takes_floats()) {
        Some(reg) => e.cast(reg, Type::Float(e.width(reg))).into(),
        None => operand.clone(),
    };
    let operands: Vec<Operand> = data.operands.iter().map(operand).collect();
    let own = if shape.gives_float() { Type::Float(ty.width()) } else { ty };
    let result = e.build(data.opcode, own, operands);
    e.finish_cast(inst, result)
}

/// For an instruction that only moves a float's bits.
fn retype_carrier(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (mut data, old) = (e[inst].clone(), e[inst].defs.clone());
    for operand in &mut data.operands {
        let reg = operand.as_reg()?;
        if e.ty(reg).is_float() {
            *operand = e.as_integer(reg).into();
        }
    }
    data.defs = old.iter().map(|&reg| e.new_reg(Type::Scalar(e.width(reg)))).collect();
    let new = data.defs.clone();
    e.insert(data);
    let results: Regs = new.into_iter().zip(old).map(|(new, old)| e.cast(new, e.ty(old))).collect();
    e.finish(inst, &results)
}

fn retype_phi(e: &mut Editor<'_>, phi: Inst) -> Option<()> {
    let bits = e.split_phi(phi, |e, value| Regs::from_slice(&[e.as_integer(value)]));
    e.finish_cast(phi, bits[0])
}

fn narrow_bitcast(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (source, ty) = (e[inst].reg(0), e.ty(e[inst].defs[0]));
    let words = e.split(source);
    let result = e.op(Op::Merge, ty, &words);
    e.finish(inst, &[result])
}

/// With more than twice the precision, rounding twice does no harm.
fn widen_half(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = e[inst].clone();
    let wide = Type::Float(if data.op()? == Op::Fma { 64 } else { 32 });
    let operands: Regs = data.uses().map(|reg| e.op(Op::FPExt, wide, &[reg])).collect();
    let exact = e.op(data.op()?, wide, &operands);
    let result = e.op(Op::FPTrunc, e.ty(data.defs[0]), &[exact]);
    e.finish(inst, &[result])
}

/// With one more bit, the signed conversion covers the unsigned values too.
fn widen_result(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let width = round_up(e.isa, e.query(inst).width() + 1);
    let wide = e.op(Op::FPToSI, Type::Scalar(width), &[e[inst].reg(0)]);
    e.finish_truncated(inst, wide)
}

fn widen_operand(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let source = e[inst].reg(0);
    let extension = if e[inst].op()? == Op::SIToFP { Extension::Sign } else { Extension::Zero };
    let wide = e.extend(source, round_up(e.isa, e.width(source) + 1), extension);
    e.rebuild(inst, InstData::new(Op::SIToFP, &[], [wide.into()]))
}

fn call(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let name = routine_name(&e.query(inst))?.concat();
    call_routine(e, inst, name)
}

fn pool(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    e.rebuild(inst, InstData { opcode: Opcode::PoolLoad, ..e[inst].clone() })
}
