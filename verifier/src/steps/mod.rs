//! Judges each step by what it really changed, and never by its rule's text.
//!
//! Imagine the old function running with the created instructions beside it. If every rewritten
//! use is offered a value that refines the old one, and memory, calls and exits agree, then the new
//! function refines the old, because each surviving instruction is monotone in its operands. That
//! is shown for a small [`region::Region`] whose inputs are free, so loops need no unrolling.
//!
//! The [prover](crate::prover) asks those questions. What is here knows SSA form: which instructions to
//! execute, which values correspond, and what the old code surely executes with what.

mod calls;
mod change;
mod context;
mod control;
mod excuses;
mod explain;
mod facts;
mod foresight;
mod obligations;
mod phis;
mod region;
mod windows;

use crate::code::{TRANSLATE, validate_translation};
use crate::prover::{Strategy, Unknowns, World};
use crate::solver::{Answer, Solver};
use crate::term::Terms;
use crate::{Cache, Config, Report, Undecided, Verdict};
use change::Change;
use context::{Context, Reach};
use lockstep_codegen::{Fact, Observer, Step, Translation};
use lockstep_ir::mir::Function;
use region::Region;

/// Why a step cannot be put as a formula.
type Unmodelled = &'static str;

/// What is to be shown of a step.
#[derive(Clone, Copy)]
enum Goal<'a> {
    Refinement,
    Fact(&'a Fact),
}

/// Validates every step that it observes. It is cheap to make, and serves any number of functions.
pub struct Validator<'a> {
    solver: Solver<'a>,
    report: Report,
}

impl<'a> Validator<'a> {
    pub fn new(config: &'a Config, cache: &'a Cache) -> Validator<'a> {
        Validator { solver: Solver::new(config, cache), report: Report::default() }
    }

    /// Judges one step and leaves the report alone. The verdict depends on no earlier step.
    pub fn validate(&mut self, step: &Step<'_>) -> Verdict {
        let change = match Change::new(step) {
            Ok(change) => change,
            Err(reason) => return Verdict::open(reason),
        };
        let refinement = (!change.only_erases_dead_code()).then_some(Goal::Refinement);
        let mut worst = Verdict::Proved;
        for goal in change.facts().map(Goal::Fact).chain(refinement) {
            match self.decide(&change, goal) {
                Verdict::Proved => {}
                refuted @ Verdict::Refuted(_) => return refuted,
                undecided => worst = undecided,
            }
        }
        worst
    }

    /// Counts the translation as a step, on the strength of a proof of it together with what follows.
    pub fn count_translation(&mut self) {
        self.report.counts.total += 1;
        self.report.counts.proved += 1;
    }

    /// The verdicts on the steps observed since the last call.
    pub fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.report)
    }

    /// A proof in any context will do, and only the widest may refute.
    fn decide(&self, change: &Change<'_>, goal: Goal<'_>) -> Verdict {
        let proves = |context: Context| {
            let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
            Region::build(change, &context, goal, &self.world(change, terms, unknowns))
                .is_ok_and(|region| region.counterexample() == Answer::Unsatisfiable)
        };
        if Reach::narrow(change, goal)
            .iter()
            .any(|&reach| proves(Context::new(change, goal, reach)))
        {
            return Verdict::Proved;
        }
        self.decide_widely(change, goal).unwrap_or_else(Verdict::open)
    }

    fn decide_widely(&self, change: &Change<'_>, goal: Goal<'_>) -> Result<Verdict, Unmodelled> {
        let context = Context::new(change, goal, Reach::Wide);
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &self.world(change, terms, unknowns);
        let region = Region::build(change, &context, goal, world)?;
        let model = match region.counterexample() {
            Answer::Unsatisfiable => return Ok(Verdict::Proved),
            Answer::Unknown(reason) => return Ok(Verdict::Undecided(reason)),
            Answer::Satisfiable(model) => model,
        };
        if let Some(doubt) = region.doubt {
            return Err(doubt);
        }
        let (numbers, pinned) = (&Terms::new(), &unknowns.pin(terms, &model));
        let world = &self.world(change, numbers, pinned);
        let replay = Region::build(change, &context, goal, world)?;
        let refutation = replay.explain(goal).ok_or("a counterexample did not survive replay")?;
        Ok(Verdict::Refuted(Box::new(refutation)))
    }

    fn world<'w>(&'w self, change: &Change<'_>, terms: &'w Terms, all: &'w Unknowns) -> World<'w> {
        World::new((terms, all), self.solver, change.function.isa.layout, Strategy::EXACT)
    }

    fn record(&mut self, verdict: Verdict, function: &Function, pass: &'static str, rule: &str) {
        let report = &mut self.report;
        report.counts.total += 1;
        match verdict {
            Verdict::Proved => report.counts.proved += 1,
            Verdict::Refuted(refutation) => {
                report.counts.refuted += 1;
                report.refutations.push(*refutation);
            }
            Verdict::Undecided(reason) => {
                report.counts.undecided += 1;
                let (function, rule) = (function.name.to_string(), rule.to_string());
                report.undecided.push(Undecided { function, pass, rule, reason });
            }
        }
    }
}

impl Observer for Validator<'_> {
    fn step(&mut self, step: &Step<'_>) {
        let verdict = self.validate(step);
        self.record(verdict, step.function, step.pass, step.rule);
    }

    fn translated(&mut self, translation: &Translation<'_>) {
        let verdict = validate_translation(self.solver, translation);
        self.record(verdict, translation.function, TRANSLATE, TRANSLATE);
    }
}
