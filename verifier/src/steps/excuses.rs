//! What excuses a failed check: undefined behaviour that the old code surely meets, and frame objects
//! that would overlap. A step on a long vector has thousands of checks, so what they share is found once.

use super::Goal;
use super::change::{Change, Side};
use super::context::{Reach, is_opaque};
use super::region::{Region, inst_at};
use crate::prover;
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst};
use rustc_hash::{FxHashMap, FxHashSet};

struct Execution<'a> {
    change: &'a Change<'a>,
    reach: Reach,
    /// The blocks in which a call or the like changed.
    stopping: FxHashSet<Block>,
    /// For a hazard, the earliest instruction of its block that is known to run on into it.
    clear_from: FxHashMap<Inst, Inst>,
}

impl Region<'_> {
    /// Gives the checks their excuses, and the old code its choices.
    pub fn allow(&mut self, goal: Goal<'_>) {
        let (change, function, overlap) = (self.change, self.function, self.slots_overlap());
        let stops = change.changed().filter(|&inst| is_opaque(&function[inst]));
        let mut execution = Execution {
            change,
            reach: self.context.reach,
            stopping: stops.map(|inst| function.block_of(inst)).collect(),
            clear_from: FxHashMap::default(),
        };
        self.hazards.retain(|it| change.side(it.0) != Side::New);
        self.refinement.excuse(|site| {
            let met = self.hazards.iter().filter(|it| execution.includes(it.0, inst_at(site)));
            met.map(|it| it.1).chain(overlap).collect()
        });
        // A fact must hold under every choice.
        if let Goal::Refinement = goal {
            let choices = |side| self.world.choices(side).into_iter().map(|it| it.1).collect();
            self.refinement.old_choices = choices(prover::Side::Old);
            self.refinement.new_choices = choices(prover::Side::New);
        }
    }

    fn slots_overlap(&self) -> Option<Term> {
        if self.accessing.is_empty() || self.slots.len() < 2 {
            return None;
        }
        let (terms, all) = (self.terms, &self.function.slots);
        let slots = || self.slots.iter().copied().filter(|&slot| all[slot].size > 0);
        let pairs = slots().flat_map(|a| slots().map(move |b| (a, b)));
        // Two slots may name the same part of the caller's argument area.
        let is_own = |slot| all[slot].incoming.is_none();
        Some(terms.any(pairs.filter(|&(a, b)| a != b && (is_own(a) || is_own(b))).map(|(a, b)| {
            let distance = terms.sub(self.slot_address(b), self.slot_address(a));
            terms.less(distance, terms.number(terms.width(distance), all[a].size))
        })))
    }
}

impl Execution<'_> {
    /// Whether the old code surely executes `inst`, on the same values, if `at` is executed.
    fn includes(&mut self, inst: Inst, at: Inst) -> bool {
        let (change, function) = (self.change, self.change.function);
        let block = function.block_of(inst);
        if block != function.block_of(at) {
            // Nearly every load has a hazard, which is seldom worth the dominator tree.
            let is_worthwhile = function[inst].access.is_none() || self.reach == Reach::Wide;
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
