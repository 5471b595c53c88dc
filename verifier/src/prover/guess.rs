//! Guesses the shape of a pattern from the states that arrive at a pair of cuts. Nothing here is trusted.
//!
//! The terms that a cell has in those states are its *column*. A column whose terms are all the same
//! keeps them. Otherwise it gets a variable, and equal columns get the same one, whichever side they
//! are on. That is how the prover finds where the new side keeps each value of the old.

use super::pattern::{Joint, Part, Place, Recipe, Shape, Unknown};
use super::{Cell, Side, Value, World, counters, known_bits};
use crate::symbolic::shape;
use crate::term::{Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;

type Column = SmallVec<[Term; 4]>;
type Parts = SmallVec<[(Part, u32); 2]>;

/// The widths of registers, at which values are cut in pieces.
const WORDS: [u32; 2] = [32, 64];

struct Row {
    side: Side,
    cell: Cell,
    bits: Column,
    poison: Column,
}

struct Guesser<'a> {
    terms: &'a Terms,
    keeps_bits: bool,
    /// For each side, the columns of whole cells.
    wholes: [FxHashSet<Column>; 2],
    /// Where a column may be cut, rising.
    cuts: Vec<u32>,
    known: FxHashMap<Column, Part>,
    /// An equal column must be cut in the same way, whatever has become known since.
    divided: FxHashMap<Column, Parts>,
    unknowns: Vec<Unknown>,
    /// The variable that others may count in step with, and its column.
    counter: Option<(usize, Column)>,
}

fn is_uniform(column: &[Term]) -> bool {
    column.iter().all(|&it| it == column[0])
}

/// Gives an old cell the poison of a new one with the same low bits, if that is plainly no more. The old
/// side then keeps an excuse for whatever the new side's poison leads to.
fn share_poison(terms: &Terms, rows: &mut [Row]) {
    let (olds, news) = rows.split_at_mut(rows.partition_point(|it| it.side == Side::Old));
    let varying = Vec::from_iter(news.iter().filter(|it| !is_uniform(&it.poison)));
    for old in olds.iter_mut().filter(|old| varying.iter().all(|it| it.poison != old.poison)) {
        let fits = |new: &&&Row| {
            let width = terms.width(old.bits[0]).min(terms.width(new.bits[0]));
            (0..old.bits.len()).all(|at| {
                let [ours, theirs] = [old.poison[at], new.poison[at]];
                terms.extract(old.bits[at], 0, width) == terms.extract(new.bits[at], 0, width)
                    && [ours, theirs].map(|it| terms.width(it)) == [1, 1]
                    && terms.implies(theirs, ours) == Term::TRUE
            })
        };
        if let Some(new) = varying.iter().find(fits) {
            old.poison = new.poison.clone();
        }
    }
}

