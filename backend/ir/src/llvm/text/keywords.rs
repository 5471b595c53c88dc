//! How IR spells operations, linkages and float types: the tables that reader, printer and check
//! share.

use crate::llvm::{FloatKind, Linkage, Visibility};
use crate::vector::VectorOp;
use crate::{Flags, Op, Predicate, Shape};

/// The operations that are instructions. `icmp` is one too, and has a predicate.
const INSTRUCTIONS: [(&str, Op); 35] = [
    ("add", Op::Add),
    ("zext", Op::ZExt),
    ("and", Op::And),
    ("trunc", Op::Trunc),
    ("select", Op::Select),
    ("sext", Op::SExt),
    ("sub", Op::Sub),
    ("or", Op::Or),
    ("shl", Op::Shl),
    ("lshr", Op::LShr),
    ("ashr", Op::AShr),
    ("xor", Op::Xor),
    ("mul", Op::Mul),
    ("udiv", Op::UDiv),
    ("sdiv", Op::SDiv),
    ("urem", Op::URem),
    ("srem", Op::SRem),
    ("freeze", Op::Freeze),
    ("bitcast", Op::Bitcast),
    ("ptrtoint", Op::PtrToInt),
    ("inttoptr", Op::IntToPtr),
    ("fadd", Op::FAdd),
    ("fsub", Op::FSub),
    ("fmul", Op::FMul),
    ("fdiv", Op::FDiv),
    ("frem", Op::FRem),
    ("fneg", Op::FNeg),
    ("fcmp", Op::FCmp),
    ("fpext", Op::FPExt),
    ("fptrunc", Op::FPTrunc),
    ("fptosi", Op::FPToSI),
    ("fptoui", Op::FPToUI),
    ("sitofp", Op::SIToFP),
    ("uitofp", Op::UIToFP),
    ("bitcast", Op::Copy),
];

/// The operations that are intrinsics, without `llvm.` and the types. Of two with one name, the
/// reader finds the first, and [`with_poison_argument`] gives the other.
const INTRINSICS: [(&str, Op); 49] = [
    ("abs", Op::Abs),
    ("smin", Op::SMin),
    ("smax", Op::SMax),
    ("umin", Op::UMin),
    ("umax", Op::UMax),
    ("scmp", Op::SCmp),
    ("ucmp", Op::UCmp),
    ("fshl", Op::FShl),
    ("fshr", Op::FShr),
    ("bswap", Op::BSwap),
    ("bitreverse", Op::BitReverse),
    ("ctlz", Op::Ctlz),
    ("ctlz", Op::CtlzNonZero),
    ("cttz", Op::Cttz),
    ("cttz", Op::CttzNonZero),
    ("ctpop", Op::Ctpop),
    ("uadd.sat", Op::UAddSat),
    ("sadd.sat", Op::SAddSat),
    ("usub.sat", Op::USubSat),
    ("ssub.sat", Op::SSubSat),
    ("ushl.sat", Op::UShlSat),
    ("sshl.sat", Op::SShlSat),
    ("uadd.with.overflow", Op::UAddO),
    ("sadd.with.overflow", Op::SAddO),
    ("usub.with.overflow", Op::USubO),
    ("ssub.with.overflow", Op::SSubO),
    ("umul.with.overflow", Op::UMulO),
    ("smul.with.overflow", Op::SMulO),
    ("fabs", Op::FAbs),
    ("copysign", Op::CopySign),
    ("sqrt", Op::Sqrt),
    ("fma", Op::Fma),
    ("fmuladd", Op::FMulAdd),
    ("floor", Op::Floor),
    ("ceil", Op::Ceil),
    ("trunc", Op::FTrunc),
    ("round", Op::Round),
    ("roundeven", Op::RoundEven),
    ("rint", Op::Rint),
    ("nearbyint", Op::NearbyInt),
    ("minnum", Op::MinNum),
    ("maxnum", Op::MaxNum),
    ("minimum", Op::Minimum),
    ("maximum", Op::Maximum),
    ("minimumnum", Op::MinimumNum),
    ("maximumnum", Op::MaximumNum),
    ("is.fpclass", Op::IsFpClass),
    ("fptosi.sat", Op::FPToSISat),
    ("fptoui.sat", Op::FPToUISat),
];

