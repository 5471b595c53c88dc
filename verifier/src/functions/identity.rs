//! Proves a function of IR that has not changed, with no solver. Most of a module's have not.

use super::Comparison;
use super::promises;
use crate::program::{Action, Program};

impl<'a> Comparison<'a> {
    /// If the two are the same in all that bears on a run, the functions that they refer to.
    pub(super) fn unchanged(&self, programs: &[Program<'a>; 2]) -> Option<Vec<String>> {
        are_identical(programs).then_some(())?;
        self.require_same_requests(programs.each_ref()).ok()?;
        let mut functions = Vec::new();
        for step in programs[0].steps() {
            if let Action::Call { signature: Some(signature), .. } = step.action {
                super::require_known(signature).ok()?;
            }
            if let Action::Global(name) | Action::Call { name: Some(name), .. } = step.action {
                self.global(name, &mut functions).ok()?;
                let [old, new] = self.sides.map(|side| side.function(name).map(|it| &it.signature));
                old.into_iter().try_for_each(super::require_known).ok()?;
                let is_shared = (0..2).all(|side| self.find(side, name).is_some());
                (is_shared && old == new).then_some(())?;
            }
        }
        functions.sort_unstable();
        functions.dedup();
        // A callee that has changed, or will get no verdict, may yet be followed.
        let will_be_proved = |name: &String| match self.programs(name, name) {
            Ok(callee) => self.only.is_none() && are_identical(&callee),
            Err(_) => false,
        };
        functions.iter().all(will_be_proved).then_some(functions)
    }
}

/// Of a promise that is not followed only the name is kept, so two may differ unseen.
fn are_identical([old, new]: &[Program<'_>; 2]) -> bool {
    old.signature.is_some()
        && (old.signature, &old.repeated, old.copies) == (new.signature, &new.repeated, new.copies)
        && old.annotations == new.annotations
        && old.is_same(new)
        && old.unmodelled.iter().chain(&new.unmodelled).all(|it| promises::is_followed(it))
}
