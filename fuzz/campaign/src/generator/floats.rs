//! Statements on floats, and on vectors of them.

use super::builder::{Builder, Int, Trust};
use super::views::{Datum, constant_from, vector, width_of};
use lockstep_ir::llvm::{InstKind, Type, Value};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, FLOAT_PREDICATES, Flags, Op, Shape};

/// Half of all operations come from here, and the rest from the whole table.
const COMMON: [Op; 10] = [
    Op::FAdd,
    Op::FSub,
    Op::FMul,
    Op::FMul,
    Op::FDiv,
    Op::FNeg,
    Op::FCmp,
    Op::SIToFP,
    Op::FPToSI,
    Op::FPExt,
];

fn predicate(name: &str) -> Bits {
    let index = FLOAT_PREDICATES.iter().position(|&known| known == name);
    Bits::new(4, index.expect("it is a predicate") as u64)
}

/// How far the result can be trusted, by the operation alone.
fn trust_in(op: Op, flags: Flags, operands: &[&Datum]) -> Trust {
    let worst = operands.iter().map(|it| it.trust).max().unwrap_or(Trust::Exact);
    let trust = match op {
        Op::FPToSI | Op::FPToUI => Trust::Poison,
        Op::MinNum | Op::MaxNum | Op::FMulAdd => worst.max(Trust::Arbitrary),
        Op::FNeg | Op::FAbs => worst,
        Op::CopySign => worst.max(operands[1].trust.of_bits()),
        Op::IsFpClass | Op::SIToFP | Op::UIToFP => worst.of_bits(),
        _ if op.shape().gives_float() => worst.max(Trust::AnyNan),
        _ if worst == Trust::AnyNan => Trust::Exact,
        _ => worst,
    };
    match flags {
        _ if flags.is_empty() => trust,
        Flags::NSZ => trust.max(Trust::Arbitrary),
        _ => Trust::Poison,
    }
}

