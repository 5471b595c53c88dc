//! `lockstep reduce`, with outside tests.

use crate::support::{Folder, Outcome, checkout, finish, number};

const PROGRAM: &str = "\
@table = constant [2 x i32] [i32 1, i32 2]

define i32 @other(i32 %x) {
  %y = load i32, ptr @table
  %z = add i32 %x, %y
  ret i32 %z
}

define i32 @f(i32 %a, i32 %b) {
entry:
  %zero = icmp eq i32 %b, 0
  br i1 %zero, label %done, label %divide
divide:
  %c = call i32 @other(i32 %a)
  %q = udiv i32 %c, %b
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %q, %divide ]
  ret i32 %r
}
";
const UNREADABLE: &str =
    "define x86_fp80 @g(x86_fp80 %x) {\n  %y = frem x86_fp80 %x, %x\n  ret x86_fp80 %y\n}\n";

fn reduce(folder: &Folder, test: &str) -> Outcome {
    folder.lockstep(&format!("reduce in.ll --test \"{test}\" -o out.ll --json"))
}

#[test]
fn inflate_is_cut_down_to_what_the_test_needs() {
    let folder = Folder::new();
    let source = checkout(".deps/c-sources/libz-sys/src/zlib/inflate.c");
    folder.clang("aarch64", &format!("-S -emit-llvm '{source}' -o in.ll"));
    for (word, size) in [("shl nuw", 2), ("phi i64", 3)] {
        let report = reduce(&folder, &format!("grep -q '{word}'")).exits(0).json();
        assert_eq!(number(&report, "/instructions"), size, "{word}");
        folder.tool(&format!("grep -q '{word}' out.ll"));
        folder.tool("llvm-as-22 out.ll -o /dev/null");
    }
}

/// The test checks every candidate that it would keep, so one with undefined behaviour is seen.
#[test]
fn no_candidate_has_undefined_behaviour() {
    let folder = Folder::with("in.ll", format!("; run: f(5, 3) == 2\n{PROGRAM}"));
    let lockstep = env!("CARGO_BIN_EXE_lockstep");
    let verify = format!("'{lockstep}' verify $1 --target mips --inputs 0 --no-cache");
    folder.write("test", format!("grep -q udiv $1 || exit 1; {verify} >>log; exit 0"));
    assert_eq!(number(&reduce(&folder, "sh test").exits(0).json(), "/instructions"), 2);
    let log = String::from_utf8(folder.read("log")).unwrap();
    assert!(
        log.contains("1 agreed") && !log.contains("undefined") && !log.contains("failed"),
        "{log}"
    );
}

#[test]
fn a_test_that_cannot_guide_is_refused() {
    let folder = Folder::with("in.ll", PROGRAM);
    reduce(&folder, "grep -q sdiv").exits(2).says("must exit with 0 on the input");
    reduce(&folder, "./absent").exits(2).says("cannot run `./absent`");
    reduce(&folder, "grep 'udiv").exits(2).says("open quote");
    // There is no shell to make this a second command.
    reduce(&folder, "false ; true").exits(2);
    assert!(!folder.path("out.ll").exists());
}

#[test]
fn a_function_that_cannot_be_read_is_not_lost_in_silence() {
    let text = format!("{PROGRAM}{UNREADABLE}");
    let folder = Folder::with("in.ll", &text);
    reduce(&folder, "grep -q udiv").exits(0).says("left out").says("@g");
    reduce(&folder, "grep -q frem").exits(2).says("cannot read").says("@g");
    assert_eq!(folder.read("out.ll"), text.as_bytes());
}

#[test]
fn an_interrupt_keeps_the_smallest_case_so_far() {
    let folder = Folder::with("in.ll", PROGRAM);
    let interrupt =
        "test -e out.ll && ! grep -q 'define.*other' out.ll && kill -INT $PPID && exec sleep 60";
    folder.write("test", format!("{interrupt}; grep -q udiv $1"));
    let child = folder.command("reduce in.ll --test 'sh test' -o out.ll --json").spawn().unwrap();
    let report = finish(child).exits(3).json();
    assert_eq!(report["interrupted"], true);
    assert!((3..10).contains(&number(&report, "/instructions")), "{report}");
    folder.tool("grep -q udiv out.ll");
}
