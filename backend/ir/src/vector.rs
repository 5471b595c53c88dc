//! The operations on vectors that IR and MIR share, and their meaning on lanes that may each be
//! poison. A scalar is one lane.

use crate::semantics::{Val, evaluate};
use crate::{Bits, Domain, Flags, Op};
use smallvec::SmallVec;
use std::sync::Arc;

/// For each lane of a shuffle's result, the lane of the two operands together that it takes. `None`
/// gives poison.
pub type Mask = Arc<[Option<u32>]>;

/// Each comment lists the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// Only in MIR: the lanes.
    Build,
    /// Only in MIR: the vector. The results are its lanes.
    Split,
    /// The vector, the index. An index past the end gives poison.
    Extract,
    /// The vector, the new lane, the index. An index past the end gives poison in every lane.
    Insert,
    /// Two vectors of one type. MIR has the [`Mask`] as a third operand.
    Shuffle,
    /// The vector, after the starting value for `fadd` and `fmul`. Lanes are taken in order.
    Reduce(Op),
}

impl VectorOp {
    /// Each operation that reduces, with its name in IR's intrinsic and in MIR.
    pub const REDUCTIONS: [(Op, &str, &str); 15] = [
        (Op::Add, "add", "G_VECREDUCE_ADD"),
        (Op::Mul, "mul", "G_VECREDUCE_MUL"),
        (Op::And, "and", "G_VECREDUCE_AND"),
        (Op::Or, "or", "G_VECREDUCE_OR"),
        (Op::Xor, "xor", "G_VECREDUCE_XOR"),
        (Op::SMin, "smin", "G_VECREDUCE_SMIN"),
        (Op::SMax, "smax", "G_VECREDUCE_SMAX"),
        (Op::UMin, "umin", "G_VECREDUCE_UMIN"),
        (Op::UMax, "umax", "G_VECREDUCE_UMAX"),
        (Op::FAdd, "fadd", "G_VECREDUCE_SEQ_FADD"),
        (Op::FMul, "fmul", "G_VECREDUCE_SEQ_FMUL"),
        (Op::MinNum, "fmin", "G_VECREDUCE_FMIN"),
        (Op::MaxNum, "fmax", "G_VECREDUCE_FMAX"),
        (Op::Minimum, "fminimum", "G_VECREDUCE_FMINIMUM"),
        (Op::Maximum, "fmaximum", "G_VECREDUCE_FMAXIMUM"),
    ];

    pub(crate) fn mir_name(self) -> &'static str {
        match self {
            VectorOp::Build => "G_BUILD_VECTOR",
            VectorOp::Split => Op::Unmerge.mir_name(),
            VectorOp::Extract => "G_EXTRACT_VECTOR_ELT",
            VectorOp::Insert => "G_INSERT_VECTOR_ELT",
            VectorOp::Shuffle => "G_SHUFFLE_VECTOR",
            VectorOp::Reduce(op) => {
                let row = VectorOp::REDUCTIONS.iter().find(|row| row.0 == op);
                row.map_or("G_VECREDUCE", |row| row.2)
            }
        }
    }
}

pub struct Lanewise<V> {
    /// The lanes of each result.
    pub results: SmallVec<[Vec<Val<V>>; 2]>,
    pub undefined: V,
}

/// Applies `op` in each lane. An operand of one lane serves them all, and `widths` has the width of
/// each result's lanes.
pub fn lanewise<D: Domain + ?Sized>(
    d: &D,
    op: Op,
    flags: Flags,
    operands: &[&[Val<D::Value>]],
    widths: &[u32],
) -> Lanewise<D::Value> {
    let mut results: SmallVec<[Vec<_>; 2]> = widths.iter().map(|_| Vec::new()).collect();
    let mut undefined = Vec::new();
    for lane in 0..operands.iter().map(|lanes| lanes.len()).max().unwrap_or(0) {
        let taken: SmallVec<[_; 3]> =
            operands.iter().map(|lanes| lanes[lane % lanes.len()].clone()).collect();
        let outcome = evaluate(d, op, flags, &taken, widths);
        undefined.push(outcome.undefined);
        results.iter_mut().zip(outcome.results).for_each(|(lanes, value)| lanes.push(value));
    }
    Lanewise { results, undefined: d.any_of(&undefined) }
}

fn poison<D: Domain + ?Sized>(d: &D, like: &Val<D::Value>) -> Val<D::Value> {
    Val { bits: d.number(d.width(&like.bits), 0), poison: d.boolean(true) }
}

fn choose<D: Domain + ?Sized>(
    d: &D,
    condition: &D::Value,
    then: &Val<D::Value>,
    otherwise: &Val<D::Value>,
) -> Val<D::Value> {
    let bits = d.ite(condition, &then.bits, &otherwise.bits);
    Val { bits, poison: d.ite(condition, &then.poison, &otherwise.poison) }
}

fn names_lane<D: Domain + ?Sized>(d: &D, index: &D::Value, lane: usize) -> D::Value {
    let (width, lane) = (d.width(index), Bits::new(64, lane as u64));
    if lane.active_bits() > width {
        return d.boolean(false);
    }
    d.eq(index, &d.constant(lane.resize(width)))
}

