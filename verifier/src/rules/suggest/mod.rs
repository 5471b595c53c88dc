//! Finds the guard that a wrong rule lacks, or a weaker one for a right rule.
//!
//! The rule is run on many small [`examples`]. Of the [`atoms`] that could be written in a guard,
//! [`learn`] picks a few that exclude every failing example and as little else as possible. The rule is
//! then read again with that guard and put to the ordinary prover, and a counterexample becomes one
//! more example. So the search is trusted with nothing: a guard is given only once it is proved.

mod atoms;
mod examples;
mod inclusion;
mod learn;

use super::search::{self, Witness};
use super::typing::{free_widths, instructions};
use crate::Verdict;
use crate::solver::Solver;
use examples::Examples;
use learn::{Clauses, Learner};
use lockstep_codegen::rules::{Guard, Rule, RuleSet};

/// How many guards are put to the prover in one search, and then how many ways to loosen the best.
const MAX_ROUNDS: usize = 24;
const MAX_LOOSENINGS: usize = 4;
/// How many guards may be left undecided, each of which has taken the solver's whole limit.
const MAX_UNDECIDED: usize = 2;

/// The guards under which a refuted rule is proved: its own and more, if those can be kept.
pub(super) fn repair(solver: Solver<'_>, rule: &Rule, only: &[u32]) -> Option<Vec<String>> {
    let (workbench, own) = (Workbench { solver, rule, only }, &rule.outline.guards);
    let rest = workbench.without_facts();
    workbench.complete(own).or_else(|| (rest != *own).then(|| workbench.complete(&rest))?)
}

/// Guards under which a proved rule is proved too, and applies more often.
pub(super) fn weaken(solver: Solver<'_>, rule: &Rule, only: &[u32]) -> Option<Vec<String>> {
    let (workbench, own) = (Workbench { solver, rule, only }, &rule.outline.guards);
    let rest = workbench.without_facts();
    if rest == *own {
        return None;
    }
    if workbench.is_proved(&rest) {
        return workbench.is_weaker(&rest).then_some(rest);
    }
    workbench.learn(&rest).filter(|it| workbench.is_weaker(it)).or_else(|| {
        let mut kept = own.clone();
        for guard in own.iter().filter(|it| !rest.contains(it)) {
            let fewer = Vec::from_iter(kept.iter().filter(|&it| it != guard).cloned());
            if workbench.is_proved(&fewer) {
                kept = fewer;
            }
        }
        workbench.is_weaker(&kept).then_some(kept)
    })
}

pub(super) fn implies(solver: Solver<'_>, rule: &Rule, guards: &[String]) -> bool {
    variant(rule, guards).is_some_and(|it| inclusion::holds(solver, rule, &it, &[]) == Some(true))
}

/// The rule with other guards, unless they are malformed or tie its widths in another way.
fn variant(rule: &Rule, guards: &[String]) -> Option<Rule> {
    let text = rule.outline.with_guards(guards);
    let read = RuleSet::builtin().read(&rule.file, &text).ok()?.pop()?;
    let has_same_width = |node: usize| read[node].width == rule[node].width;
    let is_alike = read.root == rule.root
        && (0..=rule.root).all(has_same_width)
        && free_widths(&read) == free_widths(rule);
    is_alike.then_some(Rule { builtin: rule.builtin, ..read })
}

enum Attempt {
    Proved,
    Refuted(Witness),
    Undecided,
}

struct Workbench<'a> {
    solver: Solver<'a>,
    rule: &'a Rule,
    only: &'a [u32],
}

