//! A [`Body`] as a [`Language`] of the prover: what its cells hold, and how control moves.
//!
//! Where a run would leave what is modelled, there is a *doubt*: it excuses any counterexample, and a
//! proof must show that no defined run reaches it.

use super::bytes::Bytes;
use super::counterpart::Record;
use super::decide::Attempt;
use super::inlining::{Activation, Body, Segment};
use super::objects::Objects;
use super::origin::{Bounds, CLOCK, FLAGS, Flag, ID, Value};
use super::undef::{Picks, Undef};
use crate::program::{Action, Leaf, Variable};
use crate::prover::{self, Cell, Gap, Language, Name, Point, Run, Side, Site, State, World};
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, mir};
use std::borrow::Cow;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

/// What a cell holds.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// How many calls have been made.
    Clock,
    /// Whether a local's address has been put where others may find it.
    Escaped(usize),
    Alive(usize),
    Bits(Variable),
    Flags(Variable),
    Object(Variable),
    /// At a loop's header and on entry, whether a variable may be undef.
    Varies(Variable),
}

/// The cells of variables come last, since most are added in order.
const VARIABLES: u64 = 1 << 32;

impl Slot {
    pub fn cell(self) -> Cell {
        let variable = |it: Variable, part: u64| VARIABLES + 4 * it as u64 + part;
        Cell(match self {
            Slot::Clock => 0,
            Slot::Escaped(local) => 2 * local as u64 + 1,
            Slot::Alive(local) => 2 * local as u64 + 2,
            Slot::Bits(it) => variable(it, 0),
            Slot::Flags(it) => variable(it, 1),
            Slot::Object(it) => variable(it, 2),
            Slot::Varies(it) => variable(it, 3),
        })
    }

    fn variable(cell: Cell) -> Option<Variable> {
        cell.0.checked_sub(VARIABLES).map(|it| it as Variable / 4)
    }
}

/// What the two sides share in one attempt.
pub(super) struct Shared<'a> {
    pub attempt: &'a Attempt<'a>,
    pub objects: Objects<'a>,
    pub bytes: Rc<Bytes>,
    pub record: RefCell<Record>,
}

struct Code<'a> {
    shared: Rc<Shared<'a>>,
    side: Side,
    /// In a replay, the values that have names.
    named: RefCell<Vec<(String, prover::Value, Term)>>,
}

/// One side, while it executes a segment.
pub(super) struct Frame<'a> {
    pub run: &'a Run<'a>,
    pub terms: &'a Terms,
    pub shared: &'a Shared<'a>,
    pub objects: &'a Objects<'a>,
    pub body: &'a Body<'a>,
    pub segment: &'a Segment,
    pub activation: &'a Activation<'a>,
    state: RefCell<State>,
}

impl<'a> Shared<'a> {
    pub fn new(attempt: &'a Attempt<'a>, world: &'a World<'a>) -> Rc<Shared<'a>> {
        let source = &attempt.bodies[0].activations[0].program;
        let (word, is_ir) = (world.layout.pointer_width, source.machine.is_none());
        let bytes = Rc::new(Bytes::new(word, is_ir, Picks::new(attempt.undef)));
        world.memories.has_poison.set(is_ir);
        world.memories.set_shadow(bytes.clone());
        let pointers = source.parameters.iter().map(|&it| source.leaves[it].is_pointer);
        let objects = Objects::new(world, attempt.names, pointers, attempt.is_search);
        Rc::new(Shared { attempt, objects, bytes, record: RefCell::default() })
    }

    pub fn programs(self: &Rc<Self>) -> [prover::Program<'a>; 2] {
        [Side::Old, Side::New].map(|side| {
            let code = Code { shared: self.clone(), side, named: RefCell::default() };
            prover::Program { language: Box::new(code), entry: 0 }
        })
    }
}

