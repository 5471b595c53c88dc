//! Narrowing: does an operation on a whole number of words, one word at a time. Parts are listed
//! from the least significant.

use super::artifacts::extension_of;
use crate::editor::{Build, Editor, Regs};
use crate::legality::BOOLEAN;
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, Reg};
use lockstep_ir::{Bits, Op, Predicate};

pub(super) const NARROW: &[Table] = &[Table::Narrow];

pub(super) const STEPS: &[Native] = &[
    Native::new("narrow-bitwise", NARROW, "and or xor", bitwise),
    Native::new("narrow-select", NARROW, "select", select),
    Native::new("narrow-unary", NARROW, "freeze bswap bitreverse", unary),
    Native::new("narrow-add", NARROW, "add uaddo saddo uadde sadde", |e, inst| {
        carry_chain(e, inst, [Op::UAddO, Op::UAddE, Op::SAddE])
    }),
    Native::new("narrow-sub", NARROW, "sub usubo ssubo usube ssube", |e, inst| {
        carry_chain(e, inst, [Op::USubO, Op::USubE, Op::SSubE])
    }),
    Native::new("narrow-mul", NARROW, "mul", multiply),
    Native::new("narrow-icmp", NARROW, "icmp", compare),
    Native::new("narrow-zero-count", NARROW, "ctlz ctlz_nonzero cttz cttz_nonzero", zero_count),
    Native::new("narrow-ctpop", NARROW, "ctpop", population),
    Native::new("narrow-in-register", NARROW, "sext_inreg zext_inreg", in_register),
    Native::new("narrow-extension", NARROW, "zext sext anyext", extension),
    Native::new("narrow-trunc", NARROW, "trunc", truncation),
    Native::new("narrow-phi", NARROW, "phi", phi),
];

fn parts_of(e: &mut Editor<'_>, inst: Inst, operand: usize) -> Regs {
    e.split(e[inst].reg(operand))
}

fn bitwise(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, a, b) = (e[inst].op()?, parts_of(e, inst, 0), parts_of(e, inst, 1));
    let parts: Regs = a.into_iter().zip(b).map(|(a, b)| e.binary(op, a, b)).collect();
    e.finish_merged(inst, &parts)
}

fn select(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (condition, a, b) = (e[inst].reg(0), parts_of(e, inst, 1), parts_of(e, inst, 2));
    let parts: Regs = a.into_iter().zip(b).map(|(a, b)| e.select(condition, a, b)).collect();
    e.finish_merged(inst, &parts)
}

fn unary(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let op = e[inst].op()?;
    let mut parts: Regs = parts_of(e, inst, 0).into_iter().map(|part| e.unary(op, part)).collect();
    if op != Op::Freeze {
        parts.reverse();
    }
    e.finish_merged(inst, &parts)
}

fn carry_chain(e: &mut Editor<'_>, inst: Inst, [first, next, signed_last]: [Op; 3]) -> Option<()> {
    let signed = matches!(e[inst].op()?, Op::SAddO | Op::SSubO | Op::SAddE | Op::SSubE);
    let (a, b) = (parts_of(e, inst, 0), parts_of(e, inst, 1));
    let mut carry = e[inst].uses().nth(2);
    let mut parts = Regs::new();
    for (&a_part, &b_part) in a.iter().zip(&b) {
        let op = if signed && parts.len() + 1 == a.len() { signed_last } else { next };
        let [part, carry_out] = match carry {
            None => e.overflowing(first, BOOLEAN, &[a_part, b_part]),
            Some(carry) => e.overflowing(op, BOOLEAN, &[a_part, b_part, carry]),
        };
        parts.push(part);
        carry = Some(carry_out);
    }
    let results = [e.merge(&parts), carry?];
    e.finish(inst, &results[..e[inst].defs.len()])
}

/// Long multiplication, a row at a time. The low and the high halves of a row's products each line
/// up as one number, which a carry chain adds to the total.
fn multiply(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    if let Some(product) = signed_word_product(e, inst) {
        return e.finish_extended(inst, product, Extension::Sign);
    }
    let (a, b) = (parts_of(e, inst, 0), parts_of(e, inst, 1));
    let significant = |e: &Editor<'_>, parts: &[Reg]| {
        parts
            .iter()
            .rposition(|&part| !e.constant(part).is_some_and(Bits::is_zero))
            .map_or(1, |top| top + 1)
    };
    let (count, a_count, b_count) = (a.len(), significant(e, &a), significant(e, &b));
    let mut total = Regs::new();
    for (row, &factor) in b[..b_count].iter().enumerate() {
        for (op, start) in [(Op::Mul, row), (Op::UMulH, row + 1)] {
            let addend: Regs = a[..a_count.min(count - start)]
                .iter()
                .map(|&part| e.binary(op, part, factor))
                .collect();
            accumulate(e, &mut total, start, &addend, count.min(row + a_count + 1));
        }
    }
    e.finish_extended(inst, total, Extension::Zero)
}

