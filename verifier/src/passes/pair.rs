//! The function before a pass and after it, with what is plain from their texts.

use super::code::Code;
use super::leftovers::{Leftover, leftovers};
use super::objects::{Objects, slot_name};
use crate::prover::Cell;
use lockstep_ir::Op;
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{Block, Foreign, Function, Imported, Opcode, SlotData};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

pub(super) const CALLEE: &str = "the callee";

pub(super) struct Pair<'a> {
    pub module: &'a Module,
    pub old: &'a Imported,
    pub new: &'a Imported,
    pub codes: [Code<'a>; 2],
    pub objects: Objects<'a>,
    pub leftovers: Result<Vec<Leftover<'a>>, &'static str>,
    /// Whether the new function has a `G_PTR_ADD` with flags, which the old one must then justify.
    pub counts_wraps: bool,
    /// Whether the blocks, in the order of the text, have the same edges on both sides.
    pub has_same_edges: bool,
    /// Whether the new side inverts each value that it passes, stores or branches on, and what is
    /// undefined on the old side is poison. A proof then shows that the old side gives nothing.
    pub is_inverted: bool,
    /// The names of what is passed and received, in order.
    pub places: Vec<&'a str>,
}

/// The blocks of each side in which memory intrinsics may have become accesses.
fn expanding(sides: [&Function; 2]) -> [FxHashSet<Block>; 2] {
    let counts @ [olds, news] = &sides.map(|function| {
        let is_bulk = |&it: &_| matches!(function[it].opcode, Opcode::Memory(_));
        let count = |block| (block, function.insts(block).filter(is_bulk).count());
        BTreeMap::from_iter(function.blocks().map(count))
    });
    if olds.values().sum::<usize>() == news.values().sum() {
        return Default::default();
    }
    let differ = olds.values().zip(news.values()).map(|(old, new)| old != new);
    let differ = differ.chain(std::iter::repeat(true)).map(|it| it || olds.len() != news.len());
    counts
        .each_ref()
        .map(|it| it.keys().zip(differ.clone()).filter(|it| it.1).map(|it| *it.0).collect())
}

impl<'a> Pair<'a> {
    pub fn new(module: &'a Module, sides @ [old, new]: [&'a Imported; 2]) -> Pair<'a> {
        let leftovers = leftovers(old, new);
        let mut places = BTreeSet::from_iter(leftovers.iter().flatten().map(|it| it.name));
        places.insert(CALLEE);
        for Imported { function, names, events, .. } in sides {
            let calls = events.keys().copied().chain(function.first(function.entry()));
            let results = calls.flat_map(|it| &function[it].defs);
            places.extend(results.filter_map(|&it| names[it].as_deref()));
            places.extend(events.values().flat_map(|it| it.places.given()));
        }
        let mut expanding = expanding(sides.map(|it| &it.function));
        let codes = [0, 1].map(|side| {
            let kept = leftovers.iter().flatten().flat_map(|it| it.lanes[side].iter().copied());
            Code::new(sides[side], kept.collect(), std::mem::take(&mut expanding[side]))
        });
        let (objects, places) = (Objects::new(module, sides), places.into_iter().collect());
        let counts_wraps = new.offsets.values().any(|flags| !flags.is_empty());
        let [olds, news] = codes.each_ref().map(Code::edges);
        let has_same_edges = olds == news;
        Pair {
            module,
            old,
            new,
            codes,
            objects,
            leftovers,
            counts_wraps,
            has_same_edges,
            is_inverted: false,
            places,
        }
    }

    /// Why there can be no proof.
    pub fn flaw(&self) -> Option<&'static str> {
        let has_shrunk = |(slot, data): (_, &SlotData)| {
            let object = &self.objects.all[&slot_name(self.old, slot)];
            object.size < Some(data.size) || object.align < data.align
        };
        if self.old.function.slots.iter().any(has_shrunk) {
            return Some("a stack object has become smaller or less aligned");
        }
        self.leftovers.as_ref().err().copied()
    }

    /// Whether the old function has choices, and may make them in the light of all that the new one does.
    /// A frozen value may not follow one that varies, and an [answer](super::questions) would change with
    /// the choice.
    pub fn chooses_freely(&self) -> bool {
        let Imported { function, promises, foreign, .. } = self.old;
        let has = |opcode| function.all_insts().any(|it| function[it].opcode == opcode);
        // Each chooses its NaN.
        let has_floats = function.all_insts().any(|it| function[it].op().is_some_and(Op::is_float));
        (has(Opcode::ImplicitDef) || has(Op::AnyExt.into()) || has_floats)
            && !has(Op::Freeze.into())
            && !self.counts_wraps
            && promises.is_empty()
            && foreign.iter().all(|it| matches!(it, Foreign::Word { .. }))
    }

    /// Whether the old function does something that shows though it passes no value.
    pub fn has_bare_effect(&self) -> bool {
        let function = &self.old.function;
        function
            .all_insts()
            .any(|it| function[it].opcode == Opcode::Trap || function[it].is_volatile())
    }

    /// For the value with this index that an event passes or gives. An argument's index is 0.
    pub fn cell(&self, index: usize, place: &str) -> Cell {
        let place = self.places.binary_search(&place).map_or(u32::MAX, |it| it as u32);
        Cell((index as u64) << 32 | u64::from(place))
    }

    pub fn place(&self, cell: Cell) -> &str {
        self.places.get(cell.0 as u32 as usize).unwrap_or(&"a value")
    }
}
