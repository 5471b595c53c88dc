//! Brings a shuffle of registers to one that `permutes.rules` selects, or else to table lookups.

use crate::editor::{Build, Editor};
use crate::rules::{Native, Table};
use lockstep_ir::mir::{Function, Inst, InstData, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Op};

pub(super) const BY_PATTERN: Native =
    Native::new("aarch64-shuffle-by-pattern", &[Table::Custom], "vector", by_pattern);
pub(super) const LENGTHEN: Native =
    Native::new("aarch64-shuffle-in-long-registers", &[Table::Custom], "vector", lengthen);
pub(super) const BY_INSERTION: Native =
    Native::new("aarch64-shuffle-by-insertion", &[Table::Custom], "vector", by_insertion);
pub(super) const BY_TABLE: Native =
    Native::new("aarch64-shuffle-by-table", &[Table::Custom], "vector", by_table);

const REGISTER: Type = Type::Float(128);
const BYTES: u32 = 16;
/// An index past the table, which gives zero or keeps the earlier result.
const OUTSIDE: u8 = u8::MAX;

/// The masks that have instructions, from vectors of type `from` to `count` lanes, the cheapest first.
fn patterns(from: Type, count: u32) -> Vec<Vec<u32>> {
    let mask = |source: &dyn Fn(u32) -> u32| Vec::from_iter((0..count).map(source));
    let (lanes, width) = (from.lanes(), from.lane().width());
    let mut all = Vec::new();
    if lanes != count {
        all.push(mask(&|i| i));
        all.extend((lanes > count).then(|| mask(&|i| i + count)));
    }
    all.extend((0..lanes).map(|lane| mask(&|_| lane)));
    if lanes == count {
        for second in 0..2 {
            all.push(mask(&|i| 2 * i + second));
            all.push(mask(&|i| i % 2 * count + i / 2 * 2 + second));
            all.push(mask(&|i| i % 2 * count + (second * count + i) / 2));
        }
        all.extend((1..count).map(|first| mask(&|i| i + first)));
        let units =
            [16, 32, 64, 128].into_iter().filter(|&it| width < it.min(64) && it <= from.width());
        all.extend(units.map(|unit| mask(&|i| i ^ (unit / width - 1))));
    }
    all
}

pub(super) fn has_instruction(function: &Function, data: &InstData) -> bool {
    let is_it =
        |pattern: &Vec<u32>| pattern.iter().map(|&it| Some(it)).eq(data.mask().iter().copied());
    patterns(function.ty(data.reg(0)), data.mask().len() as u32).iter().any(is_it)
}

/// For each lane of the result that matters, a register and its lane.
type Sources = Vec<Option<(Reg, u32)>>;

fn sources(e: &Editor<'_>, inst: Inst) -> Option<(Type, Sources)> {
    let data = Some(&e[inst]).filter(|it| it.opcode == VectorOp::Shuffle.into())?;
    let ty = e.ty(data.reg(0));
    let source = |lane: u32| (data.reg((lane / ty.lanes()) as usize), lane % ty.lanes());
    Some((ty, data.mask().iter().map(|lane| lane.map(source)).collect()))
}

fn by_pattern(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let ((ty, wanted), [x, y]) = (sources(e, inst)?, [0, 1].map(|it| e[inst].reg(it)));
    let (lanes, count) = (ty.lanes(), wanted.len() as u32);
    let gives = |pattern: &[u32], pair: [Reg; 2]| {
        let given = pattern.iter().map(|it| (pair[(it / lanes) as usize], it % lanes));
        given.zip(&wanted).all(|(given, wanted)| wanted.is_none_or(|it| it == given))
    };
    let unchanged = Vec::from_iter(0..count);
    if let Some(same) = [x, y].into_iter().find(|&it| lanes == count && gives(&unchanged, [it; 2]))
    {
        return e.finish(inst, &[same]);
    }
    let pairs = |it| [[x, y], [y, x], [x, x], [y, y]].map(|pair| (it, pair));
    let all = patterns(ty, count);
    let (pattern, mut pair) = all.iter().flat_map(pairs).find(|it| gives(it.0, it.1))?;
    // Zeros above a short vector cost nothing.
    if lanes < count
        && *pattern == unchanged
        && wanted[lanes as usize..].iter().all(Option::is_none)
    {
        pair[1] = e.zero(ty);
    }
    let result = e.shuffle(pair, pattern.iter().copied().map(Some));
    e.finish(inst, &[result])
}

