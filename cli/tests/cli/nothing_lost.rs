//! Folders of findings, signals, deadlines, children, and writes that fail.

use crate::support::{Folder, finish, number};
use crate::wrong_rules::UNGUARDED;
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::Path;

const RIGHT: &str = "define i8 @f(i8 %x) {\n  %r = mul i8 %x, 6\n  ret i8 %r\n}\n";
const HALVE: &str = "halve: sdiv(x, 2) => ashr(x, 1)\n";
const HALF: &str = "define i8 @f(i8 %x) {\n  %r = sdiv i8 %x, 2\n  ret i8 %r\n}\n";

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

/// All but the index.
fn findings(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let names = std::fs::read_dir(folder.path("out")).unwrap().map(|it| it.unwrap().file_name());
    let names = names.map(|name| format!("out/{}", name.display()));
    let names = names.filter(|it| !["out/index.html", "out/summary.md"].contains(&&**it));
    names.map(|name| (name.clone(), folder.read(&name))).collect()
}

#[test]
fn commands_that_share_a_folder_keep_each_others_findings() {
    let folder = Folder::with("or.rules", UNGUARDED);
    folder.write("halve.rules", HALVE);
    folder.write("half.ll", HALF);
    let fuzz = |options| format!("fuzz --programs 40 --target mips --out out --json {options}");
    let side_by_side = ["--rules or.rules --seed 1", "--rules or.rules --seed 2"]
        .map(|options| folder.command(&fuzz(options)).spawn().unwrap());
    let reports = side_by_side.map(|child| finish(child).exits(1).json());
    let before = findings(&folder);
    folder.lockstep(&fuzz("--rules or.rules --seed 1")).exits(1);
    assert!(findings(&folder) == before, "a repeated campaign adds nothing");
    folder.lockstep(&fuzz("--rules halve.rules --seed 3")).exits(1);
    folder.lockstep("triage half.ll --rules halve.rules --target mips --out out").exits(1);
    let (after, index) = (findings(&folder), text(&folder, "out/index.html"));
    assert!(before.iter().all(|(name, bytes)| after.get(name) == Some(bytes)));
    assert!(index.contains("rule halve"));
    std::fs::remove_file(folder.path("or.rules")).unwrap();
    for finding in reports.iter().flat_map(|it| it["findings"].as_array().unwrap()) {
        let [file, page] = ["file", "page"].map(|name| finding[name].as_str().unwrap());
        assert!(text(&folder, file).contains(finding["replay"].as_str().unwrap()));
        assert!(index.contains(page.trim_start_matches("out/")));
    }
    let file = reports[0]["findings"][0]["file"].as_str().unwrap();
    folder.lockstep(&format!("triage {file}")).exits(1).says("drop-the-or");
}

#[test]
fn causes_are_only_added_to() {
    let folder = Folder::with("in.ll", RIGHT);
    folder.write("llc", r#"sed 's/mul i8/add i8/' | llc-22 "$@""#);
    std::fs::create_dir(folder.path("out")).unwrap();
    let old = "# ours\ncrash on mips in legalizer: bad\n";
    folder.write("out/causes.txt", old);
    folder.lockstep("triage in.ll --target mips --llc 'bash llc' --out out").exits(1);
    let causes = text(&folder, "out/causes.txt");
    assert!(causes.strip_prefix(old).unwrap().starts_with("miscompile on mips"), "{causes}");
}

#[test]
fn a_finding_reads_nothing_outside_its_folder() {
    let folder = Folder::with("secret", "my own words\n");
    std::fs::create_dir(folder.path("in")).unwrap();
    symlink("../secret", folder.path("in/link.rules")).unwrap();
    folder.write("in/own.rules", HALVE);
    let triage = |options: &str, more: &str| {
        folder.write(
            "in/f.ll",
            format!("; replay: lockstep verify f.ll --target mips {options}\n{HALF}"),
        );
        let outcome = folder.lockstep(&format!("triage in/f.ll {more}"));
        assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("own words"));
        outcome
    };
    let absolute = folder.path("secret");
    for name in
        ["secret", "../secret", "link.rules", "in/link.rules", "-", absolute.to_str().unwrap()]
    {
        triage(&format!("--rules {name}"), "").exits(2).says("pass --rules");
    }
    triage("--rules x\n; copy of the rules: ../secret", "").exits(2);
    for option in ["--cache made", "--dump-smt made", "--out made", "--llc 'touch made'"] {
        triage(option, "").exits(2);
    }
    assert!(!folder.path("made").exists());
    triage("--rules own.rules", "").exits(1);
    triage("--rules secret", "--rules in/own.rules").exits(1);
    symlink("../secret", folder.path("in/link.ll")).unwrap();
    let seeded = folder.lockstep("fuzz --seeds in --programs 1").says("link.ll");
    let verified = folder.lockstep("verify in").exits(2).says("link.ll");
    assert!(!(seeded.stderr + &verified.stderr).contains("own words"));
}

