//! Widening: does an operation at a register's width, or a whole number of them, and truncates.
//! Flags are dropped, since they spoke of the narrow operation.

use super::artifacts::extension_of;
use crate::editor::{Build, Editor, Regs};
use crate::legality::{BOOLEAN, booleans, round_up};
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand, Position, Reg, Type};
use lockstep_ir::{Bits, Flags, Op, Predicate, Shape};

const WIDEN: &[Table] = &[Table::Widen];

pub(super) const STEPS: &[Native] = &[
    Native::new(
        "widen-boolean",
        &[Table::WidenBoolean],
        "icmp fcmp select brcond uaddo saddo usubo ssubo umulo smulo uadde sadde usube ssube",
        boolean,
    ),
    Native::new("widen-arithmetic", WIDEN, "add sub mul and or xor freeze", |e, inst| {
        simple(e, inst, Extension::None)
    }),
    Native::new("widen-unsigned", WIDEN, "udiv urem umin umax usubsat ctpop", |e, inst| {
        simple(e, inst, Extension::Zero)
    }),
    Native::new("widen-signed", WIDEN, "sdiv srem smin smax abs", |e, inst| {
        simple(e, inst, Extension::Sign)
    }),
    Native::new("widen-shl", WIDEN, "shl", |e, inst| simple(e, inst, Extension::None)),
    Native::new("widen-lshr", WIDEN, "lshr", |e, inst| simple(e, inst, Extension::Zero)),
    Native::new("widen-ashr", WIDEN, "ashr", |e, inst| simple(e, inst, Extension::Sign)),
    Native::new("widen-select", WIDEN, "select", |e, inst| simple(e, inst, Extension::None)),
    Native::new("widen-in-register", WIDEN, "sext_inreg zext_inreg", |e, inst| {
        simple(e, inst, Extension::None)
    }),
    Native::new("widen-icmp", WIDEN, "icmp", compare),
    Native::new("widen-ctlz", WIDEN, "ctlz ctlz_nonzero", leading_zeros),
    Native::new("widen-cttz", WIDEN, "cttz cttz_nonzero", trailing_zeros),
    Native::new("widen-reversal", WIDEN, "bswap bitreverse", reversal),
    Native::new(
        "widen-overflow",
        WIDEN,
        "uaddo saddo usubo ssubo umulo smulo uadde sadde usube ssube",
        overflow,
    ),
    Native::new("widen-extension", WIDEN, "zext sext anyext", extension),
    Native::new("widen-phi", WIDEN, "phi", phi),
];

fn boolean(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let mut data = e[inst].clone();
    let (result, operand) = booleans(data.opcode);
    if let Some(index) = operand {
        let (condition, width) = (data.reg(index), e.width(data.reg(index)));
        data.operands[index] = Operand::Reg(if width <= BOOLEAN {
            e.extend(condition, BOOLEAN, Extension::Zero)
        } else {
            e.compare_with(BOOLEAN, Predicate::Ne, condition, Bits::zero(width))
        });
    }
    for (index, reg) in data.defs.iter_mut().enumerate() {
        *reg = e.new_reg(if result == Some(index) { Type::Scalar(BOOLEAN) } else { e.ty(*reg) });
    }
    let new = e.insert(data);
    if let Some(branch) = only_branch(e, inst) {
        let operands =
            [e[new].defs[0].into(), e[branch].operands[1].clone(), e[branch].operands[2].clone()];
        e.position = Position::Before(branch);
        e.insert(InstData::new(Opcode::Branch, &[], operands));
        e.erase(branch);
        return e.finish(inst, &[]);
    }
    let mut results = Regs::new();
    for index in 0..e[inst].defs.len() {
        results.push(e.resize(e[new].defs[index], e.width(e[inst].defs[index]), Extension::Zero));
    }
    e.finish(inst, &results)
}

/// The branch that alone uses a compare, in its block. Most compares have one, and widening the two
/// together saves a step and an artifact.
fn only_branch(e: &Editor<'_>, inst: Inst) -> Option<Inst> {
    let Some(Op::ICmp(_)) = e[inst].op() else { return None };
    let [site] = e.uses(e[inst].defs[0]) else { return None };
    let is_branch = matches!(e[site.inst].opcode, Opcode::Branch);
    (is_branch && e.block_of(site.inst) == e.block_of(inst)).then_some(site.inst)
}

