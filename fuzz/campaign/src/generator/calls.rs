//! Calls: to functions that the module only declares, and to ones generated on the spot.

use super::Features;
use super::builder::{Builder, Frame};
use super::pointers::by_value;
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
        let width = if self.dice.percent(45) { self.width() } else { self.dice.width() };
        let ty =
            if self.dice.percent(9) { self.aggregate_type(1) } else { self.passable_type(width) };
        self.passed(ty)
    }

    fn parameter(&mut self) -> Param {
        if self.mix.habits.contains(Features::BYVAL) && self.dice.percent(25) {
            return by_value(
                self.dice.pick(&[1, 3, 4, 6, 8, 12, 17, 40]),
                self.dice.pick(&[1, 2, 4, 8]),
            );
        }
        self.passed_type()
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
        let params = (0..count).map(|_| self.parameter()).collect();
        let result = if self.dice.percent(20) { Type::Void.into() } else { self.passed_type() };
        let fixed = self.dice.percent(8).then_some(count);
        let mut signature = Signature::new(result, params, fixed);
        let callee = self.declare(signature.clone());
        let mut target = self.callee(callee);
        if self.dice.percent(8) {
            let other = self.declare(signature.clone());
            let operands = [self.condition().value, target, Value::Constant(address(other))];
            target = self.emit(InstKind::Op(Op::Select), Type::Ptr, operands);
        }
        if fixed.is_some() {
            signature.params.extend(self.promoted_types(5).into_iter().map(Param::from));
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
            let param = self.parameter();
            if param.attributes.byval.is_some() {
                self.receive_copy(param);
                continue;
            }
            let (ty, value) = (param.ty.clone(), self.add_parameter(param));
            self.define_members(&value, &ty);
        }
        let is_variadic =
            self.mix.habits.contains(Features::VARIADIC_DEFINITIONS) && self.dice.percent(60);
        let extra = is_variadic.then(|| self.promoted_types(12));
        extra.iter().for_each(|types| self.read_variadic(types));
        let count = self.dice.between(1, 3);
        let linkage = self.dice.pick(&[Linkage::Internal, Linkage::External]);
        self.statements(count);
        let name = format!("inner{}", self.module.functions.len());
        let callee = self.finish_function(&name, linkage, outer);
        let convention = self.convention().filter(|_| !is_variadic);
        let own = &mut self.module.functions[callee].signature;
        convention.into_iter().for_each(|it| own.markers.insert(it));
        own.fixed = is_variadic.then_some(own.params.len());
        let mut signature = own.clone();
        signature.params.extend(extra.into_iter().flatten().map(Param::from));
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            let target = self.callee(callee);
            self.call(target, signature.clone());
        }
    }

    fn callee(&mut self, function: FuncId) -> Value {
        if self.dice.percent(15) {
            self.through_memory(address(function))
        } else {
            Value::Constant(address(function))
        }
    }

    fn call(&mut self, callee: Value, mut signature: Signature) {
        let mut operands = vec![callee];
        for Param { ty, attributes } in &signature.params {
            operands.push(match ty {
                Type::Ptr => {
                    let (size, align) = self.extent(attributes);
                    self.aligned_pointer(size, align)
                }
                _ if ty.is_aggregate() => self.build_aggregate(ty),
                _ => self.exact_datum_or_constant(ty).value,
            });
        }
        self.forward(&mut signature, &mut operands);
        let ty = signature.result.ty.clone();
        let result = self.emit(InstKind::Call(Arc::new(signature)), ty.clone(), operands);
        self.end_call();
        self.define_members(&result, &ty);
    }
}