#[test]
fn assembly_cannot_make_llc_read_a_file() {
    let folder = Folder::with("secret", "my own words\n");
    let directive = r#"".\69nclude \22secret\22""#;
    let call = format!("define void @g() {{\n  call void asm {directive}, \"\"()\n  ret void\n}}");
    for assembly in [format!("module asm {directive}"), call] {
        folder.write("in.ll", format!("{assembly}\n{RIGHT}"));
        for command in ["verify", "triage"] {
            let arguments = format!("{command} in.ll --target mips --llc llc-22");
            folder
                .lockstep(&arguments)
                .exits(3)
                .says("may read other files")
                .says("1 function proved");
        }
    }
}

#[test]
fn litter_in_a_folder_is_passed_over_unless_it_is_named() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("cases/.history")).unwrap();
    folder.write("cases/f.ll", RIGHT);
    symlink("me@host.1", folder.path("cases/.#f.ll")).unwrap();
    for name in ["._f.ll", "#f.ll#", "f.ll~", ".history/f.ll"] {
        folder.write(&format!("cases/{name}"), "junk");
        folder.lockstep(&format!("verify 'cases/{name}'")).exits(2);
    }
    let report = folder.lockstep("verify cases --target mips --json").exits(0).json();
    assert_eq!(number(&report, "/functions/total"), 1);
    assert_eq!(folder.lockstep("fuzz --seeds cases --programs 2").exits(0).stderr, "");
}

/// Leaves one process in its group and one outside it, notes both, and then does `rest`.
fn forking(rest: &str) -> String {
    format!("sleep 600 & echo $! >>pids\nsetsid sleep 600 & echo $! >>pids\n{rest}\n")
}

/// An llc that does `fault` in place of compiling a function.
fn faulty_llc(fault: &str) -> Folder {
    let folder = Folder::with("in.ll", RIGHT);
    let start = r#"module=$(cat); grep -q '^  [%r]' <<<"$module" || exec llc-22 "$@" <<<"$module""#;
    folder.write("llc", format!("{start}\n{}", forking(fault)));
    folder
}

fn assert_no_child_is_left(folder: &Folder) {
    let pids = text(folder, "pids");
    assert!(pids.lines().all(|pid| !Path::new("/proc").join(pid).exists()), "{pids}");
}

#[test]
fn an_llc_is_stopped_at_each_limit_with_all_that_it_started() {
    let faults = [
        ("sleep 600", "slept for more than 1 s"),
        ("exec cat /dev/zero", "wrote more than 128 MiB"),
        ("for _ in {1..99}; do sleep 600 & done; wait", "more than 64 processes"),
        ("for _ in {1..99}; do setsid -f sleep 600; done; wait", "more than 64 processes"),
    ];
    for (fault, reason) in faults {
        let folder = faulty_llc(fault);
        folder
            .lockstep("verify in.ll --target mips --llc 'bash llc' --llc-timeout 1")
            .exits(1)
            .says(reason);
        assert_no_child_is_left(&folder);
    }
}

/// These would otherwise go on for as long as the children sleep.
const SLEEPERS: [&str; 3] = ["verify in.ll", "triage in.ll", "fuzz --programs 9"];
const SLEEPING: &str = "--target mips --llc 'bash llc' --llc-timeout 600 --json";

