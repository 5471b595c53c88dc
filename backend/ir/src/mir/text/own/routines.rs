//! `CALL_UDIV` and its kind mean an operation and nothing else. That is true of a call only if it
//! names a routine that does the operation, and passes the values where that routine has them.

use crate::Op;
use crate::interpreter::math_routine;
use crate::mir::{Function, Gap, InstData, Isa, Location, Operand, Reach};

/// What the names of the backend's own routines start with. They take all words on the stack.
const HELPER: &str = "__lockstep.";

/// Checks a well-formed call of a routine for `op`.
pub(super) fn check(function: &Function, op: Op, data: &InstData) -> Result<(), Gap> {
    let Some(Operand::Symbol(symbol)) = data.operands.first() else { return Ok(()) };
    let count = op.routine_operands().unwrap_or(1);
    let from = data.uses().map(|reg| function.width(reg)).sum::<u32>() / count;
    let to = data.defs.iter().map(|&reg| function.width(reg)).sum();
    let (name, isa) = (&*symbol.name, function.isa);
    let is_helper = op.is_division() && name == format!("{HELPER}{}.{to}", op.name());
    // They differ only in the rounding mode and in exceptions, which are the default ones here.
    let rounding = |op| if matches!(op, Op::RoundEven | Op::NearbyInt) { Op::Rint } else { op };
    let is_known = is_helper
        || runtime_name(op, from, to).is_some_and(|it| it == name)
        || math_routine(name, isa.layout)
            .is_some_and(|(known, width)| (rounding(known), width) == (rounding(op), to));
    let is_reached = match symbol.reach {
        Reach::Internal => is_helper,
        Reach::Near | Reach::Far => !is_helper,
        Reach::ThreadLocal => false,
    };
    if !is_known || !is_reached || symbol.offset != 0 {
        return Err(Gap::Routine(name.into(), op, from));
    }
    let written = Vec::from_iter(data.operands.iter().filter_map(|operand| match operand {
        Operand::Location(location) => Some(*location),
        _ => None,
    }));
    let word = isa.layout.pointer_width;
    let expected = if is_helper {
        let words = |bits| (0..bits / word).map(|index| Location::Stack((4 + index) * word / 8));
        words(2 * to).chain(words(to)).collect()
    } else {
        let operand = (from, op.is_float() && op.shape().takes_floats());
        places(isa, count, operand, (to, op.is_float() && op.shape().gives_float()))
    };
    match written.is_empty() || written == expected {
        true => Ok(()),
        false => Err(Gap::RoutinePlaces(name.into())),
    }
}

/// The name that libgcc and compiler-rt give the operation.
fn runtime_name(op: Op, from: u32, to: u32) -> Option<String> {
    let mode =
        |width| [(16, 'h'), (32, 's'), (64, 'd'), (128, 't')].into_iter().find(|it| it.0 == width);
    let (from, to) = (mode(from)?.1, mode(to)?.1);
    Some(match op {
        Op::UDiv => format!("__udiv{to}i3"),
        Op::SDiv => format!("__div{to}i3"),
        Op::URem => format!("__umod{to}i3"),
        Op::SRem => format!("__mod{to}i3"),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => format!("__{}{to}f3", &op.name()[1..]),
        Op::FPExt => format!("__extend{from}f{to}f2"),
        Op::FPTrunc => format!("__trunc{from}f{to}f2"),
        Op::FPToSI => format!("__fix{from}f{to}i"),
        Op::FPToUI => format!("__fixuns{from}f{to}i"),
        Op::SIToFP => format!("__float{from}i{to}f"),
        Op::UIToFP => format!("__floatun{from}i{to}f"),
        _ => return None,
    })
}

/// The places of `count` like operands and then of the result, under o32 or else AAPCS64. Each value
/// is given by its width and whether it is a float.
fn places(isa: &Isa, count: u32, operand: (u32, bool), result: (u32, bool)) -> Vec<Location> {
    let is_o32 = isa.registers.contains(&"a0");
    let place = |(width, is_float): (u32, bool), float: Option<u32>, first: u32, base: u32| {
        let words = width.div_ceil(isa.layout.pointer_width);
        let word = |index: u32| match is_o32 && index >= 4 {
            true => Location::Stack(4 * index),
            false => Location::Register((base + index) as u8),
        };
        let is_whole = is_float && isa.float_sizes.contains(&width);
        let mut parts = match float {
            Some(number) if is_whole => vec![Location::FloatRegister(number as u8)],
            None if is_whole => vec![word(first * words)],
            _ => (first * words..(first + 1) * words).map(word).collect(),
        };
        if isa.layout.big_endian {
            parts.reverse();
        }
        parts
    };
    let argument = |index| match is_o32 {
        true => place(operand, (index < 2).then_some(12 + 2 * index), index, 4),
        false => place(operand, Some(index), index, 0),
    };
    (0..count).flat_map(argument).chain(place(result, Some(0), 0, 2 * u32::from(is_o32))).collect()
}
