//! The registers that a function may use, and what for.

use super::lives::Lives;
use crate::Options;
use crate::machine::emitter::Description;
use crate::machine::program::Program;
use crate::machine::registers::{Mask, bit, is_float, mask, members, number};
use lockstep_ir::Unsupported;

/// Enough for the row with the most registers, and some to keep values in.
const FEWEST_REGISTERS: usize = 5;

/// Those of one bank.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    /// They cost nothing to use.
    pub free: Mask,
    /// Each must be saved by a function that writes it.
    pub preserved: Mask,
    /// No value keeps one for life, so that any item can have its operands reloaded.
    pub spare: Mask,
}

pub(super) struct Pools(pub [Pool; 2]);

impl Pools {
    /// The user's limit holds for each bank, and is shared between the temporary and the preserved.
    pub fn new(
        program: &Program,
        lives: &Lives,
        target: &Description,
        options: &Options,
    ) -> Result<Pools, Unsupported> {
        let fewest = FEWEST_REGISTERS.max(program.most_atomic_operands + 1);
        let limit = usize::from(options.registers.unwrap_or(u8::MAX)).max(fewest);
        let constants = program.constant_arguments.iter().map(|(_, word)| word.values[0] as u8);
        let (named, withheld) = (lives.named | mask(constants), mask(program.withheld(target)));
        refuse_reserved_arguments(program, named)?;
        let pool = |bank: usize| {
            let allowed =
                |all: &'static [u8]| all.iter().copied().filter(|&it| bit(it) & withheld == 0);
            let own = target.banks()[bank];
            let (first, second) =
                (allowed(own.temporaries).count(), allowed(own.preserved).count());
            if first + second < fewest {
                return Err(Unsupported::new("reserving so many registers"));
            }
            let kept = (limit / 2).max(fewest.saturating_sub(first)).min(second);
            let mut free = mask(allowed(own.temporaries).take(limit - kept));
            let (preserved, mut spare) = (mask(allowed(own.preserved).take(kept)), 0);
            for _ in 0..lives.most_operands[bank] {
                let choices = [free & !named, free, preserved].map(|it| it & !spare);
                spare |= choices.into_iter().flat_map(members).next().map_or(0, |it| 1 << it);
            }
            if program.calls {
                free |= preserved & bit(target.link);
            }
            Ok(Pool { free: free & !spare, preserved: preserved & !free & !spare, spare })
        };
        Ok(Pools([pool(0)?, pool(1)?]))
    }
}

fn refuse_reserved_arguments(program: &Program, named: Mask) -> Result<(), Unsupported> {
    let is_reserved = |&it: &u8| !is_float(it) && program.requests.reserved >> it & 1 != 0;
    members(named).map(number).find(is_reserved).map_or(Ok(()), |register| {
        Err(Unsupported::new(format!("+reserve-x{register} where a call needs that register")))
    })
}
