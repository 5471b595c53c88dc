//! One function's memory: a log of what every path wrote, each entry under its path's condition.
//!
//! A byte has poison and an origin of its own, so a stored pointer keeps its provenance.

use super::world::{COUNTER, Kind, Object, Table, Tag, Value, World};
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::semantics::Val;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub origin: Term,
    pub address: Term,
}

#[derive(Clone)]
pub(super) struct Cell {
    pub value: Value,
    /// For a foreign byte, when and where it was found; for a padded one, its integer's width.
    pub source: Term,
}

pub(super) enum Change {
    /// Each of `length` bytes gets this.
    Fill {
        to: Place,
        length: Term,
        cell: Cell,
    },
    Copy {
        to: Place,
        length: Term,
        from: Place,
    },
    /// The surroundings write what they can reach, which includes the first `escapes` allocas to
    /// escape. With `None` they reach all.
    Havoc {
        epoch: Term,
        escapes: Option<usize>,
    },
}

#[derive(Default)]
pub(super) struct Memory {
    pub log: Vec<(Term, Change)>,
    /// When an alloca's address is put where others may find it, and its origin.
    pub escapes: Vec<(Term, Term)>,
    /// Whether bytes from the surroundings may be poison, and have provenance: true of IR.
    pub is_abstract: bool,
    /// How many entries have been looked at.
    pub work: usize,
}

/// Reading stops here, and the caller gives up.
pub(super) const MAX_WORK: usize = 400_000;

impl Place {
    pub fn of(pointer: &Value) -> Place {
        Place { origin: pointer.origin, address: pointer.val.bits }
    }

    pub fn plus(self, terms: &Terms, offset: Term) -> Place {
        Place { address: terms.add(self.address, offset), ..self }
    }
}

impl Cell {
    pub fn new(world: &World<'_>, value: Value, source: u32) -> Cell {
        Cell {
            value,
            source: world.terms.number(COUNTER + world.layout.pointer_width, source.into()),
        }
    }

    pub fn blank(world: &World<'_>, tag: Tag) -> Cell {
        Cell::new(world, world.tagged(world.terms.number(8, 0), tag), 0)
    }

    fn ite(terms: &Terms, condition: Term, then: &Cell, otherwise: &Cell) -> Cell {
        let value = Value::ite(terms, condition, &then.value, &otherwise.value);
        Cell { value, source: terms.ite(condition, then.source, otherwise.source) }
    }
}

impl Memory {
    /// Whether `origin` is among the first `count` escapes.
    pub fn has_escaped(&self, terms: &Terms, origin: Term, count: usize) -> Term {
        terms.any(
            self.escapes[..count]
                .iter()
                .map(|&(when, it)| terms.and(when, terms.equal(it, origin))),
        )
    }

    /// The byte at `place`, after the first `count` entries of the log.
    pub fn read(&mut self, world: &mut World<'_>, place: Place, count: usize) -> Cell {
        let terms = world.terms;
        let mut layers = constant_layers(world, place, self.is_abstract);
        let is_settled =
            |layers: &[(Term, Cell)]| layers.last().is_some_and(|it| it.0 == Term::TRUE);
        for index in (0..count).rev() {
            self.work += 1;
            if is_settled(&layers) || self.work > MAX_WORK {
                break;
            }
            layers.extend(self.layer(world, place, index));
        }
        if !is_settled(&layers) {
            layers.push((world.is_local(place.origin), Cell::blank(world, Tag::Undef)));
        }
        let bottom = match layers.pop_if(|(hit, _)| *hit == Term::TRUE) {
            Some((_, cell)) => cell,
            None => self.foreign(world, terms.number(COUNTER, 0), place),
        };
        layers.iter().rev().fold(bottom, |below, (hit, cell)| Cell::ite(terms, *hit, cell, &below))
    }

