//! How a target describes its instructions to the parts that serve every target: the MIR reader,
//! the rule matcher and the validator.

use super::{Cpu, Expr, Function, InstData, Operand, Register, Type};
use crate::llvm::DataLayout;
use std::fmt;
use std::hash::{Hash, Hasher};

pub struct Isa {
    pub name: &'static str,
    pub layout: DataLayout,
    /// The general registers' names, by number.
    pub registers: &'static [&'static str],
    pub float_registers: &'static [&'static str],
    /// The widths of the values that a float register may hold.
    pub float_sizes: &'static [u32],
    /// Those of them that there is arithmetic for.
    pub arithmetic_sizes: &'static [u32],
    /// The widths of the values that a general register may hold.
    pub sizes: &'static [u32],
    /// Those of the vectors that a float register may hold, from short to long.
    pub vector_sizes: &'static [u32],
    pub instrs: &'static [Instr],
    /// The word for an instruction of llc's selected MIR, by LLVM's name for it, if a row has one.
    pub encode_selected: fn(&str, &[SelectedOperand]) -> Option<Encoded>,
}

/// An explicit operand in llc's selected MIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectedOperand {
    /// A register, or the address of a stack object.
    Value,
    Number(i64),
    Block,
}

/// A word that does what a selected instruction does, on registers that are made up for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub word: u32,
    pub results: Vec<Register>,
    /// One for each [`SelectedOperand::Value`].
    pub operands: Vec<Register>,
    /// Those of them in whose place the zero register's number means something else.
    pub never_zero: Vec<Register>,
    /// The width of the condition flags, if it reads them.
    pub flags_read: Option<u32>,
    pub flags_written: Option<u32>,
    pub branches: bool,
}

impl Isa {
    /// Whether some register holds a value of this type as it is.
    #[inline]
    pub fn holds(&self, ty: Type) -> bool {
        match ty {
            Type::Scalar(width) | Type::Pointer(width) => is_among(self.sizes, width),
            Type::Float(width) => is_among(self.float_sizes, width),
            Type::Vector { .. } => self.holds_vector(ty),
        }
    }

    fn holds_vector(&self, ty: Type) -> bool {
        ty.lanes() > 1 && self.vector_sizes.contains(&ty.width()) && self.has_lanes_of(ty.lane())
    }

    /// Whether its vector registers, if it has any, take lanes of this type.
    pub fn has_lanes_of(&self, lane: Type) -> bool {
        let widths = if lane.is_float() { self.arithmetic_sizes } else { &LANE_WIDTHS };
        !self.vector_sizes.is_empty() && widths.contains(&lane.width())
    }

    /// The same instruction on lanes of this width. It may turn out to have no size.
    pub fn with_lane(&self, instr: &Instr, lane: u32) -> Option<&'static Instr> {
        let first = instr.lanes.map(|_| usize::from(instr.first))?;
        Some(&self.instrs[first + LANE_WIDTHS.iter().position(|&it| it == lane)?])
    }

    pub fn instr_named(&self, name: &str) -> Option<&'static Instr> {
        // Comparing the last letters first saves most calls of `memcmp`.
        let last = name.as_bytes().last();
        self.instrs.iter().find(|instr| instr.name.as_bytes().last() == last && instr.name == name)
    }
}

/// As `contains`, which is made for long slices.
#[inline]
pub(super) fn is_among(sizes: &[u32], width: u32) -> bool {
    match *sizes {
        [only] => only == width,
        [first, second] => first == width || second == width,
        _ => sizes.contains(&width),
    }
}

impl fmt::Debug for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// What MIR sees of one row of a target's table. These live in statics and are compared by address.
pub struct Instr {
    /// In capitals, as MIR and rules spell it.
    pub name: &'static str,
    pub defs: &'static [OperandKind],
    pub operands: &'static [OperandKind],
    pub behaviour: Behaviour,
    /// Whether the first two operands may change places.
    pub commutative: bool,
    /// Whether it makes its access in several pieces.
    pub is_split: bool,
    /// The row that takes this one's second operand as an immediate. Rules are derived from the pair.
    pub immediate_form: Option<&'static str>,
    /// For an instruction on vectors. The table has it for each of [`LANE_WIDTHS`] in turn.
    pub lanes: Option<LaneForm>,
    /// Its place in the table, or that of its first width of lanes.
    pub first: u16,
    /// What it does, on plain bits.
    pub semantics: for<'a> fn(&Cpu<'a>),
    /// The row that it is made from, with the text and the encoding, of which MIR knows nothing.
    pub row: &'static (dyn std::any::Any + Sync),
}

