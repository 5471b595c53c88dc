//! What a target says about where values are passed.

use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Location, Passing};
use smallvec::SmallVec;

pub(crate) struct Convention {
    pub arguments: fn(&[Value]) -> Vec<Placed>,
    /// `None` if they do not fit in registers, and go through a hidden address.
    pub results: fn(&[Value]) -> Option<Vec<Placed>>,
    /// Where a function that was given an address for its result hands it back.
    pub returned_address: Option<Location>,
}

/// An integer or a pointer to be passed.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub width: u32,
    pub passing: Passing,
}

pub(crate) struct Placed {
    pub part_width: u32,
    /// Least significant part first.
    pub locations: SmallVec<[Location; 2]>,
    pub extension: Extension,
    /// The width up to which `extension` holds; the bits above are junk.
    pub extended_to: u32,
    /// How far up its register the value sits.
    pub shift: u32,
}

impl Placed {
    /// A value that is extended all the way, if its attributes ask for that.
    pub fn new(value: &Value, part_width: u32, locations: SmallVec<[Location; 2]>) -> Placed {
        let extension = value.passing.extension;
        let extended_to =
            if extension == Extension::None { 0 } else { part_width * locations.len() as u32 };
        Placed { part_width, locations, extension, extended_to, shift: 0 }
    }

    pub fn width(&self) -> u32 {
        self.part_width * self.locations.len() as u32
    }
}
