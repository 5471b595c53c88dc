//! The variables of a problem, each named by where it comes from, so that the problem can be built
//! again with a counterexample's numbers in their place. That is what a replay is.

use super::samples::draw;
use super::{Cell, Side, Site, Value};
use crate::Named;
use crate::solver::{Answer, Solver};
use crate::symbolic::{Claim, show};
use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::semantics::Val;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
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
    /// The nth choice of an instruction that both sides have.
    Common { site: Site, index: u32 },
    /// All of memory, after so many events that may change it.
    Memory { region: u32, epoch: u32 },
    /// Memory that has nothing to do with any other, as one instruction finds it.
    Unrelated(Site),
    /// Another memory beside that one.
    Plane(Box<Name>, u32),
    /// An address that stands for all.
    Probe,
}

#[derive(Default)]
pub(crate) struct Unknowns {
    variables: RefCell<FxHashMap<(Name, u32), Term>>,
    found: RefCell<Vec<Found>>,
    pins: Option<Pins>,
}

/// Bytes that a read found in an unknown memory.
pub(super) struct Found {
    pub memory: Name,
    pub address: Term,
    pub value: Value,
    pub big_endian: bool,
}

/// By its memory and its address, each byte and whether it is poison.
type Contents = BTreeMap<(Name, Bits), (Bits, bool)>;

/// What is left out is zero, unless there is a seed to draw it from.
#[derive(Default)]
struct Pins {
    seed: Option<u64>,
    values: FxHashMap<(Name, u32), Bits>,
    bytes: Contents,
    /// The number for each address that has been asked for.
    layout: RefCell<Model>,
}

impl Pins {
    fn other(&self, key: &impl Hash, width: u32) -> Bits {
        let Some(seed) = self.seed else { return Bits::zero(width) };
        draw(&mut StdRng::seed_from_u64(FxBuildHasher.hash_one((seed, key))), width)
    }
}

impl Unknowns {
    /// Unknowns that are the numbers which `model` makes of these.
    pub fn pin(&self, terms: &Terms, model: &Model) -> Unknowns {
        let value = |term| terms.evaluate(term, model);
        let values = self.variables.borrow();
        let values = values.iter().map(|(key, &term)| (key.clone(), value(term))).collect();
        let pins = Pins { values, bytes: self.contents(terms, model), ..Pins::default() };
        Unknowns { pins: Some(pins), ..Unknowns::default() }
    }

    /// Unknowns that are random numbers.
    pub fn drawn(seed: u64) -> Unknowns {
        Unknowns { pins: Some(Pins { seed: Some(seed), ..Pins::default() }), ..Unknowns::default() }
    }

    pub fn are_pinned(&self) -> bool {
        self.pins.is_some()
    }

    /// In a replay only the addresses and the old side's choices are still variables.
    pub(super) fn falsify(
        &self,
        solver: Solver<'_>,
        terms: &Terms,
        mut claim: Claim<'_>,
    ) -> Answer {
        let Some(layout) = self.layout() else { return claim.counterexample(solver, terms) };
        let numbers = layout.iter().map(|(&it, bits)| (it, terms.constant(bits.clone())));
        claim.checks = terms.substitute(&claim.checks, &Vec::from_iter(numbers));
        match claim.counterexample(solver, terms) {
            Answer::Satisfiable(model) => {
                Answer::Satisfiable(model.into_iter().chain(layout).collect())
            }
            answer => answer,
        }
    }

    /// The name of each variable that has one.
    pub fn names(&self) -> FxHashMap<Term, Name> {
        self.variables.borrow().iter().map(|((name, _), &it)| (it, name.clone())).collect()
    }

    /// In a replay, the numbers for the addresses.
    pub fn layout(&self) -> Option<Model> {
        self.pins.as_ref().map(|pins| pins.layout.borrow().clone())
    }

    pub fn variable(&self, terms: &Terms, name: Name, width: u32) -> Term {
        *self.variables.borrow_mut().entry((name, width)).or_insert_with_key(|key| {
            let Some(pins) = &self.pins else { return terms.variable(width) };
            let number = pins.values.get(key).cloned().unwrap_or_else(|| pins.other(key, width));
            if !matches!(key.0, Name::Address(_)) {
                return terms.constant(number);
            }
            let address = terms.variable(width);
            pins.layout.borrow_mut().insert(address, number);
            address
        })
    }

    /// In a replay, what a memory holds at `address`.
    pub(super) fn pinned_byte(
        &self,
        terms: &Terms,
        memory: &Name,
        address: Term,
        width: u32,
    ) -> Option<Value> {
        let pins = self.pins.as_ref()?;
        let key = (memory.clone(), terms.evaluate(address, &pins.layout.borrow()));
        let (byte, is_poison) =
            pins.bytes.get(&key).cloned().unwrap_or_else(|| (pins.other(&key, width), false));
        Some(Val { bits: terms.constant(byte), poison: terms.number(1, is_poison.into()) })
    }

    pub(super) fn note(&self, found: Found) {
        self.found.borrow_mut().push(found);
    }

    /// The variables of what cells hold on entry, in order, with their poison first.
    pub(super) fn inputs(&self) -> Vec<Term> {
        let variables = self.variables.borrow();
        let all = variables.iter().filter(|it| matches!(it.0.0, Name::Input(_) | Name::Poison(_)));
        let mut all = Vec::from_iter(all.map(|(key, &it)| (matches!(key.0, Name::Input(_)), it)));
        all.sort_unstable();
        all.into_iter().map(|it| it.1).collect()
    }

    pub(super) fn addresses_read(&self) -> Vec<Term> {
        self.found.borrow().iter().map(|it| it.address).collect()
    }

    /// Each variable that was asked for, with its value.
    pub fn values(&self, terms: &Terms, model: &Model) -> BTreeMap<Name, Bits> {
        let variables = self.variables.borrow();
        variables.iter().map(|((name, _), &it)| (name.clone(), terms.evaluate(it, model))).collect()
    }

    fn contents(&self, terms: &Terms, model: &Model) -> Contents {
        let mut contents = Contents::new();
        for Found { memory, address, value, big_endian } in self.found.borrow().iter() {
            let [start, bits, poison] =
                [*address, value.bits, value.poison].map(|it| terms.evaluate(it, model));
            let width = bits.width() / poison.width();
            for index in 0..poison.width() {
                let lane = if *big_endian { poison.width() - 1 - index } else { index };
                let place = (memory.clone(), &start + &Bits::new(start.width(), index.into()));
                contents.insert(place, (bits.extract(width * lane, width), poison.bit(lane)));
            }
        }
        contents
    }

    /// Each byte that was found, as a counterexample shows it.
    pub fn bytes(&self, terms: &Terms, model: &Model) -> impl Iterator<Item = Named> + use<> {
        self.contents(terms, model).into_iter().filter_map(|((memory, at), (byte, is_poison))| {
            let name = match memory {
                Name::Memory { epoch: 0, .. } => format!("the byte at {}", show(&at)),
                Name::Memory { epoch, .. } => {
                    format!("the byte at {} after call {epoch}", show(&at))
                }
                _ => return None,
            };
            Some(Named {
                name,
                value: if is_poison { "poison".into() } else { show(&byte.resize(8)) },
            })
        })
    }
}
