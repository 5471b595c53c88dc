//! What `verify`, `compile` and `run` promise: options, exit codes and reports.

use crate::support::{Folder, TARGETS, checkout, files, finish, number};

const TWO: &str = "\
; run: f(4) == 9
define i32 @f(i32 %x) {
  %a = add i32 %x, 2
  %b = call i32 @g(i32 %a)
  ret i32 %b
}
define i32 @g(i32 %x) {
  %a = add i32 %x, 1
  %b = add i32 %a, 2
  ret i32 %b
}
";
const ASSEMBLY: &str = "define void @h() {\n  call void asm \"nop\", \"\"()\n  ret void\n}\n";

#[test]
fn verify_checks_every_target_of_a_module_that_names_none() {
    let report = Folder::new().lockstep_with_input("verify - --json", TWO).exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), 2 * TARGETS.len() as u64);
    assert!(number(&report, "/steps/proved") > 0 && number(&report, "/runs/agreed") > 0);
    assert_eq!(report["findings"], serde_json::json!([]));
}

#[test]
fn one_function_is_checked_with_its_callees_at_hand() {
    let report = Folder::with("in.ll", TWO)
        .lockstep("verify in.ll --function f --target mips --json")
        .exits(0)
        .json();
    assert_eq!(["total", "compiled", "compared"].map(|it| &report["functions"][it]), [1; 3]);
}

#[test]
fn a_wrong_run_line_is_a_finding() {
    let folder = Folder::with("in.ll", TWO.replace("== 9", "== 10"));
    let report = folder.lockstep("verify in.ll --target mipsel --json").exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["kind"], &finding["function"], &finding["target"]],
        ["miscompile", "f", "mipsel"]
    );
    assert_eq!(finding["inputs"], serde_json::json!(["4"]));
}

#[test]
fn checking_nothing_is_not_success() {
    let undefined_line =
        "; run: f(0) == 1\ndefine i8 @f(i8 %x) {\n  %y = udiv i8 1, %x\n  ret i8 %y\n}\n";
    let never_defined = "define void @f() {\n  unreachable\n}\n";
    for text in ["", "declare void @f()\n", undefined_line, never_defined] {
        let folder = Folder::with("in.ll", text);
        let verify =
            if text == never_defined { "verify in.ll --only runs" } else { "verify in.ll" };
        folder.lockstep(verify).exits(3).says("not-compared");
        folder.lockstep(&format!("{verify} --allow-undecided")).exits(0).says("not-compared");
    }
}

#[test]
fn an_unsupported_function_is_named_and_the_others_go_on() {
    let folder = Folder::with("in.ll", format!("{TWO}{ASSEMBLY}"));
    let report = folder.lockstep("verify in.ll --target aarch64 --json").exits(3).json();
    assert_eq!(
        (number(&report, "/functions/total"), number(&report, "/functions/compared")),
        (3, 2)
    );
    folder.lockstep("compile in.ll --target aarch64 -o out.o").exits(3).says("@h");
    assert!(!folder.path("out.o").exists());
}

#[test]
fn unsupported_data_stops_an_object_but_not_the_runs() {
    let folder = Folder::with("in.ll", format!("@t = addrspace(1) global i32 1\n{TWO}"));
    let report = folder.lockstep("verify in.ll --target mips --json").exits(3).json();
    assert_eq!(number(&report, "/functions/compared"), 2);
    folder.lockstep("compile in.ll --target mips -o out.o").exits(3);
}

#[test]
fn output_does_not_depend_on_jobs_or_on_the_cache() {
    let folder = Folder::with("in.ll", TWO);
    let verify = |options| {
        folder
            .lockstep(&format!(
                "verify '{}' --target mips --stats --json {options}",
                checkout("corpus/cases")
            ))
            .says("\"agreed\"")
            .stdout
    };
    let first = verify("--jobs 1");
    assert!(first == verify("--jobs 5") && first == verify("--jobs 3 --no-cache"));
    folder.lockstep("compile in.ll --target mips --jobs 1 -o one.o").exits(0);
    folder.lockstep("compile in.ll --target mips --jobs 4 -o four.o").exits(0);
    assert_eq!(folder.read("one.o"), folder.read("four.o"));
}

/// With `--trace` the whole module is read first. Without, each function is compiled as it is read.
#[test]
fn compiling_while_reading_changes_nothing() {
    let cases = files("corpus/cases").into_iter().filter(|it| it.extension().unwrap() == "ll");
    let mut objects = 0;
    for (path, target) in cases.zip(TARGETS.into_iter().cycle()) {
        let large = std::fs::read_to_string(&path).unwrap() + "\n;" + &" ".repeat(1 << 16);
        let folder = Folder::with("in.ll", large);
        let compile = |options| {
            let line = format!("compile in.ll --target {target} -o out.o --json {options}");
            let mut report = folder.lockstep(&line).json();
            report.as_object_mut().unwrap().remove("trace");
            let object = std::fs::read(folder.path("out.o")).ok();
            _ = std::fs::remove_file(folder.path("out.o"));
            (report, object)
        };
        let whole = compile("--trace");
        assert!(whole == compile("--jobs 1") && whole == compile("--jobs 3"), "{path:?}");
        objects += usize::from(whole.1.is_some());
    }
    assert!(objects > 10, "{objects}");
}

