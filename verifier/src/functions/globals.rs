//! What a symbol stands for, provided that both modules agree on it.

use super::{Comparison, Outcome};
use lockstep_ir::llvm::{self, Constant, DataLayout, Linkage, Module, Type};
use rustc_hash::FxHashSet;

/// The bytes of a larger constant are not modelled.
const MAX_CONSTANT_BYTES: u64 = 1 << 16;
const INSTRUCTION_BYTES: u64 = 4;
/// The most that LLVM gives a definition with no `align`.
const PREFERRED_ALIGN: u64 = 16;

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
    /// What a code generator is sure to give it, which may be more than its type needs.
    pub usual_align: u64,
    is_function: bool,
    is_defined: bool,
    /// In IR: it has `unnamed_addr`, or the linker may put an alias of another symbol in its place.
    is_unnamed: bool,
    is_replaceable: bool,
    /// For a constant whose value is settled here: its bytes, where they are numbers.
    pub bytes: Option<Vec<Option<u8>>>,
}

impl Global {
    /// Whether an optimizer may make the two one. The address of only one need be meaningless.
    pub fn may_merge_with(&self, other: &Global) -> bool {
        let are_alike = match self.is_function {
            true => other.is_function && self.is_defined && other.is_defined,
            false => !other.is_function && self.bytes == other.bytes,
        };
        are_alike && self.is_constant && other.is_constant && (self.is_unnamed || other.is_unnamed)
    }

    /// Whether an optimizer or a linker may.
    pub fn may_coincide_with(&self, other: &Global) -> bool {
        self.may_merge_with(other)
            || self.is_function && other.is_function && (self.is_unnamed || other.is_unnamed)
            || self.is_replaceable
            || other.is_replaceable
    }
}

/// Whether the linker may take a definition that does something else.
pub(super) fn is_replaceable(module: &Module, symbol: &llvm::Symbol) -> bool {
    let may_interpose = module.markers.get("SemanticInterposition").is_some_and(|it| it != "0");
    let is_odr = symbol.markers.has("weak_odr") || symbol.markers.has("linkonce_odr");
    !is_odr && (symbol.linkage == Linkage::Weak || may_interpose && !symbol.is_near())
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
        let found = (0..2).find_map(|side| Some((self.sides[side].module, self.find(side, name)?)));
        let symbol = found.map(|(module, it)| module.symbol(it));
        let is_ir = self.sides[0].machine_functions.is_empty();
        let has = |marker: &str| symbol.is_some_and(|it| it.markers.has(marker));
        let is_one_sided = (0..2).any(|side| self.find(side, name).is_none());
        let mut global = Global {
            name: name.into(),
            size: 1,
            may_be_larger: false,
            align: symbol.and_then(|it| it.align).unwrap_or(1),
            usual_align: INSTRUCTION_BYTES,
            is_constant: true,
            is_one_sided: is_one_sided && symbol.is_some_and(llvm::Symbol::is_internal),
            is_transparent: has("available_externally"),
            is_function: true,
            is_defined: self.sides.iter().any(|side| side.defines(name)),
            is_unnamed: is_ir && has("unnamed_addr"),
            is_replaceable: is_ir
                && found.is_some_and(|(module, it)| is_replaceable(module, module.symbol(it))),
            bytes: None,
        };
        if let Some((module, llvm::Global::Variable(id))) = found {
            let variable = &module.variables[id];
            global.size = self.layout.size(&variable.ty);
            global.align = variable.symbol.align.unwrap_or_else(|| self.layout.align(&variable.ty));
            global.is_constant = variable.constant;
            global.may_be_larger = variable.initializer.is_none()
                || matches!(variable.symbol.linkage, Linkage::Weak | Linkage::Common);
            (global.is_function, global.is_one_sided) = (false, is_one_sided);
            let is_free = variable.initializer.is_some() && variable.symbol.align.is_none();
            global.usual_align = if is_free { PREFERRED_ALIGN } else { 1 };
            global.is_transparent |= variable.symbol.is_internal() && !variable.constant;
            if global.is_one_sided && !variable.constant {
                return Err(format!("only one module has the variable @{name}"));
            }
            let is_settled = variable.constant && !is_replaceable(module, &variable.symbol);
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
                    format!("function {} {convention:?} {:?}", side.defines(name), symbol.align)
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
                        [it.constant, is_weak, is_replaceable(module, symbol), symbol.thread_local];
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
