//! `lockstep triage` on a whole program, with a test of its own.

use crate::support::{Folder, number};

const MAIN: &str = r#"
#include <stdio.h>
long long interest(const char *account, long long owed, int rate, int days);
static int twice(int x) { return 2 * x; }
int main(int count, char **words) {
    printf("%lld\n", interest("savings", 5, twice(count + 2), count + 6));
}"#;

/// No generated input gets past the comparison.
const LEDGER: &str = r#"
#include <stdio.h>
static int calls;
__attribute__((noinline)) static unsigned hash(const char *s) {
    unsigned h = ++calls;
    while (*s) h = h * 31 + *s++;
    return h;
}
int count(void) { return calls; }
long long interest(const char *account, long long owed, int rate, int days) {
    if (hash(account) != hash("savings") - 1742810335u) return puts(account);
    fflush(stdout);
    return (long long)rate * days - owed;
}
int reset(void) { return calls = 0; }"#;

fn program() -> Folder {
    let folder = Folder::with("main.c", MAIN);
    folder.write("ledger.c", LEDGER);
    folder.clang("mipsel", "-S -emit-llvm main.c ledger.c");
    let link = "clang-22 --target=mipsel-linux-gnu -fuse-ld=lld -Wl,-z,execstack -static";
    let lines =
        format!("[[ $# == 2 ]] && {link} \"$@\" -o program && [[ $(qemu-mipsel program) != 37 ]]");
    folder.script("is-wrong", &lines);
    folder
}

#[test]
fn the_function_is_found_by_the_test_and_reduced_by_the_oracles() {
    let folder = program();
    for good in ["", "--baseline-llc llc-22"] {
        let command =
            format!("triage main.ll ledger.ll --llc llc-14 {good} --test ./is-wrong --json");
        let report = folder.lockstep(&command).exits(1).json();
        assert_eq!(report["program"]["module"], "ledger.ll");
        assert_eq!(report["program"]["function"], "interest", "{report}");
        assert_eq!(report["findings"][0]["function"], "interest");
        assert!(number(&report, "/findings/0/instructions") <= 10, "{report}");
        let reduced = report["findings"][0]["reduced"].as_str().unwrap();
        folder.lockstep(&format!("verify {reduced} --llc llc-14")).exits(1);
        let bug = String::from_utf8(folder.read(&reduced.replace("min.ll", "md"))).unwrap();
        assert!(bug.contains("msub"), "{bug}");
    }
}

#[test]
fn a_test_that_does_not_tell_the_compilers_apart_is_refused() {
    let folder = program();
    let triage = |test: &str| {
        folder.lockstep(&format!("triage main.ll ledger.ll --llc llc-22 --test {test}"))
    };
    triage("./is-wrong").exits(2).says("must exit with 0 on llc's objects");
    triage("true").exits(2).says("good compiler's objects too");
    triage("./missing").exits(2).says("cannot run");
}

#[test]
fn a_failure_that_no_oracle_shows_is_still_placed() {
    let folder = Folder::with(
        "a.ll",
        "define i32 @a() {\nret i32 1\n}\ndefine i32 @b(i32 %x) {\nret i32 %x\n}",
    );
    folder.edited_llc("aarch64", "s/^b:/&\\n\\tyield/");
    folder.script("has-yield", "llvm-objdump-22 -d \"$1\" | grep -q yield");
    let command = "triage a.ll --target aarch64 --llc ./llc --test ./has-yield --json";
    let report = folder.lockstep(command).exits(1).json();
    assert_eq!(report["untriaged"][0]["function"], "b", "{report}");
}
