//! Statements on integers alone: single operations, poison, and the idioms of real code.

use super::builder::{Builder, Int, Trust};
use lockstep_ir::llvm::{Constant, InstKind, Type, Value};
use lockstep_ir::{Bits, Flags, MAX_WIDTH, Op, Predicate, Shape};

/// Half of all operations come from here, and the rest from the whole table.
const COMMON: [Op; 10] =
    [Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr];

impl Builder<'_> {
    pub fn operation(&mut self) {
        let on_integers = &Op::ALL[..Op::Bitcast.index()];
        let choices = if self.dice.percent(50) { &COMMON } else { on_integers };
        let (op, width) = (self.dice.pick(choices), self.width());
        let count = match op.shape() {
            Shape::Extend | Shape::Truncate | Shape::Convert => return self.conversion(),
            Shape::Select => return self.selection(),
            Shape::Merge | Shape::Unmerge => return self.bit_field(),
            Shape::Compare if matches!(op, Op::ICmp(_)) => {
                let condition = self.comparison(Self::operand);
                return self.define(condition);
            }
            Shape::Unary => 1,
            Shape::Ternary => 3,
            _ => 2,
        };
        let mut operands = self.operands(width, count, Self::operand);
        match op.shape() {
            Shape::Carry => operands.push(self.condition()),
            Shape::InRegister => operands[1] = Int::number(width, self.dice.between(1, width)),
            _ => {}
        }
        let result_width =
            if op.shape() == Shape::Compare { self.dice.pick(&[2, 8, 32, width]) } else { width };
        self.define_operation(op, &operands, result_width);
    }

    /// The first is seldom a constant, or folding would remove most of the program.
    fn operands(&mut self, width: u32, count: usize, draw: fn(&mut Self, u32) -> Int) -> Vec<Int> {
        let first = if self.dice.percent(20) { draw(self, width) } else { self.exact(width) };
        let mut operands = vec![first];
        operands.extend((1..count).map(|_| draw(self, width)));
        if self.dice.percent(12) {
            operands.reverse();
        }
        operands
    }

    fn define_operation(&mut self, op: Op, operands: &[Int], width: u32) {
        let flags = self.flags(op);
        for result in self.apply(op, flags, operands, width) {
            self.define(result);
        }
    }

    pub fn flags(&mut self, op: Op) -> Flags {
        let left_out = [
            Flags::empty(),
            Flags::NNAN | Flags::NINF,
            Flags::NSW | Flags::NINF | Flags::NSZ,
            Flags::NUW | Flags::NNAN | Flags::NSZ,
        ];
        let some = !self.dice.pick(&left_out);
        if self.dice.percent(self.mix.flags) { op.allowed_flags() & some } else { Flags::empty() }
    }

    pub fn conversion(&mut self) {
        let (from, to) = (self.width(), self.dice.width());
        let operand = self.operands(from, 1, Self::operand);
        let op = match to.cmp(&from) {
            _ if self.dice.percent(6) => Op::IntToPtr,
            std::cmp::Ordering::Less => Op::Trunc,
            std::cmp::Ordering::Equal => Op::Freeze,
            std::cmp::Ordering::Greater => self.dice.pick(&[Op::ZExt, Op::SExt]),
        };
        self.define_operation(op, &operand, to);
    }

    fn comparison(&mut self, draw: fn(&mut Self, u32) -> Int) -> Int {
        let (op, width) = (Op::ICmp(self.dice.pick(&Predicate::ALL)), self.width());
        let mut operands = self.operands(width, 2, draw);
        if self.dice.percent(25) {
            operands[1] = Bits::from_i64(width, self.dice.pick(&[0, 0, 0, -1])).into();
        }
        let tainted = operands.iter().any(|int| int.trust != Trust::Exact);
        let flags = if tainted { self.flags(op) } else { Flags::empty() };
        self.flagged(op, flags, &[&operands[0], &operands[1]], 1)
    }

    /// An exact truth value.
    pub fn condition(&mut self) -> Int {
        if !self.mix.floats.is_empty() && self.dice.percent(50) {
            let ty = self.dice.pick(&self.mix.floats);
            return Int::exact(self.float_condition(&ty).value, 1);
        }
        match self.dice.below(12) {
            0 | 1 => self.exact(1),
            2 => self.exact_or_constant(1),
            3 => {
                let width = self.width();
                let value = self.exact(width);
                let bit = Bits::power_of_two(width, self.dice.between(0, width - 1));
                let masked = self.binary(Op::And, &value, &bit.into());
                let predicate = self.dice.pick(&[Predicate::Eq, Predicate::Ne]);
                self.with_number(Op::ICmp(predicate), &masked, 0u8)
            }
            4 | 5 => {
                let [left, right] = [(); 2].map(|()| self.comparison(Self::exact_or_constant));
                match self.dice.below(5) {
                    0 => self.select(&left, &right, &Int::number(1, 0u8)),
                    1 => self.select(&left, &Int::number(1, 1u8), &right),
                    other => self.binary([Op::And, Op::Or, Op::Xor][other - 2], &left, &right),
                }
            }
            _ => self.comparison(Self::exact_or_constant),
        }
    }

    pub fn selection(&mut self) {
        let width = if self.dice.percent(12) { 1 } else { self.width() };
        let [then, otherwise] = [(); 2].map(|()| self.operand(width));
        let condition = match self.dice.below(5) {
            0 => {
                let predicate = self.dice.pick(&Predicate::ALL);
                self.binary(Op::ICmp(predicate), &then, &otherwise)
            }
            1 => self.variable(1),
            _ => self.condition(),
        };
        let chosen = self.select(&condition, &then, &otherwise);
        self.define(chosen);
    }

    /// The same expression twice, with other flags or with its operands the other way round.
    pub fn duplicate(&mut self) {
        let (op, width) = (self.dice.pick(&COMMON), self.width());
        let mut operands = self.operands(width, 2, Self::operand);
        let flagged_first = self.dice.percent(50);
        for flagged in [flagged_first, !flagged_first] {
            let flags =
                if flagged && self.dice.percent(70) { op.allowed_flags() } else { Flags::empty() };
            let result = self.apply(op, flags, &operands, width).remove(0);
            self.define(result);
            if self.dice.percent(20) {
                operands.reverse();
            }
        }
    }

    /// A value that is poison on some inputs, and a `select` that avoids it on just those.
    pub fn guarded_poison(&mut self) {
        let width = self.width();
        let (left, right) = (self.exact(width), self.exact_or_constant(width));
        let (mut risky, poisoned) = self.risky(&left, &right);
        if self.dice.percent(30) {
            risky = self.plain(Op::Freeze, &[&risky], width);
        }
        if self.dice.percent(40) {
            let (predicate, other) =
                (self.dice.pick(&Predicate::ALL), self.exact_or_constant(width));
            risky = self.binary(Op::ICmp(predicate), &risky, &other);
        }
        let fallback = self.exact_or_constant(risky.width);
        let chosen = if self.dice.percent(50) {
            self.select(&poisoned, &fallback, &risky)
        } else {
            let sound = self.with_number(Op::Xor, &poisoned, 1u8);
            self.select(&sound, &risky, &fallback)
        };
        self.define(Int { trust: Trust::Exact, ..chosen });
    }

    /// An operation on exact operands, and whether it gives poison.
    fn risky(&mut self, left: &Int, right: &Int) -> (Int, Int) {
        const WRAPPING: [(Op, Flags, Op); 6] = [
            (Op::Add, Flags::NUW, Op::UAddO),
            (Op::Add, Flags::NSW, Op::SAddO),
            (Op::Sub, Flags::NUW, Op::USubO),
            (Op::Sub, Flags::NSW, Op::SSubO),
            (Op::Mul, Flags::NUW, Op::UMulO),
            (Op::Mul, Flags::NSW, Op::SMulO),
        ];
        let width = left.width;
        match self.dice.below(6) {
            0 => {
                let op = self.dice.pick(&[Op::Shl, Op::LShr, Op::AShr]);
                let too_far = self.with_number(Op::ICmp(Predicate::Ugt), right, width - 1);
                (self.binary(op, left, right), too_far)
            }
            1 => {
                let op = self.dice.pick(&[Op::CtlzNonZero, Op::CttzNonZero]);
                (
                    self.plain(op, &[left], width),
                    self.with_number(Op::ICmp(Predicate::Eq), left, 0u8),
                )
            }
            2 => {
                let shared = self.binary(Op::And, left, right);
                let overlap = self.with_number(Op::ICmp(Predicate::Ne), &shared, 0u8);
                (self.flagged(Op::Or, Flags::DISJOINT, &[left, right], width), overlap)
            }
            _ => {
                let (op, flag, test) = self.dice.pick(&WRAPPING);
                let [_, overflow] = self.overflowing(test, left, right);
                (self.flagged(op, flag, &[left, right], width), overflow)
            }
        }
    }

    /// `poison` or `undef`, frozen or on one side of a `select`.
    pub fn undefined_value(&mut self) {
        let width = self.width();
        let constant = self.dice.pick(&[Constant::Poison, Constant::Undef])(Type::Int(width));
        let undefined = Int { value: Value::Constant(constant), width, trust: Trust::Poison };
        let (condition, other) = (self.condition(), self.operand(width));
        let chosen = self.select(&condition, &other, &undefined);
        let op = self.dice.pick(&[Op::Freeze, Op::Freeze, Op::Copy]);
        self.define_operation(op, &[chosen], width);
    }

    /// A condition that always holds, though no folding of constants shows it.
    pub fn tautology(&mut self) -> Int {
        let width = self.width();
        let (value, mask) = (self.exact(width), self.exact_or_constant(width));
        let masked = self.binary(Op::And, &value, &mask);
        self.binary(Op::ICmp(Predicate::Ule), &masked, &mask)
    }

    pub fn assumption(&mut self) {
        let truth = self.tautology();
        self.emit(InstKind::Assume, Type::Void, [truth.value]);
    }

    pub fn carry_chain(&mut self) {
        let width = self.dice.pick(&[64, 64, 32, 32, self.mix.widths[0]]);
        let (first, rest) = self.dice.pick(&[(Op::UAddO, Op::UAddE), (Op::USubO, Op::USubE)]);
        let [left, right] = [(); 2].map(|()| self.exact(width));
        let [low, mut carry] = self.overflowing(first, &left, &right);
        self.define(low);
        for _ in 0..self.dice.between(1, 3) {
            let (left, right) = (self.exact(width), self.exact_or_constant(width));
            let [limb, next] = self.carrying(rest, &left, &right, &carry);
            self.define(limb);
            carry = next;
        }
        if self.dice.percent(50) {
            self.define(carry);
        }
    }

    pub fn quotient_and_remainder(&mut self) {
        let width = self.width().max(2);
        let (dividend, divisor) = (self.exact(width), self.exact_or_constant(width));
        let mut pair = self.dice.pick(&[[Op::UDiv, Op::URem], [Op::SDiv, Op::SRem]]);
        let divisor = self.safe_divisor(&divisor, pair[0] == Op::SDiv);
        pair.rotate_left(self.dice.below(2));
        for op in pair {
            let result = self.binary(op, &dividend, &divisor);
            self.define(result);
        }
    }

    /// Products of two words, gathered in a double word.
    pub fn sum_of_products(&mut self) {
        let (width, extension) =
            (self.dice.pick(&[32, 32, 32, 16, 64]), self.dice.pick(&[Op::ZExt, Op::SExt]));
        let mut sum = self.exact(2 * width);
        for _ in 0..self.dice.between(1, 3) {
            let factors = [self.exact(width), self.exact_or_constant(width)];
            let [left, right] = factors.map(|factor| self.convert(extension, &factor, 2 * width));
            let product = self.binary(Op::Mul, &left, &right);
            let op = self.dice.pick(&[Op::Add, Op::Add, Op::Sub]);
            sum = self.binary(op, &sum, &product);
        }
        self.define(sum);
    }

    /// Extracts a field, inserts one, or joins halves.
    pub fn bit_field(&mut self) {
        let width = self.width();
        let (value, other) = (self.variable(width), self.variable(width));
        let low = self.dice.between(0, width - 1);
        let length = self.dice.between(1, width - low);
        let mask = Bits::low_mask(width, length);
        let result = match self.dice.below(5) {
            0 => {
                let shifted = self.with_number(Op::LShr, &value, low);
                self.binary(Op::And, &shifted, &mask.into())
            }
            1 => {
                let raised = self.with_number(Op::Shl, &value, width - low - length);
                let op = self.dice.pick(&[Op::AShr, Op::LShr]);
                self.with_number(op, &raised, width - length)
            }
            2 if 2 * width <= MAX_WIDTH => self.merge(&[value, other], 2 * width),
            3 => self.field(&value, low, length),
            _ => {
                let kept = self.binary(Op::And, &value, &(!&mask.shl(low)).into());
                let field = self.binary(Op::And, &other, &mask.into());
                let placed = self.with_number(Op::Shl, &field, low);
                self.binary(Op::Or, &kept, &placed)
            }
        };
        self.define(result);
    }

    /// A rotate or funnel shift written with two shifts.
    pub fn spelled_rotate(&mut self) {
        let width = self.width().max(2);
        let high = self.variable(width);
        let low = if self.dice.percent(70) { high.clone() } else { self.variable(width) };
        let (up, down) = if width.is_power_of_two() && self.dice.percent(40) {
            let amount = self.exact(width);
            let negated = self.binary(Op::Sub, &Int::number(width, 0u8), &amount);
            (
                self.with_number(Op::And, &amount, width - 1),
                self.with_number(Op::And, &negated, width - 1),
            )
        } else {
            let amount = self.dice.between(1, width - 1);
            (Int::number(width, amount), Int::number(width, width - amount))
        };
        let (high, low) = (self.binary(Op::Shl, &high, &up), self.binary(Op::LShr, &low, &down));
        let join = self.dice.pick(&[Op::Or, Op::Or, Op::Add, Op::Xor]);
        let joined = self.binary(join, &high, &low);
        self.define(joined);
    }

    /// Many values that stay live over the next statement.
    pub fn pressure(&mut self) {
        let count =
            if self.dice.percent(15) { self.dice.between(12, 34) } else { self.dice.between(3, 8) };
        let values: Vec<Int> = (0..count)
            .map(|_| {
                let width = self.dice.pick(&self.mix.widths).min(128);
                let (value, constant) = (self.exact(width), self.dice.constant(width));
                let op = self.dice.pick(&[Op::Add, Op::Xor, Op::Sub]);
                self.binary(op, &value, &constant.into())
            })
            .collect();
        if self.dice.percent(50) {
            self.call_undefined();
        }
        values.into_iter().rev().for_each(|value| self.define(value));
    }
}
