//! A variable's initializer as bytes, runs of zeros and addresses for the linker to fill in.

use lockstep_ir::llvm::{Constant, ConstantExpr, DataLayout, Global, InstKind, Module, Type};
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Bits, Concrete, Domain, Flags, Op, Unsupported};
use std::sync::Arc;

pub(super) enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    /// A pointer to a symbol plus a number.
    Address(Arc<str>, i64),
    /// 32 bits: a symbol plus a number, less the address of this piece.
    Distance(Arc<str>, i64),
}

impl Piece {
    pub fn symbol(&self) -> Option<&str> {
        match self {
            Piece::Address(name, _) | Piece::Distance(name, _) => Some(name),
            Piece::Bytes(_) | Piece::Zeros(_) => None,
        }
    }
}

/// A number, plus the address of one symbol, less that of another.
struct Sum {
    number: Bits,
    plus: Option<Global>,
    minus: Option<Global>,
}

struct Writer<'a> {
    module: &'a Module,
    layout: DataLayout,
    owner: Global,
    pieces: Vec<Piece>,
    length: u64,
}

/// The contents of `owner`, which are `size` bytes long.
pub(super) fn pieces(
    module: &Module,
    layout: DataLayout,
    owner: Global,
    initializer: &Constant,
    size: u64,
) -> Result<Vec<Piece>, Unsupported> {
    let mut writer = Writer { module, layout, owner, pieces: Vec::new(), length: 0 };
    writer.constant(initializer, 0).ok_or_else(|| {
        let name = &module.symbol(owner).name;
        Unsupported::new(format!(
            "an expression that no relocation expresses, in the initializer of @{name}"
        ))
    })?;
    writer.pad_to(size);
    Ok(writer.pieces)
}

/// The symbol that `address` points into, and how far.
pub(super) fn place(layout: DataLayout, address: &Constant) -> Option<(Global, i64)> {
    let Sum { number, plus, minus } = Evaluator { layout }.evaluate(address)?;
    plus.filter(|_| minus.is_none()).zip(number.to_i64())
}

/// As memory holds it.
pub(super) fn bytes_of(number: &Bits, layout: DataLayout) -> Vec<u8> {
    let count = number.width().div_ceil(8) as usize;
    let mut bytes: Vec<u8> = (0..count).map(|index| number.byte(index)).collect();
    if layout.big_endian {
        bytes.reverse();
    }
    bytes
}

impl Writer<'_> {
    fn constant(&mut self, constant: &Constant, offset: u64) -> Option<()> {
        match constant {
            Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => {}
            Constant::Bytes(bytes) => self.bytes(bytes, offset),
            Constant::Int(bits) | Constant::Float(_, bits) => self.number(bits, offset),
            Constant::Aggregate(Type::Struct(structure), fields) => {
                let layout = self.layout;
                for (field, (start, _)) in fields.iter().zip(layout.fields(structure)) {
                    self.constant(field, offset + start)?;
                }
            }
            Constant::Aggregate(Type::Vector(_, lane), lanes)
                if !self.layout.width(lane).is_multiple_of(8) =>
            {
                self.number(&Evaluator { layout: self.layout }.pack(lanes)?, offset)
            }
            Constant::Aggregate(ty, elements) => {
                let stride = match ty {
                    Type::Vector(_, lane) => u64::from(self.layout.width(lane) / 8),
                    _ => ty.member(0).map_or(0, |element| self.layout.size(element)),
                };
                for (index, element) in (0..).zip(elements.iter()) {
                    self.constant(element, offset + index * stride)?;
                }
            }
            Constant::Global(_) | Constant::Expr(_) => {
                self.sum(Evaluator { layout: self.layout }.evaluate(constant)?, offset)?
            }
        }
        Some(())
    }

    fn sum(&mut self, Sum { number, plus, minus }: Sum, offset: u64) -> Option<()> {
        if plus == minus {
            self.number(&number, offset);
            return Some(());
        }
        // A thread-local variable has no one address.
        let symbol = Some(self.module.symbol(plus?)).filter(|it| !it.thread_local)?;
        let (name, addend) = (symbol.name.clone(), number.to_i64()?);
        let piece = match minus {
            None if number.width() == self.layout.pointer_width => Piece::Address(name, addend),
            Some(origin) if origin == self.owner && number.width() == 32 => {
                Piece::Distance(name, addend + offset as i64)
            }
            _ => return None,
        };
        self.pad_to(offset);
        self.pieces.push(piece);
        self.length += u64::from(number.width() / 8);
        Some(())
    }

    fn number(&mut self, bits: &Bits, offset: u64) {
        self.bytes(&bytes_of(bits, self.layout), offset);
    }

    fn bytes(&mut self, bytes: &[u8], offset: u64) {
        if bytes.iter().any(|&byte| byte != 0) {
            self.pad_to(offset);
            match self.pieces.last_mut() {
                Some(Piece::Bytes(earlier)) => earlier.extend_from_slice(bytes),
                _ => self.pieces.push(Piece::Bytes(bytes.to_vec())),
            }
            self.length += bytes.len() as u64;
        }
    }

    fn pad_to(&mut self, offset: u64) {
        if offset > self.length {
            self.pieces.push(Piece::Zeros(offset - self.length));
            self.length = offset;
        }
    }
}

