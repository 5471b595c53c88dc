//! AArch64 in Unicorn.

use super::{Extremum, Model, StackMove};
use crate::marks;
use lockstep_platform::Register;
use std::ops::Range;
use unicorn_engine::RegisterARM64::*;
use unicorn_engine::{Arch, Arm64CpuModel, Mode};

pub static ARMV8: Model = Model {
    arch: Arch::ARM64,
    mode: Mode::ARM,
    cpu: Arm64CpuModel::A72 as i32,
    number,
    // Allows the instructions on floats and vectors.
    presets: &[(CPACR_EL1 as i32, 3 << 20)],
    traps: &[7],
    refusals: &[1],
    // `udf`.
    is_never_defined: |word| word >> 16 == 0,
    pushes,
    moves_stack,
    // The fields of a result, a base, the second of a pair, and a status.
    may_write: |word| [0, 5, 10, 16].iter().fold(0, |all, low| all | 1 << (word >> low & 31)),
    // `b` and `bl`, and then `br`, `blr` and `ret`.
    jump_length: |word| (word >> 26 & 31 == 5 || word >> 25 == 0x6b).then_some(4),
    marks: marks::of_aarch64,
    has_ordered_accesses: true,
    allows_misaligned: true,
    vector_sizes: &[8, 16],
    reads_part_of_word: |_| false,
    writes_part_of_word: |_| false,
    ends_block: None,
    aborts_on: |_| false,
    loses_faint_nans: false,
    loses_signs,
    program_counter: PC as i32,
    fuses: true,
};

/// Most of Armv8.5, without the scalable vectors.
pub static NEWEST: Model = Model { cpu: Arm64CpuModel::MAX as i32, aborts_on, ..ARMV8 };

static GENERAL: [i32; 32] = numbers![
    X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15
    X16 X17 X18 X19 X20 X21 X22 X23 X24 X25 X26 X27 X28 X29 X30 SP
];
static VECTORS: [i32; 32] = numbers![
    V0 V1 V2 V3 V4 V5 V6 V7 V8 V9 V10 V11 V12 V13 V14 V15
    V16 V17 V18 V19 V20 V21 V22 V23 V24 V25 V26 V27 V28 V29 V30 V31
];
static DOUBLES: [i32; 32] = numbers![
    D0 D1 D2 D3 D4 D5 D6 D7 D8 D9 D10 D11 D12 D13 D14 D15
    D16 D17 D18 D19 D20 D21 D22 D23 D24 D25 D26 D27 D28 D29 D30 D31
];

fn number(register: Register) -> i32 {
    match register {
        Register::General(number) => GENERAL[usize::from(number)],
        Register::Float(number) => VECTORS[usize::from(number)],
        Register::FloatLow(number) => DOUBLES[usize::from(number)],
        Register::Flags => NZCV as i32,
        Register::FloatControl => FPCR as i32,
        Register::ThreadPointer => TPIDR_EL0 as i32,
        Register::Hi | Register::Lo => unreachable!("only MIPS has it"),
    }
}

/// In two groups of operations on half floats, Unicorn takes any opcode that it lacks for impossible.
fn aborts_on(word: u32) -> bool {
    let opcode = |low: u32, width: u32| {
        (word >> 29 & 1) << (width + 1)
            | (word >> 23 & 1) << width
            | word >> low & ((1 << width) - 1)
    };
    let has_one_operand = matches!(
        opcode(12, 5),
        0x18..=0x1d | 0x2c..=0x2f | 0x38..=0x3b | 0x3d | 0x3f | 0x58..=0x5d | 0x6c | 0x6d | 0x6f
            | 0x79..=0x7b | 0x7d | 0x7f
    );
    let lacks_two = matches!(opcode(11, 3), 0x5 | 0xb..=0xd | 0x11 | 0x19 | 0x1b | 0x1f);
    word & 0x9f60_c400 == 0x0e40_0400 && lacks_two
        || word & 0x8f7e_0c00 == 0x0e78_0800 && !has_one_operand
}

/// `ldsmax` and `ldsmin` of less than 64 bits.
fn loses_signs(word: u32) -> Option<Extremum> {
    let register = |low: u32| Register::General((word >> low & 31) as u8);
    (word & 0x3f20_ec00 == 0x3820_4000 && word >> 30 < 3).then(|| Extremum {
        operand: (word >> 16 & 31 != 31).then(|| register(16)),
        base: register(5),
        bytes: 1 << (word >> 30),
    })
}

/// `stp` and `str` with `sp` as a base that is moved first.
fn pushes(word: u32) -> Option<Range<i64>> {
    let signed =
        |low: u32, width: u32| i64::from((word << (32 - low - width)) as i32 >> (32 - width));
    let is_vector = word >> 26 & 1 == 1;
    let (start, size) = if word & 0x3bc0_03e0 == 0x2980_03e0 {
        let scale = 2 + (word >> if is_vector { 30 } else { 31 });
        (signed(15, 7) << scale, 2 << scale)
    } else if word & 0x3b60_0fe0 == 0x3800_0fe0 {
        (signed(12, 9), if is_vector && word >> 23 & 1 == 1 { 16 } else { 1 << (word >> 30) })
    } else {
        return None;
    };
    Some(start..start + size)
}

fn moves_stack(word: u32) -> Option<StackMove> {
    let (is, bit) = (|mask: u32, bits: u32| word & mask == bits, |at: u32| word >> at & 1 == 1);
    Some(match () {
        // `add` and `sub` of a number to `sp` itself.
        () if is(0xbf80_03ff, 0x9100_03ff) => StackMove::by(bit(30)),
        // A pair and a single access that write their base back.
        () if is(0x3a80_03e0, 0x2880_03e0) => StackMove::by(bit(21)),
        () if is(0x3b20_07e0, 0x3800_07e0) => StackMove::by(bit(20)),
        // Other sums of a number or a register, logic with a number, and `ld1` with its kin.
        () if is(0x3f00_001f, 0x1100_001f)
            || is(0x3fe0_001f, 0x0b20_001f)
            || is(0x1f80_001f, 0x1200_001f) && !(bit(29) && bit(30))
            || is(0xbe80_03e0, 0x0c80_03e0) =>
        {
            StackMove::Either
        }
        () => return None,
    })
}
