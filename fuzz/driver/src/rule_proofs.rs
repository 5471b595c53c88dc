//! Proves rules ahead of time: chooses the theorems, spreads them over the threads, and counts.

use crate::InputError;
use lockstep_codegen::rules::RuleSet;
use lockstep_verifier::{Cache, Config, Proof, Theorem, Verdict};
use rayon::prelude::*;
use serde::Serialize;
use std::sync::OnceLock;

/// Theorems, and the proofs so far. Another thread may read them while the rest are under way.
pub struct RuleProofs<'a> {
    theorems: Vec<(Theorem<'a>, OnceLock<Proof>)>,
    /// Whether the user chose no rule, by file or by name.
    is_everything: bool,
}

/// The last five add up to the first.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub total: usize,
    pub proved: usize,
    pub per_use: usize,
    pub refuted: usize,
    pub undecided: usize,
    pub unchecked: usize,
}

impl Totals {
    /// Whether there was a rule, and none was left open.
    pub fn is_complete(&self) -> bool {
        self.total > 0 && self.undecided + self.unchecked == 0
    }
}

pub struct Summary<'s, 'a> {
    pub done: Vec<(&'s Theorem<'a>, &'s Proof)>,
    /// How many theorems have no proof yet.
    pub unfinished: usize,
    pub totals: Totals,
}

impl<'a> RuleProofs<'a> {
    /// The rules with these names, or else the user's `own`, or else all that is built in.
    pub fn new(own: Option<&'a RuleSet>, names: &[String]) -> Result<RuleProofs<'a>, InputError> {
        let mut theorems = Theorem::all(own.unwrap_or_else(|| RuleSet::builtin()));
        if let Some(name) = names.iter().find(|&it| theorems.iter().all(|t| t.name() != *it)) {
            return Err(InputError::usage(format!("--rule: there is no rule named `{name}`")));
        }
        theorems.retain(|theorem| match names {
            [] => own.is_none() || theorem.rule().is_some_and(|rule| !rule.builtin),
            _ => names.contains(&theorem.name()),
        });
        if theorems.is_empty() {
            return Err(InputError::usage("there is no rule to prove in what was given"));
        }
        Ok(RuleProofs {
            theorems: theorems.into_iter().map(|it| (it, OnceLock::new())).collect(),
            is_everything: own.is_none() && names.is_empty(),
        })
    }

    pub fn theorem_count(&self) -> usize {
        self.theorems.len()
    }

    /// At these widths, or with none at every width. `progress` is called after each theorem.
    pub fn prove(
        &self,
        config: &Config,
        cache: &Cache,
        widths: &[u32],
        progress: impl Fn() + Sync,
    ) {
        self.theorems.par_iter().with_max_len(1).for_each(|(theorem, proof)| {
            _ = proof.set(theorem.prove(config, cache, widths));
            progress();
        });
    }

    pub fn summary(&self) -> Summary<'_, 'a> {
        let done = self.theorems.iter().filter_map(|(it, proof)| Some((it, proof.get()?)));
        let mut done = Vec::from_iter(done);
        let unfinished = self.theorems.len() - done.len();
        // Of all the built-in rules, a choice of widths asks only about those that have such a width.
        done.retain(|(_, proof)| !(self.is_everything && proof.has_other_widths));
        let total = done.len() + unfinished;
        let mut totals = Totals { total, unchecked: unfinished, ..Totals::default() };
        for (_, proof) in &done {
            *match proof.verdict {
                Verdict::Proved => &mut totals.proved,
                Verdict::Refuted(_) => &mut totals.refuted,
                Verdict::Undecided(_) if proof.per_use => &mut totals.per_use,
                Verdict::Undecided(_) if proof.has_other_widths => &mut totals.unchecked,
                Verdict::Undecided(_) => &mut totals.undecided,
            } += 1;
        }
        Summary { done, unfinished, totals }
    }
}
