//! The meaning of the MIR instructions that have a vector among their registers.

use super::{Executed, Function, InstData, Machine, Opcode};
use crate::Op;
use crate::semantics::Val;
use crate::vector::{self, VectorOp, pack, unpack};
use smallvec::{SmallVec, smallvec};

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
    let results: SmallVec<[Vec<Val<M::Value>>; 2]> = match data.opcode {
        Opcode::Op(Op::Bitcast) => {
            smallvec![vector::bitcast(m, big_endian, &lanes(0), lanes_of_result())]
        }
        Opcode::Op(op) => {
            let all: SmallVec<[_; 3]> = (0..operands.len()).map(lanes).collect();
            let all: SmallVec<[&[_]; 3]> = all.iter().map(Vec::as_slice).collect();
            let widths: SmallVec<[u32; 2]> =
                data.defs.iter().map(|&reg| function.ty(reg).lane().width()).collect();
            let done = vector::lanewise(m, op, data.flags, &all, &widths);
            undefined = done.undefined;
            done.results
        }
        Opcode::Vector(op) => rearrange(m, op, data, operands),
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
            let settle = |lane: Val<M::Value>| {
                Val::defined(m, m.ite(&lane.poison, &m.arbitrary(m.width(&lane.bits)), &lane.bits))
            };
            let settled: Vec<_> = lanes(0).into_iter().map(settle).collect();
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

fn rearrange<M: Machine>(
    m: &M,
    op: VectorOp,
    data: &InstData,
    operands: &[Val<M::Value>],
) -> SmallVec<[Vec<Val<M::Value>>; 2]> {
    let lanes = |index: usize| unpack(m, &operands[index]);
    smallvec![match op {
        VectorOp::Split => return lanes(0).into_iter().map(|lane| vec![lane]).collect(),
        VectorOp::Extract => vec![vector::extract(m, &lanes(0), &operands[1])],
        VectorOp::Insert => vector::insert(m, &lanes(0), &operands[1], &operands[2]),
        VectorOp::Shuffle => {
            vector::shuffle(m, [&lanes(0), &lanes(1)], data.mask())
        }
        VectorOp::Reduce(op) => {
            let values: Vec<_> = (0..operands.len()).flat_map(lanes).collect();
            vec![vector::reduce(m, op, &values)]
        }
        VectorOp::Build => operands.to_vec(),
    }]
}