/// Adds `addend` to `total` from part `start` up. The sum is known to have `limit` parts at most.
fn accumulate(e: &mut Editor<'_>, total: &mut Regs, start: usize, addend: &[Reg], limit: usize) {
    let mut carry = None;
    for index in start..limit {
        let (old, new) = (total.get(index).copied(), addend.get(index - start).copied());
        let sum = match (old, new, carry) {
            (None, None, None) => return,
            (Some(only), None, None) | (None, Some(only), None) => only,
            _ => {
                let [x, y] = [old, new].map(|part| part.unwrap_or_else(|| e.number(e.word(), 0)));
                let [sum, carry_out] = match carry {
                    None => e.overflowing(Op::UAddO, BOOLEAN, &[x, y]),
                    Some(carry) => e.overflowing(Op::UAddE, BOOLEAN, &[x, y, carry]),
                };
                carry = Some(carry_out);
                sum
            }
        };
        if index < total.len() { total[index] = sum } else { total.push(sum) }
    }
}

/// The product of two words that were extended with their signs, if that is what `inst` computes.
fn signed_word_product(e: &mut Editor<'_>, inst: Inst) -> Option<Regs> {
    let word = e.word();
    let [a, b] = [0, 1].map(|index| {
        let reg = e[inst].reg(index);
        if e.constant(reg).is_some_and(|bits| bits.width() - bits.sign_bits() < word) {
            return Some(e.split(reg)[0]);
        }
        let parts = (e[e.def(reg)].op() == Some(Op::Merge)).then(|| e.split(reg))?;
        let [source, amount] = e.operands_of(parts[1], Op::AShr)?;
        let is_sign = source == parts[0] && e.constant(amount)?.to_u64() == Some((word - 1).into());
        (is_sign && parts[1..].iter().all(|&part| part == parts[1])).then_some(source)
    });
    Some(
        [Op::Mul, Op::SMulH]
            .into_iter()
            .zip([(a?, b?); 2])
            .map(|(op, (a, b))| e.binary(op, a, b))
            .collect(),
    )
}

fn compare(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let Some(Op::ICmp(predicate)) = e[inst].op() else { return None };
    let (a, b) = (parts_of(e, inst, 0), parts_of(e, inst, 1));
    let result = if predicate.is_equality() {
        let differences: Regs =
            a.into_iter().zip(b).map(|(a, b)| e.binary(Op::Xor, a, b)).collect();
        let any = differences.into_iter().reduce(|any, next| e.binary(Op::Or, any, next))?;
        e.compare_with(BOOLEAN, predicate, any, Bits::zero(e.word()))
    } else {
        // The highest parts that differ decide, and only the top one has a sign.
        let lowest = e.compare(BOOLEAN, predicate.unsigned(), a[0], b[0]);
        (1..a.len()).fold(lowest, |below, index| {
            let here = e.compare(
                BOOLEAN,
                if index + 1 == a.len() { predicate } else { predicate.unsigned() },
                a[index],
                b[index],
            );
            let equal = e.compare(BOOLEAN, Predicate::Eq, a[index], b[index]);
            e.select(equal, below, here)
        })
    };
    e.finish(inst, &[result])
}

fn zero_count(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, word) = (e[inst].op()?, e.word());
    let mut parts = parts_of(e, inst, 0);
    let leading = matches!(op, Op::Ctlz | Op::CtlzNonZero);
    if leading {
        parts.reverse();
    }
    // From the part that is looked at last to the one that is looked at first.
    let mut result = None;
    for (index, &part) in parts.iter().enumerate().rev() {
        let count = e.unary(if leading { Op::Ctlz } else { Op::Cttz }, part);
        let count = if index == 0 {
            count
        } else {
            e.with_number(Op::Add, count, u64::from(word) * index as u64)
        };
        result = Some(result.map_or(count, |further| {
            let is_zero = e.compare_with(BOOLEAN, Predicate::Eq, part, Bits::zero(word));
            e.select(is_zero, further, count)
        }));
    }
    e.finish_extended(inst, Regs::from_slice(&[result?]), Extension::Zero)
}

fn population(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let counts: Regs =
        parts_of(e, inst, 0).into_iter().map(|part| e.unary(Op::Ctpop, part)).collect();
    let total = counts.into_iter().reduce(|total, count| e.binary(Op::Add, total, count))?;
    e.finish_extended(inst, Regs::from_slice(&[total]), Extension::Zero)
}

fn in_register(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, count, word) = (e[inst].op()?, e[inst].imm(1).saturating_u32(), e.word());
    let mut parts = parts_of(e, inst, 0);
    let top = (count - 1) / word;
    parts.truncate(top as usize + 1);
    parts[top as usize] = e.in_register(op, parts[top as usize], count - top * word);
    e.finish_extended(inst, parts, extension_of(Some(op)))
}

fn extension(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (source, extension) = (e[inst].reg(0), extension_of(e[inst].op()));
    let source = e.resize(source, e.width(source).max(e.word()), extension);
    let parts = e.split(source);
    e.finish_extended(inst, parts, extension)
}

fn truncation(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let needed = e.query(inst).width().div_ceil(e.word()) as usize;
    let parts = parts_of(e, inst, 0);
    let low = e.merge(&parts[..needed]);
    e.finish_truncated(inst, low)
}

fn phi(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let parts = e.split_phi(inst, Editor::split);
    e.finish_merged(inst, &parts)
}
