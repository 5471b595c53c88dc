//! How LLVM passes a vector on AArch64. The standard has only those of 64 and 128 bits, and LLVM
//! makes any other into some of those, or into scalars.

use lockstep_ir::llvm::{DataLayout, Type};

pub enum Parts {
    /// In so many vector registers of `width` bits. Each has `lanes` of the lanes, from its first
    /// on, in the low bits of lanes of `lane_width` bits.
    Vectors { count: u32, width: u32, lanes: u32, lane_width: u32 },
    /// Each lane as a scalar of its type would be.
    Scalars,
}

impl Parts {
    /// What is no vector is one scalar.
    pub fn of(ty: &Type, layout: DataLayout) -> Parts {
        let Some(lanes) = ty.lanes() else { return Parts::Scalars };
        let (own, is_float) = (layout.width(ty.lane()), matches!(ty.lane(), Type::Float(_)));
        // `count` registers, each with room for `room` lanes.
        let vectors = |count: u32, room: u32, lane_width: u32| {
            let width = room * lane_width;
            (matches!(width, 64 | 128) && matches!(lane_width, 8 | 16 | 32 | 64))
                .then_some(Parts::Vectors { count, width, lanes: lanes / count, lane_width })
        };
        let widened = || vectors(1, (64 / own).max(lanes), own);
        let parts = match lanes {
            1 if is_float && own == 16 => None,
            1 => widened(),
            _ if !lanes.is_power_of_two() => {
                vectors(1, lanes.next_power_of_two(), own).or_else(|| vectors(lanes, 1, own))
            }
            _ if lanes * own > 128 => vectors(lanes * own / 128, 128 / own, own),
            _ if is_float => widened(),
            _ => vectors(1, lanes, own.next_power_of_two().max(64 / lanes).max(8)),
        };
        parts.unwrap_or(Parts::Scalars)
    }
}
