//! Proves the transfer functions, by running the analyses' own code on terms.
//!
//! A fact is "poison, or true" where there is poison. On plain bits it must be true outright, even
//! of the arbitrary value that an operation gives in place of poison.

use super::obligations::has_sign_bits;
use super::plan::Task;
use super::sampling::Sampler;
use super::{NO_REPLAY, Proof, Tally, WrongRule, at_widths, is_usual, product, proved_widths};
use crate::prover::{Cell, Name, Refinement, Shown, Site, Unknowns};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Named, Verdict};
use lockstep_codegen::transfer::{self, Known, Signs};
use lockstep_ir::semantics::{Format, Val, evaluate};
use lockstep_ir::{Bits, Domain, Flags, MAX_WIDTH, Op, Predicate, Shape};
use std::cell::RefCell;

/// Above this width a product's known bits are tried for [`RUNS`] only, and proved at each use.
const EASY_PRODUCT: u32 = 8;
const RUNS: &str = "factors whose unknown bits are one run, from bit 0, 1 or W/2 up to bit W/4, \
                    W/2 or W, and whose other bits are zero";

/// How many inputs a search tries at each width.
const SAMPLES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Analysis {
    Known,
    Sign,
    Demanded,
}

impl Analysis {
    pub fn name(self) -> &'static str {
        ["known-bits", "sign-bits", "demanded-bits"][self as usize]
    }
}

/// Each analysis, with each operation that it says anything of.
pub(super) fn all() -> impl Iterator<Item = (Analysis, Op)> {
    let pairs = |analysis| Op::ALL.iter().map(move |&op| (analysis, op));
    let says_something = |&(analysis, op): &(Analysis, Op)| {
        let types = [1, 8, 32, 64].into_iter().flat_map(|width| signatures(op, width));
        types
            .flat_map(|types| cases(analysis, op, types))
            .any(|case| case.claim(&Terms::new(), &Unknowns::default()).is_some())
    };
    [Analysis::Known, Analysis::Sign, Analysis::Demanded]
        .into_iter()
        .flat_map(pairs)
        .filter(says_something)
}

pub(super) fn prove(solver: Solver<'_>, analysis: Analysis, op: Op, only: &[u32]) -> Proof {
    let (names, place) = varied_widths(op);
    let names = Vec::from_iter(names.iter().map(|&name| name.into()));
    let mut tally = Tally::new(names, (analysis, op) == (Analysis::Known, Op::Mul));
    let mut sampler = Sampler::new(Vec::new());
    let plan = plan(op, only, &mut sampler);
    if plan.is_empty() {
        return tally.nothing_asked();
    }
    for (width, types, task) in plan {
        let combination = place(&types);
        if tally.is_refuted() {
            tally.skip(task, width, combination);
        } else if task == Task::Prove && (tally.is_proved() || is_usual(width)) {
            let cases = cases(analysis, op, types);
            let mut verdicts = cases.iter().map(|case| case.decide(solver));
            let mut failure = verdicts.find(|it| *it != Verdict::Proved);
            if cases.iter().any(|case| !case.runs.is_empty()) {
                tally.note_samples(width, RUNS.into());
                failure.get_or_insert(Verdict::open("only samples were tried"));
            }
            tally.record(width, combination, failure.unwrap_or(Verdict::Proved));
        } else {
            let case = Case::new(analysis, op, types);
            let wrong = (0..SAMPLES).find_map(|_| case.sample(&mut sampler));
            tally.searched(task, width, combination, wrong);
        }
    }
    tally.into_proof(matches!(op.shape(), Shape::Compare | Shape::Select | Shape::Shift), None)
}

/// Each signature to prove or search, with the width that reports give it, narrowest first.
fn plan(op: Op, only: &[u32], sampler: &mut Sampler) -> Vec<(u32, Signature, Task)> {
    let mut plan = Vec::new();
    for width in (1..=MAX_WIDTH).filter(|width| only.is_empty() || only.contains(width)) {
        let all = signatures(op, width);
        if !only.is_empty() || proved_widths().any(|it| it == width) {
            plan.extend(all.into_iter().map(|types| (width, types, Task::Prove)));
        } else {
            plan.extend(sampler.pick(&all).map(|types| (width, types.clone(), Task::Search)));
        }
    }
    let (_, place) = varied_widths(op);
    if only.is_empty() { plan } else { at_widths(plan, only, |(_, types, _)| place(types)) }
}

