//! A function's body. Values in it are integers, pointers, floats, vectors, and aggregates of those.

use super::{Attributes, Constant, Pad, Signature, Type};
use crate::vector::{Mask, VectorOp};
use crate::{Bits, Effect, Flags, Op};
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// The first block is the entry. An instruction that no block lists is not part of the function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// May be shorter than the parameter list; the rest have no name.
    pub argument_names: Vec<Option<Arc<str>>>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub insts: PrimaryMap<InstId, Inst>,
    /// Those that the reader added to spell out another, whose operands they may use more than once.
    pub expansions: Vec<InstId>,
    /// Each with its instruction, if that is a load, a store or a branch as it was written.
    pub annotations: Vec<(Option<InstId>, Annotation)>,
}

/// What an attachment says, where a proof can use that. Its kind is among the unmodelled promises too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Annotation {
    AliasTag(AliasTag),
    /// `!llvm.loop` with `llvm.loop.mustprogress`, and otherwise only advice.
    MustProgress,
    /// One of those two kinds, in a form that is not known.
    Unknown,
}

/// A node of `!tbaa`, with all that it refers to. Those of two modules can be compared.
pub type AliasTag = Arc<AliasNode>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct AliasNode {
    /// Its own tokens, with `{}` for each of `children`.
    pub(super) words: String,
    pub(super) children: Vec<AliasTag>,
    /// With all of it written out: its levels, and about its bytes.
    pub(super) depth: u32,
    pub(super) size: usize,
}

/// Phis come first, and the one terminator last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub name: Option<Arc<str>>,
    pub insts: Vec<InstId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Argument(u32),
    Inst(InstId),
    Constant(Constant),
}

impl Value {
    pub fn int(bits: Bits) -> Value {
        Value::Constant(Constant::Int(bits))
    }

