//! The attempts on one pair of functions: first those that may prove, then those that may refute.

use super::inlining::Body;
use super::language::Shared;
use super::objects::Names;
use super::undef::{Met, Undef};
use super::{Comparison, Outcome, promises};
use crate::program::{Action, Program};
use crate::prover::{
    self, Choices, Cuts, Exhaustion, Failure, Gap, Problem, Side, Strategy, Unknowns, World,
};
use crate::solver::Solver;
use crate::term::Terms;
use crate::{Counterexample, Reason, Verdict};
use lockstep_ir::llvm::{self, DataLayout, MemoryOp};
use std::rc::Rc;

const STEPS: usize = 100_000;
const NO_INDUCTION: &str =
    "the loops were not shown to keep step, and a bounded search found no difference";
const NO_MATCH: &str = "the source was not shown to match the target, and no run shows a fault";

/// A verdict, and the functions that a proof takes to be refined.
type Decision = (Verdict<Counterexample>, Vec<String>);

/// One way to execute a pair.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub comparison: &'a Comparison<'a>,
    solver: Solver<'a>,
    pub bodies: &'a [Body<'a>; 2],
    pub names: &'a Names<'a>,
    pub undef: Undef,
    /// For each leaf of the arguments.
    pub may_be_undef: &'a [bool],
    /// Whether the target may copy more than a few bytes at once.
    pub copies_in_bulk: bool,
    /// Whether it looks for a counterexample.
    pub is_search: bool,
}

/// Why there is no proof.
enum Unproved {
    /// An input shows a difference, though it may be none that can happen.
    Differs(Reason),
    TooHard(Reason),
    Open(Reason),
}

/// Calls are followed if they can be. Failing that they are opaque, which may still prove.
pub(super) fn decide<'m>(
    comparison: &Comparison<'m>,
    solver: Solver<'_>,
    programs: [Program<'m>; 2],
) -> Decision {
    let (programs, layout) = (programs.map(Rc::new), comparison.layout);
    let bodies = |follows: bool| {
        let unit = |side: usize| follows.then_some((comparison.sides[side], layout));
        [Side::Old, Side::New]
            .map(|it| Body::new(it, programs[it as usize].clone(), unit(it as usize)))
    };
    let may_be_undef = &may_be_undef(&programs[0], comparison.has_undef_inputs);
    let attempt = |bodies: &[Body<'m>; 2], work: &dyn Fn(Attempt<'_>) -> Outcome<Decision>| {
        let names = &Names::new(comparison, bodies)?;
        let (copies_in_bulk, undef, is_search) = (copies_in_bulk(&bodies[1]), Undef::Never, false);
        work(Attempt {
            comparison,
            solver,
            bodies,
            names,
            undef,
            may_be_undef,
            copies_in_bulk,
            is_search,
        })
    };
    let (followed, opaque) = (bodies(true), std::cell::OnceCell::new());
    let opaque = || {
        let prove = |it: Attempt<'_>| it.extend_to_undef(it.prove().map_err(Unproved::reason)?);
        let may_help = followed.iter().any(Body::follows_calls);
        opaque.get_or_init(|| may_help.then(|| attempt(&bodies(false), &prove).ok())?).clone()
    };
    let decision = attempt(&followed, &|it| it.decide(&opaque));
    decision.unwrap_or_else(|why| opaque().unwrap_or((Verdict::Undecided(why), Vec::new())))
}

/// For each leaf of the arguments. A register of MIR is never undef.
fn may_be_undef(source: &Program<'_>, has_undef_inputs: bool) -> Vec<bool> {
    let Some(signature) = source.signature.filter(|_| has_undef_inputs) else {
        return vec![false; source.parameters.len()];
    };
    let leaves = |it: &llvm::Param| {
        let is_defined = it.attributes.noundef || it.attributes.dereferenceable > 0;
        std::iter::repeat_n(!is_defined, it.ty.leaf_count() as usize)
    };
    signature.params.iter().flat_map(leaves).collect()
}

fn copies_in_bulk(body: &Body<'_>) -> bool {
    body.programs().any(|program| {
        let is_short = |length| {
            program.prologue.iter().any(|it| match &it.action {
                Action::Constant(bits) if it.results == [length] => {
                    bits.to_u64().is_some_and(|it| it <= super::access::MAX_SHORT)
                }
                _ => false,
            })
        };
        let copies = |it: &Action<'_>| matches!(it, Action::Memory(op, _) if *op != MemoryOp::Set);
        program.steps().any(|it| copies(&it.action) && !is_short(it.operands[2]))
    })
}

impl Unproved {
    fn reason(self) -> Reason {
        let (Unproved::Differs(reason) | Unproved::TooHard(reason) | Unproved::Open(reason)) = self;
        reason
    }
}

