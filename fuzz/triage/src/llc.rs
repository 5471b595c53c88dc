//! Blames a pass of llc, and a combiner's rule where its options can find one.
//!
//! A pass is blamed only if llc stops in it or the validator refutes it. That a failure comes and goes
//! with a pass does not show it to be wrong, so any other fault gets the range of passes that holds it.

use crate::bisect::first_bad;
use crate::bug_report::BugReport;
use crate::diagnosis::Diagnosis;
use crate::divergence::breaks_frame;
use crate::entry::Blame;
use crate::snapshots::{Change, Snapshot};
use crate::{Cause, Subject, Triage};
use lockstep_driver::bodies::{body_of, listed};
use lockstep_driver::llc::dumps::{self, Dump};
use lockstep_driver::llc::{self, Llvm, Outcome};
use lockstep_driver::{Finding, FindingKind, GapKind, Solver, llc_check, shell_line};
use lockstep_ir::llvm::InstKind;
use lockstep_verifier::{Difference, Verdict};
use std::collections::BTreeSet;

/// Above the number of any combiner's last rule. A release build of LLVM has no names for them.
const RULES: u32 = 4096;

/// The last pass, after which llc prints nothing.
const EMITTER: &str = "asm-printer";

/// One failure of one llc, under investigation.
struct LlcFailure<'a> {
    triage: &'a Triage<'a>,
    llvm: &'a Llvm,
    subject: &'a Subject,
    finding: &'a Finding,
    module: String,
    dumps: Vec<Dump>,
}

/// The passes by the validator's verdict. One may be in several, for different functions.
#[derive(Default)]
struct Verdicts {
    /// Those that change a value come first.
    refuted: Vec<String>,
    proved: BTreeSet<String>,
    undecided: BTreeSet<String>,
}

impl Triage<'_> {
    pub(crate) fn blame_llc(&self, llvm: &Llvm, subject: &Subject, diagnosis: &mut Diagnosis) {
        let Subject { reproducer, target, options, .. } = subject;
        let llvm = &llvm.for_triage_of(diagnosis.entry.finding.kind);
        let llc = self.case(subject).llc_command(llvm, 10 * reproducer.instruction_count());
        let printed = || llc::print(&reproducer.module, llc.version(), |_| true);
        let module = subject.text.as_deref().map_or_else(printed, str::to_owned);
        let dumps = dumps::take(&llc, target, options.level, &module);
        let entry = &mut diagnosis.entry;
        let failure =
            LlcFailure { triage: self, llvm, subject, finding: &entry.finding, module, dumps };
        let (pass, rule, blame) = failure.blame();
        diagnosis.bug_report = Some(failure.bug_report(blame.range.is_empty().then_some(&pass)));
        diagnosis.passes =
            failure.dumps.iter().filter(|it| it.is_change()).filter_map(snapshot).collect();
        let is_shown = |it: &&Dump| it.pass == pass || blame.range.contains(&it.pass);
        diagnosis.changes = failure.dumps.iter().filter(is_shown).filter_map(change).collect();
        // With a range, the likeliest pass only tells one cause from another.
        let named = Finding { pass: Some(pass), rule, ..entry.finding.clone() };
        entry.cause = Some(Cause::of(&named, target, &reproducer.module));
        if blame.range.is_empty() {
            entry.finding = named;
        }
        entry.blame = blame;
        entry.unreduced = subject.text.as_ref().map(|text| {
            let lost = llc::lost_in_printing(&reproducer.module, text);
            let lost = lost.map(|names| format!(", such as {names}")).unwrap_or_default();
            format!(
                "the failure needs something that is lost when Lockstep prints the module{lost}"
            )
        });
    }
}

fn snapshot(dump: &Dump) -> Option<Snapshot> {
    let lines = dump.after.as_ref()?.lines().map(str::to_owned).collect();
    Some(Snapshot { pass: dump.pass.clone(), lines })
}

/// Where llc stopped in the pass, there is no other side.
fn change(dump: &Dump) -> Option<Change> {
    let after = dump.after.as_ref().filter(|_| dump.is_change())?;
    Some(Change::new(&dump.pass, [dump.before.lines(), after.lines()]))
}

