//! What rules can say of undef, poison, floats, vectors and amounts: right and wrong rules of each
//! kind, and that they fire.

use crate::support::Folder;

/// Each rule gets the exit code beside it.
fn check(options: &str, rules: &[(&str, i32)]) {
    for (rule, code) in rules {
        println!("{rule}");
        let folder = Folder::with("my.rules", format!("r: {rule}\n"));
        folder.lockstep(&format!("prove my.rules {options}")).exits(*code);
    }
}

#[test]
fn undef_is_chosen_at_each_use_and_is_not_poison() {
    check(
        "--width 1,4,8",
        &[
            ("and(x, undef) => 0", 0),
            ("add(x, undef) => undef", 0),
            ("and(x, undef) => undef", 1),
            ("add(x, undef) => poison", 1),
            ("add(x, poison) => poison", 0),
            ("add(x, poison) => undef", 0),
            ("select(c:1, x, poison) => x", 0),
            ("select(c:1, x, undef) => x", 1),
            ("select(c:1, x, undef) if not_poison(x) => x", 0),
            ("xor(u@undef, u) => 5", 0),
            ("mul(u@undef, 2) => add(u, u)", 1),
            ("mul(t@add(undef, x), 2) => add(t, t)", 1),
            ("xor(f@freeze(undef), f) => 1", 1),
            ("freeze(undef) => 0", 0),
            ("add(freeze(undef), x) => x", 1),
            ("freeze(undef) => undef", 3),
            ("udiv(x, undef) => poison", 0),
            ("mul(x, 0) => mul(udiv(x, undef), 0)", 1),
            ("freeze(x) if not_poison(x) => x", 0),
            ("and(u@undef, x) if zeros(u, -1) => 1", 2),
        ],
    );
}

#[test]
fn floats_have_literals_flags_and_classes() {
    check(
        "--width 16,32",
        &[
            ("fadd(x, -0.0) => x", 0),
            ("fadd(x, 0.0) => x", 1),
            ("fadd.nsz(x, 0.0) => x", 0),
            ("fadd(x, 0.0) if not_fpclass(x, 0x20) => x", 0),
            ("fmul(x, 2.0) => fadd(x, x)", 0),
            ("fcmp(x, x, oeq):1 => 1", 1),
            ("fcmp(x, x, oeq):1 if not_nan(x) => 1", 0),
            ("fcmp.nnan(x, x, oeq):1 => 1", 0),
            ("fcmp(x, C, uno):1 if not_nan(x), not_nan(C) => 0", 0),
            ("fcmp(x, inf, one):1 if not_nan(x), not_inf(x) => 1", 0),
            ("fneg(1.5e1:32) => 0xc1700000", 0),
            ("fneg(0.1:32) => 0xbdcccccd", 0),
            ("fmul.reassoc(x, 1.0) => x", 0),
            ("fadd.reassoc(x, 1.0) => x", 3),
            ("fadd(x, y) => fadd.fast(x, y)", 2),
            ("add(x, 1.0) => x", 2),
            ("fadd(x, 1.0 + 1.0) => x", 2),
            ("fadd(x, 1.0e99999) => x", 2),
        ],
    );
}

#[test]
fn vectors_have_poison_in_each_lane() {
    check(
        "--width 8,16,32",
        &[
            ("extract[L](insert[L](v, x:L, i:32), i):L => x", 0),
            ("extract[L](insert[L](v, x:L, i:32), j:32):L => x", 1),
            ("extract[L](broadcast(L, x:L), i:32):L => x", 0),
            ("add[L](x, splat[L](0)) => x", 0),
            ("mul[L](x, splat[L](C)) if pow2(C) => shl[L](x, splat[L](cttz(C)))", 0),
            ("mul[L](x, splat[L](C)) => shl[L](x, splat[L](cttz(C)))", 1),
            ("mul[L](x, 1) => x", 1),
            ("fmul[16](x:32, 1.0) => x", 0),
            ("shuffle[8](a:16, b, 0x0100):16 => a", 0),
            ("shuffle[8](a:16, b, 0x0300):16 => a", 1),
            ("shuffle[8](a:16, b, 0xff00):16 => a", 0),
            ("shuffle[8](a:16, b, 0x0100):16 => shuffle[8](a, b, 0xff00:16)", 1),
            ("insert[L](v, poison:L, i:32) => v", 0),
            ("insert[L](v, undef:L, i:32) => v", 1),
            ("extract[8](add[8](a:16, b), 0:32):8 => add(extract[8](a, 0), extract[8](b, 0))", 0),
            ("reduce_add[8](v:16):8 => add(extract[8](v, 0), extract[8](v, 1))", 0),
            ("reduce_umax[8](v:16):8 => smax(extract[8](v, 0), extract[8](v, 1))", 1),
            ("select[8](icmp[8](ult, a:32, b):4, a, b) => umin[8](a, b)", 0),
            ("select[8](icmp[8](slt, a:32, b):4, a, b) => umin[8](a, b)", 1),
        ],
    );
}

#[test]
fn an_amount_may_have_a_width_of_its_own() {
    check(
        "--width 2,8,32",
        &[
            ("shl(x:32, n:8) => shl(x, zext(n):32)", 0),
            ("shl(x:8, n:32) => shl(x, trunc(n):8)", 0),
            ("shl(x:W, amount(n:V)) => shl(x, zext(n):W)", 0),
            ("rotr(rotl(x, amount(n)), n) => x", 0),
            ("rotl(x, n) => rotr(x, sub(0, n))", 0),
            ("rotl(x, amount(n)) => rotr(x, sub(0, n))", 1),
            ("shl(1:32, N:8) => shl(1, N)", 0),
            ("add(x, amount(n)) => x", 2),
        ],
    );
}

