//! Takes one rule through its widths, and through its constants where they must be known.
//!
//! Once a proof has failed, the widths that are left are only searched.

use super::constants::{self, Pins};
use super::instance::{Instance, origin, uses_in_pattern, world};
use super::obligations::Obligations;
use super::plan::{Plan, Task};
use super::sampling::Sampler;
use super::typing::{self, Typing, instructions, label};
use super::{NO_REPLAY, Proof, Tally, WrongRule, all_widths, flags, is_usual, product, shadow};
use crate::Verdict;
use crate::prover::{Unknowns, Value, World};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use lockstep_codegen::rules::{Guard, NodeId, Phase, Rule};
use lockstep_ir::mir::Opcode;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Shape};

/// `None` if the rule cannot fire in the case at hand.
type Outcome = Option<Verdict<WrongRule>>;

/// How many values of its constants may be proved one by one at one choice of widths.
const MAX_VALUES: usize = 1024;
/// The same where no proof is expected.
const FEW_VALUES: usize = 64;
/// How often a search may ask the solver and learn nothing.
const PATIENCE: u32 = 48;

/// The input on which a rule was refuted.
pub(super) struct Witness {
    pub typing: Typing,
    /// For each node of the pattern that has one, its value.
    pub values: Vec<Option<Val<Bits>>>,
}

pub(super) fn prove(
    solver: Solver<'_>,
    rule: &Rule,
    earlier: &[&Rule],
    only: &[u32],
) -> (Proof, Option<Witness>) {
    let (mut proof, mut witness) = prove_as_written(solver, rule, earlier, only);
    let (variants, is_complete) = flags::variants(rule);
    for variant in variants {
        if matches!(proof.verdict, Verdict::Refuted(_)) {
            break;
        }
        let (other, example) = prove_as_written(solver, &variant, &[], only);
        proof.all_widths &= other.all_widths;
        proof.widths = &proof.widths & &other.widths;
        if other.verdict != Verdict::Proved {
            (proof, witness) = (other, example);
        }
    }
    if !is_complete && proof.verdict == Verdict::Proved {
        proof = Proof::none(
            "the instructions that it keeps may have too many flags that it does not list",
        );
    }
    (proof, witness)
}

fn prove_as_written(
    solver: Solver<'_>,
    rule: &Rule,
    earlier: &[&Rule],
    only: &[u32],
) -> (Proof, Option<Witness>) {
    let plan = if only.is_empty() { Plan::new(rule) } else { Plan::at(rule, only) };
    let free = typing::free_widths(rule);
    let mut search = Search::new(solver, rule);
    let mut tally = Tally::new(typing::width_names(rule), rule.per_use);
    if plan.typings.is_empty() && !only.is_empty() {
        return (tally.nothing_asked(), None);
    }
    for (typing, task) in &plan.typings {
        let (width, combination) = (typing.leading_width(rule), typing.combination(&free));
        let is_worth_solving =
            tally.is_proved() || !only.is_empty() || combination.iter().all(|&it| is_usual(it));
        if tally.is_refuted() {
            tally.skip(*task, width, combination);
        } else if *task == Task::Prove && is_worth_solving && search.patience > 0 {
            if let Some(verdict) = search.case(typing, &Pins::new(), search.most_values) {
                tally.record(width, combination, verdict);
            }
            if let Some(description) = search.sampled.take() {
                tally.note_samples(width, description);
            }
            if !tally.is_proved() {
                (search.solver, search.most_values) = (solver.quick(), FEW_VALUES);
            }
        } else {
            tally.searched(*task, width, combination, search.sample(typing));
        }
    }
    let holds_always =
        only.is_empty() && !tally.is_refuted() && search.all_widths(solver, &mut tally);
    let never = "it can never fire: no constants meet its guards and types at any width tried";
    let obstacle = obstacle(rule).or((!search.fires && tally.is_proved()).then_some(never));
    let mut proof = tally.into_proof(plan.is_selection, obstacle);
    proof.all_widths = holds_always && obstacle.is_none() && search.fires && !proof.per_use;
    if proof.all_widths {
        proof.verdict = Verdict::Proved;
    }
    if obstacle.is_none() {
        let proved = plan.typings.iter().filter(|(_, task)| *task == Task::Prove);
        let typings = Vec::from_iter(proved.map(|(typing, _)| typing));
        let first = earlier.iter().find(|it| shadow::hides(solver, it, rule, &typings));
        proof.shadowed_by = first.map(|rule| rule.name.clone());
    }
    (proof, search.witness)
}

