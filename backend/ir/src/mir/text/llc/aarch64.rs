//! AArch64's own generic opcodes, which its lowering puts in the place of shuffles, compares and the like.

use super::values::Importer;
use crate::mir::text::builder::Lanes;
use crate::mir::text::{Form, Read};
use crate::mir::{Reg, Type};
use crate::op::float_predicate_named;
use crate::{Bits, Op};

/// For a lane of the result and the number of lanes, the lane of both operands together that it takes.
type Permutation = fn(usize, usize) -> usize;

const PERMUTATIONS: [(&str, Permutation); 6] = [
    ("G_ZIP1", |lane, count| lane / 2 + lane % 2 * count),
    ("G_ZIP2", |lane, count| (count + lane) / 2 + lane % 2 * count),
    ("G_UZP1", |lane, _| 2 * lane),
    ("G_UZP2", |lane, _| 2 * lane + 1),
    ("G_TRN1", |lane, count| lane / 2 * 2 + lane % 2 * count),
    ("G_TRN2", |lane, count| lane / 2 * 2 + 1 + lane % 2 * count),
];
/// What follows `G_FCM`. With a further `Z`, the second operand is zero.
const COMPARISONS: [(&str, &str); 5] =
    [("EQ", "oeq"), ("GE", "oge"), ("GT", "ogt"), ("LE", "ole"), ("LT", "olt")];

impl Importer<'_, '_> {
    /// The result of one that moves or sums lanes.
    pub fn aarch64_vector(&mut self) -> Read<Option<Lanes>> {
        let name = self.line.opcode;
        if let Some((_, source)) = PERMUTATIONS.iter().find(|row| row.0 == name) {
            let count = self.result_type(0)?.lanes() as usize;
            return self.shuffle((0..count).map(|lane| Some(source(lane, count)))).map(Some);
        }
        let unit = |stem| name.strip_prefix(stem).and_then(|it| it.parse::<u32>().ok());
        Ok(Some(match (name, unit("G_DUPLANE"), unit("G_REV")) {
            (_, Some(width), _) => self.duplicate_lane(width)?,
            (_, _, Some(width)) => self.reverse_within(width)?,
            ("G_EXT", ..) => self.extract_bytes()?,
            ("G_UADDLV", ..) => self.long_sum(0, Op::ZExt)?,
            ("G_SADDLV", ..) => self.long_sum(0, Op::SExt)?,
            ("G_INTRINSIC", ..) if self.is_intrinsic("@llvm.aarch64.neon.uaddlv") => {
                self.long_sum(1, Op::ZExt)?
            }
            ("G_UADDLP", ..) => self.pair_sums(Op::ZExt)?,
            ("G_SADDLP", ..) => self.pair_sums(Op::SExt)?,
            ("G_UDOT", ..) => self.dot_products(Op::ZExt)?,
            ("G_SDOT", ..) => self.dot_products(Op::SExt)?,
            _ => return Ok(None),
        }))
    }

    /// One lane of the result of one that works lane by lane.
    pub fn aarch64_lane(&mut self, operands: &[Reg], width: u32) -> Read<Option<Reg>> {
        let name = self.line.opcode;
        let comparison = name.strip_prefix("G_FCM").and_then(|rest| {
            let (stem, is_unary) = rest.strip_suffix('Z').map_or((rest, false), |it| (it, true));
            let row = COMPARISONS.iter().find(|it| it.0 == stem)?;
            float_predicate_named(row.1).filter(|_| operands.len() == 2 - usize::from(is_unary))
        });
        if let Some(predicate) = comparison {
            let zero = Bits::zero(self.width(operands[0]));
            let other = operands.get(1).copied().unwrap_or_else(|| self.constant(zero));
            let all = [operands[0].into(), other.into(), predicate.into()];
            let truth = self.make(Op::FCmp, Type::Scalar(1), all);
            return Ok(Some(self.resize(truth, width, Op::SExt)));
        }
        Ok(Some(match (name, operands) {
            ("G_VSHL", &[a]) => self.vector_shift(Op::Shl, a)?,
            ("G_VLSHR", &[a]) => self.vector_shift(Op::LShr, a)?,
            ("G_VASHR", &[a]) => self.vector_shift(Op::AShr, a)?,
            ("G_UMULL", &[a, b]) => self.long_product([a, b], width, Op::ZExt),
            ("G_SMULL", &[a, b]) => self.long_product([a, b], width, Op::SExt),
            ("G_BSP", &[mask, a, b]) => {
                let others = self.apply_number(Op::Xor, mask, -1);
                let parts = [[mask, a], [others, b]].map(|it| self.apply(Op::And, &it));
                self.apply(Op::Or, &parts)
            }
            _ => return Ok(None),
        }))
    }

