//! The floating-point primitives, and their values on plain numbers.

use super::format::{Format, round, unpack};
use crate::{Bits, Concrete, Domain};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Half, Quad};

/// Correctly rounded to nearest, ties to even. Every NaN that they give is [`Format::nan`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arithmetic {
    Add,
    Mul,
    Div,
    /// C's `fmod`, which is not the remainder of IEEE 754.
    Rem,
    Sqrt,
    /// The first operand times the second, plus the third, rounded once.
    Fma,
}

/// The host's `float` and `double` are IEEE 754's, as Rust guarantees.
macro_rules! on_host {
    ($float:ty, $op:expr, $operands:expr) => {{
        let x = |index: usize| <$float>::from_bits($operands[index].word(0) as _);
        u128::from(<$float>::to_bits(match $op {
            Arithmetic::Add => x(0) + x(1),
            Arithmetic::Mul => x(0) * x(1),
            Arithmetic::Div => x(0) / x(1),
            Arithmetic::Rem => x(0) % x(1),
            Arithmetic::Sqrt => x(0).sqrt(),
            Arithmetic::Fma => x(0).mul_add(x(1), x(2)),
        }))
    }};
}

impl Arithmetic {
    pub fn apply(self, operands: &[Bits]) -> Bits {
        let width = operands[0].width();
        let result = match width {
            16 => self.in_software::<Half>(operands),
            32 => Bits::from_u128(width, on_host!(f32, self, operands)),
            64 => Bits::from_u128(width, on_host!(f64, self, operands)),
            _ => self.in_software::<Quad>(operands),
        };
        if Concrete.is_nan(&result).is_one() { Format::of(width).nan() } else { result }
    }

    fn in_software<F: Float>(self, operands: &[Bits]) -> Bits {
        let x = |index: usize| {
            F::from_bits(
                u128::from(operands[index].word(1)) << 64 | u128::from(operands[index].word(0)),
            )
        };
        let result = match self {
            Arithmetic::Add => x(0) + x(1),
            Arithmetic::Mul => x(0) * x(1),
            Arithmetic::Div => x(0) / x(1),
            Arithmetic::Rem => x(0).c_fmod(x(1)),
            Arithmetic::Sqrt => return square_root(&operands[0]),
            Arithmetic::Fma => x(0).mul_add(x(1), x(2)),
        };
        Bits::from_u128(operands[0].width(), result.value.to_bits())
    }
}

/// `rustc_apfloat` has none.
fn square_root(x: &Bits) -> Bits {
    let format = Format::of(x.width());
    if x.shl(1).is_zero() || *x == format.infinity() {
        return x.clone();
    }
    if format.infinity().ult(x) {
        return format.nan();
    }
    // An even power of two is left over, and the root has bits to spare even for a subnormal.
    let (significand, scale) = unpack(&Concrete, x);
    let raised = 2 * format.width + u32::from(scale.bit(0));
    let square = significand.to_big() << raised;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    let sticky = Bits::from_big(2 * format.width, root * 2u32 + u32::from(is_inexact));
    let scale = (&scale - &Bits::new(scale.width(), (raised + 2).into())).ashr(1);
    round(&Concrete, format, &sticky, &scale)
}
