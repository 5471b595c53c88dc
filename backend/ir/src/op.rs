//! The operations on values that IR and MIR share, one table row each, with their poison flags.

use crate::Bits;
use std::fmt;

bitflags::bitflags! {
    /// Promises on an instruction. The result is poison when one is broken.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        /// On `abs`: the most negative input gives poison.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// `getelementptr` only. Translation drops it, with its other flags.
        const INBOUNDS = 1 << 6;
        /// `getelementptr` only; `INBOUNDS` implies it.
        const NUSW = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        /// No promise but a licence: a zero operand or result may change its sign.
        const NSZ = 1 << 10;
    }
}

impl Flags {
    /// The fast-math flags that we model.
    pub(crate) const FAST_MATH: Flags = Flags::NNAN.union(Flags::NINF).union(Flags::NSZ);

    /// Each flag's keyword, in the order that LLVM prints them.
    pub const KEYWORDS: [(Flags, &str); 11] = [
        (Flags::INBOUNDS, "inbounds"),
        (Flags::NUSW, "nusw"),
        (Flags::NUW, "nuw"),
        (Flags::NSW, "nsw"),
        (Flags::EXACT, "exact"),
        (Flags::DISJOINT, "disjoint"),
        (Flags::NNEG, "nneg"),
        (Flags::SAMESIGN, "samesign"),
        (Flags::NNAN, "nnan"),
        (Flags::NINF, "ninf"),
        (Flags::NSZ, "nsz"),
    ];

    pub fn from_keyword(keyword: &str) -> Option<Flags> {
        Flags::from_bytes(keyword.as_bytes())
    }

    #[inline]
    pub(crate) fn from_bytes(keyword: &[u8]) -> Option<Flags> {
        Flags::KEYWORDS.into_iter().find(|(_, name)| name.as_bytes() == keyword).map(|it| it.0)
    }

    pub fn keywords(self) -> impl Iterator<Item = &'static str> {
        Flags::KEYWORDS
            .into_iter()
            .filter(move |(flag, _)| self.contains(*flag))
            .map(|(_, name)| name)
    }
}

/// An integer comparison. Its number is its index in [`Predicate::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Predicate {
    Eq,
    Ne,
    Ult,
    Uge,
    Ugt,
    Ule,
    Slt,
    Sge,
    Sgt,
    Sle,
}

impl Predicate {
    pub const ALL: [Predicate; 10] = {
        use Predicate::*;
        [Eq, Ne, Ult, Uge, Ugt, Ule, Slt, Sge, Sgt, Sle]
    };

