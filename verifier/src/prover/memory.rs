//! Memory: unknown contents, with what was written over them. Each byte has its own poison.
//!
//! An address is a base and a constant offset, and those of one base are told apart at no cost. Equal
//! writes over equal memory give the same [`Memory`], in whatever order and pieces those of one base
//! came, so most comparisons are of two numbers.
//!
//! A read that meets a write of another base either chooses by address, byte by byte, or is *opaque*:
//! it gives a variable for that memory and that address. That allows more than can happen, so it may
//! prove and never refute.

use super::Value;
use super::bulk::Copied;
use super::samples::rare;
use super::shadow::Shadow;
use super::unknowns::{Found, Name, Unknowns};
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Neighbouring bytes are joined within aligned chunks of this size, so no span wraps round.
const CHUNK: u64 = 64;
/// A layer with this many pieces takes no more, since each write copies them.
const MAX_PIECES: usize = 24;
/// A read that has come through this many layers goes on as an opaque one.
const MAX_DEPTH: u32 = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Memory(u32);

/// Bytes at a base plus an offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub base: Term,
    pub offset: u64,
    pub bytes: u32,
}

/// An object that may always be read, and that overlaps no other with another base.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub address: Term,
    pub size: u64,
    /// Whether it is gone when the function returns.
    pub is_local: bool,
}

/// An offset, and the bytes from there on.
type Piece = (u64, Value);
/// Its offset, its size, and whether it is local.
type Object = (u64, u64, bool);
/// From what memory, which bytes, and above which layer it is exact.
type Read = (Memory, Span, Option<Memory>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Layer {
    Unknown(Name),
    /// The pieces rise, and do not overlap.
    Written {
        below: Memory,
        base: Term,
        pieces: Rc<[Piece]>,
    },
    Either {
        condition: Term,
        then: Memory,
        otherwise: Memory,
    },
    /// See [`super::bulk`].
    Copied(Copied),
    Table(Rc<[Value]>),
    Pair([Memory; 2]),
}

/// All the memories of a problem.
pub(crate) struct Memories<'a> {
    pub(super) terms: &'a Terms,
    pub(super) unknowns: &'a Unknowns,
    pub(super) shadow: OnceCell<Rc<dyn Shadow>>,
    pub(super) probe: OnceCell<Term>,
    pub big_endian: bool,
    is_exact: bool,
    layers: RefCell<Vec<Layer>>,
    numbers: RefCell<FxHashMap<Layer, Memory>>,
    /// What reads have found in a memory that they could not look into, by base and offset.
    found: RefCell<BTreeMap<(Memory, Term, u64), Value>>,
    reads: RefCell<FxHashMap<Read, Value>>,
    /// By base.
    extents: RefCell<FxHashMap<Term, Vec<Object>>>,
    /// See [`Memories::assume_no_overlap`].
    copies: RefCell<Vec<(Memory, [Span; 2])>>,
    /// Whether unknown bytes may be poison. A client sets it before the first read.
    pub has_poison: Cell<bool>,
    /// Whether unknown bytes agree with those that were found at other bases, if reads are exact. A proof
    /// seldom needs that.
    pub relates_reads: Cell<bool>,
    /// Whether a read that was to be exact was not.
    pub has_slack: Cell<bool>,
    /// How many bytes have been compared by address.
    pub work: Cell<usize>,
}

impl Span {
    pub fn new(terms: &Terms, address: Term, bytes: u32) -> Span {
        let (base, offset) = terms.split_offset(address);
        Span { base, offset: offset.word(0), bytes }
    }

    /// Of the byte with this index.
    pub fn address(self, terms: &Terms, index: u32) -> Term {
        let offset = self.offset.wrapping_add(index.into());
        terms.add(self.base, terms.number(terms.width(self.base), offset))
    }

    /// How far it starts above `offset`, going round the end of memory if need be.
    pub fn above(self, terms: &Terms, offset: u64) -> u64 {
        self.offset.wrapping_sub(offset) & u64::MAX >> (64 - terms.width(self.base))
    }

