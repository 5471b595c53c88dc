//! The C routines that code generators know the meaning of. They are run, and get no stand-in.

use super::execute::Execution;
use super::scalar::{Scalar, Scalars, State};
use super::{Result, SetAside};
use crate::llvm::{DataLayout, MemoryOp, Signature, Type};
use crate::{Bits, Flags, Op};
use smallvec::smallvec;

/// The routines of C's mathematical library that a code generator may call or expand by itself.
const LIBRARY: [(&str, Op); 18] = [
    ("fmod", Op::FRem),
    ("fma", Op::Fma),
    ("sqrt", Op::Sqrt),
    ("fabs", Op::FAbs),
    ("copysign", Op::CopySign),
    ("floor", Op::Floor),
    ("ceil", Op::Ceil),
    ("trunc", Op::FTrunc),
    ("round", Op::Round),
    ("roundeven", Op::RoundEven),
    ("rint", Op::Rint),
    ("nearbyint", Op::NearbyInt),
    ("fmin", Op::MinNum),
    ("fmax", Op::MaxNum),
    ("fminimum", Op::Minimum),
    ("fmaximum", Op::Maximum),
    ("fminimum_num", Op::MinimumNum),
    ("fmaximum_num", Op::MaximumNum),
];

/// The operation that the C routine `name` performs, and the width of its floats.
pub fn math_routine(name: &str, layout: DataLayout) -> Option<(Op, u32)> {
    LIBRARY.iter().find_map(|&(stem, op)| match name.strip_prefix(stem)? {
        "f" => Some((op, 32)),
        "" => Some((op, 64)),
        "l" => Some((op, 2 * layout.pointer_width)),
        "f128" => Some((op, 128)),
        _ => None,
    })
}

impl Execution<'_, '_, '_> {
    /// Runs the routine `name`, if it is one that a code generator may call or expand by itself.
    pub fn routine(
        &mut self,
        name: &str,
        signature: &Signature,
        arguments: &[Scalar],
    ) -> Result<Option<Scalars>> {
        let (result, layout) = (&signature.result.ty, self.memory.layout);
        if let (Type::Float(kind), Some((op, width))) = (result, math_routine(name, layout))
            && kind.width() == width
            && signature.fixed.is_none()
            && op.routine_operands() == Some(arguments.len() as u32)
            && signature.params.iter().all(|param| param.ty == *result)
        {
            return self.apply(op, Flags::empty(), arguments, result).map(Some);
        }
        Ok(Some(match (MemoryOp::from_routine(name), result) {
            _ if arguments.len() != 3 || signature.params[0].ty != Type::Ptr => return Ok(None),
            (Some(op), ty @ (Type::Ptr | Type::Void)) => {
                self.move_memory(op, arguments, [1, 1], false)?;
                arguments[..ty.leaf_count() as usize].into()
            }
            (None, Type::Ptr)
                if name == "mempcpy" && arguments[2].width() == layout.pointer_width =>
            {
                self.move_memory(MemoryOp::Copy, arguments, [1, 1], false)?;
                let (start, size) = (arguments[0].clone(), arguments[2].clone());
                smallvec![self.memory.advance(start, size, Flags::empty())?]
            }
            (None, &Type::Int(width)) if matches!(name, "memcmp" | "bcmp") => {
                smallvec![self.compare_memory(arguments, width, name == "memcmp")?]
            }
            _ => return Ok(None),
        }))
    }

    /// Only the sign of `memcmp` is specified, and of `bcmp` only whether it is zero. Marked bits
    /// cannot say "not zero", so a positive result is arbitrary.
    fn compare_memory(
        &mut self,
        arguments: &[Scalar],
        width: u32,
        ordered: bool,
    ) -> Result<Scalar> {
        let size = self.length(&arguments[2])?;
        let mut read = |pointer: &Scalar| -> Result<Vec<u8>> {
            let place = self.memory.locate(pointer, size as u64, 1)?;
            let bytes = self.memory.read(place, size)?;
            let trusted = bytes.iter().map(|byte| (byte.untrusted == 0).then_some(byte.value));
            trusted.collect::<Option<_>>().ok_or(SetAside::Untrusted("a comparison of memory"))
        };
        let order = match size {
            0 => std::cmp::Ordering::Equal,
            _ => read(&arguments[0])?.cmp(&read(&arguments[1])?),
        };
        if order.is_eq() {
            return Ok(Bits::zero(width).into());
        }
        let untrusted = if ordered { Bits::signed_max(width) } else { Bits::ones(width) };
        Ok(Scalar::partly(Bits::from_i64(width, order as i64), untrusted, State::Defined))
    }
}
