//! The meaning of a MIR instruction, generic or not, in any domain.
//!
//! Phis, `ENTRY`, calls, effects, traps, returns, memory intrinsics and `G_IMPLICIT_DEF` depend on their
//! surroundings, so whoever walks the function gives them their meaning.

use super::cpu::Backing;
use super::{Block, Cpu, Expr, Function, InstData, Opcode, Operand, Stage};
use crate::llvm::Extension;
use crate::semantics::{Arithmetic, Outcome, Val, evaluate};
use crate::{Binary, Bits, Domain, Flags, Op};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};

/// A domain with memory. Memory holds plain bits, and the implementation judges whether an access
/// is in bounds and has the alignment `align` that it needs.
pub trait Machine: Domain {
    /// The bytes at `address`, as a number in the target's byte order.
    fn load(&self, address: &Self::Value, bytes: u32, align: u32) -> Self::Value;
    /// `value` is a whole number of bytes wide.
    fn store(&self, address: &Self::Value, value: &Self::Value, align: u32);
}

pub struct Executed<V> {
    pub results: SmallVec<[Val<V>; 2]>,
    pub undefined: V,
    /// For a terminator, the condition of each edge. Exactly one holds, unless `undefined` does.
    pub edges: Vec<(V, Block)>,
}

/// Executes `data`, whose registers belong to `function`; `None` if the caller must do that.
///
/// `operands` has a value for each operand: a register's or immediate's own, the address of a slot
/// or symbol, and anything at all for the rest. From [`Stage::Plain`] on no operand is poison, and
/// what would give poison gives an arbitrary value.
pub fn execute<M: Machine>(
    m: &M,
    function: &Function,
    data: &InstData,
    operands: &[Val<M::Value>],
) -> Option<Executed<M::Value>> {
    if function.has_vector(data) {
        return super::lanes::execute(m, function, data, operands);
    }
    let widths: SmallVec<[u32; 2]> = data.defs.iter().map(|&reg| function.width(reg)).collect();
    let mut done =
        Executed { results: SmallVec::new(), undefined: m.boolean(false), edges: Vec::new() };
    match data.opcode {
        Opcode::Op(op) => {
            Outcome { results: done.results, undefined: done.undefined } =
                evaluate(m, op, data.flags, operands, &widths);
        }
        Opcode::Routine(op) => {
            Outcome { results: done.results, undefined: done.undefined } =
                routine(m, op, &operands[1..=data.uses().count()], &widths);
        }
        Opcode::Constant | Opcode::PoolLoad | Opcode::FrameIndex | Opcode::GlobalValue => {
            done.results.push(operands[0].clone())
        }
        Opcode::Load(extension) => {
            let access = data.access?;
            let loaded = m.load(&operands[0].bits, access.bytes, access.align);
            done.results.push(Val::defined(m, fit(m, &loaded, widths[0], extension)));
            done.undefined = operands[0].poison.clone();
        }
        Opcode::Store => {
            let (access, value) = (data.access?, &operands[0]);
            let bytes = pad(m, &value.bits, access.bytes * 8);
            m.store(
                &operands[1].bits,
                &m.ite(&value.poison, &m.arbitrary(access.bytes * 8), &bytes),
                access.align,
            );
            done.undefined = operands[1].poison.clone();
        }
        Opcode::Jump => done.edges.extend(data.blocks().map(|block| (m.boolean(true), block))),
        Opcode::Branch | Opcode::Switch | Opcode::JumpTable => {
            branch(m, data, &operands[0], &mut done)
        }
        Opcode::Unreachable => done.undefined = m.boolean(true),
        Opcode::Target(instr) => {
            let bits: SmallVec<[M::Value; 4]> =
                operands.iter().map(|operand| operand.bits.clone()).collect();
            let handles =
                Handles { domain: m, memory: Some(m), values: RefCell::new(bits.into_vec()) };
            handles.run(instr.size(function, data), |cpu| {
                (instr.semantics)(cpu);
                done.results.extend(
                    cpu.results.borrow().iter().map(|&result| Val::defined(m, handles.get(result))),
                );
                if let Some(undefined) = cpu.undefined.get() {
                    done.undefined = handles.get(undefined);
                }
                if let Some(taken) = cpu.taken.get().map(|taken| handles.get(taken)) {
                    done.edges
                        .extend([taken.clone(), m.not(&taken)].into_iter().zip(data.blocks()));
                }
            });
        }
        Opcode::ImplicitDef
        | Opcode::Vector(_)
        | Opcode::Effect(_)
        | Opcode::Memory(_)
        | Opcode::Phi
        | Opcode::Entry
        | Opcode::Call
        | Opcode::Trap
        | Opcode::Return => return None,
    }
    if function.stage >= Stage::Plain && matches!(data.opcode, Opcode::Op(_) | Opcode::Routine(_)) {
        for (result, &width) in done.results.iter_mut().zip(&widths) {
            *result = Val::defined(m, m.ite(&result.poison, &m.arbitrary(width), &result.bits));
        }
    }
    Some(done)
}

