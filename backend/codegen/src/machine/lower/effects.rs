//! Lowers what is left of the effects: atomic accesses, fences, barriers and a moving stack pointer.

use super::{Lowering, unselected};
use crate::Fault;
use crate::machine::emitter::AtomicAccess;
use crate::machine::implicit;
use crate::machine::operand::{Demand, Operand};
use crate::machine::program::Action;
use lockstep_ir::mir::InstData;
use lockstep_ir::{Atomic, Effect};
use smallvec::SmallVec;

impl Lowering<'_> {
    /// Whether an atomic access, which may come from a file, has one register for each word.
    fn is_in_registers(&self, kind: Atomic, bytes: u32, data: &InstData) -> bool {
        let words = (8 * bytes).div_ceil(self.program.widths[0]) as usize;
        let values = if kind == Atomic::CompareExchange { 3 } else { 1 };
        data.defs.len() + data.operands.len() == 1 + values * words && (words == 1 || bytes == 16)
    }

    pub(super) fn effect(&mut self, effect: Effect, data: &InstData) -> Result<(), Fault> {
        let action = match (effect, data.access) {
            (Effect::Barrier, _) => {
                for (&result, operand) in data.defs.iter().zip(data.uses()) {
                    self.alias(result, operand);
                }
                return Ok(());
            }
            (
                Effect::Atomic(
                    kind @ (Atomic::Load | Atomic::Store | Atomic::CompareExchange),
                    ordering,
                ),
                Some(access),
            ) if self.is_in_registers(kind, access.bytes, data) => {
                Action::Atomic(AtomicAccess { kind, ordering, bytes: access.bytes })
            }
            (Effect::ReturnAddress, _) => {
                self.return_address(data.defs[0]);
                return Ok(());
            }
            (Effect::Fence(ordering), _) => Action::Fence(ordering),
            (Effect::Allocate(power), _) => Action::Allocate(1 << power),
            (Effect::StackSave, _) => Action::StackSave,
            (Effect::StackRestore, _) => Action::StackRestore,
            _ => return Err(unselected(data.opcode)),
        };
        // A sequence may write its result before it has read its operands.
        let mut operands: SmallVec<[Operand; 4]> =
            data.defs.iter().map(|&reg| Demand::EarlyDef.of(self.register(reg))).collect();
        operands.extend(data.uses().map(|reg| Demand::Use.of(self.value(reg))));
        let allocates = matches!(action, Action::Allocate(_));
        self.program.is_dynamic |= allocates;
        self.program.most_atomic_operands = self.program.most_atomic_operands.max(operands.len());
        self.program.push(action, &operands);
        // No implicit value crosses a branch, and probes are a loop.
        if implicit::overwrites(data) || allocates && self.program.requests.probe_interval.is_some()
        {
            self.implicit = None;
        }
        Ok(())
    }
}
