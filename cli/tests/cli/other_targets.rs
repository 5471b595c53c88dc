//! Targets that our backend does not compile for: the generic MIR of any, and llc's code for aarch64_be.

use crate::support::{Folder, number};

const NARROW: &str = "
declare void @g(i32)
define i16 @f(i16 %x, i16 %y, i32 %z) {
  %d = sub i16 %x, %y
  %c = icmp ult i16 %d, %y
  br i1 %c, label %small, label %large
small:
  %s = lshr i16 %d, 3
  ret i16 %s
large:
  %w = shl i32 %z, 5
  %t = trunc i32 %w to i16
  %r = select i1 %c, i16 %x, i16 %t
  ret i16 %r
}";

fn legalized(triple: &str, module: &str) -> Folder {
    let folder = Folder::with("in.ll", module);
    for moment in ["before", "after"] {
        folder.tool(&format!(
            "llc-22 -mtriple={triple} -global-isel -stop-{moment}=legalizer in.ll -o {moment}.mir"
        ));
    }
    folder
}

fn check_edited(folder: &Folder, old: &str, new: &str) -> crate::support::Outcome {
    let after = String::from_utf8(folder.read("after.mir")).unwrap();
    assert!(after.contains(old), "{old} is not in:\n{after}");
    folder.write("edited.mir", after.replace(old, new));
    folder.lockstep("check before.mir edited.mir")
}

#[test]
fn generic_mir_is_proved_and_refuted_on_each_target() {
    for triple in ["riscv32", "riscv64", "x86_64", "i686", "arm64-apple-ios"] {
        let folder = legalized(triple, NARROW);
        folder.lockstep("check before.mir after.mir").exits(0);
        check_edited(&folder, "G_SUB", "G_ADD").exits(1);
    }
}

#[test]
fn calls_are_read_on_other_targets() {
    let module = "declare i32 @g(i32)
        define i32 @f(i8 %x) {
          %y = udiv i8 %x, 4
          %z = zext i8 %y to i32
          %r = call i32 @g(i32 %z)
          %s = xor i32 %r, 9
          ret i32 %s
        }";
    for triple in ["riscv64 -mattr=+m", "x86_64-linux-gnu"] {
        let folder = legalized(triple, module);
        folder.lockstep("check before.mir after.mir").exits(0);
        check_edited(&folder, "G_XOR", "G_OR").exits(1);
    }
}

#[test]
fn what_is_particular_to_a_gpu_is_kept_or_named() {
    let module = "define i16 @f(ptr addrspace(1) %p, i16 %y) {
          %x = load i16, ptr addrspace(1) %p
          %r = sub i16 %x, %y
          ret i16 %r
        }";
    let folder = legalized("amdgcn", module);
    folder.lockstep("check before.mir after.mir").exits(0);
    check_edited(&folder, "G_SUB", "G_ADD").exits(1);
    check_edited(&folder, "SI_RETURN", "SI_RETURN_TO_EPILOG").exits(3);
    check_edited(&folder, ":_(s32) = G_SUB", ":sgpr(s32) = G_SUB").exits(3).says("between threads");
    check_edited(&folder, "denormals: true", "denormals: false").exits(3).says("denormals");
    let local = legalized("amdgcn", &module.replace("(1)", "(3)"));
    local.lockstep("check before.mir after.mir").exits(3).says("address space 3");
}

const BIG_ENDIAN: &str = "
@table = global [2 x i32] [i32 1, i32 2]
declare void @sink(i128, <4 x i16>)
define i8 @first_byte(i32 %i) {
  %b = load i8, ptr getelementptr (i8, ptr @table, i64 7)
  ret i8 %b
}
define i128 @wide(i128 %a, <4 x i16> %v) {
  %s = lshr i128 %a, 70
  %r = shufflevector <4 x i16> %v, <4 x i16> poison, <4 x i32> <i32 1, i32 1, i32 0, i32 3>
  call void @sink(i128 %s, <4 x i16> %r)
  ret i128 %s
}
define float @stacked([8 x double] %d, [8 x i64] %x, i8 %b, float %f) {
  %w = sitofp i8 %b to float
  %r = fadd float %w, %f
  ret float %r
}";

#[test]
fn big_endian_aarch64_is_run_and_neither_proved_nor_compiled() {
    let (folder, target) = (Folder::with("in.ll", BIG_ENDIAN), "--target aarch64_be");
    let verify = |options: &str| folder.lockstep(&format!("verify in.ll {target} {options}"));
    let report = verify("--llc llc-22 --only runs --json").exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), 3);
    verify("--llc llc-22").exits(3).says("big-endian AArch64");
    folder.edited_llc("aarch64_be", "s/rev64.*//");
    verify("--llc ./llc").exits(1);
    folder.lockstep(&format!("compile in.ll {target} -o out.o")).exits(3).says("aarch64_be");
}
