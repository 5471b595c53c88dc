//! What the old code may know when it makes a choice. One that lasts while a loop runs cannot follow
//! a value that changes in the loop.

use super::change::Side;
use super::region::{Region, inst_at, reg_in, site};
use crate::prover::{self, Name};
use crate::solver::Answer;
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst, Opcode};
use rustc_hash::FxHashMap;
use std::cell::{LazyCell, RefCell};

impl Region<'_> {
    pub fn counterexample(&self) -> Answer {
        if self.refinement.is_trivial() {
            return Answer::Unsatisfiable;
        }
        let (change, function, world) = (self.change, self.function, self.world);
        let names = LazyCell::new(|| {
            let choices = world.choices(prover::Side::Old).into_iter();
            let mut names = world.unknowns.names();
            let side = prover::Side::Old;
            names.extend(choices.map(|(site, it)| (it, Name::Choice { side, site, index: 0 })));
            names
        });
        let varying = RefCell::new(FxHashMap::default());
        let varies = |block, during| {
            *varying.borrow_mut().entry((block, during)).or_insert_with(|| {
                change.repeats_without(block, during) && !change.strictly_dominates(block, during)
            })
        };
        let may_depend = |choice: Term, variable: Term| {
            let Some(&Name::Choice { site: at, .. }) = names.get(&choice) else { return false };
            let (inst, during) = (inst_at(at), function.block_of(inst_at(at)));
            // An implicit definition is chosen at each use, when what replaces it there is known.
            let is_at_use = at != site(inst)
                && (change.side(inst) == Side::Both || function[inst].opcode == Opcode::Phi);
            let mut elsewhere = self.homes(names.get(&variable));
            elsewhere.retain(|&block| block != during);
            is_at_use
                || elsewhere.is_empty()
                || self.feeds(variable, inst)
                || !elsewhere.into_iter().any(|block| varies(block, during))
        };
        self.refinement.falsify(world.oracle.solver, self.refinement.open_checks(), &may_depend)
    }

    /// Whether an operand of `inst` rests on `variable`, which is then settled before `inst` runs.
    fn feeds(&self, variable: Term, inst: Inst) -> bool {
        let operands = self.change.uses(inst).filter_map(|reg| self.values.get(&reg));
        let roots: Vec<Term> = operands.flat_map(|value| [value.bits, value.poison]).collect();
        self.terms.variables(&roots).contains(&variable)
    }

    /// The blocks in which a variable may get a new value. Bytes of memory have no name.
    fn homes(&self, variable: Option<&Name>) -> Vec<Block> {
        let inst = match variable {
            Some(&Name::Input(cell) | &Name::Poison(cell)) => {
                reg_in(cell).map(|reg| self.function.def(reg))
            }
            Some(&Name::Choice { site, .. } | &Name::Common { site, .. }) => Some(inst_at(site)),
            Some(Name::Address(_)) => None,
            _ => return self.accessing.clone(),
        };
        Vec::from_iter(inst.map(|inst| self.function.block_of(inst)))
    }
}
