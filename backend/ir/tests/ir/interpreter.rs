//! The interpreter on `corpus/interpreter`, where a `; gives:` line before a function says how a
//! call with no arguments ends.

use crate::support::files;
use crate::toy::LAYOUT;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Interpreter, Scalar, Settings};
use lockstep_ir::llvm;

#[test]
fn functions_end_as_stated() {
    for (path, text) in files("interpreter") {
        let path = path.to_string_lossy();
        let module =
            llvm::parse(&text).unwrap_or_else(|error| panic!("{}", error.render(&path, &text)));
        let mut interpreter = Interpreter::new(&module, LAYOUT);
        let (mut actual, mut stated) = (Vec::new(), Vec::new());
        for case in text.split("; gives: ").skip(1) {
            let name = case.split_once('@').and_then(|(_, rest)| rest.split('(').next()).unwrap();
            let outcome = interpreter.run(
                module.function_named(name).unwrap(),
                &[],
                Settings::default(),
                None,
            );
            let ending = outcome
                .map_or_else(|reason| reason.to_string(), |outcome| outcome.ending.to_string());
            if Some(ending.as_str()) != case.lines().next() {
                actual.push(format!("@{name}: {ending}"));
            }
            stated.push(name);
        }
        assert!(actual.is_empty() && !stated.is_empty(), "{path}: {actual:#?}");
    }
}

#[test]
fn an_observer_sees_each_value() {
    let text = "define i8 @f(i8 %x) {\n %a = add i8 %x, 1\n br label %next\nnext:\n %b = phi i8 [%a, %0]\n %c = shl i8 %b, 9\n ret i8 %b\n}";
    let module = llvm::parse(text).unwrap();
    let mut seen = Vec::new();
    let mut observe =
        |_, _, values: &[Scalar]| seen.push(values.first().map_or("-".into(), Scalar::to_string));
    let function = module.function_named("f").unwrap();
    Interpreter::new(&module, LAYOUT)
        .run(function, &[Bits::new(8, 4)], Settings::default(), Some(&mut observe))
        .unwrap();
    assert_eq!(seen, ["0x5", "-", "0x5", "poison", "-"]);
}

/// Past a null check, a pointer back to the owner, and a magic number, as zlib has them.
#[test]
fn generated_input_keeps_promises_and_passes_guards() {
    let text = "
        define i32 @f(ptr noundef nonnull align 64 dereferenceable(8) %stream, i32 noundef range(i32 -3, 2) %n) {
          %state = load ptr, ptr %stream
          %null = icmp eq ptr %state, null
          br i1 %null, label %out, label %owner
        owner:
          %back = load ptr, ptr %state
          %same = icmp eq ptr %back, %stream
          br i1 %same, label %magic, label %out
        magic:
          %field = getelementptr inbounds i8, ptr %state, i64 8
          %mode = load i32, ptr %field, !range !0, !noundef !{}
          %biased = add i32 %mode, -16180
          %valid = icmp eq i32 %biased, 7
          br i1 %valid, label %deep, label %out
        deep:
          ret i32 1
        out:
          ret i32 0
        }
        !0 = !{i32 10000, i32 20000}";
    let module = llvm::parse(text).unwrap();
    let (mut interpreter, function) =
        (Interpreter::new(&module, LAYOUT), module.function_named("f").unwrap());
    let lists = interpreter.arguments(function, 0, 100);
    let mut run = |list: &Vec<Bits>| {
        interpreter.run(function, list, Settings::default(), None).unwrap().ending
    };
    let endings: Vec<_> = lists.iter().map(&mut run).collect();
    assert!(
        (20..90).contains(&endings.iter().filter(|ending| ending.to_string() == "0x1").count())
    );
    assert!(lists.iter().map(&mut run).eq(endings), "the arguments decide the memory");
}
