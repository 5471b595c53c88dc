//! The meaning of the steps that only compute, on scalars and on vectors.
//!
//! As in a MIR register, a vector has its lanes side by side and one bit of poison for each.

use super::{Leaf, Operation};
use lockstep_ir::semantics::{Outcome, Val, evaluate};
use lockstep_ir::vector::{self, VectorOp, pack, unpack};
use lockstep_ir::{Domain, Op};

impl Operation<'_> {
    pub fn apply<D: Domain>(
        self,
        d: &D,
        big_endian: bool,
        operands: &[Val<D::Value>],
        results: &[Leaf],
    ) -> Outcome<D::Value> {
        let widths = Vec::from_iter(results.iter().map(|leaf| leaf.width / leaf.lanes));
        let is_scalar = results[0].lanes == 1 && d.width(&operands[0].poison) == 1;
        if let (Operation::Op(op, flags), true) = (self, is_scalar) {
            return evaluate(d, op, flags, operands, &widths);
        }
        let lanes = Vec::from_iter(operands.iter().map(|operand| unpack(d, operand)));
        let only = match self {
            Operation::Op(Op::Bitcast, _) => {
                vector::bitcast(d, big_endian, &lanes[0], results[0].lanes)
            }
            Operation::Op(op, flags) => {
                let lanes = Vec::from_iter(lanes.iter().map(Vec::as_slice));
                let done = vector::lanewise(d, op, flags, &lanes, &widths);
                let results = done.results.iter().map(|lanes| pack(d, lanes)).collect();
                return Outcome { results, undefined: done.undefined };
            }
            Operation::Shuffle(mask) => vector::shuffle(d, [&lanes[0], &lanes[1]], mask),
            Operation::Vector(VectorOp::Extract) => {
                vec![vector::extract(d, &lanes[0], &operands[1])]
            }
            Operation::Vector(VectorOp::Insert) => {
                vector::insert(d, &lanes[0], &operands[1], &operands[2])
            }
            Operation::Vector(VectorOp::Reduce(op)) => vec![vector::reduce(d, op, &lanes.concat())],
            // IR has no other but the one that builds a constant from its lanes.
            Operation::Vector(_) => operands.to_vec(),
        };
        Outcome { results: [pack(d, &only)].into_iter().collect(), undefined: d.boolean(false) }
    }
}
