//! Loads and stores a vector in pieces, each as long as a register or as what is left allows.

use super::{FEWER, has_parts, require};
use crate::editor::{Build, Editor, Regs};
use crate::rules::Native;
use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Access, Inst, Opcode, Type};
use lockstep_ir::vector::VectorOp;

pub(in crate::legalize) const STEPS: &[Native] = &[
    Native::new("load-parts", FEWER, "vector", load),
    Native::new("store-parts", FEWER, "vector", store),
];

/// Some lanes, from the first that it has.
struct Piece {
    first: u32,
    ty: Type,
    /// What is accessed: the same, or a scalar if no register holds that.
    carrier: Type,
    offset: u64,
    access: Access,
}

fn pieces(e: &Editor<'_>, ty: Type, access: Access) -> Option<Vec<Piece>> {
    let is_free = !access.volatile && !e.requests.strict_align;
    (is_free && has_parts(e, ty) && !e.isa.holds(ty)).then_some(())?;
    let (lane, mut first, mut all) = (ty.lane(), 0, Vec::new());
    while first < ty.lanes() {
        let count = (1 << (ty.lanes() - first).ilog2()).min(e.longest_vector() / lane.width());
        let (ty, offset) = (Type::vector(count, lane), first * lane.width() / 8);
        let scalars = [Type::Float(ty.width()), Type::Scalar(ty.width())];
        let carrier = match count == 1 || e.isa.holds(ty) {
            true => ty,
            false => scalars[usize::from(!e.isa.holds(scalars[0]))],
        };
        let access = access.part(offset, ty.width() / 8);
        all.push(Piece { first, ty, carrier, offset: offset.into(), access });
        first += count;
    }
    Some(all)
}

fn load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Opcode::Load(Extension::None))?;
    let ty = e.ty(data.defs[0]);
    let pieces = pieces(e, ty, data.access?)?;
    let (mut loaded, count) = (Regs::new(), e.part_lanes(ty));
    for piece in pieces {
        let address = e.offset(data.reg(0), piece.offset);
        let bits = e.load(piece.carrier, Extension::None, address, piece.access);
        let value = e.cast(bits, piece.ty);
        // A short piece goes into the part that is under way.
        let (filled, own) = (piece.first % count, piece.ty.lanes());
        let padded = |lane: u32| (lane < own).then_some(lane);
        let value =
            if own == count { value } else { e.shuffle([value; 2], (0..count).map(padded)) };
        let part = match (filled > 0).then(|| loaded.pop()).flatten() {
            Some(earlier) => {
                let source = |it: u32| it.checked_sub(filled).map_or(it, |it| count + it);
                e.shuffle(
                    [earlier, value],
                    (0..count).map(|it| (it < filled + own).then(|| source(it))),
                )
            }
            None => value,
        };
        loaded.push(part);
    }
    let result = e.join(ty, &loaded);
    e.finish(inst, &[result])
}

fn store(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Opcode::Store)?;
    let (vector, ty) = (data.reg(0), e.ty(data.reg(0)));
    let is_built = e[e.def(vector)].opcode == VectorOp::Build.into();
    (!is_built || ty.width() > e.part_width(1)).then_some(())?;
    for piece in pieces(e, ty, data.access?)? {
        let mut value = e.part(vector, piece.first, piece.ty.lanes());
        if piece.carrier != piece.ty {
            // A poison lane must not spoil its neighbours.
            value = e.unary(Op::Freeze, value);
        }
        let (bits, address) = (e.cast(value, piece.carrier), e.offset(data.reg(1), piece.offset));
        e.store(bits, address, piece.access);
    }
    e.finish(inst, &[])
}
