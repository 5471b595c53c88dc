//! What users stored with the first release still opens.

use crate::support::{Folder, checkout};

const FINDING: &str = "findings/miscompile-9c2be9931e";
const OF_LLC: &str = "unsound-step-c9f40076ee.min.ll";

fn stored() -> Folder {
    let folder = Folder::new();
    folder.tool(&format!("cp -r '{}/.' .", checkout("corpus/format-1")));
    folder
}

#[test]
fn each_replay_line_shows_its_fault() {
    let folder = stored();
    for (file, words) in [
        (&*format!("{FINDING}.ll"), "miscompile on mips"),
        ("findings/unsound-step-b428c0158f.ll", "rule halve"),
        (OF_LLC, "pass legalizer"),
    ] {
        let text = String::from_utf8(folder.read(file)).unwrap();
        let line = text.lines().find_map(|it| it.strip_prefix("; replay: lockstep ")).unwrap();
        folder.lockstep(line).exits(1).says(words);
    }
}

#[test]
fn a_finding_is_triaged_and_stays_in_its_folder() {
    let folder = stored();
    let files =
        || ["ll", "min.ll", "json", "md", "html"].map(|it| folder.read(&format!("{FINDING}.{it}")));
    let before = files();
    let triage = format!("triage {FINDING}.ll --rules wrong.rules --out findings");
    folder.lockstep(&triage).exits(1).says("halve");
    assert!(files() == before);
    assert!(String::from_utf8(folder.read("findings/index.html")).unwrap().contains("9c2be9931e"));
}

#[test]
fn an_accepted_cause_still_covers_its_finding() {
    let triage = format!("triage {OF_LLC} --llc 'llc-22 -global-isel' --out out --json");
    let report = stored().lockstep(&format!("{triage} --accept causes.txt")).exits(0).json();
    assert_eq!(report["accepted"].as_array().unwrap().len(), 1);
}

#[test]
fn rules_mir_and_caches_open() {
    let folder = stored();
    folder.lockstep("prove mine.rules --cache cache").exits(0).says("2 proved");
    folder.lockstep("prove wrong.rules --cache cache").exits(1);
    folder.lockstep("verify half.ll half.mir --target mips --cache cache").exits(0);
}

#[test]
fn a_stored_finding_keeps_its_blame_in_a_new_index() {
    let folder = stored();
    let old: serde_json::Value =
        serde_json::from_slice(&folder.read(&format!("{FINDING}.json"))).unwrap();
    folder
        .lockstep(&format!("triage {OF_LLC} --llc 'llc-22 -global-isel' --out findings"))
        .exits(1);
    let summary = String::from_utf8(folder.read("findings/summary.md")).unwrap();
    let triaged = summary.split("Not triaged").next().unwrap();
    let culprit = old["findings"][0]["blame"]["culprit"].as_str().unwrap();
    assert!(triaged.contains(culprit) && triaged.contains("9c2be9931e.min.ll"), "{summary}");
}

#[test]
fn an_accepted_cause_covers_a_step_that_verify_refutes() {
    let verify = format!("verify {OF_LLC} --llc 'llc-22 -global-isel' --accept causes.txt");
    stored().lockstep(&format!("{verify} --allow-undecided")).exits(0).says("as --accept lists it");
}
