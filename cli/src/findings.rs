//! Reports the findings of a campaign, and of triage.

use crate::console::Console;
use crate::exit::Status;
use crate::marked::{Marked, Standing};
use crate::reports::counted;
use lockstep_campaign::Group;
use lockstep_driver::Finding;
use lockstep_triage::Entry;
use serde_json::{Value, json};

/// Prints the findings with those of one blame together. One that is accepted gets only a line.
pub fn print(groups: &[Group], console: &Console) {
    let mut groups = Vec::from_iter(groups);
    let key = |group: &Group| group.entry.as_ref().map_or(group.finding.cause(), |it| it.heading());
    groups.sort_by_key(|it| {
        (!it.is_accepted, key(it), it.entry.as_ref().map(|entry| entry.instructions))
    });
    for same in groups.chunk_by(|a, b| key(a) == key(b)) {
        let Group { finding, replay, entry, is_accepted, .. } = same[0];
        let programs: u64 = same.iter().map(|group| group.programs).sum();
        let seen = counted(programs as usize, "program");
        if *is_accepted {
            console.say(format!("accepted, in {seen}: {}", key(same[0])));
            continue;
        }
        let text =
            entry.as_ref().map_or(finding.to_string(), |it| it.finding.to_string() + &it.outline());
        console.announce(Status::Fault, format!("{text}\n  seen in {seen}\n  replay: {replay}"));
    }
}

/// As triage has left it, with the reduced file as its place.
pub fn of_entry(entry: &Entry, is_listed: bool) -> Marked {
    let details = entry.finding.details.clone() + &entry.outline().replace("\n  ", "\n");
    let finding = Finding { file: Some(entry.reduced.clone()), details, ..entry.finding.clone() };
    Marked { finding, standing: Standing::of(is_listed), id: entry.heading(), fields: json!(entry) }
}

pub fn of_group(group: &Group) -> Marked {
    let marked = match &group.entry {
        Some(entry) => of_entry(entry, group.is_accepted),
        None => Marked {
            id: group.finding.cause(),
            ..Marked::new(group.finding.clone(), Standing::New)
        },
    };
    Marked { fields: fields(group), ..marked }
}

/// The fields of the program that was found, with those that triage adds.
fn fields(group: &Group) -> Value {
    let (mut fields, triaged) = (json!(group), json!(group.entry));
    for name in ["pass", "rule", "blame", "cause", "reduced", "page", "instructions"] {
        if fields.get(name).is_none()
            && let Some(value) = triaged.get(name)
        {
            fields[name] = value.clone();
        }
    }
    fields
}
