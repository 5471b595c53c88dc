//! Where the values of one call lie.

use crate::Register;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::VaList;
use lockstep_ir::llvm::{Attributes, DataLayout, Extension, Type};
use smallvec::SmallVec;

/// How many bytes of variadic arguments a function may read from the stack, beyond those it is given.
pub const SPARE_ARGUMENTS: u64 = 128;

/// A register, or as many bits of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub location: Location,
    pub width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    /// At this distance above the stack pointer on entry.
    Stack(u64),
}

impl Slot {
    pub const fn register(register: Register, width: u32) -> Slot {
        Slot { location: Location::Register(register), width }
    }

    pub fn stack(offset: u64, width: u32) -> Slot {
        Slot { location: Location::Stack(offset), width }
    }

    pub fn size(self) -> u64 {
        (self.width / 8).into()
    }
}

/// The least significant first.
pub type Slots = SmallVec<[Slot; 2]>;

/// How one scalar is passed.
#[derive(Clone, Debug)]
pub struct Passing {
    pub slots: Slots,
    pub width: u32,
    /// It is extended to this many bits, and the rest are unspecified.
    pub extended: u32,
    pub signed: bool,
    /// How many other bits lie below it.
    pub shift: u32,
}

impl Passing {
    pub fn plain(slots: Slots, width: u32) -> Passing {
        Passing { slots, width, extended: width, signed: false, shift: 0 }
    }

    /// A value that is extended to `promoted` bits if its attributes say so.
    pub fn integer(slots: Slots, width: u32, promoted: u32, attributes: &Attributes) -> Passing {
        let extended = if attributes.extension == Extension::None { width } else { promoted };
        Passing {
            extended,
            signed: attributes.extension == Extension::Sign,
            ..Passing::plain(slots, width)
        }
    }

    /// `value` with the bits that are specified above it.
    pub fn extend(&self, value: &Bits) -> Bits {
        if self.signed { value.resize_signed(self.extended) } else { value.resize(self.extended) }
    }

    /// The lanes of `ty`, as they would be after a load of it into `slots`.
    pub fn lanes(slots: Slots, ty: &Type, layout: DataLayout) -> impl Iterator<Item = Passing> {
        let (count, width) = (ty.lanes().unwrap_or(1), layout.width(ty.lane()));
        (0..count).map(move |lane| {
            let rank = if layout.big_endian { count - 1 - lane } else { lane };
            Passing { shift: rank * width, ..Passing::plain(slots.clone(), width) }
        })
    }
}

/// Bytes that the callee sees as memory, of which the first may travel in registers.
#[derive(Clone, Debug)]
pub struct Block {
    pub registers: SmallVec<[Slot; 4]>,
    /// Where the other bytes are in the stack.
    pub stack: u64,
    pub size: u64,
    pub align: u64,
}

impl Block {
    pub fn size_in_registers(&self) -> u64 {
        self.registers.iter().map(|slot| slot.size()).sum()
    }

    /// How the byte at `offset` is passed.
    pub fn byte(&self, offset: u64, layout: DataLayout) -> Passing {
        if let Some(beyond) = offset.checked_sub(self.size_in_registers()) {
            return Passing::plain([Slot::stack(self.stack + beyond, 8)][..].into(), 8);
        }
        let size = self.registers[0].size();
        let rank = if layout.big_endian { size - 1 - offset % size } else { offset % size };
        Passing {
            shift: 8 * rank as u32,
            ..Passing::plain(self.registers[(offset / size) as usize..][..1].into(), 8)
        }
    }

    fn offset_of(&self, slot: Slot) -> Option<u64> {
        let offset = match slot.location {
            Location::Stack(offset) => self.size_in_registers() + offset.checked_sub(self.stack)?,
            Location::Register(_) => {
                self.registers.iter().position(|&own| own == slot)? as u64 * slot.size()
            }
        };
        (offset < self.size).then_some(offset)
    }
}

#[derive(Clone, Debug)]
pub enum Argument {
    Value(Passing),
    /// What a `byval` pointer points at.
    Copy(Block),
}

impl Argument {
    /// The slot that holds its first byte in memory's order, and that byte's offset there.
    fn start(&self, layout: DataLayout) -> (Slot, u64) {
        match self {
            Argument::Copy(block) => {
                (*block.registers.first().unwrap_or(&Slot::stack(block.stack, 8)), 0)
            }
            Argument::Value(Passing { slots, width, shift, .. }) if layout.big_endian => {
                let total: u32 = slots.iter().map(|slot| slot.width).sum();
                (slots[slots.len() - 1], ((total - shift - width) / 8).into())
            }
            Argument::Value(passing) => (passing.slots[0], (passing.shift / 8).into()),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Results {
    Registers(Vec<Passing>),
    /// The caller passes the address of room for the result here.
    Memory(Slot),
}

/// Where a variadic callee looks for its further arguments.
#[derive(Clone, Debug)]
pub struct Variadic {
    /// How many of the arguments are not variadic.
    pub fixed: usize,
    /// The last is the stack, and includes [`SPARE_ARGUMENTS`].
    pub areas: Vec<Block>,
    /// With its size and its fields alone.
    pub list: VaList,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// One for each scalar among the parameters.
    pub arguments: Vec<Argument>,
    pub results: Results,
    /// The bytes above the stack pointer that belong to the callee.
    pub stack_size: u64,
    /// The `sret` argument, and the register that the callee returns it in.
    pub echo: Option<(usize, Register)>,
    pub variadic: Option<Variadic>,
    pub duties: Duties,
}

/// What a callee owes under a convention other than C's. The default is C's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Duties {
    /// The further registers that it preserves.
    pub keeps: Vec<Register>,
    /// The callee-saved registers that it need not preserve.
    pub frees: Vec<Register>,
    /// How far it raises the stack pointer, past its arguments.
    pub pops: u64,
    /// Whether it must make a jump of a tail call.
    pub jumps: bool,
}

impl Assignment {
    /// The `byval` copies and then the variadic areas, as the interpreter numbers them.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let copies = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Copy(block) => Some(block),
            Argument::Value(_) => None,
        });
        copies.chain(self.variadic.iter().flat_map(|variadic| &variadic.areas))
    }

    pub fn va_list(self, layout: DataLayout) -> Option<VaList> {
        let Variadic { fixed, areas, list } = self.variadic?;
        let locate = |argument: &Argument| {
            let (slot, skipped) = argument.start(layout);
            let mut areas = areas.iter().enumerate();
            areas.find_map(|(index, area)| Some((index, area.offset_of(slot)? + skipped)))
        };
        let arguments = self.arguments[fixed..].iter().map(locate).collect::<Option<_>>()?;
        // After a call from within the module, what follows the arguments is the caller's own.
        let mut areas: Vec<_> = areas.iter().map(|area| (area.size, area.align)).collect();
        areas.last_mut()?.0 -= SPARE_ARGUMENTS;
        Some(VaList { arguments, areas, spare: SPARE_ARGUMENTS, ..list })
    }
}

/// Whether `ty` is a vector of whole lanes of 8 to 64 bits, with one of these widths.
pub fn is_short_vector(ty: &Type, layout: DataLayout, widths: &[u32]) -> bool {
    widths.contains(&layout.width(ty)) && matches!(layout.width(ty.lane()), 8 | 16 | 32 | 64)
}
