//! What the reader does not model, as values.

use crate::{Diagnostic, Op};
use thiserror::Error;

/// Why text gave no function.
#[derive(Clone, Debug)]
pub enum Refusal {
    Invalid(Diagnostic),
    Unmodelled(Gap),
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal::Invalid(diagnostic)
    }
}

impl From<Gap> for Refusal {
    fn from(gap: Gap) -> Refusal {
        Refusal::Unmodelled(gap)
    }
}

/// It shows as a noun, which is the same wherever the thing occurs, so that gaps can be counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Error)]
pub enum Gap {
    // Around the instructions.
    #[error("the key `{0}`")]
    Key(String),
    #[error("the property `{0}`")]
    Property(String),
    #[error("`{0}` above a function")]
    Heading(String),
    #[error("`{0}` on a stack object")]
    StackAttribute(String),
    #[error("the block attribute `{}`", .0.escape_debug())]
    BlockAttribute(String),
    #[error("a function that is not translated yet")]
    Untranslated,
    #[error("a function that GlobalISel gave up on")]
    FailedSelection,
    #[error("text that is not valid MIR ({0})")]
    Invalid(String),

    // Instructions. The first word of each is the opcode.
    #[error("{0}")]
    Opcode(String),
    #[error("{0} {1}")]
    Form(String, Form),
    #[error("{1} of {0}")]
    Unread(String, Part),
    #[error("`{1}` in {0}")]
    Word(String, String),
    #[error("an unpaired {0}")]
    Unpaired(String),
    #[error("a physical register that is live across {0}, which may become a call,")]
    LiveAcross(String),

    // Operands and types.
    #[error("the intrinsic {0}")]
    Intrinsic(String),
    #[error("inline assembly")]
    InlineAssembly,
    #[error("`target-flags({0})` on such an operand")]
    TargetFlags(String),
    #[error("a symbol with such a name")]
    ReservedName,
    #[error("the type {0}")]
    Type(String),
    #[error("a result that is written without its type")]
    UntypedResult,
    #[error("a scalable vector")]
    ScalableVector,
    #[error("a big-endian vector")]
    BigEndianVector,
    #[error("a vector of this size")]
    WideVector,
    #[error("so many uses of values that depend on G_IMPLICIT_DEF")]
    ManyUndefinedUses,

    // Registers.
    #[error("the register {0}")]
    Register(String),
    #[error("`{0}` as a register's bank or class")]
    RegisterClass(String),
    #[error("a scalar register for a value that may differ between threads")]
    Divergent,
    #[error("an access to the address space {0}")]
    AddressSpace(u32),
    #[error("selected code for this target")]
    Selected,
    #[error("a register class that is too narrow for its value")]
    NarrowClass,
    #[error("a register that is marked `{0}`")]
    RegisterFlag(String),
    #[error("a register that may be read after it is `killed` or `dead`")]
    ReadAfterLastUse,
    #[error("a subregister")]
    Subregister,
    #[error("a register's number with a leading zero")]
    LeadingZero,
    #[error("a virtual register as an implicit operand")]
    VirtualImplicit,
    #[error("a physical register that is neither an argument nor a result")]
    StrayRegister,
    #[error("a use of the condition flags that is not within its block, or is not stated")]
    StrayFlags,

    // Memory.
    #[error("`{0}` in a memory access")]
    AccessWord(String),
    #[error("`{0}` as what an access points into")]
    Pointee(String),
    #[error("an access of unknown size")]
    UnknownSize,
    #[error("a vector in memory whose lanes are not whole bytes")]
    PackedLanes,
    #[error("an extending load of a vector")]
    ExtendingVectorLoad,
    #[error("a volatile memory intrinsic")]
    VolatileIntrinsic,
    #[error("such a use of the constant pool")]
    PoolEntry,

    // Control flow.
    #[error("a block with more than G_BR after G_BRCOND")]
    SeveralBranches,
    #[error("a branch with nothing to fall through to")]
    NoFallThrough,
    #[error("a list of successors that differs from the block's branches")]
    Successors,
    #[error("a phi that does not have one value for each predecessor")]
    PhiSources,

    // Calls.
    #[error("a call frame that outlasts its block")]
    OpenCallFrame,
    #[error("a library routine with an uneven call frame")]
    UnevenCallFrame,
    #[error("@{0} as the library routine for `{op}` on {2} bits", op = .1.name())]
    Routine(String, Op, u32),
    #[error("a call of @{0} with its values in other than the standard places")]
    RoutinePlaces(String),
    #[error("a call of {0} without its standard registers")]
    RoutineRegisters(String),
    #[error("a call of {0} without its standard call frame")]
    RoutineFrame(String),
    #[error("a call of {0} without its standard register mask")]
    RoutineMask(String),

    // Between two versions of a function.
    #[error("a change of `{0}`")]
    Change(String),
    #[error("a change of the IR that memory accesses refer to")]
    ChangeOfIr,
    #[error("an argument register that is missing from `liveins`")]
    MissingLiveIn,
}

/// A use of an opcode that is otherwise modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Error)]
pub enum Form {
    #[error("with such a number")]
    Number,
    #[error("with such an operand")]
    Operand,
    #[error("with such a memory access")]
    Access,
    #[error("of this kind of object")]
    Object,
    #[error("on vectors")]
    Vectors,
    #[error("on bf16")]
    Bfloat,
    #[error("into a physical register")]
    PhysicalResult,
    #[error("without target flags")]
    NoTargetFlags,
    #[error("on an address that is not its table's")]
    OtherTable,
}

/// A part of an instruction that was given no meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Error)]
pub enum Part {
    #[error("the flag `{0}`")]
    Flag(String),
    #[error("`target-flags({0})`")]
    TargetFlags(String),
    #[error("the implicit operand `{0}`")]
    Implicit(String),
    #[error("a further operand")]
    Operand,
    #[error("a further result")]
    Result,
    #[error("a further memory access")]
    Access,
}
