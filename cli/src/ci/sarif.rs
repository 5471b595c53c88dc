//! SARIF 2.1.0: a result for each finding, and a notification for each gap.
//!
//! An accepted finding is suppressed, so that a viewer keeps it but raises no alert.

use super::Record;
use crate::console::printable;
use crate::marked::Marked;
use lockstep_driver::read_text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use serde_sarif::sarif::{
    self, ArtifactLocation, Invocation, Location, LogicalLocation, Message, Notification,
    PhysicalLocation, PropertyBag, Region, ReportingDescriptor, ResultLevel, Run, Sarif,
    Suppression, ToolComponent,
};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const NOT_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn render(record: &Record<'_>) -> String {
    let kinds = BTreeSet::from_iter(record.findings.iter().map(|it| it.finding.kind));
    let rules = kinds.iter().map(|it| ReportingDescriptor::builder().id(it.to_string()).build());
    let driver = ToolComponent::builder()
        .name("lockstep")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(Vec::from_iter(rules))
        .build();
    let mut places = Places::default();
    let results = Vec::from_iter(record.findings.iter().map(|it| result(it, &mut places)));
    let gaps = record.open_gaps().map(|gap| {
        let text = format!("open on {}: {}", gap.target, gap.reason);
        let locations = vec![places.locate(&gap.file, &gap.function)];
        Notification::builder()
            .level("warning")
            .message(message(&text))
            .locations(locations)
            .build()
    });
    let conclusion = Notification::builder()
        .level(if record.is_finished { "note" } else { "error" })
        .message(message(&format!("{}; checked {}", record.verdict, record.coverage)))
        .build();
    let invocation = Invocation::builder()
        .execution_successful(record.is_finished)
        .tool_execution_notifications(Vec::from_iter(gaps.chain([conclusion])))
        .build();
    let run = Run::builder()
        .tool(driver)
        .invocations(vec![invocation])
        .results(results)
        .properties(properties([
            ("command", json!(record.command)),
            ("coverage", json!(record.coverage)),
        ]))
        .build();
    let log = Sarif::builder()
        .schema(sarif::SCHEMA_URL)
        .version(sarif::Version::V2_1_0.to_string())
        .runs(vec![run])
        .build();
    format!("{:#}\n", json!(log))
}

fn result(marked: &Marked, places: &mut Places) -> sarif::Result {
    let Marked { finding, standing, id, .. } = marked;
    let suppression = standing
        .reason()
        .map(|reason| Suppression::builder().kind("external").justification(reason).build());
    sarif::Result::builder()
        .rule_id(finding.kind.to_string())
        .level(if marked.is_new() { ResultLevel::Error } else { ResultLevel::Note })
        .message(message(&finding.to_string()))
        .locations(vec![places.locate(&finding.file, marked.subject())])
        .baseline_state(if marked.is_new() { "new" } else { "unchanged" })
        .suppressions(Vec::from_iter(suppression))
        .partial_fingerprints(BTreeMap::from([("lockstep/v1".to_owned(), id.clone())]))
        .properties(properties([("status", json!(standing.word()))]))
        .build()
}

fn properties<const N: usize>(all: [(&str, Value); N]) -> PropertyBag {
    let all = BTreeMap::from(all.map(|(name, value)| (name.to_owned(), value)));
    PropertyBag::builder().additional_properties(all).build()
}

/// Even in plain text, SARIF takes `{0}` for a placeholder and `[a](b)` for a link.
fn message(text: &str) -> Message {
    let text = printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (");
    Message::builder().text(text).build()
}

/// For each file that was asked about, the line on which each name is defined.
#[derive(Default)]
struct Places(BTreeMap<String, BTreeMap<String, i64>>);

impl Places {
    fn locate(&mut self, file: &Option<String>, name: &str) -> Location {
        let mut location = Location::builder().build();
        location.logical_locations =
            (!name.is_empty()).then(|| vec![LogicalLocation::builder().name(name).build()]);
        location.physical_location = file.as_ref().map(|file| {
            let lines = self.0.entry(file.clone()).or_insert_with(|| definitions(Path::new(file)));
            let line = lines.get(name).copied().unwrap_or(1);
            PhysicalLocation::builder()
                .artifact_location(ArtifactLocation::builder().uri(uri(Path::new(file))).build())
                .region(Region::builder().start_line(line).build())
                .build()
        });
        location
    }
}

/// A service finds a file only by its path from the checkout, where a job starts.
fn uri(path: &Path) -> String {
    let start = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(start).or(path.strip_prefix(".")).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), NOT_IN_PATHS))
}

/// Of functions in IR and MIR, and of rules. A machine function comes after its IR, and prevails.
fn definitions(path: &Path) -> BTreeMap<String, i64> {
    let text = path.is_file().then(|| read_text(path).ok()).flatten().unwrap_or_default().1;
    let has_rules = path.extension().is_some_and(|it| it == "rules");
    let name = |line: &str| {
        let name = match line.trim_start().strip_prefix("define ") {
            _ if has_rules => line.split_once(':')?.0,
            Some(header) => match header.split_once('@')?.1 {
                quoted if quoted.starts_with('"') => quoted.split('"').nth(1)?,
                plain => plain.split_once('(')?.0,
            },
            None => line.strip_prefix("name:")?,
        };
        Some(name.trim().to_owned())
    };
    text.lines().zip(1..).filter_map(|(line, number)| Some((name(line)?, number))).collect()
}