/// What keeps the rule from ever firing, whatever its widths and constants.
fn obstacle(rule: &Rule) -> Option<&'static str> {
    let has_one_use = |value| {
        let is_same = |other| origin(rule, other) == origin(rule, value);
        rule.guards.iter().any(|it| matches!(*it, Guard::OneUse(other) if is_same(other)))
    };
    let overused = |guard: &Guard| match *guard {
        Guard::OneUse(value) => uses_in_pattern(rule, value) > 1,
        Guard::Unused(value) => uses_in_pattern(rule, value) > 0 || has_one_use(value),
        _ => false,
    };
    let needs_flags = instructions(rule).any(|(id, it)| id <= rule.root && !it.flags.is_empty());
    let is_artifact = matches!(rule.root_inst().opcode, Opcode::Op(op) if matches!(
        op.shape(),
        Shape::Extend | Shape::Truncate | Shape::Merge | Shape::Unmerge | Shape::Bitcast
    ));
    if rule.guards.iter().any(overused) {
        Some("it can never fire: its pattern uses a value more often than a guard allows")
    } else if rule.phase == Phase::Artifact && !is_artifact {
        Some("it can never fire: its section is for extensions, truncations, bitcasts and merges")
    } else {
        (rule.phase.is_plain() && needs_flags)
            .then_some("it can never fire: instructions have no flags by the time it runs")
    }
}

struct Search<'a> {
    solver: Solver<'a>,
    rule: &'a Rule,
    sampler: Sampler,
    /// The constants that must be known for the rule to be put as a formula.
    required: Vec<NodeId>,
    /// Those that a search gives numbers to first.
    drawn: Vec<NodeId>,
    most_values: usize,
    patience: u32,
    /// Whether it may fire in some case so far.
    fires: bool,
    /// The samples that stood in for constants at the widths in hand.
    sampled: Option<String>,
    witness: Option<Witness>,
}

