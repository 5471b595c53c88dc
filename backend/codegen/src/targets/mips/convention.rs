//! o32, and where that is silent (wide integers, vectors, aggregates as values), what llc does.

use crate::convention::{Convention, Field, Placed, SaveArea, VaList, Value};
use lockstep_ir::mir::{Location, SlotData, Type};
use smallvec::{SmallVec, smallvec};

pub(super) static BIG: Convention = convention::<true>();
pub(super) static LITTLE: Convention = convention::<false>();

const WORD: Type = Type::Scalar(32);
/// How many words of the arguments travel in registers, from `$a0` on.
const IN_REGISTERS: u32 = 4;
const FLOAT_ARGUMENTS: [u8; 2] = [12, 14];
/// `$v0`, `$v1`, `$a0`, `$a1`.
const RESULTS: [u8; 4] = [2, 3, 4, 5];
const FLOAT_RESULTS: [u8; 2] = [0, 2];

const fn convention<const BIG: bool>() -> Convention {
    Convention {
        arguments: |values| lay_out::<BIG>(values).0,
        results: results::<BIG>,
        returned_address: Some(Location::Register(RESULTS[0])),
        passes_vector,
        va_list,
        least_exchange: 4,
        widest_exchange: 4,
    }
}

/// These go as the integer with the same bits.
fn passes_vector(ty: Type) -> bool {
    matches!(ty.lane(), Type::Scalar(8 | 16 | 32 | 64)) && matches!(ty.width(), 32 | 64 | 128)
}

/// A half goes as an integer.
fn is_float(value: &Value) -> bool {
    matches!(value.ty, Type::Float(32 | 64))
}

/// The parts are in the order that they have in memory.
fn place<const BIG: bool>(value: &Value, mut locations: SmallVec<[Location; 2]>) -> Placed {
    if BIG {
        locations.reverse();
    }
    Placed::new(value, WORD, locations)
}

fn location(word: u32) -> Location {
    if word < IN_REGISTERS { Location::Register(4 + word as u8) } else { Location::Stack(4 * word) }
}

/// The arguments are laid out like a struct, whose first words travel in registers. Gives their
/// places, and how many words they take.
fn lay_out<const BIG: bool>(values: &[Value]) -> (Vec<Placed>, u32) {
    let is_variadic = values.iter().any(|value| value.passing.variadic);
    let leading_floats = values.iter().take_while(|value| is_float(value) && !is_variadic).count();
    let mut end = 0u32;
    let assign = |(index, value): (usize, &Value)| {
        let (bytes, is_wide) = match value.passing.byval {
            Some(bytes) => (bytes, value.passing.align > 4),
            None => (value.width().div_ceil(8), value.width() > 32),
        };
        let start =
            end.next_multiple_of(1 + u32::from(planted!("abi-wide-arg-alignment", false, is_wide)));
        end = start + bytes.div_ceil(4);
        if value.passing.byval.is_some() {
            let rest = IN_REGISTERS.clamp(start, end);
            let copied = Location::Copied {
                offset: 4 * rest,
                bytes: bytes.saturating_sub(4 * (rest - start)),
            };
            return Placed::new(value, WORD, (start..rest).map(location).chain([copied]).collect());
        }
        match FLOAT_ARGUMENTS.get(index).filter(|_| index < leading_floats) {
            Some(&number) => {
                Placed::new(value, value.ty, smallvec![Location::FloatRegister(number)])
            }
            None if is_float(value) && start >= IN_REGISTERS => {
                Placed::new(value, value.ty, smallvec![location(start)])
            }
            None => {
                let is_raised = BIG && value.passing.inreg;
                let shift = if is_raised { 32u32.saturating_sub(value.width()) } else { 0 };
                Placed { shift, ..place::<BIG>(value, (start..end).map(location).collect()) }
            }
        }
    };
    (values.iter().enumerate().map(assign).collect(), end)
}

fn results<const BIG: bool>(values: &[Value]) -> Option<Vec<Placed>> {
    let mut general = RESULTS.into_iter().map(Location::Register);
    let mut float = FLOAT_RESULTS.into_iter().map(Location::FloatRegister);
    let assign = |value: &Value| {
        if is_float(value) {
            return Some(Placed::new(value, value.ty, smallvec![float.next()?]));
        }
        let words = (0..value.width().div_ceil(32)).map(|_| general.next());
        Some(place::<BIG>(value, words.collect::<Option<_>>()?))
    };
    values.iter().map(assign).collect()
}

/// One pointer. The caller left room below its stack arguments for those in registers.
fn va_list(fixed: &[Value]) -> VaList {
    let first = lay_out::<false>(fixed).1;
    let registers: Vec<_> = (first..IN_REGISTERS).map(|word| (location(word), WORD)).collect();
    let size = 4 * registers.len().max(1) as u64;
    let slot = SlotData { incoming: Some(4 * first), ..SlotData::local(size, 4) };
    VaList { areas: vec![SaveArea { slot, registers }], fields: vec![Field::Address(0, 0)] }
}
