//! Lowers what is left of the effects: atomic accesses, fences, barriers and a moving stack pointer.

use super::{Lowering, unselected};
use crate::Fault;
use crate::machine::emitter::AtomicAccess;
use crate::machine::implicit;
use crate::machine::program::Action;
use lockstep_ir::mir::InstData;
use lockstep_ir::{Atomic, Effect};
use regalloc2::Operand;
use smallvec::SmallVec;

impl Lowering<'_> {
    pub(super) fn effect(&mut self, effect: Effect, data: &InstData) -> Result<(), Fault> {
        let action = match (effect, data.access) {
            (Effect::Barrier, _) => {
                for (&result, operand) in data.defs.iter().zip(data.uses()) {
                    self.registers[result] = Some(self.value(operand));
                }
                return Ok(());
            }
            (
                Effect::Atomic(
                    kind @ (Atomic::Load | Atomic::Store | Atomic::CompareExchange),
                    ordering,
                ),
                Some(access),
            ) => Action::Atomic(AtomicAccess { kind, ordering, bytes: access.bytes }),
            (Effect::Fence(ordering), _) => Action::Fence(ordering),
            (Effect::Allocate(power), _) => Action::Allocate(1 << power),
            (Effect::StackSave, _) => Action::StackSave,
            (Effect::StackRestore, _) => Action::StackRestore,
            _ => return Err(unselected(data.opcode)),
        };
        // A sequence may write its result before it has read its operands.
        let mut operands: SmallVec<[Operand; 4]> =
            data.defs.iter().map(|&reg| Operand::reg_def_at_start(self.register(reg))).collect();
        operands.extend(data.uses().map(|reg| Operand::reg_use(self.value(reg))));
        self.program.is_dynamic |= matches!(action, Action::Allocate(_));
        self.program.push(action, &operands);
        if implicit::overwrites(data) {
            self.implicit = None;
        }
        Ok(())
    }
}