fn fit<D: Domain>(d: &D, value: &D::Value, width: u32, extension: Extension) -> D::Value {
    match extension {
        Extension::Sign => d.resize_signed(value, width),
        Extension::Zero => d.resize(value, width),
        Extension::None => pad(d, value, width),
    }
}

/// Truncates, or extends with arbitrary bits.
pub(super) fn pad<D: Domain>(d: &D, value: &D::Value, width: u32) -> D::Value {
    match width.saturating_sub(d.width(value)) {
        0 => d.resize(value, width),
        padding => d.concat(&d.arbitrary(padding), value),
    }
}

fn routine<D: Domain>(
    d: &D,
    op: Op,
    arguments: &[Val<D::Value>],
    widths: &[u32],
) -> Outcome<D::Value> {
    let apply =
        |op, operands: &[_], widths: &[_]| evaluate(d, op, Flags::empty(), operands, widths);
    let total: u32 = arguments.iter().map(|part| d.width(&part.bits)).sum();
    let (each, mut rest) = (total / op.routine_operands().unwrap_or(1), arguments);
    let mut operands: SmallVec<[Val<D::Value>; 3]> = SmallVec::new();
    while let Some(first) = rest.first() {
        let parts;
        (parts, rest) = rest.split_at((each / d.width(&first.bits)) as usize);
        operands.extend(apply(Op::Merge, parts, &[each]).results);
    }
    let whole = apply(op, &operands, &[widths.iter().sum()]);
    Outcome { results: apply(Op::Unmerge, &whole.results, widths).results, ..whole }
}

fn branch<D: Domain>(d: &D, data: &InstData, key: &Val<D::Value>, done: &mut Executed<D::Value>) {
    let width = d.width(&key.bits);
    let is = |bits: Bits| d.eq(&key.bits, &d.constant(bits));
    done.undefined = key.poison.clone();
    let conditions: Vec<D::Value> = match data.opcode {
        Opcode::Branch => vec![d.is_nonzero(&key.bits), d.is_zero(&key.bits)],
        Opcode::Switch => {
            let mut cases: Vec<_> =
                data.operands.iter().filter_map(Operand::as_imm).cloned().map(is).collect();
            cases.insert(
                0,
                d.not(&cases.iter().fold(d.boolean(false), |any, case| d.or(&any, case))),
            );
            cases
        }
        _ => {
            let length = data.operands.len() as u64 - 1;
            done.undefined =
                d.or(&done.undefined, &d.not(&d.ult(&key.bits, &d.number(width, length))));
            (0..length).map(|index| is(Bits::new(width, index))).collect()
        }
    };
    done.edges = conditions.into_iter().zip(data.blocks()).collect();
}

