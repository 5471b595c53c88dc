//! Turns calls of intrinsics into instructions, in the forms of old and new versions of LLVM.

use super::bitwise::{self, Bitwise};
use super::body::BodyReader;
use super::calls::{Call, INLINE_PROMISE};
use super::constrained::{self, Constrained};
use super::expand::{load, operation};
use super::math::{self, Math};
use super::neon::{self, Neon};
use super::vectors::{self, Composite};
use super::{Read, unsupported};
use crate::llvm::text::keywords;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::text::name::Name;
use crate::llvm::{
    Attributes, Constant, Extension, Function, Inst, InstId, InstKind, MemoryOp, Type, Value,
};
use crate::vector::VectorOp;
use crate::{Bits, Effect, Flags, Op};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intrinsic {
    Op(Op),
    Reduce(Op),
    Bitwise(Bitwise),
    Effect(Effect),
    Math(Math),
    Constrained(Constrained),
    Composite(Composite),
    Neon(Neon),
    Memory {
        op: MemoryOp,
        inline: bool,
    },
    Assume,
    LifetimeStart,
    LifetimeEnd,
    Trap,
    /// It returns its first argument.
    Identity,
    /// It does nothing, and any result of it may be zero.
    Nothing,
    /// As `Nothing`, but it promises that memory does not change.
    Invariant,
    /// As `Nothing`, but a loop that has it may go on for ever.
    SideEffect,
    ObjectSize,
    LoadRelative,
    PointerMask,
    TypeId,
}

impl Intrinsic {
    pub fn may_access_memory(self) -> bool {
        use Intrinsic::{Identity, ObjectSize, PointerMask, TypeId};
        !matches!(self, Identity | ObjectSize | PointerMask | TypeId)
    }

    /// How many arguments matter. The others may be metadata.
    pub fn arguments_read(self) -> usize {
        match self {
            Intrinsic::Nothing | Intrinsic::Invariant | Intrinsic::SideEffect => 0,
            Intrinsic::Identity => 1,
            _ => usize::MAX,
        }
    }
}

/// The intrinsic that the current token names, if it names one.
pub(super) fn named(tokens: &Cursor<'_>) -> Read<Option<Intrinsic>> {
    let (Kind::Global, Name::Text(name)) = (tokens.kind(), tokens.name_at(tokens.position()))
    else {
        return Ok(None);
    };
    let Some(stem) = name.strip_prefix("llvm.").map(without_types) else { return Ok(None) };
    let inline = stem.ends_with(".inline");
    Ok(Some(match stem {
        "memcpy" | "memcpy.inline" => Intrinsic::Memory { op: MemoryOp::Copy, inline },
        "memmove" => Intrinsic::Memory { op: MemoryOp::Move, inline },
        "memset" | "memset.inline" => Intrinsic::Memory { op: MemoryOp::Set, inline },
        "sideeffect" => Intrinsic::SideEffect,
        "assume" => Intrinsic::Assume,
        "lifetime.start" => Intrinsic::LifetimeStart,
        "lifetime.end" => Intrinsic::LifetimeEnd,
        "trap" | "ubsantrap" => Intrinsic::Trap,
        "objectsize" => Intrinsic::ObjectSize,
        "load.relative" => Intrinsic::LoadRelative,
        "ptrmask" => Intrinsic::PointerMask,
        "eh.typeid.for" => Intrinsic::TypeId,
        "returnaddress" => Intrinsic::Effect(Effect::ReturnAddress),
        "stacksave" => Intrinsic::Effect(Effect::StackSave),
        "stackrestore" => Intrinsic::Effect(Effect::StackRestore),
        "va_start" => Intrinsic::Effect(Effect::VaStart),
        "va_copy" => Intrinsic::Effect(Effect::VaCopy),
        "invariant.start" => Intrinsic::Invariant,
        "expect"
        | "expect.with.probability"
        | "threadlocal.address"
        | "arithmetic.fence"
        | "annotation"
        | "ptr.annotation"
        | "launder.invariant.group"
        | "strip.invariant.group" => Intrinsic::Identity,
        "dbg.value"
        | "dbg.declare"
        | "dbg.assign"
        | "dbg.label"
        | "dbg.addr"
        | "va_end"
        | "donothing"
        | "prefetch"
        | "invariant.end"
        | "is.constant"
        | "var.annotation"
        | "experimental.noalias.scope.decl"
        | "pseudoprobe"
        | "fake.use" => Intrinsic::Nothing,
        _ if let Some(op) = keywords::intrinsic(stem) => Intrinsic::Op(op),
        _ if let Some(bitwise) = bitwise::named(stem) => Intrinsic::Bitwise(bitwise),
        _ if let Some(op) = stem.strip_prefix("vector.reduce.").and_then(keywords::reduction) => {
            Intrinsic::Reduce(op)
        }
        _ if let Some(math) = math::named(stem) => Intrinsic::Math(math),
        _ if let Some(it) = constrained::named(stem) => Intrinsic::Constrained(it),
        _ if let Some(composite) = vectors::named(stem) => Intrinsic::Composite(composite),
        _ if let Some(neon) = neon::named(stem) => Intrinsic::Neon(neon),
        _ if stem.contains(".nxv") => return unsupported("scalable vectors"),
        _ => return unsupported(format!("the intrinsic llvm.{stem}")),
    }))
}

