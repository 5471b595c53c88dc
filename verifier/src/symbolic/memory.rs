//! Memory as plain bytes: unknown contents, with a list of the bytes written over them.
//!
//! A read is a chain of choices by address, so formulas need no arrays. Addresses with one base
//! are told apart by their offsets, and leave no trace in the chain.

use crate::term::{Term, Terms};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    base: Term,
    /// Wraps as the base does.
    offset: u64,
    mask: u64,
}

impl Address {
    fn new(terms: &Terms, address: Term) -> Address {
        let (base, offset) = terms.split_offset(address);
        Address { base, offset: offset.word(0), mask: u64::MAX >> (64 - offset.width()) }
    }

    fn plus(self, bytes: u32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes.into()) & self.mask, ..self }
    }

    /// How far above `start` it is, if that is plain to see.
    fn above(self, start: Address) -> Option<u64> {
        (self.base == start.base).then(|| self.offset.wrapping_sub(start.offset) & self.mask)
    }

    fn term(self, terms: &Terms) -> Term {
        terms.add(self.base, terms.number(terms.width(self.base), self.offset))
    }
}

/// Bytes at addresses, oldest first. A search takes no time for those of the address's own base.
#[derive(Clone, Default)]
struct Cells {
    all: Vec<(Address, Term)>,
    /// The latest place in `all` of each address.
    latest: FxHashMap<Address, usize>,
    /// The places at which the base changes.
    runs: Vec<usize>,
}

impl Cells {
    fn push(&mut self, address: Address, byte: Term) {
        if self.all.last().is_none_or(|(last, _)| last.base != address.base) {
            self.runs.push(self.all.len());
        }
        self.latest.insert(address, self.all.len());
        self.all.push((address, byte));
    }

    /// Those from the place `first` on that have another base than `base`.
    fn unrelated(&self, base: Term, first: usize) -> impl Iterator<Item = &(Address, Term)> {
        let later = self.runs.partition_point(|&start| start < first)..self.runs.len();
        let end = |run: usize| self.runs.get(run + 1).copied().unwrap_or(self.all.len());
        let rest = later.start.checked_sub(1).map(|run| &self.all[first..end(run)]);
        let runs =
            rest.into_iter().chain(later.map(move |run| &self.all[self.runs[run]..end(run)]));
        runs.filter(move |run| run.first().is_some_and(|(at, _)| at.base != base)).flatten()
    }
}

/// What memory holds at some moment. Memories that start from the same contents share them.
#[derive(Default)]
pub(crate) struct Contents {
    /// The bytes that have been asked for.
    cells: RefCell<Cells>,
    /// Whether every other byte is zero, and not unknown.
    is_concrete: bool,
    apart: RefCell<Vec<(Address, Address, u32)>>,
}

impl Contents {
    fn same(&self, terms: &Terms, a: Address, b: Address) -> Term {
        if let Some(distance) = a.above(b) {
            return terms.number(1, (distance == 0).into());
        }
        let differ = |first, second, bytes: u32| match (a.above(first), b.above(second)) {
            (Some(x), Some(y)) => x != y && x.max(y) < bytes.into(),
            _ => false,
        };
        if self
            .apart
            .borrow()
            .iter()
            .any(|&(x, y, bytes)| differ(x, y, bytes) || differ(y, x, bytes))
        {
            return Term::FALSE;
        }
        terms.equal(a.term(terms), b.term(terms))
    }

    /// The last of `bytes` that is at `address`, or else `otherwise`.
    fn look_up(
        &self,
        terms: &Terms,
        bytes: &Cells,
        address: Address,
        otherwise: impl FnOnce() -> Term,
    ) -> Term {
        let (start, later) = match bytes.latest.get(&address) {
            Some(&place) => (bytes.all[place].1, place + 1),
            None => (otherwise(), 0),
        };
        bytes.unrelated(address.base, later).fold(start, |rest, &(place, byte)| {
            terms.ite(self.same(terms, address, place), byte, rest)
        })
    }

    fn byte(&self, terms: &Terms, address: Address, unknown: impl FnOnce() -> Term) -> Term {
        let mut cells = self.cells.borrow_mut();
        if let Some(&place) = cells.latest.get(&address) {
            return cells.all[place].1;
        }
        let otherwise = || if self.is_concrete { terms.number(8, 0) } else { unknown() };
        let byte = self.look_up(terms, &cells, address, otherwise);
        cells.push(address, byte);
        byte
    }
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub initial: Rc<Contents>,
    writes: Cells,
    big_endian: bool,
}

impl Memory {
    pub fn new(initial: Rc<Contents>, big_endian: bool) -> Memory {
        Memory { initial, writes: Cells::default(), big_endian }
    }

    /// The offset of each byte of a number, least significant first.
    fn offsets(&self, bytes: u32) -> impl Iterator<Item = u32> + use<> {
        let big_endian = self.big_endian;
        (0..bytes).map(move |index| if big_endian { bytes - 1 - index } else { index })
    }

    fn byte(&self, terms: &Terms, address: Address, unknown: impl FnOnce() -> Term) -> Term {
        self.initial
            .look_up(terms, &self.writes, address, || self.initial.byte(terms, address, unknown))
    }

    pub fn load(&self, terms: &Terms, address: Term, bytes: u32) -> Term {
        // One variable for all the bytes, so that a first load is a plain variable.
        let (start, unknown) = (Address::new(terms, address), terms.variable(8 * bytes));
        terms.join(self.offsets(bytes).zip(0..).map(|(offset, index)| {
            self.byte(terms, start.plus(offset), || terms.extract(unknown, 8 * index, 8))
        }))
    }
}
