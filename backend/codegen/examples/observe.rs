//! Prints each step that compiles a function: its pass, its rule, and what it erased and created.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Observer, Options, Step, Target};
use lockstep_ir::llvm;

const TEXT: &str = "
define i64 @triple(i64 %x) {
  %twice = mul i64 2, %x
  %sum = add i64 %twice, %x
  ret i64 %sum
}";

struct Printer;

impl Observer for Printer {
    fn step(&mut self, step: &Step<'_>) {
        println!("{}: {}", step.pass, step.rule);
        for (mark, insts) in [('-', step.erased), ('+', step.created)] {
            for &inst in insts {
                println!("  {mark} {}", step.function.display(&step.function[inst]));
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = llvm::parse(TEXT).map_err(|error| error.render("triple.ll", TEXT))?;
    let target = Target::named("mipsel").ok_or("there is no such target")?;
    let compiler = Compiler::new(target, RuleSet::builtin(), Options::default());
    for function in module.definitions() {
        compiler.compile(&module, function, &mut Printer)?;
    }
    Ok(())
}
