//! Makes one integer type narrower throughout the code. Data keeps its types.

use super::{Reproducer, tidy};
use lockstep_driver::bodies::{body_mut, listed};
use lockstep_ir::llvm::{Body, Constant, Inst, InstKind, Signature, StructType, Type, Value};
use lockstep_ir::{Bits, Flags, Op};
use std::cmp::Ordering;
use std::sync::Arc;

#[derive(Clone, Copy)]
struct Narrowing {
    from: u32,
    to: u32,
}

pub fn narrow(reproducer: &mut Reproducer, from: u32, to: u32) {
    let narrowing = Narrowing { from, to };
    for function in reproducer.module.functions.values_mut() {
        for run in reproducer.runs.iter_mut().filter(|run| run.function == *function.symbol.name) {
            let inputs = run.arguments.iter_mut().zip(&function.signature.params);
            inputs.filter(|(_, it)| it.ty == Type::Int(from)).for_each(|it| narrowing.number(it.0));
        }
        narrowing.signature(&mut function.signature);
        let signature = function.signature.clone();
        if let Some(body) = body_mut(function) {
            body.insts.values_mut().for_each(|inst| narrowing.inst(inst));
            repair_casts(body, &signature);
        }
    }
}

impl Narrowing {
    /// A number that means something for its width, such as a limit, keeps that meaning.
    fn number(self, bits: &mut Bits) {
        const LANDMARKS: [fn(u32) -> Bits; 4] = [
            Bits::signed_min,
            Bits::signed_max,
            |width| Bits::new(width, width.into()),
            |width| Bits::new(width, (width - 1).into()),
        ];
        if bits.width() == self.from {
            let landmark = LANDMARKS.iter().find(|at| at(self.from) == *bits);
            *bits = landmark.map_or(bits.resize(self.to), |at| at(self.to));
        }
    }

    /// Of aggregates, only the result of an operation with an overflow flag changes.
    fn ty(self, ty: &mut Type) {
        match ty {
            Type::Int(width) if *width == self.from => *width = self.to,
            Type::Struct(pair) if pair.fields == [Type::Int(self.from), Type::BOOL] => {
                let StructType { fields, .. } = Arc::make_mut(pair);
                fields[0] = Type::Int(self.to);
            }
            _ => {}
        }
    }

    fn signature(self, signature: &mut Signature) {
        for param in signature.params.iter_mut().chain([&mut signature.result]) {
            param.attributes.ranges.clear();
            if param.ty.int_width().is_some() {
                self.ty(&mut param.ty);
            }
        }
    }

    fn inst(self, inst: &mut Inst) {
        inst.promises = None;
        self.ty(&mut inst.ty);
        match &mut inst.kind {
            InstKind::Call(signature) => self.signature(Arc::make_mut(signature)),
            InstKind::Switch { cases, .. } => {
                cases.iter_mut().for_each(|it| self.number(&mut it.0))
            }
            _ => {}
        }
        for operand in &mut inst.operands {
            match operand {
                Value::Constant(Constant::Int(bits)) => self.number(bits),
                Value::Constant(Constant::Undef(ty) | Constant::Poison(ty)) => self.ty(ty),
                _ => {}
            }
        }
    }
}

/// A cast may now go the other way, or nowhere.
fn repair_casts(body: &mut Body, signature: &Signature) {
    let is_cast = |inst: &Inst| matches!(inst.kind, InstKind::Op(Op::Trunc | Op::ZExt | Op::SExt));
    let casts: Vec<_> = listed(body).filter(|it| is_cast(it.1)).map(|it| it.0).collect();
    let mut needless = tidy::Substitution::default();
    for id in casts {
        let source = body.type_of(signature, &body.insts[id].operands[0]).int_width();
        let inst = &mut body.insts[id];
        match (source.cmp(&inst.ty.int_width()), inst.kind == InstKind::Op(Op::Trunc)) {
            (Ordering::Equal, _) => _ = needless.insert(id, inst.operands[0].clone()),
            (Ordering::Less, true) => {
                (inst.kind, inst.flags) = (InstKind::Op(Op::ZExt), Flags::empty())
            }
            (Ordering::Greater, false) => {
                (inst.kind, inst.flags) = (InstKind::Op(Op::Trunc), Flags::empty());
            }
            _ => {}
        }
    }
    tidy::substitute(body, needless);
}
