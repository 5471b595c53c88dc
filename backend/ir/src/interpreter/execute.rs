//! Executes instructions, one at a time, on an explicit stack of frames.

use super::calls::Frame;
use super::floats::Chooser;
use super::memory::{Kind, Memory, Place};
use super::packing::{scalars, unpack};
use super::plan::{Plans, slot_count};
use super::random::Random;
use super::scalar::{Scalar, Scalars};
use super::{
    Call, Ending, Interpreter, Observer, Outcome, Result, Selectors, SetAside, Settings, Thrown,
    VaListRules,
};
use crate::llvm::{BlockId, Constant, FuncId, Inst, InstId, InstKind, Type, Value};
use crate::semantics::{Val, evaluate};
use crate::vector::VectorOp;
use crate::{Bits, Concrete, Op};
use smallvec::smallvec;
use std::ops::Range;

/// One run.
pub struct Execution<'a, 'm, 'o> {
    pub memory: &'a mut Memory<'m>,
    pub plans: &'a mut Plans<'m>,
    /// The values of all frames.
    pub values: &'a mut Vec<Scalar>,
    pub frame: Frame<'m>,
    pub callers: Vec<Frame<'m>>,
    /// The allocas of all frames, and their total size.
    pub allocas: Vec<usize>,
    pub stack_size: u64,
    pub calls: Vec<Call>,
    /// How many of them are not removable.
    pub kept_calls: usize,
    pub entered: Vec<FuncId>,
    pub drawn_buffers: u64,
    /// The latest access to a variable that other modules can name.
    pub last_exported: Option<Place>,
    /// Its fuel counts down.
    pub settings: Settings,
    pub work: u64,
    pub chooser: Chooser,
    pub va_list_rules: Option<VaListRules>,
    pub selectors: Option<&'a Selectors>,
    pub has_pads: bool,
    pub has_other_pads: bool,
    pub thrown: Vec<Thrown>,
    /// What the next `landingpad` gives.
    pub landed: Scalars,
    observer: Option<&'a mut Observer<'o>>,
}

/// What follows an instruction.
pub enum Next {
    /// It is complete, with this result.
    Value(Scalars),
    /// Control is in another block or frame.
    Moved,
    End(Ending),
}

impl<'a, 'm, 'o> Execution<'a, 'm, 'o> {
    pub fn run(
        interpreter: &'a mut Interpreter<'m>,
        function: FuncId,
        arguments: &[Bits],
        settings: Settings,
        observer: Option<&'a mut Observer<'o>>,
    ) -> Result<Outcome> {
        let Interpreter {
            memory,
            plans,
            values,
            va_list_rules,
            selectors,
            has_pads,
            has_other_pads,
            fuel_spent,
        } = interpreter;
        *fuel_spent = 0;
        memory.reset();
        memory.absent = settings.absent;
        values.clear();
        let mut execution = Execution {
            frame: Frame::outermost(plans.get(function)?),
            memory,
            plans,
            values,
            callers: Vec::new(),
            allocas: Vec::new(),
            stack_size: 0,
            calls: Vec::new(),
            kept_calls: 0,
            entered: Vec::new(),
            drawn_buffers: 0,
            last_exported: None,
            settings,
            work: 0,
            chooser: Chooser { choices: settings.choices, decisions: 0, narrowed_faint_nan: false },
            va_list_rules: *va_list_rules,
            selectors: selectors.as_ref(),
            has_pads: *has_pads,
            has_other_pads: *has_other_pads,
            thrown: Vec::new(),
            landed: Scalars::new(),
            observer,
        };
        let arguments = execution.outermost_arguments(arguments)?;
        execution.start_frame(&execution.frame.plan.function.signature, arguments)?;
        let ending = execution.finish();
        *fuel_spent = settings.fuel - execution.settings.fuel;
        let (ending, work) = (ending?, execution.work + *fuel_spent);
        let Chooser { decisions, narrowed_faint_nan, .. } = execution.chooser;
        let (calls, entered) = (execution.calls, execution.entered);
        Ok(Outcome { ending, calls, entered, work, decisions, narrowed_faint_nan })
    }

