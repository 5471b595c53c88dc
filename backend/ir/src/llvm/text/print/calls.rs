//! Calls, and the instructions that are written as calls of intrinsics.

use super::Printer;
use super::body::Locals;
use crate::llvm::text::keywords;
use crate::llvm::{FloatKind, Inst, InstKind, MemoryOp, Param, Signature, Type, Value};
use crate::{Bits, Flags, Op, Shape};
use std::fmt::{self, Write};

/// A type as the name of an intrinsic has it.
fn suffix(ty: &Type) -> String {
    match ty {
        Type::Float(FloatKind::BFloat) => "bf16".into(),
        Type::Float(kind) => format!("f{}", kind.width()),
        Type::Vector(lanes, lane) => format!("v{lanes}{}", suffix(lane)),
        _ => ty.to_string(),
    }
}

impl Printer<'_> {
    pub(super) fn call(
        &mut self,
        signature: &Signature,
        inst: &Inst,
        locals: &Locals,
    ) -> fmt::Result {
        // `tail` promises that the callee leaves our frame alone, which an edit may have broken.
        self.put_if(signature.markers.has("tail") && !locals.has_frame, "tail ")?;
        self.put_if(signature.markers.has("notail"), "notail ")?;
        self.transfer("call", signature, inst, locals)?;
        self.range_metadata(&signature.result.attributes, 2)
    }

    /// What a `call` and an `invoke` have in common.
    pub(super) fn transfer(
        &mut self,
        word: &str,
        signature: &Signature,
        inst: &Inst,
        locals: &Locals,
    ) -> fmt::Result {
        write!(self.out, "{word} ")?;
        self.convention(signature)?;
        self.result(&signature.result)?;
        if signature.fixed.is_some() {
            self.parameter_types(signature)?;
        }
        self.put(' ')?;
        self.list(inst.operands.first(), |this, callee| this.value(callee, locals))?;
        self.arguments(&signature.params, inst.operands.iter().skip(1), locals)?;
        self.put_if(signature.returns_twice, " returns_twice")?;
        self.attribute_markers(&signature.markers)
    }

    fn arguments<'v>(
        &mut self,
        params: &[Param],
        values: impl Iterator<Item = &'v Value>,
        locals: &Locals,
    ) -> fmt::Result {
        self.put('(')?;
        self.list(params.iter().zip(values), |this, (param, value)| {
            this.param(param)?;
            this.put(' ')?;
            this.value(value, locals)
        })?;
        self.put(')')
    }

    /// `last` is a constant that some intrinsics take after the operands or in place of an
    /// immediate, and `aligns` are the alignments of the first arguments.
    fn intrinsic(
        &mut self,
        name: &str,
        inst: &Inst,
        last: Option<Bits>,
        aligns: &[u64],
        locals: &Locals,
    ) -> fmt::Result {
        let has_immediate = matches!(inst.kind, InstKind::Op(op) if op.shape().has_immediate());
        let count = inst.operands.len().saturating_sub(has_immediate.into());
        let last = last.map(Value::int);
        let values = inst.operands[..count].iter().chain(&last);
        let mut params: Vec<Param> = values.clone().map(|v| locals.type_of(v).into()).collect();
        let types = params.iter().map(|param| param.ty.to_string()).collect::<Vec<_>>().join(", ");
        self.intrinsics.insert(format!("declare {} @llvm.{name}({types})\n", inst.ty));
        for (param, &align) in params.iter_mut().zip(aligns) {
            param.attributes.align = Some(align).filter(|&align| align > 1);
        }
        let attributes = inst.promises.as_deref().cloned().unwrap_or_default();
        let result = Param { ty: inst.ty.clone(), attributes };
        self.put("call ")?;
        (inst.flags & Flags::FAST_MATH)
            .keywords()
            .try_for_each(|word| write!(self.out, "{word} "))?;
        self.result(&result)?;
        write!(self.out, " @llvm.{name}")?;
        self.arguments(&params, values, locals)?;
        self.range_metadata(&result.attributes, 2)
    }

    pub(super) fn marker(&mut self, name: &str, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.intrinsic(name, inst, None, &[], locals)
    }

    pub(super) fn operation_call(
        &mut self,
        stem: &str,
        op: Op,
        inst: &Inst,
        locals: &Locals,
    ) -> fmt::Result {
        let operand = inst.operands.first().map_or(Type::Void, |first| locals.type_of(first));
        let name = match op.shape() {
            Shape::Compare | Shape::FloatToInt => {
                format!("{stem}.{}.{}", suffix(&inst.ty), suffix(&operand))
            }
            _ => format!("{stem}.{}", suffix(&operand)),
        };
        let last = match keywords::with_poison_argument(op) {
            Some(strict) => Some(Bits::from_bool(strict == (op, inst.flags))),
            None if op == Op::IsFpClass => inst.immediate().map(|classes| classes.resize(32)),
            None => None,
        };
        self.intrinsic(&name, inst, last, &[], locals)
    }

    pub(super) fn reduction(&mut self, op: Op, inst: &Inst, locals: &Locals) -> fmt::Result {
        let vector = inst.operands.last().map_or(Type::Void, |last| locals.type_of(last));
        let stem = keywords::reduction_name(op).unwrap_or(op.name());
        self.marker(&format!("vector.reduce.{stem}.{}", suffix(&vector)), inst, locals)
    }

    pub(super) fn memory(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        let InstKind::Memory { op, destination_align, source_align, volatile, inline } = inst.kind
        else {
            return Ok(());
        };
        let length = inst.operands.last().map_or(Type::Void, |length| locals.type_of(length));
        let pointers = if op == MemoryOp::Set { 1 } else { 2 };
        let inline = if inline { ".inline" } else { "" };
        let name = format!("{}{inline}{}.{length}", op.routine(), ".p0".repeat(pointers));
        let aligns = &[destination_align, source_align][..pointers];
        self.intrinsic(&name, inst, Some(Bits::from_bool(volatile)), aligns, locals)
    }
}
