//! MIPS32 release 2, in both byte orders.

mod allocated;
mod fields;
mod float;
mod integer;
mod relocated;
mod selected;
mod traps;

use crate::decoder::Decoder;
use crate::row::{Row, instrs, join, row_count};
use crate::set::{FloatRegisters, InstructionSet};
use fields::{FLOAT_REGISTERS, REGISTERS};
pub use fields::{RA, ZERO};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{Instr, Isa};
use std::sync::OnceLock;

pub static BIG: InstructionSet = set("mips", true, FloatRegisters::Even);
pub static LITTLE: InstructionSet = set("mipsel", false, FloatRegisters::Even);
/// For code that needs float registers of 32 bits, as llc's does by default.
pub static BIG_PAIRED: InstructionSet = set("mips", true, FloatRegisters::Paired);
pub static LITTLE_PAIRED: InstructionSet = set("mipsel", false, FloatRegisters::Paired);

/// The instruction set of an object whose `.MIPS.abiflags` section holds `abi_flags`. That section
/// decides which mode the float unit is in when the code runs.
pub fn for_object(big_endian: bool, abi_flags: &[u8]) -> &'static InstructionSet {
    const FP_ABI: usize = 7;
    const FP32: u8 = 1;
    match (big_endian, abi_flags.get(FP_ABI)) {
        (true, Some(&FP32)) => &BIG_PAIRED,
        (false, Some(&FP32)) => &LITTLE_PAIRED,
        (true, _) => &BIG,
        (false, _) => &LITTLE,
    }
}

const fn set(
    name: &'static str,
    big_endian: bool,
    float_registers: FloatRegisters,
) -> InstructionSet {
    InstructionSet {
        isa: Isa {
            name,
            layout: DataLayout { big_endian, pointer_width: 32, max_int_align: 8 },
            registers: &REGISTERS,
            sizes: &[32],
            float_registers: &FLOAT_REGISTERS,
            float_sizes: &[32, 64],
            arithmetic_sizes: &[32, 64],
            vector_sizes: &[],
            instrs: &INSTRS,
            encode_selected: selected::encode,
        },
        rows: &ROWS,
        zero: ZERO,
        float_registers,
        has_delay_slots: true,
        decoder: &DECODER,
    }
}

const GROUPS: &[&[Row]] = &[
    &integer::ROWS,
    float::ROWS,
    &allocated::ROWS,
    // Only other compilers use the rest.
    float::FOREIGN,
    traps::ROWS,
    &relocated::ROWS,
];

pub static ROWS: [Row; row_count(GROUPS)] = join(GROUPS);
static DECODER: OnceLock<Decoder> = OnceLock::new();
static INSTRS: [Instr; SELECTED] = instrs(&ROWS, &[]);

const SELECTED: usize = row_count(&[&integer::ROWS, float::ROWS]);