    fn outermost_arguments(&mut self, arguments: &[Bits]) -> Result<Scalars> {
        let (layout, function) = (self.memory.layout, self.frame.plan.function);
        let params = &function.signature.params;
        if params.len() != arguments.len() {
            let (name, wanted, given) = (&function.symbol.name, params.len(), arguments.len());
            return Err(SetAside::Unsupported(format!(
                "@{name} takes {wanted} values, not {given}"
            )));
        }
        let (mut values, mut seed) = (Scalars::new(), Random::new(0));
        for (param, argument) in params.iter().zip(arguments) {
            let types = scalars(&param.ty, layout).into_iter();
            for ((_, ty), bits) in types.zip(unpack(&param.ty, argument, layout)) {
                seed = seed.fork_on(&bits);
                values.push(match ty {
                    Type::Ptr => self
                        .memory
                        .input_pointer(bits.word(0), Random::new(bits.word(0)).next_u64()),
                    _ => bits.into(),
                });
            }
        }
        self.memory.seed = seed.next_u64();
        Ok(values)
    }

    fn finish(&mut self) -> Result<Ending> {
        loop {
            self.spend(1)?;
            let id = self.frame.current();
            let inst = &self.frame.plan.body.insts[id];
            if let Some(result) = self.operate_on_numbers(inst) {
                self.complete_one(id, inst, result)?;
                continue;
            }
            if let Some(result) = self.address_or_load(id, inst)? {
                self.complete_one(id, inst, result)?;
                continue;
            }
            match self.step(id, inst)? {
                // After a return, the current instruction is the caller's.
                Next::Value(ref mut result) => self.complete(self.frame.current(), result)?,
                Next::Moved => {}
                Next::End(ending) => return Ok(ending),
            }
        }
    }

    /// The commonest kind of instruction, with nothing copied: one result from plain numbers.
    #[inline]
    fn operate_on_numbers(&mut self, inst: &Inst) -> Option<Scalar> {
        let (&InstKind::Op(op), &Type::Int(width @ ..=64)) = (&inst.kind, &inst.ty) else {
            return None;
        };
        if op == Op::Bitcast || op.is_float() {
            return None;
        }
        let number = |index: usize| {
            let bits = match self.slots(&inst.operands[index]) {
                Ok(slots) => self.values[slots.start].number()?,
                Err(_) => inst.operands[index].as_int()?,
            };
            Some(Val::defined(&Concrete, bits.clone()))
        };
        let outcome = match inst.operands.len() {
            1 => evaluate(&Concrete, op, inst.flags, &[number(0)?], &[width]),
            2 => evaluate(&Concrete, op, inst.flags, &[number(0)?, number(1)?], &[width]),
            _ => {
                evaluate(&Concrete, op, inst.flags, &[number(0)?, number(1)?, number(2)?], &[width])
            }
        };
        outcome.undefined.is_zero().then(|| Scalar::from_concrete(&outcome.results[0]))
    }

    /// The next commonest: a pointer plus a constant number of bytes, and the load of a scalar.
    #[inline]
    fn address_or_load(&mut self, id: InstId, inst: &Inst) -> Result<Option<Scalar>> {
        match (&inst.kind, &inst.ty, inst.operands.as_slice()) {
            (&InstKind::Load(access), ty @ (Type::Int(_) | Type::Ptr), [pointer])
                if !access.volatile =>
            {
                let place = self.access(pointer, ty, access)?;
                self.memory.is_in_event = false;
                self.load_scalar(id, place, ty, inst.promises.as_deref()).map(Some)
            }
            (
                InstKind::GetElementPtr(Type::Int(8)),
                Type::Ptr,
                [base, Value::Constant(Constant::Int(offset))],
            ) if offset.width() == self.memory.layout.pointer_width => {
                let base = self.scalar(base)?;
                self.memory.advance(base, offset.clone().into(), inst.flags).map(Some)
            }
            _ => Ok(None),
        }
    }

    #[inline]
    pub fn spend(&mut self, fuel: u64) -> Result<()> {
        let left = self.settings.fuel.checked_sub(fuel);
        self.settings.fuel = left.ok_or(SetAside::Limit("instructions"))?;
        Ok(())
    }

