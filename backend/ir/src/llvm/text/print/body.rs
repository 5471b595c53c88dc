//! Blocks and instructions. A local name that is missing or taken becomes a number.

use super::Printer;
use crate::llvm::text::keywords;
use crate::llvm::text::name::Spelled;
use crate::llvm::{
    Access, BlockId, Body, Constant, Inst, InstId, InstKind, Pad, Signature, Type, Value,
};
use crate::vector::VectorOp;
use crate::{Bits, FLOAT_PREDICATES, Op};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use std::fmt::{self, Write};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub(super) enum Local<'b> {
    Named(&'b str),
    Numbered(u32),
    /// Only a malformed body uses one, and printing that helps to find the fault.
    #[default]
    Missing,
}

impl fmt::Display for Local<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Local::Named(name) => Spelled(name).fmt(f),
            Local::Numbered(number) => number.fmt(f),
            Local::Missing => f.write_str("<missing>"),
        }
    }
}

pub(super) struct Locals<'b> {
    body: &'b Body,
    signature: &'b Signature,
    /// Whether it has an alloca, or an argument in memory.
    pub has_frame: bool,
    arguments: Vec<Local<'b>>,
    blocks: SecondaryMap<BlockId, Local<'b>>,
    insts: SecondaryMap<InstId, Local<'b>>,
}

impl<'b> Locals<'b> {
    pub fn new(body: &'b Body, signature: &'b Signature) -> Locals<'b> {
        let (mut taken, mut numbers) = (FxHashSet::default(), 0..);
        let mut claim = |name: Option<&'b Arc<str>>| match name {
            Some(name) if !name.is_empty() && !name.contains('\0') && taken.insert(name) => {
                Local::Named(name)
            }
            _ => numbers.next().map_or(Local::Missing, Local::Numbered),
        };
        let names =
            (0..signature.params.len()).map(|index| body.argument_names.get(index)?.as_ref());
        let arguments = names.map(&mut claim).collect();
        let (mut blocks, mut insts) = (SecondaryMap::new(), SecondaryMap::new());
        for (id, block) in &body.blocks {
            blocks[id] = claim(block.name.as_ref());
            for &id in block.insts.iter().filter(|&&id| body.insts[id].ty != Type::Void) {
                insts[id] = claim(body.insts[id].name.as_ref());
            }
        }
        let is_alloca = |inst: &Inst| {
            matches!(inst.kind, InstKind::Alloca { .. } | InstKind::DynamicAlloca { .. })
        };
        let has_frame = body.insts.values().any(is_alloca)
            || signature.fixed.is_some()
            || signature.params.iter().any(|param| param.attributes.byval.is_some());
        Locals { body, signature, has_frame, arguments, blocks, insts }
    }

    pub fn argument(&self, index: usize) -> Local<'b> {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    pub fn type_of(&self, value: &Value) -> Type {
        self.body.type_of(self.signature, value)
    }
}

