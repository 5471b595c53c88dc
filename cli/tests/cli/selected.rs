//! `lockstep check` on MIR that is selected, or has its banks.

use crate::support::{Folder, checkout};

/// `corpus/llc-mir/selected.txt` says what its paragraphs hold.
#[test]
fn each_pair_gets_its_verdict() {
    let table = std::fs::read_to_string(checkout("corpus/llc-mir/selected.txt")).unwrap();
    let mut wrong = Vec::new();
    for pair in table.split("\n\n").skip(1) {
        let (title, lines) = pair.split_once('\n').unwrap();
        let [verdict, triple, _] = Vec::from_iter(title.split(" | "))[..] else {
            panic!("{title}")
        };
        let folder = Folder::new();
        for (name, other) in [("old.mir", '+'), ("new.mir", '-')] {
            let own = lines.lines().filter(|it| !it.starts_with(other));
            let body = String::from_iter(own.map(|it| format!("    {}\n", &it[2..])));
            let stage =
                if body.contains("G_") || triple == "amdgcn" { "" } else { "selected: true\n" };
            let ir = format!("--- |\n  target triple = \"{triple}\"\n...\n");
            folder.write(name, format!("{ir}---\nname: f\n{stage}body: |\n  bb.0:\n{body}...\n"));
        }
        let report = folder.lockstep("check old.mir new.mir --json").json();
        if report["verdict"] != verdict {
            wrong.push(format!("{title}: {report}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
