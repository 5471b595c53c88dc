//! The library routines that the legalizer calls, read as what they compute. That is right only for a
//! call that keeps to the standard convention, so any other call of one is a gap.

use super::AccessNote;
use super::calls::Call;
use super::masks::Preserved;
use super::values::Importer;
use crate::llvm::MemoryOp;
use crate::mir::text::architecture::Architecture;
use crate::mir::text::{Gap, Read, unmodelled};
use crate::mir::{Opcode, Reg};
use crate::{Bits, Op};

/// The library's routines for division, by what follows `__` and precedes `di3` or `ti3`.
const DIVISIONS: [(&str, Op); 4] =
    [("div", Op::SDiv), ("udiv", Op::UDiv), ("mod", Op::SRem), ("umod", Op::URem)];

pub(super) struct Standard {
    opcodes: [&'static str; 2],
    arguments: [&'static str; 4],
    results: [&'static str; 2],
    link: &'static str,
    /// What the caller must reserve for the callee.
    least_frame: u32,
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

    /// What a caller must reserve for any callee.
    pub fn least_frame(&self) -> u32 {
        if self.function.isa.has_rows() { self.standard().least_frame } else { 0 }
    }

    /// Whether the legalizer may make a call of an instruction, on some processor.
    pub fn may_become_call(&self, opcode: Opcode, results: &[Reg]) -> bool {
        match opcode {
            _ if self.architecture() == Architecture::AmdGpu => false,
            Opcode::Memory(_) => !self.line.opcode.ends_with("_INLINE"),
            Opcode::Op(Op::Mul | Op::UMulH | Op::SMulH | Op::UMulO | Op::SMulO) => {
                self.architecture() == Architecture::RiscV
                    || results.iter().any(|&it| self.width(it) > self.word())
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
        if !self.function.isa.has_rows() {
            return Ok(None);
        } else if let Some(results) = self.math_call(name, call, arguments)? {
            return Ok(Some(results));
        }
        let suffix = if self.is_aarch64() { "ti3" } else { "di3" };
        let stem = name.strip_prefix("__").and_then(|name| name.strip_suffix(suffix));
        if let Some(op) = MemoryOp::from_routine(name) {
            // A routine for memory returns its first argument.
            self.require_convention(name, call, self.standard_places(call, Some(op)), true)?;
            let note = AccessNote::licensed(true, call.tail.is_some());
            self.bulk(
                op,
                [arguments[0], arguments[1], arguments[2]],
                vec![note, AccessNote::default()],
            );
            return Ok(Some(vec![arguments[0]]));
        }
        if let ("bzero", &[address, length]) = (name, arguments) {
            let is_standard = call.given == self.standard().arguments[..2] && call.taken.is_empty();
            self.require_convention(name, call, is_standard.then_some(()), false)?;
            let (zero, note) =
                (self.constant(Bits::zero(8)), AccessNote::licensed(true, call.tail.is_some()));
            self.bulk(MemoryOp::Set, [address, zero, length], vec![note, AccessNote::default()]);
            return Ok(Some(Vec::new()));
        }
        let Some(&(_, op)) = DIVISIONS.iter().find(|row| Some(row.0) == stem) else {
            return Ok(None);
        };
        self.require_convention(name, call, self.standard_places(call, None), false)?;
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

    /// Whether the values are in the first general registers. `memory` is absent for a division.
    fn standard_places(&self, call: &Call, memory: Option<MemoryOp>) -> Option<()> {
        let convention = self.standard();
        let (arguments, results) = if memory.is_some() { (3, 1) } else { (4, 2) };
        let is_byte = |it: &str| memory == Some(MemoryOp::Set) && it == "$w1";
        let given = call.given.iter().map(|&it| if is_byte(it) { "$x1" } else { it });
        let is_standard = given.eq(convention.arguments[..arguments].iter().copied())
            && convention.results[..results].starts_with(&call.taken);
        is_standard.then_some(())
    }

    /// `placed` is absent if the values are in other than the standard registers, and is given back.
    /// `keeps_first` says that the routine returns its first argument.
    pub fn require_convention<T>(
        &mut self,
        name: &str,
        call: &Call,
        placed: Option<T>,
        keeps_first: bool,
    ) -> Read<T> {
        let Call { given: _, taken: _, linkage: [_, defined], preserved, tail } = call;
        let convention = self.standard();
        let has_frame = match (tail, &mut self.state.frame) {
            (None, Some(frame)) => {
                frame.has_routine = true;
                frame.amounts[0] >= convention.least_frame && defined.contains(&convention.link)
            }
            (tail, frame) => *tail == Some(0) && frame.is_none(),
        };
        let preserved = self.preserved(preserved, keeps_first);
        self.state.out.keeps_odd_floats |= preserved == Preserved::WithPairedFloats;
        let flaw = match placed {
            None => Gap::RoutineRegisters,
            _ if !convention.opcodes.contains(&self.line.opcode) || !has_frame => Gap::RoutineFrame,
            _ if preserved == Preserved::Never => Gap::RoutineMask,
            Some(placed) => return Ok(placed),
        };
        unmodelled(flaw(name.into()))
    }
}
