//! LLVM's names for AArch64's instructions, and where their operands go in the word.
//!
//! In a name, `?` stands for the `W` or `X` of a general register, and `#` for the `H`, `S` or `D` of a
//! float. Advanced SIMD needs no table: LLVM names it by mnemonic and arrangement, as the rows are.

use super::{ROWS, SET};
use crate::arrangement::Arrangement;
use crate::field::{FLOAT, Operands, Role, with_sign};
use crate::instruction::Instruction;
use crate::row::Row;
use crate::selected::Bank::{Float, General};
use crate::selected::Slot::{self, Coded, Def, Imm, Target, Tied, Use};
use crate::selected::{Registers, assemble, unsigned};
use lockstep_ir::mir::{Encoded, OperandKind, SelectedOperand};

type Form = (&'static str, u32, &'static [Slot]);

const D: Slot = Def(General, 1);
const T: Slot = Use(General, 0);
const N: Slot = Use(General, 5);
const A: Slot = Use(General, 10);
const M: Slot = Use(General, 16);
const FD: Slot = Def(Float, 1);
const FN: Slot = Use(Float, 5);
const FA: Slot = Use(Float, 10);
const FM: Slot = Use(Float, 16);
const CONDITION: Slot = Imm(12, 4);
const FLAGS: Slot = Imm(0, 4);
/// The kind of shift above six bits of amount.
const SHIFT: Slot = Coded(|it| unsigned(it, 8).map(|it| (it >> 6) << 22 | (it & 63) << 10));
/// The kind of extension above three bits of amount.
const EXTENSION: Slot = Imm(10, 6);
const BY_TWELVE: Slot = Coded(|it| matches!(it, 0 | 12).then_some(u32::from(it == 12) << 22));
const BY_HALVES: Slot = Coded(|it| unsigned(it, 6).filter(|it| it % 16 == 0).map(|it| it << 17));
const LOW_BIT: Slot = Imm(19, 5);
const ANY_BIT: Slot = Coded(|it| unsigned(it, 6).map(|it| (it >> 5) << 31 | (it & 31) << 19));
const BYTE: Slot = Coded(|it| unsigned(it, 8).map(|it| (it >> 5) << 16 | (it & 31) << 5));
/// `msl #8` or `msl #16`, with the kind of shift above the amount.
const FILL: Slot = Coded(|it| matches!(it, 264 | 272).then_some(u32::from(it == 272) << 12));

const SUMS: [(&str, u32); 4] = [("ADD", 0), ("ADDS", 1 << 29), ("SUB", 2 << 29), ("SUBS", 3 << 29)];
const SUM_FORMS: &[Form] = &[
    ("?rr", 0x0b00_0000, &[D, N, M]),
    ("?rs", 0x0b00_0000, &[D, N, M, SHIFT]),
    ("?rx", 0x0b20_0000, &[D, N, M, EXTENSION]),
    ("?rx64", 0x0b20_0000, &[D, N, M, EXTENSION]),
    ("?ri", 0x1100_0000, &[D, N, Imm(10, 12), BY_TWELVE]),
];
const LOGIC: [(&str, u32); 4] = [("AND", 0), ("ORR", 1 << 29), ("EOR", 2 << 29), ("ANDS", 3 << 29)];
const LOGIC_FORMS: &[Form] = &[
    ("?rr", 0x0a00_0000, &[D, N, M]),
    ("?rs", 0x0a00_0000, &[D, N, M, SHIFT]),
    ("?ri", 0x1200_0000, &[D, N, Imm(10, 13)]),
];
const NEGATED_LOGIC: [(&str, u32); 4] =
    [("BIC", 0), ("ORN", 1 << 29), ("EON", 2 << 29), ("BICS", 3 << 29)];
const NEGATED_FORMS: &[Form] =
    &[("?rr", 0x0a20_0000, &[D, N, M]), ("?rs", 0x0a20_0000, &[D, N, M, SHIFT])];