/// A shape that makes each of `arrivals` from the first. It may keep their [`known_bits`].
pub(super) fn generalize(world: &World<'_>, arrivals: &[&Joint], keeps_bits: bool) -> Shape {
    let (terms, mut found) = (world.terms, Shape::default());
    let mut rows = Vec::new();
    for side in [Side::Old, Side::New] {
        for (cell, first) in arrivals[0].states[side as usize].iter() {
            let value = |it: &&Joint| {
                let is_alike =
                    |it: &Value| *it == first || shape(terms, it) == shape(terms, &first);
                it.states[side as usize].get(cell).filter(is_alike)
            };
            match arrivals.iter().map(value).collect::<Option<SmallVec<[Value; 4]>>>() {
                Some(values) if values.iter().all(|it| *it == first) => {}
                Some(values) => {
                    let (bits, poison) = values.iter().map(|it| (it.bits, it.poison)).unzip();
                    rows.push(Row { side, cell, bits, poison });
                }
                None => found.recipes[side as usize].push((cell, None)),
            }
        }
    }
    if world.strategy.sweeps {
        fill_in_poison(terms, &mut rows);
    }
    share_poison(terms, &mut rows);
    let of = |side| rows.iter().filter(move |it: &&Row| it.side == side);
    let widths = of(Side::Old).map(|it| terms.width(it.bits[0]));
    let mut guesser = Guesser {
        terms,
        keeps_bits,
        wholes: [Side::Old, Side::New].map(|side| of(side).map(|it| it.bits.clone()).collect()),
        cuts: BTreeSet::from_iter(widths.chain(WORDS)).into_iter().collect(),
        known: FxHashMap::default(),
        divided: FxHashMap::default(),
        unknowns: Vec::new(),
        counter: None,
    };
    if world.strategy.sweeps {
        guesser.choose_counter(&rows);
    }
    let new_poisons = FxHashSet::from_iter(of(Side::New).map(|it| it.poison.clone()));
    // The new side comes first, since its bits are right even where the old side has poison.
    rows.sort_by_cached_key(|it| {
        let is_matched = guesser.wholes.iter().all(|all| all.contains(&it.bits));
        (!is_matched, u32::MAX - terms.width(it.bits[0]), it.side == Side::Old)
    });
    for Row { side, cell, bits, poison } in rows {
        let place = |low, column: &Column| Place { side, cell, low, width: terms.width(column[0]) };
        let (mut parts, lanes) = (Parts::new(), terms.width(poison[0]));
        guesser.divide(place(Some(0), &bits), bits, None, &mut parts);
        let poison = match is_uniform(&poison) {
            true => Part::Base,
            false if new_poisons.contains(&poison) => {
                guesser.variable(place(None, &poison), poison)
            }
            false => Part::Zero,
        };
        found.recipes[side as usize].push((cell, Some(Recipe { parts, poison: (poison, lanes) })));
    }
    let is_steady =
        |it: &&Joint| world.oracle.common(arrivals[0].premise, it.premise) == arrivals[0].premise;
    Shape {
        unknowns: guesser.unknowns,
        changes_memory: arrivals.iter().any(|it| it.memory != arrivals[0].memory),
        drops_facts: !arrivals.iter().all(is_steady),
        ..found
    }
}

/// Where the old side has poison, it takes the bits of a new cell that agrees with it elsewhere.
fn fill_in_poison(terms: &Terms, rows: &mut [Row]) {
    let (old, new) = rows.split_at_mut(rows.partition_point(|it| it.side == Side::Old));
    for row in
        old.iter_mut().filter(|it| it.poison.contains(&Term::TRUE) && !is_uniform(&it.poison))
    {
        let width = terms.width(row.bits[0]);
        let wide = new.iter().filter(|it| terms.width(it.bits[0]) >= width);
        let mut lows =
            wide.map(|it| Column::from_iter(it.bits.iter().map(|&it| terms.extract(it, 0, width))));
        let agrees = |low: &Column| {
            (0..low.len()).all(|at| row.poison[at] == Term::TRUE || row.bits[at] == low[at])
        };
        if let Some(low) = lows.find(agrees) {
            row.bits = low;
        }
    }
}

