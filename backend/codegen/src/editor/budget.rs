//! A limit on the steps of one pass, linear in the function's size, so that a cycle of rules ends
//! with their names.

use crate::rules::{RuleId, RuleSet};
use crate::{Fault, FaultKind};
use lockstep_ir::mir::Function;

/// How many steps past the limit are watched to learn which rules take part.
const TRACED_STEPS: usize = 256;

#[derive(Default)]
pub(super) struct Budget {
    left: u64,
    overdrawn: Vec<RuleId>,
}

impl Budget {
    pub fn for_function(function: &Function) -> Budget {
        // A multiplication of n words takes n² instructions, and each of those a few steps.
        let weight = |inst| {
            let data = &function[inst];
            let words = data
                .defs
                .iter()
                .copied()
                .chain(data.uses())
                .map(|reg| function.width(reg).div_ceil(32))
                .max();
            u64::from(words.unwrap_or(1)).pow(2) + data.operands.len() as u64
        };
        Budget {
            left: 1000 + 40 * function.all_insts().map(weight).sum::<u64>(),
            overdrawn: Vec::new(),
        }
    }

    pub fn spend(&mut self, rule: RuleId) {
        match self.left.checked_sub(1) {
            Some(left) => self.left = left,
            None => self.overdrawn.push(rule),
        }
    }

    #[inline]
    pub fn check(&self, pass: &'static str, rules: &RuleSet) -> Result<(), Fault> {
        if self.overdrawn.len() < TRACED_STEPS { Ok(()) } else { Err(self.cycle(pass, rules)) }
    }

    fn cycle(&self, pass: &'static str, rules: &RuleSet) -> Fault {
        let mut names: Vec<String> =
            self.overdrawn.iter().map(|rule| rules.step_names()[rule.0].clone()).collect();
        names.sort();
        names.dedup();
        let message =
            format!("the step budget ran out in a cycle of these rules: {}", names.join(", "));
        Fault { rules: names, ..Fault::new(FaultKind::Hang, pass, message) }
    }
}
