//! JUnit's XML: a suite for each file, and a case for each of its functions or rules on each target.
//!
//! A case passes only if its subject was proved or tested, with nothing left open. A last suite has
//! one case for the command itself, with the share of the input that was checked.

use super::Record;
use crate::console::printable;
use crate::exit::Status;
use crate::marked::Marked;
use lockstep_driver::{Finding, Gap};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;

/// All that is known of one function or rule on one target.
#[derive(Default)]
struct Subject<'a> {
    findings: Vec<&'a Marked>,
    gaps: Vec<&'a Gap>,
    is_proved: bool,
}

/// By file, and then by name and target.
#[derive(Default)]
struct Subjects<'a>(BTreeMap<Option<&'a str>, BTreeMap<(&'a str, &'a str), Subject<'a>>>);

impl<'a> Subjects<'a> {
    fn at(&mut self, file: &'a Option<String>, name: &'a str, target: &'a str) -> &mut Subject<'a> {
        self.0.entry(file.as_deref()).or_default().entry((name, target)).or_default()
    }
}

pub(super) fn render(record: &Record<'_>) -> String {
    let mut subjects = Subjects::default();
    for marked in record.findings {
        let Finding { file, target, .. } = &marked.finding;
        subjects.at(file, marked.subject(), target).findings.push(marked);
    }
    for gap in record.open_gaps() {
        subjects.at(&gap.file, &gap.function, &gap.target).gaps.push(gap);
    }
    for it in record.passed {
        subjects.at(&it.file, &it.name, it.target).is_proved = it.is_proved;
    }
    let title = format!("lockstep {}", record.command);
    let mut report = Report::new(&title);
    for (file, subjects) in subjects.0 {
        let class = printable(file.unwrap_or(record.command));
        let mut suite = TestSuite::new(&class);
        for ((name, target), subject) in subjects {
            let name = if name.is_empty() { "the module" } else { name };
            let mut case = subject.case(&printable(&format!("{name} on {target}")));
            case.set_classname(&class);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    report.add_test_suite(summary(&title, record));
    report.to_string().expect("writing to a string cannot fail")
}

impl Subject<'_> {
    fn case(&self, name: &str) -> TestCase {
        let worst = self.findings.iter().min_by_key(|it| !it.is_new());
        let (mut status, outcome, message) = match (worst, self.gaps.first()) {
            (Some(it), _) => {
                let (word, failure) =
                    (it.standing.word(), TestCaseStatus::non_success(NonSuccessKind::Failure));
                let status = if it.is_new() { failure } else { TestCaseStatus::skipped() };
                (status, word, it.finding.headline())
            }
            (None, Some(gap)) => (TestCaseStatus::skipped(), "open", gap.reason.clone()),
            (None, None) if self.is_proved => (TestCaseStatus::success(), "proved", String::new()),
            (None, None) => (TestCaseStatus::success(), "tested", String::new()),
        };
        let findings = self.findings.iter().map(|Marked { finding, standing, id, .. }| {
            let reason = standing.reason().map(|it| format!(", as {it}")).unwrap_or_default();
            format!("{}{reason}: {finding}\n  id: {id}\n", standing.word())
        });
        let gaps = self.gaps.iter().map(|it| format!("open: {}\n", it.reason));
        status
            .set_type(outcome)
            .set_message(printable(&format!("{outcome}: {message}")))
            .set_description(printable(&String::from_iter(findings.chain(gaps))));
        let mut case = TestCase::new(name, status);
        case.add_property(("outcome", outcome));
        case
    }
}

fn summary(title: &str, record: &Record<'_>) -> TestSuite {
    let (coverage, verdict) = (record.coverage, printable(record.verdict));
    let mut status = match record.status {
        _ if !record.is_finished => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Incomplete => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    status.set_message(&verdict);
    let mut case = TestCase::new("the command ran to its end", status);
    case.set_classname(title).set_system_out(format!("checked {coverage}\n{verdict}"));
    let mut suite = TestSuite::new(title);
    suite.add_test_case(case).add_properties([
        ("total", &*coverage.total.to_string()),
        ("checked", &coverage.checked.to_string()),
        ("percent", &coverage.percent().to_string()),
    ]);
    suite
}