    pub fn name(self) -> &'static str {
        ["eq", "ne", "ult", "uge", "ugt", "ule", "slt", "sge", "sgt", "sle"][self as usize]
    }

    pub(crate) fn from_name(name: &str) -> Option<Predicate> {
        Predicate::ALL.into_iter().find(|predicate| predicate.name() == name)
    }

    /// The predicate with the opposite answer.
    pub fn inverted(self) -> Predicate {
        Predicate::ALL[self as usize ^ 1]
    }

    /// The predicate with the same answer when the operands change places.
    #[inline]
    pub fn swapped(self) -> Predicate {
        use Predicate::*;
        [Eq, Ne, Ugt, Ule, Ult, Uge, Sgt, Sle, Slt, Sge][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self >= Predicate::Slt
    }

    pub fn is_equality(self) -> bool {
        self <= Predicate::Ne
    }

    pub fn unsigned(self) -> Predicate {
        if self.is_signed() { Predicate::ALL[self as usize - 4] } else { self }
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The predicates of `fcmp`, by number. The four bits stand for equal, greater, less and unordered.
pub const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

/// The immediate of `fcmp` for one of [`FLOAT_PREDICATES`].
pub(crate) fn float_predicate_named(name: &str) -> Option<Bits> {
    let number = FLOAT_PREDICATES.iter().position(|known| *known == name)?;
    Some(Bits::new(4, number as u64))
}

/// How an operation's results and operands are typed. `T` and `U` are integers or pointers, and `F`
/// and `G` floats. On vectors an operation works lane by lane, apart from a bitcast.
///
/// `B` is a truth value. In IR it has one bit. In MIR it may be wider: a result is then 0 or 1, and
/// an operand is true when it is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `T = T`
    Unary,
    /// `T = T, T`
    Binary,
    /// `T = T, U`. Only MIR from elsewhere has an amount of another width.
    Shift,
    /// `T = T, T, T`
    Ternary,
    /// `B = T, T`, or any width for a three-way result.
    Compare,
    /// `T = B, T, T`
    Select,
    /// `U = T`, wider.
    Extend,
    /// `U = T`, narrower.
    Truncate,
    /// `U = T`, between a pointer and an integer of any width.
    Convert,
    /// `pointer = pointer, integer of the same width`
    Offset,
    /// `T, B = T, T`
    Overflow,
    /// `T, B = T, T, B`
    Carry,
    /// `T = T, count`, with an immediate as wide as `T`, from 1 to below the width.
    InRegister,
    /// `U = T, T, ...`, least significant first.
    Merge,
    /// `T, T, ... = U`, least significant first.
    Unmerge,
    /// `F = F`
    FloatUnary,
    /// `F = F, F`
    FloatBinary,
    /// `F = F, F, F`
    FloatTernary,
    /// `B = F, F, predicate`, with an immediate of 4 bits: an index into [`FLOAT_PREDICATES`].
    FloatCompare,
    /// `B = F, classes`, with an immediate of 10 bits, as in `llvm.is.fpclass`.
    FloatClass,
    /// `G = F`, wider.
    FloatExtend,
    /// `G = F`, narrower.
    FloatTruncate,
    /// `T = F`
    FloatToInt,
    /// `F = T`
    IntToFloat,
    /// Between integers, floats and vectors of one width.
    Bitcast,
}

impl Shape {
    #[inline]
    pub fn takes_floats(self) -> bool {
        use Shape::*;
        self.gives_float() && self != IntToFloat
            || matches!(self, FloatCompare | FloatClass | FloatToInt)
    }

    #[inline]
    pub fn gives_float(self) -> bool {
        use Shape::*;
        matches!(
            self,
            FloatUnary | FloatBinary | FloatTernary | FloatExtend | FloatTruncate | IntToFloat
        )
    }

    /// Whether the last operand is an immediate. In IR that is a constant integer, even beside vectors.
    #[inline]
    pub fn has_immediate(self) -> bool {
        matches!(self, Shape::InRegister | Shape::FloatCompare | Shape::FloatClass)
    }
}

struct Row {
    short: &'static str,
    mir: &'static str,
    shape: Shape,
    flags: Flags,
    commutative: bool,
}

const NONE: Flags = Flags::empty();
const FAST: Flags = Flags::FAST_MATH;
const WRAP: Flags = Flags::NUW.union(Flags::NSW);

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $short:literal $mir:literal $shape:ident $flags:expr, $commutative:literal;)*) => {
        /// An operation on values alone. [`crate::semantics::evaluate`] gives its meaning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op {
            ICmp(Predicate),
            $($(#[$doc])* $op,)*
        }

        enum Index { ICmp, $($op,)* }

        const ROWS: &[Row] = &[
            Row { short: "icmp", mir: "G_ICMP", shape: Shape::Compare, flags: Flags::SAMESIGN, commutative: false },
            $(Row { short: $short, mir: $mir, shape: Shape::$shape, flags: $flags, commutative: $commutative },)*
        ];

        impl Op {
            /// Every operation, with one compare standing for all ten.
            pub const ALL: &[Op] = &[Op::ICmp(Predicate::Eq), $(Op::$op,)*];

            /// The operation's place in [`Op::ALL`], whatever its predicate.
            #[inline]
            pub fn index(self) -> usize {
                match self {
                    Op::ICmp(_) => Index::ICmp as usize,
                    $(Op::$op => Index::$op as usize,)*
                }
            }
        }
    };
}

