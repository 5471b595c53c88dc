//! IR to a [`Program`], keeping all that the backend's translation drops: poison, undef, flags on
//! addresses and promises. It shares no code with that translation, which is checked against it.

use super::program::{Access, Action, Block, Leaf, Phi, Program, Step, Variable};
use lockstep_ir::llvm::{
    self, Attributes, Body, Constant, DataLayout, Global, InstId, InstKind, Module, Signature,
    Type, Value,
};
use lockstep_ir::{Bits, Flags, Op};
use rustc_hash::{FxHashMap, FxHashSet};

type Leaves = Vec<Variable>;
type Outcome<T> = Result<T, String>;

pub(super) struct Lowering<'m> {
    module: &'m Module,
    signature: &'m Signature,
    body: &'m Body,
    layout: DataLayout,
    pub program: Program<'m>,
    arguments: Vec<Leaves>,
    pub values: FxHashMap<InstId, Leaves>,
    /// The allocas that have a `lifetime.start`.
    marked: FxHashSet<InstId>,
    /// Where steps go; `None` for the prologue.
    block: Option<usize>,
}

fn interface(signature: &Signature) -> String {
    let passing = |param: &llvm::Param| {
        let Attributes { extension, inreg, sret, .. } = &param.attributes;
        format!("{} {extension:?} {inreg} {}, ", param.ty, sret.is_some())
    };
    let all: String = signature.params.iter().chain([&signature.result]).map(passing).collect();
    format!("{all}{:?}", signature.fixed)
}

/// A block keeps its number.
pub(super) fn lower(
    module: &Module,
    id: llvm::FuncId,
    layout: DataLayout,
) -> Outcome<Lowering<'_>> {
    let function = &module.functions[id];
    let body = function.body.as_ref().ok_or("a function has no body")?;
    let (body, signature) = (body.as_ref().map_err(ToString::to_string)?, &function.signature);
    let (unmodelled, interface) = (function.unmodelled.clone(), interface(signature));
    let starts = body.insts.values().filter(|inst| inst.kind == InstKind::LifetimeStart);
    let marked = starts.filter_map(|inst| match inst.operands[0] {
        Value::Inst(alloca) => Some(alloca),
        _ => None,
    });
    let mut this = Lowering {
        module,
        signature,
        body,
        layout,
        program: Program { unmodelled, interface, ..Program::default() },
        arguments: Vec::new(),
        values: FxHashMap::default(),
        marked: marked.collect(),
        block: None,
    };
    this.parameters()?;
    this.blocks()?;
    Ok(this)
}

impl<'m> Lowering<'m> {
    fn parameters(&mut self) -> Outcome<()> {
        for (index, param) in self.signature.params.iter().enumerate() {
            let leaves = self.fresh(&param.ty)?;
            let name = self.body.argument_names.get(index).and_then(Option::as_deref);
            self.name(&leaves, name.unwrap_or(&index.to_string()));
            self.program.parameters.extend(&leaves);
            let promised = self.promise(leaves, &param.attributes);
            self.arguments.push(promised);
        }
        Ok(())
    }

    fn blocks(&mut self) -> Outcome<()> {
        let body = self.body;
        self.program.blocks.resize_with(body.blocks.len(), Block::default);
        let order = lockstep_ir::graph::reverse_postorder(body.entry(), |it| body.successors(it));
        let reached: FxHashSet<_> = order.iter().copied().collect();
        let all =
            || order.iter().flat_map(|&at| body.blocks[at].insts.iter().map(move |&id| (at, id)));
        for (block, id) in all() {
            let (inst, block) = (&body.insts[id], block.as_u32() as usize);
            self.block = Some(block);
            let mut leaves = self.inst(id)?;
            if let Some(promises) = &inst.promises {
                leaves = self.promise(leaves, promises);
            }
            inst.name.iter().for_each(|name| self.name(&leaves, name));
            self.values.insert(id, leaves);
            let successors = inst.kind.successors().into_iter().map(|it| it.as_u32() as usize);
            self.program.blocks[block].successors.extend(successors);
        }
        for (block, id) in all() {
            let InstKind::Phi(sources) = &body.insts[id].kind else { continue };
            let phi = |&result: &Variable| Phi { result, incoming: Vec::new() };
            let mut phis: Vec<Phi> = self.values[&id].iter().map(phi).collect();
            let edges = body.insts[id].operands.iter().zip(sources);
            for (value, source) in edges.filter(|(_, source)| reached.contains(source)) {
                for (phi, leaf) in phis.iter_mut().zip(self.value(value)?) {
                    phi.incoming.push((leaf, source.as_u32() as usize));
                }
            }
            self.program.blocks[block.as_u32() as usize].phis.append(&mut phis);
        }
        Ok(())
    }

