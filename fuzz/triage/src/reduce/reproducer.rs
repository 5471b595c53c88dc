//! What is reduced, and the order that says which of two is smaller.

use super::numbers::{Scalars, digits, scalars_of};
use lockstep_driver::bodies::{body_of, listed};
use lockstep_ir::llvm::{
    Attributes, Body, Constant, FuncId, Inst, InstKind, Linkage, Module, RunLine, Type, Value,
};
use std::fmt;

/// A module with the calls that show what is wrong with it. Its text is a file of IR.
#[derive(Clone, Debug)]
pub struct Reproducer {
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

impl Reproducer {
    pub(crate) fn instruction_count(&self) -> usize {
        self.module.functions.values().filter_map(body_of).map(Body::instruction_count).sum()
    }

    pub(super) fn bodies(&self) -> impl Iterator<Item = (FuncId, &Body)> {
        self.module.functions.iter().filter_map(|(id, function)| Some((id, body_of(function)?)))
    }

    /// The type of each argument of a run, and its lanes. Any other value is in one piece.
    pub(super) fn inputs<'a>(
        &'a self,
        run: &'a RunLine,
    ) -> impl Iterator<Item = (&'a Type, Scalars)> {
        let function = self.module.function_named(&run.function).expect("it is defined");
        self.module.functions[function].signature.params.iter().zip(&run.arguments).map(
            |(param, bits)| {
                let lanes = param.ty.lanes().unwrap_or(1);
                let width = bits.width() / lanes;
                (&param.ty, (0..lanes).map(|lane| bits.extract(lane * width, width)).collect())
            },
        )
    }

    pub(super) fn size(&self) -> Size {
        let mut size = Size { parts: self.runs.len(), ..Size::default() };
        size.parts += self.module.aliases.len()
            + self.module.constructors.len()
            + self.module.destructors.len();
        for (ty, scalars) in self.runs.iter().flat_map(|run| self.inputs(run)) {
            size.add_digits(ty, &scalars);
        }
        for variable in self.module.variables.values() {
            let is_plain =
                variable.initializer.as_ref().is_none_or(|it| *it == Constant::zero(&it.ty()));
            size.parts += 2 - usize::from(is_plain);
            size.promises += usize::from(variable.symbol.thread_local);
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
        let bits = match ty.lane() {
            Type::Int(width) => (*width).into(),
            Type::Float(kind) => kind.width().into(),
            _ => ty.leaf_count().saturating_mul(64),
        };
        self.bits = self.bits.saturating_add(bits.saturating_mul(ty.lanes().unwrap_or(1).into()));
    }

    fn add_digits(&mut self, ty: &Type, scalars: &Scalars) {
        self.digits += scalars.iter().map(|bits| digits(ty.lane(), bits)).sum::<u64>();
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
            self.parts += match operand {
                Value::Constant(constant) if let Some(scalars) = scalars_of(constant) => {
                    self.add_digits(&constant.ty(), &scalars);
                    2
                }
                Value::Constant(Constant::Zero(_)) => 2,
                Value::Constant(_) => 3,
                _ => 1,
            };
        }
    }
}

impl fmt::Display for Reproducer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.runs.iter().try_for_each(|run| writeln!(f, "{run}"))?;
        write!(f, "{}{}", if self.runs.is_empty() { "" } else { "\n" }, self.module)
    }
}
