//! MIPS32 release 2, in both byte orders.

mod allocated;
mod fields;
mod float;
mod integer;

use crate::row::{Row, instrs, join, row_count};
use crate::set::InstructionSet;
use fields::{FLOAT_REGISTERS, REGISTERS};
pub use fields::{RA, ZERO};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{Instr, Isa};

pub static BIG: InstructionSet = set("mips", true);
pub static LITTLE: InstructionSet = set("mipsel", false);

const fn set(name: &'static str, big_endian: bool) -> InstructionSet {
    InstructionSet {
        isa: Isa {
            name,
            layout: DataLayout { big_endian, pointer_width: 32, max_int_align: 8 },
            registers: &REGISTERS,
            sizes: &[32],
            float_registers: &FLOAT_REGISTERS,
            float_sizes: &[32, 64],
            arithmetic_sizes: &[32, 64],
            instrs: &INSTRS,
        },
        rows: &ROWS,
        zero: ZERO,
        clears_float_registers: false,
        has_delay_slots: true,
    }
}

pub static ROWS: [Row; SELECTED + allocated::ROWS.len()] =
    join(&[&integer::ROWS, float::ROWS, &allocated::ROWS]);
static INSTRS: [Instr; SELECTED] = instrs(&ROWS);

const SELECTED: usize = row_count(&[&integer::ROWS, float::ROWS]);
