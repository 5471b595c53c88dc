//! A function of IR against anyone's code for it, with no hints. The cuts and the frame are guessed.

use super::addresses::Addresses;
use super::bytes::Bytes;
use super::convention::Convention;
use super::decide::{Attempt, Link, Unmodelled, undecided};
use super::ir::{self, Ir, Source};
use super::machine::{self, Body, Frame, Machine, Settings, Slot, Unwinding};
use super::places::pieces_of;
use crate::program::{Action, LANDING_PAD, Step};
use crate::prover::{
    Choices, Cuts, Exhaustion, Extent, Name, Point, Problem, Program, Strategy, Unknowns, World,
    exhaust, prove,
};
use crate::solver::{Allowance, Solver};
use crate::term::{Term, Terms};
use crate::{Cache, Config, Reason, Verdict};
use lockstep_ir::graph::Graph;
use lockstep_ir::interpreter::{pack, scalars};
use lockstep_ir::llvm::{DataLayout, FuncId, Function, Module, Signature, Type};
use lockstep_ir::mir::Block;
use lockstep_ir::{Bits, Effect};
use lockstep_platform::abi::Argument;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::rc::Rc;

const STAGE: &str = "the object";
/// How many instructions an attempt may execute, for each that the two sides have, and besides.
const STEPS_EACH: usize = 40;
const SPARE_STEPS: usize = 10_000;
/// A pair with more instructions than this gets no more.
const LARGE: usize = 1_000;
/// The solver gets its whole effort only for a pair with at most so many instructions.
const SMALL: usize = 40;
/// The [`Allowance`] of the first attempt, which finds most proofs, of each other, and of one with the
/// whole effort.
const QUERIES: [usize; 3] = [10_000, 4_000, 100_000];
/// How many trial runs look for the objects of the frame.
const SURVEYS: usize = 2;
/// The attributes that give a parameter a place of its own.
const PLACING: [&str; 7] =
    ["nest", "swiftself", "swifterror", "swiftasync", "inalloca", "preallocated", "byref"];

/// It has no bytes, so nothing says which accesses the code has on which side of it.
const BARRIER: &str = "the place of empty assembly in the code";

/// What the prover alone makes of a function.
pub struct Suspicion {
    /// A refutation may rest on what the prover does not know of the IR, so a run must confirm it.
    pub attempt: Attempt,
    /// For that run: each argument as a run line has it, unless it has a pointer or does not matter.
    pub arguments: Vec<Option<Bits>>,
}

struct Pair<'a> {
    bytes: &'a Bytes<'a>,
    source: Source<'a>,
    body: Body<'a>,
    settings: Settings,
    unwinding: Option<Unwinding<'a>>,
    frame: Frame,
    /// For each of the source's locals that has been found, its index among the frame's slots.
    homes: BTreeMap<usize, usize>,
    slots: Vec<Slot>,
    /// The old side's, in the attempt that is under way.
    cuts: FxHashSet<Point>,
}

