//! Our own MIR, as either side.
//!
//! Against machine code, a value in a general register is kept as wide as the register. Its high bits
//! mean nothing. They are only what this side chooses when an instruction lets it choose them.

mod calls;
mod retry;

use super::accesses::Target;
use super::addresses::Addresses;
use super::convention::Convention;
use super::ssa::{Flow, Outline, Values};
use super::{atomics, exceptions, places};
use crate::prover::{Cell, Executor, Language, Mode, Point, Run, Site, State, Value};
use crate::term::{Kind, Term};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{
    self, Block, Function, Inst, InstData, Machine, Opcode, Operand, Reg, Type,
};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, Effect};
use lockstep_isa::{Encoding, Row};
use smallvec::SmallVec;
use std::rc::Rc;

type Several = SmallVec<[Value; 4]>;

pub(super) struct Mir<'a> {
    function: &'a Function,
    flow: &'a Flow,
    convention: &'a Convention,
    addresses: Rc<Addresses<'a>>,
    slots: Vec<Term>,
    is_to_machine: bool,
    handlers: exceptions::Upcoming,
}

/// The memory of an instruction that works on plain bits.
struct Bytes<'a>(&'a Addresses<'a>, Mode);

impl Machine for Executor<'_, Bytes<'_>> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        self.machine.0.load(self.run, address, bytes, align, self.machine.1).bits
    }

    fn store(&self, address: &Term, bits: &Term, align: u32) {
        Executor { run: self.run, machine: self.machine.1 }.store(address, bits, align);
    }
}

pub(super) fn flow(function: &Function) -> Flow {
    let mut blocks =
        Vec::from_iter(std::iter::repeat_with(Outline::default).take(function.block_capacity()));
    for inst in function.all_insts() {
        let (data, block) =
            (&function[inst], &mut blocks[function.block_of(inst).as_u32() as usize]);
        if data.opcode == Opcode::Phi {
            let incoming = data.incoming().map(|(reg, from)| (reg.as_u32(), from.as_u32()));
            block.phis.push((data.defs[0].as_u32(), incoming.collect()));
        } else {
            block.defs.extend(data.defs.iter().map(|it| it.as_u32()));
            block.uses.extend(data.uses().map(Reg::as_u32));
            block.successors.extend(data.blocks().map(Block::as_u32));
        }
    }
    Flow::new(function.entry().as_u32(), &blocks)
}