pub const LANE_WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// One width of lanes of a row.
#[derive(Clone, Copy)]
pub struct LaneForm {
    pub width: u32,
    /// The row's size where [`Width::Size`] is 32, 64 and 128 bits, if it has one.
    pub sizes: [Option<u16>; 3],
}

impl LaneForm {
    /// Its place among [`LANE_WIDTHS`].
    #[inline]
    pub const fn rank(self) -> usize {
        (self.width / 8).ilog2() as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    Pure,
    /// Its one result is its one immediate.
    Constant,
    Load,
    Store,
    /// Ends a block, and goes to the first of its two blocks when its condition holds.
    Branch,
}

#[derive(Clone, Copy)]
pub enum OperandKind {
    /// A general register.
    Reg(Width),
    /// A float or vector register.
    Float(Width),
    /// The one implicit register, of this width: the condition flags, or HI and LO together.
    Implicit(u32),
    /// An immediate, held as the value it stands for, and the test of whether it can be encoded.
    /// The test sees the size, and the operands before this one as well.
    Imm(Width, for<'a> fn(&Cpu<'a>, Expr<'a>) -> Expr<'a>),
    /// An immediate that rules and MIR spell by name, such as a condition: 8 bits wide, and worth
    /// its index in the list.
    Named(&'static [&'static str]),
    Block,
    Slot,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// The instruction's size: one of [`Isa::sizes`], or of [`Isa::arithmetic_sizes`] if float
    /// registers have it. It is the same for all such operands.
    Size,
    Fixed(u32),
}

impl OperandKind {
    /// `None` for what is not a register or an immediate.
    pub fn width(self) -> Option<Width> {
        match self {
            OperandKind::Reg(width) | OperandKind::Float(width) | OperandKind::Imm(width, _) => {
                Some(width)
            }
            OperandKind::Implicit(width) => Some(Width::Fixed(width)),
            OperandKind::Named(_) => Some(Width::Fixed(8)),
            OperandKind::Block | OperandKind::Slot | OperandKind::Symbol => None,
        }
    }
}

impl Instr {
    /// The row's size where [`Width::Size`] stands for `width`, if it may. For a row with no such
    /// operand, that is the pointer's width.
    #[inline]
    pub fn size_at(&self, isa: &Isa, width: u32) -> Option<u32> {
        if let Some(lanes) = self.lanes {
            return lanes.sizes[[32, 64, 128].iter().position(|&it| it == width)?].map(u32::from);
        }
        let is_float = |kind: &OperandKind| matches!(kind, OperandKind::Float(Width::Size));
        let is_float = self.defs.iter().chain(self.operands).any(is_float);
        if is_float { isa.arithmetic_sizes } else { isa.sizes }.contains(&width).then_some(width)
    }

    /// The row's size in `data`, which is well-formed.
    pub fn size(&self, function: &Function, data: &InstData) -> u32 {
        let width = self.sized_width(function, data);
        self.lanes.and_then(|_| self.size_at(function.isa, width)).unwrap_or(width)
    }

    /// What [`Width::Size`] stands for in `data`; the pointer width if no operand has that width.
    fn sized_width(&self, function: &Function, data: &InstData) -> u32 {
        let sized = |kind: &OperandKind| kind.width() == Some(Width::Size);
        if let Some(index) = self.defs.iter().position(sized) {
            return function.width(data.defs[index]);
        }
        match self.operands.iter().position(sized).map(|index| &data.operands[index]) {
            Some(Operand::Reg(reg)) => function.width(*reg),
            Some(Operand::Imm(bits)) => bits.width(),
            _ => function.isa.layout.pointer_width,
        }
    }
}

impl PartialEq for Instr {
    fn eq(&self, other: &Instr) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Instr {}

impl Hash for Instr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Instr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
