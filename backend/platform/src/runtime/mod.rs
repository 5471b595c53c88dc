//! The routines of libgcc, libm, libatomic and the C library, by name, with their C signatures.

mod atomics;

pub use atomics::AtomicRoutine;

use lockstep_ir::interpreter::math_routine;
use lockstep_ir::llvm::{DataLayout, Extension, FloatKind, MemoryOp, Param, Signature, Type};
use lockstep_ir::{Binary, Op, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Memory(MemoryOp),
    /// `mempcpy`.
    CopyToEnd,
    Compare,
    /// On integers of this width.
    Arithmetic(Binary, u32),
    /// A signed product, with a flag for overflow stored through the third argument.
    CheckedProduct(u32),
    /// With the widths of its operands and of its result.
    Float(Op, u32, u32),
    /// On floats of this width, with its results for equal, greater, less and unordered.
    FloatOrder(u32, [i8; 4]),
    Atomic(AtomicRoutine),
    /// `__tls_get_addr`.
    ThreadLocal,
}

const ARITHMETIC: [(&str, Binary); 8] = [
    ("div", Binary::SDiv),
    ("udiv", Binary::UDiv),
    ("mod", Binary::SRem),
    ("umod", Binary::URem),
    ("mul", Binary::Mul),
    ("ashl", Binary::Shl),
    ("lshr", Binary::LShr),
    ("ashr", Binary::AShr),
];
const FLOAT_ARITHMETIC: [(&str, Op); 4] =
    [("add", Op::FAdd), ("sub", Op::FSub), ("mul", Op::FMul), ("div", Op::FDiv)];
/// Only the sign of each result is specified.
const ORDERS: [(&str, [i8; 4]); 7] = [
    ("eq", [0, 3, -3, 5]),
    ("ne", [0, -3, 3, -5]),
    ("lt", [0, 3, -3, 2]),
    ("le", [0, 3, -3, 2]),
    ("gt", [0, 3, -3, -2]),
    ("ge", [0, 3, -3, -2]),
    ("unord", [0, 0, 0, 1]),
];
/// Each with what follows the names of its two modes.
const CONVERSIONS: [(&str, Op, &str); 6] = [
    ("extend", Op::FPExt, "2"),
    ("trunc", Op::FPTrunc, "2"),
    ("fix", Op::FPToSI, ""),
    ("fixuns", Op::FPToUI, ""),
    ("float", Op::SIToFP, ""),
    ("floatun", Op::UIToFP, ""),
];
const INTEGER_MODES: [(&str, u32); 3] = [("si", 32), ("di", 64), ("ti", 128)];
const FLOAT_MODES: [(&str, u32); 4] = [("hf", 16), ("sf", 32), ("df", 64), ("tf", 128)];

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
}

/// What comes before the mode that ends `name`, and that mode's width. The library has nothing
/// wider than two registers.
fn strip_mode(name: &str, is_float: bool, layout: DataLayout) -> Option<(&str, u32)> {
    let (stem, mode) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let width = look_up(if is_float { &FLOAT_MODES } else { &INTEGER_MODES }, mode)?;
    (width <= 2 * layout.pointer_width).then_some((stem, width))
}

fn in_libgcc(name: &str, layout: DataLayout) -> Option<Routine> {
    let split = |suffix, is_float| strip_mode(name.strip_suffix(suffix)?, is_float, layout);
    if let Some((stem, width)) = split("3", false) {
        return look_up(&ARITHMETIC, stem).map(|op| Routine::Arithmetic(op, width));
    }
    if let Some((stem, width)) = split("3", true) {
        return look_up(&FLOAT_ARITHMETIC, stem).map(|op| Routine::Float(op, width, width));
    }
    if let Some(("mulo", width)) = split("4", false) {
        return Some(Routine::CheckedProduct(width));
    }
    let order = split("2", true)
        .and_then(|(stem, width)| Some(Routine::FloatOrder(width, look_up(&ORDERS, stem)?)));
    order.or(CONVERSIONS.into_iter().find_map(|(wanted, op, suffix)| {
        let (rest, to) = split(suffix, op.shape().gives_float())?;
        let (stem, from) = strip_mode(rest, op.shape().takes_floats(), layout)?;
        (stem == wanted).then_some(Routine::Float(op, from, to))
    }))
}

fn number(is_float: bool, width: u32) -> Type {
    let kinds = [FloatKind::Half, FloatKind::Float, FloatKind::Double, FloatKind::Fp128];
    kinds
        .into_iter()
        .find(|kind| is_float && kind.width() == width)
        .map_or(Type::Int(width), Type::Float)
}

impl Routine {
    pub fn named(name: &str, layout: DataLayout) -> Option<Routine> {
        let moves = [MemoryOp::Copy, MemoryOp::Move, MemoryOp::Set];
        match name {
            "memcmp" | "bcmp" => Some(Routine::Compare),
            "mempcpy" => Some(Routine::CopyToEnd),
            "__tls_get_addr" => Some(Routine::ThreadLocal),
            "__gnu_h2f_ieee" => Some(Routine::Float(Op::FPExt, 16, 32)),
            "__gnu_f2h_ieee" => Some(Routine::Float(Op::FPTrunc, 32, 16)),
            _ => (moves.into_iter().find(|op| op.routine() == name).map(Routine::Memory))
                .or_else(|| {
                    math_routine(name, layout).map(|(op, width)| Routine::Float(op, width, width))
                })
                .or_else(|| AtomicRoutine::named(name, layout).map(Routine::Atomic))
                .or_else(|| in_libgcc(name.strip_prefix("__")?, layout)),
        }
    }

    pub fn signature(self, layout: DataLayout) -> Signature {
        use Type::{Int, Ptr};
        let size = Int(layout.pointer_width);
        let (result, params) = match self {
            Routine::Memory(MemoryOp::Set) => (Ptr, vec![Ptr, Int(8), size]),
            Routine::Memory(_) | Routine::CopyToEnd => (Ptr, vec![Ptr, Ptr, size]),
            Routine::Compare => (Int(32), vec![Ptr, Ptr, size]),
            Routine::Arithmetic(Binary::Shl | Binary::LShr | Binary::AShr, width) => {
                (Int(width), vec![Int(width), Int(32)])
            }
            Routine::Arithmetic(_, width) => (Int(width), vec![Int(width); 2]),
            Routine::CheckedProduct(width) => (Int(width), vec![Int(width), Int(width), Ptr]),
            Routine::Float(op, from, to) => {
                let operand = number(op.shape() != Shape::IntToFloat, from);
                (
                    number(op.shape().gives_float(), to),
                    vec![operand; op.routine_operands().unwrap_or(1) as usize],
                )
            }
            Routine::FloatOrder(width, _) => (Int(32), vec![number(true, width); 2]),
            Routine::Atomic(routine) => routine.types(size),
            Routine::ThreadLocal => (Ptr, vec![Ptr]),
        };
        let mut result = Param::from(result);
        // The outline helpers end in an instruction that clears the rest of the register.
        let is_outline = matches!(self, Routine::Atomic(AtomicRoutine::Outline(..)));
        if result.ty == Int(8) && layout.pointer_width == 32
            || is_outline && matches!(result.ty, Int(..32))
        {
            result.attributes.extension = Extension::Zero;
        }
        Signature::new(result, params.into_iter().map(Param::from).collect(), None)
    }
}