    /// An operand that the selector needs to be a constant.
    fn constant_operand(&mut self, index: usize) -> Read<usize> {
        let (mut reg, function) = (self.scalar(index)?, &self.function);
        // An argument has no definition yet.
        let definition = |reg| function.try_def(reg).map(|it| &function[it]);
        while let Some(copy) = definition(reg).filter(|it| it.op() == Some(Op::Copy)) {
            reg = copy.reg(0);
        }
        let number = definition(reg).and_then(|_| function.constant(reg));
        let number = number.map(|it| it.saturating_u32() as usize);
        number.map_or_else(|| self.lack(Form::Operand), Ok)
    }

    fn duplicate_lane(&mut self, width: u32) -> Read<Lanes> {
        let (lanes, index) = (self.lanes(0)?, self.constant_operand(1)?);
        match lanes.get(index).filter(|&&it| self.width(it) == width) {
            Some(&lane) => Ok(vec![lane; self.result_type(0)?.lanes() as usize]),
            None => self.lack(Form::Number),
        }
    }

    /// The lanes of each `unit` bits in the opposite order. Those of a scalar are its bytes.
    fn reverse_within(&mut self, unit: u32) -> Read<Lanes> {
        let (ty, lanes) = (self.result_type(0)?, self.lanes(0)?);
        let mut lanes = if ty.is_vector() { lanes } else { self.regroup(&lanes, 8)? };
        let count = (unit / self.width(lanes[0])) as usize;
        if count < 2 || !lanes.len().is_multiple_of(count) {
            return self.lack(Form::Operand);
        }
        lanes.chunks_mut(count).for_each(<[Reg]>::reverse);
        self.regroup(&lanes, ty.lane().width())
    }

    /// The bytes of both operands together, from the one that the third names.
    fn extract_bytes(&mut self) -> Read<Lanes> {
        let (first, second, start) = (self.lanes(0)?, self.lanes(1)?, self.constant_operand(2)?);
        let (width, count) = (self.width(first[0]), first.len());
        if 8 * start >= count * width as usize || second.len() != count {
            return self.lack(Form::Number);
        }
        let unit = if (8 * start).is_multiple_of(width as usize) { width } else { 8 };
        let units = self.regroup(&[first, second].concat(), unit)?;
        self.regroup(&units[8 * start / unit as usize..][..units.len() / 2], width)
    }

    fn extended(&mut self, operand: usize, width: u32, extension: Op) -> Read<Lanes> {
        Ok(self.lanes(operand)?.into_iter().map(|it| self.resize(it, width, extension)).collect())
    }

    /// A sum twice as wide as the lanes, at the bottom of a register that is otherwise zero.
    fn long_sum(&mut self, operand: usize, extension: Op) -> Read<Lanes> {
        let (ty, lanes) = (self.result_type(0)?, self.lanes(operand)?);
        let width = 2 * self.width(lanes[0]);
        let lanes = Lanes::from_iter(lanes.into_iter().map(|it| self.resize(it, width, extension)));
        let total = self.reduce(Op::Add, &lanes);
        let total = self.resize(total, ty.width(), Op::ZExt);
        self.regroup(&[total], ty.lane().width())
    }

    fn pair_sums(&mut self, extension: Op) -> Read<Lanes> {
        let lanes = self.extended(0, self.result_type(0)?.lane().width(), extension)?;
        Ok(lanes.chunks(2).map(|pair| self.reduce(Op::Add, pair)).collect())
    }

    /// Each lane of the first operand, plus the products of four lanes of the others.
    fn dot_products(&mut self, extension: Op) -> Read<Lanes> {
        let sums = self.lanes(0)?;
        let (a, b) = (self.extended(1, 32, extension)?, self.extended(2, 32, extension)?);
        if [a.len(), b.len()] != [4 * sums.len(); 2] {
            return self.lack(Form::Operand);
        }
        let products =
            Lanes::from_iter(a.iter().zip(b).map(|(&a, b)| self.apply(Op::Mul, &[a, b])));
        let terms = sums.into_iter().zip(products.chunks(4));
        Ok(terms.map(|(sum, four)| self.reduce(Op::Add, &[&[sum], four].concat())).collect())
    }

    fn long_product(&mut self, factors: [Reg; 2], width: u32, extension: Op) -> Reg {
        let factors = factors.map(|it| self.resize(it, width, extension));
        self.apply(Op::Mul, &factors)
    }

    /// As the instructions do, it shifts left by less than the width, or right by 1 up to all of it.
    fn vector_shift(&mut self, op: Op, value: Reg) -> Read<Reg> {
        let (amount, width) = (self.immediate(1)?, self.width(value));
        let least = u32::from(op != Op::Shl);
        if !(least..width + least).contains(&amount) {
            return self.lack(Form::Number);
        }
        Ok(match op {
            Op::LShr if amount == width => self.apply_number(Op::And, value, 0),
            _ => self.apply_number(op, value, amount.min(width - 1).into()),
        })
    }
}
