//! Vectors on AArch64: each operation on each shape is proved, and the usual ones are NEON's.

use crate::support::{Folder, checkout, number};

/// `T` is the vector, `E` its lane, `B` its truth values and `W` the same with wider lanes.
const OPERATIONS: [&str; 12] = [
    "%r = add T %a, %b",
    "%r = lshr T %a, splat (E 3)",
    "%r = call T @llvm.smin(T %a, T %b)",
    "%c = icmp ult T %a, %b\n%r = select B %c, T %b, T zeroinitializer",
    "%c = icmp sle T %a, %b\n%w = sext B %c to W\nstore W %w, ptr %q\n%r = zext B %c to T",
    "%w = zext T %a to W\n%s = lshr W %w, %w\n%r = trunc W %s to T",
    "%w = sext T %a to W\nstore W %w, ptr %q\n%r = xor T %a, %b",
    "%e = call E @llvm.vector.reduce.umax(T %a)\n%r = insertelement T %b, E %e, i32 1",
    "%e = extractelement T %a, i32 1\n%v = insertelement T poison, E %e, i32 0\n%r = shufflevector T %v, T poison, I zeroinitializer",
    "%r = call T @llvm.vector.reverse(T %a)",
    "%r = call T @llvm.abs(T %a, i1 false)",
    "%c = icmp eq T %a, %b\n%any = call i1 @llvm.vector.reduce.or(B %c)\n%r = select i1 %any, T %a, T %b",
];

#[test]
fn each_operation_on_each_shape_is_proved_and_runs() {
    let mut text = String::new();
    for (lanes, width) in [(2, 8), (3, 16), (16, 8), (4, 16), (2, 32), (6, 32), (2, 64), (4, 64)] {
        let vector = |width: u32| format!("<{lanes} x i{width}>");
        for (index, operation) in OPERATIONS.iter().enumerate() {
            let body = format!(
                "%a = load T, ptr %p\n%b = load T, ptr %q\n{operation}\nstore T %r, ptr %p"
            );
            let types = [("T", width), ("B", 1), ("W", 2 * width), ("I", 32)];
            let body =
                types.iter().fold(body, |body, (name, width)| body.replace(name, &vector(*width)));
            let body = body.replace('E', &format!("i{width}"));
            text += &format!(
                "define void @f{index}_{lanes}_{width}(ptr %p, ptr %q) {{\n{body}\nret void\n}}\n"
            );
        }
    }
    let report =
        Folder::with("in.ll", text).lockstep("verify in.ll --target aarch64 --inputs 4 --json");
    assert_eq!(number(&report.exits(0).json(), "/code/proved"), 8 * OPERATIONS.len() as u64);
}

#[test]
fn vectorized_loops_are_neon_and_proved_to_their_bytes() {
    let (folder, source) = (Folder::new(), checkout("corpus/programs/loops/kernels.c"));
    folder.tool(&format!("clang-22 --target=aarch64-linux-gnu -O2 -S -emit-llvm '{source}'"));
    folder.lockstep("verify kernels.ll --only proofs").exits(0);
    folder.lockstep("compile kernels.ll --emit asm -o ours.s").exits(0);
    folder.tool("llc-22 -O2 kernels.ll -o theirs.s");
    let [ours, theirs] = ["ours.s", "theirs.s"].map(|name| {
        let text = String::from_utf8(folder.read(name)).unwrap();
        let is_instruction = |line: &&str| {
            line.starts_with(char::is_whitespace) && line.trim().starts_with(char::is_alphabetic)
        };
        text.lines().filter(is_instruction).count()
    });
    assert!(theirs > 1000 && ours > 1000 && 4 * ours <= 5 * theirs, "{ours} against {theirs}");
}

#[test]
fn a_step_that_is_disabled_still_serves_where_no_other_can() {
    let text = "define void @f(i16 %x, ptr %p) {
        %bytes = bitcast i16 %x to <2 x i8>
        %digits = bitcast <2 x i8> %bytes to <4 x i4>
        store volatile <4 x i4> %digits, ptr %p
        %pair = load <2 x i8>, ptr %p
        %three = shufflevector <2 x i8> %pair, <2 x i8> poison, <3 x i32> <i32 1, i32 0, i32 1>
        store <3 x i8> %three, ptr %p
        %again = load <8 x i8>, ptr %p
        %lane = extractelement <8 x i8> %again, i32 2
        store volatile i8 %lane, ptr %p
        ret void
    }";
    let options = "--target aarch64 --disable-rule insert-into-part,extract-from-part,aarch64-shuffle-in-long-registers";
    Folder::with("in.ll", text).lockstep(&format!("verify in.ll {options}")).exits(0);
}
