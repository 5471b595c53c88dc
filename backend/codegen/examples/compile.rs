//! Compiles a function for each target and prints its assembly.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, NoObserver, Options, Target};
use lockstep_ir::llvm;

const TEXT: &str = "
define i32 @average(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %half = sdiv i32 %sum, 2
  ret i32 %half
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = llvm::parse(TEXT).map_err(|error| error.render("average.ll", TEXT))?;
    for target in Target::all() {
        let compiler = Compiler::new(target, RuleSet::builtin(), Options::default());
        let compile = |function| compiler.compile(&module, function, &mut NoObserver);
        let code = module.definitions().map(compile).collect::<Result<Vec<_>, _>>()?;
        // `Compiler::object` gives the same as an ELF file.
        println!("{}", compiler.assembly(&module, &code)?);
    }
    Ok(())
}
