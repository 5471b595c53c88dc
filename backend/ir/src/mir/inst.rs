//! What one MIR instruction is made of: opcode, results, operands and memory access.

use super::{Behaviour, Defs, Instr, Location, Packed, Passing, SymbolRef};
use crate::llvm::{Extension, MemoryOp};
use crate::vector::{Mask, VectorOp};
use crate::{Bits, Effect, Flags, Op};
use cranelift_entity::entity_impl;
use std::sync::Arc;
use thin_vec::ThinVec;

/// A virtual register, defined once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "%");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "%bb.");

/// An object in the frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "%stack.");

/// Each comment lists the operands. A *place* is an [`Operand::Passing`] until calls are lowered,
/// and an [`Operand::Location`] afterwards, when every value with a place fills a register or its
/// low 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// Registers, and an immediate if its shape has one. Once types are legal, a merge may make a
    /// float of two words and an unmerge may split one.
    Op(Op),
    /// As [`VectorOp`] says. Once types are legal, a scalar that goes into a lane may be wider and is
    /// cut, and one that comes out of a lane or a reduction may be wider and has zeros above.
    Vector(VectorOp),
    /// What one of those two becomes on plain bits, if it has vectors.
    Packed(Packed),
    /// As [`Effect`] says. Once calls are lowered, its values are as wide as registers.
    Effect(Effect),
    /// An immediate as wide as the result. A vector's first lane is least significant.
    Constant,
    /// As `Constant`, but read from the constant pool.
    PoolLoad,
    /// None. Each use makes its own arbitrary choice. No pass of ours creates one.
    ImplicitDef,
    /// A slot.
    FrameIndex,
    /// A symbol.
    GlobalValue,
    /// The address. A result wider than the access is extended as stated, or with arbitrary bits;
    /// a narrower one drops the padding.
    Load(Extension),
    /// The value, the address. A wider value is truncated, and a narrower one gets arbitrary padding.
    Store,
    /// The destination, the source (for `memset`, a value whose low byte counts), the length. The
    /// access has size 0 and the alignment that both addresses have. After legalization the
    /// length is as wide as a pointer and the byte is 32 bits wide; it then stays until emission.
    Memory(MemoryOp),
    /// A register and a block for each distinct predecessor.
    Phi,
    /// The place of each result. The first instruction of the function; it defines the arguments.
    Entry,
    /// The callee (a symbol or a register), the arguments, the place of each argument, the place of
    /// each result. It may read and write any memory, and may not return.
    Call,
    /// Laid out as `Call`, for a library routine that means this operation and nothing else. The
    /// arguments are the parts of each operand in turn, and the results the parts of the answer,
    /// each least significant first. A result on the stack is in the argument area.
    Routine(Op),
    /// None. Stops the program.
    Trap,
    /// The block.
    Jump,
    /// The condition, the block for not zero, the block for zero. Poison is undefined behaviour.
    Branch,
    /// The key, the default block, then an immediate and a block for each case.
    Switch,
    /// An index as wide as a pointer, then the blocks. Past the end is undefined behaviour.
    JumpTable,
    /// The values, then the place of each.
    Return,
    /// None. Reaching it is undefined behaviour.
    Unreachable,
    /// As the row says.
    Target(&'static Instr),
    /// An index into [`super::Imported::foreign`], then registers. Only llc's MIR has it.
    Foreign,
}

impl Opcode {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        match self {
            Target(instr) => instr.behaviour == Behaviour::Branch,
            _ => matches!(self, Jump | Branch | Switch | JumpTable | Return | Unreachable),
        }
    }

    /// Whether it becomes a call, which overwrites the temporary registers.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Routine(_) | Opcode::Memory(_))
    }

    #[inline]
    pub fn reads_memory(self) -> bool {
        match self {
            Opcode::Target(instr) => instr.behaviour == Behaviour::Load,
            _ => matches!(
                self,
                Opcode::Load(_) | Opcode::Memory(_) | Opcode::Call | Opcode::Effect(_)
            ),
        }
    }

    /// Whether it may write memory or stop the program, so that no access may move across it freely.
    #[inline]
    pub fn writes_memory(self) -> bool {
        match self {
            Opcode::Target(instr) => instr.behaviour == Behaviour::Store,
            _ => matches!(
                self,
                Opcode::Store | Opcode::Memory(_) | Opcode::Call | Opcode::Effect(_) | Opcode::Trap
            ),
        }
    }

    /// The name in MIR text.
    pub fn name(self) -> &'static str {
        match self {
            Opcode::Op(op) => op.mir_name(),
            Opcode::Vector(op) => op.mir_name(),
            Opcode::Packed(packed) => packed.opcode().name(),
            Opcode::Effect(effect) => effect.mir_name(),
            Opcode::Constant => "G_CONSTANT",
            Opcode::PoolLoad => "G_POOL_LOAD",
            Opcode::ImplicitDef => "G_IMPLICIT_DEF",
            Opcode::FrameIndex => "G_FRAME_INDEX",
            Opcode::GlobalValue => "G_GLOBAL_VALUE",
            Opcode::Load(extension) => ["G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD"][extension as usize],
            Opcode::Store => "G_STORE",
            Opcode::Memory(op) => ["G_MEMCPY", "G_MEMMOVE", "G_MEMSET"][op as usize],
            Opcode::Phi => "G_PHI",
            Opcode::Entry => "ENTRY",
            Opcode::Call => "CALL",
            Opcode::Routine(Op::UDiv) => "CALL_UDIV",
            Opcode::Routine(Op::SDiv) => "CALL_SDIV",
            Opcode::Routine(Op::URem) => "CALL_UREM",
            Opcode::Routine(Op::SRem) => "CALL_SREM",
            Opcode::Routine(_) => "CALL_FLOAT",
            Opcode::Trap => "G_TRAP",
            Opcode::Jump => "G_BR",
            Opcode::Branch => "G_BRCOND",
            Opcode::Switch => "G_SWITCH",
            Opcode::JumpTable => "G_BRJT",
            Opcode::Return => "RET",
            Opcode::Unreachable => "UNREACHABLE",
            Opcode::Target(instr) => instr.name,
            Opcode::Foreign => "FOREIGN",
        }
    }
}