type WidthsOf = fn(&Signature) -> Vec<u32>;

/// The names of the widths that [`signatures`] varies, and where a signature has them.
fn varied_widths(op: Op) -> (&'static [&'static str], WidthsOf) {
    match op.shape() {
        Shape::Shift => (&["value", "amount"], |(operands, _)| operands.clone()),
        _ if signatures(op, 32).iter().all(|(operands, results)| operands[0] == results[0]) => {
            (&["value"], |(operands, _)| vec![operands[0]])
        }
        _ => (&["operand", "result"], |(operands, results)| vec![operands[0], results[0]]),
    }
}

/// The widths of the operands, then of the results.
type Signature = (Vec<u32>, Vec<u32>);

/// An operation that changes a width has every other width. For any other second width, there are
/// the narrowest, the nearest and the usual ones.
fn signatures(op: Op, width: u32) -> Vec<Signature> {
    let mut others = vec![1, width - 1, width + 1, 8, 32, 64, 128];
    if matches!(op.shape(), Shape::Extend | Shape::Truncate | Shape::Convert) {
        others.extend(proved_widths());
    }
    others.sort_unstable();
    others.dedup();
    let with = |keep: &dyn Fn(u32) -> bool, make: &dyn Fn(u32) -> Signature| {
        others
            .iter()
            .copied()
            .filter(|&other| other > 0 && keep(other))
            .map(make)
            .collect::<Vec<_>>()
    };
    let floats = |keep: &dyn Fn(u32) -> bool, make: &dyn Fn(u32) -> Signature| {
        Format::WIDTHS.into_iter().filter(|&other| keep(other)).map(make).collect()
    };
    let is_truth = |other: u32| other == 1 || other == 32;
    let same = |count: usize| vec![(vec![width; count], vec![width])];
    match op.shape() {
        _ if op == Op::BSwap && !width.is_multiple_of(8) => Vec::new(),
        Shape::InRegister if width == 1 => Vec::new(),
        Shape::Unary | Shape::Bitcast => same(1),
        Shape::Binary | Shape::Offset | Shape::InRegister => same(2),
        Shape::Shift => with(&|other| other == width + 1, &|it| (vec![width, it], vec![width]))
            .into_iter()
            .chain(same(2))
            .collect(),
        Shape::Ternary => same(3),
        Shape::Compare => {
            with(&|other| other > 1 || matches!(op, Op::ICmp(_)), &|it| (vec![it; 2], vec![width]))
        }
        Shape::Select => with(&is_truth, &|it| (vec![it, width, width], vec![width])),
        Shape::Extend => with(&|other| other > width, &|it| (vec![width], vec![it])),
        Shape::Truncate => with(&|other| other < width, &|it| (vec![width], vec![it])),
        Shape::Convert => with(&|_| true, &|it| (vec![width], vec![it])),
        Shape::Overflow => vec![(vec![width; 2], vec![width, 1])],
        Shape::Carry => vec![(vec![width, width, 1], vec![width, 1])],
        Shape::Merge => vec![(vec![width; 2], vec![2 * width])],
        Shape::Unmerge => vec![(vec![2 * width], vec![width; 2])],
        Shape::FloatCompare => floats(&|_| true, &|it| (vec![it, it, 4], vec![width])),
        Shape::FloatClass => floats(&|_| true, &|it| (vec![it, 10], vec![width])),
        Shape::FloatToInt => floats(&|_| true, &|it| (vec![it], vec![width])),
        Shape::IntToFloat => floats(&|_| true, &|it| (vec![width], vec![it])),
        _ if !Format::WIDTHS.contains(&width) => Vec::new(),
        Shape::FloatUnary => same(1),
        Shape::FloatBinary => same(2),
        Shape::FloatTernary => same(3),
        Shape::FloatExtend => floats(&|other| other > width, &|it| (vec![width], vec![it])),
        Shape::FloatTruncate => floats(&|other| other < width, &|it| (vec![width], vec![it])),
    }
}

