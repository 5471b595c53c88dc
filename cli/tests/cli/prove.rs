//! `lockstep prove`, on the built-in rules and on wrong, dead and shadowed ones.

use crate::support::Folder;
use crate::wrong_rules::UNGUARDED;
use serde_json::{Value, json};

fn prove(rules: &str, code: i32) -> Value {
    Folder::with("my.rules", rules).lockstep("prove my.rules --json").exits(code).json()
}

#[test]
fn every_built_in_rule_is_proved_and_none_is_shadowed() {
    let report = Folder::new().lockstep("prove --json --allow-undecided").exits(0).json();
    let rules = report["rules"].as_array().unwrap();
    for rule in rules {
        assert!(rule["verdict"] == "proved" && rule["shadowed_by"].is_null(), "{rule}");
    }
    let named = |name: &str| rules.iter().find(|rule| rule["name"] == name).unwrap();
    let widths = Vec::from_iter((1..=16).chain([24, 31, 32, 33, 63, 64, 65, 128]));
    assert_eq!(named("and-or-const")["widths"], json!(widths));
    assert_eq!(named("known-bits-of-add")["widths"], json!(widths));
    assert_eq!(named("aarch64-add")["widths"], json!([32, 64]));
    assert_eq!(named("fadd-fneg")["widths"], json!([16, 32, 64, 128]));
    assert_eq!(named("aarch64-fadd")["widths"], json!([32, 64]));
    assert!(named("udiv-constant")["family"].is_object());
    assert!(named("mul-power-of-two")["family"].is_null());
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