impl Code<'_> {
    fn body(&self) -> &Body<'_> {
        &self.shared.attempt.bodies[self.side as usize]
    }
}

impl Language for Code<'_> {
    fn block(&self, run: &Run<'_>, point: Point, state: State) {
        let (shared, body) = (&*self.shared, self.body());
        if shared.record.borrow_mut().turn_to(self.side) {
            shared.bytes.picks.borrow_mut().start_region(point == 0);
        }
        let segment = &body.segments[point as usize];
        let (objects, activation) = (&shared.objects, &body.activations[segment.activation]);
        let (terms, state) = (run.terms, state.into());
        let frame = Frame { run, terms, shared, objects, body, segment, activation, state };
        let site = |index: usize| Site(u64::from(point) << 32 | index as u64);
        run.step(site(segment.steps.start));
        frame.start(point);
        let is_shown = segment.activation == 0 && run.world.unknowns.are_pinned();
        for index in segment.steps.clone() {
            let step = &activation.steps(segment.block)[index];
            if !run.step(site(index)) {
                return;
            }
            let mut operands = Vec::from_iter(step.operands.iter().map(|&it| frame.get(it)));
            frame.take_operands(step, &mut operands);
            let tags = &activation.program.annotations.tags;
            if let Some(tag) = segment.block.and_then(|block| tags.get(&(block, index))) {
                frame.compare_tags(tag, step, &operands);
            }
            match &segment.callee {
                Some(callee) if index + 1 == segment.steps.end => {
                    return frame.follow(callee, &operands);
                }
                _ if step.action == Action::Return => return frame.leave(&operands),
                _ => {}
            }
            for (&variable, value) in step.results.iter().zip(frame.step(step, operands)) {
                let name = &activation.program.names[variable];
                if is_shown && !name.is_empty() {
                    self.named.borrow_mut().push((name.clone(), value.val, run.path().when));
                }
                put(
                    terms,
                    &mut frame.state.borrow_mut(),
                    activation.first_variable + variable,
                    value,
                );
            }
        }
        if segment.block.is_none() {
            frame.go_to(activation.point(0), []);
        }
    }

    fn rank(&self, point: Point) -> usize {
        self.body().rank(point)
    }

    fn describe(&self, site: Site) -> String {
        let activation = self.body().segments[(site.0 >> 32) as usize].activation;
        format!("an instruction of @{}", self.body().activations[activation].program.name)
    }

    fn name(&self, cell: Cell) -> String {
        super::calls::operand_name(cell)
    }

    fn values(&self) -> Vec<(String, prover::Value, Term)> {
        self.named.take()
    }
}

fn put(terms: &Terms, state: &mut State, variable: Variable, Value { val, origin }: Value) {
    state.set(Slot::Bits(variable).cell(), val);
    state.set(Slot::Flags(variable).cell(), Val::defined(terms, origin.flags));
    state.set(Slot::Object(variable).cell(), Val::defined(terms, origin.object));
}

impl<'a> Frame<'a> {
    pub fn is_source(&self) -> bool {
        self.run.side() == Side::Old
    }

    pub fn is_ir(&self) -> bool {
        self.activation.program.machine.is_none()
    }

    pub fn word(&self, value: u64) -> Term {
        self.terms.number(self.run.world.layout.pointer_width, value)
    }

