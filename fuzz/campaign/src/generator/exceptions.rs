//! Calls that may unwind, and the landing pads that catch what they throw or clean up after it.

use super::builder::{Builder, Int};
use super::control::Join;
use lockstep_ir::llvm::{
    BlockId, Constant, Function, Global, InstKind, Linkage, Pad, Signature, Symbol, Type, Value,
    Variable,
};
use lockstep_ir::{Op, Predicate};
use std::sync::Arc;

pub(super) const PERSONALITY: &str = "__gxx_personality_v0";

/// Where calls unwind to, and what they bring to its phis.
pub(super) struct Landing {
    pad: Join,
    values: Vec<Int>,
}

impl Builder<'_> {
    /// Some calls that share a pad. It joins them again, unless it has only cleaned up.
    pub fn try_block(&mut self) {
        let count = self.dice.pick(&[1, 1, 2, 3, 6]);
        let carried = self.carried(count);
        let (pad, exit) =
            (self.new_join_with(&carried, Builder::landing_pad), self.new_join(&carried));
        let (live, pointers) = (self.frame.live.len(), self.frame.pointers.len());
        let outer = self.frame.landing.replace(Landing { pad, values: carried.clone() });
        let mut values = carried;
        for _ in 0..self.dice.pick(&[1, 1, 2, 3]) {
            if self.dice.percent(30) {
                self.call_defined()
            } else {
                self.call_undefined()
            }
            values = self.arm(&values);
            self.frame.landing.iter_mut().for_each(|it| it.values.clone_from(&values));
        }
        if let Some(summary) = self.summary(live, Some(values[0].width)) {
            values[0] = self.binary(Op::Xor, &values[0], &summary);
        }
        self.terminate(InstKind::Jump(exit.block), None, &[&exit], &values);
        self.frame.live.truncate(live);
        self.frame.pointers.truncate(pointers);
        let own = std::mem::replace(&mut self.frame.landing, outer);
        self.handle(&own.expect("it was set above").pad, &exit);
        self.enter(&exit);
    }

    /// Makes an `invoke` of the call that was just emitted, if a pad is waiting.
    pub fn end_call(&mut self) {
        let Some(landing) = self.frame.landing.take() else { return };
        let (block, next) = (self.frame.block, self.new_block());
        // What the phis need must come before the call.
        let call = self.frame.body.blocks[block].insts.pop();
        self.terminate(
            InstKind::Unwind([next, landing.pad.block]),
            None,
            &[&landing.pad],
            &landing.values,
        );
        let insts = &mut self.frame.body.blocks[block].insts;
        insts.splice(insts.len() - 1..insts.len() - 1, call);
        (self.frame.block, self.frame.landing) = (next, Some(landing));
    }

    fn exception_type(&mut self) -> Value {
        let name = format!("type{}", self.dice.below(4));
        let variables = &mut self.module.variables;
        let known = variables.iter().find(|it| *it.1.symbol.name == name).map(|it| it.0);
        let id = known.unwrap_or_else(|| {
            let symbol = Symbol::new(&name, Linkage::External);
            variables.push(Variable {
                symbol,
                ty: Type::Ptr,
                constant: true,
                initializer: None,
                unsupported: None,
            })
        });
        Value::Constant(Constant::Global(Global::Variable(id)))
    }

    fn landing_pad(&mut self) {
        let (mut pad, mut types) = (Pad::default(), Vec::new());
        for _ in 0..self.dice.pick(&[0, 1, 1, 2, 3]) {
            types.push(self.exception_type());
            pad.clauses.push(None);
        }
        match self.dice.below(10) {
            0 | 1 => {
                types.push(Value::Constant(Constant::Zero(Type::Ptr)));
                pad.clauses.push(None);
            }
            2 => {
                let count = self.dice.between(0, 2);
                types.extend((0..count).map(|_| self.exception_type()));
                pad.clauses.push(Some(count));
            }
            choice => pad.is_cleanup = types.is_empty() || choice < 6,
        }
        self.emit(InstKind::LandingPad(pad), Pad::ty(), types);
    }

    /// Each catch changes what is carried in its own way.
    fn handle(&mut self, join: &Join, exit: &Join) {
        let body = &self.frame.body;
        let (pad, inst) =
            body.pad(join.block).map(|it| (it.0.clone(), it.1.clone())).expect("it was made so");
        let landed = Value::Inst(body.blocks[join.block].insts[join.values.len()]);
        self.frame.block = join.block;
        let mut member = |index: u32, ty| {
            self.emit(InstKind::ExtractValue([index][..].into()), ty, [landed.clone()])
        };
        let (exception, selector) =
            (member(0, Type::Ptr), Int::exact(member(1, Type::Int(32)), 32));
        let mut values = self.arm(&join.values);
        if pad.is_cleanup {
            let is_caught = self.with_number(Op::ICmp(Predicate::Ne), &selector, 0u8);
            let blocks = [self.new_block(), self.new_block()];
            self.branch(&is_caught, blocks, &[], &[]);
            self.resume(blocks[1], exception, &values[0]);
            self.frame.block = blocks[0];
        }
        for ty in
            inst.operands.into_iter().take(pad.clauses.iter().filter(|it| it.is_none()).count())
        {
            let own = Int::exact(self.emit(InstKind::TypeId, Type::Int(32), [ty]), 32);
            let is_it = self.binary(Op::ICmp(Predicate::Eq), &selector, &own);
            let other = self.exact_or_constant(values[0].width);
            values[0] = self.select(&is_it, &other, &values[0]);
        }
        self.terminate(InstKind::Jump(exit.block), None, &[exit], &values);
    }

    /// Shows `value`, and lets the exception go on.
    fn resume(&mut self, block: BlockId, exception: Value, value: &Int) {
        self.frame.block = block;
        let slot = self.output_slot(value.width.div_ceil(8));
        self.store_to(&slot, value);
        let signature = Signature::new(Type::Void.into(), vec![Type::Ptr.into()], None);
        let callee = self.module.function_named(Pad::RESUME).unwrap_or_else(|| {
            let (symbol, signature) =
                (Symbol::new(Pad::RESUME, Linkage::External), signature.clone());
            self.module.functions.push(Function {
                symbol,
                signature,
                body: None,
                unmodelled: Vec::new(),
            })
        });
        let callee = Value::Constant(Constant::Global(Global::Function(callee)));
        self.emit(InstKind::Call(Arc::new(signature)), Type::Void, [callee, exception]);
        self.emit(InstKind::Unreachable, Type::Void, []);
    }
}
