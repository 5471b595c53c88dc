//! The interpreter's integers, floats and pointers, and the operations on them.

use super::partial::{Partial, PartialDomain};
use super::{Result, SetAside};
use crate::semantics::{Format, Val, evaluate};
use crate::{Bits, Concrete, Domain, Flags, Op, Shape};
use smallvec::SmallVec;
use std::fmt;

/// An integer, a float or a pointer, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub(super) bits: Bits,
    /// Never zero.
    pub(super) untrusted: Option<Bits>,
    pub(super) state: State,
    pub(super) origin: Origin,
    /// Whether its bits are a NaN's, though some are untrusted.
    pub(super) is_nan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// One value, even if we do not know all of it.
    Defined,
    /// The untrusted bits may differ at each use, which `noundef` forbids.
    Undef,
    /// Poison under some choice.
    Poison,
}

/// What a pointer is based on. If the object's address is hidden, the pointer's bits are still
/// exact relative to the address that we pretend it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    object: u32,
    /// The innermost `noalias` parameter that it came through, or zero.
    pub scope: u32,
}

impl Origin {
    pub const NONE: Origin = Origin { object: u32::MAX, scope: 0 };

    pub fn of(object: usize) -> Origin {
        Origin { object: object as u32, scope: 0 }
    }

    pub fn object(self) -> Option<usize> {
        (self.object != u32::MAX).then_some(self.object as usize)
    }
}

impl From<Bits> for Scalar {
    #[inline]
    fn from(bits: Bits) -> Scalar {
        Scalar { bits, untrusted: None, state: State::Defined, origin: Origin::NONE, is_nan: false }
    }
}

impl Scalar {
    /// The value, if it is not poison and every bit is trusted.
    #[inline]
    pub fn exact(&self) -> Option<&Bits> {
        self.untrusted.is_none().then_some(&self.bits)
    }

    pub fn is_poison(&self) -> bool {
        self.state == State::Poison
    }

    /// Whether it is neither poison nor made from `undef`.
    pub fn is_defined(&self) -> bool {
        self.state == State::Defined
    }

    pub fn has_trusted_bits(&self) -> bool {
        !self.untrusted.as_ref().is_some_and(Bits::is_ones)
    }

    /// Whether `actual`, of the same width, agrees with all that is known.
    pub fn allows(&self, actual: &Bits) -> bool {
        match &self.untrusted {
            None => self.bits == *actual,
            Some(_) if self.is_nan && Concrete.is_nan(actual).is_zero() => false,
            Some(untrusted) => &self.bits | untrusted == actual | untrusted,
        }
    }

    /// The value, if it is exact, based on no object and no wider than a register.
    #[inline]
    pub(super) fn number(&self) -> Option<&Bits> {
        self.exact().filter(|bits| self.origin == Origin::NONE && bits.width() <= 64)
    }

    #[inline]
    pub(super) fn from_concrete(Val { bits, poison }: &Val<Bits>) -> Scalar {
        if poison.is_zero() { bits.clone().into() } else { Scalar::poison(bits.width()) }
    }

    pub(super) fn poison(width: u32) -> Scalar {
        Scalar::arbitrary(width, State::Poison)
    }

    pub(super) fn undef(width: u32) -> Scalar {
        Scalar::arbitrary(width, State::Undef)
    }

    pub(super) fn arbitrary(width: u32, state: State) -> Scalar {
        Scalar::partly(Bits::zero(width), Bits::ones(width), state)
    }

    /// Whether this float is a signalling NaN under some choice.
    pub(super) fn may_signal(&self) -> bool {
        let quiet_bit = Format::of(self.width()).fraction - 1;
        self.exact().is_none_or(|bits| Concrete.is_nan(bits).is_one() && !bits.bit(quiet_bit))
    }

    /// Keeps the invariants: poison has no trusted bit, and an exact value is defined.
    pub(super) fn partly(bits: Bits, untrusted: Bits, state: State) -> Scalar {
        let untrusted = if state == State::Poison { Bits::ones(bits.width()) } else { untrusted };
        if untrusted.is_zero() {
            return bits.into();
        }
        Scalar { bits, untrusted: Some(untrusted), state, origin: Origin::NONE, is_nan: false }
    }

