//! What a symbol stands for, provided that both modules agree on it.

use super::{Comparison, Outcome};
use lockstep_ir::llvm::{self, Constant, DataLayout, Linkage, Module, Type};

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
    /// For a constant whose value is settled here: its bytes, where they are numbers.
    pub bytes: Option<Vec<Option<u8>>>,
}

fn find(module: &Module, name: &str) -> Option<llvm::Global> {
    let variable = module.variables.iter().find(|(_, it)| &*it.symbol.name == name);
    let variable = variable.map(|(id, _)| llvm::Global::Variable(id));
    variable.or_else(|| module.function_named(name).map(llvm::Global::Function))
}

impl Comparison<'_> {
    /// Adds to `functions` the defined functions that can be reached through the symbol.
    pub(super) fn global(&self, name: &str, functions: &mut Vec<String>) -> Outcome<Global> {
        let (mut pending, mut seen) = (vec![name.to_owned()], Vec::new());
        while let Some(next) = pending.pop() {
            if !seen.contains(&next) {
                self.compare_symbol(&next, &mut pending, functions)?;
                seen.push(next);
            }
        }
        let mut global = Global {
            name: name.into(),
            size: 1,
            may_be_larger: false,
            align: 1,
            is_constant: true,
            is_one_sided: false,
            bytes: None,
        };
        let found = self.sides.iter().find_map(|it| Some((it.module, find(it.module, name)?)));
        if let Some((module, llvm::Global::Variable(id))) = found {
            let variable = &module.variables[id];
            global.size = self.layout.size(&variable.ty);
            global.align = variable.symbol.align.unwrap_or_else(|| self.layout.align(&variable.ty));
            global.is_constant = variable.constant;
            global.may_be_larger = variable.initializer.is_none()
                || matches!(variable.symbol.linkage, Linkage::Weak | Linkage::Common);
            global.is_one_sided = self.sides.iter().any(|it| find(it.module, name).is_none());
            if global.is_one_sided && !variable.constant {
                return Err(format!("only one module has the variable @{name}"));
            }
            let is_settled = variable.constant && variable.symbol.linkage != Linkage::Weak;
            global.bytes = variable.initializer.as_ref().filter(|_| is_settled).map(|value| {
                let mut bytes = Vec::new();
                if global.size <= MAX_CONSTANT_BYTES {
                    bytes.resize(global.size as usize, None);
                    flatten(value, self.layout, &mut bytes);
                }
                bytes
            });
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
        for side in &self.sides {
            let Some(global) = find(side.module, name) else { continue };
            let (module, symbol) = (side.module, side.module.symbol(global));
            if symbol.linkage == Linkage::ExternWeak {
                return Err(format!("@{name} is weak, and so may be null"));
            }
            descriptions.push(match global {
                llvm::Global::Function(_) => {
                    functions.extend(side.defines(name).then(|| name.to_owned()));
                    format!("function {}", side.defines(name))
                }
                llvm::Global::Variable(id) => {
                    let it = &module.variables[id];
                    let size = self.layout.size(&it.ty);
                    if it.unsupported.is_some() || size == 0 {
                        return Err(format!("the variable @{name} is not modelled"));
                    }
                    let value = it.initializer.as_ref().map(|it| spell(module, it, referred));
                    let is_weak = symbol.linkage == Linkage::Weak;
                    let traits = [it.constant, is_weak, symbol.thread_local];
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
fn spell(module: &Module, constant: &Constant, referred: &mut Vec<String>) -> String {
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
