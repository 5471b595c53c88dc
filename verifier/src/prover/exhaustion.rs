//! The proof for two programs with no loops. All their checks make one claim, so the old side may make
//! its choices in the light of all that the new side does.

use super::compare::Subject;
use super::cuts::run_both;
use super::oracle::Premise;
use super::pattern::Joint;
use super::{Gap, Program, Side, World};
use crate::Reason;
use crate::solver::Answer;
use crate::symbolic::Claim;
use crate::term::Term;
use rustc_hash::FxHashSet;

pub(crate) enum Exhaustion {
    Holds,
    /// On some input. With the reason, if that input would not do for a refutation.
    Differs(Option<Reason>),
    Gap(Gap),
    TooHard(Reason),
}

/// The world's choices are open, and its memory is exact.
pub(crate) fn exhaust<'a>(world: &'a World<'a>, programs: &[Program<'a>; 2]) -> Exhaustion {
    let (World { terms, oracle, .. }, mut checks) = (world, Vec::new());
    let start =
        Joint { states: Default::default(), memory: world.memory(0), premise: Premise::default() };
    run_both(
        world,
        programs,
        programs.each_ref().map(|it| it.entry),
        &start,
        &|_, _| false,
        &mut checks,
    );
    if world.is_spent() {
        return Exhaustion::Gap(Gap::TooLarge);
    } else if world.choices_steer() {
        return Exhaustion::Gap(Gap::Doubt(
            "an arbitrary choice decides which bytes are read".into(),
        ));
    }
    // A gap is named first, since what follows one may fail for no other cause.
    checks.sort_by_key(|it| it.subject.gap().map_or(1, |it| 2 * u8::from(it.is_proviso())));
    // Lanes are asked apart, since small questions recur.
    let (subjects, truths): (Vec<_>, Vec<_>) = Iterator::unzip(checks.iter().flat_map(|check| {
        let premise = terms.all(oracle.assumptions(check.premise));
        let lanes = terms.factors(check.claim.holds).into_iter();
        lanes.map(move |it| (&check.subject, terms.implies(premise, it)))
    }));
    let may_depend = &|_, variable: Term| world.may_be_foreseen(variable);
    let [old_choices, new_choices] =
        [Side::Old, Side::New].map(|it| world.choices(it).into_iter().map(|it| it.1).collect());
    let pairs =
        checks.iter().filter_map(|it| it.values).map(|[old, new]| (old.bits, new.bits)).collect();
    let claim = Claim { checks: truths.clone(), old_choices, new_choices, pairs, may_depend };
    let model = match claim.counterexample(oracle.solver, terms) {
        Answer::Unsatisfiable => return Exhaustion::Holds,
        Answer::Unknown(reason) => return Exhaustion::TooHard(reason),
        Answer::Satisfiable(model) => model,
    };
    let holds = |it: Term| terms.evaluate(it, &model).is_one();
    let failed = subjects.into_iter().zip(truths).find(|it| !holds(it.1)).map(|it| it.0);
    let excuse =
        || world.slack.borrow().iter().rfind(|it| holds(it.0)).map(|it| Reason::Open(it.1.clone()));
    Exhaustion::Differs(failed.and_then(Subject::gap).map(Gap::reason).or_else(excuse))
}

impl World<'_> {
    /// Whether the old side may make a choice in the light of this variable. One choice must suit every
    /// byte, and not only the probed one.
    pub(super) fn may_be_foreseen(&self, variable: Term) -> bool {
        self.memories.probe.get().is_none_or(|&probe| variable < probe)
            && self.memories.shadow.get().is_none_or(|it| it.may_be_foreseen(variable))
    }

    /// Whether the old side's open choices decide where unknown memory is read. What is found there
    /// would then change with them, and so would what the new side finds.
    pub(super) fn choices_steer(&self) -> bool {
        let choices = FxHashSet::from_iter(self.choices(Side::Old).into_iter().map(|it| it.1));
        let variables = || self.terms.variables(&self.unknowns.addresses_read());
        !choices.is_empty() && variables().iter().any(|it| choices.contains(it))
    }
}
