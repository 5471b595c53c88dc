//! Executes a function on terms along all its paths at once, and records what others can observe.
//!
//! A call, a volatile access, a trap and the return are [`Event`]s. For induction so is each arrival
//! at a loop's header: like a call, it shows its values and memory, and gets unknown ones back.

use super::memory::{self, Change, Memory};
use super::program::{Action, Leaf, Program, Variable};
use super::world::{COUNTER, Kind, Object, Table, Tag, Value, World};
use super::{Comparison, Unit};
use crate::term::{Term, Terms};
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::BlockId;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, mir};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) type Outcome<T> = Result<T, String>;

const MAX_STEPS: usize = 100_000;
const MAX_OBJECTS: usize = 500;
const MAX_DEPTH: usize = 8;
pub(super) const TOO_LARGE: &str = "the function is too large";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loops {
    /// Phis are paired in their order, or in that of their names.
    Induction { by_name: bool },
    /// No block runs more often than this.
    Bounded(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub loops: Loops,
    /// Whether a call to a function that the module defines is followed.
    pub follows_calls: bool,
}

/// What an event shows of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Nothing,
    /// All but allocas.
    Outside,
    /// That, and the allocas that have escaped.
    Escaped,
    Everything,
}

pub(super) struct Event {
    pub when: Term,
    /// How many came before it on its path.
    pub number: Term,
    pub kind: String,
    pub interface: String,
    pub values: Vec<Value>,
    pub sight: Sight,
    /// The lengths of the memory's log and of its escapes.
    pub moment: (usize, usize),
}

/// How far one path, or several that have met, has come.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub when: Term,
    pub events: Term,
    /// The number of events that may have changed memory.
    pub epoch: Term,
}

#[derive(Clone)]
pub(super) struct State {
    pub path: Path,
    pub values: Vec<Option<Value>>,
}

/// What became of one function.
#[derive(Default)]
pub(super) struct Trace {
    pub memory: Memory,
    pub events: Vec<Event>,
    pub undefined: Vec<Term>,
    /// When the model stops being faithful, and why.
    pub doubts: Vec<(Term, &'static str)>,
    /// When the model allows more than can happen, so that it may prove but not refute.
    pub slack: Vec<(Term, &'static str)>,
    /// Each arbitrary choice, with the number of events before it.
    pub choices: Vec<(Term, Term)>,
    pub named: Vec<(String, Term, Val<Term>)>,
    pub unmodelled: Vec<Arc<str>>,
    /// Defined functions that it refers to and does not follow.
    pub relies_on: Vec<String>,
    pub has_followed: bool,
    pub has_loops: bool,
    pub has_accesses: bool,
    pub has_outside_accesses: bool,
    pub allocas: Vec<(u64, u64)>,
}

pub(super) struct Run<'r, 't, 'm> {
    pub comparison: &'r Comparison<'m>,
    pub unit: Unit<'m>,
    pub world: &'r mut World<'t>,
    pub terms: &'t Terms,
    pub mode: Mode,
    pub trace: Trace,
    pub path: Path,
    /// Whether values may be poison.
    pub has_poison: bool,
    /// If there are any, choices copy these of the other side and are not free.
    pub imitated: Option<Vec<(Term, Term)>>,
    /// When an alloca's life starts or ends, its origin, and which of the two.
    pub lifetimes: Vec<(Term, Term, bool)>,
    pub doubted: Term,
    pub steps: usize,
    pub depth: usize,
    pub frames: usize,
}

fn block_id(block: usize) -> BlockId {
    BlockId::from_u32(block as u32)
}

impl State {
    fn merge(mut self, terms: &Terms, other: State) -> State {
        let (ours, theirs) = (self.path, other.path);
        self.path = Path {
            when: terms.or(ours.when, theirs.when),
            events: terms.ite(theirs.when, theirs.events, ours.events),
            epoch: terms.ite(theirs.when, theirs.epoch, ours.epoch),
        };
        for (value, other) in self.values.iter_mut().zip(other.values) {
            let both = value.take().zip(other);
            *value =
                both.map(|(a, b)| if a == b { a } else { Value::ite(terms, theirs.when, &b, &a) });
        }
        self
    }