// Name in rules, name in MIR, shape, the flags it may carry, whether its first two operands commute.
// The operations on floats come last, from `FAdd` on, which is how `is_float` tells them.
operations! {
    Add "add" "G_ADD" Binary WRAP, true;
    Sub "sub" "G_SUB" Binary WRAP, false;
    Mul "mul" "G_MUL" Binary WRAP, true;
    UMulH "umulh" "G_UMULH" Binary NONE, true;
    SMulH "smulh" "G_SMULH" Binary NONE, true;
    UDiv "udiv" "G_UDIV" Binary Flags::EXACT, false;
    SDiv "sdiv" "G_SDIV" Binary Flags::EXACT, false;
    URem "urem" "G_UREM" Binary NONE, false;
    SRem "srem" "G_SREM" Binary NONE, false;
    And "and" "G_AND" Binary NONE, true;
    Or "or" "G_OR" Binary Flags::DISJOINT, true;
    Xor "xor" "G_XOR" Binary NONE, true;
    Shl "shl" "G_SHL" Shift WRAP, false;
    LShr "lshr" "G_LSHR" Shift Flags::EXACT, false;
    AShr "ashr" "G_ASHR" Shift Flags::EXACT, false;
    RotL "rotl" "G_ROTL" Shift NONE, false;
    RotR "rotr" "G_ROTR" Shift NONE, false;
    FShl "fshl" "G_FSHL" Ternary NONE, false;
    FShr "fshr" "G_FSHR" Ternary NONE, false;
    Select "select" "G_SELECT" Select NONE, false;
    SCmp "scmp" "G_SCMP" Compare NONE, false;
    UCmp "ucmp" "G_UCMP" Compare NONE, false;
    Abs "abs" "G_ABS" Unary Flags::NSW, false;
    SMin "smin" "G_SMIN" Binary NONE, true;
    SMax "smax" "G_SMAX" Binary NONE, true;
    UMin "umin" "G_UMIN" Binary NONE, true;
    UMax "umax" "G_UMAX" Binary NONE, true;
    BSwap "bswap" "G_BSWAP" Unary NONE, false;
    BitReverse "bitreverse" "G_BITREVERSE" Unary NONE, false;
    Ctlz "ctlz" "G_CTLZ" Unary NONE, false;
    /// Zero gives poison.
    CtlzNonZero "ctlz_nonzero" "G_CTLZ_ZERO_UNDEF" Unary NONE, false;
    Cttz "cttz" "G_CTTZ" Unary NONE, false;
    /// Zero gives poison.
    CttzNonZero "cttz_nonzero" "G_CTTZ_ZERO_UNDEF" Unary NONE, false;
    Ctpop "ctpop" "G_CTPOP" Unary NONE, false;
    UAddSat "uaddsat" "G_UADDSAT" Binary NONE, true;
    SAddSat "saddsat" "G_SADDSAT" Binary NONE, true;
    USubSat "usubsat" "G_USUBSAT" Binary NONE, false;
    SSubSat "ssubsat" "G_SSUBSAT" Binary NONE, false;
    UShlSat "ushlsat" "G_USHLSAT" Shift NONE, false;
    SShlSat "sshlsat" "G_SSHLSAT" Shift NONE, false;
    UAddO "uaddo" "G_UADDO" Overflow NONE, true;
    SAddO "saddo" "G_SADDO" Overflow NONE, true;
    USubO "usubo" "G_USUBO" Overflow NONE, false;
    SSubO "ssubo" "G_SSUBO" Overflow NONE, false;
    UMulO "umulo" "G_UMULO" Overflow NONE, true;
    SMulO "smulo" "G_SMULO" Overflow NONE, true;
    UAddE "uadde" "G_UADDE" Carry NONE, true;
    SAddE "sadde" "G_SADDE" Carry NONE, true;
    USubE "usube" "G_USUBE" Carry NONE, false;
    SSubE "ssube" "G_SSUBE" Carry NONE, false;
    Copy "copy" "COPY" Unary NONE, false;
    Freeze "freeze" "G_FREEZE" Unary NONE, false;
    Trunc "trunc" "G_TRUNC" Truncate WRAP, false;
    ZExt "zext" "G_ZEXT" Extend Flags::NNEG, false;
    SExt "sext" "G_SEXT" Extend NONE, false;
    /// The new high bits are an arbitrary choice.
    AnyExt "anyext" "G_ANYEXT" Extend NONE, false;
    SExtInReg "sext_inreg" "G_SEXT_INREG" InRegister NONE, false;
    /// Ours alone; LLVM writes a mask.
    ZExtInReg "zext_inreg" "G_ZEXT_INREG" InRegister NONE, false;
    /// The operand, or poison if it is not already so extended.
    AssertSExt "assert_sext" "G_ASSERT_SEXT" InRegister NONE, false;
    /// The operand, or poison if it is not already so extended.
    AssertZExt "assert_zext" "G_ASSERT_ZEXT" InRegister NONE, false;
    Merge "merge" "G_MERGE_VALUES" Merge NONE, false;
    Unmerge "unmerge" "G_UNMERGE_VALUES" Unmerge NONE, false;
    PtrToInt "ptrtoint" "G_PTRTOINT" Convert NONE, false;
    IntToPtr "inttoptr" "G_INTTOPTR" Convert NONE, false;
    PtrAdd "ptradd" "G_PTR_ADD" Offset NONE, false;
    Bitcast "bitcast" "G_BITCAST" Bitcast NONE, false;
    FAdd "fadd" "G_FADD" FloatBinary FAST, true;
    FSub "fsub" "G_FSUB" FloatBinary FAST, false;
    FMul "fmul" "G_FMUL" FloatBinary FAST, true;
    FDiv "fdiv" "G_FDIV" FloatBinary FAST, false;
    FRem "frem" "G_FREM" FloatBinary FAST, false;
    FNeg "fneg" "G_FNEG" FloatUnary FAST, false;
    FAbs "fabs" "G_FABS" FloatUnary FAST, false;
    CopySign "copysign" "G_FCOPYSIGN" FloatBinary FAST, false;
    Sqrt "sqrt" "G_FSQRT" FloatUnary FAST, false;
    Fma "fma" "G_FMA" FloatTernary FAST, true;
    /// Fused or not, by an arbitrary choice. LLVM's MIR has no such opcode.
    FMulAdd "fmuladd" "G_FMULADD" FloatTernary FAST, true;
    Floor "floor" "G_FFLOOR" FloatUnary FAST, false;
    Ceil "ceil" "G_FCEIL" FloatUnary FAST, false;
    FTrunc "ftrunc" "G_INTRINSIC_TRUNC" FloatUnary FAST, false;
    Round "round" "G_INTRINSIC_ROUND" FloatUnary FAST, false;
    RoundEven "roundeven" "G_INTRINSIC_ROUNDEVEN" FloatUnary FAST, false;
    Rint "rint" "G_FRINT" FloatUnary FAST, false;
    NearbyInt "nearbyint" "G_FNEARBYINT" FloatUnary FAST, false;
    MinNum "minnum" "G_FMINNUM" FloatBinary FAST, true;
    MaxNum "maxnum" "G_FMAXNUM" FloatBinary FAST, true;
    Minimum "minimum" "G_FMINIMUM" FloatBinary FAST, true;
    Maximum "maximum" "G_FMAXIMUM" FloatBinary FAST, true;
    MinimumNum "minimumnum" "G_FMINIMUMNUM" FloatBinary FAST, true;
    MaximumNum "maximumnum" "G_FMAXIMUMNUM" FloatBinary FAST, true;
    FCmp "fcmp" "G_FCMP" FloatCompare FAST, false;
    IsFpClass "is_fpclass" "G_IS_FPCLASS" FloatClass NONE, false;
    FPExt "fpext" "G_FPEXT" FloatExtend FAST, false;
    FPTrunc "fptrunc" "G_FPTRUNC" FloatTruncate FAST, false;
    /// A number that does not fit gives poison.
    FPToSI "fptosi" "G_FPTOSI" FloatToInt NONE, false;
    /// A number that does not fit gives poison.
    FPToUI "fptoui" "G_FPTOUI" FloatToInt NONE, false;
    FPToSISat "fptosi_sat" "G_FPTOSI_SAT" FloatToInt NONE, false;
    FPToUISat "fptoui_sat" "G_FPTOUI_SAT" FloatToInt NONE, false;
    SIToFP "sitofp" "G_SITOFP" IntToFloat NONE, false;
    UIToFP "uitofp" "G_UITOFP" IntToFloat Flags::NNEG, false;
    /// Ours alone, on the bytes of float registers: the fallback, the table, the indices.
    TableLookup "table_lookup" "G_TABLE_LOOKUP" FloatTernary NONE, false;
}

