//! Fixed-width bit vectors with wrapping arithmetic. Those of up to 128 bits do not allocate.
//!
//! Every operation is total and follows SMT-LIB, so that the concrete domain and the solver agree
//! even on division by zero and on shifts past the width. Operands must have equal widths.

use num_bigint::BigUint;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};
use std::sync::Arc;

/// The widest integer type that input may use. Intermediate values may be wider.
pub const MAX_WIDTH: u32 = 1024;

/// A bit vector of at least one bit, with no signedness of its own.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bits(Repr);

/// Bits past the width are always zero, and the width alone decides the variant.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Repr {
    Small { width: u32, high: u64, low: u64 },
    Wide { width: u32, value: Arc<BigUint> },
}

/// For each width up to 128, that many ones. A table is faster than a shift of 128 bits.
static MASKS: [u128; 129] = {
    let (mut masks, mut width) = ([0; 129], 1);
    while width <= 128 {
        masks[width] = masks[width - 1] << 1 | 1;
        width += 1;
    }
    masks
};

impl Bits {
    /// `value` modulo 2^`width`.
    #[inline]
    pub fn new(width: u32, value: u64) -> Bits {
        Bits::from_u128(width, value.into())
    }

    #[inline]
    pub fn from_u128(width: u32, value: u128) -> Bits {
        debug_assert!(width > 0, "a bit vector has at least one bit");
        let Some(mask) = MASKS.get(width as usize) else { return Bits::wide(width, value) };
        let value = value & mask;
        Bits(Repr::Small { width, high: (value >> 64) as u64, low: value as u64 })
    }

    #[cold]
    fn wide(width: u32, value: u128) -> Bits {
        Bits::from_big(width, value.into())
    }