    /// When an entry of the log writes `place`, and what.
    fn layer(&mut self, world: &mut World<'_>, place: Place, index: usize) -> Option<(Term, Cell)> {
        let (terms, (when, change)) = (world.terms, &self.log[index]);
        let reached = match *change {
            Change::Fill { to, length, .. } | Change::Copy { to, length, .. } => {
                let within = match length == world.word(1) {
                    true => terms.equal(place.address, to.address),
                    false => terms.less(terms.sub(place.address, to.address), length),
                };
                Some(within).filter(|&within| within != Term::FALSE)?;
                terms.and(within, world.may_alias(place.origin, to.origin))
            }
            Change::Havoc { escapes, .. } => {
                let escaped =
                    escapes.map_or(Term::TRUE, |it| self.has_escaped(terms, place.origin, it));
                let constants = world.objects.iter().filter(|it| it.writable == Term::FALSE);
                let is_constant = constants.map(|it| is_in(world, place, it, self.is_abstract));
                let is_reached = terms.implies(world.is_local(place.origin), escaped);
                terms.and(is_reached, terms.not(terms.any(is_constant)))
            }
        };
        let hit = Some(terms.and(*when, reached)).filter(|&hit| hit != Term::FALSE)?;
        let cell = match *change {
            Change::Fill { ref cell, .. } => cell.clone(),
            Change::Copy { to, from, .. } => {
                // Charged heavily, since it recurses.
                self.work += MAX_WORK / 1000;
                self.read(world, from.plus(terms, terms.sub(place.address, to.address)), index)
            }
            Change::Havoc { epoch, .. } => self.foreign(world, epoch, place),
        };
        Some((hit, cell))
    }

    fn foreign(&mut self, world: &mut World<'_>, epoch: Term, place: Place) -> Cell {
        let (terms, source) = (world.terms, world.terms.join([place.address, epoch]));
        self.work += world.tables.get(&Table::Byte).map_or(0, Vec::len);
        let byte = world.unknown(Table::Byte, source, 9);
        let poison = terms.and(terms.boolean(self.is_abstract), terms.extract(byte, 8, 1));
        let origin = world.tag(if self.is_abstract { Tag::Foreign } else { Tag::Plain });
        Cell {
            value: Value { val: Val { bits: terms.extract(byte, 0, 8), poison }, origin },
            source,
        }
    }
}

fn is_in(world: &World<'_>, place: Place, global: &Object, by_origin: bool) -> Term {
    let terms = world.terms;
    if by_origin {
        return terms.equal(place.origin, global.origin);
    }
    let is_within = terms.less(terms.sub(place.address, global.base), global.size);
    terms.and(is_within, terms.not(world.is_local(place.origin)))
}

/// For each constant that `place` may be in: when it is, and the byte there.
fn constant_layers(world: &World<'_>, place: Place, by_origin: bool) -> Vec<(Term, Cell)> {
    let terms = world.terms;
    let mut layers = Vec::new();
    for object in &world.objects {
        let Kind::Global(global) = &object.kind else { continue };
        let offset = terms.sub(place.address, object.base);
        let hit = is_in(world, place, object, by_origin);
        if let Some(bytes) = global.bytes.as_ref().filter(|_| hit != Term::FALSE) {
            layers.push((hit, select(world, bytes, offset)));
        }
    }
    layers
}

/// The byte at `offset`, which is in range, chosen by one bit at a time.
fn select(world: &World<'_>, bytes: &[Option<u8>], offset: Term) -> Cell {
    let terms = world.terms;
    match bytes {
        [] | [None] => Cell::blank(world, Tag::Opaque),
        &[Some(byte)] => {
            Cell::new(world, world.tagged(terms.number(8, byte.into()), Tag::Plain), 0)
        }
        _ => {
            let bit = (bytes.len() - 1).ilog2();
            let (low, high) = bytes.split_at(1 << bit);
            match terms.extract(offset, bit, 1) {
                Term::FALSE => select(world, low, offset),
                Term::TRUE => select(world, high, offset),
                is_high => Cell::ite(
                    terms,
                    is_high,
                    &select(world, high, offset),
                    &select(world, low, offset),
                ),
            }
        }
    }
}