/// These give their size twice.
const BIT_FIELDS: &[Form] = &[
    ("SBFM?ri", 0x1300_0000, &[D, N, Imm(16, 6), Imm(10, 6)]),
    ("BFM?ri", 0x3300_0000, &[D, Tied, N, Imm(16, 6), Imm(10, 6)]),
    ("UBFM?ri", 0x5300_0000, &[D, N, Imm(16, 6), Imm(10, 6)]),
    ("EXTR?rri", 0x1380_0000, &[D, N, M, Imm(10, 6)]),
];

const OTHERS: &[Form] = &[
    ("ADC?r", 0x1a00_0000, &[D, N, M]),
    ("ADCS?r", 0x3a00_0000, &[D, N, M]),
    ("SBC?r", 0x5a00_0000, &[D, N, M]),
    ("SBCS?r", 0x7a00_0000, &[D, N, M]),
    ("CSEL?r", 0x1a80_0000, &[D, N, M, CONDITION]),
    ("CSINC?r", 0x1a80_0400, &[D, N, M, CONDITION]),
    ("CSINV?r", 0x5a80_0000, &[D, N, M, CONDITION]),
    ("CSNEG?r", 0x5a80_0400, &[D, N, M, CONDITION]),
    ("CCMN?r", 0x3a40_0000, &[N, M, FLAGS, CONDITION]),
    ("CCMN?i", 0x3a40_0800, &[N, Imm(16, 5), FLAGS, CONDITION]),
    ("CCMP?r", 0x7a40_0000, &[N, M, FLAGS, CONDITION]),
    ("CCMP?i", 0x7a40_0800, &[N, Imm(16, 5), FLAGS, CONDITION]),
    ("MADD?rrr", 0x1b00_0000, &[D, N, M, A]),
    ("MSUB?rrr", 0x1b00_8000, &[D, N, M, A]),
    ("SMADDLrrr", 0x9b20_0000, &[D, N, M, A]),
    ("SMSUBLrrr", 0x9b20_8000, &[D, N, M, A]),
    ("UMADDLrrr", 0x9ba0_0000, &[D, N, M, A]),
    ("UMSUBLrrr", 0x9ba0_8000, &[D, N, M, A]),
    ("SMULHrr", 0x9b40_7c00, &[D, N, M]),
    ("UMULHrr", 0x9bc0_7c00, &[D, N, M]),
    ("UDIV?r", 0x1ac0_0800, &[D, N, M]),
    ("SDIV?r", 0x1ac0_0c00, &[D, N, M]),
    ("LSLV?r", 0x1ac0_2000, &[D, N, M]),
    ("LSRV?r", 0x1ac0_2400, &[D, N, M]),
    ("ASRV?r", 0x1ac0_2800, &[D, N, M]),
    ("RORV?r", 0x1ac0_2c00, &[D, N, M]),
    ("SMAX?rr", 0x1ac0_6000, &[D, N, M]),
    ("UMAX?rr", 0x1ac0_6400, &[D, N, M]),
    ("SMIN?rr", 0x1ac0_6800, &[D, N, M]),
    ("UMIN?rr", 0x1ac0_6c00, &[D, N, M]),
    ("RBIT?r", 0x5ac0_0000, &[D, N]),
    ("REV16?r", 0x5ac0_0400, &[D, N]),
    ("REVWr", 0x5ac0_0800, &[D, N]),
    ("REV32Xr", 0xdac0_0800, &[D, N]),
    ("REVXr", 0xdac0_0c00, &[D, N]),
    ("CLZ?r", 0x5ac0_1000, &[D, N]),
    ("CLS?r", 0x5ac0_1400, &[D, N]),
    ("CTZ?r", 0x5ac0_1800, &[D, N]),
    ("CNT?r", 0x5ac0_1c00, &[D, N]),
    ("ABS?r", 0x5ac0_2000, &[D, N]),
    ("MOVN?i", 0x1280_0000, &[D, Imm(5, 16), BY_HALVES]),
    ("MOVZ?i", 0x5280_0000, &[D, Imm(5, 16), BY_HALVES]),
    ("MOVK?i", 0x7280_0000, &[D, Tied, Imm(5, 16), BY_HALVES]),
    ("Bcc", 0x5400_0000, &[Imm(0, 4), Target]),
    ("CBZ?", 0x3400_0000, &[T, Target]),
    ("CBNZ?", 0x3500_0000, &[T, Target]),
    ("TBZW", 0x3600_0000, &[T, LOW_BIT, Target]),
    ("TBZX", 0x3600_0000, &[T, ANY_BIT, Target]),
    ("TBNZW", 0x3700_0000, &[T, LOW_BIT, Target]),
    ("TBNZX", 0x3700_0000, &[T, ANY_BIT, Target]),
    ("FMUL#rr", 0x1e20_0800, &[FD, FN, FM]),
    ("FDIV#rr", 0x1e20_1800, &[FD, FN, FM]),
    ("FADD#rr", 0x1e20_2800, &[FD, FN, FM]),
    ("FSUB#rr", 0x1e20_3800, &[FD, FN, FM]),
    ("FMAX#rr", 0x1e20_4800, &[FD, FN, FM]),
    ("FMIN#rr", 0x1e20_5800, &[FD, FN, FM]),
    ("FMAXNM#rr", 0x1e20_6800, &[FD, FN, FM]),
    ("FMINNM#rr", 0x1e20_7800, &[FD, FN, FM]),
    ("FNMUL#rr", 0x1e20_8800, &[FD, FN, FM]),
    ("FMADD#rrr", 0x1f00_0000, &[FD, FN, FM, FA]),
    ("FMSUB#rrr", 0x1f00_8000, &[FD, FN, FM, FA]),
    ("FNMADD#rrr", 0x1f20_0000, &[FD, FN, FM, FA]),
    ("FNMSUB#rrr", 0x1f20_8000, &[FD, FN, FM, FA]),
    ("FMOV#r", 0x1e20_4000, &[FD, FN]),
    ("FABS#r", 0x1e20_c000, &[FD, FN]),
    ("FNEG#r", 0x1e21_4000, &[FD, FN]),
    ("FSQRT#r", 0x1e21_c000, &[FD, FN]),
    ("FCVTS#r", 0x1e22_4000, &[FD, FN]),
    ("FCVTD#r", 0x1e22_c000, &[FD, FN]),
    ("FCVTH#r", 0x1e23_c000, &[FD, FN]),
    ("FRINTN#r", 0x1e24_4000, &[FD, FN]),
    ("FRINTP#r", 0x1e24_c000, &[FD, FN]),
    ("FRINTM#r", 0x1e25_4000, &[FD, FN]),
    ("FRINTZ#r", 0x1e25_c000, &[FD, FN]),
    ("FRINTA#r", 0x1e26_4000, &[FD, FN]),
    ("FRINTX#r", 0x1e27_4000, &[FD, FN]),
    ("FRINTI#r", 0x1e27_c000, &[FD, FN]),
    ("FCMP#rr", 0x1e20_2000, &[FN, FM]),
    ("FCMP#ri", 0x1e20_2008, &[FN]),
    ("FCMPE#rr", 0x1e20_2010, &[FN, FM]),
    ("FCMPE#ri", 0x1e20_2018, &[FN]),
    ("FCCMP#rr", 0x1e20_0400, &[FN, FM, FLAGS, CONDITION]),
    ("FCSEL#rrr", 0x1e20_0c00, &[FD, FN, FM, CONDITION]),
    ("FMOV#i", 0x1e20_1000, &[FD, Imm(13, 8)]),
    ("FCVTNSU?#r", 0x1e20_0000, &[D, FN]),
    ("FCVTNUU?#r", 0x1e21_0000, &[D, FN]),
    ("FCVTASU?#r", 0x1e24_0000, &[D, FN]),
    ("FCVTAUU?#r", 0x1e25_0000, &[D, FN]),
    ("FCVTPSU?#r", 0x1e28_0000, &[D, FN]),
    ("FCVTPUU?#r", 0x1e29_0000, &[D, FN]),
    ("FCVTMSU?#r", 0x1e30_0000, &[D, FN]),
    ("FCVTMUU?#r", 0x1e31_0000, &[D, FN]),
    ("FCVTZSU?#r", 0x1e38_0000, &[D, FN]),
    ("FCVTZUU?#r", 0x1e39_0000, &[D, FN]),
    ("SCVTFU?#ri", 0x1e22_0000, &[FD, N]),
    ("UCVTFU?#ri", 0x1e23_0000, &[FD, N]),
    ("FMOVWSr", 0x1e27_0000, &[FD, N]),
    ("FMOVXDr", 0x9e67_0000, &[FD, N]),
    ("FMOVSWr", 0x1e26_0000, &[D, FN]),
    ("FMOVDXr", 0x9e66_0000, &[D, FN]),
    // Those of Advanced SIMD whose names keep to no rule.
    ("DUPv2i64gpr", 0x4e08_0c00, &[FD, N]),
    ("MOVID", 0x2f00_e400, &[FD, BYTE]),
    ("MOVIv2d_ns", 0x6f00_e400, &[FD, BYTE]),
    ("MOVIv8b_ns", 0x0f00_e400, &[FD, BYTE]),
    ("MOVIv16b_ns", 0x4f00_e400, &[FD, BYTE]),
    ("MOVIv2s_msl", 0x0f00_c400, &[FD, BYTE, FILL]),
    ("MOVIv4s_msl", 0x4f00_c400, &[FD, BYTE, FILL]),
    ("MVNIv2s_msl", 0x2f00_c400, &[FD, BYTE, FILL]),
    ("MVNIv4s_msl", 0x6f00_c400, &[FD, BYTE, FILL]),
    ("FMOVv2f32_ns", 0x0f00_f400, &[FD, BYTE]),
    ("FMOVv4f32_ns", 0x4f00_f400, &[FD, BYTE]),
    ("FMOVv2f64_ns", 0x6f00_f400, &[FD, BYTE]),
    ("TBLv8i8One", 0x0e00_0000, &[FD, FN, FM]),
    ("TBLv16i8One", 0x4e00_0000, &[FD, FN, FM]),
    ("TBLv8i8Two", 0x0e00_2000, &[FD, FN, FM]),
    ("TBLv16i8Two", 0x4e00_2000, &[FD, FN, FM]),
];

