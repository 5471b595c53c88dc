//! o32, and where that is silent (wide integers, aggregates as values), what llc does.

use crate::calls::{Convention, Placed, Value};
use lockstep_ir::mir::Location;
use smallvec::SmallVec;

pub static BIG: Convention = convention::<true>();
pub static LITTLE: Convention = convention::<false>();

const FIRST_ARGUMENT: u8 = 4;
/// `$v0`, `$v1`, `$a0`, `$a1`.
const RESULTS: [u8; 4] = [2, 3, 4, 5];

const fn convention<const BIG: bool>() -> Convention {
    Convention {
        arguments: arguments::<BIG>,
        results: results::<BIG>,
        returned_address: Some(Location::Register(RESULTS[0])),
    }
}

/// The parts are in the order that they have in memory.
fn place<const BIG: bool>(value: &Value, mut locations: SmallVec<[Location; 2]>) -> Placed {
    if BIG {
        locations.reverse();
    }
    Placed::new(value, 32, locations)
}

/// The arguments are laid out like a struct, whose first four words travel in registers.
fn arguments<const BIG: bool>(values: &[Value]) -> Vec<Placed> {
    let location = |word: u32| {
        if word < 4 {
            Location::Register(FIRST_ARGUMENT + word as u8)
        } else {
            Location::Stack(4 * word)
        }
    };
    let mut end = 0u32;
    let assign = |value: &Value| {
        let is_wide = planted!("abi-wide-arg-alignment", false, value.width > 32);
        let start = end.next_multiple_of(if is_wide { 2 } else { 1 });
        end = start + value.width.div_ceil(32);
        let shift = if BIG && value.passing.inreg { 32u32.saturating_sub(value.width) } else { 0 };
        Placed { shift, ..place::<BIG>(value, (start..end).map(location).collect()) }
    };
    values.iter().map(assign).collect()
}

fn results<const BIG: bool>(values: &[Value]) -> Option<Vec<Placed>> {
    let mut registers = RESULTS.into_iter().map(Location::Register);
    let assign = |value: &Value| {
        Some(place::<BIG>(
            value,
            (0..value.width.div_ceil(32)).map(|_| registers.next()).collect::<Option<_>>()?,
        ))
    };
    values.iter().map(assign).collect()
}
