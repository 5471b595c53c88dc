//! Values that may be undef, wholly or in part: arguments, bytes of memory and the results of events.
//!
//! Such a value is a set, and each use takes any element. Its own term, the *base*, is one element, and
//! a *pick* is a variable for another. The picks of a value are numbered from the first, base by base,
//! and an operation numbers on through its operands, so that no two share one. Like code on the two
//! sides then gives the same terms. That is sound, since the source may pick what the target does.
//!
//! An operand that must be well defined is undefined behaviour if its picks can make it differ from
//! what the bases give, and is otherwise that.

mod ways;

use super::language::Frame;
use super::origin::Value;
use crate::program::{Action, Operation, Step};
use crate::prover::Side;
use crate::term::{Term, Terms};
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::{Domain, Effect, Op};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How many terms may be looked at to renumber picks, whose number can double at each step.
const MAX_WORK: usize = 2_000_000;
/// With how many picks of the target the source is known not to differ where it must be well defined.
const INSTANCES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undef {
    Never,
    /// For a proof.
    AnySet {
        /// Whether what comes from outside may be one. What a loop leaves in a local always may.
        has_inputs: bool,
        /// Whether the source takes one element for all the uses that go into a value.
        is_thrifty: bool,
    },
    /// For a refutation: an argument is a number, poison, or `undef` itself.
    Whole,
}

/// What keeps picks apart from those of values: the address and the width of a store.
type Label = Option<(Term, u32)>;

/// How many picks each base has had.
type Counts = FxHashMap<Term, usize>;

pub(super) struct Picks {
    mode: Undef,
    /// For each pick, its base.
    bases: FxHashMap<Term, Term>,
    numbered: FxHashMap<(Term, Label, usize), Term>,
    /// The picks in each term that was looked at, in order.
    within: FxHashMap<Term, Rc<[Term]>>,
    /// For each base, how many of the elements each side has frozen since the last cut, and those.
    frozen: FxHashMap<Term, ([usize; 2], Vec<Term>)>,
    is_before_loops: bool,
    /// For a term at a loop's header, the set that it stands for.
    carried: FxHashMap<Term, Term>,
    work: usize,
    pub met: Met,
}

/// What has come up that [`Undef::AnySet`] would treat as a set.
#[derive(Clone, Copy, Default)]
pub(super) struct Met {
    pub input: bool,
    pub other: bool,
    /// A store of one to shared memory. What a loop leaves there cannot be told from an input.
    pub leak: bool,
}

impl Picks {
    pub fn new(mode: Undef) -> Picks {
        let (bases, numbered, within, frozen, carried) = Default::default();
        let (is_before_loops, work, met) = Default::default();
        Picks { mode, bases, numbered, within, frozen, carried, is_before_loops, work, met }
    }

    pub fn start_region(&mut self, is_entry: bool) {
        self.frozen.clear();
        self.is_before_loops = is_entry;
    }

    /// A choice has one value, whichever element of the target's is looked at.
    pub fn may_be_foreseen(&self, variable: Term) -> bool {
        !self.bases.contains_key(&variable)
    }

    /// A value of which only the base is known.
    pub fn unknown(&mut self, terms: &Terms, base: Term, is_input: bool) -> Term {
        *if is_input { &mut self.met.input } else { &mut self.met.other } = true;
        match self.mode {
            Undef::AnySet { has_inputs, .. } if has_inputs || !is_input => {
                self.pick(terms, base, None, 0)
            }
            _ => base,
        }
    }

    fn pick(&mut self, terms: &Terms, base: Term, label: Label, number: usize) -> Term {
        let fresh = || terms.variable(terms.width(base));
        let pick = *self.numbered.entry((base, label, number)).or_insert_with(fresh);
        self.bases.insert(pick, base);
        pick
    }

    /// The picks in `roots`, in order.
    fn within(&mut self, terms: &Terms, roots: &[Term]) -> Rc<[Term]> {
        let mut stack = if self.bases.is_empty() { return Rc::default() } else { roots.to_vec() };
        while let Some(&term) = stack.last() {
            let (operands, depth) = (terms.node(term).operands, stack.len());
            if !self.within.contains_key(&term) {
                stack.extend(operands.iter().filter(|it| !self.within.contains_key(it)));
                if stack.len() > depth {
                    continue;
                }
                let is_pick = self.bases.contains_key(&term);
                let all = if is_pick { Rc::from([term]) } else { self.union(&operands) };
                self.within.insert(term, all);
            }
            stack.pop();
        }
        self.union(roots)
    }

