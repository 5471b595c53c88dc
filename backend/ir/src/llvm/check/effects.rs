//! The types and orderings of atomics, barriers and the other effects.

use super::typing::{is_pair, misfit};
use super::{Checked, WIDEST_LAYOUT, require};
use crate::llvm::text::keywords::keyword_last;
use crate::llvm::{Module, Signature, Type};
use crate::{Atomic, Effect, Ordering};

/// The bytes of an atomic access, which is also its alignment. A module that names no target may be
/// for one with small pointers.
pub(crate) fn atomic_size(module: &Module, ty: &Type) -> u64 {
    let has_wide_pointers =
        module.triple.as_ref().is_some_and(|triple| !triple.starts_with("mips"));
    if *ty == Type::Ptr && !has_wide_pointers { 4 } else { WIDEST_LAYOUT.store_size(ty) }
}

/// `function` is the signature of the function that has it.
pub(super) fn effect(
    effect: Effect,
    operands: &[Type],
    result: &Type,
    function: &Signature,
) -> Checked {
    use Type::{Int, Ptr, Void};
    let (name, fits) = match effect {
        Effect::Atomic(atomic, ordering) => {
            return atomic_access(atomic, ordering, operands, result);
        }
        Effect::Fence(ordering) => {
            require!(ordering != Ordering::Relaxed, "a fence must acquire or release");
            ("fence", operands.is_empty() && *result == Void)
        }
        Effect::Barrier => {
            let are_scalars = operands.iter().all(|ty| matches!(ty, Int(_) | Ptr));
            ("asm", are_scalars && (*result == Void || operands.first() == Some(result)))
        }
        Effect::Allocate(_) | Effect::Unwound => {
            return Err(format!("{} exists only in MIR", effect.mir_name()));
        }
        Effect::StackSave => ("stacksave", operands.is_empty() && *result == Ptr),
        Effect::ReturnAddress => ("returnaddress", operands == [Int(32)] && *result == Ptr),
        Effect::StackRestore => ("stackrestore", operands == [Ptr] && *result == Void),
        Effect::VaStart => {
            require!(function.fixed.is_some(), "va_start belongs in a variadic function");
            ("va_start", operands == [Ptr] && *result == Void)
        }
        Effect::VaCopy => ("va_copy", operands == [Ptr, Ptr] && *result == Void),
    };
    if fits { Ok(()) } else { Err(misfit(name, operands, result)) }
}

fn atomic_access(atomic: Atomic, ordering: Ordering, operands: &[Type], result: &Type) -> Checked {
    use Type::{Float, Int, Ptr};
    let forbidden = match atomic {
        Atomic::Load => ordering.releases(),
        Atomic::Store => ordering.acquires(),
        _ => false,
    };
    require!(
        !forbidden || ordering == Ordering::Sequential,
        "this access cannot be {}",
        ordering.keyword()
    );
    let fits = match (atomic, operands) {
        (Atomic::Load, [Ptr]) => true,
        (Atomic::Store, [Ptr, _]) => *result == Type::Void,
        (Atomic::CompareExchange, [Ptr, old @ (Int(_) | Ptr), new]) => {
            old == new && is_pair(result, old, &Type::BOOL)
        }
        (Atomic::Exchange, [Ptr, value]) | (Atomic::Nand, [Ptr, value @ Int(_)]) => value == result,
        (Atomic::Update(op), [Ptr, value @ (Int(_) | Float(_))]) => {
            let is_known = keyword_last(&Atomic::UPDATES, atomic).is_some();
            is_known && value == result && op.is_float() == matches!(value, Float(_))
        }
        _ => false,
    };
    let is_unit = match operands.get(1).unwrap_or(result) {
        Int(width) => *width >= 8 && width.is_power_of_two(),
        other => matches!(other, Ptr | Float(_)),
    };
    if fits && is_unit { Ok(()) } else { Err(misfit("this atomic access", operands, result)) }
}
