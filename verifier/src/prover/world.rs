//! What the two sides of a problem share, and how this attempt at it goes about its work.

use super::imitation::{Imitation, Occasion};
use super::memory::{Memories, Memory};
use super::oracle::Oracle;
use super::{Name, Side, Site, Unknowns};
use crate::solver::Solver;
use crate::term::{Term, Terms};
use lockstep_ir::Op;
use lockstep_ir::llvm::DataLayout;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};

/// Any strategy is sound. They differ in what they can prove, and at what cost.
#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    /// Whether paths that meet between two cuts go on as one.
    pub merges: bool,
    /// Whether the solver is asked for old terms that equal new ones.
    pub sweeps: bool,
    /// Whether reads look through writes of other bases. See [`super::memory`].
    pub has_exact_memory: bool,
    pub choices: Choices,
    /// How often a path may go back between two cuts.
    pub turns: u32,
    /// How many instructions may be executed in all.
    pub steps: usize,
}

impl Strategy {
    /// One under which a failed check is a counterexample.
    pub const EXACT: Strategy = Strategy {
        merges: true,
        sweeps: false,
        has_exact_memory: true,
        choices: Choices::Open,
        turns: 0,
        steps: usize::MAX,
    };
}

/// How the old side makes its arbitrary choices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choices {
    /// As the new side makes a like one. That suits two sides in one language.
    Shared,
    /// It takes zeros, but this for a choice between two ways.
    Fixed(bool),
    /// They are left for the solver. No cut may follow one, since it would be made with foresight.
    Open,
}

/// An operation, and its operands in their order.
type Origin = (Op, Vec<Term>);
/// An unknown NaN, and from what each side has had it.
type Nan = (Term, [Option<Origin>; 2]);

pub(crate) struct World<'a> {
    pub terms: &'a Terms,
    pub unknowns: &'a Unknowns,
    pub layout: DataLayout,
    pub strategy: Strategy,
    pub memories: Memories<'a>,
    pub oracle: Oracle<'a>,
    /// The start and the size of each range that holds no object of the old side but its local ones.
    pub forbidden: RefCell<Vec<(Term, u64)>>,
    /// Whether the old side has volatile accesses and the new does not mark them. An extra read may
    /// then be one more of those.
    pub hides_volatile: Cell<bool>,
    /// Whether an open choice of a NaN is held to what IR allows, as it must be in a proof.
    pub restricts_nans: Cell<bool>,
    /// When a counterexample would not be a real one, and why.
    pub(super) slack: RefCell<Vec<(Term, Cow<'static, str>)>>,
    /// How many instructions have been executed.
    pub(super) steps: Cell<usize>,
    pub(super) region: Cell<u32>,
    pub(super) imitation: RefCell<Imitation>,
    choices_made: RefCell<FxHashMap<(Side, Site), u32>>,
    /// By the result that it stands in for.
    nans: RefCell<FxHashMap<Term, Vec<Nan>>>,
    /// Each side's choices in order, if they are open.
    open_choices: [RefCell<Vec<(Site, Term)>>; 2],
}

impl<'a> World<'a> {
    pub fn new(
        (terms, unknowns): (&'a Terms, &'a Unknowns),
        solver: Solver<'a>,
        layout: DataLayout,
        strategy: Strategy,
    ) -> World<'a> {
        World {
            terms,
            unknowns,
            layout,
            strategy,
            memories: Memories::new(terms, unknowns, layout.big_endian, strategy.has_exact_memory),
            oracle: Oracle::new(terms, solver),
            forbidden: RefCell::default(),
            hides_volatile: Cell::new(false),
            restricts_nans: Cell::new(false),
            slack: RefCell::default(),
            steps: Cell::new(0),
            region: Cell::new(0),
            imitation: RefCell::default(),
            choices_made: RefCell::default(),
            nans: RefCell::default(),
            open_choices: Default::default(),
        }
    }

    pub fn word(&self, value: i64) -> Term {
        self.terms.number(self.layout.pointer_width, value as u64)
    }

    pub fn variable(&self, name: Name, width: u32) -> Term {
        self.unknowns.variable(self.terms, name, width)
    }

    /// An unknown address, of which only the alignment is known.
    pub fn address(&self, name: &str, align: u64) -> Term {
        let (terms, word) = (self.terms, self.layout.pointer_width);
        let zeros = align.trailing_zeros().min(word - 1);
        let high = self.variable(Name::Address(name.into()), word - zeros);
        terms.join((zeros > 0).then(|| terms.number(zeros, 0)).into_iter().chain([high]))
    }

    /// From here on, events get other answers.
    pub(super) fn next_region(&self) {
        self.region.set(self.region.get() + 1);
        self.imitation.take();
    }

    /// What memory holds in this region after so many events that may change it.
    pub fn memory(&self, epoch: u32) -> Memory {
        self.memories.unknown(Name::Memory { region: self.region.get(), epoch })
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps.get()
            + (self.memories.work.get() + self.oracle.work.get() + self.terms.count()) / 16
            > self.strategy.steps
            || self.oracle.solver.is_spent()
    }

    /// A value that this side must do right with, whatever it is.
    pub(super) fn junk(&self, side: Side, site: Site, width: u32) -> Term {
        if self.strategy.choices != Choices::Open {
            return self.terms.variable(width);
        }
        let mut made = self.choices_made.borrow_mut();
        let index = made.entry((side, site)).or_default();
        *index += 1;
        self.variable(Name::Choice { side, site, index: *index }, width)
    }

    /// The new side gets a variable that it has not had.
    pub(super) fn choose(&self, side: Side, site: Site, occasion: Occasion) -> Term {
        let (terms, width) = (self.terms, occasion.0);
        match (self.strategy.choices, side) {
            (Choices::Fixed(way), Side::Old) => terms.number(width, (way && width == 1).into()),
            (Choices::Fixed(_), Side::New) => terms.variable(width),
            (Choices::Open, _) => {
                let choice = match side {
                    Side::Old => terms.variable(width),
                    Side::New => self.junk(side, site, width),
                };
                self.open_choices[side as usize].borrow_mut().push((site, choice));
                choice
            }
            (Choices::Shared, _) => self.imitation.borrow_mut().choose(terms, side, site, occasion),
        }
    }

    /// The open choices that a side has made, in order.
    pub fn choices(&self, side: Side) -> Vec<(Site, Term)> {
        self.open_choices[side as usize].borrow().clone()
    }

    /// The NaN that an operation gives, if one operation on the same operands always gives the same.
    /// In another order they may give another, which the old side may choose as well as any.
    pub(super) fn nan(&self, side: Side, result: Term, origin: Origin) -> Term {
        let (mut nans, own, origin) = (self.nans.borrow_mut(), side as usize, Some(origin));
        let all = nans.entry(result).or_default();
        let usable = (0..all.len()).filter(|&it| [&origin, &None].contains(&&all[it].1[own]));
        let best = usable.min_by_key(|&it| [own, 1 - own].map(|side| all[it].1[side] != origin));
        let index = best.unwrap_or_else(|| {
            all.push((self.terms.variable(self.terms.width(result)), [None, None]));
            all.len() - 1
        });
        all[index].1[own] = origin;
        all[index].0
    }
}
