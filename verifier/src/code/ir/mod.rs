//! A function of IR as the old side, against code that has a frame and keeps to a calling convention.
//!
//! Memory is flat here. Where this reads the IR as more defined than it is, it asks more of the new side.

mod calls;
mod promises;
mod source;

pub(super) use source::{Local, Source, UNPLACED};

use super::accesses::Target;
use super::addresses::Addresses;
use super::convention::{Convention, MAX_EXPANDED};
use super::ssa::Values;
use super::{atomics, exceptions, places};
use crate::program::{Access, Action, Leaf, Operation, Step, Variable};
use crate::prover::{Cell, Choices, Executor, Kind, Language, Point, Run, Site, State, Value};
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Atomic, Effect, Flags, Op};
use rustc_hash::FxHashSet;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// What comes before the first block.
pub(super) const ENTRY: Point = Point::MAX - 1;

pub(super) struct Ir<'a> {
    source: &'a Source<'a>,
    convention: &'a Convention,
    addresses: Rc<Addresses<'a>>,
    /// The address of each of the source's locals.
    locals: Vec<Term>,
    /// Against another compiler's code, the blocks at which it is cut. Our own MIR relies on no promise
    /// but a flag.
    cuts: Option<&'a FxHashSet<Point>>,
    /// The values that are the same all through a run: arguments, constants and locals.
    fixed: RefCell<Vec<Option<Value>>>,
    /// Where the result goes, if it goes to memory.
    result_address: OnceCell<Term>,
    handlers: exceptions::Upcoming,
}

