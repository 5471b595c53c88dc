//! Legalization of loads, stores and memory intrinsics. The pieces of an access cover exactly its
//! bytes, in the target's byte order.

use crate::editor::{Build, Editor, Regs};
use crate::rules::{Native, Table};
use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Access, Inst, Opcode, Reg, Type};

const LOADS: &str = "load zextload sextload";

pub(super) const STEPS: &[Native] = &[
    Native::new("widen-load", &[Table::Widen], LOADS, widen_load),
    Native::new("widen-store", &[Table::Widen], "store", widen_store),
    Native::new("widen-memory-intrinsic", &[Table::Widen], "memory", widen_intrinsic),
    Native::new("narrow-load", &[Table::Narrow], LOADS, narrow_load),
    Native::new("narrow-store", &[Table::Narrow], "store", narrow_store),
    Native::new("split-load", &[Table::Lower], LOADS, split_load),
    Native::new("split-store", &[Table::Lower], "store", split_store),
];

fn load_of(e: &Editor<'_>, inst: Inst) -> Option<(Reg, Access, Extension)> {
    let Opcode::Load(extension) = e[inst].opcode else { return None };
    Some((e[inst].reg(0), e[inst].access?, extension))
}

/// Where `bytes` of the value are, from its byte `low` up.
fn piece(e: &mut Editor<'_>, address: Reg, access: Access, low: u32, bytes: u32) -> (Reg, Access) {
    let offset = if e.isa.layout.big_endian { access.bytes - low - bytes } else { low };
    (e.offset(address, offset.into()), access.part(offset, bytes))
}

/// The first byte and the size of each word of an access.
fn words(e: &Editor<'_>, access: Access) -> impl Iterator<Item = (u32, u32)> + use<> {
    let word = e.word() / 8;
    (0..access.bytes).step_by(word as usize).map(move |low| (low, word.min(access.bytes - low)))
}

/// The size of the less significant of two pieces, such that the one at the lower address has the
/// larger size, and so keeps the better alignment.
fn low_bytes(e: &Editor<'_>, access: Access) -> Option<u32> {
    let first = (access.bytes > 1).then(|| access.bytes.next_power_of_two() / 2)?;
    Some(if e.isa.layout.big_endian { access.bytes - first } else { first })
}

/// The type of a register that can make a volatile access of more than a word as one.
pub(super) fn whole_register(e: &Editor<'_>, access: Access) -> Option<Type> {
    let ty = Type::Float(128);
    let is_allowed = access.align >= access.bytes || !e.requests.strict_align;
    (access.volatile && access.bytes == 16 && e.isa.holds(ty) && is_allowed).then_some(ty)
}

/// As [`whole_register`], for an integer that an instruction accesses all of.
fn whole_register_for(e: &Editor<'_>, value: Reg, access: Access) -> Option<Type> {
    whole_register(e, access).filter(|ty| ty.width() == e.width(value) && !e.requests.no_floats)
}

fn widen_load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (address, access, extension) = load_of(e, inst)?;
    // Every target's plain load extends with zeros, and saying so saves masks.
    let extension = if extension == Extension::None { Extension::Zero } else { extension };
    let wide = e.load(Type::Scalar(e.rounded(e[inst].defs[0])), extension, address, access);
    e.finish_truncated(inst, wide)
}

fn widen_store(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (value, access) = (e[inst].reg(0), e[inst].access?);
    // Other code expects padding to be zero: a `bool` must be 0 or 1.
    let extension =
        if e.width(value) < access.bytes * 8 { Extension::Zero } else { Extension::None };
    let wide = e.extend(value, e.rounded(value), extension);
    e.store(wide, e[inst].reg(1), access);
    e.finish(inst, &[])
}

fn widen_intrinsic(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let mut data = e[inst].clone();
    if !e.ty(data.reg(1)).is_pointer() {
        data.operands[1] = e.extend(data.reg(1), 32, Extension::None).into();
    }
    data.operands[2] = e.extend(data.reg(2), e.word(), Extension::Zero).into();
    e.rebuild(inst, data)
}

fn narrow_load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (address, access, extension) = load_of(e, inst)?;
    if let Some(ty) = whole_register_for(e, e[inst].defs[0], access) {
        let whole = e.load(ty, extension, address, access);
        return e.finish_cast(inst, whole);
    }
    let pieces = words(e, access);
    let load = |(low, bytes): (u32, u32)| {
        let (address, access) = piece(e, address, access, low, bytes);
        e.load(Type::Scalar(e.word()), extension, address, access)
    };
    let parts: Regs = pieces.map(load).collect();
    e.finish_extended(inst, parts, extension)
}

fn narrow_store(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (address, access) = (e[inst].reg(1), e[inst].access?);
    if let Some(ty) = whole_register_for(e, e[inst].reg(0), access) {
        let whole = e.cast(e[inst].reg(0), ty);
        e.store(whole, address, access);
        return e.finish(inst, &[]);
    }
    for ((low, bytes), part) in words(e, access).zip(e.split(e[inst].reg(0))) {
        let (address, access) = piece(e, address, access, low, bytes);
        e.store(part, address, access);
    }
    e.finish(inst, &[])
}

fn split_load(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (address, access, extension) = load_of(e, inst)?;
    let (ty, size) = (e.ty(e[inst].defs[0]), low_bytes(e, access)?);
    let [low, high] = [(0, size, Extension::Zero), (size, access.bytes - size, extension)].map(
        |(low, bytes, extension)| {
            let (address, access) = piece(e, address, access, low, bytes);
            e.load(Type::Scalar(ty.width()), extension, address, access)
        },
    );
    let high = e.shift(Op::Shl, high, size * 8);
    let whole = e.binary(Op::Or, high, low);
    let result = e.bits_as(whole, ty);
    e.finish(inst, &[result])
}

fn split_store(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (address, access) = (e[inst].reg(1), e[inst].access?);
    let size = low_bytes(e, access)?;
    let value = e.bits_of(e[inst].reg(0));
    for (low, bytes) in [(0, size), (size, access.bytes - size)] {
        let (part, (address, access)) =
            (e.shift(Op::LShr, value, low * 8), piece(e, address, access, low, bytes));
        e.store(part, address, access);
    }
    e.finish(inst, &[])
}
