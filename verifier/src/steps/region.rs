//! The part of a function that a step concerns, executed on terms.
//!
//! A register's term is its latest value. In SSA form a definition that is not a phi holds, as an
//! equation between latest values, wherever the register can be used, so instructions of several
//! blocks can share one region. A surviving instruction is executed once, on its old operands.

use super::change::{Change, MALFORMED, Side};
use super::context::{Context, is_computable, is_constant};
use super::{Goal, Unmodelled};
use crate::prover::{
    self, Cell, Executor, Memory, Mode, Name, Refinement, Run, Site, Value, World,
};
use crate::symbolic::shape;
use crate::term::{Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::mir::{self, Block, Executed, Inst, Opcode, Operand, Reg, Slot, Stage, Use};
use lockstep_ir::semantics::Val;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// The cell of a register is its number. That of a slot's address is its number above this.
const SLOTS: u64 = 1 << 32;

pub(super) struct Region<'a> {
    pub change: &'a Change<'a>,
    pub function: &'a mir::Function,
    pub context: &'a Context,
    pub world: &'a World<'a>,
    pub terms: &'a Terms,
    pub refinement: Refinement<'a>,
    pub values: FxHashMap<Reg, Value>,
    /// What each use of an implicit definition sees.
    undefined: FxHashMap<(Use, Side), Term>,
    /// Erased phis, each with the register that is shown by induction to refine it.
    pub successors: FxHashMap<Reg, Reg>,
    /// Executing the instruction is undefined behaviour if the condition holds.
    pub hazards: Vec<(Inst, Term)>,
    pub slots: BTreeSet<Slot>,
    /// The blocks in which memory is looked at.
    pub accessing: Vec<Block>,
    /// For instructions that access none.
    no_memory: Memory,
    /// Something was left out that could make a counterexample false.
    pub doubt: Option<Unmodelled>,
}

pub(super) fn site(inst: Inst) -> Site {
    Site(inst.as_u32().into())
}

/// The site of a use has the number of its operand, plus one, above that of its instruction.
pub(super) fn inst_at(site: Site) -> Inst {
    Inst::from_u32(site.0 as u32)
}

/// `None` for the cell of a slot.
pub(super) fn reg_in(cell: Cell) -> Option<Reg> {
    (cell.0 < SLOTS).then(|| Reg::from_u32(cell.0 as u32))
}

/// Starts an instruction, or a use. One that survives makes the same choices on both sides.
pub(super) fn start(run: &Run<'_>, site: Site, side: Side) {
    match side {
        Side::Both => run.step_in_common(site),
        Side::Old | Side::New => _ = run.step(site),
    }
}

