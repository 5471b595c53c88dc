//! Calls and the function's entry, with what the calling convention must know of each value.

use super::values::clamp_align;
use super::{Leaves, Outcome, Translator};
use crate::editor::{Build, Regs};
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{self, Constant, Param, Signature, Value};
use lockstep_ir::mir::{InstData, Opcode, Operand, Operands, Passing};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Argument { variadic: bool },
    Result,
}

impl Translator<'_> {
    fn can_pass(&self, signature: &Signature) -> Outcome<()> {
        if signature.params.iter().any(|it| it.attributes.sret.is_some() && it.attributes.inreg) {
            return Err(Unsupported::new("sret with inreg"));
        }
        // MIR would take a `bfloat` for a `half`, which a convention may pass otherwise.
        let mut passed = signature.params.iter().chain([&signature.result]).map(|it| &it.ty);
        let has_some = |ty: &llvm::Type| match ty.is_aggregate() {
            true => self.layout.leaves(ty).iter().any(|it| it.1.is_bfloat()),
            false => ty.is_bfloat(),
        };
        if passed.any(has_some) {
            return Err(Unsupported::new("arguments and results of type bfloat"));
        }
        Ok(())
    }

    pub(super) fn entry(&mut self) -> Outcome<()> {
        let signature = &self.source.signature;
        self.can_pass(signature)?;
        self.arguments = signature.params.iter().map(|param| self.fresh(&param.ty)).collect();
        let arguments: Regs = self.arguments.iter().flatten().copied().collect();
        let entry = InstData::new(Opcode::Entry, &arguments, self.argument_places(signature));
        self.at.put(entry);
        Ok(())
    }

    pub(super) fn call(&mut self, signature: &Signature, values: &[Value]) -> Outcome<Leaves> {
        self.can_pass(signature)?;
        let callee = match &values[0] {
            Value::Constant(Constant::Global(global)) => self.symbol(*global)?,
            other => self.scalar(other)?.into(),
        };
        if signature.returns_twice {
            if self.source.has_landing_pad() {
                return Err(Unsupported::new("calls that return twice beside landing pads"));
            }
            let Operand::Symbol(symbol) = &callee else {
                return Err(Unsupported::new("indirect calls that return twice"));
            };
            if !self.at.function.returns_twice.contains(&symbol.name) {
                self.at.function.returns_twice.push(symbol.name.clone());
            }
        }
        let mut data = InstData::new(Opcode::Call, &[], []);
        data.operands = Operands::with_capacity(2 * values.len());
        data.operands.push(callee);
        for value in &values[1..] {
            self.value(value)?.iter().for_each(|&leaf| data.operands.push(leaf.into()));
        }
        let places = self.argument_places(signature).chain(self.result_places(signature));
        places.for_each(|place| data.operands.push(place));
        let results = self.fresh(&signature.result.ty);
        data.defs = results[..].into();
        self.at.put(data);
        Ok(results)
    }

    fn argument_places(&self, signature: &Signature) -> impl Iterator<Item = Operand> {
        let variadic = signature.fixed.is_some();
        signature
            .params
            .iter()
            .flat_map(move |param| self.places(param, Role::Argument { variadic }))
    }

    pub(super) fn result_places(&self, signature: &Signature) -> SmallVec<[Operand; 2]> {
        self.places(&signature.result, Role::Result)
    }

    /// How each leaf of a parameter or result is passed.
    fn places(&self, param: &Param, role: Role) -> SmallVec<[Operand; 2]> {
        let attributes = &param.attributes;
        let mut plain = Passing {
            extension: attributes.extension,
            sret: attributes.sret.is_some(),
            inreg: attributes.inreg,
            variadic: role == Role::Argument { variadic: true },
            ..Passing::default()
        };
        if let Some(object) = &attributes.byval {
            plain.byval = Some(self.layout.size(object).min(1 << 30) as u32);
            plain.align =
                clamp_align(attributes.align.unwrap_or_else(|| self.layout.align(object)));
        }
        if !param.ty.is_aggregate() {
            let mut places = SmallVec::new();
            if !matches!(param.ty, llvm::Type::Void) {
                places.push(Operand::Passing(plain.into()));
            }
            return places;
        }
        let leaves = self.layout.leaves(&param.ty);
        let address = llvm::Type::Int(self.layout.pointer_width);
        let kind = |index: usize| match leaves[index].1 {
            llvm::Type::Ptr => &address,
            other => other,
        };
        let is_block = matches!(param.ty, llvm::Type::Array(..))
            && (1..leaves.len()).all(|index| kind(index) == kind(0));
        let block = if is_block { leaves.len() as u32 } else { 0 };
        // An argument is passed member by member, so even a packed one is aligned as its first.
        let aligned = match (role, leaves.first()) {
            (Role::Argument { .. }, Some(&(_, first))) => first,
            _ => &param.ty,
        };
        let align = attributes.stack_align.unwrap_or_else(|| self.layout.align(aligned));
        let first = Passing { block, align: clamp_align(align), ..plain };
        let place = |(index, &(offset, _)): (usize, &(u64, _))| Passing {
            offset: offset as u32,
            ..if index == 0 { first } else { plain }
        };
        leaves.iter().enumerate().map(place).map(Box::new).map(Operand::Passing).collect()
    }
}