/// The printer writes the first keyword of each linkage.
pub const LINKAGES: [(&str, Linkage); 9] = [
    ("external", Linkage::External),
    ("internal", Linkage::Internal),
    ("private", Linkage::Private),
    ("weak", Linkage::Weak),
    ("weak_odr", Linkage::Weak),
    ("linkonce", Linkage::Weak),
    ("linkonce_odr", Linkage::Weak),
    ("extern_weak", Linkage::ExternWeak),
    ("common", Linkage::Common),
];

pub const VISIBILITIES: [(&str, Visibility); 3] = [
    ("default", Visibility::Default),
    ("hidden", Visibility::Hidden),
    ("protected", Visibility::Protected),
];

pub const FLOATS: [(&str, FloatKind); 5] = [
    ("half", FloatKind::Half),
    ("float", FloatKind::Float),
    ("double", FloatKind::Double),
    ("fp128", FloatKind::Fp128),
    ("bfloat", FloatKind::BFloat),
];

pub fn meaning<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(keyword, _)| *keyword == word).map(|(_, meaning)| *meaning)
}

pub fn keyword<T: PartialEq>(table: &[(&'static str, T)], meaning: T) -> Option<&'static str> {
    table.iter().find(|(_, known)| *known == meaning).map(|(keyword, _)| *keyword)
}

/// As [`meaning`], for a table that has its keywords last.
pub fn meaning_last<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|(_, keyword)| *keyword == word).map(|(meaning, _)| *meaning)
}

pub fn keyword_last<T: PartialEq>(table: &[(T, &'static str)], meaning: T) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == meaning).map(|(_, keyword)| *keyword)
}

/// The operation of `llvm.vector.reduce.NAME`.
pub fn reduction(name: &str) -> Option<Op> {
    VectorOp::REDUCTIONS.iter().find(|row| row.1 == name).map(|row| row.0)
}

pub fn reduction_name(op: Op) -> Option<&'static str> {
    VectorOp::REDUCTIONS.iter().find(|row| row.0 == op).map(|row| row.1)
}

/// For `icmp`, any predicate.
pub fn instruction(word: &str) -> Option<Op> {
    if word == "icmp" { Some(Op::ICmp(Predicate::Eq)) } else { meaning(&INSTRUCTIONS, word) }
}

pub fn instruction_name(op: Op) -> Option<&'static str> {
    if let Op::ICmp(_) = op { Some("icmp") } else { keyword(&INSTRUCTIONS, op) }
}

pub fn intrinsic(name: &str) -> Option<Op> {
    meaning(&INTRINSICS, name)
}

pub fn intrinsic_name(op: Op) -> Option<&'static str> {
    keyword(&INTRINSICS, op)
}

/// For an intrinsic whose last argument says that one input gives poison, what it is when that
/// argument is true.
pub fn with_poison_argument(op: Op) -> Option<(Op, Flags)> {
    match op {
        Op::Abs => Some((Op::Abs, Flags::NSW)),
        Op::Ctlz | Op::CtlzNonZero => Some((Op::CtlzNonZero, Flags::empty())),
        Op::Cttz | Op::CttzNonZero => Some((Op::CttzNonZero, Flags::empty())),
        _ => None,
    }
}

/// Whether the instruction ends in `to` and a type.
pub fn is_cast(op: Op) -> bool {
    use Shape::*;
    op == Op::Copy
        || matches!(
            op.shape(),
            Extend
                | Truncate
                | Convert
                | Bitcast
                | FloatExtend
                | FloatTruncate
                | FloatToInt
                | IntToFloat
        )
}

/// Whether LLVM 22 still has it as a constant expression.
pub fn is_constant_expression(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Xor | Op::Trunc | Op::PtrToInt | Op::IntToPtr)
}
