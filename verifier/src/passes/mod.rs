//! Decides whether one of llc's passes has refined a function, as `docs/mir.md` describes.
//!
//! A proof ([`proof`]) goes block by block, which suits passes that keep the control flow. It may fail
//! for want of a fact, so it never refutes. A refutation ([`replay`]) is a run of each whole function
//! on the same numbers, and owes the failed proof only a guess at those numbers.

mod blocks;
mod frame;
mod gaps;
mod labels;
mod leftovers;
mod loops;
mod objects;
mod offsets;
mod oracle;
mod proof;
mod replay;
mod samples;
mod segments;
mod shared;
mod unknowns;
mod volatile;

use crate::term::Terms;
use crate::{Cache, Config, Counterexample, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{Imported, Reg};
use objects::Objects;
use oracle::Oracle;
use proof::{Proof, Strategy};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How often a proof is tried again with more facts about the values that loops carry.
const ROUNDS_OF_FACTS: usize = 2;

struct Pair<'a> {
    module: &'a Module,
    old: &'a Imported,
    new: &'a Imported,
    objects: Objects<'a>,
    config: &'a Config,
    cache: &'a Cache,
}

/// Something that a run is given.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Given {
    Argument(Arc<str>),
    /// What a call puts in this register of the old function.
    Result(Reg),
    /// What the new function chooses for this register.
    Choice(Reg),
    Byte(u64),
}

/// Numbers on which the two functions may differ.
type Seed = FxHashMap<Given, Bits>;

/// Whether `new` refines `old`. `module` describes the symbols.
pub fn check_pass(
    module: &Module,
    [old, new]: [&Imported; 2],
    config: &Config,
    cache: &Cache,
) -> Verdict<Counterexample> {
    let mut verdicts = labels::relabellings(old, new).into_iter().map(|new| {
        let objects = Objects::new(module, [old, &new]);
        judge(&Pair { module, old, new: &new, objects, config, cache })
    });
    match verdicts.next().expect("there is a labelling") {
        open @ Verdict::Undecided(_) => {
            verdicts.find(|it| !matches!(it, Verdict::Undecided(_))).unwrap_or(open)
        }
        decided => decided,
    }
}

fn judge(pair: &Pair) -> Verdict<Counterexample> {
    let (mut strategy, mut reason) = (Strategy::default(), None);
    for round in 0.. {
        let terms = Terms::new();
        let oracle = Oracle::new(&terms, pair.config, pair.cache);
        let mut proof = Proof::new(pair, &oracle, &strategy);
        let Err(failure) = proof.run() else {
            return pair.bar_to_proof().map_or(Verdict::Proved, Verdict::Undecided);
        };
        if let Some(example) = replay::refute(pair, &proof.seeds(&failure)) {
            return match pair.bar_to_refutation() {
                Some(what) => {
                    Verdict::Undecided(format!("{}, and {what} is not modelled", failure.reason))
                }
                None => Verdict::Refuted(Box::new(example)),
            };
        }
        reason.get_or_insert(failure.reason);
        if failure.is_final {
            break;
        }
        let facts = if round < ROUNDS_OF_FACTS { proof.find_facts() } else { None };
        let counts_wraps = proof.shared.counts_wraps;
        strategy = match (facts, strategy) {
            (Some(facts), strategy) => Strategy { facts, ..strategy },
            (None, strategy) if !strategy.keeps_poison => {
                Strategy { keeps_poison: true, ..strategy }
            }
            (None, strategy) if counts_wraps && !strategy.splits_offsets => {
                Strategy { splits_offsets: true, keeps_poison: false, ..strategy }
            }
            _ => break,
        };
    }
    Verdict::Undecided(reason.unwrap_or_default())
}
