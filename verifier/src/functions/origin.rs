//! What a value has besides its bits: the object that it may access, or why it has no meaning.
//!
//! A pointer carries the bounds of its object with it, so no access has to look the object up, and a
//! pointer that changes in a loop is a term like any other.

use crate::prover;
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::{Bits, Domain};

/// The width of an object's number. Zero is no object.
pub(super) const ID: u32 = 16;
/// The number of every object that memory or an event tells of.
pub(super) const FOREIGN: u64 = 1;
pub(super) const FLAGS: u32 = 4;
/// The width of a count of calls.
pub(super) const CLOCK: u32 = 31;

#[derive(Clone, Copy)]
pub(super) enum Flag {
    Undef,
    /// Made by `inttoptr`.
    Wild,
    /// In an alloca or a stack slot.
    Local,
    /// A byte of an integer that does not fill its bytes.
    Padded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub flags: Term,
    /// The object's number, then its [`Bounds`]. In memory, a byte's share of those.
    pub object: Term,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Value {
    pub val: prover::Value,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bounds {
    pub start: Term,
    pub size: Term,
    /// How many calls the object outlives.
    pub lifetime: Term,
    pub writable: Term,
}

impl Origin {
    /// That of an integer, or of a pointer to nothing.
    pub fn plain(terms: &Terms, word: u32) -> Origin {
        Origin::new(terms, 0, terms.number(Bounds::width(word), 0))
    }

    pub fn new(terms: &Terms, id: u64, rest: Term) -> Origin {
        Origin { flags: terms.number(FLAGS, 0), object: terms.join([terms.number(ID, id), rest]) }
    }

    pub fn with(self, terms: &Terms, flag: Flag, is_set: Term) -> Origin {
        Origin { flags: terms.insert(self.flags, flag as u32, is_set), ..self }
    }

    pub fn is(self, terms: &Terms, flag: Flag) -> Term {
        terms.extract(self.flags, flag as u32, 1)
    }

    pub fn id(self, terms: &Terms) -> Term {
        terms.extract(self.object, 0, ID)
    }

    pub fn has_id(self, terms: &Terms, id: u64) -> Term {
        terms.equal(self.id(terms), terms.number(ID, id))
    }

    /// What follows the number.
    pub fn rest(self, terms: &Terms) -> Term {
        terms.extract(self.object, ID, terms.width(self.object) - ID)
    }

    pub fn bounds(self, terms: &Terms) -> Bounds {
        Bounds::split(terms, self.rest(terms))
    }

    pub fn is_plain(self, terms: &Terms) -> Term {
        terms.and(terms.is_zero(self.flags), self.has_id(terms, 0))
    }

    pub fn equals(self, terms: &Terms, other: Origin) -> Term {
        terms.and(terms.equal(self.flags, other.flags), terms.equal(self.object, other.object))
    }

    pub fn ite(terms: &Terms, condition: Term, then: Origin, otherwise: Origin) -> Origin {
        Origin {
            flags: terms.ite(condition, then.flags, otherwise.flags),
            object: terms.ite(condition, then.object, otherwise.object),
        }
    }

    /// Whether the `length` bytes at `address` are in its object.
    pub fn contains(self, terms: &Terms, address: Term, length: Term) -> Term {
        // Bounds from outside are any numbers. The others are assumed to be possible.
        let is_known = terms.value(self.id(terms)).is_some_and(|it| it.to_u64() != Some(FOREIGN));
        let bounds = self.bounds(terms);
        let is_possible = if is_known { Term::TRUE } else { bounds.are_possible(terms) };
        terms.and(is_possible, bounds.contain(terms, address, length))
    }
}

impl Value {
    pub fn ite(terms: &Terms, condition: Term, then: &Value, otherwise: &Value) -> Value {
        Value {
            val: either(terms, condition, &then.val, &otherwise.val),
            origin: Origin::ite(terms, condition, then.origin, otherwise.origin),
        }
    }

    pub fn parts(&self) -> [Term; 4] {
        [self.val.bits, self.val.poison, self.origin.flags, self.origin.object]
    }

    pub fn from_parts(parts: &[Term]) -> Value {
        let val = prover::Value { bits: parts[0], poison: parts[1] };
        Value { val, origin: Origin { flags: parts[2], object: parts[3] } }
    }

    /// Whether the two are the same in all their parts.
    pub fn equals(&self, terms: &Terms, other: &Value) -> Term {
        let is_same = |(a, b)| match terms.width(a) == terms.width(b) {
            true => terms.equal(a, b),
            false => Term::FALSE,
        };
        terms.all(self.parts().into_iter().zip(other.parts()).map(is_same))
    }
}

impl Bounds {
    pub fn width(word: u32) -> u32 {
        2 * word + CLOCK + 1
    }

    /// Those of an object that no call frees.
    pub fn lasting(terms: &Terms, start: Term, size: Term, is_writable: bool) -> Bounds {
        let lifetime = terms.constant(Bits::ones(CLOCK));
        Bounds { start, size, lifetime, writable: terms.boolean(is_writable) }
    }

    pub fn split(terms: &Terms, all: Term) -> Bounds {
        let word = (terms.width(all) - Bounds::width(0)) / 2;
        Bounds {
            start: terms.extract(all, 0, word),
            size: terms.extract(all, word, word),
            lifetime: terms.extract(all, 2 * word, CLOCK),
            writable: terms.sign(all),
        }
    }

    pub fn joined(self, terms: &Terms) -> Term {
        terms.join([self.start, self.size, self.lifetime, self.writable])
    }

    /// An object is not at null, is under half of memory, and does not wrap round.
    pub fn are_possible(self, terms: &Terms) -> Term {
        let wraps = terms.less(terms.not(self.start), self.size);
        terms.not(terms.any([terms.is_zero(self.start), terms.sign(self.size), wraps]))
    }

    pub fn contain(self, terms: &Terms, address: Term, length: Term) -> Term {
        let (room, offset) = (terms.sub(self.size, length), terms.sub(address, self.start));
        terms.not(terms.or(terms.less(self.size, length), terms.less(room, offset)))
    }

    pub fn are_apart(self, terms: &Terms, other: Bounds) -> Term {
        let starts_in = |a: Bounds, b: Bounds| terms.less(terms.sub(a.start, b.start), b.size);
        terms.not(terms.or(starts_in(self, other), starts_in(other, self)))
    }
}
