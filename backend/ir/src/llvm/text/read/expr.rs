//! Expressions that become instructions, so that an intrinsic's meaning reads as a formula.
//!
//! Each works lane by lane, and a scalar is one lane. None checks a type: that is done later, with
//! the rest of the body.

use super::expand::{number, poison, splat};
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::{Constant, Inst, InstId, InstKind, Type, Value};
use crate::vector::VectorOp;
use crate::{Bits, Flags, Op, Predicate};
use cranelift_entity::EntityRef;
use std::cell::RefCell;
use std::ops;
use std::sync::Arc;

pub struct Builder {
    /// The number that the first instruction will have in the body.
    first: usize,
    result: Type,
    insts: RefCell<Vec<Inst>>,
    values: RefCell<Vec<(Value, Type)>>,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    builder: &'a Builder,
    index: usize,
}

/// An expression, or a number that stands in each lane of the type of another.
pub trait Operand<'a> {
    fn like(self, other: Expr<'a>) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn like(self, _: Expr<'a>) -> Expr<'a> {
        self
    }
}

impl<'a> Operand<'a> for Bits {
    fn like(self, other: Expr<'a>) -> Expr<'a> {
        let (ty, bits) = (other.ty(), self.resize_signed(other.width()));
        let lane = match ty.lane() {
            Type::Float(kind) => Constant::Float(*kind, bits),
            _ => Constant::Int(bits),
        };
        let ty = ty.with_lane(lane.ty());
        other.constant(splat(&ty, lane))
    }
}

impl<'a> Operand<'a> for i32 {
    fn like(self, other: Expr<'a>) -> Expr<'a> {
        Bits::from_i64(64, self.into()).like(other)
    }
}

impl<'a> Operand<'a> for u32 {
    fn like(self, other: Expr<'a>) -> Expr<'a> {
        Bits::new(64, self.into()).like(other)
    }
}

impl Builder {
    pub fn new(first: usize, result: Type) -> Builder {
        Builder { first, result, insts: RefCell::default(), values: RefCell::default() }
    }

    pub fn value(&self, value: Value, ty: &Type) -> Expr<'_> {
        let mut values = self.values.borrow_mut();
        values.push((value, ty.clone()));
        Expr { builder: self, index: values.len() - 1 }
    }

    fn last(&self) -> Option<Value> {
        let count = self.insts.borrow().len();
        Some(Value::Inst(InstId::new(self.first + count.checked_sub(1)?)))
    }

    /// The instructions before the one that gives `result`, and that one.
    pub fn finish(&self, result: Expr<'_>) -> (Vec<Inst>, Inst) {
        if self.last() != Some(result.value()) {
            result.unary(Op::Copy);
        }
        let mut insts = self.insts.take();
        let last = insts.pop().expect("an instruction gives the result");
        (insts, last)
    }
}

pub fn vector(lanes: u32, lane: &Type) -> Type {
    Type::Vector(lanes, Arc::new(lane.clone()))
}

impl<'a> Expr<'a> {
    fn value(self) -> Value {
        self.builder.values.borrow()[self.index].0.clone()
    }

    pub fn ty(self) -> Type {
        self.builder.values.borrow()[self.index].1.clone()
    }

    /// The type of the intrinsic's result.
    pub fn wanted(self) -> &'a Type {
        &self.builder.result
    }

    /// Of a lane.
    pub fn width(self) -> u32 {
        WIDEST_LAYOUT.width(self.ty().lane())
    }

    pub fn count(self) -> u32 {
        self.ty().lanes().unwrap_or(1)
    }

    /// Its number, if it is a constant in `range`.
    pub fn immediate(self, range: impl ops::RangeBounds<u32>) -> Option<u32> {
        self.value().as_int().map(Bits::saturating_u32).filter(|it| range.contains(it))
    }

    pub fn constant(self, constant: Constant) -> Expr<'a> {
        let ty = constant.ty();
        self.builder.value(Value::Constant(constant), &ty)
    }

