//! Float literals. Up to version 22, LLVM writes a `float`, and perhaps a `half`, as the `double` of
//! the same value. From 23 on it writes the type's own bits after `f0x`, names infinities and NaNs, and
//! rounds what is not exact.

use super::lexer::{Cursor, Kind};
use crate::Bits;
use crate::llvm::FloatKind;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};

const DOUBLE_FRACTION: u32 = 52;
/// Rounding takes time for the square of the digits.
const LONGEST_NUMBER: usize = 2000;

/// Passes the literal that comes next, if it is a value of this kind.
pub fn read(tokens: &mut Cursor<'_>, kind: FloatKind) -> Option<Bits> {
    let newer = [newer::<Half>, newer::<Single>, newer::<Double>, newer::<Quad>, newer::<BFloat>];
    tokens.eat_with(|text| exact(kind, text)).or_else(|| newer[kind as usize](tokens))
}

/// Whether only LLVM 23 and later have a literal that starts so.
pub fn is_newer(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    text.starts_with("f0x")
        || unsigned.starts_with("0x") && unsigned.contains('.')
        || unsigned != text && matches!(unsigned, "inf" | "qnan" | "nan" | "snan")
}

fn hexadecimal(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn newer<F: Float>(tokens: &mut Cursor<'_>) -> Option<Bits> {
    let (text, at) = (tokens.text(), tokens.position());
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (infinity, quiet) = (F::INFINITY.to_bits(), 1 << (F::PRECISION - 2));
    let payload = || {
        let brackets = (tokens.kind_at(at + 1), tokens.kind_at(at + 3));
        (brackets == (Kind::OpenParen, Kind::CloseParen)).then_some(())?;
        hexadecimal(tokens.text_at(at + 2).strip_prefix("0x")?).filter(|&it| it < quiet)
    };
    let (bits, length) = match (unsigned, text.strip_prefix("f0x")) {
        (_, Some(digits)) => (hexadecimal(digits).filter(|_| 4 * digits.len() == F::BITS)?, 1),
        ("inf", _) if is_newer(text) => (infinity, 1),
        ("qnan", _) if is_newer(text) => (infinity | quiet, 1),
        ("nan", _) if is_newer(text) => (infinity | quiet | payload()?, 4),
        ("snan", _) if is_newer(text) => (infinity | payload().filter(|&it| it != 0)?, 4),
        _ => (rounded::<F>(unsigned)?, 1),
    };
    tokens.seek(at + length);
    let sign = u128::from(text.starts_with('-')) << (F::BITS - 1);
    Some(Bits::from_u128(F::BITS as u32, sign | bits))
}

/// A decimal or hexadecimal number with a point, which may round neither to infinity nor to zero.
fn rounded<F: Float>(text: &str) -> Option<u128> {
    let (rest, radix, marks) = match text.strip_prefix("0x") {
        Some(rest) => (rest, 16, ['p', 'P']),
        None => (text, 10, ['e', 'E']),
    };
    let (digits, exponent) = rest.split_once(marks).or((radix == 10).then_some((rest, "0")))?;
    let (whole, fraction) = digits.split_once('.')?;
    let all = || whole.chars().chain(fraction.chars());
    let is_number = !whole.is_empty()
        && all().all(|it| it.is_digit(radix))
        && exponent.parse::<i16>().is_ok()
        && text.len() <= LONGEST_NUMBER;
    let value: F = is_number.then(|| text.parse().ok())??;
    (value.is_finite() && value.is_zero() == all().all(|it| it == '0')).then(|| value.to_bits())
}

/// The bit pattern, if the literal has one of the older forms and is exactly a value of this kind.
fn exact(kind: FloatKind, text: &str) -> Option<Bits> {
    let double = match (kind, text.strip_prefix("0x")) {
        (FloatKind::Half | FloatKind::BFloat, Some(digits))
            if digits.starts_with(if kind == FloatKind::Half { 'H' } else { 'R' }) =>
        {
            return Some(Bits::new(16, u16::from_str_radix(&digits[1..], 16).ok()?.into()));
        }
        (FloatKind::Fp128, digits) => {
            let digits = digits?.strip_prefix('L').filter(|it| !it.is_empty())?;
            digits.bytes().all(|it| it.is_ascii_hexdigit()).then_some(())?;
            // The low half is first, if all its digits are there. LLVM ignores any after the 32nd.
            let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
            let half = |it: &str| u128::from_str_radix(&it[..it.len().min(16)], 16).unwrap_or(0);
            return Some(Bits::from_u128(128, half(high) << 64 | half(low)));
        }
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok()?,
        (_, None) => text.parse::<f64>().ok().filter(|_| text.contains('.'))?.to_bits(),
    };
    let bits = match kind {
        FloatKind::Half => narrow(double, 5, 10)?,
        FloatKind::BFloat => narrow(double, 8, 7)?,
        FloatKind::Float => narrow(double, 8, 23)?,
        _ => double,
    };
    Some(Bits::new(kind.width(), bits))
}

/// The float nearest to a decimal number with a point, or `inf`, `-inf` or `nan`.
pub fn nearest(kind: FloatKind, text: &str) -> Option<Bits> {
    fn read<F: Float>(text: &str) -> Option<u128> {
        text.parse().ok().map(F::to_bits)
    }
    let is_decimal = text.contains('.') && text.len() <= 200 && text.parse::<f64>().is_ok();
    if !is_decimal && !matches!(text, "inf" | "-inf" | "nan") {
        return None;
    }
    let read =
        [read::<Half>, read::<Single>, read::<Double>, read::<Quad>, read::<BFloat>][kind as usize];
    Some(Bits::from_u128(kind.width(), read(text)?))
}

/// As LLVM 23 writes it, which has deprecated the forms of [`literal`].
pub fn newer_literal(kind: FloatKind, bits: &Bits) -> String {
    let value = if kind == FloatKind::Fp128 { u128::from(bits.word(1)) << 64 } else { 0 };
    format!("f0x{:01$X}", value | u128::from(bits.word(0)), kind.width() as usize / 4)
}

pub fn literal(kind: FloatKind, bits: &Bits) -> String {
    let low = bits.word(0);
    match kind {
        FloatKind::Half => format!("0xH{low:04X}"),
        FloatKind::BFloat => format!("0xR{low:04X}"),
        FloatKind::Float => format!("0x{:016X}", widen(low)),
        FloatKind::Double => format!("0x{low:016X}"),
        FloatKind::Fp128 => format!("0xL{low:016X}{:016X}", bits.word(1)),
    }
}

/// The same value in a smaller format, if it has one. A NaN keeps its payload.
fn narrow(double: u64, exponent_width: u32, fraction_width: u32) -> Option<u64> {
    let fraction = double & ((1 << DOUBLE_FRACTION) - 1);
    let biased = (double >> DOUBLE_FRACTION & 0x7FF) as i32;
    let top = (1 << exponent_width) - 1;
    let dropped = DOUBLE_FRACTION - fraction_width;
    let (exponent, fraction, dropped) = match biased - 1023 + top / 2 {
        _ if biased == 0x7FF => (top, fraction, dropped),
        _ if double << 1 == 0 => (0, 0, 0),
        small @ ..=0 => (0, fraction | 1 << DOUBLE_FRACTION, dropped + (1 - small) as u32),
        normal if normal < top => (normal, fraction, dropped),
        _ => return None,
    };
    let sign_and_exponent = double >> 63 << exponent_width | exponent as u64;
    (fraction.trailing_zeros() >= dropped)
        .then(|| sign_and_exponent << fraction_width | fraction >> dropped)
}

fn widen(single: u64) -> u64 {
    let value = f32::from_bits(single as u32);
    if value.is_nan() {
        // The hardware's conversion would make a signalling NaN quiet.
        single >> 31 << 63 | 0x7FF << DOUBLE_FRACTION | (single & 0x7F_FFFF) << 29
    } else {
        f64::from(value).to_bits()
    }
}
