//! The intrinsics on integers that are no operation of their own. Each becomes a few operations, or a
//! few for each bit, which work lane by lane and are poison exactly when it is.

use super::body::BodyReader;
use super::calls::Call;
use super::expand::{operation, poison, splat};
use super::{Read, unsupported};
use crate::llvm::{Constant, Inst, Type, Value};
use crate::{Bits, MAX_WIDTH, Op};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bitwise {
    /// The high half of a product, whose factors are extended so.
    HighProduct(Op),
    CarrylessProduct,
    /// The bits under a mask, packed at the bottom.
    Extract,
    /// The low bits, spread out under a mask.
    Deposit,
    /// A lane that is off is poison, and is not divided.
    MaskedDivision(Op),
}

pub(super) fn named(stem: &str) -> Option<Bitwise> {
    Some(match stem {
        "umulh" => Bitwise::HighProduct(Op::ZExt),
        "smulh" => Bitwise::HighProduct(Op::SExt),
        "clmul" => Bitwise::CarrylessProduct,
        "pext" => Bitwise::Extract,
        "pdep" => Bitwise::Deposit,
        "masked.udiv" => Bitwise::MaskedDivision(Op::UDiv),
        "masked.sdiv" => Bitwise::MaskedDivision(Op::SDiv),
        "masked.urem" => Bitwise::MaskedDivision(Op::URem),
        "masked.srem" => Bitwise::MaskedDivision(Op::SRem),
        _ => return None,
    })
}

/// `value` in each lane.
fn uniform(ty: &Type, value: u32) -> Value {
    let width = ty.lane().int_width().unwrap_or(1);
    Value::Constant(splat(ty, Constant::Int(Bits::new(width, value.into()))))
}

impl BodyReader<'_, '_> {
    pub fn bitwise(&mut self, bitwise: Bitwise, call: &Call) -> Read<Inst> {
        let ty = &call.result.ty;
        let is_alike = call.params.iter().take(2).all(|it| it.ty == *ty);
        let width = ty.lane().int_width().filter(|_| is_alike);
        let width = width.ok_or_else(|| self.misused(call, "integers of its result's type"))?;
        let result = match bitwise {
            Bitwise::HighProduct(_) if 2 * width > MAX_WIDTH => {
                return unsupported(format!("the high half of a product of i{width}"));
            }
            Bitwise::HighProduct(extension) => {
                let wide = ty.with_lane(Type::Int(2 * width));
                let factors =
                    self.exactly::<2>(call)?.map(|it| self.compute(extension, &wide, [it]));
                let product = self.compute(Op::Mul, &wide, factors);
                let high = self.shifted(Op::LShr, &product, width);
                return Ok(operation(Op::Trunc, ty, [high]));
            }
            Bitwise::MaskedDivision(op) => {
                let [dividend, divisor, mask] = self.exactly(call)?;
                let safe = self.compute(Op::Select, ty, [mask.clone(), divisor, uniform(ty, 1)]);
                let result = self.compute(op, ty, [dividend, safe]);
                return Ok(operation(Op::Select, ty, [mask, result, poison(ty)]));
            }
            Bitwise::CarrylessProduct => self.carryless_product(self.exactly(call)?, ty, width),
            Bitwise::Extract => self.extract_bits(self.exactly(call)?, ty, width),
            Bitwise::Deposit => self.deposit_bits(self.exactly(call)?, ty, width),
        };
        Ok(operation(Op::Copy, ty, [result]))
    }

    fn shifted(&mut self, op: Op, value: &Value, amount: u32) -> Value {
        let ty = self.type_of(value);
        match amount {
            0 => value.clone(),
            _ => self.compute(op, &ty, [value.clone(), uniform(&ty, amount)]),
        }
    }

    /// One bit of `value`, as 0 or 1.
    fn bit(&mut self, value: &Value, index: u32) -> Value {
        let (ty, lowered) = (self.type_of(value), self.shifted(Op::LShr, value, index));
        self.compute(Op::And, &ty, [lowered, uniform(&ty, 1)])
    }

    fn carryless_product(&mut self, [a, b]: [Value; 2], ty: &Type, width: u32) -> Value {
        (0..width).fold(uniform(ty, 0), |sum, index| {
            let raised = self.shifted(Op::Shl, &b, width - 1 - index);
            let factors =
                [self.shifted(Op::Shl, &a, index), self.shifted(Op::AShr, &raised, width - 1)];
            let term = self.compute(Op::And, ty, factors);
            self.compute(Op::Xor, ty, [sum, term])
        })
    }

    /// From the top down, each chosen bit is shifted in.
    fn extract_bits(&mut self, [value, mask]: [Value; 2], ty: &Type, width: u32) -> Value {
        let chosen = self.compute(Op::And, ty, [value, mask.clone()]);
        let top = self.bit(&chosen, width - 1);
        (0..width - 1).rev().fold(top, |packed, index| {
            let is_chosen = self.bit(&mask, index);
            let parts = [self.compute(Op::Shl, ty, [packed, is_chosen]), self.bit(&chosen, index)];
            self.compute(Op::Or, ty, parts)
        })
    }

    /// From the bottom up, each place in the mask takes the lowest bit that is left.
    fn deposit_bits(&mut self, [mut rest, mask]: [Value; 2], ty: &Type, width: u32) -> Value {
        (0..width).fold(uniform(ty, 0), |spread, index| {
            let is_chosen = self.bit(&mask, index);
            let taken = self.compute(Op::And, ty, [rest.clone(), is_chosen.clone()]);
            if index + 1 < width {
                rest = self.compute(Op::LShr, ty, [rest.clone(), is_chosen]);
            }
            let placed = self.shifted(Op::Shl, &taken, index);
            self.compute(Op::Or, ty, [spread, placed])
        })
    }
}
