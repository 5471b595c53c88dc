//! Float literals. LLVM writes a `float`, and perhaps a `half`, as the `double` of the same value.

use crate::Bits;
use crate::llvm::FloatKind;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};

const DOUBLE_FRACTION: u32 = 52;

/// The bit pattern, if the literal is exactly a value of this kind.
pub fn parse(kind: FloatKind, text: &str) -> Option<Bits> {
    let double = match (kind, text.strip_prefix("0x")) {
        (FloatKind::Half, Some(digits)) if digits.starts_with('H') => {
            return Some(Bits::new(16, u16::from_str_radix(&digits[1..], 16).ok()?.into()));
        }
        (FloatKind::Fp128, digits) => {
            // The low half is written first.
            let halves = u128::from_str_radix(digits?.strip_prefix('L')?, 16).ok()?;
            return Some(Bits::from_u128(128, halves.rotate_left(64)));
        }
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok()?,
        (_, None) => text.parse::<f64>().ok().filter(|_| text.contains('.'))?.to_bits(),
    };
    let bits = match kind {
        FloatKind::Half => narrow(double, 5, 10)?,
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
    let read = [read::<Half>, read::<Single>, read::<Double>, read::<Quad>][kind as usize];
    Some(Bits::from_u128(kind.width(), read(text)?))
}

pub fn literal(kind: FloatKind, bits: &Bits) -> String {
    let low = bits.word(0);
    match kind {
        FloatKind::Half => format!("0xH{low:04X}"),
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
