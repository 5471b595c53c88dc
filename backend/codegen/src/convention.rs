//! What a target says about where values are passed, and about the rest of its C interface.

use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Location, Passing, SlotData, Type};
use smallvec::SmallVec;

pub(crate) struct Convention {
    pub arguments: fn(&[Value]) -> Vec<Placed>,
    /// `None` if they do not fit in registers, and go through a hidden address.
    pub results: fn(&[Value]) -> Option<Vec<Placed>>,
    /// Where a function that was given an address for its result hands it back.
    pub returned_address: Option<Location>,
    /// Whether the ABI says how a vector of this type is passed.
    pub passes_vector: fn(Type) -> bool,
    /// Where the arguments after these fixed ones are.
    pub va_list: fn(&[Value]) -> VaList,
    /// The fewest bytes that the hardware can compare and exchange.
    pub least_exchange: u32,
    /// The most, which is one word or two.
    pub widest_exchange: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub ty: Type,
    pub passing: Passing,
}

pub(crate) struct Placed {
    /// The type of what each location holds. A float or a vector in integer parts is its bits.
    pub part: Type,
    /// Least significant part first. For `byval`, the object's first words in order, and then
    /// [`Location::Copied`] for the rest, even if that is nothing.
    pub locations: SmallVec<[Location; 2]>,
    pub extension: Extension,
    /// The width up to which `extension` holds; the bits above are junk.
    pub extended_to: u32,
    /// How far up its register the value sits.
    pub shift: u32,
}

pub(crate) struct VaList {
    pub areas: Vec<SaveArea>,
    pub fields: Vec<Field>,
}

/// Memory that holds variable arguments.
pub(crate) struct SaveArea {
    pub slot: SlotData,
    /// What is stored there on entry, one after another.
    pub registers: Vec<(Location, Type)>,
}

pub(crate) enum Field {
    /// Of this area, and this many bytes in.
    Address(usize, u64),
    /// Of 32 bits.
    Number(i64),
}

impl Value {
    pub fn plain(ty: Type) -> Value {
        Value { ty, passing: Passing::default() }
    }

    pub fn width(&self) -> u32 {
        self.ty.width()
    }
}

impl Placed {
    /// A value that is extended all the way, if its attributes ask for that.
    pub fn new(value: &Value, part: Type, locations: SmallVec<[Location; 2]>) -> Placed {
        let is_integer = matches!(value.ty, Type::Scalar(_));
        let extension = if is_integer { value.passing.extension } else { Extension::None };
        let extended_to =
            if extension == Extension::None { 0 } else { part.width() * locations.len() as u32 };
        Placed { part, locations, extension, extended_to, shift: 0 }
    }

    pub fn width(&self) -> u32 {
        self.part.width() * self.locations.len() as u32
    }
}
