//! The IEEE 754 binary formats, and their conversions written in bit-vector primitives.
//!
//! A float is its bits, and its width says which format they have. Rounding is to nearest, ties to
//! even, which is the only mode that LLVM's ordinary operations know.

use crate::{Bits, Domain};

/// The width of exponents while they are worked on.
const EXPONENT: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub width: u32,
    /// The stored bits of the significand.
    pub fraction: u32,
}

impl Format {
    pub const WIDTHS: [u32; 4] = [16, 32, 64, 128];

    /// `width` is one of [`Format::WIDTHS`].
    pub fn of(width: u32) -> Format {
        let fraction = match width {
            16 => 10,
            32 => 23,
            64 => 52,
            128 => 112,
            _ => panic!("no float is {width} bits wide"),
        };
        Format { width, fraction }
    }

    pub fn exponent(self) -> u32 {
        self.width - 1 - self.fraction
    }

    pub fn bias(self) -> u32 {
        (1 << (self.exponent() - 1)) - 1
    }

    /// Two to the power `exponent`, which is within the normal range.
    pub fn power_of_two(self, exponent: i32) -> Bits {
        Bits::new(self.width, self.bias().wrapping_add_signed(exponent).into()).shl(self.fraction)
    }

    pub fn infinity(self) -> Bits {
        Bits::low_mask(self.width, self.exponent()).shl(self.fraction)
    }

    /// The quiet NaN with no sign and no payload.
    pub fn nan(self) -> Bits {
        Bits::low_mask(self.width, self.exponent() + 1).shl(self.fraction - 1)
    }
}

/// A float's bits with the sign cleared.
pub(crate) fn magnitude<D: Domain + ?Sized>(d: &D, x: &D::Value) -> D::Value {
    d.and(x, &d.constant(Bits::signed_max(d.width(x))))
}

pub(crate) fn is_infinite<D: Domain + ?Sized>(d: &D, x: &D::Value) -> D::Value {
    d.eq(&magnitude(d, x), &d.constant(Format::of(d.width(x)).infinity()))
}

fn signed<D: Domain + ?Sized>(d: &D, value: i64) -> D::Value {
    d.constant(Bits::from_i64(EXPONENT, value))
}

/// The exponent's field, less the bias.
fn unbiased<D: Domain + ?Sized>(d: &D, x: &D::Value) -> D::Value {
    let format = Format::of(d.width(x));
    let field = d.resize(&d.extract(x, format.fraction, format.exponent()), EXPONENT);
    d.sub(&field, &signed(d, format.bias().into()))
}

/// A finite float's magnitude as an integer, and the power of two that scales it.
pub(crate) fn unpack<D: Domain + ?Sized>(d: &D, x: &D::Value) -> (D::Value, D::Value) {
    let format = Format::of(d.width(x));
    let is_normal = d.is_nonzero(&d.extract(x, format.fraction, format.exponent()));
    let exponent = d.ite(&is_normal, &unbiased(d, x), &signed(d, 1 - i64::from(format.bias())));
    let significand = d.concat(&is_normal, &d.extract(x, 0, format.fraction));
    (significand, d.sub(&exponent, &signed(d, format.fraction.into())))
}

/// The float nearest to the unsigned `significand` times two to the power `scale`.
pub(crate) fn round<D: Domain + ?Sized>(
    d: &D,
    format: Format,
    significand: &D::Value,
    scale: &D::Value,
) -> D::Value {
    // Two spare bits on top let one shift drop everything, and still leave less than half.
    let width = (d.width(significand).max(format.fraction + 3) + 2).next_multiple_of(EXPONENT);
    let wide = d.resize(significand, width);
    let zeros = d.leading_zeros(&wide);
    let normalized = d.shl(&wide, &d.sub(&zeros, &d.number(width, 2)));
    let top = i64::from(width - 1 + format.bias());
    let field = d.sub(&d.add(scale, &signed(d, top)), &d.resize(&zeros, EXPONENT));

    let (one, most) = (signed(d, 1), signed(d, (width - 1).into()));
    let stored = d.ite(&d.slt(&field, &one), &one, &field);
    let excess = d.add(&signed(d, (width - 3 - format.fraction).into()), &d.sub(&stored, &field));
    let dropped = d.resize(&d.ite(&d.ult(&excess, &most), &excess, &most), width);
    let kept = d.lshr(&normalized, &dropped);
    let rest = d.shl(&normalized, &d.sub(&d.number(width, width.into()), &dropped));
    let rest_or_odd = d.or(&rest, &d.and(&kept, &d.number(width, 1)));
    let up = d.ult(&d.constant(Bits::signed_min(width)), &rest_or_odd);

    // The leading one, and any carry from rounding, add to the exponent.
    let fit = |value: &D::Value| d.resize(value, format.width);
    let base = d.shl(&fit(&d.sub(&stored, &one)), &d.number(format.width, format.fraction.into()));
    let finite = d.add(&d.add(&base, &fit(&kept)), &fit(&up));
    let overflows = d.slt(&signed(d, (2 * format.bias()).into()), &field);
    let nonzero = d.ite(&overflows, &d.constant(format.infinity()), &finite);
    d.ite(&d.is_zero(significand), &d.number(format.width, 0), &nonzero)
}

