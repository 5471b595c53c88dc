//! Takes a run through a function's blocks, along all its paths at once. Paths that meet are merged.
//!
//! A bounded search unrolls loops. For induction each arrival at a loop's header is an event: like a
//! call, it shows its values and memory, and gets unknown ones back.

use super::Outcome;
use super::memory;
use super::promises::Exposure;
use super::run::{Loops, Path, Run, Sight, TOO_LARGE};
use super::undef::Undef;
use super::world::{Tag, Value};
use crate::program::{Action, Program, Variable};
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::BlockId;
use std::collections::BTreeMap;

const MAX_STEPS: usize = 100_000;
const MAX_OBJECTS: usize = 500;
/// Far fewer than the count of events can hold, since that must not wrap.
const MAX_EVENTS: usize = 2000;
const MAX_DEPTH: usize = 8;

#[derive(Clone)]
pub(super) struct State {
    pub path: Path,
    pub values: Vec<Option<Value>>,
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
            self.enter_loop(frame, block, &mut state)?;
        }
        let mut edges = Vec::new();
        for step in &program.blocks[block].steps {
            self.steps += 1;
            let is_large = self.steps > MAX_STEPS
                || self.world.objects.len() > MAX_OBJECTS
                || self.trace.events.len() > MAX_EVENTS;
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
            } else if frame.headers[&to].1 != self.trace.lifetimes.len() {
                self.abandon("an alloca's lifetime changes in a loop");
            } else {
                self.arrive(frame, to, &state)?;
            }
            return Ok(());
        }
        let earlier = frame.pending.remove(&position);
        frame
            .pending
            .insert(position, earlier.into_iter().fold(state, |a, b| b.merge(self.terms, a)));
        Ok(())
    }

    fn enter_loop(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        header: usize,
        state: &mut State,
    ) -> Outcome<()> {
        self.trace.has_loops = true;
        let visits = &mut frame.headers.entry(header).or_insert((0, self.trace.lifetimes.len())).0;
        *visits += 1;
        if let Loops::Bounded(limit) = self.mode.loops {
            if *visits > limit {
                self.abandon("a loop runs longer than was searched");
            }
            return Ok(());
        }
        let (phis, number) = (self.arrive(frame, header, state)?, self.path.events);
        self.advance_with_havoc(None);
        let is_set = self.terms.boolean(self.mode.undef == Undef::AnySet { in_phis: true });
        for (index, phi) in phis.into_iter().enumerate() {
            let value = self.answer(number, index, frame.program.leaves[phi]);
            state.values[phi] = Some(self.vary(value, is_set));
        }
        Ok(())
    }

    /// Shows the state at a loop's header. Gives the phis in the order that they are shown.
    fn arrive(
        &mut self,
        frame: &Frame<'_, 'm>,
        header: usize,
        state: &State,
    ) -> Outcome<Vec<Variable>> {
        let mut phis: Vec<Variable> =
            frame.program.blocks[header].phis.iter().map(|it| it.result).collect();
        if self.mode.loops == (Loops::Induction { by_name: true }) {
            phis.sort_by_key(|&phi| &frame.program.names[phi]);
        }
        let values =
            state.get(&phis).iter().map(|it| self.carried(it)).collect::<Outcome<Vec<_>>>()?;
        self.forget_stored_sets();
        for value in &values {
            self.expose(value, Exposure::Stored);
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
        Ok(phis)
    }
}
