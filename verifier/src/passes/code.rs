//! What it takes to execute one function a block at a time: where to cut it, which registers each
//! block needs, and where each pointer comes from.

use super::offsets::CHAINED;
use crate::prover::{Point, loop_order};
use cranelift_entity::SecondaryMap;
use lockstep_ir::Op;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Block, Function, Imported, InstData, Opcode, Reg};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// A longer chain starts anew, since each of its offsets takes time for all before it.
const LONGEST_CHAIN: usize = 16;

/// Of a pointer that is an offset from another, or a copy of one.
#[derive(Clone)]
pub(super) struct Origin {
    /// The first of those pointers.
    pub root: Reg,
    /// If it ends a [chain](super::offsets::chain): the start of that, and then each distance.
    pub chain: SmallVec<[Reg; 4]>,
}

pub(super) struct Code<'a> {
    pub imported: &'a Imported,
    pub graph: Graph<Block>,
    /// The blocks in the order of the text.
    listed: Vec<Block>,
    pub ranks: FxHashMap<Block, usize>,
    /// Whether an effect depends on it.
    pub is_used: SecondaryMap<Reg, bool>,
    /// The numbers and the addresses of objects, which are the same on any path and need no cell.
    pub is_fixed: SecondaryMap<Reg, bool>,
    pub origins: SecondaryMap<Reg, Option<Origin>>,
    /// What each block needs from those before it, in order.
    pub live: SecondaryMap<Block, Vec<Reg>>,
    /// The registers that it returns without saying so.
    pub leftovers: Vec<Reg>,
    /// The blocks in which a memory intrinsic of a known length is taken as its accesses.
    pub expanding: FxHashSet<Block>,
}

impl<'a> Code<'a> {
    pub fn new(imported: &'a Imported, leftovers: Vec<Reg>, expanding: FxHashSet<Block>) -> Self {
        let (function, graph) = (&imported.function, imported.function.graph());
        let (ranks, is_used) = (loop_order(&graph), used_registers(function, &leftovers));
        let (is_fixed, origins, live) = Default::default();
        let mut listed = graph.order().to_vec();
        listed.sort_unstable();
        let mut code = Code {
            imported,
            graph,
            listed,
            ranks,
            is_used,
            is_fixed,
            origins,
            live,
            leftovers,
            expanding,
        };
        let mut needs = Vec::new();
        for block in code.graph.order().to_vec() {
            for data in function.insts(block).map(|it| &function[it]) {
                if data.opcode == Opcode::Phi {
                    needs.extend(data.incoming());
                    continue;
                }
                code.trace_origin(data);
                let is_offset =
                    data.defs.first().is_some_and(|it| imported.offsets.contains_key(it));
                let uses = data.uses().filter(|_| is_offset || data.access.is_some());
                let origins = uses.filter_map(|it| code.origins[it].as_ref());
                let behind = origins.flat_map(|it| it.chain.iter().copied().chain([it.root]));
                let all = data.uses().chain(behind);
                let elsewhere = all.filter(|&it| function.block_of(function.def(it)) != block);
                needs.extend(elsewhere.map(|it| (it, block)));
            }
        }
        needs.retain(|it| !code.is_fixed[it.0]);
        needs.sort_unstable_by(|a, b| b.cmp(a));
        while let Some((reg, block)) = needs.pop() {
            if function.block_of(function.def(reg)) != block
                && code.live[block].last() != Some(&reg)
            {
                code.live[block].push(reg);
                needs.extend(code.graph.predecessors(block).iter().map(|&it| (reg, it)));
            }
        }
        code
    }

    fn trace_origin(&mut self, data: &InstData) {
        let (Imported { function, offsets, promises, .. }, &[def]) =
            (self.imported, &data.defs[..])
        else {
            return;
        };
        let flags = offsets.get(&def);
        if flags.is_none() && !matches!(data.op(), Some(Op::Copy | Op::PtrToInt | Op::IntToPtr)) {
            self.is_fixed[def] =
                matches!(data.opcode, Opcode::Constant | Opcode::FrameIndex | Opcode::GlobalValue);
            return;
        }
        let source = data.reg(0);
        let first = || Origin { root: source, chain: SmallVec::new() };
        let Origin { root, mut chain } = self.origins[source].clone().unwrap_or_else(first);
        let is_plain =
            !promises.contains_key(&def) && function.width(def) == function.width(source);
        match flags {
            Some(flags) if flags.contains(CHAINED) && (1..LONGEST_CHAIN).contains(&chain.len()) => {
                chain.push(data.reg(1))
            }
            Some(flags) if flags.contains(CHAINED) => chain = smallvec![source, data.reg(1)],
            None if is_plain => self.is_fixed[def] = self.is_fixed[source],
            _ => chain.clear(),
        }
        self.origins[def] = Some(Origin { root, chain });
    }

    /// An edge by the places of its blocks in the text, since their numbers mean nothing.
    pub fn edge(&self, blocks: [Block; 2]) -> [usize; 2] {
        blocks.map(|block| self.listed.partition_point(|&it| it < block))
    }

    pub fn edges(&self) -> BTreeSet<[usize; 2]> {
        let edges = |&to| self.graph.predecessors(to).iter().map(move |&it| self.edge([it, to]));
        self.listed.iter().flat_map(edges).collect()
    }

    /// Each access in order, by whether it stores, its size and the name of its pointer's root.
    pub fn accesses(&self) -> Vec<(bool, u32, Option<&'a str>)> {
        let Imported { function, names, .. } = self.imported;
        let all = self.listed.iter().flat_map(|&it| function.insts(it)).map(|it| &function[it]);
        let outline = |data: &InstData| {
            let (access, pointer) = (data.access?, data.uses().last()?);
            let root = self.origins[pointer].as_ref().map_or(pointer, |it| it.root);
            Some((data.opcode == Opcode::Store, access.bytes, names[root].as_deref()))
        };
        all.filter_map(outline).collect()
    }

    /// The blocks that an edge goes back to, and with `joins` all those where paths meet.
    pub fn cuts(&self, joins: bool) -> FxHashSet<Point> {
        let is_cut = |block: &&Block| {
            let sources = self.graph.predecessors(**block);
            sources
                .iter()
                .any(|it| joins && *it != sources[0] || self.ranks[it] >= self.ranks[*block])
        };
        self.graph.order().iter().filter(is_cut).map(|it| it.as_u32()).collect()
    }
}

fn used_registers(function: &Function, results: &[Reg]) -> SecondaryMap<Reg, bool> {
    let effects = function.all_insts().filter(|&inst| !function[inst].is_removable());
    let mut pending = Vec::from_iter(effects.flat_map(|it| function[it].uses()));
    pending.extend(results);
    let mut is_used = SecondaryMap::new();
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut is_used[reg], true) {
            pending.extend(function[function.def(reg)].uses());
        }
    }
    is_used
}
