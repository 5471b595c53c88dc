//! What a symbol stands for, provided that both modules agree on it.

use super::constants::{add_names, are_alike, bytes_of};
use super::{Comparison, Outcome};
use lockstep_ir::llvm::{self, Linkage, Module};
use rustc_hash::FxHashSet;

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
    pub is_replaceable: bool,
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
    symbol.is_weak_non_odr()
        || may_interpose && symbol.linkage != Linkage::Weak && !symbol.is_near()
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
                return Err(format!("only one module has the variable @{name}").into());
            }
            let is_settled = variable.constant && !is_replaceable(module, &variable.symbol);
            let value = variable.initializer.as_ref().filter(|_| is_settled);
            global.bytes = value.map(|value| bytes_of(value, self.layout));
        }
        Ok(global)
    }

    /// Whether a run may take the symbol for one thing on both sides. That is less than a linker needs
    /// of it, which [`super::modules`] judges, but leaves no room for another alignment.
    fn compare_symbol(
        &self,
        name: &str,
        referred: &mut Vec<String>,
        functions: &mut Vec<String>,
    ) -> Outcome<()> {
        for (index, side) in self.sides.iter().enumerate() {
            let Some(global) = self.find(index, name) else { continue };
            let (module, symbol) = (side.module, side.module.symbol(global));
            if symbol.linkage == Linkage::ExternWeak {
                return Err(format!("@{name} is weak, and so may be null").into());
            }
            if module.aliases.iter().any(|alias| &*alias.symbol.name == name) {
                return Err(format!("the alias @{name} may or may not be what it names").into());
            }
            super::require_no_gap(&symbol.markers)?;
            match global {
                llvm::Global::Function(_) => {
                    functions.extend(side.defines(name).then(|| name.to_owned()))
                }
                llvm::Global::Variable(id) => {
                    let it = &module.variables[id];
                    if it.unsupported.is_some() || self.layout.size(&it.ty) == 0 {
                        return Err(format!("the variable @{name} is not modelled").into());
                    }
                    it.initializer.iter().for_each(|it| add_names(module, it, referred));
                }
            }
        }
        let [Some(old), Some(new)] = [0, 1].map(|side| self.find(side, name)) else {
            return Ok(());
        };
        let modules = self.sides.map(|side| side.module);
        let is_alike = match (old, new) {
            (llvm::Global::Function(old), llvm::Global::Function(new)) => {
                let [old, new] = [(0, old), (1, new)].map(|(side, id)| {
                    let it = &modules[side].functions[id];
                    (
                        self.sides[side].defines(name),
                        it.signature.markers.convention(),
                        it.symbol.align,
                    )
                });
                old == new
            }
            (llvm::Global::Variable(old), llvm::Global::Variable(new)) => {
                let [(old, ours), (new, theirs)] = [(0, old), (1, new)].map(|(side, id)| {
                    let llvm::Variable { symbol, ty, constant, initializer, .. } =
                        &modules[side].variables[id];
                    let is_weak = symbol.linkage == Linkage::Weak;
                    let traits = [
                        *constant,
                        is_weak,
                        is_replaceable(modules[side], symbol),
                        symbol.thread_local,
                    ];
                    (
                        (self.layout.size(ty), symbol.align, traits, initializer.is_some()),
                        initializer.as_ref(),
                    )
                });
                old == new && ours.zip(theirs).is_none_or(|it| are_alike(modules, it.into()))
            }
            _ => false,
        };
        is_alike.then_some(()).ok_or_else(|| format!("the two modules differ on @{name}").into())
    }
}