#[test]
fn a_rule_that_covers_less_than_it_seems_to_gets_a_warning() {
    for (rule, warning) in [
        ("add(X, Y) => add.nsw(Y, X)", Some("`X` starts with a capital")),
        ("add(sub(A, b), b) => A", Some("for any value, write `a`")),
        ("shl(x:W, n:V) => shl(x, n)", Some("write `amount(...)`")),
        ("lshr(x, amount(N)) => lshr(and(x, -1 << N), N)", Some("another use ties it")),
        ("add(x, C) => add(C, x)", None),
        ("sub(x, Offset) => add(x, -Offset)", None),
    ] {
        let folder = Folder::with("my.rules", format!("r: {rule}\n"));
        let report = folder.lockstep("prove my.rules --width 8 --json").exits(0).json();
        assert_eq!(report["rules"][0]["warnings"].is_array(), warning.is_some(), "{rule}");
        warning.inspect(|it| _ = folder.lockstep("prove my.rules --width 8").says(it));
    }
}

#[test]
fn a_carriage_return_ends_a_line() {
    let folder = Folder::with("my.rules", "# two\ra: add(x, 0)\r  => x\rb: add(x, 1) => x\r");
    folder.lockstep("prove my.rules --width 8").exits(1).says("my.rules:4: refuted: b");
    folder.write("my.rules", "a: add(x, 0) => x\rb: add(x, 1) => y\r");
    folder.lockstep("prove my.rules").exits(2).says("my.rules:2:");
}

#[test]
fn literals_and_guards_fire_only_where_they_hold() {
    for (rule, ty, body, fires) in [
        ("fmul(x, 2.0) => fadd(x, x)", "float", "%r = fmul float %a, 2.0", true),
        ("fmul(x, 2.0) => fadd(x, x)", "double", "%r = fmul double %a, 2.5", false),
        ("fmul.fast(x, 2.0) => x", "float", "%r = fmul fast float %a, 2.0", false),
        ("and(x, undef) => 0", "i32", "%r = and i32 %a, %b", false),
        ("freeze(x) if not_poison(x) => x", "i32", "%f = freeze i32 %a\n%r = freeze i32 %f", true),
        ("freeze(x) if not_poison(x) => x", "i32", "%r = freeze i32 %a", false),
        (
            "minimumnum(x, inf) if not_nan(x) => x",
            "float",
            "%f = sitofp i32 %n to float\n%r = call float @llvm.minimumnum.f32(float %f, float 0x7FF0000000000000)",
            true,
        ),
        (
            "minimumnum(x, inf) if not_nan(x) => x",
            "float",
            "%r = call float @llvm.minimumnum.f32(float %a, float 0x7FF0000000000000)",
            false,
        ),
        (
            "mul[L](x, splat[L](C)) if C == 2 => add[L](x, x)",
            "<2 x i32>",
            "%r = mul <2 x i32> %a, <i32 2, i32 2>",
            true,
        ),
        (
            "mul[L](x, splat[L](C)) if C == 2 => add[L](x, x)",
            "<2 x i32>",
            "%r = mul <2 x i32> %a, <i32 2, i32 3>",
            false,
        ),
    ] {
        let folder = Folder::with("my.rules", format!("mine: {rule}\n"));
        let declared = "declare float @llvm.minimumnum.f32(float, float)";
        folder.write(
            "f.ll",
            format!(
                "define {ty} @f({ty} %a, {ty} %b, i32 %n) {{\n{body}\nret {ty} %r\n}}\n{declared}\n"
            ),
        );
        let command = "verify f.ll --target aarch64 --rules my.rules --stats --json";
        let report = folder.lockstep(command).exits(0).json();
        assert_eq!(report["firings"]["mine"].as_u64().unwrap_or(0) > 0, fires, "{rule} on {body}");
    }
}

#[test]
fn a_matched_instruction_may_have_flags_that_the_pattern_does_not_list() {
    check(
        "--width 8,32",
        &[
            ("select(icmp(eq, x, ~signbit):1, signbit, t@add(x, 1)) => t", 1),
            ("select(icmp(eq, x, ~signbit):1, signbit, add(x, 1)) => add(x, 1)", 0),
            ("select(icmp(eq, x, 0):1, 1, t@add(x, 1)) => t", 0),
            ("sub(freeze(add(x, 1)), 1) if not_poison(x) => x", 1),
            ("fadd(t@fadd(x, 0.0), 0.0) => t", 1),
            // Each of these two is wrong only if two instructions both have a flag.
            (
                "select(c, xor(t@add(x:8, y), u@sub(x, y)), z) if not_poison(x), not_poison(y) => select(c, xor(t, u), xor(z, and(xor(freeze(t), add(x, y)), xor(freeze(u), sub(x, y)))))",
                1,
            ),
            (
                "select(c, xor(t@shl(x:8, 1), u@add(x, x)), and(x, 64)) if zeros(t, 128), zeros(u, 128) => select(c, xor(t, u), 0)",
                1,
            ),
            ("and(t@or(freeze(x), 1), 0) => and(udiv(t, t), 0)", 1),
            (
                "and(or(f@freeze(lshr(x, 1)), g@freeze(lshr(y, 1))), 0) if not_poison(x), not_poison(y) => and(and(f, g), signbit)",
                1,
            ),
        ],
    );
}

#[test]
fn a_lane_beyond_those_that_are_proved_is_searched() {
    check("", &[("extract[8](v, 20:32):8 => poison", 1)]);
}
