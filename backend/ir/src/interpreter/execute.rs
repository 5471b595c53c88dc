//! Executes instructions, one at a time, on an explicit stack of frames.

use super::calls::Frame;
use super::memory::{Kind, Memory, Place};
use super::packing::unpack;
use super::pages::{Byte, encode};
use super::plan::{Plans, slot_count};
use super::random::Random;
use super::scalar::{Scalar, Scalars};
use super::{Call, Ending, Interpreter, Observer, Outcome, Result, SetAside, Settings};
use crate::llvm::{
    Access, Attributes, BlockId, FuncId, Inst, InstId, InstKind, MemoryOp, Type, Value,
};
use crate::{Bits, Op};
use smallvec::smallvec;

/// The bytes that live allocas may take together.
const MAX_STACK: u64 = 32 << 20;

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
    pub drawn_buffers: u64,
    /// The latest access to a variable that other modules can name.
    pub last_exported: Option<Place>,
    /// Its fuel counts down.
    pub settings: Settings,
    work: u64,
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
        let Interpreter { memory, plans, values } = interpreter;
        memory.reset();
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
            drawn_buffers: 0,
            last_exported: None,
            settings,
            work: 0,
            observer,
        };
        let arguments = execution.outermost_arguments(arguments)?;
        execution.start_frame(arguments)?;
        let ending = execution.finish()?;
        let work = execution.work + (settings.fuel - execution.settings.fuel);
        Ok(Outcome { ending, calls: execution.calls, work })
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
            let types = layout.leaves(&param.ty).into_iter();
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
            match self.step(id, &self.frame.plan.body.insts[id])? {
                Next::Value(result) => self.complete(result)?,
                Next::Moved => {}
                Next::End(ending) => return Ok(ending),
            }
        }
    }

    pub fn spend(&mut self, fuel: u64) -> Result<()> {
        let left = self.settings.fuel.checked_sub(fuel);
        self.settings.fuel = left.ok_or(SetAside::Limit("instructions"))?;
        Ok(())
    }

    /// Gives the current instruction its result, and goes on to the next.
    fn complete(&mut self, mut result: Scalars) -> Result<()> {
        let id = self.frame.current();
        if let Some(promises) = &self.frame.plan.body.insts[id].promises {
            result.iter_mut().try_for_each(|leaf| self.memory.keep_promises(leaf, promises))?;
        }
        self.spend(result.len() as u64 / 4)?;
        self.observe(&result);
        let start = self.frame.base + self.frame.plan.slots(id).start;
        for (slot, leaf) in self.values[start..].iter_mut().zip(result) {
            self.work += u64::from(leaf.width() / 32);
            *slot = leaf;
        }
        self.frame.position += 1;
        Ok(())
    }

    pub fn observe(&mut self, result: &[Scalar]) {
        if let Some(observer) = &mut self.observer {
            observer(self.frame.plan.id, self.frame.current(), result);
        }
    }

    /// An operand that is not an aggregate.
    pub fn scalar(&mut self, value: &Value) -> Result<Scalar> {
        let slots = match value {
            Value::Argument(index) => self.frame.plan.argument_slots(*index),
            Value::Inst(id) => self.frame.plan.slots(*id),
            Value::Constant(constant) => return self.memory.constant(constant),
        };
        Ok(self.values[self.frame.base + slots.start].clone())
    }

    /// The integers and pointers of all `operands`, in order.
    pub fn leaves(&mut self, operands: &[Value]) -> Result<Scalars> {
        let mut leaves = Scalars::new();
        for operand in operands {
            let slots = match operand {
                Value::Argument(index) => self.frame.plan.argument_slots(*index),
                Value::Inst(id) => self.frame.plan.slots(*id),
                Value::Constant(constant) => {
                    if operand.as_int().is_none() {
                        slot_count(&constant.ty())?;
                    }
                    self.memory.constant_leaves(constant, &mut leaves)?;
                    continue;
                }
            };
            leaves.extend(self.values[self.frame.base..][slots].iter().cloned());
        }
        self.spend(leaves.len() as u64 / 4)?;
        Ok(leaves)
    }

    fn type_of(&self, value: &Value) -> Type {
        self.frame.plan.body.type_of(&self.frame.plan.function.signature, value)
    }

    fn step(&mut self, id: InstId, inst: &'m Inst) -> Result<Next> {
        let operands = inst.operands.as_slice();
        let nothing = |()| Scalars::new();
        let result = match &inst.kind {
            InstKind::Op(op) => self.operate(*op, inst)?,
            InstKind::GetElementPtr(ty) => {
                let operands = self.leaves(operands)?;
                smallvec![self.memory.element_pointer(ty, inst.flags, &operands)?]
            }
            InstKind::Alloca { ty, count, align } => {
                smallvec![self.alloca(id, ty, *count, *align)?]
            }
            InstKind::Load(access) => self.load(id, inst, *access)?,
            InstKind::Store(access) => self.store(inst, *access).map(nothing)?,
            InstKind::Memory { op, destination_align, source_align, .. } => {
                let operands = self.leaves(operands)?;
                self.move_memory(*op, &operands, [*destination_align, *source_align])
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
            InstKind::Trap => return Ok(Next::End(Ending::Trapped)),
            InstKind::Unreachable => return Err(SetAside::Undefined("unreachable is reached")),
            InstKind::Jump(target) => return self.jump(*target),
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

    fn operate(&mut self, op: Op, inst: &Inst) -> Result<Scalars> {
        let operands = self.leaves(&inst.operands)?;
        if inst.ty.is_aggregate() && matches!(op, Op::Select | Op::Freeze | Op::Copy) {
            return self.operate_on_leaves(op, inst, &operands);
        }
        // A wide division takes a step for each bit, and a wide product one for each pair of words.
        let words = u64::from(operands[0].width() / 32);
        self.work += words * words * if op.is_division() { 32 } else { 1 };
        self.memory.apply(op, inst.flags, &operands, &inst.ty)
    }

    fn operate_on_leaves(&mut self, op: Op, inst: &Inst, operands: &[Scalar]) -> Result<Scalars> {
        let types = self.memory.layout.leaves(&inst.ty);
        let results = types.iter().enumerate().map(|(at, (_, ty))| {
            let places: &[usize] =
                if op == Op::Select { &[0, 1 + at, 1 + at + types.len()] } else { &[at] };
            let operands: Scalars = places.iter().map(|&place| operands[place].clone()).collect();
            Ok(self.memory.apply(op, inst.flags, &operands, ty)?.swap_remove(0))
        });
        results.collect()
    }

    fn jump(&mut self, target: BlockId) -> Result<Next> {
        let (body, from) = (self.frame.plan.body, self.frame.block);
        let mut incoming = smallvec::SmallVec::<[Scalars; 4]>::new();
        for phi in body.blocks[target].insts.iter().map(|&id| &body.insts[id]) {
            let InstKind::Phi(blocks) = &phi.kind else { break };
            let edge =
                blocks.iter().position(|&block| block == from).expect("a phi has every edge");
            incoming.push(self.leaves(&phi.operands[edge..=edge])?);
        }
        self.spend(incoming.len() as u64)?;
        self.observe(&[]);
        (self.frame.block, self.frame.position) = (target, 0);
        incoming.into_iter().try_for_each(|value| self.complete(value))?;
        Ok(Next::Moved)
    }

    fn alloca(&mut self, id: InstId, ty: &Type, count: u64, align: u64) -> Result<Scalar> {
        let size = self.memory.layout.size(ty).saturating_mul(count);
        self.stack_size = self.stack_size.saturating_add(size).saturating_add(align);
        if self.stack_size > MAX_STACK {
            return Err(SetAside::Limit("the size of the stack"));
        }
        let object = self.memory.allocate(size, align);
        self.memory.objects[object].live = !self.frame.plan.marked.contains(&id);
        self.allocas.push(object);
        Ok(self.memory.pointer_to(object))
    }

    fn access(&mut self, pointer: &Value, ty: &Type, access: Access) -> Result<Place> {
        let (pointer, layout) = (self.scalar(pointer)?, self.memory.layout);
        let align = access.align.unwrap_or_else(|| layout.align(ty));
        let place = self.memory.locate(&pointer, layout.store_size(ty), align)?;
        if let Kind::Variable(id) = self.memory.objects[place.object].kind
            && !self.memory.module.variables[id].symbol.is_internal()
        {
            self.last_exported = Some(place);
        }
        Ok(place)
    }

    fn load(&mut self, id: InstId, inst: &Inst, access: Access) -> Result<Scalars> {
        let (place, layout) =
            (self.access(&inst.operands[0], &inst.ty, access)?, self.memory.layout);
        let none = Attributes::default();
        let mut load_leaf = |(offset, ty): (u64, &Type)| {
            self.draw_memory(
                id,
                place.plus(offset),
                ty,
                inst.promises.as_deref().unwrap_or(&none),
            )?;
            self.memory.load(place.plus(offset), layout.width(ty))
        };
        if inst.ty.is_aggregate() {
            return layout.leaves(&inst.ty).into_iter().map(load_leaf).collect();
        }
        Ok(smallvec![load_leaf((0, &inst.ty))?])
    }

    fn store(&mut self, inst: &Inst, access: Access) -> Result<()> {
        let (ty, layout) = (self.type_of(&inst.operands[0]), self.memory.layout);
        let leaves = self.leaves(&inst.operands[..1])?;
        let place = self.access(&inst.operands[1], &ty, access)?;
        if !ty.is_aggregate() {
            self.work += u64::from(leaves[0].width() / 32);
            return self.memory.store(place, &leaves[0]);
        }
        // The padding becomes undefined.
        self.spend(layout.size(&ty) / 8)?;
        self.memory.write(place, layout.size(&ty) as usize, |_| Byte::UNDEF)?;
        let mut members = layout.leaves(&ty).into_iter().zip(&leaves);
        members.try_for_each(|((offset, _), leaf)| self.memory.store(place.plus(offset), leaf))
    }

    /// The length of a bulk operation, paid for.
    pub fn length(&mut self, length: &Scalar) -> Result<usize> {
        let length = length.require("a length", "a length is poison")?.saturating_u32();
        if u64::from(length) > MAX_STACK / 2 {
            return Err(SetAside::Limit("memory"));
        }
        self.spend((length / 8).into())?;
        Ok(length as usize)
    }

    /// The operands are the destination, the source or the byte, and the length.
    pub fn move_memory(
        &mut self,
        op: MemoryOp,
        operands: &[Scalar],
        aligns: [u64; 2],
    ) -> Result<()> {
        let size = self.length(&operands[2])?;
        if size == 0 {
            return Ok(());
        }
        let destination = self.memory.locate(&operands[0], size as u64, aligns[0])?;
        if op == MemoryOp::Set {
            let byte =
                self.memory.apply(Op::Copy, Default::default(), &operands[1..2], &Type::Int(8))?;
            let byte = encode(&byte[0], self.memory.layout)[0];
            return self.memory.write(destination, size, |_| byte);
        }
        let source = self.memory.locate(&operands[1], size as u64, aligns[1])?;
        let distance = source.offset.abs_diff(destination.offset);
        if op == MemoryOp::Copy
            && source.object == destination.object
            && (1..size as u64).contains(&distance)
        {
            return Err(SetAside::Undefined("a memcpy between bytes that overlap"));
        }
        let bytes = self.memory.read(source, size)?;
        self.memory.write(destination, size, |at| bytes[at])
    }
}

/// How many integers and pointers of `ty` come before the member at `path`.
fn leaves_before(mut ty: &Type, path: &[u32]) -> usize {
    let mut count = 0;
    for &index in path {
        let member = ty.member(index.into()).expect("the member exists");
        count += match ty {
            Type::Struct(structure) => {
                structure.fields[..index as usize].iter().map(Type::leaf_count).sum()
            }
            _ => u64::from(index) * member.leaf_count(),
        };
        ty = member;
    }
    count as usize
}
