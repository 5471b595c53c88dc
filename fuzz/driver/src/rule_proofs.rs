//! Proves rules ahead of time: chooses the theorems, spreads them over the threads, and counts.

use crate::InputError;
use crate::tablegen::{Case, Combine};
use lockstep_codegen::rules::RuleSet;
use lockstep_verifier::{Cache, Config, Proof, Theorem, Verdict};
use rayon::prelude::*;
use serde::Serialize;
use std::sync::OnceLock;

/// Subjects, and the outcomes so far. Another thread may read them while the rest are under way.
pub struct RuleProofs<'a> {
    subjects: Vec<(Subject<'a>, OnceLock<Outcome>)>,
    /// Whether the user chose no rule, by file or by name.
    is_everything: bool,
}

/// What gets one verdict.
pub enum Subject<'a> {
    Theorem(Theorem<'a>),
    Combine(&'a Combine),
}

/// How to prove.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub config: &'r Config,
    pub cache: &'r Cache,
    /// With none, every width.
    pub widths: &'r [u32],
    pub suggests: bool,
}

#[derive(Clone)]
pub struct Outcome {
    pub proof: Proof,
    /// If it was asked for and found: the guards that would make a refuted rule right, or weaker
    /// ones for a proved rule.
    pub guards: Option<Vec<String>>,
    /// That of each case of a combine.
    pub cases: Vec<Outcome>,
    pub warnings: Vec<String>,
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
    pub done: Vec<(&'s Subject<'a>, &'s Outcome)>,
    /// How many subjects have no outcome yet.
    pub unfinished: usize,
    pub totals: Totals,
}

impl Subject<'_> {
    pub fn name(&self) -> String {
        match self {
            Subject::Theorem(theorem) => theorem.name(),
            Subject::Combine(combine) => combine.name.clone(),
        }
    }

    /// Its file and line. A transfer function has none.
    pub fn place(&self) -> Option<(&str, usize)> {
        match self {
            Subject::Theorem(theorem) => theorem.rule().map(|rule| (&*rule.file, rule.line)),
            Subject::Combine(combine) => Some((&combine.file, combine.line)),
        }
    }

    pub fn cases(&self) -> &[Case] {
        if let Subject::Combine(combine) = self { &combine.cases } else { &[] }
    }
}

impl Request<'_> {
    fn theorem(self, theorem: &Theorem<'_>) -> Outcome {
        let Request { config, cache, widths, suggests } = self;
        let proof = theorem.prove(config, cache, widths);
        let guards = match proof.verdict {
            Verdict::Refuted(_) if suggests => theorem.repair(config, cache, widths),
            Verdict::Proved if suggests => theorem.weaken(config, cache, widths),
            _ => None,
        };
        let own = theorem.rule().filter(|rule| !rule.builtin);
        let warnings = own.map(|rule| rule.warnings.clone()).unwrap_or_default();
        Outcome { proof, guards, cases: Vec::new(), warnings }
    }

    fn case(self, case: &Case) -> Outcome {
        let suggests = self.suggests && case.unknown_guard.is_none() && case.shortfall.is_none();
        let outcome = Request { suggests, ..self }.theorem(&Theorem::alone(&case.rule));
        let why = match (&outcome.proof.verdict, &case.unknown_guard, &case.shortfall) {
            (Verdict::Refuted(_), Some(code), _) => {
                format!("it does not hold without its guard `{code}`, which is not understood")
            }
            (Verdict::Proved, _, Some(shortfall)) => shortfall.clone(),
            _ => return outcome,
        };
        Outcome { proof: Proof::none(&why), ..outcome }
    }

    /// It is as good as its worst case.
    fn combine(self, combine: &Combine) -> Outcome {
        let cases: Vec<Outcome> = combine.cases.par_iter().map(|case| self.case(case)).collect();
        let is_refuted = |it: &&Outcome| matches!(it.proof.verdict, Verdict::Refuted(_));
        // A case that lacks the widths that were asked for has nothing to show at them.
        let asked = Vec::from_iter(cases.iter().filter(|it| !it.proof.has_other_widths));
        let open = asked.iter().copied().find(|it| it.proof.verdict != Verdict::Proved);
        let (proof, guards) = match (cases.iter().find(is_refuted), &combine.gap, open) {
            (Some(first), ..) => {
                let agree = cases.iter().filter(is_refuted).all(|it| it.guards == first.guards);
                (first.proof.clone(), first.guards.clone().filter(|_| agree))
            }
            (_, Some(gap), _) => (Proof::none(gap), None),
            (_, _, Some(open)) => (open.proof.clone(), None),
            _ => {
                let first = asked.first().copied().unwrap_or(&cases[0]);
                let mut proof = first.proof.clone();
                for other in asked.iter().skip(1).map(|it| &it.proof) {
                    proof.widths = &proof.widths & &other.widths;
                    proof.all_widths &= other.all_widths || other.free_widths.is_empty();
                    proof.is_selection |= other.is_selection;
                    proof.combinations += other.combinations;
                    proof.searched += other.searched;
                    (proof.free_widths, proof.proved_at) = Default::default();
                }
                let agree = asked.iter().all(|it| it.guards == first.guards);
                (proof, first.guards.clone().filter(|_| agree))
            }
        };
        let quick = Request { suggests: false, widths: &[8, 32], ..self };
        let mut inheriting = combine.inheriting.iter().filter(|_| proof.verdict == Verdict::Proved);
        let warning = inheriting.find(|it| is_refuted(&&quick.case(it))).map(|it| {
            format!(
                "it is right as written, but LLVM 22's combiner gives what it builds the flags of \
                 its root, and `{}` is wrong; --inherit-flags shows why",
                it.text
            )
        });
        Outcome { proof, guards, cases, warnings: Vec::from_iter(warning) }
    }
}

