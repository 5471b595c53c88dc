//! The meaning of the generic integer operations, on streams.
//!
//! [`lockstep_ir::semantics`] needs to know each width, so this is a second statement of it. Tests
//! compare the two on generated rules.

use super::circuit::Signal;
use super::words::{Size, Word, Words};
use lockstep_ir::{Flags, Op, Predicate};

#[derive(Clone)]
pub(super) struct Value {
    pub word: Word,
    pub poison: Signal,
}

pub(super) struct Outcome {
    pub results: Vec<Value>,
    pub undefined: Signal,
}

/// `None` for an operation that has no meaning here. A choice is any stream. An extension or a
/// truncation may go either way.
pub(super) fn apply(
    w: &Words<'_>,
    (op, flags): (Op, Flags),
    operands: &[Value],
    sizes: &[Size],
) -> Option<Outcome> {
    let poison = operands.iter().fold(Signal::FALSE, |any, it| w.c.or(any, it.poison));
    let mut operation = Operation { w, flags, poison, undefined: Signal::FALSE };
    let words = match (operands, sizes) {
        _ if op.is_float() || matches!(op, Op::Merge | Op::Unmerge) => return None,
        ([a], &[size]) => vec![operation.unary(op, a, size)?],
        ([a, b], _) if op.is_division() => vec![operation.divide(op, a, b)],
        ([a, b], &[size]) => vec![operation.binary(op, &a.word, &b.word, size)?],
        ([a, b, carry @ ..], &[_, size]) => {
            let carry = carry.first().map_or(Signal::FALSE, |it| w.is_nonzero(&it.word));
            let (result, overflow) = overflowing(w, op, &a.word, &b.word, carry);
            vec![result, w.of_truth(size, overflow)]
        }
        ([condition, then, otherwise], _) if op == Op::Select => {
            let truth = w.is_nonzero(&condition.word);
            operation.poison =
                w.c.or(condition.poison, w.c.ite(truth, then.poison, otherwise.poison));
            vec![w.ite(truth, &then.word, &otherwise.word)]
        }
        ([high, low, amount], _) if matches!(op, Op::FShl | Op::FShr) => {
            vec![w.funnel(op, &high.word, &low.word, &amount.word)]
        }
        _ => return None,
    };
    let results = words.into_iter().map(|word| Value { word, poison: operation.poison }).collect();
    Some(Outcome { results, undefined: operation.undefined })
}

struct Operation<'w> {
    w: &'w Words<'w>,
    flags: Flags,
    poison: Signal,
    undefined: Signal,
}

