//! Every operation on floats and vectors, at every format, against two outside oracles: `lli`, which
//! uses the host's processor and libraries, and llc's code for our targets.
//!
//! The emulator's library routines share the interpreter's meanings, so for `fp128` and for libm
//! only the first is independent. Only the second has both byte orders.

use crate::support::{agree, emulator_for, llc, output, parse, target};
use lockstep_codegen::Target;
use lockstep_ir::interpreter::{Ending, Interpreter, Random, Scalar, Settings, scalars};
use lockstep_ir::llvm::{InstKind, Module, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, FLOAT_PREDICATES, Op};
use std::fmt::Write;

const FLOATS: [&str; 4] = ["half", "float", "double", "fp128"];
/// The bytes that hold any operand or result.
const ROOM: usize = 32;
const DRAWS: usize = 200;

/// Instructions that compute `%r` from `%a`, `%b` and `%c`, and the types of those four.
struct Form {
    body: String,
    result: String,
    operands: Vec<String>,
}

fn form(result: &str, operands: &[&str], body: String) -> Form {
    Form { body, result: result.into(), operands: operands.iter().map(|&ty| ty.into()).collect() }
}

fn intrinsic(name: &str, result: &str, operands: &[&str]) -> Form {
    let list: Vec<_> =
        operands.iter().zip(["a", "b", "c"]).map(|(ty, name)| format!("{ty} %{name}")).collect();
    form(result, operands, format!("%r = call {result} @llvm.{name}({})", list.join(", ")))
}

fn binary(op: &str, result: &str, ty: &str) -> Form {
    form(result, &[ty, ty], format!("%r = {op} {ty} %a, %b"))
}

fn cast(op: &str, from: &str, to: &str) -> Form {
    form(to, &[from], format!("%r = {op} {from} %a to {to}"))
}

/// LLVM 22 crashes on `minimum` and its kin for floats that are wider than a register.
fn crashes_llvm(form: &Form, wide: &str) -> bool {
    form.result == wide && form.body.contains("imum")
}

fn float_forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for (rank, ty) in FLOATS.into_iter().enumerate() {
        forms.extend("fadd fsub fmul fdiv frem".split(' ').map(|op| binary(op, ty, ty)));
        forms.push(form(ty, &[ty], format!("%r = fneg {ty} %a")));
        for (count, names) in [
            (1, "fabs sqrt floor ceil trunc round roundeven rint nearbyint"),
            (2, "copysign minnum maxnum minimum maximum minimumnum maximumnum"),
            (3, "fma fmuladd"),
        ] {
            forms.extend(names.split(' ').map(|name| intrinsic(name, ty, &[ty; 3][..count])));
        }
        forms.extend(
            FLOAT_PREDICATES.map(|predicate| binary(&format!("fcmp {predicate}"), "i1", ty)),
        );
        let classes = (0..10)
            .map(|class| format!("%r = call i1 @llvm.is.fpclass({ty} %a, i32 {})", 1 << class));
        forms.extend(classes.map(|body| form("i1", &[ty], body)));
        for wider in &FLOATS[rank + 1..] {
            forms.extend([cast("fpext", ty, wider), cast("fptrunc", wider, ty)]);
        }
        for int in ["i1", "i8", "i17", "i32", "i64", "i128"] {
            forms.extend(["fptosi", "fptoui"].map(|op| cast(op, ty, int)));
            forms.extend(["fptosi.sat", "fptoui.sat"].map(|name| intrinsic(name, int, &[ty])));
            forms.extend(["sitofp", "uitofp"].map(|op| cast(op, int, ty)));
        }
    }
    forms.retain(|form| !crashes_llvm(form, "fp128"));
    forms
}

