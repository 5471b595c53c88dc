//! IR to a [`Program`], keeping all that the backend's translation drops: poison, undef, flags on
//! addresses and promises. It shares no code with that translation, which is checked against it.

use super::{
    Access, Action, BYVAL, Block, Interface, Leaf, Operation, Phi, Program, RETURNS_TWICE, Step,
    Variable,
};
use lockstep_ir::llvm::{
    self, Annotation, Attributes, BlockId, Body, Constant, DataLayout, Global, InstId, InstKind,
    Landings, Module, Signature, Type, Value,
};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Atomic, Bits, Effect, Flags, Op};
use rustc_hash::{FxHashMap, FxHashSet};

const ANNOTATION: &str = "!tbaa or !llvm.loop in an unusual form";

type Leaves = Vec<Variable>;

/// An error says what is not modelled.
type Outcome<T> = Result<T, String>;

pub(crate) struct Lowering<'m> {
    pub(super) module: &'m Module,
    signature: &'m Signature,
    pub(super) body: &'m Body,
    pub(super) layout: DataLayout,
    pub(super) landings: Landings<'m>,
    /// For a landing pad, the values that each block brings it.
    pub(super) landed: FxHashMap<BlockId, Vec<(Leaves, usize)>>,
    pub program: Program<'m>,
    arguments: Vec<Leaves>,
    pub values: FxHashMap<InstId, Leaves>,
    /// The allocas that have a `lifetime.start`.
    marked: FxHashSet<InstId>,
    /// Where steps go; `None` for the prologue.
    block: Option<usize>,
}

/// A block keeps its number.
pub(crate) fn lower(
    module: &Module,
    id: llvm::FuncId,
    layout: DataLayout,
) -> Outcome<Lowering<'_>> {
    let function = &module.functions[id];
    let body = function.body.as_ref().ok_or("a function has no body")?;
    let (body, signature) = (body.as_ref().map_err(ToString::to_string)?, &function.signature);
    let (unmodelled, interface) = (function.unmodelled.clone(), Interface::of(signature));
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
        landings: Landings::new(function, body),
        landed: FxHashMap::default(),
        program: Program {
            name: &function.symbol.name,
            signature: Some(signature),
            unmodelled,
            interface,
            ..Program::default()
        },
        arguments: Vec::new(),
        values: FxHashMap::default(),
        marked: marked.collect(),
        block: None,
    };
    this.parameters()?;
    this.blocks()?;
    this.note_repeated_uses()?;
    Ok(this)
}

