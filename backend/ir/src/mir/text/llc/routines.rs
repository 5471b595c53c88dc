//! The library routines that the legalizer calls, read as what they compute. That is right only for a
//! call that keeps to the standard convention, so any other call of one is a gap.

use super::AccessNote;
use super::calls::Call;
use super::masks::Preserved;
use super::values::Importer;
use crate::Op;
use crate::llvm::MemoryOp;
use crate::mir::text::{Gap, Read, unmodelled};
use crate::mir::{Opcode, Reg};

/// The library's routines for division, by what follows `__` and precedes `di3` or `ti3`.
const DIVISIONS: [(&str, Op); 4] =
    [("div", Op::SDiv), ("udiv", Op::UDiv), ("mod", Op::SRem), ("umod", Op::URem)];

pub(super) struct Standard {
    opcodes: [&'static str; 2],
    arguments: [&'static str; 4],
    results: [&'static str; 2],
    link: &'static str,
    /// What the caller must reserve for the callee.
    pub least_frame: u32,
}

const AAPCS64: Standard = Standard {
    opcodes: ["BL", "TCRETURNdi"],
    arguments: ["$x0", "$x1", "$x2", "$x3"],
    results: ["$x0", "$x1"],
    link: "$lr",
    least_frame: 0,
};

const O32: Standard = Standard {
    opcodes: ["JAL", "JAL"],
    arguments: ["$a0", "$a1", "$a2", "$a3"],
    results: ["$v0", "$v1"],
    link: "$ra",
    least_frame: 16,
};

impl<'l, 'a> Importer<'l, 'a> {
    pub fn standard(&self) -> &'static Standard {
        if self.is_aarch64() { &AAPCS64 } else { &O32 }
    }

    /// Whether the legalizer may make a call of an instruction, on some processor.
    pub fn may_become_call(&self, opcode: Opcode, results: &[Reg]) -> bool {
        match opcode {
            Opcode::Memory(_) => !self.line.opcode.ends_with("_INLINE"),
            Opcode::Op(Op::Mul | Op::UMulH | Op::SMulH | Op::UMulO | Op::SMulO) => {
                results.iter().any(|&it| self.width(it) > self.word())
            }
            Opcode::Op(op) => op.is_float() || op.is_division(),
            _ => false,
        }
    }

    /// The values of the call's results, if `name` is such a routine.
    pub fn routine(
        &mut self,
        name: &str,
        call: &mut Call<'l, 'a>,
        arguments: &[Reg],
    ) -> Read<Option<Vec<Reg>>> {
        let suffix = if self.is_aarch64() { "ti3" } else { "di3" };
        let stem = name.strip_prefix("__").and_then(|name| name.strip_suffix(suffix));
        if let Some(op) = MemoryOp::from_routine(name) {
            self.require_convention(name, call, Some(op))?;
            let note = AccessNote::licensed(true, call.tail.is_some());
            self.bulk(
                op,
                [arguments[0], arguments[1], arguments[2]],
                vec![note, AccessNote::default()],
            );
            return Ok(Some(vec![arguments[0]]));
        }
        let Some(&(_, op)) = DIVISIONS.iter().find(|row| Some(row.0) == stem) else {
            return Ok(None);
        };
        self.require_convention(name, call, None)?;
        if call.tail.is_some() {
            call.taken = AAPCS64.results.to_vec();
        }
        let (is_big_endian, mut arguments) =
            (self.function.isa.layout.big_endian, arguments.to_vec());
        if is_big_endian {
            arguments.chunks_mut(2).for_each(<[Reg]>::reverse);
        }
        let operands = self.regroup(&arguments, 2 * self.word())?;
        let whole = self.apply(op, &operands);
        let mut parts = self.regroup(&[whole], self.word())?;
        if is_big_endian {
            parts.reverse();
        }
        Ok(Some(parts))
    }

    /// `memory` is absent for a division.
    fn require_convention(
        &mut self,
        name: &str,
        call: &Call,
        memory: Option<MemoryOp>,
    ) -> Read<()> {
        let Call { given, taken, linkage: [_, defined], preserved, tail } = call;
        let convention = self.standard();
        let (arguments, results) = if memory.is_some() { (3, 1) } else { (4, 2) };
        let is_byte = |it: &str| memory == Some(MemoryOp::Set) && it == "$w1";
        let given = given.iter().map(|&it| if is_byte(it) { "$x1" } else { it });
        let has_frame = match (tail, &mut self.state.frame) {
            (None, Some(frame)) => {
                frame.has_routine = true;
                frame.amounts[0] >= convention.least_frame && defined.contains(&convention.link)
            }
            (tail, frame) => *tail == Some(0) && frame.is_none(),
        };
        // A routine for memory returns its first argument.
        let preserved = self.preserved(preserved, memory.is_some());
        self.state.out.keeps_odd_floats |= preserved == Preserved::WithPairedFloats;
        let flaw = if !given.eq(convention.arguments[..arguments].iter().copied())
            || !convention.results[..results].starts_with(taken)
        {
            Gap::RoutineRegisters
        } else if !convention.opcodes.contains(&self.line.opcode) || !has_frame {
            Gap::RoutineFrame
        } else if preserved == Preserved::Never {
            Gap::RoutineMask
        } else {
            return Ok(());
        };
        unmodelled(flaw(name.into()))
    }
}