impl Operation<'_> {
    fn poison_if(&mut self, truth: Signal) {
        self.poison = self.w.c.or(self.poison, truth);
    }

    fn promise(&mut self, flag: Flags, broken: impl FnOnce() -> Signal) {
        if self.flags.contains(flag) {
            self.poison_if(broken());
        }
    }

    fn unary(&mut self, op: Op, operand: &Value, size: Size) -> Option<Word> {
        let (w, c, a) = (self.w, self.w.c, &operand.word);
        if matches!(op, Op::CtlzNonZero | Op::CttzNonZero) {
            self.poison_if(!w.is_nonzero(a));
        }
        Some(match op {
            Op::Copy => a.clone(),
            Op::PtrToInt | Op::IntToPtr => w.word(size, a.bits),
            Op::Freeze => {
                self.poison = Signal::FALSE;
                w.ite(operand.poison, &w.any(size), a)
            }
            Op::Trunc => {
                self.promise(Flags::NUW, || c.ever(c.and(a.bits, !size.mask)));
                let restored = || w.extend_sign(a.bits, size.mask, a.size);
                self.promise(Flags::NSW, || !w.same(restored().bits, a.bits));
                w.word(size, a.bits)
            }
            Op::ZExt => {
                self.promise(Flags::NNEG, || c.and(w.sign(a), w.is_narrower(a.size, size)));
                w.word(size, a.bits)
            }
            Op::SExt => w.extend_sign(a.bits, a.size.mask, size),
            Op::AnyExt => w.word(size, c.ite(a.size.mask, a.bits, c.input())),
            Op::Abs => {
                self.promise(Flags::NSW, || is_lowest(w, a));
                w.abs(a)
            }
            Op::BSwap | Op::BitReverse => w.reverse(op, a),
            Op::Ctlz | Op::CtlzNonZero => w.count_bits(Op::Ctlz, a),
            Op::Cttz | Op::CttzNonZero => w.count_bits(Op::Cttz, a),
            Op::Ctpop => w.count_bits(op, a),
            _ => return None,
        })
    }

    fn binary(&mut self, op: Op, a: &Word, b: &Word, size: Size) -> Option<Word> {
        let (w, c) = (self.w, self.w.c);
        let saturating = |op, limit: Word| {
            let (result, overflow) = overflowing(w, op, a, b, Signal::FALSE);
            w.ite(overflow, &limit, &result)
        };
        Some(match op {
            Op::Add => self.wrapping(w.add(a, b), [Op::UAddO, Op::SAddO], a, b),
            Op::Sub => self.wrapping(w.sub(a, b), [Op::USubO, Op::SSubO], a, b),
            Op::Mul => self.wrapping(w.mul(a, b), [Op::UMulO, Op::SMulO], a, b),
            Op::PtrAdd => w.add(a, b),
            Op::UMulH | Op::SMulH => w.mul_high(op, a, b),
            Op::And => w.word(size, c.and(a.bits, b.bits)),
            Op::Xor => w.word(size, c.xor(a.bits, b.bits)),
            Op::Or => {
                self.promise(Flags::DISJOINT, || c.ever(c.and(a.bits, b.bits)));
                w.word(size, c.or(a.bits, b.bits))
            }
            Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat => self.shift(op, a, b),
            Op::RotL => w.funnel(Op::FShl, a, a, b),
            Op::RotR => w.funnel(Op::FShr, a, a, b),
            Op::ICmp(predicate) => {
                self.promise(Flags::SAMESIGN, || w.top(a.size, c.xor(a.bits, b.bits)));
                w.of_truth(size, compare(w, predicate, a, b))
            }
            Op::SCmp | Op::UCmp => {
                let less = if op == Op::SCmp { w.less_signed(a, b) } else { w.less(a, b) };
                w.ite(less, &w.number(size, -1), &w.of_truth(size, !w.equal(a, b)))
            }
            Op::SMin => w.ite(w.less_signed(a, b), a, b),
            Op::SMax => w.ite(w.less_signed(a, b), b, a),
            Op::UMin => w.ite(w.less(a, b), a, b),
            Op::UMax => w.ite(w.less(a, b), b, a),
            Op::UAddSat => saturating(Op::UAddO, w.number(size, -1)),
            Op::USubSat => saturating(Op::USubO, w.number(size, 0)),
            Op::SAddSat => saturating(Op::SAddO, signed_limit(w, a)),
            Op::SSubSat => saturating(Op::SSubO, signed_limit(w, a)),
            Op::SExtInReg => w.extend_sign(a.bits, w.tally(b), size),
            Op::ZExtInReg => w.word(size, c.and(a.bits, w.tally(b))),
            Op::AssertSExt | Op::AssertZExt => {
                let extension = if op == Op::AssertSExt { Op::SExtInReg } else { Op::ZExtInReg };
                let extended = self.binary(extension, a, b, size)?;
                self.poison_if(!w.same(a.bits, extended.bits));
                a.clone()
            }
            _ => return None,
        })
    }

    fn wrapping(&mut self, result: Word, [unsigned, signed]: [Op; 2], a: &Word, b: &Word) -> Word {
        let w = self.w;
        self.promise(Flags::NUW, || overflowing(w, unsigned, a, b, Signal::FALSE).1);
        self.promise(Flags::NSW, || overflowing(w, signed, a, b, Signal::FALSE).1);
        result
    }

    fn shift(&mut self, op: Op, a: &Word, amount: &Word) -> Word {
        let (w, c, low) = (self.w, self.w.c, self.w.tally(amount));
        self.poison_if(!c.ever(c.and(a.size.mask, !low)));
        if matches!(op, Op::LShr | Op::AShr) {
            self.promise(Flags::EXACT, || c.ever(c.and(a.bits, low)));
            return if op == Op::LShr { w.lshr(a, amount) } else { w.ashr(a, amount) };
        }
        let result = w.shl(a, amount);
        let unsigned_loss = || !w.same(w.lshr(&result, amount).bits, a.bits);
        let signed_loss = || !w.same(w.ashr(&result, amount).bits, a.bits);
        self.promise(Flags::NUW, unsigned_loss);
        self.promise(Flags::NSW, signed_loss);
        match op {
            Op::UShlSat => w.ite(unsigned_loss(), &w.number(a.size, -1), &result),
            Op::SShlSat => w.ite(signed_loss(), &signed_limit(w, a), &result),
            _ => result,
        }
    }

    fn divide(&mut self, op: Op, dividend: &Value, divisor: &Value) -> Word {
        let (w, c, a, b) = (self.w, self.w.c, &dividend.word, &divisor.word);
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        self.undefined = c.or(divisor.poison, !w.is_nonzero(b));
        if is_signed {
            let lowest = c.or(dividend.poison, is_lowest(w, a));
            self.undefined = c.or(self.undefined, c.and(lowest, w.same(b.bits, b.size.mask)));
        }
        let quotient = if is_signed { w.sdiv(a, b) } else { w.udiv(a, b) };
        let remainder = || w.sub(a, &w.mul(&quotient, b));
        self.promise(Flags::EXACT, || w.is_nonzero(&remainder()));
        if matches!(op, Op::URem | Op::SRem) { remainder() } else { quotient }
    }
}

