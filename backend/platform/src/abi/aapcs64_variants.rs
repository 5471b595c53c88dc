//! LLVM's other calling conventions on AArch64, by how each departs from the standard.

use super::aapcs64::{self, AAPCS64};
use super::{Assignment, Duties, TAIL_FAST};
use crate::Register::{self, Float as V, General as X};
use lockstep_ir::llvm::{DataLayout, Param, Signature, Type};

/// Where `preserve_nonecc` takes its first integers.
#[rustfmt::skip]
const UNPRESERVED: [Register; 17] = [
    X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7),
];
const FRAME_POINTER: Register = X(29);

pub(super) fn assign(
    signature: &Signature,
    layout: DataLayout,
    convention: &str,
) -> Option<Assignment> {
    let mut assignment = aapcs64::assign(signature, layout)?;
    let (mut duties, popped) = (Duties::default(), assignment.stack_size.next_multiple_of(16));
    let is_variadic = signature.fixed.is_some();
    match convention {
        "fastcc" | "coldcc" | "swiftcc" => {}
        "preserve_mostcc" => duties.keeps.extend((9..16).map(X)),
        "preserve_allcc" => duties.keeps.extend((9..16).map(X).chain((8..32).map(V))),
        "aarch64_vector_pcs" => duties.keeps.extend((8..24).map(V)),
        "win64cc" if !is_variadic => duties.keeps.push(X(18)),
        "tailcc" | TAIL_FAST if !is_variadic => duties.pops = popped,
        // These two hold Swift's `self` and its context.
        "swifttailcc" if !is_variadic => (duties.pops, duties.frees) = (popped, vec![X(20), X(22)]),
        "preserve_nonecc" if !is_variadic && signature.params.iter().all(is_simple) => {
            assignment = aapcs64::assign_in(&UNPRESERVED, signature, layout)
                .filter(|it| it.stack_size == 0)?;
            let saved = AAPCS64.callee_saved.iter().map(|it| it.0);
            duties.frees.extend(saved.filter(|&it| it != FRAME_POINTER));
        }
        _ => return None,
    }
    duties.jumps = matches!(convention, "tailcc" | "swifttailcc" | TAIL_FAST);
    Some(Assignment { stack_size: assignment.stack_size.max(duties.pops), duties, ..assignment })
}

/// Whether it takes one register, by no rule but the order of the parameters.
fn is_simple(Param { ty, attributes }: &Param) -> bool {
    matches!(ty, Type::Int(..=64) | Type::Ptr | Type::Float(_))
        && attributes.sret.is_none()
        && attributes.byval.is_none()
}
