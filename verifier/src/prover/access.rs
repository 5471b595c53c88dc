//! Loads and stores. A volatile one is an event too.
//!
//! Machine code does not say which of its accesses are volatile, so the leader's next event tells. A
//! wrong guess leaves an event without a partner.

use super::memory::Span;
use super::state::has_no_poison;
use super::trace::{Event, Kind, Moment, Touch};
use super::{Cell, Choices, Path, Run, State, Value};
use crate::term::Term;
use lockstep_ir::Bits;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{pack, unpack};

/// The values of an event that is an access.
pub(crate) const ADDRESS: Cell = Cell(0);
pub(crate) const DATA: Cell = Cell(1);

/// The strength of a volatile access that must be made in one piece.
const WHOLE: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Volatile {
        may_split: bool,
    },
    /// One of those two, as the old side has it.
    Unmarked {
        may_split: bool,
    },
    /// It touches no more than this, and a later access completes it.
    Preliminary,
    /// Part of an ordered or an indivisible event, with how much it orders.
    Atomic(u64),
    /// No access, but something that the code says of these bytes. Each language numbers its own.
    Promise(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub span: Span,
    /// A less aligned address is undefined behaviour.
    pub align: u32,
    pub mode: Mode,
}

/// A volatile access of which some pieces have been made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Partial {
    /// Which of the leader's events, and a bit for each byte that is done.
    event: usize,
    done: Term,
    /// What they have stored.
    data: Value,
}

impl<'a> Run<'a> {
    pub fn access(&self, address: Term, bytes: u32, align: u32, mode: Mode) -> Access {
        let mut span = Span::new(self.terms, address, bytes);
        if let Some(leader) = self.leader.filter(|_| self.world.strategy.sweeps) {
            span = leader.span(self.moment(), span);
        }
        Access { span, align, mode }
    }

    /// Whether the old side has accessed memory from the same base, since its last call.
    pub fn is_led(&self, access: &Access) -> bool {
        let epoch = self.path().epoch;
        self.leader.is_some_and(|it| it.touches_of(epoch, access.span.base).next().is_some())
    }

    /// For a language that makes its own accesses: an address, in the old side's terms if it has an
    /// equal one.
    pub fn led_address(&self, address: Term) -> Term {
        if !self.world.strategy.sweeps {
            return address;
        }
        let access = self.access(address, 1, 1, Mode::Plain);
        match self.leader {
            Some(leader) => leader.start(self.moment(), access.span),
            None => {
                self.touch(access, None);
                access.span.address(self.terms, 0)
            }
        }
    }

    /// For such a language, the event of a volatile access or a piece of it. Gives the noise of a load.
    pub fn show_access(&self, access: Access, stored: Option<Value>) -> Value {
        match self.resolve(access, stored.is_some()) {
            (access, Some((event, skipped))) => self.piece(event, skipped, access, stored),
            (access, None) => {
                self.volatile(access, access.mode == Mode::Volatile { may_split: true }, stored)
            }
        }
    }

    /// Whether it would be an event.
    pub fn is_volatile(&self, access: Access, writes: bool) -> bool {
        matches!(self.resolve(access, writes).0.mode, Mode::Volatile { .. })
    }

    /// What memory holds, with no access made.
    pub fn peek(&self, access: &Access) -> Value {
        let address = access.span.address(self.terms, 0);
        self.world.memories.load(self.path().memory, address, access.span.bytes)
    }

    /// Gives a lane for each byte. A volatile load may give anything, and yet depend on what is there.
    pub fn load(&self, access: Access) -> Value {
        let (access, whole) = self.resolve(access, false);
        self.touch(access, None);
        let held = self.peek(&access);
        let noise = match (access.mode, whole) {
            (Mode::Volatile { .. }, Some((event, skipped))) => {
                self.piece(event, skipped, access, None)
            }
            (Mode::Volatile { may_split }, None) => self.volatile(access, may_split, None),
            _ => return held,
        };
        let memory = self.path().memory;
        self.show_found(|address, bytes| self.world.memories.load(memory, address, bytes));
        Val { bits: self.terms.xor(held.bits, noise.bits), ..held }
    }

