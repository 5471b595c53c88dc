//! The bit-vector primitives that every meaning is written in.
//!
//! A domain is a way to compute with them: on numbers ([`Concrete`]), on numbers with untrusted
//! bits (the interpreter), or on terms (the validator). A truth value is a vector of one bit.

mod arithmetic;
pub(crate) mod format;

pub use arithmetic::Arithmetic;
pub use format::Format;

use crate::{Bits, Op};
use format::magnitude;

/// The primitives of two operands, with their SMT-LIB meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
    /// The first operand above the second; the only primitive whose operands may differ in width.
    Concat,
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, a: &Bits, b: &Bits) -> Bits {
        match self {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::UDiv => a.udiv(b),
            Binary::SDiv => a.sdiv(b),
            Binary::URem => a.urem(b),
            Binary::SRem => a.srem(b),
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl => a.shl(b.saturating_u32()),
            Binary::LShr => a.lshr(b.saturating_u32()),
            Binary::AShr => a.ashr(b.saturating_u32()),
            Binary::Eq => Bits::from_bool(a == b),
            Binary::Ult => Bits::from_bool(a.ult(b)),
            Binary::Slt => Bits::from_bool(a.slt(b)),
            Binary::Concat => a.concat(b),
        }
    }
}

macro_rules! shorthands {
    ($($method:ident $primitive:ident)*) => {$(
        #[inline]
        fn $method(&self, a: &Self::Value, b: &Self::Value) -> Self::Value {
            self.binary(Binary::$primitive, a, b)
        }
    )*};
}

/// Methods take `&self` so that calls nest; a domain with state keeps it in a cell. A domain may
/// override a provided method with a faster one of the same meaning.
pub trait Domain {
    type Value: Clone;

    fn width(&self, value: &Self::Value) -> u32;
    fn constant(&self, bits: Bits) -> Self::Value;
    /// A fresh choice that nothing may rely on.
    fn arbitrary(&self, width: u32) -> Self::Value;
    fn binary(&self, op: Binary, a: &Self::Value, b: &Self::Value) -> Self::Value;
    /// The `width` bits from bit `low` up, all of which exist.
    fn extract(&self, value: &Self::Value, low: u32, width: u32) -> Self::Value;
    /// Sign extension to a larger `width`.
    fn sext(&self, value: &Self::Value, width: u32) -> Self::Value;
    fn ite(
        &self,
        condition: &Self::Value,
        then: &Self::Value,
        otherwise: &Self::Value,
    ) -> Self::Value;

    /// The operands are floats of one width, as many as `op` takes.
    fn float(&self, op: Arithmetic, operands: &[Self::Value]) -> Self::Value;

    /// The number that `value` is, if the domain can tell. It only saves work.
    fn as_number(&self, _value: &Self::Value) -> Option<Bits> {
        None
    }

    shorthands! {
        add Add sub Sub mul Mul udiv UDiv sdiv SDiv urem URem srem SRem and And or Or xor Xor
        shl Shl lshr LShr ashr AShr eq Eq ult Ult slt Slt concat Concat
    }

    #[inline]
    fn number(&self, width: u32, value: u64) -> Self::Value {
        self.constant(Bits::new(width, value))
    }

    #[inline]
    fn boolean(&self, value: bool) -> Self::Value {
        self.constant(Bits::from_bool(value))
    }

    fn not(&self, value: &Self::Value) -> Self::Value {
        self.xor(value, &self.constant(Bits::ones(self.width(value))))
    }

    fn neg(&self, value: &Self::Value) -> Self::Value {
        self.sub(&self.number(self.width(value), 0), value)
    }

    fn ne(&self, a: &Self::Value, b: &Self::Value) -> Self::Value {
        self.not(&self.eq(a, b))
    }

    fn is_zero(&self, value: &Self::Value) -> Self::Value {
        self.eq(value, &self.number(self.width(value), 0))
    }

    fn is_nonzero(&self, value: &Self::Value) -> Self::Value {
        if self.width(value) == 1 { value.clone() } else { self.not(&self.is_zero(value)) }
    }

    /// Whether any of `truths` holds. Halving keeps long lists cheap as terms.
    fn any_of(&self, truths: &[Self::Value]) -> Self::Value {
        match truths {
            [] => self.boolean(false),
            [only] => only.clone(),
            _ => {
                let (low, high) = truths.split_at(truths.len() / 2);
                self.or(&self.any_of(low), &self.any_of(high))
            }
        }
    }

    fn sign(&self, value: &Self::Value) -> Self::Value {
        self.extract(value, self.width(value) - 1, 1)
    }

    /// Truncates, or extends with zeros.
    fn resize(&self, value: &Self::Value, width: u32) -> Self::Value {
        match self.width(value) {
            from if from == width => value.clone(),
            from if from > width => self.extract(value, 0, width),
            from => self.concat(&self.number(width - from, 0), value),
        }
    }

    /// Truncates, or extends with the sign.
    fn resize_signed(&self, value: &Self::Value, width: u32) -> Self::Value {
        if width > self.width(value) { self.sext(value, width) } else { self.resize(value, width) }
    }

    /// The value's pieces of `unit` bits in the opposite order.
    fn reverse(&self, value: &Self::Value, unit: u32) -> Self::Value {
        let pieces = self.width(value) / unit;
        if pieces <= 1 {
            return value.clone();
        }
        let (low, high) = halves(self, value, pieces / 2 * unit);
        self.concat(&self.reverse(&low, unit), &self.reverse(&high, unit))
    }