#[test]
fn a_signal_ends_each_command_and_its_children() {
    let commands = SLEEPERS.map(|command| format!("{command} {SLEEPING}"));
    let commands =
        commands.iter().map(String::as_str).chain(["reduce in.ll --test 'bash test' --json"]);
    for (command, signal) in commands.zip(["INT", "TERM", "TERM", "INT"]) {
        let folder = faulty_llc("touch started; wait");
        folder.write("test", forking("touch started; wait"));
        let mut child = folder.command(command).spawn().unwrap();
        while !folder.path("started").exists() {
            assert!(child.try_wait().unwrap().is_none(), "{command}");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        folder.tool(&format!("bash -c 'kill -{signal} {}'", child.id()));
        assert_eq!(finish(child).exits(3).json()["interrupted"], true, "{command}");
        assert_no_child_is_left(&folder);
    }
}

#[test]
fn a_deadline_holds_while_llc_sleeps() {
    for command in &SLEEPERS[1..] {
        faulty_llc("wait").lockstep(&format!("{command} {SLEEPING} --seconds 1")).exits(3);
    }
}

#[test]
fn an_interrupted_verify_keeps_its_proofs_and_findings() {
    let folder = Folder::with("a.ll", format!("; run: f(1) == 7\n{RIGHT}"));
    folder.write("b.ll", RIGHT.replace("@f", "@last"));
    let script = r#"module=$(cat); [[ $module == *@last* ]] && kill -TERM $PPID && exec sleep 600"#;
    folder.write("llc", format!("{script}\nllc-22 \"$@\" <<<\"$module\"\n"));
    let arguments =
        "verify a.ll b.ll --target aarch64 --llc 'bash llc -global-isel' --cache kept -j 1";
    folder.lockstep(arguments).exits(1).says("a.ll: miscompile").says("1 not checked, 1 failed");
    assert!(!folder.tool("find kept -name '*.proofs'").is_empty());
}

#[test]
fn an_interrupted_prove_keeps_its_proofs() {
    ["INT", "QUIT"].into_iter().for_each(interrupt_prove);
}

fn interrupt_prove(signal: &str) {
    let folder = Folder::new();
    let mut child = folder.command("prove --cache kept --json -j 1").spawn().unwrap();
    let status = format!("/proc/{}/stat", child.id());
    let ticks = || std::fs::read_to_string(&status).ok()?.split(' ').nth(13)?.parse::<u32>().ok();
    // Two seconds of work prove some rules, and far from all.
    while ticks() < Some(200) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    folder.tool(&format!("bash -c 'kill -{signal} {}'", child.id()));
    let report = finish(child).exits(3).json();
    assert!(report["interrupted"] == true && report["totals"]["unchecked"] != 0);
    assert!(!folder.tool("find kept -name '*.proofs' -size +0").is_empty());
}

#[test]
fn a_write_that_fails_is_an_error() {
    let folder = Folder::with("in.ll", HALF);
    folder.write("halve.rules", HALVE);
    let wrong = "--target mips --rules halve.rules";
    folder.lockstep("verify in.ll --target mips --cache in.ll/kept").exits(2).says("not kept");
    folder.lockstep(&format!("triage in.ll {wrong} --out in.ll/out")).exits(2).says("cannot write");
    std::fs::create_dir_all(folder.path("out/index.html")).unwrap();
    folder.lockstep(&format!("fuzz --programs 40 {wrong} --out out")).exits(2).says("index.html");
    for arguments in ["verify in.ll --target mips", "--help"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        finish(folder.command(arguments).stdout(full).spawn().unwrap()).exits(2);
    }
}

#[test]
fn output_to_a_closed_descriptor_is_an_error() {
    let folder = Folder::with("in.ll", RIGHT);
    let shell = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("exec \"$0\" {line}"), env!("CARGO_BIN_EXE_lockstep")]);
        shell.current_dir(folder.path("."));
        let piped = std::process::Stdio::piped;
        finish(shell.stdout(piped()).stderr(piped()).spawn().unwrap())
    };
    let compile = "compile in.ll --target mips --emit asm";
    for rest in [">&-", "<&- >&-", "1<in.ll", "--json >&-", "-o /dev/stdout >&-", "--help >&-"] {
        shell(&format!("{compile} {rest}")).exits(2).says("standard output: it is closed");
    }
    for rest in [">/dev/null", "1<>/dev/null", "-o out.s >&-"] {
        shell(&format!("{compile} {rest}")).exits(0);
    }
}

#[test]
fn an_unusable_temporary_folder_is_named() {
    let folder = Folder::with("in.ll", RIGHT);
    for arguments in ["verify in.ll --llc llc-22", "fuzz --programs 1", "reduce in.ll --test true"]
    {
        let child = folder.command(arguments).env("TMPDIR", "gone").spawn().unwrap();
        finish(child).exits(2).says("the temporary folder gone (set by TMPDIR)");
    }
}

#[test]
fn the_users_own_files_in_a_folder_of_findings_stay() {
    let folder = Folder::with("in.ll", HALF);
    folder.write("halve.rules", HALVE);
    folder.write("summary.md", "mine");
    let triage = "triage in.ll --target mips --rules halve.rules --out .";
    folder.lockstep(triage).exits(2).says("summary.md").says("did not write it");
    assert_eq!(folder.read("summary.md"), b"mine");

    let (folder, latin_1) = (Folder::new(), b"# r\xe9vis\xe9\nan old cause");
    folder.write("causes.txt", latin_1);
    let case = crate::support::checkout("corpus/cases/widen-keeps-wrap-flag.ll");
    let llc = "--llc 'llc-22 -global-isel' --target aarch64";
    folder.lockstep(&format!("triage '{case}' {llc} --out .")).exits(1);
    assert!(folder.read("causes.txt").starts_with(&[&latin_1[..], b"\nunsound-step"].concat()));
}

#[test]
fn a_false_run_line_is_never_passed_over() {
    for line in [
        "run\u{A0}be: f() == 9",
        "\u{202A}run: f() == 9",
        "r\u{AD}un: f() == 9",
        "Run: f() = 9",
        "run: f() == 1 ; run: f() == 9",
    ] {
        let folder = Folder::with("f.ll", format!(";{line}\ndefine i8 @f() {{ ret i8 1 }}\n"));
        let code = if line.starts_with('\u{202A}') { 1 } else { 2 };
        folder.lockstep("verify f.ll --target mips").exits(code).says("f.ll:");
    }
}
