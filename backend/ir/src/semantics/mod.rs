//! The meaning of each operation on values: its results, when they are poison, and when it is
//! undefined behaviour. The interpreter, the constant folder and the validator all call this.

mod float;

pub use crate::domain::{Arithmetic, Format};

use crate::{Bits, Domain, Flags, Op, Predicate};
use smallvec::{SmallVec, smallvec};

/// A value that may be poison. While `poison` is true, `bits` means nothing. For a vector in a MIR
/// register, `poison` has a bit for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val<V> {
    pub bits: V,
    pub poison: V,
}

impl<V> Val<V> {
    pub fn defined<D: Domain<Value = V> + ?Sized>(d: &D, bits: V) -> Val<V> {
        Val { bits, poison: d.boolean(false) }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome<V> {
    pub results: SmallVec<[Val<V>; 2]>,
    /// Whether executing the operation is undefined behaviour.
    pub undefined: V,
}

/// Applies a well-typed operation to scalars. An immediate is an operand like any other, and `widths` has the
/// width of each result.
pub fn evaluate<D: Domain + ?Sized>(
    d: &D,
    op: Op,
    flags: Flags,
    operands: &[Val<D::Value>],
    widths: &[u32],
) -> Outcome<D::Value> {
    let first = &operands[0];
    let any_poison =
        operands[1..].iter().fold(first.poison.clone(), |any, next| d.or(&any, &next.poison));
    let mut operation = Operation { d, flags, poison: any_poison, undefined: d.boolean(false) };
    let bits: SmallVec<[D::Value; 2]> = match op {
        Op::Select => {
            let (condition, then, otherwise) =
                (d.is_nonzero(&first.bits), &operands[1], &operands[2]);
            operation.poison =
                d.or(&first.poison, &d.ite(&condition, &then.poison, &otherwise.poison));
            smallvec![d.ite(&condition, &then.bits, &otherwise.bits)]
        }
        Op::Freeze => {
            operation.poison = d.boolean(false);
            smallvec![d.ite(&first.poison, &d.arbitrary(widths[0]), &first.bits)]
        }
        Op::Merge => {
            smallvec![
                operands[1..]
                    .iter()
                    .fold(first.bits.clone(), |low, high| d.concat(&high.bits, &low))
            ]
        }
        Op::Unmerge => (0..)
            .zip(widths)
            .map(|(index, &width)| d.extract(&first.bits, index * width, width))
            .collect(),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
            smallvec![operation.divide(op, first, &operands[1])]
        }
        Op::FShl | Op::FShr => {
            smallvec![funnel(d, op == Op::FShl, &first.bits, &operands[1].bits, &operands[2].bits)]
        }
        _ if op.is_float() => {
            operation.promise(Flags::NNEG, || d.sign(&first.bits));
            let bits: SmallVec<[&D::Value; 3]> = operands.iter().map(|it| &it.bits).collect();
            smallvec![operation.float(op, &bits, widths[0])]
        }
        _ if widths.len() == 2 => {
            let carry = operands.get(2).map(|carry| d.is_nonzero(&carry.bits));
            let (value, overflow) = overflowing(d, op, &first.bits, &operands[1].bits, carry);
            smallvec![value, d.resize(&overflow, widths[1])]
        }
        _ if operands.len() == 1 => smallvec![operation.unary(op, &first.bits, widths[0])],
        _ => smallvec![operation.binary(op, &first.bits, &operands[1].bits, widths[0])],
    };
    let results =
        bits.into_iter().map(|bits| Val { bits, poison: operation.poison.clone() }).collect();
    Outcome { results, undefined: operation.undefined }
}

pub fn compare<D: Domain + ?Sized>(
    d: &D,
    predicate: Predicate,
    a: &D::Value,
    b: &D::Value,
) -> D::Value {
    match predicate {
        Predicate::Eq => d.eq(a, b),
        Predicate::Ult => d.ult(a, b),
        Predicate::Ugt => d.ult(b, a),
        Predicate::Slt => d.slt(a, b),
        Predicate::Sgt => d.slt(b, a),
        _ => d.not(&compare(d, predicate.inverted(), a, b)),
    }
}

/// One application of an operation, collecting the reasons for poison and undefined behaviour.
struct Operation<'d, D: Domain + ?Sized> {
    d: &'d D,
    flags: Flags,
    poison: D::Value,
    undefined: D::Value,
}

