//! AArch64's operand fields: what each accepts, where it goes in the word, and how it prints.

use crate::arrangement::Arrangement;
use crate::field::{FLOAT, Field, Operands, Role, index_in, with_sign};
use crate::meaning::{any, bit_index, field_width, rotate_right, signed, unsigned};
use lockstep_ir::mir::OperandKind::{Block, Float, Imm, Implicit, Named, Reg};
use lockstep_ir::mir::Width::{self, Fixed, Size};
use lockstep_ir::mir::{Cpu, Expr};
use lockstep_ir::semantics::Format;

pub const ZERO: u8 = 31;
/// Encoded as 31 too, in the fields that cannot name the zero register.
pub const SP: u8 = 63;

pub(super) fn register_name(number: i64, size: u32) -> String {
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
    Field::number(Reg(width), 0, 5)
        .encoded(|number, _| number as u32 & 31)
        .decoded(|bits, _| Some((bits & 31).into()))
        .printed(match width {
            Size => |number, inst| register_name(number, inst.size),
            Fixed(64) => |number, _| register_name(number, 64),
            Fixed(_) => |number, _| register_name(number, 32),
        })
}

const fn or_stack_pointer(register: Field) -> Field {
    register
        .role(Role::NotZero)
        .decoded(|bits, _| Some(if bits == 31 { SP.into() } else { bits.into() }))
}

/// A register that the encoding names as both of its operands.
pub(super) const fn twice(register: Field) -> Field {
    const BOTH: u32 = 1 << 11 | 1;
    register.masked(31 * BOTH).encoded(|number, _| (number as u32 & 31) * BOTH)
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
pub(super) const RD_SP: Field = or_stack_pointer(RD);
pub(super) const RN_SP: Field = or_stack_pointer(RN);
pub(super) const XD_SP: Field = or_stack_pointer(XD);
pub(super) const XN_SP: Field = or_stack_pointer(XN);
pub(super) const RN_BASE: Field = RN_SP.role(Role::Base);
pub(super) const BASE: Field = XN_SP.role(Role::Base);
pub(super) const NZCV: Field = Field::unwritten(Implicit(4));

/// The letter for a lane or a scalar of this width.
pub(super) fn letter(width: u32) -> char {
    ['b', 'h', 's', 'd', 'q'][(width / 8).ilog2() as usize]
}

pub(super) fn float_name(number: i64, Arrangement { count, lane }: Arrangement) -> String {
    match count {
        0 => format!("{}{}", letter(lane), number & 31),
        _ => format!("v{}.{count}{}", number & 31, letter(lane)),
    }
}

const fn float(width: Width) -> Field {
    let field = Field { kind: Float(width), ..RD };
    field.decoded(|bits, _| Some(i64::from(bits & 31) + i64::from(FLOAT))).printed(match width {
        Size => |number, inst| float_name(number, Arrangement::of(inst.size)),
        Fixed(8) => |number, _| format!("b{}", number & 31),
        Fixed(16) => |number, _| format!("h{}", number & 31),
        Fixed(32) => |number, _| format!("s{}", number & 31),
        Fixed(64) => |number, _| format!("d{}", number & 31),
        Fixed(_) => |number, _| format!("q{}", number & 31),
    })
}

pub(super) const FD: Field = float(Size);
pub(super) const FN: Field = FD.at(5);
pub(super) const FA: Field = FD.at(10);
pub(super) const FM: Field = FD.at(16);
pub(super) const BD: Field = float(Fixed(8));
pub(super) const HD: Field = float(Fixed(16));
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
pub(super) const ARITHMETIC: Field = Field::number(Imm(Size, is_arithmetic), 10, 13)
    .masked(1 << 20 | 0x1fff)
    .encoded(|value, _| {
        let magnitude = value.unsigned_abs() as u32;
        let bits = if magnitude < 1 << 12 { magnitude } else { 1 << 12 | magnitude >> 12 };
        u32::from(value < 0) << 20 | bits
    })
    .decoded(|bits, _| {
        let magnitude = i64::from(bits & 0xfff) << (12 * (bits >> 12 & 1));
        Some(if bits >> 20 == 0 { magnitude } else { -magnitude })
    });

fn is_arithmetic<'a>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    let magnitude = value.sign().choose(-value, value);
    magnitude.ult(1 << 12) | (magnitude & !0xff_f000).equals(0)
}

