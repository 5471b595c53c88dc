//! The notation that target instructions' meanings are written in.
//!
//! A table row holds a plain function, which cannot be generic. So it computes with handles, and
//! [`super::with_cpu`] connects those to whichever domain is asking.

use super::Processor;
use crate::semantics::{Val, evaluate};
use crate::{Binary, Bits, Domain, Flags, Op};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ops;

/// A domain of handles that can also reach memory.
pub(super) trait Backing: Domain<Value = u32> {
    fn load(&self, address: u32, bytes: u32, align: u32) -> u32;
    fn store(&self, address: u32, value: u32, align: u32);
}

/// One execution of one instruction.
pub struct Cpu<'a> {
    pub(super) backing: &'a dyn Backing,
    /// An instruction in MIR has none.
    pub(super) processor: Option<&'a dyn Processor<Value = u32>>,
    pub(super) size: u32,
    pub(super) operands: &'a [u32],
    /// What a word of machine code has in its fields: the results', then the operands'.
    pub(super) fields: &'a [i64],
    pub(super) results: RefCell<SmallVec<[u32; 4]>>,
    pub(super) taken: Cell<Option<u32>>,
    pub(super) undefined: Cell<Option<u32>>,
}

/// A bit vector. The operators wrap, `>>` is logical, and a `u64` operand takes the other's width.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    backing: &'a dyn Backing,
    pub(super) handle: u32,
}

impl<'a> Cpu<'a> {
    pub(super) fn expr(&self, handle: u32) -> Expr<'a> {
        Expr { backing: self.backing, handle }
    }

    /// See [`super::Instr::size`].
    pub fn size(&self) -> u32 {
        self.size
    }

    /// A register's or immediate's value, or a slot's or symbol's address. In machine code, also
    /// the address that a displacement leads to.
    pub fn operand(&self, index: usize) -> Expr<'a> {
        self.expr(self.operands[index])
    }

    pub fn constant(&self, bits: Bits) -> Expr<'a> {
        self.expr(self.backing.constant(bits))
    }

    pub fn number(&self, width: u32, value: u64) -> Expr<'a> {
        self.constant(Bits::new(width, value))
    }

    pub fn arbitrary(&self, width: u32) -> Expr<'a> {
        self.expr(self.backing.arbitrary(width))
    }

    /// A generic operation with one result of this width, and whether that is poison.
    pub fn try_apply(&self, op: Op, operands: &[Expr<'a>], width: u32) -> (Expr<'a>, Expr<'a>) {
        let operands: SmallVec<[_; 3]> =
            operands.iter().map(|it| Val::defined(self.backing, it.handle)).collect();
        let Val { bits, poison } =
            evaluate(self.backing, op, Flags::empty(), &operands, &[width]).results[0];
        (self.expr(bits), self.expr(poison))
    }

    /// A generic operation that never gives poison.
    pub fn apply(&self, op: Op, operands: &[Expr<'a>], width: u32) -> Expr<'a> {
        self.try_apply(op, operands, width).0
    }

    /// Gives the next result.
    pub fn define(&self, value: Expr<'a>) {
        self.results.borrow_mut().push(value.handle);
    }

    /// Reads in the target's byte order. `align` is what the hardware demands.
    pub fn load(&self, address: Expr<'a>, bytes: u32, align: u32) -> Expr<'a> {
        self.expr(self.backing.load(address.handle, bytes, align))
    }

    /// Writes all of `value`, in the target's byte order.
    pub fn store(&self, address: Expr<'a>, value: Expr<'a>, align: u32) {
        self.backing.store(address.handle, value.handle, align);
    }

    pub fn branch_if(&self, condition: Expr<'a>) {
        self.taken.set(Some(condition.handle));
    }

    pub fn undefined_if(&self, condition: Expr<'a>) {
        let either =
            self.undefined.get().map_or(condition, |earlier| self.expr(earlier) | condition);
        self.undefined.set(Some(either.handle));
    }
}

/// The second operand of a primitive.
pub trait Beside<'a> {
    fn beside(self, first: Expr<'a>) -> Expr<'a>;
}

impl<'a> Beside<'a> for Expr<'a> {
    fn beside(self, _: Expr<'a>) -> Expr<'a> {
        self
    }
}

impl<'a> Beside<'a> for u64 {
    fn beside(self, first: Expr<'a>) -> Expr<'a> {
        first.with(first.backing.number(first.width(), self))
    }
}

macro_rules! methods {
    ($($method:ident $primitive:ident)*) => {$(
        pub fn $method(self, other: impl Beside<'a>) -> Expr<'a> {
            self.binary(Binary::$primitive, other.beside(self))
        }
    )*};
}

impl<'a> Expr<'a> {
    fn with(self, handle: u32) -> Expr<'a> {
        Expr { handle, ..self }
    }

    fn binary(self, op: Binary, other: Expr<'a>) -> Expr<'a> {
        self.with(self.backing.binary(op, &self.handle, &other.handle))
    }

    methods! { udiv UDiv sdiv SDiv urem URem srem SRem ashr AShr equals Eq ult Ult slt Slt above Concat }

    pub fn width(self) -> u32 {
        self.backing.width(&self.handle)
    }

    pub fn extract(self, low: u32, width: u32) -> Expr<'a> {
        self.with(self.backing.extract(&self.handle, low, width))
    }

    pub fn bit(self, index: u32) -> Expr<'a> {
        self.extract(index, 1)
    }

    pub fn sign(self) -> Expr<'a> {
        self.bit(self.width() - 1)
    }

    /// Truncates, or extends with zeros.
    pub fn resize(self, width: u32) -> Expr<'a> {
        self.with(self.backing.resize(&self.handle, width))
    }

    /// Truncates, or extends with the sign.
    pub fn resize_signed(self, width: u32) -> Expr<'a> {
        self.with(self.backing.resize_signed(&self.handle, width))
    }

    /// `then` if this one bit is set.
    pub fn choose(self, then: Expr<'a>, otherwise: impl Beside<'a>) -> Expr<'a> {
        self.with(self.backing.ite(&self.handle, &then.handle, &otherwise.beside(then).handle))
    }

    /// The pieces of `unit` bits in the opposite order.
    pub fn reverse(self, unit: u32) -> Expr<'a> {
        self.with(self.backing.reverse(&self.handle, unit))
    }

    pub fn leading_zeros(self) -> Expr<'a> {
        self.with(self.backing.leading_zeros(&self.handle))
    }

    /// This float, which `op` made of `operand`, or if it is a NaN, an arbitrary NaN.
    pub fn any_nan(self, op: Op, operand: Expr<'a>) -> Expr<'a> {
        self.with(self.backing.nan_of(op, &[operand.handle], &self.handle))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $primitive:ident)*) => {$(
        impl<'a, T: Beside<'a>> ops::$name<T> for Expr<'a> {
            type Output = Expr<'a>;
            fn $method(self, other: T) -> Expr<'a> {
                self.binary(Binary::$primitive, other.beside(self))
            }
        }
    )*};
}

operators! {
    Add add Add  Sub sub Sub  Mul mul Mul  BitAnd bitand And  BitOr bitor Or  BitXor bitxor Xor
    Shl shl Shl  Shr shr LShr
}

impl<'a> ops::Not for Expr<'a> {
    type Output = Expr<'a>;
    fn not(self) -> Expr<'a> {
        self.with(self.backing.not(&self.handle))
    }
}

impl<'a> ops::Neg for Expr<'a> {
    type Output = Expr<'a>;
    fn neg(self) -> Expr<'a> {
        self.with(self.backing.neg(&self.handle))
    }
}
