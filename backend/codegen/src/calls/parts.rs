//! Turns values into the parts that travel in registers and on the stack, and back.

use super::{Placed, Value};
use crate::editor::{Build, Regs};
use lockstep_ir::Op;
use lockstep_ir::llvm::{Extension, MemoryOp};
use lockstep_ir::mir::{Access, InstData, Location, Opcode, Operand, Reg, SlotData, Type};

/// Registers, each with its location.
pub(crate) type Parts = Vec<(Reg, Location)>;

/// An instruction laid out as `Opcode::Call` says, which covers `Entry` and `Return` too.
pub(crate) fn with_locations(
    opcode: Opcode,
    callee: Option<Operand>,
    uses: &[(Reg, Location)],
    defs: &[(Reg, Location)],
) -> InstData {
    let locations = uses.iter().chain(defs).map(|&(_, location)| Operand::Location(location));
    let operands =
        callee.into_iter().chain(uses.iter().map(|&(reg, _)| reg.into())).chain(locations);
    InstData::new(opcode, &defs.iter().map(|&(reg, _)| reg).collect::<Regs>(), operands)
}

pub(crate) fn send(
    at: &mut impl Build,
    regs: &[Reg],
    values: &[Value],
    placed: &[Placed],
) -> Parts {
    let mut parts = Parts::with_capacity(regs.len());
    for ((&reg, value), place) in regs.iter().zip(values).zip(placed) {
        match value.passing.byval {
            Some(size) => send_object(at, reg, size, value, place, &mut parts),
            None if value.ty.is_pointer() => parts.push((reg, place.locations[0])),
            None => {
                let split = split(at, reg, place);
                split.iter().zip(&place.locations).for_each(|(&reg, &to)| parts.push((reg, to)));
            }
        }
    }
    parts
}

fn split(at: &mut impl Build, mut reg: Reg, place: &Placed) -> Regs {
    let ty = at.function().ty(reg);
    if ty.is_vector() {
        // A poison lane must not spoil its neighbours.
        reg = at.unary(Op::Freeze, reg);
    }
    if place.part.is_float() && ty.width() == place.width() {
        return Regs::from_slice(&[at.cast(reg, place.part)]);
    }
    reg = at.as_integer(reg);
    if ty.width() < place.extended_to {
        let extension = planted!(
            "bool-const-in-register",
            if ty.width() == 1 { Extension::Sign } else { place.extension },
            place.extension
        );
        reg = at.resize(reg, place.extended_to, extension);
    }
    reg = at.resize(reg, place.width(), Extension::None);
    reg = at.shift(Op::Shl, reg, place.shift);
    at.unmerge(reg, place.part.width()).into_iter().map(|part| at.cast(part, place.part)).collect()
}

/// A last word that the object does not fill is placed as if it had been loaded whole.
fn send_object(
    at: &mut impl Build,
    address: Reg,
    size: u32,
    value: &Value,
    place: &Placed,
    parts: &mut Parts,
) {
    let word = place.part.width() / 8;
    let whole = Access { bytes: size, align: value.passing.align.max(1), volatile: false };
    for (offset, &location) in (0..size).step_by(word as usize).zip(&place.locations) {
        let (from, bytes) = (at.offset(address, offset.into()), word.min(size - offset));
        if matches!(location, Location::Copied { .. }) {
            parts.push((from, location));
            break;
        }
        let loaded =
            at.load(Type::Scalar(8 * bytes), Extension::None, from, whole.part(offset, bytes));
        let widened = at.resize(loaded, 8 * word, Extension::Zero);
        let spare = if at.function().isa.layout.big_endian { 8 * (word - bytes) } else { 0 };
        parts.push((at.shift(Op::Shl, widened, spare), location));
    }
}

/// A fresh register for each part that arrives.
pub(crate) fn expect(at: &mut impl Build, values: &[Value], placed: &[Placed]) -> Parts {
    let mut parts = Parts::new();
    for (value, place) in values.iter().zip(placed) {
        let is_address = value.ty.is_pointer() && value.passing.byval.is_none();
        let ty = if is_address { value.ty } else { place.part };
        parts.extend(arriving(place).map(|location| (at.new_reg(ty), location)));
    }
    parts
}

fn arriving(place: &Placed) -> impl Iterator<Item = Location> + '_ {
    place.locations.iter().copied().filter(|location| !matches!(location, Location::Copied { .. }))
}

/// The whole values, from the parts that [`expect`] gave.
pub(crate) fn receive(
    at: &mut impl Build,
    values: &[Value],
    placed: &[Placed],
    parts: &Parts,
) -> Regs {
    let mut rest = parts.iter().map(|&(reg, _)| reg);
    let whole = |(value, place): (&Value, &Placed)| {
        let parts: Regs = rest.by_ref().take(arriving(place).count()).collect();
        match (value.passing.byval, place.locations.last()) {
            (Some(size), Some(&Location::Copied { offset, .. })) => {
                receive_object(at, size, value.passing.align, offset, &parts)
            }
            _ => join(at, value.ty, place, &parts),
        }
    };
    values.iter().zip(placed).map(whole).collect()
}

fn join(at: &mut impl Build, ty: Type, place: &Placed, parts: &[Reg]) -> Reg {
    if ty.is_pointer() || place.part.is_float() && ty.width() == place.width() {
        return at.cast(parts[0], ty);
    }
    let words: Regs = parts.iter().map(|&part| at.as_integer(part)).collect();
    let merged = at.merge(&words);
    let mut reg = at.shift(Op::LShr, merged, place.shift);
    if place.extended_to == place.part.width() && parts.len() == 1 && place.shift == 0 {
        let is_signed = place.extension == Extension::Sign;
        let promise = if is_signed { Op::AssertSExt } else { Op::AssertZExt };
        reg = at.in_register(promise, reg, ty.width());
    }
    let bits = at.resize(reg, ty.width(), Extension::None);
    at.cast(bits, ty)
}

/// The object's address. Its first `words` go just below the rest, which is at `offset`.
fn receive_object(at: &mut impl Build, size: u32, align: u32, offset: u32, words: &[Reg]) -> Reg {
    let layout = at.function().isa.layout;
    let (word, most) = (layout.pointer_width / 8, layout.max_int_align as u32);
    let incoming = Some(offset - word * words.len() as u32);
    let area = SlotData {
        incoming,
        ..SlotData::local(size.next_multiple_of(word).into(), align.clamp(word, most).into())
    };
    let address = at.new_slot(area);
    store_all(at, address, area.align as u32, words);
    if align <= most {
        return address;
    }
    let aligned = at.new_slot(SlotData::local(size.into(), align.into()));
    copy(at, aligned, address, size, most);
    aligned
}

/// Stores `values` one after another.
pub(super) fn store_all(at: &mut impl Build, base: Reg, align: u32, values: &[Reg]) {
    let mut offset = 0;
    for &value in values {
        let (address, bytes) = (at.offset(base, offset.into()), at.function().width(value) / 8);
        at.store(value, address, Access { bytes, align, volatile: false }.part(offset, bytes));
        offset += bytes;
    }
}

pub(super) fn copy(at: &mut impl Build, to: Reg, from: Reg, bytes: u32, align: u32) {
    let length = at.number(at.function().width(to), bytes.into());
    at.put(InstData {
        access: Some(Access { bytes: 0, align, volatile: false }),
        ..InstData::new(Opcode::Memory(MemoryOp::Copy), &[], [to, from, length].map(Operand::Reg))
    });
}