    /// `value` in two's complement.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Bits {
        if width <= 128 {
            Bits::from_u128(width, value as u128)
        } else {
            Bits::new(64, value as u64).sext(width)
        }
    }

    pub fn from_big(width: u32, mut value: BigUint) -> Bits {
        if width <= 128 {
            let mut words = value.iter_u64_digits().map(u128::from);
            let low = words.next().unwrap_or(0);
            return Bits::from_u128(width, low | words.next().unwrap_or(0) << 64);
        }
        if value.bits() > width.into() {
            value &= (BigUint::from(1u8) << width) - 1u8;
        }
        Bits(Repr::Wide { width, value: Arc::new(value) })
    }

    #[inline]
    pub fn from_bool(value: bool) -> Bits {
        Bits::new(1, value.into())
    }

    pub fn from_le_bytes(width: u32, bytes: &[u8]) -> Bits {
        let mut small = [0; 16];
        match small.get_mut(..bytes.len()) {
            Some(start) => {
                start.copy_from_slice(bytes);
                Bits::from_u128(width, u128::from_le_bytes(small))
            }
            None => Bits::from_big(width, BigUint::from_bytes_le(bytes)),
        }
    }

    /// Reads a decimal or `0x` number, perhaps negative, that fits `width` as signed or as unsigned.
    pub fn parse(width: u32, text: &str) -> Option<Bits> {
        let (negative, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let magnitude = match text.parse::<u64>() {
            Ok(small) if !text.starts_with('+') => {
                (64 - small.leading_zeros() <= width).then(|| Bits::new(width, small))?
            }
            _ => Bits::parse_magnitude(width, text)?,
        };
        if !negative {
            return Some(magnitude);
        }
        (!Bits::signed_min(width).ult(&magnitude)).then(|| -&magnitude)
    }

    fn parse_magnitude(width: u32, text: &str) -> Option<Bits> {
        let hex = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        let (radix, digits) = hex.map_or((10, text), |digits| (16, digits));
        // The length test keeps an absurdly long number from costing quadratic time.
        if !digits.chars().all(|c| c.is_digit(radix))
            || digits.trim_start_matches('0').len() > width as usize
        {
            return None;
        }
        let big = BigUint::parse_bytes(digits.as_bytes(), radix)?;
        (big.bits() <= width.into()).then(|| Bits::from_big(width, big))
    }

    #[inline]
    pub fn zero(width: u32) -> Bits {
        Bits::new(width, 0)
    }

    #[inline]
    pub fn ones(width: u32) -> Bits {
        Bits::low_mask(width, width)
    }

    /// The lowest `count` bits set.
    #[inline]
    pub fn low_mask(width: u32, count: u32) -> Bits {
        match MASKS.get(count.min(width) as usize) {
            Some(&mask) => Bits::from_u128(width, mask),
            None => Bits::wide_mask(width, count.min(width)),
        }
    }

    #[cold]
    fn wide_mask(width: u32, count: u32) -> Bits {
        Bits::from_big(width, (BigUint::from(1u8) << count) - 1u8)
    }

    /// The highest `count` bits set.
    #[inline]
    pub fn high_mask(width: u32, count: u32) -> Bits {
        !&Bits::low_mask(width, width.saturating_sub(count))
    }

    pub fn power_of_two(width: u32, exponent: u32) -> Bits {
        Bits::new(width, 1).shl(exponent)
    }

    pub fn signed_min(width: u32) -> Bits {
        Bits::power_of_two(width, width - 1)
    }

    pub fn signed_max(width: u32) -> Bits {
        Bits::low_mask(width, width - 1)
    }

    #[inline]
    pub fn width(&self) -> u32 {
        match self.0 {
            Repr::Small { width, .. } | Repr::Wide { width, .. } => width,
        }
    }

    #[inline]
    fn small(&self) -> Option<u128> {
        match self.0 {
            Repr::Small { high, low, .. } => Some(u128::from(high) << 64 | u128::from(low)),
            Repr::Wide { .. } => None,
        }
    }

    /// The unsigned value.
    pub fn to_big(&self) -> BigUint {
        match &self.0 {
            Repr::Wide { value, .. } => (**value).clone(),
            Repr::Small { high, low, .. } => (u128::from(*high) << 64 | u128::from(*low)).into(),
        }
    }

    /// The `index`th 64-bit word, from the least significant; zero past the width.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        match &self.0 {
            Repr::Small { high, low, .. } => [*low, *high].get(index).copied().unwrap_or(0),
            Repr::Wide { value, .. } => value.iter_u64_digits().nth(index).unwrap_or(0),
        }
    }

    /// The `index`th byte, from the least significant; zero past the width.
    #[inline]
    pub fn byte(&self, index: usize) -> u8 {
        (self.word(index / 8) >> (index % 8 * 8)) as u8
    }

    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 == 1
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match self.0 {
            Repr::Small { high, low, .. } => (high == 0).then_some(low),
            Repr::Wide { ref value, .. } => u64::try_from(&**value).ok(),
        }
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        if let Repr::Small { width: width @ ..=64, low, .. } = self.0 {
            return Some((low << (64 - width)) as i64 >> (64 - width));
        }
        (self.width() - self.sign_bits() < 64).then(|| self.resize_signed(64).word(0) as i64)
    }

    /// The unsigned value, or `u32::MAX` if it is larger: right for shift amounts and bit counts.
    #[inline]
    pub fn saturating_u32(&self) -> u32 {
        self.to_u64().and_then(|value| value.try_into().ok()).unwrap_or(u32::MAX)
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    #[inline]
    pub fn is_ones(&self) -> bool {
        match self.small() {
            Some(value) => value == MASKS[self.width() as usize],
            None => self.count_ones() == self.width(),
        }
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match self.small() {
            Some(value) => value > MASKS[self.width() as usize - 1],
            None => self.bit(self.width() - 1),
        }
    }

    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// How many bits the unsigned value needs.
    #[inline]
    pub fn active_bits(&self) -> u32 {
        match &self.0 {
            Repr::Small { high: 0, low, .. } => 64 - low.leading_zeros(),
            Repr::Small { high, .. } => 128 - high.leading_zeros(),
            Repr::Wide { value, .. } => value.bits() as u32,
        }
    }

    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        self.width() - self.active_bits()
    }

    pub fn leading_ones(&self) -> u32 {
        (!self).leading_zeros()
    }

    pub fn trailing_zeros(&self) -> u32 {
        match &self.0 {
            Repr::Small { width, high, low: 0 } => (64 + high.trailing_zeros()).min(*width),
            Repr::Small { low, .. } => low.trailing_zeros(),
            Repr::Wide { width, value } => value.trailing_zeros().map_or(*width, |n| n as u32),
        }
    }

    pub fn trailing_ones(&self) -> u32 {
        (!self).trailing_zeros()
    }

    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.0 {
            Repr::Small { high, low, .. } => high.count_ones() + low.count_ones(),
            Repr::Wide { value, .. } => value.count_ones() as u32,
        }
    }

    /// How many of the highest bits equal the sign bit, itself included.
    pub fn sign_bits(&self) -> u32 {
        if self.is_negative() { self.leading_ones() } else { self.leading_zeros() }
    }

    pub fn reverse_bits(&self) -> Bits {
        let words = self.width().div_ceil(64);
        let word = |index: u32| Bits::new(64, self.word(index as usize).reverse_bits());
        let reversed = (1..words).fold(word(0), |high, index| high.concat(&word(index)));
        reversed.extract(words * 64 - self.width(), self.width())
    }

    #[inline]
    fn combine(
        &self,
        other: &Bits,
        small: impl FnOnce(u128, u128) -> u128,
        wide: fn(&BigUint, &BigUint) -> BigUint,
    ) -> Bits {
        debug_assert_eq!(self.width(), other.width(), "operands differ in width");
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => Bits::from_u128(self.width(), small(a, b)),
            _ => self.combine_wide(other, wide),
        }
    }

    #[cold]
    fn combine_wide(&self, other: &Bits, wide: fn(&BigUint, &BigUint) -> BigUint) -> Bits {
        match (&self.0, &other.0) {
            (Repr::Wide { width, value: a }, Repr::Wide { value: b, .. }) => {
                Bits::from_big(*width, wide(a, b))
            }
            _ => panic!("operands of {} and {} bits", self.width(), other.width()),
        }
    }

    /// All ones for a zero divisor.
    pub fn udiv(&self, divisor: &Bits) -> Bits {
        if divisor.is_zero() {
            Bits::ones(self.width())
        } else {
            self.combine(divisor, |a, b| a / b, |a, b| a / b)
        }
    }

    /// The dividend for a zero divisor.
    pub fn urem(&self, divisor: &Bits) -> Bits {
        if divisor.is_zero() {
            self.clone()
        } else {
            self.combine(divisor, |a, b| a % b, |a, b| a % b)
        }
    }

    pub fn sdiv(&self, divisor: &Bits) -> Bits {
        let magnitude = self.abs().udiv(&divisor.abs());
        if self.is_negative() == divisor.is_negative() { magnitude } else { -&magnitude }
    }

    pub fn srem(&self, divisor: &Bits) -> Bits {
        let magnitude = self.abs().urem(&divisor.abs());
        if self.is_negative() { -&magnitude } else { magnitude }
    }

    pub fn abs(&self) -> Bits {
        if self.is_negative() { -self } else { self.clone() }
    }

    #[inline]
    pub fn shl(&self, amount: u32) -> Bits {
        match &self.0 {
            _ if amount >= self.width() => Bits::zero(self.width()),
            Repr::Wide { width, value } => Bits::shifted(*width, value, amount, 0),
            Repr::Small { width, high, low } => {
                Bits::from_u128(*width, (u128::from(*high) << 64 | u128::from(*low)) << amount)
            }
        }
    }

    #[cold]
    fn shifted(width: u32, value: &BigUint, up: u32, down: u32) -> Bits {
        Bits::from_big(width, if up > 0 { value << up } else { value >> down })
    }

    #[inline]
    pub fn lshr(&self, amount: u32) -> Bits {
        self.extract(amount, self.width())
    }

    pub fn ashr(&self, amount: u32) -> Bits {
        if self.is_negative() { !&(!self).lshr(amount) } else { self.lshr(amount) }
    }

    #[inline]
    pub fn ult(&self, other: &Bits) -> bool {
        debug_assert_eq!(self.width(), other.width(), "operands differ in width");
        self.small().zip(other.small()).map_or_else(|| self < other, |(a, b)| a < b)
    }

    #[inline]
    pub fn slt(&self, other: &Bits) -> bool {
        if self.is_negative() == other.is_negative() { self.ult(other) } else { self.is_negative() }
    }

    /// The `width` bits from bit `low` up, with zeros past the end.
    #[inline]
    pub fn extract(&self, low: u32, width: u32) -> Bits {
        match &self.0 {
            Repr::Wide { value, .. } => Bits::shifted(width, value, 0, low),
            Repr::Small { high: upper, low: lower, .. } => {
                let value = u128::from(*upper) << 64 | u128::from(*lower);
                Bits::from_u128(width, value.checked_shr(low).unwrap_or(0))
            }
        }
    }

    /// Truncates, or extends with zeros.
    #[inline]
    pub fn resize(&self, width: u32) -> Bits {
        self.extract(0, width)
    }

    /// Truncates, or extends with the sign.
    #[inline]
    pub fn resize_signed(&self, width: u32) -> Bits {
        match self.small() {
            _ if !self.is_negative() => self.resize(width),
            Some(value) if width <= 128 => {
                Bits::from_u128(width, value | !MASKS[self.width() as usize])
            }
            _ => self.sext(width),
        }
    }

    /// Right for any `width`, but slow.
    fn sext(&self, width: u32) -> Bits {
        if self.is_negative() { !&(!self).resize(width) } else { self.resize(width) }
    }

    /// `self` above `low`.
    pub fn concat(&self, low: &Bits) -> Bits {
        let width = self.width() + low.width();
        &self.resize(width).shl(low.width()) | &low.resize(width)
    }

    /// The value as a signed decimal, as LLVM prints constants.
    pub fn to_signed_string(&self) -> String {
        if self.is_negative() { format!("-{}", -self) } else { self.to_string() }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $small:expr, $wide:expr;)*) => {$(
        impl $name for &Bits {
            type Output = Bits;
            #[inline]
            fn $method(self, other: &Bits) -> Bits {
                self.combine(other, $small, $wide)
            }
        }
    )*};
}

