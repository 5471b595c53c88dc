//! Replays the seeds of each cargo-fuzz target, with no instrumentation.

use lockstep_campaign::libfuzzer::{self, ProgramChecker};

fn replay(inputs: &str, mut check: impl FnMut(&[u8]) -> Result<(), String>) {
    let folder = format!("{}/../seeds/{inputs}", env!("CARGO_MANIFEST_DIR"));
    let paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        check(&std::fs::read(&path).unwrap())
            .unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
    }
}

#[test]
fn programs() {
    let executing = ["aarch64", "mips", "mipsel"].map(ProgramChecker::executing);
    for mut checker in executing.into_iter().chain([ProgramChecker::validating()]) {
        replay("programs", |bytes| checker.check(bytes).map(drop));
    }
}

#[test]
fn parsers() {
    replay("ir", libfuzzer::parse_ir);
    replay("mir", libfuzzer::parse_mir);
    replay("rules", libfuzzer::parse_rules);
}
