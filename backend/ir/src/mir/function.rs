//! A MIR function: arenas of instructions and registers, use lists, and their order in blocks.
//!
//! Erasing takes two moves. A *retired* instruction uses nothing but keeps its place, so that an
//! observer can see a step's old and new code together; *unlinking* then removes it.

use super::Packed;
use super::arenas::{Arenas, Link, RegData};
use super::{Behaviour, Block, Inst, InstData, Isa, Opcode, Operand, Origin, Reg, Slot, Type};
use crate::graph::Graph;
use crate::vector::VectorOp;
use crate::{Bits, Flags, Op};
use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;
use std::ops::Index;
use std::sync::Arc;

/// What the passes so far have established.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Calls pass whole values, and have no locations yet.
    Translated,
    /// Calls are lowered: each of their values has a location.
    Generic,
    /// Every instruction is legal for the target.
    Legalized,
    /// There is no poison, flag or pointer type any more. Selection is under way.
    Plain,
    /// The only generic instructions left are phis, calls, effects, memory intrinsics, traps and the
    /// terminators that have no condition.
    Selected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u64,
    pub align: u64,
    /// For a part of the caller's argument area: how far above the stack pointer it was on entry.
    pub incoming: Option<u32>,
}

impl SlotData {
    pub fn local(size: u64, align: u64) -> SlotData {
        SlotData { size, align, incoming: None }
    }
}

/// An operand that names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub inst: Inst,
    pub operand: u32,
}

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Inst),
    End(Block),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub isa: &'static Isa,
    pub stage: Stage,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The callees that may return twice.
    pub returns_twice: Vec<Arc<str>>,
    pub origin: Origin,
    /// Something in its text that has no meaning here. Nothing may compile the function or prove it.
    pub gap: Option<super::Gap>,
    arenas: Arenas,
    blocks: PrimaryMap<Block, BlockData>,
    /// Whether any register has been a vector.
    has_vectors: bool,
    /// How often an operand or a register has changed its type.
    pub(super) retypings: usize,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
}

/// The gap between the sequence numbers of appended instructions.
const STRIDE: u64 = 1 << 36;

impl Index<Inst> for Function {
    type Output = InstData;
    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.arenas.insts[inst]
    }
}

impl Function {
    pub fn new(name: Arc<str>, isa: &'static Isa, stage: Stage) -> Function {
        let (slots, blocks) = (PrimaryMap::new(), PrimaryMap::new());
        Function {
            name,
            isa,
            stage,
            slots,
            returns_twice: Vec::new(),
            origin: Origin::default(),
            gap: None,
            arenas: Arenas::new(),
            blocks,
            has_vectors: false,
            retypings: 0,
        }
    }

    /// A copy with blocks of the same numbers, and no instruction or register.
    pub(super) fn emptied(&self, arenas: Arenas) -> Function {
        Function {
            name: self.name.clone(),
            slots: self.slots.clone(),
            returns_twice: self.returns_twice.clone(),
            origin: self.origin.clone(),
            gap: self.gap.clone(),
            arenas,
            blocks: self.blocks.values().map(|_| BlockData::default()).collect(),
            ..*self
        }
    }

    /// Makes room for about `count` more instructions.
    pub fn reserve(&mut self, count: usize) {
        self.arenas.reserve(count);
    }

    #[inline]
    pub fn pointer_type(&self) -> Type {
        Type::Pointer(self.isa.layout.pointer_width)
    }