#[derive(Clone)]
struct Case {
    analysis: Analysis,
    op: Op,
    types: Signature,
    /// Bit n: operand n is poison. For demanded bits, the operand that is asked about.
    operand: usize,
    /// Whether the analysis is told the second operand's value.
    has_constant: bool,
    /// For a wide product's known bits: the bits that each factor may have.
    runs: Vec<Bits>,
    /// For a product's demanded bits: how many bits lie at and below the highest.
    demanded_length: Option<u32>,
}

fn cases(analysis: Analysis, op: Op, types: Signature) -> Vec<Case> {
    let (count, width) = (types.0.len(), types.1[0]);
    let first = Case::new(analysis, op, types);
    let operands = if analysis == Analysis::Demanded { count } else { 1 << count };
    let mut cases: Vec<_> =
        (0..operands).map(|operand| Case { operand, ..first.clone() }).collect();
    let mut vary = |variants: &dyn Fn(&Case) -> Vec<Case>| {
        cases = cases.iter().flat_map(variants).collect();
    };
    let may_be_constant = match analysis {
        Analysis::Known => op.shape() == Shape::Shift,
        _ => count > 1 && op.shape() != Shape::InRegister,
    };
    if may_be_constant {
        vary(&|case| {
            [true, false].map(|has_constant| Case { has_constant, ..case.clone() }).into()
        });
    }
    match (analysis, op) {
        (_, Op::ICmp(_)) => {
            vary(&|case| Predicate::ALL.map(|it| Case { op: Op::ICmp(it), ..case.clone() }).into())
        }
        (Analysis::Known, Op::Mul) if width > EASY_PRODUCT => {
            let ends = [vec![0, 1, width / 2], vec![width / 4, width / 2, width]];
            let run = |ends: Vec<u32>| {
                &Bits::low_mask(width, ends[1]) & &!&Bits::low_mask(width, ends[0])
            };
            let lists = vec![product(&ends).map(run).collect::<Vec<_>>(); 2];
            vary(&|case| match case.operand {
                0 => product(&lists).map(|runs| Case { runs, ..case.clone() }).collect(),
                _ => vec![case.clone()],
            })
        }
        (Analysis::Demanded, Op::Mul) => vary(&|case| {
            (0..=width).map(|it| Case { demanded_length: Some(it), ..case.clone() }).collect()
        }),
        _ => {}
    }
    cases
}

impl Case {
    fn new(analysis: Analysis, op: Op, types: Signature) -> Case {
        let runs = Vec::new();
        Case { analysis, op, types, operand: 0, has_constant: true, runs, demanded_length: None }
    }

    /// `None` if the analysis claims nothing.
    fn claim<'a>(&self, terms: &'a Terms, unknowns: &'a Unknowns) -> Option<Refinement<'a>> {
        let count = std::cell::Cell::new(0);
        let next = || Name::Input(Cell(count.replace(count.get() + 1)));
        let unknown = &|width| unknowns.variable(terms, next(), width);
        Builder { terms, unknown, case: self }.build(unknowns)
    }

    fn decide(&self, solver: Solver<'_>) -> Verdict<WrongRule> {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let Some(goal) = self.claim(terms, unknowns) else { return Verdict::Proved };
        let model = match goal.counterexample(solver) {
            Answer::Unsatisfiable => return Verdict::Proved,
            Answer::Unknown(reason) => return Verdict::Undecided(reason),
            Answer::Satisfiable(model) => goal.shrink(solver, model),
        };
        let (numbers, pinned) = (&Terms::new(), &unknowns.pin(terms, &model));
        match self.claim(numbers, pinned).and_then(|it| it.replay(solver)) {
            Some(counterexample) => Verdict::Refuted(self.wrong(counterexample)),
            None => Verdict::open(NO_REPLAY),
        }
    }

