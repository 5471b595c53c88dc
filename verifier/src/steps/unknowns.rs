//! A region's variables, each named by where it comes from, so that the region can be built a
//! second time with a counterexample's numbers in their place.

use super::change::Side;
use crate::symbolic::Contents;
use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Block, Inst, Reg, Slot, Use};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Input(Reg),
    /// Whether each lane of an input is poison.
    Poison(Reg),
    /// One of an instruction's choices. `again` is for its next execution.
    Choice {
        inst: Inst,
        index: u32,
        again: bool,
    },
    /// What a use of `G_IMPLICIT_DEF` sees.
    Undefined(Use, Side),
    Slot(Slot),
    Symbol(Arc<str>),
}

/// Memory of which nothing is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Source {
    /// In a block, after this many calls among those that the step concerns.
    Segment(Block, usize),
    /// What this volatile access of a block finds changed.
    Volatile(Block, usize),
    /// For a load that is taken alone.
    Load(Inst),
}

#[derive(Default)]
pub(super) struct Unknowns {
    pub variables: RefCell<FxHashMap<Origin, Term>>,
    pub contents: RefCell<FxHashMap<Source, Rc<Contents>>>,
    /// The choices that only the old code makes, in order.
    pub old_choices: RefCell<Vec<Term>>,
    pub new_choices: RefCell<Vec<Term>>,
    /// `variables` the other way round, as of the last look.
    origins: RefCell<FxHashMap<Term, Origin>>,
    pins: Option<Pins>,
}

/// What is left out is zero.
struct Pins {
    values: FxHashMap<Origin, Bits>,
    bytes: FxHashMap<Source, Vec<(Bits, Bits)>>,
}

impl Unknowns {
    /// Unknowns that are the constants which `model` makes of these.
    pub fn pin(&self, terms: &Terms, model: &Model) -> Unknowns {
        let (variables, contents) = (self.variables.borrow(), self.contents.borrow());
        let values =
            variables.iter().map(|(origin, &term)| (origin.clone(), terms.evaluate(term, model)));
        let bytes =
            contents.iter().map(|(&source, contents)| (source, contents.evaluate(terms, model)));
        let pins = Pins { values: values.collect(), bytes: bytes.collect() };
        Unknowns { pins: Some(pins), ..Unknowns::default() }
    }

    pub fn are_pinned(&self) -> bool {
        self.pins.is_some()
    }

    pub fn variable(&self, terms: &Terms, origin: Origin, width: u32) -> Term {
        *self.variables.borrow_mut().entry(origin).or_insert_with_key(|origin| match &self.pins {
            Some(pins) => terms.constant(
                pins.values.get(origin).map_or(Bits::zero(width), |bits| bits.resize(width)),
            ),
            None => terms.variable(width),
        })
    }

    /// `None` for bytes of memory.
    pub fn origin(&self, variable: Term) -> Option<Origin> {
        let (variables, mut origins) = (self.variables.borrow(), self.origins.borrow_mut());
        if origins.len() < variables.len() {
            origins.extend(variables.iter().map(|(origin, &term)| (term, origin.clone())));
        }
        origins.get(&variable).cloned()
    }

    /// A surviving instruction's choice is just a variable: it is the same on both sides.
    pub fn choice(&self, terms: &Terms, origin: Origin, width: u32, side: Side) -> Term {
        let is_first = !self.variables.borrow().contains_key(&origin);
        let choice = self.variable(terms, origin, width);
        match side {
            Side::Old if is_first => self.old_choices.borrow_mut().push(choice),
            Side::New if is_first => self.new_choices.borrow_mut().push(choice),
            _ => {}
        }
        choice
    }

    pub fn memory(&self, terms: &Terms, source: Source) -> Rc<Contents> {
        let make = || match &self.pins {
            Some(pins) => {
                Contents::concrete(terms, pins.bytes.get(&source).map_or(&[], Vec::as_slice))
            }
            None => Contents::default(),
        };
        Rc::clone(self.contents.borrow_mut().entry(source).or_insert_with(|| Rc::new(make())))
    }
}
