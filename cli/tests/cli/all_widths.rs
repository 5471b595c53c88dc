//! The proof of a rule for every width at once, and the widths that it finds a rule wrong at.

use crate::support::Folder;
use lockstep_codegen::rules::{NodeKind, Rule, RuleSet, WidthSource};
use lockstep_verifier::{Cache, Config, Theorem, Verdict};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

fn prove(rule: &str, code: i32) -> Value {
    let folder = Folder::with("my.rules", format!("r: {rule}\n"));
    folder.lockstep("prove my.rules --json").exits(code).json()
}

fn is_generic_with_free_width(rule: &Rule) -> bool {
    let is_free = |node: &lockstep_codegen::rules::Node| {
        node.kind != NodeKind::Place && rule.widths[node.width].source == WidthSource::Matched
    };
    rule.family.is_none() && rule.nodes.iter().any(is_free)
}

#[test]
fn most_generic_rules_are_proved_for_every_width() {
    let (config, cache) = (Config::default(), Cache::default());
    let rules = RuleSet::builtin().rules().iter().filter(|it| is_generic_with_free_width(it));
    let holds = |rule: &&Rule| Theorem::alone(rule).holds_at_all_widths(&config, &cache);
    let (proved, others): (Vec<&Rule>, Vec<_>) = rules.partition(holds);
    let names = Vec::from_iter(others.iter().map(|it| &*it.name)).join(" ");
    println!("{} of {}; not {names}", proved.len(), proved.len() + others.len());
    assert!(proved.len() > others.len());
}

#[test]
fn only_a_proof_of_every_width_is_called_one() {
    for (rule, all_widths) in [
        ("add(and(x, y), or(x, y)) => add(x, y)", true),
        ("add.nsw(x:W, x) if W > 1 => shl.nsw(x, 1)", true),
        ("add(x:32, 0) => x", false),
        ("fneg(fneg(x)) => x", false),
    ] {
        assert_eq!(prove(rule, 0)["rules"][0]["all_widths"], all_widths, "{rule}");
    }
    assert_eq!(prove("add(x, C) if C > 4, C < 4 => x", 3)["rules"][0]["all_widths"], false);
    let folder = Folder::with("my.rules", "r: add(x, 0) => x\n");
    assert_eq!(
        folder.lockstep("prove my.rules --width 8 --json").json()["rules"][0]["all_widths"],
        false
    );
}

#[test]
fn a_rule_that_is_wrong_only_at_a_large_width_is_refuted() {
    for (rule, least, most) in [
        ("add(x:W, y) if W == 777 => x", 777, 777),
        ("add(x:W, 0) => add(x, zext(W:32 == 777))", 777, 777),
        (
            "select(icmp(eq, x:W, W):1, x, 0) if W > 9 => select(icmp(eq, x, W):1, select(icmp(eq, x, 777):1, 0, x), 0)",
            777,
            777,
        ),
        ("ctlz(x:W) if W > 9 => and(ctlz(x), 511)", 512, 1024),
        ("ctlz_nonzero(x:W) if W > 9 => and(ctlz(x), 511)", 513, 1024),
        ("icmp(ugt, ctlz(x:W), 511):1 if W > 9 => 0", 512, 1024),
        ("add(x:W, y) if W > 1500 => x", 1501, 1501),
    ] {
        let report = prove(rule, 1);
        let width = report["findings"][0]["widths"][0].as_str().unwrap();
        let width: u32 = width.strip_prefix("W = ").unwrap().parse().unwrap();
        assert!((least..=most).contains(&width), "{rule}: {width}");
        assert_eq!(report["rules"][0]["all_widths"], false);
    }
}

/// Writes small rules. Few random pairs agree, so most replacements are small too, or are the pattern
/// with one word changed.
struct Writer(StdRng);

const BINARY: &str = "add add.nuw add.nsw sub sub.nuw sub.nsw mul mul.nuw mul.nsw and or or.disjoint \
    xor shl shl.nuw shl.nsw lshr lshr.exact ashr ashr.exact smin smax umin umax uaddsat saddsat usubsat \
    ssubsat ushlsat sshlsat udiv udiv.exact sdiv urem srem umulh smulh rotl rotr";
