//! Our own helpers for division that is wider than the library's.
//!
//! Each is proved against schoolbook division in IR, which is trusted to divide. After `k` rounds the
//! remainder is that of the dividend's top `k` bits, and the low `k` bits of `%bits` are their quotient.
//! A test runs it on all operands of a few bits.

use super::convention::Convention;
use super::decide::{Attempt, Unmodelled};
use super::ir::Source;
use super::lowering;
use crate::solver::Solver;
use lockstep_ir::mir::Function;
use lockstep_ir::{Op, llvm};
use lockstep_platform::Toolchain;
use lockstep_platform::abi::{Argument, Assignment, Passing, Results, Slot};

/// How many words of the stack come before the operands.
const SKIPPED: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Division {
    pub op: Op,
    pub width: u32,
}

impl Division {
    /// The operands lie on the stack one after the other, low word first. The result replaces the first.
    pub fn assignment(self, word: u32) -> Assignment {
        let count = self.width / word;
        let passing = |first: u32| {
            Passing::plain(
                (first..first + count)
                    .map(|it| Slot::stack((it * word / 8).into(), word))
                    .collect(),
                self.width,
            )
        };
        Assignment {
            arguments: [SKIPPED, SKIPPED + count].map(|it| Argument::Value(passing(it))).into(),
            results: Results::Registers(vec![passing(SKIPPED)]),
            stack_size: ((SKIPPED + 2 * count) * word / 8).into(),
            echo: None,
            variadic: None,
            duties: Default::default(),
        }
    }

    fn reference(self) -> String {
        let (t, rounds, top) = (format!("i{}", self.width), self.width, self.width - 1);
        let is_signed = matches!(self.op, Op::SDiv | Op::SRem);
        let magnitude = |it: &str| {
            if is_signed {
                format!("call {t} @llvm.abs.{t}({t} {it}, i1 false)")
            } else {
                format!("or {t} {it}, 0")
            }
        };
        let (dividend, divisor) = (magnitude("%a"), magnitude("%b"));
        let (unsigned, sign) = match self.op {
            Op::UDiv => ("%quotient", "0, 0"),
            Op::URem => ("%rest", "0, 0"),
            Op::SDiv => ("%quotient", "%a, %b"),
            _ => ("%rest", "%a, 0"),
        };
        format!(
            "define {t} @divide({t} %a, {t} %b) {{
            entry:
              %dividend = {dividend}
              %divisor = {divisor}
              br label %round
            round:
              %bits = phi {t} [ %dividend, %entry ], [ %quotient, %round ]
              %remainder = phi {t} [ 0, %entry ], [ %rest, %round ]
              %rounds = phi i32 [ {rounds}, %entry ], [ %left, %round ]
              %doubled = call {t} @llvm.fshl.{t}({t} %remainder, {t} %bits, {t} 1)
              %tried = call {{ {t}, i1 }} @llvm.usub.with.overflow.{t}({t} %doubled, {t} %divisor)
              %reduced = extractvalue {{ {t}, i1 }} %tried, 0
              %is_short = extractvalue {{ {t}, i1 }} %tried, 1
              %rest = select i1 %is_short, {t} %doubled, {t} %reduced
              %fits = xor i1 %is_short, true
              %digit = zext i1 %fits to {t}
              %raised = shl {t} %bits, 1
              %quotient = or {t} %raised, %digit
              %left = sub i32 %rounds, 1
              %again = icmp ne i32 %left, 0
              br i1 %again, label %round, label %exit
            exit:
              %signs = xor {t} {sign}
              %mask = ashr {t} %signs, {top}
              %flipped = xor {t} {unsigned}, %mask
              %result = sub {t} %flipped, %mask
              ret {t} %result
            }}
            declare {t} @llvm.abs.{t}({t}, i1)
            declare {t} @llvm.fshl.{t}({t}, {t}, {t})
            declare {{ {t}, i1 }} @llvm.usub.with.overflow.{t}({t}, {t})"
        )
    }

    /// Whether `function`, which has the same three blocks, divides.
    pub fn decide(self, solver: Solver<'_>, function: &Function) -> Attempt {
        let unread = || Unmodelled("a division of this width".into());
        let (module, convention) = (
            &llvm::parse(&self.reference()).map_err(|_| unread())?,
            Convention::of(function.isa, Toolchain::default()),
        );
        let mut source = Source::new(
            module,
            module.function_named("divide").ok_or_else(unread)?,
            &convention,
            true,
        )?;
        source.assignment = self.assignment(convention.layout().pointer_width);
        lowering::compare(solver, (source, convention), function, &[[1, 1], [2, 2]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lockstep_ir::Bits;
    use lockstep_ir::interpreter::{Ending, Interpreter, Settings};

    #[test]
    fn the_reference_divides() {
        for op in [Op::UDiv, Op::SDiv, Op::URem, Op::SRem] {
            let module = llvm::parse(&Division { op, width: 5 }.reference()).unwrap();
            let mut interpreter = Interpreter::new(&module, lockstep_isa::aarch64::SET.isa.layout);
            for (a, b) in (-16..16_i64)
                .flat_map(|a| (-16..16_i64).map(move |b| (a, b)))
                .filter(|it| it.1 != 0)
            {
                let expected = match op {
                    Op::UDiv => (a & 31) / (b & 31),
                    Op::URem => (a & 31) % (b & 31),
                    Op::SDiv => a / b,
                    _ => a % b,
                };
                let (id, arguments) = (
                    module.function_named("divide").unwrap(),
                    [a, b].map(|it| Bits::from_i64(5, it)),
                );
                let Ending::Returned(found) =
                    interpreter.run(id, &arguments, Settings::default(), None).unwrap().ending
                else {
                    panic!("it does not return")
                };
                assert_eq!(found[0].exact(), Some(&Bits::from_i64(5, expected)), "{a} and {b}");
            }
        }
    }
}
