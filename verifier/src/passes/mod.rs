//! Decides whether one of llc's passes has refined a function, as `docs/mir.md` describes.
//!
//! Imported MIR is one language of the [prover](crate::prover), which [`frame`] executes. LLVM's
//! documents leave some meanings open, so it is read in two ways: a proof takes the [`strict`] reading,
//! and a refutation the [`lenient`] one. What neither looks at is in [`gaps`].

mod attributes;
mod callees;
mod code;
mod frame;
mod gaps;
mod history;
mod leftovers;
mod lenient;
mod objects;
mod offsets;
mod pair;
mod questions;
mod strict;
mod volatile;
mod words;

use crate::prover::{self, Choices, Cuts, Exhaustion, Failure, Strategy, Unknowns, World};
use crate::solver::Solver;
use crate::term::Terms;
use crate::{Cache, Config, Counterexample, Reason, Verdict};
use code::Code;
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::Imported;
use pair::Pair;
use std::rc::Rc;
use strict::Strict;

/// How many steps a proof may take for each instruction, and besides.
const STEPS: [usize; 2] = [500, 100_000];

/// The solver looks for choices only in a function of at most so many instructions.
const SMALL: usize = 400;
const VACUOUS: &str = "the function returns nothing, or is undefined, so a proof shows nothing";

/// One way to go about a proof. Each is sound.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Attempt {
    /// Whether it cuts wherever paths meet, and not only in loops.
    cuts_joins: bool,
    /// As for [`Cuts`].
    keeps_bits_in_loops: bool,
    has_exact_memory: bool,
    /// As for [`prover::Run::settle`].
    may_weaken: bool,
    /// Whether offsets in a row are taken as one, which forgets the addresses between.
    joins_offsets: bool,
}

struct Unproved {
    reason: Reason,
    /// Whether no other attempt would do better.
    is_final: bool,
}

/// Whether `new` refines `old`. `module` describes the symbols.
pub fn check_pass(
    module: &Module,
    [old, new]: [&Imported; 2],
    config: &Config,
    cache: &Cache,
) -> Verdict<Counterexample> {
    let (pair, solver) = (&Pair::new(module, [old, new]), Solver::new(config, cache));
    let Err(reason) = prove(pair, solver) else {
        return pair.bar_to_proof().map_or(Verdict::Proved, Verdict::open);
    };
    let bar = pair.bar_to_refutation();
    let search = || bar.is_none().then(|| prover::refute(pair, solver.quick())).flatten();
    match (prover::refute_by_samples(pair, solver.quick()).or_else(search), bar) {
        (None, _) => Verdict::Undecided(reason),
        (Some(_), Some(what)) => {
            Verdict::Undecided(Reason::Unmodelled(what.into()).after(format!("{reason}, and ")))
        }
        (Some(mut wrong), None) => {
            wrong.counterexample.inputs.extend(pair.objects.places());
            Verdict::Refuted(Box::new(wrong.counterexample))
        }
    }
}

/// What a test of a pass shows.
pub enum PassTest {
    Judged(Verdict<Counterexample>),
    /// It is not proved, for this reason, and runs that could have differed did not.
    Run(Reason),
}

/// As [`check_pass`], for a test of the pass. A proof or a run counts only if `old` has something to get
/// wrong, so that it fails with all that `new` gives turned into its opposite.
pub fn check_tested_pass(
    module: &Module,
    sides: [&Imported; 2],
    config: &Config,
    cache: &Cache,
) -> PassTest {
    let (pair, solver) = (&Pair::new(module, sides), Solver::new(config, cache).quick());
    let inverted = &Pair { is_inverted: true, ..Pair::new(module, sides) };
    // The first attempt takes all that depends on an undefined value for poison, which is too much.
    let is_vacuous = || {
        !pair.has_bare_effect()
            && Attempt::first(inverted).prove(inverted, solver).is_ok()
            && !matches!(with_open_choices(inverted, solver), Some(Exhaustion::Differs(None)))
    };
    let differs = |pair| prover::refute_by_samples(pair, solver).is_some();
    let runs_agree = || {
        pair.flaw().is_none()
            && pair.bar_to_proof().is_none()
            && !pair.may_hide_fault()
            && !differs(pair)
            && differs(inverted)
    };
    match check_pass(module, sides, config, cache) {
        Verdict::Proved if is_vacuous() => PassTest::Judged(Verdict::open(VACUOUS)),
        Verdict::Undecided(reason) if !matches!(reason, Reason::Unmodelled(_)) && runs_agree() => {
            PassTest::Run(reason)
        }
        verdict => PassTest::Judged(verdict),
    }
}

