//! A MIR function: arenas of instructions and registers, use lists, and their order in blocks.
//!
//! Erasing takes two moves. A *retired* instruction uses nothing but keeps its place, so that an
//! observer can see a step's old and new code together; *unlinking* then removes it.

use super::{Block, Inst, InstData, Isa, Opcode, Operand, Reg, Slot, Type};
use crate::graph::Graph;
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
    insts: PrimaryMap<Inst, Node>,
    regs: PrimaryMap<Reg, RegData>,
    blocks: PrimaryMap<Block, BlockData>,
}

#[derive(Clone, Debug)]
struct Node {
    data: InstData,
    /// For each operand, its index in its register's use list, so that removal takes constant time.
    use_index: SmallVec<[u32; 4]>,
    block: Block,
    previous: PackedOption<Inst>,
    next: PackedOption<Inst>,
    /// Increases along the block.
    sequence: u64,
    retired: bool,
}

#[derive(Clone, Debug)]
struct RegData {
    ty: Type,
    def: PackedOption<Inst>,
    uses: SmallVec<[Use; 2]>,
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
        &self.insts[inst].data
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
            insts: PrimaryMap::with_capacity(64),
            regs: PrimaryMap::with_capacity(64),
            blocks,
        }
    }

    pub fn pointer_type(&self) -> Type {
        Type::Pointer(self.isa.layout.pointer_width)
    }

    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.regs.push(RegData { ty, def: None.into(), uses: SmallVec::new() })
    }

    /// The first block made is the entry, and nothing may branch to it.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.regs[reg].ty
    }

    #[inline]
    pub fn width(&self, reg: Reg) -> u32 {
        self.regs[reg].ty.width()
    }

    /// The instruction that defines `reg`, or did until it was erased.
    #[inline]
    pub fn def(&self, reg: Reg) -> Inst {
        self.regs[reg].def.expect("a register in use has a definition")
    }

    /// As [`Function::def`], for a function that is being built or may be ill-formed.
    #[inline]
    pub fn try_def(&self, reg: Reg) -> Option<Inst> {
        self.regs[reg].def.expand()
    }

    /// In no particular order, but the same on every run.
    #[inline]
    pub fn uses(&self, reg: Reg) -> &[Use] {
        &self.regs[reg].uses
    }

    /// The value of a register that a constant defines, selected or not.
    #[inline]
    pub fn constant(&self, reg: Reg) -> Option<&Bits> {
        let data = &self[self.try_def(reg)?];
        match data.opcode {
            Opcode::Constant | Opcode::PoolLoad => data.operands[0].as_imm(),
            Opcode::Target(instr) if instr.behaviour == super::Behaviour::Constant => {
                data.operands[0].as_imm()
            }
            _ => None,
        }
    }

    /// Whether `data` computes on vectors, loads, stores or is a phi of them.
    #[inline]
    pub fn has_vector(&self, data: &InstData) -> bool {
        let first = data.operands.first().and_then(Operand::as_reg);
        matches!(data.opcode, Opcode::Vector(_))
            || data.defs.first().into_iter().chain(&first).any(|&reg| self.ty(reg).is_vector())
    }

    /// Whether `inst` has no effect and no result in use.
    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        self[inst].defs.iter().all(|&reg| self.uses(reg).is_empty()) && self[inst].is_removable()
    }

    #[inline]
    pub fn is_retired(&self, inst: Inst) -> bool {
        self.insts[inst].retired
    }

    /// How many instructions were ever made. A later one has a larger index.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    pub fn reg_capacity(&self) -> usize {
        self.regs.len()
    }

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

    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.blocks().flat_map(|block| self.insts(block))
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    pub fn first(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The last instruction that is not retired, which in a finished block is its terminator.
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        std::iter::successors(self.last(block), |&inst| self.previous(inst))
            .find(|&inst| !self.is_retired(inst))
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].previous.expand()
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block
    }

    /// A key that orders the instructions of one block, until the next insertion.
    #[inline]
    pub fn sequence(&self, inst: Inst) -> u64 {
        self.insts[inst].sequence
    }

    /// One block for every edge.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.terminator(block).into_iter().flat_map(|inst| self[inst].blocks())
    }

    pub fn graph(&self) -> Graph<Block> {
        Graph::new(self.entry(), |block| self.successors(block))
    }

    /// The function never checks `data`; that is the job of the well-formedness check.
    pub fn insert(&mut self, position: Position, data: InstData) -> Inst {
        let inst = self.insts.next_key();
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.previous(next), Some(next)),
            Position::End(block) => (block, self.last(block), None),
        };
        data.defs.iter().for_each(|&reg| self.regs[reg].def = inst.into());
        let use_index = (0..)
            .zip(&data.operands)
            .map(|(operand, value)| {
                value.as_reg().map_or(0, |reg| self.add_use(reg, Use { inst, operand }))
            })
            .collect();
        let (previous, next) = (PackedOption::from(previous), PackedOption::from(next));
        self.insts.push(Node {
            data,
            use_index,
            block,
            previous,
            next,
            sequence: 0,
            retired: false,
        });
        self.join(block, previous.expand(), Some(inst));
        self.join(block, Some(inst), next.expand());
        self.number(inst);
        inst
    }

    fn join(&mut self, block: Block, previous: Option<Inst>, next: Option<Inst>) {
        match previous {
            Some(previous) => self.insts[previous].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.insts[next].previous = previous.into(),
            None => self.blocks[block].last = previous.into(),
        }
    }

    /// Gives `inst` a sequence number. Where there is no room, it spreads out the shortest run of
    /// followers whose span exceeds the square of its length (Dietz and Sleator's rule).
    fn number(&mut self, inst: Inst) {
        let low = self.previous(inst).map_or(0, |previous| self.sequence(previous));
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
            self.insts[inst].sequence = low + index * gap;
            current = self.next(inst);
        }
    }

    fn add_use(&mut self, reg: Reg, site: Use) -> u32 {
        self.regs[reg].uses.push(site);
        self.regs[reg].uses.len() as u32 - 1
    }

    fn remove_use(&mut self, reg: Reg, site: Use) {
        let index = self.insts[site.inst].use_index[site.operand as usize];
        self.regs[reg].uses.swap_remove(index as usize);
        if let Some(moved) = self.regs[reg].uses.get(index as usize) {
            self.insts[moved.inst].use_index[moved.operand as usize] = index;
        }
    }

    /// Makes a register operand of a live instruction name `reg`.
    pub fn set_use(&mut self, site: Use, reg: Reg) {
        self.remove_use(self[site.inst].reg(site.operand as usize), site);
        let index = self.add_use(reg, site);
        let node = &mut self.insts[site.inst];
        node.data.operands[site.operand as usize] = Operand::Reg(reg);
        node.use_index[site.operand as usize] = index;
    }

    pub fn retire(&mut self, inst: Inst) {
        assert!(
            !std::mem::replace(&mut self.insts[inst].retired, true),
            "an instruction is erased once"
        );
        for operand in 0..self[inst].operands.len() {
            if let Some(reg) = self[inst].operands[operand].as_reg() {
                self.remove_use(reg, Use { inst, operand: operand as u32 });
            }
        }
    }

    /// Takes a retired instruction out of its block. Its data can still be read.
    pub fn unlink(&mut self, inst: Inst) {
        self.join(self.block_of(inst), self.previous(inst), self.next(inst));
    }

    /// Enters [`Stage::Plain`]: flags go, pointers become the integers that they are, and vectors
    /// the contents of a float register.
    pub fn make_plain(&mut self) {
        self.stage = Stage::Plain;
        for RegData { ty, .. } in self.regs.values_mut() {
            match ty {
                Type::Pointer(width) => *ty = Type::Scalar(*width),
                Type::Vector { .. } => *ty = Type::Float(ty.width()),
                _ => {}
            }
        }
        for Node { data, .. } in self.insts.values_mut() {
            data.flags = Flags::empty();
            match data.opcode {
                Opcode::Op(Op::PtrAdd) => data.opcode = Op::Add.into(),
                Opcode::Op(Op::PtrToInt | Op::IntToPtr | Op::Freeze) => {
                    data.opcode = Op::Copy.into()
                }
                Opcode::Op(Op::Bitcast)
                    if self.regs[data.defs[0]].ty == self.regs[data.reg(0)].ty =>
                {
                    data.opcode = Op::Copy.into()
                }
                Opcode::Op(Op::AssertSExt | Op::AssertZExt) => {
                    data.opcode = Op::Copy.into();
                    data.operands.truncate(1);
                }
                _ => {}
            }
        }
    }
}
