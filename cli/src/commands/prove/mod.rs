//! `lockstep prove`.

mod outcomes;

use crate::arguments::{self, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::interrupt;
use crate::marked::{self, AcceptArguments, Marked};
use crate::reports::{self, counted};
use lockstep_driver::rule_proofs::{Request, RuleProofs, Summary, Totals};
use lockstep_driver::tablegen::{Tablegen, is_tablegen};
use lockstep_driver::{Coverage, InputError, read_rules};
use lockstep_ir::MAX_WIDTH;
use lockstep_triage::Accepted;
use outcomes::{fields, finding, print, ranges, unrefuted};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  lockstep prove
  lockstep prove mine.rules
  lockstep prove mine.rules --width 32,64
  lockstep prove mine.rules --suggest
  lockstep prove Combine.td -I /usr/include/llvm-22 --tblgen llvm-tblgen-22
  lockstep prove --rule udiv-constant --dump-smt queries";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Prove {
    /// Files of rules or of TableGen (.td), or - for standard input [default: the built-in rules and transfer functions]
    #[arg(value_name = "RULES")]
    paths: Vec<PathBuf>,
    /// The same as naming FILE among RULES
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Prove only this rule
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
    /// Prove at these widths only, and search no others
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_WIDTH)))]
    width: Vec<u32>,
    /// Look for the guard that a refuted rule lacks, and for a weaker one for a proved rule
    #[arg(long)]
    suggest: bool,
    /// The command that runs llvm-tblgen, for a .td file
    #[arg(long, value_name = "CMD", default_value = "llvm-tblgen")]
    tblgen: String,
    /// A folder in which a .td file's includes are found
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// Give what a TableGen rule builds the flags of its root, as LLVM 22's combiner does
    #[arg(long)]
    inherit_flags: bool,
    /// Exit with 0, not 3, when a rule is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
    #[command(flatten)]
    accept: AcceptArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl Prove {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let paths = [&self.paths[..], &self.rules].concat();
        let (theirs, ours): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|it| is_tablegen(it));
        let own = (!paths.is_empty()).then(|| read_rules(&ours)).transpose()?;
        let tablegen = Tablegen {
            command: self.tblgen.clone(),
            includes: self.includes.clone(),
            inherits_flags: self.inherit_flags,
        };
        let mut combines = Vec::new();
        for path in &theirs {
            combines.extend(tablegen.read(path, &self.rule)?);
        }
        let proofs = RuleProofs::new(own.as_ref(), &combines, &self.rule)?;
        let accepted = self.accept.load()?;
        let (config, cache) = self.solver.load(true)?;
        let bar =
            progress_bar(proofs.subject_count() as u64, "proving {wide_bar} {pos}/{len} {elapsed}");
        let report = || {
            bar.finish_and_clear();
            self.report(console, proofs.summary(), &accepted)
        };
        let request =
            Request { config: &config, cache: &cache, widths: &self.width, suggests: self.suggest };
        let work = || proofs.prove(request, || bar.inc(1));
        interrupt::unless_cut(console, Duration::ZERO, work, report);
        arguments::save(&cache, console);
        Ok(report())
    }

    fn report(&self, console: &Console, summary: Summary<'_, '_>, accepted: &Accepted) -> Status {
        let Summary { done, unfinished, totals } = summary;
        let scope = match Vec::from_iter(BTreeSet::from_iter(self.width.iter().copied())) {
            widths if widths.is_empty() => String::new(),
            widths => format!(" at {} bits", ranges(&widths)),
        };
        done.iter().for_each(|&it| print(console, it, &scope, self.suggest));
        let findings = Vec::from_iter(done.iter().filter_map(|it| finding(*it, accepted)));
        let checked = (totals.proved + totals.per_use + totals.refuted) as u64;
        let coverage = Coverage { noun: "rule", total: totals.total as u64, checked };
        let mut fields = json!({
            "rules": Vec::from_iter(done.iter().map(|(subject, outcome)| fields(subject, outcome))),
            "totals": totals,
            "coverage": coverage,
            "interrupted": unfinished > 0,
        });
        marked::add_lists(&mut fields, &findings);
        console.object(fields);
        self.accept.print(console, &findings);
        let status = match findings.iter().any(Marked::is_new) {
            true => Status::Fault,
            false if totals.is_complete() => Status::Shown,
            false => Status::Incomplete,
        };
        let (line, report) = (last_line(totals, &scope), unrefuted(&done));
        reports::coverage(console, coverage);
        console.announce(status, &line);
        let record = Record::of("prove", (status, &line), &report, &findings);
        self.ci.write(console, Record { coverage, is_finished: unfinished == 0, ..record });
        let is_allowed = status == Status::Incomplete && self.allow_undecided && unfinished == 0;
        if is_allowed { Status::Shown } else { status }
    }
}

fn last_line(totals: Totals, scope: &str) -> String {
    let Totals { total, proved, per_use, refuted, undecided, unchecked } = totals;
    format!(
        "{}{scope}: {proved} proved, {per_use} only tested and left to each use, \
         {refuted} refuted, {undecided} undecided, {unchecked} not checked",
        counted(total, "rule")
    )
}