impl Guesser<'_> {
    /// The widest that goes by the smallest steps.
    fn choose_counter(&mut self, rows: &[Row]) {
        let terms = self.terms;
        let rank = |row: &Row| {
            Some((
                u32::MAX - terms.width(row.bits[0]),
                counters::step(terms, &row.bits)?.abs().to_u64()?,
            ))
        };
        let counting = rows.iter().filter_map(|it| Some((rank(it)?, it)));
        if let Some((_, Row { side, cell, bits, .. })) = counting.min_by_key(|it| it.0) {
            let (place, index) = (
                Place { side: *side, cell: *cell, low: Some(0), width: terms.width(bits[0]) },
                self.unknowns.len(),
            );
            self.variable(place, bits.clone());
            self.counter = Some((index, bits.clone()));
        }
    }

    fn in_step(&self, place: Place, column: &Column) -> Option<Unknown> {
        let (of, counter) = self.counter.as_ref()?;
        Some(Unknown::Affine {
            place,
            of: *of,
            factor: counters::factor(self.terms, column, counter)?,
        })
    }

    fn slice(&self, column: &Column, low: u32, width: u32) -> Column {
        column.iter().map(|&it| self.terms.extract(it, low, width)).collect()
    }

    /// Adds the parts of `column`, which lies at `place`, just above the column `below`.
    fn divide(&mut self, place: Place, column: Column, below: Option<&Column>, parts: &mut Parts) {
        let (terms, width) = (self.terms, place.width);
        let is_sign = |(&it, &below): (&Term, &Term)| it == terms.repeat(terms.sign(below), width);
        if is_uniform(&column) {
            return parts.push((Part::Base, width));
        } else if below.is_some_and(|below| column.iter().zip(below).all(is_sign)) {
            return parts.push((Part::Sign, width));
        } else if let Some(known) = self.divided.get(&column) {
            return parts.extend_from_slice(known);
        }
        let cut = (!self.known.contains_key(&column) && self.in_step(place, &column).is_none())
            .then(|| {
                self.cut(place, &column).or_else(|| {
                    let cut = self.keeps_bits.then(|| known_bits::cut(terms, &column))??;
                    Some((cut, self.slice(&column, 0, cut), self.slice(&column, cut, width - cut)))
                })
            });
        let cut = cut.flatten();
        let Some((cut, low, high)) = cut else {
            return parts.push((self.variable(place, column), width));
        };
        let first = parts.len();
        self.divide(Place { width: cut, ..place }, low.clone(), None, parts);
        let above = Place { low: place.low.map(|it| it + cut), width: width - cut, ..place };
        self.divide(above, high, Some(&low), parts);
        self.divided.insert(column, Parts::from_slice(&parts[first..]));
    }

    /// Where to cut a column, if its pieces mean something by themselves, and those pieces.
    fn cut(
        &self,
        Place { side, width, .. }: Place,
        column: &Column,
    ) -> Option<(u32, Column, Column)> {
        let is_alone = !self.wholes[1 - side as usize].contains(column);
        self.cuts.iter().rev().filter(|&&cut| cut < width).find_map(|&cut| {
            let (low, high) = (self.slice(column, 0, cut), self.slice(column, cut, width - cut));
            let has_meaning =
                self.known.contains_key(&low) || self.wholes.iter().any(|it| it.contains(&low));
            (has_meaning || WORDS.contains(&cut) && (is_alone || is_uniform(&high)))
                .then_some((cut, low, high))
        })
    }

    fn variable(&mut self, place: Place, column: Column) -> Part {
        if let Some(&part) = self.known.get(&column) {
            return part;
        }
        let index = self.unknowns.len();
        self.unknowns.push(self.in_step(place, &column).unwrap_or(Unknown::Free(place)));
        for word in WORDS.into_iter().filter(|&it| it < place.width) {
            for low in (0..place.width).step_by(word as usize) {
                let piece = self.slice(&column, low, word.min(place.width - low));
                self.known.entry(piece).or_insert(Part::Variable(index, low));
            }
        }
        *self.known.entry(column).or_insert(Part::Variable(index, 0))
    }
}

/// Leaves out the new side's cells that have nothing to do with the old side's.
pub(super) fn drop_junk(found: &mut Shape) {
    let variables = |recipe: &Recipe| {
        let parts = recipe.parts.clone().into_iter();
        parts.filter_map(|it| if let Part::Variable(index, _) = it.0 { Some(index) } else { None })
    };
    let mut used =
        FxHashSet::from_iter(found.recipes[0].iter().flat_map(|it| &it.1).flat_map(variables));
    for (index, unknown) in found.unknowns.iter().enumerate() {
        if let Unknown::Affine { of, .. } = *unknown {
            used.extend([index, of]);
        }
    }
    for (_, recipe) in &mut found.recipes[1] {
        recipe.take_if(|it| {
            variables(it).next().is_some()
                && !variables(it).any(|it| used.contains(&it))
                && !matches!(it.parts[0].0, Part::Base)
        });
    }
}
