//! The types that each instruction and constant expression takes and gives.

use super::effects;
use super::operations::{operation, shuffle, vector_operation};
use super::symbols::{alignment_is_valid, attributes_fit, object_fits, signature_is_valid};
use super::{ADDRESS_FLAGS, Checked, require};
use crate::llvm::text::keywords::intrinsic_name;
use crate::llvm::{Body, Constant, ConstantExpr, Inst, InstKind, MemoryOp, Signature, Type, Value};
use crate::vector::VectorOp;
use crate::{Atomic, Bits, Effect, Flags, MAX_WIDTH};
use smallvec::SmallVec;

/// Each scalar of a value becomes a register of its own.
const MAX_SCALARS: u64 = 4096;

/// The whole message for what the reader could not spell out.
pub(crate) const BFLOAT_ARITHMETIC: &str = "a fused product, a reduction, an atomic update, a \
    constant expression or a very wide conversion of bfloat";

/// Operations take 16 bits for a `half`.
fn only_moves_bfloat(kind: &InstKind, operands: &[Type], result: &Type) -> Checked {
    if let InstKind::Op(op)
    | InstKind::Vector(VectorOp::Reduce(op))
    | InstKind::Effect(Effect::Atomic(Atomic::Update(op), _)) = kind
    {
        let has_some = || operands.iter().chain([result]).any(Type::is_bfloat);
        require!(!(op.is_float() && has_some()), "{BFLOAT_ARITHMETIC}");
    }
    Ok(())
}

pub(crate) fn value_type_is_valid(ty: &Type) -> Checked {
    require!(
        ty.scalar_count() <= MAX_SCALARS,
        "this value is over the limit of {MAX_SCALARS} integers, floats and pointers"
    );
    leaves_are_valid(ty)
}

fn leaves_are_valid(ty: &Type) -> Checked {
    match ty {
        Type::Int(1..=MAX_WIDTH) | Type::Ptr | Type::Float(_) => Ok(()),
        Type::Vector(1.., lane) if !lane.is_aggregate() && lane.lanes().is_none() => {
            leaves_are_valid(lane)
        }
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
        InstKind::Op(op) => operation(*op, &types, ty).and(only_moves_bfloat(kind, &types, ty)),
        InstKind::GetElementPtr(source) => {
            element_address(source, &types, ty, |index| operands[index].uniform_int())
        }
        _ => Err("this kind of instruction is no constant expression".into()),
    }
}

/// The operands must exist. `signature` is that of the function with this body.
pub(super) fn inst_is_well_typed(inst: &Inst, body: &Body, signature: &Signature) -> Checked {
    let type_of = |operand| body.type_of(signature, operand);
    match &inst.operands[..] {
        [only] => has_types(inst, &[type_of(only)], signature),
        [first, second] => has_types(inst, &[type_of(first), type_of(second)], signature),
        all => {
            has_types(inst, &SmallVec::<[Type; 8]>::from_iter(all.iter().map(type_of)), signature)
        }
    }
}

