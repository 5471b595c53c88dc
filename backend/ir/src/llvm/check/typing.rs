//! The types that each instruction and constant expression takes and gives.

use super::symbols::{alignment_is_valid, attributes_fit, object_fits, signature_is_valid};
use super::{ADDRESS_FLAGS, Checked, require};
use crate::llvm::text::keywords::{instruction_name, intrinsic_name};
use crate::llvm::{Body, Constant, ConstantExpr, Inst, InstKind, MemoryOp, Signature, Type};
use crate::{Bits, Flags, MAX_WIDTH, Op, Shape};
use smallvec::SmallVec;

/// Each leaf of an aggregate value becomes a register of its own.
const MAX_LEAVES: u64 = 4096;

pub(crate) fn value_type_is_valid(ty: &Type) -> Checked {
    require!(
        !ty.is_aggregate() || ty.leaf_count() <= MAX_LEAVES,
        "this aggregate value is over the limit of {MAX_LEAVES} integers and pointers"
    );
    leaves_are_valid(ty)
}

fn leaves_are_valid(ty: &Type) -> Checked {
    match ty {
        Type::Int(1..=MAX_WIDTH) | Type::Ptr => Ok(()),
        Type::Array(_, element) => leaves_are_valid(element),
        Type::Struct(structure) => structure.fields.iter().try_for_each(leaves_are_valid),
        _ => Err(format!("a value cannot have type {ty}")),
    }
}

pub(crate) fn expression_is_well_typed(expression: &ConstantExpr) -> Checked {
    let ConstantExpr { kind, flags, ty, operands } = expression;
    let types: SmallVec<[Type; 4]> = operands.iter().map(Constant::ty).collect();
    flags_are_allowed(kind, *flags)?;
    match kind {
        InstKind::Op(op) => operation(*op, &types, ty),
        InstKind::GetElementPtr(source) => element_address(source, &types, ty, |index| {
            if let Constant::Int(bits) = &operands[index] { Some(bits) } else { None }
        }),
        _ => Err("this kind of instruction is no constant expression".into()),
    }
}

/// The operands must exist. `signature` is that of the function with this body.
pub(super) fn inst_is_well_typed(inst: &Inst, body: &Body, signature: &Signature) -> Checked {
    let types: SmallVec<[Type; 4]> =
        inst.operands.iter().map(|operand| body.type_of(signature, operand)).collect();
    let ty = &inst.ty;
    for ty in types.iter().chain((*ty != Type::Void).then_some(ty)) {
        if !matches!(ty, Type::Int(1..=MAX_WIDTH) | Type::Ptr) {
            value_type_is_valid(ty)?;
        }
    }
    flags_are_allowed(&inst.kind, inst.flags)?;
    promises_fit(inst)?;
    let returns = |expected: &Type| ty == expected;
    let (name, fits) = match (&inst.kind, &types[..]) {
        (InstKind::Op(op), _) => return operation(*op, &types, ty),
        (InstKind::GetElementPtr(source), _) => {
            return element_address(source, &types, ty, |index| inst.operands[index].as_int());
        }
        (InstKind::Alloca { ty, count, align }, operands) => {
            object_fits(ty, *count)?;
            alignment_is_valid(*align)?;
            ("alloca", operands.is_empty() && returns(&Type::Ptr))
        }
        (InstKind::Load(access), operands) => {
            access.align.map_or(Ok(()), alignment_is_valid)?;
            ("load", operands == [Type::Ptr] && !returns(&Type::Void))
        }
        (InstKind::ExtractValue(path), operands) => {
            ("extractvalue", matches!(operands, [whole] if member(whole, path) == Some(ty)))
        }
        (InstKind::InsertValue(path), operands) => (
            "insertvalue",
            matches!(operands, [whole, part] if returns(whole) && member(whole, path) == Some(part)),
        ),
        (InstKind::Phi(blocks), operands) => {
            let is_value = !returns(&Type::Void);
            ("phi", is_value && blocks.len() == operands.len() && operands.iter().all(returns))
        }
        (InstKind::Call(callee), operands) => {
            signature_is_valid(callee)?;
            let expected = [&Type::Ptr].into_iter().chain(callee.params.iter().map(|p| &p.ty));
            ("call", operands.iter().eq(expected) && returns(&callee.result.ty))
        }
        (InstKind::Return, operands) => {
            let (given, expected) = (operands.first().unwrap_or(&Type::Void), &signature.result.ty);
            require!(given == expected, "the function returns {expected}, not {given}");
            ("ret", operands.len() <= 1 && returns(&Type::Void))
        }
        (kind, operands) => {
            let (name, fits) = effect(kind, operands)?;
            (name, fits && returns(&Type::Void))
        }
    };
    if fits { Ok(()) } else { Err(misfit(name, &types, ty)) }
}

