//! A limit on the steps of one pass, linear in the function's size, so that a cycle of rules ends
//! with their names.

use crate::step_names::{RuleId, StepNames};
use crate::{Fault, FaultKind};
use lockstep_ir::mir::{Function, Opcode};
use lockstep_ir::vector::VectorOp;

/// How many steps past the limit are watched to learn which rules take part.
const TRACED_STEPS: usize = 256;

/// About how many times more a float operation may take, as integer code.
const SOFT_FLOAT: u64 = 40;

#[derive(Default)]
pub(super) struct Budget {
    left: u64,
    /// Whether `left` has had the function's weight added. Few passes make enough steps to need it.
    is_weighed: bool,
    overdrawn: Vec<RuleId>,
}

impl Budget {
    pub fn for_function(function: &Function) -> Budget {
        Budget { left: 1000 + 2 * function.inst_capacity() as u64, ..Budget::default() }
    }

    #[cold]
    fn weigh(function: &Function) -> u64 {
        // A multiplication of n words takes n² instructions, and each of those a few steps.
        let weight = |inst| {
            let data = &function[inst];
            let size = |reg| {
                let ty = function.ty(reg);
                u64::from(ty.lane().width().div_ceil(32)).pow(2) * u64::from(ty.lanes())
            };
            let largest = data.defs.iter().copied().chain(data.uses()).map(size).max().unwrap_or(1);
            let is_float = matches!(data.opcode, Opcode::Op(op) | Opcode::Vector(VectorOp::Reduce(op)) if op.is_float());
            largest * if is_float { SOFT_FLOAT } else { 1 } + data.operands.len() as u64
        };
        40 * function.all_insts().map(weight).sum::<u64>()
    }

    #[inline]
    pub fn spend(&mut self, rule: RuleId, function: &Function) {
        match self.left.checked_sub(1) {
            Some(left) => self.left = left,
            None if self.is_weighed => self.overdrawn.push(rule),
            None => (self.left, self.is_weighed) = (Budget::weigh(function), true),
        }
    }

    #[inline(always)]
    pub fn check(&self, pass: &'static str, steps: &dyn StepNames) -> Result<(), Fault> {
        if self.overdrawn.len() < TRACED_STEPS { Ok(()) } else { Err(self.cycle(pass, steps)) }
    }

    #[cold]
    fn cycle(&self, pass: &'static str, steps: &dyn StepNames) -> Fault {
        let mut names: Vec<String> =
            self.overdrawn.iter().map(|&rule| steps.name(rule).to_owned()).collect();
        names.sort();
        names.dedup();
        let message =
            format!("the step budget ran out in a cycle of these rules: {}", names.join(", "));
        Fault { rules: names, ..Fault::new(FaultKind::Hang, pass, message) }
    }
}