    fn count_ones(&self, value: &Self::Value) -> Self::Value {
        if let Some(number) = self.as_number(value) {
            return self.constant(Concrete.count_ones(&number));
        }
        let width = self.width(value);
        if width == 1 {
            return value.clone();
        }
        let (low, high) = halves(self, value, width / 2);
        let count = |half: &Self::Value| self.resize(&self.count_ones(half), width.ilog2() + 1);
        self.resize(&self.add(&count(&low), &count(&high)), width)
    }

    fn leading_zeros(&self, value: &Self::Value) -> Self::Value {
        if let Some(number) = self.as_number(value) {
            return self.constant(Concrete.leading_zeros(&number));
        }
        let width = self.width(value);
        let count = |zeros: u32| self.number(width.ilog2() + 1, zeros.into());
        let narrow = (0..width).fold(count(width), |rest, bit| {
            self.ite(&self.extract(value, bit, 1), &count(width - 1 - bit), &rest)
        });
        self.resize(&narrow, width)
    }

    fn trailing_zeros(&self, value: &Self::Value) -> Self::Value {
        if let Some(number) = self.as_number(value) {
            return self.constant(Concrete.trailing_zeros(&number));
        }
        self.leading_zeros(&self.reverse(value, 1))
    }

    fn is_nan(&self, float: &Self::Value) -> Self::Value {
        self.ult(&self.constant(Format::of(self.width(float)).infinity()), &magnitude(self, float))
    }

    /// The float, or if that is a NaN, an arbitrary NaN.
    fn any_nan(&self, float: &Self::Value) -> Self::Value {
        chosen_nan(self, float)
    }

    /// As [`Domain::any_nan`], for what `op` makes of these operands. A domain may hold that the two
    /// decide the NaN. The float alone does not: `x - y` and `x + -y` can give different ones.
    fn nan_of(&self, _op: Op, _operands: &[Self::Value], float: &Self::Value) -> Self::Value {
        self.any_nan(float)
    }

    fn with_sign(&self, float: &Self::Value, sign: &Self::Value) -> Self::Value {
        self.concat(sign, &self.extract(float, 0, self.width(float) - 1))
    }
}

fn halves<D: Domain + ?Sized>(d: &D, value: &D::Value, at: u32) -> (D::Value, D::Value) {
    (d.extract(value, 0, at), d.extract(value, at, d.width(value) - at))
}

fn chosen_nan<D: Domain + ?Sized>(d: &D, float: &D::Value) -> D::Value {
    let chosen = d.arbitrary(d.width(float));
    let nan = d.ite(&d.is_nan(&chosen), &chosen, &d.constant(Format::of(d.width(float)).nan()));
    d.ite(&d.is_nan(float), &nan, float)
}

/// A [`Domain`] of plain numbers, which only has to say what its arbitrary choices are.
pub trait Numbers {
    fn choose(&self, width: u32) -> Bits;

    /// As [`Domain::any_nan`].
    fn choose_nan(&self, float: &Bits) -> Bits {
        chosen_nan(self, float)
    }
}

/// Its arbitrary choice is always zero, which suits a constant folder and no checker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concrete;

impl Numbers for Concrete {
    fn choose(&self, width: u32) -> Bits {
        Bits::zero(width)
    }
}

impl<N: Numbers + ?Sized> Domain for N {
    type Value = Bits;

    #[inline]
    fn width(&self, value: &Bits) -> u32 {
        value.width()
    }

    #[inline]
    fn constant(&self, bits: Bits) -> Bits {
        bits
    }

    fn arbitrary(&self, width: u32) -> Bits {
        self.choose(width)
    }

    fn any_nan(&self, float: &Bits) -> Bits {
        self.choose_nan(float)
    }

    // Each caller names one primitive, so that the match goes.
    #[inline(always)]
    fn binary(&self, op: Binary, a: &Bits, b: &Bits) -> Bits {
        op.apply(a, b)
    }

    #[inline]
    fn extract(&self, value: &Bits, low: u32, width: u32) -> Bits {
        value.extract(low, width)
    }

    fn sext(&self, value: &Bits, width: u32) -> Bits {
        value.resize_signed(width)
    }

    #[inline]
    fn ite(&self, condition: &Bits, then: &Bits, otherwise: &Bits) -> Bits {
        if condition.is_zero() { otherwise.clone() } else { then.clone() }
    }

    fn float(&self, op: Arithmetic, operands: &[Bits]) -> Bits {
        op.apply(operands)
    }

    #[inline]
    fn not(&self, value: &Bits) -> Bits {
        !value
    }

    #[inline]
    fn resize_signed(&self, value: &Bits, width: u32) -> Bits {
        value.resize_signed(width)
    }

    #[inline]
    fn resize(&self, value: &Bits, width: u32) -> Bits {
        value.resize(width)
    }

    fn count_ones(&self, value: &Bits) -> Bits {
        Bits::new(value.width(), value.count_ones().into())
    }

    fn leading_zeros(&self, value: &Bits) -> Bits {
        Bits::new(value.width(), value.leading_zeros().into())
    }

    fn trailing_zeros(&self, value: &Bits) -> Bits {
        Bits::new(value.width(), value.trailing_zeros().into())
    }
}
