//! What one side holds at a point, besides memory: a value in each of its cells.

use crate::symbolic::{either, shape};
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;
use std::rc::Rc;

/// It has a bit of poison for each lane.
pub(crate) type Value = Val<Term>;

/// A register, a variable, a part of the frame or an operand of an event. Each language numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Cell(pub u64);

/// A cell that is left out may hold anything. A proof keeps several copies for each cut, which share
/// their cells until one changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct State(Rc<Vec<(Cell, Value)>>);

impl FromIterator<(Cell, Value)> for State {
    /// Of two values for a cell, the first counts.
    fn from_iter<I: IntoIterator<Item = (Cell, Value)>>(cells: I) -> State {
        let mut cells = Vec::from_iter(cells);
        cells.sort_by_key(|it| it.0);
        cells.dedup_by_key(|it| it.0);
        State(Rc::new(cells))
    }
}

impl State {
    fn find(&self, cell: Cell) -> Result<usize, usize> {
        self.0.binary_search_by_key(&cell, |it| it.0)
    }

    pub fn get(&self, cell: Cell) -> Option<Value> {
        self.find(cell).ok().map(|index| self.0[index].1)
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        match self.find(cell) {
            Ok(index) if self.0[index].1 == value => {}
            Ok(index) => Rc::make_mut(&mut self.0)[index].1 = value,
            Err(index) => Rc::make_mut(&mut self.0).insert(index, (cell, value)),
        }
    }

    pub fn remove(&mut self, cell: Cell) -> Option<Value> {
        self.find(cell).ok().map(|index| Rc::make_mut(&mut self.0).remove(index).1)
    }

    /// In order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Cell, Value)> + '_ {
        self.0.iter().copied()
    }

    /// The cells from `start` up to `end`, which is left out.
    pub fn range(&self, start: Cell, end: Cell) -> &[(Cell, Value)] {
        let [start, end] = [start, end].map(|cell| self.0.partition_point(|it| it.0 < cell));
        &self.0[start..end.max(start)]
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Cell, &mut Value) -> bool) {
        Rc::make_mut(&mut self.0).retain_mut(|(cell, value)| keeps(*cell, value));
    }

    /// This state, or `other` where `condition` holds.
    pub fn merge(&mut self, terms: &Terms, condition: Term, other: &State) {
        self.retain(|cell, ours| {
            let theirs = other.get(cell).filter(|it| shape(terms, it) == shape(terms, ours));
            theirs.map(|theirs| *ours = either(terms, condition, &theirs, ours)).is_some()
        });
    }
}

pub(crate) fn has_no_poison(terms: &Terms, value: &Value) -> bool {
    value.poison == Term::FALSE || terms.value(value.poison).is_some_and(|it| it.is_zero())
}

/// Whether `new` may stand for `old`. They have one width, and as many lanes unless `new` has one.
pub(crate) fn refines(terms: &Terms, old: &Value, new: &Value) -> Term {
    let (lanes, new_lanes) = (terms.width(old.poison), terms.width(new.poison));
    if old == new {
        return Term::TRUE;
    } else if has_no_poison(terms, old) || lanes == 1 || lanes != new_lanes && new_lanes > 1 {
        let is_same = terms.and(terms.is_zero(new.poison), terms.equal(old.bits, new.bits));
        return terms.or(terms.is_zero(terms.not(old.poison)), is_same);
    }
    let poison = if lanes == new_lanes { new.poison } else { terms.repeat(new.poison, lanes) };
    let pairs = unpack(terms, old).into_iter().zip(unpack(terms, &Val { poison, ..*new }));
    terms.all(pairs.map(|(old, new)| refines(terms, &old, &new)))
}
