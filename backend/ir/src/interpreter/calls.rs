//! Frames, calls and returns.

use super::execute::{Execution, Next};
use super::memory::{Kind, Placement};
use super::plan::{MAX_SLOTS, Plan};
use super::scalar::{Scalar, Scalars};
use super::variadic::{Variadics, by_scalar};
use super::{Ending, Result, SetAside};
use crate::llvm::{BlockId, Extension, FuncId, Global, InstId, InstKind, Param, Signature, Value};
use std::rc::Rc;
use std::sync::Arc;

const MAX_DEPTH: usize = 16_384;

pub struct Frame<'m> {
    pub plan: Rc<Plan<'m>>,
    pub block: BlockId,
    pub position: usize,
    /// Where its values start.
    pub base: usize,
    /// Whether it or a caller makes promises about memory that a stand-in could break.
    pub limits_memory: bool,
    pub variadics: Option<Rc<Variadics>>,
    // What its return cuts the run's allocas and `noalias` scopes back to.
    pub allocas: usize,
    scopes: usize,
}

impl<'m> Frame<'m> {
    pub fn outermost(plan: Rc<Plan<'m>>) -> Frame<'m> {
        let (block, limits_memory) = (plan.body.entry(), plan.limits_memory);
        Frame {
            plan,
            block,
            position: 0,
            base: 0,
            limits_memory,
            allocas: 0,
            variadics: None,
            scopes: 0,
        }
    }

    #[inline]
    pub fn current(&self) -> InstId {
        self.plan.body.blocks[self.block].insts[self.position]
    }
}

impl<'m> Execution<'_, 'm, '_> {
    /// Gives the new current frame its values, from a call with the signature `call`.
    pub fn start_frame(&mut self, call: &Signature, mut arguments: Scalars) -> Result<()> {
        let plan = self.frame.plan.clone();
        let params = &plan.function.signature.params;
        let object = self.memory.object_of(Global::Function(plan.id));
        if self.memory.objects[object].placement == Placement::Missing {
            let name = &plan.function.symbol.name;
            return Err(SetAside::Unsupported(format!("@{name} has no machine code")));
        }
        if !self.entered.contains(&plan.id) {
            self.entered.push(plan.id);
        }
        self.receive_in_memory(call, &mut arguments)?;
        self.keep_promises(&mut arguments, params)?;
        for (index, _) in (0..).zip(params).filter(|(_, param)| param.attributes.noalias) {
            for pointer in &mut arguments[plan.argument_slots(index)] {
                pointer.origin = self.memory.origin_of(pointer);
                if let Some(object) = pointer.origin.object() {
                    pointer.origin.scope = self.memory.scopes.open(object, pointer.origin.scope)?;
                }
            }
        }
        let end = self.frame.base + plan.frame_size();
        if end > MAX_SLOTS {
            return Err(SetAside::Limit("values"));
        }
        self.spend(plan.frame_size() as u64 / 32)?;
        self.values.extend(arguments);
        self.values.resize(end, Scalar::poison(1));
        Ok(())
    }

    fn keep_promises(&mut self, leaves: &mut [Scalar], params: &[Param]) -> Result<()> {
        let mut pairs = leaves.iter_mut().zip(by_scalar(params));
        pairs.try_for_each(|(leaf, param)| self.memory.keep_promises(leaf, &param.attributes))
    }

    pub fn call(
        &mut self,
        id: InstId,
        signature: &Arc<Signature>,
        operands: &[Value],
    ) -> Result<Next> {
        if signature.returns_twice {
            return Err(SetAside::Unsupported("a call that may return twice".into()));
        }
        let (callee, mut arguments) = (self.scalar(&operands[0])?, self.leaves(&operands[1..])?);
        self.keep_promises(&mut arguments, &signature.params)?;
        let Some(function) = self.function_at(&callee)? else {
            return self.stand_in(id, &callee, None, signature, arguments);
        };
        let declared = &self.memory.module.functions[function];
        if declared.body.is_some() {
            return self.enter(function, signature, arguments);
        }
        match self.routine(&declared.symbol.name, signature, &arguments)? {
            Some(result) => Ok(Next::Value(result)),
            None => self.stand_in(id, &callee, Some(declared), signature, arguments),
        }
    }

    /// `None` for a pointer that came from the input, which stands for a function of its own.
    fn function_at(&self, callee: &Scalar) -> Result<Option<FuncId>> {
        if let Some(index) = self.memory.origin_of(callee).object() {
            let object = &self.memory.objects[index];
            match object.kind {
                Kind::Function(id) if callee.bits == self.memory.pointer_to(index).bits => {
                    return Ok(Some(id));
                }
                Kind::Buffer(_)
                    if callee.is_aligned(4)
                        && object.offset_of(callee.bits.word(0), 4).is_some() =>
                {
                    return Ok(None);
                }
                _ => {}
            }
        } else {
            callee.require("a callee", "a call to poison")?;
        }
        Err(SetAside::Undefined("a call to something that is not a function"))
    }

    fn enter(
        &mut self,
        function: FuncId,
        signature: &Signature,
        arguments: Scalars,
    ) -> Result<Next> {
        let mut frame = Frame {
            base: self.values.len(),
            allocas: self.allocas.len(),
            scopes: self.memory.scopes.depth(),
            ..Frame::outermost(self.plans.get(function)?)
        };
        frame.limits_memory |= self.frame.limits_memory;
        if !is_compatible(signature, &frame.plan.function.signature) {
            return Err(SetAside::Undefined("a call that does not match its callee's signature"));
        }
        if self.callers.len() == MAX_DEPTH {
            return Err(SetAside::Limit("the depth of calls"));
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.start_frame(signature, arguments)?;
        Ok(Next::Moved)
    }

    pub fn leave(&mut self, operands: &[Value]) -> Result<Next> {
        let mut result = self.leaves(operands)?;
        let function = self.frame.plan.function;
        self.keep_promises(&mut result, std::slice::from_ref(&function.signature.result))?;
        self.observe(&[]);
        if self.pop_frame() {
            self.returned(result)
        } else {
            Ok(Next::End(Ending::Returned(result.into_vec())))
        }
    }

    /// Goes back to the caller, if there is one.
    pub fn pop_frame(&mut self) -> bool {
        let Some(caller) = self.callers.pop() else { return false };
        let frame = std::mem::replace(&mut self.frame, caller);
        self.free_allocas(frame.allocas);
        self.memory.scopes.close_to(frame.scopes);
        self.values.truncate(frame.base);
        true
    }

    /// Completes the current instruction, a call.
    pub fn returned(&mut self, mut result: Scalars) -> Result<Next> {
        if let InstKind::Call(signature) = &self.frame.plan.body.insts[self.frame.current()].kind {
            self.keep_promises(&mut result, std::slice::from_ref(&signature.result))?;
        }
        Ok(Next::Value(result))
    }
}

/// Whether what a call passes and expects is what the callee takes and gives.
fn is_compatible(call: &Signature, callee: &Signature) -> bool {
    let serves = |giver: &Param, taker: &Param| {
        let (given, taken) = (&giver.attributes, &taker.attributes);
        giver.ty == taker.ty
            && given.sret.is_some() == taken.sret.is_some()
            && given.byval == taken.byval
            && (taken.extension == Extension::None || taken.extension == given.extension)
    };
    call.fixed == callee.fixed
        && call.fixed.unwrap_or(call.params.len()) == callee.params.len()
        && call.params.iter().zip(&callee.params).all(|(giver, taker)| serves(giver, taker))
        && serves(&callee.result, &call.result)
}
