//! `lockstep prove`, on the built-in rules and on wrong, dead and shadowed ones.

use crate::support::{Folder, number};
use crate::wrong_rules::UNGUARDED;
use serde_json::{Value, json};

fn prove(rules: &str, code: i32) -> Value {
    Folder::with("my.rules", rules).lockstep("prove my.rules --json").exits(code).json()
}

/// `ci/prove-rules` does the same at every width.
#[test]
fn every_built_in_rule_is_proved_or_marked_and_none_is_shadowed() {
    let widths = [1, 2, 3, 5, 8, 16, 32, 33, 64];
    let list = widths.map(|width| width.to_string()).join(",");
    let report = Folder::new().lockstep(&format!("prove --json --width {list}")).exits(0).json();
    let rules = report["rules"].as_array().unwrap();
    for rule in rules {
        assert!(rule["shadowed_by"].is_null(), "{rule}");
        assert!(rule["verdict"] == "per-use" || rule["family"].is_null(), "{rule}");
    }
    assert!(number(&report, "/totals/per_use") <= 20);
    let named = |name: &str| rules.iter().find(|rule| rule["name"] == name).unwrap();
    assert_eq!(named("and-or-const")["widths"], json!(widths));
    assert_eq!(named("known-bits-of-add")["widths"], json!(widths));
    assert_eq!(named("aarch64-add")["widths"], json!([32, 64]));
    assert_eq!(named("fadd-fneg")["widths"], json!([16, 32, 64]));
    assert_eq!(named("aarch64-fadd")["widths"], json!([32, 64]));
    assert_eq!(named("udiv-constant")["verdict"], "per-use");
    assert_eq!(named("mul-power-of-two")["verdict"], "proved");
}

#[test]
fn a_free_width_is_proved_to_64_and_searched_beyond() {
    let rule = &prove("r: sub(add(x, y), y) => x\n", 0)["rules"][0];
    assert_eq!(rule["widths"], json!(Vec::from_iter((1..=65).chain([128]))));
    assert_eq!(number(rule, "/combinations") + number(rule, "/searched"), 1024);
    for (rule, width) in [
        ("rotr(x:W, n:W) if W % 8 == 0, W > 24 => rotr(x, and(n, W - 1))", "W = 40"),
        ("lshr(x:W, n:W) => lshr(x, and(n, 0x1ff))", "W = 513"),
        ("ctpop(x:W) if W > 8 => and(ctpop(x), 0xff)", "W = 256"),
    ] {
        let report = prove(&format!("r: {rule}\n"), 1);
        let found = report["findings"][0]["widths"][0].as_str().unwrap();
        let bits = |text: &str| text["W = ".len()..].parse::<u32>().unwrap();
        assert!(found == width || bits(width) > 64 && bits(found) > bits(width), "{rule}: {found}");
    }
}

#[test]
fn only_the_widths_asked_for_are_proved() {
    let folder = Folder::with("my.rules", "r: rotr(x:W, n:W) => rotr(x, and(n, W - 1))\n");
    let report = folder.lockstep("prove my.rules --width 4,8 --width 256 --json").exits(0).json();
    assert_eq!(report["rules"][0]["widths"], json!([4, 8, 256]));
    assert_eq!(report["rules"][0]["searched"], 0);
    folder.lockstep("prove my.rules --width 12").exits(1).says("1 rule at 12 bits: 0 proved");
    folder.lockstep("prove my.rules --width 1025").exits(2);

    folder.write("extends.rules", "r: trunc(zext(x:W)):W => x\n");
    folder.lockstep("prove extends.rules --width 8").exits(0);
    folder.write("fixed.rules", "r: add(x:32, 1) => x\n");
    folder.lockstep("prove fixed.rules --width 8").exits(3).says("1 not checked");
    folder.lockstep("prove fixed.rules --width 32").exits(1);
}

