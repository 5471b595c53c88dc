//! Atomics, barriers, and the intrinsics for the stack and for variable arguments.

use super::Printer;
use super::body::Locals;
use crate::llvm::check::{WIDEST_LAYOUT, atomic_size};
use crate::llvm::text::keywords::keyword_last;
use crate::llvm::{Inst, Type};
use crate::{Atomic, Effect, Ordering};
use std::fmt::{self, Write};

impl Printer<'_> {
    pub(super) fn effect(&mut self, effect: Effect, inst: &Inst, locals: &Locals) -> fmt::Result {
        match effect {
            Effect::Atomic(atomic, ordering) => self.atomic(atomic, ordering, inst, locals),
            Effect::Fence(ordering) => write!(self.out, "fence {}", ordering.keyword()),
            Effect::Barrier => self.barrier(inst, locals),
            Effect::ReturnAddress => self.marker("returnaddress", inst, locals),
            Effect::Allocate(_) | Effect::Unwound => self.put(effect.mir_name()),
            Effect::StackSave => self.marker("stacksave.p0", inst, locals),
            Effect::StackRestore => self.marker("stackrestore.p0", inst, locals),
            Effect::VaStart => self.marker("va_start.p0", inst, locals),
            Effect::VaCopy => self.marker("va_copy.p0", inst, locals),
        }
    }

    fn atomic(
        &mut self,
        atomic: Atomic,
        ordering: Ordering,
        inst: &Inst,
        locals: &Locals,
    ) -> fmt::Result {
        match atomic {
            Atomic::Load => write!(self.out, "load atomic {}, ", inst.ty)?,
            Atomic::Store => self.put("store atomic ")?,
            Atomic::CompareExchange => self.put("cmpxchg ")?,
            _ => {
                let name = keyword_last(&Atomic::UPDATES, atomic).unwrap_or_default();
                write!(self.out, "atomicrmw {name} ")?;
            }
        }
        if atomic == Atomic::Store {
            self.typed_values(inst.operands.iter().rev(), locals)?;
        } else {
            self.typed_values(&inst.operands, locals)?;
        }
        write!(self.out, " {}", ordering.keyword())?;
        let on_failure = match ordering {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            _ => ordering,
        };
        self.put_if(atomic == Atomic::CompareExchange, format_args!(" {}", on_failure.keyword()))?;
        let ty = inst.operands.get(1).map_or(inst.ty.clone(), |value| locals.type_of(value));
        let align = match self.module.triple {
            Some(_) => atomic_size(self.module, &ty),
            None => WIDEST_LAYOUT.store_size(&ty),
        };
        write!(self.out, ", align {align}")
    }

    fn barrier(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        let has_result = inst.ty != Type::Void;
        let tied = if has_result { "=r,0," } else { "" };
        let inputs = "r,".repeat(inst.operands.len().saturating_sub(has_result.into()));
        write!(self.out, "call {} asm sideeffect \"\", \"{tied}{inputs}~{{memory}}\"(", inst.ty)?;
        self.typed_values(&inst.operands, locals)?;
        self.put(')')
    }
}
