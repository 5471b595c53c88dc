//! What follows selection, at its limits: few registers, huge frames, far branches and long
//! argument lists.

use crate::support::{agree, compile, emulator_for, options, programs};
use lockstep_codegen::{Error, Level, Options, Target};

/// Runs `text` on every target, and returns each one's assembly.
fn run(options: &Options, text: &str) -> [String; 3] {
    Target::all().map(|target| {
        let (object, assembly) = compile(target, options.clone(), text).unwrap();
        let (_, uncompared) = agree(&mut emulator_for(target), target, text, &object, 8);
        assert_eq!(uncompared, [""; 0]);
        assembly
    })
}

#[test]
fn few_registers_and_short_branches() {
    for text in programs() {
        for level in [Level::O0, Level::O2] {
            for (registers, range) in [(None, None), (Some(0), Some(0)), (Some(8), Some(16))] {
                run(&options(level, registers, range), &text);
            }
        }
    }
}

/// A loop around `count` stores, which a bit test skips on even turns.
fn long_loop(count: usize) -> String {
    let stores = "  store volatile i32 %turn, ptr %slot\n".repeat(count);
    format!(
        "; run: f() == 3
define i32 @f() {{
entry:
  %slot = alloca i32
  br label %head
head:
  %turn = phi i32 [ 0, %entry ], [ %next, %latch ]
  %odd = trunc i32 %turn to i1
  br i1 %odd, label %body, label %latch
body:
{stores}  br label %latch
latch:
  %next = add i32 %turn, 1
  %again = icmp ult i32 %next, 5
  br i1 %again, label %head, label %done
done:
  %last = load i32, ptr %slot
  ret i32 %last
}}"
    )
}

/// AArch64's bit tests reach 2^13 instructions, and MIPS's branches 2^15.
#[test]
fn branches_around_the_end_of_their_range() {
    let lengths =
        |text: &str| run(&options(Level::O2, None, None), text).map(|it| it.lines().count());
    for (limit, target) in [(1 << 13, 0), (1 << 15, 1)] {
        let extra =
            [limit - 16, limit - 2, limit].map(|count| lengths(&long_loop(count))[target] - count);
        assert!(extra[0] < extra[2], "the longest loop needs longer branches: {extra:?}");
    }
}

/// A switch whose eight cases each store `count` times.
fn long_switch(count: usize) -> String {
    let case = |n: usize| {
        let stores = format!("  store volatile i32 %key, ptr %at{n}\n").repeat(count);
        format!(
            "case{n}:\n  %at{n} = getelementptr i32, ptr %slot, i32 {n}\n{stores}  ret i32 {}\n",
            n * n
        )
    };
    let labels: String = (0..8).map(|n| format!("i32 {n}, label %case{n} ")).collect();
    let runs: String = (0..8).map(|n| format!("; run: f({n}) == {}\n", n * n)).collect();
    format!(
        "{runs}define i32 @f(i32 %key) {{
  %slot = alloca [8 x i32]
  switch i32 %key, label %other [ {labels}]
other:
  ret i32 -1
{}}}",
        (0..8).map(case).collect::<String>()
    )
}

#[test]
fn jump_tables_have_the_shortest_entries_that_reach() {
    for (count, range, words) in [(1, None, 2), (30, None, 4), (30, Some(16), 8)] {
        for assembly in run(&options(Level::O2, None, range), &long_switch(count)) {
            assert_eq!(assembly.matches(".long").count(), words, "{assembly}");
        }
    }
}

#[test]
fn hundreds_of_arguments() {
    let list = |each: &dyn Fn(usize) -> String| (0..600).map(each).collect::<Vec<_>>().join(", ");
    let (parameters, arguments) = (list(&|n| format!("i64 %p{n}")), list(&|n| format!("i64 {n}")));
    let text = format!(
        "; run: caller() == 590
define i64 @callee({parameters}) {{
  %difference = sub i64 %p599, %p9
  ret i64 %difference
}}
define i64 @caller() {{
  %result = call i64 @callee({arguments})
  ret i64 %result
}}"
    );
    for level in [Level::O0, Level::O2] {
        run(&options(level, None, None), &text);
    }
}

#[test]
fn what_an_object_cannot_hold_is_refused() {
    let slots: String = (0..3)
        .map(|n| format!("%s{n} = alloca [1000000000 x i8]\nstore volatile i8 0, ptr %s{n}\n"))
        .collect();
    let frame = format!("define void @f() {{\n{slots}ret void\n}}");
    let local = "@a = thread_local global i8 0\n@b = global ptr @a";
    let narrow = "@a = global i8 0\n@b = global i16 ptrtoint (ptr @a to i16)";
    for (text, reason) in [(&*frame, "stack frame"), (local, "relocation"), (narrow, "relocation")]
    {
        let Err(Error::Unsupported(error)) = compile(Target::all()[1], Options::default(), text)
        else {
            panic!("{text} was not refused")
        };
        assert!(error.feature.contains(reason), "{error}");
    }
    assert!(compile(Target::all()[0], Options::default(), &frame).is_ok());
}