impl<'a> RuleProofs<'a> {
    /// The rules with these names, or else the user's `own` and `combines`, or else all that is built in.
    pub fn new(
        own: Option<&'a RuleSet>,
        combines: &'a [Combine],
        names: &[String],
    ) -> Result<RuleProofs<'a>, InputError> {
        let theorems = Theorem::all(own.unwrap_or_else(|| RuleSet::builtin()));
        let theorems = theorems.into_iter().filter(|theorem| match names {
            [] => own.is_none() || theorem.rule().is_some_and(|rule| !rule.builtin),
            _ => true,
        });
        let combines = combines.iter().map(Subject::Combine);
        let mut subjects = Vec::from_iter(theorems.map(Subject::Theorem).chain(combines));
        if let Some(name) = names.iter().find(|&it| subjects.iter().all(|s| s.name() != *it)) {
            return Err(InputError::usage(format!("--rule: there is no rule named `{name}`")));
        }
        subjects.retain(|subject| names.is_empty() || names.contains(&subject.name()));
        if subjects.is_empty() {
            return Err(InputError::usage("there is no rule to prove in what was given"));
        }
        Ok(RuleProofs {
            subjects: subjects.into_iter().map(|it| (it, OnceLock::new())).collect(),
            is_everything: own.is_none() && names.is_empty(),
        })
    }

    pub fn subject_count(&self) -> usize {
        self.subjects.len()
    }

    /// `progress` is called after each subject.
    pub fn prove(&self, request: Request<'_>, progress: impl Fn() + Sync) {
        self.subjects.par_iter().with_max_len(1).for_each(|(subject, outcome)| {
            _ = outcome.set(match subject {
                Subject::Theorem(theorem) => request.theorem(theorem),
                Subject::Combine(combine) => request.combine(combine),
            });
            progress();
        });
    }

    pub fn summary(&self) -> Summary<'_, 'a> {
        let done = self.subjects.iter().filter_map(|(it, outcome)| Some((it, outcome.get()?)));
        let mut done = Vec::from_iter(done);
        let unfinished = self.subjects.len() - done.len();
        // Of all the built-in rules, a choice of widths asks only about those that have such a width.
        done.retain(|(_, outcome)| !(self.is_everything && outcome.proof.has_other_widths));
        let total = done.len() + unfinished;
        let mut totals = Totals { total, unchecked: unfinished, ..Totals::default() };
        for (_, Outcome { proof, .. }) in &done {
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