impl<'a> Ir<'a> {
    pub fn new(
        source: &'a Source<'a>,
        convention: &'a Convention,
        addresses: Rc<Addresses<'a>>,
        locals: Vec<Term>,
        cuts: Option<&'a FxHashSet<Point>>,
    ) -> Ir<'a> {
        let fixed = vec![None; source.program.leaves.len()].into();
        let (result_address, handlers) = Default::default();
        Ir { source, convention, addresses, locals, cuts, fixed, result_address, handlers }
    }

    fn value(&self, values: &Values, variable: Variable) -> Option<Value> {
        self.fixed.borrow()[variable].or_else(|| values.get(variable as u32))
    }

    fn start(&self, run: &Run<'_>) {
        let program = &self.source.program;
        let arguments = match self.source.is_placed {
            true => self.enter(run),
            false => places::by_position(
                run,
                Kind::Entry,
                (None, &[]),
                &self.shapes(&program.parameters),
            ),
        };
        for (&parameter, value) in program.parameters.iter().zip(arguments) {
            self.fixed.borrow_mut()[parameter] = Some(value);
        }
        let none = &Values::new(State::default());
        for step in &program.prologue {
            let operands =
                Vec::from_iter(step.operands.iter().filter_map(|&it| self.value(none, it)));
            // A constant is undefined behaviour only where it is used, which is not assumed.
            for (&result, value) in step.results.iter().zip(self.pure(run, step, &operands).0) {
                self.fixed.borrow_mut()[result] = Some(value);
            }
        }
        run.go_to(0, State::default());
    }

    fn leaves(&self, step: &Step<'_>) -> Vec<Leaf> {
        step.results.iter().map(|&it| self.source.program.leaves[it]).collect()
    }

    fn shapes(&self, variables: &[Variable]) -> Vec<[u32; 2]> {
        variables
            .iter()
            .map(|&it| self.source.program.leaves[it])
            .map(|it| [it.width, it.lanes])
            .collect()
    }

    /// The results of a step that is only an event until a convention is applied.
    fn by_position(
        &self,
        run: &Run<'_>,
        step: &Step<'_>,
        operands: &[Value],
    ) -> Option<Vec<Value>> {
        let (kind, values) = match step.action {
            _ if self.source.is_placed => return None,
            Action::Effect(Effect::Unwound | Effect::ReturnAddress, _) => return None,
            Action::Call { name: None, .. } => (Kind::Call, (Some(operands[0]), &operands[1..])),
            Action::Call { name: Some(name), .. } => (
                Kind::Call,
                (Some(Val::defined(run.terms, self.addresses.of_name(name))), operands),
            ),
            Action::Effect(effect, bytes) => {
                (Kind::Effect(effect, bytes.unwrap_or(0)), (None, operands))
            }
            Action::Return => (Kind::Return, (None, operands)),
            _ => return None,
        };
        Some(places::by_position(run, kind, values, &self.shapes(&step.results)))
    }

    /// The results of a step with no effect, and when it is undefined.
    fn pure(&self, run: &Run<'_>, step: &Step<'_>, operands: &[Value]) -> (Vec<Value>, Term) {
        let (terms, leaves) = (run.terms, self.leaves(step));
        let defined = |bits| Val { bits, poison: terms.number(leaves[0].lanes, 0) };
        let apply = |operation: Operation<'_>| {
            let (domain, big_endian) =
                (&Executor { run, machine: () }, run.world.layout.big_endian);
            let outcome = run.choosing_for(operands[0].bits, || {
                operation.apply(domain, big_endian, operands, &leaves)
            });
            (outcome.results.into_vec(), outcome.undefined)
        };
        let only = match step.action {
            // Code that computes a value as if it were not poison has made that choice.
            Action::Compute(Operation::Op(Op::Freeze, _))
                if matches!(run.world.strategy.choices, Choices::Fixed(_)) =>
            {
                defined(operands[0].bits)
            }
            Action::Compute(operation) if self.cuts.is_some() => return apply(operation),
            Action::Poison if self.cuts.is_some() => Val {
                bits: terms.number(leaves[0].width, 0),
                poison: terms.repeat(Term::TRUE, leaves[0].lanes),
            },
            Action::Compute(Operation::Op(op, _))
                if op.is_float() || !self.source.is_instruction(step) =>
            {
                return apply(Operation::Op(op, Flags::empty()));
            }
            Action::Compute(operation) => return apply(operation),
            Action::Offset(_) => return apply(Operation::Op(Op::Add, Flags::empty())),
            Action::Constant(ref bits) => defined(terms.constant(bits.clone())),
            Action::Poison | Action::Undef => defined(terms.number(leaves[0].width, 0)),
            Action::Global(name) => defined(self.addresses.of_name(name)),
            Action::Promise(_) => operands[0],
            _ => {
                run.unmodelled("this kind of instruction");
                return (Vec::new(), Term::FALSE);
            }
        };
        (vec![only], Term::FALSE)
    }

    fn execute(&self, run: &Run<'_>, step: &Step<'_>, operands: &[Value]) -> Vec<Value> {
        let (terms, addresses) = (run.terms, &*self.addresses);
        let target = |index: usize, Access { align, volatile }| Target {
            address: operands[index],
            align: align.min(1 << 30) as u32,
            is_volatile: volatile,
        };
        if let Some(results) = self.by_position(run, step, operands) {
            return results;
        }
        match step.action {
            Action::Alloca { .. } => {
                let address = self.locals[self.source.homes[&step.results[0]]];
                self.fixed.borrow_mut()[step.results[0]] = Some(Val::defined(terms, address));
            }
            Action::Load(access) => {
                let Leaf { width, lanes, .. } = self.leaves(step)[0];
                self.allow_widening(run, target(0, access), width.div_ceil(8));
                let whole =
                    target(0, access).load(run, addresses, [self.padded(width, lanes), lanes]);
                let bits = terms.resize(whole.bits, width);
                let fits = terms.equal(terms.resize(bits, terms.width(whole.bits)), whole.bits);
                let poison = terms.or(whole.poison, terms.repeat(terms.not(fits), lanes));
                return vec![Val { bits, poison }];
            }
            Action::Store(access) => {
                addresses.note_access(run, operands[1].bits, Some(operands[0].bits));
                let Val { bits, poison } = operands[0];
                let width = self.padded(terms.width(bits), terms.width(poison));
                let value = Val { bits: terms.resize(bits, width), poison };
                target(1, access).store(run, value, width.div_ceil(8));
            }
            Action::Memory(op, [to, _]) if self.may_be_a_loop(run, op, to, operands[2]) => {
                run.unmodelled("a long or volatile copy that must not be a call")
            }
            Action::Memory(op, [to, from]) => self.convention.copy(
                run,
                addresses,
                op,
                ([target(0, to), target(1, from)], operands[2]),
                true,
            ),
            Action::Call { name, signature: Some(signature), .. } => {
                return self.call(run, step, (name, signature), operands);
            }
            Action::Handlers(ref handlers) if self.source.is_placed => {
                self.handlers.set(Some(handlers.clone()))
            }
            Action::Handlers(ref handlers) => exceptions::announce(run, handlers),
            Action::Effect(effect, bytes) => {
                return self.effect(run, step, (effect, bytes.unwrap_or(0)), operands);
            }
            Action::Assume if self.cuts.is_some() => {
                run.undefined_if(terms.or(operands[0].poison, terms.not(operands[0].bits)))
            }
            Action::Promise(attributes) if self.cuts.is_some() => {
                return vec![self.promise(run, attributes, operands[0])];
            }
            Action::Assume | Action::Lifetime { .. } => {}
            Action::Trap(code) => self.convention.trap(run, code),
            Action::Return => self.leave(run, operands),
            Action::Unreachable => run.undefined_if(Term::TRUE),
            _ => {
                let (results, undefined) = self.pure(run, step, operands);
                run.undefined_if(undefined);
                return results;
            }
        }
        Vec::new()
    }

    /// Whether MIR may have a loop for a copy, which the IR has no counterpart of.
    fn may_be_a_loop(&self, run: &Run<'_>, op: MemoryOp, to: Access, length: Value) -> bool {
        let length = run.terms.value(length.bits).and_then(|it| it.to_u64());
        (self.source.is_placed && self.cuts.is_none() && self.source.program.copies[1] > 0)
            && op != MemoryOp::Move
            && (to.volatile || length.is_none_or(|it| it > MAX_EXPANDED))
    }

    fn effect(
        &self,
        run: &Run<'_>,
        step: &Step<'_>,
        (effect, bytes): (Effect, u32),
        operands: &[Value],
    ) -> Vec<Value> {
        let (terms, mapping) = (run.terms, self.convention.mapping(self.cuts.is_some()));
        let is_whole = |&it: &Variable| {
            let Leaf { width, lanes, .. } = self.source.program.leaves[it];
            [width, lanes] == [8 * bytes, 1]
        };
        match effect {
            Effect::Atomic(..)
                if !step.results.iter().take(1).chain(&step.operands[1..]).all(is_whole) =>
            {
                run.unmodelled("an atomic access to a vector, or to part of a byte")
            }
            Effect::Atomic(atomic, ordering) => {
                let access = atomics::Access { address: operands[0], bytes, ordering };
                let old = mapping.access(run, atomic, access, &operands[1..]);
                let stored = (atomic == Atomic::CompareExchange)
                    .then(|| Val { bits: terms.equal(old.bits, operands[1].bits), ..operands[1] });
                return [old].into_iter().chain(stored).collect();
            }
            Effect::Fence(ordering) => mapping.fence(run, ordering),
            Effect::Barrier => {
                run.show(Kind::Effect(effect, 0), 0, State::default());
                return operands.to_vec();
            }
            Effect::Unwound => {
                return exceptions::unwound(run).map(|it| Val::defined(terms, it)).into();
            }
            // That of another frame may be null, and ours is.
            Effect::ReturnAddress => {
                let own = terms.ite(
                    terms.is_zero(operands[0].bits),
                    exceptions::return_address(run),
                    run.world.word(0),
                );
                return vec![Val::defined(terms, own)];
            }
            Effect::VaStart => self.start_list(run, operands[0]),
            Effect::VaCopy => self.copy_list(run, [operands[0], operands[1]]),
            Effect::Allocate(_) | Effect::StackSave | Effect::StackRestore => {
                run.unmodelled(super::DYNAMIC_STACK)
            }
        }
        Vec::new()
    }
}