    pub fn get(&self, variables: &[Variable]) -> Vec<Value> {
        let value =
            |&it: &Variable| self.values[it].clone().expect("a definition dominates its uses");
        variables.iter().map(value).collect()
    }
}

/// One activation of a function.
struct Frame<'p, 'm> {
    program: &'p Program<'m>,
    graph: Graph<BlockId>,
    /// Tells its loops from those of other activations.
    number: usize,
    /// By position in the graph's order.
    pending: BTreeMap<usize, State>,
    /// For each header that was reached: how often, and the length of `lifetimes` then.
    headers: BTreeMap<usize, (usize, usize)>,
    returned: Option<State>,
}

impl Frame<'_, '_> {
    fn position(&self, block: usize) -> usize {
        self.graph.position(block_id(block)).expect("the block was reached")
    }

    fn is_header(&self, block: BlockId) -> bool {
        let position = |block| self.graph.position(block);
        self.graph.predecessors(block).iter().any(|&from| position(from) >= position(block))
    }
}

impl<'m> Run<'_, '_, 'm> {
    pub fn function(mut self, program: &Program<'m>, arguments: &[Value]) -> Outcome<Trace> {
        self.has_poison = program.machine.is_none_or(|function| function.stage < mir::Stage::Plain);
        self.trace.memory.is_abstract = program.machine.is_none();
        let arguments: Vec<Value> = arguments.iter().map(|it| self.received(it.clone())).collect();
        if let Some(results) = self.activate(program, &arguments)? {
            results.iter().for_each(|result| self.escape(result));
            self.event("return".into(), "", results, Sight::Outside);
        }
        Ok(self.trace)
    }

    /// The results, unless no path returns.
    pub fn activate(
        &mut self,
        program: &Program<'m>,
        arguments: &[Value],
    ) -> Outcome<Option<Vec<Value>>> {
        if self.depth == MAX_DEPTH {
            self.abandon("calls are nested too deeply to follow");
            return Ok(None);
        }
        self.trace.unmodelled.extend(program.unmodelled.iter().cloned());
        let successors = |it: BlockId| {
            program.blocks[it.as_u32() as usize].successors.iter().map(|&it| block_id(it))
        };
        let mut frame = Frame {
            program,
            graph: Graph::new(block_id(0), successors),
            number: self.frames,
            pending: BTreeMap::new(),
            headers: BTreeMap::new(),
            returned: None,
        };
        (self.depth, self.frames) = (self.depth + 1, self.frames + 1);
        let mut state = State { path: self.path, values: vec![None; program.leaves.len()] };
        for (&parameter, argument) in program.parameters.iter().zip(arguments) {
            state.values[parameter] = Some(argument.clone());
        }
        program
            .prologue
            .iter()
            .try_for_each(|step| self.step(program, step, &mut state).map(drop))?;
        frame.pending.insert(0, state);
        while let Some((position, state)) = frame.pending.pop_first() {
            let block = frame.graph.order()[position].as_u32() as usize;
            self.block(&mut frame, block, state)?;
        }
        self.depth -= 1;
        self.path =
            frame.returned.as_ref().map_or(Path { when: Term::FALSE, ..self.path }, |it| it.path);
        Ok(frame.returned.map(|state| state.values.into_iter().flatten().collect()))
    }

