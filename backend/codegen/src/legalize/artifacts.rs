//! The artifact combines that have any number of parts. The others are in `artifacts.rules`.

use super::parts::extend_bits;
use crate::editor::{Build, Editor, Regs};
use crate::rules::{Native, Table};
use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::Inst;

const ARTIFACT: &[Table] = &[Table::Artifact];

pub(super) const STEPS: &[Native] = &[
    Native::new("resize-constant", ARTIFACT, "zext sext anyext trunc", resize_constant),
    Native::new("bitcast-constant", ARTIFACT, "bitcast", bitcast_constant),
    Native::new("unmerge-constant", ARTIFACT, "unmerge", unmerge_constant),
    Native::new("unmerge-merge", ARTIFACT, "unmerge", unmerge_merge),
    Native::new("trunc-merge", ARTIFACT, "trunc", trunc_merge),
];

/// How an artifact extends; a truncation does not care.
pub(super) fn extension_of(op: Option<Op>) -> Extension {
    match op {
        Some(Op::ZExt | Op::ZExtInReg) => Extension::Zero,
        Some(Op::SExt | Op::SExtInReg) => Extension::Sign,
        _ => Extension::None,
    }
}

fn resize_constant(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = &e[inst];
    let resized = e.bits(extend_bits(
        e.constant(data.reg(0))?,
        e.width(data.defs[0]),
        extension_of(data.op()),
    ));
    e.finish(inst, &[resized])
}

fn bitcast_constant(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let same = e.typed_bits(e.ty(e[inst].defs[0]), e.constant(e[inst].reg(0))?.clone());
    e.finish(inst, &[same])
}

fn unmerge_constant(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (bits, width) = (e.constant(e[inst].reg(0))?.clone(), e.width(e[inst].defs[0]));
    let parts: Regs =
        (0..bits.width() / width).map(|index| e.bits(bits.extract(index * width, width))).collect();
    e.finish(inst, &parts)
}

fn merged_parts(e: &mut Editor<'_>, inst: Inst) -> Option<Regs> {
    let source = e.look(e[inst].reg(0));
    (source.op() == Some(Op::Merge)).then(|| source.uses().collect())
}

fn unmerge_merge(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let parts = merged_parts(e, inst).filter(|parts| parts.len() == e[inst].defs.len())?;
    e.finish(inst, &parts)
}

fn trunc_merge(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let parts = merged_parts(e, inst)?;
    let needed = e.width(e[inst].defs[0]).div_ceil(e.width(parts[0])) as usize;
    let low = (needed < parts.len()).then(|| e.merge(&parts[..needed]))?;
    e.finish_truncated(inst, low)
}
