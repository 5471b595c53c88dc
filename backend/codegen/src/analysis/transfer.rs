//! What each operation does to known bits, sign bits and demanded bits.
//!
//! These are generic over the domain so that `lockstep prove` can prove the very code that the
//! analyses run. They hold on plain bits too: nothing here relies on a flag, or on a shift's amount
//! being in range. For an operation with two results they speak of the first.

use lockstep_ir::{Binary, Bits, Domain, Op};

/// The bits known to be zero, and those known to be one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Known<V> {
    pub zeros: V,
    pub ones: V,
}

impl<V: Clone> Known<V> {
    pub fn nothing<D: Domain<Value = V>>(d: &D, width: u32) -> Known<V> {
        Known { zeros: d.number(width, 0), ones: d.number(width, 0) }
    }

    pub fn exactly<D: Domain<Value = V>>(d: &D, value: &V) -> Known<V> {
        Known { zeros: d.not(value), ones: value.clone() }
    }

    /// What holds of a value that may be either.
    pub fn either<D: Domain<Value = V>>(&self, d: &D, other: &Known<V>) -> Known<V> {
        Known { zeros: d.and(&self.zeros, &other.zeros), ones: d.and(&self.ones, &other.ones) }
    }

    fn map(&self, change: impl Fn(&V) -> V) -> Known<V> {
        Known { zeros: change(&self.zeros), ones: change(&self.ones) }
    }

    fn inverted(&self) -> Known<V> {
        Known { zeros: self.ones.clone(), ones: self.zeros.clone() }
    }
}

fn ones<D: Domain>(d: &D, width: u32) -> D::Value {
    d.constant(Bits::ones(width))
}

/// The lowest `count` bits set, at the width of `count`.
fn low_mask<D: Domain>(d: &D, count: &D::Value) -> D::Value {
    d.not(&d.shl(&ones(d, d.width(count)), count))
}

/// All the bits up to the highest that is set.
fn smear<D: Domain>(d: &D, value: &D::Value) -> D::Value {
    d.lshr(&ones(d, d.width(value)), &d.leading_zeros(value))
}

/// Whether [`known_bits`] looks at the operands of `op`.
pub fn reads_known_bits(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        And | Or
            | Xor
            | Add
            | Sub
            | Mul
            | Shl
            | LShr
            | AShr
            | Select
            | UMin
            | UMax
            | BSwap
            | Trunc
            | ZExt
            | SExt
            | AnyExt
    ) || matches!(op, SExtInReg | ZExtInReg | AssertSExt | AssertZExt | Copy)
}

/// An immediate is an operand that is known exactly.
pub fn known_bits<D: Domain>(
    d: &D,
    op: Op,
    operands: &[Known<D::Value>],
    width: u32,
) -> Known<D::Value> {
    let zeros = |zeros: D::Value| Known { zeros, ones: d.number(width, 0) };
    let from = |count: u32| d.constant(Bits::high_mask(width, width.saturating_sub(count)));
    match (op, operands) {
        (Op::ICmp(_), _) => zeros(from(1)),
        (Op::Ctlz | Op::Cttz | Op::Ctpop, _) => {
            zeros(from(width.ilog2() + planted!("known-bits-claims-too-much", 0, 1)))
        }
        (Op::Copy | Op::AssertSExt, [a, ..]) => a.clone(),
        (Op::Trunc | Op::AnyExt, [a]) => a.map(|bits| d.resize(bits, width)),
        (Op::SExt, [a]) => a.map(|bits| d.sext(bits, width)),
        (Op::ZExt, [a]) => Known {
            zeros: d.not(&d.resize(&d.not(&a.zeros), width)),
            ones: d.resize(&a.ones, width),
        },
        (Op::BSwap, [a]) => a.map(|bits| d.reverse(bits, 8)),
        (Op::And, [a, b]) => {
            Known { zeros: d.or(&a.zeros, &b.zeros), ones: d.and(&a.ones, &b.ones) }
        }
        (Op::Or, [a, b]) => {
            Known { zeros: d.and(&a.zeros, &b.zeros), ones: d.or(&a.ones, &b.ones) }
        }
        (Op::Xor, [a, b]) => {
            let (same, different) = (a.either(d, b), a.either(d, &b.inverted()));
            Known {
                zeros: d.or(&same.zeros, &same.ones),
                ones: d.or(&different.zeros, &different.ones),
            }
        }
        (Op::Add, [a, b]) => sum(d, a, b, 0),
        (Op::Sub, [a, b]) => sum(d, a, &b.inverted(), 1),
        (Op::Mul, [a, b]) => zeros(product_zeros(d, &d.not(&a.zeros), &d.not(&b.zeros))),
        (Op::Shl | Op::LShr | Op::AShr, [a, amount]) if d.width(&amount.ones) == width => {
            shifted(d, op, a, amount)
        }
        (Op::Select, [_, a, b]) | (Op::UMax, [a, b]) => a.either(d, b),
        (Op::UMin, [a, b]) => {
            zeros(d.not(&d.and(&smear(d, &d.not(&a.zeros)), &smear(d, &d.not(&b.zeros)))))
        }
        (Op::ZExtInReg | Op::AssertZExt, [a, count]) => {
            let kept = low_mask(d, &count.ones);
            Known { zeros: d.or(&a.zeros, &d.not(&kept)), ones: d.and(&a.ones, &kept) }
        }
        (Op::SExtInReg, [a, count]) => {
            let spare = d.sub(&d.number(width, width.into()), &count.ones);
            a.map(|bits| d.ashr(&d.shl(bits, &spare), &spare))
        }
        _ => Known::nothing(d, width),
    }
}

