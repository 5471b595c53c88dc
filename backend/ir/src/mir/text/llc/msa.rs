//! The intrinsics of MIPS's vector unit that are one generic operation on each lane.

use super::values::Importer;
use crate::Op;
use crate::mir::Reg;
use crate::mir::text::syntax::Argument;

/// By what stands between `llvm.mips.` and the size of a lane.
const INTRINSICS: [(&str, Op); 12] = [
    ("addv", Op::Add),
    ("subv", Op::Sub),
    ("mulv", Op::Mul),
    ("div.s", Op::SDiv),
    ("div.u", Op::UDiv),
    ("mod.s", Op::SRem),
    ("mod.u", Op::URem),
    ("fadd", Op::FAdd),
    ("fsub", Op::FSub),
    ("fmul", Op::FMul),
    ("fdiv", Op::FDiv),
    ("fsqrt", Op::Sqrt),
];
const SIZES: [(&str, u32); 4] = [("b", 8), ("h", 16), ("w", 32), ("d", 64)];

impl Importer<'_, '_> {
    pub fn msa_lane(&mut self, operands: &[Reg], width: u32) -> Option<Reg> {
        let first = self.line.arguments.first()?;
        let Argument::Word("intrinsic", name) = first.peek() else { return None };
        let (stem, size) = name.strip_prefix("@llvm.mips.")?.rsplit_once('.')?;
        let &(_, op) = INTRINSICS.iter().find(|it| it.0 == stem)?;
        let count = if op == Op::Sqrt { 1 } else { 2 };
        (SIZES.contains(&(size, width)) && operands.len() == count).then(|| {
            first.take();
            self.apply(op, operands)
        })
    }
}
