//! The legalizer alone, on a target whose legality depends on an instruction's surroundings.

use crate::legality::{Action, Clause, clause, fits};
use crate::rules::RuleSet;
use crate::{Compiler, Error, NoObserver, Options, Passes, Target};
use lockstep_ir::{llvm, mir};

static DIVIDES_BY_CONSTANTS: &[Clause] = &[
    clause(
        "udiv",
        |query| query.fits() && query.function.constant(query.data.reg(1)).is_some(),
        Action::Legal,
    ),
    clause("udiv", fits, Action::Custom),
    clause("and", fits, Action::Legal),
];

fn legalize(divisor: &str) -> Result<mir::Function, Error> {
    let text = format!(
        "define i32 @f(i32 %x, i32 %y) {{
           %narrow = trunc i32 {divisor} to i5
           %divisor = zext i5 %narrow to i32
           %r = udiv i32 %x, %divisor
           ret i32 %r
         }}"
    );
    let module = llvm::parse(&text).unwrap();
    let target = Box::leak(Box::new(Target::with_clauses(DIVIDES_BY_CONSTANTS)));
    let compiler =
        Compiler::new(target, RuleSet::builtin(), Options { check: true, ..Options::default() });
    let mut function =
        compiler.translate(&module, module.function_named("f").unwrap(), &mut NoObserver)?;
    compiler.run_passes(&mut function, Passes::Only("legalize"), &mut NoObserver)?;
    Ok(function)
}

#[test]
fn a_division_becomes_legal_once_the_artifacts_before_it_fold() {
    let function = legalize("7").unwrap();
    let opcodes: Vec<&str> =
        function.all_insts().map(|inst| function[inst].opcode.name()).collect();
    assert_eq!(opcodes, ["ENTRY", "G_CONSTANT", "G_UDIV", "RET"]);
}

#[test]
fn a_round_with_no_progress_shows_the_instruction() {
    let message = legalize("%y").unwrap_err().to_string();
    assert!(message.contains("cannot legalize") && message.contains("G_UDIV"), "{message}");
}
