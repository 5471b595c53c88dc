//! Campaigns: clean on our backend, repeatable, and able to find, keep and replay a fault.

use crate::support::{Folder, finish, number};
use crate::wrong_rules::UNGUARDED;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::Child;

#[test]
fn a_short_campaign_finds_nothing_and_reaches_most_rules() {
    let report = Folder::new().lockstep("fuzz --programs 6000 --seed 1 --json").exits(0).json();
    let count = |pointer| number(&report, pointer);
    assert_eq!((count("/programs"), count("/validated")), (6000, 60));
    assert!(count("/compared") >= 5990);
    assert!(count("/instructions") >= 25 * 6000 && count("/runs/total") >= 8 * 6000);
    assert!(10 * count("/runs/agreed") >= 9 * count("/runs/total"));
    assert!(10 * count("/steps/proved") >= 9 * count("/steps/total"));
    assert!(10 * count("/rules/fired") >= 8 * count("/rules/total"), "{}", report["rules"]);
}

fn wrong_campaign(options: &str) -> (Folder, Value) {
    let folder = Folder::with("wrong.rules", UNGUARDED);
    let arguments =
        format!("fuzz --programs 120 --target mips --rules wrong.rules --json {options}");
    let mut report = folder.lockstep(&arguments).exits(1).json();
    report["seconds"].take();
    (folder, report)
}

#[test]
fn a_users_wrong_rule_on_lanes_is_found_by_runs() {
    for rule in [
        "[combine]\nwrong: sub[L](umax[L](x, y), umin[L](x, y)) => xor[L](x, y)",
        "[combine]\nwrong: shl[L](lshr[L](x, splat[L](C)), splat[L](C)) => x",
        "[combine]\nwrong: extract[L](insert[L](v, x:L, I), J):L => x",
        "[peephole aarch64]\nwrong: VSUB[L](VSMAX[L](x, y), VSMIN[L](x, y)) => VUABD[L](x, y)",
    ] {
        let folder = Folder::with("wrong.rules", rule);
        let command = "fuzz --programs 40 --target aarch64 --rules wrong.rules --json";
        let report = folder.lockstep(command).exits(1).json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        assert!(findings.any(|it| it["kind"] == "miscompile"), "{rule}: {report}");
    }
}

#[test]
fn a_users_wrong_rule_is_found_grouped_and_replayed() {
    let (folder, report) = wrong_campaign("--jobs 1");
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().any(|finding| finding["rule"] == "drop-the-or"));
    assert!(
        findings
            .iter()
            .any(|finding| finding["kind"] == "miscompile" && number(finding, "/programs") > 1)
    );
    for finding in findings {
        let replay = finding["replay"].as_str().unwrap();
        let text = String::from_utf8(folder.read(finding["file"].as_str().unwrap())).unwrap();
        assert!(
            text.contains(replay) && (finding["kind"] != "miscompile" || text.contains("; run: "))
        );
        let again = folder
            .lockstep(&format!("{} --json", replay.strip_prefix("lockstep ").unwrap()))
            .exits(1)
            .json();
        assert!(
            again["findings"]
                .as_array()
                .unwrap()
                .iter()
                .any(|found| found["kind"] == finding["kind"])
        );
    }
    assert_eq!(wrong_campaign("--jobs 3").1, report);
}

#[test]
fn shards_divide_the_programs() {
    let instructions = |options: &str| {
        let report = Folder::new()
            .lockstep(&format!("fuzz --target aarch64 -O0 --json {options}"))
            .exits(0)
            .json();
        number(&report, "/instructions")
    };
    let halves =
        ["1/2", "2/2"].map(|shard| instructions(&format!("--programs 10 --shard {shard}")));
    assert_ne!(halves[0], halves[1]);
    assert_eq!(halves[0] + halves[1], instructions("--programs 20"));
}

/// A campaign on one worker that has reported its first finding.
fn campaign_under_way(folder: &Folder) -> Child {
    folder.write("wrong.rules", UNGUARDED);
    let mut child =
        folder.command("fuzz --seconds 600 --jobs 1 --rules wrong.rules --json").spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(folder.path(line.split_once(": ").unwrap().0).is_file(), "{line}");
    child
}

#[test]
fn an_interrupt_ends_with_the_summary() {
    let folder = Folder::new();
    let child = campaign_under_way(&folder);
    folder.tool(&format!("bash -c 'kill -INT {}'", child.id()));
    let report = finish(child).exits(1).json();
    assert!(number(&report, "/programs") > 0 && report["findings"][0].is_object());
}

#[test]
fn a_finding_is_triaged_while_the_campaign_goes_on() {
    let folder = Folder::new();
    let mut child = campaign_under_way(&folder);
    while !folder.path("findings/summary.md").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the campaign ended first");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    folder.tool(&format!("bash -c 'kill -INT {}'", child.id()));
    let report = finish(child).exits(1).json();
    assert!(report["findings"].to_string().contains("rule drop-the-or"), "{report}");
}

#[test]
fn any_bytes_become_a_file_that_verifies() {
    let folder =
        Folder::with("artifact", "any bytes at all,\nin several\nrecords of\nvarious length");
    let replay = folder.lockstep("generate artifact --target mipsel -o program.ll").exits(0).stdout;
    folder
        .lockstep(&format!(
            "{} --allow-undecided",
            replay.trim().strip_prefix("lockstep ").unwrap()
        ))
        .exits(0);
    folder.tool("llvm-as-22 program.ll");
}

#[test]
fn a_campaign_of_proofs_alone_needs_no_run() {
    Folder::new().lockstep("fuzz --only steps --programs 3").exits(0).says("no fault was found");
}
