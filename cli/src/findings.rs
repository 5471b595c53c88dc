//! Triages a campaign's findings, each in a process of its own, since one may crash or hang.

use crate::console::{Console, Status};
use crate::reports::counted;
use lockstep_harness::InputError;
use lockstep_harness::campaign::Group;
use lockstep_harness::triage::{Entry, write_index};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How long one finding may be reduced. After twice that, its process is ended.
const SECONDS: u64 = 30;

/// An entry for each group that could be triaged. Also writes the index and the summary.
pub fn triage(groups: &[&Group], folder: &Path) -> Result<Vec<Option<Entry>>, InputError> {
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let entries: Vec<_> = groups.par_iter().map(|group| triage_one(group, folder)).collect();
    let untriaged = groups.iter().zip(&entries).filter(|(_, entry)| entry.is_none());
    let untriaged: Vec<_> = untriaged.map(|(group, _)| &group.finding).collect();
    write_index(folder, &Vec::from_iter(entries.iter().flatten()), &untriaged)?;
    Ok(entries)
}

fn triage_one(group: &Group, folder: &Path) -> Option<Entry> {
    let (file, mut output) = (Path::new(group.finding.file.as_ref()?), tempfile::tempfile().ok()?);
    let mut command = Command::new("/proc/self/exe");
    command.args(["triage", "--json", "--jobs", "1", "--seconds", &SECONDS.to_string()]);
    command
        .arg("--as-part-of-campaign")
        .arg(OsString::from_iter(["--out=".as_ref(), folder.as_os_str()]));
    command.arg("--").arg(file).stdin(Stdio::null()).stderr(Stdio::null());
    let (mut child, start) =
        (command.stdout(output.try_clone().ok()?).spawn().ok()?, Instant::now());
    while child.try_wait().ok()?.is_none() {
        if start.elapsed().as_secs() > 2 * SECONDS {
            child.kill().ok()?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut text = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut text)).ok()?;
    let mut report: Value = serde_json::from_str(&text).ok()?;
    serde_json::from_value(report.pointer_mut("/findings/0")?.take()).ok()
}

/// Prints the findings with those of one blame together, and gives them as JSON. Each keeps the
/// fields of the program that was found, and gains those that triage adds.
pub fn report(groups: &[&Group], entries: &[Option<Entry>], console: &Console) -> Vec<Value> {
    let mut findings: Vec<_> = groups.iter().zip(entries).collect();
    let key = |(group, entry): &(&&Group, &Option<Entry>)| {
        entry.as_ref().map_or(group.finding.cause(), |it| it.blame.culprit.clone())
    };
    findings.sort_by_key(|it| (key(it), it.1.as_ref().map(|entry| entry.instructions)));
    for same in findings.chunk_by(|a, b| key(a) == key(b)) {
        let (Group { finding, replay, .. }, entry) = same[0];
        let programs: u64 = same.iter().map(|(group, _)| group.programs).sum();
        let text =
            entry.as_ref().map_or(finding.to_string(), |it| it.finding.to_string() + &it.outline());
        let seen = counted(programs as usize, "program");
        console.announce(Status::Fault, format!("{text}\n  seen in {seen}\n  replay: {replay}"));
    }
    let fields = |(group, entry): (&&Group, &Option<Entry>)| {
        let (mut fields, triaged) = (json!(group), json!(entry));
        for name in ["pass", "rule", "blame", "reduced", "page", "instructions"] {
            if fields.get(name).is_none()
                && let Some(value) = triaged.get(name)
            {
                fields[name] = value.clone();
            }
        }
        fields
    };
    groups.iter().zip(entries).map(fields).collect()
}
