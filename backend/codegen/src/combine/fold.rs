//! Combines that work for any operation: those whose result is already at hand.

use super::BOTH;
use crate::editor::{Build, Editor, Regs};
use crate::rules::Native;
use lockstep_ir::mir::{Inst, Operand, Reg};
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Concrete, Flags};
use lockstep_rules::traits::HAS_CONSTANT;
use smallvec::SmallVec;

pub(super) const STEPS: &[Native] = &[
    Native::new("fold-constants", BOTH, "operation", fold_constants).needing(HAS_CONSTANT),
    Native::new("phi-of-one-value", BOTH, "phi", trivial_phi),
];

/// Where the result is poison or undefined, any constant will do.
fn fold_constants(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = &e[inst];
    data.operands.iter().all(|operand| e.value_of(operand).is_some()).then_some(())?;
    let value = |operand: &Operand| Some(Val::defined(&Concrete, e.value_of(operand)?.clone()));
    let operands: SmallVec<[_; 3]> = data.operands.iter().map(value).collect::<Option<_>>()?;
    let widths: SmallVec<[u32; 2]> = data.defs.iter().map(|&reg| e.width(reg)).collect();
    let folded = evaluate(&Concrete, data.op()?, Flags::empty(), &operands, &widths)
        .results
        .into_iter()
        .zip(data.defs.clone());
    let results: Regs = folded.map(|(result, old)| e.typed_bits(e.ty(old), result.bits)).collect();
    e.finish(inst, &results)
}

fn trivial_phi(e: &mut Editor<'_>, phi: Inst) -> Option<()> {
    let result = e[phi].defs[0];
    let mut values = e[phi].uses().filter(|&value| value != result);
    let mut only: Reg = values.next()?;
    values.all(|value| e.are_equal(value, only)).then_some(())?;
    drop(values);
    // Each edge has a constant of its own, and none of them need dominate the phi.
    if let Some(bits) = e.constant(only).cloned() {
        e.move_after_phis(phi);
        only = e.typed_bits(e.ty(result), bits);
    }
    e.finish(phi, &[only])
}