/// If no attempt succeeds, gives the reason why the first did not.
fn prove(pair: &Pair, solver: Solver<'_>) -> Result<(), Reason> {
    pair.flaw().map(Reason::open).map_or(Ok(()), Err)?;
    let first = Attempt::first(pair);
    let has_loops = !pair.codes[1].cuts(false).is_empty();
    let [olds, news] = pair.codes.each_ref().map(Code::accesses);
    let has_exact_memory = first.has_exact_memory || olds != news;
    let thorough = Attempt { has_exact_memory, keeps_bits_in_loops: has_loops, ..first };
    let others = [
        Some(Attempt { cuts_joins: false, ..first }).filter(|_| !pair.has_same_edges),
        Some(thorough).filter(|it| *it != first),
        Some(Attempt { may_weaken: false, ..thorough }),
        Some(Attempt { joins_offsets: false, ..thorough }).filter(|_| pair.counts_wraps),
    ];
    let mut reason = None;
    for attempt in [first].into_iter().chain(others.into_iter().flatten()) {
        let Err(unproved) = attempt.prove(pair, solver) else { return Ok(()) };
        reason.get_or_insert(unproved.reason);
        if unproved.is_final {
            break;
        }
    }
    match pair.chooses_freely().then(|| with_open_choices(pair, solver.quick())).flatten() {
        Some(Exhaustion::Holds) => Ok(()),
        _ => Err(reason.expect("there is a first attempt")),
    }
}

/// For small functions with no loops, lets the solver find the old side's choices.
fn with_open_choices(pair: &Pair, solver: Solver<'_>) -> Option<Exhaustion> {
    let is_simple =
        |it: &Code| it.cuts(false).is_empty() && it.imported.function.inst_capacity() <= SMALL;
    pair.codes.iter().all(is_simple).then_some(())?;
    let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
    let world =
        &World::new((terms, unknowns), solver, pair.old.function.isa.layout, Strategy::EXACT);
    let attempt = Attempt { has_exact_memory: true, may_weaken: false, ..Attempt::first(pair) };
    let programs = frame::programs(pair, terms, &Rc::new(Strict::new(pair, world, attempt)));
    let outcome = prover::exhaust(world, &programs);
    (!world.memories.has_slack.get()).then_some(outcome)
}

impl Attempt {
    fn first(pair: &Pair) -> Attempt {
        Attempt {
            cuts_joins: true,
            keeps_bits_in_loops: false,
            has_exact_memory: pair.codes.iter().any(|it| !it.expanding.is_empty()),
            may_weaken: true,
            joins_offsets: true,
        }
    }

    fn prove(self, pair: &Pair, solver: Solver<'_>) -> Result<(), Unproved> {
        let strategy = Strategy {
            merges: true,
            sweeps: true,
            has_exact_memory: self.has_exact_memory,
            choices: Choices::Shared,
            turns: 0,
            steps: STEPS[0] * pair.new.function.inst_capacity() + STEPS[1],
        };
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &World::new((terms, unknowns), solver, pair.old.function.isa.layout, strategy);
        let reading = Rc::new(Strict::new(pair, world, self));
        let programs = &frame::programs(pair, terms, &reading);
        let mut cuts = Cuts::unpaired(pair.codes.each_ref().map(|it| it.cuts(self.cuts_joins)));
        (cuts.keeps_bits, cuts.keeps_bits_in_loops) = (true, self.keeps_bits_in_loops);
        prover::prove(world, programs, &cuts).map_err(|failure| match failure {
            Failure::Gap(gap) => Unproved { reason: gap.reason(), is_final: false },
            Failure::Unproved(_, Some(reason)) => Unproved { reason, is_final: true },
            Failure::Unproved(check, None) => {
                Unproved { reason: reading.explain(&check), is_final: false }
            }
        })
    }
}
