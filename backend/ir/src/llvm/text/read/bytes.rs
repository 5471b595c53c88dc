//! The byte type `bN`, which is read as `iN`, as LLVM's back ends do.
//!
//! Before a back end, each of its bits may be poison, or part of a pointer, by itself. That shows only
//! in a value which comes from memory, from elsewhere, from lanes or from a pointer. A function with
//! such a value is noted, so that no rewrite of its IR is judged as if it held an integer.

use super::body::BodyReader;
use crate::Op;
use crate::llvm::{Function, Inst, InstKind, Type};

/// What a `bitcast` between bytes and a pointer is, since ours takes no pointers.
pub(super) fn byte_cast(from: &Type, to: &Type) -> Option<Op> {
    match (from.lane(), to.lane()) {
        _ if from.lanes() != to.lanes() => None,
        (Type::Ptr, Type::Int(_)) => Some(Op::PtrToInt),
        (Type::Int(_), Type::Ptr) => Some(Op::IntToPtr),
        _ => None,
    }
}

impl BodyReader<'_, '_> {
    /// For an instruction that names the byte type.
    pub fn note_bytes(&mut self, inst: &Inst) {
        let is_number = |ty: &Type| matches!(ty, Type::Int(_) | Type::Float(_));
        let is_exact = match inst.kind {
            InstKind::Op(Op::Copy | Op::Bitcast) => {
                is_number(&inst.ty) && inst.operands.iter().all(|it| is_number(&self.type_of(it)))
            }
            InstKind::Op(Op::Select | Op::Freeze)
            | InstKind::Phi(_)
            | InstKind::Store(_)
            | InstKind::Alloca { .. }
            | InstKind::GetElementPtr(_) => true,
            _ => false,
        };
        if !is_exact {
            self.reader.note_unmodelled(Function::BYTES);
        }
    }
}