impl Builder<'_> {
    fn on_floats(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[&Datum],
        immediate: Option<Bits>,
        ty: &Type,
    ) -> Datum {
        let values = operands.iter().map(|it| it.value.clone()).chain(immediate.map(Value::int));
        let value = self.emit_flagged(InstKind::Op(op), flags, ty.clone(), values);
        Datum { value, ty: ty.clone(), trust: trust_in(op, flags, operands) }
    }

    fn float_compare(&mut self, predicate: Bits, left: &Datum, right: &Datum) -> Datum {
        let ty = left.ty.with_lane(Type::BOOL);
        self.on_floats(Op::FCmp, Flags::empty(), &[left, right], Some(predicate), &ty)
    }

    /// An operation whose operands and result are given as integers. `width` is that of a lane.
    /// `None` if one of them has a width that no float of this program has.
    pub fn floats_by_bits(
        &mut self,
        op: Op,
        flags: Flags,
        mut operands: Vec<Int>,
        width: u32,
        lanes: Option<u32>,
    ) -> Option<Int> {
        let shape = op.shape();
        let immediate = match shape {
            Shape::FloatCompare => Some(operands.pop()?.value.as_int()?.resize(4)),
            Shape::FloatClass => Some(operands.pop()?.value.as_int()?.resize(10)),
            _ => None,
        };
        let ty = |is_float, width| {
            let lane = if is_float { self.float_type(width)? } else { Type::Int(width) };
            Some(lanes.map_or(lane.clone(), |count| vector(count, lane)))
        };
        let from = ty(shape.takes_floats(), operands[0].width / lanes.unwrap_or(1))?;
        let to = ty(shape.gives_float(), if immediate.is_some() { 1 } else { width })?;
        let operands: Vec<Datum> = operands.iter().map(|int| self.view(int, &from)).collect();
        let result = self.bounded(op, flags, &Vec::from_iter(&operands), immediate, &to);
        Some(self.bits_of(result))
    }

    /// A conversion to an integer most often gets a test that keeps its poison out.
    fn bounded(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[&Datum],
        immediate: Option<Bits>,
        ty: &Type,
    ) -> Datum {
        let (result, x) = (self.on_floats(op, flags, operands, immediate, ty), operands[0]);
        if !matches!(op, Op::FPToSI | Op::FPToUI)
            || x.trust > Trust::AnyNan
            || self.dice.percent(40)
        {
            return result;
        }
        let format = Format::of(width_of(x.ty.lane()));
        let bits = width_of(ty.lane()) - u32::from(op == Op::FPToSI);
        let limit = format.power_of_two(bits.min(format.bias()) as i32);
        let size = self.on_floats(Op::FAbs, Flags::empty(), &[x], None, &x.ty);
        let mut fits = self.float_compare(
            predicate("olt"),
            &size,
            &constant_from(&x.ty, |_| limit.clone()).into(),
        );
        if op == Op::FPToUI {
            let is_positive = self.float_compare(predicate("oeq"), &size, x);
            fits = self.derive(InstKind::Op(Op::And), &fits.ty, &[&fits, &is_positive]);
        }
        let fallback = self.constant_of_type(ty).into();
        Datum {
            trust: Trust::Exact,
            ..self.derive(InstKind::Op(Op::Select), ty, &[&fits, &result, &fallback])
        }
    }

    /// Offers a result, now and then with its NaNs replaced, so that anything may use it.
    pub fn define_float(&mut self, mut result: Datum) {
        if result.trust == Trust::AnyNan && self.dice.percent(30) {
            let is_number = self.float_compare(predicate("ord"), &result, &result);
            let fallback = self.constant_of_type(&result.ty).into();
            let chosen = self.derive(
                InstKind::Op(Op::Select),
                &result.ty,
                &[&is_number, &result, &fallback],
            );
            result = Datum { trust: Trust::Exact, ..chosen };
        }
        self.define_datum(result);
    }

    pub fn float_operation(&mut self) {
        let ty = self.dice.pick(&self.mix.floats);
        self.float_operation_on(&ty);
    }

    /// `ty` is a float or a vector of floats.
    pub fn float_operation_on(&mut self, ty: &Type) {
        let all = &Op::ALL[Op::FAdd.index()..Op::TableLookup.index()];
        let choices = if self.dice.percent(50) { &COMMON } else { all };
        let mut op = self.dice.pick(choices);
        let widest = if ty.lanes().is_some() { 64 } else { 128 };
        let integers = ty.with_lane(Type::Int(self.width().min(widest)));
        let (mut from, mut to, mut immediate) = (ty.clone(), ty.clone(), None);
        match op.shape() {
            Shape::IntToFloat => from = integers,
            Shape::FloatToInt => to = integers,
            Shape::FloatCompare | Shape::FloatClass => {
                immediate = Some(self.dice.random_bits(if op == Op::FCmp { 4 } else { 10 }));
                to = ty.with_lane(Type::BOOL);
            }
            Shape::FloatExtend | Shape::FloatTruncate => {
                let width = self.dice.float_width().min(widest);
                to = self.float_type(width).map_or(to, |lane| ty.with_lane(lane));
                op = [Op::FPTrunc, Op::FNeg, Op::FPExt]
                    [(width_of(&to).cmp(&width_of(ty)) as i8 + 1) as usize];
            }
            _ => {}
        }
        let count = op.routine_operands().unwrap_or(if op == Op::FCmp { 2 } else { 1 });
        let mut operands = vec![self.datum(&from, Trust::AnyNan)];
        operands.extend((1..count).map(|_| self.datum_operand(&from)));
        if self.dice.percent(15) {
            operands.reverse();
        }
        let flags = self.flags(op);
        let result = self.bounded(op, flags, &Vec::from_iter(&operands), immediate, &to);
        self.define_float(result);
    }

    /// Two values to compare; the second is often zero, which has instructions of its own.
    fn compared(&mut self, ty: &Type) -> [Datum; 2] {
        let (first, width) = (self.datum(ty, Trust::AnyNan), width_of(ty.lane()));
        let second = match self.dice.below(8) {
            0 => constant_from(ty, |_| Bits::zero(width)).into(),
            1 => constant_from(ty, |_| Bits::signed_min(width)).into(),
            _ => self.exact_datum_or_constant(ty),
        };
        if self.dice.percent(30) { [second, first] } else { [first, second] }
    }

    /// An exact truth value, or a vector of them.
    pub fn float_condition(&mut self, ty: &Type) -> Datum {
        let ([left, right], predicate) = (self.compared(ty), self.dice.random_bits(4));
        self.float_compare(predicate, &left, &right)
    }

    /// A minimum or a maximum as C writes it, or a choice between other floats.
    pub fn float_selection(&mut self) {
        let ty = self.dice.pick(&self.mix.floats);
        let (mut choices, predicate) = (self.compared(&ty), self.dice.random_bits(4));
        let condition = self.float_compare(predicate, &choices[0], &choices[1]);
        match self.dice.below(4) {
            0 => choices.reverse(),
            1 => choices[1] = self.datum_operand(&ty),
            _ => {}
        }
        let chosen =
            self.derive(InstKind::Op(Op::Select), &ty, &[&condition, &choices[0], &choices[1]]);
        self.define_float(chosen);
    }

    /// Many floats that stay live over a call.
    pub fn float_pressure(&mut self) {
        let count =
            if self.dice.percent(15) { self.dice.between(12, 34) } else { self.dice.between(3, 8) };
        let values: Vec<Datum> = (0..count)
            .map(|_| {
                let ty = self.dice.pick(&self.mix.floats);
                let (x, y) = (self.datum(&ty, Trust::Exact), self.constant_of_type(&ty).into());
                self.on_floats(Op::FAdd, Flags::empty(), &[&x, &y], None, &ty)
            })
            .collect();
        self.call_undefined();
        values.into_iter().rev().for_each(|value| self.define_datum(value));
    }
}