    pub(super) fn with_origin(self, origin: Origin) -> Scalar {
        if self.is_poison() { self } else { Scalar { origin, ..self } }
    }

    pub fn width(&self) -> u32 {
        self.bits.width()
    }

    /// The value, for a use that is undefined behaviour on poison.
    pub(super) fn require(&self, use_: &'static str, on_poison: &'static str) -> Result<&Bits> {
        self.exact().ok_or_else(|| self.distrust(use_, on_poison))
    }

    fn distrust(&self, use_: &'static str, on_poison: &'static str) -> SetAside {
        if self.is_poison() { SetAside::Undefined(on_poison) } else { SetAside::Untrusted(use_) }
    }

    /// Whether it is a multiple of `align` under every choice.
    pub(super) fn is_aligned(&self, align: u64) -> bool {
        let untrusted = self.untrusted.as_ref().map_or(0, |mask| mask.word(0));
        (self.bits.word(0) | untrusted) & (align - 1) == 0
    }

    pub(super) fn from_partial(Val { bits, poison }: Val<Partial>, from_undef: bool) -> Scalar {
        let state = if from_undef { State::Undef } else { State::Defined };
        Scalar::partly(
            bits.bits,
            bits.untrusted,
            if poison.may_hold() { State::Poison } else { state },
        )
    }

    pub(super) fn to_partial(&self) -> Val<Partial> {
        let untrusted = self.untrusted.clone().unwrap_or_else(|| Bits::zero(self.width()));
        let poison = Partial { bits: Bits::from_bool(self.is_poison()), untrusted: Bits::zero(1) };
        Val { bits: Partial { bits: self.bits.clone(), untrusted }, poison }
    }
}

pub(super) type Scalars = SmallVec<[Scalar; 2]>;

/// Applies an operation to the operands' bits. The results have no origin. `widths` may end with
/// that of a flag which `op` does not give.
pub(super) fn compute(
    op: Op,
    flags: Flags,
    operands: &[Scalar],
    widths: &[u32],
) -> Result<Scalars> {
    const DIVISION: &str = "a division by zero, by poison or with overflow";
    let widths = if op.shape() == Shape::Overflow { widths } else { &widths[..1] };
    if op != Op::AnyExt && operands.iter().all(|operand| operand.exact().is_some()) {
        let operands: SmallVec<[_; 3]> =
            operands.iter().map(|operand| Val::defined(&Concrete, operand.bits.clone())).collect();
        let outcome = evaluate(&Concrete, op, flags, &operands, widths);
        if !outcome.undefined.is_zero() {
            return Err(SetAside::Undefined(DIVISION));
        }
        return Ok(outcome.results.iter().map(Scalar::from_concrete).collect());
    }
    let partials: SmallVec<[_; 3]> = operands.iter().map(Scalar::to_partial).collect();
    let outcome = evaluate(&PartialDomain, op, flags, &partials, widths);
    if !outcome.undefined.untrusted.is_zero() {
        return Err(SetAside::Untrusted("whether a division is defined"));
    } else if outcome.undefined.may_hold() {
        return Err(SetAside::Undefined(DIVISION));
    }
    let undef = op != Op::Freeze && operands.iter().any(|operand| operand.state == State::Undef);
    Ok(outcome.results.into_iter().map(|result| Scalar::from_partial(result, undef)).collect())
}

/// Hexadecimal, with the mask of the trusted bits if some are not.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.untrusted {
            None => write!(f, "{:#x}", self.bits),
            Some(_) if self.is_poison() => f.write_str("poison"),
            Some(untrusted) if self.is_nan && untrusted.is_negative() => f.write_str("a NaN"),
            Some(_) if self.is_nan && self.bits.is_negative() => f.write_str("a negative NaN"),
            Some(_) if self.is_nan => f.write_str("a positive NaN"),
            Some(untrusted) if untrusted.is_ones() => f.write_str("any value"),
            Some(untrusted) => {
                write!(f, "{:#x} in the bits {:#x}", &self.bits & &!untrusted, !untrusted)
            }
        }
    }
}