#[test]
fn runs_are_remembered_only_for_the_same_text_code_and_inputs() {
    let folder = Folder::with("in.ll", TWO);
    let verify = |options| {
        folder.lockstep(&format!("verify in.ll --target mips --cache kept --json {options}"))
    };
    let kept = || {
        Vec::from_iter(
            std::fs::read_dir(folder.path("kept/runs")).unwrap().map(|it| it.unwrap().path()),
        )
    };
    let first = verify("").exits(0).stdout;
    let [file] = &kept()[..] else { panic!("{:?}", kept()) };
    // A report that is recalled is not written again.
    let long_ago = std::time::UNIX_EPOCH;
    std::fs::File::open(file).unwrap().set_modified(long_ago).unwrap();
    assert_eq!(verify("").stdout, first);
    assert_eq!(file.metadata().unwrap().modified().unwrap(), long_ago);

    let mut bytes = std::fs::read(file).unwrap();
    let digit = bytes.iter().rposition(u8::is_ascii_digit).unwrap();
    bytes[digit] ^= 1;
    std::fs::write(file, &bytes).unwrap();
    assert_eq!(verify("").stdout, first);
    assert_ne!(std::fs::read(file).unwrap(), bytes);

    for (options, count) in ["--seed 1", "--inputs 3", "-O0", "--function g"].into_iter().zip(2..) {
        verify(options).exits(0);
        assert_eq!(kept().len(), count, "{options}");
    }
    folder.write("wrong.rules", "wrong: add(x, 3) => add(x, 4)\n");
    assert!(number(&verify("--rules wrong.rules").exits(1).json(), "/runs/mismatched") > 0);
    folder.write("in.ll", TWO.replace("== 9", "== 8"));
    verify("").exits(1);
    assert_eq!(kept().len(), 5);
}

#[test]
fn run_takes_a_number_for_each_member_of_an_aggregate() {
    let text = "define i8 @f({} %none, {ptr, i8} %pair, i8 %last) {\n  %x = extractvalue {ptr, i8} %pair, 1\n  \
                %y = sub i8 %x, %last\n  ret i8 %y\n}\n";
    Folder::with("in.ll", text).lockstep("run in.ll f 0 50 8").exits(0).says("emulator     42");
}

#[test]
fn machine_ir_goes_on_from_where_it_stopped() {
    let folder = Folder::with("in.ll", TWO);
    folder.lockstep("compile in.ll --target mips --stop-after legalize -o half.mir").exits(0);
    let direct = folder.lockstep("compile in.ll --target mips --emit asm").exits(0).stdout;
    assert_eq!(folder.lockstep("compile half.mir --emit asm").exits(0).stdout, direct);
    assert_eq!(
        number(&folder.lockstep("verify half.mir --json").exits(0).json(), "/functions/compared"),
        2
    );

    let text = String::from_utf8(folder.read("half.mir")).unwrap();
    folder.write("wrong.mir", text.replace("G_ADD", "G_SUB"));
    folder.lockstep("verify wrong.mir").exits(1).says("miscompile");
}

#[test]
fn steps_are_traced_counted_and_limited() {
    let folder = Folder::with("in.ll", TWO.replace("%x, 1", "%x, 0"));
    let compile = |options: &str| {
        folder
            .lockstep(&format!(
                "compile in.ll --target aarch64 --run-pass combine --trace --stats --json {options}"
            ))
            .exits(0)
            .json()
    };
    let full = compile("");
    let firings = full["firings"].as_object().unwrap();
    assert_eq!(
        firings.values().map(|count| count.as_u64().unwrap()).sum::<u64>(),
        full["trace"].as_array().unwrap().len() as u64
    );
    let rule = firings.keys().next().unwrap();
    assert!(compile(&format!("--disable-rule {rule}"))["firings"].get(rule).is_none());
    assert_ne!(compile("--step-limit 0")["output"], full["output"]);
}

#[test]
fn queries_are_dumped() {
    let folder = Folder::new();
    folder
        .lockstep(&format!(
            "verify '{}' --dump-smt smt --allow-undecided",
            checkout("corpus/cases/sadd-overflow-multiword.ll")
        ))
        .exits(0);
    assert!(std::fs::read_dir(folder.path("smt")).unwrap().count() > 0);
}

#[test]
fn run_shows_both_sides() {
    let folder = Folder::with("in.ll", TWO);
    let report = folder.lockstep("run in.ll @f -1 --target mips -O0 --json").exits(0).json();
    assert_eq!(report["calls"][0]["verdict"], "agreed");
    folder.lockstep("run in.ll f 0x25").exits(0).says("interpreter  42").says("emulator     42");
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let folder = Folder::with("in.ll", TWO.replace("== 9", "== 10"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = finish(folder.command("verify in.ll").stdout(writer).spawn().unwrap()).exits(1);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn colour_can_be_forced_and_refused() {
    let folder = Folder::with("in.ll", TWO);
    let coloured = |no_color| {
        let mut command = folder.command("verify in.ll --target mips");
        finish(command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).spawn().unwrap())
            .stdout
            .contains('\x1b')
    };
    assert!(coloured("") && !coloured("1"));
}
