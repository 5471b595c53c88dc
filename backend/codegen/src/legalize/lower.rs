//! Lowerings that rules cannot spell, mostly of forms that only MIR from a file has. The lowerings
//! of a fixed shape are in `lower.rules`.

use crate::editor::{Build, Editor, Regs};
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, Type};
use lockstep_ir::{Bits, Op};

pub(super) const STEPS: &[Native] = &[Native::new(
    "lower-foreign-form",
    &[Table::Lower],
    "copy bitcast assert_sext assert_zext ptrtoint inttoptr merge unmerge shl lshr ashr rotl rotr ushlsat sshlsat",
    lower,
)];

fn lower(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, source, width, word) =
        (e[inst].op()?, e[inst].reg(0), e.query(inst).width(), e.word());
    let source = if op == Op::Unmerge { e.as_integer(source) } else { source };
    let result = match op {
        Op::Copy | Op::Bitcast | Op::AssertSExt | Op::AssertZExt => source,
        Op::PtrToInt => {
            let address = e.op(op, Type::Scalar(word), &[source]);
            e.resize(address, width, Extension::Zero)
        }
        Op::IntToPtr => {
            let address = e.resize(source, word, Extension::Zero);
            e.op(op, Type::Pointer(word), &[address])
        }
        Op::Merge => {
            let parts: Regs = e[inst].uses().collect();
            let extended: Regs =
                parts.iter().map(|&part| e.resize(part, width, Extension::Zero)).collect();
            extended.into_iter().rev().reduce(|high, low| {
                let raised = e.shift(Op::Shl, high, e.width(source));
                e.binary(Op::Or, raised, low)
            })?
        }
        Op::Unmerge => {
            let count = e[inst].defs.len() as u32;
            let lowered: Regs =
                (0..count).map(|index| e.shift(Op::LShr, source, index * width)).collect();
            let parts: Regs =
                lowered.into_iter().map(|part| e.resize(part, width, Extension::None)).collect();
            return e.finish(inst, &parts);
        }
        _ => {
            let mut amount = e.query(inst).has_other_amount().then(|| e[inst].reg(1))?;
            if matches!(op, Op::RotL | Op::RotR) && e.width(amount) > width {
                amount = e.with_bits(Op::URem, amount, Bits::new(e.width(amount), width.into()));
            }
            let amount = e.extend(amount, width, Extension::Zero);
            e.binary(op, source, amount)
        }
    };
    e.finish_cast(inst, result)
}
