//! Validates the translation of a function from IR to MIR, in time linear in its size.
//!
//! Corresponding blocks must have the same phis, effects and exits in the same order. That pairs
//! variables with registers, and the translator's map, which is only a hint, pairs more. Each pair
//! and each operand of an effect is then proved from the pairs that it is computed from. How values
//! are passed to and from calls is not looked at.

mod claims;

use super::Outcome;
use crate::Verdict;
use crate::program::lower;
use crate::program::{Access, Action, Leaf, Operation, Program, Step, Variable};
use crate::solver::Solver;
use lockstep_codegen::Translation;
use lockstep_ir::Effect;
use lockstep_ir::llvm::{BlockId, Extension, MemoryOp};
use lockstep_ir::mir::{Block, Function, InstData, Opcode, Operand, Reg};
use rustc_hash::FxHashMap;

pub(crate) const NAME: &str = "translate";

pub(crate) fn validate(solver: Solver<'_>, translation: &Translation<'_>) -> Verdict {
    let decide = || {
        let Translation { module, source, function, .. } = *translation;
        let lowered = lower(module, source, function.isa.layout)?;
        let mut pairing = Pairing::new(&lowered.program, translation);
        pairing.pair_blocks()?;
        for (id, regs) in translation.values.iter() {
            let variables = lowered.values.get(&id).into_iter().flatten();
            variables.zip(regs).for_each(|(&variable, &reg)| pairing.suggest(variable, reg));
        }
        let mut verdicts = pairing.claims.iter().map(|claim| pairing.decide(solver, claim));
        verdicts.find(|verdict| *verdict != Ok(Verdict::Proved)).unwrap_or(Ok(Verdict::Proved))
    };
    decide().unwrap_or_else(Verdict::Undecided)
}

/// The operand refines the variable.
struct Claim {
    variable: Variable,
    operand: Operand,
    /// Whether this is what makes the two a pair, so that it may not be assumed.
    is_definition: bool,
}

struct Pairing<'a> {
    program: &'a Program<'a>,
    translation: &'a Translation<'a>,
    function: &'a Function,
    /// The step that defines each variable, and its block unless it is in the prologue.
    definitions: FxHashMap<Variable, (&'a Step<'a>, Option<usize>)>,
    registers: FxHashMap<Variable, Reg>,
    variables: FxHashMap<Reg, Variable>,
    /// The number of each alloca's slot.
    slots: FxHashMap<Variable, usize>,
    claims: Vec<Claim>,
}

fn require(holds: bool, what: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(format!("the IR and the MIR differ in {what}")) }
}

fn has_effect(step: &Step<'_>) -> bool {
    use Action::*;
    match step.action {
        Compute(Operation::Op(op, _)) => op.is_division(),
        Effect(..) => true,
        Load(_)
        | Store(_)
        | Memory(..)
        | Call { .. }
        | Trap(_)
        | Switch(_)
        | Return
        | Unreachable => true,
        _ => false,
    }
}

fn is_pure(data: &InstData) -> bool {
    match data.opcode {
        Opcode::Op(op) => !op.is_division(),
        Opcode::Vector(_) | Opcode::Constant | Opcode::PoolLoad => true,
        opcode => matches!(opcode, Opcode::FrameIndex | Opcode::GlobalValue),
    }
}

