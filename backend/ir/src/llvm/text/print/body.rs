//! Blocks and instructions. A local name that is missing or taken becomes a number.

use super::Printer;
use crate::llvm::text::keywords;
use crate::llvm::text::name::Spelled;
use crate::llvm::{
    Access, BlockId, Body, Inst, InstId, InstKind, MemoryOp, Param, Signature, Type, Value,
};
use crate::{Bits, Op, Shape};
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
        Locals { body, signature, arguments, blocks, insts }
    }

    pub fn argument(&self, index: usize) -> Local<'b> {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    fn type_of(&self, value: &Value) -> Type {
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
            for &id in &block.insts {
                let inst = &locals.body.insts[id];
                self.put("  ")?;
                self.put_if(inst.ty != Type::Void, format_args!("%{} = ", locals.insts[id]))?;
                self.inst(inst, locals)?;
                self.put('\n')?;
            }
        }
        self.put('}')
    }

    fn value(&mut self, value: &Value, locals: &Locals) -> fmt::Result {
        match value {
            Value::Argument(index) => write!(self.out, "%{}", locals.argument(*index as usize)),
            Value::Inst(id) => write!(self.out, "%{}", locals.insts[*id]),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    fn operands(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.list(&inst.operands, |this, value| {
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
            InstKind::Vector(_)
            | InstKind::Shuffle(_)
            | InstKind::Effect(_)
            | InstKind::DynamicAlloca { .. } => unreachable!("the reader refuses these"),
            InstKind::Op(op) => match keywords::intrinsic_name(*op) {
                Some(name) => self.operation_call(name, *op, inst, locals),
                None => self.operation(*op, inst, locals),
            },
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
            InstKind::Trap => self.marker("trap", inst, locals),
            InstKind::Jump(block) => write!(self.out, "br label %{}", locals.blocks[*block]),
            InstKind::Branch(blocks) => {
                self.put("br ")?;
                self.operands(inst, locals)?;
                blocks.iter().try_for_each(|&block| self.next_label(block, locals))
            }
            InstKind::Switch { default, cases } => self.switch(*default, cases, inst, locals),
            InstKind::Return => {
                self.put(if inst.operands.is_empty() { "ret void" } else { "ret " })?;
                self.operands(inst, locals)
            }
            InstKind::Unreachable => self.put("unreachable"),
        }
    }

    fn operation(&mut self, op: Op, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.opcode(&inst.kind, inst.flags)?;
        if let [first, _] = &inst.operands[..] {
            self.ty(&locals.type_of(first))?;
            self.put(' ')?;
            return self.list(&inst.operands, |this, value| this.value(value, locals));
        }
        self.operands(inst, locals)?;
        if keywords::is_cast(op) {
            self.put(" to ")?;
            self.ty(&inst.ty)?;
        }
        Ok(())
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

    fn call(&mut self, signature: &Signature, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.put("call ")?;
        self.result(&signature.result)?;
        if let Some(fixed) = signature.fixed {
            self.put(" (")?;
            self.list(signature.params.iter().take(fixed), |this, param| this.ty(&param.ty))?;
            self.ellipsis(signature.fixed)?;
            self.put(')')?;
        }
        self.put(' ')?;
        self.list(inst.operands.first(), |this, callee| this.value(callee, locals))?;
        self.arguments(&signature.params, inst.operands.iter().skip(1), locals)?;
        self.range_metadata(&signature.result.attributes, 2)
    }

    fn arguments<'v>(
        &mut self,
        params: &[Param],
        values: impl Iterator<Item = &'v Value>,
        locals: &Locals,
    ) -> fmt::Result {
        self.put('(')?;
        self.list(params.iter().zip(values), |this, (param, value)| {
            this.param(param)?;
            this.put(' ')?;
            this.value(value, locals)
        })?;
        self.put(')')
    }

    /// `switch` is the constant `i1` that some intrinsics take last, and `aligns` are the
    /// alignments of the first arguments.
    fn intrinsic(
        &mut self,
        name: &str,
        inst: &Inst,
        switch: Option<bool>,
        aligns: &[u64],
        locals: &Locals,
    ) -> fmt::Result {
        let switch = switch.map(|switch| Value::int(Bits::from_bool(switch)));
        let values = inst.operands.iter().chain(&switch);
        let mut params: Vec<Param> = values.clone().map(|v| locals.type_of(v).into()).collect();
        let types = params.iter().map(|param| param.ty.to_string()).collect::<Vec<_>>().join(", ");
        self.intrinsics.insert(format!("declare {} @llvm.{name}({types})\n", inst.ty));
        for (param, &align) in params.iter_mut().zip(aligns) {
            param.attributes.align = Some(align).filter(|&align| align > 1);
        }
        let attributes = inst.promises.as_deref().cloned().unwrap_or_default();
        let result = Param { ty: inst.ty.clone(), attributes };
        self.put("call ")?;
        self.result(&result)?;
        write!(self.out, " @llvm.{name}")?;
        self.arguments(&params, values, locals)?;
        self.range_metadata(&result.attributes, 2)
    }

    fn marker(&mut self, name: &str, inst: &Inst, locals: &Locals) -> fmt::Result {
        self.intrinsic(name, inst, None, &[], locals)
    }

    fn operation_call(&mut self, stem: &str, op: Op, inst: &Inst, locals: &Locals) -> fmt::Result {
        let operand = inst.operands.first().map_or(Type::Void, |first| locals.type_of(first));
        let name = match op.shape() {
            Shape::Compare => format!("{stem}.{}.{operand}", inst.ty),
            _ => format!("{stem}.{operand}"),
        };
        let switch = keywords::with_poison_argument(op).map(|strict| strict == (op, inst.flags));
        self.intrinsic(&name, inst, switch, &[], locals)
    }

    fn memory(&mut self, inst: &Inst, locals: &Locals) -> fmt::Result {
        let InstKind::Memory { op, destination_align, source_align, volatile } = inst.kind else {
            return Ok(());
        };
        let length = inst.operands.last().map_or(Type::Void, |length| locals.type_of(length));
        let pointers = if op == MemoryOp::Set { 1 } else { 2 };
        let name = format!("{}{}.{length}", op.routine(), ".p0".repeat(pointers));
        let aligns = &[destination_align, source_align][..pointers];
        self.intrinsic(&name, inst, Some(volatile), aligns, locals)
    }
}