impl Workbench<'_> {
    /// The rule's guards on uses, symbols and legality, which mostly say when it pays.
    fn without_facts(&self) -> Vec<String> {
        let is_fact =
            |guard: &Guard| matches!(guard, Guard::Holds(_)) || !guard.subjects().is_empty();
        let is_kept = |&text: &&String| {
            variant(self.rule, std::slice::from_ref(text)).is_none_or(|it| {
                !it.guards.iter().all(|it| is_fact(it) || matches!(it, Guard::Licence(_)))
            })
        };
        self.rule.outline.guards.iter().filter(is_kept).cloned().collect()
    }

    fn attempt(&self, guards: &[String]) -> Attempt {
        let Some(rule) = variant(self.rule, guards) else { return Attempt::Undecided };
        // Most wrong guards fail at a few widths, which are quick to plan and to try.
        let few = examples::widths(&rule);
        let quick =
            self.only.is_empty().then(|| search::prove(self.solver.quick(), &rule, &[], few));
        if let Some((_, Some(witness))) = quick {
            return Attempt::Refuted(witness);
        }
        match search::prove(self.solver, &rule, &[], self.only) {
            (proof, _) if proof.verdict == Verdict::Proved => Attempt::Proved,
            (_, witness) => witness.map_or(Attempt::Undecided, Attempt::Refuted),
        }
    }

    fn is_proved(&self, guards: &[String]) -> bool {
        matches!(self.attempt(guards), Attempt::Proved)
    }

    /// `given`, and what it takes besides for a proof.
    fn complete(&self, given: &[String]) -> Option<Vec<String>> {
        let with = |guard: String| [given, &[guard]].concat();
        let structural = Vec::from_iter(self.structural().into_iter().map(with));
        let found = structural.iter().find(|guards| self.is_proved(guards)).cloned();
        found
            .or_else(|| self.learn(given))
            .or_else(|| structural.iter().find_map(|it| self.learn(it)))
    }

    /// The guards that exclude no value, and that may bear on this rule's proof.
    fn structural(&self) -> Vec<String> {
        let (rule, mut guards) = (self.rule, Vec::new());
        let root = &rule[rule.root].name;
        if rule.results.len() == 2 && !root.is_empty() {
            guards.extend([format!("unused({root}.1)"), format!("unused({root})")]);
        }
        for (node, inst) in instructions(rule).filter(|&(node, _)| node <= rule.root) {
            if super::typing::accesses_memory(inst) {
                guards.push("aligned".into());
            } else if node < rule.root && !rule[node].name.is_empty() && examples::chooses(inst) {
                guards.push(format!("one_use({})", rule[node].name));
            }
        }
        guards.dedup();
        guards
    }

    fn learn(&self, given: &[String]) -> Option<Vec<String>> {
        let base = variant(self.rule, given)?;
        let mut examples = Examples::new(self.solver, &base, self.only);
        let mut learner = Learner::new(atoms::all(&base, given));
        let (mut proved, mut rounds, mut undecided) = (None::<(Clauses, _)>, MAX_ROUNDS, 0);
        while rounds > 0 && undecided < MAX_UNDECIDED {
            rounds -= 1;
            learner.observe(&examples);
            let next = match &proved {
                Some((clauses, _)) => learner.loosen(&examples, clauses),
                None => learner.best(&examples),
            };
            let Some(clauses) = next else { break };
            let guards = [given, &learner.texts(&clauses)].concat();
            match self.attempt(&guards) {
                Attempt::Proved => {
                    rounds = if proved.is_none() { MAX_LOOSENINGS } else { rounds };
                    proved = Some((clauses, guards));
                }
                Attempt::Refuted(witness) => {
                    learner.add(atoms::at_widths(&base, given, &witness.typing));
                    examples.add(witness);
                }
                Attempt::Undecided => {
                    undecided += 1;
                    learner.forbid(&clauses);
                }
            }
        }
        proved.map(|(_, guards)| guards)
    }

    /// Whether `guards` hold wherever the rule's own do, and elsewhere too.
    fn is_weaker(&self, guards: &[String]) -> bool {
        let is_within = |a: &Rule, b: &Rule| inclusion::holds(self.solver, a, b, self.only);
        variant(self.rule, guards).is_some_and(|other| {
            is_within(self.rule, &other) == Some(true)
                && is_within(&other, self.rule) == Some(false)
        })
    }
}
