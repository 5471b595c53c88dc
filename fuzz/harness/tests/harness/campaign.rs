//! A campaign outlives workers that crash or hang, and blames the one program that did it.

use lockstep_codegen::Options;
use lockstep_codegen::rules::RuleSet;
use lockstep_harness::FindingKind;
use lockstep_harness::campaign::{Campaign, Sequence};
use lockstep_harness::generator::Generator;
use std::process::Command;
use std::sync::atomic::AtomicBool;

/// Answers every job with nothing, but dies of program 7, and gives up on program 60 as the
/// watchdog does.
const WORKER: &str = r#"
import json, os, sys
zeros = lambda names: dict.fromkeys(names.split(), 0)
report = dict(findings=[], gaps=[], firings={}, events={}, functions=zeros("total compiled compared"),
              steps=zeros("total proved refuted undecided"), runs=zeros("total agreed mismatched set_aside"))
for line in sys.stdin:
    programs = range(*json.loads(line)["programs"].values())
    if 7 in programs:
        print("stack overflow", file=sys.stderr, flush=True)
        os.kill(os.getpid(), 9)
    if 60 in programs:
        sys.exit(124)
    answer = dict(zeros("instructions unsupported validated"), compared=len(programs))
    print(json.dumps(dict(answer, report=report, first_firings={}, findings=[])), flush=True)
"#;

#[test]
fn dead_workers_become_findings() {
    let folder = tempfile::tempdir().unwrap();
    let campaign = Campaign {
        generator: &Generator::new(RuleSet::builtin(), None, None, Options::default()),
        sequence: Sequence { seed: 0, shard: 0, shards: 1 },
        programs: Some(200),
        time: None,
        workers: 2,
        worker: &|| {
            let mut command = Command::new("python3");
            command.args(["-c", WORKER]);
            command
        },
        folder: folder.path(),
        rule_files: &[],
        stop: &AtomicBool::new(false),
    };
    let summary = campaign.run(|_, _| {}).unwrap();
    assert_eq!((summary.programs, summary.compared), (200, 198));
    let findings: Vec<_> = summary.groups.values().map(|group| &group.finding).collect();
    assert_eq!(
        findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(),
        [FindingKind::Crash, FindingKind::Hang]
    );
    assert_eq!(findings[0].details, "stack overflow");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}