    /// A replay, with random numbers for the inputs and then for the choices.
    fn sample(&self, sampler: &mut Sampler) -> Option<Box<WrongRule>> {
        let (terms, state) = (&Terms::new(), RefCell::new((sampler, Vec::new())));
        let draw = |width| {
            let (sampler, drawn) = &mut *state.borrow_mut();
            let value = sampler.value(width, drawn);
            drawn.push(value.clone());
            value
        };
        let unknown = &|width| terms.constant(draw(width));
        let pinned = &Unknowns::default().pin(terms, &Model::default());
        let goal = Builder { terms, unknown, case: self }.build(pinned)?;
        let choices = terms.variables(&goal.open_checks()).into_iter();
        let model = choices.map(|it| (it, draw(terms.width(it)))).collect();
        goal.explain(&model).map(|it| self.wrong(it))
    }

    fn wrong(&self, counterexample: Counterexample) -> Box<WrongRule> {
        let named = |name: &str, width: u32| Named { name: name.into(), value: width.to_string() };
        let widths = vec![named("operand", self.types.0[0]), named("result", self.types.1[0])];
        Box::new(WrongRule { target: None, widths, counterexample })
    }
}

struct Builder<'a, 'c> {
    terms: &'a Terms,
    /// Gives an unknown of this width.
    unknown: &'c dyn Fn(u32) -> Term,
    case: &'c Case,
}

