//! The variables of a problem, each named by where it comes from, so that the problem can be built
//! again with a counterexample's numbers in their place. That is what a replay is.

use super::{Cell, Side, Site};
use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Name {
    /// What a cell holds on entry.
    Input(Cell),
    /// Which lanes of that are poison.
    Poison(Cell),
    /// Where the linker or the caller has put something. It stays a variable in a replay, since code
    /// tells what an address points into by the variables in it.
    Address(Arc<str>),
    /// A result of an event. A region is what runs from one cut to the next.
    Answer { region: u32, event: u32, cell: Cell },
    /// The nth choice that a side makes at a site.
    Choice { side: Side, site: Site, index: u32 },
    /// All of memory, after so many events that may change it.
    Memory { region: u32, epoch: u32 },
}

#[derive(Default)]
pub(crate) struct Unknowns {
    variables: RefCell<FxHashMap<(Name, u32), Term>>,
    /// The address and the value of each byte that was found in a memory.
    bytes: RefCell<Vec<(Name, Term, Term)>>,
    pins: Option<Pins>,
}

/// What is left out is zero.
struct Pins {
    values: FxHashMap<(Name, u32), Bits>,
    bytes: FxHashMap<(Name, Bits), Bits>,
    /// The number for each address that has been asked for.
    layout: RefCell<Model>,
}

impl Unknowns {
    /// Unknowns that are the numbers which `model` makes of these.
    pub fn pin(&self, terms: &Terms, model: &Model) -> Unknowns {
        let value = |term| terms.evaluate(term, model);
        let values = self.variables.borrow();
        let values = values.iter().map(|(key, &term)| (key.clone(), value(term))).collect();
        let bytes = self.bytes.borrow();
        let bytes = bytes.iter().map(|(name, at, it)| ((name.clone(), value(*at)), value(*it)));
        let pins = Pins { values, bytes: bytes.collect(), layout: RefCell::default() };
        Unknowns { pins: Some(pins), ..Unknowns::default() }
    }

    /// In a replay, the numbers for the addresses.
    pub fn layout(&self) -> Option<Model> {
        self.pins.as_ref().map(|pins| pins.layout.borrow().clone())
    }

    pub fn variable(&self, terms: &Terms, name: Name, width: u32) -> Term {
        *self.variables.borrow_mut().entry((name, width)).or_insert_with_key(|key| {
            let Some(pins) = &self.pins else { return terms.variable(width) };
            let number = pins.values.get(key).cloned().unwrap_or_else(|| Bits::zero(width));
            if !matches!(key.0, Name::Address(_)) {
                return terms.constant(number);
            }
            let address = terms.variable(width);
            pins.layout.borrow_mut().insert(address, number);
            address
        })
    }

    /// In a replay, what a memory holds at `address`.
    pub(super) fn pinned_byte(&self, terms: &Terms, memory: &Name, address: Term) -> Option<Term> {
        let pins = self.pins.as_ref()?;
        let key = (memory.clone(), terms.evaluate(address, &pins.layout.borrow()));
        Some(terms.constant(pins.bytes.get(&key).cloned().unwrap_or_else(|| Bits::zero(8))))
    }

    pub(super) fn note_byte(&self, memory: &Name, address: Term, byte: Term) {
        self.bytes.borrow_mut().push((memory.clone(), address, byte));
    }

    /// Each variable that was asked for, with its value.
    pub fn values(&self, terms: &Terms, model: &Model) -> BTreeMap<Name, Bits> {
        let variables = self.variables.borrow();
        variables.iter().map(|((name, _), &it)| (name.clone(), terms.evaluate(it, model))).collect()
    }

    /// Each byte that was found, by its memory and its address.
    pub fn contents(&self, terms: &Terms, model: &Model) -> BTreeMap<(Name, Bits), Bits> {
        let (bytes, value) = (self.bytes.borrow(), |term| terms.evaluate(term, model));
        bytes.iter().map(|(name, at, it)| ((name.clone(), value(*at)), value(*it))).collect()
    }
}