/// Whether `index` is poison, or past the last of `count` lanes.
fn names_no_lane<D: Domain + ?Sized>(d: &D, index: &Val<D::Value>, count: usize) -> D::Value {
    let (width, count) = (d.width(&index.bits), Bits::new(64, count as u64));
    if count.active_bits() > width {
        return index.poison.clone();
    }
    d.or(&index.poison, &d.not(&d.ult(&index.bits, &d.constant(count.resize(width)))))
}

pub fn extract<D: Domain + ?Sized>(
    d: &D,
    lanes: &[Val<D::Value>],
    index: &Val<D::Value>,
) -> Val<D::Value> {
    let zero = Val::defined(d, d.number(d.width(&lanes[0].bits), 0));
    let Val { bits, poison } = lanes.iter().enumerate().fold(zero, |other, (lane, value)| {
        choose(d, &names_lane(d, &index.bits, lane), value, &other)
    });
    Val { bits, poison: d.or(&poison, &names_no_lane(d, index, lanes.len())) }
}

pub fn insert<D: Domain + ?Sized>(
    d: &D,
    lanes: &[Val<D::Value>],
    value: &Val<D::Value>,
    index: &Val<D::Value>,
) -> Vec<Val<D::Value>> {
    let is_outside = names_no_lane(d, index, lanes.len());
    let lane = |(lane, old)| {
        let Val { bits, poison } = choose(d, &names_lane(d, &index.bits, lane), value, old);
        Val { bits, poison: d.or(&poison, &is_outside) }
    };
    lanes.iter().enumerate().map(lane).collect()
}

pub fn shuffle<D: Domain + ?Sized>(
    d: &D,
    [first, second]: [&[Val<D::Value>]; 2],
    mask: &[Option<u32>],
) -> Vec<Val<D::Value>> {
    let lane = |index: &Option<u32>| match index.map(|index| index as usize) {
        Some(index) if index < first.len() => first[index].clone(),
        Some(index) => second[index - first.len()].clone(),
        None => poison(d, &first[0]),
    };
    mask.iter().map(lane).collect()
}

/// `values` are the starting value, if `op` takes one, and then the lanes.
pub fn reduce<D: Domain + ?Sized>(d: &D, op: Op, values: &[Val<D::Value>]) -> Val<D::Value> {
    let width = [d.width(&values[0].bits)];
    values[1..].iter().fold(values[0].clone(), |total, next| {
        evaluate(d, op, Flags::empty(), &[total, next.clone()], &width).results.remove(0)
    })
}

/// The same bits as `count` lanes. The first lane is the least significant on a little-endian target
/// and the most significant on a big-endian one. A lane is poison if one that it overlaps is.
pub fn bitcast<D: Domain + ?Sized>(
    d: &D,
    big_endian: bool,
    lanes: &[Val<D::Value>],
    count: u32,
) -> Vec<Val<D::Value>> {
    let from = d.width(&lanes[0].bits);
    let to = from * lanes.len() as u32 / count;
    let mirror = |index: u32, length: u32| if big_endian { length - 1 - index } else { index };
    let lane = |index: u32| {
        let (low, high) = (mirror(index, count) * to, (mirror(index, count) + 1) * to);
        let piece = |rank: u32| {
            let source = &lanes[mirror(rank, lanes.len() as u32) as usize];
            let (start, end) = (low.max(rank * from), high.min((rank + 1) * from));
            let bits = d.extract(&source.bits, start - rank * from, end - start);
            Val { bits, poison: source.poison.clone() }
        };
        let pieces: SmallVec<[_; 8]> = (low / from..high.div_ceil(from)).map(piece).collect();
        fuse(d, &pieces)
    };
    (0..count).map(lane).collect()
}

/// One lane of `pieces`, least significant first.
fn fuse<D: Domain + ?Sized>(d: &D, pieces: &[Val<D::Value>]) -> Val<D::Value> {
    if let [only] = pieces {
        return only.clone();
    }
    let (low, high) = pieces.split_at(pieces.len() / 2);
    let (low, high) = (fuse(d, low), fuse(d, high));
    Val { bits: d.concat(&high.bits, &low.bits), poison: d.or(&high.poison, &low.poison) }
}

/// The lanes of a MIR register, whose `poison` has a bit for each. The first is least significant.
pub fn unpack<D: Domain + ?Sized>(d: &D, value: &Val<D::Value>) -> Vec<Val<D::Value>> {
    let count = d.width(&value.poison);
    let width = d.width(&value.bits) / count;
    let lane = |lane: u32| Val {
        bits: d.extract(&value.bits, lane * width, width),
        poison: d.extract(&value.poison, lane, 1),
    };
    (0..count).map(lane).collect()
}

/// Undoes [`unpack`].
pub fn pack<D: Domain + ?Sized>(d: &D, lanes: &[Val<D::Value>]) -> Val<D::Value> {
    if let [only] = lanes {
        return only.clone();
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let (low, high) = (pack(d, low), pack(d, high));
    Val { bits: d.concat(&high.bits, &low.bits), poison: d.concat(&high.poison, &low.poison) }
}