impl Printer<'_> {
    pub(super) fn body(&mut self, locals: &Locals) -> fmt::Result {
        self.put(" {\n")?;
        for (id, block) in &locals.body.blocks {
            match (id == locals.body.entry(), locals.blocks[id]) {
                (true, Local::Numbered(_)) => {}
                (true, label) => writeln!(self.out, "{label}:")?,
                (false, label) => writeln!(self.out, "\n{label}:")?,
            }
            let invoke = locals.body.invoked(id).and(block.insts.iter().nth_back(1));
            for id in &block.insts {
                let (inst, is_invoked, id) = (&locals.body.insts[*id], invoke == Some(id), *id);
                self.put(if matches!(inst.kind, InstKind::Unwind(_)) { "    " } else { "  " })?;
                self.put_if(inst.ty != Type::Void, format_args!("%{} = ", locals.insts[id]))?;
                match &inst.kind {
                    InstKind::Call(signature) if is_invoked => {
                        self.transfer("invoke", signature, inst, locals)?
                    }
                    _ => self.inst(inst, locals)?,
                }
                self.put('\n')?;
            }
        }
        self.put('}')
    }

    pub(super) fn value(&mut self, value: &Value, locals: &Locals) -> fmt::Result {
        match value {
            Value::Argument(index) => write!(self.out, "%{}", locals.argument(*index as usize)),
            Value::Inst(id) => write!(self.out, "%{}", locals.insts[*id]),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    fn operands(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.typed_values(&inst.operands, locals)
    }

    pub(super) fn typed_values<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v Value>,
        locals: &Locals,
    ) -> fmt::Result {
        self.list(values, |this, value| {
            this.ty(&locals.type_of(value))?;
            this.put(' ')?;
            this.value(value, locals)
        })
    }

    /// A type, a comma and the operands.
    fn operands_after(&mut self, ty: &Type, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.ty(ty)?;
        self.put(", ")?;
        self.operands(inst, locals)
    }

    fn inst(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        match &inst.kind {
            InstKind::Op(op) => match keywords::intrinsic_name(*op) {
                Some(name) => self.operation_call(name, *op, inst, locals),
                None => self.operation(*op, inst, locals),
            },
            InstKind::Vector(VectorOp::Reduce(op)) => self.reduction(*op, inst, locals),
            InstKind::Vector(op) => {
                self.put(if *op == VectorOp::Extract {
                    "extractelement "
                } else {
                    "insertelement "
                })?;
                self.operands(inst, locals)
            }
            InstKind::Shuffle(mask) => self.shuffle(mask, inst, locals),
            InstKind::Effect(effect) => self.effect(*effect, inst, locals),
            InstKind::DynamicAlloca { ty, align } => {
                self.put("alloca ")?;
                self.operands_after(ty, inst, locals)?;
                write!(self.out, ", align {align}")
            }
            InstKind::GetElementPtr(source) => {
                self.opcode(&inst.kind, inst.flags)?;
                self.operands_after(source, inst, locals)
            }
            InstKind::Alloca { ty, count, align } => {
                self.put("alloca ")?;
                self.ty(ty)?;
                self.put_if(*count != 1, format_args!(", i64 {count}"))?;
                write!(self.out, ", align {align}")
            }
            InstKind::Load(access) | InstKind::Store(access) => self.access(*access, inst, locals),
            InstKind::ExtractValue(path) | InstKind::InsertValue(path) => {
                let extracts = matches!(inst.kind, InstKind::ExtractValue(_));
                self.put(if extracts { "extractvalue " } else { "insertvalue " })?;
                self.operands(inst, locals)?;
                path.iter().try_for_each(|index| write!(self.out, ", {index}"))
            }
            InstKind::Phi(blocks) => self.phi(blocks, inst, locals),
            InstKind::Call(signature) => self.call(signature, inst, locals),
            InstKind::Memory { .. } => self.memory(inst, locals),
            InstKind::Assume => self.marker("assume", inst, locals),
            InstKind::LifetimeStart => self.marker("lifetime.start.p0", inst, locals),
            InstKind::LifetimeEnd => self.marker("lifetime.end.p0", inst, locals),
            InstKind::Trap(None) => self.marker("trap", inst, locals),
            &InstKind::Trap(Some(code)) => {
                let code = Value::Constant(Constant::Int(Bits::new(8, code.into())));
                let call = Inst::new(inst.kind.clone(), Type::Void, [code]);
                self.marker("ubsantrap", &call, locals)
            }
            InstKind::Jump(block) => write!(self.out, "br label %{}", locals.blocks[*block]),
            InstKind::Branch(blocks) => {
                self.put("br ")?;
                self.operands(inst, locals)?;
                blocks.iter().try_for_each(|&block| self.next_label(block, locals))
            }
            InstKind::Switch { default, cases } => self.switch(*default, cases, inst, locals),
            InstKind::Unwind(blocks) => {
                let [next, pad] = blocks.map(|it| locals.blocks[it]);
                write!(self.out, "to label %{next} unwind label %{pad}")
            }
            InstKind::LandingPad(pad) => self.landing_pad(pad, inst, locals),
            InstKind::TypeId => self.marker("eh.typeid.for", inst, locals),
            InstKind::Return => {
                self.put(if inst.operands.is_empty() { "ret void" } else { "ret " })?;
                self.operands(inst, locals)
            }
            InstKind::Unreachable => self.put("unreachable"),
        }
    }

    fn operation(&mut self, op: Op, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.opcode(&inst.kind, inst.flags)?;
        let mut values = &inst.operands[..];
        if let (Some(predicate), [compared @ .., _]) = (inst.immediate(), values) {
            write!(self.out, "{} ", FLOAT_PREDICATES[predicate.word(0) as usize % 16])?;
            values = compared;
        }
        if let [first, _] = values {
            self.ty(&locals.type_of(first))?;
            self.put(' ')?;
            return self.list(values, |this, value| this.value(value, locals));
        }
        self.operands(inst, locals)?;
        if keywords::is_cast(op) {
            self.put(" to ")?;
            self.ty(&inst.ty)?;
        }
        Ok(())
    }

    fn shuffle(&mut self, mask: &[Option<u32>], inst: &Inst, locals: &Locals) -> fmt::Result {
        self.put("shufflevector ")?;
        self.operands(inst, locals)?;
        write!(self.out, ", <{} x i32> <", mask.len())?;
        self.list(mask, |this, lane| match lane {
            Some(lane) => write!(this.out, "i32 {lane}"),
            None => this.put("i32 poison"),
        })?;
        self.put('>')
    }

    fn access(&mut self, access: Access, inst: &Inst, locals: &Locals) -> fmt::Result {
        let is_load = matches!(inst.kind, InstKind::Load(_));
        self.put(if is_load { "load " } else { "store " })?;
        self.put_if(access.volatile, "volatile ")?;
        if is_load {
            self.operands_after(&inst.ty, inst, locals)?;
        } else {
            self.operands(inst, locals)?;
        }
        if let Some(align) = access.align {
            write!(self.out, ", align {align}")?;
        }
        inst.promises.iter().try_for_each(|promises| self.promises(promises))
    }

    fn phi(&mut self, blocks: &[BlockId], inst: &Inst, locals: &Locals) -> fmt::Result {
        self.put("phi ")?;
        self.ty(&inst.ty)?;
        self.put_if(!blocks.is_empty(), ' ')?;
        self.list(inst.operands.iter().zip(blocks), |this, (value, &block)| {
            this.put("[ ")?;
            this.value(value, locals)?;
            write!(this.out, ", %{} ]", locals.blocks[block])
        })
    }

    fn landing_pad(&mut self, pad: &Pad, inst: &Inst, locals: &Locals) -> fmt::Result {
        write!(self.out, "landingpad {}", inst.ty)?;
        self.put_if(pad.is_cleanup, " cleanup")?;
        pad.split(&inst.operands).try_for_each(|(types, is_filter)| {
            // LLVM reads `[]` as poison, which is no filter.
            if types.is_empty() {
                return self.put(" filter [0 x ptr] zeroinitializer");
            }
            self.put_if(!is_filter, " catch ")?;
            self.put_if(is_filter, format_args!(" filter [{} x ptr] [", types.len()))?;
            self.typed_values(types, locals)?;
            self.put_if(is_filter, ']')
        })
    }

    fn next_label(&mut self, block: BlockId, locals: &Locals) -> fmt::Result {
        write!(self.out, ", label %{}", locals.blocks[block])
    }

    fn switch(
        &mut self,
        default: BlockId,
        cases: &[(Bits, BlockId)],
        inst: &Inst,
        locals: &Locals,
    ) -> fmt::Result {
        self.put("switch ")?;
        self.operands(inst, locals)?;
        self.next_label(default, locals)?;
        self.put(" [")?;
        for (case, block) in cases {
            write!(self.out, "\n    i{} ", case.width())?;
            self.integer(case)?;
            self.next_label(*block, locals)?;
        }
        self.put("\n  ]")
    }
}
