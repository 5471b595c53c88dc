//! Statements on vectors: operations lane by lane, and those that move lanes.

use super::builder::{Builder, Int, Trust};
use super::views::{Datum, constant_from, vector, width_of};
use lockstep_ir::llvm::{Constant, InstKind, Type, Value};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Flags, Op, Predicate, Shape};

#[rustfmt::skip]
pub(super) const LANEWISE: [Op; 39] = [
    Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr,
    Op::UDiv, Op::SDiv, Op::URem, Op::SRem, Op::FShl, Op::FShr, Op::Abs, Op::SMin, Op::SMax,
    Op::UMin, Op::UMax, Op::BSwap, Op::BitReverse, Op::Ctlz, Op::Cttz, Op::Ctpop, Op::UAddSat,
    Op::SAddSat, Op::USubSat, Op::SSubSat, Op::UShlSat, Op::UAddO, Op::SMulO, Op::Freeze,
    Op::Trunc, Op::ZExt, Op::SExt, Op::SCmp, Op::UCmp,
];

pub(super) fn splat(ty: &Type, bits: Bits) -> Datum {
    constant_from(ty, |_| bits.clone()).into()
}

/// Every lane of it must be replaced or left behind.
fn blank(ty: &Type) -> Datum {
    Constant::Poison(ty.clone()).into()
}

