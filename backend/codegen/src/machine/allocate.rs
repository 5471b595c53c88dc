//! Runs regalloc2 on a [`Program`]: the backtracking allocator at `-O2`, the fast one at `-O0`.

use super::emitter::Description;
use super::program::{Program, physical};
use crate::{Error, Fault, FaultKind, Level, Options};
use regalloc2::checker::Checker;
use regalloc2::{Algorithm, Ctx, MachineEnv, OperandConstraint, Output, PRegSet, RegallocOptions};
use std::cell::RefCell;

/// Enough for the instruction with the most registers, and one to break a cycle of moves.
const FEWEST_REGISTERS: u8 = 5;

thread_local! {
    /// The allocator's buffers, which cost more to make than a small function does to allocate.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

/// Lends the allocation to `apply`.
pub(super) fn allocate<T>(
    program: &Program,
    target: &Description,
    options: &Options,
    apply: impl FnOnce(&Output) -> Result<T, Error>,
) -> Result<T, Error> {
    let environment = environment(program, target, options);
    let algorithm = if options.level == Level::O0 { Algorithm::Fastalloc } else { Algorithm::Ion };
    let settings = RegallocOptions { verbose_log: false, validate_ssa: options.check, algorithm };
    // Taken out, so that a failure leaves no half-used state behind.
    let mut context = CONTEXT.take();
    let output = regalloc2::run_with_ctx(program, &environment, &settings, &mut context)
        .map_err(|error| Fault::new(FaultKind::Crash, "allocate", error.to_string()))?;
    if options.check {
        let mut checker = Checker::new(program, &environment);
        checker.prepare(output);
        let wrong = |errors| Fault::new(FaultKind::InvalidMir, "allocate", format!("{errors:?}"));
        checker.run().map_err(wrong)?;
    }
    let result = apply(output);
    CONTEXT.set(context);
    result
}

/// A limit is shared between both kinds of register. Those that the calling convention demands in
/// this function come on top.
fn environment(program: &Program, target: &Description, options: &Options) -> MachineEnv {
    let limit = usize::from(options.registers.unwrap_or(u8::MAX).max(FEWEST_REGISTERS));
    // The fast allocator takes every register in turn, and each of these would need saving.
    let kept = if options.level == Level::O0 { 0 } else { target.preserved.len().min(limit / 2) };
    let first = |all: &[u8], count| all.iter().take(count).map(|&it| physical(it)).collect();
    let mut temporaries: PRegSet = first(target.temporaries, limit - kept);
    for operand in &program.operands {
        if let OperandConstraint::FixedReg(register) = operand.constraint() {
            temporaries.add(register);
        }
    }
    let mut preserved: PRegSet = first(target.preserved, kept);
    if program.reserves_link {
        preserved.remove(physical(target.link));
    }
    let none = PRegSet::empty();
    MachineEnv {
        preferred_regs_by_class: [temporaries, none, none],
        non_preferred_regs_by_class: [preserved, none, none],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}
