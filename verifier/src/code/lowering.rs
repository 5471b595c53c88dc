//! A function's IR against its MIR: as it is translated, and once calls are lowered.

use super::addresses::Addresses;
use super::convention::Convention;
use super::decide::{Attempt, Link, undecided};
use super::ir::{self, Ir, Source};
use super::mir::{Mir, flow};
use super::ssa::Flow;
use crate::Verdict;
use crate::prover::{Cuts, Extent, Gap, Point, Problem, Program, World};
use crate::solver::Solver;
use lockstep_codegen::Translation;
use lockstep_ir::llvm::{DataLayout, FuncId, Module};
use lockstep_ir::mir::{Function, Slot, SlotData, Stage};
use lockstep_platform::Toolchain;
use std::rc::Rc;

pub(super) const STAGE: &str = "lower-calls";
pub(crate) const TRANSLATE: &str = "translate";

struct Lowering<'a> {
    source: Source<'a>,
    function: &'a Function,
    flow: Flow,
    convention: Convention,
    /// The slot for each of the source's locals.
    homes: Vec<Slot>,
}

pub(super) fn paired_blocks(translation: &Translation<'_>) -> Vec<[Point; 2]> {
    translation
        .blocks
        .iter()
        .filter_map(|(old, new)| Some([old.as_u32(), (*new)?.as_u32()]))
        .collect()
}

pub(crate) fn validate_translation(solver: Solver<'_>, translation: &Translation<'_>) -> Verdict {
    let attempt = decide(
        solver,
        (translation.module, translation.source),
        translation.function,
        &paired_blocks(translation),
    );
    attempt.unwrap_or_else(Verdict::from)
}

/// `blocks` pairs those of the IR with those of the MIR, and is only a hint.
pub(super) fn decide(
    solver: Solver<'_>,
    (module, id): (&Module, FuncId),
    function: &Function,
    blocks: &[[Point; 2]],
) -> Attempt {
    let convention = Convention::of(function.isa, Toolchain::default());
    let is_placed = function.stage > Stage::Translated;
    compare(
        solver,
        (Source::new(module, id, &convention, is_placed)?, convention),
        function,
        blocks,
    )
}

pub(super) fn compare(
    solver: Solver<'_>,
    (source, convention): (Source<'_>, Convention),
    function: &Function,
    blocks: &[[Point; 2]],
) -> Attempt {
    let is_placed = source.is_placed;
    let own = function.slots.iter().filter(|it| it.1.incoming.is_none());
    let fitting = own
        .zip(&source.locals)
        .take_while(|((_, slot), local)| slot.size >= local.size && slot.align >= local.align);
    let homes = Vec::from_iter(fitting.map(|it| it.0.0));
    if homes.len() < source.locals.len() {
        return undecided(&Gap::Unmodelled("a frame whose objects are not those of the IR".into()));
    }
    let size = source.program.steps().count() + function.all_insts().count();
    let problem = &Lowering { source, function, flow: flow(function), convention, homes };
    let cuts = &Cuts::paired(blocks.iter().copied().filter(|it| it[0] != 0));
    Link {
        function: &function.name,
        stage: if is_placed { STAGE } else { TRANSLATE },
        problem,
        cuts,
        size,
    }
    .decide(solver)
}

impl Problem for Lowering<'_> {
    fn layout(&self) -> DataLayout {
        self.convention.layout()
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2] {
        let addresses = Rc::new(Addresses::new(world, None, self.convention.abi.stack_align));
        let place = |(slot, &SlotData { size, align, incoming }): (Slot, &SlotData)| match incoming
        {
            Some(offset) => addresses.plus(addresses.stack, offset.into()),
            None => {
                let address = world.address(&slot.to_string(), align);
                world.memories.declare(Extent { address, size, is_local: true });
                address
            }
        };
        let slots = Vec::from_iter(self.function.slots.iter().map(place));
        let locals = self.homes.iter().map(|it| slots[it.as_u32() as usize]).collect();
        let old = Ir::new(&self.source, &self.convention, addresses.clone(), locals, None);
        let new = Mir::new((self.function, &self.flow), &self.convention, addresses, slots);
        [
            Program { language: Box::new(old), entry: ir::ENTRY },
            Program { language: Box::new(new), entry: self.function.entry().as_u32() },
        ]
    }
}
