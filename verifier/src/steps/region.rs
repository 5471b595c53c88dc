//! The part of a function that a step concerns, executed on terms.
//!
//! A register's term is its latest value. In SSA form a definition that is not a phi holds, as an
//! equation between latest values, wherever the register can be used, so instructions of several
//! blocks can share one region. A surviving instruction is executed once, on its old operands.

use super::change::{Change, MALFORMED, Side};
use super::context::{Context, is_computable, is_constant};
use super::obligations::{Check, Hazard};
use super::unknowns::{Origin, Source, Unknowns};
use super::{Goal, Unmodelled};
use crate::symbolic::{Executor, Memory, Touch, shape};
use crate::term::{Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::mir::{self, Block, Inst, Opcode, Operand, Reg, Stage, Use};
use lockstep_ir::semantics::Val;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::Cell;

pub(super) type Value = Val<Term>;

pub(super) struct Region<'a> {
    pub change: &'a Change<'a>,
    pub function: &'a mir::Function,
    pub context: &'a Context,
    pub terms: &'a Terms,
    pub unknowns: &'a Unknowns,
    pub values: FxHashMap<Reg, Value>,
    /// Erased phis, each with the register that is shown by induction to refine it.
    pub successors: FxHashMap<Reg, Reg>,
    /// Whether `values` are those after another entry to a block.
    pub again: bool,
    pub hazards: Vec<Hazard>,
    pub checks: Vec<Check>,
    /// Old and new terms that ought to be equal.
    pub pairs: Vec<(Term, Term)>,
    /// Something was left out that could make a counterexample false.
    pub doubt: Option<Unmodelled>,
}

/// What an instruction does besides giving results.
pub(super) struct Done {
    pub undefined: Term,
    pub touches: Vec<Touch>,
    pub edges: Vec<(Term, Block)>,
}

impl<'a> Region<'a> {
    /// A region with all the checks that `goal` needs.
    pub fn build(
        change: &'a Change<'a>,
        context: &'a Context,
        goal: Goal<'_>,
        terms: &'a Terms,
        unknowns: &'a Unknowns,
    ) -> Result<Region<'a>, Unmodelled> {
        let mut region = Region {
            change,
            function: change.function,
            context,
            terms,
            unknowns,
            values: FxHashMap::with_capacity_and_hasher(14, Default::default()),
            successors: FxHashMap::default(),
            again: false,
            hazards: Vec::new(),
            checks: Vec::new(),
            pairs: Vec::new(),
            doubt: None,
        };
        match goal {
            Goal::Refinement => region.check_refinement()?,
            Goal::Fact(fact) => {
                region.check_fact(fact)?;
                // A fact must hold under every choice.
                unknowns.old_choices.borrow_mut().clear();
            }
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
            Operand::Slot(slot) => self.slot_address(*slot),
            Operand::Symbol(symbol) => {
                let base =
                    self.unknowns.variable(terms, Origin::Symbol(symbol.name.clone()), width);
                terms.add(base, terms.constant(Bits::from_i64(width, symbol.offset)))
            }
            _ => Term::FALSE,
        };
        Ok(Val::defined(terms, bits))
    }

    pub fn slot_address(&self, slot: mir::Slot) -> Term {
        let (terms, width) = (self.terms, self.function.isa.layout.pointer_width);
        let aligned =
            Bits::from_i64(width, (self.function.slots[slot].align as i64).wrapping_neg());
        terms.and(self.unknowns.variable(terms, Origin::Slot(slot), width), terms.constant(aligned))
    }

    pub fn operands(&mut self, inst: Inst) -> Result<SmallVec<[Value; 4]>, Unmodelled> {
        (0..self.function[inst].operands.len()).map(|index| self.operand(inst, index)).collect()
    }

    /// What `site` sees of `reg`, on one side.
    pub fn read(&mut self, reg: Reg, site: Use, side: Side) -> Result<Value, Unmodelled> {
        if self.function[self.function.def(reg)].opcode != Opcode::ImplicitDef {
            return self.value(reg);
        }
        let width = self.function.width(reg);
        let choice = self.unknowns.choice(self.terms, Origin::Undefined(site, side), width, side);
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
        let variable = |origin, width| self.unknowns.variable(self.terms, origin, width);
        let bits = variable(Origin::Input(reg), self.function.width(reg));
        let lanes = self.function.ty(reg).lanes();
        let poison = match self.function.stage < Stage::Plain {
            true => variable(Origin::Poison(reg), lanes),
            false => self.terms.number(lanes, 0),
        };
        Val { bits, poison }
    }

    pub fn memory(&self, source: Source) -> Memory {
        Memory::new(self.unknowns.memory(self.terms, source), self.function.isa.layout.big_endian)
    }

    /// Executes `inst` on its own: a load sees memory that nothing else does.
    pub fn compute(&mut self, inst: Inst) -> Result<(), Unmodelled> {
        let loads = self.function[inst].opcode.reads_memory();
        let memory = loads.then(|| self.memory(Source::Load(inst)));
        let done = self.execute(inst, memory.as_ref(), None)?;
        self.note_hazards(inst, &done);
        Ok(())
    }

    /// Gives values to the results of `inst` that have none yet.
    pub fn execute(
        &mut self,
        inst: Inst,
        memory: Option<&Memory>,
        noise: Option<&Memory>,
    ) -> Result<Done, Unmodelled> {
        let data = &self.function[inst];
        if matches!(data.opcode, Opcode::Target(_)) && self.function.stage < Stage::Plain {
            return Err("a target instruction stands where values may be poison");
        }
        let operands = self.operands(inst)?;
        let count = Cell::new(0);
        let choose = |width| self.choose(inst, count.replace(count.get() + 1), width);
        let executor = Executor { memory, noise, ..Executor::pure(self.terms, &choose) };
        let executed = mir::execute(&executor, self.function, data, &operands).ok_or(MALFORMED)?;
        let touches = executor.touches.into_inner();
        let shapes = executed.results.iter().map(|result| shape(self.terms, result));
        let types = data.defs.iter().map(|&reg| self.function.ty(reg));
        if !shapes.eq(types.map(|ty| [ty.width(), ty.lanes()])) {
            return Err(MALFORMED);
        }
        data.defs.iter().zip(executed.results).for_each(|(&reg, value)| self.define(reg, value));
        Ok(Done { undefined: executed.undefined, touches, edges: executed.edges })
    }

    pub fn choose(&self, inst: Inst, index: u32, width: u32) -> Term {
        let origin = Origin::Choice { inst, index, again: self.again };
        self.unknowns.choice(self.terms, origin, width, self.change.side(inst))
    }

    pub fn define(&mut self, reg: Reg, value: Value) {
        if *self.values.entry(reg).or_insert_with(|| value) != value {
            self.doubt = Some("accesses to memory changed in blocks that depend on each other");
        }
    }
}
