//! Operations on floats, whose results are seldom unique.
//!
//! A NaN that an operation makes has an untrusted sign and payload, but is still known to be a NaN.
//! An operation with a few allowed results, such as `fmuladd`, either gives the one that
//! [`Choices`] names, or trusts only the bits that they share.

use super::Result;
use super::scalar::{Scalar, State, compute};
use crate::semantics::{Format, Val, evaluate};
use crate::{Bits, Concrete, Domain, Flags, Numbers, Op};
use smallvec::SmallVec;
use std::cell::Cell;

/// One way to settle every choice in a run. Code that agrees with any of them is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choices {
    /// Whether the first result of `fmuladd` is the fused one.
    pub fuses: bool,
    /// From bit 0 up, whether each decision passes over a result for a later one. The top bit
    /// serves for all further decisions.
    pub decisions: u64,
}

/// Makes the choices of one run.
pub struct Chooser {
    pub choices: Option<Choices>,
    /// How many decisions there have been.
    pub decisions: u64,
    pub narrowed_faint_nan: bool,
}

impl Chooser {
    pub fn apply(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Scalar],
        width: u32,
    ) -> Result<Scalar> {
        if operands.iter().any(Scalar::is_poison) {
            return Ok(Scalar::poison(width));
        }
        self.narrowed_faint_nan |=
            op == Op::FPTrunc && width == 32 && operands[0].may_be_faint_nan();
        let sets_sign = matches!(op, Op::FNeg | Op::FAbs | Op::CopySign);
        let ignores_payload = op.shape().takes_floats() && !sets_sign;
        if !operands
            .iter()
            .all(|operand| operand.exact().is_some() || operand.is_nan && ignores_payload)
        {
            let result = compute(op, flags, operands, &[width])?.swap_remove(0);
            let is_nan = sets_sign && operands[0].is_nan && !result.is_poison();
            return Ok(Scalar { is_nan, ..result });
        }
        let mut results = allowed_results(op, flags, operands, width);
        let Some(choices) = self.choices.filter(|_| !results.iter().any(Scalar::is_poison)) else {
            return Ok(results.into_iter().reduce(either).expect("there is a result"));
        };
        if op == Op::FMulAdd && choices.fuses {
            results.reverse();
        }
        let passed = (1..results.len()).take_while(|_| self.decide(choices)).count();
        Ok(results.swap_remove(passed))
    }

    fn decide(&mut self, choices: Choices) -> bool {
        self.decisions += 1;
        choices.decisions >> (self.decisions - 1).min(63) & 1 == 1
    }
}

/// Each operand is exact or a NaN. The plainest result comes first.
fn allowed_results(op: Op, flags: Flags, operands: &[Scalar], width: u32) -> SmallVec<[Scalar; 2]> {
    let (mut results, mut count, mut pattern) = (SmallVec::new(), 1, 0);
    let tells_nans_apart = matches!(op, Op::MinNum | Op::MaxNum | Op::IsFpClass);
    while pattern < count {
        let d = Path { pattern, taken: Cell::new(0), made_nan: Cell::new(false) };
        let value = |operand: &Scalar| {
            let bits = match operand.is_nan && tells_nans_apart && d.arbitrary(1).is_one() {
                true => &Format::of(operand.width()).infinity() | &Bits::new(operand.width(), 1),
                false if operand.is_nan => Format::of(operand.width()).nan(),
                false => operand.bits.clone(),
            };
            Val::defined(&Concrete, bits)
        };
        let values: SmallVec<[_; 3]> = operands.iter().map(value).collect();
        let result =
            match Scalar::from_concrete(&evaluate(&d, op, flags, &values, &[width]).results[0]) {
                result if d.made_nan.get() && !result.is_poison() => Scalar::nan(width),
                result => result,
            };
        if !results.contains(&result) {
            results.push(result);
        }
        (count, pattern) = (1 << d.taken.get(), pattern + 1);
    }
    results
}

/// What is known of a value that is `a` or `b`.
fn either(a: Scalar, b: Scalar) -> Scalar {
    let masks = a.untrusted.iter().chain(&b.untrusted);
    let untrusted = masks.fold(&a.bits ^ &b.bits, |all, mask| &all | mask);
    Scalar::partly(a.bits, untrusted, a.state.max(b.state))
}

impl Scalar {
    /// Whether it may be a `double` NaN with no payload in the bits that a `float` has.
    fn may_be_faint_nan(&self) -> bool {
        let is_faint =
            |bits: &Bits| Concrete.is_nan(bits).is_one() && bits.extract(29, 23).is_zero();
        self.width() == 64 && self.exact().is_none_or(is_faint)
    }

    /// Some NaN.
    fn nan(width: u32) -> Scalar {
        let format = Format::of(width);
        Scalar { is_nan: true, ..Scalar::partly(format.nan(), !&format.infinity(), State::Defined) }
    }
}

/// Plain numbers, whose arbitrary bits are those of `pattern` in turn.
struct Path {
    pattern: u64,
    taken: Cell<u32>,
    made_nan: Cell<bool>,
}

impl Numbers for Path {
    fn choose(&self, width: u32) -> Bits {
        Bits::new(width, self.pattern >> self.taken.replace(self.taken.get() + width))
    }

    fn choose_nan(&self, float: &Bits) -> Bits {
        self.made_nan.set(self.is_nan(float).is_one());
        float.clone()
    }
}
