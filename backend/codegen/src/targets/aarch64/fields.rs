//! AArch64's operand fields: what each accepts, where it goes in the word, and how it prints.

use crate::machine::format::{Field, Role};
use crate::machine::word::Word;
use crate::targets::meaning::{any, bit_index, field_width, rotate_right, signed, unsigned};
use lockstep_ir::mir::OperandKind::{Block, Float, Imm, Implicit, Named, Reg};
use lockstep_ir::mir::Width::{self, Fixed, Size};
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ZERO: u8 = 31;
/// Encoded as 31 too, in the fields that cannot name the zero register.
pub(super) const SP: u8 = 63;

fn register_name(number: i64, size: u32) -> String {
    match (number as u8, size) {
        (SP, 64) => "sp".into(),
        (SP, _) => "wsp".into(),
        (ZERO, 64) => "xzr".into(),
        (ZERO, _) => "wzr".into(),
        (_, 64) => format!("x{number}"),
        _ => format!("w{number}"),
    }
}

const fn register(width: Width) -> Field {
    Field::number(Reg(width), 0).encoded(|number, _| number as u32 & 31).printed(match width {
        Size => |number, word| register_name(number, word.size),
        Fixed(64) => |number, _| register_name(number, 64),
        Fixed(_) => |number, _| register_name(number, 32),
    })
}

pub(super) const RD: Field = register(Size);
pub(super) const RN: Field = RD.at(5);
pub(super) const RA: Field = RD.at(10);
pub(super) const RM: Field = RD.at(16);
pub(super) const WD: Field = register(Fixed(32));
pub(super) const WN: Field = WD.at(5);
pub(super) const WM: Field = WD.at(16);
pub(super) const XD: Field = register(Fixed(64));
pub(super) const XN: Field = XD.at(5);
pub(super) const XA: Field = XD.at(10);
pub(super) const XM: Field = XD.at(16);
/// A register of either size, of which a narrow access names the low half.
pub(super) const LOW: Field = RD.printed(WD.print);
pub(super) const RN_SP: Field = RN.role(Role::NotZero);
pub(super) const XN_SP: Field = XN.role(Role::NotZero);
pub(super) const BASE: Field = XN.role(Role::Base);
pub(super) const NZCV: Field = Field::unwritten(Implicit(4));

const fn float(width: Width) -> Field {
    Field { kind: Float(width), ..RD }.printed(match width {
        Size => {
            |number, word| format!("{}{}", if word.size == 64 { 'd' } else { 's' }, number & 31)
        }
        Fixed(32) => |number, _| format!("s{}", number & 31),
        Fixed(64) => |number, _| format!("d{}", number & 31),
        Fixed(_) => |number, _| format!("q{}", number & 31),
    })
}

pub(super) const FD: Field = float(Size);
pub(super) const FN: Field = FD.at(5);
pub(super) const FA: Field = FD.at(10);
pub(super) const FM: Field = FD.at(16);
pub(super) const SD: Field = float(Fixed(32));
pub(super) const DD: Field = float(Fixed(64));
pub(super) const QD: Field = float(Fixed(128));
/// A whole vector register, with no word on its lanes.
pub(super) const VD: Field = QD.printed(|number, _| format!("v{}", number & 31));
pub(super) const VN: Field = VD.at(5);
pub(super) const VM: Field = VD.at(16);
pub(super) const LOOKUP_TABLE: Field =
    VN.printed(|number, _| format!("{{ v{}.16b }}", number & 31));

pub(super) const ANY: Field = Field::unwritten(Imm(Size, any));

/// Twelve bits, perhaps shifted by twelve. A negative one swaps addition and subtraction, which
/// gives the same flags.
pub(super) const ARITHMETIC: Field =
    Field::number(Imm(Size, is_arithmetic), 10).encoded(|value, _| {
        let magnitude = value.unsigned_abs() as u32;
        let bits = if magnitude < 1 << 12 { magnitude } else { 1 << 12 | magnitude >> 12 };
        u32::from(value < 0) << 20 | bits
    });

fn is_arithmetic<'a>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    let magnitude = value.sign().choose(-value, value);
    magnitude.ult(1 << 12) | (magnitude & !0xff_f000).equals(0)
}

