//! The record of one side's run. Everything in it holds under the condition of its own path.

use super::access::Access;
use super::{Memory, State, Value};
use crate::Reason;
use crate::symbolic::is_misaligned;
use crate::term::{Term, Terms};
use lockstep_ir::Effect;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::fmt;

/// An instruction, for reports. Each language numbers its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Site(pub u64);

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub when: Term,
    /// How many events came before it on its path, and how many of those may have changed memory.
    pub events: u32,
    pub epoch: u32,
    pub site: Site,
}

/// Why a run cannot be followed. Neither a proof nor a refutation may pass through one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    Unmodelled(Cow<'static, str>),
    /// With the whole reason. See [`super::caveats`].
    Doubt(Cow<'static, str>),
    /// The one kind that a refutation may pass through.
    Proviso(Cow<'static, str>),
    /// A loop has no cut, or runs longer than was searched.
    Loop,
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Undefined,
    /// Code does this, which its platform does not allow.
    Breach(Cow<'static, str>),
    Gap(Gap),
}

/// The run goes wrong if `condition` holds.
pub(crate) struct Hazard {
    pub at: Moment,
    pub condition: Term,
    pub cause: Cause,
}

pub(crate) struct Touch {
    pub at: Moment,
    pub access: Access,
    /// For a write: the bytes that it was given, and what memory got for them.
    pub written: Option<[Value; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// The start, whose answers are the arguments, for a new side that is not told what they are.
    Entry,
    Call,
    /// Says what the frame does with an exception out of the next call, which has a pad.
    Handlers,
    Return,
    /// Where a piece of a function ends, and the rest takes over.
    End,
    Trap(Option<u8>),
    /// An access of so many bytes that must be made, and that orders no other.
    Load(u32),
    Store(u32),
    /// One that does, or the load of an atomic update.
    OrderedLoad(u32),
    OrderedStore(u32),
    Update(u32),
    Fence,
    /// One whose meaning does not matter, since both sides have it. With the bytes that it accesses.
    Effect(Effect, u32),
}

/// Something that others see. It need not return.
pub(crate) struct Event {
    pub at: Moment,
    pub kind: Kind,
    /// The new side's must be no less: how much it orders, or how much stack a callee may change.
    pub strength: u64,
    pub values: State,
    pub answers: State,
    pub memory: Memory,
    /// On the new side, the old events that it may stand for.
    pub partners: SmallVec<[usize; 2]>,
}

/// The bytes that an event does not see. Each range is an address and a size.
#[derive(Default)]
pub(crate) struct View {
    pub hidden: Vec<(Term, u64)>,
    /// Those that it sees none the less, where the condition holds.
    pub shown: Vec<(Term, u64, Term)>,
}

#[derive(Default)]
pub(crate) struct Trace {
    pub hazards: Vec<Hazard>,
    pub touches: Vec<Touch>,
    pub events: Vec<Event>,
    /// What each [atomic update](super::Run::finish_update) stores, and when it must.
    pub updates: Vec<(Moment, Value, Term)>,
    /// Those of its branches.
    pub conditions: Vec<Term>,
    /// Those that the old side has [settled](super::Run::settle).
    pub values: Vec<(u64, Value)>,
    /// By the index of the event.
    pub views: FxHashMap<usize, View>,
}

impl Trace {
    /// Each condition under which the run is undefined, by a misaligned access too.
    pub fn undefined<'t>(&'t self, terms: &'t Terms) -> impl Iterator<Item = (Site, Term)> + 't {
        let hazards = self.hazards.iter().filter(|it| !matches!(it.cause, Cause::Gap(_)));
        let aligned = self.touches.iter().filter(|it| it.access.align > 1);
        let misaligned = aligned.map(|Touch { at, access, .. }| {
            (*at, is_misaligned(terms, access.span.address(terms, 0), access.align.into()))
        });
        let all = hazards.map(|it| (it.at, it.condition)).chain(misaligned);
        all.map(|(at, condition)| (at.site, terms.and(at.when, condition)))
    }
}

impl Kind {
    /// Whether it may read and write all of memory.
    pub fn sees_memory(self) -> bool {
        !matches!(
            self,
            Kind::Entry | Kind::Handlers | Kind::Trap(_) | Kind::Load(_) | Kind::Store(_)
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kind::Entry => write!(f, "the entry"),
            Kind::Call => write!(f, "a call"),
            Kind::Handlers => write!(f, "a call with a landing pad"),
            Kind::Return => write!(f, "the return"),
            Kind::End => write!(f, "the end"),
            Kind::Trap(_) => write!(f, "a trap"),
            Kind::Load(bytes) => write!(f, "a volatile or atomic load of {bytes} bytes"),
            Kind::Store(bytes) => write!(f, "a volatile or atomic store of {bytes} bytes"),
            Kind::OrderedLoad(bytes) => write!(f, "an acquiring load of {bytes} bytes"),
            Kind::OrderedStore(bytes) => write!(f, "a releasing store of {bytes} bytes"),
            Kind::Update(bytes) => write!(f, "an atomic update of {bytes} bytes"),
            Kind::Fence => write!(f, "a fence"),
            Kind::Effect(effect, _) => write!(f, "{}", effect.mir_name()),
        }
    }
}

impl Gap {
    pub fn reason(&self) -> Reason {
        match self {
            Gap::Unmodelled(what) => Reason::Unmodelled(what.clone()),
            Gap::Doubt(reason) | Gap::Proviso(reason) => Reason::Open(reason.clone()),
            Gap::Loop => Reason::open("a loop was not paired with one of the other side"),
            Gap::TooLarge => Reason::TooLarge,
        }
    }
}