/// Evaluates an expression that is written for [`Cpu`] and touches no memory, such as the test of
/// an immediate, in the domain `d`.
pub fn with_cpu<D: Domain>(
    d: &D,
    size: u32,
    operands: &[D::Value],
    expression: impl for<'a> FnOnce(&Cpu<'a>) -> Expr<'a>,
) -> D::Value {
    let mut values = Vec::with_capacity(32);
    values.extend_from_slice(operands);
    let handles = Handles { domain: d, memory: None, values: RefCell::new(values) };
    handles.run(size, |cpu| handles.get(expression(cpu).handle))
}

/// Hands out indices for a domain's values. The operands are the first.
struct Handles<'d, D: Domain> {
    domain: &'d D,
    memory: Option<&'d dyn Machine<Value = D::Value>>,
    values: RefCell<Vec<D::Value>>,
}

impl<D: Domain> Handles<'_, D> {
    fn run<T>(&self, size: u32, work: impl for<'a> FnOnce(&Cpu<'a>) -> T) -> T {
        let operands: SmallVec<[u32; 8]> = (0..self.values.borrow().len() as u32).collect();
        let (taken, undefined) = (Cell::new(None), Cell::new(None));
        work(&Cpu {
            backing: self,
            size,
            operands: &operands,
            results: RefCell::default(),
            taken,
            undefined,
        })
    }

    fn get(&self, handle: u32) -> D::Value {
        self.values.borrow()[handle as usize].clone()
    }

    fn put(&self, value: D::Value) -> u32 {
        let mut values = self.values.borrow_mut();
        values.push(value);
        values.len() as u32 - 1
    }

    fn memory(&self) -> &dyn Machine<Value = D::Value> {
        self.memory.expect("only an instruction's semantics touch memory")
    }
}

impl<D: Domain> Domain for Handles<'_, D> {
    type Value = u32;

    fn width(&self, value: &u32) -> u32 {
        self.domain.width(&self.values.borrow()[*value as usize])
    }

    fn constant(&self, bits: Bits) -> u32 {
        self.put(self.domain.constant(bits))
    }

    fn arbitrary(&self, width: u32) -> u32 {
        self.put(self.domain.arbitrary(width))
    }

    fn binary(&self, op: Binary, a: &u32, b: &u32) -> u32 {
        self.put(self.domain.binary(op, &self.get(*a), &self.get(*b)))
    }

    fn extract(&self, value: &u32, low: u32, width: u32) -> u32 {
        self.put(self.domain.extract(&self.get(*value), low, width))
    }

    fn sext(&self, value: &u32, width: u32) -> u32 {
        self.put(self.domain.sext(&self.get(*value), width))
    }

    fn ite(&self, condition: &u32, then: &u32, otherwise: &u32) -> u32 {
        self.put(self.domain.ite(&self.get(*condition), &self.get(*then), &self.get(*otherwise)))
    }

    fn float(&self, op: Arithmetic, operands: &[u32]) -> u32 {
        let operands: SmallVec<[D::Value; 3]> = operands.iter().map(|&it| self.get(it)).collect();
        self.put(self.domain.float(op, &operands))
    }

    fn is_nan(&self, float: &u32) -> u32 {
        self.put(self.domain.is_nan(&self.get(*float)))
    }

    fn any_nan(&self, float: &u32) -> u32 {
        self.put(self.domain.any_nan(&self.get(*float)))
    }

    fn with_sign(&self, float: &u32, sign: &u32) -> u32 {
        self.put(self.domain.with_sign(&self.get(*float), &self.get(*sign)))
    }

    fn leading_zeros(&self, value: &u32) -> u32 {
        self.put(self.domain.leading_zeros(&self.get(*value)))
    }
}

impl<D: Domain> Backing for Handles<'_, D> {
    fn load(&self, address: u32, bytes: u32, align: u32) -> u32 {
        self.put(self.memory().load(&self.get(address), bytes, align))
    }

    fn store(&self, address: u32, value: u32, align: u32) {
        self.memory().store(&self.get(address), &self.get(value), align);
    }
}
