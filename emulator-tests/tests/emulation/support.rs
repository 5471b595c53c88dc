//! LLVM's tools, our compiler, and running every function of a module.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Error, Level, NoObserver, Options, Target};
use lockstep_emulator::{Emulator, Verdict};
use lockstep_ir::llvm::{self, Module};
use lockstep_platform::Toolchain;
use object::{Object, ObjectSection};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn target(name: &str) -> &'static Target {
    Target::named(name).expect("the target exists")
}

pub fn parse(text: &str) -> Module {
    llvm::parse(text).unwrap_or_else(|error| panic!("{}", error.render("", text)))
}

/// What `program` writes when it reads `input`.
pub fn filter(program: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    output(program, &[arguments, &["-o", "-"]].concat(), input)
}

pub fn output(program: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let output = Command::new(program).args(arguments).stdin(file).output();
    let output = output.unwrap_or_else(|error| panic!("{program}: {error}; run ci/setup"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn assemble(target: &Target, text: &str) -> Vec<u8> {
    let cpu = if target.name() == "aarch64" { "-mcpu=generic" } else { "-mcpu=mips32r2" };
    filter(
        "llvm-mc-22",
        &["-filetype=obj", "-position-independent", "-triple", target.triple(), cpu],
        text,
    )
}

/// Empty if there is none of this name.
pub fn section(object: &[u8], name: &str) -> Vec<u8> {
    let file = object::File::parse(object).unwrap();
    file.section_by_name(name).map_or(Vec::new(), |section| section.data().unwrap().to_vec())
}

pub fn llc(target: &Target, options: &[&str], text: &str) -> Vec<u8> {
    let mut arguments = vec!["-filetype=obj", "-mtriple", target.triple()];
    // The interpreter does not model the promises of this metadata.
    arguments.extend(["-enable-tbaa=false", "-enable-scoped-noalias=false"]);
    if !options.iter().any(|option| option.starts_with("-relocation-model")) {
        arguments.push("-relocation-model=pic");
    }
    if target.name() != "aarch64" {
        arguments.push("-mcpu=mips32r2");
    }
    arguments.extend(options);
    filter("llc-22", &arguments, text)
}

pub fn options(level: Level, registers: Option<u8>, branch_range: Option<u32>) -> Options {
    let mut options = Options::default();
    (options.level, options.registers, options.branch_range) = (level, registers, branch_range);
    options.check = true;
    options
}

/// Our object and our assembly text.
pub fn compile(
    target: &'static Target,
    options: Options,
    text: &str,
) -> Result<(Vec<u8>, String), Error> {
    let module = parse(text);
    let compiler = Compiler::new(target, RuleSet::builtin(), options);
    let code = module.definitions().map(|id| compiler.compile(&module, id, &mut NoObserver));
    let code: Vec<_> = code.collect::<Result<_, _>>()?;
    Ok((compiler.object(&module, &code)?, compiler.assembly(&module, &code)?))
}

/// Programs of the corpus that between them need every stage after selection.
pub fn programs() -> [String; 6] {
    [
        "machine/copies",
        "machine/data",
        "machine/frames",
        "emulation/calls",
        "emulation/memory",
        "emulation/typical",
    ]
    .map(|name| std::fs::read_to_string(repository().join(format!("corpus/{name}.ll"))).unwrap())
}

/// Runs the run lines and `count` or more inputs of each function, and panics on a mismatch. Gives
/// the number of supported functions, and the names of those that had no run compared.
pub fn agree(
    emulator: &mut Emulator,
    target: &Target,
    text: &str,
    object: &[u8],
    count: usize,
) -> (usize, Vec<String>) {
    agree_from(Toolchain::default(), emulator, target, text, object, count)
}

/// [`agree`] for an object that need not be our own backend's.
pub fn agree_from(
    toolchain: Toolchain,
    emulator: &mut Emulator,
    target: &Target,
    text: &str,
    object: &[u8],
    count: usize,
) -> (usize, Vec<String>) {
    let module = parse(text);
    let mut program = emulator.load_from(toolchain, &module, object).unwrap();
    for line in llvm::run_lines(text, &module).unwrap() {
        if line.big_endian.is_none_or(|big| big == target.layout().big_endian) {
            let function = module.function_named(&line.function).unwrap();
            let run = program.run_line(function, &line.arguments, line.expected.as_ref());
            assert_eq!(run.verdict, Verdict::Agreed, "{line} on {}", target.name());
        }
    }
    let (mut total, mut uncompared, mut mismatches) = (0, Vec::new(), String::new());
    for id in module.definitions().filter(|&id| matches!(module.functions[id].body, Some(Ok(_)))) {
        let (function, mut compared, mut reason) = (&module.functions[id], false, String::new());
        let name = &function.symbol.name;
        for arguments in program.search_inputs(id, 1, count) {
            match program.run(id, &arguments).verdict {
                Verdict::Agreed => compared = true,
                Verdict::SetAside(why) => reason = why.to_string(),
                Verdict::Undecided(why) => mismatches += &format!("{name}: {why}\n"),
                Verdict::Mismatch(mismatch) => {
                    let starts = |line: &&str| {
                        line.starts_with("define") && line.contains(&format!("@{name}("))
                    };
                    let lines = text.lines().skip_while(|line| !starts(line)).take(12);
                    let source: Vec<_> = lines.take_while(|&line| line != "}").collect();
                    mismatches +=
                        &format!("{}\nwith {arguments:?}: {mismatch}\n", source.join("\n"));
                    break;
                }
            }
        }
        total += 1;
        uncompared.extend((!compared).then(|| format!("{name}: {reason}")));
    }
    assert!(mismatches.is_empty(), "on {}:\n{mismatches}", target.name());
    (total, uncompared)
}

pub fn emulator_for(target: &Target) -> Emulator {
    Emulator::new(target.family(), target.layout())
}
