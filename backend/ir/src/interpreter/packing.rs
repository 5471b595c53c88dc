//! The scalars that a value consists of, and values as run lines write them: members and lanes side
//! by side, the first least significant, with 64 bits for a pointer on every target.

use crate::Bits;
use crate::llvm::{DataLayout, Type};
use smallvec::{SmallVec, smallvec};

/// The integers, floats and pointers in `ty`, lanes included, in order. Each has its offset, which
/// means nothing for a lane that is not a whole number of bytes.
pub fn scalars(ty: &Type, layout: DataLayout) -> SmallVec<[(u64, &Type); 2]> {
    if matches!(ty, Type::Int(_) | Type::Ptr | Type::Float(_)) {
        return smallvec![(0, ty)];
    }
    let leaves = layout.leaves(ty).into_iter().flat_map(|(offset, leaf)| {
        let (count, size) = (leaf.lanes().unwrap_or(1).into(), layout.store_size(leaf.lane()));
        (0..count).map(move |index: u64| (offset + index * size, leaf.lane()))
    });
    leaves.collect()
}

fn packed_width(scalar: &Type, layout: DataLayout) -> u32 {
    if *scalar == Type::Ptr { 64 } else { layout.width(scalar) }
}

/// A value of type `ty` from the next of `values`, one for each of its scalars.
pub fn pack(ty: &Type, values: &mut impl Iterator<Item = Bits>, layout: DataLayout) -> Bits {
    let types = scalars(ty, layout).into_iter();
    let parts = types.zip(values).map(|((_, ty), value)| value.resize(packed_width(ty, layout)));
    parts.reduce(|low, high| high.concat(&low)).unwrap_or_else(|| Bits::zero(1))
}

/// The scalars of a value of type `ty`, which is cut or zero-extended to fit.
pub fn unpack(ty: &Type, value: &Bits, layout: DataLayout) -> SmallVec<[Bits; 1]> {
    let parts = scalars(ty, layout).into_iter().scan(0, |low, (_, ty)| {
        let part = value.extract(*low, layout.width(ty));
        *low += packed_width(ty, layout);
        Some(part)
    });
    parts.collect()
}