    fn union(&mut self, known: &[Term]) -> Rc<[Term]> {
        let mut parts = known.iter().map(|it| &self.within[it]).filter(|it| !it.is_empty());
        let Some(first) = parts.next() else { return Rc::default() };
        let mut all =
            Vec::from_iter(parts.filter(|&it| it != first).flat_map(|it| it.iter().copied()));
        if all.is_empty() {
            return first.clone();
        }
        all.extend(first.iter());
        self.work += all.len() / 16;
        all.sort_unstable();
        all.dedup();
        all.into()
    }

    /// `roots` with `image` of its base in place of each pick.
    fn replace(
        &mut self,
        terms: &Terms,
        roots: &[Term],
        mut image: impl FnMut(&mut Picks, Term) -> Term,
    ) -> Vec<Term> {
        let picks = self.within(terms, roots);
        let all = picks.iter().map(|&pick| (pick, image(self, self.bases[&pick])));
        let replacements = Vec::from_iter(all.filter(|it| it.0 != it.1));
        if replacements.is_empty() {
            return roots.to_vec();
        }
        self.work += terms.walk(roots).len();
        terms.substitute(roots, &replacements)
    }

    /// Numbers picks on from `counts`.
    fn renumber(
        &mut self,
        terms: &Terms,
        roots: &[Term],
        label: Label,
        counts: &mut Counts,
    ) -> Vec<Term> {
        self.replace(terms, roots, |picks, base| {
            let count = counts.entry(base).or_default();
            *count += 1;
            picks.pick(terms, base, label, *count - 1)
        })
    }

    /// The element that a `freeze` fixes. The base is any element, so it may as well be the first of
    /// these, unless a loop comes back to freeze another, or it is a byte that may be another base too.
    fn freeze(&mut self, terms: &Terms, side: Side, base: Term) -> Term {
        let (counts, all) = self.frozen.entry(base).or_default();
        let count = &mut counts[side as usize];
        if *count == all.len() {
            let is_first = *count == 0 && self.is_before_loops && terms.walk(&[base]).len() <= 2;
            all.push(if is_first { base } else { terms.variable(terms.width(base)) });
        }
        *count += 1;
        all[*count - 1]
    }
}

