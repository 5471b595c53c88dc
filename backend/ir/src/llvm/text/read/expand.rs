//! What the expansions of intrinsics and of other constructs share. Each emits its steps, and gives
//! the last one back unplaced. Their types are checked later, with the rest of the body.

use super::body::BodyReader;
use super::calls::Call;
use super::{Read, Stop};
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::{Access, Constant, Inst, InstKind, Type, Value};
use crate::vector::VectorOp;
use crate::{Bits, Op};

pub(super) fn operation<const N: usize>(op: Op, ty: &Type, operands: [Value; N]) -> Inst {
    Inst::new(InstKind::Op(op), ty.clone(), operands)
}

pub(super) fn load(ty: &Type, address: Value, align: Option<u64>) -> Inst {
    Inst::new(InstKind::Load(Access { align, volatile: false }), ty.clone(), [address])
}

pub(super) fn store(value: Value, address: Value, align: Option<u64>) -> Inst {
    Inst::new(InstKind::Store(Access { align, volatile: false }), Type::Void, [value, address])
}

pub(super) fn poison(ty: &Type) -> Value {
    Value::Constant(Constant::Poison(ty.clone()))
}

pub(super) fn number(width: u32, value: u32) -> Value {
    Value::int(Bits::new(width, value.into()))
}

/// `lane`, in every lane if `ty` is a vector.
pub(super) fn splat(ty: &Type, lane: Constant) -> Constant {
    match ty.lanes() {
        Some(lanes) => Constant::Aggregate(ty.clone(), vec![lane; lanes as usize].into()),
        None => lane,
    }
}

impl BodyReader<'_, '_> {
    pub fn type_of(&self, value: &Value) -> Type {
        self.body.type_of(&self.reader.module.functions[self.function].signature, value)
    }

    pub fn emit(&mut self, mut inst: Inst) -> Value {
        self.spell_out_bfloat(&mut inst);
        let id = self.body.insts.push(inst);
        self.place(id);
        self.body.expansions.push(id);
        Value::Inst(id)
    }

    pub fn compute<const N: usize>(&mut self, op: Op, ty: &Type, operands: [Value; N]) -> Value {
        self.emit(operation(op, ty, operands))
    }

    /// The address of a new stack slot.
    pub fn temporary(&mut self, ty: &Type) -> Value {
        let kind = InstKind::Alloca { ty: ty.clone(), count: 1, align: WIDEST_LAYOUT.align(ty) };
        self.hoist(Inst::new(kind, Type::Ptr, []))
    }

    /// `value` as `ty`, by whichever of the two operations leads there.
    pub fn resize(&mut self, value: Value, ty: &Type, [widen, narrow]: [Op; 2]) -> Value {
        match WIDEST_LAYOUT.width(ty).cmp(&WIDEST_LAYOUT.width(&self.type_of(&value))) {
            std::cmp::Ordering::Greater => self.compute(widen, ty, [value]),
            std::cmp::Ordering::Less => self.compute(narrow, ty, [value]),
            std::cmp::Ordering::Equal => value,
        }
    }

    /// What is not a vector serves for every lane.
    pub fn lane(&mut self, value: &Value, lane: u32) -> Value {
        let Type::Vector(_, ty) = self.type_of(value) else { return value.clone() };
        let operands = [value.clone(), number(32, lane)];
        self.emit(Inst::new(InstKind::Vector(VectorOp::Extract), (*ty).clone(), operands))
    }

    /// A value of type `ty` from its lanes or its fields. Any other type has one part.
    pub fn assemble(&mut self, ty: &Type, parts: Vec<Value>) -> Inst {
        let mut whole = None;
        for (index, part) in (0..).zip(parts) {
            let so_far = whole.map_or_else(|| poison(ty), |inst| self.emit(inst));
            whole = Some(match ty {
                Type::Vector(..) => {
                    let operands = [so_far, part, number(32, index)];
                    Inst::new(InstKind::Vector(VectorOp::Insert), ty.clone(), operands)
                }
                Type::Struct(_) => {
                    let kind = InstKind::InsertValue([index].into_iter().collect());
                    Inst::new(kind, ty.clone(), [so_far, part])
                }
                _ => operation(Op::Copy, ty, [part]),
            });
        }
        whole.unwrap_or_else(|| operation(Op::Freeze, ty, [poison(ty)]))
    }

    pub fn misused(&self, call: &Call, need: &str) -> Stop {
        self.reader.tokens.complain(call.at, format_args!("needs {need}")).into()
    }

    pub fn exactly<const N: usize>(&self, call: &Call) -> Read<[Value; N]> {
        let need = format!("{N} argument{}", if N == 1 { "" } else { "s" });
        call.arguments.clone().try_into().map_err(|_| self.misused(call, &need))
    }
}