    pub fn poison(self, ty: &Type) -> Expr<'a> {
        self.builder.value(poison(ty), ty)
    }

    /// An instruction whose first operand this is.
    pub fn emit(self, kind: InstKind, ty: Type, others: &[Expr<'a>]) -> Expr<'a> {
        let operands = std::iter::once(&self).chain(others).map(|it| it.value());
        let inst = Inst::new(kind, ty.clone(), operands);
        self.builder.insts.borrow_mut().push(inst);
        self.builder.value(self.builder.last().expect("one was added"), &ty)
    }

    /// For the expression that was made last.
    pub fn with_flags(self, flags: Flags) -> Expr<'a> {
        self.builder.insts.borrow_mut().last_mut().expect("it was made").flags = flags;
        self
    }

    pub fn unary(self, op: Op) -> Expr<'a> {
        self.emit(InstKind::Op(op), self.ty(), &[])
    }

    pub fn binary(self, op: Op, other: impl Operand<'a>) -> Expr<'a> {
        self.emit(InstKind::Op(op), self.ty(), &[other.like(self)])
    }

    pub fn ternary(self, op: Op, second: impl Operand<'a>, third: impl Operand<'a>) -> Expr<'a> {
        self.emit(InstKind::Op(op), self.ty(), &[second.like(self), third.like(self)])
    }

    /// To lanes of another type. To their own, it does nothing.
    pub fn convert(self, op: Op, lane: &Type) -> Expr<'a> {
        let ty = self.ty().with_lane(lane.clone());
        if ty == self.ty() { self } else { self.emit(InstKind::Op(op), ty, &[]) }
    }

    /// Extends by `op`, or truncates.
    pub fn resize(self, op: Op, width: u32) -> Expr<'a> {
        self.convert(if width < self.width() { Op::Trunc } else { op }, &Type::Int(width))
    }

    /// To twice the width, with the sign.
    pub fn sext(self) -> Expr<'a> {
        self.resize(Op::SExt, 2 * self.width())
    }

    /// To twice the width, with zeros.
    pub fn zext(self) -> Expr<'a> {
        self.resize(Op::ZExt, 2 * self.width())
    }

    pub fn low_half(self) -> Expr<'a> {
        self.resize(Op::Trunc, self.width() / 2)
    }

    /// To the intrinsic's result, which is wider only because LLVM has no narrow scalars on this
    /// target. Its selectors differ on the bits above, and clang cuts them off.
    pub fn padded(self) -> Expr<'a> {
        let wide = self.convert(Op::ZExt, self.wanted().lane());
        if wide.width() == self.width() {
            return wide;
        }
        wide | self.poison(&wide.ty()).unary(Op::Freeze) << self.width()
    }

    pub fn ashr(self, amount: impl Operand<'a>) -> Expr<'a> {
        self.binary(Op::AShr, amount)
    }

    pub fn compare(self, predicate: Predicate, other: impl Operand<'a>) -> Expr<'a> {
        let truth = self.ty().with_lane(Type::BOOL);
        self.emit(InstKind::Op(Op::ICmp(predicate)), truth, &[other.like(self)])
    }

    pub fn equals(self, other: impl Operand<'a>) -> Expr<'a> {
        self.compare(Predicate::Eq, other)
    }

    pub fn ult(self, other: impl Operand<'a>) -> Expr<'a> {
        self.compare(Predicate::Ult, other)
    }

    pub fn slt(self, other: impl Operand<'a>) -> Expr<'a> {
        self.compare(Predicate::Slt, other)
    }

    pub fn bit(self, index: u32) -> Expr<'a> {
        (self >> index).convert(Op::Trunc, &Type::BOOL)
    }

    pub fn choose(self, then: Expr<'a>, otherwise: impl Operand<'a>) -> Expr<'a> {
        self.emit(InstKind::Op(Op::Select), then.ty(), &[then, otherwise.like(then)])
    }

    /// The lanes that `sources` name, among its own and then those of `other`.
    pub fn shuffle(self, other: Expr<'a>, sources: impl IntoIterator<Item = u32>) -> Expr<'a> {
        let mut mask = Vec::from_iter(sources.into_iter().map(Some));
        // A vector with no lanes is no type, so a misuse gets a mask that the check refuses.
        mask.extend(mask.is_empty().then_some(Some(2 * self.count())));
        let ty = vector(mask.len() as u32, self.ty().lane());
        self.emit(InstKind::Shuffle(mask.into()), ty, &[other])
    }

    pub fn pick(self, sources: impl IntoIterator<Item = u32>) -> Expr<'a> {
        self.shuffle(self.poison(&self.ty()), sources)
    }

    /// Every `step`th lane, from `first` on.
    pub fn stride(self, first: u32, step: u32) -> Expr<'a> {
        self.pick((first..self.count()).step_by(step as usize))
    }

    /// Its lanes, and then those of `other`, which has no more.
    pub fn concat(self, other: Expr<'a>) -> Expr<'a> {
        let (own, more) = (self.count(), other.count());
        let other = if more < own { other.pick((0..own).map(|it| it % more)) } else { other };
        self.shuffle(other, 0..own + more)
    }

    pub fn extract(self, index: Expr<'a>) -> Expr<'a> {
        self.emit(InstKind::Vector(VectorOp::Extract), self.ty().lane().clone(), &[index])
    }

    fn position(self, index: u32) -> Expr<'a> {
        self.builder.value(number(32, index), &Type::Int(32))
    }

    pub fn lane(self, index: u32) -> Expr<'a> {
        self.extract(self.position(index))
    }

    pub fn with_lane(self, index: u32, lane: Expr<'a>) -> Expr<'a> {
        self.emit(InstKind::Vector(VectorOp::Insert), self.ty(), &[lane, self.position(index)])
    }

    /// A vector or a struct of type `ty`.
    pub fn assemble(self, ty: &Type, parts: impl IntoIterator<Item = Expr<'a>>) -> Expr<'a> {
        (0..).zip(parts).fold(self.poison(ty), |whole, (index, part)| match ty {
            Type::Vector(..) => whole.with_lane(index, part),
            _ => whole.emit(InstKind::InsertValue([index][..].into()), ty.clone(), &[part]),
        })
    }

    /// The lane of `table` that each of its own names. Past the end it is poison.
    pub fn look_up(self, table: Expr<'a>) -> Expr<'a> {
        self.assemble(&self.ty(), (0..self.count()).map(|it| table.extract(self.lane(it))))
    }

    /// Combines each two neighbouring lanes.
    pub fn pairwise(self, combine: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Expr<'a> {
        combine(self.stride(0, 2), self.stride(1, 2))
    }

    pub fn reduce(self, op: Op) -> Expr<'a> {
        self.emit(InstKind::Vector(VectorOp::Reduce(op)), self.ty().lane().clone(), &[])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Expr<'a> {
            type Output = Expr<'a>;

            fn $method(self, other: T) -> Expr<'a> {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add;
    Sub sub Sub;
    Mul mul Mul;
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
    Shl shl Shl;
    Shr shr LShr;
}

impl<'a> ops::Not for Expr<'a> {
    type Output = Expr<'a>;

    fn not(self) -> Expr<'a> {
        self.binary(Op::Xor, -1)
    }
}

impl<'a> ops::Neg for Expr<'a> {
    type Output = Expr<'a>;

    fn neg(self) -> Expr<'a> {
        0.like(self).binary(Op::Sub, self)
    }
}
