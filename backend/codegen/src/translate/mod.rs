//! IR to generic MIR, one instruction at a time and with no cleverness.
//!
//! An aggregate becomes a register for each of its leaves. Constants and the addresses of slots are
//! built anew at each use. `undef` and `poison` become zero, and fast-math flags are dropped.
//! Unreachable blocks are left out.

mod address;
mod calls;
mod exceptions;
mod values;

use crate::editor::{Build, Cursor};
use crate::{Observer, Translation};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use lockstep_ir::graph::reverse_postorder;
use lockstep_ir::llvm::{
    self, BlockId, Body, DataLayout, Extension, InstId, InstKind, Landings, MemoryOp, Value,
};
use lockstep_ir::mir::{
    self, Access, Block, InstData, Isa, Opcode, Operand, Operands, Position, Reg, Slot, SlotData,
    Stage,
};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Effect, Flags, Op, Unsupported};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::cell::OnceCell;
use values::one;

type Leaves = SmallVec<[Reg; 2]>;
type Outcome<T> = Result<T, Unsupported>;

struct Translator<'a> {
    module: &'a llvm::Module,
    body: &'a Body,
    layout: DataLayout,
    at: Cursor<'a>,
    arguments: Vec<Leaves>,
    values: PrimaryMap<InstId, Leaves>,
    slots: SecondaryMap<InstId, Option<Slot>>,
    blocks: SecondaryMap<BlockId, Option<Block>>,
    source: &'a llvm::Function,
    landings: OnceCell<Landings<'a>>,
    /// For a landing pad, what each edge brings.
    landed: SecondaryMap<BlockId, Vec<(Block, [Reg; 2])>>,
}

pub(crate) fn translate(
    module: &llvm::Module,
    id: llvm::FuncId,
    isa: &'static Isa,
    observer: &mut dyn Observer,
) -> Outcome<mir::Function> {
    let source = &module.functions[id];
    let body = source
        .body
        .as_ref()
        .ok_or_else(|| Unsupported::new("a function with no body"))?
        .as_ref()
        .map_err(Clone::clone)?;
    let mut function = mir::Function::new(source.symbol.name.clone(), isa, Stage::Translated);
    function.origin = mir::Origin::of(module, id, isa.layout);
    // Later passes replace most instructions several times. Room that is never touched costs
    // nothing, and copying a large arena costs much.
    function.reserve(12 * body.insts.len());
    let order = reverse_postorder(body.entry(), |block| body.successors(block));
    // Blocks keep the order of the text, which is the front end's advice on layout.
    let (mut blocks, mut in_text_order) = (SecondaryMap::new(), order.clone());
    in_text_order.sort_unstable();
    blocks.resize(body.blocks.len());
    in_text_order.into_iter().for_each(|block| blocks[block] = Some(function.new_block()));

    let at = Cursor { position: Position::End(function.entry()), function: &mut function };
    let (values, slots) = (body.insts.keys().map(|_| Leaves::new()).collect(), SecondaryMap::new());
    let mut translator = Translator {
        module,
        body,
        layout: isa.layout,
        at,
        arguments: Vec::new(),
        values,
        slots,
        blocks,
        source,
        landings: OnceCell::new(),
        landed: SecondaryMap::new(),
    };
    translator.entry()?;
    for &block in &order {
        translator.at.position = Position::End(translator.block(block));
        for &inst in &body.blocks[block].insts {
            translator.values[inst] = translator.inst(inst)?;
        }
    }
    order.iter().try_for_each(|&block| translator.phis(block))?;
    let Translator { blocks, .. } = translator;
    observer.translated(&Translation { module, source: id, function: &function, blocks: &blocks });
    Ok(function)
}

