//! Runs regalloc2 on a [`Program`]: the backtracking allocator at `-O2`, the fast one at `-O0`.

use super::emitter::Description;
use super::program::Program;
use super::registers::physical;
use super::{audit, moves};
use crate::{Error, Fault, FaultKind, Level, Options};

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
    regalloc2::run_with_ctx(program, &environment, &settings, &mut context)
        .map_err(|error| Fault::new(FaultKind::Crash, "allocate", error.to_string()))?;
    let output = &mut context.output;
    if options.level == Level::O2 {
        moves::remove_needless(program, output);
    }
    if options.check {
        let wrong = |message: String| Fault::new(FaultKind::InvalidMir, "allocate", message);
        audit::check(program, output).map_err(wrong)?;
    }
    let result = apply(output);
    CONTEXT.set(context);
    result
}

/// A limit holds for each bank, and is shared between the temporary and the preserved. Those that
/// the calling convention demands in this function come on top.
fn environment(program: &Program, target: &Description, options: &Options) -> MachineEnv {
    let limit = usize::from(options.registers.unwrap_or(u8::MAX).max(FEWEST_REGISTERS));
    let (mut temporaries, mut preserved) = ([PRegSet::empty(); 3], [PRegSet::empty(); 3]);
    for (class, bank) in target.banks().into_iter().enumerate() {
        // The fast allocator takes every register in turn, and each of these would need saving.
        let kept = if options.level == Level::O0 { 0 } else { bank.preserved.len().min(limit / 2) };
        let first = |all: &[u8], count| all.iter().take(count).map(|&it| physical(it)).collect();
        temporaries[class] = first(bank.temporaries, limit - kept);
        preserved[class] = first(bank.preserved, kept);
    }
    for operand in program.operands.iter().filter(|_| options.registers.is_some()) {
        if let OperandConstraint::FixedReg(register) = operand.constraint() {
            temporaries[register.class() as usize].add(register);
        }
    }
    program.reserved(target).for_each(|register| preserved[0].remove(physical(register)));
    MachineEnv {
        preferred_regs_by_class: temporaries,
        non_preferred_regs_by_class: preserved,
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}