/// `types` are those of its operands.
fn has_types(inst: &Inst, types: &[Type], signature: &Signature) -> Checked {
    let (ty, is_plain) = (&inst.ty, |ty: &Type| matches!(ty, Type::Int(1..=MAX_WIDTH) | Type::Ptr));
    types.iter().filter(|ty| !is_plain(ty)).try_for_each(value_type_is_valid)?;
    if !is_plain(ty) && *ty != Type::Void {
        value_type_is_valid(ty)?;
    }
    flags_are_allowed(&inst.kind, inst.flags)?;
    promises_fit(inst)?;
    let only_moves = only_moves_bfloat(&inst.kind, types, ty);
    let returns = |expected: &Type| ty == expected;
    let (name, fits) = match (&inst.kind, types) {
        (InstKind::Op(op), _) => {
            let lacks_immediate = op.shape().has_immediate() && inst.immediate().is_none();
            require!(!lacks_immediate, "{} needs a constant as its last operand", op.name());
            return operation(*op, types, ty).and(only_moves);
        }
        (InstKind::Vector(op), _) => return vector_operation(*op, types, ty).and(only_moves),
        (InstKind::Shuffle(mask), _) => return shuffle(mask, types, ty),
        (InstKind::Effect(effect), _) => {
            let is_constant = || inst.operands.iter().all(|it| it.as_int().is_some());
            require!(
                *effect != Effect::ReturnAddress || is_constant(),
                "returnaddress needs a constant"
            );
            return effects::effect(*effect, types, ty, signature).and(only_moves);
        }
        (InstKind::DynamicAlloca { ty, align }, operands) => {
            object_fits(ty, 1)?;
            alignment_is_valid(*align)?;
            ("alloca", matches!(operands, [Type::Int(_)]) && returns(&Type::Ptr))
        }
        (InstKind::GetElementPtr(source), _) => {
            return element_address(source, types, ty, |index| match &inst.operands[index] {
                Value::Constant(constant) => constant.uniform_int(),
                _ => None,
            });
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
        (InstKind::LandingPad(pad), operands) => {
            require!(
                pad.is_cleanup || !pad.clauses.is_empty(),
                "a landingpad needs a clause or `cleanup`"
            );
            let fits = |(types, is_filter): (&[Value], bool)| {
                types.iter().all(|it| names_type(it, is_filter))
            };
            let counts = pad.clauses.iter().map(|it| it.unwrap_or(1) as usize);
            let is_whole = counts.sum::<usize>() == operands.len();
            (
                "landingpad",
                is_whole
                    && pad.split(&inst.operands).all(fits)
                    && is_pair(ty, &Type::Ptr, &Type::Int(32)),
            )
        }
        (InstKind::TypeId, _) => {
            let is_named = matches!(&inst.operands[..], [only] if names_type(only, false));
            ("eh.typeid.for", is_named && returns(&Type::Int(32)))
        }
        (InstKind::Return, operands) => {
            let (given, expected) = (operands.first().unwrap_or(&Type::Void), &signature.result.ty);
            require!(given == expected, "the function returns {expected}, not {given}");
            ("ret", operands.len() <= 1 && returns(&Type::Void))
        }
        (kind, operands) => {
            let (name, fits) = statement(kind, operands)?;
            (name, fits && returns(&Type::Void))
        }
    };
    if fits { Ok(()) } else { Err(misfit(name, types, ty)) }
}

/// Whether a clause may have this operand.
pub(crate) fn names_type(operand: &Value, is_filter: bool) -> bool {
    match operand {
        Value::Constant(Constant::Global(_)) => true,
        other => !is_filter && *other == Value::Constant(Constant::Zero(Type::Ptr)),
    }
}

/// The name of an instruction without a result, and whether its operands fit.
fn statement(kind: &InstKind, operands: &[Type]) -> Result<(&'static str, bool), String> {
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

pub(super) fn misfit(name: &str, operands: &[Type], result: &Type) -> String {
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

/// Whether it is the plain struct of these two.
pub(super) fn is_pair(ty: &Type, first: &Type, second: &Type) -> bool {
    let Type::Struct(pair) = ty else { return false };
    pair.name.is_none() && !pair.packed && pair.fields.iter().eq([first, second])
}

/// `constant` gives an operand's value, if it is one constant integer in every lane.
fn element_address(
    mut ty: &Type,
    operands: &[Type],
    result: &Type,
    constant: impl Fn(usize) -> Option<Bits>,
) -> Checked {
    let are_integers =
        |indices: &[Type]| indices.iter().all(|ty| matches!(ty.lane(), Type::Int(_)));
    let fits = matches!(operands, [base, indices @ ..] if *base.lane() == Type::Ptr && are_integers(indices));
    let mut lanes = operands.iter().filter_map(Type::lanes);
    let lanes_agree =
        lanes.next() == result.lanes() && lanes.all(|count| Some(count) == result.lanes());
    if !fits || !lanes_agree || *result.lane() != Type::Ptr || *ty == Type::Void {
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
