//! AAPCS64, and where that is silent (wide integers, aggregates as values), what llc does.

use crate::convention::{Convention, Field, Placed, SaveArea, VaList, Value};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Location, SlotData, Type};
use smallvec::{SmallVec, smallvec};

pub(super) static CONVENTION: Convention = Convention {
    arguments: |values| Allocator::default().all(values),
    results,
    returned_address: None,
    passes_vector,
    va_list,
    least_exchange: 1,
    widest_exchange: 16,
};

/// Of each kind.
const REGISTERS: u32 = 8;
const RESULT_ADDRESS: Location = Location::Register(8);

/// The short vectors.
fn passes_vector(ty: Type) -> bool {
    matches!(ty.width(), 64 | 128)
        && matches!(ty.lane().width(), 8 | 16 | 32 | 64)
        && !ty.lane().is_pointer()
}

fn is_float(value: &Value) -> bool {
    value.ty.is_float() || value.ty.is_vector()
}

fn parts(value: &Value) -> u32 {
    if is_float(value) { 1 } else { value.width().div_ceil(64) }
}

fn place(value: &Value, locations: SmallVec<[Location; 2]>) -> Placed {
    let (on_stack, width) = (matches!(locations[..], [Location::Stack(_)]), value.width());
    if is_float(value) {
        return Placed::new(value, Type::Float(width.max(32)), locations);
    }
    let mut placed = Placed::new(value, Type::Scalar(if width <= 32 { 32 } else { 64 }), locations);
    if width == 1 && placed.extension == Extension::None {
        (placed.extension, placed.extended_to) = (Extension::Zero, 8);
    } else if on_stack && placed.extended_to > 0 && matches!(width, 1 | 8 | 16) {
        // Only the value's own bytes are stored.
        placed.extended_to = width.max(8);
    }
    placed
}

/// What the arguments so far have taken.
#[derive(Default)]
struct Allocator {
    general: u32,
    float: u32,
    stack: u32,
    /// How many more values belong to the array under way.
    left_in_block: u32,
}

impl Allocator {
    fn all(&mut self, values: &[Value]) -> Vec<Placed> {
        values.iter().map(|value| self.next(value)).collect()
    }

    fn next(&mut self, value: &Value) -> Placed {
        let locations = match value.passing.byval {
            _ if value.passing.sret => smallvec![RESULT_ADDRESS],
            Some(bytes) => {
                let offset = self.on_stack(bytes, value.passing.align.max(8));
                smallvec![Location::Copied { offset, bytes }]
            }
            None if is_float(value) => smallvec![self.float(value)],
            None => self.integer(value),
        };
        place(value, locations)
    }

    fn on_stack(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.stack.next_multiple_of(align);
        self.stack = offset + bytes;
        offset
    }

    /// A homogeneous aggregate goes wholly in registers, or wholly on the stack as it is in memory.
    fn float(&mut self, value: &Value) -> Location {
        let bytes = value.width() / 8;
        if self.left_in_block == 0 {
            self.left_in_block = value.passing.block.max(1);
            if self.float + self.left_in_block > REGISTERS {
                self.float = REGISTERS;
                let align = if value.passing.block > 0 { value.passing.align } else { bytes };
                self.on_stack(0, align.clamp(8, 16));
            }
        }
        self.left_in_block -= 1;
        if self.float == REGISTERS {
            return Location::Stack(self.on_stack(bytes, 1));
        }
        self.float += 1;
        Location::FloatRegister(self.float as u8 - 1)
    }

    /// An array of doublewords goes wholly in registers or wholly on the stack.
    fn integer(&mut self, value: &Value) -> SmallVec<[Location; 2]> {
        if value.passing.block > 0 && value.width() > 32 {
            self.left_in_block = value.passing.block;
            if self.general + self.left_in_block * parts(value) > REGISTERS {
                self.general = REGISTERS;
                self.on_stack(0, value.passing.align.clamp(8, 16));
            }
        }
        if self.left_in_block > 0 {
            self.left_in_block -= 1;
        } else if parts(value) > 1 {
            self.general = self.general.next_multiple_of(2);
            if self.general == REGISTERS {
                self.on_stack(0, 16);
            }
        }
        let next = |_| {
            if self.general == REGISTERS {
                return Location::Stack(self.on_stack(8, 8));
            }
            self.general += 1;
            Location::Register(self.general as u8 - 1)
        };
        (0..parts(value)).map(next).collect()
    }
}

fn results(values: &[Value]) -> Option<Vec<Placed>> {
    let mut general = (0..REGISTERS as u8).map(Location::Register);
    let mut float = (0..REGISTERS as u8).map(Location::FloatRegister);
    let assign = |value: &Value| {
        let next = |_| if is_float(value) { float.next() } else { general.next() };
        Some(place(value, (0..parts(value)).map(next).collect::<Option<_>>()?))
    };
    values.iter().map(assign).collect()
}

/// The next argument on the stack, the end of each kind's saved registers, and how far below those
/// ends the next ones are.
fn va_list(fixed: &[Value]) -> VaList {
    let mut taken = Allocator::default();
    taken.all(fixed);
    let saved = |first: u32, location: fn(u8) -> Location, ty: Type| {
        let bytes = u64::from(ty.width() / 8);
        let registers = (first..REGISTERS).map(|number| (location(number as u8), ty)).collect();
        SaveArea { slot: SlotData::local(bytes * u64::from(REGISTERS - first), bytes), registers }
    };
    let stack = SlotData { incoming: Some(taken.on_stack(0, 8)), ..SlotData::local(8, 8) };
    let areas = vec![
        SaveArea { slot: stack, registers: Vec::new() },
        saved(taken.general, Location::Register, Type::Scalar(64)),
        saved(taken.float, Location::FloatRegister, Type::Float(128)),
    ];
    let ends = [1, 2].map(|area| Field::Address(area, areas[area].slot.size));
    let offsets = [1, 2].map(|area| Field::Number(-(areas[area].slot.size as i64)));
    VaList {
        fields: [Field::Address(0, 0)].into_iter().chain(ends).chain(offsets).collect(),
        areas,
    }
}