impl From<VectorOp> for Opcode {
    fn from(op: VectorOp) -> Opcode {
        Opcode::Vector(op)
    }
}

impl From<Effect> for Opcode {
    fn from(effect: Effect) -> Opcode {
        Opcode::Effect(effect)
    }
}

impl From<Op> for Opcode {
    #[inline]
    fn from(op: Op) -> Opcode {
        Opcode::Op(op)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Imm(Bits),
    Block(Block),
    /// Stands for the slot's address.
    Slot(Slot),
    /// Stands for the symbol's address plus its offset.
    Symbol(Arc<SymbolRef>),
    Mask(Mask),
    /// Boxed, since it would make every operand a third larger.
    Passing(Box<Passing>),
    Location(Location),
}

/// Packed, so that an instruction's flags fit where its padding would be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(Rust, packed(2))]
pub struct Access {
    pub bytes: u32,
    /// A less aligned address is undefined behaviour.
    pub align: u32,
    pub volatile: bool,
}

impl Access {
    /// The part of this access that starts `offset` bytes in.
    pub fn part(self, offset: u32, bytes: u32) -> Access {
        Access { bytes, align: 1 << (self.align | offset).trailing_zeros(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstData {
    pub opcode: Opcode,
    pub flags: Flags,
    pub defs: Defs,
    pub operands: Operands,
    /// Present on loads, stores, atomics and memory intrinsics, generic or not.
    pub access: Option<Access>,
}

const _: () = assert!(size_of::<InstData>() <= 48 && size_of::<Operand>() <= 24);

/// One pointer, to the length and the operands.
pub type Operands = ThinVec<Operand>;

impl InstData {
    #[inline]
    pub fn new(
        opcode: impl Into<Opcode>,
        defs: &[Reg],
        operands: impl IntoIterator<Item = Operand>,
    ) -> InstData {
        let given = operands.into_iter();
        // `collect` would round the room up to four.
        let mut operands = Operands::with_capacity(given.size_hint().0);
        given.for_each(|operand| operands.push(operand));
        let (opcode, defs) = (opcode.into(), defs.into());
        InstData { opcode, flags: Flags::empty(), defs, operands, access: None }
    }

    /// The operand at `index`, which the opcode makes a register.
    #[inline]
    pub fn reg(&self, index: usize) -> Reg {
        self.operands[index].as_reg().expect("the operand is a register")
    }

    /// The operand at `index`, which the opcode makes an immediate.
    #[inline]
    pub fn imm(&self, index: usize) -> &Bits {
        self.operands[index].as_imm().expect("the operand is an immediate")
    }

    /// For a trap, the kind of check that failed, if it states one.
    pub fn trap_code(&self) -> Option<u8> {
        self.operands.first().and_then(Operand::as_imm).map(|code| code.byte(0))
    }

    /// A shuffle's mask; empty for any other instruction.
    pub fn mask(&self) -> &[Option<u32>] {
        if let Some(Operand::Mask(mask)) = self.operands.last() { mask } else { &[] }
    }

    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands.iter().filter_map(Operand::as_reg)
    }

    /// A terminator's successors, or a phi's predecessors.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.operands.iter().filter_map(Operand::as_block)
    }

    /// A phi's value from each predecessor.
    pub fn incoming(&self) -> impl Iterator<Item = (Reg, Block)> + '_ {
        self.uses().zip(self.blocks())
    }

    #[inline]
    pub fn op(&self) -> Option<Op> {
        if let Opcode::Op(op) = self.opcode { Some(op) } else { None }
    }

    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.access.is_some_and(|access| access.volatile)
    }

    /// Whether it may go when nothing uses its results.
    #[inline]
    pub fn is_removable(&self) -> bool {
        let opcode = self.opcode;
        !(matches!(opcode, Opcode::Entry)
            || opcode.is_terminator()
            || opcode.writes_memory()
            || self.is_volatile())
    }
}

impl Operand {
    #[inline]
    pub fn as_reg(&self) -> Option<Reg> {
        if let Operand::Reg(reg) = self { Some(*reg) } else { None }
    }

    #[inline]
    pub fn as_imm(&self) -> Option<&Bits> {
        if let Operand::Imm(bits) = self { Some(bits) } else { None }
    }

    #[inline]
    pub fn as_block(&self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(*block) } else { None }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<Bits> for Operand {
    #[inline]
    fn from(bits: Bits) -> Operand {
        Operand::Imm(bits)
    }
}

impl From<Block> for Operand {
    #[inline]
    fn from(block: Block) -> Operand {
        Operand::Block(block)
    }
}
