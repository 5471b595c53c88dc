//! A function's body: its blocks, its local names with their forward references, and the places
//! that errors of the well-formedness check are shown at.

use super::constants::is_outdated;
use super::entities::Definition;
use super::expand::number;
use super::locals::{Binding, Local, Names};
use super::{Read, Reader, Stop, separate, unsupported};
use crate::Diagnostic;
use crate::llvm::check::{BFLOAT_ARITHMETIC, Flaw, Site, body_is_valid, value_type_is_valid};
use crate::llvm::text::lexer::Kind;
use crate::llvm::text::name::Name;
use crate::llvm::{
    Block, BlockId, Body, Constant, FuncId, Global, Inst, InstId, InstKind, Type, Value,
};
use crate::vector::VectorOp;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

pub(super) struct BodyReader<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub function: FuncId,
    pub body: Body,
    /// The block being read.
    pub block: BlockId,
    pub has_tail_call: bool,
    /// Whether a `tail` call that became instructions may reach an alloca.
    pub has_doubtful_tail: bool,
    /// The edges of the `invoke` whose call is being read.
    pub unwinding: Option<[BlockId; 2]>,
    pub exception_types: FxHashSet<Global>,
    names: Names<'a>,
    next_number: u32,
    labels: PrimaryMap<BlockId, Option<BlockId>>,
    positions: SecondaryMap<InstId, u32>,
    /// The position of the opcode being read.
    opcode: usize,
    /// What goes first in the entry block: outdated constant expressions, and temporaries.
    hoisted: Vec<InstId>,
}

impl Reader<'_> {
    pub(super) fn define(&mut self, definition: &Definition) -> Result<(), Diagnostic> {
        let id = definition.function;
        self.unmodelled.clone_from(&self.headers[id].unmodelled);
        self.tokens.seek(definition.start + 1);
        // Close to the usual density, so that the tables seldom grow.
        let estimate = definition.end.saturating_sub(definition.start) / 10;
        let mut positions = SecondaryMap::new();
        positions.resize(estimate);
        let reader = BodyReader {
            reader: self,
            function: id,
            body: Body { insts: PrimaryMap::with_capacity(estimate), ..Body::default() },
            block: BlockId::from_u32(0),
            has_tail_call: false,
            has_doubtful_tail: false,
            unwinding: None,
            exception_types: FxHashSet::default(),
            names: Names::new(estimate + estimate / 2),
            next_number: 0,
            labels: PrimaryMap::new(),
            positions,
            opcode: definition.start,
            hoisted: Vec::new(),
        };
        let body = separate(reader.read(definition))?;
        if body.is_err() {
            self.tokens.seek(definition.start);
            self.skip_within(definition.end)?;
        }
        let function = &mut self.module.functions[id];
        function.body = Some(body);
        function.unmodelled = self.unmodelled.iter().map(|&promise| promise.into()).collect();
        self.finish_entity(definition.end)
    }
}

