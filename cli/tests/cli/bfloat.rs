//! `bfloat`, whose arithmetic the reader spells out.

use crate::support::{Folder, number};

const CONVERSIONS: &str = "
define i16 @narrow(float %x) {
  %b = fptrunc float %x to bfloat
  %r = bitcast bfloat %b to i16
  ret i16 %r
}
; run: narrow(0x3f808000) == 0x3f80
; run: narrow(0x3f818000) == 0x3f82
; run: narrow(0x3f808001) == 0x3f81
; run: narrow(0x7f7fffff) == 0x7f80
; run: narrow(0x80008001) == 0x8001
define i16 @narrow_double(double %x) {
  %b = fptrunc double %x to bfloat
  %r = bitcast bfloat %b to i16
  ret i16 %r
}
; run: narrow_double(0x3ff0100000000001) == 0x3f81
; run: narrow_double(0x3ff02fffffffffff) == 0x3f81
; run: narrow_double(0xbff0100000000000) == 0xbf80
; run: narrow_double(1.0e300) == 0x7f80
; run: narrow_double(1.0e-300) == 0
define i16 @from_integer(i32 %x) {
  %b = sitofp i32 %x to bfloat
  %r = bitcast bfloat %b to i16
  ret i16 %r
}
; run: from_integer(0x40400001) == 0x4e81
; run: from_integer(-257) == 0xc380
define float @sum(i16 %x) {
  %b = bitcast i16 %x to bfloat
  %s = fadd bfloat %b, 1.0
  %n = fneg bfloat %s
  %r = fpext bfloat %n to float
  ret float %r
}
; run: sum(0x4000) == -3.0
; run: sum(0x4380) == -256.0
";

const PRODUCT: &str = "define bfloat @f(bfloat %a, bfloat %b) {
  %r = fmul bfloat %a, %b
  ret bfloat %r
}";

#[test]
fn a_result_is_rounded_once_to_even() {
    Folder::with("in.ll", CONVERSIONS).lockstep("verify in.ll").exits(0);
}

#[test]
fn llc_is_held_to_the_rounding() {
    let folder = Folder::with("in.ll", PRODUCT);
    let command = "verify in.ll --target aarch64 --only runs --inputs 200 --llc";
    let report = folder.lockstep(&format!("{command} llc-22 --json")).exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), 1);
    folder.edited_llc("aarch64", "s/#32767/#0/");
    folder.lockstep(&format!("{command} ./llc")).exits(1);
}

#[test]
fn a_nan_may_not_become_an_infinity() {
    let module = "define bfloat @f(i1 %x) {
        %n = select i1 %x, float 0x7FF0000020000000, float 1.0
        %r = fptrunc float %n to bfloat
        ret bfloat %r
    }";
    let folder = Folder::with("in.ll", module);
    folder.edited_llc("aarch64", "s/ret$/tbz w0, #0, 1f; mov w9, #0x7f80; fmov s0, w9; 1: ret/");
    folder.lockstep("verify in.ll --target aarch64 --only runs --llc ./llc").exits(1);
}

#[test]
fn an_infinity_does_not_pass_for_the_nan_from_a_signalling_one() {
    let module = "define bfloat @f(bfloat %a) {\n%r = fadd bfloat 0xR7F81, %a\nret bfloat %r\n}";
    let folder = Folder::with("in.ll", module);
    folder.edited_llc("aarch64", "s/ret$/mov w9, #0x7f80; fmov s0, w9; ret/");
    let command = "verify in.ll --target aarch64 --only runs --llc ./llc";
    folder.lockstep(command).exits(3).says("whether a bfloat is a NaN");
}

#[test]
fn it_is_never_taken_for_a_half() {
    let folder = Folder::with("in.ll", PRODUCT);
    folder.lockstep("compile in.ll --target mipsel -o out.o").exits(3).says("bfloat");
    for call in [
        "call bfloat @llvm.fma.bf16(bfloat %x, bfloat %x, bfloat %x)",
        "call bfloat @llvm.vector.reduce.fmax.v2bf16(<2 x bfloat> zeroinitializer)",
        "call bfloat @llvm.aarch64.neon.frecpe.bf16(bfloat %x)",
        "atomicrmw fadd ptr %p, bfloat %x monotonic",
    ] {
        let body = format!("%x = load bfloat, ptr %p\n%r = {call}\nstore bfloat %r, ptr %p");
        folder.write("in.ll", format!("define void @f(ptr %p) {{\n{body}\nret void\n}}"));
        folder.lockstep("verify in.ll --target aarch64").exits(3);
    }
}

/// The exit code of `check` on two bodies that give a `bfloat` named `%r`.
fn check(source: &str, target: &str, code: i32) {
    let define = |name, body| format!("define bfloat @{name}() {{\n{body}\nret bfloat %r\n}}\n");
    let pair = define("src", source) + &define("tgt", target);
    Folder::with("in.ll", &pair).lockstep("check in.ll --target aarch64").exits(code);
}

fn constant(digits: &str) -> String {
    format!("%r = bitcast i16 u0x{digits} to bfloat")
}

#[test]
fn a_nan_is_the_preferred_one_or_an_operands() {
    for (source, allowed, others) in [
        ("fdiv bfloat 0.0, 0.0", &["7FC0", "FFC0"][..], &["7FC1", "7F80"][..]),
        ("fadd bfloat 0xR7F81, 1.0", &["7FC0", "7FC1", "FF81"], &["7F82", "7FC2", "7F80"]),
        ("fptrunc float 0x7FF0000020000000 to bfloat", &["7FC0"], &["7F80", "7F81", "FFFF"]),
    ] {
        let source = format!("%r = {source}");
        allowed.iter().for_each(|it| check(&source, &constant(it), 0));
        others.iter().for_each(|it| check(&source, &constant(it), 1));
    }
}

#[test]
fn flags_bear_on_the_rounded_result() {
    check("%r = fmul nsz bfloat 0xR0001, 0.25", &constant("8000"), 0);
    check("%r = fmul bfloat 0xR0001, 0.25", &constant("8000"), 1);
    let largest = "float 0x47EFFFFFE0000000 to bfloat";
    check(&format!("%r = fptrunc {largest}"), &format!("%r = fptrunc ninf {largest}"), 1);
}
