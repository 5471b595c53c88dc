//! Operations that may involve addresses: those on values, `getelementptr`, and promises.
//!
//! Only the low bits of a hidden address are trusted, yet differences and comparisons within one
//! object are exact, and so is its inequality with other objects and with null.

use super::memory::Memory;
use super::scalar::{Origin, Scalar, Scalars, compute};
use super::{Result, SetAside};
use crate::llvm::{Attributes, Type};
use crate::{Bits, Flags, Op, Predicate};
use smallvec::smallvec;

impl Memory<'_> {
    /// Applies an operation that is not on floats. Its first result has the type `ty`.
    pub fn apply(&self, op: Op, flags: Flags, operands: &[Scalar], ty: &Type) -> Result<Scalars> {
        let widths = &[self.layout.width(ty), 1];
        if let (Op::Freeze, [a], Some(word)) = (op, operands, self.frozen)
            && a.is_poison()
        {
            let bytes = word.to_le_bytes().repeat(widths[0].div_ceil(64) as usize);
            return Ok(smallvec![Bits::from_le_bytes(widths[0], &bytes).into()]);
        }
        if operands.iter().any(|operand| operand.origin != Origin::NONE || operand.is_nan)
            && let Some(result) = self.apply_to_address(op, flags, operands, widths)
        {
            return Ok(smallvec![result]);
        }
        compute(op, flags, operands, widths)
    }

    /// The result, where origins or known NaNs say more than bits do.
    fn apply_to_address(
        &self,
        op: Op,
        flags: Flags,
        operands: &[Scalar],
        widths: &[u32],
    ) -> Option<Scalar> {
        let on = |operands: &[Scalar]| compute(op, flags, operands, widths).ok()?.pop();
        let pretended =
            |a: &Scalar, b: &Scalar| on(&[a.bits.clone().into(), b.bits.clone().into()]);
        let moved = |address: &Scalar| Some(on(operands)?.with_origin(address.origin));
        match (op, operands) {
            (Op::Select, [condition, then, otherwise]) => {
                Some(if condition.exact()?.is_zero() { otherwise } else { then }.clone())
            }
            (Op::Copy | Op::Freeze, [a]) => {
                Some(a.clone()).filter(Scalar::is_defined).or_else(|| moved(a))
            }
            (Op::PtrToInt | Op::IntToPtr | Op::Trunc, [a]) if widths[0] <= a.width() => moved(a),
            (Op::Sub, [a, b]) if self.share_hidden_object(a, b) => pretended(a, b),
            (Op::ICmp(predicate), [a, b]) if self.is_settled(predicate, a, b) => pretended(a, b),
            (Op::ICmp(predicate), [a, b]) if predicate.is_equality() && flags.is_empty() => {
                let differ = self.differs(a, b) || self.differs(b, a);
                differ.then(|| Bits::from_bool(predicate == Predicate::Ne).into())
            }
            (_, [a, b]) if keeps_hidden_base(op, a, b) => moved(a),
            (_, [a, b]) if op.commuted() == Some(op) && keeps_hidden_base(op, b, a) => moved(b),
            _ => None,
        }
    }

    fn share_hidden_object(&self, a: &Scalar, b: &Scalar) -> bool {
        hidden_object(a).is_some() && hidden_object(a) == hidden_object(b)
    }

    /// Whether the comparison is the same wherever the object lies.
    fn is_settled(&self, predicate: Predicate, a: &Scalar, b: &Scalar) -> bool {
        let ordered = || !predicate.is_signed() && self.is_within(a, 0) && self.is_within(b, 0);
        self.share_hidden_object(a, b) && (predicate.is_equality() || ordered())
    }

    /// Whether `hidden` is in a hidden object, and `other` is null or inside another object.
    fn differs(&self, hidden: &Scalar, other: &Scalar) -> bool {
        let is_inside = |pointer: &Scalar| {
            self.is_within(pointer, 1)
                && pointer.origin.object().is_some_and(|object| self.objects[object].live)
        };
        hidden_object(hidden).is_some()
            && match other.exact() {
                Some(bits) if bits.is_zero() => self.is_within(hidden, 0),
                _ => {
                    hidden.origin.object() != other.origin.object()
                        && is_inside(hidden)
                        && is_inside(other)
                }
            }
    }

    /// Whether the object that `pointer` is based on has `size` bytes there.
    fn is_within(&self, pointer: &Scalar, size: u64) -> bool {
        let object = pointer.origin.object().map(|object| &self.objects[object]);
        pointer.width() == self.layout.pointer_width
            && object.is_some_and(|object| object.offset_of(pointer.bits.word(0), size).is_some())
    }

    /// `getelementptr` into `ty`. The operands are the base and the indices.
    pub fn element_pointer(
        &mut self,
        ty: &Type,
        flags: Flags,
        operands: &[Scalar],
    ) -> Result<Scalar> {
        let width = self.layout.pointer_width;
        let wrap = wrap_flags(flags);
        let (mut pointer, mut ty) = (operands[0].clone(), ty);
        for (position, index) in operands[1..].iter().enumerate() {
            let offset = match ty {
                Type::Struct(structure) if position > 0 => {
                    let field = index.bits.word(0) as usize;
                    ty = &structure.fields[field];
                    Bits::new(width, self.layout.field_offset(structure, field)).into()
                }
                _ => {
                    if let (Type::Array(_, element) | Type::Vector(_, element), 1..) =
                        (ty, position)
                    {
                        ty = element;
                    }
                    scale(index, Bits::new(width, self.layout.size(ty)), wrap)?
                }
            };
            pointer = self.advance(pointer, offset, flags)?;
        }
        Ok(pointer)
    }

    /// Adds a number of bytes, under the flags of a `getelementptr`.
    pub fn advance(&mut self, pointer: Scalar, offset: Scalar, flags: Flags) -> Result<Scalar> {
        let (width, flags) = (pointer.width(), flags | wrap_flags(flags));
        let known = pointer.exact().is_some() || hidden_object(&pointer).is_some();
        let Some(step) = offset.exact().filter(|_| known) else {
            let sum = single(Op::Add, Flags::empty(), &[pointer, offset], width)?;
            return Ok(if flags.is_empty() { sum } else { Scalar::poison(width) });
        };
        if step.is_zero() {
            return Ok(pointer);
        }
        let mut moved = Scalar { bits: &pointer.bits + step, ..pointer.clone() };
        let wraps = moved.bits.ult(&pointer.bits);
        let broken = flags.contains(Flags::NUW) && wraps
            || flags.contains(Flags::NSW) && wraps != step.is_negative();
        let in_bounds = if flags.contains(Flags::INBOUNDS) {
            // A pointer made from an integer takes the object that it points into.
            moved.origin = self.origin_of(&pointer);
            self.reach(moved.origin, &pointer, 0).and(self.reach(moved.origin, &moved, 0)).is_some()
        } else {
            // Outside its object, whether a hidden address wraps is not known.
            flags.is_empty() || pointer.exact().is_some() || self.is_within(&moved, 0)
        };
        Ok(if in_bounds && !broken { moved } else { Scalar::poison(width) })
    }

    /// Makes `value` poison if it may break what `attributes` promise, where that is defined.
    pub fn keep_promises(&mut self, value: &mut Scalar, attributes: &Attributes) -> Result<()> {
        let nonzero = || !value.allows(&Bits::zero(value.width())) || self.is_within(value, 0);
        let kept = (attributes.ranges.is_empty()
            || value.exact().is_some_and(|bits| is_in_ranges(bits, &attributes.ranges)))
            && (!attributes.nonnull || nonzero())
            && attributes.align.is_none_or(|align| value.is_aligned(align));
        if !kept {
            *value = Scalar::poison(value.width());
        }
        if attributes.noundef && !value.is_defined() {
            return Err(SetAside::Undefined("a noundef value is poison or undef"));
        }
        if attributes.dereferenceable > 0 {
            self.locate(value, attributes.dereferenceable, 1)?;
        }
        Ok(())
    }
}

