//! What an observer is told of each change.
//!
//! A step can do three things: create an instruction, erase one, and make an operand name another
//! register. While it is observed, erased instructions still stand in their blocks beside the
//! created ones, so both versions of the function can be read:
//!
//! - the old function is everything but `created`, with each of `rewrites` undone;
//! - the new function is everything but `erased`.

use cranelift_entity::SecondaryMap;
use lockstep_ir::mir::{Block, Function, Inst, Reg, Use};
use lockstep_ir::{Bits, llvm};
use std::fmt;

pub struct Step<'a> {
    pub pass: &'static str,
    pub rule: &'a str,
    pub function: &'a Function,
    /// In order of creation. Each defines fresh registers, and none is also in `erased`.
    pub created: &'a [Inst],
    /// With everything that the step left unused.
    pub erased: &'a [Inst],
    /// The operands of older instructions that changed. An erased instruction may be among them.
    pub rewrites: &'a [Rewrite],
    /// The instructions that the step looked at: a hint at the context that makes it right. It may
    /// repeat itself and overlap the other lists.
    pub read: &'a [Inst],
    /// What the step relied on, with every fact that those were derived from. They are claims about
    /// the old function, each meant to follow from its register's definition and the facts here on
    /// that definition's operands.
    pub facts: &'a [Fact],
    /// Blocks from this index on are new.
    pub first_new_block: usize,
}

/// The step's name, then a line for each instruction that went or came, and each replaced register.
impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.function;
        write!(f, "{}: {} in @{}", self.pass, self.rule, function.name)?;
        for (sign, insts) in [('-', self.erased), ('+', self.created)] {
            insts.iter().try_for_each(|&inst| {
                write!(f, "\n  {sign} {}", function.display(&function[inst]))
            })?;
        }
        let new = |site: Use| function[site.inst].reg(site.operand as usize);
        let mut replaced: Vec<(Reg, Reg)> =
            self.rewrites.iter().map(|rewrite| (rewrite.old, new(rewrite.site))).collect();
        replaced.dedup();
        replaced.iter().try_for_each(|(old, new)| write!(f, "\n    {old} is now {new}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub site: Use,
    pub old: Reg,
}

/// The register is poison, or the claim is true of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub reg: Reg,
    pub claim: Claim,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    KnownBits {
        zeros: Bits,
        ones: Bits,
    },
    /// At least this many of the highest bits are equal.
    SignBits(u32),
}

/// A function just translated, before any step, and how its blocks correspond to the IR's.
pub struct Translation<'a> {
    pub module: &'a llvm::Module,
    pub source: llvm::FuncId,
    pub function: &'a Function,
    /// A block that the entry does not reach has none.
    pub blocks: &'a SecondaryMap<llvm::BlockId, Option<Block>>,
}

/// Sees a function being compiled. Every method does nothing unless overridden.
pub trait Observer {
    /// While this is false, what steps read and relied on is not recorded, and `step` is not called.
    fn wants_steps(&self) -> bool {
        true
    }

    /// While this is false, `forgot_poison` is not called.
    fn wants_links(&self) -> bool {
        false
    }

    /// Poison is forgotten all at once, and in no step.
    fn forgot_poison(&mut self, _before: &Function, _after: &Function) {}

    fn translated(&mut self, _translation: &Translation<'_>) {}

    fn step(&mut self, _step: &Step<'_>) {}

    /// Called for every step, wanted or not, with the rule's index in `RuleSet::step_names`.
    fn fired(&mut self, _rule: usize) {}

    /// More of the legalizer's `retries` or the combiner's `revisits`.
    fn counted(&mut self, _counter: &'static str, _amount: usize) {}

    fn pass_finished(&mut self, _pass: &'static str, _function: &Function) {}
}

/// For compiling with nobody watching.
pub struct NoObserver;

impl Observer for NoObserver {
    fn wants_steps(&self) -> bool {
        false
    }
}