/// A rotated run of ones, repeated through the register.
pub(super) const LOGICAL: Field = Field::number(Imm(Size, is_logical), 10, 13)
    .encoded(|value, inst| logical(value, inst.size).expect("the immediate passed its test"))
    .decoded(|bits, _| logical_value(bits))
    .printed(|value, inst| format!("{:#x}", value as u64 & u64::MAX >> (64 - inst.size)));

/// Rotated so that a run of ones starts at bit 0, such a value has the period of that run and the
/// zeros at the top together.
fn is_logical<'a>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    let trailing_ones = |x: Expr<'a>| -(x & !(x + 1)).leading_zeros() + u64::from(x.width());
    let aligned = rotate_right(value, trailing_ones(!(value & (value + 1))));
    let period = aligned.leading_zeros() + trailing_ones(aligned);
    !value.equals(0) & !(!value).equals(0) & rotate_right(value, period).equals(value)
}

/// The bits `N:immr:imms` of a logical immediate, if `value` is one.
pub fn logical(value: i64, size: u32) -> Option<u32> {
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

/// The value of the bits `N:immr:imms`, repeated through 64 bits.
fn logical_value(bits: u32) -> Option<i64> {
    let period = 1 << (bits >> 6 & 64 | !bits & 63).checked_ilog2()?;
    let run = u64::MAX >> (63 - (bits & (period - 1)));
    let repeated = run.wrapping_mul(u64::MAX / (u64::MAX >> (64 - period)));
    Some(repeated.rotate_right(bits >> 6 & 63) as i64)
}

/// Sixteen bits, and how far they are shifted.
pub(super) const HALF: Field = Field::number(Imm(Size, unsigned::<16>), 5, 16);
pub(super) const HALF_SHIFT: Field =
    Field::number(Imm(Size, |cpu, by| bit_index(cpu, by) & (by & 15).equals(0)), 17, 6).masked(48);

/// The bits of a float with four bits of fraction and an exponent from -3 to 4.
pub(super) const SHORT_FLOAT: Field = Field::number(Imm(Size, is_short_float), 13, 8)
    .encoded(|bits, inst| short_float(bits, inst.size).expect("the immediate passed its test"))
    .decoded(|bits, inst| Some(expand_float(bits as u8, inst.size)))
    .printed(|bits, inst| float_text(bits, inst.size));

/// The float that eight bits stand for.
pub(super) fn expand_float(short: u8, size: u32) -> i64 {
    let ((dropped, least), bits) = (short_float_range(size), i64::from(short));
    (bits >> 7) << (size - 1) | (least + ((bits - least) & 0x7f)) << dropped
}

pub(super) fn float_text(bits: i64, size: u32) -> String {
    match size {
        32 => format!("{:?}", f64::from(f32::from_bits(bits as u32))),
        _ => format!("{:?}", f64::from_bits(bits as u64)),
    }
}

/// How many low bits of a short float are zero, and the least of the 128 magnitudes above them.
fn short_float_range(size: u32) -> (u32, i64) {
    let format = Format::of(size);
    (format.fraction - 4, i64::from(format.bias() - 3) << 4)
}

fn is_short_float<'a>(_: &Cpu<'a>, bits: Expr<'a>) -> Expr<'a> {
    let (dropped, least) = short_float_range(bits.width());
    let magnitude = bits.extract(dropped, bits.width() - 1 - dropped);
    bits.resize(dropped).equals(0) & (magnitude - least as u64).ult(128)
}

/// The eight bits that stand for a float, if it has such a short form.
pub fn short_float(bits: i64, size: u32) -> Option<u32> {
    let ((dropped, least), magnitude) = (short_float_range(size), bits & i64::MAX >> (64 - size));
    let fits = magnitude.trailing_zeros() >= dropped
        && (least..least + 128).contains(&(magnitude >> dropped));
    fits.then(|| u32::from(bits < 0) << 7 | (magnitude >> dropped) as u32 & 0x7f)
}

const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
pub(super) const ROTATION: Field =
    Field::number(Named(&SHIFTS), 22, 2).printed(|kind, _| SHIFTS[kind as usize].into());
pub(super) const SHIFT: Field = Field { kind: Named(SHIFTS.split_at(3).0), ..ROTATION };
pub(super) const AMOUNT: Field = Field::number(Imm(Size, bit_index), 10, 6);

const EXTENSIONS: [&str; 6] = ["uxtw", "sxtw", "uxth", "sxth", "uxtb", "sxtb"];
const EXTENSION_CODES: [u32; 6] = [2, 6, 1, 5, 0, 4];
/// The value of `sxtw`.
pub const SIGNED_WORD: u8 = 1;
pub(super) const EXTENSION: Field = Field::number(Named(&EXTENSIONS), 13, 3)
    .encoded(|kind, _| EXTENSION_CODES[kind as usize])
    .decoded(|bits, _| index_in(&EXTENSION_CODES, bits))
    .printed(|kind, _| EXTENSIONS[kind as usize].into());
pub(super) const WORD_EXTENSION: Field =
    Field { kind: Named(EXTENSIONS.split_at(2).0), ..EXTENSION };
const WHOLE_EXTENSIONS: [&str; 2] = ["uxtx", "sxtx"];
/// The extensions of 64 bits, which change nothing.
pub(super) const WHOLE_EXTENSION: Field = Field::number(Named(&WHOLE_EXTENSIONS), 15, 1)
    .printed(|kind, _| WHOLE_EXTENSIONS[kind as usize].into());
pub(super) const EXTENSION_AMOUNT: Field =
    Field::number(Imm(Size, |_, amount| amount.ult(5)), 10, 3);

/// Where a bit field is taken from, and its width, in a row whose operand `LOW` is the former.
pub(super) const FROM_BIT: Field = AMOUNT.at(16);
pub(super) const fn taken_width<const LOW: usize>() -> Field {
    Field::number(Imm(Size, field_width::<LOW>), 10, 6)
        .encoded(|width, inst| (inst.values[LOW + 1] + width - 1) as u32)
        .decoded(|high, inst| Some(i64::from(high) + 1 - inst.values[LOW + 1]))
}

/// Where a bit field is put, and its width.
pub(super) const TO_BIT: Field = FROM_BIT
    .encoded(left_rotation)
    .decoded(|bits, inst| Some(left_rotation(bits.into(), inst).into()));
pub(super) const fn placed_width<const LOW: usize>() -> Field {
    taken_width::<LOW>()
        .encoded(|width, _| width as u32 - 1)
        .decoded(|bits, _| Some(i64::from(bits) + 1))
}

pub(super) const LEFT_AMOUNT: Field = AMOUNT
    .encoded(|amount, inst| left_rotation(amount, inst) << 6 | (inst.size - 1 - amount as u32))
    .masked(0xfff)
    .decoded(|bits, inst| Some(i64::from(inst.size) - 1 - i64::from(bits & 63)));
pub(super) const RIGHT_AMOUNT: Field = AMOUNT
    .encoded(|amount, inst| (amount as u32) << 6 | (inst.size - 1))
    .masked(0xfff)
    .decoded(|bits, _| Some((bits >> 6).into()));

fn left_rotation(amount: i64, inst: &Operands) -> u32 {
    -amount as u32 & (inst.size - 1)
}

/// The first ten are in the order of the compare predicates that they test after a `cmp`.
pub const CONDITIONS: [&str; 14] =
    ["eq", "ne", "lo", "hs", "hi", "ls", "lt", "ge", "gt", "le", "mi", "pl", "vs", "vc"];
const CONDITION_CODES: [u32; 14] = [0, 1, 3, 2, 8, 9, 11, 10, 12, 13, 4, 5, 6, 7];
/// For each condition, flags that satisfy it.
pub(super) const SATISFYING: [u32; 14] = [4, 0, 0, 2, 2, 0, 8, 0, 0, 4, 8, 0, 1, 0];

pub(super) const CONDITION: Field = Field::number(Named(&CONDITIONS), 12, 4)
    .encoded(|condition, _| CONDITION_CODES[condition as usize])
    .decoded(|bits, _| index_in(&CONDITION_CODES, bits))
    .printed(|condition, _| CONDITIONS[condition as usize].into());
/// The flags of a conditional compare that does not compare, named by a condition that they satisfy.
pub(super) const FALLBACK: Field = Field::number(Named(&CONDITIONS), 0, 4)
    .encoded(|condition, _| SATISFYING[condition as usize])
    .decoded(|flags, _| index_in(&SATISFYING, flags))
    .printed(|condition, _| SATISFYING[condition as usize].to_string());
/// Any flags, where no condition names them.
pub(super) const ANY_FLAGS: Field = Field::number(Imm(Fixed(8), unsigned::<4>), 0, 4);
pub(super) const SMALL: Field = Field::number(Imm(Size, unsigned::<5>), 16, 5);
pub(super) const ZERO_TEST: Field = Field::number(Named(CONDITIONS.split_at(2).0), 24, 1)
    .printed(|condition, _| ["z", "nz"][condition as usize].into());
pub(super) const TESTED_BIT: Field = AMOUNT
    .at(19)
    .encoded(|bit, _| (bit as u32 & 32) << 7 | bit as u32 & 31)
    .masked(32 << 7 | 31)
    .decoded(|bits, _| Some((bits >> 7 | bits & 31).into()));

/// A displacement of `BITS` bits, in words.
pub(super) const fn target<const BITS: u32>(position: u32) -> Field {
    Field::number(Block, position, BITS)
        .role(Role::Displacement(2 << BITS))
        .encoded(|bytes, _| (bytes >> 2) as u32 & ((1 << BITS) - 1))
        .decoded(|words, _| Some(4 * with_sign(words, BITS)))
}

/// The offset of an access of `BYTES`: twelve bits scaled, or else nine with a sign.
pub(super) const fn offset<const BYTES: u64>() -> Field {
    const SCALED: u32 = 1 << 14;
    let kind = Imm(Fixed(64), |cpu, offset| {
        (offset & !(0xfff * BYTES)).equals(0) | signed::<9>(cpu, offset)
    });
    Field::number(kind, 10, 12)
        .masked(SCALED | 0xfff)
        .encoded(|offset, inst| match offset as u64 & !(0xfff * BYTES) {
            0 => SCALED | (offset as u64 / BYTES) as u32,
            _ => (STEP.encode)(offset, inst) << 2,
        })
        .decoded(|bits, _| match bits & SCALED {
            0 => Some(with_sign(bits >> 2, 9)),
            _ => Some(i64::from(bits & 0xfff) * BYTES as i64),
        })
}

/// A piece of text that depends on the size alone.
pub(super) const BY_SIZE: Field = Field::unwritten(Named(&[""]));
/// The last letter in the mnemonic of an access of a general register.
pub(super) const ACCESS_LETTER: Field = BY_SIZE.printed(|_, inst| match inst.size {
    8 | 16 => letter(inst.size).into(),
    _ => String::new(),
});

/// Where a load or a store of one register has its size.
pub(super) fn access_size(size: u32) -> u32 {
    let power = (size / 8).ilog2();
    (power & 3) << 30 | (power >> 2) << 23
}

/// What an access adds to its base register.
pub const STEP: Field = Field::number(Imm(Fixed(64), signed::<9>), 12, 9)
    .encoded(|step, _| step as u32 & 0x1ff)
    .decoded(|bits, _| Some(with_sign(bits, 9)));

/// How far an index is shifted: not at all, or to count units of `BYTES`.
pub(super) const fn scale<const BYTES: u64>() -> Field {
    let kind = Imm(Fixed(64), |_, shift| shift.equals(0) | shift.equals(u64::from(BYTES.ilog2())));
    Field::number(kind, 12, 1)
        .encoded(|shift, _| u32::from(shift != 0))
        .decoded(|is_shifted, _| Some((is_shifted * BYTES.ilog2()).into()))
        .printed(|shift, _| if shift == 0 { String::new() } else { format!(" #{shift}") })
}

/// As [`scale`], for an index that is not extended.
pub(super) const fn shift<const BYTES: u64>() -> Field {
    scale::<BYTES>().printed(|by, _| if by == 0 { String::new() } else { format!(", lsl #{by}") })
}

/// Seven bits with a sign, in units of a register.
pub const PAIR_OFFSET: Field =
    Field::number(Imm(Fixed(64), |cpu, offset| is_pair_offset(offset, cpu.size())), 15, 7)
        .encoded(|offset, inst| (offset / i64::from(inst.size / 8)) as u32 & 0x7f)
        .decoded(|bits, inst| Some(with_sign(bits, 7) * i64::from(inst.size / 8)));
pub(super) const VECTOR_PAIR_OFFSET: Field =
    Field::number(Imm(Fixed(64), |_, offset| is_pair_offset(offset, 128)), 15, 7)
        .encoded(|offset, _| (offset / 16) as u32 & 0x7f)
        .decoded(|bits, _| Some(with_sign(bits, 7) * 16));

fn is_pair_offset(offset: Expr<'_>, width: u32) -> Expr<'_> {
    let bytes = u64::from(width / 8);
    ((offset + 64 * bytes) & !(127 * bytes)).equals(0)
}