fn compare(w: &Words<'_>, predicate: Predicate, a: &Word, b: &Word) -> Signal {
    match predicate {
        Predicate::Eq => w.equal(a, b),
        Predicate::Ult => w.less(a, b),
        Predicate::Ugt => w.less(b, a),
        Predicate::Slt => w.less_signed(a, b),
        Predicate::Sgt => w.less_signed(b, a),
        _ => !compare(w, predicate.inverted(), a, b),
    }
}

/// The wrapped result, and whether it differs from the true one.
fn overflowing(w: &Words<'_>, op: Op, a: &Word, b: &Word, carry: Signal) -> (Word, Signal) {
    let c = w.c;
    if matches!(op, Op::UMulO | Op::SMulO) {
        return (w.mul(a, b), w.mul_overflows(op == Op::SMulO, a, b));
    }
    let adds = matches!(op, Op::UAddO | Op::SAddO | Op::UAddE | Op::SAddE);
    let (addend, carry) = if adds { (b.clone(), carry) } else { (w.not(b), !carry) };
    let (sum, carry) = w.add_with(a, &addend, carry);
    let overflow = match op {
        Op::UAddO | Op::UAddE => c.finally(carry),
        Op::USubO | Op::USubE => !c.finally(carry),
        _ => w.top(a.size, c.and(c.xor(sum.bits, a.bits), c.xor(sum.bits, addend.bits))),
    };
    (sum, overflow)
}

/// Whether its only one is its sign.
fn is_lowest(w: &Words<'_>, a: &Word) -> Signal {
    w.top(a.size, w.c.and(a.bits, !w.c.earlier(a.bits)))
}

/// The signed extreme on the side of `a`'s sign.
fn signed_limit(w: &Words<'_>, a: &Word) -> Word {
    let lowest = w.sign_bit(a.size);
    w.ite(w.sign(a), &lowest, &w.not(&lowest))
}
