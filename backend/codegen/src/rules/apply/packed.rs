//! Builds a generic instruction that states its lanes: on typed vectors, or on plain bits.

use super::{Replacement, resized};
use crate::editor::{Build, Editor};
use crate::rules::{InstNode, WidthId};
use lockstep_ir::mir::{self, Counts, InstData, Opcode, Operand, Packed, Reg, Stage, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Op, Shape};

impl Replacement<'_> {
    /// `like` is the kind that is wanted of the result.
    pub(super) fn build_packed(
        &mut self,
        e: &mut Editor<'_>,
        inst: &InstNode,
        lane: WidthId,
        like: Type,
    ) -> Option<Reg> {
        let (matched, is_plain) = (self.matched, e.stage >= Stage::Plain);
        let opcode = inst.predicate.map_or(Some(inst.opcode), |it| self.compare(it))?;
        let packed = Packed::new(opcode, matched.width_of(lane)?)?;
        let operands = inst.operands.iter().map(|&node| matched.rule[node].width);
        let widths = inst.results.iter().copied().chain(operands).map(|it| matched.width_of(it));
        let widths: Counts = widths.collect::<Option<_>>()?;
        let counts = packed.counts(&widths)?;
        let ty = |place: usize| match (counts[place], kind(opcode, place, like.lane())) {
            (1, kind) => resized(kind, widths[place]),
            _ if is_plain => Type::Float(widths[place]),
            (count, kind) => Type::vector(count, resized(kind, widths[place] / count)),
        };
        let mut data = InstData { flags: inst.flags, ..InstData::new(opcode, &[], []) };
        for (place, &node) in (1..).zip(&inst.operands) {
            data.operands.push(match packed.has_immediate() && place == inst.operands.len() {
                false => self.register(e, node, ty(place))?.into(),
                true if is_plain || opcode != VectorOp::Shuffle.into() => {
                    matched.value(node)?.into()
                }
                true => Operand::Mask(Packed::mask(&matched.value(node)?, counts[1])),
            });
        }
        let result = e.new_reg(ty(0));
        data.defs.push(result);
        if is_plain {
            data.opcode = Opcode::Packed(packed);
        }
        let has_its_lanes = is_plain || Packed::of(e, &data) == Some(packed);
        (has_its_lanes && mir::operands_fit(e, &data)).then(|| e.insert(data))?;
        Some(result)
    }
}

/// That of the lanes of the result, at place 0, or of an operand.
fn kind(opcode: Opcode, place: usize, like: Type) -> Type {
    match (opcode, place) {
        (Opcode::Vector(VectorOp::Extract), 2)
        | (Opcode::Vector(VectorOp::Insert), 3)
        | (Opcode::Op(Op::Select), 1) => super::INTEGER,
        (Opcode::Vector(_) | Opcode::Op(Op::Select | Op::Freeze | Op::Copy), _) => like,
        (_, 0) => super::float_if(shape(opcode).is_some_and(Shape::gives_float)),
        _ => super::float_if(shape(opcode).is_some_and(Shape::takes_floats)),
    }
}

fn shape(opcode: Opcode) -> Option<Shape> {
    if let Opcode::Op(op) = opcode { Some(op.shape()) } else { None }
}