impl Translator<'_> {
    fn block(&self, block: BlockId) -> Block {
        self.blocks[block].expect("a successor of a reachable block is reachable")
    }

    fn put(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) {
        self.at.put(InstData::new(opcode, &[], operands));
    }

    /// Done last, when every incoming value exists.
    fn phis(&mut self, block: BlockId) -> Outcome<()> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        for &id in &self.body.blocks[block].insts {
            let kind = &self.body.insts[id].kind;
            if matches!(kind, InstKind::LandingPad(_)) {
                all.extend(self.landing_phis(block, id));
            }
            let InstKind::Phi(sources) = kind else { break };
            let first = all.len();
            all.extend(self.values[id].iter().map(|&reg| InstData::new(Opcode::Phi, &[reg], [])));
            all[first..].iter_mut().for_each(|phi| phi.operands.reserve(2 * sources.len()));
            seen.clear();
            for (value, &source) in self.body.insts[id].operands.iter().zip(sources) {
                let Some(source) = self.blocks[source].filter(|&source| seen.insert(source)) else {
                    continue;
                };
                self.at.position = Position::Before(
                    self.at.function.last(source).expect("a block has a terminator"),
                );
                for (phi, reg) in all[first..].iter_mut().zip(self.value(value)?) {
                    phi.operands.push(reg.into());
                    phi.operands.push(source.into());
                }
            }
        }
        self.at.position = Position::Before(
            self.at.function.first(self.block(block)).expect("a block has a terminator"),
        );
        for phi in all {
            self.at.put(phi);
        }
        Ok(())
    }

    fn inst(&mut self, id: InstId) -> Outcome<Leaves> {
        let inst = &self.body.insts[id];
        let operands = &inst.operands;
        match &inst.kind {
            InstKind::Op(_) | InstKind::GetElementPtr(_) => {
                return self.compute(&inst.kind, inst.flags, &inst.ty, operands);
            }
            InstKind::Alloca { ty, count, align } => {
                let size = self.layout.size(ty).saturating_mul(*count);
                self.slots[id] = Some(self.at.function.slots.push(SlotData::local(size, *align)));
                return self.value(&Value::Inst(id));
            }
            InstKind::Load(access) => {
                let address = self.scalar(&operands[0])?;
                let mut leaves = Leaves::new();
                for &(offset, ty, access) in &values::accesses(self.layout, &inst.ty, *access) {
                    let address = self.at.offset(address, offset);
                    leaves.push(self.at.load(ty, Extension::None, address, access));
                }
                return Ok(leaves);
            }
            InstKind::Store(access) => {
                let (value, address) = (self.value(&operands[0])?, self.scalar(&operands[1])?);
                let ty = self.body.type_of(&self.source.signature, &operands[0]);
                for (leaf, (offset, _, access)) in
                    value.into_iter().zip(values::accesses(self.layout, &ty, *access))
                {
                    let address = self.at.offset(address, offset);
                    self.at.store(leaf, address, access);
                }
            }
            &InstKind::Memory { op, destination_align, source_align, volatile, inline: _ } => {
                let align = if op == MemoryOp::Set {
                    destination_align
                } else {
                    destination_align.min(source_align)
                };
                let access = Some(Access { bytes: 0, align: values::clamp_align(align), volatile });
                let operands = self.operands(operands)?;
                self.at
                    .put(InstData { access, ..InstData::new(Opcode::Memory(op), &[], operands) });
            }
            InstKind::ExtractValue(path) => {
                return Ok(Leaves::from_slice(
                    &self.value(&operands[0])?[self.member(&operands[0], path)],
                ));
            }
            InstKind::InsertValue(path) => {
                let mut leaves = self.value(&operands[0])?;
                leaves[self.member(&operands[0], path)].copy_from_slice(&self.value(&operands[1])?);
                return Ok(leaves);
            }
            InstKind::Vector(op) => return self.same(*op, inst, None),
            InstKind::Shuffle(mask) => {
                return self.same(VectorOp::Shuffle, inst, Some(Operand::Mask(mask.clone())));
            }
            InstKind::Effect(Effect::ReturnAddress) => {
                let ty = self.at.function.pointer_type();
                return Ok(one(match operands[0].as_int().is_some_and(Bits::is_zero) {
                    true => self.at.build(Effect::ReturnAddress, ty, []),
                    false => self.at.typed_bits(ty, Bits::zero(ty.width())),
                }));
            }
            InstKind::Effect(effect) => return self.same(*effect, inst, None),
            InstKind::DynamicAlloca { ty, align } => {
                let count = self.scalar(&operands[0])?;
                let bytes = self.scale(count, Extension::Zero, self.layout.size(ty));
                let effect = Effect::Allocate(values::clamp_align(*align).ilog2() as u8);
                let ty = self.at.function.pointer_type();
                return Ok(one(self.at.build(effect, ty, [bytes.into()])));
            }
            InstKind::Phi(_) | InstKind::LandingPad(_) => return Ok(self.fresh(&inst.ty)),
            InstKind::TypeId => {
                let selector = self.landings().selector(&operands[0]);
                return Ok(one(self.at.number(32, selector.into())));
            }
            &InstKind::Unwind(blocks) => self.unwind(blocks),
            InstKind::Call(signature) => return self.call(signature, operands),
            InstKind::Assume | InstKind::LifetimeStart | InstKind::LifetimeEnd => {}
            InstKind::Trap(None) => self.put(Opcode::Trap, []),
            &InstKind::Trap(Some(code)) => {
                self.put(Opcode::Trap, [Operand::Imm(Bits::new(8, code.into()))])
            }
            InstKind::Unreachable => self.put(Opcode::Unreachable, []),
            InstKind::Jump(block) => self.put(Opcode::Jump, [self.block(*block).into()]),
            InstKind::Branch([yes, no]) => {
                let condition = self.scalar(&operands[0])?;
                self.put(
                    Opcode::Branch,
                    [condition.into(), self.block(*yes).into(), self.block(*no).into()],
                );
            }
            InstKind::Switch { default, cases } => {
                let mut operands = self.operands(operands)?;
                operands.push(self.block(*default).into());
                operands.extend(
                    cases
                        .iter()
                        .flat_map(|(key, block)| [key.clone().into(), self.block(*block).into()]),
                );
                self.put(Opcode::Switch, operands);
            }
            InstKind::Return => {
                let mut operands = self.operands(operands)?;
                operands.extend(self.result_places(&self.source.signature));
                self.put(Opcode::Return, operands);
            }
        }
        Ok(Leaves::new())
    }

    /// An instruction that MIR has just as IR does, but for one more operand at most.
    fn same(
        &mut self,
        opcode: impl Into<Opcode>,
        inst: &llvm::Inst,
        last: Option<Operand>,
    ) -> Outcome<Leaves> {
        let (operands, results) = (self.operands(&inst.operands)?, self.fresh(&inst.ty));
        let mut data = InstData::new(opcode, &results, operands.into_iter().chain(last));
        if let Opcode::Effect(Effect::Atomic(..)) = data.opcode {
            let value = results.first().copied().unwrap_or_else(|| data.reg(1));
            let bytes = self.at.function.width(value).div_ceil(8);
            data.access = Some(Access { bytes, align: bytes, volatile: true });
        }
        self.at.put(data);
        Ok(results)
    }

    /// An operation, as an instruction or as a constant expression.
    fn compute(
        &mut self,
        kind: &InstKind,
        flags: Flags,
        ty: &llvm::Type,
        values: &[Value],
    ) -> Outcome<Leaves> {
        let op = match kind {
            InstKind::Op(op) => *op,
            InstKind::GetElementPtr(element) => {
                return Ok(one(self.address(element, ty, values)?));
            }
            _ => return Err(Unsupported::new("this kind of constant expression")),
        };
        let first = self.value(&values[0])?;
        let word = self.layout.pointer_width;
        Ok(match op {
            Op::Copy => first,
            Op::Freeze => first.into_iter().map(|leaf| self.at.unary(op, leaf)).collect(),
            Op::Select => {
                let pairs = self.value(&values[1])?.into_iter().zip(self.value(&values[2])?);
                pairs.map(|(then, otherwise)| self.at.select(first[0], then, otherwise)).collect()
            }
            Op::PtrToInt if ty.lanes().is_none() => {
                let address = self.at.op(op, mir::Type::Scalar(word), &first);
                one(self.at.resize(address, self.layout.width(ty), Extension::Zero))
            }
            Op::IntToPtr if ty.lanes().is_none() => {
                let address = self.at.resize(first[0], word, Extension::Zero);
                one(self.at.op(op, mir::Type::Pointer(word), &[address]))
            }
            _ => {
                let (values, immediate) =
                    values.split_at(values.len() - usize::from(op.shape().has_immediate()));
                let mut data = InstData::new(op, &[], []);
                data.operands = Operands::with_capacity(values.len() + immediate.len());
                data.operands.push(first[0].into());
                for value in &values[1..] {
                    data.operands.push(self.scalar(value)?.into());
                }
                if let Some(bits) = immediate.first().and_then(Value::as_int) {
                    data.operands.push(bits.clone().into());
                }
                let results = self.fresh(ty);
                results.iter().for_each(|&reg| data.defs.push(reg));
                data.flags =
                    if op.is_float() { Flags::empty() } else { flags & op.allowed_flags() };
                self.at.put(data);
                results
            }
        })
    }
}
