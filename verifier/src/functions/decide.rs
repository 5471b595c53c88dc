//! The attempts on one pair of functions: first those that may prove, then those that may refute.

use super::compare::Problem;
use super::program::{Action, Program};
use super::run::{Loops, Mode, Path, Run, Trace};
use super::world::{COUNTER, Table, Tag, Value, World};
use super::{Comparison, Outcome, Unit};
use crate::solver::{Answer, Solver};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Verdict};
use lockstep_ir::interpreter::{Ending, Interpreter, Settings};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, llvm, mir};
use std::sync::Arc;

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
    Open(String),
}

impl<'m> Pair<'_, 'm> {
    /// The verdict, and the functions that a proof takes to be refined.
    pub fn decide(&self) -> (Verdict<Counterexample>, Vec<String>) {
        let induction =
            |by_name, follows_calls| Mode { loops: Loops::Induction { by_name }, follows_calls };
        let (mut has_loops, mut has_calls, mut reason) = (false, true, None);
        let proofs = [induction(false, true), induction(true, true), induction(false, false)];
        let searches =
            BOUNDS.map(|bound| Mode { loops: Loops::Bounded(bound), follows_calls: true });
        for (index, mode) in proofs.into_iter().chain(searches).enumerate() {
            if index > 0 && !if mode.follows_calls { has_loops } else { has_calls } {
                continue;
            }
            let terms = Terms::new();
            let finding = self.problem(&terms, mode, false).and_then(|problem| {
                let traces = [&problem.source, &problem.target];
                has_loops |= traces.iter().any(|trace| trace.has_loops);
                has_calls = traces.iter().any(|trace| trace.has_followed);
                self.attempt(problem, mode)
            });
            match finding.unwrap_or_else(Finding::Open) {
                Finding::Proved(functions) => return (Verdict::Proved, functions),
                Finding::Refuted(example) => return (Verdict::Refuted(example), Vec::new()),
                Finding::Open(why) => drop(reason.get_or_insert(why)),
            }
        }
        (Verdict::Undecided(reason.unwrap_or_default()), Vec::new())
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
        let arguments: Vec<Value> = source.parameters.iter().map(argument).collect();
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
        let old = self.run(&mut world, 0, mode, imitated).function(source, &arguments)?;
        let mut problem = Problem::new(world, old, new)?;
        let names = source.parameters.iter().map(|&it| source.names[it].clone());
        problem.goal.inputs = names.zip(arguments.into_iter().map(|it| it.val)).collect();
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
                Answer::Unsatisfiable if !is_search && !problem.choices_are_stored() => {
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
        if let Some(reason) = problem.reachable_doubt(self.solver) {
            return Err(reason);
        }
        if let Some(promise) = open_promise(&problem.target) {
            return Err(format!("the target has {promise}, which is not modelled"));
        }
        let is_demand = |it: &&Arc<str>| llvm::Function::DEMANDS.contains(&&***it);
        if let Some(demand) = problem.source.unmodelled.iter().find(is_demand) {
            return Err(format!("the source has `{demand}`, which is not modelled"));
        }
        Ok(Finding::Proved([&problem.source.relies_on[..], &problem.target.relies_on].concat()))
    }

    fn refute(&self, problem: &mut Problem<'_>, model: Model) -> Outcome<Finding> {
        if let Some(promise) = open_promise(&problem.source) {
            return Err(format!("the source has {promise}, which is not modelled"));
        }
        let may_call =
            |it: &Trace| !it.relies_on.is_empty() && it.events.iter().any(|it| it.kind == "call");
        if may_call(&problem.source) || may_call(&problem.target) {
            return Err("a counterexample rests on a call that was not followed".into());
        }
        let model = problem.realize(self.solver, model)?;
        let is_denied = self.interpreter_denies(problem, &model);
        problem.describe(&model);
        let example = problem.goal.explain(&model).filter(|_| !is_denied);
        Ok(Finding::Refuted(Box::new(example.ok_or("a counterexample did not survive replay")?)))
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

/// A promise that is not modelled, and that the function does something to break.
fn open_promise(trace: &Trace) -> Option<String> {
    let calls =
        trace.events.iter().any(|event| event.kind != "return" && !event.kind.starts_with("loop"));
    let matters = |promise: &str| match promise {
        "nofree" | "norecurse" | "nocallback" | "tail" => calls,
        "willreturn" | "mustprogress" => calls || trace.has_loops,
        "memory"
        | "readnone"
        | "readonly"
        | "writeonly"
        | "argmemonly"
        | "inaccessiblememonly"
        | "inaccessiblemem_or_argmemonly" => calls || trace.has_outside_accesses,
        "!tbaa" | "!tbaa.struct" | "!noalias" | "!alias.scope" => calls || trace.has_accesses,
        _ => true,
    };
    trace.unmodelled.iter().find(|promise| matters(promise)).map(|promise| format!("`{promise}`"))
}