impl<'a> Builder<'a, '_> {
    fn build(&self, unknowns: &'a Unknowns) -> Option<Refinement<'a>> {
        let (terms, case) = (self.terms, self.case);
        let mut goal = Refinement::new(terms, unknowns);
        let mut operands = Vec::new();
        for (index, &width) in case.types.0.iter().enumerate() {
            let bits = self.input(&mut goal, format!("operand {index}"), width);
            let run = case.runs.get(index).map(|run| terms.and(bits, terms.constant(run.clone())));
            operands.push(run.unwrap_or(bits));
        }
        if case.op.shape() == Shape::InRegister {
            let (count, width) = (operands[1], case.types.0[1]);
            goal.assume(terms.is_nonzero(&count));
            goal.assume(terms.less(count, terms.number(width, width.into())));
        }
        let holds = match case.analysis {
            Analysis::Known => self.known_bits(&mut goal, &operands),
            Analysis::Sign => self.sign_bits(&mut goal, &operands),
            Analysis::Demanded => self.demanded_bits(&mut goal, &operands),
        }?;
        let words = || ["true", "false"].map(|it| Shown::Words(it.into()));
        goal.require_fact(Site::default(), holds, || ("the analysis's answer".into(), words()));
        Some(goal)
    }

    fn input(&self, goal: &mut Refinement<'_>, name: String, width: u32) -> Term {
        let bits = (self.unknown)(width);
        goal.inputs.push((name, Val::defined(self.terms, bits)));
        bits
    }

    fn evaluate(&self, operands: &[Val<Term>]) -> Val<Term> {
        evaluate(self.terms, self.case.op, Flags::empty(), operands, &self.case.types.1)
            .results
            .remove(0)
    }

    /// Whether `claim` holds of the result. What was known of a poison operand says nothing of its bits.
    fn of_result(&self, operands: &[Term], claim: impl Fn(Term) -> Term) -> Term {
        let (terms, case) = (self.terms, self.case);
        let value = |(index, &bits): (usize, &Term)| match case.operand >> index & 1 {
            0 => Val::defined(terms, bits),
            _ => Val { bits: (self.unknown)(terms.width(bits)), poison: Term::TRUE },
        };
        let result = self.evaluate(&operands.iter().enumerate().map(value).collect::<Vec<_>>());
        // An assertion is a copy on plain bits.
        if case.operand != 0 || matches!(case.op, Op::AssertSExt | Op::AssertZExt) {
            return terms.or(result.poison, claim(result.bits));
        }
        let arbitrary = (self.unknown)(terms.width(result.bits));
        terms.ite(result.poison, claim(arbitrary), claim(result.bits))
    }

    fn known_bits(&self, goal: &mut Refinement<'_>, operands: &[Term]) -> Option<Term> {
        let (terms, case) = (self.terms, self.case);
        let read = if transfer::reads_known_bits(case.op) { operands } else { &[] };
        let known = |(index, &bits): (usize, &Term)| {
            if let Some(run) = case.runs.get(index) {
                return Known { zeros: terms.constant(!run), ones: terms.number(run.width(), 0) };
            }
            let is_amount = index == 1 && case.op.shape() == Shape::Shift;
            if index == 1 && case.op.shape() == Shape::InRegister || is_amount && case.has_constant
            {
                return Known::exactly(terms, &bits);
            }
            let mask =
                self.input(goal, format!("known bits of operand {index}"), terms.width(bits));
            if is_amount {
                goal.assume(terms.is_nonzero(&terms.not(mask)));
            }
            Known { zeros: terms.and(terms.not(bits), mask), ones: terms.and(bits, mask) }
        };
        let known: Vec<_> = read.iter().enumerate().map(known).collect();
        let Known { zeros, ones } = transfer::known_bits(terms, case.op, &known, case.types.1[0]);
        let claim = |bits| {
            let wrong = [terms.and(bits, zeros), terms.and(terms.not(bits), ones)];
            terms.all(wrong.map(|wrong| terms.is_zero(wrong)))
        };
        (terms.is_zero(terms.or(zeros, ones)) != Term::TRUE)
            .then(|| self.of_result(operands, claim))
    }

    fn sign_bits(&self, goal: &mut Refinement<'_>, operands: &[Term]) -> Option<Term> {
        let (terms, case) = (self.terms, self.case);
        let read = if transfer::reads_sign_bits(case.op) { operands } else { &[] };
        let signs = |(index, &bits): (usize, &Term)| {
            let width = terms.width(bits);
            let count =
                self.input(goal, format!("sign bits of operand {index}"), width.ilog2() + 1);
            goal.assume(terms.and(terms.is_nonzero(&count), has_sign_bits(terms, bits, count)));
            Signs {
                width,
                count: terms.resize(count, 32),
                value: case.has_constant.then_some(bits),
            }
        };
        let signs: Vec<_> = read.iter().enumerate().map(signs).collect();
        let count = transfer::sign_bits(terms, case.op, &signs, case.types.1[0]);
        let claim = |bits| terms.and(terms.is_nonzero(&count), has_sign_bits(terms, bits, count));
        (count != terms.number(32, 1)).then(|| self.of_result(operands, claim))
    }

    /// Changing the bits of the operand that are not demanded must change no demanded bit of the
    /// result, and make no poison.
    fn demanded_bits(&self, goal: &mut Refinement<'_>, operands: &[Term]) -> Option<Term> {
        let (terms, case, index) = (self.terms, self.case, self.case.operand);
        let (width, result_width) = (case.types.0[index], case.types.1[0]);
        let mut demanded = self.input(goal, "demanded bits".into(), result_width);
        if let Some(length) = case.demanded_length {
            let [below, through] =
                [length.saturating_sub(1), length].map(|it| Bits::low_mask(result_width, it));
            let highest = terms.constant(&through ^ &below);
            demanded = terms.or(terms.and(demanded, terms.constant(below)), highest);
        }
        let second = operands.get(1).filter(|_| case.has_constant);
        let needed = transfer::demanded_bits(terms, case.op, index, width, &demanded, second)?;
        let other = self.input(goal, format!("other bits for operand {index}"), width);
        let mut values: Vec<_> = operands.iter().map(|&bits| Val::defined(terms, bits)).collect();
        let old = self.evaluate(&values);
        values[index].bits =
            terms.or(terms.and(operands[index], needed), terms.and(other, terms.not(needed)));
        let new = self.evaluate(&values);
        let length = case.demanded_length.unwrap_or(result_width).max(1);
        let [a, b, demanded] = [old.bits, new.bits, demanded].map(|it| terms.resize(it, length));
        let same = terms.is_zero(terms.and(terms.xor(a, b), demanded));
        Some(terms.or(old.poison, terms.and(terms.not(new.poison), same)))
    }
}
