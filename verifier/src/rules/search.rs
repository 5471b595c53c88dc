//! Takes one rule through its widths, and through its constants where they must be known.

use super::family::{self, Choices, Pins};
use super::instance::{Instance, uses_in_pattern};
use super::obligations::Obligations;
use super::typing::{self, Typing, instructions};
use super::{NO_REPLAY, Proof, Tally, WrongRule, product, shadow};
use crate::Verdict;
use crate::solver::{Answer, Solver};
use crate::symbolic::Supply;
use crate::term::{Model, Term, Terms};
use lockstep_codegen::rules::{Guard, NodeId, Rule};
use lockstep_ir::MAX_WIDTH;

/// `None` if the rule cannot fire in the case at hand.
type Outcome = Option<Verdict<WrongRule>>;

pub(super) fn prove(solver: Solver<'_>, rule: &Rule, earlier: &[Rule]) -> Proof {
    let mut candidates = typing::candidate_widths(rule);
    let mut typings = typing::typings(rule, &candidates);
    if typings.is_empty() && typing::free_widths(rule).len() == 1 {
        typings = typing::typings(rule, &Vec::from_iter(1..=MAX_WIDTH));
        typings.truncate(candidates.len());
    }
    let mut search = Search::new(solver, rule);
    let failed = search.run(&typings);
    // A width between two of the usual ones may fail too.
    if let (Some(typing), &[only]) = (failed, &typing::free_widths(rule)[..]) {
        candidates = (1..typing.widths[only]).filter(|bits| !candidates.contains(bits)).collect();
        let mut between = Search::new(solver, rule);
        if !rule.phase.is_plain() && between.run(&typing::typings(rule, &candidates)).is_some() {
            search.tally.wrong = between.tally.wrong;
        }
    }
    let mut proof = search.tally.into_proof(typing::is_selection(rule));
    let obstacle = obstacle(rule).or((!search.fires).then_some(match proof.family {
        Some(_) => "it fires for none of the constants that were tried",
        None => "it can never fire: no constants meet its guards and types at any width tried",
    }));
    match obstacle {
        Some(reason) if proof.verdict == Verdict::Proved => {
            (proof.verdict, proof.combinations) = (Verdict::Undecided(reason.into()), 0);
            proof.widths.clear();
        }
        Some(_) => {}
        None => {
            let first = earlier.iter().find(|it| shadow::hides(solver, it, rule, &typings));
            proof.shadowed_by = first.map(|rule| rule.name.clone());
        }
    }
    proof
}

/// What keeps the rule from ever firing, whatever its widths and constants.
fn obstacle(rule: &Rule) -> Option<&'static str> {
    let overused = |guard: &Guard| match *guard {
        Guard::OneUse(value) => uses_in_pattern(rule, value) > 1,
        Guard::Unused(value) => uses_in_pattern(rule, value) > 0,
        _ => false,
    };
    let needs_flags = instructions(rule).any(|(id, it)| id <= rule.root && !it.flags.is_empty());
    if rule.guards.iter().any(overused) {
        Some("it can never fire: its pattern uses a value more often than a guard allows")
    } else {
        (rule.phase.is_plain() && needs_flags)
            .then_some("it can never fire: instructions have no flags by the time it runs")
    }
}

struct Search<'a> {
    solver: Solver<'a>,
    rule: &'a Rule,
    tally: Tally,
    /// Whether it may fire in some case so far.
    fires: bool,
    /// The width from which the solver could not manage unknown constants.
    too_wide: u32,
}

