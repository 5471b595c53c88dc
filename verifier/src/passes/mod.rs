//! Decides whether one of llc's passes has refined a function, as `docs/mir.md` describes.
//!
//! A proof ([`proof`]) goes block by block, which suits passes that keep the control flow. It may fail
//! for want of a fact, so it never refutes. A refutation ([`replay`]) is a run of each whole function
//! on the same numbers, and owes the failed proof only a guess at those numbers.

mod blocks;
mod frame;
mod loops;
mod objects;
mod oracle;
mod proof;
mod replay;
mod samples;
mod segments;
mod shared;

use crate::term::Terms;
use crate::{Cache, Config, Counterexample, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{Imported, Opcode, Reg};
use objects::Objects;
use oracle::Oracle;
use proof::{Proof, Strategy};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How often a proof is tried again with more facts about the values that loops carry.
const ROUNDS_OF_FACTS: usize = 2;

struct Pair<'a> {
    old: &'a Imported,
    new: &'a Imported,
    objects: Objects,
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

/// Whether `new` refines `old`. `module` gives the sizes and alignments of variables.
pub fn check_pass(
    module: &Module,
    [old, new]: [&Imported; 2],
    config: &Config,
    cache: &Cache,
) -> Verdict<Counterexample> {
    let pair = Pair { old, new, objects: Objects::new(module, [old, new]), config, cache };
    let (mut strategy, mut reason) = (Strategy::default(), None);
    let bar = pair.bar_to_refutation(module);
    for round in 0.. {
        let terms = Terms::new();
        let oracle = Oracle::new(&terms, config, cache);
        let mut proof = Proof::new(&pair, &oracle, &strategy);
        let failure = match proof.run() {
            Ok(()) if new.promises_more_than(old) => {
                return Verdict::Undecided("a new flag that is not modelled".into());
            }
            Ok(()) => return Verdict::Proved,
            Err(failure) => failure,
        };
        if let Some(example) = replay::refute(&pair, &proof.seeds(&failure)) {
            return match bar {
                Some(what) => Verdict::Undecided(format!("{what} is not modelled")),
                None => Verdict::Refuted(Box::new(example)),
            };
        }
        reason.get_or_insert(failure.reason);
        if failure.is_final {
            break;
        }
        let facts = if round < ROUNDS_OF_FACTS { proof.find_facts() } else { None };
        strategy = match (facts, strategy) {
            (Some(facts), strategy) => Strategy { facts, ..strategy },
            (None, strategy) if !strategy.keeps_poison => {
                Strategy { keeps_poison: true, ..strategy }
            }
            (None, strategy)
                if !strategy.undefined_is_poison && count(old, Opcode::ImplicitDef) > 0 =>
            {
                Strategy { undefined_is_poison: true, ..strategy }
            }
            _ => break,
        };
    }
    Verdict::Undecided(reason.unwrap_or_default())
}

impl Pair<'_> {
    /// What the pass may have relied on, and a run here may break.
    fn bar_to_refutation(&self, module: &Module) -> Option<&'static str> {
        let function =
            module.function_named(&self.old.function.name).map(|id| &module.functions[id]);
        let has_noalias =
            function.is_some_and(|it| it.signature.params.iter().any(|it| it.attributes.noalias));
        let merges_stores = count(self.new, Opcode::Store) < count(self.old, Opcode::Store);
        let may_reorder = merges_stores && (has_noalias || self.old.has_alias_metadata);
        self.old.dropped_promise.or(may_reorder.then_some("a promise about aliasing"))
    }
}

fn count(Imported { function, .. }: &Imported, opcode: Opcode) -> usize {
    function.all_insts().filter(|&inst| function[inst].opcode == opcode).count()
}