fn lengthen(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (ty, wanted) = sources(e, inst)?;
    let ([x, y], count) = ([0, 1].map(|it| e[inst].reg(it)), wanted.len() as u32);
    let long = REGISTER.width() / ty.lane().width();
    (ty.lanes() < long || count < long).then_some(())?;
    let mask = Vec::from(e[inst].mask());
    let padded = (0..long as usize).map(|lane| mask.get(lane).copied().flatten());
    let pair = if ty.lanes() == long {
        [x, y]
    } else {
        let is_used = mask.iter().flatten().any(|&it| it >= ty.lanes());
        let second = if is_used { y } else { e.zero(ty) };
        [e.shuffle([x, second], (0..long).map(Some)); 2]
    };
    let whole = e.shuffle(pair, padded);
    let result = if count == long { whole } else { e.shuffle([whole; 2], (0..count).map(Some)) };
    e.finish(inst, &[result])
}

/// The lanes that are not where `base` has them.
fn moved(wanted: &Sources, base: Reg) -> Vec<(u32, (Reg, u32))> {
    let placed = (0..).zip(wanted).filter_map(|(lane, source)| Some((lane, (*source)?)));
    placed.filter(|&(lane, source)| source != (base, lane)).collect()
}

/// Two insertions cost less than a lookup and the load of its indices.
fn by_insertion(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (_, wanted) = sources(e, inst).filter(|it| it.1.len() == it.0.lanes() as usize)?;
    let base = e[inst].uses().min_by_key(|&it| moved(&wanted, it).len())?;
    let moves = Some(moved(&wanted, base)).filter(|it| it.len() <= 2)?;
    let result = moves.into_iter().fold(base, |vector, (lane, (source, from))| {
        let value = e.extract_lane(source, from);
        e.insert_lane(vector, value, lane)
    });
    e.finish(inst, &[result])
}

/// One lookup for each operand that gives a lane, but for one whose lanes stay or are zero.
fn by_table(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let ((ty, wanted), [x, y]) = (sources(e, inst)?, [0, 1].map(|it| e[inst].reg(it)));
    (ty.width() == REGISTER.width() && wanted.len() == ty.lanes() as usize).then_some(())?;
    // A poison lane must not spoil the rest.
    let bits_of = |e: &mut Editor<'_>, vector: Reg| {
        let frozen = e.unary(Op::Freeze, vector);
        e.cast(frozen, REGISTER)
    };
    let gives = |reg: Reg| wanted.iter().flatten().any(|it| it.0 == reg);
    let stays = |&reg: &Reg| gives(reg) && moved(&wanted, reg).iter().all(|it| it.1.0 != reg);
    let base = [x, y].into_iter().find(stays);
    let mut result = match base {
        Some(base) => bits_of(e, base),
        None => e.zero(REGISTER),
    };
    let size = BYTES / ty.lanes();
    for source in [Some(x), (y != x).then_some(y)].into_iter().flatten() {
        let is_zero = base.is_none() && e.constant(source).is_some_and(Bits::is_zero);
        if !gives(source) || Some(source) == base || is_zero {
            continue;
        }
        let index = |byte: u32| match wanted[(byte / size) as usize] {
            Some((reg, lane)) if reg == source => (lane * size + byte % size) as u8,
            _ => OUTSIDE,
        };
        let indices = Bits::from_le_bytes(8 * BYTES, &Vec::from_iter((0..BYTES).map(index)));
        let operands = [result, bits_of(e, source), e.typed_bits(REGISTER, indices)];
        result = e.op(Op::TableLookup, REGISTER, &operands);
    }
    e.finish_cast(inst, result)
}