/// Whether `bits` is in one of the half-open ranges, which may wrap.
pub fn is_in_ranges(bits: &Bits, ranges: &[(Bits, Bits)]) -> bool {
    ranges.iter().any(|(low, high)| (bits - low).ult(&(high - low)))
}

/// What the flags of a `getelementptr` promise of its arithmetic.
fn wrap_flags(flags: Flags) -> Flags {
    let mut wrap = flags & Flags::NUW;
    wrap.set(Flags::NSW, flags.intersects(Flags::NUSW | Flags::INBOUNDS));
    wrap
}

fn hidden_object(value: &Scalar) -> Option<usize> {
    value.origin.object().filter(|_| value.exact().is_none())
}

/// Whether `op` on a hidden address and `other` gives an address at a known distance from it.
fn keeps_hidden_base(op: Op, address: &Scalar, other: &Scalar) -> bool {
    let (Some(_), Some(untrusted), Some(other)) =
        (hidden_object(address), &address.untrusted, other.exact())
    else {
        return false;
    };
    match op {
        Op::Add | Op::Sub => true,
        Op::And => (untrusted & &!other).is_zero(),
        Op::Or | Op::Xor => (untrusted & other).is_zero(),
        _ => false,
    }
}

fn single(op: Op, flags: Flags, operands: &[Scalar], width: u32) -> Result<Scalar> {
    Ok(compute(op, flags, operands, &[width])?.swap_remove(0))
}

/// An index times the size of an element, at the width of a pointer.
fn scale(index: &Scalar, size: Bits, wrap: Flags) -> Result<Scalar> {
    let (width, operand) = (size.width(), std::slice::from_ref(index));
    let index = match index.width().cmp(&width) {
        std::cmp::Ordering::Less => single(Op::SExt, Flags::empty(), operand, width)?,
        std::cmp::Ordering::Greater => single(Op::Trunc, wrap, operand, width)?,
        std::cmp::Ordering::Equal => index.clone(),
    };
    if size.is_one() { Ok(index) } else { single(Op::Mul, wrap, &[index, size.into()], width) }
}