#[test]
fn samples_of_a_constant_prove_nothing() {
    let rule = "udiv.exact(x:32, C) if C & 1 == 1 => mul(x, inverse(C))";
    let report = prove(&format!("r: {rule}\n"), 3);
    assert_eq!(report["rules"][0]["verdict"], "undecided");
    assert_eq!(report["rules"][0]["widths"], json!([]));

    let report = prove(&format!("r [per_use]: {rule}\n"), 0);
    assert_eq!(report["rules"][0]["verdict"], "per-use");
    assert_eq!([&report["totals"]["proved"], &report["totals"]["per_use"]], [0, 1]);
    prove("r [per_use]: udiv.exact(x:32, C) if C != 0, !pow2(C) => mul(x, inverse(C | 1))\n", 1);
}

#[test]
fn a_few_constants_are_each_proved() {
    let rule = |guard: &str| format!("r: udiv.exact(x:8, C) if {guard} => mul(x, inverse(C | 1))");
    prove(&rule("C & 1 == 1, C < 40"), 0);
    let report = prove(&rule("C & 1 == 1 || C == 38, C < 40"), 1);
    assert_eq!(report["findings"][0]["inputs"][0], "C = 38");
}

#[test]
fn a_word_with_a_meaning_in_llvm_is_no_variable() {
    for (rule, word) in [
        ("and(x, Undef) => 0", "Undef"),
        ("add(x, POISON) => x", "POISON"),
        ("select(true, x, y) => x", "true"),
        ("icmp(ult, p, null) => 0", "null"),
        ("smax(x, INT_MIN) => x", "INT_MIN"),
        ("add(x:i32, 0) => x", "i32"),
    ] {
        let folder = Folder::with("my.rules", format!("r: {rule}\n"));
        folder.lockstep("prove my.rules").exits(2).says("my.rules:1:").says(&format!("`{word}`"));
    }
}

#[test]
fn a_flag_or_a_size_that_would_test_nothing_is_refused() {
    for rule in [
        "add(x, C) if add.nuw(C, 1) != 0 => add(x, C)",
        "add(x, y) if one_use.nsw(x) => add(y, x)",
        "add(x, C) if add[8](C, 1) != 0 => add(x, C)",
    ] {
        Folder::with("my.rules", format!("r: {rule}\n")).lockstep("prove my.rules").exits(2);
    }
}

#[test]
fn a_query_that_cannot_be_written_is_an_error() {
    let folder = Folder::with("my.rules", "r: add(and(x:8, y), or(x, y)) => add(x, y)\n");
    folder.lockstep("prove my.rules --dump-smt queries").exits(0);
    for query in std::fs::read_dir(folder.path("queries")).unwrap() {
        let path = query.unwrap().path();
        std::fs::remove_file(&path).unwrap();
        std::fs::create_dir(&path).unwrap();
    }
    let outcome = folder.lockstep("prove my.rules --dump-smt queries --allow-undecided --json");
    assert!(outcome.exits(2).says("cannot write a query").json()["error"].is_object());
}

#[test]
fn a_wrong_rule_gets_its_smallest_counterexample() {
    let finding = &prove(UNGUARDED, 1)["findings"][0];
    assert_eq!(finding["inputs"], json!(["C1 = 1", "C2 = 1", "x = 0"]));
    assert_eq!([&finding["expected"], &finding["actual"]], ["1", "0"]);
    for (rule, width) in [
        ("add(x:W, y) if W > 18 => x", "W = 19"),
        ("add(x:W, y) if W == 3 * 67 => x", "W = 201"),
        ("mul(x:W, C) if C == 2 => shl(x, 1)", "W = 1"),
        ("udiv(x:W, C) if C > 2, !pow2(C) => lshr(umulh(x, umagic(C)), umagic_shift(C))", "W = 4"),
    ] {
        let report = prove(&format!("r: {rule}\n"), 1);
        assert_eq!(report["findings"][0]["widths"][0], width, "{rule}");
    }
}

