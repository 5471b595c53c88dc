//! Lowers a call that may unwind to a pad. It ends its block, so what MIR has between it and the
//! branch goes before it, or on the edge that needs it.

use super::Lowering;
use super::calls::Manner;
use crate::machine::operand::{Demand, Operand};
use crate::{Fault, FaultKind};
use lockstep_ir::Effect;
use lockstep_ir::mir::{self, Block, Inst, Opcode, Reg};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::LazyCell;

pub(super) struct Invoke {
    call: Inst,
    unwound: Inst,
    /// Where it returns to, and its pad.
    blocks: [Block; 2],
    /// What follows the call and needs nothing of it, and what belongs on each of those edges.
    early: Vec<Inst>,
    late: [Vec<Inst>; 2],
}

impl Lowering<'_> {
    /// The `UNWOUND` that a block's branch follows.
    pub(super) fn unwound_at_end(&self, block: Block) -> Option<Inst> {
        let function = self.function;
        let last = Some(&function[function.terminator(block)?])
            .filter(|it| it.opcode == Opcode::JumpTable)?;
        Some(function.def(last.reg(0))).filter(|&it| function[it].opcode == Effect::Unwound.into())
    }

    pub(super) fn invoke_in(&self, block: Block) -> Result<Option<Invoke>, Fault> {
        let (function, Some(unwound)) = (self.function, self.unwound_at_end(block)) else {
            return Ok(None);
        };
        let misplaced = || {
            Fault::new(
                FaultKind::InvalidMir,
                "allocate",
                "UNWOUND is not between a call and its branch",
            )
        };
        let call = function
            .invoked(unwound)
            .filter(|&it| function.block_of(it) == block)
            .ok_or_else(misplaced)?;
        let mut rest =
            Vec::from_iter(std::iter::successors(function.next(call), |&it| function.next(it)));
        let targets = Vec::from_iter(rest.pop().into_iter().flat_map(|it| function[it].blocks()));
        let mut invoke = Invoke {
            call,
            unwound,
            blocks: [targets[0], targets[1]],
            early: Vec::new(),
            late: Default::default(),
        };
        let results =
            |inst: Inst, edge: usize| function[inst].defs.iter().map(move |&it| (it, edge));
        let mut edges: FxHashMap<Reg, usize> =
            results(call, 0).chain(results(unwound, 1)).collect();
        for inst in rest.into_iter().filter(|&it| it != unwound) {
            let data = &function[inst];
            // A result that comes in memory is loaded after the call.
            let loads = data.access.and(data.uses().next()).map(|_| 0);
            match data.uses().filter_map(|it| edges.get(&it).copied()).min().or(loads) {
                Some(edge) => {
                    edges.extend(results(inst, edge));
                    invoke.late[edge].push(inst);
                }
                None => invoke.early.push(inst),
            }
        }
        if ![0, 1].into_iter().all(|edge| self.stays_on_edge(block, &invoke, edge)) {
            let message = "a value that is made after an invoked call is used on its other edge";
            return Err(Fault::new(FaultKind::InvalidMir, "allocate", message));
        }
        Ok(Some(invoke))
    }

    /// Whether what is computed on an edge is used only where that edge has been taken.
    fn stays_on_edge(&self, from: Block, invoke: &Invoke, edge: usize) -> bool {
        let (function, graph, to) = (self.function, self.graph, invoke.blocks[edge]);
        let is_only_way_in = LazyCell::new(|| {
            graph.predecessors(to).iter().all(|&it| it == from || graph.dominates(to, it))
        });
        let is_past =
            |at: Block| graph.position(at).is_none() || graph.dominates(to, at) && *is_only_way_in;
        let others = FxHashSet::from_iter(&invoke.late[1 - edge]);
        let values = invoke.late[edge].iter().flat_map(|&inst| &function[inst].defs);
        values.flat_map(|&reg| function.uses(reg)).all(|user| {
            let (data, at) = (&function[user.inst], function.block_of(user.inst));
            match (data.opcode, data.operands.get(user.operand as usize + 1)) {
                (Opcode::Phi, Some(&mir::Operand::Block(source))) => {
                    (source, at) == (from, to) || is_past(source)
                }
                _ if at == from => !others.contains(&user.inst),
                _ => is_past(at),
            }
        })
    }

    pub(super) fn invoking_block(&mut self, block: Block, invoke: &Invoke) -> Result<(), Fault> {
        let before = self.function.insts(block).take_while(|&it| it != invoke.call);
        before.chain(invoke.early.iter().copied()).try_for_each(|it| self.inst(block, it))?;
        let edges = invoke.blocks.map(|to| self.edges[&(block, to)]);
        self.current().successors.extend(edges);
        self.current().handlers = self.function[invoke.unwound].handlers().map(Box::new);
        self.call(invoke.call, Manner::Invoke(invoke.unwound));
        Ok(())
    }

    /// What comes before the jump on an edge out of such a block.
    pub(super) fn invoked_edge(
        &mut self,
        from: Block,
        to: Block,
        invoke: &Invoke,
    ) -> Result<(), Fault> {
        if to == invoke.blocks[0] {
            self.load_results(invoke.call);
        }
        invoke.late[usize::from(to != invoke.blocks[0])]
            .iter()
            .try_for_each(|&it| self.inst(from, it))
    }

    /// Adds the exception and the selector to what a call defines. One that arrives where a result
    /// does is the same value to the allocator.
    pub(super) fn receive_exception(
        &mut self,
        unwound: Inst,
        operands: &mut SmallVec<[Operand; 12]>,
    ) {
        let mut places = self.target.exception;
        if planted!("selector-swapped", true, false) {
            places.reverse();
        }
        for (&reg, place) in self.function[unwound].defs[1..].iter().zip(places) {
            match operands.iter().find(|it| it.demand == Demand::DefIn(place)) {
                Some(result) => self.registers[reg] = Some(result.value),
                None => operands.push(Demand::DefIn(place).of(self.register(reg))),
            }
        }
    }
}