    fn block(&mut self, frame: &mut Frame<'_, 'm>, block: usize, mut state: State) -> Outcome<()> {
        let (terms, program) = (self.terms, frame.program);
        self.path = state.path;
        if frame.is_header(block_id(block)) {
            self.enter_loop(frame, block, &mut state);
        }
        let mut edges = Vec::new();
        for step in &program.blocks[block].steps {
            self.steps += 1;
            let is_large = self.steps > MAX_STEPS || self.world.objects.len() > MAX_OBJECTS;
            if is_large || self.trace.memory.work > memory::MAX_WORK {
                return Err(TOO_LARGE.into());
            }
            if self.path.when == Term::FALSE {
                return Ok(());
            }
            if let Action::Return = step.action {
                let values = state.get(&step.operands).into_iter().map(Some).collect();
                let ours = State { path: self.path, values };
                frame.returned =
                    Some(frame.returned.take().into_iter().fold(ours, |a, b| b.merge(terms, a)));
                return Ok(());
            }
            edges = self.step(program, step, &mut state)?;
        }
        let start = self.path;
        for (taken, &to) in edges.into_iter().zip(&program.blocks[block].successors) {
            self.path = Path { when: terms.and(start.when, taken), ..start };
            if self.path.when != Term::FALSE {
                self.follow(frame, (block, to), &state)?;
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        (from, to): (usize, usize),
        old: &State,
    ) -> Outcome<()> {
        let mut state = State { path: self.path, values: old.values.clone() };
        self.steps += state.values.len() / 256;
        for phi in &frame.program.blocks[to].phis {
            let incoming = phi.incoming.iter().find(|&&(_, source)| source == from);
            state.values[phi.result] = incoming.and_then(|&(value, _)| old.values[value].clone());
        }
        let position = frame.position(to);
        if matches!(self.mode.loops, Loops::Induction { .. }) && position <= frame.position(from) {
            if !frame.graph.dominates(block_id(to), block_id(from)) {
                self.abandon("a loop has two entries");
            } else if frame.headers[&to].1 != self.lifetimes.len() {
                self.abandon("an alloca's lifetime changes in a loop");
            } else {
                self.arrive(frame, to, &state);
            }
            return Ok(());
        }
        let earlier = frame.pending.remove(&position);
        frame
            .pending
            .insert(position, earlier.into_iter().fold(state, |a, b| b.merge(self.terms, a)));
        Ok(())
    }

    fn enter_loop(&mut self, frame: &mut Frame<'_, 'm>, header: usize, state: &mut State) {
        self.trace.has_loops = true;
        let visits = &mut frame.headers.entry(header).or_insert((0, self.lifetimes.len())).0;
        *visits += 1;
        if let Loops::Bounded(limit) = self.mode.loops {
            if *visits > limit {
                self.abandon("a loop runs longer than was searched");
            }
            return;
        }
        let (phis, number) = (self.arrive(frame, header, state), self.path.events);
        self.advance(Some(None));
        for (index, phi) in phis.into_iter().enumerate() {
            state.values[phi] = Some(self.answer(number, index, frame.program.leaves[phi]));
        }
    }

    /// Shows the state at a loop's header. Gives the phis in the order that they are shown.
    fn arrive(&mut self, frame: &Frame<'_, 'm>, header: usize, state: &State) -> Vec<Variable> {
        let mut phis: Vec<Variable> =
            frame.program.blocks[header].phis.iter().map(|it| it.result).collect();
        if self.mode.loops == (Loops::Induction { by_name: true }) {
            phis.sort_by_key(|&phi| &frame.program.names[phi]);
        }
        let values = state.get(&phis);
        for value in &values {
            self.use_value(value);
            self.escape(value);
            self.doubt(self.world.is(value.origin, Tag::Wild), super::access::WILD);
        }
        self.doubt(self.any_escape(), "the address of an alloca is passed around a loop");
        let earlier =
            frame.graph.order().iter().filter(|&&it| it < block_id(header) && frame.is_header(it));
        let kind = format!("loop {} of call {}", earlier.count(), frame.number);
        let types = Vec::from_iter(phis.iter().map(|&phi| frame.program.leaves[phi]));
        self.event(kind, &format!("{types:?}"), values, Sight::Everything);
        phis
    }

    pub fn event(&mut self, kind: String, interface: &str, values: Vec<Value>, sight: Sight) {
        let (Path { when, events: number, .. }, memory) = (self.path, &self.trace.memory);
        let moment = (memory.log.len(), memory.escapes.len());
        self.trace.events.push(Event {
            when,
            number,
            kind,
            interface: interface.into(),
            values,
            sight,
            moment,
        });
    }

    /// Moves past an event. With `havoc` it changes memory; see [`Change::Havoc`].
    pub fn advance(&mut self, havoc: Option<Option<usize>>) {
        let (terms, path) = (self.terms, &mut self.path);
        let next = |count: Term| terms.add(count, terms.number(COUNTER, 1));
        path.events = next(path.events);
        if let Some(escapes) = havoc {
            path.epoch = next(path.epoch);
            self.trace.memory.log.push((path.when, Change::Havoc { epoch: path.epoch, escapes }));
        }
    }

    /// A result of the event with this number.
    pub fn answer(&mut self, number: Term, index: usize, leaf: Leaf) -> Value {
        let (terms, Leaf { width, lanes, .. }) = (self.terms, leaf);
        let table = Table::Result { index, width, lanes };
        let whole = self.world.unknown(table, number, width + lanes);
        let val = Val {
            bits: terms.extract(whole, 0, width),
            poison: terms.extract(whole, width, lanes),
        };
        let mut origin = self.world.tag(Tag::Plain);
        if leaf.is_pointer {
            self.doubt(self.any_escape(), super::access::RETURNING);
            origin = self.world.look_up(Table::ResultProvenance(index), number, World::foreign);
        }
        self.received(Value { val, origin })
    }

    fn received(&self, mut value: Value) -> Value {
        if !self.has_poison {
            value.val.poison = self.terms.number(self.terms.width(value.val.poison), 0);
        }
        value
    }

    pub fn any_escape(&self) -> Term {
        self.terms.any(self.trace.memory.escapes.iter().map(|&(when, _)| when))
    }

    fn here(&self, condition: Term) -> Option<Term> {
        Some(self.terms.and(self.path.when, condition)).filter(|&when| when != Term::FALSE)
    }

    /// Behaviour after a doubt is not known, so it is not known to be undefined.
    pub fn undefined_if(&mut self, condition: Term) {
        let when = self.here(self.terms.and(condition, self.terms.not(self.doubted)));
        self.trace.undefined.extend(when);
    }

    pub fn doubt(&mut self, condition: Term, reason: &'static str) {
        if let Some(when) = self.here(condition) {
            self.trace.doubts.push((when, reason));
            self.doubted = self.terms.or(self.doubted, when);
        }
    }

    pub fn loosen(&mut self, condition: Term, reason: &'static str) {
        self.trace.slack.extend(self.here(condition).map(|when| (when, reason)));
    }

    fn abandon(&mut self, reason: &'static str) {
        self.doubt(Term::TRUE, reason);
        self.path.when = Term::FALSE;
    }

    /// For an operand whose bits matter.
    pub fn use_value(&mut self, value: &Value) {
        self.doubt(
            self.world.is(value.origin, Tag::Undef),
            "undef or uninitialized memory is used",
        );
    }

    pub fn escape(&mut self, value: &Value) {
        let is_one_sided = |it: &Object| matches!(&it.kind, Kind::Global(it) if it.is_one_sided);
        let is_unpaired = self.world.has(value.origin, |it| self.terms.boolean(is_one_sided(it)));
        self.loosen(is_unpaired, "the address of a constant that only one module has is passed on");
        let is_local = self.world.is_local(value.origin);
        if self.trace.memory.is_abstract {
            self.trace.memory.escapes.extend(self.here(is_local).map(|when| (when, value.origin)));
        } else {
            self.doubt(is_local, "the address of a stack object is passed on");
        }
    }

    pub fn choose(&mut self, width: u32) -> Term {
        let (terms, events) = (self.terms, self.path.events);
        let Some(others) = &mut self.imitated else {
            let choice = terms.variable(width);
            self.trace.choices.push((choice, events));
            return choice;
        };
        let zero = terms.number(width, 0);
        let Some(index) = others.iter().position(|&(it, _)| terms.width(it) == width) else {
            return zero;
        };
        // A choice from another turn of a loop cannot be copied.
        let (choice, theirs) = others.remove(index);
        terms.ite(terms.equal(events, theirs), choice, zero)
    }
}
