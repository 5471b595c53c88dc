//! The states that a pair of cuts stands for.
//!
//! A [`Shape`] says how to make the states of both sides from a base and some variables. Making them
//! does not look at what the variables are. So if other terms in their place give a state, that state
//! is an instance of the pattern.

use super::oracle::{Claim, Premise};
use super::state::{has_no_poison, refines};
use super::{Cell, Memory, Side, State, Value, World};
use crate::symbolic::shape;
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain};
use smallvec::SmallVec;

/// Both sides at a pair of cuts, with the memory that they share.
#[derive(Clone)]
pub(super) struct Joint {
    pub states: [State; 2],
    pub memory: Memory,
    pub premise: Premise,
}

/// Some bits of a cell, or its poison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub side: Side,
    pub cell: Cell,
    /// `None` for the poison.
    pub low: Option<u32>,
    pub width: u32,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Unknown {
    /// An instance has it at this place.
    Free(Place),
    /// What the base has at `place`, plus `factor` times how far an earlier variable has come from
    /// what the base has for it.
    Affine { place: Place, of: usize, factor: Bits },
}

/// Where some bits of a cell come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Base,
    Zero,
    /// Copies of the bit below.
    Sign,
    /// The bits of a variable, from this one up.
    Variable(usize, u32),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Recipe {
    /// With their widths, the least significant first.
    pub parts: SmallVec<[(Part, u32); 2]>,
    pub poison: (Part, u32),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub unknowns: Vec<Unknown>,
    /// For each side, the cells that are not as in the base. One with no recipe is left out.
    pub recipes: [Vec<(Cell, Option<Recipe>)>; 2],
    pub changes_memory: bool,
    /// Whether nothing is assumed.
    pub drops_facts: bool,
}

impl Place {
    pub fn read(self, terms: &Terms, states: &[State; 2]) -> Option<Term> {
        let value = states[self.side as usize].get(self.cell)?;
        let (whole, low) = self.low.map_or((value.poison, 0), |low| (value.bits, low));
        (low + self.width <= terms.width(whole)).then(|| terms.extract(whole, low, self.width))
    }
}

impl Unknown {
    pub fn place(&self) -> Place {
        let (Unknown::Free(place) | Unknown::Affine { place, .. }) = *self;
        place
    }
}

/// `term` at another width.
pub(super) fn extend(terms: &Terms, term: Term, width: u32, is_signed: bool) -> Term {
    if is_signed { terms.resize_signed(&term, width) } else { terms.resize(term, width) }
}

impl Shape {
    /// The states that `base` gives, with `free` for each free variable.
    pub fn build(
        &self,
        terms: &Terms,
        base: &[State; 2],
        free: impl Fn(Place) -> Term,
    ) -> [State; 2] {
        let mut values = Vec::<Term>::new();
        let start = |place: Place| place.read(terms, base).unwrap_or(terms.number(place.width, 0));
        for unknown in &self.unknowns {
            values.push(match *unknown {
                Unknown::Free(place) => free(place),
                Unknown::Affine { place, of, ref factor } => {
                    let ends = [values[of], start(self.unknowns[of].place())];
                    let distance = terms.resize(terms.sub(ends[0], ends[1]), place.width);
                    terms.add(start(place), terms.mul(distance, terms.constant(factor.clone())))
                }
            });
        }
        [0, 1].map(|side| {
            let mut state = base[side].clone();
            for (cell, recipe) in &self.recipes[side] {
                match recipe.as_ref().and_then(|it| it.build(terms, state.get(*cell), &values)) {
                    Some(value) => state.set(*cell, value),
                    None => _ = state.remove(*cell),
                }
            }
            state
        })
    }

    /// Whether `arrival` is an instance of the pattern that `base` gives. What is proved to fit the
    /// pattern is rewritten to it.
    pub fn admits(&self, world: &World<'_>, base: &Joint, arrival: &mut Joint) -> bool {
        let World { terms, oracle, strategy, .. } = world;
        let found = |place: Place| {
            place.read(terms, &arrival.states).unwrap_or(terms.number(place.width, 0))
        };
        let (instance, mut fits) = (self.build(terms, &base.states, found), true);
        for (side, wanted) in instance
            .iter()
            .enumerate()
            .filter(|it| *it.1 != arrival.states[it.0])
            .collect::<Vec<_>>()
        {
            for (cell, wanted) in wanted.iter() {
                let actual = arrival.states[side]
                    .get(cell)
                    .filter(|it| shape(terms, it) == shape(terms, &wanted));
                if actual == Some(wanted) {
                    continue;
                }
                let Some(actual) = actual else {
                    fits = false;
                    continue;
                };
                let (old, new) = if side == 0 { (actual, wanted) } else { (wanted, actual) };
                let claim = Claim::about(refines(terms, &old, &new), &old, &new);
                // What plainly fits is left alone. A wider pattern must see both sides as they are.
                if claim.holds == Term::TRUE {
                    continue;
                }
                // What both sides hold can have a variable, so it is seldom worth a query.
                let is_shared =
                    || arrival.states[1 - side].iter().any(|it| it.1.bits == actual.bits);
                let holds = strategy.sweeps
                    && (!is_shared() || oracle.likely_distance(old.bits, new.bits) == Some(0))
                    && oracle.proves_quickly(arrival.premise, &claim);
                if holds {
                    let keeps_poison = side == 0
                        && (has_no_poison(terms, &wanted)
                            || base.states[0]
                                .get(cell)
                                .is_some_and(|it| it.poison == wanted.poison));
                    let poison = if keeps_poison { actual.poison } else { wanted.poison };
                    arrival.states[side].set(cell, Val { poison, ..wanted });
                }
                fits &= holds;
            }
        }
        fits && (self.changes_memory || arrival.memory == base.memory)
            && (self.drops_facts || oracle.common(base.premise, arrival.premise) == base.premise)
    }

    /// The pattern, with variables of its own.
    pub fn pattern(&self, world: &World<'_>, base: &Joint) -> Joint {
        world.next_region();
        Joint {
            states: self
                .build(world.terms, &base.states, |place| world.terms.variable(place.width)),
            memory: if self.changes_memory { world.memory(0) } else { base.memory },
            premise: if self.drops_facts { Premise::default() } else { base.premise },
        }
    }
}

impl Recipe {
    fn build(&self, terms: &Terms, base: Option<Value>, values: &[Term]) -> Option<Value> {
        let width = self.parts.iter().map(|it| it.1).sum();
        let base = base.filter(|it| shape(terms, it) == [width, self.poison.1]);
        let make = |(part, width): (Part, u32),
                    base: Option<Term>,
                    low: u32,
                    below: Option<&Term>| match part {
            Part::Base => Some(terms.extract(base?, low, width)),
            Part::Zero => Some(terms.number(width, 0)),
            Part::Sign => Some(terms.repeat(terms.sign(*below?), width)),
            Part::Variable(index, low) => Some(terms.extract(values[index], low, width)),
        };
        let (mut parts, mut low) = (SmallVec::<[Term; 2]>::new(), 0);
        for &part in &self.parts {
            parts.push(make(part, base.map(|it| it.bits), low, parts.last())?);
            low += part.1;
        }
        Some(Val {
            bits: terms.join(parts),
            poison: make(self.poison, base.map(|it| it.poison), 0, None)?,
        })
    }
}
