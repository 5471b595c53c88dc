//! Values as run lines write them: the integers and pointers of an aggregate side by side, the
//! first least significant, with 64 bits for a pointer on every target.

use crate::Bits;
use crate::llvm::{DataLayout, Type};
use smallvec::{SmallVec, smallvec};

fn packed_width(leaf: &Type, layout: DataLayout) -> u32 {
    if *leaf == Type::Ptr { 64 } else { layout.width(leaf) }
}

/// A value of type `ty` from the next of `leaves`.
pub fn pack(ty: &Type, leaves: &mut impl Iterator<Item = Bits>, layout: DataLayout) -> Bits {
    let types = layout.leaves(ty).into_iter();
    let parts = types.zip(leaves).map(|((_, ty), leaf)| leaf.resize(packed_width(ty, layout)));
    parts.reduce(|low, high| high.concat(&low)).unwrap_or_else(|| Bits::zero(1))
}

/// The integers and pointers of a value of type `ty`, which is cut or zero-extended to fit.
pub fn unpack(ty: &Type, value: &Bits, layout: DataLayout) -> SmallVec<[Bits; 1]> {
    if matches!(ty, Type::Int(_) | Type::Ptr) {
        return smallvec![value.resize(layout.width(ty))];
    }
    let leaves = layout.leaves(ty).into_iter().scan(0, |low, (_, ty)| {
        let leaf = value.extract(*low, layout.width(ty));
        *low += packed_width(ty, layout);
        Some(leaf)
    });
    leaves.collect()
}
