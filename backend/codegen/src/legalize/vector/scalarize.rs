//! Fewer elements: does an instruction on vectors one lane at a time.
//!
//! The glue is two more artifacts, which build a vector and split one. They cancel, so that no
//! vector is left but those that a target keeps in registers.

use super::lanes::is_move_in_register;
use super::{FEWER, is_condition, is_join, require};
use crate::editor::{Build, Editor, Regs};
use crate::legalize::memory::whole_register;
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Access, Inst, InstData, Opcode, Operand, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Op, Predicate};
use smallvec::SmallVec;

pub(in crate::legalize) const STEPS: &[Native] = &[
    Native::new("split-known-lanes", &[Table::Artifact], "vector", split_known),
    Native::new("fewer-elements-operation", FEWER, "vector", operation),
    Native::new("fewer-elements-bitcast", FEWER, "vector", bitcast),
    Native::new("fewer-elements-extract", FEWER, "vector", extract),
    Native::new("fewer-elements-insert", FEWER, "vector", insert),
    Native::new("fewer-elements-shuffle", FEWER, "vector", shuffle),
    Native::new("fewer-elements-reduce", FEWER, "vector", reduce),
    Native::new("fewer-elements-load", FEWER, "vector", load),
    Native::new("fewer-elements-store", FEWER, "vector", store),
    Native::new("fewer-elements-phi", FEWER, "vector", phi),
];

impl Editor<'_> {
    /// The lanes of `reg`; a scalar is its own.
    pub(crate) fn lanes(&mut self, reg: Reg) -> Regs {
        self.known_lanes(reg).unwrap_or_else(|| self.split_vector(reg))
    }

    pub(super) fn known_lanes(&mut self, reg: Reg) -> Option<Regs> {
        let ty = Some(self.ty(reg)).filter(|ty| ty.is_vector())?;
        if let Some(bits) = self.constant(reg).cloned() {
            let width = ty.lane().width();
            let lane = |lane| self.typed_bits(ty.lane(), bits.extract(lane * width, width));
            return Some((0..ty.lanes()).map(lane).collect());
        }
        let def = self.def(reg);
        if is_join(self, def) {
            let [low, high] = [0, 1].map(|it| self.look(reg).reg(it));
            let mut lanes = self.split_vector(low);
            if lanes.len() < ty.lanes() as usize {
                lanes.extend(self.split_vector(high));
            }
            lanes.truncate(ty.lanes() as usize);
            return Some(lanes);
        }
        if is_condition(self, def) {
            let (mask, _) = self.mask_under(reg)?;
            let lanes = self.lanes(mask);
            return Some(lanes.into_iter().map(|it| self.resize(it, 1, Extension::None)).collect());
        }
        (self[def].opcode == VectorOp::Build.into()).then(|| self.look(reg).uses().collect())
    }

    /// The bits of `lanes` as those of `ty`'s lanes. Each result is made only of lanes that it
    /// overlaps, so poison spreads no further than in a bitcast.
    pub(crate) fn regroup(&mut self, lanes: &[Reg], ty: Type) -> Regs {
        let (from, to) = (self.width(lanes[0]), ty.lane().width());
        let mut sources: Regs = lanes.iter().map(|&lane| self.as_integer(lane)).collect();
        if self.isa.layout.big_endian {
            sources.reverse();
        }
        let mut results = Regs::new();
        for low in (0..ty.lanes()).map(|index| index * to) {
            let mut whole = None;
            for rank in low / from..(low + to).div_ceil(from) {
                let piece =
                    self.shift(Op::LShr, sources[rank as usize], low.saturating_sub(rank * from));
                let piece = self.resize(piece, to, Extension::Zero);
                let piece = self.shift(Op::Shl, piece, (rank * from).saturating_sub(low));
                whole = Some(whole.map_or(piece, |rest| self.binary(Op::Or, rest, piece)));
            }
            results.extend(whole.map(|bits| self.cast(bits, ty.lane())));
        }
        if self.isa.layout.big_endian {
            results.reverse();
        }
        results
    }

    /// Ends a step: `lanes` replace the result of `inst`.
    fn finish_lanes(&mut self, inst: Inst, lanes: &[Reg]) -> Option<()> {
        let result = self.build_vector(self.ty(self[inst].defs[0]), lanes);
        self.finish(inst, &[result])
    }
}

fn split_known(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let source = require(e, inst, VectorOp::Split)?.reg(0);
    let lanes = e.known_lanes(source)?;
    e.finish(inst, &lanes)
}

fn operation(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    e[inst].op().filter(|&op| op != Op::Bitcast)?;
    let data = e[inst].clone();
    let split = |operand: &Operand| match operand.as_reg() {
        Some(reg) => e.lanes(reg).into_iter().map(Operand::Reg).collect(),
        None => vec![operand.clone()],
    };
    let operands: SmallVec<[Vec<Operand>; 3]> = data.operands.iter().map(split).collect();
    let mut lanes = vec![Regs::new(); data.defs.len()];
    for lane in 0..e.ty(data.defs[0]).lanes() as usize {
        let defs: Regs = data.defs.iter().map(|&reg| e.new_reg(e.ty(reg).lane())).collect();
        let operands = operands.iter().map(|all| all[lane % all.len()].clone());
        e.insert(InstData { flags: data.flags, ..InstData::new(data.opcode, &defs, operands) });
        lanes.iter_mut().zip(defs).for_each(|(lanes, def)| lanes.push(def));
    }
    let results: Regs = data
        .defs
        .iter()
        .zip(lanes)
        .map(|(&old, lanes)| e.build_vector(e.ty(old), &lanes))
        .collect();
    e.finish(inst, &results)
}