impl<D: Domain + ?Sized> Operation<'_, D> {
    fn poison_if(&mut self, condition: D::Value) {
        self.poison = self.d.or(&self.poison, &condition);
    }

    fn promise(&mut self, flag: Flags, broken: impl FnOnce() -> D::Value) {
        if self.flags.contains(flag) {
            self.poison_if(broken());
        }
    }

    fn unary(&mut self, op: Op, a: &D::Value, width: u32) -> D::Value {
        let d = self.d;
        if matches!(op, Op::CtlzNonZero | Op::CttzNonZero) {
            self.poison_if(d.is_zero(a));
        }
        match op {
            Op::Copy | Op::Bitcast | Op::PtrToInt | Op::IntToPtr => d.resize(a, width),
            Op::Trunc => {
                let narrow = d.extract(a, 0, width);
                self.promise(Flags::NUW, || d.ne(&d.resize(&narrow, d.width(a)), a));
                self.promise(Flags::NSW, || d.ne(&d.sext(&narrow, d.width(a)), a));
                narrow
            }
            Op::ZExt => {
                self.promise(Flags::NNEG, || d.sign(a));
                d.resize(a, width)
            }
            Op::SExt => d.sext(a, width),
            Op::AnyExt => d.concat(&d.arbitrary(width - d.width(a)), a),
            Op::Abs => {
                self.promise(Flags::NSW, || d.eq(a, &d.constant(Bits::signed_min(width))));
                d.ite(&d.sign(a), &d.neg(a), a)
            }
            Op::BSwap => d.reverse(a, 8),
            Op::BitReverse => d.reverse(a, 1),
            Op::Ctlz | Op::CtlzNonZero => d.resize(&d.leading_zeros(a), width),
            Op::Cttz | Op::CttzNonZero => d.resize(&d.trailing_zeros(a), width),
            Op::Ctpop => d.resize(&d.count_ones(a), width),
            _ => unreachable!("{} does not take one operand", op.name()),
        }
    }

    fn binary(&mut self, op: Op, a: &D::Value, b: &D::Value, width: u32) -> D::Value {
        let d = self.d;
        match op {
            Op::Add => self.wrapping(d.add(a, b), [Op::UAddO, Op::SAddO], a, b),
            Op::Sub => self.wrapping(d.sub(a, b), [Op::USubO, Op::SSubO], a, b),
            Op::Mul => self.wrapping(d.mul(a, b), [Op::UMulO, Op::SMulO], a, b),
            Op::PtrAdd => d.add(a, b),
            Op::UMulH | Op::SMulH => {
                d.extract(&full_product(d, op == Op::SMulH, a, b), width, width)
            }
            Op::And => d.and(a, b),
            Op::Xor => d.xor(a, b),
            Op::Or => {
                self.promise(Flags::DISJOINT, || d.is_nonzero(&d.and(a, b)));
                d.or(a, b)
            }
            Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat => self.shift(op, a, b),
            Op::RotL | Op::RotR => funnel(d, op == Op::RotL, a, a, b),
            Op::ICmp(predicate) => {
                self.promise(Flags::SAMESIGN, || d.xor(&d.sign(a), &d.sign(b)));
                d.resize(&compare(d, predicate, a, b), width)
            }
            Op::SCmp | Op::UCmp => {
                let less = if op == Op::SCmp { d.slt(a, b) } else { d.ult(a, b) };
                d.ite(&less, &d.constant(Bits::ones(width)), &d.resize(&d.ne(a, b), width))
            }
            Op::SMin => d.ite(&d.slt(a, b), a, b),
            Op::SMax => d.ite(&d.slt(a, b), b, a),
            Op::UMin => d.ite(&d.ult(a, b), a, b),
            Op::UMax => d.ite(&d.ult(a, b), b, a),
            Op::UAddSat => saturating(d, Op::UAddO, a, b, &d.constant(Bits::ones(width))),
            Op::USubSat => saturating(d, Op::USubO, a, b, &d.number(width, 0)),
            Op::SAddSat => saturating(d, Op::SAddO, a, b, &signed_limit(d, a)),
            Op::SSubSat => saturating(d, Op::SSubO, a, b, &signed_limit(d, a)),
            Op::SExtInReg | Op::ZExtInReg => extend_in_register(d, op == Op::SExtInReg, a, b),
            Op::AssertSExt | Op::AssertZExt => {
                self.poison_if(d.ne(a, &extend_in_register(d, op == Op::AssertSExt, a, b)));
                a.clone()
            }
            _ => unreachable!("{} does not take two operands", op.name()),
        }
    }

    fn wrapping(
        &mut self,
        result: D::Value,
        [unsigned, signed]: [Op; 2],
        a: &D::Value,
        b: &D::Value,
    ) -> D::Value {
        let d = self.d;
        self.promise(Flags::NUW, || overflowing(d, unsigned, a, b, None).1);
        self.promise(Flags::NSW, || overflowing(d, signed, a, b, None).1);
        result
    }

    fn shift(&mut self, op: Op, a: &D::Value, amount: &D::Value) -> D::Value {
        let d = self.d;
        let width = d.width(a);
        let common = width.max(d.width(amount));
        self.poison_if(d.not(&d.ult(&d.resize(amount, common), &d.number(common, width.into()))));
        let amount = &d.resize(amount, width);
        if matches!(op, Op::LShr | Op::AShr) {
            let result = if op == Op::LShr { d.lshr(a, amount) } else { d.ashr(a, amount) };
            self.promise(Flags::EXACT, || d.ne(&d.shl(&result, amount), a));
            return result;
        }
        let result = d.shl(a, amount);
        let unsigned_loss = || d.ne(&d.lshr(&result, amount), a);
        let signed_loss = || d.ne(&d.ashr(&result, amount), a);
        self.promise(Flags::NUW, unsigned_loss);
        self.promise(Flags::NSW, signed_loss);
        match op {
            Op::UShlSat => d.ite(&unsigned_loss(), &d.constant(Bits::ones(width)), &result),
            Op::SShlSat => d.ite(&signed_loss(), &signed_limit(d, a), &result),
            _ => result,
        }
    }

    fn divide(&mut self, op: Op, dividend: &Val<D::Value>, divisor: &Val<D::Value>) -> D::Value {
        let (d, a, b) = (self.d, &dividend.bits, &divisor.bits);
        let signed = matches!(op, Op::SDiv | Op::SRem);
        self.undefined = d.or(&divisor.poison, &d.is_zero(b));
        if signed {
            // A poison dividend may be the most negative number.
            let width = d.width(a);
            let lowest = d.or(&dividend.poison, &d.eq(a, &d.constant(Bits::signed_min(width))));
            let overflow = d.and(&lowest, &d.eq(b, &d.constant(Bits::ones(width))));
            self.undefined = d.or(&self.undefined, &overflow);
        }
        let remainder = || if signed { d.srem(a, b) } else { d.urem(a, b) };
        self.promise(Flags::EXACT, || d.is_nonzero(&remainder()));
        match op {
            Op::UDiv => d.udiv(a, b),
            Op::SDiv => d.sdiv(a, b),
            _ => remainder(),
        }
    }
}

