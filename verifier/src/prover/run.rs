//! One side's run on terms: its paths, its choices and its events.

use super::access::Partial;
use super::counterparts::Counterparts;
use super::flow::{Exit, Point};
use super::leader::Leader;
use super::trace::{Cause, Event, Gap, Hazard, Kind, Moment, Site, Trace, View};
use super::{Cell, Choices, Memory, Name, State, World};
use crate::symbolic::nans;
use crate::symbolic::{either, shape};
use crate::term::{Term, Terms};
use lockstep_ir::Op;
use lockstep_ir::semantics::Val;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::{self, OnceCell, RefCell};

/// Each edge makes a state anew, so one with more cells than this counts against the budget.
const FREE_CELLS: usize = 256;
const CELLS_A_STEP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Side {
    Old,
    New,
}

/// How far one path, or several that have met, has come.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub when: Term,
    pub events: u32,
    pub epoch: u32,
    pub memory: Memory,
    pub(super) partial: Option<Partial>,
}

pub(crate) struct Run<'a> {
    pub world: &'a World<'a>,
    pub terms: &'a Terms,
    side: Side,
    /// For the new side, the old one's run.
    pub(super) leader: Option<&'a Leader<'a>>,
    pub(super) path: cell::Cell<Path>,
    site: cell::Cell<Site>,
    subject: cell::Cell<Term>,
    /// If both sides have this instruction, how many choices it has made.
    common: cell::Cell<Option<u32>>,
    /// Whether its choices are made as the old side's are, whichever side it is.
    is_favoured: cell::Cell<bool>,
    pub(super) counterparts: OnceCell<Counterparts>,
    pub(super) trace: RefCell<Trace>,
    pub(super) exits: RefCell<Vec<Exit>>,
}

/// An event that is about to be made, with those of the old side that it may stand for.
pub(crate) struct Pending<'a> {
    kind: Kind,
    numbers: SmallVec<[usize; 2]>,
    pub partners: SmallVec<[&'a Event; 2]>,
}

impl Pending<'_> {
    /// For an event that the client knows to be none of the old side's.
    pub fn disown(&mut self) {
        self.numbers.clear();
        self.partners.clear();
    }
}

