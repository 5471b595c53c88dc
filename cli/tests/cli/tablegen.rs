//! `lockstep prove` on combine rules in TableGen.

use crate::support::{Folder, number};
use serde_json::Value;

const COMBINES: &str = "/usr/include/llvm-22/llvm/Target/GlobalISel/Combine.td";
const OPTIONS: &str = "-I /usr/include/llvm-22 --tblgen llvm-tblgen-22 --width 1,8,16,32";

fn named<'r>(report: &'r Value, name: &str) -> &'r Value {
    report["rules"].as_array().unwrap().iter().find(|rule| rule["name"] == name).unwrap()
}

fn reason<'r>(report: &'r Value, name: &str) -> &'r str {
    named(report, name)["reason"].as_str().unwrap()
}

#[test]
fn each_of_llvms_combines_is_decided_or_has_a_reason() {
    let report =
        Folder::new().lockstep(&format!("prove {COMBINES} {OPTIONS} --json")).exits(3).json();
    assert_eq!(number(&report, "/totals/total"), 232);
    assert!(number(&report, "/totals/proved") >= 35, "{}", report["totals"]);
    for rule in report["rules"].as_array().unwrap() {
        assert!(rule["verdict"] == "proved" || rule["reason"].is_string(), "{rule}");
    }
    assert_eq!(named(&report, "right_identity_zero")["cases"].as_array().unwrap().len(), 10);
    assert!(reason(&report, "idempotent_prop").contains("G_FCANONICALIZE"));
    assert!(reason(&report, "copy_prop").contains("C++"));
}

#[test]
fn a_wrong_edit_to_one_of_llvms_combines_is_refuted() {
    let text = std::fs::read_to_string(COMBINES).unwrap();
    let edited = text
        .replace("(G_SUB $dst, 0, $x)", "(G_SUB $dst, 1, $x)")
        .replace("ICMP_EQ &&", "ICMP_NE &&");
    let command = format!(
        "prove Combine.td {OPTIONS} --rule mul_by_neg_one,double_icmp_zero_and_combine --json"
    );
    let report = Folder::with("Combine.td", edited).lockstep(&command).exits(1).json();
    assert_eq!(number(&report, "/totals/refuted"), 2);
}

