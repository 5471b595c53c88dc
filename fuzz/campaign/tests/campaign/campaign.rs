//! A campaign outlives workers that crash or hang, and blames the one program that did it.

use lockstep_campaign::generator::Generator;
use lockstep_campaign::{Campaign, Plan, Seeds, Sequence};
use lockstep_codegen::Options;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::FindingKind;
use lockstep_triage::Accepted;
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
    tally = dict(programs=len(programs), compared=len(programs))
    print(json.dumps(dict(tally=tally, report=report, first_firings={}, findings=[])), flush=True)
"#;

#[test]
fn dead_workers_become_findings() {
    let folder = tempfile::tempdir().unwrap();
    let campaign = Campaign {
        plan: Plan {
            generator: &Generator::new(RuleSet::builtin(), None, None, Options::default()),
            seeds: &Seeds::default(),
            llvm: None,
            sequence: Sequence { seed: 0, shard: 0, shards: 1 },
            folder: folder.path(),
            rule_files: &[],
        },
        programs: Some(200),
        time: None,
        fail_fast: false,
        triage: false,
        accepted: &Accepted::default(),
        workers: 2,
        worker: &|| {
            let mut command = Command::new("python3");
            command.args(["-c", WORKER]);
            command
        },
        stop: &AtomicBool::new(false),
    };
    let (summary, groups) = campaign.run(|_, _, _| {}).unwrap();
    assert_eq!((summary.tally.programs, summary.tally.compared), (200, 198));
    let findings: Vec<_> = groups.iter().map(|group| &group.finding).collect();
    assert_eq!(
        findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(),
        [FindingKind::Crash, FindingKind::Hang]
    );
    assert_eq!(findings[0].details, "stack overflow");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}
