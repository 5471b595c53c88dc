//! Joins neighbouring loads whose values are assembled into one, and neighbouring stores of one
//! value's pieces or of constants. Pieces in the other byte order cost a byte swap.

use crate::editor::{Build, Editor};
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Access, Inst, Opcode, Position, Reg, Type};
use lockstep_ir::{Bits, Op};

pub(super) const STEPS: &[Native] = &[
    Native::new("combine-loads", &[Table::Sweep], "or", combine_loads),
    Native::new("merge-stores", &[Table::Sweep], "store", merge_stores),
];

/// How many instructions may lie between the first access and the last.
const WINDOW: usize = 64;
const MAX_LEAVES: usize = 16;

/// A load or store, as part of a wider one.
#[derive(Clone, Copy)]
struct Piece {
    inst: Inst,
    base: Reg,
    offset: i64,
    access: Access,
    /// The lowest bit that it has of the wider value.
    shift: u32,
}

/// `inst` as a piece, if it is a plain access to all of a value.
fn piece(e: &mut Editor<'_>, inst: Inst) -> Option<Piece> {
    let data = &e[inst];
    let (value, address) = match data.opcode {
        Opcode::Load(Extension::None) => (data.defs[0], data.reg(0)),
        Opcode::Store => (data.reg(0), data.reg(1)),
        _ => return None,
    };
    let access = data
        .access
        .filter(|access| !access.volatile && e.ty(value) == Type::Scalar(access.bytes * 8))?;
    let offset = |[base, offset]: [Reg; 2]| {
        Some((base, i64::from(i32::try_from(e.constant(offset)?.to_i64()?).ok()?)))
    };
    let parts = e[e.def(address)]
        .op()
        .filter(|&op| op == Op::PtrAdd)
        .map(|_| [0, 1].map(|index| e[e.def(address)].reg(index)));
    let (base, offset) = parts.and_then(offset).unwrap_or((address, 0));
    e.look(address);
    e.look(base);
    Some(Piece { inst, base, offset, access, shift: 0 })
}

/// Each use of a slot's or a symbol's address has its own copy.
fn same_base(e: &Editor<'_>, a: Reg, b: Reg) -> bool {
    let (x, y) = (&e[e.def(a)], &e[e.def(b)]);
    a == b
        || matches!(x.opcode, Opcode::FrameIndex | Opcode::GlobalValue)
            && (x.opcode, &x.operands) == (y.opcode, &y.operands)
}

/// The one access that `pieces`, in order of address, make up.
fn joined(e: &mut Editor<'_>, pieces: &[Piece]) -> Option<Access> {
    let adjacent = |pair: &[Piece]| {
        same_base(e, pair[0].base, pair[1].base)
            && pair[0].offset + i64::from(pair[0].access.bytes) == pair[1].offset
    };
    let access = Access {
        bytes: pieces.iter().map(|piece| piece.access.bytes).sum(),
        ..pieces.first()?.access
    };
    (pieces.len() > 1 && pieces.windows(2).all(adjacent) && e.is_one_access(access))
        .then_some(access)
}

/// Where in a value of `bytes` the piece at `index` belongs, in the given byte order.
fn place(pieces: &[Piece], index: usize, bytes: u32, big_endian: bool) -> u32 {
    let before = (pieces[index].offset - pieces[0].offset) as u32;
    8 * if big_endian { bytes - before - pieces[index].access.bytes } else { before }
}

/// The lowest bit of the value that the pieces have, and whether they need a byte swap.
fn arrangement(e: &Editor<'_>, pieces: &[Piece], bytes: u32) -> Option<(u32, bool)> {
    let low = pieces.iter().map(|piece| piece.shift).min()?;
    let fits = |&swapped: &bool| {
        let in_place = |index: usize| {
            pieces[index].shift - low
                == place(pieces, index, bytes, e.isa.layout.big_endian != swapped)
        };
        (0..pieces.len())
            .all(|index| in_place(index) && (!swapped || pieces[index].access.bytes == 1))
    };
    [false, true].into_iter().find(fits).map(|swapped| (low, swapped))
}

/// `reg` as `op(value, amount)`, or else as itself.
fn shifted(e: &mut Editor<'_>, reg: Reg, op: Op) -> (Reg, u32) {
    let parts = e
        .operands_of(reg, op)
        .and_then(|[value, amount]| Some((value, e.constant(amount)?.saturating_u32())));
    parts.filter(|&(_, amount)| amount < e.width(reg)).unwrap_or((reg, 0))
}

fn loaded_piece(e: &mut Editor<'_>, leaf: Reg) -> Option<Piece> {
    let (extended, shift) = shifted(e, leaf, Op::Shl);
    let [loaded] = e.operands_of(extended, Op::ZExt)?;
    [leaf, extended, loaded].into_iter().all(|reg| e.has_one_use(reg)).then_some(())?;
    Some(Piece { shift, ..piece(e, e.def(loaded))? })
}

