//! AArch64, little-endian. A row serves 32 and 64 bits alike unless its fields say otherwise.
//!
//! A suffix tells the form of the last operand: `i` immediate, `s` shifted register, `x` extended
//! register, `r` index register, and `pre` or `post` for an access that moves its base.

mod addressing;
mod atomics;
mod constants;
mod control;
mod conversions;
mod cssc;
mod fields;
mod float;
mod integer;
mod lse;
mod memory;
mod neon;
mod relocated;
mod selected;

use crate::decoder::Decoder;
use crate::row::{Row, instrs, join, row_count};
use crate::set::{FloatRegisters, InstructionSet};
pub use fields::{CONDITIONS, PAIR_OFFSET, SIGNED_WORD, SP, STEP, ZERO, logical, short_float};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{Instr, Isa};
use neon::selectable;
use std::sync::OnceLock;

pub static SET: InstructionSet = InstructionSet {
    isa: Isa {
        name: "aarch64",
        float_registers: &[
            "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
            "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25",
            "v26", "v27", "v28", "v29", "v30", "v31",
        ],
        float_sizes: &[32, 64, 128],
        arithmetic_sizes: &[32, 64],
        layout: DataLayout { big_endian: false, pointer_width: 64, max_int_align: 16 },
        registers: &[
            "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
            "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25",
            "x26", "x27", "x28", "x29", "x30",
        ],
        sizes: &[32, 64],
        vector_sizes: &[64, 128],
        instrs: &INSTRS,
        encode_selected: selected::encode,
    },
    rows: &ROWS,
    zero: ZERO,
    float_registers: FloatRegisters::Cleared,
    has_delay_slots: false,
    decoder: &DECODER,
};

/// The rows of accesses in several parts take data to be little-endian, so no code is proved by it.
pub static BIG: InstructionSet = InstructionSet {
    isa: Isa {
        name: "aarch64_be",
        layout: DataLayout { big_endian: true, ..SET.isa.layout },
        ..SET.isa
    },
    ..SET
};

const SELECTED: &[&[Row]] = &[&integer::ROWS, &float::ROWS, &memory::ROWS];
/// The rows that only occur once registers are allocated.
const ALLOCATED: &[&[Row]] = &[
    integer::ALLOCATED,
    float::ALLOCATED,
    memory::ALLOCATED,
    constants::ROWS,
    control::ROWS,
    &atomics::ROWS,
];
/// The rows that only other compilers use, and last Advanced SIMD, which [`selectable`] picks from.
const FOREIGN: &[&[Row]] = &[
    integer::FOREIGN,
    float::FOREIGN,
    control::FOREIGN,
    &conversions::ROWS,
    &addressing::ROWS,
    &relocated::ROWS,
    &lse::ROWS,
    cssc::ROWS,
    &neon::ROWS,
];

pub static ROWS: [Row; row_count(SELECTED) + row_count(ALLOCATED) + row_count(FOREIGN)] = join(&[
    &join::<{ row_count(SELECTED) }>(SELECTED),
    &join::<{ row_count(ALLOCATED) }>(ALLOCATED),
    &join::<{ row_count(FOREIGN) }>(FOREIGN),
]);
static DECODER: OnceLock<Decoder> = OnceLock::new();
static INSTRS: [Instr; row_count(SELECTED) + selectable::COUNT] =
    instrs(&ROWS, &selectable::instrs(ROWS.split_at(ROWS.len() - neon::ROWS.len()).1));
