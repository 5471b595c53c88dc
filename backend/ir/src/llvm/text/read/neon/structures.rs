//! The intrinsics on lists of vectors: loads and stores of structures, and table look-ups.

use super::super::expr::{Expr, Operand, vector};
use super::Row;
use crate::llvm::{Access, InstKind, Type};

pub const ROWS: &[Row] = intrinsics! {
    "neon.ld1x2" [address] => load_whole(address, 2)?;
    "neon.ld1x3" [address] => load_whole(address, 3)?;
    "neon.ld1x4" [address] => load_whole(address, 4)?;
    "neon.ld2" [address] => load_interleaved(address, 2)?;
    "neon.ld3" [address] => load_interleaved(address, 3)?;
    "neon.ld4" [address] => load_interleaved(address, 4)?;
    "neon.ld2r" [address] => load_replicated(address, 2)?;
    "neon.ld3r" [address] => load_replicated(address, 3)?;
    "neon.ld4r" [address] => load_replicated(address, 4)?;
    "neon.ld2lane" [a, b, lane, address] => load_lanes(&[a, b], lane, address)?;
    "neon.ld3lane" [a, b, c, lane, address] => load_lanes(&[a, b, c], lane, address)?;
    "neon.ld4lane" [a, b, c, d, lane, address] => load_lanes(&[a, b, c, d], lane, address)?;
    "neon.st1x2" [a, b, address] => store(joined(&[a, b]), address);
    "neon.st1x3" [a, b, c, address] => store(joined(&[a, b, c]), address);
    "neon.st1x4" [a, b, c, d, address] => store(joined(&[a, b, c, d]), address);
    "neon.st2" [a, b, address] => store(interleaved(&[a, b]), address);
    "neon.st3" [a, b, c, address] => store(interleaved(&[a, b, c]), address);
    "neon.st4" [a, b, c, d, address] => store(interleaved(&[a, b, c, d]), address);
    "neon.st2lane" [a, b, lane, address] => store(column(&[a, b], lane)?, address);
    "neon.st3lane" [a, b, c, lane, address] => store(column(&[a, b, c], lane)?, address);
    "neon.st4lane" [a, b, c, d, lane, address] => store(column(&[a, b, c, d], lane)?, address);
    "neon.tbl1" [a, indices] => look_up(&[a], indices, 0);
    "neon.tbl2" [a, b, indices] => look_up(&[a, b], indices, 0);
    "neon.tbl3" [a, b, c, indices] => look_up(&[a, b, c], indices, 0);
    "neon.tbl4" [a, b, c, d, indices] => look_up(&[a, b, c, d], indices, 0);
    "neon.tbx1" [old, a, indices] => look_up(&[a], indices, old);
    "neon.tbx2" [old, a, b, indices] => look_up(&[a, b], indices, old);
    "neon.tbx3" [old, a, b, c, indices] => look_up(&[a, b, c], indices, old);
    "neon.tbx4" [old, a, b, c, d, indices] => look_up(&[a, b, c, d], indices, old);
};

const UNALIGNED: Access = Access { align: Some(1), volatile: false };

/// Loads `length(lanes)` lanes, and gives the struct of `count` vectors that `field` makes of them.
/// Both are told how many lanes each of those has.
fn load<'a>(
    (address, count): (Expr<'a>, u32),
    length: impl Fn(u32) -> u32,
    field: impl Fn(Expr<'a>, u32, u32) -> Expr<'a>,
) -> Option<Expr<'a>> {
    let ty = address.wanted();
    let is_list = matches!(ty, Type::Struct(it) if it.fields.len() == count as usize);
    let Some(Type::Vector(lanes, lane)) = ty.member(0).filter(|_| is_list) else { return None };
    let loaded = address.emit(InstKind::Load(UNALIGNED), vector(length(*lanes), lane), &[]);
    Some(address.assemble(ty, (0..count).map(|index| field(loaded, index, *lanes))))
}

fn load_whole<'a>(address: Expr<'a>, count: u32) -> Option<Expr<'a>> {
    let field = |all: Expr<'a>, index, lanes| all.pick(index * lanes..(index + 1) * lanes);
    load((address, count), |lanes| count * lanes, field)
}

fn load_interleaved(address: Expr<'_>, count: u32) -> Option<Expr<'_>> {
    load((address, count), |lanes| count * lanes, |all, index, _| all.stride(index, count))
}

fn load_replicated(address: Expr<'_>, count: u32) -> Option<Expr<'_>> {
    load((address, count), |_| count, |all, index, lanes| all.pick((0..lanes).map(|_| index)))
}

fn load_lanes<'a>(list: &[Expr<'a>], lane: Expr<'a>, address: Expr<'a>) -> Option<Expr<'a>> {
    let (count, lane) = (list.len() as u32, lane.immediate(0..list[0].count())?);
    let field = |all: Expr<'a>, index, _| list[index as usize].with_lane(lane, all.lane(index));
    load((address, count), |_| count, field)
}

fn store<'a>(value: Expr<'a>, address: Expr<'a>) -> Expr<'a> {
    value.emit(InstKind::Store(UNALIGNED), Type::Void, &[address])
}

fn joined<'a>(list: &[Expr<'a>]) -> Expr<'a> {
    list[1..].iter().fold(list[0], |all, &next| all.concat(next))
}

fn interleaved<'a>(list: &[Expr<'a>]) -> Expr<'a> {
    let (count, lanes) = (list.len() as u32, list[0].count());
    joined(list).pick((0..count * lanes).map(|it| it % count * lanes + it / count))
}

/// One lane of each.
fn column<'a>(list: &[Expr<'a>], lane: Expr<'a>) -> Option<Expr<'a>> {
    let index = lane.immediate(0..list[0].count())?;
    let ty = vector(list.len() as u32, list[0].ty().lane());
    Some(lane.assemble(&ty, list.iter().map(|it| it.lane(index))))
}

/// Past the table's end, the lane of `fallback` stays.
fn look_up<'a>(list: &[Expr<'a>], indices: Expr<'a>, fallback: impl Operand<'a>) -> Expr<'a> {
    let table = joined(list);
    indices.ult(table.count()).choose(indices.look_up(table), fallback)
}
