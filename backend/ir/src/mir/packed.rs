//! An operation on vectors whose registers have no lanes of their own.
//!
//! On plain bits every vector register has a float's type, so the instruction says how wide the
//! lanes are. Rules name vector operations in the same way, at every stage.

use super::check::fits_lanes;
use super::{Function, InstData, Isa, Opcode, Type};
use crate::vector::{Mask, VectorOp};
use crate::{Bits, Op};
use smallvec::{SmallVec, smallvec};

/// A shuffle's mask is then an immediate, with a byte for each lane. This one names no lane.
const NO_LANE: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Base {
    Each(Op),
    Vector(VectorOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packed {
    base: Base,
    /// The width of a lane of the first operand, or of a select's values.
    pub lane: u32,
}

/// How many lanes the result has, and then each operand. What is no vector has one.
pub type Counts = SmallVec<[u32; 4]>;

impl Packed {
    /// `None` for an opcode that has no such form.
    pub fn new(opcode: Opcode, lane: u32) -> Option<Packed> {
        use crate::Shape::*;
        use VectorOp::{Build, Reduce, Split};
        let base = match opcode {
            Opcode::Op(Op::TableLookup) => return None,
            Opcode::Op(op) => match op.shape() {
                Merge | Unmerge | Bitcast | Overflow | Carry | Convert | Offset => return None,
                _ => Base::Each(op),
            },
            Opcode::Vector(Build | Split | Reduce(Op::FAdd | Op::FMul)) => return None,
            Opcode::Vector(op) => Base::Vector(op),
            _ => return None,
        };
        Some(Packed { base, lane })
    }

    /// What `data` is, if its registers are vectors.
    pub fn of(function: &Function, data: &InstData) -> Option<Packed> {
        let ty = |index: usize| Some(function.ty(data.operands.get(index)?.as_reg()?));
        let leading = ty(usize::from(data.op() == Some(Op::Select)))?;
        ty(0)?.is_vector().then(|| Packed::new(data.opcode, leading.lane().width()))?
    }

    pub fn opcode(self) -> Opcode {
        match self.base {
            Base::Each(op) => op.into(),
            Base::Vector(op) => op.into(),
        }
    }

    /// Whether the last operand is an immediate.
    pub fn has_immediate(self) -> bool {
        match self.base {
            Base::Each(op) => op.shape().has_immediate(),
            Base::Vector(op) => op == VectorOp::Shuffle,
        }
    }

    /// `widths` are those of the result and then of each operand. `None` if they do not fit.
    pub fn counts(self, widths: &[u32]) -> Option<Counts> {
        let lane = self.lane;
        let count =
            |width: u32| Some(width.checked_div(lane)?).filter(|&it| it > 1 && it * lane == width);
        let counts: Counts = match (self.base, widths) {
            (Base::Each(op), _) => {
                let count = count(*widths.get(1 + usize::from(op == Op::Select))?)?;
                let vectors = widths.len() - usize::from(self.has_immediate());
                let counts = (0..widths.len()).map(|index| if index < vectors { count } else { 1 });
                let lanes = widths.iter().zip(counts.clone());
                let lanes = lanes.map(|(width, count)| (width % count == 0).then(|| width / count));
                fits_lanes(op, &lanes.collect::<Option<Counts>>()?).then(|| counts.collect())?
            }
            (Base::Vector(VectorOp::Extract), &[result, vector, _]) if result >= lane => {
                smallvec![1, count(vector)?, 1]
            }
            (Base::Vector(VectorOp::Insert), &[result, vector, value, _])
                if result == vector && value >= lane =>
            {
                smallvec![count(vector)?, count(vector)?, 1, 1]
            }
            (Base::Vector(VectorOp::Shuffle), &[result, first, second, mask])
                if first == second && mask == 8 * count(result)? && count(first)? < 128 =>
            {
                smallvec![count(result)?, count(first)?, count(first)?, 1]
            }
            (Base::Vector(VectorOp::Reduce(op)), &[result, vector])
                if result >= lane && fits_lanes(op, &[lane; 3]) =>
            {
                smallvec![1, count(vector)?]
            }
            _ => return None,
        };
        Some(counts)
    }

    /// Whether the target has a register for each of the `widths`, which are as for `counts`.
    pub fn is_held(self, isa: &Isa, widths: &[u32]) -> bool {
        let holds = |(&width, &count): (&u32, &u32)| match count {
            1 => isa.sizes.contains(&width),
            _ => isa.holds(Type::vector(count, Type::Scalar(width / count))),
        };
        let registers = widths.len() - usize::from(self.has_immediate());
        self.counts(widths).is_some_and(|it| widths.iter().zip(&it).take(registers).all(holds))
    }

    /// Lanes past the 254th have no byte.
    pub fn mask_bits(mask: &[Option<u32>]) -> Bits {
        let byte = |lane: &Option<u32>| lane.and_then(|it| it.try_into().ok()).unwrap_or(NO_LANE);
        Bits::from_le_bytes(8 * mask.len() as u32, &Vec::from_iter(mask.iter().map(byte)))
    }

    /// Undoes [`Packed::mask_bits`], for operands of `count` lanes.
    pub fn mask(bits: &Bits, count: u32) -> Mask {
        let bytes = (0..bits.width() as usize / 8).map(|index| u32::from(bits.byte(index)));
        bytes.map(|lane| (lane < 2 * count).then_some(lane)).collect()
    }
}

impl Opcode {
    /// The opcode without the width of its lanes, and that width if it has one. A target's
    /// instruction stays as it is.
    #[inline]
    pub fn unpacked(self) -> (Opcode, Option<u32>) {
        match self {
            Opcode::Packed(packed) => (packed.opcode(), Some(packed.lane)),
            Opcode::Target(instr) => (self, instr.lanes.map(|it| it.width)),
            _ => (self, None),
        }
    }

    /// Whether [`Opcode::unpacked`] gives a width.
    #[inline]
    pub fn has_lanes(self) -> bool {
        matches!(self, Opcode::Packed(_))
            || matches!(self, Opcode::Target(it) if it.lanes.is_some())
    }

    /// Undoes [`Opcode::unpacked`]. `None` if it has no form with such lanes.
    pub fn with_lane(self, isa: &Isa, lane: u32) -> Option<Opcode> {
        match self {
            Opcode::Target(instr) => isa.with_lane(instr, lane).map(Opcode::Target),
            _ => Packed::new(self, lane).map(Opcode::Packed),
        }
    }
}
