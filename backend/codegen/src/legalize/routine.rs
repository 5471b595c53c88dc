//! Calls of the C runtime's routines, and the choice between those and `helpers.rs` for a division
//! that is wider than the hardware's.

use super::helpers::call_helper;
use crate::calls::{self, with_locations};
use crate::convention::Value;
use crate::editor::{Editor, Regs, symbol_operand};
use crate::rules::{Native, Table};
use lockstep_ir::Op;
use lockstep_ir::mir::{Inst, Opcode, Reach};

pub(super) const STEPS: &[Native] =
    &[Native::new("call-division-routine", &[Table::Routine], "udiv sdiv urem srem", divide)];

const RUNTIME: [(Op, &str); 4] =
    [(Op::UDiv, "udiv"), (Op::SDiv, "div"), (Op::URem, "umod"), (Op::SRem, "mod")];

/// The runtime divides only double words.
fn divide(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, width) = (e[inst].op()?, e.query(inst).width());
    if width != 2 * e.word() {
        return call_helper(e, inst);
    }
    let stem = RUNTIME.iter().find(|(known, _)| *known == op)?.1;
    call_routine(e, inst, format!("__{stem}{}i3", if width == 64 { 'd' } else { 't' }))
}

/// Ends a step: a call of the C function `name` replaces the operation `inst`.
pub(super) fn call_routine(e: &mut Editor<'_>, inst: Inst, name: String) -> Option<()> {
    let (data, convention) = (e[inst].clone(), e.settings.convention);
    let operands: Regs = data.uses().collect();
    let arguments: Vec<Value> = operands.iter().map(|&reg| Value::plain(e.ty(reg))).collect();
    let result = [Value::plain(e.ty(data.defs[0]))];
    let placed = (convention.results)(&result)?;
    let uses = calls::send(e, &operands, &arguments, &(convention.arguments)(&arguments));
    let defs = calls::expect(e, &result, &placed);
    let callee = Some(symbol_operand(name, Reach::Far));
    e.insert(with_locations(Opcode::Routine(data.op()?), callee, &uses, &defs));
    let results = calls::receive(e, &result, &placed, &defs);
    e.finish(inst, &results)
}