fn vector_forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for (count, lane) in [
        (16, "i8"),
        (3, "i16"),
        (4, "i32"),
        (2, "i64"),
        (8, "i4"),
        (8, "i1"),
        (4, "float"),
        (3, "double"),
    ] {
        let (ty, flags) = (&format!("<{count} x {lane}>"), &format!("<{count} x i1>"));
        let index = "%i = urem i8 %b, 17";
        forms.push(form(lane, &[ty, "i8"], format!("{index}\n%r = extractelement {ty} %a, i8 %i")));
        forms.push(form(
            ty,
            &[ty, "i8", lane],
            format!("{index}\n%r = insertelement {ty} %a, {lane} %c, i8 %i"),
        ));
        let mask: Vec<_> =
            (0..count).map(|at| format!("i32 {}", (5 * at + 3) % (2 * count))).collect();
        forms.push(form(
            ty,
            &[ty, ty],
            format!("%r = shufflevector {ty} %a, {ty} %b, <{count} x i32> <{}>", mask.join(", ")),
        ));
        let is_integer = lane.starts_with('i');
        let less = if is_integer { "icmp slt" } else { "fcmp olt" };
        forms.push(form(
            ty,
            &[ty, ty, ty],
            format!("%s = {less} {ty} %a, %b\n%r = select {flags} %s, {ty} %b, {ty} %c"),
        ));
        forms.push(binary(if is_integer { "mul" } else { "fdiv" }, ty, ty));
        for (op, name, _) in
            VectorOp::REDUCTIONS.into_iter().filter(|row| row.0.is_float() != is_integer)
        {
            let operands =
                if matches!(op, Op::FAdd | Op::FMul) { &[lane, ty][..] } else { &[ty.as_str()] };
            forms.push(intrinsic(&format!("vector.reduce.{name}"), lane, operands));
        }
    }
    let pair = "{<4 x i8>, <4 x i1>}";
    let overflows = format!(
        "%s = call {pair} @llvm.smul.with.overflow(<4 x i8> %a, <4 x i8> %b)\n%f = extractvalue {pair} %s, 1\n%r = sext <4 x i1> %f to <4 x i8>"
    );
    forms.push(form("<4 x i8>", &["<4 x i8>"; 2], overflows));
    // An addition keeps llc from folding the cast into the load.
    let shapes = ["<6 x i8>", "<3 x i16>", "<2 x i24>", "<12 x i4>", "i48"];
    for (from, to) in shapes.iter().flat_map(|from| shapes.map(|to| (from, to))) {
        forms.push(form(
            to,
            &[from, from],
            format!("%s = add {from} %a, %b\n%r = bitcast {from} %s to {to}"),
        ));
    }
    forms
}

/// The functions `@f0`, `@f1` and so on, which take their operands from memory and store their result.
fn functions(forms: &[Form]) -> String {
    let mut text = String::new();
    for (number, Form { body, result, operands }) in forms.iter().enumerate() {
        writeln!(text, "define void @f{number}(ptr %in, ptr %out) {{").unwrap();
        for (place, (ty, name)) in operands.iter().zip(["a", "b", "c"]).enumerate() {
            writeln!(text, "%at{place} = getelementptr i8, ptr %in, i32 {}", place * ROOM).unwrap();
            writeln!(text, "%{name} = load {ty}, ptr %at{place}").unwrap();
        }
        writeln!(text, "{body}\nstore {result} %r, ptr %out\nret void\n}}").unwrap();
    }
    text
}

/// The same functions on values.
fn module_on_values(forms: &[Form]) -> Module {
    let define = |(number, Form { body, result, operands }): (usize, &Form)| {
        let params: Vec<_> = operands
            .iter()
            .zip(["a", "b", "c"])
            .map(|(ty, name)| format!("{ty} %{name}"))
            .collect();
        format!(
            "define {result} @f{number}({}) {{\n{body}\nret {result} %r\n}}\n",
            params.join(", ")
        )
    };
    let text: String = forms.iter().enumerate().map(define).collect();
    parse(&text)
}