impl<'a> Search<'a> {
    fn new(solver: Solver<'a>, rule: &'a Rule) -> Search<'a> {
        let (solver, most_values) =
            if rule.per_use { (solver.quick(), FEW_VALUES) } else { (solver, MAX_VALUES) };
        Search {
            solver,
            rule,
            sampler: Sampler::new(constants::numbers(rule)),
            required: constants::required(rule),
            drawn: constants::drawn(rule),
            most_values,
            patience: PATIENCE,
            fires: false,
            sampled: None,
            witness: None,
        }
    }

    /// Whether one proof covers every width. If it points at widths instead, those are tried.
    fn all_widths(&mut self, solver: Solver<'a>, tally: &mut Tally) -> bool {
        let rule = self.rule;
        let widths = match all_widths::decide(solver, rule) {
            all_widths::Answer::Suspect(widths) => widths,
            answer => return matches!(answer, all_widths::Answer::Holds),
        };
        for &truth in typing::truth_widths(rule) {
            let typing = Typing::new(rule, typing::targets(rule)[0], &widths, truth);
            let has_values = widths.iter().all(|&(width, _)| typing.resolve(rule, width).is_some());
            self.solver = solver.quick();
            if has_values
                && typing.is_possible(rule)
                && let Some(wrong @ Verdict::Refuted(_)) =
                    self.case(&typing, &Pins::new(), FEW_VALUES)
            {
                let combination = typing.combination(&typing::free_widths(rule));
                tally.record(typing.leading_width(rule), combination, wrong);
                self.fires = true;
                break;
            }
        }
        false
    }

    /// Decides the rule for all constants but the `pins`, in at most about `most` cases.
    fn case(&mut self, typing: &Typing, pins: &Pins, most: usize) -> Outcome {
        let mut open = self.required.clone();
        open.retain(|node| pins.iter().all(|(pinned, _)| pinned != node));
        let Some(&first) = open.first() else { return self.decide(typing, pins, most) };
        match constants::allowed(self.solver, self.rule, typing, pins, first, most) {
            Some(values) => self.each(typing, pins, first, values, most),
            None => {
                let name = label(self.rule, first);
                let why = format!("{name} must be known, and may have too many values to try");
                self.try_family(typing, pins, &open, why.into())
            }
        }
    }

    /// `values` are all that the constant can have.
    fn each(
        &mut self,
        typing: &Typing,
        pins: &Pins,
        constant: NodeId,
        values: Vec<Bits>,
        most: usize,
    ) -> Outcome {
        let (mut outcome, most) = (None, most / values.len().max(1));
        for value in values {
            match self.case(typing, &[&pins[..], &[(constant, value)]].concat(), most) {
                None => {}
                Some(Verdict::Proved) => outcome = Some(Verdict::Proved),
                failure => return failure,
            }
        }
        outcome
    }

    /// Samples of the `open` constants may refute the rule. Otherwise it is undecided, for `why`.
    fn try_family(
        &mut self,
        typing: &Typing,
        pins: &Pins,
        open: &[NodeId],
        why: crate::Reason,
    ) -> Outcome {
        let (rule, solver) = (self.rule, self.solver);
        self.solver = solver.quick();
        let lists = constants::family(rule, typing, open);
        let refuted = product(&lists).find_map(|more| {
            let pins = [pins.clone(), more].concat();
            let outcome = (self.patience > 0).then(|| self.decide(typing, &pins, 0))?;
            outcome.filter(|verdict| matches!(verdict, Verdict::Refuted(_)))
        });
        (self.solver, self.sampled) = (solver, Some(constants::describe_family(rule, open)));
        refuted
            .or_else(|| self.sample(typing).map(Verdict::Refuted))
            .or(Some(Verdict::Undecided(why)))
    }

    /// As [`Search::case`], once the required constants are pinned. With `most` zero it asks once.
    fn decide(&mut self, typing: &Typing, pins: &Pins, most: usize) -> Outcome {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &world((terms, unknowns), self.solver, typing);
        let mut instance = self.instance(typing, pins, world)?;
        let mut goal = Obligations::new(&mut instance).filter(|it| it.fires != Term::FALSE)?;
        if !self.fires && self.solver.satisfy(terms, goal.fires) == Answer::Unsatisfiable {
            return None;
        }
        self.fires = true;
        let checks = goal.refinement.open_checks();
        if checks.is_empty() {
            return Some(Verdict::Proved);
        }
        let unknown = instance.unknown_constants();
        let hard = constants::hard(terms, &checks, &unknown);
        if let (&[(node, constant)], 1..) = (&hard[..], most)
            && let Some(values) = constants::only_special(self.solver, &instance, constant)
        {
            return self.each(typing, pins, node, values, most);
        }
        let why = match goal.refinement.counterexample(self.solver) {
            Answer::Unsatisfiable => return Some(Verdict::Proved),
            Answer::Satisfiable(model) => {
                return Some(self.refute(typing, pins, world, &mut goal, model));
            }
            Answer::Unknown(why) => why,
        };
        self.patience = self.patience.saturating_sub(1);
        let open = if hard.is_empty() { unknown } else { hard };
        let open = Vec::from_iter(open.into_iter().map(|(node, _)| node));
        let (Some(&first), 1..) = (open.first(), most) else {
            return Some(Verdict::Undecided(why));
        };
        match constants::allowed(self.solver, self.rule, typing, pins, first, most) {
            Some(values) if self.patience > 0 => self.each(typing, pins, first, values, most),
            _ => self.try_family(typing, pins, &open, why),
        }
    }

    /// Looks for a counterexample with plain numbers.
    fn sample(&mut self, typing: &Typing) -> Option<Box<WrongRule>> {
        let (draws, rounds) = if self.rule.builtin { (1, 8) } else { (4, 64) };
        for _ in 0..if self.drawn.is_empty() { 1 } else { draws } {
            let pins = constants::draw(&mut self.sampler, self.rule, typing, &self.drawn)?;
            let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
            let world = &world((terms, unknowns), self.solver, typing);
            let instance = self.instance(typing, &pins, world);
            let Some(mut goal) = instance.and_then(|mut it| Obligations::new(&mut it)) else {
                continue;
            };
            let Some(model) = self.sampler.falsify(terms, &goal.refinement, rounds) else {
                continue;
            };
            let (solver, quick) = (self.solver, self.solver.quick());
            self.solver = quick;
            let model = match &goal.refinement.old_choices[..] {
                [] => Some(model),
                _ if self.patience == 0 => None,
                _ => match goal.refinement.counterexample(quick) {
                    Answer::Satisfiable(firm) => Some(firm),
                    _ => None,
                },
            };
            let verdict = model.map(|it| self.refute(typing, &pins, world, &mut goal, it));
            self.solver = solver;
            if let Some(Verdict::Refuted(wrong)) = verdict {
                return Some(wrong);
            }
            self.patience = self.patience.saturating_sub(1);
        }
        None
    }

    fn instance<'t>(
        &self,
        typing: &'t Typing,
        pins: &Pins,
        world: &'t World<'t>,
    ) -> Option<Instance<'t>>
    where
        'a: 't,
    {
        let terms = world.terms;
        let given: Vec<_> = pins.iter().map(|(at, it)| (*at, terms.constant(it.clone()))).collect();
        Instance::build(self.rule, typing, &given, world)
    }

    fn refute(
        &mut self,
        typing: &Typing,
        pins: &Pins,
        found_in: &World<'_>,
        goal: &mut Obligations<'_>,
        mut model: Model,
    ) -> Verdict<WrongRule> {
        if let Some(Guard::Licence(flag)) =
            self.rule.guards.iter().find(|it| matches!(it, Guard::Licence(_)))
        {
            self.patience = 0;
            let flag = format!("it does not hold exactly, and what `{flag}` allows");
            return Verdict::Undecided(crate::Reason::Unmodelled(flag.into()));
        }
        if !goal.doubtful_choices.is_empty() {
            goal.refinement.old_choices.append(&mut goal.doubtful_choices);
            let Answer::Satisfiable(firm) = goal.refinement.counterexample(self.solver) else {
                return Verdict::open(
                    "it moves an arbitrary choice, maybe into a loop, or makes it anew at each use",
                );
            };
            model = firm;
        }
        let model = goal.refinement.shrink(self.solver, model);
        let (numbers, pinned) = (&Terms::new(), &found_in.unknowns.pin(found_in.terms, &model));
        let world = &world((numbers, pinned), self.solver, typing);
        let mut instance = self.instance(typing, pins, world);
        let replay = instance.as_mut().and_then(Obligations::new);
        let Some(counterexample) = replay.and_then(|it| it.refinement.replay(self.solver)) else {
            return Verdict::open(NO_REPLAY);
        };
        let value = |results: &Option<Vec<Value>>| {
            let Val { bits, poison } = *results.as_ref()?.first()?;
            let [bits, poison] = [bits, poison].map(|it| numbers.evaluate(it, &Model::default()));
            Some(Val { bits, poison })
        };
        let values = instance.iter().flat_map(|it| &it.results[..=self.rule.root]).map(value);
        self.witness = Some(Witness { typing: typing.clone(), values: values.collect() });
        let is_specific = self.rule.family.is_some() || typing::targets(self.rule).len() > 1;
        let target = is_specific.then(|| typing.target.name());
        let widths = typing.describe(self.rule);
        Verdict::Refuted(Box::new(WrongRule { target, widths, counterexample }))
    }
}
