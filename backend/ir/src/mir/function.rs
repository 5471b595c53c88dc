//! A MIR function: arenas of instructions and registers, use lists, and their order in blocks.
//!
//! Erasing takes two moves. A *retired* instruction uses nothing but keeps its place, so that an
//! observer can see a step's old and new code together; *unlinking* then removes it.

use super::Packed;
use super::arenas::{Arenas, Link, RegData, index_place};
use super::{Behaviour, Block, Inst, InstData, Isa, Opcode, Operand, Origin, Reg, Slot, Type, key};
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
    /// Whether any register may be a vector.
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
            key: 0,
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
        self.has_vectors && self.names_vector(data)
    }

    fn names_vector(&self, data: &InstData) -> bool {
        let is_vector = |reg: Option<Reg>| reg.is_some_and(|reg| self.ty(reg).is_vector());
        matches!(data.opcode, Opcode::Vector(_))
            || is_vector(data.defs.first().copied())
            || is_vector(data.operands.first().and_then(Operand::as_reg))
    }

    /// [`Function::has_vector`] of an instruction in the function.
    #[inline]
    pub fn is_on_vectors(&self, inst: Inst) -> bool {
        self.arenas.links[inst].has_vector
    }

    /// The [`key`] of its opcode.
    #[inline]
    pub fn key(&self, inst: Inst) -> usize {
        self.arenas.links[inst].key.into()
    }

    /// That of the instruction that defines `reg`.
    #[inline]
    pub fn def_key(&self, reg: Reg) -> usize {
        self.arenas.regs[reg].key.into()
    }

    /// The type of every register that was ever made.
    pub fn types(&self) -> impl Iterator<Item = Type> + '_ {
        self.arenas.regs.values().map(|reg| reg.ty)
    }

    /// Whether `inst` has no effect and no result in use.
    #[inline(always)]
    pub fn is_dead(&self, inst: Inst) -> bool {
        self.arenas.links[inst].is_removable
            && self[inst].defs.iter().all(|&reg| self.uses(reg).is_empty())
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
        let (links, mut next) = (&self.arenas.links, self.blocks[block].first);
        std::iter::from_fn(move || next.expand().inspect(|&inst| next = links[inst].next))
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
        let mut last = self.last(block)?;
        while self.is_retired(last) {
            last = self.previous(last)?;
        }
        Some(last)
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
    pub fn insert(&mut self, position: Position, data: InstData) -> Inst {
        let (key, has_vector) = (key(data.opcode) as u16, self.has_vector(&data));
        let is_removable = data.is_removable();
        let Arenas { insts, links, regs, use_indices } = &mut self.arenas;
        let inst = links.next_key();
        let (block, previous, next, high) = match position {
            Position::Before(next) => {
                let link = &mut links[next];
                let previous = std::mem::replace(&mut link.previous, inst.into());
                (link.block, previous, next.into(), Some(link.sequence))
            }
            Position::End(block) => (
                block,
                std::mem::replace(&mut self.blocks[block].last, inst.into()),
                None.into(),
                None,
            ),
        };
        let low = match previous.expand() {
            Some(previous) => {
                links[previous].next = inst.into();
                links[previous].sequence
            }
            None => {
                self.blocks[block].first = inst.into();
                0
            }
        };
        let is_constant = match data.opcode {
            Opcode::Target(instr) => instr.behaviour == Behaviour::Constant,
            opcode => matches!(opcode, Opcode::Constant | Opcode::PoolLoad),
        };
        for &reg in &data.defs {
            let reg = &mut regs[reg];
            (reg.def, reg.is_constant, reg.key) = (inst.into(), is_constant, key);
        }
        let first_index = use_indices.len() as u32;
        for (operand, value) in (0..).zip(&data.operands) {
            use_indices
                .push(value.as_reg().map_or(0, |reg| regs[reg].add_use(Use { inst, operand })));
        }
        let room = high.map_or(2 * STRIDE, |high| high - low);
        links.push(Link {
            block,
            previous,
            next,
            sequence: low + room / 2,
            first_index,
            retired: false,
            key,
            has_vector,
            is_removable,
        });
        insts.push(data);
        if room <= 4 {
            self.spread(inst, low);
        }
        inst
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

    /// Makes room for the sequence number of `inst`, which follows `low`. It spreads out the shortest
    /// run of followers whose span exceeds the square of its length (Dietz and Sleator's rule).
    #[cold]
    fn spread(&mut self, inst: Inst, low: u64) {
        let (mut count, mut end) = (2, self.next(inst));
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
        let Arenas { links, regs, use_indices, .. } = &mut self.arenas;
        regs[old].remove_use(site, links, use_indices);
        self.attach(site, reg);
        if self.ty(old) != self.ty(reg) {
            self.retypings += 1;
            self.refresh(site.inst);
        }
    }

    /// Brings what is kept beside an instruction up to date with its opcode and its types.
    fn refresh(&mut self, inst: Inst) {
        let (key, has_vector) = (key(self[inst].opcode) as u16, self.has_vector(&self[inst]));
        let Arenas { insts, links, regs, .. } = &mut self.arenas;
        (links[inst].key, links[inst].has_vector) = (key, has_vector);
        insts[inst].defs.iter().for_each(|&reg| regs[reg].key = key);
    }

    /// Makes every use of `old` a use of another register, and gives those uses. They come last in
    /// that register's list.
    pub fn replace_uses(&mut self, old: Reg, new: Reg) -> &[Use] {
        assert_ne!(old, new, "a register cannot replace itself");
        let first = self.uses(new).len();
        if first == 0 {
            // The list changes hands, so each use keeps its index.
            let Arenas { insts, regs, .. } = &mut self.arenas;
            let uses = std::mem::take(&mut regs[old].uses);
            for site in &uses {
                insts[site.inst].operands[site.operand as usize] = Operand::Reg(new);
            }
            regs[new].uses = uses;
        }
        while let Some(site) = self.arenas.regs[old].uses.pop() {
            self.attach(site, new);
        }
        if self.ty(old) != self.ty(new) {
            self.retypings += 1;
            (first..self.uses(new).len())
                .for_each(|index| self.refresh(self.uses(new)[index].inst));
        }
        &self.uses(new)[first..]
    }

    #[inline]
    fn attach(&mut self, site: Use, reg: Reg) {
        let Arenas { links, regs, use_indices, .. } = &mut self.arenas;
        use_indices[index_place(links, site)] = regs[reg].add_use(site);
        self.arenas.insts[site.inst].operands[site.operand as usize] = Operand::Reg(reg);
    }

    pub fn retire(&mut self, inst: Inst) {
        self.retire_with(inst, |_, _| {});
    }

    /// `released` is told of each register that loses a use, and of how many it has left.
    #[inline]
    pub fn retire_with(&mut self, inst: Inst, mut released: impl FnMut(Reg, usize)) {
        let Arenas { insts, links, regs, use_indices } = &mut self.arenas;
        assert!(
            !std::mem::replace(&mut links[inst].retired, true),
            "an instruction is erased once"
        );
        for (operand, value) in (0..).zip(&insts[inst].operands) {
            if let Operand::Reg(reg) = *value {
                released(reg, regs[reg].remove_use(Use { inst, operand }, links, use_indices));
            }
        }
    }

    /// Takes a retired instruction out of its block. Its data can still be read.
    #[inline]
    pub fn unlink(&mut self, inst: Inst) {
        let Link { block, previous, next, .. } = self.arenas.links[inst];
        self.join(block, previous.expand(), next.expand());
    }

    /// Enters [`Stage::Plain`]: flags go, pointers become the integers that they are, and vectors
    /// the contents of a float register.
    pub fn make_plain(&mut self) {
        (self.stage, self.retypings) = (Stage::Plain, self.retypings + 1);
        let mut changed = Vec::new();
        for inst in self.arenas.links.keys() {
            if !self.is_retired(inst) && self.make_inst_plain(inst) {
                changed.push(inst);
            }
        }
        self.arenas.regs.values_mut().for_each(|reg| reg.ty = plain(reg.ty));
        changed.iter().for_each(|&inst| self.refresh(inst));
        self.has_vectors = changed.iter().any(|&inst| self.is_on_vectors(inst));
    }

    /// Says whether its opcode changes, or it has vectors.
    #[inline]
    fn make_inst_plain(&mut self, inst: Inst) -> bool {
        let (regs, data) = (&self.arenas.regs, &mut self.arenas.insts[inst]);
        data.flags = Flags::empty();
        let op = match data.op() {
            Some(Op::PtrAdd) => Some(Op::Add),
            Some(Op::PtrToInt | Op::IntToPtr | Op::Freeze) => Some(Op::Copy),
            Some(Op::Bitcast) if plain(regs[data.defs[0]].ty) == plain(regs[data.reg(0)].ty) => {
                Some(Op::Copy)
            }
            Some(Op::AssertSExt | Op::AssertZExt) => {
                data.operands.truncate(1);
                Some(Op::Copy)
            }
            _ => None,
        };
        data.opcode = op.map_or(data.opcode, Opcode::Op);
        if self.has_vectors
            && self[inst].op() != Some(Op::Copy)
            && let Some(packed) = Packed::of(self, &self[inst])
        {
            let data = &mut self.arenas.insts[inst];
            if data.opcode == VectorOp::Shuffle.into() {
                data.operands[2] = Packed::mask_bits(data.mask()).into();
            }
            data.opcode = Opcode::Packed(packed);
            return true;
        }
        op.is_some() || self.is_on_vectors(inst)
    }
}

fn plain(ty: Type) -> Type {
    match ty {
        Type::Pointer(width) => Type::Scalar(width),
        Type::Vector { .. } => Type::Float(ty.width()),
        _ => ty,
    }
}
