//! The code generator's own steps, and whole pairs of functions taken as one step.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{
    Compiler, Error, Level, NoObserver, Options, Passes, Rewrite, Step, Target,
};
use lockstep_ir::llvm;
use lockstep_ir::mir::{Function, Operand, Position, Reg, Use};
use lockstep_verifier::{Cache, Config, Report, Validator, Verdict};
use std::collections::HashMap;
use std::fmt::Write;

/// Validates the compilation of each supported function.
fn report(text: &str, compiler: &Compiler<'_>, config: &Config, cache: &Cache) -> Report {
    let (module, mut validator) = (llvm::parse(text).unwrap(), Validator::new(config, cache));
    for id in module.definitions() {
        match compiler.translate(&module, id, &mut validator) {
            Err(Error::Unsupported(_)) => {}
            function => {
                compiler.run_passes(&mut function.unwrap(), Passes::All, &mut validator).unwrap()
            }
        }
    }
    validator.take_report()
}

fn compiler(target: &str) -> Compiler<'static> {
    Compiler::new(Target::named(target).unwrap(), RuleSet::builtin(), Options::default())
}

#[track_caller]
fn assert_all_proved(report: &Report) {
    let refutations = report.refutations.iter().map(ToString::to_string);
    let rest: Vec<_> =
        refutations.chain(report.undecided.iter().map(ToString::to_string)).collect();
    assert!(rest.is_empty(), "{}", rest.join("\n\n"));
    assert!(report.counts.proved > 0);
}

#[test]
fn every_step_of_every_case_is_proved() {
    let (config, cache, mut all) = (Config::default(), Cache::in_memory(), Report::default());
    for (_, text) in crate::corpus("cases") {
        for (target, level) in
            Target::all().into_iter().flat_map(|t| [(t, Level::O0), (t, Level::O2)])
        {
            let mut options = Options::default();
            options.level = level;
            all +=
                report(&text, &Compiler::new(target, RuleSet::builtin(), options), &config, &cache);
        }
    }
    assert_all_proved(&all);
}

#[test]
fn wide_arithmetic_is_proved_as_it_is_lowered() {
    let mut text = String::new();
    for width in [33, 64, 96, 128, 200, 256] {
        let ty = format!("i{width}");
        let operations = [
            format!("mul {ty} %a, %b"),
            format!("sub {ty} %a, %b"),
            format!("sdiv {ty} %a, 1000003"),
            format!("urem {ty} %a, 7"),
            format!("ashr {ty} %a, %b"),
            format!("call {ty} @llvm.fshl.{ty}({ty} %a, {ty} %b, {ty} %b)"),
            format!("call {ty} @llvm.ctpop.{ty}({ty} %a)"),
        ];
        for (index, operation) in operations.iter().enumerate() {
            let head = format!("define {ty} @f{width}.{index}({ty} %a, {ty} %b)");
            writeln!(text, "{head} {{\n%r = {operation}\nret {ty} %r\n}}").unwrap();
        }
    }
    let (config, cache) = (Config::default(), Cache::in_memory());
    for target in ["aarch64", "mips"] {
        assert_all_proved(&report(&text, &compiler(target), &config, &cache));
    }
}

#[test]
fn a_switch_of_thousands_of_cases_is_proved() {
    let mut text = String::from("define i32 @f(i32 %x) {\nentry:\nswitch i32 %x, label %join [\n");
    for case in 0..2000u32 {
        let key = if case < 1500 { 3 * case / 2 } else { case.wrapping_mul(0x9e37_79b9) };
        writeln!(text, "i32 {key}, label %b{}", case % 2).unwrap();
    }
    text += "]\nb0:\nbr label %join\nb1:\nret i32 %x\njoin:\n";
    text += "%r = phi i32 [1, %entry], [2, %b0]\nret i32 %r\n}\n";
    assert_all_proved(&report(&text, &compiler("mips"), &Config::default(), &Cache::in_memory()));
}

#[test]
fn dumped_queries_are_scripts_that_z3_finds_unsatisfiable() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config { dump_smt: Some(folder.path().join("queries")), ..Config::default() };
    let text =
        "define i64 @f(i64 %a, i64 %b) {\n%s = add i64 %a, %b\n%r = shl i64 %s, %b\nret i64 %r\n}";
    assert_all_proved(&report(text, &compiler("mips"), &config, &Cache::in_memory()));
    let files: Vec<_> = config.dump_smt.unwrap().read_dir().unwrap().collect();
    assert!(files.len() >= 2);
    for file in files {
        // Debian's Z3 is another version than ours, and so a second opinion.
        let answer = std::process::Command::new("z3").arg(file.unwrap().path()).output();
        assert_eq!(answer.expect("ci/setup installs z3").stdout, b"unsat\n");
    }
}

/// Validates the step that replaces all of the straight-line `old` with all of `new`.
pub fn replace_body(mut old: Function, new: &Function, validator: &mut Validator<'_>) -> Verdict {
    let (before, after): (Vec<_>, Vec<_>) = (old.all_insts().collect(), new.all_insts().collect());
    let ([entry, erased @ .., exit], [new_entry, body @ .., new_exit]) = (&before[..], &after[..])
    else {
        panic!("a function has an entry and a return");
    };
    let mut regs: HashMap<Reg, Reg> =
        new[*new_entry].defs.iter().copied().zip(old[*entry].defs.clone()).collect();
    let mut created = Vec::new();
    for &inst in body {
        let mut data = new[inst].clone();
        for operand in &mut data.operands {
            *operand = operand.as_reg().map_or(operand.clone(), |reg| Operand::Reg(regs[&reg]));
        }
        data.defs
            .iter_mut()
            .for_each(|reg| *reg = *regs.entry(*reg).or_insert(old.new_reg(new.ty(*reg))));
        created.push(old.insert(Position::Before(*exit), data));
    }
    let mut rewrites = Vec::new();
    for (operand, result) in (0..).zip(new[*new_exit].uses()) {
        let site = Use { inst: *exit, operand };
        rewrites.push(Rewrite { site, old: old[*exit].reg(operand as usize) });
        old.set_use(site, regs[&result]);
    }
    erased.iter().for_each(|&inst| old.retire(inst));
    let (function, created, rewrites, first_new_block) =
        (&old, &created, &rewrites, old.block_capacity());
    let (pass, rule, read, facts) = ("test", "replace", &[], &[]);
    validator.validate(&Step {
        pass,
        rule,
        function,
        created,
        erased,
        rewrites,
        read,
        facts,
        first_new_block,
    })
}

#[test]
fn each_arithmetic_pair_gets_its_verdict() {
    let (config, cache, compiler) = (Config::default(), Cache::in_memory(), compiler("aarch64"));
    for (path, text) in crate::corpus("arithmetic") {
        let module = llvm::parse(&text).unwrap();
        let mut pair = module
            .definitions()
            .map(|id| compiler.translate(&module, id, &mut NoObserver).unwrap());
        let (old, new) = (pair.next().unwrap(), pair.next().unwrap());
        let found = match replace_body(old, &new, &mut Validator::new(&config, &cache)) {
            Verdict::Proved => "proved".into(),
            Verdict::Refuted(_) => "refuted".into(),
            Verdict::Undecided(reason) => reason,
        };
        assert!(text.contains(&format!("; expect: {found}\n")), "{}: {found}", path.display());
    }
}
