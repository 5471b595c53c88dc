//! How IR spells operations, linkages and float types: the tables that reader, printer and check
//! share.

use crate::llvm::{FloatKind, Linkage, Visibility};
use crate::{Flags, Op};

/// The operations that are instructions. `icmp` is one too, and has a predicate.
const INSTRUCTIONS: [(&str, Op); 21] = [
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
    ("bitcast", Op::Copy),
    ("ptrtoint", Op::PtrToInt),
    ("inttoptr", Op::IntToPtr),
];

/// The operations that are intrinsics, without `llvm.` and the types. Of two with one name, the
/// reader finds the first, and [`with_poison_argument`] gives the other.
const INTRINSICS: [(&str, Op); 28] = [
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

pub const FLOATS: [(&str, FloatKind); 4] = [
    ("half", FloatKind::Half),
    ("float", FloatKind::Float),
    ("double", FloatKind::Double),
    ("fp128", FloatKind::Fp128),
];

pub fn meaning<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(keyword, _)| *keyword == word).map(|(_, meaning)| *meaning)
}

pub fn keyword<T: PartialEq>(table: &[(&'static str, T)], meaning: T) -> Option<&'static str> {
    table.iter().find(|(_, known)| *known == meaning).map(|(keyword, _)| *keyword)
}

/// For `icmp`, any predicate.
pub fn instruction(word: &str) -> Option<Op> {
    if word == "icmp" { Some(Op::ALL[0]) } else { meaning(&INSTRUCTIONS, word) }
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
    matches!(op, Op::Trunc | Op::ZExt | Op::SExt | Op::Copy | Op::PtrToInt | Op::IntToPtr)
}

/// Whether LLVM 22 still has it as a constant expression.
pub fn is_constant_expression(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Xor | Op::Trunc | Op::PtrToInt | Op::IntToPtr)
}
