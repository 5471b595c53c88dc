//! Arguments that may be undef, wholly or in part.
//!
//! Such a value is a set, and each use takes any element. The argument's own term, the *base*, is
//! one element, and a *pick* is a variable for another. A value that is computed from picks gets new
//! ones at each use, until a `freeze` fixes them. An operand that must be well defined is undefined
//! behaviour if its picks can make it differ from what the bases give, and is otherwise that.

mod witness;

pub(super) use witness::holds_for_every_set;

use super::Outcome;
use super::run::Run;
use super::world::Value;
use crate::program::{Action, Operation, Program, Step};
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, Effect, Op};
use rustc_hash::FxHashMap;

/// How many terms may be looked at to renew picks, whose number can double at each step.
const MAX_WORK: usize = 2_000_000;
const TOO_MANY: &str = "it is used too often to follow";

/// What the arguments without `noundef` may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undef {
    Never,
    /// For a proof. Without `in_phis`, it must show that no loop's phi is undef.
    AnySet {
        in_phis: bool,
    },
    /// For a refutation: a number, poison, or `undef` itself.
    Whole,
}

#[derive(Clone, Copy)]
struct Pick {
    base: Term,
    /// If it is frozen, the number of events before that.
    frozen_at: Option<Term>,
}

/// The picks of one run.
#[derive(Default)]
pub(super) struct Picks {
    all: FxHashMap<Term, Pick>,
    work: usize,
    pub has_freeze: bool,
    is_stored: bool,
}

impl Picks {
    /// In the order in which they were made.
    pub fn variables(&self) -> Vec<Term> {
        let mut all = Vec::from_iter(self.all.keys().copied());
        all.sort_unstable();
        all
    }

    fn is_open(&self, term: Term) -> bool {
        self.all.get(&term).is_some_and(|pick| pick.frozen_at.is_none())
    }
}

fn parts(value: &Value) -> [Term; 3] {
    [value.val.bits, value.val.poison, value.origin]
}

impl<'m> Run<'_, '_, 'm> {
    /// The value, as a set where `is_set` holds.
    pub fn vary(&mut self, mut value: Value, is_set: Term) -> Value {
        if is_set != Term::FALSE {
            let base = value.val.bits;
            value.val.bits = self.terms.ite(is_set, self.pick(base), base);
        }
        value
    }

    fn pick(&mut self, base: Term) -> Term {
        let variable = self.terms.variable(self.terms.width(base));
        self.trace.picks.all.insert(variable, Pick { base, frozen_at: None });
        variable
    }

    fn open_picks(&mut self, value: &Value) -> Vec<Term> {
        let picks = &mut self.trace.picks;
        if picks.all.is_empty() {
            return Vec::new();
        }
        let mut terms = self.terms.walk(&parts(value));
        picks.work += terms.len();
        terms.retain(|&term| picks.is_open(term));
        terms.sort_unstable();
        terms
    }

    pub fn varies(&mut self, value: &Value) -> bool {
        !self.open_picks(value).is_empty()
    }

    fn with_picks(&mut self, value: &Value, image: impl Fn(&mut Self, Term) -> Term) -> Value {
        let picks = self.open_picks(value);
        let replace = |pick: Term| (pick, image(self, self.trace.picks.all[&pick].base));
        let replacements = Vec::from_iter(picks.into_iter().map(replace));
        if replacements.is_empty() {
            return value.clone();
        }
        let new = self.terms.substitute(&parts(value), &replacements);
        Value { val: Val { bits: new[0], poison: new[1] }, origin: new[2] }
    }

    /// The element that one use takes.
    pub fn element(&mut self, value: &Value) -> Outcome<Value> {
        let element = self.with_picks(value, Self::pick);
        if self.trace.picks.work > MAX_WORK { Err(TOO_MANY.into()) } else { Ok(element) }
    }

    /// The value with bases for its picks, and when that is another.
    fn base(&mut self, element: &Value) -> (Value, Term) {
        let (terms, base) = (self.terms, self.with_picks(element, |_, base| base));
        let pairs = parts(element).into_iter().zip(parts(&base));
        let differs = terms.any(pairs.map(|(a, b)| terms.ne(&a, &b)));
        (base, differs)
    }

    /// Replaces each operand of a step by the element that it takes.
    pub fn take_elements(
        &mut self,
        program: &Program<'m>,
        step: &Step<'m>,
        operands: &mut [Value],
    ) -> Outcome<()> {
        let is_freeze = matches!(step.action, Action::Compute(Operation::Op(Op::Freeze, _)));
        self.trace.picks.has_freeze |= is_freeze;
        // The length of a memory intrinsic comes last, and is needed first.
        for index in (0..operands.len()).rev() {
            if !self.varies(&operands[index]) {
                continue;
            }
            if program.repeated.contains(&step.operands[index]) {
                return Err("it reaches an operation that is read as several".into());
            }
            let element = self.element(&operands[index])?;
            let must_be_defined = match (&step.action, index) {
                (Action::Switch(_) | Action::Assume | Action::Load(_), 0)
                | (Action::Call { name: None, .. } | Action::Effect(Effect::Atomic(..), _), 0)
                | (Action::Store(_), 1)
                | (Action::Memory(..), 2) => Some(Term::TRUE),
                (Action::Promise(it), _) => {
                    (it.noundef || it.dereferenceable > 0).then_some(Term::TRUE)
                }
                (Action::Store(_), _) | (Action::Memory(MemoryOp::Set, _), 1) => {
                    self.trace.picks.is_stored = true;
                    None
                }
                (Action::Memory(..), _) => Some(self.terms.is_nonzero(&operands[2].val.bits)),
                _ => None,
            };
            for pick in if is_freeze { self.open_picks(&element) } else { Vec::new() } {
                let events = Some(self.path.events);
                self.trace.picks.all.entry(pick).and_modify(|it| it.frozen_at = events);
            }
            operands[index] = match must_be_defined {
                Some(when) => {
                    let (base, differs) = self.base(&element);
                    self.undefined_if(self.terms.and(when, differs));
                    base
                }
                None => element,
            };
        }
        Ok(())
    }

    /// The element that a loop's phi is shown with. Past the header, memory holds no sets.
    pub fn carried(&mut self, value: &Value) -> Outcome<Value> {
        let element = self.element(value)?;
        if self.mode.undef == (Undef::AnySet { in_phis: false }) {
            let differs = self.base(&element).1;
            self.doubt(differs, "it goes round a loop");
        }
        Ok(element)
    }

    pub fn forget_stored_sets(&mut self) {
        let is_stored = self.terms.boolean(self.trace.picks.is_stored);
        self.doubt(is_stored, "it is in memory at a loop");
    }
}