    /// The offset of its last byte, if it lies in one chunk.
    fn last(self) -> u64 {
        self.offset + u64::from(self.bytes - 1)
    }

    /// Its part in each chunk, with how many bytes come before that.
    fn chunks(self, terms: &Terms) -> impl Iterator<Item = (u32, Span)> + use<> {
        let (mask, mut done) = (u64::MAX >> (64 - terms.width(self.base)), 0);
        std::iter::from_fn(move || {
            let offset = self.offset.wrapping_add(done.into()) & mask;
            let bytes = ((CHUNK - offset % CHUNK) as u32).min(self.bytes - done);
            done += bytes;
            (bytes > 0).then_some((done - bytes, Span { offset, bytes, ..self }))
        })
    }
}

impl<'a> Memories<'a> {
    pub fn new(terms: &'a Terms, unknowns: &'a Unknowns, big_endian: bool, is_exact: bool) -> Self {
        Memories {
            terms,
            unknowns,
            shadow: OnceCell::new(),
            probe: OnceCell::new(),
            big_endian,
            is_exact,
            layers: RefCell::default(),
            numbers: RefCell::default(),
            found: RefCell::default(),
            reads: RefCell::default(),
            extents: RefCell::default(),
            copies: RefCell::default(),
            has_poison: Cell::new(false),
            relates_reads: Cell::new(true),
            has_slack: Cell::new(false),
            work: Cell::new(0),
        }
    }

    pub fn declare(&self, Extent { address, size, is_local }: Extent) {
        let Span { base, offset, .. } = Span::new(self.terms, address, 0);
        self.extents.borrow_mut().entry(base).or_default().push((offset, size, is_local));
    }

    /// Reads of `memory`, and of all that is written over the same contents, may take two ranges to be
    /// the same or disjoint. Only for a client to whom anything else is undefined wherever those are read.
    pub fn assume_no_overlap(&self, memory: Memory, starts: [Term; 2], bytes: u32) {
        let spans = starts.map(|it| Span::new(self.terms, it, bytes));
        self.copies.borrow_mut().push((self.bottom(memory), spans));
    }

    fn bottom(&self, mut memory: Memory) -> Memory {
        while let Layer::Written { below, .. } = self.layer(memory) {
            memory = below;
        }
        memory
    }

    /// If the spans lie in two such ranges, how far the first is above the second if they meet at all.
    fn only_distance(&self, memory: Memory, spans: [Span; 2]) -> Option<i64> {
        let within = |span: Span, range: Span| {
            let offset = span.above(self.terms, range.offset);
            let fits = offset.saturating_add(span.bytes.into()) <= range.bytes.into();
            (span.base == range.base && fits).then_some(offset as i64)
        };
        let distance = |a, b| Some(within(spans[0], a)? - within(spans[1], b)?);
        let copies = self.copies.borrow();
        let mut here = copies.iter().filter(|it| it.0 == self.bottom(memory));
        here.find_map(|&(_, [a, b])| distance(a, b).or_else(|| distance(b, a)))
    }

    /// If the bytes plainly lie in one object, whether that is local.
    pub(super) fn object_of(&self, span: Span) -> Option<bool> {
        let extents = self.extents.borrow();
        let contains = |&&(offset, size, _): &&(u64, u64, bool)| {
            span.above(self.terms, offset).saturating_add(span.bytes.into()) <= size
        };
        extents.get(&span.base)?.iter().find(contains).map(|it| it.2)
    }

    /// Whether `address` is in a local object.
    pub fn is_local(&self, address: Term) -> Term {
        let (terms, extents) = (self.terms, self.extents.borrow());
        let all = extents.iter().flat_map(|(&base, all)| all.iter().map(move |it| (base, *it)));
        terms.any(all.filter(|(_, it)| it.2).map(|(base, (offset, size, _))| {
            let start = Span { base, offset, bytes: 0 }.address(terms, 0);
            terms.less(terms.sub(address, start), terms.number(terms.width(base), size))
        }))
    }

