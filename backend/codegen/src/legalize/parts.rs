//! Extending and splitting the operands of an instruction that is being legalized.
//!
//! Each of these would be right as a plain artifact. They look through a constant, or the artifact
//! that would cancel at once, only to save steps.

use crate::editor::{Build, Editor, Regs};
use crate::legality::round_up;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, Opcode, Reg};
use lockstep_ir::{Bits, Op};

/// Where any extension will do, a truth value stays 0 or 1 and a small negative number stays small.
pub(super) fn extend_bits(bits: &Bits, width: u32, extension: Extension) -> Bits {
    if extension == Extension::Zero || extension == Extension::None && bits.width() == 1 {
        bits.resize(width)
    } else {
        bits.resize_signed(width)
    }
}

impl Editor<'_> {
    /// The width that `reg` is widened to.
    pub(super) fn rounded(&self, reg: Reg) -> u32 {
        round_up(self.isa, self.width(reg))
    }

    pub(super) fn extend(&mut self, reg: Reg, width: u32, extension: Extension) -> Reg {
        if self.width(reg) == width {
            return reg;
        }
        if let Some(bits) = self.constant(reg) {
            return self.bits(extend_bits(bits, width, extension));
        }
        match self.operands_of(reg, Op::Trunc) {
            Some([wide]) if self.width(wide) == width && self.extends(wide, reg, extension) => wide,
            _ => self.resize(reg, width, extension),
        }
    }

    /// Whether `wide` plainly is that extension of `narrow`, its truncation.
    fn extends(&mut self, wide: Reg, narrow: Reg, extension: Extension) -> bool {
        if extension != Extension::Zero {
            return extension == Extension::None;
        }
        let spare = self.width(wide) - self.width(narrow);
        match self.look(wide).opcode {
            Opcode::Op(Op::ICmp(_)) => true,
            Opcode::Load(Extension::Zero) => self.known_bits(wide).zeros.leading_ones() >= spare,
            _ => false,
        }
    }

    /// The words of `reg`, least significant first.
    pub(super) fn split(&mut self, reg: Reg) -> Regs {
        let word = self.word();
        if let Some(bits) = self.constant(reg).cloned() {
            return (0..bits.width() / word)
                .map(|index| self.bits(bits.extract(index * word, word)))
                .collect();
        }
        let def = &self[self.def(reg)];
        if def.op() == Some(Op::Merge) && self.width(def.reg(0)) == word {
            return self.look(reg).uses().collect();
        }
        self.unmerge(reg, word)
    }

    /// A word of what extends `top`.
    pub(super) fn fill(&mut self, top: Reg, extension: Extension) -> Reg {
        let width = self.width(top);
        if extension == Extension::Sign {
            self.shift(Op::AShr, top, width - 1)
        } else {
            self.number(width, 0)
        }
    }

    /// Ends a step: `wide`, truncated, replaces the result of `inst`.
    pub(super) fn finish_truncated(&mut self, inst: Inst, wide: Reg) -> Option<()> {
        let result = self.resize(wide, self.width(self[inst].defs[0]), Extension::None);
        self.finish(inst, &[result])
    }

    /// Ends a step: the same bits as `bits`, in its own type, replace the result of `inst`.
    pub(crate) fn finish_cast(&mut self, inst: Inst, bits: Reg) -> Option<()> {
        let result = self.cast(bits, self.ty(self[inst].defs[0]));
        self.finish(inst, &[result])
    }

    /// Ends a step: `parts`, merged, replace the result of `inst`.
    pub(super) fn finish_merged(&mut self, inst: Inst, parts: &[Reg]) -> Option<()> {
        let result = self.merge(parts);
        self.finish(inst, &[result])
    }

    /// Ends a step: `low` and what extends it replace the result of `inst`.
    pub(super) fn finish_extended(
        &mut self,
        inst: Inst,
        mut low: Regs,
        extension: Extension,
    ) -> Option<()> {
        let count = (self.width(self[inst].defs[0]) / self.word()) as usize;
        if low.len() < count {
            let fill = self.fill(low[low.len() - 1], extension);
            low.resize(count, fill);
        }
        self.finish_merged(inst, &low)
    }
}
