//! Runs a reproducer in the interpreter, for its values and to keep undefined behaviour out.
//!
//! A reproducer with run lines is judged on those. One without is judged on generated arguments: a
//! function that had a run free of undefined behaviour must still have one.

use super::Reproducer;
use super::numbers::Scalars;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Ending, Interpreter, Scalar, SetAside, Settings, pack};
use lockstep_ir::llvm::{DataLayout, FuncId, InstId, RunLine};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const FIRST_FUEL: u64 = 20_000_000;
/// The fuel of a generated run, and what a candidate gets beyond the needs of its parent.
const SPARE_FUEL: u64 = 2000;
const GENERATED_RUNS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Definedness {
    Undefined,
    Unknown,
    Finished,
}

#[derive(Default)]
pub(super) struct Observation {
    /// For each instruction that ran, its first and last results. What is not exact is left out, or
    /// is zero if it is one of several.
    values: FxHashMap<(FuncId, InstId), [Scalars; 2]>,
    /// By function.
    definedness: BTreeMap<String, Definedness>,
    /// By run line.
    results: Vec<Option<Bits>>,
    work: u64,
}

impl Observation {
    pub fn of(
        reproducer: &Reproducer,
        layout: DataLayout,
        parent: Option<&Observation>,
    ) -> Observation {
        let mut seen = Observation::default();
        let module = &reproducer.module;
        let mut interpreter = Interpreter::new(module, layout);
        let fuel = parent.map_or(FIRST_FUEL, |parent| 4 * parent.work + SPARE_FUEL);
        for run in &reproducer.runs {
            let id = module.function_named(&run.function).expect("a run's function is defined");
            let ending = seen.watch(&mut interpreter, id, run, fuel);
            seen.results.push(match ending {
                Some(Ending::Returned(leaves)) if !leaves.is_empty() => {
                    let exact: Option<Vec<_>> =
                        leaves.iter().map(|it| it.exact().cloned()).collect();
                    let ty = &module.functions[id].signature.result.ty;
                    exact.map(|leaves| pack(ty, &mut leaves.into_iter(), layout))
                }
                _ => None,
            });
        }
        for (id, _) in reproducer.bodies().filter(|_| reproducer.runs.is_empty()) {
            let settings = Settings { fuel: SPARE_FUEL, ..Settings::default() };
            let is_defined = interpreter.arguments(id, 0, GENERATED_RUNS).iter().any(|arguments| {
                !matches!(
                    interpreter.run(id, arguments, settings, None),
                    Err(SetAside::Undefined(_))
                )
            });
            let definedness =
                if is_defined { Definedness::Unknown } else { Definedness::Undefined };
            seen.definedness.insert(module.functions[id].symbol.name.to_string(), definedness);
        }
        seen
    }

    fn watch(
        &mut self,
        interpreter: &mut Interpreter<'_>,
        id: FuncId,
        run: &RunLine,
        fuel: u64,
    ) -> Option<Ending> {
        let mut steps = 0;
        let mut observer = |function, inst, leaves: &[Scalar]| {
            let known = |it: &Scalar| {
                it.exact().cloned().or((leaves.len() > 1).then(|| Bits::zero(it.width())))
            };
            let value: Scalars = leaves.iter().filter_map(known).collect();
            let entry = self.values.entry((function, inst));
            let [_, last] = entry.or_insert_with(|| [value.clone(), Scalars::new()]);
            (*last, steps) = (value, steps + 1);
        };
        let settings = Settings { fuel, ..Settings::default() };
        let outcome = interpreter.run(id, &run.arguments, settings, Some(&mut observer));
        let definedness = match &outcome {
            Ok(_) => Definedness::Finished,
            Err(SetAside::Undefined(_) | SetAside::Limit(_)) => Definedness::Undefined,
            Err(_) => Definedness::Unknown,
        };
        let worst = self.definedness.entry(run.function.clone()).or_insert(definedness);
        *worst = definedness.min(*worst);
        self.work = self.work.max(outcome.as_ref().map_or(0, |outcome| outcome.work).max(steps));
        self.work = self.work.min(FIRST_FUEL);
        outcome.ok().map(|outcome| outcome.ending)
    }

    pub fn is_as_defined_as(&self, parent: &Observation) -> bool {
        // Generated runs never count as finished, so they are held to the lower mark.
        let most =
            if self.results.is_empty() { Definedness::Unknown } else { Definedness::Finished };
        self.definedness.iter().all(|(name, &definedness)| {
            definedness
                >= parent
                    .definedness
                    .get(name)
                    .map_or(Definedness::Unknown, |&before| before.min(most))
        })
    }

    /// Makes the run lines state what the interpreter gave.
    pub fn state_results(&self, reproducer: &mut Reproducer) {
        let runs = reproducer.runs.iter_mut().zip(&self.results);
        runs.for_each(|(run, result)| run.expected.clone_from(result));
    }

    pub fn ran(&self, function: FuncId, inst: InstId) -> bool {
        self.values.contains_key(&(function, inst))
    }

    pub fn value(&self, function: FuncId, inst: InstId, moment: Moment) -> &[Bits] {
        self.values.get(&(function, inst)).map_or(&[], |both| &both[moment as usize])
    }
}

/// Which of an instruction's executions is meant.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    First,
    Last,
}