    fn name(&mut self, leaves: &[Variable], name: &str) {
        for (index, &leaf) in leaves.iter().enumerate() {
            let suffix = if leaves.len() > 1 { format!(".{index}") } else { String::new() };
            if self.program.names[leaf].is_empty() {
                self.program.names[leaf] = format!("%{name}{suffix}");
            }
        }
    }

    fn leaves(&self, ty: &Type) -> Outcome<Vec<Leaf>> {
        let leaf = |(_, ty): (u64, &Type)| match ty {
            Type::Int(_) | Type::Ptr => {
                Ok(Leaf { width: self.layout.width(ty), is_pointer: *ty == Type::Ptr })
            }
            _ => Err(format!("values of type {ty} are not modelled")),
        };
        self.layout.leaves(ty).into_iter().map(leaf).collect()
    }

    fn fresh(&mut self, ty: &Type) -> Outcome<Leaves> {
        Ok(self.leaves(ty)?.into_iter().map(|leaf| self.program.variable(leaf)).collect())
    }

    fn put(&mut self, action: Action<'m>, operands: &[Variable], results: &[Variable]) {
        let step = Step { action, operands: operands.to_vec(), results: results.to_vec() };
        match self.block {
            Some(block) => self.program.blocks[block].steps.push(step),
            None => self.program.prologue.push(step),
        }
    }

    /// A step whose result has the type of the variable `like`.
    fn put_like(&mut self, like: Variable, action: Action<'m>, operands: &[Variable]) -> Variable {
        let result = self.program.variable(self.program.leaves[like]);
        self.put(action, operands, &[result]);
        result
    }

    fn promise(&mut self, leaves: Leaves, attributes: &'m Attributes) -> Leaves {
        if attributes.noalias {
            self.program.unmodelled.push("noalias".into());
        }
        if *attributes == Attributes::default() {
            return leaves;
        }
        leaves.into_iter().map(|it| self.put_like(it, Action::Promise(attributes), &[it])).collect()
    }

    fn value(&mut self, value: &Value) -> Outcome<Leaves> {
        match value {
            Value::Argument(index) => Ok(self.arguments[*index as usize].clone()),
            Value::Inst(id) => Ok(self.values[id].clone()),
            Value::Constant(constant) => {
                let block = self.block.take();
                let leaves = self.constant(constant);
                self.block = block;
                leaves
            }
        }
    }

    fn all(&mut self, values: &[Value]) -> Outcome<Vec<Leaves>> {
        values.iter().map(|value| self.value(value)).collect()
    }

