//! A step, indexed so that the old function and the new can both be read.

use super::Unmodelled;
use super::facts::Known;
use lockstep_codegen::{Fact, Step};
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Block, Function, Inst, Opcode, Operand, Reg, Use};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

pub(super) const MALFORMED: Unmodelled = "the step leaves ill-formed MIR";

/// Which versions of the function have an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Old,
    New,
    Both,
}

/// A register that surviving instructions now use in place of another.
#[derive(Clone, Copy)]
pub(super) struct Replacement {
    pub old: Reg,
    pub new: Reg,
    /// One of the uses.
    pub site: Use,
}

pub(super) struct Change<'a> {
    pub step: &'a Step<'a>,
    pub function: &'a Function,
    sides: FxHashMap<Inst, Side>,
    old_operands: FxHashMap<Use, Reg>,
    erased_blocks: FxHashSet<Block>,
    pub replacements: Vec<Replacement>,
    /// What the facts say of each register.
    pub known: FxHashMap<Reg, Known>,
    /// Of the new function. It takes time in the function's size, so common steps do without.
    graph: OnceCell<Graph<Block>>,
}

impl<'a> Change<'a> {
    pub fn new(step: &'a Step<'a>) -> Result<Change<'a>, Unmodelled> {
        let function = step.function;
        let erased = step.erased.iter().map(|&inst| (inst, Side::Old));
        let terminators = step.erased.iter().filter(|&&inst| function[inst].opcode.is_terminator());
        let mut change = Change {
            step,
            function,
            sides: erased.chain(step.created.iter().map(|&inst| (inst, Side::New))).collect(),
            old_operands: FxHashMap::default(),
            erased_blocks: terminators
                .map(|&inst| function.block_of(inst))
                .filter(|&block| block != function.entry() && function.terminator(block).is_none())
                .collect(),
            replacements: Vec::new(),
            known: Known::gather(function, step.facts)?,
            graph: OnceCell::new(),
        };
        let mut seen = FxHashSet::default();
        for rewrite in step.rewrites {
            let (site, old) =
                (rewrite.site, *change.old_operands.entry(rewrite.site).or_insert(rewrite.old));
            let new = function[site.inst].reg(site.operand as usize);
            if change.side(site.inst) == Side::Both && old != new {
                let shape = |reg| (function.width(reg), function.ty(reg).lanes());
                if shape(old) != shape(new) || !change.precedes(new, site.inst) {
                    return Err(MALFORMED);
                }
                // Each use of an implicit definition sees a value of its own.
                if seen.insert((old, new))
                    || function[function.def(new)].opcode == Opcode::ImplicitDef
                {
                    change.replacements.push(Replacement { old, new, site });
                }
            }
        }
        let is_unused =
            |&inst: &Inst| function[inst].defs.iter().all(|&reg| function.uses(reg).is_empty());
        let is_fed = |&inst: &Inst| function[inst].uses().all(|reg| change.precedes(reg, inst));
        if !step.erased.iter().all(is_unused) || !step.created.iter().all(is_fed) {
            return Err(MALFORMED);
        }
        Ok(change)
    }

    /// Whether `reg` is defined in time for `user`, as far as can be seen within a block.
    fn precedes(&self, reg: Reg, user: Inst) -> bool {
        let function = self.function;
        function.try_def(reg).is_some_and(|def| {
            !function.is_retired(def)
                && (function.block_of(def) != function.block_of(user)
                    || function[user].opcode == Opcode::Phi
                    || function.sequence(def) < function.sequence(user))
        })
    }

    pub fn side(&self, inst: Inst) -> Side {
        self.sides.get(&inst).copied().unwrap_or(Side::Both)
    }

    pub fn is_on(&self, inst: Inst, side: Side) -> bool {
        [side, Side::Both].contains(&self.side(inst))
    }

    /// The register that an operand named before the step, or that a created one names.
    pub fn operand(&self, inst: Inst, index: usize) -> Option<Reg> {
        let reg = self.function[inst].operands[index].as_reg()?;
        Some(*self.old_operands.get(&Use { inst, operand: index as u32 }).unwrap_or(&reg))
    }

    /// Each [`Change::operand`].
    pub fn uses(&self, inst: Inst) -> impl Iterator<Item = Reg> + '_ {
        (0..self.function[inst].operands.len()).filter_map(move |index| self.operand(inst, index))
    }

    /// An instruction as MIR text, with the operands that it had before the step.
    pub fn text(&self, inst: Inst) -> String {
        let mut data = self.function[inst].clone();
        for (index, operand) in data.operands.iter_mut().enumerate() {
            if let Some(reg) = self.operand(inst, index) {
                *operand = Operand::Reg(reg);
            }
        }
        self.function.display(&data).to_string()
    }

    /// The erased and created instructions, but for those of erased blocks, which only the check of
    /// exits can show to be reached.
    pub fn changed(&self) -> impl Iterator<Item = Inst> + '_ {
        let erased = self.step.erased.iter();
        let erased = erased.filter(|&&inst| !self.is_erased(self.function.block_of(inst)));
        erased.chain(self.step.created).copied()
    }

    pub fn facts(&self) -> impl Iterator<Item = &'a Fact> {
        let mut seen = FxHashSet::default();
        self.step.facts.iter().filter(move |&fact| seen.insert(fact))
    }

    pub fn only_erases_dead_code(&self) -> bool {
        self.step.created.is_empty()
            && self.replacements.is_empty()
            && self.step.erased.iter().all(|&inst| self.function[inst].is_removable())
    }

    pub fn is_new(&self, block: Block) -> bool {
        block.as_u32() as usize >= self.step.first_new_block
    }

    pub fn is_erased(&self, block: Block) -> bool {
        self.erased_blocks.contains(&block)
    }

    pub fn terminator(&self, block: Block, side: Side) -> Result<Inst, Unmodelled> {
        let function = self.function;
        std::iter::successors(function.last(block), |&inst| function.previous(inst))
            .find(|&inst| self.is_on(inst, side))
            .filter(|&inst| function[inst].opcode.is_terminator())
            .ok_or(MALFORMED)
    }

    pub fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        let graph = || self.graph.get_or_init(|| self.function.graph());
        a != b && (a == self.function.entry() || graph().dominates(a, b))
    }

    /// Whether `block` can run a second time with no visit to `avoided` in between.
    pub fn repeats_without(&self, block: Block, avoided: Block) -> bool {
        let mut seen = FxHashSet::from_iter([avoided]);
        let mut stack = vec![block];
        while let Some(from) = stack.pop() {
            stack.extend(self.function.successors(from).filter(|&next| seen.insert(next)));
        }
        block != avoided && seen.contains(&block)
    }
}
