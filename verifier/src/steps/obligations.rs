//! What must hold for a step to be right.

use super::Unmodelled;
use super::change::{Replacement, Side};
use super::context::{is_computable, is_harmless};
use super::region::{Region, site};
use crate::Difference;
use crate::term::Term;
use lockstep_ir::mir::Opcode;

impl Region<'_> {
    pub fn check_refinement(&mut self) -> Result<(), Unmodelled> {
        let (change, function) = (self.change, self.function);
        let phi_pairs = self.pair_phis();
        self.check_windows()?;
        for inst in change.changed() {
            let data = &function[inst];
            if data.opcode == Opcode::Entry {
                return Err("the arguments changed");
            }
            let is_done = data.defs.first().is_some_and(|reg| self.values.contains_key(reg));
            if is_computable(data) && !is_harmless(data) && !is_done {
                self.compute(inst)?;
            }
        }
        for &Replacement { old, new, site: at } in &change.replacements {
            if !self.successors.contains_key(&old) {
                let values = [self.read(old, at, Side::Old)?, self.read(new, at, Side::New)?];
                let subject = || format!("{new}, which replaces {old}");
                let at = (site(function.def(old)), Term::TRUE);
                self.refinement.require_refined(at, Difference::Value, values, subject);
            }
        }
        let entrances = self.check_exits()?;
        self.check_phis(&phi_pairs, &entrances)?;
        for &(inst, condition) in self.hazards.iter().filter(|it| change.side(it.0) == Side::New) {
            self.refinement.require_defined(site(inst), condition, || change.text(inst));
        }
        Ok(())
    }
}
