//! Proves claims that relate old terms to new ones.
//!
//! The two have most of their nodes in common, and a rewrite seldom depends on what those compute. So
//! a claim is first tried with variables in their place, which can only make it stronger.

use super::frame::Value;
use super::samples::Samples;
use crate::solver::{Answer, Solver};
use crate::term::{Kind, Term, Terms};
use crate::{Cache, Config};
use lockstep_ir::Bits;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many levels of the common nodes each attempt keeps.
const DEPTHS: [usize; 3] = [0, 2, 6];

pub(super) struct Oracle<'a> {
    pub terms: &'a Terms,
    config: &'a Config,
    hurried: Config,
    cache: &'a Cache,
    samples: RefCell<Samples>,
    /// Whether a query has reached the limit. Those that follow would mostly contain it.
    is_tired: Cell<bool>,
}

#[derive(Clone)]
pub(super) struct Claim {
    pub holds: Term,
    pub old: Vec<Term>,
    pub new: Vec<Term>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Finding {
    Holds,
    NotShown,
    TooHard(String),
}

impl Claim {
    pub fn equal(terms: &Terms, old: Term, new: Term) -> Claim {
        Claim { holds: terms.equal(old, new), old: vec![old], new: vec![new] }
    }

    pub fn about(holds: Term, old: &Value, new: &Value) -> Claim {
        Claim { holds, old: vec![old.bits, old.poison], new: vec![new.bits, new.poison] }
    }
}

impl<'a> Oracle<'a> {
    pub fn new(terms: &'a Terms, config: &'a Config, cache: &'a Cache) -> Oracle<'a> {
        let hurried = Config { solver_limit: 0, ..config.clone() };
        Oracle {
            terms,
            config,
            hurried,
            cache,
            samples: RefCell::new(Samples::new()),
            is_tired: Cell::new(false),
        }
    }

    pub fn samples(&self, term: Term) -> Rc<[Bits]> {
        self.samples.borrow_mut().of(self.terms, term)
    }

    /// Whether `old` is the low part of `new` in each sample where `excuse` is false.
    pub fn agree(&self, old: Term, excuse: Term, new: Term) -> bool {
        let [old, excuse, new] = [old, excuse, new].map(|term| self.samples(term));
        (0..old.len()).all(|at| excuse[at].is_one() || new[at].resize(old[at].width()) == old[at])
    }

    /// With little effort.
    pub fn satisfy(&self, truth: Term) -> Answer {
        Solver::new(&self.hurried, self.cache).satisfy(self.terms, truth)
    }

    pub fn prove(&self, claim: &Claim) -> Finding {
        if claim.holds == Term::TRUE {
            return Finding::Holds;
        }
        if self.samples(claim.holds).iter().any(Bits::is_zero) {
            return Finding::NotShown;
        }
        let old: FxHashSet<Term> = self.terms.walk(&claim.old).into_iter().collect();
        let common =
            self.terms.walk(&claim.new).into_iter().filter(|it| old.contains(it)).collect();
        let mut cuts = DEPTHS.map(|depth| self.frontier(claim.holds, &common, depth)).to_vec();
        cuts.push(Vec::new());
        cuts.dedup();
        for cut in cuts {
            let variable = |&term: &Term| (term, self.terms.variable(self.terms.width(term)));
            let holds =
                self.terms.substitute(&[claim.holds], &Vec::from_iter(cut.iter().map(variable)))[0];
            let config = if self.is_tired.get() { &self.hurried } else { self.config };
            match Solver::new(config, self.cache).satisfy(self.terms, self.terms.not(holds)) {
                Answer::Unsatisfiable => return Finding::Holds,
                Answer::Satisfiable(_) => {}
                Answer::Unknown(reason) => {
                    self.is_tired.set(true);
                    return Finding::TooHard(reason);
                }
            }
        }
        Finding::NotShown
    }

    /// The common nodes that lie `depth` levels below the topmost. Nodes that only move bits count
    /// for no level, and a product or quotient is never looked into.
    fn frontier(&self, root: Term, common: &FxHashSet<Term>, depth: usize) -> Vec<Term> {
        let (mut seen, mut level, mut cut) = (FxHashSet::default(), vec![root], Vec::new());
        for remaining in (0..=depth).rev() {
            let mut below = Vec::new();
            while let Some(term) = level.pop() {
                let node = self.terms.node(term);
                match node.kind {
                    _ if node.operands.is_empty() || !seen.insert(term) => {}
                    Kind::Extract(_) | Kind::Repeat | Kind::Not | Kind::Concat => {
                        level.extend(node.operands)
                    }
                    _ if !common.contains(&term) => level.extend(node.operands),
                    Kind::Mul | Kind::UDiv | Kind::URem => cut.push(term),
                    _ if remaining == 0 => cut.push(term),
                    _ => below.extend(node.operands),
                }
            }
            level = below;
        }
        cut
    }
}
