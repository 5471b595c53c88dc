//! Atomic operations in a single thread, barriers, and changes to the stack.

use super::events::EventKind;
use super::execute::Execution;
use super::memory::Place;
use super::scalar::{Scalar, Scalars, State};
use super::{Result, SetAside};
use crate::llvm::{Access, Inst, InstId, Type};
use crate::{Atomic, Bits, Effect, Flags, Op, Ordering, Predicate};
use smallvec::smallvec;

impl Execution<'_, '_, '_> {
    pub fn effect(&mut self, id: InstId, effect: Effect, inst: &Inst) -> Result<Scalars> {
        let mut operands = self.leaves(&inst.operands)?;
        match effect {
            Effect::Atomic(atomic, ordering) => {
                return self.atomic(id, atomic, ordering, inst, &operands);
            }
            Effect::StackSave => return Ok(smallvec![self.alloca(id, &Type::Void, 0, 1)?]),
            Effect::StackRestore => self.restore_stack(&operands[0])?,
            Effect::VaStart => self.start_va_list(&operands[0])?,
            Effect::VaCopy => self.copy_va_list(&operands[0], &operands[1])?,
            Effect::Fence(ordering) => self.note_event(EventKind::Fence(ordering), None, 0)?,
            Effect::Barrier => {}
            Effect::ReturnAddress if operands[0].bits.is_zero() => {
                return Ok(smallvec![Scalar::arbitrary(
                    self.memory.layout.pointer_width,
                    State::Defined
                )]);
            }
            Effect::ReturnAddress => return Err(SetAside::Untrusted("a caller's return address")),
            Effect::Allocate(_) | Effect::Unwound => unreachable!("only MIR has it"),
        }
        operands.truncate(self.frame.plan.slots(id).len());
        Ok(operands)
    }

    /// What `stacksave` gave is an empty alloca, so the later ones are those to free.
    fn restore_stack(&mut self, saved: &Scalar) -> Result<()> {
        let own = &self.allocas[self.frame.allocas..];
        let position = own.iter().rposition(|&object| Some(object) == saved.origin.object());
        let position = position.ok_or(SetAside::Undefined("a stackrestore with no stacksave"))?;
        self.free_allocas(self.frame.allocas + position + 1);
        Ok(())
    }

    fn atomic(
        &mut self,
        id: InstId,
        atomic: Atomic,
        ordering: Ordering,
        inst: &Inst,
        operands: &[Scalar],
    ) -> Result<Scalars> {
        let ty = inst.operands.get(1).map_or_else(|| inst.ty.clone(), |value| self.type_of(value));
        let size = self.memory.layout.store_size(&ty);
        let place =
            self.access(&inst.operands[0], &ty, Access { align: Some(size), volatile: false })?;
        let is_plain = matches!(atomic, Atomic::Load | Atomic::Store);
        if !is_plain || size > u64::from(self.memory.layout.pointer_width / 8) {
            self.memory.note_exclusive(place, size);
        }
        self.memory.is_in_event = true;
        let mut kind = EventKind::Atomic(atomic, ordering);
        if atomic == Atomic::Store {
            self.store_leaf(place, &operands[1..])?;
            return self.note_event(kind, Some(place), size).map(|()| Scalars::new());
        }
        let mut results = self.load_leaf(id, place, &ty)?;
        match (atomic, &results[..], operands) {
            (Atomic::Load, ..) => {}
            (Atomic::CompareExchange, [old], [_, expected, new]) => {
                let stored = self.compare_exchange(place, [old.clone(), expected.clone()], new)?;
                if stored.bits.is_zero() {
                    kind = EventKind::Atomic(Atomic::Load, ordering.on_failure());
                }
                results.push(stored);
            }
            _ => {
                let lanes = results.iter().zip(&operands[1..]);
                let new = lanes.map(|(old, operand)| {
                    self.update(atomic, [old.clone(), operand.clone()], ty.lane())
                });
                let new = new.collect::<Result<Scalars>>()?;
                self.store_leaf(place, &new)?;
            }
        }
        self.note_event(kind, Some(place), size)?;
        Ok(results)
    }

    fn compare_exchange(
        &mut self,
        place: Place,
        compared: [Scalar; 2],
        new: &Scalar,
    ) -> Result<Scalar> {
        let equal = self
            .apply(Op::ICmp(Predicate::Eq), Flags::empty(), &compared, &Type::BOOL)?
            .swap_remove(0);
        if equal.require("a cmpxchg", "a cmpxchg on poison")?.is_one() {
            self.memory.store(place, new)?;
        } else if self.memory.is_constant(place.object) {
            return Err(SetAside::Undefined("a cmpxchg on a constant"));
        }
        Ok(equal)
    }

    /// What an `atomicrmw` stores, from the old value and its operand.
    fn update(&mut self, atomic: Atomic, operands: [Scalar; 2], ty: &Type) -> Result<Scalar> {
        let ones = Bits::ones(operands[0].width()).into();
        let mut apply = |op, operands: &[Scalar]| {
            Ok(self.apply(op, Flags::empty(), operands, ty)?.swap_remove(0))
        };
        match atomic {
            Atomic::Update(op) => apply(op, &operands),
            Atomic::Nand => {
                apply(Op::And, &operands).and_then(|both| apply(Op::Xor, &[both, ones]))
            }
            _ => Ok(operands[1].clone()),
        }
    }
}
