//! A byte of memory with its origin, which is the prover's [`Shadow`].
//!
//! Each byte of a pointer has the object's number, its own place in the pointer, and a share of the
//! bounds. So a pointer keeps its provenance however it is copied, and unknown bytes make a pointer to
//! an unknown object.

use super::origin::{Bounds, FLAGS, FOREIGN, Flag, ID, Origin, Value};
use super::undef::Picks;
use crate::prover::{self, Compared, Name, PRIVATE, Shadow};
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{pack, unpack};
use std::cell::RefCell;

pub(super) const PROVENANCE: &str = "the two sides may differ in provenance, padding or undef";

/// The width of a byte's place in a pointer.
const PLACE: u32 = 4;

pub(super) struct Bytes {
    /// The width of a byte's share of the bounds.
    share: u32,
    /// Whether what comes from outside has provenance, as in IR.
    is_abstract: bool,
    pub picks: RefCell<Picks>,
}

impl Bytes {
    pub fn new(word: u32, is_abstract: bool, picks: Picks) -> Bytes {
        Bytes { share: Bounds::width(word) / (word / 8), is_abstract, picks: picks.into() }
    }

    fn origin(terms: &Terms, flags: Term, id: Term, place: Term, share: Term) -> Origin {
        Origin { flags, object: terms.join([id, place, share]) }
    }

    /// A byte of a number.
    pub fn plain(&self, terms: &Terms, val: prover::Value, flags: Term) -> Value {
        Value { val, origin: Origin { flags, object: terms.number(ID + PLACE + self.share, 0) } }
    }

    pub fn undef(&self, terms: &Terms) -> Value {
        let flags = terms.number(FLAGS, 1 << Flag::Undef as u32);
        self.plain(terms, Val::defined(terms, terms.number(8, 0)), flags)
    }

    /// That of the byte with this index in an integer of `width` bits, which does not fill its bytes.
    pub fn padded(&self, terms: &Terms, width: u32, index: u32) -> Origin {
        let id = terms.number(ID + PLACE, FOREIGN + 1 + u64::from(index));
        let rest = [id, terms.number(self.share, width.into())];
        Origin { flags: terms.number(FLAGS, 1 << Flag::Padded as u32), object: terms.join(rest) }
    }

    /// That of the byte with this index in a pointer.
    pub fn of_pointer(&self, terms: &Terms, origin: Origin, index: u32) -> Origin {
        let id = origin.id(terms);
        let is_named = terms.less(terms.number(ID, FOREIGN), id);
        let place = terms.ite(is_named, terms.number(PLACE, index.into()), terms.number(PLACE, 0));
        let share = terms.extract(origin.rest(terms), index * self.share, self.share);
        Bytes::origin(terms, origin.flags, id, place, share)
    }

    /// The origin of the pointer that the bytes make, and whether they are the bytes of one.
    pub fn pointer(&self, terms: &Terms, bytes: &[Value]) -> (Origin, Term) {
        let (first, share) =
            (bytes[0].origin, |it: &Value| terms.extract(it.origin.object, ID + PLACE, self.share));
        let object = terms.join([first.id(terms)].into_iter().chain(bytes.iter().map(share)));
        let origin = Origin { object, ..first };
        let fits = |(index, it): (u32, &Value)| {
            it.origin.equals(terms, self.of_pointer(terms, origin, index))
        };
        (origin, terms.all((0..).zip(bytes).map(fits)))
    }

    /// As memory holds them. The least significant comes first.
    pub fn join(terms: &Terms, bytes: impl IntoIterator<Item = Value>) -> prover::Value {
        let wide = |Value { val, origin }| Val {
            bits: terms.join([val.bits, origin.flags, origin.object]),
            poison: val.poison,
        };
        pack(terms, &Vec::from_iter(bytes.into_iter().map(wide)))
    }

    pub fn split(terms: &Terms, bytes: &prover::Value) -> Vec<Value> {
        let narrow = |Val { bits, poison }| Value {
            val: Val { bits: terms.extract(bits, 0, 8), poison },
            origin: Origin {
                flags: terms.extract(bits, 8, FLAGS),
                object: terms.extract(bits, 8 + FLAGS, terms.width(bits) - 8 - FLAGS),
            },
        };
        unpack(terms, bytes).into_iter().map(narrow).collect()
    }

    /// When it is not known whether `new` may stand for `old`. An integer may become a pointer, and
    /// undef anything but poison. Origins must otherwise agree.
    pub fn doubt(&self, terms: &Terms, [old, new]: [&Value; 2]) -> Term {
        let has_value = terms.is_nonzero(&terms.not(old.val.poison));
        let differs = terms.not(old.origin.equals(terms, new.origin));
        let mut is_unclear = Term::FALSE;
        if differs != Term::FALSE {
            let vague = [old, new].into_iter();
            let vague = vague
                .flat_map(|it| [Flag::Undef, Flag::Padded].map(|flag| it.origin.is(terms, flag)));
            let is_alike = self.refines(terms, [old.val, new.val]);
            let loses_origin = terms.and(terms.not(old.origin.is_plain(terms)), is_alike);
            is_unclear = terms.and(differs, terms.any(vague.chain([loses_origin])));
        }
        let is_worse = terms.is_nonzero(&new.val.poison);
        terms.and(has_value, terms.ite(old.origin.is(terms, Flag::Undef), is_worse, is_unclear))
    }
}

/// What the prover compares of a value of the source. [`Bytes::doubt`] sees to the rest.
pub(super) fn expected(terms: &Terms, Value { val, origin }: &Value) -> prover::Value {
    let is_undef = terms.resize_signed(&origin.is(terms, Flag::Undef), terms.width(val.poison));
    Val { bits: val.bits, poison: terms.or(val.poison, is_undef) }
}

impl Shadow for Bytes {
    fn unknown_width(&self) -> u32 {
        8 + if self.is_abstract { self.share } else { 0 }
    }

    fn unknown_byte(
        &self,
        terms: &Terms,
        memory: Option<&Name>,
        raw: prover::Value,
    ) -> prover::Value {
        let val = Val { bits: terms.extract(raw.bits, 0, 8), ..raw };
        let mut byte = self.plain(terms, val, terms.number(FLAGS, 0));
        if self.is_abstract {
            let (id, place) = (terms.number(ID, FOREIGN), terms.number(PLACE, 0));
            let share = terms.extract(raw.bits, 8, self.share);
            byte.origin = Bytes::origin(terms, byte.origin.flags, id, place, share);
        }
        // What a loop leaves in a local may be uninitialized, whatever comes from outside.
        let is_input = !matches!(memory, None | Some(Name::Plane(_, PRIVATE)));
        byte.val.bits = self.picks.borrow_mut().unknown(terms, val.bits, is_input);
        Bytes::join(terms, [byte])
    }

    fn refines(&self, terms: &Terms, values: [prover::Value; 2]) -> Term {
        self.picks.borrow_mut().refines(terms, values)
    }

    fn compare(&self, terms: &Terms, bytes: [prover::Value; 2]) -> Compared {
        let [old, new] = bytes.map(|it| Bytes::split(terms, &it)[0]);
        let doubt = (self.doubt(terms, [&old, &new]), PROVENANCE);
        Compared { values: [expected(terms, &old), new.val], doubt }
    }

    fn may_be_foreseen(&self, variable: Term) -> bool {
        self.picks.borrow().may_be_foreseen(variable)
    }
}