    pub(super) fn make(&self, layer: Layer) -> Memory {
        *self.numbers.borrow_mut().entry(layer).or_insert_with_key(|layer| {
            let mut layers = self.layers.borrow_mut();
            layers.push(layer.clone());
            Memory(layers.len() as u32 - 1)
        })
    }

    pub(super) fn layer(&self, memory: Memory) -> Layer {
        self.layers.borrow()[memory.0 as usize].clone()
    }

    pub fn unknown(&self, name: Name) -> Memory {
        self.make(Layer::Unknown(name))
    }

    pub fn either(&self, condition: Term, then: Memory, otherwise: Memory) -> Memory {
        if then == otherwise {
            then
        } else if let Some(parts) = self.zip([then, otherwise]) {
            self.pair(parts.map(|[then, otherwise]| self.either(condition, then, otherwise)))
        } else {
            self.make(Layer::Either { condition, then, otherwise })
        }
    }

    fn length(&self, value: &Value) -> u32 {
        self.terms.width(value.poison)
    }

    /// The `count` bytes of `value` that lie from `skipped` on in memory.
    pub fn slice(&self, value: &Value, skipped: u32, count: u32) -> Value {
        let low = if self.big_endian { self.length(value) - skipped - count } else { skipped };
        let lane = self.terms.width(value.bits) / self.length(value);
        let bits = self.terms.extract(value.bits, lane * low, lane * count);
        Val { bits, poison: self.terms.extract(value.poison, low, count) }
    }

    /// The parts are in the order of their addresses.
    pub fn join(&self, parts: impl IntoIterator<Item = Value>) -> Value {
        let mut parts = SmallVec::<[Value; 4]>::from_iter(parts);
        if let [only] = parts[..] {
            return only;
        } else if self.big_endian {
            parts.reverse();
        }
        let bits = self.terms.join(parts.iter().map(|it| it.bits));
        Val { bits, poison: self.terms.join(parts.iter().map(|it| it.poison)) }
    }

    /// The bytes of `span`, from `pieces` where they have them and otherwise from `rest`.
    fn assemble(&self, pieces: &[Piece], span: Span, mut rest: impl FnMut(Span) -> Value) -> Value {
        let (mut parts, mut done) = (SmallVec::<[Value; 4]>::new(), 0);
        let gap = |done: u32, end: u32| Span {
            offset: span.offset + u64::from(done),
            bytes: end - done,
            ..span
        };
        for (offset, value) in pieces.iter().filter(|it| self.overlaps(it, span)) {
            let start = offset.saturating_sub(span.offset) as u32;
            let skipped = span.offset.saturating_sub(*offset) as u32;
            let count = (self.length(value) - skipped).min(span.bytes - start);
            parts.extend((done < start).then(|| rest(gap(done, start))));
            parts.push(self.slice(value, skipped, count));
            done = start + count;
        }
        parts.extend((done < span.bytes).then(|| rest(gap(done, span.bytes))));
        self.join(parts)
    }

    fn span(&self, base: Term, (offset, value): &Piece) -> Span {
        Span { base, offset: *offset, bytes: self.length(value) }
    }

    fn overlaps(&self, piece: &Piece, span: Span) -> bool {
        piece.0 <= span.last() && span.offset <= self.span(span.base, piece).last()
    }

    /// `value` has a lane for each byte.
    pub fn store(&self, memory: Memory, address: Term, value: &Value) -> Memory {
        let chunks = Span::new(self.terms, address, self.length(value)).chunks(self.terms);
        chunks.fold(memory, |memory, (skipped, span)| {
            self.write(memory, span, self.slice(value, skipped, span.bytes))
        })
    }