impl<'a> Search<'a> {
    fn new(solver: Solver<'a>, rule: &'a Rule) -> Search<'a> {
        Search { solver, rule, tally: Tally::default(), fires: false, too_wide: u32::MAX }
    }

    /// Gives the typing at which the rule is wrong, if there is one.
    fn run<'t>(&mut self, typings: &'t [Typing]) -> Option<&'t Typing> {
        let last = typings.iter().find(|typing| {
            let choices = Choices::required(self.rule, typing);
            if let Some(verdict) = self.each(typing, &Pins::new(), &choices) {
                self.tally.record(typing.leading_width(self.rule), verdict);
            }
            self.tally.is_finished()
        });
        last.filter(|_| self.tally.wrong.is_some())
    }

    fn each(&mut self, typing: &Typing, pins: &Pins, choices: &Choices) -> Outcome {
        let mut outcome = None;
        for more in product(&choices.lists) {
            match self.decide(typing, &[pins.clone(), more].concat()) {
                None => {}
                Some(Verdict::Proved) => outcome = Some(Verdict::Proved),
                failure => return failure,
            }
        }
        if !choices.restricted.is_empty() && (outcome.is_some() || !self.fires) {
            self.tally.restrict(typing.leading_width(self.rule), || choices.describe(self.rule));
        }
        outcome
    }

    fn decide(&mut self, typing: &Typing, pins: &Pins) -> Outcome {
        let (terms, supply) = (&Terms::new(), &Supply::default());
        let mut instance = self.instance(typing, pins, terms, supply)?;
        let mut goal = Obligations::new(&mut instance).filter(|it| it.fires != Term::FALSE)?;
        if !self.fires && self.solver.satisfy(terms, goal.fires) == Answer::Unsatisfiable {
            return None;
        }
        self.fires = true;
        let (checks, mut unknown) = (goal.refinement.open_checks(), instance.unknown_constants());
        let hard = family::hard_constants(terms, &checks, &unknown);
        if let Some(all) = self.enumerate(&instance, &hard) {
            return self.each(typing, pins, &all);
        }
        if !hard.is_empty() {
            unknown = hard;
        }
        let unknown: Vec<_> = unknown.iter().map(|&(node, it)| (node, terms.width(it))).collect();
        let widest = unknown.iter().map(|&(_, width)| width).max().unwrap_or(0);
        if widest < self.too_wide || checks.is_empty() {
            match goal.refinement.counterexample(self.solver) {
                Answer::Unsatisfiable => return Some(Verdict::Proved),
                Answer::Satisfiable(model) => {
                    return Some(self.refute(typing, pins, (terms, supply), &mut goal, model));
                }
                Answer::Unknown(why) if unknown.is_empty() => return Some(Verdict::Undecided(why)),
                Answer::Unknown(_) => self.too_wide = widest,
            }
        }
        let none =
            || Verdict::Undecided("the solver gave up, and no listed constant applies".into());
        Some(self.each(typing, pins, &Choices::family(self.rule, &unknown)).unwrap_or_else(none))
    }

    fn instance<'t>(
        &self,
        typing: &'t Typing,
        pins: &Pins,
        terms: &'t Terms,
        supply: &'t Supply,
    ) -> Option<Instance<'t>>
    where
        'a: 't,
    {
        let given: Vec<_> = pins.iter().map(|(at, it)| (*at, terms.constant(it.clone()))).collect();
        Instance::build(self.rule, typing, &given, terms, supply)
    }

    /// Every value that the guards allow the one hard constant, if they are shown to allow few.
    fn enumerate(&self, instance: &Instance<'_>, hard: &[(NodeId, Term)]) -> Option<Choices> {
        let (terms, &[(node, constant)]) = (instance.terms, hard) else { return None };
        let mut own = instance.conditions.clone();
        own.retain(|&condition| terms.variables(&[condition]) == [constant]);
        let allowed = Some(terms.all(own)).filter(|&allowed| allowed != Term::TRUE)?;
        let (formula, _) = terms.formula(allowed);
        let mut values = family::special_values(terms.width(constant));
        values.retain(|value| formula.evaluate(std::slice::from_ref(value)).is_one());
        values.sort_by_cached_key(|value| value.to_big());
        let is = |value: &lockstep_ir::Bits| terms.equal(constant, terms.constant(value.clone()));
        let other = terms.and(allowed, terms.not(terms.any(values.iter().map(is))));
        let lists = vec![values.into_iter().map(|value| (node, value)).collect()];
        (self.solver.satisfy(terms, other) == Answer::Unsatisfiable)
            .then_some(Choices { lists, restricted: Vec::new() })
    }

    fn refute(
        &self,
        typing: &Typing,
        pins: &Pins,
        (terms, supply): (&Terms, &Supply),
        goal: &mut Obligations<'_>,
        mut model: Model,
    ) -> Verdict<WrongRule> {
        if !goal.doubtful_choices.is_empty() {
            goal.refinement.old_choices.append(&mut goal.doubtful_choices);
            let Answer::Satisfiable(firm) = goal.refinement.counterexample(self.solver) else {
                return Verdict::Undecided(
                    "it moves an arbitrary choice, maybe into a loop".into(),
                );
            };
            model = firm;
        }
        let model = goal.refinement.shrink(self.solver, model);
        let (numbers, replay) = (Terms::new(), supply.replay(terms, &model));
        let instance = self.instance(typing, pins, &numbers, &replay);
        let Some(counterexample) = instance
            .and_then(|mut it| Obligations::new(&mut it)?.refinement.explain(&Model::default()))
        else {
            return Verdict::Undecided(NO_REPLAY.into());
        };
        let is_specific = self.rule.family.is_some() || typing::targets(self.rule).len() > 1;
        let target = is_specific.then(|| typing.target.name());
        let widths = typing.describe(self.rule);
        Verdict::Refuted(Box::new(WrongRule { target, widths, counterexample }))
    }
}
