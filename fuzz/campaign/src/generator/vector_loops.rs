//! Loops as a vectorizer makes them: over arrays, a register's worth at a time, with a reduction.

use super::builder::{Builder, Int};
use super::views::{Datum, vector, width_of};
use lockstep_ir::llvm::{InstKind, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Op, Predicate};

#[rustfmt::skip]
const COMBINING: [Op; 12] = [
    Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::SMin, Op::SMax, Op::UMin, Op::UMax, Op::UAddSat,
];

impl Builder<'_> {
    pub fn vector_loop(&mut self) {
        if self.frame.repeats >= super::control::MAX_REPEATS {
            return self.vector_operation();
        }
        let lanes = self.dice.pick(&[2, 4, 4, 8, 16]);
        let mut ty = || {
            vector(lanes, Type::Int((self.dice.pick(&[64, 128, 128, 256]) / lanes).clamp(8, 64)))
        };
        let (stored, work) = (ty(), ty());
        let (step, turns) = (width_of(&stored) / 8, self.dice.between(2, 3));
        let arrays = [(); 2].map(|()| self.pointer(step * turns));
        let start = self.exact_datum_or_constant(&work);
        let carried = [self.bits_of(start), Int::number(32, 0u8)];
        let (head, exit) = (
            self.new_join_as(&[work.clone(), Type::Int(32)], |_| {}),
            self.new_join_as(std::slice::from_ref(&work), |_| {}),
        );
        self.terminate(InstKind::Jump(head.block), None, &[&head], &carried);
        self.frame.block = head.block;

        let offset = &head.values[1];
        let [from, to] = arrays.map(|it| {
            let address = self.byte_offset(it.value.clone(), offset.value.clone());
            it.advanced(address, step * (turns - 1), step)
        });
        let loaded = [&from, &to].map(|it| self.load_as(it, &stored));
        let [x, y] = loaded.each_ref().map(|it| self.with_lanes(it, &work));
        let mapped = self.lane_by_lane([&x, &y], loaded.each_ref());
        let narrowed = self.with_lanes(&mapped, &stored);
        let bits = self.bits_of(narrowed);
        self.store_to(&to, &bits);
        let so_far = self.view(&head.values[0], &work);
        let total = self.lane_by_lane([&so_far, &mapped], [&so_far, &mapped]);
        let values = [self.bits_of(total), self.with_number(Op::Add, offset, step)];
        let goes_on = self.with_number(Op::ICmp(Predicate::Ne), &values[1], step * turns);
        self.branch(&goes_on, [head.block, exit.block], &[&head, &exit], &values);

        self.frame.block = exit.block;
        let (total, op) = (
            self.view(&exit.values[0], &work),
            self.dice.pick(&[Op::Add, Op::Add, Op::Xor, Op::SMax, Op::UMin]),
        );
        let reduced = self.derive(InstKind::Vector(VectorOp::Reduce(op)), work.lane(), &[&total]);
        self.define_datum(reduced);
    }

    fn with_lanes(&mut self, value: &Datum, ty: &Type) -> Datum {
        let op = match width_of(ty).cmp(&width_of(&value.ty)) {
            std::cmp::Ordering::Less => Op::Trunc,
            std::cmp::Ordering::Equal => return value.clone(),
            std::cmp::Ordering::Greater => self.dice.pick(&[Op::ZExt, Op::SExt]),
        };
        self.derive(InstKind::Op(op), ty, &[value])
    }

    /// At times only in the lanes where a test of `compared` holds.
    fn lane_by_lane(&mut self, [x, y]: [&Datum; 2], compared: [&Datum; 2]) -> Datum {
        let op = self.dice.pick(&COMBINING);
        let combined = self.derive(InstKind::Op(op), &x.ty, &[x, y]);
        if self.dice.percent(60) {
            return combined;
        }
        let (op, other) =
            (Op::ICmp(self.dice.pick(&Predicate::ALL)), self.constant_of_type(&x.ty).into());
        let mask = self.derive(InstKind::Op(op), &x.ty.with_lane(Type::BOOL), &compared);
        self.derive(InstKind::Op(Op::Select), &x.ty, &[&mask, &combined, &other])
    }
}