impl<'a> Mir<'a> {
    pub fn new(
        (function, flow): (&'a Function, &'a Flow),
        convention: &'a Convention,
        addresses: Rc<Addresses<'a>>,
        slots: Vec<Term>,
    ) -> Mir<'a> {
        Mir {
            function,
            flow,
            convention,
            is_to_machine: addresses.object.is_some(),
            addresses,
            slots,
            handlers: Default::default(),
        }
    }

    /// How wide the value of a register is kept.
    fn kept_width(&self, reg: Reg) -> u32 {
        match self.function.ty(reg) {
            Type::Scalar(32) if self.is_to_machine => self.function.isa.layout.pointer_width,
            ty => ty.width(),
        }
    }

    fn operands(&self, run: &Run<'_>, data: &InstData, values: &Values) -> Option<Several> {
        let terms = run.terms;
        let operand = |operand: &Operand| {
            let bits = match operand {
                &Operand::Reg(reg) => {
                    let value = values.get(reg.as_u32())?;
                    return Some(Val {
                        bits: terms.resize(value.bits, self.function.width(reg)),
                        ..value
                    });
                }
                Operand::Imm(bits) => terms.constant(bits.clone()),
                Operand::Slot(slot) => self.slots[slot.as_u32() as usize],
                Operand::Symbol(symbol) => {
                    self.addresses.plus(self.addresses.of_name(&symbol.name), symbol.offset)
                }
                _ => Term::FALSE,
            };
            Some(Val::defined(terms, bits))
        };
        data.operands.iter().map(operand).collect()
    }

    /// Executes an instruction other than a phi, and gives its edges.
    fn execute(&self, run: &Run<'_>, data: &InstData, values: &mut Values) -> Vec<(Term, Block)> {
        let (terms, mut edges) = (run.terms, Vec::new());
        let Some(operands) = self.operands(run, data, values) else {
            run.unmodelled(super::LOST_VALUE);
            return edges;
        };
        let results = self.effect(run, data, &operands).unwrap_or_else(|| {
            let may_split = matches!(data.opcode, Opcode::Target(it) if it.is_split);
            let mode = if data.is_volatile() { Mode::Volatile { may_split } } else { Mode::Plain };
            let machine = &Executor { run, machine: Bytes(&self.addresses, mode) };
            let subject = operands.first().map_or(Term::FALSE, |it| it.bits);
            let Some(done) =
                run.choosing_for(subject, || mir::execute(machine, self.function, data, &operands))
            else {
                run.unmodelled(data.opcode.name());
                return Several::new();
            };
            run.undefined_if(done.undefined);
            edges = done.edges;
            self.alias(run, data, values, &done.results)
                .map_or_else(|| done.results.into_iter().collect(), |it| [it].into_iter().collect())
        });
        for (&reg, value) in data.defs.iter().zip(results) {
            values.set(
                reg.as_u32(),
                Val { bits: terms.resize(value.bits, self.kept_width(reg)), ..value },
            );
        }
        edges
    }

    /// For an instruction that makes no code: its operand's whole register, if that is a result that
    /// the instruction may give.
    fn alias(
        &self,
        run: &Run<'_>,
        data: &InstData,
        values: &Values,
        results: &[Value],
    ) -> Option<Value> {
        let Opcode::Target(instr) = data.opcode else { return None };
        (self.is_to_machine
            && matches!(Row::of(instr).encoding, Encoding::Alias)
            && !run.leaves_choices_open())
        .then_some(())?;
        let (terms, whole, result) =
            (run.terms, values.get(data.reg(0).as_u32())?, results[0].bits);
        let (width, common) =
            (terms.width(result), terms.width(result).min(self.function.width(data.reg(0))));
        let is_chosen =
            || terms.node(terms.extract(result, common, width - common)).kind == Kind::Variable;
        (terms.resize(result, common) == terms.resize(whole.bits, common)
            && (width == common || is_chosen()))
        .then_some(whole)
    }

    /// The results of an instruction that [`mir::execute`] leaves to its caller, or that may store poison.
    fn effect(&self, run: &Run<'_>, data: &InstData, operands: &[Value]) -> Option<Several> {
        let (terms, addresses, mapping) =
            (run.terms, &*self.addresses, self.convention.mapping(self.is_to_machine));
        let mir::Access { bytes, align, volatile } =
            data.access.unwrap_or(mir::Access { bytes: 0, align: 1, volatile: false });
        let target =
            |index: usize| Target { address: operands[index], align, is_volatile: volatile };
        if let Some(results) = self.by_position(run, data, operands) {
            return Some(results);
        }
        match data.opcode {
            Opcode::Entry | Opcode::Call | Opcode::Return => {
                return Some(self.exchange(run, data, operands));
            }
            Opcode::Routine(op) => return Some(self.routine(run, op, data, operands)),
            Opcode::ImplicitDef => {
                let bits = run.choose(self.function.width(data.defs[0]));
                return Some([Val::defined(terms, bits)].into_iter().collect());
            }
            Opcode::Trap => self.convention.trap(run, data.trap_code()),
            Opcode::Load(Extension::None)
                if self.function.width(data.defs[0]).div_ceil(8) == bytes =>
            {
                let ty = self.function.ty(data.defs[0]);
                return Some(
                    [target(0).load(run, addresses, [ty.width(), ty.lanes()])]
                        .into_iter()
                        .collect(),
                );
            }
            Opcode::Store => target(1).store(run, operands[0], bytes),
            Opcode::Memory(op) => self.convention.copy(
                run,
                addresses,
                op,
                ([target(0), target(1)], operands[2]),
                !self.is_to_machine,
            ),
            Opcode::Effect(Effect::Barrier) => {
                if !self.is_to_machine {
                    run.show(crate::prover::Kind::Effect(Effect::Barrier, 0), 0, State::default());
                }
                return Some(operands.into());
            }
            Opcode::Effect(Effect::Fence(ordering)) => mapping.fence(run, ordering),
            Opcode::Effect(Effect::Atomic(atomic, ordering)) => {
                let access = atomics::Access { address: operands[0], bytes, ordering };
                let old =
                    mapping.access(run, atomic, access, &self.atomic_values(run, data, operands));
                return Some(self.divide(run, data, terms.resize(old.bits, 8 * bytes.max(8))));
            }
            Opcode::Effect(Effect::Unwound) => {
                return Some(
                    exceptions::unwound(run)
                        .into_iter()
                        .map(|it| Val::defined(terms, it))
                        .collect(),
                );
            }
            Opcode::Effect(Effect::ReturnAddress) => {
                return Some(
                    [Val::defined(terms, exceptions::return_address(run))].into_iter().collect(),
                );
            }
            Opcode::Effect(_) => run.unmodelled(super::DYNAMIC_STACK),
            _ => return None,
        }
        Some(Several::new())
    }

    /// The operands of an atomic access, each as one value as wide as the access.
    fn atomic_values(&self, run: &Run<'_>, data: &InstData, operands: &[Value]) -> Several {
        let (terms, width) = (run.terms, 8 * data.access.map_or(1, |it| it.bytes));
        let whole = |parts: &[Value]| Val {
            bits: terms.resize(terms.join(parts.iter().map(|it| it.bits)), width),
            poison: terms.is_nonzero(&terms.join(parts.iter().map(|it| it.poison))),
        };
        operands[1..]
            .chunks(width.div_ceil(self.function.isa.layout.pointer_width) as usize)
            .map(whole)
            .collect()
    }

    /// The results of an instruction that gives `whole` in parts, the least significant first.
    fn divide(&self, run: &Run<'_>, data: &InstData, whole: Term) -> Several {
        let part = |low: &mut u32, &reg: &Reg| {
            let width = self.function.width(reg);
            *low += width;
            (*low <= run.terms.width(whole))
                .then(|| Val::defined(run.terms, run.terms.extract(whole, *low - width, width)))
        };
        data.defs.iter().scan(0, part).collect()
    }
}

impl Language for Mir<'_> {
    fn block(&self, run: &Run<'_>, point: Point, state: State) {
        let (function, block, mut values) =
            (self.function, Block::from_u32(point), Values::new(state));
        self.skip_failed_attempts(run, block, &mut values);
        for inst in function.insts(block).filter(|&it| function[it].opcode != Opcode::Phi) {
            if !run.step(Site(inst.as_u32().into())) {
                return;
            }
            self.announce(run, inst);
            let edges = self.execute(run, &function[inst], &mut values).into_iter();
            if function[inst].opcode.is_terminator() {
                return self.flow.leave(
                    run,
                    point,
                    edges.map(|(taken, to)| (taken, to.as_u32())),
                    |it, _| values.get(it),
                );
            }
        }
        run.unmodelled("a block with no terminator");
    }

    fn rank(&self, point: Point) -> usize {
        self.flow.rank(point)
    }

    fn describe(&self, Site(site): Site) -> String {
        let inst = Inst::from_u32(site as u32);
        format!(
            "`{}` in {}",
            self.function.display(&self.function[inst]),
            self.function.block_of(inst)
        )
    }

    fn name(&self, cell: Cell) -> String {
        places::name(self.function.isa, cell)
    }
}