const WIDE: u32 = 1 << 31;

pub(super) fn encode(opcode: &str, operands: &[SelectedOperand]) -> Option<Encoded> {
    let families = [(SUMS, SUM_FORMS), (LOGIC, LOGIC_FORMS), (NEGATED_LOGIC, NEGATED_FORMS)];
    let of_family = |&(stems, forms): &([(&str, u32); 4], _)| {
        stems.into_iter().find_map(|(stem, bits)| {
            look_up(forms, opcode.strip_prefix(stem)?, WIDE).map(|it| (it.0 | bits, it.1))
        })
    };
    let form = families.iter().find_map(of_family);
    let form = form.or_else(|| look_up(BIT_FIELDS, opcode, WIDE | 1 << 22));
    match form.or_else(|| look_up(OTHERS, opcode, WIDE)) {
        Some(form) => assemble(&SET, form, operands),
        None => vector(opcode, operands),
    }
}

/// `wide` is what an `X` adds to the pattern.
fn look_up(forms: &[Form], opcode: &str, wide: u32) -> Option<(u32, &'static [Slot])> {
    let letter = |(wanted, found): (u8, u8)| match (wanted, found) {
        (b'?', b'W') | (b'#', b'S') => Some(0),
        (b'?', b'X') => Some(wide),
        (b'#', b'D') => Some(1 << 22),
        (b'#', b'H') => Some(3 << 22),
        _ => (wanted == found).then_some(0),
    };
    forms.iter().filter(|it| it.0.len() == opcode.len()).find_map(|&(name, pattern, slots)| {
        let mut letters = name.bytes().zip(opcode.bytes());
        Some((letters.try_fold(pattern, |bits, it| Some(bits | letter(it)?))?, slots))
    })
}

