//! What must hold for a step to be right.

use super::Unmodelled;
use super::change::{Replacement, Side};
use super::context::{is_computable, is_harmless};
use super::excuses::Excuses;
use super::region::{Done, Region, Value};
use super::unknowns::{Origin, Source};
use crate::Difference;
use crate::solver::{Answer, Solver};
use crate::symbolic::{Claim, show, show_value};
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst, Opcode};
use lockstep_ir::vector::unpack;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Executing `inst` is undefined behaviour if `condition` holds.
#[derive(Clone, Copy)]
pub(super) struct Hazard {
    pub inst: Inst,
    pub condition: Term,
}

/// Something that must hold whenever `at` executes, unless the old code is then undefined.
pub(super) struct Check {
    pub at: Inst,
    pub holds: Term,
    /// Only in a replay.
    pub failure: Option<Box<Failure>>,
}

pub(super) struct Failure {
    pub difference: Difference,
    /// The subject, what was expected and what is found.
    pub words: [String; 3],
}

impl Region<'_> {
    pub fn check_refinement(&mut self) -> Result<(), Unmodelled> {
        let (change, function) = (self.change, self.function);
        let phi_pairs = self.pair_phis();
        self.check_effects()?;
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
        for &Replacement { old, new, site } in &change.replacements {
            if !self.successors.contains_key(&old) {
                let values = (self.read(old, site, Side::Old)?, self.read(new, site, Side::New)?);
                let subject = || format!("{new}, which replaces {old}");
                self.require_refinement(function.def(old), Term::TRUE, values, subject);
            }
        }
        let entrances = self.check_exits()?;
        self.check_phis(&phi_pairs, &entrances)?;
        self.forbid_new_hazards();
        Ok(())
    }

    pub fn note_hazard(&mut self, inst: Inst, condition: Term) {
        if condition != Term::FALSE && !self.again {
            self.hazards.push(Hazard { inst, condition });
        }
    }

    pub fn note_hazards(&mut self, inst: Inst, done: &Done) {
        self.note_hazard(inst, done.undefined);
        done.touches
            .iter()
            .for_each(|touch| self.note_hazard(inst, touch.is_misaligned(self.terms)));
    }

    /// These checks go first: with new undefined behaviour, nothing else means much.
    fn forbid_new_hazards(&mut self) {
        let others = self.checks.len();
        for index in 0..self.hazards.len() {
            let Hazard { inst, condition } = self.hazards[index];
            if self.change.side(inst) == Side::New {
                self.require(
                    inst,
                    Difference::UndefinedBehaviour,
                    self.terms.not(condition),
                    |region| {
                        [
                            region.text(inst),
                            "defined behaviour".into(),
                            "undefined behaviour".into(),
                        ]
                    },
                );
            }
        }
        self.checks.rotate_left(others);
    }

    /// `describe` is called only in a replay that fails here.
    pub fn require(
        &mut self,
        at: Inst,
        difference: Difference,
        holds: Term,
        describe: impl FnOnce(&Self) -> [String; 3],
    ) {
        if holds != Term::TRUE {
            let failure = || Box::new(Failure { difference, words: describe(self) });
            let failure = self.unknowns.are_pinned().then(failure);
            self.checks.push(Check { at, holds, failure });
        }
    }

    /// Where `guard` holds, each lane of the old value is poison or the same in the new one.
    pub fn require_refinement(
        &mut self,
        at: Inst,
        guard: Term,
        values: (Value, Value),
        subject: impl Fn() -> String,
    ) {
        self.require_refinement_as(
            [Difference::Poison, Difference::Value],
            at,
            guard,
            values,
            subject,
        );
    }

    /// With what to call new poison, and what to call other bits.
    pub fn require_refinement_as(
        &mut self,
        differences: [Difference; 2],
        at: Inst,
        guard: Term,
        (old, new): (Value, Value),
        subject: impl Fn() -> String,
    ) {
        if old == new {
            return;
        }
        let terms = self.terms;
        for (before, after) in unpack(terms, &old).into_iter().zip(unpack(terms, &new)) {
            self.pairs.push((before.bits, after.bits));
            let matters = terms.and(guard, terms.not(before.poison));
            let same = [terms.not(after.poison), terms.equal(before.bits, after.bits)];
            for (difference, same) in differences.into_iter().zip(same) {
                self.require(at, difference, terms.implies(matters, same), |region| {
                    [subject(), region.show_value(&old), region.show_value(&new)]
                });
            }
        }
    }

    /// In a replay, the number that a term is.
    pub fn show(&self, term: Term) -> String {
        show(&self.terms.evaluate(term, &Default::default()))
    }

    pub fn show_value(&self, value: &Value) -> String {
        show_value(self.terms, value, &Default::default())
    }

    pub fn slots_overlap(&self) -> Term {
        if self.unknowns.contents.borrow().is_empty() {
            return Term::FALSE;
        }
        let slot =
            |origin: &Origin| if let Origin::Slot(slot) = origin { Some(*slot) } else { None };
        let mut slots: Vec<_> = self.unknowns.variables.borrow().keys().filter_map(slot).collect();
        slots.retain(|&slot| self.function.slots[slot].size > 0);
        slots.sort_unstable();
        let terms = self.terms;
        let pairs = slots.iter().flat_map(|&a| slots.iter().map(move |&b| (a, b)));
        // Two slots may name the same part of the caller's argument area.
        let is_own = |slot| self.function.slots[slot].incoming.is_none();
        terms.any(pairs.filter(|&(a, b)| a != b && (is_own(a) || is_own(b))).map(|(a, b)| {
            let distance = terms.sub(self.slot_address(b), self.slot_address(a));
            terms.less(distance, terms.number(terms.width(distance), self.function.slots[a].size))
        }))
    }

    pub fn counterexample(&self, solver: Solver<'_>) -> Answer {
        if self.checks.is_empty() {
            return Answer::Unsatisfiable;
        }
        let varying = RefCell::new(FxHashMap::default());
        let varies = |block, during| {
            *varying.borrow_mut().entry((block, during)).or_insert_with(|| {
                self.change.repeats_without(block, during)
                    && !self.change.strictly_dominates(block, during)
            })
        };
        let may_depend = |choice, variable| {
            let Some(Origin::Choice { inst, .. }) = self.unknowns.origin(choice) else {
                return true;
            };
            let during = self.function.block_of(inst);
            let mut elsewhere = self.homes(variable);
            elsewhere.retain(|&block| block != during);
            elsewhere.is_empty()
                || self.feeds(variable, inst)
                || !elsewhere.into_iter().any(|block| varies(block, during))
        };
        let mut excuses = Excuses::new(self);
        let claim = Claim {
            checks: self.checks.iter().map(|check| excuses.meet(check)).collect(),
            old_choices: self.unknowns.old_choices.take(),
            new_choices: self.unknowns.new_choices.take(),
            pairs: self.pairs.clone(),
            may_depend: &may_depend,
        };
        claim.counterexample(solver, self.terms)
    }

    /// Whether an operand of `inst` rests on `variable`, which is then settled before `inst` runs.
    fn feeds(&self, variable: Term, inst: Inst) -> bool {
        let operands = self.change.uses(inst).filter_map(|reg| self.values.get(&reg));
        let roots: Vec<Term> = operands.flat_map(|value| [value.bits, value.poison]).collect();
        self.terms.variables(&roots).contains(&variable)
    }

    /// The blocks in which a variable may get a new value.
    fn homes(&self, variable: Term) -> Vec<Block> {
        let function = self.function;
        let inst = match self.unknowns.origin(variable) {
            Some(Origin::Input(reg) | Origin::Poison(reg)) => function.def(reg),
            Some(Origin::Choice { inst, .. }) => inst,
            Some(Origin::Undefined(site, _)) => site.inst,
            Some(Origin::Slot(_) | Origin::Symbol(_)) => return Vec::new(),
            None => {
                let home = |source: &Source| match *source {
                    Source::Segment(block, _) | Source::Volatile(block, _) => block,
                    Source::Load(inst) => function.block_of(inst),
                };
                return self.unknowns.contents.borrow().keys().map(home).collect();
            }
        };
        vec![function.block_of(inst)]
    }
}
