//! LLVM's own tests, checked as their `RUN:` lines run llc.
//!
//! [`script`] finds llc in those lines, and [`request`] says which options it may be given. A test of
//! MIR goes to [`passes`], and one of IR to [`compilation`]. No shell is ever started, and no other
//! program than the user's llc.

mod compilation;
mod passes;
mod request;
mod results;
mod script;
mod test;

pub use results::{Counts, Kind, Outcome, Results, Tested};

use crate::llc::Llvm;
use crate::{Gap, GapKind, InputError, Oracles, Progress, Solver, read_bytes};
use rayon::prelude::*;
use request::Request;
use script::{Invocation, Skip};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;
use test::{Checked, Job, Test};

const NO_LINE: &str = "no RUN line gives the test to llc";

/// Many tests. Another thread can take the results at any moment.
pub struct Suite<'a> {
    llvm: &'a Llvm,
    takes_text: BTreeSet<String>,
    tests: Vec<(Test, OnceLock<Results>)>,
}

/// One mention of llc in a test, and what came of it.
struct Line {
    number: usize,
    triple: String,
    kind: Kind,
    checked: Checked,
}

impl<'a> Suite<'a> {
    pub fn new(llvm: &'a Llvm, files: &[PathBuf]) -> Result<Suite<'a>, InputError> {
        let read = |path: &PathBuf| {
            read_bytes(path).map(|(name, bytes)| (Test::new(name, &bytes), OnceLock::new()))
        };
        let tests = Vec::from_par_iter(files.par_iter().map(read));
        let tests = tests.into_iter().collect::<Result<_, _>>()?;
        Ok(Suite { llvm, takes_text: llvm.llc.textual_options(), tests })
    }

    /// Reports [`Progress::Function`] once for each file.
    pub fn run(&self, oracles: &Oracles<'_>, solver: Solver<'_>) {
        let quiet = &Oracles { progress: &|_| {}, solver: Some(solver), ..*oracles };
        self.tests.par_iter().with_max_len(1).for_each(|(test, results)| {
            _ = results.set(self.check(test, quiet, solver));
            (oracles.progress)(Progress::Function);
        });
    }

    /// The functions of a file that is not done are unchecked.
    pub fn results(&self) -> Results {
        let mut all = Results::default();
        for (test, results) in &self.tests {
            all +=
                results.get().cloned().unwrap_or_else(|| gather(test, Vec::new(), "interrupted"));
        }
        all
    }

    fn check(&self, test: &Test, oracles: &Oracles<'_>, solver: Solver<'_>) -> Results {
        if let Err(reason) = &test.functions {
            return gather(test, Vec::new(), reason);
        }
        let (mut dropped, mut requests) = (BTreeSet::new(), Vec::new());
        for Invocation { line, words } in script::invocations(&test.text) {
            let request = match words {
                Err(Skip::ExpectsFailure) => continue,
                Err(skip) => Err(skip.to_string()),
                Ok(words) => Request::new(&words, &self.takes_text, &mut dropped)
                    .map_err(|it| it.to_string()),
            };
            if requests.iter().all(|(_, earlier)| *earlier != request) {
                requests.push((line, request));
            }
        }
        let lines = requests.into_par_iter().map(|(number, request)| {
            let unchecked = |reason| Line {
                number,
                triple: "no target".into(),
                kind: Kind::Ir,
                checked: Checked::unchecked(false, reason),
            };
            let line = request.and_then(|it| self.check_line(test, (number, it), oracles, solver));
            line.unwrap_or_else(unchecked)
        });
        Results { dropped, ..gather(test, lines.collect(), NO_LINE) }
    }

    fn check_line(
        &self,
        test: &Test,
        (number, request): (usize, Request),
        oracles: &Oracles<'_>,
        solver: Solver<'_>,
    ) -> Result<Line, String> {
        let triple = test.triple(|name| request.value(name).or(self.llvm.llc.option(name)));
        let triple = triple.ok_or("neither the RUN line nor the module names a target")?;
        let request = &request.with("mtriple", &triple);
        let job = &Job { test, request, triple: &triple, llvm: self.llvm, oracles };
        let (kind, mut checked) = match test.is_mir {
            true => (passes::kind(request), passes::check(job, solver)),
            false => (Kind::Ir, compilation::check(job, solver)),
        };
        for finding in &mut checked.findings {
            finding.options = Some(request.words().join(" "));
            finding.details = format!("RUN line {number}\n{}", finding.details).trim_end().into();
        }
        Ok(Line { number, triple, kind, checked })
    }
}

/// Counts each function once. `otherwise` says why there is no line, if there is none.
fn gather(test: &Test, mut lines: Vec<Line>, otherwise: &str) -> Results {
    let mut results = Results::default();
    let gap = |function: &str, target: &str, reason: String| Gap {
        kind: GapKind::Undecided,
        function: function.into(),
        target: target.into(),
        pass: None,
        reason,
        file: Some(test.name.clone()),
    };
    results.gaps.extend(lines.is_empty().then(|| gap("", "no target", otherwise.into())));
    for Line { number, triple, checked, .. } in &mut lines {
        let open = checked.outcomes.iter().filter_map(|it| Some((&**it.0, it.1.as_ref().err()?)));
        let open = open.chain(checked.unproved.iter().map(|it| (&**it.0, it.1)));
        for (function, reason) in checked.gap.iter().map(|it| ("", it)).chain(open) {
            results.gaps.push(gap(function, triple, format!("RUN line {number}: {reason}")));
        }
        for mut finding in checked.findings.drain(..) {
            finding.file = Some(test.name.clone());
            results.findings.push(finding);
        }
    }
    // A reason is taken from the line that got furthest.
    lines.sort_by_key(|it| (it.checked.outcomes.is_empty(), !it.checked.is_accepted));
    for name in test.functions() {
        let (mut outcome, mut kinds, mut reasons) =
            (Outcome::Unchecked, BTreeMap::new(), Vec::new());
        for Line { kind, checked, .. } in &lines {
            let found = checked.outcomes.get(name).cloned();
            let found = found
                .unwrap_or_else(|| Err(checked.gap.clone().unwrap_or("it was not read".into())));
            let found = found.map_err(|it| reasons.push(it)).unwrap_or(Outcome::Unchecked);
            outcome = outcome.max(found);
            if checked.is_accepted {
                kinds.entry(*kind).and_modify(|it| *it = found.max(*it)).or_insert(found);
            }
        }
        let reason = reasons.into_iter().next().unwrap_or_else(|| otherwise.into());
        let reason = (outcome == Outcome::Unchecked).then_some(reason);
        let (file, function) = (test.name.clone(), name.clone());
        results.functions.push(Tested { file, function, outcome, kinds, reason });
    }
    results
}