fn combine_loads(e: &mut Editor<'_>, root: Inst) -> Option<()> {
    let (mut pending, mut pieces, mut others): (Vec<Reg>, _, _) =
        (e[root].uses().collect(), Vec::new(), Vec::new());
    while let Some(reg) = pending.pop() {
        (pending.len() + pieces.len() + others.len() < MAX_LEAVES).then_some(())?;
        if let Some(operands) = e.operands_of::<2>(reg, Op::Or).filter(|_| e.uses(reg).len() == 1) {
            pending.extend(operands);
        } else if let Some(piece) = loaded_piece(e, reg) {
            pieces.push(piece);
        } else {
            others.push(reg);
        }
    }
    pieces.sort_by_key(|piece| piece.offset);
    let (access, width) = (joined(e, &pieces)?, e.query(root).width());
    let (low, swapped) =
        arrangement(e, &pieces, access.bytes).filter(|_| access.bytes * 8 <= width)?;
    let last = *pieces.iter().max_by_key(|piece| e.sequence(piece.inst))?;
    let earlier = std::iter::successors(Some(last.inst), |&inst| e.previous(inst)).take(WINDOW);
    let undisturbed =
        earlier.take_while(|&inst| !e[inst].opcode.writes_memory() && !e[inst].is_volatile());
    (undisturbed.filter(|&inst| pieces.iter().any(|piece| piece.inst == inst)).count()
        == pieces.len())
    .then_some(())?;

    e.position = Position::Before(last.inst);
    let loaded =
        e.load(Type::Scalar(access.bytes * 8), Extension::None, e[pieces[0].inst].reg(0), access);
    e.position = Position::Before(root);
    let ordered = if swapped { e.unary(Op::BSwap, loaded) } else { loaded };
    let extended = e.resize(ordered, width, Extension::Zero);
    let placed = e.shift(Op::Shl, extended, low);
    let result = others.into_iter().fold(placed, |all, other| e.binary(Op::Or, all, other));
    e.finish(root, &[result])
}

/// The stores that lead up to `last`, to bytes of one object that no two of them share, with no
/// other access among them.
fn run_of_stores(e: &mut Editor<'_>, last: Inst) -> Vec<Piece> {
    let (mut run, mut next) = (Vec::<Piece>::new(), Some(last));
    for _ in 0..WINDOW {
        let Some(inst) = next.filter(|_| run.len() < MAX_LEAVES) else { break };
        next = e.previous(inst);
        if !e[inst].opcode.reads_memory() && !e[inst].opcode.writes_memory() {
            continue;
        }
        let Some(new) = piece(e, inst).filter(|_| e[inst].opcode == Opcode::Store) else { break };
        let ends_before = |a: &Piece, b: &Piece| a.offset + i64::from(a.access.bytes) <= b.offset;
        if !run.iter().all(|old| {
            same_base(e, old.base, new.base) && (ends_before(old, &new) || ends_before(&new, old))
        }) {
            break;
        }
        run.push(new);
    }
    run.sort_by_key(|piece| piece.offset);
    run
}

fn merge_stores(e: &mut Editor<'_>, last: Inst) -> Option<()> {
    e[last].access.filter(|access| access.bytes * 8 < e.word())?;
    let run = run_of_stores(e, last);
    let groups = (2..=run.len().min(8)).rev().flat_map(|count| run.windows(count));
    groups.filter(|group| group.iter().any(|piece| piece.inst == last)).find_map(|group| {
        let access = joined(e, group)?;
        let value = merged_constant(e, group, access.bytes)
            .or_else(|| merged_slices(e, group, access.bytes))?;
        e.store(value, e[group[0].inst].reg(1), access);
        group.iter().try_for_each(|piece| e.finish(piece.inst, &[]))
    })
}

fn merged_constant(e: &mut Editor<'_>, group: &[Piece], bytes: u32) -> Option<Reg> {
    let mut all = Bits::zero(bytes * 8);
    for (index, piece) in group.iter().enumerate() {
        all = &all
            | &e.constant(e[piece.inst].reg(0))?.resize(bytes * 8).shl(place(
                group,
                index,
                bytes,
                e.isa.layout.big_endian,
            ));
    }
    // A longer constant takes more instructions to build than the stores that it saves.
    (all.active_bits() <= 32).then(|| e.bits(all))
}

/// The pieces must come straight from one value: a truncation on the way would clear bits.
fn merged_slices(e: &mut Editor<'_>, group: &[Piece], bytes: u32) -> Option<Reg> {
    let (mut source, mut pieces) = (None, group.to_vec());
    for piece in &mut pieces {
        let [wide] = e.operands_of(e[piece.inst].reg(0), Op::Trunc)?;
        let (value, shift) = shifted(e, wide, Op::LShr);
        piece.shift = (*source.get_or_insert(value) == value).then_some(shift)?;
    }
    let (low, swapped) = arrangement(e, &pieces, bytes)?;
    let lowered = e.shift(Op::LShr, source?, low);
    let value = e.resize(lowered, bytes * 8, Extension::Zero);
    Some(if swapped { e.unary(Op::BSwap, value) } else { value })
}
