//! Keeps only some lanes of every vector of one length. Data keeps its types.

use super::Reproducer;
use lockstep_driver::bodies::body_mut;
use lockstep_ir::Bits;
use lockstep_ir::llvm::{Constant, Inst, InstKind, Signature, Type, Value};
use lockstep_ir::vector::VectorOp;
use std::sync::Arc;

/// Of `from` lanes, `count` stay, starting at `first`.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub from: u32,
    pub first: u32,
    pub count: u32,
}

impl Window {
    pub fn apply(self, reproducer: &mut Reproducer) {
        for function in reproducer.module.functions.values_mut() {
            for run in
                reproducer.runs.iter_mut().filter(|run| run.function == *function.symbol.name)
            {
                let inputs = run.arguments.iter_mut().zip(&function.signature.params);
                for (bits, _) in inputs.filter(|(_, param)| self.covers(&param.ty)) {
                    let width = bits.width() / self.from;
                    *bits = bits.extract(self.first * width, self.count * width);
                }
            }
            let signature = function.signature.clone();
            self.signature(&mut function.signature);
            let Some(body) = body_mut(function) else { continue };
            let first_type = |inst: &Inst| Some(body.type_of(&signature, inst.operands.first()?));
            let takes: Vec<bool> = body
                .insts
                .values()
                .map(|inst| first_type(inst).is_some_and(|ty| self.covers(&ty)))
                .collect();
            body.insts.values_mut().zip(takes).for_each(|(inst, takes)| self.inst(inst, takes));
        }
    }

    fn covers(self, ty: &Type) -> bool {
        ty.lanes() == Some(self.from)
    }

    fn ty(self, ty: &mut Type) {
        match ty {
            Type::Vector(lanes, _) if *lanes == self.from => *lanes = self.count,
            Type::Struct(structure) => {
                Arc::make_mut(structure).fields.iter_mut().for_each(|it| self.ty(it))
            }
            _ => {}
        }
    }

    fn signature(self, signature: &mut Signature) {
        let params = signature.params.iter_mut().chain([&mut signature.result]);
        params.filter(|param| !param.ty.is_aggregate()).for_each(|param| self.ty(&mut param.ty));
    }

    fn kept<T: Clone>(self, lanes: &[T]) -> Arc<[T]> {
        lanes[self.first as usize..][..self.count as usize].into()
    }

    /// A lane that goes is replaced by one that stays.
    fn renumbered(self, lane: u32) -> u32 {
        lane / self.from * self.count + (lane % self.from).abs_diff(self.first) % self.count
    }

    fn inst(self, inst: &mut Inst, takes_vector: bool) {
        match (&mut inst.kind, inst.operands.last_mut()) {
            (InstKind::Call(signature), _) => self.signature(Arc::make_mut(signature)),
            (InstKind::Shuffle(mask), _) => {
                if self.covers(&inst.ty) {
                    *mask = self.kept(mask);
                }
                if takes_vector {
                    *mask =
                        mask.iter().map(|lane| lane.map(|lane| self.renumbered(lane))).collect();
                }
            }
            (
                InstKind::Vector(VectorOp::Extract | VectorOp::Insert),
                Some(Value::Constant(Constant::Int(index))),
            ) if takes_vector && index.saturating_u32() < self.from => {
                *index = Bits::new(index.width(), self.renumbered(index.saturating_u32()).into());
            }
            _ => {}
        }
        self.ty(&mut inst.ty);
        for operand in &mut inst.operands {
            match operand {
                Value::Constant(Constant::Aggregate(ty, lanes)) if self.covers(ty) => {
                    *lanes = self.kept(lanes);
                    self.ty(ty);
                }
                Value::Constant(
                    Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty),
                ) => self.ty(ty),
                _ => {}
            }
        }
    }
}