/// The wrapped result, and whether it differs from the true one.
fn overflowing<D: Domain + ?Sized>(
    d: &D,
    op: Op,
    a: &D::Value,
    b: &D::Value,
    carry: Option<D::Value>,
) -> (D::Value, D::Value) {
    let width = d.width(a);
    if matches!(op, Op::UMulO | Op::SMulO) {
        let (result, signed) = (d.mul(a, b), op == Op::SMulO);
        let high = d.extract(&full_product(d, signed, a, b), width, width);
        let expected =
            if signed { d.resize_signed(&d.sign(&result), width) } else { d.number(width, 0) };
        return (result, d.ne(&high, &expected));
    }
    let adds = matches!(op, Op::UAddO | Op::SAddO | Op::UAddE | Op::SAddE);
    let signed = matches!(op, Op::SAddO | Op::SSubO | Op::SAddE | Op::SSubE);
    let at = |width: u32| {
        let step = |x: &D::Value, y: &D::Value| if adds { d.add(x, y) } else { d.sub(x, y) };
        let plain = step(&extend(d, signed, a, width), &extend(d, signed, b, width));
        carry.as_ref().map_or(plain.clone(), |carry| step(&plain, &d.resize(carry, width)))
    };
    let (result, top) = (at(width), d.sign(&at(width + 1)));
    let overflow = if signed { d.xor(&top, &d.sign(&result)) } else { top };
    (result, overflow)
}

fn extend<D: Domain + ?Sized>(d: &D, signed: bool, a: &D::Value, width: u32) -> D::Value {
    if signed { d.resize_signed(a, width) } else { d.resize(a, width) }
}

fn full_product<D: Domain + ?Sized>(d: &D, signed: bool, a: &D::Value, b: &D::Value) -> D::Value {
    let double = 2 * d.width(a);
    d.mul(&extend(d, signed, a, double), &extend(d, signed, b, double))
}

fn saturating<D: Domain + ?Sized>(
    d: &D,
    op: Op,
    a: &D::Value,
    b: &D::Value,
    limit: &D::Value,
) -> D::Value {
    let (result, overflow) = overflowing(d, op, a, b, None);
    d.ite(&overflow, limit, &result)
}

/// The signed extreme on the side of `a`'s sign.
fn signed_limit<D: Domain + ?Sized>(d: &D, a: &D::Value) -> D::Value {
    let width = d.width(a);
    d.ite(&d.sign(a), &d.constant(Bits::signed_min(width)), &d.constant(Bits::signed_max(width)))
}

fn extend_in_register<D: Domain + ?Sized>(
    d: &D,
    signed: bool,
    a: &D::Value,
    count: &D::Value,
) -> D::Value {
    let width = d.width(a);
    let spare = d.sub(&d.number(width, width.into()), count);
    let raised = d.shl(a, &spare);
    if signed { d.ashr(&raised, &spare) } else { d.lshr(&raised, &spare) }
}

fn funnel<D: Domain + ?Sized>(
    d: &D,
    left: bool,
    high: &D::Value,
    low: &D::Value,
    amount: &D::Value,
) -> D::Value {
    let width = d.width(high);
    let common = width.max(d.width(amount));
    let amount =
        d.resize(&d.urem(&d.resize(amount, common), &d.number(common, width.into())), width);
    // A shift by the whole width gives zero here, which is what an amount of zero needs.
    let rest = d.sub(&d.number(width, width.into()), &amount);
    let (up, down) = if left { (&amount, &rest) } else { (&rest, &amount) };
    d.or(&d.shl(high, up), &d.lshr(low, down))
}
