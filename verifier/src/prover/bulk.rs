//! Memories that are made whole and not store by store: copies of any length, tables, and pairs of a
//! shared memory and a private one.
//!
//! A copy has no list of the bytes that it changes. So two memories that differ by one are compared at
//! the *probe*, an unknown address that stands for all.

use super::memory::{Layer, Memories, Span};
use super::{Memory, Name, Value};
use crate::symbolic::either;
use crate::term::Term;
use std::rc::Rc;

/// The [plane](Memories::plane) that is the private part of an unknown memory.
pub(crate) const PRIVATE: u32 = 0;

/// The `length` bytes at `to` are those that `from` has at `source`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Copied {
    pub below: Memory,
    to: Term,
    length: Term,
    from: Memory,
    source: Term,
}

impl Memories<'_> {
    /// Each of the two is a memory and an address.
    pub fn copy(
        &self,
        (below, to): (Memory, Term),
        (from, source): (Memory, Term),
        length: Term,
    ) -> Memory {
        self.make(Layer::Copied(Copied { below, to, length, from, source }))
    }

    /// These bytes from address zero on, and some of them elsewhere. There is at least one.
    pub fn table(&self, bytes: Rc<[Value]>) -> Memory {
        self.make(Layer::Table(bytes))
    }

    /// An unknown memory beside that unknown one. Each language numbers its own.
    pub fn plane(&self, memory: Memory, plane: u32) -> Memory {
        let Layer::Unknown(name) = self.layer(memory) else {
            unreachable!("the memory is unknown")
        };
        self.unknown(Name::Plane(Box::new(name), plane))
    }

    /// Two memories that go along a path together. Only the [parts](Self::parts) are accessed.
    pub fn pair(&self, parts: [Memory; 2]) -> Memory {
        self.make(Layer::Pair(parts))
    }

    /// Of a pair or an unknown memory.
    pub fn parts(&self, memory: Memory) -> [Memory; 2] {
        match self.layer(memory) {
            Layer::Pair(parts) => parts,
            _ => [memory, self.plane(memory, PRIVATE)],
        }
    }

    /// If either is a pair, the first parts of both and the second parts of both.
    pub(super) fn zip(&self, both: [Memory; 2]) -> Option<[[Memory; 2]; 2]> {
        both.iter().any(|&it| matches!(self.layer(it), Layer::Pair(_))).then(|| {
            let [a, b] = both.map(|it| self.parts(it));
            [[a[0], b[0]], [a[1], b[1]]]
        })
    }

    pub(super) fn probe(&self, copied: Copied) -> Span {
        let probe = || self.unknowns.variable(self.terms, Name::Probe, self.terms.width(copied.to));
        Span::new(self.terms, *self.probe.get_or_init(probe), 1)
    }

    /// How far a byte of `span` lies above the start of the copy, and whether it is in it.
    fn place(&self, copied: Copied, span: Span, index: u32) -> (Term, Term) {
        let offset = self.terms.sub(span.address(self.terms, index), copied.to);
        (offset, self.terms.less(offset, copied.length))
    }

    pub(super) fn misses(&self, copied: Copied, span: Span) -> bool {
        (0..span.bytes).all(|index| self.place(copied, span, index).1 == Term::FALSE)
    }

    pub(super) fn read_copy(
        &self,
        copied: Copied,
        span: Span,
        read: impl Fn(Memory, Span) -> Value,
    ) -> Value {
        let terms = self.terms;
        let places = Vec::from_iter((0..span.bytes).map(|index| self.place(copied, span, index)));
        let under = places.iter().any(|it| it.1 != Term::TRUE).then(|| read(copied.below, span));
        self.work.set(self.work.get() + 16 * places.len());
        self.join((0..).zip(places).map(|(index, (offset, hits))| {
            let copy = || read(copied.from, Span::new(terms, terms.add(copied.source, offset), 1));
            match under.map(|it| self.slice(&it, index, 1)) {
                Some(under) if hits == Term::FALSE => under,
                Some(under) => either(terms, hits, &copy(), &under),
                None => copy(),
            }
        }))
    }

    /// The byte at `address`, chosen by one bit at a time.
    pub(super) fn read_table(&self, bytes: &[Value], address: Term) -> Value {
        let Some(bit) = (bytes.len() - 1).checked_ilog2() else { return bytes[0] };
        let (low, high) = bytes.split_at(1 << bit);
        let read = |half| self.read_table(half, address);
        self.work.set(self.work.get() + 1);
        match self.terms.extract(address, bit, 1) {
            Term::FALSE => read(low),
            Term::TRUE => read(high),
            is_high => either(self.terms, is_high, &read(high), &read(low)),
        }
    }
}
