//! Changed phis, edge by edge.
//!
//! An erased phi is replaced by a value that follows from the new phis of its block and from
//! registers defined before the block. That value refines the phi if it does so on entry by each
//! edge, supposing that it did the time before. A phi that survives a change of its block's
//! predecessors must get the same value by the new way as by the old.

use super::Unmodelled;
use super::change::{MALFORMED, Side};
use super::context::{is_constant, is_harmless};
use super::control::{Entrance, Entrances};
use super::region::{Region, site};
use crate::Difference;
use crate::prover::Value;
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst, Opcode, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where in a phi each predecessor's value is.
struct Incoming {
    phi: Inst,
    operands: FxHashMap<Block, usize>,
}

impl Region<'_> {
    fn is_phi_on(&self, reg: Reg, side: Side) -> bool {
        let def = self.function.def(reg);
        self.function[def].opcode == Opcode::Phi && self.change.side(def) == side
    }

    fn home(&self, reg: Reg) -> Block {
        self.function.block_of(self.function.def(reg))
    }

    /// Each erased phi with a register that is to refine it, which from now on stands for it.
    pub fn pair_phis(&mut self) -> Vec<(Reg, Reg)> {
        let replaced = self.change.replacements.iter().map(|pair| (pair.old, pair.new));
        let mut pairs: Vec<_> =
            replaced.filter(|&(old, _)| self.is_phi_on(old, Side::Old)).collect();
        pairs.iter().for_each(|&(old, new)| _ = self.successors.entry(old).or_insert(new));
        // A phi that only erased phis use has no rewritten use, so its successor is inferred.
        let mut index = 0;
        while let Some(&(old, new)) = pairs.get(index) {
            index += 1;
            if !self.is_phi_on(new, Side::New) {
                continue;
            }
            let (old, new) = (self.function.def(old), &self.function[self.function.def(new)]);
            for (feeder, from) in self.change.uses(old).zip(self.function[old].blocks()) {
                if !self.is_phi_on(feeder, Side::Old) || self.successors.contains_key(&feeder) {
                    continue;
                }
                let is_peer =
                    |reg| self.is_phi_on(reg, Side::New) && self.home(reg) == self.home(feeder);
                let peers = new.incoming().filter(|&(reg, _)| is_peer(reg));
                let is_old_edge =
                    |block| self.function[old].blocks().any(|earlier| earlier == block);
                let rank = |&(_, block): &(Reg, Block)| (block != from, is_old_edge(block));
                if let Some((peer, _)) = peers.min_by_key(rank) {
                    self.successors.insert(feeder, peer);
                    pairs.push((feeder, peer));
                }
            }
        }
        pairs
    }

    /// Whether taking `phi` as a free input loses nothing that the step could rely on.
    pub fn is_accounted_for(&self, phi: Inst) -> bool {
        match self.change.side(phi) {
            Side::Both => true,
            Side::Old => false,
            Side::New => {
                self.successors.keys().any(|&old| self.home(old) == self.function.block_of(phi))
            }
        }
    }

    pub fn check_phis(
        &mut self,
        pairs: &[(Reg, Reg)],
        entrances: &Entrances,
    ) -> Result<(), Unmodelled> {
        let (change, function) = (self.change, self.function);
        for &(old, new) in pairs {
            let mut ways = entrances.get(&self.home(old)).cloned().unwrap_or_default();
            for from in function[function.def(old)].blocks().filter(|&from| !change.is_erased(from))
            {
                let at = change.terminator(from, Side::Old)?;
                if change.side(at) == Side::Both {
                    ways.push(Entrance { at, guard: Term::TRUE, old_from: from, new_from: from });
                }
            }
            self.check_entrances(old, new, &ways)?;
        }
        for (&block, ways) in entrances {
            let moved: Vec<_> =
                ways.iter().copied().filter(|way| way.old_from != way.new_from).collect();
            let phis = function.phis(block).take_while(|_| !moved.is_empty());
            for phi in phis.filter(|&phi| change.side(phi) == Side::Both) {
                self.check_entrances(function[phi].defs[0], function[phi].defs[0], &moved)?;
            }
        }
        Ok(())
    }

    fn check_entrances(&mut self, old: Reg, new: Reg, ways: &[Entrance]) -> Result<(), Unmodelled> {
        let (phis, invariants) = self.leaves(old, new)?;
        let before = self.incoming(old);
        let phis: Vec<_> = phis.into_iter().map(|reg| (reg, self.incoming(reg))).collect();
        for way in ways {
            let mut entered = FxHashMap::default();
            for (reg, incoming) in &phis {
                entered.insert(*reg, self.value_from(incoming, way.new_from)?);
            }
            for &reg in &invariants {
                entered.insert(reg, self.value(reg)?);
            }
            let values = [self.value_from(&before, way.old_from)?, self.value_given(new, entered)?];
            let at = (site(way.at), way.guard);
            self.refinement.require_refined(at, Difference::Value, values, || match old == new {
                true => format!("{old}, coming from {}", way.new_from),
                false => format!("{new}, which replaces {old}, coming from {}", way.new_from),
            });
        }
        Ok(())
    }

    fn incoming(&self, reg: Reg) -> Incoming {
        let phi = self.function.def(reg);
        Incoming { phi, operands: self.function[phi].blocks().zip((0..).step_by(2)).collect() }
    }

    fn value_from(&mut self, incoming: &Incoming, from: Block) -> Result<Value, Unmodelled> {
        self.operand(incoming.phi, *incoming.operands.get(&from).ok_or(MALFORMED)?)
    }

    /// Computes `reg` afresh from `leaves`.
    fn value_given(
        &mut self,
        reg: Reg,
        leaves: FxHashMap<Reg, Value>,
    ) -> Result<Value, Unmodelled> {
        let latest = std::mem::replace(&mut self.values, leaves);
        let value = self.value(reg);
        self.values = latest;
        value
    }

    /// What `new` is computed from: phis of `old`'s block, and registers that no entry to that
    /// block changes.
    fn leaves(&self, old: Reg, new: Reg) -> Result<(Vec<Reg>, Vec<Reg>), Unmodelled> {
        let (change, function, block) = (self.change, self.function, self.home(old));
        // The first entry to the block brings this value, so it is defined before the block.
        let is_only_value =
            |reg| change.uses(function.def(old)).all(|value| value == reg || value == old);
        let (mut phis, mut invariants) = (Vec::new(), Vec::new());
        let (mut stack, mut seen) = (vec![new], FxHashSet::from_iter([new]));
        while let Some(reg) = stack.pop() {
            let (def, home) = (function.def(reg), self.home(reg));
            let data = &function[def];
            if data.opcode == Opcode::ImplicitDef {
                return Err("a phi is replaced by a value that differs from use to use");
            } else if data.opcode == Opcode::Phi && home == block {
                phis.push(reg);
            } else if is_constant(data) || is_only_value(reg) {
                invariants.push(reg);
            } else if change.side(def) == Side::New && is_harmless(data) {
                stack.extend(data.uses().filter(|&operand| seen.insert(operand)));
            } else if change.strictly_dominates(home, block) {
                invariants.push(reg);
            } else {
                return Err("a phi is replaced by a value that is computed after it");
            }
        }
        Ok((phis, invariants))
    }
}