    #[inline]
    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.has_vectors |= ty.is_vector();
        self.arenas.regs.push(RegData {
            ty,
            def: None.into(),
            is_constant: false,
            uses: SmallVec::new(),
        })
    }

    /// The first block made is the entry, and nothing may branch to it.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.arenas.regs[reg].ty
    }

    #[inline]
    pub fn width(&self, reg: Reg) -> u32 {
        self.arenas.regs[reg].ty.width()
    }

    /// The instruction that defines `reg`, or did until it was erased.
    #[inline]
    pub fn def(&self, reg: Reg) -> Inst {
        self.arenas.regs[reg].def.expect("a register in use has a definition")
    }

    /// As [`Function::def`], for a function that is being built or may be ill-formed.
    #[inline]
    pub fn try_def(&self, reg: Reg) -> Option<Inst> {
        self.arenas.regs[reg].def.expand()
    }

    /// In no particular order, but the same on every run.
    #[inline]
    pub fn uses(&self, reg: Reg) -> &[Use] {
        &self.arenas.regs[reg].uses
    }

    /// The value of a register that a constant defines, selected or not.
    #[inline]
    pub fn constant(&self, reg: Reg) -> Option<&Bits> {
        if !self.arenas.regs[reg].is_constant {
            return None;
        }
        self[self.try_def(reg)?].operands.first()?.as_imm()
    }

    /// Whether two registers surely have the same value.
    #[inline]
    pub fn are_equal(&self, a: Reg, b: Reg) -> bool {
        a == b
            || self
                .constant(a)
                .is_some_and(|bits| self.constant(b) == Some(bits) && self.ty(a) == self.ty(b))
    }

    /// Whether `data` computes on vectors, loads, stores or is a phi of them.
    #[inline]
    pub fn has_vector(&self, data: &InstData) -> bool {
        let is_vector = |reg: Option<Reg>| reg.is_some_and(|reg| self.ty(reg).is_vector());
        self.has_vectors
            && (matches!(data.opcode, Opcode::Vector(_))
                || is_vector(data.defs.first().copied())
                || is_vector(data.operands.first().and_then(Operand::as_reg)))
    }

    /// The type of every register that was ever made.
    pub fn types(&self) -> impl Iterator<Item = Type> + '_ {
        self.arenas.regs.values().map(|reg| reg.ty)
    }

    /// Whether `inst` has no effect and no result in use.
    #[inline(always)]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let data = &self[inst];
        data.defs.iter().all(|&reg| self.uses(reg).is_empty()) && data.is_removable()
    }

    #[inline]
    pub fn is_retired(&self, inst: Inst) -> bool {
        self.arenas.links[inst].retired
    }

    /// How many instructions were ever made. A later one has a larger index.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.arenas.links.len()
    }

    #[inline]
    pub fn reg_capacity(&self) -> usize {
        self.arenas.regs.len()
    }

    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    /// The blocks that hold instructions, in the order they were made. An emptied block is gone.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks.iter().filter(|(_, data)| data.first.is_some()).map(|(block, _)| block)
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        let (mut blocks, mut next) = (self.blocks.values(), None);
        std::iter::from_fn(move || {
            let inst = next.or_else(|| blocks.find_map(|block| block.first.expand()))?;
            next = self.next(inst);
            Some(inst)
        })
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The last instruction that is not retired, which in a finished block is its terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        std::iter::successors(self.last(block), |&inst| self.previous(inst))
            .find(|&inst| !self.is_retired(inst))
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.arenas.links[inst].next.expand()
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.arenas.links[inst].previous.expand()
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.arenas.links[inst].block
    }

    /// A key that orders the instructions of one block, until the next insertion.
    #[inline]
    pub fn sequence(&self, inst: Inst) -> u64 {
        self.arenas.links[inst].sequence
    }

    /// One block for every edge.
    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let operands = self.terminator(block).map_or(&[][..], |inst| &self[inst].operands);
        operands.iter().filter_map(Operand::as_block)
    }

    pub fn graph(&self) -> Graph<Block> {
        Graph::new(self.entry(), |block| self.successors(block))
    }

    /// The function never checks `data`; that is the job of the well-formedness check.
    #[inline]
    pub fn insert(&mut self, position: Position, data: InstData) -> Inst {
        let (block, previous, next) = match position {
            Position::Before(next) => {
                (self.block_of(next), self.arenas.links[next].previous, next.into())
            }
            Position::End(block) => (block, self.blocks[block].last, None.into()),
        };
        self.arenas.links.push(Link { block, previous, next, sequence: 0, retired: false });
        self.arenas.use_indices.push(data.operands.len());
        let inst = self.arenas.insts.push(data);
        self.link(inst);
        inst
    }

    /// Tells the neighbours and the registers of a new instruction about it.
    fn link(&mut self, inst: Inst) {
        let data = &self.arenas.insts[inst];
        let Link { block, previous, next, .. } = self.arenas.links[inst];
        let is_constant = match data.opcode {
            Opcode::Target(instr) => instr.behaviour == Behaviour::Constant,
            opcode => matches!(opcode, Opcode::Constant | Opcode::PoolLoad),
        };
        for &reg in &data.defs {
            let reg = &mut self.arenas.regs[reg];
            (reg.def, reg.is_constant) = (inst.into(), is_constant);
        }
        for (operand, value) in (0..).zip(&data.operands) {
            if let Operand::Reg(reg) = *value {
                self.arenas.regs[reg].add_use(Use { inst, operand }, &mut self.arenas.use_indices);
            }
        }
        self.join(block, previous.expand(), Some(inst));
        self.join(block, Some(inst), next.expand());
        self.number(inst);
    }

    #[inline]
    fn join(&mut self, block: Block, previous: Option<Inst>, next: Option<Inst>) {
        match previous {
            Some(previous) => self.arenas.links[previous].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.arenas.links[next].previous = previous.into(),
            None => self.blocks[block].last = previous.into(),
        }
    }

    /// Gives `inst` a sequence number. Where there is no room, it spreads out the shortest run of
    /// followers whose span exceeds the square of its length (Dietz and Sleator's rule).
    fn number(&mut self, inst: Inst) {
        let low = self.previous(inst).map_or(0, |previous| self.sequence(previous));
        let (mut count, mut end) = (2, self.next(inst));
        let room = end.map_or(2 * STRIDE, |next| self.sequence(next) - low);
        if room > count * count {
            self.arenas.links[inst].sequence = low + room / 2;
            return;
        }
        while let Some(follower) =
            end.filter(|&follower| self.sequence(follower) - low <= count * count)
        {
            (count, end) = (count + 1, self.next(follower));
        }
        let gap = end.map_or(STRIDE, |end| (self.sequence(end) - low) / count);
        let mut current = Some(inst);
        for index in 1..count {
            let Some(inst) = current else { break };
            self.arenas.links[inst].sequence = low + index * gap;
            current = self.next(inst);
        }
    }

    /// Makes a register operand of a live instruction name `reg`.
    pub fn set_use(&mut self, site: Use, reg: Reg) {
        let old = self[site.inst].reg(site.operand as usize);
        self.retypings += usize::from(self.ty(old) != self.ty(reg));
        self.arenas.regs[old].remove_use(site, &mut self.arenas.use_indices);
        self.attach(site, reg);
    }

    /// Makes every use of `old` a use of another register, and gives those uses. They come last in
    /// that register's list.
    pub fn replace_uses(&mut self, old: Reg, new: Reg) -> &[Use] {
        assert_ne!(old, new, "a register cannot replace itself");
        self.retypings += usize::from(self.ty(old) != self.ty(new));
        let first = self.uses(new).len();
        while let Some(site) = self.arenas.regs[old].uses.pop() {
            self.attach(site, new);
        }
        &self.uses(new)[first..]
    }

    #[inline]
    fn attach(&mut self, site: Use, reg: Reg) {
        self.arenas.regs[reg].add_use(site, &mut self.arenas.use_indices);
        self.arenas.insts[site.inst].operands[site.operand as usize] = Operand::Reg(reg);
    }

    pub fn retire(&mut self, inst: Inst) {
        let Arenas { insts, links, regs, use_indices } = &mut self.arenas;
        assert!(
            !std::mem::replace(&mut links[inst].retired, true),
            "an instruction is erased once"
        );
        for (operand, value) in (0..).zip(&insts[inst].operands) {
            if let Operand::Reg(reg) = *value {
                regs[reg].remove_use(Use { inst, operand }, use_indices);
            }
        }
    }

    /// Takes a retired instruction out of its block. Its data can still be read.
    #[inline]
    pub fn unlink(&mut self, inst: Inst) {
        self.join(self.block_of(inst), self.previous(inst), self.next(inst));
    }

    /// Enters [`Stage::Plain`]: flags go, pointers become the integers that they are, and vectors
    /// the contents of a float register.
    pub fn make_plain(&mut self) {
        (self.stage, self.retypings) = (Stage::Plain, self.retypings + 1);
        let plain = |ty: Type| match ty {
            Type::Pointer(width) => Type::Scalar(width),
            Type::Vector { .. } => Type::Float(ty.width()),
            _ => ty,
        };
        for inst in self.arenas.links.keys() {
            if self.is_retired(inst) {
                continue;
            }
            let (regs, data) = (&self.arenas.regs, &mut self.arenas.insts[inst]);
            data.flags = Flags::empty();
            match data.opcode {
                Opcode::Op(Op::PtrAdd) => data.opcode = Op::Add.into(),
                Opcode::Op(Op::PtrToInt | Op::IntToPtr | Op::Freeze) => {
                    data.opcode = Op::Copy.into()
                }
                Opcode::Op(Op::Bitcast)
                    if plain(regs[data.defs[0]].ty) == plain(regs[data.reg(0)].ty) =>
                {
                    data.opcode = Op::Copy.into()
                }
                Opcode::Op(Op::AssertSExt | Op::AssertZExt) => {
                    data.opcode = Op::Copy.into();
                    data.operands.truncate(1);
                }
                _ => {}
            }
            if self.has_vectors
                && self[inst].op() != Some(Op::Copy)
                && let Some(packed) = Packed::of(self, &self[inst])
            {
                let data = &mut self.arenas.insts[inst];
                if data.opcode == VectorOp::Shuffle.into() {
                    data.operands[2] = Packed::mask_bits(data.mask()).into();
                }
                data.opcode = Opcode::Packed(packed);
            }
        }
        self.arenas.regs.values_mut().for_each(|reg| reg.ty = plain(reg.ty));
    }
}
