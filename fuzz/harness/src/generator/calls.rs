//! Calls: to functions that the module only declares, and to ones generated on the spot.

use super::builder::{Builder, Frame};
use lockstep_ir::Op;
use lockstep_ir::llvm::{
    Constant, FuncId, Function, Global, InstKind, Linkage, Param, Signature, Symbol, Type, Value,
};
use std::sync::Arc;

/// Deeper calls go to declared functions.
const MAX_DEPTH: u32 = 3;

fn address(function: FuncId) -> Constant {
    Constant::Global(Global::Function(function))
}

impl Builder<'_> {
    fn passed_type(&mut self) -> Param {
        let ty = match self.dice.below(12) {
            0 => self.aggregate_type(1),
            1..6 => Type::Int(self.width()),
            _ => Type::Int(self.dice.width()),
        };
        self.passed(ty)
    }

    fn declare(&mut self, signature: Signature) -> FuncId {
        let symbol =
            Symbol::new(&format!("outside{}", self.module.functions.len()), Linkage::External);
        self.module.functions.push(Function {
            symbol,
            signature,
            body: None,
            unmodelled: Vec::new(),
        })
    }

    pub fn call_undefined(&mut self) {
        let count = self.dice.pick(&[0, 1, 1, 2, 2, 3, 5, 9, 12]);
        let params = (0..count).map(|_| self.passed_type()).collect();
        let result = if self.dice.percent(20) { Type::Void.into() } else { self.passed_type() };
        let fixed = self.dice.percent(8).then_some(count);
        let mut signature = Signature { returns_twice: false, result, params, fixed };
        let callee = self.declare(signature.clone());
        let mut target = self.callee(callee);
        if self.dice.percent(8) {
            let other = self.declare(signature.clone());
            let operands = [self.condition().value, target, Value::Constant(address(other))];
            target = self.emit(InstKind::Op(Op::Select), Type::Ptr, operands);
        }
        if fixed.is_some() {
            let extra = self.dice.between(0, 5);
            signature
                .params
                .extend((0..extra).map(|_| Param::from(Type::Int(self.dice.pick(&[32, 64])))));
        }
        self.call(target, signature);
    }

    /// Generates a function from the next records, and calls it.
    pub fn call_defined(&mut self) {
        if self.depth >= MAX_DEPTH {
            return self.call_undefined();
        }
        let inner = Frame::new(self.frame.repeats);
        let outer = std::mem::replace(&mut self.frame, inner);
        for _ in 0..self.dice.pick(&[0, 0, 2, 5, 9]) {
            let param = self.passed_type();
            let (ty, value) = (param.ty.clone(), self.add_parameter(param));
            self.define_members(&value, &ty);
        }
        let count = self.dice.between(1, 3);
        let linkage = self.dice.pick(&[Linkage::Internal, Linkage::External]);
        self.statements(count);
        let name = format!("inner{}", self.module.functions.len());
        let callee = self.finish_function(&name, linkage, outer);
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            let target = self.callee(callee);
            self.call(target, self.module.functions[callee].signature.clone());
        }
    }

    fn callee(&mut self, function: FuncId) -> Value {
        if self.dice.percent(15) {
            self.through_memory(address(function))
        } else {
            Value::Constant(address(function))
        }
    }

    fn call(&mut self, callee: Value, signature: Signature) {
        let mut operands = vec![callee];
        for Param { ty, attributes } in &signature.params {
            operands.push(match ty {
                Type::Int(width) => self.exact_or_constant(*width).value,
                Type::Ptr => {
                    let align = attributes.align.unwrap_or(1) as u32;
                    self.aligned_pointer(attributes.dereferenceable as u32, align)
                }
                _ => self.build_aggregate(ty),
            });
        }
        let ty = signature.result.ty.clone();
        let result = self.emit(InstKind::Call(Arc::new(signature)), ty.clone(), operands);
        self.define_members(&result, &ty);
    }
}
