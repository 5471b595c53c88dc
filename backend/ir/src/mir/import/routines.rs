//! The library routines that the legalizer calls, read as what they compute. That is right only for a
//! call that keeps to the standard convention, so any other call of one is a gap.

use super::builder::Builder;
use super::calls::Call;
use super::{AccessNote, Import, unmodelled};
use crate::Op;
use crate::llvm::MemoryOp;
use crate::mir::Reg;

/// The library's routines for division, by what follows `__` and precedes `di3` or `ti3`.
const DIVISIONS: [(&str, Op); 4] =
    [("div", Op::SDiv), ("udiv", Op::UDiv), ("mod", Op::SRem), ("umod", Op::URem)];

struct Convention {
    opcodes: [&'static str; 2],
    arguments: [&'static str; 4],
    results: [&'static str; 2],
    link: &'static str,
    /// What the caller must reserve for the callee.
    least_frame: u32,
    masks: &'static [&'static str],
}

const AAPCS64: Convention = Convention {
    opcodes: ["BL", "TCRETURNdi"],
    arguments: ["$x0", "$x1", "$x2", "$x3"],
    results: ["$x0", "$x1"],
    link: "$lr",
    least_frame: 0,
    masks: &["csr_aarch64_aapcs", "csr_darwin_aarch64_aapcs"],
};

const O32: Convention = Convention {
    opcodes: ["JAL", "JAL"],
    arguments: ["$a0", "$a1", "$a2", "$a3"],
    results: ["$v0", "$v1"],
    link: "$ra",
    least_frame: 16,
    masks: &["csr_o32", "csr_o32_fpxx", "csr_o32_fp64"],
};

impl<'l, 'a> Builder<'l, 'a> {
    /// The values of the call's results, if `name` is such a routine.
    pub fn routine(
        &mut self,
        name: &str,
        call: &mut Call<'l, 'a>,
        arguments: &[Reg],
    ) -> Import<Option<Vec<Reg>>> {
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
            (self.out.function.isa.layout.big_endian, arguments.to_vec());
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
    ) -> Import<()> {
        let Call { given, taken, linkage: [_, defined], preserved, tail } = call;
        let convention = if self.is_aarch64() { &AAPCS64 } else { &O32 };
        let (arguments, results) = if memory.is_some() { (3, 1) } else { (4, 2) };
        let is_byte = |it: &str| memory == Some(MemoryOp::Set) && it == "$w1";
        let given = given.iter().map(|&it| if is_byte(it) { "$x1" } else { it });
        let has_frame = match (tail, &mut self.frame) {
            (None, Some(frame)) => {
                frame.has_routine = true;
                frame.amounts[0] >= convention.least_frame && defined.contains(&convention.link)
            }
            (tail, frame) => *tail == Some(0) && frame.is_none(),
        };
        let flaw = if !given.eq(convention.arguments[..arguments].iter().copied())
            || !convention.results[..results].starts_with(taken)
        {
            "registers"
        } else if !convention.opcodes.contains(&self.line.opcode) || !has_frame {
            "call frame"
        } else if !self.is_standard_mask(preserved, convention, memory.is_some()) {
            "register mask"
        } else {
            return Ok(());
        };
        unmodelled(format!("a call of {name} without its standard {flaw}"))
    }

    /// Whether it counts on no register that the callee may change. A routine for memory returns its
    /// first argument.
    fn is_standard_mask(&self, mask: &[&str], convention: &Convention, keeps_first: bool) -> bool {
        let registers = match mask {
            [] => return false,
            [name] if !name.starts_with('$') => {
                let plain = name.strip_suffix("_thisreturn").filter(|_| keeps_first);
                return convention.masks.contains(&plain.unwrap_or(name));
            }
            // A dump cuts the list short. What follows `$w19` is preserved, or contains a register
            // that precedes it.
            [shown @ .., "and", _, "more..."] if shown.contains(&"$w19") => shown,
            all => all,
        };
        let is_saved = |part: &str| {
            let digits = part.find(|it: char| it.is_ascii_digit()).unwrap_or(part.len());
            match (self.is_aarch64(), &part[..digits], part[digits..].parse::<u32>().ok()) {
                (_, "fp" | "hi", None) | (true, "lr" | "wzr" | "xzr", None) => true,
                (true, "w" | "x", Some(number)) => number >= 19 || number == 0 && keeps_first,
                (true, "b" | "h" | "s" | "d", Some(8..=15)) => true,
                (false, "ra" | "zero", None) | (false, "", Some(64)) => true,
                (false, "s", Some(0..=7)) | (false, "f", Some(20..)) | (false, "d", Some(10..)) => {
                    true
                }
                _ => false,
            }
        };
        registers
            .iter()
            .all(|it| it.strip_prefix('$').is_some_and(|it| it.split('_').all(is_saved)))
    }
}
