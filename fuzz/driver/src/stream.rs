//! Compiles each function of a file of IR as soon as it is read, while it is still in the processor's
//! cache. Little of the module is then in memory at a time.

use crate::case::Unit;
use crate::{Case, Emitted, Format, InputError, Source};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, NoObserver, Options, Target};
use lockstep_ir::llvm::{self, FuncId, Module};
use std::sync::OnceLock;

/// What [`Case::emit`] gives for all of a file that is not MIR, in a `format` that is not either.
/// `source` has its name and its text, and gets its module, with empty bodies.
pub fn emit_while_reading(
    source: &mut Source,
    requested: Option<&'static Target>,
    (rules, options): (&RuleSet, &Options),
    format: Format,
) -> Result<Emitted, InputError> {
    let compiler = OnceLock::new();
    let compile = |module: &Module, id: FuncId| {
        let new = |target| Compiler::new(target, rules, options.clone());
        let chosen = || crate::source::sole_target(&source.name, module, requested).ok();
        let compiler = compiler.get_or_init(|| chosen().map(new)).as_ref()?;
        let (case, unit) =
            (Case::new(module, compiler.target(), rules, options), Unit::of(module, id));
        Some(case.compile(compiler, &unit, &mut NoObserver, |it| compiler.finish(&it)))
    };
    let parsed = llvm::parse_each(&source.text, compile);
    let (module, compiled) =
        parsed.map_err(|it| InputError::at(&source.name, &source.text, &it))?;
    source.complete(module)?;
    let case = Case::new(&source.module, source.sole_target(requested)?, rules, options);
    Ok(case.join(compiled.into_iter().flatten(), |code| case.link(format, &code)))
}
