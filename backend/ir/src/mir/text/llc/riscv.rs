//! RV64's generic opcodes of its own, which work on the low word of a register and extend its sign.

use super::values::Importer;
use crate::Op;
use crate::mir::Reg;
use crate::mir::text::architecture::Architecture;

/// Each with whether its second operand is an amount, of which five bits count.
const ON_WORDS: [(&str, Op, bool); 10] = [
    ("G_SLLW", Op::Shl, true),
    ("G_SRLW", Op::LShr, true),
    ("G_SRAW", Op::AShr, true),
    ("G_ROLW", Op::RotL, true),
    ("G_RORW", Op::RotR, true),
    ("G_DIVW", Op::SDiv, false),
    ("G_DIVUW", Op::UDiv, false),
    ("G_REMUW", Op::URem, false),
    ("G_CLZW", Op::Ctlz, false),
    ("G_CTZW", Op::Cttz, false),
];

impl Importer<'_, '_> {
    pub fn riscv_word(&mut self, operands: &[Reg], width: u32) -> Option<Reg> {
        let &(_, op, has_amount) = ON_WORDS.iter().find(|it| it.0 == self.line.opcode)?;
        let count = if matches!(op, Op::Ctlz | Op::Cttz) { 1 } else { 2 };
        if self.architecture() != Architecture::RiscV || width != 64 || operands.len() != count {
            return None;
        }
        let mut words = Vec::from_iter(operands.iter().map(|&it| self.resize(it, 32, Op::ZExt)));
        if has_amount {
            words[1] = self.apply_number(Op::And, words[1], 31);
        }
        let word = self.apply(op, &words);
        Some(self.resize(word, width, Op::SExt))
    }
}
