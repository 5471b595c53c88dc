//! Runs regalloc2 on a [`Program`]: the backtracking allocator at `-O2`, the fast one at `-O0`.

use super::emitter::Description;
use super::program::Program;
use super::registers::{is_float, number, physical};
use super::{audit, moves};
use crate::{Error, Fault, FaultKind, Level, Options};
use lockstep_ir::Unsupported;
use regalloc2::{Algorithm, Ctx, MachineEnv, OperandConstraint, Output, PRegSet, RegallocOptions};
use std::cell::RefCell;

/// Enough for the row with the most registers, and one to break a cycle of moves.
const FEWEST_REGISTERS: usize = 5;
/// In a longer block, as a wide vector's arithmetic can make, backtracking outgrows the input.
const LONGEST_BLOCK: usize = 1 << 16;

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
    let environment = environment(program, target, options)?;
    let is_huge = program.blocks.iter().any(|block| block.items.len() > LONGEST_BLOCK);
    // The fast allocator would put moves between an invoke and the end of its block.
    let invokes = program.blocks.iter().any(|block| block.handlers.is_some());
    let is_fast = (options.level == Level::O0 || is_huge) && !invokes;
    let algorithm = if is_fast { Algorithm::Fastalloc } else { Algorithm::Ion };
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
fn environment(
    program: &Program,
    target: &Description,
    options: &Options,
) -> Result<MachineEnv, Unsupported> {
    let fewest = FEWEST_REGISTERS.max(program.most_atomic_operands + 1);
    let limit = usize::from(options.registers.unwrap_or(u8::MAX)).max(fewest);
    let withheld: PRegSet = program.withheld(target).map(physical).collect();
    let (mut temporaries, mut preserved) = ([PRegSet::empty(); 3], [PRegSet::empty(); 3]);
    for (class, bank) in target.banks().into_iter().enumerate() {
        let free = |all: &'static [u8]| {
            all.iter().map(|&it| physical(it)).filter(|&it| !withheld.contains(it))
        };
        let (first, second) = (free(bank.temporaries).count(), free(bank.preserved).count());
        if first + second < fewest {
            return Err(Unsupported::new("reserving so many registers"));
        }
        // The fast allocator takes every register in turn, and each of these would need saving.
        let wanted = if options.level == Level::O0 { 0 } else { limit / 2 };
        let kept = wanted.max(fewest.saturating_sub(first)).min(second);
        temporaries[class] = free(bank.temporaries).take(limit - kept).collect();
        preserved[class] = free(bank.preserved).take(kept).collect();
    }
    if program.requests.reserved != 0 {
        refuse_reserved_arguments(program)?;
    }
    for operand in program.operands.iter().filter(|_| options.registers.is_some()) {
        if let OperandConstraint::FixedReg(register) = operand.constraint() {
            temporaries[register.class() as usize].add(register);
        }
    }
    Ok(MachineEnv {
        preferred_regs_by_class: temporaries,
        non_preferred_regs_by_class: preserved,
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    })
}

fn refuse_reserved_arguments(program: &Program) -> Result<(), Unsupported> {
    let fixed = program.operands.iter().filter_map(|operand| match operand.constraint() {
        OperandConstraint::FixedReg(register) => Some(number(register)),
        _ => None,
    });
    let constants = program.constant_arguments.iter().map(|(_, word)| word.values[0] as u8);
    let is_reserved = |&it: &u8| !is_float(it) && program.requests.reserved >> it & 1 != 0;
    fixed.chain(constants).find(is_reserved).map_or(Ok(()), |register| {
        Err(Unsupported::new(format!("+reserve-x{register} where a call needs that register")))
    })
}