    /// Gives `id`, the current instruction, its result, and goes on to the next.
    #[inline]
    fn complete(&mut self, id: InstId, result: &mut [Scalar]) -> Result<()> {
        if let Some(promises) = &self.frame.plan.body.insts[id].promises {
            result.iter_mut().try_for_each(|leaf| self.memory.keep_promises(leaf, promises))?;
        }
        self.spend(result.len() as u64 / 4)?;
        self.observe(result);
        let start = self.frame.base + self.frame.plan.slots(id).start;
        for (slot, leaf) in self.values[start..].iter_mut().zip(result) {
            self.work += u64::from(leaf.width() / 32);
            std::mem::swap(slot, leaf);
        }
        self.frame.position += 1;
        Ok(())
    }

    /// As [`Execution::complete`], for a scalar.
    #[inline(always)]
    fn complete_one(&mut self, id: InstId, inst: &Inst, mut result: Scalar) -> Result<()> {
        if let Some(promises) = &inst.promises {
            self.memory.keep_promises(&mut result, promises)?;
        }
        if let Some(observer) = &mut self.observer {
            observer(self.frame.plan.id, id, std::slice::from_ref(&result));
        }
        self.work += u64::from(result.width() / 32);
        self.values[self.frame.base + self.frame.plan.slots(id).start] = result;
        self.frame.position += 1;
        Ok(())
    }

    pub fn observe(&mut self, result: &[Scalar]) {
        if let Some(observer) = &mut self.observer {
            observer(self.frame.plan.id, self.frame.current(), result);
        }
    }

