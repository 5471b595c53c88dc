//! The attempts on one pair of functions: first those that may prove, then those that may refute.

use super::compare::Problem;
use super::promises::{self, Promised};
use super::run::{Loops, Mode, Path, Run, Trace};
use super::undef::{self, Undef};
use super::world::{COUNTER, Table, Tag, Value, World};
use super::{Comparison, Outcome, Unit};
use crate::program::{Action, Program};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Verdict};
use lockstep_ir::interpreter::{Ending, Interpreter, Settings};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain, llvm, mir};
use std::collections::BTreeSet;

/// How often a loop may run in each round of the search for a counterexample.
const BOUNDS: [usize; 4] = [2, 4, 10, 40];

pub(super) struct Pair<'c, 'm> {
    pub comparison: &'c Comparison<'m>,
    pub solver: Solver<'c>,
    pub names: [&'c str; 2],
    pub programs: [Program<'m>; 2],
}

/// What one attempt found.
enum Finding {
    /// Provided that these functions are refined too.
    Proved(Vec<String>),
    Refuted(Box<Counterexample>),
    /// Another attempt may do better.
    Open(String),
    Undecided(String),
}

impl<'m> Pair<'_, 'm> {
    /// The verdict, and the functions that a proof takes to be refined.
    pub fn decide(&self) -> (Verdict<Counterexample>, Vec<String>) {
        let mode = |loops, follows_calls| Mode { loops, follows_calls, undef: Undef::Never };
        let induction = |by_name, follows_calls| mode(Loops::Induction { by_name }, follows_calls);
        let (mut has_loops, mut has_calls, mut may_refute, mut reason) = (false, true, true, None);
        let proofs = [induction(false, true), induction(true, true), induction(false, false)];
        let searches = BOUNDS.map(|bound| mode(Loops::Bounded(bound), true));
        for (index, mode) in proofs.into_iter().chain(searches).enumerate() {
            let is_in_vain = matches!(mode.loops, Loops::Bounded(_)) && !may_refute;
            if is_in_vain || index > 0 && !if mode.follows_calls { has_loops } else { has_calls } {
                continue;
            }
            let terms = Terms::new();
            let finding = self.problem(&terms, mode, false).and_then(|problem| {
                let traces = [&problem.source, &problem.target];
                has_loops |= traces.iter().any(|trace| trace.has_loops);
                has_calls = traces.iter().any(|trace| !trace.followed.is_empty());
                let is_same = self.is_same(&problem.source);
                let [old, new] = traces;
                let is_barred = promises::bar(old, "source", new, "target").is_err();
                may_refute &= !(mode.follows_calls && (is_same || is_barred));
                if is_barred || !mode.follows_calls {
                    promises::bar(new, "target", old, "source")?;
                }
                match self.attempt(problem, mode)? {
                    Finding::Proved(functions)
                        if !is_same && self.may_be_undef().contains(&true) =>
                    {
                        Ok(self.with_undef(mode, has_loops).unwrap_or(Finding::Proved(functions)))
                    }
                    finding => Ok(finding),
                }
            });
            match finding.unwrap_or_else(Finding::Open) {
                Finding::Proved(functions) => return (Verdict::Proved, functions),
                Finding::Refuted(example) => return (Verdict::Refuted(example), Vec::new()),
                Finding::Undecided(why) => return (Verdict::Undecided(why), Vec::new()),
                Finding::Open(why) => drop(reason.get_or_insert(why)),
            }
        }
        (Verdict::Undecided(reason.unwrap_or_default()), Vec::new())
    }

    /// Whether both sides, and all that a run followed, take the same steps.
    fn is_same(&self, trace: &Trace) -> bool {
        let (layout, sides) = (self.comparison.layout, self.comparison.sides);
        let is_alike = |name: &String| match sides.map(|side| side.program(name, layout)) {
            [Ok(old), Ok(new)] => old.is_same(&new) && sides[1].is_final(name),
            _ => false,
        };
        self.programs[0].is_same(&self.programs[1])
            && BTreeSet::from_iter(&trace.followed).into_iter().all(is_alike)
    }

    /// For each leaf of the arguments. A register of MIR is never undef.
    fn may_be_undef(&self) -> Vec<bool> {
        let source = &self.programs[0];
        let Some(signature) = source.signature.filter(|_| self.comparison.has_undef_inputs) else {
            return vec![false; source.parameters.len()];
        };
        let leaves = |it: &llvm::Param| {
            let is_defined = it.attributes.noundef || it.attributes.dereferenceable > 0;
            std::iter::repeat_n(!is_defined, it.ty.leaf_count() as usize)
        };
        signature.params.iter().flat_map(leaves).collect()
    }

    /// For a pair that `mode` proved on arguments that are not undef. `None` if the proof extends.
    fn with_undef(&self, mode: Mode, has_loops: bool) -> Option<Finding> {
        let prove = |in_phis: bool| {
            let (terms, mode) = (Terms::new(), Mode { undef: Undef::AnySet { in_phis }, ..mode });
            let mut problem = self.problem(&terms, mode, false)?;
            let has_choices = !problem.goal.old_choices.is_empty();
            if has_choices && has_loops || problem.choices_steer() || problem.choices_are_stored() {
                problem = self.problem(&terms, mode, true)?;
            }
            undef::holds_for_every_set(&problem, self.solver)
        };
        let reason =
            prove(false).or_else(|why| if has_loops { prove(true) } else { Err(why) }).err()?;
        let refute = |&bound: &usize| {
            let loops = Loops::Bounded(bound);
            let (terms, mode) =
                (Terms::new(), Mode { loops, follows_calls: true, undef: Undef::Whole });
            self.problem(&terms, mode, false).and_then(|it| self.attempt(it, mode)).ok()
        };
        BOUNDS[..=usize::from(has_loops)].iter().find_map(refute).or_else(|| {
            Some(Finding::Undecided(format!(
                "it holds unless an argument is undef, and then {reason}; \
                 add `noundef`, or use --no-undef-inputs"
            )))
        })
    }

    /// The target runs first, so that nothing it sees depends on the source's choices.
    fn problem<'t>(&self, terms: &'t Terms, mode: Mode, imitates: bool) -> Outcome<Problem<'t>> {
        let mut world = World::new(terms, self.comparison.layout);
        let [source, target] = &self.programs;
        let has_poison = source.machine.is_none_or(|it| it.stage < mir::Stage::Plain);
        let argument = |&parameter: &usize| {
            let leaf = source.leaves[parameter];
            let poison =
                if has_poison { terms.variable(leaf.lanes) } else { terms.number(leaf.lanes, 0) };
            let origin = if leaf.is_pointer { world.foreign() } else { world.tag(Tag::Plain) };
            Value { val: Val { bits: terms.variable(leaf.width), poison }, origin }
        };
        let is_undef = |may_be: bool| match mode.undef {
            Undef::Whole if may_be => terms.variable(1),
            undef => terms.boolean(may_be && undef != Undef::Never),
        };
        let values = source.parameters.iter().map(argument);
        let arguments = Vec::from_iter(values.zip(self.may_be_undef().into_iter().map(is_undef)));
        // In MIR any address may be a global's, so both sides must know them all from the start.
        let globals =
            self.programs.iter().filter(|it| it.machine.is_some()).flat_map(Program::steps);
        for step in globals {
            if let Action::Global(name) = step.action {
                world.global(self.comparison.global(name, &mut Vec::new())?);
            }
        }
        let new = self.run(&mut world, 1, mode, None).function(target, &arguments)?;
        let imitated = imitates.then(|| new.choices.clone());
        let run = self.run(&mut world, 0, mode, imitated);
        let old =
            Run { target_volatiles: Some(&new.volatiles), ..run }.function(source, &arguments)?;
        let mut problem = Problem::new(world, old, new)?;
        if mode.undef == Undef::Whole {
            problem.goal.old_choices.extend(problem.source.picks.variables());
            problem.goal.new_choices.extend(problem.target.picks.variables());
        }
        let names = source.parameters.iter().map(|&it| source.names[it].clone());
        problem.are_undef = arguments.iter().map(|it| it.1).collect();
        problem.goal.inputs = names.zip(arguments.into_iter().map(|it| it.0.val)).collect();
        Ok(problem)
    }

    fn run<'r, 't>(
        &'r self,
        world: &'r mut World<'t>,
        side: usize,
        mode: Mode,
        imitated: Option<Vec<(Term, Term)>>,
    ) -> Run<'r, 't, 'm> {
        let (terms, zero) = (world.terms, world.terms.number(COUNTER, 0));
        Run {
            comparison: self.comparison,
            unit: self.comparison.sides[side],
            world,
            terms,
            mode,
            trace: Trace::default(),
            path: Path { when: Term::TRUE, events: zero, epoch: zero },
            has_poison: true,
            imitated,
            target_volatiles: None,
            promised: Promised::default(),
            doubted: Term::FALSE,
            steps: 0,
            depth: 0,
            frames: 0,
        }
    }

    fn attempt(&self, mut problem: Problem<'_>, mode: Mode) -> Outcome<Finding> {
        let is_search = matches!(mode.loops, Loops::Bounded(_));
        let is_inductive = !is_search && (problem.source.has_loops || problem.target.has_loops);
        let has_choices = !problem.goal.old_choices.is_empty();
        if !(has_choices && is_inductive || problem.choices_steer()) {
            match problem.goal.counterexample(self.solver) {
                Answer::Unknown(reason) => return Err(reason),
                Answer::Satisfiable(_) if is_inductive || !mode.follows_calls => {
                    return Err(NO_INDUCTION.into());
                }
                Answer::Satisfiable(model) => return self.refute(&mut problem, model),
                Answer::Unsatisfiable
                    if !is_search
                        && (!problem.choices_are_stored()
                            || problem.holds_for_every_byte(self.solver)) =>
                {
                    return self.conclude(&problem);
                }
                Answer::Unsatisfiable => {}
            }
        }
        if is_search {
            return Err(NO_INDUCTION.into());
        }
        let terms = Terms::new();
        let problem = self.problem(&terms, mode, true)?;
        match problem.goal.counterexample(self.solver) {
            Answer::Unsatisfiable => self.conclude(&problem),
            Answer::Unknown(reason) => Err(reason),
            Answer::Satisfiable(_) if is_inductive => Err(NO_INDUCTION.into()),
            Answer::Satisfiable(_) => {
                Err("no match was found for the source's arbitrary choices".into())
            }
        }
    }

    /// There is no counterexample within the model. It remains that no run leaves the model.
    fn conclude(&self, problem: &Problem<'_>) -> Outcome<Finding> {
        let (source, target) = (&problem.source, &problem.target);
        if let Some(reason) = problem.reachable(self.solver, &problem.doubts) {
            return Err(reason);
        }
        promises::bar(target, "target", source, "source")?;
        self.comparison.require_same_requests(&self.programs)?;
        let source_has = |place: usize, marker: &llvm::Marker| {
            let markers = self.programs[0].signature.and_then(|it| it.all_markers().nth(place));
            markers.is_some_and(|all| all.iter().any(|it| it == marker))
        };
        let breaches = target.breaches.iter();
        let breaches =
            breaches.filter(|it| !it.excused_at.is_some_and(|at| source_has(at, &it.marker)));
        let breaches = breaches.map(|it| (it.when, promises::unproved(&it.marker)));
        let provisos = Vec::from_iter(breaches.chain(problem.provisos.iter().cloned()));
        if let Some(reason) = problem.reachable(self.solver, &provisos) {
            return Err(reason);
        }
        Ok(Finding::Proved([&problem.source.relies_on[..], &problem.target.relies_on].concat()))
    }

    fn refute(&self, problem: &mut Problem<'_>, model: Model) -> Outcome<Finding> {
        promises::bar(&problem.source, "source", &problem.target, "target")?;
        let may_call =
            |it: &Trace| !it.relies_on.is_empty() && it.events.iter().any(|it| it.kind == "call");
        if may_call(&problem.source) || may_call(&problem.target) {
            return Err("a counterexample rests on a call that was not followed".into());
        }
        let model = problem.realize(self.solver, model)?;
        let terms = problem.world.terms;
        let holds = |&it: &Term| terms.evaluate(it, &model).is_one();
        let are_undef = Vec::from_iter(problem.are_undef.iter().map(holds));
        let has_undef = are_undef.contains(&true);
        let is_denied = !has_undef && self.interpreter_denies(problem, &model);
        problem.describe(&model);
        let example = problem.goal.explain(&model).filter(|_| !is_denied);
        let mut example = example.ok_or("a counterexample did not survive replay")?;
        for (input, is_undef) in example.inputs.iter_mut().zip(are_undef) {
            if is_undef && input.value != "poison" {
                input.value = "undef".into();
            }
        }
        if has_undef {
            // What is computed from undef has no one value to show.
            (example.old_values, example.new_values) = (Vec::new(), Vec::new());
        }
        Ok(Finding::Refuted(Box::new(example)))
    }

    /// Whether the interpreter, where it can make the same run, sees both sides return the same.
    fn interpreter_denies(&self, problem: &Problem<'_>, model: &Model) -> bool {
        let (terms, inputs) = (problem.world.terms, &problem.goal.inputs);
        let has_surroundings = problem.world.tables.keys().any(|&table| table != Table::Provenance)
            || [&problem.source, &problem.target]
                .iter()
                .any(|it| it.events.len() > 1 || !it.choices.is_empty());
        if has_surroundings
            || inputs.iter().any(|(_, it)| !terms.evaluate(it.poison, model).is_zero())
        {
            return false;
        }
        let arguments: Vec<Bits> =
            inputs.iter().map(|(_, it)| terms.evaluate(it.bits, model)).collect();
        let result = |unit: Unit<'_>, name: &str| {
            let id =
                unit.module.function_named(name).filter(|_| unit.machine_functions.is_empty())?;
            let params = &unit.module.functions[id].signature.params;
            params.iter().all(|it| matches!(it.ty, llvm::Type::Int(_))).then_some(())?;
            let mut interpreter = Interpreter::new(unit.module, self.comparison.layout);
            let Ending::Returned(leaves) =
                interpreter.run(id, &arguments, Settings::default(), None).ok()?.ending
            else {
                return None;
            };
            leaves.iter().map(|leaf| leaf.exact().cloned()).collect::<Option<Vec<Bits>>>()
        };
        let [old, new] = [0, 1].map(|side| result(self.comparison.sides[side], self.names[side]));
        old.is_some() && old == new
    }
}

const NO_INDUCTION: &str =
    "the loops were not shown to keep step, and a bounded search found no difference";