impl Attempt<'_> {
    fn has_loops(&self) -> bool {
        self.bodies.iter().any(|it| !it.headers.is_empty())
    }

    /// `otherwise` is another way to a proof, which costs less than a search through loops.
    fn decide(&self, otherwise: &dyn Fn() -> Option<Decision>) -> Outcome<Decision> {
        let unproved = match self.prove() {
            Ok(met) => return self.extend_to_undef(met),
            Err(unproved) => unproved,
        };
        if let Some(decision) = self.has_loops().then(otherwise).flatten() {
            return Ok(decision);
        }
        match (self.may_refute(), unproved) {
            (Err(reason), Unproved::Differs(_)) => Err(reason),
            (Err(_), unproved) => Err(unproved.reason()),
            (Ok(()), Unproved::TooHard(reason)) if !self.has_loops() => Err(reason),
            (Ok(()), unproved) => self.refute(Undef::Never).ok_or(unproved.reason()),
        }
    }

    /// Whether both sides, and all that they follow, take the same steps.
    pub fn is_same(&self) -> bool {
        let [old, new] = self.bodies;
        let is_whole =
            |it: &Body<'_>| it.segments.iter().all(|it| !matches!(it.callee, Some(Err(_))));
        old.activations.len() == new.activations.len()
            && old.programs().zip(new.programs()).all(|(old, new)| old.is_same(new))
            && self.bodies.iter().all(is_whole)
    }

    fn may_refute(&self) -> Outcome<()> {
        let [source, target] = self.bodies;
        promises::bar(source, "source", target, "target")?;
        let calls = |it: &Body<'_>| it.has(|it| matches!(it, Action::Call { .. }));
        match !self.names.functions.is_empty() && self.bodies.iter().any(calls) {
            true => Err("a counterexample rests on a call that was not followed".into()),
            false => Ok(()),
        }
    }

    fn refute(&self, undef: Undef) -> Option<Decision> {
        let search = Attempt { undef, is_search: true, ..*self };
        let example = search.confirm(prover::refute(&search, self.solver)?)?;
        Some((Verdict::Refuted(Box::new(example)), Vec::new()))
    }

    /// For a pair that is proved if nothing is undef.
    fn extend_to_undef(&self, met: Met) -> Outcome<Decision> {
        let (has_inputs, proved) =
            (self.comparison.has_undef_inputs, (Verdict::Proved, self.names.functions.clone()));
        let is_ir = self.bodies[0].activations[0].program.machine.is_none();
        let leaks = |met: Met| !has_inputs && met.leak && self.has_loops();
        if !is_ir || !(has_inputs && met.input || met.other || leaks(met)) || self.is_same() {
            return Ok(proved);
        }
        let prove = |has_inputs| {
            let with =
                |is_thrifty| Attempt { undef: Undef::AnySet { has_inputs, is_thrifty }, ..*self };
            with(true).prove().or_else(|_| with(false).prove())
        };
        let outcome = prove(has_inputs).and_then(|it| if leaks(it) { prove(true) } else { Ok(it) });
        let Err(unproved) = outcome else { return Ok(proved) };
        let may_refute = self.may_be_undef.contains(&true) && self.may_refute().is_ok();
        may_refute.then(|| self.refute(Undef::Whole)).flatten().ok_or_else(|| {
            let reason = match unproved {
                Unproved::Differs(_) => "the source was not shown to match each use".into(),
                unproved => unproved.reason(),
            };
            let advice = if has_inputs { "; add `noundef`, or use --no-undef-inputs" } else { "" };
            Reason::open(format!("it holds unless a value is undef, and then {reason}{advice}"))
        })
    }

    fn prove(&self) -> Result<Met, Unproved> {
        let [source, target] = self.bodies;
        promises::bar(target, "target", source, "source").map_err(Unproved::Open)?;
        let functions = [source, target].map(|it| &*it.activations[0].program);
        self.comparison.require_same_requests(functions).map_err(Unproved::Open)?;
        let choices = if self.has_loops() { Choices::Shared } else { Choices::Open };
        self.prove_with(self.solver, choices, !self.has_loops()).or_else(|first| {
            let solver = match first {
                Unproved::Differs(_) => return Err(first),
                Unproved::TooHard(_) => self.solver.quick(),
                _ => self.solver,
            };
            self.prove_with(solver, Choices::Shared, true).map_err(|_| first)
        })
    }

    fn prove_with(
        &self,
        solver: Solver<'_>,
        choices: Choices,
        sweeps: bool,
    ) -> Result<Met, Unproved> {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let strategy = Strategy {
            merges: true,
            sweeps,
            has_exact_memory: true,
            choices,
            turns: 0,
            steps: STEPS,
        };
        let world = &World::new((terms, unknowns), solver, self.layout(), strategy);
        let shared = Shared::new(self, world);
        let (programs, met) = (&shared.programs(), || shared.bytes.picks.borrow().met);
        let otherwise = if self.has_loops() { NO_INDUCTION } else { NO_MATCH };
        let words = |gap: Option<&Gap>| match gap {
            None | Some(Gap::Loop) => Reason::open(otherwise),
            Some(gap) => gap.reason(),
        };
        if choices == Choices::Open {
            return match prover::exhaust(world, programs) {
                Exhaustion::Holds => Ok(met()),
                Exhaustion::Differs(excuse) => {
                    Err(Unproved::Differs(excuse.unwrap_or(words(None))))
                }
                Exhaustion::Gap(gap) => Err(Unproved::Open(words(Some(&gap)))),
                Exhaustion::TooHard(reason) => Err(Unproved::TooHard(reason)),
            };
        }
        let cuts = &Cuts::unpaired(self.bodies.each_ref().map(|it| it.headers.clone()));
        match prover::prove(world, programs, cuts) {
            Ok(()) => Ok(met()),
            Err(Failure::Gap(gap)) => Err(Unproved::Open(words(Some(&gap)))),
            Err(Failure::Unproved(_, Some(reason))) => Err(Unproved::TooHard(reason)),
            Err(Failure::Unproved(check, None)) => Err(Unproved::Open(words(check.subject.gap()))),
        }
    }
}

impl Problem for Attempt<'_> {
    fn layout(&self) -> DataLayout {
        self.comparison.layout
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [prover::Program<'a>; 2] {
        Shared::new(self, world).programs()
    }

    fn turns(&self) -> &[u32] {
        match self.undef {
            Undef::Whole => &[1, 3],
            // The ways to share turns among several loops make each round cost far more than the last.
            _ if self.bodies.iter().any(|it| it.headers.len() > 1) => &[2, 4, 10, 20],
            _ => &[2, 4, 10, 40],
        }
    }
}