/// A bit of a sum is known where both operands' bits are, and the least and the greatest possible
/// sums agree on the carry into it.
fn sum<D: Domain>(d: &D, a: &Known<D::Value>, b: &Known<D::Value>, carry: u64) -> Known<D::Value> {
    let carry = d.number(d.width(&a.ones), carry);
    let least = d.add(&d.add(&a.ones, &b.ones), &carry);
    let greatest = d.add(&d.add(&d.not(&a.zeros), &d.not(&b.zeros)), &carry);
    let operands_known = d.and(&d.or(&a.zeros, &a.ones), &d.or(&b.zeros, &b.ones));
    let known = d.and(&operands_known, &d.not(&d.xor(&least, &greatest)));
    Known { zeros: d.and(&d.not(&least), &known), ones: d.and(&least, &known) }
}

/// The zeros at both ends of a product, from the bits that its factors may have.
fn product_zeros<D: Domain>(d: &D, a: &D::Value, b: &D::Value) -> D::Value {
    let width = d.width(a);
    let low = d.not(&d.shl(&d.shl(&ones(d, width), &d.trailing_zeros(a)), &d.trailing_zeros(b)));
    let length_of_b = d.sub(&d.number(width, width.into()), &d.leading_zeros(b));
    d.or(&low, &d.shl(&d.not(&smear(d, a)), &length_of_b))
}

fn shifted<D: Domain>(
    d: &D,
    op: Op,
    a: &Known<D::Value>,
    amount: &Known<D::Value>,
) -> Known<D::Value> {
    let width = d.width(&a.ones);
    let exact = d.eq(&d.not(&amount.zeros), &amount.ones);
    let usable = d.and(&exact, &d.ult(&amount.ones, &d.number(width, width.into())));
    let primitive = match op {
        Op::Shl => Binary::Shl,
        Op::LShr => Binary::LShr,
        _ => Binary::AShr,
    };
    // Shifting what may be one, and not what is zero, makes the bits that come in count as zeros.
    let shift = |bits: &D::Value| d.binary(primitive, bits, &amount.ones);
    Known { zeros: d.not(&shift(&d.not(&a.zeros))), ones: shift(&a.ones) }
        .map(|bits| d.ite(&usable, bits, &d.number(width, 0)))
}

/// What is known of the sign bits of one operand.
#[derive(Clone, Debug)]
pub struct Signs<V> {
    pub width: u32,
    /// How many of its highest bits are equal, from 1 to `width`, as a 32-bit number.
    pub count: V,
    /// Its value, if it is a constant or an immediate.
    pub value: Option<V>,
}

