//! What excuses a failed check: undefined behaviour that the old code surely meets, and frame objects
//! that would overlap. A step on a long vector has thousands of checks, so what they share is found once.

use super::change::Side;
use super::context::{Reach, is_opaque};
use super::obligations::{Check, Hazard};
use super::region::Region;
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Excuses<'r, 'a> {
    region: &'r Region<'a>,
    /// Those of the old code.
    hazards: Vec<Hazard>,
    slots_overlap: Term,
    /// The blocks in which a call or the like changed.
    stopping: FxHashSet<Block>,
    /// For a hazard, the earliest instruction of its block that is known to run on into it.
    clear_from: FxHashMap<Inst, Inst>,
}

impl<'r, 'a> Excuses<'r, 'a> {
    pub fn new(region: &'r Region<'a>) -> Excuses<'r, 'a> {
        let (change, function) = (region.change, region.function);
        let old = region.hazards.iter().filter(|hazard| change.side(hazard.inst) != Side::New);
        let stops = change.changed().filter(|&inst| is_opaque(&function[inst]));
        Excuses {
            region,
            hazards: old.copied().collect(),
            slots_overlap: region.slots_overlap(),
            stopping: stops.map(|inst| function.block_of(inst)).collect(),
            clear_from: FxHashMap::default(),
        }
    }

    /// Whether the check holds or is excused.
    pub fn meet(&mut self, check: &Check) -> Term {
        let mut ways = Vec::new();
        for index in 0..self.hazards.len() {
            let Hazard { inst, condition } = self.hazards[index];
            ways.extend(self.is_executed(inst, check.at).then_some(condition));
        }
        self.region.terms.any(ways.into_iter().chain([check.holds, self.slots_overlap]))
    }

    /// Whether the old code surely executes `inst`, on the same values, if `at` is executed.
    fn is_executed(&mut self, inst: Inst, at: Inst) -> bool {
        let (change, function) = (self.region.change, self.region.function);
        let block = function.block_of(inst);
        if block != function.block_of(at) {
            // Nearly every load has a hazard, which is seldom worth the dominator tree.
            let is_worthwhile =
                function[inst].access.is_none() || self.region.context.reach == Reach::Wide;
            return is_worthwhile && change.strictly_dominates(block, function.block_of(at));
        }
        if self.stopping.contains(&block) {
            return inst == at;
        }
        let from = self.clear_from.entry(inst).or_insert(inst);
        while function.sequence(at) < function.sequence(*from) {
            match function.previous(*from).filter(|&before| !is_opaque(&function[before])) {
                Some(before) => *from = before,
                None => return false,
            }
        }
        true
    }
}