impl<'m> Lowering<'m> {
    fn parameters(&mut self) -> Outcome<()> {
        for (index, param) in self.signature.params.iter().enumerate() {
            let leaves = self.fresh(&param.ty);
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
        let mut annotations = FxHashMap::<_, Vec<_>>::default();
        body.annotations.iter().for_each(|(id, it)| annotations.entry(*id).or_default().push(it));
        self.program.unmodelled.extend(annotations.contains_key(&None).then(|| ANNOTATION.into()));
        for (at, id) in all() {
            let (inst, block) = (&body.insts[id], at.as_u32() as usize);
            self.block = Some(block);
            self.announce(at, id);
            let first = self.program.blocks[block].steps.len();
            let mut leaves = self.inst(at, id)?;
            annotations
                .get(&Some(id))
                .into_iter()
                .flatten()
                .for_each(|it| self.annotate(block, first, it));
            if let Some(promises) = &inst.promises {
                leaves = self.promise(leaves, promises);
            }
            inst.name.iter().for_each(|name| self.name(&leaves, name));
            self.values.insert(id, leaves);
            let successors = inst.kind.successors().into_iter().map(|it| it.as_u32() as usize);
            self.program.blocks[block].successors.extend(successors);
        }
        for (block, id) in all() {
            if matches!(body.insts[id].kind, InstKind::LandingPad(_)) {
                self.land(block, id);
            }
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

    /// For an instruction whose steps are those of the block from `first` on.
    fn annotate(&mut self, block: usize, first: usize, annotation: &Annotation) {
        let Program { blocks, annotations, unmodelled, .. } = &mut self.program;
        let is_kept = match (annotation, &blocks[block].steps[first..]) {
            (
                Annotation::AliasTag(tag),
                [Step { action: Action::Load(_) | Action::Store(_), .. }],
            ) => annotations.tags.insert((block, first), tag.clone()).is_none(),
            (Annotation::MustProgress, [Step { action: Action::Switch(_), .. }]) => {
                annotations.latches.insert(block)
            }
            _ => false,
        };
        unmodelled.extend((!is_kept).then(|| ANNOTATION.into()));
    }

    /// An expansion may use an operand again, and a `select` uses its condition for each leaf.
    fn note_repeated_uses(&mut self) -> Outcome<()> {
        let body = self.body;
        let expansions = body.expansions.iter().filter(|id| self.values.contains_key(id));
        let mut values = Vec::from_iter(expansions.flat_map(|&id| &body.insts[id].operands));
        let wide = self.values.iter().filter(|it| it.1.len() > 1).map(|it| &body.insts[*it.0]);
        let selects = wide.filter(|inst| inst.kind == InstKind::Op(Op::Select));
        values.extend(selects.map(|inst| &inst.operands[0]));
        for value in values.into_iter().filter(|it| !matches!(it, Value::Constant(_))) {
            let leaves = self.value(value)?;
            self.program.repeated.extend(leaves);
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

    fn leaves(&mut self, ty: &Type) -> Vec<Leaf> {
        let layout = self.layout;
        let leaf = |(_, ty): (u64, &Type)| {
            if ty.lanes().is_some() && *ty.lane() == Type::Ptr {
                self.program.obstacle = Some("a vector of pointers");
            }
            let (width, lanes) = (layout.width(ty), ty.lanes().unwrap_or(1));
            Leaf { width, lanes, is_pointer: *ty == Type::Ptr }
        };
        layout.leaves(ty).into_iter().map(leaf).collect()
    }

    pub(super) fn fresh(&mut self, ty: &Type) -> Leaves {
        self.leaves(ty).into_iter().map(|leaf| self.program.variable(leaf)).collect()
    }

    pub(super) fn put(&mut self, action: Action<'m>, operands: &[Variable], results: &[Variable]) {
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
        if attributes.byval.is_some() {
            self.program.obstacle = Some(BYVAL);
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
            Constant::Int(bits) | Constant::Float(_, bits) => Action::Constant(bits.clone()),
            Constant::Global(global) => Action::Global(&module.symbol(*global).name),
            _ => Action::Constant(Bits::zero(leaf.width)),
        };
        Ok(match constant {
            Constant::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.program.number(Bits::new(8, byte.into()))).collect()
            }
            Constant::Aggregate(ty, members) => {
                let members: Outcome<Vec<_>> = members.iter().map(|it| self.constant(it)).collect();
                match ty {
                    Type::Vector(..) => {
                        self.operate(Operation::Vector(VectorOp::Build), &members?.concat(), ty)
                    }
                    _ => members?.concat(),
                }
            }
            Constant::Expr(it) => {
                let operands: Vec<_> = it.operands.iter().cloned().map(Value::Constant).collect();
                self.compute(&it.kind, it.flags, &it.ty, &operands)?
            }
            _ => {
                let leaves = self.leaves(&constant.ty()).into_iter();
                leaves.map(|leaf| self.program.constant(action(leaf), leaf, &[])).collect()
            }
        })
    }

    fn inst(&mut self, block: BlockId, id: InstId) -> Outcome<Leaves> {
        let inst = &self.body.insts[id];
        let type_of = |index: usize| self.body.type_of(self.signature, &inst.operands[index]);
        match &inst.kind {
            InstKind::Phi(_) | InstKind::LandingPad(_) => return Ok(self.fresh(&inst.ty)),
            InstKind::TypeId => return Ok(vec![self.type_id(&inst.operands[0])]),
            &InstKind::Unwind([_, pad]) => {
                self.unwind(block, pad);
                return Ok(Leaves::new());
            }
            InstKind::DynamicAlloca { ty, align } => {
                return self.allocate(ty, *align, &inst.operands[0]);
            }
            InstKind::Op(_) | InstKind::GetElementPtr(_) => {
                return self.compute(&inst.kind, inst.flags, &inst.ty, &inst.operands);
            }
            InstKind::Call(signature) => return self.call(signature, &inst.operands),
            InstKind::Load(access) => {
                let (address, results) = (self.value(&inst.operands[0])?[0], self.fresh(&inst.ty));
                let (layout, last) = (self.layout, self.layout.leaves(&inst.ty).pop());
                if last.map_or(0, |(at, ty)| at + layout.store_size(ty))
                    < layout.store_size(&inst.ty)
                {
                    self.program.unmodelled.push("the padding of a loaded aggregate".into());
                }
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
        let (mut operands, results) = (self.all(&inst.operands)?.concat(), self.fresh(&inst.ty));
        if inst.kind == InstKind::Return {
            operands = self.promise(operands, &self.signature.result.attributes);
        }
        let action = self.action(id);
        self.put(action, &operands, &results);
        Ok(results)
    }

    fn allocate(&mut self, ty: &Type, align: u64, count: &Value) -> Outcome<Leaves> {
        let size = self.program.number(Bits::new(self.layout.pointer_width, self.layout.size(ty)));
        let count = self.value(count)?[0];
        let count = self.as_word(count, Op::ZExt, Flags::empty());
        let bytes =
            self.combine(Action::Compute(Operation::Op(Op::Mul, Flags::empty())), count, size);
        let (effect, results) =
            (Effect::Allocate(align.max(1).ilog2() as u8), self.fresh(&Type::Ptr));
        let action = self.program.effect(effect, None);
        self.put(action, &[bytes], &results);
        Ok(results)
    }

    fn action(&mut self, id: InstId) -> Action<'m> {
        let inst = &self.body.insts[id];
        match &inst.kind {
            &InstKind::Vector(op) => Action::Compute(Operation::Vector(op)),
            InstKind::Shuffle(mask) => Action::Compute(Operation::Shuffle(mask)),
            &InstKind::Effect(effect) => {
                let accessed = match effect {
                    Effect::Atomic(Atomic::Load, _) => Some(inst.ty.clone()),
                    Effect::Atomic(..) => {
                        Some(self.body.type_of(self.signature, &inst.operands[1]))
                    }
                    _ => None,
                };
                self.program.effect(effect, accessed.map(|ty| self.layout.store_size(&ty) as u32))
            }
            InstKind::Alloca { ty, count, align } => Action::Alloca {
                size: self.layout.size(ty).saturating_mul(*count),
                align: *align,
                starts_dead: self.marked.contains(&id),
            },
            &InstKind::Memory { op, destination_align, source_align, volatile, inline } => {
                self.program.copies[usize::from(inline)] += 1;
                Action::Memory(
                    op,
                    [destination_align, source_align].map(|align| Access { align, volatile }),
                )
            }
            InstKind::Assume => Action::Assume,
            InstKind::LifetimeStart => Action::Lifetime { starts: true },
            InstKind::LifetimeEnd => Action::Lifetime { starts: false },
            &InstKind::Trap(code) => Action::Trap(code),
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
        if signature.returns_twice {
            self.program.obstacle = Some(RETURNS_TWICE);
        }
        let name = match values[0] {
            Value::Constant(Constant::Global(callee @ Global::Function(_))) => {
                Some(&*self.module.symbol(callee).name)
            }
            _ => None,
        };
        // As a call, a `resume` has lost its selector, which IR that inlines it can see.
        if name == Some(llvm::Pad::RESUME) {
            self.program.obstacle = Some(super::LANDING_PAD);
        }
        let mut operands = if name.is_some() { Leaves::new() } else { self.value(&values[0])? };
        for (leaves, param) in self.all(&values[1..])?.into_iter().zip(&signature.params) {
            operands.extend(self.promise(leaves, &param.attributes));
        }
        let results = self.fresh(&signature.result.ty);
        let action =
            Action::Call { name, signature: Some(signature), interface: Interface::of(signature) };
        self.put(action, &operands, &results);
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
                self.leaves(ty);
                return Ok(vec![self.address(element, flags, all)?]);
            }
            _ => return Err("this constant expression is not modelled".into()),
        };
        let (operation, operands) = (Operation::Op(op, flags), self.all(all)?);
        if !matches!(op, Op::Copy | Op::Freeze | Op::Select) {
            return Ok(self.operate(operation, &operands.concat(), ty));
        }
        let results = self.fresh(ty);
        for (index, &result) in results.iter().enumerate() {
            let is_condition = |place: usize| op == Op::Select && place == 0;
            let leaf = |(place, leaves): (usize, &Leaves)| {
                leaves[if is_condition(place) { 0 } else { index }]
            };
            let operands: Leaves = operands.iter().enumerate().map(leaf).collect();
            self.put(Action::Compute(operation), &operands, &[result]);
        }
        Ok(results)
    }

    fn operate(&mut self, operation: Operation<'m>, operands: &[Variable], ty: &Type) -> Leaves {
        let results = self.fresh(ty);
        self.put(Action::Compute(operation), operands, &results);
        results
    }

    /// A step whose result has the type of `a`, or of `b` if only that is a vector.
    fn combine(&mut self, action: Action<'m>, a: Variable, b: Variable) -> Variable {
        let like = if self.program.leaves[b].lanes > 1 { b } else { a };
        self.put_like(like, action, &[a, b])
    }

    /// `number` with each lane as wide as a pointer.
    fn as_word(&mut self, number: Variable, extend: Op, flags: Flags) -> Variable {
        let leaf = self.program.leaves[number];
        let width = self.layout.pointer_width * leaf.lanes;
        if leaf.width == width {
            return number;
        }
        let op = if leaf.width < width { extend } else { Op::Trunc };
        let result = self.program.variable(Leaf { width, ..leaf });
        let action = Action::Compute(Operation::Op(op, flags & op.allowed_flags()));
        self.put(action, &[number], &[result]);
        result
    }

    /// A `getelementptr`, as one addition for each index.
    fn address(&mut self, mut ty: &Type, flags: Flags, values: &[Value]) -> Outcome<Variable> {
        let word = self.layout.pointer_width;
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.intersects(Flags::NUSW | Flags::INBOUNDS));
        let (mut address, mut offsets) = (self.value(&values[0])?[0], Vec::new());
        for (depth, index) in values[1..].iter().enumerate() {
            let offset = match ty {
                Type::Struct(structure) if depth > 0 => {
                    let field = field_number(index);
                    ty = &structure.fields[field];
                    self.program.number(Bits::new(word, self.layout.field_offset(structure, field)))
                }
                _ => {
                    if let (Type::Array(_, element) | Type::Vector(_, element), 1..) = (ty, depth) {
                        ty = element;
                    }
                    let stride = self.program.number(Bits::new(word, self.layout.size(ty)));
                    let index = self.value(index)?[0];
                    let index = self.as_word(index, Op::SExt, wrap);
                    self.combine(Action::Compute(Operation::Op(Op::Mul, wrap)), index, stride)
                }
            };
            address = self.combine(Action::Offset(flags | wrap), address, offset);
            offsets.push(offset);
        }
        // The offsets must not overflow among themselves. Within one object they cannot.
        if offsets.len() > 1 && flags.contains(Flags::NUSW) && !flags.contains(Flags::INBOUNDS) {
            let compute = |op, flags| Action::Compute(Operation::Op(op, flags));
            let add = |sum, &it: &Variable| self.combine(compute(Op::Add, Flags::NSW), sum, it);
            let sum = offsets[1..].iter().fold(offsets[0], add);
            let zero = self.program.number(Bits::zero(word));
            let nothing = self.combine(compute(Op::And, Flags::empty()), sum, zero);
            address = self.combine(Action::Offset(Flags::empty()), address, nothing);
        }
        Ok(address)
    }
}

/// The index of a struct's field, which beside vectors may be a vector of equal numbers.
fn field_number(index: &Value) -> usize {
    match index {
        Value::Constant(Constant::Aggregate(_, lanes)) => {
            field_number(&Value::Constant(lanes[0].clone()))
        }
        _ => index.as_int().map_or(0, |field| field.saturating_u32() as usize),
    }
}

/// Which leaves of an aggregate the member at `path` has.
fn member(ty: &Type, path: &[u32]) -> std::ops::Range<usize> {
    let Some((&index, rest)) = path.split_first() else { return 0..ty.leaf_count() as usize };
    let before = match ty {
        Type::Array(_, element) => u64::from(index) * element.leaf_count(),
        _ => (0..index).filter_map(|it| ty.member(it.into())).map(Type::leaf_count).sum(),
    };
    let inner = member(ty.member(index.into()).expect("the path is well formed"), rest);
    before as usize + inner.start..before as usize + inner.end
}
