//! What is reduced, and the order that says which of two is smaller.

use lockstep_ir::Bits;
use lockstep_ir::llvm::{
    Attributes, Body, Constant, FuncId, Function, Inst, InstId, InstKind, Linkage, Module, RunLine,
    Type, Value,
};
use std::fmt;

/// A module with the calls that show what is wrong with it. Its text is a file of IR.
#[derive(Clone, Debug)]
pub struct Specimen {
    pub module: Module,
    pub runs: Vec<RunLine>,
}

/// Compared field by field, from the first.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    instructions: usize,
    /// Symbols, initializers, runs, blocks, edges and operands. A constant counts for more than a
    /// parameter: those that stay are the ones that matter, and the case cannot be folded away.
    parts: usize,
    parameters: usize,
    bits: u64,
    /// Flags and attributes.
    promises: usize,
    digits: u64,
}

pub(crate) fn body_of(function: &Function) -> Option<&Body> {
    function.body.as_ref()?.as_ref().ok()
}

pub(crate) fn body_mut(function: &mut Function) -> Option<&mut Body> {
    function.body.as_mut()?.as_mut().ok()
}

/// The instructions that are part of the function, in the order of its text.
pub(crate) fn listed(body: &Body) -> impl Iterator<Item = (InstId, &Inst)> {
    body.blocks.values().flat_map(|block| &block.insts).map(|&id| (id, &body.insts[id]))
}

pub(super) fn zero(ty: &Type) -> Constant {
    ty.int_width().map_or(Constant::Zero(ty.clone()), |width| Constant::Int(Bits::zero(width)))
}

/// Small numbers of either sign are simple, and so are those with few ones.
fn digits(bits: &Bits) -> u64 {
    let unsigned = bits.active_bits() + bits.count_ones();
    unsigned.min(3 + 2 * (!bits).active_bits()).into()
}

impl Specimen {
    pub fn instruction_count(&self) -> usize {
        self.module.functions.values().filter_map(body_of).map(Body::instruction_count).sum()
    }

    pub(super) fn bodies(&self) -> impl Iterator<Item = (FuncId, &Body)> {
        self.module.functions.iter().filter_map(|(id, function)| Some((id, body_of(function)?)))
    }

    pub(super) fn size(&self) -> Size {
        let mut size = Size { parts: self.runs.len(), ..Size::default() };
        size.digits = self.runs.iter().flat_map(|run| &run.arguments).map(digits).sum();
        for variable in self.module.variables.values() {
            let is_plain = variable.initializer.as_ref().is_none_or(|it| *it == zero(&it.ty()));
            size.parts += 2 - usize::from(is_plain);
        }
        for function in self.module.functions.values() {
            let signature = &function.signature;
            size.parts += 1;
            size.parameters += signature.params.len();
            size.promises += usize::from(function.symbol.linkage != Linkage::External);
            for param in signature.params.iter().chain([&signature.result]) {
                size.add_type(&param.ty);
                size.promises += usize::from(param.attributes != Attributes::default());
            }
        }
        for (_, body) in self.bodies() {
            size.parts += body.blocks.len();
            listed(body).for_each(|(_, inst)| size.add_inst(inst));
        }
        size
    }
}

impl Size {
    fn add_type(&mut self, ty: &Type) {
        let bits = ty.int_width().map_or(ty.leaf_count().saturating_mul(64), u64::from);
        self.bits = self.bits.saturating_add(bits);
    }

    fn add_inst(&mut self, inst: &Inst) {
        self.instructions += 1;
        self.parts += inst.kind.successors().len();
        self.add_type(&inst.ty);
        self.promises += inst.flags.iter().count() + usize::from(inst.promises.is_some());
        if let InstKind::Load(access) | InstKind::Store(access) = inst.kind {
            self.promises += usize::from(access.volatile);
        }
        for operand in &inst.operands {
            self.digits += operand.as_int().map_or(0, digits);
            self.parts += match operand {
                Value::Constant(Constant::Int(_) | Constant::Zero(_)) => 2,
                Value::Constant(_) => 3,
                _ => 1,
            };
        }
    }
}

impl fmt::Display for Specimen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.runs.iter().try_for_each(|run| writeln!(f, "{run}"))?;
        write!(f, "{}{}", if self.runs.is_empty() { "" } else { "\n" }, self.module)
    }
}