/// For an operation whose narrow result is the low bits of its wide one.
fn simple(e: &mut Editor<'_>, inst: Inst, extension: Extension) -> Option<()> {
    let mut data = e[inst].clone();
    let (op, width) = (data.op()?, e.rounded(data.defs[0]));
    for (index, operand) in data.operands.iter_mut().enumerate() {
        *operand = match (&*operand, op.shape(), index) {
            (Operand::Imm(count), ..) => count.resize(width).into(),
            (_, Shape::Select, 0) => continue,
            (_, Shape::Shift, 1) => e.extend(operand.as_reg()?, width, Extension::Zero).into(),
            // A mask with zeros above is an immediate more often, and says more about the result.
            (&Operand::Reg(reg), ..)
                if matches!(op, Op::And | Op::Or) && e.constant(reg).is_some() =>
            {
                e.extend(reg, width, Extension::Zero).into()
            }
            _ => e.extend(operand.as_reg()?, width, extension).into(),
        };
    }
    let wide = e.build(op, Type::Scalar(width), data.operands);
    e.finish_truncated(inst, wide)
}

fn widened_operand(e: &mut Editor<'_>, inst: Inst, index: usize, extension: Extension) -> Reg {
    let reg = e[inst].reg(index);
    e.extend(reg, e.rounded(reg), extension)
}

fn compare(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let Some(Op::ICmp(predicate)) = e[inst].op() else { return None };
    let extension = if predicate.is_signed() { Extension::Sign } else { Extension::Zero };
    let operands =
        [0, 1].map(|index| widened_operand(e, inst, index, extension).into()).into_iter().collect();
    e.rebuild(inst, InstData { operands, flags: Flags::empty(), ..e[inst].clone() })
}

fn leading_zeros(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let wide = widened_operand(e, inst, 0, Extension::Zero);
    let count = e.unary(e[inst].op()?, wide);
    let count = e.with_number(Op::Sub, count, (e.width(wide) - e.query(inst).width()).into());
    e.finish_truncated(inst, count)
}

fn trailing_zeros(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let mut wide = widened_operand(e, inst, 0, Extension::None);
    if e[inst].op() == Some(Op::Cttz) {
        wide = e.with_bits(Op::Or, wide, Bits::power_of_two(e.width(wide), e.query(inst).width()));
    }
    let count = e.unary(Op::CttzNonZero, wide);
    e.finish_truncated(inst, count)
}

fn reversal(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let wide = widened_operand(e, inst, 0, Extension::None);
    let reversed = e.unary(e[inst].op()?, wide);
    let result = e.shift(Op::LShr, reversed, e.width(wide) - e.query(inst).width());
    e.finish_truncated(inst, result)
}

/// It overflowed if the wide result is not the extension of the narrow one.
fn overflow(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, narrow) = (e[inst].op()?, e.query(inst).width());
    let signed = matches!(op, Op::SAddO | Op::SSubO | Op::SMulO | Op::SAddE | Op::SSubE);
    let (extension, in_register) =
        if signed { (Extension::Sign, Op::SExtInReg) } else { (Extension::Zero, Op::ZExtInReg) };
    let [a, b] = [0, 1].map(|index| widened_operand(e, inst, index, extension));
    let plain = match op {
        Op::UAddO | Op::SAddO | Op::UAddE | Op::SAddE => Op::Add,
        Op::UMulO | Op::SMulO => Op::Mul,
        _ => Op::Sub,
    };
    let (mut wide, mut wide_overflow) = (e.binary(plain, a, b), None);
    if plain == Op::Mul && e.width(a) < 2 * narrow {
        let [product, overflowed] = e.overflowing(op, BOOLEAN, &[a, b]);
        (wide, wide_overflow) = (product, Some(overflowed));
    }
    if op.shape() == Shape::Carry {
        let carry = e.compare_with(BOOLEAN, Predicate::Ne, e[inst].reg(2), Bits::zero(BOOLEAN));
        let carry = e.resize(carry, e.width(a), Extension::Zero);
        wide = e.binary(plain, wide, carry);
    }
    let extended = e.in_register(in_register, wide, narrow);
    let differs = e.compare(BOOLEAN, Predicate::Ne, wide, extended);
    let overflowed = wide_overflow.map_or(differs, |other| e.binary(Op::Or, differs, other));
    let result = e.resize(wide, narrow, Extension::None);
    e.finish(inst, &[result, overflowed])
}

/// Only an odd result can be widened. An odd operand becomes a truncation in time, and combines.
fn extension(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let width = e.query(inst).width();
    let rounded = Some(round_up(e.isa, width)).filter(|&rounded| rounded != width)?;
    let wide = e.resize(e[inst].reg(0), rounded, extension_of(e[inst].op()));
    e.finish_truncated(inst, wide)
}

fn phi(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let width = e.rounded(e[inst].defs[0]);
    let wide = e.split_phi(inst, |e, value| {
        // Bytes and halfwords are mostly loaded and compared without sign.
        let extension = if e.constant(value).is_some() { Extension::Zero } else { Extension::None };
        Regs::from_slice(&[e.extend(value, width, extension)])
    });
    e.finish_truncated(inst, wide[0])
}
