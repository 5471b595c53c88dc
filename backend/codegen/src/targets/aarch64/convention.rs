//! AAPCS64, and where that is silent (wide integers, aggregates as values), what llc does.

use crate::calls::{Convention, Placed, Value};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::Location;
use smallvec::{SmallVec, smallvec};

pub static CONVENTION: Convention = Convention { arguments, results, returned_address: None };

const REGISTERS: u32 = 8;
const RESULT_ADDRESS: Location = Location::Register(8);

fn parts(value: &Value) -> u32 {
    value.width.div_ceil(64)
}

fn place(value: &Value, locations: SmallVec<[Location; 2]>) -> Placed {
    let on_stack = matches!(locations[..], [Location::Stack(_)]);
    let mut placed = Placed::new(value, if value.width <= 32 { 32 } else { 64 }, locations);
    if value.width == 1 && placed.extension == Extension::None {
        (placed.extension, placed.extended_to) = (Extension::Zero, 8);
    } else if on_stack && placed.extended_to > 0 && matches!(value.width, 1 | 8 | 16) {
        // Only the value's own bytes are stored.
        placed.extended_to = value.width.max(8);
    }
    placed
}

fn arguments(values: &[Value]) -> Vec<Placed> {
    let (mut register, mut stack, mut left_in_block) = (0u32, 0u32, 0);
    let assign = |value: &Value| {
        if value.passing.sret {
            return place(value, smallvec![RESULT_ADDRESS]);
        }
        // An array of doublewords goes wholly in registers or wholly on the stack.
        if value.passing.block > 0 && value.width > 32 {
            left_in_block = value.passing.block;
            if register + left_in_block * parts(value) > REGISTERS {
                (register, stack) =
                    (REGISTERS, stack.next_multiple_of(value.passing.align.clamp(8, 16)));
            }
        }
        if left_in_block > 0 {
            left_in_block -= 1;
        } else if parts(value) > 1 {
            register = register.next_multiple_of(2);
            stack = stack.next_multiple_of(if register == REGISTERS { 16 } else { 8 });
        }
        let next = |_| {
            if register < REGISTERS {
                register += 1;
                return Location::Register(register as u8 - 1);
            }
            stack += 8;
            Location::Stack(stack - 8)
        };
        place(value, (0..parts(value)).map(next).collect())
    };
    values.iter().map(assign).collect()
}

fn results(values: &[Value]) -> Option<Vec<Placed>> {
    let mut registers = (0..REGISTERS as u8).map(Location::Register);
    values
        .iter()
        .map(|value| {
            Some(place(value, (0..parts(value)).map(|_| registers.next()).collect::<Option<_>>()?))
        })
        .collect()
}