    /// After a volatile load, or a piece of one. It must find the same stores before it on both sides,
    /// even if nothing uses its result. `read` gives so many bytes at an address.
    pub fn show_found(&self, read: impl FnOnce(Term, u32) -> Value) {
        let (last, path) = (self.trace.borrow().events.len().wrapping_sub(1), self.path());
        let made = self.trace.borrow().events.get(last).and_then(|event| {
            let Kind::Load(bytes) = event.kind else { return None };
            let is_new = path.partial.is_none() && event.values.get(DATA).is_none();
            Some((event.values.get(ADDRESS).filter(|_| is_new)?.bits, bytes))
        });
        if let Some((address, bytes)) = made {
            let found = read(address, bytes);
            self.trace.borrow_mut().events[last].values.set(DATA, found);
        }
    }

    /// The store of an atomic update. Others may see it at once, so no later one makes up for it. The
    /// new side must make it too wherever it is needed.
    pub fn finish_update(&self, access: Access, value: Value, is_needed: Term) {
        self.trace.borrow_mut().updates.push((self.moment(), value, is_needed));
        self.store(access, value);
    }

    /// `value` has a lane for each byte.
    pub fn store(&self, access: Access, value: Value) {
        let (access, whole) = self.resolve(access, true);
        let stored = self.stored(&access, value);
        self.touch(access, Some([value, stored]));
        self.poke(&access, &stored);
        match (access.mode, whole) {
            (Mode::Volatile { .. }, Some((event, skipped))) => {
                self.piece(event, skipped, access, Some(value));
            }
            (Mode::Volatile { may_split }, None) => {
                _ = self.volatile(access, may_split, Some(value))
            }
            _ => {}
        }
    }

    /// Changes memory, with no access made.
    pub fn poke(&self, access: &Access, value: &Value) {
        let (path, address) = (self.path(), access.span.address(self.terms, 0));
        self.path
            .set(Path { memory: self.world.memories.store(path.memory, address, value), ..path });
    }

    /// The new side may promise of a byte only what the old side does.
    pub fn promise(&self, address: Term, bytes: u32, promise: u32) {
        self.touch(self.access(address, bytes, 1, Mode::Promise(promise)), None);
    }

    /// The new side may read these bytes, though this one does not, unless they come after `owner` in
    /// the frame. What lies between its objects is the new side's own.
    pub fn may_read(&self, owner: Term, access: Access) {
        let (terms, at) = (self.terms, self.moment());
        let when = terms.and(at.when, terms.not(self.world.memories.is_local(owner)));
        let touch = Touch { at: Moment { when, ..at }, access, written: None };
        self.trace.borrow_mut().touches.extend((when != Term::FALSE).then_some(touch));
    }

    fn touch(&self, access: Access, written: Option<[Value; 2]>) {
        let touch = Touch { at: self.moment(), access, written };
        self.trace.borrow_mut().touches.extend((touch.at.when != Term::FALSE).then_some(touch));
    }

    /// What memory gets. Where two memories are to be the same term, and hold no poison, that is stored
    /// as a choice.
    fn stored(&self, access: &Access, value: Value) -> Value {
        let (terms, strategy) = (self.terms, self.world.strategy);
        if strategy.choices == Choices::Open {
            return value;
        }
        // The access that completes it must find what it left.
        let leader = self.leader.filter(|_| access.mode != Mode::Preliminary);
        let leader = leader.filter(|_| strategy.sweeps || !has_no_poison(terms, &value));
        if let Some(stored) = leader.and_then(|it| it.stored(self.moment(), access, value)) {
            return stored;
        } else if has_no_poison(terms, &value) || self.world.memories.has_poison.get() {
            return value;
        }
        let (bytes, lanes) = (terms.width(value.poison), unpack(terms, &value));
        let runs = lanes.chunk_by(|a, b| a.poison == b.poison).map(|run| {
            let bits = pack(terms, run).bits;
            terms.ite(run[0].poison, self.junk(terms.width(bits)), bits)
        });
        Val { bits: terms.join(Vec::from_iter(runs)), poison: terms.number(bytes, 0) }
    }