impl<'a> Region<'a> {
    /// A region with all the checks that `goal` needs.
    pub fn build(
        change: &'a Change<'a>,
        context: &'a Context,
        goal: Goal<'_>,
        world: &'a World<'a>,
    ) -> Result<Region<'a>, Unmodelled> {
        let mut region = Region {
            change,
            function: change.function,
            context,
            world,
            terms: world.terms,
            refinement: Refinement::new(world.terms, world.unknowns),
            values: FxHashMap::with_capacity_and_hasher(14, Default::default()),
            undefined: FxHashMap::default(),
            successors: FxHashMap::default(),
            hazards: Vec::new(),
            slots: BTreeSet::new(),
            accessing: Vec::new(),
            no_memory: world.memory(0),
            doubt: None,
        };
        match goal {
            Goal::Refinement => region.check_refinement()?,
            Goal::Fact(fact) => region.check_fact(fact)?,
        }
        if !region.refinement.is_trivial() {
            region.allow(goal);
        }
        Ok(region)
    }

    /// The value of an operand, before the step if its instruction is that old.
    pub fn operand(&mut self, inst: Inst, index: usize) -> Result<Value, Unmodelled> {
        if let Some(reg) = self.change.operand(inst, index) {
            return self.read(reg, Use { inst, operand: index as u32 }, self.change.side(inst));
        }
        let (terms, width) = (self.terms, self.function.isa.layout.pointer_width);
        let bits = match &self.function[inst].operands[index] {
            Operand::Imm(bits) => terms.constant(bits.clone()),
            &Operand::Slot(slot) => {
                self.slots.insert(slot);
                self.slot_address(slot)
            }
            Operand::Symbol(symbol) => {
                let base = self.world.variable(Name::Address(symbol.name.clone()), width);
                terms.add(base, terms.constant(Bits::from_i64(width, symbol.offset)))
            }
            _ => Term::FALSE,
        };
        Ok(Val::defined(terms, bits))
    }

    pub fn slot_address(&self, slot: Slot) -> Term {
        let (terms, width) = (self.terms, self.function.isa.layout.pointer_width);
        let aligned =
            Bits::from_i64(width, (self.function.slots[slot].align as i64).wrapping_neg());
        let name = Name::Input(Cell(SLOTS + u64::from(slot.as_u32())));
        terms.and(self.world.variable(name, width), terms.constant(aligned))
    }

    pub fn operands(&mut self, inst: Inst) -> Result<SmallVec<[Value; 4]>, Unmodelled> {
        (0..self.function[inst].operands.len()).map(|index| self.operand(inst, index)).collect()
    }

    /// What a use sees of `reg`, on one side.
    pub fn read(&mut self, reg: Reg, at: Use, side: Side) -> Result<Value, Unmodelled> {
        if self.function[self.function.def(reg)].opcode != Opcode::ImplicitDef {
            return self.value(reg);
        }
        let (run, width) = (self.alone(side, self.no_memory), self.function.width(reg));
        start(&run, Site(site(at.inst).0 | u64::from(at.operand + 1) << 32), side);
        let choice = *self.undefined.entry((at, side)).or_insert_with(|| run.choose(width));
        Ok(Val { bits: choice, poison: self.terms.number(self.function.ty(reg).lanes(), 0) })
    }

    /// Executes whatever `reg` rests on, with a stack of its own since chains may be long.
    pub fn value(&mut self, wanted: Reg) -> Result<Value, Unmodelled> {
        if let Some(value) = self.values.get(&wanted) {
            return Ok(*value);
        }
        let mut stack = SmallVec::<[(Reg, bool); 16]>::from_slice(&[(wanted, false)]);
        let mut entered = FxHashSet::default();
        while let Some((reg, is_ready)) = stack.pop() {
            let (inst, successor) = (self.function.def(reg), self.successors.get(&reg).copied());
            if self.values.contains_key(&reg) {
                continue;
            } else if successor.is_none() && !self.includes(inst) {
                let input = self.input(reg);
                self.values.insert(reg, input);
            } else if is_ready {
                match successor {
                    Some(successor) => _ = self.values.insert(reg, self.values[&successor]),
                    None => self.compute(inst)?,
                }
            } else if stack.len() < 64 || entered.insert(reg) {
                stack.push((reg, true));
                match successor {
                    Some(successor) => stack.push((successor, false)),
                    None => stack.extend(self.change.uses(inst).map(|reg| (reg, false))),
                }
            } else {
                return Err("a value depends on itself");
            }
        }
        Ok(self.values[&wanted])
    }

    fn includes(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        is_computable(data)
            && (is_constant(data)
                || self.change.side(inst) != Side::Both
                || self.context.included.contains(&inst))
    }

    /// Any value that the facts allow.
    pub fn input(&mut self, reg: Reg) -> Value {
        let def = self.function.def(reg);
        if self.function[def].opcode == Opcode::Phi && !self.is_accounted_for(def) {
            self.doubt = Some("a phi changed in a way that is not modelled");
        }
        let free = self.free(reg);
        match self.change.known.get(&reg) {
            Some(known) => Val { bits: known.impose(self.terms, free.bits), ..free },
            None => free,
        }
    }

    /// Any value at all.
    pub fn free(&self, reg: Reg) -> Value {
        let cell = Cell(reg.as_u32().into());
        let bits = self.world.variable(Name::Input(cell), self.function.width(reg));
        let lanes = self.function.ty(reg).lanes();
        let poison = match self.function.stage < Stage::Plain {
            true => self.world.variable(Name::Poison(cell), lanes),
            false => self.terms.number(lanes, 0),
        };
        Val { bits, poison }
    }

    fn alone(&self, side: Side, memory: Memory) -> Run<'a> {
        let side = if side == Side::New { prover::Side::New } else { prover::Side::Old };
        Run::alone(self.world, side, memory)
    }

    /// Gives values to the results of `inst` that have none yet, and notes when it is undefined.
    pub fn compute(&mut self, inst: Inst) -> Result<(), Unmodelled> {
        let done = self.execute_alone(inst)?;
        self.note_hazard(inst, done.undefined);
        let defs = &self.function[inst].defs;
        defs.iter().zip(done.results).for_each(|(&reg, value)| self.define(reg, value));
        Ok(())
    }

    /// A load sees memory that nothing else does.
    pub fn execute_alone(&mut self, inst: Inst) -> Result<Executed<Term>, Unmodelled> {
        let (terms, side) = (self.terms, self.change.side(inst));
        if !self.function[inst].opcode.reads_memory() {
            let run = self.alone(side, self.no_memory);
            let done = self.execute(&run, inst, Mode::Plain)?;
            return run.finish().touches.is_empty().then_some(done).ok_or(MALFORMED);
        }
        self.accessing.push(self.function.block_of(inst));
        let run = self.alone(side, self.world.memories.unknown(Name::Unrelated(site(inst))));
        let done = self.execute(&run, inst, Mode::Plain)?;
        run.finish().undefined(terms).for_each(|(_, condition)| self.note_hazard(inst, condition));
        Ok(done)
    }

    pub fn execute(
        &mut self,
        run: &Run<'_>,
        inst: Inst,
        mode: Mode,
    ) -> Result<Executed<Term>, Unmodelled> {
        let data = &self.function[inst];
        if matches!(data.opcode, Opcode::Target(_)) && self.function.stage < Stage::Plain {
            return Err("a target instruction stands where values may be poison");
        }
        let operands = self.operands(inst)?;
        start(run, site(inst), self.change.side(inst));
        let executor = Executor { run, machine: mode };
        let done = mir::execute(&executor, self.function, data, &operands).ok_or(MALFORMED)?;
        let shapes = done.results.iter().map(|result| shape(self.terms, result));
        let types = data.defs.iter().map(|&reg| self.function.ty(reg));
        shapes.eq(types.map(|ty| [ty.width(), ty.lanes()])).then_some(done).ok_or(MALFORMED)
    }

    pub fn note_hazard(&mut self, inst: Inst, condition: Term) {
        self.hazards.extend((condition != Term::FALSE).then_some((inst, condition)));
    }

    pub fn define(&mut self, reg: Reg, value: Value) {
        if *self.values.entry(reg).or_insert_with(|| value) != value {
            self.doubt = Some("accesses to memory changed in blocks that depend on each other");
        }
    }
}