impl LlcFailure<'_> {
    /// The pass and the rule, or with a range the likeliest.
    fn blame(&self) -> (String, Option<String>, Blame) {
        let blame = |pass: &str, evidence| {
            let rule = self.rule_of(pass);
            let culprit =
                rule.as_ref().map_or(format!("pass {pass}"), |it| format!("rule {it} of {pass}"));
            (pass.to_owned(), rule, Blame::new(culprit, evidence))
        };
        let refuted = "the validator refutes it";
        match (&self.finding.pass, self.finding.kind) {
            (Some(pass), FindingKind::UnsoundStep) => return blame(pass, refuted),
            (Some(title), _) => return blame(self.pass_titled(title), "llc stopped there"),
            (None, _) if self.finding.run_line.is_none() => {
                return blame("llc", "it names no pass");
            }
            (None, _) => {}
        }
        let verdicts = self.verdicts();
        if let Some(pass) = verdicts.refuted.first() {
            return blame(pass, refuted);
        }
        let is_suspect =
            |pass: &&str| !verdicts.proved.contains(*pass) || verdicts.undecided.contains(*pass);
        let changes = self.dumps.iter().filter(|dump| dump.is_change());
        let suspects = Vec::from_iter(changes.map(|dump| &*dump.pass).filter(is_suspect));
        let by_rule = suspects.iter().rev().find_map(|&pass| {
            let rule = self.rule_of(pass)?;
            let lead = format!("; it goes when rule {rule} of {pass} is disabled");
            Some((pass.to_owned(), Some(rule), lead))
        });
        let by_limit = || {
            let pass = self.bisect().filter(|it| is_suspect(&&**it))?;
            Some((
                pass.clone(),
                None,
                format!("; it begins when -opt-bisect-limit lets {pass} run"),
            ))
        };
        let (pass, rule, lead) =
            by_rule.or_else(by_limit).unwrap_or_else(|| (self.last_suspect(), None, String::new()));
        let range = Vec::from_iter(suspects.into_iter().chain([EMITTER]).map(str::to_owned));
        let evidence =
            format!("no step is refuted, and all others changed nothing or are proved{lead}");
        let blame = Blame::new(format!("passes {} to {EMITTER}", range[0]), &evidence);
        (pass, rule, Blame { range, undecided: verdicts.undecided, ..blame })
    }

    fn pass_titled<'s>(&'s self, title: &'s str) -> &'s str {
        let dump = self.dumps.iter().find(|dump| dump.title.eq_ignore_ascii_case(title));
        dump.map_or(title, |dump| &dump.pass)
    }

    /// Of the passes that can be neither validated nor left out, the one whose job it is.
    fn last_suspect(&self) -> String {
        let (dag, is_abi) =
            (dumps::dag_selector(self.subject.target), self.finding.kind == FindingKind::Abi);
        let bodies = self.subject.reproducer.module.functions.values().filter_map(body_of);
        let has_switch =
            bodies.flat_map(listed).any(|(_, it)| matches!(it.kind, InstKind::Switch { .. }));
        if is_abi && breaks_frame(self.finding) {
            "prologepilog".into()
        } else if self.dumps.iter().any(|dump| dump.pass == dag && dump.is_change()) {
            // Where GlobalISel has fallen back, both selectors have run.
            dag
        } else if is_abi || has_switch {
            "irtranslator".into()
        } else {
            "instruction-select".into()
        }
    }

    fn verdicts(&self) -> Verdicts {
        let Triage { config, cache, .. } = *self.triage;
        let case = self.triage.case(self.subject);
        let functions = Vec::from_iter(case.module.definitions());
        let solver = Solver { config, cache, only: None };
        let (mut verdicts, mut poisoned) = (Verdicts::default(), Vec::new());
        let all = llc_check::validate(solver, &|_| {}, self.llvm, &case, &self.module, &functions);
        for (run, verdict) in all.into_iter().flatten().flatten() {
            match verdict {
                Verdict::Proved => _ = verdicts.proved.insert(run.pass),
                Verdict::Undecided(_) => _ = verdicts.undecided.insert(run.pass),
                Verdict::Refuted(it) if it.difference == Difference::Poison => {
                    poisoned.push(run.pass)
                }
                Verdict::Refuted(_) => verdicts.refuted.push(run.pass),
            }
        }
        verdicts.refuted.extend(poisoned);
        verdicts
    }

    /// Whether llc, given this option, compiles the subject without the fault.
    fn is_cured_by(&self, option: &str) -> bool {
        let llvm = self.llvm.with_options(&[option]);
        let triage = Triage { llvm: Some(&llvm), ..*self.triage };
        let report = triage.recheck(std::slice::from_ref(self.subject), self.finding).remove(0);
        let is_compiled = report.functions.compiled == report.functions.total;
        is_compiled
            && report.gaps.iter().all(|gap| gap.kind != GapKind::Undecided)
            && report.findings.iter().all(|it| it.kind != self.finding.kind)
    }

    /// The last rule that the failure cannot do without. Rules that only prepare the ground for
    /// others, such as copy propagation, come early in a combiner's list.
    fn rule_of(&self, pass: &str) -> Option<String> {
        if !pass.ends_with("-combiner") && !pass.ends_with("legalizer-lowering") {
            return None;
        }
        let stem = pass.replace('-', "").to_lowercase();
        let cures = |option: &str, rules: String| {
            self.is_cured_by(&format!("-{option}-disable-rule={rules}"))
        };
        let spellings = [stem.clone(), stem + "helper"];
        let option = spellings.iter().find(|option| cures(option, "*".into()))?;
        let rule =
            first_bad(0, RULES.into(), |first| !cures(option, format!("{first}-{RULES}"))) - 1;
        cures(option, rule.to_string()).then(|| rule.to_string())
    }

    /// The optional pass with which the failure begins.
    fn bisect(&self) -> Option<String> {
        let fails = |limit: u64| !self.is_cured_by(&format!("-opt-bisect-limit={limit}"));
        if fails(0) {
            return None;
        }
        let listing = self.run(&["-filetype=null", "-opt-bisect-limit=-1"]);
        let lines =
            listing.stderr().lines().filter_map(|it| it.strip_prefix("BISECT: running pass ("));
        let titles: Vec<&str> =
            lines.filter_map(|it| it.split_once(") ")?.1.split(" on ").next()).collect();
        let title = titles.get(first_bad(0, titles.len().max(1) as u64, fails) as usize - 1)?;
        // One that only has its optional work turned off has not been left out.
        Some(self.pass_titled(title))
            .filter(|pass| !llc::names::is_same(pass, llc::passes::TRANSLATOR))
            .map(str::to_owned)
    }

    fn run(&self, options: &[&str]) -> Outcome {
        let Subject { reproducer, target, options: ours, .. } = self.subject;
        self.triage.case(self.subject).llc_command(self.llvm, reproducer.instruction_count()).run(
            target,
            ours.level,
            options,
            &self.module,
        )
    }

    fn bug_report(&self, pass: Option<&String>) -> BugReport {
        let Subject { target, options, .. } = self.subject;
        let llc = self.triage.case(self.subject).llc_command(self.llvm, 0);
        let changes =
            || self.dumps.iter().filter(|dump| Some(&dump.pass) == pass && dump.is_change());
        let join = |side: fn(&Dump) -> Option<&str>| {
            Vec::from_iter(changes().filter_map(side)).join("\n\n")
        };
        let is_compiled = self.dumps.last().is_some_and(|last| last.after.is_some());
        let assembly = match is_compiled.then(|| self.run(&["-filetype=asm"])) {
            Some(Outcome::Done { output, .. }) => String::from_utf8_lossy(&output).into_owned(),
            _ => String::new(),
        };
        let is_directive =
            |line: &&str| line.trim_start().starts_with(['.', '#', '/']) && !line.contains(':');
        BugReport {
            version: llc.release().to_owned(),
            command: shell_line(&llc.command_line(
                target,
                options.level,
                &["reduced.ll", "-o", "-"],
            )),
            module: self.module.clone(),
            before: join(|dump| Some(&dump.before)),
            after: join(|dump| dump.after.as_deref()),
            assembly: Vec::from_iter(
                assembly.lines().filter(|it| !it.is_empty() && !is_directive(it)),
            )
            .join("\n"),
        }
    }
}