/// A rotated run of ones, repeated through the register.
pub(super) const LOGICAL: Field = Field::number(Imm(Size, is_logical), 10)
    .encoded(|value, word| logical(value, word.size).expect("the immediate passed its test"))
    .printed(|value, word| format!("{:#x}", value as u64 & u64::MAX >> (64 - word.size)));

/// Rotated so that a run of ones starts at bit 0, such a value has the period of that run and the
/// zeros at the top together.
fn is_logical<'a>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    let trailing_ones = |x: Expr<'a>| -(x & !(x + 1)).leading_zeros() + u64::from(x.width());
    let aligned = rotate_right(value, trailing_ones(!(value & (value + 1))));
    let period = aligned.leading_zeros() + trailing_ones(aligned);
    !value.equals(0) & !(!value).equals(0) & rotate_right(value, period).equals(value)
}

/// The bits `N:immr:imms` of a logical immediate, by the method of [`is_logical`].
pub(super) fn logical(value: i64, size: u32) -> Option<u32> {
    let value = if size == 32 { u64::from(value as u32) * 0x1_0000_0001 } else { value as u64 };
    let rotation = (value & value.wrapping_add(1)).trailing_zeros();
    let aligned = value.rotate_right(rotation);
    let ones = aligned.trailing_ones();
    let period = aligned.leading_zeros() + ones;
    (value != 0 && value != u64::MAX && value.rotate_right(period) == value).then(|| {
        let length = ((period * 2).wrapping_neg() | (ones - 1)) & 63;
        (period / 64) << 12 | (rotation.wrapping_neg() & (period - 1)) << 6 | length
    })
}

const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
pub(super) const ROTATION: Field =
    Field::number(Named(&SHIFTS), 22).printed(|kind, _| SHIFTS[kind as usize].into());
pub(super) const SHIFT: Field = Field { kind: Named(SHIFTS.split_at(3).0), ..ROTATION };
pub(super) const AMOUNT: Field = Field::number(Imm(Size, bit_index), 10);

const EXTENSIONS: [&str; 6] = ["uxtw", "sxtw", "uxth", "sxth", "uxtb", "sxtb"];
/// The value of `sxtw`.
pub(super) const SIGNED_WORD: u8 = 1;
pub(super) const EXTENSION: Field = Field::number(Named(&EXTENSIONS), 13)
    .encoded(|kind, _| [2, 6, 1, 5, 0, 4][kind as usize])
    .printed(|kind, _| EXTENSIONS[kind as usize].into());
pub(super) const WORD_EXTENSION: Field =
    Field { kind: Named(EXTENSIONS.split_at(2).0), ..EXTENSION };
pub(super) const EXTENSION_AMOUNT: Field = Field::number(Imm(Size, |_, amount| amount.ult(5)), 10);

/// Where a bit field is taken from, and its width, in a row whose operand `LOW` is the former.
pub(super) const FROM_BIT: Field = AMOUNT.at(16);
pub(super) const fn taken_width<const LOW: usize>() -> Field {
    Field::number(Imm(Size, field_width::<LOW>), 10)
        .encoded(|width, word| (word.values[LOW + 1] + width - 1) as u32)
}

/// Where a bit field is put, and its width.
pub(super) const TO_BIT: Field = FROM_BIT.encoded(left_rotation);
pub(super) const fn placed_width<const LOW: usize>() -> Field {
    taken_width::<LOW>().encoded(|width, _| width as u32 - 1)
}

pub(super) const LEFT_AMOUNT: Field = AMOUNT
    .encoded(|amount, word| left_rotation(amount, word) << 6 | (word.size - 1 - amount as u32));
pub(super) const RIGHT_AMOUNT: Field =
    AMOUNT.encoded(|amount, word| (amount as u32) << 6 | (word.size - 1));

fn left_rotation(amount: i64, word: &Word) -> u32 {
    -amount as u32 & (word.size - 1)
}

/// The first ten are in the order of the compare predicates that they test after a `cmp`.
pub(super) const CONDITIONS: [&str; 14] =
    ["eq", "ne", "lo", "hs", "hi", "ls", "lt", "ge", "gt", "le", "mi", "pl", "vs", "vc"];
