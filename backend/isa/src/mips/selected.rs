//! LLVM's names for the instructions of MIPS32, and where their operands go in the word.

use super::LITTLE;
use crate::selected::Bank::{Accumulator, Float, General};
use crate::selected::Slot::{self, Coded, Def, Imm, Target, Tied, Use};
use crate::selected::assemble;
use lockstep_ir::mir::{Encoded, SelectedOperand};

type Form = (&'static str, u32, &'static [Slot]);

const D: Slot = Def(General, 1 << 11);
/// A result in the field of [`T`].
const TO_T: Slot = Def(General, 1 << 16);
const S: Slot = Use(General, 21);
const T: Slot = Use(General, 16);
const FD: Slot = Def(Float, 1 << 6);
const FS: Slot = Use(Float, 11);
const FT: Slot = Use(Float, 16);
const AMOUNT: Slot = Imm(6, 5);
/// llc writes these sixteen bits with a sign or without, however the instruction extends them.
const HALF: Slot = Coded(|it| (-0x8000..=0xffff).contains(&it).then_some(it as u32 & 0xffff));

const FORMS: &[Form] = &[
    ("ADDu", 0x21, &[D, S, T]),
    ("SUBu", 0x23, &[D, S, T]),
    ("AND", 0x24, &[D, S, T]),
    ("OR", 0x25, &[D, S, T]),
    ("XOR", 0x26, &[D, S, T]),
    ("NOR", 0x27, &[D, S, T]),
    ("SLT", 0x2a, &[D, S, T]),
    ("SLTu", 0x2b, &[D, S, T]),
    ("ADDiu", 0x2400_0000, &[TO_T, S, HALF]),
    ("SLTi", 0x2800_0000, &[TO_T, S, HALF]),
    ("SLTiu", 0x2c00_0000, &[TO_T, S, HALF]),
    ("ANDi", 0x3000_0000, &[TO_T, S, HALF]),
    ("ORi", 0x3400_0000, &[TO_T, S, HALF]),
    ("XORi", 0x3800_0000, &[TO_T, S, HALF]),
    ("LUi", 0x3c00_0000, &[TO_T, HALF]),
    ("SLL", 0x00, &[D, T, AMOUNT]),
    ("SRL", 0x02, &[D, T, AMOUNT]),
    ("SRA", 0x03, &[D, T, AMOUNT]),
    ("ROTR", 0x0020_0002, &[D, T, AMOUNT]),
    ("SLLV", 0x04, &[D, T, S]),
    ("SRLV", 0x06, &[D, T, S]),
    ("SRAV", 0x07, &[D, T, S]),
    ("ROTRV", 0x46, &[D, T, S]),
    ("CLZ", 0x7000_0020, &[Def(General, 1 << 11 | 1 << 16), S]),
    ("CLO", 0x7000_0021, &[Def(General, 1 << 11 | 1 << 16), S]),
    ("SEB", 0x7c00_0420, &[D, T]),
    ("SEH", 0x7c00_0620, &[D, T]),
    ("WSBH", 0x7c00_00a0, &[D, T]),
    ("MUL", 0x7000_0002, &[D, S, T]),
    ("PseudoMULT", 0x18, &[Def(Accumulator, 0), S, T]),
    ("PseudoMULTu", 0x19, &[Def(Accumulator, 0), S, T]),
    ("PseudoSDIV", 0x1a, &[Def(Accumulator, 0), S, T]),
    ("PseudoUDIV", 0x1b, &[Def(Accumulator, 0), S, T]),
    ("PseudoMFHI", 0x10, &[D, Use(Accumulator, 0)]),
    ("PseudoMFLO", 0x12, &[D, Use(Accumulator, 0)]),
    ("MOVZ_I_I", 0x0a, &[D, S, T, Tied]),
    ("MOVN_I_I", 0x0b, &[D, S, T, Tied]),
    ("MOVF_I", 0x0000_0001, &[D, S, Tied]),
    ("MOVT_I", 0x0001_0001, &[D, S, Tied]),
    ("BEQ", 0x1000_0000, &[S, T, Target]),
    ("BNE", 0x1400_0000, &[S, T, Target]),
    ("MFC1", 0x4400_0000, &[TO_T, FS]),
    ("MTC1", 0x4480_0000, &[Def(Float, 1 << 11), T]),
    ("CVT_D32_S", 0x4600_0021, &[FD, FS]),
    ("CVT_D64_S", 0x4600_0021, &[FD, FS]),
    // Each of these moves its integer to the float unit first.
    ("PseudoCVT_S_W", 0x4680_0020, &[FD, FS]),
    ("PseudoCVT_D32_W", 0x4680_0021, &[FD, FS]),
    ("PseudoCVT_D64_W", 0x4680_0021, &[FD, FS]),
];

/// Each is followed by one of [`PRECISIONS`].
const FLOAT_FORMS: &[Form] = &[
    ("FADD", 0x00, &[FD, FS, FT]),
    ("FSUB", 0x01, &[FD, FS, FT]),
    ("FMUL", 0x02, &[FD, FS, FT]),
    ("FDIV", 0x03, &[FD, FS, FT]),
    ("FSQRT", 0x04, &[FD, FS]),
    ("FABS", 0x05, &[FD, FS]),
    ("FNEG", 0x07, &[FD, FS]),
    ("TRUNC_W", 0x0d, &[FD, FS]),
    ("MOVZ_I", 0x12, &[FD, FS, T, Tied]),
    ("MOVN_I", 0x13, &[FD, FS, T, Tied]),
    ("CVT_S", 0x20, &[FD, FS]),
    ("FCMP", 0x30, &[FS, FT, Imm(0, 4)]),
];
const PRECISIONS: [(&str, u32); 4] =
    [("S", 0x4600_0000), ("S32", 0x4600_0000), ("D32", 0x4620_0000), ("D64", 0x4620_0000)];

pub(super) fn encode(opcode: &str, operands: &[SelectedOperand]) -> Option<Encoded> {
    let float = || {
        let (stem, suffix) = opcode.rsplit_once('_')?;
        let &(_, function, slots) = FLOAT_FORMS.iter().find(|it| it.0 == stem)?;
        Some((PRECISIONS.iter().find(|it| it.0 == suffix)?.1 | function, slots))
    };
    let form = FORMS.iter().find(|it| it.0 == opcode).map(|it| (it.1, it.2)).or_else(float)?;
    // Words are the same in both byte orders.
    assemble(&LITTLE, form, operands)
}