fn bitcast(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Op::Bitcast)?;
    let lanes = e.lanes(data.reg(0));
    let lanes = e.regroup(&lanes, e.ty(data.defs[0]));
    e.finish_lanes(inst, &lanes)
}

/// `then` if `index` names `lane`, or else `otherwise`. No index leads to an access, so one that is
/// out of range does no harm.
fn choose(e: &mut Editor<'_>, index: Reg, lane: usize, then: Reg, otherwise: Reg) -> Reg {
    let (width, lane) = (e.width(index), Bits::new(32, lane as u64));
    match e.constant(index) {
        _ if lane.active_bits() > width => otherwise,
        Some(known) if *known == lane.resize(width) => then,
        Some(_) => otherwise,
        None => {
            let is_named = e.compare_with(1, Predicate::Eq, index, lane.resize(width));
            e.select(is_named, then, otherwise)
        }
    }
}

fn extract(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Extract).filter(|it| !is_move_in_register(e, it))?;
    planted!("extract-lane-out-of-range", extract_by_load(e, inst), None).or_else(|| {
        let lanes = e.lanes(data.reg(0));
        let pick = |rest, lane: usize| choose(e, data.reg(1), lane, lanes[lane], rest);
        let result = (1..lanes.len()).fold(lanes[0], pick);
        e.finish(inst, &[result])
    })
}

/// Reads the lane where the vector came from, whatever the index.
#[cfg(feature = "planted-faults")]
fn extract_by_load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (load, lane) = (e.def(e[inst].reg(0)), e.ty(e[inst].defs[0]));
    let access = require(e, load, Opcode::Load(Extension::None))?.access?;
    let index = e.resize(e[inst].reg(1), e.word(), Extension::Zero);
    let offset = e.with_number(Op::Mul, index, (lane.width() / 8).into());
    let address = e.binary(Op::PtrAdd, e[load].reg(0), offset);
    let result = e.load(lane, Extension::None, address, access.part(1, lane.width().div_ceil(8)));
    e.finish(inst, &[result])
}

fn insert(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Insert).filter(|it| !is_move_in_register(e, it))?;
    let lanes = e.lanes(data.reg(0)).into_iter().enumerate();
    let lanes: Regs =
        lanes.map(|(lane, old)| choose(e, data.reg(2), lane, data.reg(1), old)).collect();
    e.finish_lanes(inst, &lanes)
}

fn shuffle(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Shuffle)?;
    let sources: Regs = data.uses().flat_map(|reg| e.lanes(reg)).collect();
    let pick = |lane: &Option<u32>| sources[lane.unwrap_or(0) as usize];
    let lanes: Regs = data.mask().iter().map(pick).collect();
    e.finish_lanes(inst, &lanes)
}

fn reduce(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let Opcode::Vector(VectorOp::Reduce(op)) = e[inst].opcode else { return None };
    let values: Regs = e[inst].clone().uses().flat_map(|reg| e.lanes(reg)).collect();
    let total = values.into_iter().reduce(|total, next| e.binary(op, total, next))?;
    e.finish(inst, &[total])
}

/// The offset and the access of each lane, unless the vector must go as one integer.
fn lane_accesses(e: &Editor<'_>, ty: Type, access: Access) -> Option<Vec<(u64, Access)>> {
    let (lane, bytes) = (ty.lane(), ty.lane().width() / 8);
    let is_one_access = access.volatile && ty.width() <= 64 || whole_register(e, access).is_some();
    let part = |index| (u64::from(index * bytes), access.part(index * bytes, bytes));
    (lane.width() % 8 == 0 && !is_one_access).then(|| (0..ty.lanes()).map(part).collect())
}

fn load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Opcode::Load(Extension::None))?;
    let (ty, address, access) = (e.ty(data.defs[0]), data.reg(0), data.access?);
    let lanes: Regs = if let Some(parts) = lane_accesses(e, ty, access) {
        let load = |(offset, access)| {
            let address = e.offset(address, offset);
            e.load(ty.lane(), Extension::None, address, access)
        };
        parts.into_iter().map(load).collect()
    } else {
        let whole = e.load(Type::Scalar(ty.width()), Extension::None, address, access);
        let lanes = e.regroup(&[whole], Type::vector(ty.lanes(), Type::Scalar(ty.lane().width())));
        lanes.into_iter().map(|lane| e.bits_as(lane, ty.lane())).collect()
    };
    e.finish_lanes(inst, &lanes)
}

fn store(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Opcode::Store)?;
    let (ty, address, access) = (e.ty(data.reg(0)), data.reg(1), data.access?);
    let lanes = e.lanes(data.reg(0));
    if let Some(parts) = lane_accesses(e, ty, access) {
        for (lane, (offset, access)) in lanes.into_iter().zip(parts) {
            let address = e.offset(address, offset);
            e.store(lane, address, access);
        }
    } else {
        // A poison lane must not spoil its neighbours.
        let frozen: Regs = lanes.into_iter().map(|lane| e.unary(Op::Freeze, lane)).collect();
        let bits: Regs = frozen.into_iter().map(|lane| e.bits_of(lane)).collect();
        let whole = e.regroup(&bits, Type::Scalar(ty.width()));
        e.store(whole[0], address, access);
    }
    e.finish(inst, &[])
}

fn phi(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    require(e, inst, Opcode::Phi)?;
    let lanes = e.split_phi(inst, Editor::lanes);
    e.finish_lanes(inst, &lanes)
}
