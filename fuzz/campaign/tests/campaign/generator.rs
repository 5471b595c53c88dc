//! Any bytes give a valid program with no undefined behaviour, and near bytes a near program.

use lockstep_campaign::generator::{Features, Generator, seeded_bytes};
use lockstep_campaign::libfuzzer;
use lockstep_codegen::Options;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::{Case, Inputs, Oracles};
use lockstep_ir::llvm;
use std::process::Command;

fn generator() -> Generator<'static> {
    Generator::new(RuleSet::builtin(), None, None, Options::default())
}

/// Seeded bytes, and what libFuzzer likes to try: short inputs, and runs of one byte.
fn inputs(seeded: u64) -> impl Iterator<Item = Vec<u8>> {
    let short =
        (0..100).map(|length| seeded_bytes(2, length).into_iter().take(length as usize).collect());
    let runs = (0..=u8::MAX).step_by(5).map(|byte| vec![byte; 200]);
    (0..seeded).map(|index| seeded_bytes(1, index)).chain(short).chain(runs)
}

#[test]
fn programs_are_well_formed_and_read_back() {
    let generator = generator();
    for bytes in inputs(3000) {
        let module = generator.generate(&bytes).module;
        let text = module.to_string();
        llvm::check(&module).unwrap_or_else(|fault| panic!("{fault}\n{text}"));
        llvm::parse(&text).unwrap_or_else(|refusal| panic!("{}", refusal.render("program", &text)));
        libfuzzer::parse_ir(text.as_bytes()).unwrap();
    }
}

#[test]
fn llvm_accepts_the_programs() {
    let (generator, folder) = (generator(), tempfile::tempdir().unwrap());
    let mut link = Command::new("llvm-link-22");
    link.arg("-o").arg(folder.path().join("all.bc"));
    for (index, bytes) in inputs(1000).enumerate() {
        let path = folder.path().join(format!("{index}.ll"));
        let mut module = generator.generate(&bytes).module;
        // One process reads them all, so their symbols must differ.
        let functions = module.functions.values_mut().map(|function| &mut function.symbol);
        let variables = module.variables.values_mut().map(|variable| &mut variable.symbol);
        for symbol in functions.chain(variables) {
            symbol.name = format!("{}.{index}", symbol.name).into();
        }
        std::fs::write(&path, module.to_string()).unwrap();
        link.arg(path);
    }
    let output = link.output().expect("ci/setup installs llvm-link-22");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn hardly_a_run_is_set_aside() {
    let (generator, mut set_aside) = (generator(), 0);
    for bytes in inputs(1500) {
        let program = generator.generate(&bytes);
        let case = Case::new(&program.module, program.target, generator.rules(), &program.options);
        let oracles =
            Oracles::emulation(Inputs { seed: program.input_seed, count: 8, search: false });
        let report = oracles.check(&case);
        // Unicorn's MIPS narrows some NaNs wrongly.
        set_aside += report.runs.set_aside;
        assert!(
            report.runs.total > 0 && report.runs.mismatched == 0 && set_aside <= 24,
            "{report:#?}\n{}",
            program.module
        );
    }
}

#[test]
fn a_change_to_the_last_statement_keeps_the_first() {
    let generator = generator();
    let first_instruction = |bytes: &[u8]| {
        let module = generator.generate(bytes).module;
        let id = module.function_named("enclosed").or(module.function_named("f")).unwrap();
        let body = module.functions[id].body.clone().unwrap().unwrap();
        body.insts.values().next().cloned()
    };
    let kept = (0..200).map(|index| seeded_bytes(3, index)).filter(|bytes| {
        let mut changed = bytes.clone();
        changed.insert(bytes.len() - 20, 7);
        first_instruction(bytes) == first_instruction(&changed)
    });
    assert!(kept.count() >= 190);
}

#[test]
fn programs_make_requests_and_only_an_llc_gets_those_that_our_backend_refuses() {
    let all = |generator: &Generator<'_>| {
        String::from_iter(inputs(2000).map(|it| generator.generate(&it).module.to_string()))
    };
    let mut generator = generator();
    let ours = all(&generator);
    for word in ["tail call", "fastcc", "atomicrmw", "sspstrong", "target-cpu", "+strict-align"] {
        assert!(ours.contains(word), "{word}");
    }
    generator.features |= Features::BEYOND_BACKEND;
    let llcs = all(&generator);
    for word in ["tailcc", "preserve_mostcc", "+lse"] {
        assert!(llcs.contains(word) && !ours.contains(word), "{word}");
    }
}