impl Bytes<'_> {
    /// Whether the code for `id` refines its IR.
    pub fn implements(&self, id: FuncId, config: &Config, cache: &Cache) -> Suspicion {
        let mut arguments = Vec::new();
        let attempt = self
            .flaw(id)
            .map_or_else(|| self.judge(id, Solver::new(config, cache), &mut arguments), Ok);
        Suspicion { attempt, arguments }
    }

    fn judge(&self, id: FuncId, solver: Solver<'_>, arguments: &mut Vec<Option<Bits>>) -> Attempt {
        let (convention, function) = (&self.convention, &self.module.functions[id]);
        let source = Source::new(self.module, id, convention, true)?;
        unmodelled_setting((self.module, id), &source, convention)?;
        let (slots, owned) = (source.incoming(), source.assignment.stack_size);
        let made = Body::new(&self.object, convention.set, &function.symbol.name, &[], &[])
            .and_then(|body| {
                Ok((body, Frame::new(slots.clone(), owned, convention.abi.stack_align)?))
            });
        let (body, frame) = match made {
            Ok(made) => made,
            Err(gap) => return undecided(&gap),
        };
        let unwinding = self.unwinding(&function.symbol.name).ok();
        let unwinding = unwinding.filter(|_| self.module.may_unwind(function));
        if unwinding.is_some_and(|it| !it.edges().is_empty()) {
            return Err(Unmodelled("a landing pad that the IR does not have".into()));
        }
        let mut pair = Pair {
            unwinding,
            bytes: self,
            source,
            body,
            settings: self.settings(id),
            frame,
            homes: BTreeMap::new(),
            slots,
            cuts: FxHashSet::default(),
        };
        let graphs = [&pair.source.flow.graph, &pair.body.graph];
        let [headers, joins] =
            [true, false].map(|only_loops| graphs.map(|it| meeting_points(it, only_loops)));
        let size = pair.source.program.steps().count() + pair.body.words.len();
        let steps = SPARE_STEPS + STEPS_EACH * size.min(LARGE);
        let plain = Strategy {
            merges: true,
            sweeps: true,
            has_exact_memory: false,
            choices: Choices::Fixed(true),
            turns: 0,
            steps,
        };
        let exact =
            Strategy { has_exact_memory: true, choices: Choices::Fixed(false), turns: 2, ..plain };
        pair.cuts.clone_from(&headers[0]);
        let cuts = &Cuts::unpaired(headers.clone());
        let allowance = &Allowance::new();
        let afresh = |is_thorough: bool| match is_thorough && size <= SMALL {
            true => solver.within(allowance, QUERIES[2]),
            false => solver.quick().within(allowance, QUERIES[1]),
        };
        for _ in 0..SURVEYS {
            pair.survey(afresh(false), cuts, plain);
        }
        let (name, mut reason) = (&function.symbol.name, Reason::TooLarge);
        // Paths that are kept apart have simple terms, as long as they are few.
        let apart = Strategy { merges: false, ..plain };
        let is_alike = joins != headers && joins[0].len() == joins[1].len();
        let attempts = [
            Some((&headers, apart)),
            is_alike.then_some((&joins, plain)),
            Some((&headers, plain)),
            Some((&headers, exact)),
        ];
        for (points, strategy) in attempts.into_iter().flatten() {
            let solver = match strategy.merges {
                false => solver.quick().within(allowance, QUERIES[0]),
                true => afresh(strategy.has_exact_memory),
            };
            pair.cuts.clone_from(&points[0]);
            let link = Link {
                function: name,
                stage: STAGE,
                problem: &pair,
                cuts: &Cuts::unpaired(points.clone()),
                size,
            };
            let Err(failure) = link.attempt(solver, strategy) else { return Ok(Verdict::Proved) };
            if let (failure, true) = (failure?, reason == Reason::TooLarge) {
                reason = failure;
            }
        }
        if headers[0].is_empty()
            && size <= SMALL
            && pair.holds_for_some_choices(afresh(true), exact)
        {
            return Ok(Verdict::Proved);
        }
        let link = Link { function: name, stage: STAGE, problem: &pair, cuts, size };
        let Some((verdict, values)) = link.refute(afresh(!allowance.has_met_limit())) else {
            return Ok(Verdict::Undecided(reason));
        };
        *arguments = pair.arguments(&values);
        Ok(verdict)
    }
}

/// Fails if the function or a callee need not keep to the platform's rules, or must keep to more.
pub(super) fn unmodelled_setting(
    (module, id): (&Module, FuncId),
    source: &Source<'_>,
    convention: &Convention,
) -> Result<(), Unmodelled> {
    let setting = convention.toolchain.other_surroundings(module, &[id]);
    let demand = source.program.unmodelled.iter().find(|it| Function::DEMANDS.contains(&&***it));
    let what = setting.or_else(|| source.signatures().find_map(|it| unusual(it, convention)));
    let what = what.or(demand.map(|it| it.to_string()));
    let is_barrier = |it: &Step<'_>| matches!(it.action, Action::Effect(Effect::Barrier, _));
    let barrier = source.program.steps().any(is_barrier).then(|| BARRIER.into());
    let pad = source.program.has_exceptions.then(|| LANDING_PAD.into());
    let what = what.or(barrier).or(pad);
    what.map_or(Ok(()), |it| Err(Unmodelled(it.into())))
}

/// What is particular about a signature, if the platform's rules do not say where its values then lie.
fn unusual(signature: &Signature, convention: &Convention) -> Option<String> {
    let has_duties_of_c =
        || convention.assign(signature).is_some_and(|it| it.duties == Default::default());
    let convention = signature.markers.convention().filter(|_| !has_duties_of_c());
    let convention = convention.or(signature.markers.has("musttail").then_some("musttail"));
    let placing = || {
        PLACING
            .into_iter()
            .find(|&name| signature.params.iter().any(|it| it.attributes.markers.has(name)))
    };
    convention.or_else(placing).map(|it| format!("`{it}`"))
}