    /// Where an operand is in `values`, unless it is a constant.
    #[inline]
    fn slots<'v>(&self, value: &'v Value) -> std::result::Result<Range<usize>, &'v Constant> {
        let Range { start, end } = match value {
            Value::Argument(index) => self.frame.plan.argument_slots(*index),
            Value::Inst(id) => self.frame.plan.slots(*id),
            Value::Constant(constant) => return Err(constant),
        };
        Ok(self.frame.base + start..self.frame.base + end)
    }

    /// An operand that is not an aggregate or a vector.
    #[inline]
    pub fn scalar(&mut self, value: &Value) -> Result<Scalar> {
        match self.slots(value) {
            Ok(slots) => Ok(self.values[slots.start].clone()),
            Err(constant) => self.memory.constant(constant),
        }
    }

    /// The scalars of all `operands`, in order.
    pub fn leaves(&mut self, operands: &[Value]) -> Result<Scalars> {
        let mut leaves = Scalars::new();
        operands.iter().try_for_each(|operand| self.push_leaves(operand, &mut leaves))?;
        Ok(leaves)
    }

    fn push_leaves(&mut self, operand: &Value, leaves: &mut Scalars) -> Result<()> {
        let before = leaves.len();
        match self.slots(operand) {
            Ok(slots) => self.values[slots].iter().for_each(|leaf| leaves.push(leaf.clone())),
            Err(Constant::Int(bits)) => leaves.push(bits.clone().into()),
            Err(constant) => {
                slot_count(&constant.ty())?;
                self.memory.constant_leaves(constant, leaves)?;
            }
        }
        self.spend((leaves.len() - before) as u64 / 4)
    }

    pub fn type_of(&self, value: &Value) -> Type {
        self.frame.plan.body.type_of(&self.frame.plan.function.signature, value)
    }

    fn step(&mut self, id: InstId, inst: &'m Inst) -> Result<Next> {
        let operands = inst.operands.as_slice();
        let nothing = |()| Scalars::new();
        let result = match &inst.kind {
            InstKind::Op(op) => self.operate(*op, inst)?,
            InstKind::Vector(VectorOp::Reduce(op)) => self.reduce(*op, inst)?,
            InstKind::Vector(_) | InstKind::Shuffle(_) => self.move_lanes(inst)?,
            InstKind::Effect(effect) => self.effect(id, *effect, inst)?,
            InstKind::GetElementPtr(ty) => self.element_pointers(ty, inst)?,
            InstKind::DynamicAlloca { ty, align } => {
                smallvec![self.dynamic_alloca(id, inst, ty, *align)?]
            }
            InstKind::Alloca { ty, count, align } => {
                smallvec![self.alloca(id, ty, *count, *align)?]
            }
            InstKind::Load(access) => self.load(id, inst, *access)?,
            InstKind::Store(access) => self.store(inst, *access).map(nothing)?,
            InstKind::Memory { op, destination_align, source_align, volatile, .. } => {
                let operands = self.leaves(operands)?;
                self.move_memory(*op, &operands, [*destination_align, *source_align], *volatile)
                    .map(nothing)?
            }
            InstKind::ExtractValue(path) => {
                let start = leaves_before(&self.type_of(&operands[0]), path);
                self.leaves(operands)?.drain(start..start + slot_count(&inst.ty)?).collect()
            }
            InstKind::InsertValue(path) => {
                let (mut whole, member) =
                    (self.leaves(&operands[..1])?, self.leaves(&operands[1..])?);
                whole[leaves_before(&inst.ty, path)..][..member.len()].clone_from_slice(&member);
                whole
            }
            InstKind::Assume => {
                if !self.condition(&operands[0])? {
                    return Err(SetAside::Undefined("a false assumption"));
                }
                Scalars::new()
            }
            InstKind::LifetimeStart | InstKind::LifetimeEnd => {
                let object = self.scalar(&operands[0])?.origin.object();
                if let Some(object) =
                    object.filter(|&at| self.memory.objects[at].kind == Kind::Stack)
                {
                    self.memory.set_live(object, inst.kind == InstKind::LifetimeStart);
                }
                Scalars::new()
            }
            InstKind::Call(signature) => return self.call(id, signature, operands),
            InstKind::Return => return self.leave(operands),
            InstKind::Trap(_) => return Ok(Next::End(Ending::Trapped)),
            InstKind::Unreachable => return Err(SetAside::Undefined("unreachable is reached")),
            InstKind::LandingPad(_) => std::mem::take(&mut self.landed),
            InstKind::TypeId => self.type_id(&operands[0])?,
            InstKind::Jump(target) | InstKind::Unwind([target, _]) => return self.jump(*target),
            InstKind::Branch([then, otherwise]) => {
                let target = if self.condition(&operands[0])? { then } else { otherwise };
                return self.jump(*target);
            }
            InstKind::Switch { default, cases } => {
                let key = self.scalar(&operands[0])?;
                let key = key.require("a switch", "a switch on poison")?;
                self.work += cases.len() as u64;
                let case = cases.iter().find(|(value, _)| value == key);
                return self.jump(case.map_or(*default, |(_, target)| *target));
            }
            InstKind::Phi(_) => unreachable!("phis are completed on the edge"),
        };
        Ok(Next::Value(result))
    }

    fn condition(&mut self, value: &Value) -> Result<bool> {
        Ok(!self.scalar(value)?.require("a condition", "a condition is poison")?.is_zero())
    }

    pub fn jump(&mut self, target: BlockId) -> Result<Next> {
        let (body, from) = (self.frame.plan.body, self.frame.block);
        let (insts, mut incoming, mut phis) = (&body.blocks[target].insts, Scalars::new(), 0);
        while let Inst { kind: InstKind::Phi(blocks), operands, .. } = &body.insts[insts[phis]] {
            let edge =
                blocks.iter().position(|&block| block == from).expect("a phi has every edge");
            self.push_leaves(&operands[edge], &mut incoming)?;
            phis += 1;
        }
        self.spend(phis as u64)?;
        self.observe(&[]);
        (self.frame.block, self.frame.position) = (target, 0);
        let mut rest = incoming.as_mut_slice();
        for &phi in &insts[..phis] {
            let value = rest.split_off_mut(..self.frame.plan.slots(phi).len());
            self.complete(phi, value.expect("a phi's operands have its type"))?;
        }
        Ok(Next::Moved)
    }
}

/// How many scalars of `ty` come before the member at `path`.
fn leaves_before(mut ty: &Type, path: &[u32]) -> usize {
    let mut count = 0;
    for &index in path {
        let member = ty.member(index.into()).expect("the member exists");
        count += match ty {
            Type::Struct(structure) => {
                structure.fields[..index as usize].iter().map(Type::scalar_count).sum()
            }
            _ => u64::from(index) * member.scalar_count(),
        };
        ty = member;
    }
    count as usize
}
