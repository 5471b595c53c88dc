//! `Bits` against big integers, and the methods that `Domain` provides against `Bits`.

use lockstep_ir::interpreter::Random;
use lockstep_ir::{Binary, Bits, Domain};
use num_bigint::{BigInt, Sign};

const WIDTHS: [u32; 16] = [1, 2, 3, 7, 8, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200, 1024];

fn pairs() -> impl Iterator<Item = (Bits, Bits)> {
    let mut random = Random::new(0);
    let widths = WIDTHS.into_iter().flat_map(|width| [width; 200]);
    widths.map(move |width| (random.interesting(width), random.interesting(width)))
}

fn unsigned(bits: &Bits) -> BigInt {
    bits.to_big().into()
}

fn signed(bits: &Bits) -> BigInt {
    let value = unsigned(bits);
    if value.bit((bits.width() - 1).into()) {
        value - (BigInt::from(1) << bits.width())
    } else {
        value
    }
}

#[track_caller]
fn assert_is(actual: Bits, width: u32, expected: BigInt) {
    let expected: BigInt = expected & ((BigInt::from(1) << width) - 1);
    assert_eq!((actual.width(), unsigned(&actual)), (width, expected.clone()));
    assert_eq!(
        actual,
        Bits::from_big(width, expected.magnitude().clone()),
        "one form for each value"
    );
}

#[test]
fn arithmetic() {
    for (a, b) in pairs() {
        let (width, x, y, sx, sy) = (a.width(), unsigned(&a), unsigned(&b), signed(&a), signed(&b));
        assert_is(&a + &b, width, &x + &y);
        assert_is(&a - &b, width, &x - &y);
        assert_is(&a * &b, width, &x * &y);
        assert_is(&a & &b, width, &x & &y);
        assert_is(&a | &b, width, &x | &y);
        assert_is(&a ^ &b, width, &x ^ &y);
        assert_is(!&a, width, !&x);
        assert_is(-&a, width, -&x);
        assert_is(a.abs(), width, sx.magnitude().clone().into());
        assert_eq!((a.ult(&b), a.slt(&b), a == b), (x < y, sx < sy, x == y));
        // SMT-LIB's results for a zero divisor.
        let by_zero = [
            (-1).into(),
            x.clone(),
            if sx.sign() == Sign::Minus { 1 } else { -1 }.into(),
            x.clone(),
        ];
        let expected = if b.is_zero() { by_zero } else { [&x / &y, &x % &y, &sx / &sy, &sx % &sy] };
        for (actual, expected) in
            [a.udiv(&b), a.urem(&b), a.sdiv(&b), a.srem(&b)].into_iter().zip(expected)
        {
            assert_is(actual, width, expected);
        }
    }
}

#[test]
fn shifts_and_pieces() {
    let mut random = Random::new(1);
    for (a, b) in pairs() {
        let (width, x, sx) = (a.width(), unsigned(&a), signed(&a));
        let (amount, other) =
            (random.below(u64::from(width) + 3) as u32, WIDTHS[random.below(16) as usize]);
        assert_is(a.shl(amount), width, &x << amount);
        assert_is(a.lshr(amount), width, &x >> amount);
        assert_is(a.ashr(amount), width, &sx >> amount);
        assert_is(a.extract(amount, other), other, &x >> amount);
        assert_is(a.resize(other), other, x.clone());
        assert_is(a.resize_signed(other), other, sx.clone());
        assert_is(
            a.concat(&b.resize(other)),
            width + other,
            &x << other | unsigned(&b.resize(other)),
        );
        assert_is(Bits::low_mask(width, amount), width, (BigInt::from(1) << amount) - 1);
        assert_is(
            Bits::high_mask(width, amount),
            width,
            BigInt::from(-1) << width.saturating_sub(amount),
        );
    }
}

