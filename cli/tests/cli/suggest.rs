//! `lockstep prove --suggest`.

use crate::support::Folder;
use lockstep_codegen::rules::RuleSet;
use lockstep_verifier::{Cache, Config, Theorem, Verdict};
use serde_json::Value;

const WIDTHS: &str = "--width 1,2,3,4,5,8,16";

fn suggest(rule: &str, code: i32) -> Value {
    let folder = Folder::with("my.rules", format!("r: {rule}\n"));
    let report = folder.lockstep(&format!("prove my.rules --suggest --json {WIDTHS}"));
    report.exits(code).json()["rules"][0].clone()
}

#[test]
fn a_refuted_rule_gets_a_guard_under_which_it_is_proved() {
    for (pattern, replacement, guard) in [
        ("mul(x, C)", "shl(x, cttz(C))", "pow2(C)"),
        ("and(x, C)", "x", "zeros(x, ~C)"),
        ("add(x, y)", "or(x, y)", "disjoint(x, y)"),
        ("freeze(x)", "x", "not_poison(x)"),
        ("icmp(P, xor(x, y), 0):1", "icmp(P, x, y)", "equality(P)"),
        ("r@uaddo(x, y):8", "add(x, y), 0", "unused(r.1)"),
        ("fcmp(x, x, oeq):1", "1", "not_nan(x)"),
    ] {
        let rule = suggest(&format!("{pattern} => {replacement}"), 1);
        assert_eq!(rule["suggested_guard"], guard, "{pattern}");
        let guarded = suggest(&format!("{pattern} if {guard} => {replacement}"), 0);
        assert!(guarded["suggested_guard"].is_null() && guarded["weaker_guard"].is_null());
    }
}

#[test]
fn the_guards_that_a_rule_has_are_kept() {
    let rule = suggest("ashr(t@add(x, y), n) if one_use(t) => lshr(t, n)", 1);
    assert_eq!(rule["suggested_guard"], "one_use(t) && zeros(t, signbit)");
}

#[test]
fn a_rule_that_is_never_right_gets_no_guard() {
    assert!(suggest("add(x:8, 1) => x", 1)["suggested_guard"].is_null());
}

#[test]
fn a_guard_that_is_stronger_than_it_need_be_is_pointed_out() {
    assert_eq!(suggest("sub(x, C) if C != 0 => add(x, -C)", 0)["weaker_guard"], "");
    let rule = suggest("mul(x, C) if pow2(C), C > 2 => shl(x, cttz(C))", 0);
    assert_eq!(rule["weaker_guard"], "pow2(C)");
}

/// Takes the guards on constants and values off each built-in rule whose name is `wanted`. Gives how
/// many are then refuted, and how many get a guard that holds wherever their author's does.
fn recover(wanted: impl Fn(&str, bool) -> bool, widths: &[u32]) -> (usize, usize) {
    let (config, cache, set) = (Config::default(), Cache::default(), RuleSet::builtin());
    let (mut refuted, mut recovered) = (0, 0);
    for rule in set.rules().iter().filter(|it| wanted(&it.name, it.family.is_none())) {
        let Ok(bare) = set.read(&rule.file, &rule.outline.with_guards(&[])) else { continue };
        let theorem = Theorem::alone(&bare[0]);
        if rule.outline.guards.is_empty()
            || !matches!(theorem.prove(&config, &cache, widths).verdict, Verdict::Refuted(_))
        {
            continue;
        }
        let guards = theorem.repair(&config, &cache, widths);
        let is_weak =
            guards.as_ref().is_some_and(|it| Theorem::alone(rule).implies(&config, &cache, it));
        println!("{is_weak} {}: {:?} for {:?}", rule.name, guards, rule.outline.guards);
        (refuted, recovered) = (refuted + 1, recovered + usize::from(is_weak));
    }
    (refuted, recovered)
}

#[test]
fn the_guards_of_some_built_in_rules_are_found_again() {
    let names = ["shl-twice", "and-or-const", "sext-inreg-known", "ule-strict", "lshr-known-zero"];
    assert_eq!(recover(|name, _| names.contains(&name), &[1, 2, 3, 4, 5, 8]), (5, 5));
}

#[test]
#[ignore = "it takes minutes"]
fn the_guards_of_most_generic_rules_are_found_again() {
    let (refuted, recovered) =
        recover(|_, is_generic| is_generic, &[1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 32, 64]);
    println!("{recovered} of {refuted}");
    assert!(5 * recovered >= 4 * refuted);
}

#[test]
#[ignore = "it takes minutes"]
fn the_guards_of_rules_for_targets_are_found_again() {
    let (refuted, recovered) = recover(|_, is_generic| !is_generic, &[]);
    println!("{recovered} of {refuted}");
    assert!(recovered > 0);
}
