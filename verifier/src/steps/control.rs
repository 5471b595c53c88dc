//! Changed terminators. From each, both sides are followed through the blocks that only steer, and
//! must arrive at the same block.
//!
//! So the old function goes wherever the new one does, and an erased block that is not walked
//! through is never reached.

use super::Unmodelled;
use super::calls::OTHER_FORM;
use super::change::{MALFORMED, Side};
use super::context::{Reach, is_constant, is_harmless};
use super::region::{Region, site};
use crate::prover::Exits;
use crate::term::Term;
use lockstep_ir::mir::{Block, Inst, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// A way into a block, on both sides at once.
#[derive(Clone, Copy)]
pub(super) struct Entrance {
    /// The old terminator that sends control this way.
    pub at: Inst,
    pub guard: Term,
    pub old_from: Block,
    pub new_from: Block,
}

/// The entrances by way of changed terminators.
pub(super) type Entrances = BTreeMap<Block, Vec<Entrance>>;

/// For each block that a walk ends in, each block that it may come from, and when.
type Ways = BTreeMap<Block, Vec<(Block, Term)>>;

type Edges = BTreeMap<Block, Term>;

impl Region<'_> {
    pub fn check_exits(&mut self) -> Result<Entrances, Unmodelled> {
        let (change, function) = (self.change, self.function);
        let (mut entrances, mut seen) = (Entrances::new(), FxHashSet::default());
        for inst in change.changed().filter(|&inst| function[inst].opcode.is_terminator()) {
            let head = function.block_of(inst);
            if change.is_new(head) || !seen.insert(head) {
                continue;
            }
            let (old, new) =
                (change.terminator(head, Side::Old)?, change.terminator(head, Side::New)?);
            if change.side(old) != Side::Old || change.side(new) != Side::New {
                return Err(MALFORMED);
            }
            match [old, new].map(|it| function[it].opcode == Opcode::Return) {
                [false, false] => self.compare_exits(old, new, &mut entrances)?,
                [true, true] => self.compare_returns(old, new)?,
                _ => return Err(OTHER_FORM),
            }
        }
        Ok(entrances)
    }

    fn compare_exits(
        &mut self,
        at: Inst,
        new: Inst,
        entrances: &mut Entrances,
    ) -> Result<(), Unmodelled> {
        let (terms, function) = (self.terms, self.function);
        let targets = |inst: Inst| function[inst].blocks().collect::<FxHashSet<_>>();
        let old_targets = targets(at);
        // Walking on through empty blocks would bring a lowered switch's cases together, and each
        // old way into their join would then be paired with each new one.
        let is_expanded = function[at].opcode == Opcode::Switch
            && targets(new).iter().any(|&block| self.change.is_new(block));
        let skips_empty =
            self.context.reach == Reach::Wide || !is_expanded && old_targets != targets(new);
        let (old, new) = (self.walk(at, skips_empty)?, self.walk(new, skips_empty)?);
        if old.keys().any(|&block| self.change.is_erased(block))
            && new.keys().any(|block| !old_targets.contains(block) && !old.contains_key(block))
        {
            self.doubt = Some("blocks were merged or copied");
        }
        for (&block, new_ways) in &new {
            let old_ways = old.get(&block).map_or(&[][..], Vec::as_slice);
            for &(old_from, old_guard) in old_ways {
                entrances.entry(block).or_default().extend(new_ways.iter().map(
                    |&(new_from, guard)| Entrance {
                        at,
                        guard: terms.and(old_guard, guard),
                        old_from,
                        new_from,
                    },
                ));
            }
        }
        let exits = [old, new].map(|all| {
            let any = |ways: Vec<(Block, Term)>| terms.any(ways.into_iter().map(|way| way.1));
            Exits::from_iter(all.into_iter().map(|(block, ways)| (block.as_u32(), any(ways))))
        });
        let subject = || format!("where {} leads", function.block_of(at));
        let name = |point| Block::from_u32(point).to_string();
        self.refinement.require_same_exit(site(at), exits.each_ref(), subject, name);
        Ok(())
    }

    /// Follows a changed terminator on its own side.
    fn walk(&mut self, start: Inst, skips_empty: bool) -> Result<Ways, Unmodelled> {
        let (terms, side) = (self.terms, self.change.side(start));
        // Whether all that follows each terminator is done.
        let mut steering = FxHashMap::<Inst, bool>::default();
        let (mut order, mut stack) = (Vec::new(), vec![(start, None)]);
        while let Some((inst, finished)) = stack.pop() {
            if let Some(outcome) = finished {
                steering.insert(inst, true);
                order.push((inst, outcome));
                continue;
            }
            match steering.get(&inst) {
                Some(true) => continue,
                Some(false) => return Err("empty or new blocks form a loop"),
                None => steering.insert(inst, false),
            };
            let (edges, undefined) = self.edges(inst)?;
            let mut onward = Vec::new();
            for (block, condition) in edges {
                onward.push((block, condition, self.way_through(block, side, skips_empty)?));
            }
            let next: Vec<_> =
                onward.iter().filter_map(|&(_, _, through)| Some((through?, None))).collect();
            stack.push((inst, Some((onward, undefined))));
            stack.extend(next);
        }
        let mut arrivals = FxHashMap::from_iter([(start, vec![Term::TRUE])]);
        let (mut exits, mut hazards) = (Ways::new(), Vec::new());
        for (inst, (onward, undefined)) in order.into_iter().rev() {
            let here = terms.any(arrivals.remove(&inst).unwrap_or_default());
            hazards.push(terms.and(here, undefined));
            for (block, condition, through) in onward {
                let condition = terms.and(here, condition);
                match through {
                    Some(next) => arrivals.entry(next).or_default().push(condition),
                    None => exits
                        .entry(block)
                        .or_default()
                        .push((self.function.block_of(inst), condition)),
                }
            }
        }
        self.note_hazard(start, terms.any(hazards));
        Ok(exits)
    }

    /// The edges that may be taken, and when the terminator is undefined.
    fn edges(&mut self, terminator: Inst) -> Result<(Edges, Term), Unmodelled> {
        let done = self.execute_alone(terminator)?;
        let mut conditions = BTreeMap::<Block, Vec<Term>>::new();
        for (condition, block) in done.edges.into_iter().filter(|edge| edge.0 != Term::FALSE) {
            conditions.entry(block).or_default().push(condition);
        }
        let edges = conditions.into_iter().map(|(block, any)| (block, self.terms.any(any)));
        Ok((edges.collect(), done.undefined))
    }

    /// The terminator of a block that does nothing but steer.
    fn way_through(
        &self,
        block: Block,
        side: Side,
        skips_empty: bool,
    ) -> Result<Option<Inst>, Unmodelled> {
        let (change, function) = (self.change, self.function);
        let is_passing = change.is_new(block) || change.is_erased(block);
        if side == Side::New && change.is_erased(block) {
            return Err(MALFORMED);
        }
        if !is_passing && !skips_empty {
            return Ok(None);
        }
        let terminator = change.terminator(block, side)?;
        let (exit, mut insts) =
            (&function[terminator], function.insts(block).map(|inst| &function[inst]));
        let only_steers = if is_passing {
            exit.opcode != Opcode::Return
                && insts.all(|data| data.opcode.is_terminator() || is_harmless(data))
        } else {
            matches!(exit.opcode, Opcode::Jump | Opcode::Unreachable)
                && insts.all(|data| data.opcode.is_terminator() || is_constant(data))
        };
        let only_steers = only_steers && exit.blocks().all(|next| next != block);
        if !only_steers && change.is_new(block) {
            return Err("a new block does more than steer");
        }
        Ok(only_steers.then_some(terminator))
    }
}
