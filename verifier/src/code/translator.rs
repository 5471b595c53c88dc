//! llc's IR translator: the IR that it was given, against the generic MIR that it made.

use super::addresses::Addresses;
use super::convention::Convention;
use super::decide::{Link, Unmodelled};
use super::foreign::unmodelled_setting;
use super::ir::{self, Ir, Source};
use super::mir::{Mir, flow};
use super::ssa::Flow;
use crate::program::Action;
use crate::prover::{Cuts, Extent, Point, Problem, Program, World};
use crate::solver::{Allowance, Solver};
use crate::{Cache, Config, Counterexample, Difference, Verdict};
use lockstep_ir::llvm::{DataLayout, FuncId, Module};
use lockstep_ir::mir::{EventKind, Function, Imported, SlotData};
use lockstep_platform::Toolchain;
use lockstep_platform::abi::Results;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// The [`Allowance`]. The two sides of a right translation need few.
const QUERIES: usize = 10_000;

struct Translated<'a> {
    source: Source<'a>,
    function: Function,
    flow: Flow,
    convention: Convention,
    cuts: FxHashSet<Point>,
}

/// Whether `new` refines the function `id`, with its values where the platform puts them.
pub fn check_translator(
    (module, id): (&Module, FuncId),
    new: &Imported,
    toolchain: Toolchain,
    config: &Config,
    cache: &Cache,
) -> Verdict<Counterexample> {
    let convention = Convention::of(new.function.isa, toolchain);
    decide((module, id), new, convention, Solver::new(config, cache)).unwrap_or_else(Verdict::from)
}

fn decide(
    (module, id): (&Module, FuncId),
    new: &Imported,
    convention: Convention,
    solver: Solver<'_>,
) -> Result<Verdict<Counterexample>, Unmodelled> {
    let source = Source::new(module, id, &convention, true)?;
    unmodelled_setting((module, id), &source, &convention)?;
    let function = new.located().map_err(|it| Unmodelled(it.into()))?;
    let fits = |(local, slot): (&ir::Local, &SlotData)| {
        slot.size == local.size.max(1) && slot.align >= local.align
    };
    if source.locals.len() != function.slots.len()
        || !source.locals.iter().zip(function.slots.values()).all(fits)
    {
        return Err(Unmodelled("a frame whose objects are not the allocas in their order".into()));
    }
    // The translator numbers the IR's blocks from one, and those that it adds after them.
    let blocks = 1..source.program.blocks.len() as Point;
    let pairs = function.blocks().map(|it| [new.labels[it].wrapping_sub(1), it.as_u32()]);
    let pairs = Vec::from_iter(pairs.filter(|it| blocks.contains(&it[0])));
    let size = source.program.steps().count() + function.all_insts().count();
    let (flow, cuts) = (flow(&function), pairs.iter().map(|it| it[0]).collect());
    let pair = &Translated { source, function, flow, convention, cuts };
    let (function, cuts) = (&*new.function.name, &Cuts::paired(pairs));
    let link = Link { function, stage: "irtranslator", problem: pair, cuts, size };
    match link.decide(solver.quick().within(&Allowance::new(), QUERIES))? {
        Verdict::Proved => promise_in(new, &pair.source).map_or(Ok(Verdict::Proved), |what| {
            Err(Unmodelled(format!("its values are proved, but {what}").into()))
        }),
        Verdict::Undecided(reason) => Ok(Verdict::Undecided(reason)),
        Verdict::Refuted(it) => match pair.excuse(module, new, it.counterexample.difference) {
            Some(what) => Err(Unmodelled(format!("it may differ, and {what}").into())),
            None => Ok(Verdict::Refuted(Box::new(it.counterexample))),
        },
    }
}

/// Something that later passes rely on, and that flat memory cannot show to be true.
fn promise_in(new: &Imported, source: &Source<'_>) -> Option<&'static str> {
    let mut accesses = new.accesses.values().flatten();
    let has_frame = !source.locals.is_empty() || !source.incoming().is_empty();
    let all = [
        (has_frame && new.may_call_last(), "a tail call that might need the frame"),
        (new.offsets.values().any(|it| !it.is_empty()), "a flag on `G_PTR_ADD`"),
        (
            accesses.any(|it| it.pointee.is_some() || !it.promises.is_empty()),
            "a promise about an access",
        ),
        (!new.promises.is_empty(), "a fast-math flag or `!range`"),
        (new.events.values().any(|it| it.kind != EventKind::Visible), "a lifetime marker"),
        (new.has_unusual_mask, "a register mask that is not the standard one"),
    ];
    all.into_iter().find(|it| it.0).map(|it| it.1)
}

impl Translated<'_> {
    /// What may explain a difference, in a translation that is right.
    fn excuse(
        &self,
        module: &Module,
        new: &Imported,
        difference: Difference,
    ) -> Option<&'static str> {
        let has_lanes = self.source.program.leaves.iter().any(|it| it.lanes > 1);
        let signatures = self.source.signatures().filter_map(|it| self.convention.assign(it));
        let has_area = signatures.into_iter().any(|it| matches!(it.results, Results::Memory(_)));
        let all = [
            // The IR is read with an alias as the place that it names, and the MIR keeps the alias.
            (!module.aliases.is_empty(), "an alias"),
            (
                has_area && difference == Difference::UndefinedBehaviour,
                "the alignment of a result in memory",
            ),
            (self.has_returned_argument(module), "an argument that is `returned`"),
            (!self.source.undefs.is_empty(), "`undef`"),
            (has_lanes && difference == Difference::Poison, "poison in one lane of a register"),
        ];
        new.doubt.or(all.into_iter().find(|it| it.0).map(|it| it.1))
    }

    /// Whether a callee promises to give back an argument, so that its result may stand for that.
    fn has_returned_argument(&self, module: &Module) -> bool {
        self.source.program.steps().any(|step| {
            let Action::Call { name, signature, .. } = step.action else { return false };
            let callee = name.and_then(|name| module.function_named(name));
            let declared = callee.map(|id| &module.functions[id].signature);
            let mut params = signature.into_iter().chain(declared).flat_map(|it| &it.params);
            params.any(|it| it.attributes.markers.has("returned"))
        })
    }
}

impl Problem for Translated<'_> {
    fn layout(&self) -> DataLayout {
        self.convention.layout()
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2] {
        world.memories.has_poison.set(true);
        let addresses = Rc::new(Addresses::new(world, None, self.convention.abi.stack_align));
        let slots = Vec::from_iter(self.function.slots.iter().map(|(slot, data)| {
            let address = world.address(&slot.to_string(), data.align);
            world.memories.declare(Extent { address, size: data.size, is_local: true });
            address
        }));
        let Translated { source, function, flow, convention, cuts } = self;
        let old = Ir::new(source, convention, addresses.clone(), slots.clone(), Some(cuts));
        let new = Mir::new((function, flow), convention, addresses, slots);
        [
            Program { language: Box::new(old), entry: ir::ENTRY },
            Program { language: Box::new(new), entry: function.entry().as_u32() },
        ]
    }
}
