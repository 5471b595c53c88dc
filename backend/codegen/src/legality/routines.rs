//! Which operations on floats are left to a library, and under what name.

use super::Query;
use lockstep_ir::{Op, Shape};

/// Whether the C runtime or the maths library does this operation.
pub(super) fn has_routine(query: &Query<'_>) -> bool {
    routine_name(query).is_some()
}

/// In pieces, which only a call needs joined.
pub(crate) fn routine_name(query: &Query<'_>) -> Option<[&'static str; 4]> {
    let (op, word) = (query.data.op()?, query.word());
    let (from, to) = (query.function.width(query.data.reg(0)), query.width());
    let mode = |width, modes: [&'static str; 3]| {
        [32, 64, 128].iter().position(|&known| known == width).map(|index| modes[index])
    };
    let float = |width| mode(width, ["sf", "df", "tf"]);
    // Where the hardware has the float's format, the runtime converts only double words.
    let integer = |width, float| {
        mode(width, ["si", "di", "ti"])
            .filter(|_| width == 2 * word || float == 128 && width < 2 * word)
    };
    let library = |stem| Some(["", stem, mode(to, ["f", "", "l"])?, ""]);
    match op {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => Some(["__", &op.name()[1..], float(to)?, "3"]),
        Op::FPExt => Some(["__extend", float(from)?, float(to)?, "2"]),
        Op::FPTrunc => Some(["__trunc", float(from)?, float(to)?, "2"]),
        Op::FPToSI => Some(["__fix", float(from)?, integer(to, from)?, ""]),
        Op::FPToUI => Some(["__fixuns", float(from)?, integer(to, from)?, ""]),
        Op::SIToFP => Some(["__float", integer(from, to)?, float(to)?, ""]),
        Op::UIToFP => Some(["__floatun", integer(from, to)?, float(to)?, ""]),
        Op::FRem => library("fmod"),
        Op::FTrunc => library("trunc"),
        Op::RoundEven => library("rint"),
        Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::Round | Op::Rint | Op::NearbyInt => {
            library(op.name())
        }
        _ => None,
    }
}

/// Whether a conversion to or from an integer would be legal or a routine at a greater width.
pub(super) fn converts_when_wider(query: &Query<'_>) -> bool {
    let (from, to) = (query.function.width(query.data.reg(0)), query.width());
    let is_to_float = query.data.op().is_some_and(|op| op.shape() == Shape::IntToFloat);
    let (integer, float) = if is_to_float { (from, to) } else { (to, from) };
    float > 16 && integer < 2 * query.word()
}
