//! The prover: whether new code refines old code. Its clients only say what one instruction does.
//!
//! **Runs.** A [`Run`] executes one side on terms, along all its paths at once, and leaves a
//! [`Trace`]: when it is undefined, which bytes it touches, and its [`Event`]s, which are what others
//! can see. Both sides run in one [`World`], so equal questions get equal answers: the same memory
//! after the nth call, the same results from it. The old side runs first and *leads*. The new side
//! may put one of the leader's terms in place of its own, but only once the two are proved equal.
//!
//! **Refinement.** [`compare`] turns two traces into [`Check`]s. Wherever the old side is defined, the
//! new one must be, must touch no other bytes, and must make the same events in the same order, with
//! the same values and the same memory. Old undefined behaviour excuses nothing before the last event
//! that precedes it, since that event need not return.
//!
//! **Loops.** [`prove`] cuts both sides at pairs of points. At each pair it has a *pattern*: terms for
//! the cells and the memory of both sides, and facts. The invariant is that some values of the
//! variables make the facts true, the old side's state refined by the pattern, and the new side's a
//! refinement of it. From a pattern, both sides run to their next cuts. They must arrive at a pair
//! together, in a state that is an instance of that pair's pattern. Each side executes something in
//! between, so by induction they keep step for any number of turns. The pairs are hints and the
//! patterns are guesses: a wrong one leaves a check that fails, and so proves nothing.
//!
//! **No loops.** A step or a rule needs no cuts. Its checks, with the results that its client pairs,
//! make one [`Refinement`], which is proved or refuted in one attempt.
//!
//! **Choices.** The new side's are arbitrary. The old side may make any, so it [copies](imitation) the
//! new side's, or takes a fixed one, or leaves them open for [`Claim`](crate::symbolic::Claim) to find.
//!
//! **Gaps.** A run that leaves the model bars both verdicts. [`caveats`] has what bars only one, and a
//! [`Shadow`] is what a language keeps beside each byte of memory.
//!
//! **Refutations.** A failed proof refutes nothing. [`refute`] runs both sides from their entries with
//! no cut, for a few turns of each loop, and [replays](Unknowns::pin) what the solver finds.

mod access;
mod bulk;
mod caveats;
mod compare;
mod counterparts;
mod counters;
mod cuts;
mod executor;
mod exhaustion;
mod flow;
mod guess;
mod imitation;
mod known_bits;
mod leader;
mod memory;
mod oracle;
mod pattern;
mod refinement;
mod refutation;
mod run;
mod samples;
mod shadow;
mod shrink;
mod state;
mod sweep;
mod trace;
mod unknowns;
mod world;

pub(crate) use access::{ADDRESS, Access, DATA, Mode};
pub(crate) use bulk::PRIVATE;
pub(crate) use compare::{Check, Subject};
pub(crate) use cuts::{Cuts, Failure, prove};
pub(crate) use executor::Executor;
pub(crate) use exhaustion::{Exhaustion, exhaust};
pub(crate) use flow::{Language, Point, Program, loop_order};
pub(crate) use memory::{Extent, Memory};
pub(crate) use refinement::{Exits, Refinement, Shown, compare_runs};
pub(crate) use refutation::{Problem, Wrong, refute, refute_by_samples};
pub(crate) use run::{Path, Pending, Run, Side};
pub(crate) use samples::rare;
pub(crate) use shadow::{Compared, Shadow};
pub(crate) use state::{Cell, State, Value, refines};
pub(crate) use trace::{Cause, Gap, Kind, Site, Trace, View};
pub(crate) use unknowns::{Name, Unknowns};
pub(crate) use world::{Choices, Strategy, World};
