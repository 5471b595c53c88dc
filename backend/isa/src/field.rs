//! One kind of operand: what it accepts, where it goes in the word, and how it prints.

use crate::arrangement::Arrangement;
use lockstep_ir::mir::{OperandKind, Width, with_cpu};
use lockstep_ir::{Bits, Concrete};

/// A general register has its number in the encoding, and a float register this much more.
pub const FLOAT: u8 = 64;

/// What one instruction has in the fields of its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operands {
    /// What [`Width::Size`] stands for: a width, or a vector's [`Arrangement`].
    pub size: u32,
    /// For each field: a register's number, an immediate extended with its sign, the index of a name,
    /// or a displacement in bytes. What a symbol or the implicit register has is the caller's affair.
    pub values: [i64; 6],
}

type Encode = fn(i64, &Operands) -> u32;
/// Sees the fields before its own. It may answer for bits that no value encodes to, since the
/// decoder checks each answer by encoding it.
type Decode = fn(u32, &Operands) -> Option<i64>;
type Print = fn(i64, &Operands) -> String;

#[derive(Clone, Copy)]
pub struct Field {
    pub kind: OperandKind,
    pub role: Role,
    /// How far `encode`'s result is shifted before it flips bits of the row's pattern.
    pub position: u32,
    /// The bits that `encode` may set.
    pub(crate) mask: u32,
    pub(crate) encode: Encode,
    pub(crate) decode: Decode,
    pub(crate) print: Print,
}

/// What a register allocator and a frame must know of a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The zero register's number means something else here.
    NotZero,
    /// A register that may be the stack pointer. The next field is an offset from it.
    Base,
    /// An operand in the same register as the result with this index.
    Tied(usize),
    /// A result that is written before the operands are all read.
    Early,
    /// An immediate that goes in the constant pool. The word holds its symbol.
    Pooled,
    /// A branch's displacement from its own address, which must be below this many bytes.
    Displacement(i64),
}

impl Field {
    /// A field that leaves no trace in text or bits.
    pub(crate) const fn unwritten(kind: OperandKind) -> Field {
        Field::number(kind, 0, 0).constant::<0>().printed(|_, _| String::new())
    }

    /// A field of `bits` bits that holds its value as it is, and prints it in decimal.
    pub(crate) const fn number(kind: OperandKind, position: u32, bits: u32) -> Field {
        Field {
            kind,
            role: Role::Plain,
            position,
            mask: ((1_u64 << bits) - 1) as u32,
            encode: |value, _| value as u32,
            decode: |bits, _| Some(bits.into()),
            print: |value, _| value.to_string(),
        }
    }

    pub(crate) const fn at(self, position: u32) -> Field {
        Field { position, ..self }
    }

    pub(crate) const fn role(self, role: Role) -> Field {
        Field { role, ..self }
    }

    pub(crate) const fn masked(self, mask: u32) -> Field {
        Field { mask, ..self }
    }

    pub(crate) const fn encoded(self, encode: Encode) -> Field {
        Field { encode, ..self }
    }

    pub(crate) const fn decoded(self, decode: Decode) -> Field {
        Field { decode, ..self }
    }

    pub(crate) const fn printed(self, print: Print) -> Field {
        Field { print, ..self }
    }

    /// This field as one that always has `VALUE`, which is part of the row's pattern.
    pub(crate) const fn constant<const VALUE: i64>(self) -> Field {
        self.masked(0).encoded(|_, _| 0).decoded(|_, _| Some(VALUE))
    }

    /// This register as an operand that the result with index `def` overwrites.
    pub(crate) const fn tied(self, def: usize) -> Field {
        self.role(Role::Tied(def)).constant::<0>()
    }

    /// Whether this immediate, whose test looks at no other operand, can hold `value`.
    pub fn holds(&self, size: u32, value: i64) -> bool {
        let OperandKind::Imm(_, test) = self.kind else { return false };
        let bits = Bits::from_i64(self.width(size), value);
        with_cpu(&Concrete, size, &[bits], |cpu| test(cpu, cpu.operand(0))).is_one()
    }

    /// Of a register or an immediate, in an instruction of this size.
    pub fn width(&self, size: u32) -> u32 {
        match self.kind.width() {
            Some(Width::Fixed(width)) => width,
            _ => Arrangement::of(size).width(),
        }
    }

    #[inline]
    pub fn is_register(&self) -> bool {
        matches!(self.kind, OperandKind::Reg(_) | OperandKind::Float(_))
    }

    #[inline]
    pub fn is_implicit(&self) -> bool {
        matches!(self.kind, OperandKind::Implicit(_))
    }
}

pub(crate) const SLOT: Field = Field::unwritten(OperandKind::Slot);
/// In a row with a relocation, it stands for what that computes, before it is cut to fit the word:
/// the symbol's address, say, or that of its entry in the global offset table.
pub(crate) const SYMBOL: Field = Field::unwritten(OperandKind::Symbol);
/// A branch's second block, which the layout deals with.
pub(crate) const OTHERWISE: Field = Field::unwritten(OperandKind::Block);

/// A constant of this width that is read from the pool.
pub(crate) const fn pooled(width: Width) -> Field {
    Field::unwritten(OperandKind::Imm(width, |cpu, _| cpu.number(1, 1))).role(Role::Pooled)
}

/// The lowest `width` bits, as a number with a sign.
pub(crate) fn with_sign(bits: impl Into<i64>, width: u32) -> i64 {
    let spare = 64_u32.saturating_sub(width);
    bits.into() << spare >> spare
}

/// Decodes a field whose values are encoded by a table.
pub(crate) fn index_in(codes: &[u32], bits: u32) -> Option<i64> {
    codes.iter().position(|&code| code == bits).map(|index| index as i64)
}