/// The blocks that several edges lead to, or only those that one goes back to.
fn meeting_points(graph: &Graph<Block>, only_loops: bool) -> FxHashSet<Point> {
    let meets = |&&block: &&Block| {
        let before = graph.predecessors(block);
        before.iter().any(|&it| graph.position(it) >= graph.position(block))
            || !only_loops && before.len() > 1
    };
    graph.order().iter().filter(meets).map(|it| it.as_u32()).collect()
}

impl Pair<'_> {
    /// A local that has no place yet lies anywhere, which is a choice that the old side may make.
    fn sides<'a>(&'a self, addresses: &Rc<Addresses<'a>>) -> (Vec<Term>, [Program<'a>; 2]) {
        let (world, convention, slots) =
            (addresses.world, &self.bytes.convention, self.frame.place(addresses));
        let place = |(index, local): (usize, &ir::Local)| {
            self.homes.get(&index).map_or_else(
                || {
                    let address = world.address(&format!("local {index}"), local.align);
                    world.memories.declare(Extent { address, size: local.size, is_local: true });
                    address
                },
                |&it| slots[it],
            )
        };
        let locals = Vec::from_iter(self.source.locals.iter().enumerate().map(place));
        world.hides_volatile.set(self.source.has_volatile_access());
        self.bytes.declare_variables(&self.source, addresses);
        let old =
            Ir::new(&self.source, convention, addresses.clone(), locals.clone(), Some(&self.cuts));
        let mut new =
            Machine::new(&self.body, (convention, &self.settings), &self.frame, addresses.clone());
        new.unwinding = self.unwinding;
        (
            locals,
            [
                Program { language: Box::new(old), entry: ir::ENTRY },
                Program { language: Box::new(new), entry: machine::ENTRY },
            ],
        )
    }

    fn addresses<'a>(&'a self, world: &'a World<'a>) -> Addresses<'a> {
        Addresses::new(world, Some(&self.bytes.object), self.bytes.convention.abi.stack_align)
    }

    /// Makes a trial run, and gives a place to each local that it shows.
    fn survey(&mut self, solver: Solver<'_>, cuts: &Cuts, strategy: Strategy) {
        if self.homes.len() == self.source.locals.len() {
            return;
        }
        let votes = {
            let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
            let world = &World::new((terms, unknowns), solver.quick(), self.layout(), strategy);
            let addresses = &Rc::new(self.addresses(world).watched());
            let (locals, programs) = &self.sides(addresses);
            _ = prove(world, programs, cuts);
            addresses
                .sightings
                .iter()
                .flat_map(|it| it.votes(addresses, locals))
                .collect::<Vec<_>>()
        };
        for (local, offset) in votes {
            let ir::Local { size, align } = self.source.locals[local];
            let slots =
                [&self.slots[..], &[Slot { size, align, offset, rounding: 1, is_incoming: false }]]
                    .concat();
            if let (false, Ok(frame)) = (
                self.homes.contains_key(&local),
                Frame::new(
                    slots.clone(),
                    self.source.assignment.stack_size,
                    self.bytes.convention.abi.stack_align,
                ),
            ) {
                self.homes.insert(local, self.slots.len());
                (self.slots, self.frame) = (slots, frame);
            }
        }
    }

    /// For code with no loops, lets the solver find the old side's choices.
    fn holds_for_some_choices(&self, solver: Solver<'_>, exact: Strategy) -> bool {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &World::new(
            (terms, unknowns),
            solver.quick(),
            self.layout(),
            Strategy { choices: Choices::Open, sweeps: false, ..exact },
        );
        world.restricts_nans.set(true);
        matches!(exhaust(world, &self.programs(world)), Exhaustion::Holds)
            && !world.memories.has_slack.get()
    }

    fn arguments(&self, values: &BTreeMap<Name, Bits>) -> Vec<Option<Bits>> {
        let (layout, mut places) = (self.layout(), self.source.assignment.arguments.iter());
        let argument = |ty: &Type| {
            let scalar = |((_, ty), place): ((u64, &Type), &Argument)| match place {
                Argument::Value(passing) if *ty != Type::Ptr => {
                    values.get(&Name::Input(pieces_of(passing, layout)[0].0)).cloned()
                }
                _ => None,
            };
            let all = Vec::from_iter(scalars(ty, layout).into_iter().zip(&mut places).map(scalar));
            Some(pack(ty, &mut all.into_iter().collect::<Option<Vec<_>>>()?.into_iter(), layout))
        };
        self.source.signature.params.iter().map(|it| &it.ty).map(argument).collect()
    }
}

impl Problem for Pair<'_> {
    fn layout(&self) -> DataLayout {
        self.bytes.convention.layout()
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2] {
        self.sides(&Rc::new(self.addresses(world))).1
    }
}
