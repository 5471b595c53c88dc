//! What two functions share: the objects in memory, and the unknown answers of their surroundings.
//!
//! A pointer is an address and an *origin*: the number of the object that it may access. Nothing is
//! assumed of objects but what is true of every run, so a proof covers every layout.

use super::globals::Global;
use crate::program::Leaf;
use crate::symbolic::{either, is_misaligned};
use crate::term::{Term, Terms};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain};
use rustc_hash::FxHashMap;

/// The width of an origin, and of a count of events.
pub(super) const COUNTER: u32 = 16;

/// The origins that are not objects.
#[derive(Clone, Copy)]
pub(super) enum Tag {
    /// An integer, or a pointer to nothing.
    Plain,
    Undef,
    /// Made by `inttoptr`.
    Wild,
    /// A byte that the surroundings wrote.
    Foreign,
    /// A byte of an integer that does not fill its bytes.
    Padded,
    /// A byte of a constant that is not a number.
    Opaque,
}

const FIRST_OBJECT: usize = 8;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Value {
    pub val: Val<Term>,
    pub origin: Term,
}

pub(super) enum Kind {
    Global(Global),
    /// The nth alloca of its size and alignment, which is the same object on both sides.
    Local {
        size: u64,
        align: u64,
        ordinal: usize,
    },
    /// What a pointer from outside points into. It may be another such object, or a global.
    Foreign,
}

pub(super) struct Object {
    pub kind: Kind,
    pub origin: Term,
    pub base: Term,
    pub size: Term,
    pub writable: Term,
    /// How many calls it outlives.
    pub lifetime: Term,
}

/// An unknown function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Table {
    /// By the number of calls so far, and the address.
    Byte,
    Provenance,
    /// For MIR, whether an address may be read, and whether written.
    Permissions,
    /// By the number of the event.
    Returns,
    Result {
        index: usize,
        width: u32,
        lanes: u32,
    },
    ResultProvenance(usize),
}

pub(super) struct World<'t> {
    pub terms: &'t Terms,
    pub layout: DataLayout,
    pub objects: Vec<Object>,
    pub facts: Vec<Term>,
    pub tables: FxHashMap<Table, Vec<(Term, Term)>>,
}

impl Value {
    pub fn ite(terms: &Terms, condition: Term, then: &Value, otherwise: &Value) -> Value {
        let val = either(terms, condition, &then.val, &otherwise.val);
        Value { val, origin: terms.ite(condition, then.origin, otherwise.origin) }
    }
}