impl Frame<'_> {
    fn with_picks(&self, value: &Value, image: impl FnMut(&mut Picks, Term) -> Term) -> Value {
        Value::from_parts(&self.picks().replace(self.terms, &value.parts(), image))
    }

    pub fn varies(&self, roots: &[Term]) -> bool {
        !self.picks().within(self.terms, roots).is_empty()
    }

    pub fn base(&self, value: &Value) -> Value {
        self.with_picks(value, |_, base| base)
    }

    /// In a refutation, an element that nothing else takes.
    fn choose_element(&self, base: Term) -> Term {
        // The target's are left for the replay to find again, which could not tell a number for one.
        let width = self.terms.width(base);
        if self.is_source() { self.run.choose(width) } else { self.terms.variable(width) }
    }

    /// An argument that is undef where `is_undef` holds.
    pub fn argument(&self, base: Term, is_undef: impl FnOnce() -> Term) -> Term {
        let mut picks = self.picks();
        match picks.mode {
            Undef::Whole => self.terms.ite(is_undef(), picks.pick(self.terms, base, None, 0), base),
            _ => picks.unknown(self.terms, base, true),
        }
    }

    /// Replaces each value by an element that is independent of the others.
    pub fn take_elements(&self, values: &mut [Value], label: Label) {
        self.take_after(values, label, &mut Counts::default());
    }

    /// Only one arm is taken, so each is numbered as a phi would have it, and the condition last.
    fn take_for_select(&self, operands: &mut [Value]) {
        let (mut counts, mut others) = (Counts::default(), Counts::default());
        self.take_after(&mut operands[1..2], None, &mut counts);
        self.take_after(&mut operands[2..], None, &mut others);
        for (base, other) in others {
            let count = counts.entry(base).or_default();
            *count = other.max(*count);
        }
        self.take_after(&mut operands[..1], None, &mut counts);
    }

    fn take_after(&self, values: &mut [Value], label: Label, counts: &mut Counts) {
        let (terms, mode) = (self.terms, self.picks().mode);
        for value in values.iter_mut().filter(|_| mode != Undef::Never) {
            *value = match mode {
                Undef::Whole => self.with_picks(value, |picks, base| {
                    let pick = self.choose_element(base);
                    picks.bases.insert(pick, base);
                    pick
                }),
                Undef::AnySet { is_thrifty: true, .. } if self.is_source() => {
                    self.with_picks(value, |picks, base| picks.pick(terms, base, label, 0))
                }
                _ => {
                    Value::from_parts(&self.picks().renumber(terms, &value.parts(), label, counts))
                }
            };
        }
        if self.picks().work > MAX_WORK {
            self.abandon("it is used too often to follow");
        }
    }

    /// Gives each operand of a step the element that it takes.
    pub fn take_operands(&self, step: &Step<'_>, operands: &mut [Value]) {
        let is_freeze = matches!(step.action, Action::Compute(Operation::Op(Op::Freeze, _)));
        let varying = (0..operands.len()).filter(|&it| self.varies(&operands[it].parts()));
        let varying = Vec::from_iter(varying);
        if varying.iter().any(|&it| self.activation.program.repeated.contains(&step.operands[it])) {
            return self.abandon("it reaches an operation that is read as several");
        }
        let is_select = matches!(step.action, Action::Compute(Operation::Op(Op::Select, _)));
        if is_select && self.terms.width(operands[0].val.bits) == 1 {
            return self.take_for_select(operands);
        } else if matches!(step.action, Action::Compute(_) | Action::Offset(_)) {
            self.take_elements(operands, None);
            operands.iter_mut().filter(|_| is_freeze).for_each(|it| *it = self.freeze(it));
            return;
        }
        // The length of a memory intrinsic comes last, and is needed first.
        for index in varying.into_iter().rev() {
            self.take_elements(&mut operands[index..=index], None);
            let must_be_defined = match (&step.action, index) {
                (Action::Switch(_) | Action::Assume | Action::Load(_), 0)
                | (Action::Call { name: None, .. } | Action::Effect(Effect::Atomic(..), _), 0)
                | (Action::Store(_), 1)
                | (Action::Memory(..), 2) => Term::TRUE,
                (Action::Promise(it), _) if it.noundef || it.dereferenceable > 0 => Term::TRUE,
                (Action::Memory(MemoryOp::Set, _), 1) => continue,
                (Action::Memory(..), _) => self.terms.is_nonzero(&operands[2].val.bits),
                _ => continue,
            };
            operands[index] = self.require_one_element(&operands[index], must_be_defined);
        }
    }

    fn freeze(&self, element: &Value) -> Value {
        self.with_picks(element, |picks, base| match picks.mode {
            Undef::Whole => self.choose_element(base),
            _ => picks.freeze(self.terms, self.run.side(), base),
        })
    }

    fn require_one_element(&self, element: &Value, when: Term) -> Value {
        let (terms, base) = (self.terms, self.base(element));
        let count =
            if self.is_source() && self.picks().mode != Undef::Whole { INSTANCES } else { 0 };
        let others = (0..count).map(|number| {
            self.with_picks(element, |picks, it| picks.pick(terms, it, None, number))
        });
        let mut all = Vec::from_iter([*element].into_iter().chain(others));
        all.dedup();
        for element in all.iter().rev() {
            self.run.undefined_if(terms.and(when, terms.not(element.equals(terms, &base))));
        }
        base
    }

    /// Whether a value that comes to a loop's header is a set.
    pub fn carry(&self, value: &Value) -> bool {
        let [bits, _, flags, object] = value.parts();
        self.doubt(self.terms.boolean(self.varies(&[flags, object])), "it chooses between objects");
        let is_set = self.varies(&[bits]);
        self.picks().carried.extend(is_set.then_some((bits, bits)));
        is_set
    }

    /// The set that a term at a loop's header stands for. Of one that the prover put in the place of
    /// several sets, nothing is known but that it is the same on both sides.
    pub fn resume_set(&self, bits: Term) -> Term {
        let (terms, mut picks) = (self.terms, self.picks());
        if let Some(&set) = picks.carried.get(&bits) {
            return set;
        }
        let set = picks.pick(terms, terms.variable(terms.width(bits)), None, 0);
        picks.carried.insert(bits, set);
        set
    }
}