/// A name, a `match`, an `apply`, and the verdict or a part of the reason.
const OWN: [[&str; 4]; 29] = [
    ["partly_undef", "(G_ADD $d, $x, 0)", "(G_ADD $t, $x, $x), (G_SUB $d, $t, $x)", "refuted"],
    [
        "two_values",
        "(G_ADD $d, $x, 0)",
        "(G_SMAX $t, $x, 0), (G_SMIN $u, $x, 0), (G_ADD $d, $t, $u)",
        "refuted",
    ],
    ["pointer", "(G_PTR_ADD $d, $p, $n)", "(G_ADD $d, $p, $n)", "ill-typed"],
    ["condition", "(G_SELECT $d, $c, -1, 0)", "(G_SEXT $d, $c)", "ill-typed"],
    ["bytes", "(G_ADD $d, $x, 0)", "(G_BSWAP $t, $x), (G_BSWAP $d, $t)", "ill-typed"],
    ["bare_amount", "(G_MUL $d, $x, 8)", "(G_SHL $d, $x, 3)", "has no type"],
    ["numbered", "(G_ICMP $d, 0, $x, $x)", "(G_CONSTANT $d, 1)", "as a number"],
    [
        "select_flags",
        "(G_SELECT $s, $c, $x, $y):$i, (G_FADD $d, $s, $z)",
        "(G_FADD $d, $s, $z, (MIFlags $i))",
        "not modelled",
    ],
    ["two_types", "(G_CTPOP $t, $x), (G_LSHR $d, $t, 0)", "(G_CTPOP $d, $x)", "two types"],
    [
        "lanes",
        "(G_BITCAST $t, $x), (G_ADD $u, $t, -1), (G_BITCAST $d, $u)",
        "(G_ADD $d, $x, -1)",
        "regroup lanes",
    ],
    ["fitting", "(G_MUL $d, $x, 2)", "(G_SHL $d, $x, (i32 1))", "proved"],
    [
        "hidden_flag",
        "(G_FADD $t, $x, $y), (G_FADD $d, $t, $z), [{ return Helper.matchConstantFPOp(${y}, 0.0) && Helper.matchConstantFPOp(${z}, 0.0); }]",
        "(COPY $d, $t)",
        "refuted",
    ],
    ["plain", "(G_XOR $t, $X, $x), (G_XOR $d, $t, $x)", "(GIReplaceReg $d, $X)", "proved"],
    ["wrong", "(G_XOR $t, $X, $x), (G_XOR $d, $t, $x)", "(GIReplaceReg $d, $x)", "refuted"],
    [
        "needs_guard",
        "(G_ADD $d, $x, $y), [{ return isZero(${y}); }]",
        "(COPY $d, $x)",
        "not understood",
    ],
    ["needs_no_guard", "(G_ADD $d, $x, 0), [{ return pays(${x}); }]", "(COPY $d, $x)", "proved"],
    [
        "either",
        "(G_FREEZE $d, $x), [{ return isGuaranteedNotToBeUndefOrPoison(${x}.getReg(), MRI) && a || b; }]",
        "(COPY $d, $x)",
        "not understood",
    ],
    [
        "may_be_undef",
        "(G_FREEZE $d, $x), [{ return isGuaranteedNotToBePoison(${x}.getReg(), MRI); }]",
        "(COPY $d, $x)",
        "anew at each use",
    ],
    ["uses_twice", "(G_MUL $d, $x, 2)", "(G_ADD $d, $x, $x)", "refuted"],
    [
        "own_amount",
        "(G_ROTL $d, $x, $n)",
        "(G_SUB GITypeOf<\"$n\">:$m, 0, $n), (G_ROTR $d, $x, $m)",
        "refuted",
    ],
    ["adds_flag", "(G_ADD $d, $x, $y)", "(G_ADD $d, $y, $x, (MIFlags NoSWrap))", "refuted"],
    ["keeps_flags", "(G_ADD $d, $x, $y):$i", "(G_ADD $d, $y, $x, (MIFlags $i))", "proved"],
    ["copies_flags", "(G_MUL $d, $x, -1):$i", "(G_SUB $d, 0, $x, (MIFlags $i))", "refuted"],
    [
        "drops_flag",
        "(G_MUL $d, $x, -1):$i",
        "(G_SUB $d, 0, $x, (MIFlags $i, (not NoUWrap)))",
        "proved",
    ],
    ["constants", "(G_AND $d, i32:$x, 0)", "(G_SHL $d, 0, (i32 40))", "refuted"],
    ["ill_typed", "(G_ZEXT $t, $x), (G_TRUNC $d, $t)", "(G_ZEXT $d, $x)", "ill-typed"],
    ["two_results", "(G_UADDO $d, $o, $x, 0)", "(COPY $d, $x), (G_CONSTANT $o, 0)", "proved"],
    ["in_cpp", "(G_ADD $d, $x, 0)", "[{ apply(); }]", "C++"],
    ["cycle", "(G_ADD $d, $t, 0), (G_ADD $t, $d, 0)", "(COPY $d, $t)", "from itself"],
];

fn combine([name, matched, built, _]: [&str; 4]) -> String {
    format!("def {name} : GICombineRule<(defs root:$d), (match {matched}), (apply {built})>;\n")
}

#[test]
fn a_file_of_ones_own_is_read_as_llvm_means_it() {
    let folder = Folder::with("own.td", String::from_iter(OWN.map(combine)));
    let report = folder.lockstep(&format!("prove own.td {OPTIONS} --json")).exits(1).json();
    assert_eq!(number(&report, "/totals/total"), OWN.len() as u64);
    for [name, _, _, expected] in OWN {
        let rule = named(&report, name);
        assert!(
            rule["verdict"] == expected
                || rule["reason"].as_str().is_some_and(|it| it.contains(expected)),
            "{rule}"
        );
    }
}

#[test]
fn the_flags_of_the_root_are_inherited_on_request() {
    let command = format!("prove {COMBINES} {OPTIONS} --rule mul_by_neg_one");
    for (option, code) in [("", 0), ("--inherit-flags", 1)] {
        let outcome = Folder::new().lockstep(&format!("{command} {option}")).exits(code);
        outcome.says("mul.nuw(x, -1) => sub.nuw(0, x)");
    }
}

#[test]
fn what_goes_wrong_with_tablegen_is_an_error_that_says_so() {
    let folder = Folder::with("bad.td", "def broken : NoSuchClass;\n");
    folder.lockstep(&format!("prove bad.td {OPTIONS}")).exits(2).says("bad.td:1:");
    folder.lockstep("prove bad.td --tblgen llvm-tblgen-22").exits(2).says("with -I");
    folder.lockstep("prove bad.td --tblgen ./absent").exits(2).says("cannot run `./absent`");
    folder.lockstep("prove bad.td --tblgen true").exits(2).says("no JSON");
}