impl<'a> Run<'a> {
    pub fn new(world: &'a World<'a>, leader: Option<&'a Leader<'a>>, memory: Memory) -> Run<'a> {
        Run {
            world,
            terms: world.terms,
            side: if leader.is_some() { Side::New } else { Side::Old },
            leader,
            path: Path { when: Term::TRUE, events: 0, epoch: 0, memory, partial: None }.into(),
            site: Default::default(),
            subject: Term::FALSE.into(),
            common: Default::default(),
            is_favoured: false.into(),
            counterparts: OnceCell::new(),
            trace: RefCell::default(),
            exits: RefCell::default(),
        }
    }

    /// For an instruction that is executed for its results, and is compared with no other.
    pub fn alone(world: &'a World<'a>, side: Side, memory: Memory) -> Run<'a> {
        Run { side, ..Run::new(world, None, memory) }
    }

    pub fn side(&self) -> Side {
        self.side
    }

    pub fn finish(self) -> Trace {
        self.trace.into_inner()
    }

    /// Starts an instruction. Says whether the path still goes on.
    pub fn step(&self, site: Site) -> bool {
        self.site.set(site);
        self.common.set(None);
        self.world.steps.set(self.world.steps.get() + 1);
        if self.world.is_spent() {
            self.abandon(Gap::TooLarge);
        }
        self.path().when != Term::FALSE
    }

    /// Starts an instruction that both sides have, and that makes the same choices on both.
    pub fn step_in_common(&self, site: Site) {
        self.step(site);
        self.common.set(Some(0));
    }

    pub fn path(&self) -> Path {
        self.path.get()
    }

    /// Goes on from `path`, where `condition` holds. Says whether it may.
    pub fn resume(&self, path: Path, condition: Term) -> bool {
        self.path.set(Path { when: self.terms.and(path.when, condition), ..path });
        self.path().when != Term::FALSE
    }

    pub fn set_memory(&self, memory: Memory) {
        self.path.set(Path { memory, ..self.path() });
    }

    /// Does `work`, which makes no event, only where `condition` holds.
    pub fn only_if(&self, condition: Term, work: impl FnOnce()) {
        let before = self.path();
        if self.resume(before, condition) {
            work();
        }
        let memory = match condition {
            Term::TRUE | Term::FALSE => self.path().memory,
            _ => self.world.memories.either(condition, self.path().memory, before.memory),
        };
        self.path.set(Path { memory, ..before });
    }

    pub fn leaves_choices_open(&self) -> bool {
        self.world.strategy.choices == Choices::Open
    }

    /// The path goes on at another point.
    pub fn go_to(&self, to: Point, state: State) {
        let copying = state.iter().len().saturating_sub(FREE_CELLS) / CELLS_A_STEP;
        self.world.steps.set(self.world.steps.get() + copying);
        let exit = Exit { path: self.path(), to, state, site: self.site.get() };
        self.exits.borrow_mut().extend((exit.path.when != Term::FALSE).then_some(exit));
    }

    pub(super) fn moment(&self) -> Moment {
        let Path { when, events, epoch, .. } = self.path();
        Moment { when, events, epoch, site: self.site.get() }
    }

    pub(super) fn hazard(&self, condition: Term, cause: impl FnOnce() -> Cause) {
        let at = self.moment();
        if condition != Term::FALSE && at.when != Term::FALSE {
            self.trace.borrow_mut().hazards.push(Hazard { at, condition, cause: cause() });
        }
        if condition == Term::TRUE {
            self.resume(self.path(), Term::FALSE);
        }
    }

    pub fn undefined_if(&self, condition: Term) {
        self.hazard(condition, || Cause::Undefined);
    }

    /// `what` says what the code does if `condition` holds, as in "writes below the stack pointer".
    pub fn breach_if(&self, condition: Term, what: impl FnOnce() -> Cow<'static, str>) {
        self.hazard(condition, || Cause::Breach(what()));
    }

    pub fn breach(&self, what: impl Into<Cow<'static, str>>) {
        self.breach_if(Term::TRUE, || what.into());
    }

    pub fn abandon(&self, gap: Gap) {
        self.hazard(Term::TRUE, || Cause::Gap(gap));
    }

    pub fn unmodelled(&self, what: impl Into<Cow<'static, str>>) {
        self.abandon(Gap::Unmodelled(what.into()));
    }

    /// The condition of a branch, in the leader's terms if it has an equal one.
    pub fn condition(&self, condition: Term) -> Term {
        match self.leader {
            _ if !self.world.strategy.sweeps || self.terms.value(condition).is_some() => condition,
            Some(leader) => leader.condition(self.moment(), condition),
            None => {
                self.trace.borrow_mut().conditions.push(condition);
                condition
            }
        }
    }

    /// The least number, up to `most`, that `index` is proved to be below here.
    pub fn bound(&self, index: Term, most: u64) -> u64 {
        self.leader.map_or(most, |leader| leader.bound(self.moment(), index, most))
    }

    /// A value that nothing may rely on, and that neither side chooses.
    pub fn junk(&self, width: u32) -> Term {
        self.world.junk(self.side(), self.site.get(), width)
    }

    pub fn choose(&self, width: u32) -> Term {
        if let Some(index) = self.common.get() {
            self.common.set(Some(index + 1));
            return self.world.variable(Name::Common { site: self.site.get(), index }, width);
        }
        let occasion = (width, self.subject.get(), self.path().when);
        let side = if self.is_favoured.get() { Side::Old } else { self.side() };
        self.world.choose(side, self.site.get(), occasion)
    }

    /// The choices that `work` makes are whatever suits the new side. Only for a refutation, which must
    /// hold under any reading of the code.
    pub fn favouring<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.is_favoured.replace(self.world.strategy.choices == Choices::Open);
        let done = work();
        self.is_favoured.set(outer);
        done
    }

    /// The choices that `work` makes are like those that the other side makes for the same `subject`.
    pub fn choosing_for<T>(&self, subject: Term, work: impl FnOnce() -> T) -> T {
        let outer = self.subject.replace(subject);
        let done = work();
        self.subject.set(outer);
        done
    }

    /// `float`, or any NaN if it is one.
    pub(super) fn any_nan(&self, op: Op, operands: &[Term], float: Term) -> Term {
        let (terms, width) = (self.terms, self.terms.width(float));
        let own =
            || self.world.nan(self.side(), terms.without_choice(float), (op, operands.into()));
        let nan = match (self.world.strategy.choices, self.side()) {
            (Choices::Open, _) if !self.world.restricts_nans.get() => self.choose(width),
            (Choices::Open, Side::Old) => terms.ite(
                self.choose(1),
                own(),
                nans::restrict(terms, self.choose(width), operands),
            ),
            _ => own(),
        };
        terms.choose_nan(float, nan)
    }

    /// A result of the next event, which is the same on both sides.
    pub fn answer(&self, cell: Cell, width: u32) -> Term {
        let (region, event) = (self.world.region.get(), self.path().events);
        self.world.variable(Name::Answer { region, event, cell }, width)
    }

    /// The events that the old side may make next, of any kind.
    pub fn next_events(&self) -> impl Iterator<Item = &'a Event> + use<'a> {
        let count = self.path().events;
        self.leader.into_iter().flat_map(move |leader| {
            leader.events_after(count).iter().map(|&it| &leader.trace.events[it])
        })
    }

    /// What the next event sees of memory, if not all of it. Only for a refutation, and only the old
    /// side's counts.
    pub fn limit_view(&self, view: View) {
        let mut trace = self.trace.borrow_mut();
        let next = trace.events.len();
        if self.path().when != Term::FALSE && self.world.strategy.choices == Choices::Open {
            trace.views.insert(next, view);
        }
    }

    /// Starts an event. `first` is its first value if that tells it from others, as a callee does.
    pub fn expect(&self, kind: Kind, first: Option<Term>) -> Pending<'a> {
        let Some(leader) = self.leader else {
            return Pending { kind, numbers: SmallVec::new(), partners: SmallVec::new() };
        };
        let numbers = leader.partners(self.moment(), kind, first);
        let partners = numbers.iter().map(|&it| &leader.trace.events[it]).collect();
        Pending { kind, numbers, partners }
    }

    /// What the old side was answered, for a new side that does not know what to ask for.
    pub fn answers(&self, pending: &Pending<'_>) -> State {
        let (terms, mut answers) = (self.terms, State::default());
        if let [only] = pending.partners[..] {
            return only.answers.clone();
        }
        for event in &pending.partners {
            for (cell, value) in event.answers.iter() {
                let [width, lanes] = shape(terms, &value);
                let rest = answers.get(cell).filter(|it| shape(terms, it) == [width, lanes]);
                let junk = || Val { bits: self.junk(width), poison: terms.number(lanes, 0) };
                answers.set(cell, either(terms, event.at.when, &value, &rest.unwrap_or_else(junk)));
            }
        }
        answers
    }

    pub fn event(&self, pending: Pending<'_>, strength: u64, values: State, answers: State) {
        let (Pending { kind, numbers: partners, .. }, at) = (pending, self.moment());
        let path @ Path { memory, .. } = self.path();
        if at.when == Term::FALSE {
            return;
        } else if path.partial.is_some() {
            return self.breach("leaves a volatile access half made");
        }
        // What follows a call that never returns may be any code.
        let is_last = |&it: &usize| self.leader.is_some_and(|leader| leader.is_last(it));
        let ends = matches!(kind, Kind::Return | Kind::Trap(_))
            || !partners.is_empty() && partners.iter().all(is_last);
        let event = Event { at, kind, strength, values, answers, memory, partners };
        self.trace.borrow_mut().events.push(event);
        let epoch = path.epoch + u32::from(kind.sees_memory());
        self.path.set(Path {
            when: if ends { Term::FALSE } else { at.when },
            events: path.events + 1,
            epoch,
            memory: if kind.sees_memory() { self.world.memory(epoch) } else { memory },
            partial: None,
        });
    }

    /// An event with no answers, whose values both sides know.
    pub fn show(&self, kind: Kind, strength: u64, values: State) {
        let first = values.iter().next().map(|it| it.1.bits);
        self.event(self.expect(kind, first), strength, values, State::default());
    }
}
