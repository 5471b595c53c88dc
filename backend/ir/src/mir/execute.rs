//! The meaning of a MIR instruction, generic or not, in any domain.
//!
//! Phis, `ENTRY`, calls, effects, traps, returns, memory intrinsics and `G_IMPLICIT_DEF` depend on their
//! surroundings, so whoever walks the function gives them their meaning.

use super::handles::Handles;
use super::{Block, Function, InstData, Opcode, Operand, Stage};
use crate::llvm::Extension;
use crate::semantics::{Outcome, Val, evaluate};
use crate::{Bits, Domain, Flags, Op};
use smallvec::SmallVec;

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
        Opcode::Packed(it) => {
            return super::lanes::execute_packed(m, function, (data, it), operands);
        }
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
            let handles = Handles::new(m, Some(m), operands.iter().map(|it| it.bits.clone()));
            handles.run(instr.size(function, data), |cpu| {
                (instr.semantics)(cpu);
                let whole = |(&it, &width)| Val::defined(m, m.resize(&handles.get(it), width));
                done.results.extend(cpu.results.borrow().iter().zip(&widths).map(whole));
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
        | Opcode::Foreign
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
            cases.insert(0, d.not(&d.any_of(&cases)));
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