impl<'t> World<'t> {
    pub fn new(terms: &'t Terms, layout: DataLayout) -> World<'t> {
        World {
            terms,
            layout,
            objects: Vec::new(),
            facts: Vec::new(),
            tables: FxHashMap::default(),
        }
    }

    pub fn word(&self, value: u64) -> Term {
        self.terms.number(self.layout.pointer_width, value)
    }

    pub fn tagged(&self, bits: Term, tag: Tag) -> Value {
        Value { val: Val::defined(self.terms, bits), origin: self.tag(tag) }
    }

    /// A value of the leaf's type whose lanes are all poison, or none.
    pub fn uniform(&self, bits: Term, leaf: Leaf, is_poison: bool, tag: Tag) -> Value {
        let poison = self.terms.resize_signed(&self.terms.boolean(is_poison), leaf.lanes);
        Value { val: Val { bits, poison }, origin: self.tag(tag) }
    }

    pub fn tag(&self, tag: Tag) -> Term {
        self.terms.number(COUNTER, tag as u64)
    }

    pub fn is(&self, origin: Term, tag: Tag) -> Term {
        self.terms.equal(origin, self.tag(tag))
    }

    /// The same for equal keys, and otherwise `fresh`.
    pub fn look_up(
        &mut self,
        table: Table,
        key: Term,
        fresh: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let terms = self.terms;
        let mut entries = self.tables.remove(&table).unwrap_or_default();
        let known = entries.iter().find(|(other, _)| *other == key).map(|&(_, value)| value);
        let value = known.unwrap_or_else(|| {
            let choose =
                |rest, &(other, value): &_| terms.ite(terms.equal(key, other), value, rest);
            let value = entries.iter().fold(fresh(self), choose);
            entries.push((key, value));
            value
        });
        self.tables.insert(table, entries);
        value
    }

    pub fn unknown(&mut self, table: Table, key: Term, width: u32) -> Term {
        self.look_up(table, key, |world| world.terms.variable(width))
    }

    /// Whether `origin` is an object of which `test` holds.
    pub fn has(&self, origin: Term, test: impl Fn(&Object) -> Term) -> Term {
        let terms = self.terms;
        terms.any(self.objects.iter().map(|object| match terms.equal(origin, object.origin) {
            Term::FALSE => Term::FALSE,
            same => terms.and(same, test(object)),
        }))
    }

    pub fn is_local(&self, origin: Term) -> Term {
        self.has(origin, |object| self.terms.boolean(matches!(object.kind, Kind::Local { .. })))
    }

    pub fn may_alias(&self, a: Term, b: Term) -> Term {
        let terms = self.terms;
        let is_global =
            |origin| self.has(origin, |it| terms.boolean(matches!(it.kind, Kind::Global(_))));
        match terms.equal(a, b) {
            Term::TRUE => Term::TRUE,
            same => {
                let apart =
                    [self.is_local(a), self.is_local(b), terms.and(is_global(a), is_global(b))];
                terms.or(same, terms.not(terms.any(apart)))
            }
        }
    }

    /// Whether the `length` bytes at `address` are in `object`.
    pub fn contains(&self, object: &Object, address: Term, length: Term) -> Term {
        let (terms, offset) = (self.terms, self.terms.sub(address, object.base));
        let past =
            [terms.less(object.size, length), terms.less(terms.sub(object.size, length), offset)];
        terms.not(terms.any(past))
    }

    pub fn foreign(&mut self) -> Term {
        let (terms, word) = (self.terms, self.layout.pointer_width);
        let size = terms.resize(terms.variable(word - 1), word);
        self.add(Kind::Foreign, size, 1).origin
    }

    pub fn local(&mut self, size: u64, align: u64, ordinal: usize) -> Value {
        let wanted = (size, align, ordinal);
        let found = self.find(|kind| match *kind {
            Kind::Local { size, align, ordinal } => (size, align, ordinal) == wanted,
            _ => false,
        });
        found.unwrap_or_else(|| {
            self.add(Kind::Local { size, align, ordinal }, self.word(size), align)
        })
    }

    pub fn global(&mut self, global: Global) -> Value {
        let found = self.find(|kind| matches!(kind, Kind::Global(it) if it.name == global.name));
        found.unwrap_or_else(|| {
            let (terms, word) = (self.terms, self.layout.pointer_width);
            let (mut size, align) = (self.word(global.size), global.align);
            if global.may_be_larger {
                // With the declared size, this is under half of memory.
                size = terms.add(size, terms.resize(terms.variable(word - 2), word));
            }
            self.add(Kind::Global(global), size, align)
        })
    }

    fn find(&self, test: impl Fn(&Kind) -> bool) -> Option<Value> {
        let object = self.objects.iter().find(|object| test(&object.kind))?;
        Some(Value { val: Val::defined(self.terms, object.base), origin: object.origin })
    }

    fn add(&mut self, kind: Kind, size: Term, align: u64) -> Value {
        let (terms, word) = (self.terms, self.layout.pointer_width);
        let zeros = align.trailing_zeros().min(word - 1);
        let low = (zeros > 0).then(|| terms.number(zeros, 0));
        let base = terms.join(low.into_iter().chain([terms.variable(word - zeros)]));
        let origin = terms.number(COUNTER, (FIRST_OBJECT + self.objects.len()) as u64);
        let forever = terms.constant(Bits::ones(COUNTER));
        let (writable, lifetime) = match &kind {
            Kind::Foreign => (terms.variable(1), terms.variable(COUNTER)),
            Kind::Global(global) => (terms.boolean(!global.is_constant), forever),
            Kind::Local { .. } => (Term::TRUE, forever),
        };
        let object = Object { kind, origin, base, size, writable, lifetime };
        self.facts.push(terms.not(terms.is_zero(base)));
        self.facts.push(terms.not(terms.less(terms.not(base), size)));
        for other in &self.objects {
            if let (Kind::Global(a), Kind::Global(b)) = (&object.kind, &other.kind)
                && !a.may_coincide_with(b)
            {
                self.facts.push(self.are_apart(&object, other));
            }
        }
        self.objects.push(object);
        Value { val: Val::defined(terms, base), origin }
    }

    /// Whether two of the globals may have been made one.
    pub fn has_twins(&self) -> bool {
        let globals = Vec::from_iter(self.objects.iter().filter_map(|it| match &it.kind {
            Kind::Global(global) => Some(global),
            _ => None,
        }));
        (0..globals.len()).any(|at| globals[..at].iter().any(|it| it.may_merge_with(globals[at])))
    }

    fn are_apart(&self, a: &Object, b: &Object) -> Term {
        let terms = self.terms;
        let starts_in = |a: &Object, b: &Object| terms.less(terms.sub(a.base, b.base), b.size);
        terms.not(terms.or(starts_in(a, b), starts_in(b, a)))
    }

    /// What a counterexample must meet as well: symbols are aligned as usual, and two objects are
    /// one or do not overlap. What is read through a pointer from outside is unknown, so that may
    /// not point at a constant.
    pub fn realism(&self) -> Term {
        let terms = self.terms;
        let may_be_shared = |object: &Object| match &object.kind {
            Kind::Global(global) => !global.is_constant,
            kind => matches!(kind, Kind::Foreign),
        };
        let parts = |it: &Object| [it.base, it.size, it.writable, it.lifetime];
        let pair = |a: &Object, b: &Object| {
            let same = parts(a).into_iter().zip(parts(b)).map(|(a, b)| terms.equal(a, b));
            let possible = terms.boolean(may_be_shared(a) && may_be_shared(b));
            terms.or(terms.and(possible, terms.all(same)), self.are_apart(a, b))
        };
        let earlier = |(index, a)| self.objects[..index].iter().map(move |b| pair(a, b));
        let is_aligned = |object: &Object| match &object.kind {
            Kind::Global(it) => terms.not(is_misaligned(terms, object.base, it.usual_align)),
            _ => Term::TRUE,
        };
        let pairs = self.objects.iter().enumerate().flat_map(earlier);
        terms.all(pairs.chain(self.objects.iter().map(is_aligned)))
    }
}