impl Builder<'_> {
    /// Most often that of a recent vector, so that statements form chains.
    fn vector_type(&mut self) -> Type {
        let natives = self.frame.live.iter().rev().filter_map(|live| live.native.as_ref());
        let recent = natives.into_iter().find(|ty| ty.lanes().is_some()).cloned();
        recent
            .filter(|_| self.dice.percent(60))
            .unwrap_or_else(|| self.dice.pick(&self.mix.vectors))
    }

    pub fn insert_at(&mut self, whole: &Datum, lane: &Datum, index: Int) -> Datum {
        let index = Int { trust: index.trust.of_bits(), ..index };
        self.derive(InstKind::Vector(VectorOp::Insert), &whole.ty, &[whole, lane, &index.into()])
    }

    pub fn shuffled(&mut self, operands: [&Datum; 2], mask: Vec<Option<u32>>) -> Datum {
        let ty = vector(mask.len() as u32, operands[0].ty.lane().clone());
        let trust = if mask.contains(&None) { Trust::Poison } else { Trust::Exact };
        self.derive(InstKind::Shuffle(mask.into()), &ty, &operands).at_best(trust)
    }

    /// An exact vector made of scalars: one in all lanes, or a few among constants.
    pub fn build_vector(&mut self, ty: &Type) -> Datum {
        let lanes = ty.lanes().unwrap_or(1);
        if self.dice.percent(30) {
            let lane = self.datum(ty.lane(), Trust::Exact);
            let first = self.insert_at(&blank(ty), &lane, Int::number(32, 0u8));
            return self.shuffled([&first, &blank(ty)], vec![Some(0); lanes as usize]);
        }
        let start = if lanes <= 4 { blank(ty) } else { self.constant_of_type(ty).into() };
        (0..lanes.min(4)).fold(start, |whole, index| {
            let index = if lanes <= 4 { index } else { self.dice.between(0, lanes - 1) };
            let lane = self.datum(ty.lane(), Trust::Exact);
            self.insert_at(&whole, &lane, Int::number(32, index))
        })
    }

    pub fn vector_operation(&mut self) {
        let ty = self.vector_type();
        let Some(width) = ty.lane().int_width() else { return self.float_operation_on(&ty) };
        let (mut op, mut result) = (self.dice.pick(&LANEWISE), ty.clone());
        let mut operands = vec![self.datum(&ty, Trust::Exact)];
        match op.shape() {
            Shape::Unary if op == Op::BSwap && !width.is_multiple_of(16) => op = Op::BitReverse,
            Shape::Unary => {}
            Shape::Extend | Shape::Truncate => {
                let to = self.dice.width().min(64);
                result = ty.with_lane(Type::Int(to));
                op = match to.cmp(&width) {
                    std::cmp::Ordering::Less => Op::Trunc,
                    std::cmp::Ordering::Equal => Op::Freeze,
                    std::cmp::Ordering::Greater => self.dice.pick(&[Op::ZExt, Op::SExt]),
                };
            }
            Shape::Compare => {
                result = ty.with_lane(Type::Int(width.max(2)));
                operands.push(self.datum_operand(&ty));
            }
            Shape::Overflow => return self.overflowing_lanes(op, &operands[0]),
            Shape::Ternary => operands.extend([self.datum_operand(&ty), self.datum_operand(&ty)]),
            _ if op.is_division() && width == 1 => return self.vector_selection(),
            _ => operands.push(self.second_operand(op, &ty)),
        }
        let flags = self.flags(op);
        let result = self.with_flags(op, flags, &operands, result);
        self.define_datum(result);
    }

    /// An operation on integers that makes no poison but by its flags.
    pub fn with_flags(&mut self, op: Op, flags: Flags, operands: &[Datum], ty: Type) -> Datum {
        let values = operands.iter().map(|it| it.value.clone());
        let value = self.emit_flagged(InstKind::Op(op), flags, ty.clone(), values);
        let worst = operands.iter().map(|it| it.trust).max().filter(|_| flags.is_empty());
        Datum { value, ty, trust: worst.unwrap_or(Trust::Poison) }
    }

    fn second_operand(&mut self, op: Op, ty: &Type) -> Datum {
        let value = match op.shape() == Shape::Shift || op.is_division() {
            false => return self.datum_operand(ty),
            true if self.dice.percent(self.mix.constants + 20) => self.constant_of_type(ty).into(),
            true => self.datum(ty, Trust::Exact),
        };
        self.made_safe(op, value)
    }

    /// A divisor becomes positive, and the amount of a shift comes into range.
    pub fn made_safe(&mut self, op: Op, value: Datum) -> Datum {
        let (ty, width) = (&value.ty, width_of(value.ty.lane()));
        let (mask, ones) = match op.shape() {
            Shape::Shift => (Bits::new(width, (1 << width.ilog2()) - 1), Bits::zero(width)),
            _ if op.is_division() => (Bits::signed_max(width), Bits::new(width, 1)),
            _ => return value,
        };
        if let Value::Constant(Constant::Aggregate(_, lanes)) = &value.value {
            let safe = |index: u32| match &lanes[index as usize] {
                Constant::Int(bits) if !(bits & &mask).is_zero() => bits & &mask,
                _ => ones.clone(),
            };
            return constant_from(ty, safe).into();
        }
        let masked = self.derive(InstKind::Op(Op::And), ty, &[&value, &splat(ty, mask)]);
        if ones.is_zero() {
            masked
        } else {
            self.derive(InstKind::Op(Op::Or), ty, &[&masked, &splat(ty, ones)])
        }
    }

    fn overflowing_lanes(&mut self, op: Op, left: &Datum) {
        let right = self.datum_operand(&left.ty);
        let fields = vec![left.ty.clone(), left.ty.with_lane(Type::BOOL)];
        let pair = self.derive(InstKind::Op(op), &Type::structure(fields.clone()), &[left, &right]);
        for (index, ty) in (0..).zip(&fields) {
            let field = self.derive(InstKind::ExtractValue([index][..].into()), ty, &[&pair]);
            self.define_datum(field);
        }
    }

    pub fn vector_selection(&mut self) {
        let ty = self.vector_type();
        let truths = ty.with_lane(Type::BOOL);
        let condition = match (self.dice.below(5), ty.lane()) {
            (0, _) => self.condition().into(),
            (1, _) => self.datum_operand(&truths),
            (_, Type::Float(_)) => self.float_condition(&ty),
            _ => {
                let (left, right) = (self.datum(&ty, Trust::Exact), self.datum_operand(&ty));
                let op = Op::ICmp(self.dice.pick(&Predicate::ALL));
                self.derive(InstKind::Op(op), &truths, &[&left, &right])
            }
        };
        if self.dice.percent(25) {
            return self.define_datum(condition);
        }
        let (then, otherwise) = (self.datum_operand(&ty), self.datum_operand(&ty));
        let chosen = self.derive(InstKind::Op(Op::Select), &ty, &[&condition, &then, &otherwise]);
        self.define_datum(chosen);
    }

    /// `count` lanes out of `choices`, in one of the patterns that targets have instructions for.
    fn mask(&mut self, count: u32, choices: u32) -> Vec<Option<u32>> {
        let (pattern, start) = (self.dice.below(10), self.dice.between(0, choices - 1));
        let has_holes = self.dice.percent(20);
        let lane = |lane: u32| {
            let source = match pattern {
                0 => start,
                1 => start + lane,
                2 => count - 1 - lane,
                3 => lane / 2 + lane % 2 * choices / 2,
                4 => 2 * lane + start % 2,
                5 => lane + self.dice.between(0, 1) * choices / 2,
                _ => self.dice.between(0, choices - 1),
            };
            (!has_holes || self.dice.percent(80)).then_some(source % choices)
        };
        (0..count).map(lane).collect()
    }

    fn shuffle_of(&mut self, first: &Datum, count: u32) -> Datum {
        let lanes = first.ty.lanes().unwrap_or(1);
        let (second, choices) = match self.dice.below(5) {
            0 | 1 => (blank(&first.ty), lanes),
            2 => (first.clone(), 2 * lanes),
            _ => (self.datum_operand(&first.ty), 2 * lanes),
        };
        let mask = self.mask(count, choices);
        let swaps = choices > lanes && self.dice.percent(30);
        self.shuffled(if swaps { [&second, first] } else { [first, &second] }, mask)
    }

    pub fn shuffle(&mut self) {
        let ty = self.vector_type();
        let most = (512 / width_of(ty.lane())).min(16);
        let count = ty
            .lanes()
            .filter(|_| self.dice.percent(60))
            .unwrap_or_else(|| self.dice.between(1, most));
        let first = self.datum(&ty, Trust::Poison);
        let result = self.shuffle_of(&first, count);
        self.define_datum(result);
    }

    /// Shuffles of sixteen bytes, each of the last, which a backend may merge into one lookup.
    pub fn shuffle_chain(&mut self) {
        let mut value = self.datum(&vector(16, Type::Int(8)), Trust::Exact);
        for _ in 0..self.dice.between(1, 4) {
            value = self.shuffle_of(&value, 16);
            if self.dice.percent(12) {
                self.define_datum(value.clone());
            }
        }
        self.define_datum(value);
    }

    /// Takes out or puts in a lane. An index past the end gives poison, which a `select` may avoid.
    pub fn lane_access(&mut self) {
        let ty = self.vector_type();
        let (size, last) = (width_of(&ty) / 8, ty.lanes().unwrap_or(1) - 1);
        // A backend may take the lane straight from memory.
        let whole = if width_of(&ty).is_multiple_of(8) && self.dice.percent(50) {
            let pointer = self.pointer(size);
            self.load_as(&pointer, &ty)
        } else {
            self.datum(&ty, Trust::AnyNan)
        };
        let (is_wild, width) = (self.dice.percent(45), self.dice.pick(&[8, 32, 32, 64]));
        let index = match self.dice.percent(50) {
            _ if is_wild => self.exact_or_constant(width),
            true => Int::number(width, self.dice.between(0, last)),
            false => self.index(last),
        };
        let mut result = if self.dice.percent(50) {
            self.derive(
                InstKind::Vector(VectorOp::Extract),
                ty.lane(),
                &[&whole, &index.clone().into()],
            )
        } else {
            let lane = self.datum_operand(ty.lane());
            self.insert_at(&whole, &lane, index.clone())
        };
        if is_wild {
            let is_inside = self.with_number(Op::ICmp(Predicate::Ule), &index, last).into();
            let fallback = self.constant_of_type(&result.ty).into();
            result = self.derive(
                InstKind::Op(Op::Select),
                &result.ty,
                &[&is_inside, &result, &fallback],
            );
        }
        self.define_datum(result);
    }

    pub fn reduction(&mut self) {
        let ty = self.vector_type();
        let is_float = matches!(ty.lane(), Type::Float(_));
        let ops =
            VectorOp::REDUCTIONS.iter().map(|row| row.0).filter(|op| op.is_float() == is_float);
        let op = self.dice.pick(&Vec::from_iter(ops));
        let start = matches!(op, Op::FAdd | Op::FMul).then(|| self.datum_operand(ty.lane()));
        let whole = self.datum(&ty, Trust::AnyNan);
        let result = self.reduced(op, start.as_ref(), &whole);
        self.define_datum(result);
    }

    pub fn reduced(&mut self, op: Op, start: Option<&Datum>, whole: &Datum) -> Datum {
        let operands = Vec::from_iter(start.into_iter().chain([whole]));
        let kind = InstKind::Vector(VectorOp::Reduce(op));
        self.derive(kind, whole.ty.lane(), &operands).at_best(match op {
            Op::MinNum | Op::MaxNum => Trust::Arbitrary,
            _ if op.is_float() => Trust::AnyNan,
            _ => Trust::Exact,
        })
    }

    /// The same bits in another number of lanes, which differs by byte order.
    pub fn vector_bitcast(&mut self) {
        let ty = self.vector_type();
        let (whole, width) = (self.datum(&ty, Trust::Poison), width_of(&ty));
        let counts = (1..=16).filter(|&lanes| width.is_multiple_of(lanes) && width / lanes <= 64);
        let lanes = self.dice.pick(&Vec::from_iter(counts));
        let lane = self.float_type(width / lanes).filter(|_| self.dice.percent(25));
        let bits = self.bits_of(whole);
        if self.dice.percent(25) {
            let low = self.dice.between(0, width - 1);
            let field = self.field(&bits, low, (width - low).min(32));
            self.define(field);
        }
        let result = self.view(&bits, &vector(lanes, lane.unwrap_or(Type::Int(width / lanes))));
        self.define_datum(result);
    }

    /// A vector of addresses, and a load from one of them.
    pub fn vector_address(&mut self) {
        let (lanes, width) = (self.dice.between(1, 4), self.dice.pick(&[8, 32, 64]));
        let (base, ty) = (self.pointer(8), vector(lanes, Type::Int(width)));
        let indices = self.datum(&ty, Trust::Exact);
        let indices =
            self.derive(InstKind::Op(Op::And), &ty, &[&indices, &splat(&ty, Bits::new(width, 3))]);
        let (kind, operands) =
            (InstKind::GetElementPtr(Type::Int(16)), [base.value.clone(), indices.value]);
        let operands: [Value; 2] =
            [self.emit(kind, vector(lanes, Type::Ptr), operands), self.index(lanes - 1).value];
        let address = self.emit(InstKind::Vector(VectorOp::Extract), Type::Ptr, operands);
        let loaded = self.load_from(&base.advanced(address, 6, 2), 16);
        self.define(loaded);
    }
}
