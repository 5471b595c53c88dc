//! The kinds and widths of the operands of each opcode that rules can name.

use super::widths::Classes;
use super::{WidthId, WidthSource};
use lockstep_ir::mir::{Isa, Opcode, OperandKind, Width};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{FLOAT_PREDICATES, Op, Shape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    Reg(WidthId),
    Imm(WidthId),
    Place,
}

pub(super) struct Signature {
    pub operands: Vec<Slot>,
    pub results: Vec<WidthId>,
}

/// A merge has as many parts as `arity` says; an unmerge has two.
pub(super) fn signature(
    opcode: Opcode,
    arity: usize,
    isa: Option<&Isa>,
    lane: Option<WidthId>,
    classes: &mut Classes,
) -> Signature {
    use Slot::{Imm, Place, Reg};
    let (t, u) = (classes.fresh(), classes.fresh());
    let (truth, carry) =
        (classes.with_fallback(WidthSource::Boolean), classes.with_fallback(WidthSource::Boolean));
    let (truth, index) =
        (if lane.is_some() { u } else { truth }, classes.with_fallback(WidthSource::Fixed(32)));
    let pointer = classes.stated(
        isa.map_or(WidthSource::Pointer, |isa| WidthSource::Fixed(isa.layout.pointer_width)),
    );
    let (results, operands) = match opcode {
        Opcode::Op(Op::PtrToInt) => (vec![t], vec![Reg(pointer)]),
        Opcode::Op(Op::IntToPtr) => (vec![pointer], vec![Reg(t)]),
        Opcode::Op(op) => match op.shape() {
            Shape::Unary | Shape::FloatUnary => (vec![t], vec![Reg(t)]),
            Shape::Binary | Shape::Shift | Shape::FloatBinary => (vec![t], vec![Reg(t); 2]),
            Shape::Offset => (vec![pointer], vec![Reg(pointer); 2]),
            Shape::Ternary | Shape::FloatTernary => (vec![t], vec![Reg(t); 3]),
            Shape::Compare => (vec![truth], vec![Reg(t); 2]),
            Shape::Select => (vec![t], vec![Reg(truth), Reg(t), Reg(t)]),
            Shape::Bitcast => (vec![t], vec![Reg(t)]),
            Shape::FloatCompare => {
                (vec![truth], vec![Reg(t), Reg(t), Imm(classes.named(4, &FLOAT_PREDICATES))])
            }
            Shape::FloatClass => (vec![truth], vec![Reg(t), Imm(classes.fixed(10))]),
            Shape::Extend
            | Shape::Truncate
            | Shape::Convert
            | Shape::FloatExtend
            | Shape::FloatTruncate
            | Shape::FloatToInt
            | Shape::IntToFloat => (vec![u], vec![Reg(t)]),
            Shape::Overflow => (vec![t, truth], vec![Reg(t); 2]),
            Shape::Carry => (vec![t, truth], vec![Reg(t), Reg(t), Reg(carry)]),
            Shape::InRegister => (vec![t], vec![Reg(t), Imm(lane.unwrap_or(t))]),
            Shape::Merge => (vec![u], vec![Reg(t); arity.max(2)]),
            Shape::Unmerge => (vec![t, t], vec![Reg(u)]),
        },
        Opcode::Vector(VectorOp::Extract) => (vec![u], vec![Reg(t), Reg(index)]),
        Opcode::Vector(VectorOp::Insert) => (vec![t], vec![Reg(t), Reg(u), Reg(index)]),
        Opcode::Vector(VectorOp::Shuffle) => (vec![u], vec![Reg(t), Reg(t), Imm(classes.fresh())]),
        Opcode::Vector(_) => (vec![u], vec![Reg(t)]),
        Opcode::Constant | Opcode::PoolLoad => (vec![t], vec![Imm(t)]),
        Opcode::FrameIndex | Opcode::GlobalValue => (vec![pointer], vec![Place]),
        Opcode::Load(_) => (vec![t], vec![Reg(pointer)]),
        Opcode::Store => (vec![], vec![Reg(t), Reg(pointer)]),
        Opcode::Target(instr) => {
            let mut slot = |kind: &OperandKind| {
                let width = match (kind, kind.width()) {
                    (OperandKind::Named(names), _) => classes.named(8, names),
                    (_, Some(Width::Fixed(bits))) => classes.fixed(bits),
                    (_, Some(Width::Size)) => t,
                    (_, None) => return Place,
                };
                if matches!(
                    kind,
                    OperandKind::Reg(_) | OperandKind::Float(_) | OperandKind::Implicit(_)
                ) {
                    Reg(width)
                } else {
                    Imm(width)
                }
            };
            let results = instr
                .defs
                .iter()
                .map(&mut slot)
                .filter_map(|slot| if let Reg(w) = slot { Some(w) } else { None });
            (results.collect(), instr.operands.iter().map(slot).collect())
        }
        _ => (vec![], vec![Reg(truth), Place, Place]),
    };
    Signature { operands, results }
}
