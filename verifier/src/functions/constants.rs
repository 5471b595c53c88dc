//! What the initializer of a variable holds, and what it refers to.

use lockstep_ir::llvm::{Constant, DataLayout, Global, Module, Type};

/// The bytes of a larger constant are not modelled.
const MAX_CONSTANT_BYTES: u64 = 1 << 16;

/// Shows `visit` each symbol in a constant.
pub(super) fn each_symbol(constant: &Constant, visit: &mut impl FnMut(Global)) {
    match constant {
        Constant::Global(global) => visit(*global),
        Constant::Aggregate(_, parts) => parts.iter().for_each(|it| each_symbol(it, visit)),
        Constant::Expr(it) => it.operands.iter().for_each(|it| each_symbol(it, visit)),
        _ => {}
    }
}

pub(super) fn add_names(module: &Module, constant: &Constant, names: &mut Vec<String>) {
    each_symbol(constant, &mut |it| names.push(module.symbol(it).name.to_string()));
}

/// Whether two are written alike, however their modules number symbols.
pub(super) fn are_alike(modules: [&Module; 2], values: [&Constant; 2]) -> bool {
    let all = |old: &[Constant], new: &[Constant]| {
        old.len() == new.len() && old.iter().zip(new).all(|(a, b)| are_alike(modules, [a, b]))
    };
    match values {
        [Constant::Aggregate(a, old), Constant::Aggregate(b, new)] => a == b && all(old, new),
        [Constant::Expr(a), Constant::Expr(b)] => {
            (&a.kind, a.flags, &a.ty) == (&b.kind, b.flags, &b.ty) && all(&a.operands, &b.operands)
        }
        [&Constant::Global(a), &Constant::Global(b)] => {
            modules[0].symbol(a).name == modules[1].symbol(b).name
        }
        [old, new] => old == new,
    }
}

/// Each byte, where it is a number. There are none if the constant is too large.
pub(super) fn bytes_of(constant: &Constant, layout: DataLayout) -> Vec<Option<u8>> {
    let (size, mut bytes) = (layout.size(&constant.ty()), Vec::new());
    if size <= MAX_CONSTANT_BYTES {
        bytes.resize(size as usize, None);
        flatten(constant, layout, &mut bytes);
    }
    bytes
}

fn flatten(constant: &Constant, layout: DataLayout, bytes: &mut [Option<u8>]) {
    match constant {
        Constant::Int(bits) | Constant::Float(_, bits) if bits.width() % 8 == 0 => {
            let bytes = &mut bytes[..bits.width() as usize / 8];
            bytes.iter_mut().enumerate().for_each(|(index, byte)| *byte = Some(bits.byte(index)));
            if layout.big_endian {
                bytes.reverse();
            }
        }
        Constant::Zero(ty) => bytes[..layout.store_size(ty) as usize].fill(Some(0)),
        Constant::Bytes(all) => bytes.iter_mut().zip(&**all).for_each(|(to, &it)| *to = Some(it)),
        Constant::Aggregate(Type::Vector(_, lane), lanes)
            if layout.width(lane).is_multiple_of(8) =>
        {
            let places = bytes.chunks_mut(layout.width(lane) as usize / 8);
            lanes.iter().zip(places).for_each(|(lane, place)| flatten(lane, layout, place));
        }
        Constant::Aggregate(ty @ (Type::Array(..) | Type::Struct(_)), members) => {
            for (index, member) in members.iter().enumerate() {
                let offset = match ty {
                    Type::Struct(structure) => layout.field_offset(structure, index),
                    _ => index as u64 * layout.size(&member.ty()),
                };
                flatten(member, layout, &mut bytes[offset as usize..]);
            }
        }
        _ => {}
    }
}