/// The `v4i32` that `text` starts with, and the rest. `v1i64`, `vi64` and `i64` are scalars.
fn arrangement(text: &str) -> Option<(Arrangement, &str)> {
    let digits = |text: &str| text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len());
    let text = text.strip_prefix('v').unwrap_or(text);
    let (count, rest) = text.split_at(digits(text));
    let rest = rest.strip_prefix(['i', 'f'])?;
    let (lane, rest) = rest.split_at(digits(rest));
    let count = if matches!(count, "" | "1") { 0 } else { count.parse::<u8>().ok()? };
    Some((Arrangement { count: count.into(), lane: lane.parse::<u8>().ok()?.into() }, rest))
}

fn vector(opcode: &str, operands: &[SelectedOperand]) -> Option<Encoded> {
    let (stem, rest) = opcode.split_at(opcode.find(['v', 'i'])?);
    let (mut shape, suffix) = arrangement(rest)?;
    let families: &[&str] = match (stem, suffix) {
        ("UMOV", "") => &["w", "x"],
        ("SMOV", "to32") => &["w"],
        ("SMOV", "to64") => &["x"],
        ("DUP", "") | (_, "lane") => &["lane"],
        ("INS", "gpr") => &["w", "x"],
        (_, "gpr") => &["general"],
        (_, "") => &["same", "unary", "permute", "narrow", "long", "shifted"],
        (_, "rz") => &["zero"],
        (_, "_shift") => &["shift"],
        (_, "_indexed") => &["element"],
        (_, "v" | "p") => &["across"],
        _ => {
            // Of two arrangements, a row's size is that of the narrow lanes.
            let (second, "") = arrangement(suffix.strip_prefix('_')?)? else { return None };
            shape = if second.lane < shape.lane { second } else { shape };
            &["long", "wide", "narrow", "pairs"]
        }
    };
    let mnemonic = match stem {
        "NOT" => "mvn".into(),
        "BSP" => "bsl".into(),
        _ => stem.to_lowercase(),
    };
    let is_named = |row: &&Row| {
        row.name.split_once('.').is_some_and(|it| it.0 == mnemonic && families.contains(&it.1))
    };
    let rows = ROWS.iter().filter(is_named).filter(|it| SET.sizes(it).contains(&shape.size()));
    rows.into_iter().find_map(|row| of_row(row, shape, operands))
}