struct Evaluator {
    layout: DataLayout,
}

impl Evaluator {
    /// A vector's lanes side by side, with the first at the end that memory holds first.
    fn pack(&self, lanes: &[Constant]) -> Option<Bits> {
        let [lane] = lanes else {
            let (first, rest) = lanes.split_at(lanes.len() / 2);
            let (first, rest) = (self.pack(first)?, self.pack(rest)?);
            let (high, low) = if self.layout.big_endian { (first, rest) } else { (rest, first) };
            return Some(Concrete.concat(&high, &low));
        };
        self.evaluate(lane).filter(|sum| sum.plus == sum.minus).map(|sum| sum.number)
    }

    fn evaluate(&self, constant: &Constant) -> Option<Sum> {
        let zero = || Bits::zero(self.layout.width(&constant.ty()));
        let (number, plus) = match constant {
            Constant::Int(bits) | Constant::Float(_, bits) => (bits.clone(), None),
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty)
                if !ty.is_aggregate() =>
            {
                (zero(), None)
            }
            Constant::Global(global) => (zero(), Some(*global)),
            Constant::Expr(expression) => return self.expression(expression),
            _ => return None,
        };
        Some(Sum { number, plus, minus: None })
    }

    fn expression(&self, expression: &ConstantExpr) -> Option<Sum> {
        if matches!(expression.ty, Type::Vector(..)) {
            return None;
        }
        let operands = expression.operands.iter().map(|operand| self.evaluate(operand));
        let operands: Vec<Sum> = operands.collect::<Option<_>>()?;
        let width = self.layout.width(&expression.ty);
        let (first, rest) = operands.split_first()?;
        let is_number = |sum: &Sum| sum.plus == sum.minus;
        let op = match &expression.kind {
            InstKind::Op(op) => *op,
            InstKind::GetElementPtr(ty) if rest.iter().all(is_number) => {
                let offset = self.element_offset(ty, rest)?;
                return Some(Sum { number: &first.number + &Bits::new(width, offset), ..*first });
            }
            _ => return None,
        };
        let one_of =
            |a: Option<Global>, b: Option<Global>| (a.is_none() || b.is_none()).then_some(a.or(b));
        let (plus, minus) = match (op, rest) {
            _ if operands.iter().all(is_number) => (None, None),
            (Op::Copy | Op::Trunc | Op::PtrToInt | Op::IntToPtr, [])
                if width <= first.number.width() =>
            {
                (first.plus, first.minus)
            }
            (Op::Add, [second]) => {
                (one_of(first.plus, second.plus)?, one_of(first.minus, second.minus)?)
            }
            (Op::Sub, [second]) => {
                (one_of(first.plus, second.minus)?, one_of(first.minus, second.plus)?)
            }
            _ => return None,
        };
        let values: Vec<_> =
            operands.iter().map(|it| Val::defined(&Concrete, it.number.clone())).collect();
        let number =
            evaluate(&Concrete, op, Flags::empty(), &values, &[width]).results.remove(0).bits;
        Some(Sum { number, plus, minus })
    }

    fn element_offset(&self, mut ty: &Type, indices: &[Sum]) -> Option<u64> {
        let mut offset = 0_u64;
        for (position, index) in indices.iter().enumerate() {
            let index = index.number.resize_signed(64).word(0);
            let step;
            (step, ty) = match ty {
                _ if position == 0 => (index.wrapping_mul(self.layout.size(ty)), ty),
                Type::Struct(structure) => {
                    (self.layout.fields(structure).nth(index as usize)?.0, ty.member(index)?)
                }
                Type::Array(_, element) | Type::Vector(_, element) => {
                    (index.wrapping_mul(self.layout.size(element)), &**element)
                }
                _ => return None,
            };
            offset = offset.wrapping_add(step);
        }
        Some(offset)
    }
}