/// What `lli` gives for each function on each of its inputs.
fn on_host(forms: &[Form], inputs: &[Vec<Vec<Bits>>]) -> Vec<u8> {
    let mut table = String::new();
    for (list, place) in
        inputs.iter().flatten().flat_map(|list| (0..3).map(move |place| (list, place)))
    {
        let value = list.get(place).unwrap_or(&list[0]);
        (0..ROOM).for_each(|at| write!(table, "\\{:02x}", value.byte(at)).unwrap());
    }
    let entries: Vec<_> = (0..forms.len()).map(|number| format!("ptr @f{number}")).collect();
    let (count, runs) = (forms.len(), forms.len() * DRAWS);
    let driver = format!(
        "@inputs = constant [{} x i8] c\"{table}\", align {ROOM}
        @functions = constant [{count} x ptr] [{}]
        declare i64 @write(i32, ptr, i64)
        @outputs = global [{runs} x [{ROOM} x i8]] zeroinitializer, align {ROOM}
        define i32 @main() {{
          br label %loop
        loop:
          %run = phi i32 [0, %0], [%next, %loop]
          %number = udiv i32 %run, {DRAWS}
          %entry = getelementptr ptr, ptr @functions, i32 %number
          %function = load ptr, ptr %entry
          %in = getelementptr [3 x [{ROOM} x i8]], ptr @inputs, i32 %run
          %out = getelementptr [{ROOM} x i8], ptr @outputs, i32 %run
          call void %function(ptr %in, ptr %out)
          %next = add i32 %run, 1
          %more = icmp ult i32 %next, {runs}
          br i1 %more, label %loop, label %done
        done:
          call i64 @write(i32 1, ptr @outputs, i64 {})
          ret i32 0
        }}",
        runs * 3 * ROOM,
        entries.join(", "),
        runs * ROOM
    );
    output("lli-22", &["-"], &(functions(forms) + &driver))
}

fn agree_with_host(forms: &[Form]) -> Module {
    let (module, layout) = (module_on_values(forms), target("aarch64").layout());
    let mut interpreter = Interpreter::new(&module, layout);
    let mut seeds = Random::new(0);
    let inputs: Vec<_> =
        module.definitions().map(|id| interpreter.arguments(id, seeds.next_u64(), DRAWS)).collect();
    let results = on_host(forms, &inputs);
    assert_eq!(results.len(), forms.len() * DRAWS * ROOM);
    let (mut results, mut wrong) = (results.chunks(ROOM), Vec::new());
    for ((id, form), lists) in module.definitions().zip(forms).zip(&inputs) {
        let (ty, mut exact): (&Type, _) = (&module.functions[id].signature.result.ty, 0);
        let width = layout.width(scalars(ty, layout)[0].1);
        for (list, bytes) in lists.iter().zip(&mut results) {
            let ending = interpreter.run(id, list, Settings::default(), None).unwrap().ending;
            let Ending::Returned(lanes) = &ending else { panic!("{ending}") };
            let actual = Bits::from_le_bytes(layout.width(ty), bytes);
            let allows =
                |(at, lane): (u32, &Scalar)| lane.allows(&actual.extract(at * width, width));
            if !(0..).zip(lanes).all(allows) {
                wrong.push(format!("{} on {list:x?}: {ending}, not {actual:#x}", form.body));
            }
            exact += usize::from(lanes.iter().all(|lane| lane.exact().is_some()));
        }
        assert!(exact > DRAWS / 20, "{}: only {exact} results are exact", form.body);
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
    module
}

#[test]
fn floats_as_on_the_host() {
    let module = agree_with_host(&float_forms());
    let bodies =
        module.functions.values().filter_map(|function| function.body.as_ref()?.as_ref().ok());
    let kinds: Vec<_> =
        bodies.flat_map(|body| body.insts.values().map(|inst| &inst.kind)).collect();
    let untested =
        Op::ALL.iter().filter(|&&op| op.is_float() && !kinds.contains(&&InstKind::Op(op)));
    assert_eq!(untested.collect::<Vec<_>>(), [&Op::TableLookup], "only MIR has this one");
}

#[test]
fn vectors_as_on_the_host() {
    agree_with_host(&vector_forms());
}

fn agree_with_llc(target: &'static Target) {
    let mut forms = float_forms();
    forms.extend(vector_forms());
    // llc makes this one quiet a signalling NaN.
    forms.retain(|form| !form.body.contains("copysign(half"));
    if target.name() != "aarch64" {
        forms.retain(|form| !crashes_llvm(form, "double"));
        let is_wide = |ty: &String| ty.ends_with("128");
        forms.retain(|form| !is_wide(&form.result) && !form.operands.iter().any(is_wide));
    }
    let text = functions(&forms);
    let compared =
        agree(&mut emulator_for(target), target, &text, &llc(target, &["-O2"], &text), 24);
    assert_eq!(compared, (forms.len(), Vec::new()));
}

#[test]
fn as_in_llc_code_for_aarch64() {
    agree_with_llc(target("aarch64"));
}

#[test]
fn as_in_llc_code_for_mips() {
    agree_with_llc(target("mips"));
}