pub(crate) fn convert<D: Domain + ?Sized>(d: &D, x: &D::Value, width: u32) -> D::Value {
    let (format, (significand, scale)) = (Format::of(width), unpack(d, x));
    let finite = round(d, format, &significand, &scale);
    let number = d.ite(&is_infinite(d, x), &d.constant(format.infinity()), &finite);
    d.ite(&d.is_nan(x), &d.constant(format.nan()), &d.with_sign(&number, &d.sign(x)))
}

pub(crate) fn from_integer<D: Domain + ?Sized>(
    d: &D,
    is_signed: bool,
    x: &D::Value,
    width: u32,
) -> D::Value {
    let from = |magnitude: &D::Value| round(d, Format::of(width), magnitude, &signed(d, 0));
    if is_signed {
        d.with_sign(&from(&d.ite(&d.sign(x), &d.neg(x), x)), &d.sign(x))
    } else {
        from(x)
    }
}

/// The whole part of `x`, and whether that does not fit in `width` bits.
pub(crate) fn to_integer<D: Domain + ?Sized>(
    d: &D,
    is_signed: bool,
    x: &D::Value,
    width: u32,
) -> (D::Value, D::Value) {
    let (format, (significand, scale), sign) = (Format::of(d.width(x)), unpack(d, x), d.sign(x));
    let room = width.max(format.fraction + 1).next_multiple_of(EXPONENT);
    let wide = d.resize(&significand, room);
    let raised = d.shl(&wide, &d.resize(&scale, room));
    let lowered = d.lshr(&wide, &d.resize(&d.neg(&scale), room));
    let whole = d.resize(&d.ite(&d.sign(&scale), &lowered, &raised), width);

    let last = width.min(format.bias() + 1) - 1;
    let is_huge = d.slt(&signed(d, last.into()), &unbiased(d, x));
    let is_beyond = if is_signed {
        d.ult(&d.add(&d.constant(Bits::signed_max(width)), &d.resize(&sign, width)), &whole)
    } else {
        d.and(&sign, &d.is_nonzero(&whole))
    };
    (d.ite(&sign, &d.neg(&whole), &whole), d.or(&is_huge, &is_beyond))
}

/// Where a number that is not whole goes.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestAway,
    NearestEven,
}

pub(crate) fn to_whole<D: Domain + ?Sized>(d: &D, rounding: Rounding, x: &D::Value) -> D::Value {
    let (width, exponent, size) = (d.width(x), unbiased(d, x), magnitude(d, x));
    let (format, zero, one) = (Format::of(width), d.number(width, 0), d.number(width, 1));
    // The bits below the point, for a number of at least 1; none once it is large.
    let all = d.constant(Bits::low_mask(width, format.fraction));
    let below = d.lshr(&all, &d.resize(&exponent, width));
    let (under_half, half) = (d.lshr(&below, &one), d.constant(format.power_of_two(-1)));
    let outward =
        |away: D::Value| (d.ite(&away, &below, &zero), d.and(&away, &d.is_nonzero(&size)));
    let (increment, reaches_one) = match rounding {
        Rounding::Down => outward(d.sign(x)),
        Rounding::Up => outward(d.not(&d.sign(x))),
        Rounding::TowardZero => (zero.clone(), d.boolean(false)),
        Rounding::NearestAway => (d.xor(&below, &under_half), d.not(&d.ult(&size, &half))),
        Rounding::NearestEven => {
            let is_odd = d.is_nonzero(&d.and(&size, &d.add(&below, &one)));
            (d.ite(&is_odd, &d.xor(&below, &under_half), &under_half), d.ult(&half, &size))
        }
    };
    let large = d.and(&d.add(&size, &increment), &d.not(&below));
    let small = d.ite(&reaches_one, &d.constant(format.power_of_two(0)), &zero);
    d.with_sign(&d.ite(&d.sign(&exponent), &small, &large), &d.sign(x))
}
