//! The one form in which functions of IR and of MIR are executed: blocks of steps on variables that
//! each hold an integer, a float, a pointer or a vector.

mod exceptions;
mod interface;
mod lower;
mod operations;

pub(crate) use interface::Interface;
pub(crate) use lower::lower;

use interface::is_place;
use lockstep_ir::handlers::Handlers;
use lockstep_ir::llvm::{Attributes, Function, MemoryOp, Signature};
use lockstep_ir::mir::{self, InstData, Opcode, Operand};
use lockstep_ir::vector::{Mask, VectorOp};
use lockstep_ir::{Bits, Effect, Flags, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

pub(crate) type Variable = usize;

pub(crate) const BYVAL: &str = "an argument that is passed `byval`";
pub(crate) const LANDING_PAD: &str = "a landing pad";
pub(crate) const RETURNS_TWICE: &str = "a call that may return twice";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    /// Of all its lanes together.
    pub width: u32,
    pub lanes: u32,
    /// Whether it has provenance, which no vector does, and nothing in MIR.
    pub is_pointer: bool,
}

impl Leaf {
    pub fn integer(width: u32) -> Leaf {
        Leaf { width, lanes: 1, is_pointer: false }
    }

    pub fn of(ty: mir::Type) -> Leaf {
        Leaf { width: ty.width(), lanes: ty.lanes(), is_pointer: false }
    }
}

#[derive(Default)]
pub(crate) struct Program<'m> {
    pub name: &'m str,
    /// For a function of IR.
    pub signature: Option<&'m Signature>,
    pub leaves: Vec<Leaf>,
    /// Empty for a variable that a counterexample does not show.
    pub names: Vec<String>,
    pub parameters: Vec<Variable>,
    /// Runs before the first block, and makes the constants.
    pub prologue: Vec<Step<'m>>,
    pub blocks: Vec<Block<'m>>,
    /// The promises in it that no step expresses.
    pub unmodelled: Vec<Arc<str>>,
    pub annotations: Annotations,
    /// The variables that one use in the text makes several steps use.
    pub repeated: FxHashSet<Variable>,
    /// How many of its memory intrinsics may call a routine, and how many may not.
    pub copies: [usize; 2],
    /// Something in it whose translation can be validated, but which cannot be run.
    pub obstacle: Option<&'static str>,
    /// Whether it has a landing pad, or asks for the number of a type.
    pub has_exceptions: bool,
    pub interface: Interface,
    pub machine: Option<&'m mir::Function>,
}

#[derive(Default, PartialEq)]
pub(crate) struct Annotations {
    /// The alias tag of a load or a store, by its block and its index there.
    pub tags: FxHashMap<(usize, usize), lockstep_ir::llvm::AliasTag>,
    /// The blocks whose branch says that its loop must make progress.
    pub latches: FxHashSet<usize>,
}

#[derive(Default, PartialEq)]
pub(crate) struct Block<'m> {
    pub phis: Vec<Phi>,
    pub steps: Vec<Step<'m>>,
    pub successors: Vec<usize>,
}

#[derive(PartialEq)]
pub(crate) struct Phi {
    pub result: Variable,
    pub incoming: Vec<(Variable, usize)>,
}

#[derive(PartialEq)]
pub(crate) struct Step<'m> {
    pub action: Action<'m>,
    pub operands: Vec<Variable>,
    pub results: Vec<Variable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
    pub align: u64,
    pub volatile: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation<'m> {
    Op(Op, Flags),
    Vector(VectorOp),
    Shuffle(&'m Mask),
}

/// Operands are as in [`lockstep_ir::llvm::InstKind`].
#[derive(PartialEq)]
pub(crate) enum Action<'m> {
    Compute(Operation<'m>),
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
        signature: Option<&'m Signature>,
        interface: Interface,
    },
    /// Those of the call that comes next.
    Handlers(Handlers<Arc<str>>),
    /// With the bytes that it accesses, if it is atomic. Operands are as in MIR.
    Effect(Effect, Option<u32>),
    Assume,
    Lifetime {
        starts: bool,
    },
    Trap(Option<u8>),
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
        let leaf = Leaf::integer(bits.width());
        self.constant(Action::Constant(bits), leaf, &[])
    }

    pub fn effect(&mut self, effect: Effect, bytes: Option<u32>) -> Action<'m> {
        self.obstacle = match effect {
            Effect::Atomic(..) | Effect::Fence(_) | Effect::Barrier => self.obstacle,
            Effect::Unwound => Some(LANDING_PAD),
            Effect::ReturnAddress => Some(Function::RETURN_ADDRESS),
            _ => Some("a dynamic stack or a list of variadic arguments"),
        };
        Action::Effect(effect, bytes)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step<'m>> {
        self.prologue.iter().chain(self.blocks.iter().flat_map(|block| &block.steps))
    }

    /// Whether both take the same steps on the same variables.
    pub fn is_same(&self, other: &Program<'m>) -> bool {
        (&self.leaves, &self.parameters) == (&other.leaves, &other.parameters)
            && (&self.prologue, &self.blocks) == (&other.prologue, &other.blocks)
    }

    /// A register's variable has its number, and so does a block.
    pub fn from_mir(function: &'m mir::Function) -> Program<'m> {
        let mut program =
            Program { name: &function.name, machine: Some(function), ..Program::default() };
        for reg in (0..function.reg_capacity() as u32).map(mir::Reg::from_u32) {
            let variable = program.variable(Leaf::of(function.ty(reg)));
            program.names[variable] = reg.to_string();
        }
        if function.slots.values().any(|slot| slot.incoming.is_some()) {
            program.obstacle = Some("a stack object in the caller's frame");
        }
        if !function.returns_twice.is_empty() {
            program.obstacle = Some(RETURNS_TWICE);
        }
        let word = Leaf::integer(function.isa.layout.pointer_width);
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
        if data.operands.iter().any(|place| match place {
            Operand::Passing(passing) => passing.byval.is_some(),
            place => matches!(place, Operand::Location(mir::Location::Copied { .. })),
        }) {
            self.obstacle = Some(BYVAL);
        }
        let action = match data.opcode {
            Opcode::Phi => {
                let edge = |(reg, from): (_, mir::Block)| (variable(reg), from.as_u32() as usize);
                let incoming = data.incoming().map(edge).collect();
                return self.blocks[block].phis.push(Phi { result: results[0], incoming });
            }
            Opcode::Entry => {
                self.parameters = results;
                return self.interface.add(function, data);
            }
            Opcode::ImplicitDef => Action::Undef,
            Opcode::Trap => Action::Trap(data.trap_code()),
            Opcode::Return => {
                self.interface.add(function, data);
                Action::Return
            }
            Opcode::Call => {
                let mut interface = Interface::default();
                interface.add(function, data);
                Action::Call { name: None, signature: None, interface }
            }
            Opcode::Effect(effect) => self.effect(effect, data.access.map(|access| access.bytes)),
            Opcode::Memory(op) => {
                let access = data.access.expect("a memory intrinsic has an access");
                Action::Memory(
                    op,
                    [Access { align: access.align.into(), volatile: access.volatile }; 2],
                )
            }
            _ => Action::Machine(data),
        };
        let word = Leaf::integer(function.isa.layout.pointer_width);
        let operand = |operand: &'m Operand| match operand {
            Operand::Reg(reg) => variable(*reg),
            Operand::Imm(bits) => self.number(bits.clone()),
            Operand::Slot(slot) => slots[slot.as_u32() as usize],
            // A routine is not called, as far as its meaning goes.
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