impl<'a> BodyReader<'_, 'a> {
    fn read(mut self, definition: &Definition) -> Read<Body> {
        self.arguments(&definition.parameters, definition.start)?;
        loop {
            self.read_block()?;
            self.reader.use_list_orders()?;
            if self.reader.tokens.eat(Kind::CloseBrace) {
                break;
            }
        }
        if let Some(at) = self.names.first_pending() {
            return Err(self.reader.tokens.complain(at, "is not defined").into());
        }
        let is_block = |name: &Name<'a>| matches!(self.names.get(name), Some(Local::Label(_)));
        self.reader.block_numbers[self.function].check_mentions(is_block)?;
        self.resolve_labels();
        let entry = self.body.entry();
        self.body.blocks[entry].insts.splice(0..0, self.hoisted.drain(..));
        self.settle_lifetimes();
        // `tail` promises that the callee leaves our allocas alone.
        let is_alloca = |inst: &Inst| {
            matches!(inst.kind, InstKind::Alloca { .. } | InstKind::DynamicAlloca { .. })
        };
        if (self.has_tail_call || self.has_doubtful_tail) && self.body.insts.values().any(is_alloca)
        {
            self.reader.note_unmodelled("tail");
            if self.has_doubtful_tail {
                self.reader.note_unmodelled("tail on an intrinsic");
            }
        }
        let signature = &self.reader.module.functions[self.function].signature;
        match body_is_valid(&self.body, signature) {
            Ok(()) => Ok(self.body),
            Err(flaw) if flaw.message == BFLOAT_ARITHMETIC => unsupported(BFLOAT_ARITHMETIC),
            Err(flaw) => Err(self.locate(flaw, definition.start).into()),
        }
    }

    fn arguments(&mut self, names: &[Option<usize>], start: usize) -> Read<()> {
        let signature = &self.reader.module.functions[self.function].signature;
        for param in signature.params.iter().chain([&signature.result]) {
            self.admit(&param.ty, start)?;
        }
        for (index, &at) in (0..).zip(names) {
            let name =
                self.fresh_name(at.map(|at| self.reader.tokens.name_at(at)), at.unwrap_or(0))?;
            self.body.argument_names.push(name.kept());
            let binding = Binding { local: Local::Argument(index), pending: None };
            if self.names.entry(name).replace(binding).is_some() {
                return Err(self.defined_twice(at.unwrap_or(start)));
            }
        }
        Ok(())
    }

    /// The name that is written, or else the next number.
    #[inline]
    fn fresh_name(&mut self, written: Option<Name<'a>>, at: usize) -> Read<Name<'a>> {
        let name = written.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                let complaint = format!("is out of order: the next number is {}", self.next_number);
                return Err(self.reader.tokens.complain(at, complaint).into());
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    #[cold]
    fn defined_twice(&self, at: usize) -> Stop {
        self.reader.tokens.complain(at, "is defined twice").into()
    }

    /// Defines a name, and gives what earlier uses took it for.
    #[inline]
    fn bind(&mut self, name: Name<'a>, fresh: Local, at: usize) -> Read<Local> {
        let binding = self
            .names
            .entry(name)
            .get_or_insert(Binding { local: fresh, pending: Some(at as u32) });
        match (binding.pending.take(), binding.local, fresh) {
            (None, ..) => Err(self.defined_twice(at)),
            (_, local @ Local::Inst(_), Local::Inst(_))
            | (_, local @ Local::Label(_), Local::Label(_)) => Ok(local),
            (Some(used), ..) => Err(self.mistaken(used as usize, fresh)),
        }
    }

    #[cold]
    fn mistaken(&self, at: usize, actual: Local) -> Stop {
        let complaint = match actual {
            Local::Label(_) => "is a block, not a value",
            _ => "is a value, not a block",
        };
        self.reader.tokens.complain(at, complaint).into()
    }

    fn read_block(&mut self) -> Read<()> {
        let at = self.reader.tokens.position();
        let written = self.at_label().then(|| Name::read(self.reader.tokens.text()));
        if written.is_some() {
            self.reader.tokens.seek(at + 2);
        }
        let name = self.fresh_name(written, at)?;
        self.block = self.body.blocks.push(Block { name: name.kept(), insts: Vec::new() });
        if let Name::Bytes(_) = name {
            self.reader.block_numbers[self.function].unkept.insert(name.clone());
        }
        let fresh = self.labels.next_key();
        match self.bind(name, Local::Label(fresh), at)? {
            Local::Label(label) if label != fresh => self.labels[label] = Some(self.block),
            _ => drop(self.labels.push(Some(self.block))),
        }
        while !self.statement()? {}
        Ok(())
    }

    fn at_label(&self) -> bool {
        let tokens = &self.reader.tokens;
        tokens.peek(1) == Kind::Colon
            && matches!(tokens.kind(), Kind::Word | Kind::Number | Kind::String | Kind::Dollar)
    }

    /// Reads an instruction or a debug record, and says whether it ends the block.
    fn statement(&mut self) -> Read<bool> {
        let is_past_block = self.at_label() || self.reader.tokens.kind() == Kind::CloseBrace;
        let tokens = &mut self.reader.tokens;
        if is_past_block {
            return Err(tokens
                .expected("a terminator such as `ret` or `br` to end the block")
                .into());
        }
        if tokens.eat(Kind::DebugRecord) {
            return Ok(false);
        }
        let at = tokens.position();
        let written = tokens.eat(Kind::Local).then(|| tokens.name_at(at));
        if written.is_some() {
            tokens.expect(Kind::Equals)?;
        }
        self.opcode = tokens.position();
        self.reader.annotations.clear();
        self.reader.has_bytes = false;
        let mut inst = self.instruction()?;
        if let Some(inst) = &mut inst {
            if self.reader.has_bytes {
                self.note_bytes(inst);
            }
            self.spell_out_bfloat(inst);
        }
        let has_result = inst.as_ref().is_some_and(|inst| inst.ty != Type::Void);
        if written.is_some() && !has_result {
            let complaint = "names an instruction that has no result";
            return Err(self.reader.tokens.complain(at, complaint).into());
        }
        let Some(inst) = inst else {
            self.keep_annotations(None);
            return Ok(false);
        };
        let (ends_block, mut id) = (inst.kind.is_terminator(), self.body.insts.push(inst));
        if has_result {
            id = self.define_value(id, written, at)?;
        }
        self.keep_annotations(Some(id));
        self.place(id);
        let Some(blocks) = self.unwinding.take() else { return Ok(ends_block) };
        let edges = self.body.insts.push(Inst::new(InstKind::Unwind(blocks), Type::Void, []));
        self.place(edges);
        Ok(true)
    }

    fn keep_annotations(&mut self, id: Option<InstId>) {
        while let Some(annotation) = self.reader.annotations.pop() {
            let opcode = self.reader.tokens.bytes_at(self.opcode);
            let is_as_written = matches!(opcode, b"load" | b"store" | b"br" | b"switch");
            self.body.annotations.push((id.filter(|_| is_as_written), annotation));
        }
    }

    /// Appends an instruction to the block. Its errors are shown from the opcode being read.
    pub fn place(&mut self, id: InstId) {
        self.positions[id] = self.opcode as u32;
        self.body.blocks[self.block].insts.push(id);
    }

    pub fn hoist(&mut self, inst: Inst) -> Value {
        let id = self.body.insts.push(inst);
        self.positions[id] = self.opcode as u32;
        self.hoisted.push(id);
        Value::Inst(id)
    }

    /// Names the latest instruction. If the name was used before, it takes the place made for it then.
    #[inline]
    fn define_value(&mut self, latest: InstId, name: Option<Name<'a>>, at: usize) -> Read<InstId> {
        let name = self.fresh_name(name, at)?;
        self.body.insts[latest].name = name.kept();
        match self.bind(name, Local::Inst(latest), at)? {
            Local::Inst(id) if id != latest => {
                let mut insts = Vec::from(std::mem::take(&mut self.body.insts));
                let used = insts.swap_remove(id.index());
                self.body.insts = insts.into();
                let at = self.positions[id] as usize;
                self.reader.same_type(&self.body.insts[id].ty, &used.ty, at).map(|()| id)
            }
            _ => Ok(latest),
        }
    }

    /// Whether a value may have this type.
    pub fn admit(&self, ty: &Type, at: usize) -> Read<()> {
        if !matches!(ty, Type::Int(_) | Type::Ptr | Type::Void) {
            value_type_is_valid(ty).map_err(|error| self.reader.tokens.error_at(at, error))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value_type(&mut self) -> Read<Type> {
        self.reader.common_type().map_or_else(|| self.any_value_type(), Ok)
    }

    fn any_value_type(&mut self) -> Read<Type> {
        let at = self.reader.tokens.position();
        let ty = self.reader.ty()?;
        self.admit(&ty, at)?;
        Ok(ty)
    }

    #[inline(never)]
    pub fn typed_value(&mut self) -> Read<(Type, Value)> {
        let ty = self.value_type()?;
        let value = self.value(&ty)?;
        Ok((ty, value))
    }

    /// Most are a number, or the name of an instruction that has one.
    #[inline(always)]
    pub fn value(&mut self, ty: &Type) -> Read<Value> {
        let tokens = &mut self.reader.tokens;
        match (tokens.kind(), ty) {
            (Kind::Local, _)
                if let Some(number) = tokens.number_at(tokens.position())
                    && let Some(Local::Inst(id)) = self.names.numbered(number)
                    && self.body.insts[id].ty == *ty =>
            {
                tokens.eat(Kind::Local);
                Ok(Value::Inst(id))
            }
            (Kind::Number, &Type::Int(width)) => Ok(Value::int(self.reader.integer(width)?)),
            _ => self.any_value(ty),
        }
    }

    fn any_value(&mut self, ty: &Type) -> Read<Value> {
        if self.reader.tokens.kind() != Kind::Local {
            let constant = self.reader.constant(ty)?;
            return self.constant_value(constant);
        }
        let at = self.reader.tokens.advance();
        let binding = self.names.entry(self.reader.tokens.name_at(at)).get_or_insert_with(|| {
            let id = self.body.insts.push(Inst::new(InstKind::Unreachable, ty.clone(), []));
            self.positions[id] = at as u32;
            Binding { local: Local::Inst(id), pending: Some(at as u32) }
        });
        let (value, actual) = match binding.local {
            Local::Inst(id) => (Value::Inst(id), &self.body.insts[id].ty),
            Local::Argument(index) => {
                let signature = &self.reader.module.functions[self.function].signature;
                (Value::Argument(index), &signature.params[index as usize].ty)
            }
            label => return Err(self.mistaken(at, label)),
        };
        self.reader.same_type(actual, ty, at)?;
        Ok(value)
    }

    fn constant_value(&mut self, constant: Constant) -> Read<Value> {
        self.reaches_supported(&constant)?;
        if !is_outdated(&constant) {
            return Ok(Value::Constant(constant));
        }
        let expression = match constant {
            Constant::Expr(expression) => expression,
            Constant::Aggregate(ty, members) => return self.aggregate_value(ty, &members),
            other => return Ok(Value::Constant(other)),
        };
        // None of these can trap, so computing them on entry changes nothing.
        let operands =
            expression.operands.iter().map(|operand| self.constant_value(operand.clone()));
        let operands = operands.collect::<Read<Vec<_>>>()?;
        let inst = Inst::new(expression.kind.clone(), expression.ty.clone(), operands);
        Ok(self.hoist(Inst { flags: expression.flags, ..inst }))
    }

    /// Inserts the members that are computed among the others.
    fn aggregate_value(&mut self, ty: Type, members: &[Constant]) -> Read<Value> {
        let plain =
            |it: &Constant| if is_outdated(it) { Constant::zero(&it.ty()) } else { it.clone() };
        let mut whole =
            Value::Constant(Constant::Aggregate(ty.clone(), members.iter().map(plain).collect()));
        for (index, member) in (0..).zip(members).filter(|it| is_outdated(it.1)) {
            let mut operands = vec![whole, self.constant_value(member.clone())?];
            operands.extend(ty.lanes().map(|_| number(32, index)));
            let kind = ty.lanes().map_or(InstKind::InsertValue([index][..].into()), |_| {
                InstKind::Vector(VectorOp::Insert)
            });
            whole = self.hoist(Inst::new(kind, ty.clone(), operands));
        }
        Ok(whole)
    }

    fn reaches_supported(&self, constant: &Constant) -> Read<()> {
        let parts = match constant {
            Constant::Global(Global::Variable(id)) => {
                let feature = self.reader.module.variables[*id].unsupported.clone();
                return feature.map_or(Ok(()), |feature| Err(Stop::Unsupported(feature)));
            }
            Constant::Aggregate(_, members) => &members[..],
            Constant::Expr(expression) => &expression.operands,
            _ => &[],
        };
        parts.iter().try_for_each(|part| self.reaches_supported(part))
    }

    pub fn label(&mut self) -> Read<BlockId> {
        let at = self.reader.tokens.expect(Kind::Local)?;
        let binding = self.names.entry(self.reader.tokens.name_at(at)).get_or_insert_with(|| {
            Binding { local: Local::Label(self.labels.push(None)), pending: Some(at as u32) }
        });
        match binding.local {
            Local::Label(label) => Ok(label),
            value => Err(self.mistaken(at, value)),
        }
    }

    fn resolve_labels(&mut self) {
        for inst in self.body.insts.values_mut() {
            if inst.kind.is_terminator() || matches!(inst.kind, InstKind::Phi(_)) {
                for label in &mut inst.kind.blocks_mut() {
                    **label = self.labels[**label].expect("no label is pending");
                }
            }
        }
    }

    /// Finds the token that a flaw is about, by searching from its instruction's opcode.
    fn locate(&self, flaw: Flaw, start: usize) -> Diagnostic {
        let tokens = &self.reader.tokens;
        let opcode = flaw.inst.map_or(start, |inst| self.positions[inst] as usize);
        let local_at = |at| match tokens.kind_at(at) {
            Kind::Local => self.names.get(&tokens.name_at(at)),
            _ => None,
        };
        let mut rest = opcode..tokens.end();
        let found = match flaw.site {
            Site::Whole => return tokens.error_at(opcode, flaw.message),
            Site::Use(id) => rest.find(|&at| local_at(at) == Some(Local::Inst(id))),
            Site::Label(block) => rest.find(
                |&at| matches!(local_at(at), Some(Local::Label(l)) if self.labels[l] == Some(block)),
            ),
            Site::Case(index) => {
                rest.filter(|&at| tokens.text_at(at) == "label").nth(index + 1).map(|at| at - 2)
            }
        };
        tokens.complain(found.unwrap_or(opcode), flaw.message)
    }
}