    fn write(&self, memory: Memory, span: Span, value: Value) -> Memory {
        let (below, mut pieces) = match self.layer(memory) {
            Layer::Written { below, base, pieces }
                if base == span.base && pieces.len() < MAX_PIECES =>
            {
                (below, pieces.to_vec())
            }
            _ => (memory, Vec::new()),
        };
        let start = span.offset - span.offset % CHUNK;
        let [first, last] = [
            span.offset.saturating_sub(1).max(start),
            span.last().saturating_add(1).min(start + (CHUNK - 1)),
        ];
        let from = pieces.partition_point(|it| self.span(span.base, it).last() < first);
        let to = pieces.partition_point(|it| it.0 <= last);
        let touched = &pieces[from..to];
        let offset = touched.first().map_or(span.offset, |it| it.0.min(span.offset));
        let end = touched.last().map_or(0, |it| self.span(span.base, it).last()).max(span.last());
        let whole = Span { offset, bytes: (end - offset) as u32 + 1, ..span };
        let older = |gap| self.assemble(touched, gap, |_| unreachable!("the pieces touch"));
        let joined = self.assemble(&[(span.offset, value)], whole, older);
        pieces.splice(from..to, [(offset, joined)]);
        self.make(Layer::Written { below, base: span.base, pieces: pieces.into() })
    }

    pub fn load(&self, memory: Memory, address: Term, bytes: u32) -> Value {
        let chunks = Span::new(self.terms, address, bytes).chunks(self.terms);
        self.join(chunks.map(|(_, span)| self.read(memory, span, None, 0)))
    }

    /// It is exact in the layers above `floor`, whatever the rest are.
    fn read(&self, mut memory: Memory, span: Span, floor: Option<Memory>, depth: u32) -> Value {
        let is_in_object = self.object_of(span).is_some();
        let layer = loop {
            let layer = self.layer(memory);
            if let Layer::Copied(copied) = layer
                && self.misses(copied, span)
            {
                memory = copied.below;
                continue;
            }
            let Layer::Written { below, base, pieces } = &layer else { break layer };
            let is_apart = |piece: &Piece| match *base == span.base {
                true => !self.overlaps(piece, span),
                false => is_in_object && self.object_of(self.span(*base, piece)).is_some(),
            };
            if !pieces.iter().all(is_apart) {
                break layer;
            }
            memory = *below;
        };
        let floor = floor.filter(|&floor| floor < memory && !self.is_exact);
        if let Some(&known) = self.reads.borrow().get(&(memory, span, floor)) {
            return known;
        }
        let deeper = |memory, span| self.read(memory, span, floor, depth + 1);
        let value = match layer {
            Layer::Unknown(name) => self.find(memory, span, Some(&name)),
            Layer::Table(bytes) => self.join(
                (0..span.bytes).map(|it| self.read_table(&bytes, span.address(self.terms, it))),
            ),
            Layer::Pair(_) => unreachable!("only the parts of a pair are accessed"),
            _ if depth == MAX_DEPTH => self.find(memory, span, None),
            Layer::Copied(copied) => self.read_copy(copied, span, deeper),
            Layer::Written { below, base, pieces } if base == span.base => {
                self.assemble(&pieces, span, |gap| deeper(below, gap))
            }
            Layer::Written { below, base, pieces } if self.is_exact || floor.is_some() => pieces
                .iter()
                .fold(deeper(below, span), |it, piece| self.cover((memory, span), it, base, piece)),
            Layer::Written { .. } => self.find(memory, span, None),
            Layer::Either { condition, then, otherwise } => {
                either(self.terms, condition, &deeper(then, span), &deeper(otherwise, span))
            }
        };
        self.reads.borrow_mut().insert((memory, span, floor), value);
        value
    }

    /// What `span` holds if it held `under` before a piece of another base was written.
    fn cover(
        &self,
        (memory, span): (Memory, Span),
        under: Value,
        base: Term,
        piece: &Piece,
    ) -> Value {
        let (terms, other) = (self.terms, self.span(base, piece));
        let only = self.only_distance(memory, [span, other]);
        let meets = |it: i64| it < other.bytes.into() && -it < span.bytes.into();
        if self.object_of(span).and(self.object_of(other)).is_some() || !only.is_none_or(meets) {
            return under;
        }
        self.work.set(self.work.get() + (span.bytes * other.bytes) as usize);
        let distance = terms.sub(span.address(terms, 0), other.address(terms, 0));
        self.join((0..span.bytes).map(|index| {
            let may_hit = |&at: &u32| only.is_none_or(|it| i64::from(at) == i64::from(index) + it);
            (0..other.bytes).filter(may_hit).fold(self.slice(&under, index, 1), |rest, at| {
                let wanted = u64::from(at).wrapping_sub(index.into());
                let hits = terms.equal(distance, terms.number(terms.width(distance), wanted));
                either(terms, hits, &self.slice(&piece.1, at, 1), &rest)
            })
        }))
    }