const UNARY: &str = "abs abs.nsw ctlz cttz ctpop ctlz_nonzero cttz_nonzero freeze bitreverse";
const LEAVES: &str = "x x x y y C 0 1 -1 2 3 5 signbit ~signbit W (W-1) (C+1) mask(C) (C>>1)";
const PREDICATES: &str = "eq ne ult uge ugt ule slt sge sgt sle";
const CHECKED: &str = "uaddo saddo usubo ssubo umulo smulo";
const CARRIED: &str = "uadde sadde usube ssube";
const EXTENSIONS: &str = "zext zext.nneg sext anyext";
const TRUNCATIONS: &str = "trunc trunc.nuw trunc.nsw";
const IN_REGISTER: &str = "sext_inreg zext_inreg assert_sext assert_zext";
const THREE_WAY: &str = "scmp ucmp";
const GUARDS: &str = "W>1 W>2 W==1 W==3 C<W C==0 C!=0 C==W-1 C==1 pow2(C) negative(C) zeros(x,C) \
    ones(x,C) zeros(x,signbit) zeros(y,~1) sign_bits(x,W) disjoint(x,y) not_poison(x)";

impl Writer {
    fn word(&mut self, list: &'static str) -> &'static str {
        Vec::from_iter(list.split_whitespace()).choose(&mut self.0).unwrap()
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.word(LEAVES).into();
        }
        let [a, b, c] = [depth - 1, self.0.random_range(0..depth), 0].map(|it| self.value(it));
        match self.0.random_range(0..16) {
            0 => format!("{} ({a})", self.word(UNARY)),
            1 | 2 => format!("select(icmp( {} , {a}:W, {b}):1, {c} , {b} )", self.word(PREDICATES)),
            3 => format!("icmp( {} , {a}:W, {b}):W", self.word(PREDICATES)),
            4 => format!("{} ({a}:W, {b} ).1:W", self.word(CHECKED)),
            5 => format!("{} ({a}:W, {b} , {c}:W).{}:W", self.word(CARRIED), self.word("0 1")),
            6 => format!("{} ( {} ({a}:W):V):W", self.word(EXTENSIONS), self.word(TRUNCATIONS)),
            7 => format!("{} ( {} ({a}:W):V):W", self.word(TRUNCATIONS), self.word(EXTENSIONS)),
            8 => format!("{} ({a}, {} )", self.word(IN_REGISTER), self.word("C 1 2 (W-1)")),
            9 => format!("{} ({a}:W, {b} ):W", self.word(THREE_WAY)),
            _ => format!("{} ({a}, {b} )", self.word(BINARY)),
        }
        .replace(":W:W", ":W")
    }

    fn changed(&mut self, text: &str) -> String {
        let mut words = Vec::from_iter(text.split(' '));
        let at = self.0.random_range(0..words.len());
        let lists = [
            BINARY,
            UNARY,
            LEAVES,
            PREDICATES,
            CHECKED,
            CARRIED,
            EXTENSIONS,
            TRUNCATIONS,
            IN_REGISTER,
        ];
        match lists.iter().find(|list| list.split_whitespace().any(|it| it == words[at])) {
            Some(list) => words[at] = self.word(list),
            None if self.0.random_ratio(9, 10) => return self.changed(text),
            None => {}
        }
        words.join(" ")
    }

    fn rule(&mut self) -> String {
        let depth = self.0.random_range(1..=2);
        let old = self.value(depth);
        let new = match self.0.random_range(0..4) {
            0 => self.value(0),
            1 => self.value(1),
            _ => self.changed(&old),
        };
        let guards = Vec::from_iter((0..self.0.random_range(0..3)).map(|_| self.word(GUARDS)));
        let guards =
            if guards.is_empty() { String::new() } else { format!("if {}", guards.join(", ")) };
        format!("r: copy(({old}):W) {guards} => {new}")
    }
}

/// `LOCKSTEP_GENERATED_RULES` asks for another number of rules.
#[test]
fn what_holds_at_every_width_holds_for_the_solver_at_each() {
    let count = std::env::var("LOCKSTEP_GENERATED_RULES").map_or(1500, |it| it.parse().unwrap());
    let (config, cache) = (Config { solver_limit: 0, ..Config::default() }, Cache::default());
    let (usual, mut writer) = (Config::default(), Writer(StdRng::seed_from_u64(1)));
    let (mut read, mut always, mut wrong) = (0, 0, 0);
    while read < count {
        let text = writer.rule();
        // It may name what its pattern lacks.
        let Ok(rules) = RuleSet::builtin().read("generated", &text) else { continue };
        let theorem = Theorem::alone(&rules[0]);
        let verdict = theorem.prove(&config, &cache, &[1, 2, 3, 4, 5, 7]).verdict;
        let holds =
            theorem.holds_at_all_widths(if read % 8 == 0 { &usual } else { &config }, &cache);
        assert!(!(holds && matches!(verdict, Verdict::Refuted(_))), "{text}\n{verdict:?}");
        read += 1;
        always += usize::from(holds && verdict == Verdict::Proved);
        wrong += usize::from(matches!(verdict, Verdict::Refuted(_)));
    }
    println!("{read} rules: {always} hold at every width, and {wrong} are refuted");
    assert!(always > count / 10 && wrong > count / 10);
}
