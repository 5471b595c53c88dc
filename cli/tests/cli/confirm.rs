//! `ci/confirm-llc`, which repeats findings against llc with none of our own code.

use crate::support::{Folder, Outcome, checkout, finish};

fn confirm(name: &str, edit: impl Fn(String) -> String) -> Outcome {
    let text = std::fs::read_to_string(checkout(&format!("corpus/llvm/22-{name}.ll"))).unwrap();
    let folder = Folder::with("finding.ll", edit(text));
    finish(folder.program(&checkout("ci/confirm-llc")).arg("finding.ll").spawn().unwrap())
}

#[test]
fn a_wrong_result_a_wrong_byte_and_a_crash_are_confirmed() {
    let unchanged = |text| text;
    confirm("exact-division-by-minus-one", unchanged)
        .exits(0)
        .says("opt gives `result ffffffff`, and llc's code `result 1`");
    confirm("atomic-max-byte", unchanged).exits(0).says("opt gives `@buffer.0+73 ff`");
    confirm("swapped-wide-phis", unchanged).exits(0).says("llc dies of signal");
}

#[test]
fn damage_to_the_caller_is_confirmed() {
    let unchanged = |text| text;
    confirm("byval-written-to-stack", unchanged).exits(0).says("opt gives `stack 5a`");
    confirm("stack-restored-inside-call", unchanged).exits(0).says("opt gives `saved.");
}

#[test]
fn a_selector_that_lacks_the_fault_is_not_accused() {
    for name in [
        "wide-switch-low-bits",
        "byval-read-from-stack",
        "byval-written-to-stack",
        "double-after-byte",
        "swapped-wide-phis",
    ] {
        confirm(name, |text| text.replace("-global-isel", "-global-isel=0"))
            .exits(1)
            .says("not confirmed: nothing differs");
    }
}

#[test]
fn a_stated_result_that_llvm_disputes_is_not_confirmed() {
    confirm("exact-division-by-minus-one", |text| text.replace("== -1", "== 5"))
        .exits(1)
        .says("not confirmed: opt does not give the stated result");
}