    /// The same bytes each time. A memory with a `name` is unknown, and any other is opaque.
    fn find(&self, memory: Memory, span: Span, name: Option<&Name>) -> Value {
        let key = |offset| (memory, span.base, offset);
        let near = key(span.offset - span.offset % CHUNK)..=key(span.last());
        let pieces = Vec::from_iter(self.found.borrow().range(near).map(|(key, &it)| (key.2, it)));
        self.has_slack.set(self.has_slack.get() || name.is_none() || !self.relates_reads.get());
        let raw = self.assemble(&pieces, span, |gap| {
            let value = match name.filter(|_| self.is_exact && self.relates_reads.get()) {
                Some(name) => self.first_read(memory, name, gap),
                None => self.fresh(gap.bytes),
            };
            self.found.borrow_mut().insert(key(gap.offset), value);
            value
        });
        self.with_shadow(name, raw)
    }

    fn fresh(&self, bytes: u32) -> Value {
        let (terms, bits) = (self.terms, self.terms.variable(self.unknown_width() * bytes));
        match self.has_poison.get() {
            true => Val { bits, poison: terms.join((0..bytes).map(|_| rare(terms))) },
            false => Val { bits, poison: terms.number(bytes, 0) },
        }
    }

    /// Unknown bytes, which agree with those that were found at other bases.
    fn first_read(&self, memory: Memory, name: &Name, span: Span) -> Value {
        let terms = self.terms;
        let addresses = (0..span.bytes).map(|it| span.address(terms, it));
        let pinned =
            addresses.map(|it| self.unknowns.pinned_byte(terms, name, it, self.unknown_width()));
        let value = match pinned.collect::<Option<Vec<_>>>() {
            Some(bytes) => self.join(bytes),
            None => {
                let found = self.found.borrow();
                let others = found.range((memory, Term::FALSE, 0)..);
                let others =
                    others.take_while(|it| it.0.0 == memory).filter(|it| it.0.1 != span.base);
                others.fold(self.fresh(span.bytes), |under, (&(_, base, offset), &value)| {
                    self.cover((memory, span), under, base, &(offset, value))
                })
            }
        };
        let (address, big_endian) = (span.address(terms, 0), self.big_endian);
        self.unknowns.note(Found { memory: name.clone(), address, value, big_endian });
        value
    }

    /// Each span in which two memories may differ, with what each holds there. `None` if they do not
    /// start from the same contents.
    pub(super) fn differences(&self, [old, new]: [Memory; 2]) -> Option<Vec<(Span, [Value; 2])>> {
        if let Some([shared, private]) = self.zip([old, new]) {
            return Some([self.differences(shared)?, self.differences(private)?].concat());
        }
        let (mut pending, mut spans) = (BTreeSet::from([old, new]), Vec::new());
        while pending.len() > 1 {
            match self.layer(pending.pop_last()?) {
                Layer::Unknown(_) | Layer::Table(_) | Layer::Pair(_) => return None,
                Layer::Copied(copied) => {
                    spans.push(self.probe(copied));
                    pending.insert(copied.below);
                }
                Layer::Written { below, base, pieces } => {
                    spans.extend(pieces.iter().map(|it| self.span(base, it)));
                    pending.insert(below);
                }
                Layer::Either { then, otherwise, .. } => pending.extend([then, otherwise]),
            }
        }
        spans.sort_unstable_by_key(|it| (it.base, it.offset, it.bytes));
        spans.dedup();
        let floor = pending.pop_first();
        let read = |span| (span, [old, new].map(|it| self.read(it, span, floor, 0)));
        Some(spans.into_iter().map(read).filter(|(_, [old, new])| old != new).collect())
    }
}