/// The name of an instruction without a result, and whether its operands fit.
fn effect(kind: &InstKind, operands: &[Type]) -> Result<(&'static str, bool), String> {
    Ok(match kind {
        InstKind::Store(access) => {
            access.align.map_or(Ok(()), alignment_is_valid)?;
            ("store", matches!(operands, [_, Type::Ptr]))
        }
        InstKind::Memory { op, destination_align, source_align, .. } => {
            alignment_is_valid(*destination_align)?;
            alignment_is_valid(*source_align)?;
            let source = if *op == MemoryOp::Set { Type::Int(8) } else { Type::Ptr };
            (op.routine(), matches!(operands, [Type::Ptr, from, Type::Int(_)] if *from == source))
        }
        InstKind::Assume => ("assume", operands == [Type::BOOL]),
        InstKind::Branch(_) => ("br", operands == [Type::BOOL]),
        InstKind::LifetimeStart | InstKind::LifetimeEnd => ("lifetime", operands == [Type::Ptr]),
        InstKind::Switch { cases, .. } => {
            let all_have = |width| cases.iter().all(|(case, _)| case.width() == width);
            ("switch", matches!(operands, [Type::Int(width)] if all_have(*width)))
        }
        _ => ("this instruction", operands.is_empty()),
    })
}

fn misfit(name: &str, operands: &[Type], result: &Type) -> String {
    let operands = operands.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    match result {
        Type::Void => format!("{name} cannot take ({operands})"),
        _ => format!("{name} cannot take ({operands}) and give {result}"),
    }
}

fn member<'t>(whole: &'t Type, path: &[u32]) -> Option<&'t Type> {
    path.first()?;
    path.iter().try_fold(whole, |ty, &index| ty.member(index.into()))
}

fn flags_are_allowed(kind: &InstKind, flags: Flags) -> Checked {
    let allowed = match kind {
        InstKind::Op(op) => op.allowed_flags(),
        InstKind::GetElementPtr(_) => ADDRESS_FLAGS,
        _ => Flags::empty(),
    };
    require!(allowed.contains(flags), "this operation cannot have {:?}", flags - allowed);
    Ok(())
}

fn promises_fit(inst: &Inst) -> Checked {
    let Some(promises) = &inst.promises else { return Ok(()) };
    let may_promise = match inst.kind {
        InstKind::Load(_) => true,
        InstKind::Op(op) => intrinsic_name(op).is_some(),
        _ => false,
    };
    require!(may_promise, "only a load or a call can promise something of its result");
    attributes_fit(promises, &inst.ty)
}

fn operation(op: Op, operands: &[Type], result: &Type) -> Checked {
    use Type::{Int, Ptr};
    let fits = match (op, operands, result) {
        (Op::Freeze, [a], _) | (Op::Copy, [a], Int(_) | Ptr) => a == result,
        (Op::Select, [Int(1), a, b], _) => a == result && b == result,
        (Op::ICmp(_), [a @ (Int(_) | Ptr), b], _) => a == b && *result == Type::BOOL,
        (Op::SCmp | Op::UCmp, [Int(a), Int(b)], Int(width)) => a == b && *width >= 2,
        (Op::BSwap, [Int(a)], Int(width)) => a == width && width % 16 == 0,
        (Op::PtrToInt, [Ptr], Int(_)) | (Op::IntToPtr, [Int(_)], Ptr) => true,
        _ => match (op.shape(), operands, result) {
            (Shape::Unary, [Int(a)], Int(width)) => a == width,
            (Shape::Binary | Shape::Shift, [Int(a), Int(b)], Int(width)) => a == b && a == width,
            (Shape::Ternary, [_, _, _], Int(_)) => operands.iter().all(|ty| ty == result),
            (Shape::Extend, [Int(from)], Int(to)) => from < to,
            (Shape::Truncate, [Int(from)], Int(to)) => from > to,
            (Shape::Overflow, [a @ Int(_), b], Type::Struct(pair)) => {
                let is_literal = pair.name.is_none() && !pair.packed;
                a == b && is_literal && matches!(&pair.fields[..], [sum, Int(1)] if sum == a)
            }
            _ => false,
        },
    };
    match instruction_name(op).or_else(|| intrinsic_name(op)) {
        Some(_) if fits => Ok(()),
        Some(name) => Err(misfit(name, operands, result)),
        None => Err(format!("{} exists only in MIR", op.name())),
    }
}

/// `constant` gives an operand's value, if it is a constant integer.
fn element_address<'b>(
    mut ty: &Type,
    operands: &[Type],
    result: &Type,
    constant: impl Fn(usize) -> Option<&'b Bits>,
) -> Checked {
    let are_integers = |indices: &[Type]| indices.iter().all(|ty| matches!(ty, Type::Int(_)));
    let fits = matches!(operands, [Type::Ptr, indices @ ..] if are_integers(indices));
    if !fits || *result != Type::Ptr || *ty == Type::Void {
        return Err(misfit("getelementptr", operands, result));
    }
    for index in 2..operands.len() {
        ty = match ty {
            Type::Array(_, element) | Type::Vector(_, element) => element,
            Type::Struct(_) => constant(index)
                .filter(|bits| bits.width() == 32)
                .and_then(|bits| ty.member(bits.word(0)))
                .ok_or_else(|| {
                    format!("index {index} is not an i32 constant for a field of {ty}")
                })?,
            _ => return Err(format!("index {index} goes into {ty}, which has no members")),
        };
    }
    Ok(())
}
