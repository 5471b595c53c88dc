//! The meaning of the MIR instructions that have a vector among their registers.

use super::{Executed, Function, InstData, Machine, Opcode, Packed, Stage};
use crate::Op;
use crate::semantics::Val;
use crate::vector::{self, VectorOp, pack, unpack};
use smallvec::{SmallVec, smallvec};

type Lanes<M> = Vec<Val<<M as crate::Domain>::Value>>;

/// `None` for an instruction whose meaning does not depend on lanes.
pub(super) fn execute<M: Machine>(
    m: &M,
    function: &Function,
    data: &InstData,
    operands: &[Val<M::Value>],
) -> Option<Executed<M::Value>> {
    let big_endian = function.isa.layout.big_endian;
    let lanes = |index: usize| unpack(m, &operands[index]);
    let lanes_of_result = || function.ty(data.defs[0]).lanes();
    let mut undefined = m.boolean(false);
    let results: SmallVec<[Lanes<M>; 2]> = match data.opcode {
        Opcode::Op(Op::Bitcast) => {
            smallvec![vector::bitcast(m, big_endian, &lanes(0), lanes_of_result())]
        }
        Opcode::Vector(VectorOp::Shuffle) => {
            smallvec![vector::shuffle(m, [&lanes(0), &lanes(1)], data.mask())]
        }
        Opcode::Op(_) | Opcode::Vector(_) => {
            let all: SmallVec<[_; 3]> = (0..operands.len()).map(lanes).collect();
            let widths: SmallVec<[u32; 2]> =
                data.defs.iter().map(|&reg| function.ty(reg).lane().width()).collect();
            let done = compute(m, data, data.opcode, &all, &widths)?;
            undefined = done.undefined;
            done.results
        }
        Opcode::Constant | Opcode::PoolLoad => {
            let poison = m.number(lanes_of_result(), 0);
            smallvec![unpack(m, &Val { bits: operands[0].bits.clone(), poison })]
        }
        Opcode::Load(_) => {
            let access = data.access?;
            let loaded = m.load(&operands[0].bits, access.bytes, access.align);
            let whole = Val::defined(m, m.resize(&loaded, function.width(data.defs[0])));
            undefined = operands[0].poison.clone();
            smallvec![vector::bitcast(m, big_endian, &[whole], lanes_of_result())]
        }
        Opcode::Store => {
            let settled: Vec<_> = lanes(0).into_iter().map(|lane| settled(m, lane)).collect();
            let (access, whole) = (data.access?, vector::bitcast(m, big_endian, &settled, 1));
            let bytes = super::execute::pad(m, &whole[0].bits, access.bytes * 8);
            m.store(&operands[1].bits, &bytes, access.align);
            undefined = operands[1].poison.clone();
            SmallVec::new()
        }
        _ => return None,
    };
    let results = results.iter().map(|lanes| pack(m, lanes)).collect();
    Some(Executed { results, undefined, edges: Vec::new() })
}

/// An operand whose poison is one bit has it in every lane. Before plain bits, where only rules have
/// such instructions, the result has a bit of poison for each lane.
pub(super) fn execute_packed<M: Machine>(
    m: &M,
    function: &Function,
    (data, packed): (&InstData, Packed),
    operands: &[Val<M::Value>],
) -> Option<Executed<M::Value>> {
    let widths = operands.iter().map(|it| m.width(&it.bits));
    let widths: SmallVec<[u32; 4]> =
        [function.width(data.defs[0])].into_iter().chain(widths).collect();
    let counts = packed.counts(&widths)?;
    let split = |(Val { bits, poison }, &count): (&Val<M::Value>, &u32)| {
        unpack(m, &Val { bits: bits.clone(), poison: m.resize_signed(poison, count) })
    };
    let all: SmallVec<[_; 3]> = operands.iter().zip(&counts[1..]).map(split).collect();
    let mut done = compute(m, data, packed.opcode(), &all, &[widths[0] / counts[0]])?;
    let mut lanes = done.results.pop()?;
    let result = if function.stage >= Stage::Plain {
        lanes = lanes.into_iter().map(|lane| settled(m, lane)).collect();
        Val::defined(m, pack(m, &lanes).bits)
    } else {
        pack(m, &lanes)
    };
    Some(Executed { results: smallvec![result], undefined: done.undefined, edges: Vec::new() })
}

/// Poison becomes arbitrary bits.
fn settled<M: Machine>(m: &M, lane: Val<M::Value>) -> Val<M::Value> {
    Val::defined(m, m.ite(&lane.poison, &m.arbitrary(m.width(&lane.bits)), &lane.bits))
}

/// `widths` has that of each result's lanes. A shuffle has its mask as a value.
fn compute<M: Machine>(
    m: &M,
    data: &InstData,
    opcode: Opcode,
    operands: &[Lanes<M>],
    widths: &[u32],
) -> Option<vector::Lanewise<M::Value>> {
    let fitted = |lane: Val<M::Value>| Val { bits: m.resize(&lane.bits, widths[0]), ..lane };
    let results = match opcode {
        Opcode::Op(op) => {
            let all: SmallVec<[&[_]; 3]> = operands.iter().map(Vec::as_slice).collect();
            return Some(vector::lanewise(m, op, data.flags, &all, widths));
        }
        Opcode::Vector(VectorOp::Split) => operands[0].iter().map(|it| vec![it.clone()]).collect(),
        Opcode::Vector(op) => smallvec![match op {
            VectorOp::Extract => vec![fitted(vector::extract(m, &operands[0], &operands[1][0]))],
            VectorOp::Insert => {
                vector::insert(m, &operands[0], &fitted(operands[1][0].clone()), &operands[2][0])
            }
            VectorOp::Shuffle => {
                let (both, mask) = (operands[..2].concat(), &operands[2][0].bits);
                let index = |lane: u32| Val::defined(m, m.extract(mask, 8 * lane, 8));
                (0..m.width(mask) / 8).map(|lane| vector::extract(m, &both, &index(lane))).collect()
            }
            VectorOp::Reduce(op) => vec![fitted(vector::reduce(m, op, &operands.concat()))],
            VectorOp::Build | VectorOp::Split => operands.concat(),
        }],
        _ => return None,
    };
    Some(vector::Lanewise { results, undefined: m.boolean(false) })
}