    fn constant(&mut self, constant: &Constant) -> Outcome<Leaves> {
        let module = self.module;
        let action = |leaf: Leaf| match constant {
            Constant::Undef(_) => Action::Undef,
            Constant::Poison(_) => Action::Poison,
            Constant::Int(bits) => Action::Constant(bits.clone()),
            Constant::Global(global) => Action::Global(&module.symbol(*global).name),
            _ => Action::Constant(Bits::zero(leaf.width)),
        };
        Ok(match constant {
            Constant::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.program.number(Bits::new(8, byte.into()))).collect()
            }
            Constant::Aggregate(_, members) => {
                members.iter().map(|it| self.constant(it)).collect::<Outcome<Vec<_>>>()?.concat()
            }
            Constant::Expr(it) => {
                let operands: Vec<_> = it.operands.iter().cloned().map(Value::Constant).collect();
                self.compute(&it.kind, it.flags, &it.ty, &operands)?
            }
            _ => {
                let leaves = self.leaves(&constant.ty())?.into_iter();
                leaves.map(|leaf| self.program.constant(action(leaf), leaf, &[])).collect()
            }
        })
    }

    fn inst(&mut self, id: InstId) -> Outcome<Leaves> {
        let inst = &self.body.insts[id];
        let type_of = |index: usize| self.body.type_of(self.signature, &inst.operands[index]);
        match &inst.kind {
            InstKind::Phi(_) => return self.fresh(&inst.ty),
            InstKind::Op(_) | InstKind::GetElementPtr(_) => {
                return self.compute(&inst.kind, inst.flags, &inst.ty, &inst.operands);
            }
            InstKind::Call(signature) => return self.call(signature, &inst.operands),
            InstKind::Load(access) => {
                let (address, results) = (self.value(&inst.operands[0])?[0], self.fresh(&inst.ty)?);
                for (&leaf, (at, access)) in
                    results.iter().zip(self.parts(address, &inst.ty, *access))
                {
                    self.put(Action::Load(access), &[at], &[leaf]);
                }
                return Ok(results);
            }
            InstKind::Store(access) => {
                let (ty, operands) = (type_of(0), self.all(&inst.operands)?);
                if ty.is_aggregate() {
                    self.program.unmodelled.push("the padding of a stored aggregate".into());
                }
                for (&leaf, (at, access)) in
                    operands[0].iter().zip(self.parts(operands[1][0], &ty, *access))
                {
                    self.put(Action::Store(access), &[leaf, at], &[]);
                }
                return Ok(Leaves::new());
            }
            InstKind::ExtractValue(path) | InstKind::InsertValue(path) => {
                let (place, mut operands) = (member(&type_of(0), path), self.all(&inst.operands)?);
                let mut whole = operands.remove(0);
                let taken: Leaves = whole.splice(place, operands.concat()).collect();
                return Ok(if operands.is_empty() { taken } else { whole });
            }
            _ => {}
        }
        let (mut operands, results) = (self.all(&inst.operands)?.concat(), self.fresh(&inst.ty)?);
        if inst.kind == InstKind::Return {
            operands = self.promise(operands, &self.signature.result.attributes);
        }
        self.put(self.action(id), &operands, &results);
        Ok(results)
    }

    fn action(&self, id: InstId) -> Action<'m> {
        match &self.body.insts[id].kind {
            InstKind::Alloca { ty, count, align } => Action::Alloca {
                size: self.layout.size(ty).saturating_mul(*count),
                align: *align,
                starts_dead: self.marked.contains(&id),
            },
            &InstKind::Memory { op, destination_align, source_align, volatile } => Action::Memory(
                op,
                [destination_align, source_align].map(|align| Access { align, volatile }),
            ),
            InstKind::Assume => Action::Assume,
            InstKind::LifetimeStart => Action::Lifetime { starts: true },
            InstKind::LifetimeEnd => Action::Lifetime { starts: false },
            InstKind::Trap => Action::Trap,
            InstKind::Jump(_) => Action::Switch(Vec::new()),
            InstKind::Branch(_) => Action::Switch(vec![Bits::zero(1)]),
            InstKind::Switch { cases, .. } => {
                Action::Switch(cases.iter().map(|(key, _)| key.clone()).collect())
            }
            InstKind::Return => Action::Return,
            InstKind::Unreachable => Action::Unreachable,
            _ => unreachable!("the other instructions take several steps"),
        }
    }

    /// The address and the access for each leaf of a value in memory.
    fn parts(
        &mut self,
        base: Variable,
        ty: &Type,
        access: llvm::Access,
    ) -> Vec<(Variable, Access)> {
        let align = access.align.unwrap_or_else(|| self.layout.align(ty));
        let leaves = self.layout.leaves(ty);
        let part = |(offset, _): (u64, _)| {
            let access =
                Access { align: 1 << (align | offset).trailing_zeros(), volatile: access.volatile };
            if offset == 0 {
                return (base, access);
            }
            let offset = self.program.number(Bits::new(self.layout.pointer_width, offset));
            (self.put_like(base, Action::Offset(Flags::empty()), &[base, offset]), access)
        };
        leaves.into_iter().map(part).collect()
    }

    fn call(&mut self, signature: &'m Signature, values: &[Value]) -> Outcome<Leaves> {
        let name = match values[0] {
            Value::Constant(Constant::Global(callee @ Global::Function(_))) => {
                Some(&*self.module.symbol(callee).name)
            }
            _ => None,
        };
        let mut operands = if name.is_some() { Leaves::new() } else { self.value(&values[0])? };
        for (leaves, param) in self.all(&values[1..])?.into_iter().zip(&signature.params) {
            operands.extend(self.promise(leaves, &param.attributes));
        }
        let results = self.fresh(&signature.result.ty)?;
        self.put(Action::Call { name, interface: interface(signature) }, &operands, &results);
        Ok(self.promise(results, &signature.result.attributes))
    }

    fn compute(
        &mut self,
        kind: &InstKind,
        flags: Flags,
        ty: &Type,
        all: &[Value],
    ) -> Outcome<Leaves> {
        let op = match kind {
            InstKind::Op(op) => *op,
            InstKind::GetElementPtr(element) => {
                return Ok(vec![self.address(element, flags, all)?]);
            }
            _ => return Err("this constant expression is not modelled".into()),
        };
        let (operands, results) = (self.all(all)?, self.fresh(ty)?);
        if !matches!(op, Op::Copy | Op::Freeze | Op::Select) {
            self.put(Action::Op(op, flags), &operands.concat(), &results);
            return Ok(results);
        }
        for (index, &result) in results.iter().enumerate() {
            let is_condition = |place: usize| op == Op::Select && place == 0;
            let leaf = |(place, leaves): (usize, &Leaves)| {
                leaves[if is_condition(place) { 0 } else { index }]
            };
            let operands: Leaves = operands.iter().enumerate().map(leaf).collect();
            self.put(Action::Op(op, flags), &operands, &[result]);
        }
        Ok(results)
    }

    /// A `getelementptr`, as one addition for each index.
    fn address(&mut self, mut ty: &Type, flags: Flags, values: &[Value]) -> Outcome<Variable> {
        let word = self.layout.pointer_width;
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.intersects(Flags::NUSW | Flags::INBOUNDS));
        let mut address = self.value(&values[0])?[0];
        for (depth, index) in values[1..].iter().enumerate() {
            let offset = match (ty, index.as_int()) {
                (Type::Struct(structure), Some(field)) if depth > 0 => {
                    let field = field.saturating_u32() as usize;
                    ty = &structure.fields[field];
                    self.program.number(Bits::new(word, self.layout.field_offset(structure, field)))
                }
                _ => {
                    if let (Type::Array(_, element) | Type::Vector(_, element), 1..) = (ty, depth) {
                        ty = element;
                    }
                    let stride = self.program.number(Bits::new(word, self.layout.size(ty)));
                    let mut index = self.value(index)?[0];
                    let width = self.program.leaves[index].width;
                    if width != word {
                        let op = if width < word { Op::SExt } else { Op::Trunc };
                        index = self.put_like(
                            stride,
                            Action::Op(op, wrap & op.allowed_flags()),
                            &[index],
                        );
                    }
                    self.put_like(stride, Action::Op(Op::Mul, wrap), &[index, stride])
                }
            };
            address = self.put_like(address, Action::Offset(flags | wrap), &[address, offset]);
        }
        Ok(address)
    }
}

/// Which leaves of an aggregate the member at `path` has.
fn member(ty: &Type, path: &[u32]) -> std::ops::Range<usize> {
    let Some((&index, rest)) = path.split_first() else { return 0..ty.leaf_count() as usize };
    let before =
        (0..index).filter_map(|it| ty.member(it.into())).map(Type::leaf_count).sum::<u64>();
    let inner = member(ty.member(index.into()).expect("the path is well formed"), rest);
    before as usize + inner.start..before as usize + inner.end
}