operators! {
    Add add u128::wrapping_add, |a, b| a + b;
    Mul mul u128::wrapping_mul, |a, b| a * b;
    BitAnd bitand |a, b| a & b, |a, b| a & b;
    BitOr bitor |a, b| a | b, |a, b| a | b;
    BitXor bitxor |a, b| a ^ b, |a, b| a ^ b;
}

impl Sub for &Bits {
    type Output = Bits;
    #[inline]
    fn sub(self, other: &Bits) -> Bits {
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => Bits::from_u128(self.width(), a.wrapping_sub(b)),
            _ => !&(!self).combine_wide(other, |a, b| a + b),
        }
    }
}

impl Not for &Bits {
    type Output = Bits;
    #[inline]
    fn not(self) -> Bits {
        match self.small() {
            Some(value) => Bits::from_u128(self.width(), !value),
            None => self.combine_wide(&Bits::ones(self.width()), |a, b| a ^ b),
        }
    }
}

impl Neg for &Bits {
    type Output = Bits;
    fn neg(self) -> Bits {
        Bits::zero(self.width()).sub(self)
    }
}

/// Unsigned decimal.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.small() {
            Some(value) => value.fmt(f),
            None => self.to_big().fmt(f),
        }
    }
}

impl fmt::LowerHex for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_big().fmt(f)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self:#x}", self.width())
    }
}