    /// The access with its mode known. If it is a piece of the leader's next event, also which event
    /// that is, and how many of its bytes lie before the piece.
    fn resolve(&self, access: Access, writes: bool) -> (Access, Option<(usize, u32)>) {
        let (terms, at, span) = (self.terms, self.moment(), access.span);
        let (Some(leader), Mode::Unmarked { may_split } | Mode::Volatile { may_split }) =
            (self.leader, access.mode)
        else {
            return (access, None);
        };
        let place = |event: &Event| {
            let bytes = match event.kind {
                Kind::Load(bytes) if !writes => bytes,
                Kind::Store(bytes) if writes => bytes,
                _ => return None,
            };
            let whole = Span::new(terms, event.values.get(ADDRESS)?.bits, bytes);
            let skipped = u32::try_from(span.above(terms, whole.offset)).ok()?;
            let fits = whole.base == span.base && skipped.checked_add(span.bytes)? <= bytes;
            (fits && terms.and(event.at.when, at.when) != Term::FALSE).then_some((skipped, bytes))
        };
        let next = leader.events_after(at.events).iter().map(|&it| (it, &leader.trace.events[it]));
        let next = next
            .filter_map(|(index, event)| Some((event.at.when != at.when, index, place(event)?)));
        let is_plain_here = |touch: &&Touch| {
            (touch.at.events, touch.at.when, touch.access.mode) == (at.events, at.when, Mode::Plain)
                && (touch.access.span, touch.written.is_some()) == (span, writes)
        };
        let is_plain_first = || {
            let old = leader.touches_of(at.epoch, span.base).map(|it| it.1).filter(is_plain_here);
            let old = old.count();
            old > 0 && self.trace.borrow().touches.iter().filter(is_plain_here).count() < old
        };
        let is_marked = matches!(access.mode, Mode::Volatile { .. });
        match next.min().filter(|_| is_marked || !is_plain_first()) {
            Some((_, index, (skipped, bytes))) => {
                let whole = (span.bytes < bytes).then_some((index, skipped));
                (Access { mode: Mode::Volatile { may_split }, ..access }, whole)
            }
            None if !is_marked => (Access { mode: Mode::Plain, ..access }, None),
            None => (access, None),
        }
    }

    /// What the next event gives, if it is a load of so many bytes.
    pub fn loaded(&self, bytes: u32) -> Value {
        Val { bits: self.answer(DATA, 8 * bytes), poison: self.terms.number(bytes, 0) }
    }

    /// The values of an event that is an access.
    pub fn operands(&self, access: &Access, stored: Option<Value>) -> State {
        let address = Val::defined(self.terms, access.span.address(self.terms, 0));
        [(ADDRESS, address)].into_iter().chain(stored.map(|it| (DATA, it))).collect()
    }

    fn volatile(&self, access: Access, may_split: bool, stored: Option<Value>) -> Value {
        let bytes = access.span.bytes;
        let kind = if stored.is_some() { Kind::Store(bytes) } else { Kind::Load(bytes) };
        let value = stored.unwrap_or_else(|| self.loaded(bytes));
        self.show(kind, if may_split { 0 } else { WHOLE }, self.operands(&access, stored));
        value
    }

    /// The event is made with the last of its pieces, which must not overlap.
    fn piece(&self, event: usize, skipped: u32, access: Access, stored: Option<Value>) -> Value {
        let (memories, path, span) = (&self.world.memories, self.path(), access.span);
        let leader = self.leader.expect("only the new side makes an access in pieces");
        let (Kind::Load(bytes) | Kind::Store(bytes)) = leader.trace.events[event].kind else {
            unreachable!("the event is an access")
        };
        let (terms, end) = (self.terms, skipped + span.bytes);
        let below = |count: u32| terms.constant(Bits::low_mask(bytes, count));
        let first = || Partial { event, done: below(0), data: self.loaded(bytes) };
        let so_far = path.partial.filter(|it| it.event == event).unwrap_or_else(first);
        let ours = terms.xor(below(end), below(skipped));
        let repeats = path.partial.is_some_and(|it| it.event != event)
            || terms.and(so_far.done, ours) != below(0);
        self.breach_if(terms.number(1, repeats.into()), || "repeats a volatile access".into());
        let value = stored.unwrap_or_else(|| memories.slice(&so_far.data, skipped, span.bytes));
        let part = |start: u32, end: u32| {
            (start < end).then(|| memories.slice(&so_far.data, start, end - start))
        };
        let data =
            memories.join([part(0, skipped), Some(value), part(end, bytes)].into_iter().flatten());
        let done = terms.or(so_far.done, ours);
        let partial = (done != below(bytes)).then_some(Partial { event, done, data });
        self.path.set(Path { partial, ..self.path() });
        if partial.is_none() {
            let start =
                self.terms.sub(span.address(self.terms, 0), self.world.word(skipped.into()));
            let whole = Access { span: Span::new(self.terms, start, bytes), ..access };
            self.volatile(whole, true, stored.map(|_| data));
        }
        value
    }
}