#[test]
fn a_definition_hides_an_operation_of_its_name() {
    let report = prove("define round(x) = add(x, 0)\nr: round(x:8) => x\n", 0);
    assert_eq!(report["rules"][0]["widths"], json!([8]));
}

#[test]
fn each_way_of_being_wrong_is_named() {
    for (rule, difference) in [
        ("r: add(x, y) => add.nsw(x, y)", "poison"),
        ("r: select(c:1, x:1, 0) => and(c, x)", "poison"),
        ("r: freeze(x) if zeros(x, -1) => x", "poison"),
        ("r: mul(x, 0) => udiv(0, x)", "undefined-behaviour"),
        ("r: uaddo(x, y) => add(x, y), 0", "value"),
        ("r: sub(load(p):8, load(p)) => 0", "value"),
        ("r: trunc(anyext(x:8):32):16 => zext(x):16", "value"),
        ("r: trunc(load(p):16):8 => load(p):8", "value"),
        ("r: load(p):8 => trunc(load(p):16)", "undefined-behaviour"),
        ("r: store(x:16, p) => store(trunc(x):8, p)", "memory"),
        ("r: fadd(x, 0) => x", "value"),
        ("r: fmul(x, y) => fmul.nnan(x, y)", "poison"),
        ("r: fptrunc(fpext(x:32):64):32 => fadd(x, 0)", "value"),
        ("r: brcond(xor(c, 1), yes, no) => brcond(c, no, yes)", "exit"),
        ("[select mips]\nr: load[32](p) => LW(p, 0)", "undefined-behaviour"),
        ("[peephole mips]\nr: SUBU(x, C) => ADDIU(x, C)", "value"),
    ] {
        assert_eq!(prove(rule, 1)["findings"][0]["difference"], difference, "{rule}");
    }
}

#[test]
fn a_rule_that_can_never_fire_is_not_called_proved() {
    for rule in [
        "r: add(x:32, C) if C > 4, C < 3 => x",
        "r: add(x, y) if zeros(x, 1), ones(x, 1) => add(y, x)",
        "r: add(t@sub(x, y), t) if one_use(t) => add(t, t)",
        "[peephole mips]\nr: ADDU(x, 0x12345) => ADDIU(x, 0x12345)",
    ] {
        let rule = &prove(rule, 3)["rules"][0];
        assert!(rule["reason"].as_str().unwrap().contains("never fire"), "{rule}");
        assert_eq!(rule["widths"], json!([]));
    }
}

#[test]
fn a_rule_is_shadowed_only_by_one_that_always_comes_first() {
    let late = "late: sub(t@add(x, y), 5) => add(t, -5)";
    for (early, hides) in [
        ("sub(x, C) => add(x, -C)", true),
        ("sub(x, C) if C != 5 => add(x, -C)", false),
        ("sub(x, C) if one_use(x) => add(x, -C)", false),
        ("sub(x, C) if legal => add(x, -C)", false),
        ("sub(x:32, C) => add(x, -C)", false),
    ] {
        let report = prove(&format!("early: {early}\n{late}\n"), 0);
        assert_eq!(report["rules"][1]["shadowed_by"] == "early", hides, "{early}");
    }
}

#[test]
fn an_error_in_a_rule_points_at_its_place() {
    let folder = Folder::with("my.rules", "r: add(x:8, y:16) => x\n");
    folder.lockstep("prove my.rules").exits(2).says("my.rules:1:");
}

#[test]
fn memory_may_hold_poison() {
    prove("r: store(f@freeze(x:32), p) if one_use(f) => store(x, p)", 1);
    prove("r: freeze(load(p):32) => load(p)", 1);
    prove("r: store(add.nsw(x:32, 1), p) => store(add(x, 1), p)", 0);
    prove("r: or(l@load(p):32, 0) if one_use(l) => load(p)", 0);
}
