//! One function's run on terms, and its record of what others can observe.
//!
//! A call, a volatile access, a trap and the return are [`Event`]s. Everything is recorded under the
//! condition of the [`Path`] that it happens on.

use super::memory::{Change, Memory, Place};
use super::promises::{Breach, Exposure, Marks, Promised};
use super::undef::{Picks, Undef};
use super::volatile::Volatile;
use super::world::{COUNTER, Kind, Object, Table, Tag, Value, World};
use super::{Comparison, Outcome, Unit};
use crate::program::{Leaf, Program};
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, mir};
use std::sync::Arc;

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
    pub undef: Undef,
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
    /// The length of [`Trace::lifetimes`].
    pub lifetimes: usize,
    pub marks: Marks,
}

/// An access to memory.
pub(super) struct Touch {
    pub when: Term,
    pub place: Place,
    pub length: Term,
    pub writes: bool,
    pub epoch: Term,
}

impl Trace {
    /// Whether the first `count` of the lifetimes leave `origin` alive.
    pub fn is_alive(&self, terms: &Terms, origin: Term, count: usize) -> Term {
        self.lifetimes[..count].iter().fold(Term::TRUE, |alive, &(when, it, starts)| {
            terms.ite(terms.and(when, terms.equal(it, origin)), terms.boolean(starts), alive)
        })
    }
}

/// How far one path, or several that have met, has come.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub when: Term,
    pub events: Term,
    /// The number of events that may have changed memory.
    pub epoch: Term,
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
    /// The functions whose calls it followed.
    pub followed: Vec<String>,
    pub has_loops: bool,
    pub touches: Vec<Touch>,
    pub volatiles: Vec<Volatile>,
    /// When a pointer with this origin is used, and how.
    pub exposures: Vec<(Term, Term, Exposure)>,
    pub breaches: Vec<Breach>,
    pub picks: Picks,
    pub allocas: Vec<(u64, u64)>,
    /// When an alloca's life starts or ends, its origin, and which of the two.
    pub lifetimes: Vec<(Term, Term, bool)>,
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
    /// For the source, those of the target.
    pub target_volatiles: Option<&'r [Volatile]>,
    pub promised: Promised,
    pub doubted: Term,
    pub steps: usize,
    pub depth: usize,
    pub frames: usize,
}

impl<'m> Run<'_, '_, 'm> {
    /// Each argument comes with when it is undef.
    pub fn function(
        mut self,
        program: &Program<'m>,
        arguments: &[(Value, Term)],
    ) -> Outcome<Trace> {
        self.has_poison = program.machine.is_none_or(|function| function.stage < mir::Stage::Plain);
        self.trace.memory.is_abstract = program.machine.is_none();
        let receive = |(value, is_undef): &(Value, Term)| {
            let value = self.received(value.clone());
            self.vary(value, *is_undef)
        };
        let arguments: Vec<Value> = arguments.iter().map(receive).collect();
        if let Some(results) = self.activate_with_promises(program, None, &arguments)? {
            let results = results.iter().map(|it| self.element(it)).collect::<Outcome<Vec<_>>>()?;
            results.iter().for_each(|result| self.escape(result));
            self.event("return".into(), "", results, Sight::Outside);
        }
        Ok(self.trace)
    }

    pub fn event(&mut self, kind: String, interface: &str, values: Vec<Value>, sight: Sight) {
        let (Path { when, events: number, .. }, memory) = (self.path, &self.trace.memory);
        let moment = (memory.log.len(), memory.escapes.len());
        self.trace.events.push(Event {
            when,
            number,
            marks: self.promised.marks(&kind),
            kind,
            interface: interface.into(),
            values,
            sight,
            moment,
            lifetimes: self.trace.lifetimes.len(),
        });
    }

    /// Moves past an event that leaves memory alone.
    pub fn advance(&mut self) {
        self.path.events = self.next(self.path.events);
    }

    /// Moves past an event that changes memory; see [`Change::Havoc`].
    pub fn advance_with_havoc(&mut self, escapes: Option<usize>) {
        self.advance();
        self.path.epoch = self.next(self.path.epoch);
        let Path { when, epoch, .. } = self.path;
        self.trace.memory.log.push((when, Change::Havoc { epoch, escapes }));
    }

    pub fn next(&self, count: Term) -> Term {
        self.terms.add(count, self.terms.number(COUNTER, 1))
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

    pub fn abandon(&mut self, reason: &'static str) {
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