    pub fn picks(&self) -> RefMut<'a, Picks> {
        self.shared.bytes.picks.borrow_mut()
    }

    pub fn doubt(&self, condition: Term, reason: &'static str) {
        self.run.doubt_if(condition, reason);
    }

    pub fn abandon(&self, reason: impl Into<Cow<'static, str>>) {
        self.run.abandon(Gap::Doubt(reason.into()));
    }

    /// What a cell holds that has no poison. One that a cut left out may hold anything.
    pub fn read(&self, slot: Slot, width: u32) -> Term {
        self.state
            .borrow()
            .get(slot.cell())
            .map_or_else(|| self.terms.variable(width), |it| it.bits)
    }

    pub fn write(&self, slot: Slot, bits: Term) {
        self.state.borrow_mut().set(slot.cell(), Val::defined(self.terms, bits));
    }

    pub fn get(&self, variable: Variable) -> Value {
        self.get_in(self.activation, variable)
    }

    pub fn get_in(&self, activation: &Activation<'_>, variable: Variable) -> Value {
        let (terms, leaf) = (self.terms, activation.program.leaves[variable]);
        let variable = activation.first_variable + variable;
        let junk = || Val { bits: terms.variable(leaf.width), poison: terms.variable(leaf.lanes) };
        let val = self.state.borrow().get(Slot::Bits(variable).cell()).unwrap_or_else(junk);
        let object = ID + Bounds::width(self.run.world.layout.pointer_width);
        let [flags, object] = [(Slot::Flags(variable), FLAGS), (Slot::Object(variable), object)]
            .map(|it| self.read(it.0, it.1));
        Value::from_parts(&[val.bits, val.poison, flags, object])
    }

    /// A value from outside, which from the plain stage on is never poison.
    pub fn received(&self, bits: Term, leaf: Leaf, poison: impl FnOnce() -> Term) -> prover::Value {
        let is_plain =
            self.activation.program.machine.is_some_and(|it| it.stage >= mir::Stage::Plain);
        Val { bits, poison: if is_plain { self.terms.number(leaf.lanes, 0) } else { poison() } }
    }

    fn start(&self, point: Point) {
        self.set_memories(self.memories());
        if point == 0 {
            self.enter();
        }
        if self.segment.block.is_none() {
            self.keep_promises_on_entry();
        }
        if self.body.headers.contains(&point) && self.has_sets() {
            let no = Some(Val::defined(self.terms, Term::FALSE));
            let mut state = self.state.borrow_mut();
            for (cell, value) in Vec::from_iter(state.iter()) {
                let variable = Slot::variable(cell).filter(|&it| Slot::Bits(it).cell() == cell);
                if variable.is_some_and(|it| state.get(Slot::Varies(it).cell()) != no) {
                    state.set(cell, Val { bits: self.resume_set(value.bits), ..value });
                }
            }
        }
    }

    fn has_sets(&self) -> bool {
        matches!(self.shared.attempt.undef, Undef::AnySet { .. })
    }

    fn enter(&self) {
        let (terms, world, attempt) = (self.terms, self.run.world, self.shared.attempt);
        if self.is_source() {
            self.run.undefined_if(terms.not(terms.all(self.objects.facts.iter().copied())));
        }
        self.set_memories([self.memories()[0], self.uninitialized()]);
        self.write(Slot::Clock, terms.number(CLOCK, 0));
        for local in 0..self.objects.locals.len() {
            self.write(Slot::Escaped(local), Term::FALSE);
            self.write(Slot::Alive(local), Term::FALSE);
        }
        let (program, source) =
            (&self.activation.program, &attempt.bodies[0].activations[0].program);
        let has_poison = source.machine.is_none_or(|it| it.stage < mir::Stage::Plain);
        for (index, &parameter) in program.parameters.iter().enumerate() {
            let (leaf, cell) = (program.leaves[parameter], Slot::Bits(index).cell());
            let mut bits = world.variable(Name::Input(cell), leaf.width);
            if attempt.may_be_undef[index] {
                bits = self
                    .argument(bits, || world.variable(Name::Input(Slot::Varies(index).cell()), 1));
            }
            let val = self.received(bits, leaf, || match has_poison {
                true => world.variable(Name::Poison(cell), leaf.lanes),
                false => terms.number(leaf.lanes, 0),
            });
            let value = Value { val, origin: self.objects.arguments[index] };
            put(terms, &mut self.state.borrow_mut(), parameter, value);
        }
    }

    /// Takes each edge of the block where its condition holds.
    pub fn branch(&self, conditions: Vec<Term>) {
        let (Some(from), program) = (self.segment.block, &self.activation.program) else { return };
        let (path, first) = (self.run.path(), self.activation.first_variable);
        let conditions = Vec::from_iter(conditions.into_iter().map(|it| self.run.condition(it)));
        for (taken, &to) in conditions.into_iter().zip(&program.blocks[from].successors) {
            if self.run.resume(path, taken) {
                let phis = program.blocks[to].phis.iter().filter_map(|phi| {
                    let incoming = phi.incoming.iter().find(|it| it.1 == from)?;
                    Some((first + phi.result, self.get(incoming.0)))
                });
                self.go_to(self.activation.point(to), Vec::from_iter(phis));
            }
        }
        self.run.resume(path, Term::FALSE);
    }

    /// Goes on at `to`, with new values in some variables.
    pub fn go_to(&self, to: Point, values: impl IntoIterator<Item = (Variable, Value)>) {
        let (terms, is_header) = (self.terms, self.body.headers.contains(&to));
        let mut state = self.state.borrow().clone();
        if is_header {
            state.retain(|it, _| {
                Slot::variable(it).is_none_or(|it| self.body.is_defined_before(it, to))
            });
            self.arrive(&self.body.segments[to as usize]);
        }
        for (variable, value) in values {
            put(terms, &mut state, variable, value);
            // The next turn may bring the local to life again, as another object.
            let locals = self.objects.locals_of(value.origin).into_iter().filter(|_| is_header);
            let dead =
                locals.map(|(it, when)| terms.and(when, terms.not(self.read(Slot::Alive(it), 1))));
            self.doubt(terms.any(dead), "the address of a dead alloca is passed around a loop");
        }
        if is_header && self.has_sets() {
            let variables = state.iter().filter_map(|(cell, val)| {
                let variable = Slot::variable(cell).filter(|&it| Slot::Bits(it).cell() == cell)?;
                let part = |slot: Slot| state.get(slot.cell()).map_or(Term::FALSE, |it| it.bits);
                let parts = [
                    val.bits,
                    val.poison,
                    part(Slot::Flags(variable)),
                    part(Slot::Object(variable)),
                ];
                Some((Slot::Varies(variable).cell(), self.carry(&Value::from_parts(&parts))))
            });
            for (cell, is_set) in Vec::from_iter(variables) {
                state.set(cell, Val::defined(terms, terms.boolean(is_set)));
            }
        }
        self.run.go_to(to, state);
    }

    /// For an operand whose bits matter.
    pub fn use_value(&self, value: &Value) {
        self.doubt(
            value.origin.is(self.terms, Flag::Undef),
            "undef or uninitialized memory is used",
        );
    }

    /// For an operand that may be neither poison nor undef.
    pub fn require_value(&self, value: &Value) {
        self.use_value(value);
        self.run.undefined_if(self.terms.is_nonzero(&value.val.poison));
    }

    pub fn any_escape(&self) -> Term {
        self.terms.any((0..self.objects.locals.len()).map(|it| self.read(Slot::Escaped(it), 1)))
    }

    /// Puts a value where others may find it.
    pub fn escape(&self, value: &Value) {
        let (terms, run, is_local) =
            (self.terms, self.run, value.origin.is(self.terms, Flag::Local));
        let is_unpaired = self.objects.is_global(value.origin, |it| it.is_one_sided);
        run.loosen(is_unpaired, "the address of a constant that only one module has is passed on");
        if !self.is_ir() {
            return self.doubt(is_local, "the address of a stack object is passed on");
        } else if !self.shared.attempt.names.are_paired {
            run.loosen(is_local, "the allocas that escape could not be paired");
        }
        for (local, when) in self.objects.locals_of(value.origin) {
            self.write(Slot::Escaped(local), terms.or(when, self.read(Slot::Escaped(local), 1)));
        }
    }
}