const CONDITION_CODES: [u32; 14] = [0, 1, 3, 2, 8, 9, 11, 10, 12, 13, 4, 5, 6, 7];
/// For each condition, flags that satisfy it.
pub(super) const SATISFYING: [u32; 14] = [4, 0, 0, 2, 2, 0, 8, 0, 0, 4, 8, 0, 1, 0];

pub(super) const CONDITION: Field = Field::number(Named(&CONDITIONS), 12)
    .encoded(|condition, _| CONDITION_CODES[condition as usize])
    .printed(|condition, _| CONDITIONS[condition as usize].into());
/// The flags of a conditional compare that does not compare, named by a condition that they satisfy.
pub(super) const FALLBACK: Field = Field::number(Named(&CONDITIONS), 0)
    .encoded(|condition, _| SATISFYING[condition as usize])
    .printed(|condition, _| SATISFYING[condition as usize].to_string());
pub(super) const SMALL: Field = Field::number(Imm(Size, unsigned::<5>), 16);
pub(super) const COMMENT: Field = Field::number(Imm(Size, unsigned::<16>), 5);
pub(super) const ZERO_TEST: Field = Field::number(Named(CONDITIONS.split_at(2).0), 24)
    .printed(|condition, _| ["z", "nz"][condition as usize].into());
pub(super) const TESTED_BIT: Field =
    AMOUNT.at(19).encoded(|bit, _| (bit as u32 & 32) << 7 | bit as u32 & 31);

/// A displacement of `BITS` bits, in words.
pub(super) const fn target<const BITS: u32>(position: u32) -> Field {
    Field::number(Block, position)
        .role(Role::Displacement(2 << BITS))
        .encoded(|bytes, _| (bytes >> 2) as u32 & ((1 << BITS) - 1))
}

/// The offset of an access of `BYTES`: twelve bits scaled, or else nine with a sign.
pub(super) const fn offset<const BYTES: u64>() -> Field {
    let kind = Imm(Fixed(64), |cpu, offset| {
        (offset & !(0xfff * BYTES)).equals(0) | signed::<9>(cpu, offset)
    });
    Field::number(kind, 10).encoded(|offset, word| match offset as u64 & !(0xfff * BYTES) {
        0 => 1 << 14 | (offset as u64 / BYTES) as u32,
        _ => (STEP.encode)(offset, word) << 2,
    })
}

/// What an access adds to its base register.
pub(super) const STEP: Field =
    Field::number(Imm(Fixed(64), signed::<9>), 12).encoded(|step, _| step as u32 & 0x1ff);

/// How far an index is shifted: not at all, or to count units of `BYTES`.
pub(super) const fn scale<const BYTES: u64>() -> Field {
    let kind = Imm(Fixed(64), |_, shift| shift.equals(0) | shift.equals(u64::from(BYTES.ilog2())));
    Field::number(kind, 12)
        .encoded(|shift, _| u32::from(shift != 0))
        .printed(|shift, _| if shift == 0 { String::new() } else { format!(" #{shift}") })
}

/// As [`scale`], for an index that is not extended.
pub(super) const fn shift<const BYTES: u64>() -> Field {
    scale::<BYTES>().printed(|by, _| if by == 0 { String::new() } else { format!(", lsl #{by}") })
}

/// Seven bits with a sign, in units of a register.
pub(super) const PAIR_OFFSET: Field =
    Field::number(Imm(Fixed(64), |cpu, offset| is_pair_offset(offset, cpu.size())), 15)
        .encoded(|offset, word| (offset / i64::from(word.size / 8)) as u32 & 0x7f);
pub(super) const VECTOR_PAIR_OFFSET: Field =
    Field::number(Imm(Fixed(64), |_, offset| is_pair_offset(offset, 128)), 15)
        .encoded(|offset, _| (offset / 16) as u32 & 0x7f);

fn is_pair_offset(offset: Expr<'_>, width: u32) -> Expr<'_> {
    let bytes = u64::from(width / 8);
    ((offset + 64 * bytes) & !(127 * bytes)).equals(0)
}
