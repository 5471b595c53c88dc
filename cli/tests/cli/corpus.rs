//! Every program in the corpus passes `verify`, on every target and at both levels.

use crate::support::{Folder, LEVELS, checkout, files, for_each_target, number};

for_each_target!(cases_are_verified, |target| {
    for level in LEVELS {
        let cases = checkout("corpus/cases");
        let arguments = format!("verify '{cases}' --target {target} {level} --json");
        let report = Folder::new().lockstep(&arguments).exits(0).json();
        assert_eq!(number(&report, "/functions/compared"), number(&report, "/functions/total"));
        assert_eq!(number(&report, "/steps/proved"), number(&report, "/steps/total"));
    }
});

/// A file with a replay command is checked as that says, and any other at both levels.
#[test]
fn regressions_stay_fixed() {
    let folder = Folder::new();
    for file in files("corpus/regressions") {
        let text = std::fs::read_to_string(&file).unwrap();
        let replay = text.lines().find_map(|line| line.strip_prefix("; replay: lockstep verify "));
        let options = replay.map_or(LEVELS.to_vec(), |words| {
            vec![words.split_once(' ').map_or("", |(_, options)| options)]
        });
        for options in options {
            let arguments =
                format!("verify '{}' {options} --allow-undecided --json", file.display());
            let report = folder.lockstep(&arguments).exits(0).json();
            assert_eq!(
                report["functions"]["compared"], report["functions"]["total"],
                "{arguments}"
            );
        }
    }
}