impl Op {
    /// The name in rules and in the names of steps.
    pub fn name(self) -> &'static str {
        ROWS[self.index()].short
    }

    pub(crate) fn mir_name(self) -> &'static str {
        ROWS[self.index()].mir
    }

    #[inline]
    pub fn shape(self) -> Shape {
        ROWS[self.index()].shape
    }

    #[inline]
    pub fn allowed_flags(self) -> Flags {
        ROWS[self.index()].flags
    }

    /// The operation that gives the same results when the first two operands change places.
    #[inline]
    pub fn commuted(self) -> Option<Op> {
        match self {
            Op::ICmp(predicate) => Some(Op::ICmp(predicate.swapped())),
            _ => ROWS[self.index()].commutative.then_some(self),
        }
    }

    /// Whether an operand or the result is a float.
    #[inline]
    pub fn is_float(self) -> bool {
        self.index() >= Op::FAdd.index()
    }

    /// How many operands it has, if a library routine may stand for it.
    pub fn routine_operands(self) -> Option<u32> {
        match self.shape() {
            Shape::FloatTernary => Some(3),
            Shape::FloatBinary => Some(2),
            Shape::FloatCompare | Shape::FloatClass => None,
            _ if self.is_float() => Some(1),
            _ => self.is_division().then_some(2),
        }
    }

    /// Whether some operands make it undefined behaviour, so that it must not be run on speculation.
    pub fn is_division(self) -> bool {
        matches!(self, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }
}
