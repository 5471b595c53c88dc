//! Steps that join an access with a neighbouring access, or with the addition that moves its base.

use crate::editor::Editor;
use crate::rules::{Native, Table};
use crate::targets::nearby::{before, build, is_used_only_after, name, users};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Access, Function, Inst, Opcode, Operand, Position, Reg, Type};
use lockstep_isa::aarch64::{PAIR_OFFSET, STEP};
use std::ops::Range;

pub(super) const PAIR: Native = Native::new(
    "aarch64-pair",
    &[Table::Sweep],
    "LDRW LDRX STRW STRX FLDRS FLDRD FLDRQ FSTRS FSTRD FSTRQ",
    pair,
);

pub(super) const MOVE_BASE: Native =
    Native::new("aarch64-move-base", &[Table::Sweep], "ADDi", move_base);

pub(super) const SHARE_BASE: Native =
    Native::new("aarch64-share-base", &[Table::Peephole], "FLDRQ FSTRQ", share_base);

/// The base and the bytes of an access that ends with a base and an offset, and moves neither.
fn extent(function: &Function, inst: Inst) -> Option<(Reg, Range<i64>)> {
    let data = &function[inst];
    let [.., Operand::Reg(base), Operand::Imm(offset)] = &data.operands[..] else { return None };
    let (access, start) = (data.access?, offset.to_i64()?);
    let has_suffix = name(function, inst).ends_with(char::is_lowercase);
    (!has_suffix && !access.volatile).then(|| (*base, start..start + i64::from(access.bytes)))
}

/// The value that a load gives or a store takes.
fn transferred(function: &Function, inst: Inst) -> Reg {
    function[inst].defs.first().copied().unwrap_or_else(|| function[inst].reg(0))
}

/// Loads meet at the earlier one and stores at the later, where their values are at hand.
fn pair(e: &mut Editor<'_>, second: Inst) -> Option<()> {
    let (base, bytes) = extent(e, second)?;
    let (size, loads) = (8 * (bytes.end - bytes.start) as u32, e[second].opcode.reads_memory());
    let is_whole =
        |inst| e[inst].opcode == e[second].opcode && e.width(transferred(e, inst)) == size;
    let adjoins = |(other, near): (Reg, Range<i64>)| {
        other == base && (near.end == bytes.start || near.start == bytes.end)
    };
    let first =
        before(e, second).find(|&inst| is_whole(inst) && extent(e, inst).is_some_and(adjoins))?;
    let (_, moved) = extent(e, if loads { second } else { first })?;
    let may_cross = |inst: Inst| {
        let opcode = e[inst].opcode;
        let apart = |(other, its): (Reg, Range<i64>)| {
            other == base && (its.end <= moved.start || moved.end <= its.start)
        };
        // A volatile access need not return, and a load after it is then never made.
        !opcode.writes_memory() && !e[inst].is_volatile() && (loads || !opcode.reads_memory())
            || extent(e, inst).is_some_and(apart)
    };
    let [low, high] =
        if extent(e, first)?.1.start < bytes.start { [first, second] } else { [second, first] };
    let fits = PAIR_OFFSET.holds(size, extent(e, low)?.1.start);
    if !fits
        || !is_whole(second)
        || !before(e, second).take_while(|&inst| inst != first).all(may_cross)
    {
        return None;
    }
    let access = Some(Access { bytes: size / 4, ..e[low].access? });
    let address = [base.into(), e[low].operands.last()?.clone()];
    let [load, store] = match e.ty(transferred(e, second)) {
        Type::Float(128) => ["FLDPQ", "FSTPQ"],
        Type::Float(_) => ["FLDP", "FSTP"],
        _ => ["LDP", "STP"],
    };
    if loads {
        e.position = Position::Before(first);
        let [lower, higher] = build(e, load, [size; 2], address, access);
        e.finish(low, &[lower]);
        return e.finish(high, &[higher]);
    }
    let values = [low, high].map(|store| transferred(e, store).into());
    build(e, store, [], values.into_iter().chain(address), access);
    e.erase(first);
    e.finish(second, &[])
}

/// A far offset of a whole vector must be a multiple of its size. Neighbours whose offsets are not
/// can still share one addition.
fn share_base(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let sum = |base: Reg| {
        let add = Some(e.def(base)).filter(|&it| name(e, it) == "ADDi")?;
        Some((e[add].reg(0), e[add].imm(1).to_i64()?))
    };
    let (own, bytes) = extent(e, inst).filter(|it| e.uses(it.0).len() == 1)?;
    let (root, start) = sum(own)?;
    let reaches = |earlier: Inst| {
        let base = extent(e, earlier)?.0;
        let offset = start + bytes.start - sum(base).filter(|it| it.0 == root)?.1;
        (offset % 16 == 0 && (-256..4096).contains(&offset)).then_some((base, offset))
    };
    let (base, offset) = before(e, inst).find_map(reaches)?;
    let (row, access, value) = (name(e, inst), e[inst].access, transferred(e, inst));
    let address = [base.into(), Bits::from_i64(64, offset).into()];
    [own, base].into_iter().for_each(|it| _ = e.look(it));
    if e[inst].opcode.reads_memory() {
        let loaded = build(e, row, [128], address, access);
        return e.finish(inst, &loaded);
    }
    build(e, row, [], [value.into()].into_iter().chain(address), access);
    e.finish(inst, &[])
}

/// Makes the last access through a pointer add to it, before or afterwards. That pays only if the
/// old pointer then dies.
fn move_base(e: &mut Editor<'_>, add: Inst) -> Option<()> {
    let (old, new, step) = (e[add].reg(0), e[add].defs[0], e[add].imm(1).clone());
    let (block, home) = (e.block_of(add), e.block_of(e.def(old)));
    let others = users(e, old)?.into_iter().filter(|&inst| inst != add);
    let last = others
        .clone()
        .filter(|&inst| e.block_of(inst) == block)
        .max_by_key(|&it| e.sequence(it))?;
    let (base, bytes) = extent(e, last)?;
    let mode = if bytes.start == 0 {
        "post"
    } else {
        Some("pre").filter(|_| Some(bytes.start) == step.to_i64())?
    };
    let is_phi = |inst: Inst| e[inst].opcode == Opcode::Phi;
    let pays = base == old
        && STEP.holds(64, step.to_i64()?)
        && name(e, e.def(old)) != "FRAME"
        && others
            .into_iter()
            .all(|inst| !is_phi(inst) && [block, home].contains(&e.block_of(inst)))
        && is_used_only_after(e, new, last);
    let row = pays.then(|| format!("{}{mode}", name(e, last)))?;
    e.isa.instr_named(&row)?;
    let (value, access) = (transferred(e, last), e[last].access);
    e.position = Position::Before(last);
    if e[last].opcode.reads_memory() {
        let [loaded, moved] =
            build(e, &row, [e.width(value), 64], [old.into(), step.into()], access);
        e.finish(last, &[loaded]);
        return e.finish(add, &[moved]);
    }
    let moved = build(e, &row, [64], [value.into(), old.into(), step.into()], access);
    e.erase(last);
    e.finish(add, &moved)
}
