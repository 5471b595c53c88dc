//! Loops as a vectorizer makes them: over arrays, a register's worth at a time, with a reduction. Also
//! the short chains in their bodies that a vector unit has one instruction for.

use super::builder::{Builder, Int, Trust};
use super::vectors::splat;
use super::views::{Datum, vector, width_of};
use lockstep_ir::llvm::{InstKind, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Op, Predicate};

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

    pub fn vector_idiom(&mut self) {
        let width = self.dice.pick(&[8, 16, 32]);
        let [narrow, wide] = [width, 2 * width].map(|it| vector(64 / width, Type::Int(it)));
        let [x, y] = [(); 2].map(|()| self.datum(&narrow, Trust::Exact));
        let mut value = match self.dice.below(6) {
            0 => {
                let extrema = self.dice.pick(&[[Op::UMax, Op::UMin], [Op::SMax, Op::SMin]]);
                let [high, low] = extrema.map(|op| self.on_lanes(op, &x, &y));
                self.on_lanes(Op::Sub, &high, &low)
            }
            1 => {
                let tested = if self.dice.percent(30) { self.on_lanes(Op::And, &x, &y) } else { x };
                let bound = splat(&narrow, Bits::from_i64(width, self.dice.pick(&[0, 0, -1])));
                let op = Op::ICmp(self.dice.pick(&Predicate::ALL));
                let mask = self.derive(
                    InstKind::Op(op),
                    &narrow.with_lane(Type::BOOL),
                    &[&tested, &bound],
                );
                self.with_lanes(&mask, &narrow)
            }
            kind => {
                let extension = InstKind::Op(self.dice.pick(&[Op::ZExt, Op::SExt]));
                let [x, y] = [x, y].map(|it| self.derive(extension.clone(), &wide, &[&it]));
                let op = self.dice.pick(&[Op::Add, Op::Sub, Op::Mul]);
                if kind == 2 { x } else { self.on_lanes(op, &x, &y) }
            }
        };
        for _ in 0..self.dice.between(1, 2) {
            let (ty, width) = (value.ty.clone(), width_of(value.ty.lane()));
            let op = self.dice.pick(&[Op::Add, Op::Add, Op::Abs, Op::Shl, Op::LShr, Op::AShr]);
            let amount = self.dice.between(1, width - 1);
            let amount = splat(&ty, Bits::new(width, self.dice.pick(&[1, amount]).into()));
            value = match op {
                Op::Abs => self.derive(InstKind::Op(op), &ty, &[&value]),
                Op::Add => {
                    let total = self.datum(&ty, Trust::Exact);
                    self.on_lanes(op, &total, &value)
                }
                _ => self.on_lanes(op, &value, &amount),
            };
        }
        if self.dice.percent(30) {
            value = self.with_lanes(&value, &narrow);
        }
        self.define_datum(value);
    }

    fn on_lanes(&mut self, op: Op, x: &Datum, y: &Datum) -> Datum {
        self.derive(InstKind::Op(op), &x.ty, &[x, y])
    }

    fn with_lanes(&mut self, value: &Datum, ty: &Type) -> Datum {
        let extension = self.dice.pick(&[Op::ZExt, Op::SExt]);
        self.resized_lanes(extension, value, width_of(ty.lane()))
    }

    /// At times only in the lanes where a test of `compared` holds.
    fn lane_by_lane(&mut self, [x, y]: [&Datum; 2], compared: [&Datum; 2]) -> Datum {
        let op = self.dice.pick(&COMBINING);
        let combined = self.on_lanes(op, x, y);
        if self.dice.percent(60) {
            return combined;
        }
        let (op, other) =
            (Op::ICmp(self.dice.pick(&Predicate::ALL)), self.constant_of_type(&x.ty).into());
        let mask = self.derive(InstKind::Op(op), &x.ty.with_lane(Type::BOOL), &compared);
        self.derive(InstKind::Op(Op::Select), &x.ty, &[&mask, &combined, &other])
    }
}
