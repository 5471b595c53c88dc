//! The verdict on one link: a proof by the cheapest strategy that finds one, or else a refutation.

use crate::prover::{
    Cause, Choices, Cuts, Failure, Gap, Name, Problem, Side, Strategy, Subject, Unknowns, World,
    Wrong, prove, refute,
};
use crate::solver::Solver;
use crate::term::Terms;
use crate::{Named, Reason, Refutation, Verdict};
use lockstep_ir::Bits;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// How many instructions a proof may execute, for each that the two sides have, and besides.
const STEPS_EACH: usize = 400;
const THOROUGH_STEPS_EACH: usize = 10;
const SPARE_STEPS: usize = 50_000;
/// About how many terms a proof builds for each instruction.
const NODES_EACH: usize = 2;

/// Something in the source that no proof of machine code covers yet.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not modelled")]
pub struct Unmodelled(pub(super) Cow<'static, str>);

impl<R> From<Unmodelled> for Verdict<R> {
    fn from(Unmodelled(what): Unmodelled) -> Verdict<R> {
        Verdict::Undecided(Reason::Unmodelled(what))
    }
}

/// The verdict on one link.
pub type Attempt = Result<Verdict, Unmodelled>;

pub(super) fn undecided(gap: &Gap) -> Attempt {
    Ok(Verdict::Undecided(gap.reason()))
}

pub(super) struct Link<'a> {
    pub function: &'a str,
    /// The stages of the compiler that it covers.
    pub stage: &'static str,
    pub problem: &'a dyn Problem,
    pub cuts: &'a Cuts,
    /// How many instructions the two sides have.
    pub size: usize,
}

impl Link<'_> {
    /// For two sides that compute the same terms, as a rule.
    pub fn decide(&self, solver: Solver<'_>) -> Attempt {
        let steps = SPARE_STEPS + STEPS_EACH * self.size;
        let plain = Strategy {
            merges: false,
            sweeps: false,
            has_exact_memory: false,
            choices: Choices::Shared,
            turns: 640,
            steps,
        };
        let Err(reason) = self.attempt(solver, plain) else { return Ok(Verdict::Proved) };
        let thorough = Strategy {
            merges: true,
            sweeps: true,
            has_exact_memory: true,
            steps: SPARE_STEPS + THOROUGH_STEPS_EACH * self.size,
            ..plain
        };
        if reason.is_ok() && self.attempt(solver, thorough).is_ok() {
            return Ok(Verdict::Proved);
        }
        self.refute(solver).map_or_else(|| reason.map(Verdict::Undecided), |it| Ok(it.0))
    }

    /// With the numbers for the unknowns.
    pub fn refute(&self, solver: Solver<'_>) -> Option<(Verdict, BTreeMap<Name, Bits>)> {
        let Wrong { mut counterexample, site: (side, site), values, .. } =
            refute(self.problem, solver)?;
        // Most of what machine code is given does not matter.
        counterexample.inputs.retain(|it| it.value != "0");
        counterexample.inputs.push(Named { name: "all else".into(), value: "0".into() });
        let [before, after] =
            [Side::Old, Side::New].map(|it| Vec::from_iter((it == side).then(|| site.clone())));
        let (function, pass) = (self.function.into(), self.stage);
        Some((
            Verdict::Refuted(Box::new(Refutation {
                function,
                pass,
                rule: pass.into(),
                before,
                after,
                counterexample,
            })),
            values,
        ))
    }

    /// An error has the reason.
    pub fn attempt(
        &self,
        solver: Solver<'_>,
        strategy: Strategy,
    ) -> Result<(), Result<Reason, Unmodelled>> {
        let (terms, unknowns) =
            (&Terms::with_capacity(NODES_EACH * self.size), &Unknowns::default());
        let world = &World::new((terms, unknowns), solver, self.problem.layout(), strategy);
        let programs = &self.problem.programs(world);
        prove(world, programs, self.cuts).map_err(|failure| match failure {
            Failure::Gap(gap) => Ok(gap.reason()),
            Failure::Unproved(check, reason) => match &check.subject {
                Subject::OldGap(Gap::Unmodelled(what)) => Err(Unmodelled(what.clone())),
                Subject::OldGap(gap) | Subject::Hazard(Cause::Gap(gap)) => Ok(gap.reason()),
                subject => {
                    let (_, what, [_, otherwise]) = subject
                        .explain(|it| programs[0].language.name(it), |_| "some address".into());
                    let site = programs[check.site.0 as usize].language.describe(check.site.1);
                    let what = format!("no proof was found for {what} ({otherwise}?), at {site}");
                    Ok(reason.map_or_else(
                        || Reason::open(what.clone()),
                        |it| it.after(format!("{what}: ")),
                    ))
                }
            },
        })
    }
}
