//! What a symbol stands for, provided that both modules agree on it.

use super::{Comparison, Outcome};
use lockstep_ir::llvm::{self, Constant, DataLayout, Linkage, Module, Type};
use rustc_hash::FxHashSet;

/// The bytes of a larger constant are not modelled.
const MAX_CONSTANT_BYTES: u64 = 1 << 16;

pub(super) struct Global {
    pub name: String,
    pub size: u64,
    /// Whether the linker may take a larger definition from elsewhere.
    pub may_be_larger: bool,
    pub align: u64,
    pub is_constant: bool,
    /// A variable that only one module has. The other may have it by another name, or not need it.
    pub is_one_sided: bool,
    /// Whether an optimizer may know more of it than a run here does: a variable that only its own
    /// module can write, or a symbol that is `available_externally`.
    pub is_transparent: bool,
    /// A constant whose address means nothing.
    is_mergeable: bool,
    /// For a constant whose value is settled here: its bytes, where they are numbers.
    pub bytes: Option<Vec<Option<u8>>>,
}

impl Global {
    pub fn may_merge_with(&self, other: &Global) -> bool {
        self.is_mergeable && other.is_mergeable && self.bytes == other.bytes
    }
}

/// Whether the linker may take a definition that does something else.
pub(super) fn is_replaceable(symbol: &llvm::Symbol) -> bool {
    symbol.linkage == Linkage::Weak
        && !(symbol.markers.has("weak_odr") || symbol.markers.has("linkonce_odr"))
}

impl Comparison<'_> {
    pub(super) fn find(&self, side: usize, name: &str) -> Option<llvm::Global> {
        self.globals[side].get(name).copied()
    }

    /// Adds to `functions` the defined functions that can be reached through the symbol.
    pub(super) fn global(&self, name: &str, functions: &mut Vec<String>) -> Outcome<Global> {
        let (mut pending, mut seen) = (vec![name.to_owned()], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if seen.insert(next.clone()) {
                self.compare_symbol(&next, &mut pending, functions)?;
            }
        }
        let mut global = Global {
            name: name.into(),
            size: 1,
            may_be_larger: false,
            align: 1,
            is_constant: true,
            is_one_sided: false,
            is_transparent: false,
            is_mergeable: false,
            bytes: None,
        };
        let found = (0..2).find_map(|side| Some((self.sides[side].module, self.find(side, name)?)));
        global.is_transparent =
            found.is_some_and(|(module, it)| module.symbol(it).markers.has("available_externally"));
        if let Some((module, llvm::Global::Variable(id))) = found {
            let variable = &module.variables[id];
            global.size = self.layout.size(&variable.ty);
            global.align = variable.symbol.align.unwrap_or_else(|| self.layout.align(&variable.ty));
            global.is_constant = variable.constant;
            global.may_be_larger = variable.initializer.is_none()
                || matches!(variable.symbol.linkage, Linkage::Weak | Linkage::Common);
            global.is_one_sided = (0..2).any(|side| self.find(side, name).is_none());
            global.is_transparent |= variable.symbol.is_internal() && !variable.constant;
            global.is_mergeable = variable.constant
                && variable.symbol.markers.has("unnamed_addr")
                && self.sides[0].machine_functions.is_empty();
            if global.is_one_sided && !variable.constant {
                return Err(format!("only one module has the variable @{name}"));
            }
            let is_settled = variable.constant && !is_replaceable(&variable.symbol);
            let value = variable.initializer.as_ref().filter(|_| is_settled);
            global.bytes = value.map(|value| bytes_of(value, self.layout));
        }
        Ok(global)
    }

    fn compare_symbol(
        &self,
        name: &str,
        referred: &mut Vec<String>,
        functions: &mut Vec<String>,
    ) -> Outcome<()> {
        let mut descriptions = Vec::new();
        for (index, side) in self.sides.iter().enumerate() {
            let Some(global) = self.find(index, name) else { continue };
            let (module, symbol) = (side.module, side.module.symbol(global));
            if symbol.linkage == Linkage::ExternWeak {
                return Err(format!("@{name} is weak, and so may be null"));
            }
            if module.aliases.iter().any(|alias| &*alias.symbol.name == name) {
                return Err(format!("the alias @{name} may or may not be what it names"));
            }
            super::require_no_gap(&symbol.markers)?;
            descriptions.push(match global {
                llvm::Global::Function(id) => {
                    let convention = module.functions[id].signature.markers.convention();
                    functions.extend(side.defines(name).then(|| name.to_owned()));
                    format!("function {} {convention:?}", side.defines(name))
                }
                llvm::Global::Variable(id) => {
                    let it = &module.variables[id];
                    let size = self.layout.size(&it.ty);
                    if it.unsupported.is_some() || size == 0 {
                        return Err(format!("the variable @{name} is not modelled"));
                    }
                    let value = it.initializer.as_ref().map(|it| spell(module, it, referred));
                    let is_weak = symbol.linkage == Linkage::Weak;
                    let traits =
                        [it.constant, is_weak, is_replaceable(symbol), symbol.thread_local];
                    format!("{size} {:?} {traits:?} {value:?}", symbol.align)
                }
            });
        }
        match &descriptions[..] {
            [a, b] if a != b => Err(format!("the two modules differ on @{name}")),
            _ => Ok(()),
        }
    }
}

/// A constant in a form that does not depend on how its module numbers symbols.
pub(super) fn spell(module: &Module, constant: &Constant, referred: &mut Vec<String>) -> String {
    let mut list = |parts: &[Constant]| {
        Vec::from_iter(parts.iter().map(|part| spell(module, part, referred))).join(", ")
    };
    match constant {
        Constant::Aggregate(ty, members) => format!("{ty:?} [{}]", list(members)),
        Constant::Expr(it) => {
            format!("{:?} {:?} {} ({})", it.kind, it.flags, it.ty, list(&it.operands))
        }
        Constant::Global(global) => {
            referred.push(module.symbol(*global).name.to_string());
            format!("{:?}", module.symbol(*global).name)
        }
        other => format!("{other:?}"),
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
