//! Integers, floats and vectors of them as lists of bits, and the order of their simplicity.

use lockstep_ir::Bits;
use lockstep_ir::llvm::{Constant, Type};
use lockstep_ir::semantics::Format;
use smallvec::{SmallVec, smallvec};

/// The bits of each integer, float and pointer in a value.
pub(super) type Scalars = SmallVec<[Bits; 1]>;

/// `None` unless it is a number, or a vector of plain numbers.
pub(super) fn scalars_of(constant: &Constant) -> Option<Scalars> {
    match constant {
        Constant::Int(bits) | Constant::Float(_, bits) => Some(smallvec![bits.clone()]),
        Constant::Aggregate(Type::Vector(..), lanes) => {
            lanes.iter().map(|it| scalars_of(it)?.pop()).collect()
        }
        _ => None,
    }
}

/// Undoes [`scalars_of`]. Any other type gets zero.
pub(super) fn constant_of(ty: &Type, scalars: &[Bits]) -> Constant {
    match (ty, scalars) {
        (Type::Int(width), [bits]) => Constant::Int(bits.resize(*width)),
        (Type::Float(kind), [bits]) => Constant::Float(*kind, bits.resize(kind.width())),
        (Type::Vector(lanes, lane), _) if scalars.len() == *lanes as usize => Constant::Aggregate(
            ty.clone(),
            scalars.chunks(1).map(|it| constant_of(lane, it)).collect(),
        ),
        _ => Constant::zero(ty),
    }
}

/// How hard a scalar is to read. Small integers of either sign are simple, and so are those with
/// few ones; a float is simple if it is near 1 and has few digits.
pub(super) fn digits(ty: &Type, bits: &Bits) -> u64 {
    let count = match ty {
        Type::Float(_) if bits.is_zero() => 0,
        Type::Float(kind) => 1 + (bits ^ &Format::of(kind.width()).power_of_two(0)).count_ones(),
        _ => (bits.active_bits() + bits.count_ones()).min(3 + 2 * (!bits).active_bits()),
    };
    count.into()
}

/// Values to try in place of one of type `ty`. The last is the simplest, and is tried first.
pub(super) fn simpler(ty: &Type, scalars: &[Bits]) -> Vec<Scalars> {
    match (ty, scalars) {
        (Type::Int(_), [bits]) => {
            simpler_integers(bits).into_iter().map(|it| smallvec![it]).collect()
        }
        (Type::Float(_), [bits]) => {
            simpler_floats(bits).into_iter().map(|it| smallvec![it]).collect()
        }
        (Type::Vector(_, lane), _) if **lane != Type::Ptr => {
            let cleared = |keeps: &dyn Fn(usize) -> bool| {
                let lane = |(index, bits): (usize, &Bits)| {
                    if keeps(index) { bits.clone() } else { Bits::zero(bits.width()) }
                };
                scalars.iter().enumerate().map(lane).collect()
            };
            let (lanes, half) = (0..scalars.len().min(16), scalars.len() / 2);
            let singly = lanes.map(|lane| cleared(&|index| index != lane));
            singly
                .chain([
                    cleared(&|index| index < half),
                    cleared(&|index| index >= half),
                    cleared(&|_| false),
                ])
                .collect()
        }
        // No address is simpler than another.
        _ => Vec::new(),
    }
}

fn simpler_floats(bits: &Bits) -> [Bits; 6] {
    let (width, format) = (bits.width(), Format::of(bits.width()));
    let rounded = |dropped| bits & &!&Bits::low_mask(width, dropped);
    let [some, most, all] =
        [format.fraction / 2, format.fraction - 2, format.fraction].map(rounded);
    [some, most, all, bits & &Bits::signed_max(width), format.power_of_two(0), Bits::zero(width)]
}

fn simpler_integers(bits: &Bits) -> Vec<Bits> {
    let (width, length) = (bits.width(), bits.active_bits());
    let [zero, one, two] = [0, 1, 2].map(|number| Bits::new(width, number));
    if length <= 1 {
        return vec![zero; length as usize];
    }
    let (low_half, top) =
        (Bits::low_mask(width, length / 2), Bits::power_of_two(width, length - 1));
    let nearby = [bits & &(bits - &one), bits ^ &top, bits.lshr(1), bits & &!&low_half];
    let distant = [bits.lshr(length / 2), bits & &low_half, top, Bits::ones(width), two, one, zero];
    nearby.into_iter().chain(distant).collect()
}
