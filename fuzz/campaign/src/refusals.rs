//! Learns which operations llc's GlobalISel gives up on, since a program with one tests nothing.

use crate::generator::Program;
use lockstep_triage::Shape;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::AddAssign;

/// An operation is avoided once this many programs have had it, if at most one in `SPARED_ONE_IN`
/// of them was compiled.
const ENOUGH: u64 = 5;
const SPARED_ONE_IN: u64 = 4;

/// By target and operation: how many programs had it, and how many of those llc gave up on.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Refusals(BTreeMap<String, BTreeMap<String, (u64, u64)>>);

impl Refusals {
    pub fn note(&mut self, program: &Program, is_refused: bool) {
        let counts = self.0.entry(program.target.name().into()).or_default();
        for operation in Shape::operations(&program.module) {
            let (programs, refused) = counts.entry(operation).or_default();
            (*programs, *refused) = (*programs + 1, *refused + u64::from(is_refused));
        }
    }

    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().flat_map(|(target, counts)| {
            let futile = counts.iter().filter(|&(_, &(programs, refused))| {
                programs >= ENOUGH && (programs - refused) * SPARED_ONE_IN <= programs
            });
            futile.map(|(operation, _)| Shape::of_operation(operation, target))
        })
    }
}

impl AddAssign for Refusals {
    fn add_assign(&mut self, other: Refusals) {
        for (target, counts) in other.0 {
            let totals = self.0.entry(target).or_default();
            for (operation, (programs, refused)) in counts {
                let total = totals.entry(operation).or_default();
                *total = (total.0 + programs, total.1 + refused);
            }
        }
    }
}