    pub fn as_int(&self) -> Option<&Bits> {
        if let Value::Constant(Constant::Int(bits)) = self { Some(bits) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub name: Option<Arc<str>>,
    pub kind: InstKind,
    pub flags: Flags,
    /// The result's type, or `void`.
    pub ty: Type,
    pub operands: SmallVec<[Value; 2]>,
    /// What a load's metadata or an intrinsic's result attributes promise of the result.
    pub promises: Option<Box<Attributes>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InstKind {
    /// An instruction or an intrinsic on values alone. One with two results gives `{T, i1}`. The
    /// `i1` argument of `abs`, `ctlz` and `cttz` is in the flags or the operation, not an operand.
    /// `Op::Copy` is a `bitcast` to the same type, or an intrinsic that returns its argument.
    Op(Op),
    /// `extractelement`, `insertelement` or a reduction.
    Vector(VectorOp),
    /// Operands: two vectors.
    Shuffle(Mask),
    /// A `cmpxchg` gives `{T, i1}`.
    Effect(Effect),
    /// Operands: the base, then the indices into this type. If any is a vector, so is the result.
    GetElementPtr(Type),
    /// In the entry block, with a constant count.
    Alloca {
        ty: Type,
        count: u64,
        align: u64,
    },
    /// Any other `alloca`. Operand: the count, unsigned.
    DynamicAlloca {
        ty: Type,
        align: u64,
    },
    /// Operand: the address.
    Load(Access),
    /// Operands: the value, the address.
    Store(Access),
    /// Operands: the destination, the source (for `memset`, the byte), the length.
    Memory {
        op: MemoryOp,
        destination_align: u64,
        source_align: u64,
        volatile: bool,
        /// `memcpy.inline` or `memset.inline`, which may call no routine.
        inline: bool,
    },
    ExtractValue(SmallVec<[u32; 2]>),
    /// Operands: the aggregate, the new member.
    InsertValue(SmallVec<[u32; 2]>),
    /// The block that each operand comes from, once for every edge.
    Phi(Vec<BlockId>),
    /// Operands: the callee, then the arguments. The signature of a direct call also has the
    /// attributes of the callee's own.
    Call(Arc<Signature>),
    /// First after the phis of a block that only unwinding leads to.
    LandingPad(Pad),
    /// `llvm.eh.typeid.for`. Operand: a symbol, or null.
    TypeId,
    /// Operand: the condition.
    Assume,
    /// Operand: the alloca.
    LifetimeStart,
    LifetimeEnd,
    /// With the kind of check that failed, if it is `llvm.ubsantrap`.
    Trap(Option<u8>),
    Jump(BlockId),
    /// Operand: the condition. The first block is taken when it is true.
    Branch([BlockId; 2]),
    /// Operand: the key.
    Switch {
        default: BlockId,
        cases: Vec<(Bits, BlockId)>,
    },
    /// Follows a call, and the two are an `invoke`. The second block is taken if the call unwinds.
    Unwind([BlockId; 2]),
    /// Operand: the result, if there is one.
    Return,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// `None` stands for the type's own alignment, which depends on the target.
    pub align: Option<u64>,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOp {
    Copy,
    Move,
    Set,
}

impl MemoryOp {
    pub(crate) const ALL: [MemoryOp; 3] = [MemoryOp::Copy, MemoryOp::Move, MemoryOp::Set];

    pub(crate) fn from_routine(name: &str) -> Option<MemoryOp> {
        MemoryOp::ALL.into_iter().find(|op| op.routine() == name)
    }

    /// The name of the C routine.
    pub fn routine(self) -> &'static str {
        ["memcpy", "memmove", "memset"][self as usize]
    }
}

impl Inst {
    #[inline]
    pub fn new(kind: InstKind, ty: Type, given: impl IntoIterator<Item = Value>) -> Inst {
        let given = given.into_iter();
        let mut operands = SmallVec::with_capacity(given.size_hint().0);
        given.for_each(|operand| operands.push(operand));
        Inst { name: None, kind, flags: Flags::empty(), ty, operands, promises: None }
    }

    /// The predicate of `fcmp`, or the classes of `is.fpclass`.
    pub(crate) fn immediate(&self) -> Option<&Bits> {
        let has_one = matches!(self.kind, InstKind::Op(op) if op.shape().has_immediate());
        self.operands.last().filter(|_| has_one)?.as_int()
    }
}

impl InstKind {
    pub fn is_terminator(&self) -> bool {
        use InstKind::*;
        matches!(self, Jump(_) | Branch(_) | Switch { .. } | Unwind(_) | Return | Unreachable)
    }

    /// One block for every edge.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            InstKind::Jump(block) => SmallVec::from_buf_and_len([*block; 2], 1),
            InstKind::Branch(blocks) | InstKind::Unwind(blocks) => SmallVec::from_buf(*blocks),
            InstKind::Switch { default, cases } => {
                std::iter::once(*default).chain(cases.iter().map(|(_, block)| *block)).collect()
            }
            _ => SmallVec::new(),
        }
    }

    /// Its successors, or the predecessors that a phi names.
    pub fn blocks_mut(&mut self) -> SmallVec<[&mut BlockId; 2]> {
        match self {
            InstKind::Jump(block) => std::iter::once(block).collect(),
            InstKind::Branch(blocks) | InstKind::Unwind(blocks) => blocks.iter_mut().collect(),
            InstKind::Phi(blocks) => blocks.iter_mut().collect(),
            InstKind::Switch { default, cases } => {
                std::iter::once(default).chain(cases.iter_mut().map(|it| &mut it.1)).collect()
            }
            _ => SmallVec::new(),
        }
    }
}

impl Body {
    pub fn entry(&self) -> BlockId {
        BlockId(0)
    }

    pub fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.insts.push(inst);
        self.blocks[block].insts.push(id);
        id
    }

    pub fn successors(&self, block: BlockId) -> SmallVec<[BlockId; 2]> {
        self.blocks[block]
            .insts
            .last()
            .map(|&last| self.insts[last].kind.successors())
            .unwrap_or_default()
    }

    pub fn instruction_count(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len()).sum()
    }

    /// `signature` is that of the function with this body.
    #[inline]
    pub fn type_of(&self, signature: &Signature, value: &Value) -> Type {
        match value {
            Value::Argument(index) => signature.params[*index as usize].ty.clone(),
            Value::Inst(id) => self.insts[*id].ty.clone(),
            Value::Constant(constant) => constant.ty(),
        }
    }
}
