//! MIPS32's operand fields: what each accepts, where it goes in the word, and how it prints.

use crate::field::{self, FLOAT, Field, Role, index_in, with_sign};
use crate::meaning::{any, bit_index, field_width, signed, unsigned};
use lockstep_ir::mir::OperandKind::{Block, Float, Imm, Implicit, Named, Reg};
use lockstep_ir::mir::Width::{self, Fixed, Size};

pub(super) const REGISTERS: [&str; 32] = [
    "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6",
    "t7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp",
    "ra",
];

pub(super) const FLOAT_REGISTERS: [&str; 32] = [
    "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14",
    "f15", "f16", "f17", "f18", "f19", "f20", "f21", "f22", "f23", "f24", "f25", "f26", "f27",
    "f28", "f29", "f30", "f31",
];

pub const ZERO: u8 = 0;
pub const RA: u8 = 31;

const WORD: Width = Fixed(32);

pub(super) const RD: Field =
    Field::number(Reg(WORD), 11, 5).printed(|number, _| format!("${}", REGISTERS[number as usize]));
pub(super) const RT: Field = RD.at(16);
pub(super) const RS: Field = RD.at(21);
/// A result that the encoding names twice.
pub(super) const RD_RT: Field = RD
    .encoded(|number, _| (number << 5 | number) as u32)
    .masked(0x3ff)
    .decoded(|bits, _| Some((bits & 31).into()));
/// Where a call leaves its return address.
pub(super) const LINK: Field = RD.constant::<{ RA as i64 }>().role(Role::Early);
pub(super) const BASE: Field = RS.role(Role::Base);
/// HI above LO.
pub(super) const HILO: Field = Field::unwritten(Implicit(64));

/// Whether an odd register may be named is for the instruction set to say.
const fn float(width: Width) -> Field {
    Field::number(Float(width), 6, 5)
        .encoded(|number, _| number as u32 & 31)
        .decoded(|bits, _| Some(i64::from(bits) + i64::from(FLOAT)))
        .printed(|number, _| format!("$f{}", number & 31))
}

pub(super) const FD: Field = float(Size);
pub(super) const FS: Field = FD.at(11);
pub(super) const FT: Field = FD.at(16);
pub(super) const FR: Field = FD.at(21);
pub(super) const SINGLE: Field = float(WORD);
pub(super) const DOUBLE: Field = float(Fixed(64));
/// The float unit's first condition bit.
pub(super) const FCC: Field = Field::unwritten(Implicit(1));

const SENSES: [&str; 2] = ["f", "t"];
pub(super) const SENSE: Field =
    Field::number(Named(&SENSES), 16, 1).printed(|sense, _| SENSES[sense as usize].into());

/// A predicate of `fcmp` that is false for "greater".
pub(super) const COMPARISON: Field =
    Field::number(Imm(Fixed(4), |_, predicate| !predicate.bit(1)), 0, 3)
        .encoded(|predicate, _| comparison(predicate) as u32)
        .decoded(|bits, _| Some(((bits & 1) << 3 | bits >> 1 & 1 | bits & 4).into()))
        .printed(|predicate, _| {
            ["f", "un", "eq", "ueq", "olt", "ult", "ole", "ule"][comparison(predicate)].into()
        });

/// The same predicates, in the compares for which a quiet NaN is an invalid operation too.
pub(super) const SIGNALLING_COMPARISON: Field = COMPARISON.printed(|predicate, _| {
    ["sf", "ngle", "seq", "ngl", "lt", "nge", "le", "ngt"][comparison(predicate)].into()
});

/// The encoding's bits stand for unordered, equal and less.
fn comparison(predicate: i64) -> usize {
    (predicate >> 3 & 1 | (predicate & 1) << 1 | predicate & 4) as usize
}

pub(super) const ANY: Field = Field::unwritten(Imm(WORD, any));
pub(super) const UNSIGNED: Field = Field::number(Imm(WORD, unsigned::<16>), 0, 16);
pub(super) const SIGNED: Field = Field::number(Imm(WORD, signed::<16>), 0, 16)
    .encoded(|value, _| value as u32 & 0xffff)
    .decoded(|bits, _| Some(with_sign(bits, 16)));
/// An object holds the addend in the word.
pub(super) const SYMBOL: Field = field::SYMBOL.masked(0xffff);
/// The target of `j` or `jal`.
pub(super) const REGION_SYMBOL: Field = field::SYMBOL.masked(0x3ff_ffff);
/// What a trap tells its handler.
pub(super) const CODE: Field = Field::number(Imm(WORD, unsigned::<10>), 6, 10);
/// An offset that still fits when it names the last byte of a word.
pub(super) const UNALIGNED: Field =
    Field::unwritten(Imm(WORD, |_, offset| (offset + 0x8000).ult(0x1_0000 - 3)));
pub(super) const AMOUNT: Field = Field::number(Imm(WORD, bit_index), 6, 5);
pub(super) const EXTRACTED_WIDTH: Field = Field::number(Imm(WORD, field_width::<1>), 11, 5)
    .encoded(|width, _| width as u32 - 1)
    .decoded(|bits, _| Some(i64::from(bits) + 1));
pub(super) const INSERTED_WIDTH: Field = Field::number(Imm(WORD, field_width::<2>), 11, 5)
    .encoded(|width, inst| (inst.values[3] + width - 1) as u32)
    .decoded(|high, inst| Some(i64::from(high) + 1 - inst.values[3]));

const EQUALITIES: [&str; 2] = ["eq", "ne"];
pub(super) const EQUALITY: Field =
    Field::number(Named(&EQUALITIES), 26, 1).printed(|test, _| EQUALITIES[test as usize].into());

const SIGNS: [&str; 4] = ["ltz", "gez", "gtz", "lez"];
const SIGN_CODES: [u32; 4] = [0x0400, 0x0401, 0x1c00, 0x1800];
pub(super) const SIGN: Field = Field::number(Named(&SIGNS), 16, 13)
    .masked(0x1c01)
    .encoded(|test, _| SIGN_CODES[test as usize])
    .decoded(|bits, _| index_in(&SIGN_CODES, bits))
    .printed(|test, _| SIGNS[test as usize].into());

/// The encoding counts words from the delay slot.
pub(super) const TARGET: Field = Field::number(Block, 0, 16)
    .role(Role::Displacement((1 << 17) - 4))
    .encoded(|bytes, _| ((bytes >> 2) - 1) as u32 & 0xffff)
    .decoded(|words, _| Some(4 * (with_sign(words, 16) + 1)));