#[test]
fn counts_and_conversions() {
    for (a, _) in pairs() {
        let (width, x, sx) = (a.width(), unsigned(&a), signed(&a));
        let digits = format!("{x:0width$b}", width = width as usize);
        let reversed: String = digits.chars().rev().collect();
        let run =
            |digits: &str, digit| (digits.len() - digits.trim_start_matches(digit).len()) as u32;
        assert_eq!(
            [a.leading_zeros(), a.leading_ones()],
            ['0', '1'].map(|digit| run(&digits, digit))
        );
        assert_eq!(
            [a.trailing_zeros(), a.trailing_ones()],
            ['0', '1'].map(|digit| run(&reversed, digit))
        );
        assert_eq!(a.sign_bits(), run(&digits, '0').max(run(&digits, '1')));
        assert_eq!(a.count_ones() as usize, digits.matches('1').count());
        assert_is(a.reverse_bits(), width, BigInt::parse_bytes(reversed.as_bytes(), 2).unwrap());
        assert_eq!((a.to_u64(), a.to_i64()), (u64::try_from(&x).ok(), i64::try_from(&sx).ok()));
        assert_eq!(a.saturating_u32(), u32::try_from(&x).unwrap_or(u32::MAX));
        assert_eq!((a.to_string(), a.to_signed_string()), (x.to_string(), sx.to_string()));
        for text in [x.to_string(), sx.to_string(), format!("{x:#x}")] {
            assert_eq!(Bits::parse(width, &text).as_ref(), Some(&a), "{text}");
        }
        assert_eq!(Bits::parse(width, &(&x + (BigInt::from(1) << width)).to_string()), None);
        let bytes: Vec<_> = (0..width.div_ceil(8) as usize).map(|index| a.byte(index)).collect();
        assert_eq!(Bits::from_le_bytes(width, &bytes), a);
    }
}

/// Numbers, with none of the provided methods replaced.
struct Bare;

impl Domain for Bare {
    type Value = Bits;

    fn float(&self, op: lockstep_ir::semantics::Arithmetic, operands: &[Bits]) -> Bits {
        op.apply(operands)
    }

    fn width(&self, value: &Bits) -> u32 {
        value.width()
    }

    fn constant(&self, bits: Bits) -> Bits {
        bits
    }

    fn arbitrary(&self, _: u32) -> Bits {
        unreachable!("no provided method makes a choice")
    }

    fn binary(&self, op: Binary, a: &Bits, b: &Bits) -> Bits {
        assert!(op == Binary::Concat || a.width() == b.width());
        op.apply(a, b)
    }

    fn extract(&self, value: &Bits, low: u32, width: u32) -> Bits {
        assert!(low + width <= value.width());
        value.extract(low, width)
    }

    fn sext(&self, value: &Bits, width: u32) -> Bits {
        assert!(width > value.width());
        value.resize_signed(width)
    }

    fn ite(&self, condition: &Bits, then: &Bits, otherwise: &Bits) -> Bits {
        assert!(condition.width() == 1 && then.width() == otherwise.width());
        if condition.is_one() { then } else { otherwise }.clone()
    }
}

#[test]
fn provided_methods() {
    for (a, b) in pairs().step_by(4) {
        let count = |count: u32| Bits::new(a.width(), count.into());
        assert_eq!([Bare.not(&a), Bare.neg(&a), Bare.reverse(&a, 1)], [!&a, -&a, a.reverse_bits()]);
        assert_eq!(
            [Bare.ne(&a, &b), Bare.is_zero(&a), Bare.is_nonzero(&a), Bare.sign(&a)],
            [a != b, a.is_zero(), !a.is_zero(), a.is_negative()].map(Bits::from_bool)
        );
        assert_eq!(
            [Bare.count_ones(&a), Bare.leading_zeros(&a), Bare.trailing_zeros(&a)],
            [a.count_ones(), a.leading_zeros(), a.trailing_zeros()].map(count)
        );
        for width in WIDTHS {
            assert_eq!(Bare.resize(&a, width), a.resize(width));
            assert_eq!(Bare.resize_signed(&a, width), a.resize_signed(width));
        }
        if a.width() % 8 == 0 {
            let bytes: Vec<_> =
                (0..a.width() as usize / 8).rev().map(|index| a.byte(index)).collect();
            assert_eq!(Bare.reverse(&a, 8), Bits::from_le_bytes(a.width(), &bytes));
        }
    }
}