impl Language for Ir<'_> {
    fn block(&self, run: &Run<'_>, point: Point, mut state: State) {
        if point == ENTRY {
            run.step(Site(u64::from(ENTRY) << 32));
            return self.start(run);
        }
        self.past_cut(run, point, &mut state);
        self.handlers.set(None);
        let (terms, block, mut values) =
            (run.terms, &self.source.program.blocks[point as usize], Values::new(state));
        for (index, step) in (0..).zip(&block.steps) {
            if !run.step(Site(u64::from(point) << 32 | index)) {
                return;
            }
            let Some(mut operands) =
                step.operands.iter().map(|&it| self.value(&values, it)).collect::<Option<Vec<_>>>()
            else {
                return run.unmodelled(super::LOST_VALUE);
            };
            self.open_up(run, step, &mut operands);
            let Action::Switch(keys) = &step.action else {
                step.results
                    .iter()
                    .zip(self.execute(run, step, &operands))
                    .for_each(|(&it, value)| values.set(it as u32, value));
                continue;
            };
            operands.iter().for_each(|key| run.undefined_if(key.poison));
            let mut edges = Vec::from_iter(
                keys.iter().map(|it| terms.equal(operands[0].bits, terms.constant(it.clone()))),
            );
            edges.insert(0, terms.not(terms.any(edges.iter().copied())));
            let edges = edges.into_iter().zip(block.successors.iter().map(|&it| it as Point));
            return self.source.flow.leave(run, point, edges, |it, to| {
                Some(self.at_edge(run, (it as Variable, to), self.value(&values, it as Variable)?))
            });
        }
    }

    fn rank(&self, point: Point) -> usize {
        self.source.flow.rank(point)
    }

    fn describe(&self, Site(site): Site) -> String {
        self.source.describe((site >> 32) as usize, site as u32 as usize)
    }

    fn name(&self, cell: Cell) -> String {
        places::name(&self.convention.set.isa, cell)
    }
}