/// The row has its fields in the order of llc's operands.
fn of_row(row: &'static Row, shape: Arrangement, given: &[SelectedOperand]) -> Option<Encoded> {
    let (mut registers, mut given) = (Registers::default(), given.iter().copied());
    let mut operands = Operands { size: shape.size(), values: [0; 6] };
    for (index, field) in row.fields.iter().enumerate() {
        // One that narrows into the high half keeps the low half, which llc has as an operand.
        if index == row.defs && shape.is_wide() && given.len() > row.fields.len() - row.defs {
            given.next().filter(|&it| it == SelectedOperand::Value)?;
            registers.tie()?;
        }
        let is_result = index < row.defs;
        let operand = if is_result { SelectedOperand::Value } else { given.next()? };
        operands.values[index] = match (field.kind, field.role, operand) {
            (_, Role::Tied(def), SelectedOperand::Value) => {
                registers.tie().map(|()| operands.values[def])?
            }
            (OperandKind::Reg(_), _, SelectedOperand::Value) => {
                registers.add(General, is_result).into()
            }
            (OperandKind::Float(_), _, SelectedOperand::Value) => {
                (registers.add(Float, is_result) + FLOAT).into()
            }
            (OperandKind::Imm(..), _, SelectedOperand::Number(value)) => {
                with_sign(unsigned(value, 8)?, field.width(operands.size))
            }
            _ => return None,
        };
    }
    let instruction = Instruction { row, operands };
    (given.next().is_none() && instruction.is_valid()).then_some(())?;
    registers.of_word(&SET, instruction.encode())
}
