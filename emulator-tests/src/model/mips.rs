//! MIPS32 in Unicorn.

use super::{Model, StackMove};
use crate::marks;
use lockstep_platform::Register;
use unicorn_engine::RegisterMIPS::*;
use unicorn_engine::{Arch, Mips32CpuModel, Mode};

/// Allows `rdhwr` of the thread pointer.
const RDHWR: (i32, u64) = (CP0_CONFIG3 as i32, 1 << 13);
const DSP: (i32, u64) = (CP0_STATUS as i32, 1 << 24);
const FP64: (i32, u64) = (CP0_STATUS as i32, 1 << 26);

pub static RELEASE_2: Model = Model {
    arch: Arch::MIPS,
    mode: Mode::MIPS32,
    cpu: Mips32CpuModel::Model_74KF as i32,
    number,
    presets: &[RDHWR, DSP],
    traps: &[18, 22],
    refusals: &[19, 20, 30, 33, 34],
    is_never_defined: |_| false,
    pushes: |_| None,
    moves_stack,
    may_write,
    jump_length: |word| is_branch(word).then_some(8),
    marks: marks::of_mips,
    has_ordered_accesses: false,
    allows_misaligned: false,
    vector_sizes: &[],
    // `lwl` and `lwr`.
    reads_part_of_word: |word| matches!(word >> 26, 0x22 | 0x26),
    // `swl` and `swr`.
    writes_part_of_word: |word| matches!(word >> 26, 0x2a | 0x2e),
    ends_block: Some(is_branch),
    aborts_on: |_| false,
    loses_faint_nans: true,
    loses_signs: |_| None,
    program_counter: PC as i32,
    fuses: false,
};
pub static RELEASE_2_FP64: Model = Model { presets: &[RDHWR, DSP, FP64], ..RELEASE_2 };
pub static RELEASE_5: Model =
    Model { cpu: Mips32CpuModel::P5600 as i32, presets: &[RDHWR], ..RELEASE_2 };
pub static RELEASE_5_FP64: Model = Model { presets: &[RDHWR, FP64], ..RELEASE_5 };
pub static RELEASE_6: Model = Model {
    cpu: Mips32CpuModel::MIPS32R6_GENERIC as i32,
    presets: &[RDHWR],
    // The opcodes of `lwl` and `lwr` are free.
    reads_part_of_word: |_| false,
    writes_part_of_word: |_| false,
    ..RELEASE_2
};

static GENERAL: [i32; 32] = numbers![
    R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15
    R16 R17 R18 R19 R20 R21 R22 R23 R24 R25 R26 R27 R28 R29 R30 R31
];
static FLOATS: [i32; 32] = numbers![
    F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15
    F16 F17 F18 F19 F20 F21 F22 F23 F24 F25 F26 F27 F28 F29 F30 F31
];

fn number(register: Register) -> i32 {
    match register {
        Register::General(number) => GENERAL[usize::from(number)],
        Register::Float(number) => FLOATS[usize::from(number)],
        Register::Hi => HI as i32,
        Register::Lo => LO as i32,
        Register::FloatControl => FCSR as i32,
        Register::ThreadPointer => CP0_USERLOCAL as i32,
        Register::FloatLow(_) | Register::Flags => unreachable!("only AArch64 has it"),
    }
}

/// The common jumps and branches, but for those that can never be taken, which QEMU drops.
fn is_branch(word: u32) -> bool {
    let (rs, rt) = (word >> 21 & 31, word >> 16 & 31);
    match word >> 26 {
        0 => matches!(word & 63, 8 | 9),
        2..=4 | 6 => true,
        5 | 7 => rs != rt && rs != 0,
        _ => false,
    }
}

fn may_write(word: u32) -> u32 {
    let [rs, rt, rd] = [21, 16, 11].map(|low| word >> low & 31);
    match word >> 26 {
        0 | 0x1c => 1 << rd,
        0x1f => 1 << rd | 1 << rt,
        8..=15 | 0x20..=0x26 | 0x30 | 0x38 => 1 << rt,
        // Moves from a coprocessor.
        0x10..=0x12 if rs < 4 => 1 << rt,
        // Release 6 has `addiupc` and its kin here.
        0x3b => 1 << rs,
        _ => 0,
    }
}

fn moves_stack(word: u32) -> Option<StackMove> {
    const ADDIU_SP_SP: u32 = 0x27bd;
    match word >> 16 {
        ADDIU_SP_SP => Some(StackMove::by(word & 0x8000 != 0)),
        _ => (may_write(word) >> 29 & 1 == 1).then_some(StackMove::Either),
    }
}
