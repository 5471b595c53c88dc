//! Writes any operation as IR that has no undefined behaviour.
//!
//! An operation that only machine IR has becomes the instructions that the backend makes it from.

use super::builder::{Builder, Int, Trust, least_trusted};
use lockstep_ir::llvm::{InstKind, Type};
use lockstep_ir::{Bits, Flags, Op, Predicate, Shape};

impl Builder<'_> {
    /// The results of a well-typed operation whose first result has this width. Operands that would
    /// make it undefined are replaced or adjusted.
    pub fn apply(&mut self, op: Op, flags: Flags, operands: &[Int], width: u32) -> Vec<Int> {
        let first = &operands[0];
        match op.shape() {
            Shape::Overflow => self.overflowing(op, first, &operands[1]).into(),
            Shape::Carry => self.carrying(op, first, &operands[1], &operands[2]).into(),
            Shape::Unmerge => (0..first.width / width)
                .map(|index| self.field(first, index * width, width))
                .collect(),
            _ => vec![self.single(op, flags, operands, width)],
        }
    }

    fn single(&mut self, op: Op, flags: Flags, operands: &[Int], width: u32) -> Int {
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        match op {
            _ if op.is_division()
                && last.value.as_int().is_none()
                && least_trusted(&[first, last]) == Trust::Exact
                && self.dice.percent(45) =>
            {
                self.guarded_division(op, first, last)
            }
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                let signed = matches!(op, Op::SDiv | Op::SRem);
                // The only signed division of one bit that is defined is 0 / -1.
                let dividend = if signed && width == 1 { &Int::number(1, 0u8) } else { first };
                let divisor = self.safe_divisor(last, signed);
                self.flagged(op, flags, &[dividend, &divisor], width)
            }
            Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat => {
                self.shift(op, flags, first, last)
            }
            Op::RotL | Op::RotR => {
                let amount = self.convert(Op::ZExt, last, width);
                let funnel = if op == Op::RotL { Op::FShl } else { Op::FShr };
                self.plain(funnel, &[first, first, &amount], width)
            }
            Op::UMulH | Op::SMulH => self.high_product(op == Op::SMulH, first, last),
            Op::CtlzNonZero | Op::CttzNonZero => {
                Int { trust: Trust::Poison, ..self.plain(op, &[first], width) }
            }
            Op::BSwap if !width.is_multiple_of(16) => self.plain(Op::BitReverse, &[first], width),
            Op::SCmp | Op::UCmp if width == 1 => self.binary(Op::ICmp(Predicate::Ne), first, last),
            Op::Freeze => {
                Int { trust: first.trust.min(Trust::Arbitrary), ..self.plain(op, &[first], width) }
            }
            Op::Select => self.select(first, &operands[1], last),
            Op::Bitcast => first.clone(),
            Op::AnyExt => self.resize(first.clone(), width),
            Op::SExtInReg | Op::AssertSExt | Op::ZExtInReg | Op::AssertZExt => {
                self.extend_in_register(op, first, last)
            }
            Op::Merge => self.merge(operands, width),
            Op::PtrAdd => self.binary(Op::Add, first, last),
            Op::PtrToInt | Op::IntToPtr => self.through_pointer(first, width),
            _ => self.flagged(op, flags, &operands.iter().collect::<Vec<_>>(), width),
        }
    }

    pub fn flagged(&mut self, op: Op, flags: Flags, operands: &[&Int], width: u32) -> Int {
        let values = operands.iter().map(|int| int.value.clone());
        let value = self.emit_flagged(InstKind::Op(op), flags, Type::Int(width), values);
        let trust = if flags.is_empty() { least_trusted(operands) } else { Trust::Poison };
        Int { value, width, trust }
    }

    /// Exact, not zero, and for a signed division of more than one bit not -1.
    pub fn safe_divisor(&mut self, divisor: &Int, signed: bool) -> Int {
        let width = divisor.width;
        if width == 1 {
            return Int::number(1, 1u8);
        }
        if let Some(bits) = divisor.value.as_int() {
            let unsafe_value = bits.is_zero() || signed && bits.is_ones();
            return if unsafe_value { Int::number(width, 1u8) } else { divisor.clone() };
        }
        let divisor =
            if divisor.trust == Trust::Exact { divisor.clone() } else { self.exact(width) };
        if signed {
            let next = self.with_number(Op::Add, &divisor, 1u8);
            let unsafe_value = self.with_number(Op::ICmp(Predicate::Ult), &next, 2u8);
            return self.select(&unsafe_value, &Int::number(width, 1u8), &divisor);
        }
        let op = self.dice.pick(&[Op::Or, Op::UMax]);
        self.with_number(op, &divisor, 1u8)
    }

    /// The amount is most often brought into range first; otherwise the result may be poison.
    fn shift(&mut self, op: Op, flags: Flags, value: &Int, amount: &Int) -> Int {
        let width = value.width;
        let known = amount.value.as_int().map(Bits::saturating_u32);
        let unchecked = known.is_none_or(|amount| amount >= width)
            && self.dice.percent(if known.is_some() { 3 } else { 25 });
        let mut amount = self.convert_constant(amount, width);
        if unchecked {
            return Int {
                trust: Trust::Poison,
                ..self.flagged(op, flags, &[value, &amount], width)
            };
        }
        amount = match known {
            Some(known) => Int::number(width, known % width),
            None if self.dice.percent(85) => {
                self.with_number(Op::And, &amount, (1u32 << width.ilog2()) - 1)
            }
            None => self.with_number(Op::UMin, &amount, width - 1),
        };
        self.flagged(op, flags, &[value, &amount], width)
    }

    /// Truncates or zero-extends, with no instruction for a constant.
    pub fn convert_constant(&mut self, int: &Int, width: u32) -> Int {
        match int.value.as_int() {
            Some(bits) => bits.resize(width).into(),
            None => self.convert(Op::ZExt, int, width),
        }
    }

    fn high_product(&mut self, signed: bool, left: &Int, right: &Int) -> Int {
        let width = left.width;
        let double = (2 * width).min(lockstep_ir::MAX_WIDTH);
        let extension = if signed { Op::SExt } else { Op::ZExt };
        let (left, right) =
            (self.convert(extension, left, double), self.convert(extension, right, double));
        let product = self.binary(Op::Mul, &left, &right);
        self.field(&product, double - width, width)
    }

    fn extend_in_register(&mut self, op: Op, value: &Int, count: &Int) -> Int {
        let count = count.value.as_int().map_or(8, Bits::saturating_u32).clamp(1, value.width);
        let extension =
            if matches!(op, Op::SExtInReg | Op::AssertSExt) { Op::SExt } else { Op::ZExt };
        let narrow = self.convert(extension, value, count);
        self.convert(extension, &narrow, value.width)
    }

    /// `width` bits from bit `low` up.
    pub fn field(&mut self, value: &Int, low: u32, width: u32) -> Int {
        let shifted = if low == 0 { value.clone() } else { self.with_number(Op::LShr, value, low) };
        self.convert(Op::ZExt, &shifted, width)
    }

    /// Joins parts of one width, least significant first.
    pub fn merge(&mut self, parts: &[Int], width: u32) -> Int {
        let mut whole = self.convert(Op::ZExt, &parts[0], width);
        for (index, part) in (1u32..).zip(&parts[1..]) {
            let wide = self.convert(Op::ZExt, part, width);
            let placed = self.with_number(Op::Shl, &wide, index * part.width);
            whole = self.binary(Op::Or, &whole, &placed);
        }
        whole
    }

    fn through_pointer(&mut self, int: &Int, width: u32) -> Int {
        let pointer = self.emit(InstKind::Op(Op::IntToPtr), Type::Ptr, [int.value.clone()]);
        let value = self.emit(InstKind::Op(Op::PtrToInt), Type::Int(width), [pointer]);
        Int { value, width, trust: int.trust }
    }

    pub fn overflowing(&mut self, op: Op, left: &Int, right: &Int) -> [Int; 2] {
        let ty = Type::structure(vec![left.ty(), Type::BOOL]);
        let pair = self.emit(InstKind::Op(op), ty, [left.value.clone(), right.value.clone()]);
        [(0, left.width), (1, 1)].map(|(index, width)| {
            let kind = InstKind::ExtractValue([index][..].into());
            let value = self.emit(kind, Type::Int(width), [pair.clone()]);
            Int { value, width, trust: least_trusted(&[left, right]) }
        })
    }

    /// An addition or subtraction with a carry in and out, in one of the ways that people write it.
    pub fn carrying(&mut self, op: Op, left: &Int, right: &Int, carry: &Int) -> [Int; 2] {
        let width = left.width;
        let adds = matches!(op, Op::UAddE | Op::SAddE);
        let plain = if adds { Op::Add } else { Op::Sub };
        let spelling = self.dice.below(3);
        if spelling == 0 && 2 * width <= lockstep_ir::MAX_WIDTH {
            let [left, right, carry] =
                [left, right, carry].map(|int| self.convert(Op::ZExt, int, 2 * width));
            let partial = self.binary(plain, &left, &right);
            let total = self.binary(plain, &partial, &carry);
            return [self.field(&total, 0, width), self.field(&total, width, 1)];
        }
        let step = |this: &mut Self, left: &Int, right: &Int| match op {
            Op::SAddE => this.overflowing(Op::SAddO, left, right),
            Op::SSubE => this.overflowing(Op::SSubO, left, right),
            _ if spelling == 1 => {
                this.overflowing(if adds { Op::UAddO } else { Op::USubO }, left, right)
            }
            _ => {
                let result = this.binary(plain, left, right);
                let (low, high) = if adds { (&result, left) } else { (left, right) };
                let wrapped = this.binary(Op::ICmp(Predicate::Ult), low, high);
                [result, wrapped]
            }
        };
        let [partial, first] = step(self, left, right);
        let carry = self.convert(Op::ZExt, carry, width);
        let [total, second] = step(self, &partial, &carry);
        let join = self.dice.pick(&[Op::Or, Op::Or, Op::Xor, Op::Add]);
        [total, self.binary(join, &first, &second)]
    }
}
