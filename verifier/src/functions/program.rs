//! The one form in which functions of IR and of MIR are executed: blocks of steps on variables that
//! each hold an integer or a pointer.

use lockstep_ir::llvm::{Attributes, MemoryOp};
use lockstep_ir::mir::{self, InstData, Opcode, Operand};
use lockstep_ir::{Bits, Flags, Op};
use std::sync::Arc;

pub(super) type Variable = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Leaf {
    pub width: u32,
    /// Whether it has provenance, which nothing in MIR does.
    pub is_pointer: bool,
}

#[derive(Default)]
pub(super) struct Program<'m> {
    pub leaves: Vec<Leaf>,
    /// Empty for a variable that a counterexample does not show.
    pub names: Vec<String>,
    pub parameters: Vec<Variable>,
    /// Runs before the first block, and makes the constants.
    pub prologue: Vec<Step<'m>>,
    pub blocks: Vec<Block<'m>>,
    /// The promises in it that no step expresses.
    pub unmodelled: Vec<Arc<str>>,
    /// The types of its parameters and results, and how they are passed.
    pub interface: String,
    pub machine: Option<&'m mir::Function>,
}

#[derive(Default)]
pub(super) struct Block<'m> {
    pub phis: Vec<Phi>,
    pub steps: Vec<Step<'m>>,
    pub successors: Vec<usize>,
}

pub(super) struct Phi {
    pub result: Variable,
    pub incoming: Vec<(Variable, usize)>,
}

pub(super) struct Step<'m> {
    pub action: Action<'m>,
    pub operands: Vec<Variable>,
    pub results: Vec<Variable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    pub align: u64,
    pub volatile: bool,
}

/// Operands are as in [`lockstep_ir::llvm::InstKind`].
pub(super) enum Action<'m> {
    Op(Op, Flags),
    Constant(Bits),
    Poison,
    Undef,
    Global(&'m str),
    Alloca {
        size: u64,
        align: u64,
        starts_dead: bool,
    },
    /// One addition of a `getelementptr`, with its flags.
    Offset(Flags),
    Load(Access),
    Store(Access),
    /// With the access to the destination, and that to the source.
    Memory(MemoryOp, [Access; 2]),
    /// Gives its operand, or poison if that breaks the promise.
    Promise(&'m Attributes),
    /// With no `name`, the callee is the first operand.
    Call {
        name: Option<&'m str>,
        interface: String,
    },
    Assume,
    Lifetime {
        starts: bool,
    },
    Trap,
    /// Takes the successor after the first whose key this is, or else the first.
    Switch(Vec<Bits>),
    Return,
    Unreachable,
    /// What [`mir::execute`] does, with a variable for every operand.
    Machine(&'m InstData),
}

impl<'m> Program<'m> {
    pub fn variable(&mut self, leaf: Leaf) -> Variable {
        self.leaves.push(leaf);
        self.names.push(String::new());
        self.leaves.len() - 1
    }

    pub fn constant(&mut self, action: Action<'m>, leaf: Leaf, operands: &[Variable]) -> Variable {
        let result = self.variable(leaf);
        self.prologue.push(Step { action, operands: operands.to_vec(), results: vec![result] });
        result
    }

    pub fn number(&mut self, bits: Bits) -> Variable {
        let leaf = Leaf { width: bits.width(), is_pointer: false };
        self.constant(Action::Constant(bits), leaf, &[])
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step<'m>> {
        self.prologue.iter().chain(self.blocks.iter().flat_map(|block| &block.steps))
    }

    /// A register's variable has its number, and so does a block.
    pub fn from_mir(function: &'m mir::Function) -> Program<'m> {
        let mut program = Program { machine: Some(function), ..Program::default() };
        for reg in (0..function.reg_capacity() as u32).map(mir::Reg::from_u32) {
            let variable = program.variable(Leaf { width: function.width(reg), is_pointer: false });
            program.names[variable] = reg.to_string();
        }
        let word = Leaf { width: function.isa.layout.pointer_width, is_pointer: false };
        let slot = |&mir::SlotData { size, align, .. }| {
            program.constant(Action::Alloca { size, align, starts_dead: false }, word, &[])
        };
        let slots: Vec<Variable> = function.slots.values().map(slot).collect();
        program.blocks.resize_with(function.block_capacity(), Block::default);
        for inst in function.all_insts() {
            let block = function.block_of(inst).as_u32() as usize;
            program.add_machine_inst(function, &function[inst], block, &slots);
        }
        program
    }

    fn add_machine_inst(
        &mut self,
        function: &mir::Function,
        data: &'m InstData,
        block: usize,
        slots: &[Variable],
    ) {
        let variable = |reg: mir::Reg| reg.as_u32() as usize;
        let results: Vec<Variable> = data.defs.iter().copied().map(variable).collect();
        let is_place = |it: &&Operand| matches!(it, Operand::Passing(_) | Operand::Location(_));
        let places = Vec::from_iter(data.operands.iter().filter(is_place));
        let types = Vec::from_iter(data.defs.iter().map(|&reg| function.width(reg)));
        let action = match data.opcode {
            Opcode::Phi => {
                let edge = |(reg, from): (_, mir::Block)| (variable(reg), from.as_u32() as usize);
                let incoming = data.incoming().map(edge).collect();
                return self.blocks[block].phis.push(Phi { result: results[0], incoming });
            }
            Opcode::Entry => {
                (self.parameters, self.interface) = (results, format!("{types:?} {places:?}"));
                return;
            }
            Opcode::ImplicitDef => Action::Undef,
            Opcode::Trap => Action::Trap,
            Opcode::Return => {
                let widths = Vec::from_iter(data.uses().map(|reg| function.width(reg)));
                let result = format!(" -> {widths:?} {places:?}");
                if !self.interface.contains(&result) {
                    self.interface += &result;
                }
                Action::Return
            }
            Opcode::Call => Action::Call { name: None, interface: format!("{types:?} {places:?}") },
            Opcode::Memory(op) => {
                let access = data.access.expect("a memory intrinsic has an access");
                Action::Memory(
                    op,
                    [Access { align: access.align.into(), volatile: access.volatile }; 2],
                )
            }
            _ => Action::Machine(data),
        };
        let word = Leaf { width: function.isa.layout.pointer_width, is_pointer: false };
        let operand = |operand: &'m Operand| match operand {
            Operand::Reg(reg) => variable(*reg),
            Operand::Imm(bits) => self.number(bits.clone()),
            Operand::Slot(slot) => slots[slot.as_u32() as usize],
            // A division routine is not called, as far as its meaning goes.
            Operand::Symbol(symbol) if !matches!(data.opcode, Opcode::Routine(_)) => {
                let base = self.constant(Action::Global(&symbol.name), word, &[]);
                let offset = self.number(Bits::from_i64(word.width, symbol.offset));
                self.constant(Action::Offset(Flags::empty()), word, &[base, offset])
            }
            _ => self.number(Bits::zero(1)),
        };
        let operands = data.operands.iter().filter(|it| !is_place(it)).map(operand).collect();
        let block = &mut self.blocks[block];
        block.steps.push(Step { action, operands, results });
        block.successors.extend(data.blocks().map(|block| block.as_u32() as usize));
    }
}