impl<'a> Pairing<'a> {
    fn new(program: &'a Program<'a>, translation: &'a Translation<'a>) -> Pairing<'a> {
        let blocks = program.blocks.iter().enumerate();
        let steps =
            blocks.flat_map(|(index, block)| block.steps.iter().map(move |it| (it, Some(index))));
        let steps = program.prologue.iter().map(|step| (step, None)).chain(steps);
        Pairing {
            program,
            translation,
            function: translation.function,
            definitions: steps
                .flat_map(|at| at.0.results.iter().map(move |&it| (it, at)))
                .collect(),
            registers: FxHashMap::default(),
            variables: FxHashMap::default(),
            slots: FxHashMap::default(),
            claims: Vec::new(),
        }
    }

    fn block(&self, block: usize) -> Option<Block> {
        self.translation.blocks[BlockId::from_u32(block as u32)]
    }

    fn pair(&mut self, variables: &[Variable], regs: &[Reg]) -> Outcome<()> {
        let leaves =
            variables.iter().map(|&it| Leaf { is_pointer: false, ..self.program.leaves[it] });
        require(leaves.eq(regs.iter().map(|&reg| Leaf::of(self.function.ty(reg)))), "a type")?;
        for (&variable, &reg) in variables.iter().zip(regs) {
            self.registers.insert(variable, reg);
            self.variables.insert(reg, variable);
        }
        Ok(())
    }

    /// Pairs the results of two operations in corresponding blocks, subject to proof.
    fn suggest(&mut self, variable: Variable, reg: Reg) {
        let Some(&(step, Some(block))) = self.definitions.get(&variable) else { return };
        let is_new = !self.registers.contains_key(&variable) && !self.variables.contains_key(&reg);
        let (inst, computes) =
            (self.function.def(reg), !matches!(step.action, Action::Alloca { .. }));
        let corresponds = self.block(block) == Some(self.function.block_of(inst));
        if let (Action::Promise(_), true) = (&step.action, is_new) {
            self.suggest(step.operands[0], reg);
        } else if is_new && computes && corresponds && self.pair(&[variable], &[reg]).is_ok() {
            self.claims.push(Claim { variable, operand: reg.into(), is_definition: true });
        }
    }

    fn pair_blocks(&mut self) -> Outcome<()> {
        let (program, function) = (self.program, self.function);
        require(self.block(0) == Some(function.entry()), "their entry")?;
        let mut slots = function.slots.values().enumerate();
        for step in program.steps() {
            if let Action::Alloca { size, align, .. } = step.action {
                let slot = slots.next().filter(|(_, it)| {
                    it.size >= size && it.align >= align && it.incoming.is_none()
                });
                require(slot.is_some(), "a stack object")?;
                self.slots.extend(slot.map(|(index, _)| (step.results[0], index)));
            }
        }
        let reached = program.blocks.iter().enumerate().filter(|(_, it)| !it.steps.is_empty());
        let mut taken = rustc_hash::FxHashSet::default();
        for (index, block) in reached {
            let image = self.block(index).filter(|&image| taken.insert(image));
            let insts = function.insts(image.ok_or("a block has no translation of its own")?);
            let mut insts = insts.map(|inst| &function[inst]).filter(|data| !is_pure(data));
            let mut next = || insts.next().ok_or("an instruction has no translation");
            if index == 0 {
                let entry = next()?;
                require(entry.opcode == Opcode::Entry, "their entry")?;
                self.pair(&program.parameters, &entry.defs)?;
            }
            block
                .phis
                .iter()
                .try_for_each(|phi| self.pair_phi(phi.result, &phi.incoming, next()?))?;
            for step in block.steps.iter().filter(|step| has_effect(step)) {
                let data = next()?;
                self.pair_effect(step, data)?;
                let exits = block.successors.iter().map(|&it| self.block(it));
                require(
                    !data.opcode.is_terminator() || exits.eq(data.blocks().map(Some)),
                    "an edge",
                )?;
            }
        }
        Ok(())
    }

    fn pair_phi(
        &mut self,
        result: Variable,
        incoming: &[(Variable, usize)],
        data: &InstData,
    ) -> Outcome<()> {
        require(data.opcode == Opcode::Phi, "a phi")?;
        let regs: FxHashMap<Block, Reg> = data.incoming().map(|(reg, from)| (from, reg)).collect();
        for &(variable, from) in incoming {
            let reg =
                self.block(from).and_then(|from| regs.get(&from)).ok_or("a phi lacks an edge")?;
            self.claims.push(Claim { variable, operand: (*reg).into(), is_definition: false });
        }
        self.pair(&[result], &data.defs)
    }

    fn pair_effect(&mut self, step: &Step<'_>, data: &InstData) -> Outcome<()> {
        let bytes = |variable: Variable| self.program.leaves[variable].width.div_ceil(8);
        let fits = |ours: Access, bytes: u32| {
            data.access.is_some_and(|it| {
                it.bytes == bytes
                    && u64::from(it.align) <= ours.align
                    && it.volatile == ours.volatile
            })
        };
        let is_alike = match (&step.action, data.opcode) {
            (&Action::Compute(Operation::Op(op, flags)), Opcode::Op(other)) => {
                op == other && flags.contains(data.flags)
            }
            (&Action::Effect(Effect::Allocate(ours), _), Opcode::Effect(Effect::Allocate(it))) => {
                it >= ours
            }
            (&Action::Effect(effect, bytes), Opcode::Effect(other)) => {
                effect == other && bytes == data.access.map(|access| access.bytes)
            }
            (&Action::Load(it), Opcode::Load(Extension::None)) => fits(it, bytes(step.results[0])),
            (&Action::Store(it), Opcode::Store) => fits(it, bytes(step.operands[0])),
            (&Action::Memory(op, [to, from]), Opcode::Memory(other)) => {
                op == other && fits(to, 0) && (op == MemoryOp::Set || fits(from, 0))
            }
            (Action::Switch(keys), Opcode::Jump | Opcode::Switch) => {
                keys.iter().eq(data.operands.iter().filter_map(Operand::as_imm))
            }
            (Action::Switch(keys), Opcode::Branch) => matches!(&keys[..], [key] if key.is_zero()),
            (&Action::Trap(code), Opcode::Trap) => code == data.trap_code(),
            (Action::Call { .. }, Opcode::Call)
            | (Action::Return, Opcode::Return)
            | (Action::Unreachable, Opcode::Unreachable) => true,
            _ => false,
        };
        let values =
            data.operands.iter().filter(|it| matches!(it, Operand::Reg(_) | Operand::Symbol(_)));
        let mut values: Vec<&Operand> = values.collect();
        if let Action::Call { name: Some(name), .. } = step.action {
            let is_named = match values.first() {
                Some(Operand::Symbol(it)) => &*it.name == name && it.offset == 0,
                _ => false,
            };
            require(is_named, "a callee")?;
            values.remove(0);
        }
        require(is_alike && values.len() == step.operands.len(), data.opcode.name())?;
        let claim = |(&variable, operand): (_, &Operand)| Claim {
            variable,
            operand: operand.clone(),
            is_definition: false,
        };
        self.claims.extend(step.operands.iter().zip(values).map(claim));
        self.pair(&step.results, &data.defs)
    }
}
