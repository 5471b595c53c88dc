//! Well-formedness of MIR. A function that passes is safe for [`super::execute`] and every pass:
//! its instructions are well typed and fit its stage, it is in SSA form, and all of its blocks are
//! reachable.

mod operands;
mod rows;
mod shapes;
mod stage;

pub(super) use operands::MAX_REGISTER_WIDTH;
pub use operands::operands_fit;
use operands::{are_typed_alike, check_operands};
pub(super) use shapes::fits_lanes;

use super::{Block, Function, Inst, Opcode, Operand, Reg, Stage};
use crate::graph::Graph;
use crate::llvm::check::{Checked, MAX_OBJECT_BYTES, is_alignment, require};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// The error names the function and shows the instruction.
pub fn check(function: &Function) -> Result<(), String> {
    Checker::default().check(function)
}

/// Checks one function again and again as it changes.
///
/// An instruction never changes but for which registers it uses. So while no type changes, what
/// was found of it by itself still holds, and only its place in the function is checked again.
#[derive(Default)]
pub struct Checker {
    /// At the last check that passed: the stage, the retypings, and how many instructions were made.
    passed: Option<(Stage, usize, usize)>,
}

impl Checker {
    /// As [`check`].
    pub fn check(&mut self, function: &Function) -> Result<(), String> {
        let (mut typed, mut permitted) = (0, 0);
        if let Some((stage, retypings, made)) = self.passed.take()
            && retypings == function.retypings
        {
            typed = if are_typed_alike(stage, function.stage) { made } else { 0 };
            permitted = if stage == function.stage { made } else { 0 };
        }
        find_new_flaw(function, typed, permitted).map_err(|(inst, message)| match inst {
            Some(inst) => {
                format!("@{}: {message}: {}", function.name, function.display(&function[inst]))
            }
            None => format!("@{}: {message}", function.name),
        })?;
        self.passed = Some((function.stage, function.retypings, function.inst_capacity()));
        Ok(())
    }
}

/// No message names a register or a block, since the reader numbers them in its own way.
pub(super) fn find_flaw(function: &Function) -> Result<(), (Option<Inst>, String)> {
    find_new_flaw(function, 0, 0)
}

/// The first `typed` instructions are known to have the right operands, and the first `permitted`
/// to fit the stage.
fn find_new_flaw(
    function: &Function,
    typed: usize,
    permitted: usize,
) -> Result<(), (Option<Inst>, String)> {
    outline(function).map_err(|message| (None, message))?;
    each_inst(function, |inst| {
        if inst.index() >= typed {
            check_operands(function, &function[inst])?;
        }
        if inst.index() >= permitted {
            stage::permits(function, &function[inst])?;
        }
        is_in_place(function, inst)
    })?;
    let graph = function.graph();
    if let Some(lost) = function.blocks().find(|&block| graph.position(block).is_none()) {
        return Err((function.first(lost), "nothing reaches this block".into()));
    }
    each_inst(function, |inst| is_single_assignment(function, &graph, inst))
}

fn each_inst(
    function: &Function,
    check: impl Fn(Inst) -> Checked,
) -> Result<(), (Option<Inst>, String)> {
    function.all_insts().try_for_each(|inst| check(inst).map_err(|message| (Some(inst), message)))
}

fn outline(function: &Function) -> Checked {
    require!(function.blocks().next() == Some(function.entry()), "the entry block is missing");
    for slot in function.slots.values() {
        require!(slot.size <= MAX_OBJECT_BYTES, "a stack object is over the limit of 1 GiB");
        require!(is_alignment(slot.align), "a stack object's alignment is not a power of two");
    }
    Ok(())
}

fn is_in_place(function: &Function, inst: Inst) -> Checked {
    let opcode = function[inst].opcode;
    let previous = function.previous(inst).map(|previous| function[previous].opcode);
    let is_first = previous.is_none() && function.block_of(inst) == function.entry();
    require!(!function.is_retired(inst), "an erased instruction is still in its block");
    require!((opcode == Opcode::Entry) == is_first, "a function starts with its one ENTRY");
    require!(
        opcode.is_terminator() == function.next(inst).is_none(),
        "a block ends with its one terminator"
    );
    require!(
        opcode != Opcode::Phi || matches!(previous, None | Some(Opcode::Phi)),
        "phis come before all other instructions of their block"
    );
    for block in function[inst].blocks() {
        require!(function.first(block).is_some(), "a block that this names is empty");
        let enters_entry = opcode != Opcode::Phi && block == function.entry();
        require!(!enters_entry, "nothing may branch to the entry block");
    }
    Ok(())
}

fn is_single_assignment(function: &Function, graph: &Graph<Block>, inst: Inst) -> Checked {
    let (data, block) = (&function[inst], function.block_of(inst));
    let is_only_def = data.defs.iter().all(|&reg| function.try_def(reg) == Some(inst));
    require!(is_only_def && are_distinct(&data.defs), "a result is defined twice");
    if data.opcode == Opcode::Phi {
        let mut sources: SmallVec<[Block; 8]> = data.blocks().collect();
        sources.sort_unstable_by_key(|&source| graph.position(source));
        let is_complete = sources[..] == *graph.predecessors(block);
        require!(is_complete, "a phi needs one value for each predecessor of its block");
    }
    for (index, operand) in data.operands.iter().enumerate() {
        let Operand::Reg(reg) = *operand else { continue };
        let def = live_def(function, reg)
            .ok_or_else(|| format!("operand {} has no definition", index + 1))?;
        let home = function.block_of(def);
        let dominates = match (data.opcode, data.operands.get(index + 1)) {
            (Opcode::Phi, Some(&Operand::Block(source))) => graph.dominates(home, source),
            _ if home == block => function.sequence(def) < function.sequence(inst),
            _ => graph.dominates(home, block),
        };
        require!(dominates, "the definition of operand {} does not dominate this use", index + 1);
    }
    Ok(())
}

fn are_distinct(regs: &[Reg]) -> bool {
    regs.is_sorted_by(|a, b| a < b) || regs.iter().collect::<BTreeSet<_>>().len() == regs.len()
}

fn live_def(function: &Function, reg: Reg) -> Option<Inst> {
    function.try_def(reg).filter(|&def| !function.is_retired(def))
}