/// Whether [`sign_bits`] looks at the operands of `op`.
pub fn reads_sign_bits(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        And | Or
            | Xor
            | Add
            | Sub
            | Shl
            | AShr
            | Select
            | SMin
            | SMax
            | Trunc
            | ZExt
            | SExt
            | SExtInReg
            | AssertSExt
            | Copy
    )
}

/// How many of the result's highest bits are equal, as a 32-bit number.
pub fn sign_bits<D: Domain>(d: &D, op: Op, operands: &[Signs<D::Value>], width: u32) -> D::Value {
    let number = |value: u32| d.number(32, value.into());
    let least = |a: &D::Value, b: &D::Value| d.ite(&d.ult(a, b), a, b);
    let less = |count: &D::Value, lost: &D::Value| {
        d.ite(&d.ult(lost, count), &d.sub(count, lost), &number(1))
    };
    match (op, operands) {
        (Op::ICmp(_), _) => number((width - 1).max(1)),
        (Op::Copy, [a]) => a.count.clone(),
        (Op::SExt, [a]) => d.add(&a.count, &number(width - a.width)),
        (Op::ZExt, [a]) => number(width - a.width),
        (Op::Trunc, [a]) => less(&a.count, &number(a.width - width)),
        (Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax, [a, b]) | (Op::Select, [_, a, b]) => {
            least(&a.count, &b.count)
        }
        (Op::Add | Op::Sub, [a, b]) => less(&least(&a.count, &b.count), &number(1)),
        (Op::Shl | Op::AShr, [a, Signs { value: Some(amount), width: amount_width, .. }])
            if *amount_width == width =>
        {
            let by = d.resize(amount, 32);
            let count = if op == Op::Shl {
                less(&a.count, &by)
            } else {
                least(&d.add(&a.count, &by), &number(width))
            };
            d.ite(&d.ult(amount, &d.number(width, width.into())), &count, &number(1))
        }
        (Op::SExtInReg | Op::AssertSExt, [a, Signs { value: Some(count), .. }]) => {
            let extended = d.sub(&number(width + 1), &d.resize(count, 32));
            d.ite(&d.ult(&extended, &a.count), &a.count, &extended)
        }
        _ => number(1),
    }
}

/// The bits of operand `index`, of `width` bits, that the `demanded` bits of the result depend on;
/// `None` for all. `second` is the second operand, if that is a constant or an immediate.
pub fn demanded_bits<D: Domain>(
    d: &D,
    op: Op,
    index: usize,
    width: u32,
    demanded: &D::Value,
    second: Option<&D::Value>,
) -> Option<D::Value> {
    let second = second.filter(|second| index == 0 && d.width(second) == width);
    let with_sign = |bits: D::Value, copies: D::Value, sign: D::Value| {
        d.ite(&d.is_zero(&copies), &bits, &d.or(&bits, &sign))
    };
    Some(match (op, second) {
        (Op::And, Some(mask)) => d.and(demanded, mask),
        (Op::Or, Some(mask)) => d.and(demanded, &d.not(mask)),
        (Op::And | Op::Or | Op::Xor, _) => demanded.clone(),
        (Op::Select, _) if index > 0 => demanded.clone(),
        (Op::Add | Op::Sub | Op::Mul, _) => smear(d, demanded),
        (Op::Shl, Some(amount)) => d.lshr(demanded, amount),
        (Op::LShr, Some(amount)) => d.shl(demanded, amount),
        (Op::AShr, Some(amount)) => {
            let copies = d.and(demanded, &d.not(&d.lshr(&ones(d, width), amount)));
            with_sign(d.shl(demanded, amount), copies, d.constant(Bits::signed_min(width)))
        }
        (Op::Trunc | Op::ZExt, _) => d.resize(demanded, width),
        (Op::SExt, _) => {
            let copies = d.extract(demanded, width, d.width(demanded) - width);
            with_sign(d.resize(demanded, width), copies, d.constant(Bits::signed_min(width)))
        }
        (Op::SExtInReg, Some(count)) => {
            let kept = low_mask(d, count);
            let sign = d.xor(&kept, &d.lshr(&kept, &d.number(width, 1)));
            with_sign(d.and(demanded, &kept), d.and(demanded, &d.not(&kept)), sign)
        }
        (Op::BSwap, _) => d.reverse(demanded, 8),
        _ => return None,
    })
}