/// Cuts suffixes such as `.i32` and `.p0i8`.
pub fn without_types(name: &str) -> &str {
    let is_type = |at: &usize| {
        matches!(
            name.as_bytes()[at + 1..],
            [b'i' | b'p' | b'v' | b'f' | b'a' | b'b', b'0'..=b'9', ..]
                | [b'b', b'f', b'1', b'6', ..]
        )
    };
    &name[..name.match_indices('.').map(|(at, _)| at).find(is_type).unwrap_or(name.len())]
}

impl BodyReader<'_, '_> {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, mut call: Call) -> Read<Option<Inst>> {
        let mut inst = match intrinsic {
            Intrinsic::Math(math) => self.math(math, &call)?,
            Intrinsic::Constrained(it) => self.constrained(it, &call)?,
            Intrinsic::Composite(composite) => {
                if !composite.is_spelled_exactly() {
                    self.reader.note_unmodelled("a vector intrinsic with undefined cases");
                }
                self.composite(composite, &call)?
            }
            Intrinsic::Bitwise(bitwise) => self.bitwise(bitwise, &call)?,
            Intrinsic::Neon(neon) => self.neon(neon, &call)?,
            Intrinsic::LoadRelative => self.load_relative(&call)?,
            Intrinsic::PointerMask => self.pointer_mask(&call)?,
            _ => match self.single_instruction(intrinsic, &mut call)? {
                Some((kind, flags)) => {
                    let operands = std::mem::take(&mut call.arguments);
                    Inst { flags, ..Inst::new(kind, call.result.ty.clone(), operands) }
                }
                None => return Ok(None),
            },
        };
        self.reader.same_type(&inst.ty, &call.result.ty, call.at)?;
        self.reader.drop_fast_math(call.flags - inst.flags);
        let keeps_promises = matches!(intrinsic, Intrinsic::Op(_));
        let promises = promises_of(call.result.attributes);
        let on_arguments = call.params.into_iter().any(|p| promises_of(p.attributes).is_some());
        if on_arguments
            || promises.as_ref().is_some_and(|it| !keeps_promises || !it.markers.is_empty())
        {
            self.reader.note_unmodelled(INLINE_PROMISE);
        }
        inst.promises = promises.filter(|_| keeps_promises);
        Ok(Some(inst))
    }

    /// Leaves the instruction's operands as the call's arguments.
    fn single_instruction(
        &mut self,
        intrinsic: Intrinsic,
        call: &mut Call,
    ) -> Read<Option<(InstKind, Flags)>> {
        let kind = match intrinsic {
            Intrinsic::Op(op) => {
                let (op, flags) = self.called_operation(op, call)?;
                return Ok(Some((InstKind::Op(op), flags)));
            }
            Intrinsic::Reduce(op) => InstKind::Vector(VectorOp::Reduce(op)),
            Intrinsic::Effect(effect) => {
                if effect == Effect::ReturnAddress {
                    self.reader.note_unmodelled(Function::RETURN_ADDRESS);
                }
                InstKind::Effect(effect)
            }
            Intrinsic::TypeId => {
                call.arguments.iter().try_for_each(|it| self.name_type(it, false))?;
                InstKind::TypeId
            }
            Intrinsic::Memory { op, inline } => self.memory(op, inline, call)?,
            Intrinsic::Assume => InstKind::Assume,
            Intrinsic::LifetimeStart => lifetime(InstKind::LifetimeStart, call),
            Intrinsic::LifetimeEnd => lifetime(InstKind::LifetimeEnd, call),
            Intrinsic::Trap => match &std::mem::take(&mut call.arguments)[..] {
                [] => InstKind::Trap(None),
                [code] if let Some(code) = code.as_int().filter(|it| it.width() == 8) => {
                    InstKind::Trap(Some(code.byte(0)))
                }
                _ => {
                    return Err(self.reader.tokens.complain(call.at, "takes a constant i8").into());
                }
            },
            Intrinsic::ObjectSize => {
                self.reader.note_unmodelled("llvm.objectsize");
                self.unknown_size(call)?
            }
            Intrinsic::Nothing | Intrinsic::Invariant | Intrinsic::SideEffect => {
                match intrinsic {
                    Intrinsic::Invariant => self.reader.note_unmodelled("llvm.invariant.start"),
                    Intrinsic::SideEffect => self.reader.note_unmodelled("llvm.sideeffect"),
                    _ => {}
                }
                if call.result.ty == Type::Void {
                    return Ok(None);
                }
                self.reader.note_unmodelled("an intrinsic whose answer is left to the compiler");
                call.arguments.push(Value::Constant(Constant::zero(&call.result.ty)));
                InstKind::Op(Op::Copy)
            }
            _ => InstKind::Op(Op::Copy),
        };
        Ok(Some((kind, Flags::empty())))
    }

    fn called_operation(&self, op: Op, call: &mut Call) -> Read<(Op, Flags)> {
        if let Some(strict) = keywords::with_poison_argument(op)
            && self.switch_argument(call)?
        {
            return Ok(strict);
        }
        if op == Op::IsFpClass {
            let last = call.arguments.pop();
            let classes = last
                .as_ref()
                .and_then(Value::as_int)
                .filter(|bits| bits.width() == 32 && bits.active_bits() <= 10);
            let classes = classes.ok_or_else(|| {
                self.misused(call, "an i32 constant below 1024 as its last argument")
            })?;
            call.arguments.push(Value::int(classes.resize(10)));
        }
        Ok((op, call.flags & op.allowed_flags()))
    }

    /// Takes off the last argument, which is `i1 true` or `i1 false`.
    fn switch_argument(&self, call: &mut Call) -> Read<bool> {
        match call.arguments.pop().as_ref().and_then(Value::as_int) {
            Some(bits) if bits.width() == 1 => Ok(bits.is_one()),
            _ => Err(self.misused(call, "`i1 true` or `i1 false` as its last argument")),
        }
    }

    fn memory(&self, op: MemoryOp, inline: bool, call: &mut Call) -> Read<InstKind> {
        let volatile = self.switch_argument(call)?;
        // Before LLVM 7, one alignment for both addresses was an argument.
        let shared = match call.arguments.len() {
            3 => Some(1),
            4 => call.arguments.pop().and_then(|align| align.as_int()?.to_u64()),
            _ => None,
        };
        let shared = shared.ok_or_else(|| self.misused(call, "four arguments"))?.max(1);
        let mut align = |index: usize| call.params[index].attributes.align.take().unwrap_or(shared);
        let destination_align = align(0);
        let source_align = if op == MemoryOp::Set { 1 } else { align(1) };
        Ok(InstKind::Memory { op, destination_align, source_align, volatile, inline })
    }

    /// `objectsize` may always answer that it does not know: 0 for a minimum, and else all ones.
    fn unknown_size(&self, call: &mut Call) -> Read<InstKind> {
        let minimum = call.arguments.get(1).and_then(Value::as_int);
        let size = match minimum.zip(call.result.ty.int_width()) {
            Some((minimum, width)) if minimum.is_zero() => Bits::ones(width),
            Some((_, width)) => Bits::zero(width),
            None => return Err(self.misused(call, "an integer result and a constant `min`")),
        };
        call.arguments = vec![Value::int(size)];
        Ok(InstKind::Op(Op::Copy))
    }

    /// An entry of a table of distances from the table, which clang makes of a `switch`. The sum
    /// points outside the table, so it is formed as an integer.
    fn load_relative(&mut self, call: &Call) -> Read<Inst> {
        let ([table, offset], wide) = (self.exactly(call)?, Type::Int(64));
        let entry = self.emit(byte_offset(Type::Ptr, table.clone(), offset));
        let distance = self.emit(load(&Type::Int(32), entry, Some(4)));
        let distance = self.compute(Op::SExt, &wide, [distance]);
        let base = self.compute(Op::PtrToInt, &wide, [table]);
        Ok(operation(Op::IntToPtr, &Type::Ptr, [self.compute(Op::Add, &wide, [base, distance])]))
    }

    /// The result points into the same object, so it is formed as an offset.
    fn pointer_mask(&mut self, call: &Call) -> Read<Inst> {
        let [pointer, mask] = self.exactly(call)?;
        let ty = &call.params[1].ty;
        let address = self.compute(Op::PtrToInt, ty, [pointer.clone()]);
        let masked = self.compute(Op::And, ty, [address.clone(), mask]);
        let offset = self.compute(Op::Sub, ty, [masked, address]);
        Ok(byte_offset(call.params[0].ty.clone(), pointer, offset))
    }

    /// Points each lifetime marker at its alloca, through the casts that older LLVM puts between.
    /// If one has none, they all go: an end without its start would kill a live object.
    pub fn settle_lifetimes(&mut self) {
        let is_marker = |inst: &Inst| {
            matches!(inst.kind, InstKind::LifetimeStart | InstKind::LifetimeEnd)
                && inst.operands.len() == 1
        };
        let markers = self.body.insts.iter().filter(|(_, inst)| is_marker(inst));
        let allocas = markers.map(|(id, inst)| Some((id, self.alloca_of(&inst.operands[0])?)));
        if let Some(allocas) = allocas.collect::<Option<Vec<_>>>() {
            for (marker, alloca) in allocas {
                self.body.insts[marker].operands[0] = Value::Inst(alloca);
            }
            return;
        }
        self.reader.note_unmodelled("llvm.lifetime");
        for block in self.body.blocks.values_mut() {
            block.insts.retain(|&id| !is_marker(&self.body.insts[id]));
        }
    }

    fn alloca_of<'v>(&'v self, mut address: &'v Value) -> Option<InstId> {
        // Unreachable code may cast a value to itself.
        const MOST_CASTS: usize = 8;
        for _ in 0..MOST_CASTS {
            let Value::Inst(id) = *address else { break };
            let inst = &self.body.insts[id];
            let is_zero = |index: &Value| index.as_int().is_some_and(Bits::is_zero);
            address = match inst.kind {
                InstKind::Alloca { .. } => return Some(id),
                InstKind::Op(Op::Copy) => inst.operands.first()?,
                InstKind::GetElementPtr(_) if inst.operands[1..].iter().all(is_zero) => {
                    &inst.operands[0]
                }
                _ => break,
            };
        }
        None
    }
}

fn byte_offset(ty: Type, base: Value, offset: Value) -> Inst {
    Inst::new(InstKind::GetElementPtr(Type::Int(8)), ty, [base, offset])
}

/// Before LLVM 22, the size came first. An alloca's address is a value, and is not null.
fn lifetime(kind: InstKind, call: &mut Call) -> InstKind {
    if call.arguments.len() == 2 {
        call.arguments.remove(0);
    }
    for param in &mut call.params {
        (param.attributes.noundef, param.attributes.nonnull) = (false, false);
        param.attributes.markers.retain(|it| !matches!(&*it.name, "nocapture" | "captures"));
    }
    kind
}

/// An intrinsic has no calling convention, so how a value is passed means nothing to it.
fn promises_of(attributes: Attributes) -> Option<Box<Attributes>> {
    let promises = Attributes { extension: Extension::None, inreg: false, ..attributes };
    (promises != Attributes::default()).then(|| Box::new(promises))
}
