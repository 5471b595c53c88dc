//! Virtual registers, and what an item demands of the register that each of its operands is in.

use std::fmt;

/// Defined once. The lowest bit says whether it is in the bank of floats.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct VReg(u32);

impl VReg {
    /// Stands for no value.
    pub const NONE: VReg = VReg(u32::MAX);

    pub fn new(index: usize, is_float: bool) -> VReg {
        VReg((index as u32) << 1 | u32::from(is_float))
    }

    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// Its place among [`super::emitter::Description::banks`].
    pub fn bank(self) -> usize {
        (self.0 & 1) as usize
    }
}

impl fmt::Display for VReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.index())
    }
}

/// Only an entry, a call or a return names registers, and it names that of every operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    Use,
    UseIn(u8),
    Def,
    DefIn(u8),
    /// Written before the uses are all read.
    EarlyDef,
    /// In the register of the use with this index.
    TiedDef(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Operand {
    pub value: VReg,
    pub demand: Demand,
}

impl Demand {
    pub fn of(self, value: VReg) -> Operand {
        Operand { value, demand: self }
    }
}

impl Operand {
    pub fn is_use(&self) -> bool {
        matches!(self.demand, Demand::Use | Demand::UseIn(_))
    }

    pub fn fixed(&self) -> Option<u8> {
        if let Demand::UseIn(it) | Demand::DefIn(it) = self.demand { Some(it) } else { None }
    }
}
