//! What each stage permits. Which operations are legal is the target's to say, not ours.

use crate::Op;
use crate::llvm::MemoryOp;
use crate::llvm::check::{Checked, require};
use crate::mir::{Function, InstData, Opcode, Stage};

pub(super) fn permits(function: &Function, data: &InstData) -> Checked {
    let stage = function.stage;
    if let Opcode::Target(_) = data.opcode {
        require!(stage >= Stage::Plain, "a target instruction cannot come before selection");
        return Ok(());
    }
    let is_packed = matches!(data.opcode, Opcode::Packed(_));
    require!(
        !is_packed || stage >= Stage::Plain,
        "only an operation on plain bits states its lanes"
    );
    let types = || data.defs.iter().copied().chain(data.uses()).map(|reg| function.ty(reg));
    if stage >= Stage::Legalized {
        if let Some(ty) = types().find(|ty| !function.isa.holds(*ty)) {
            return Err(format!("{ty} cannot remain after legalization"));
        }
        require!(has_legal_widths(function, data), "these widths cannot remain after legalization");
    }
    if stage >= Stage::Plain {
        let is_plain =
            data.flags.is_empty() && !types().any(|ty| ty.is_pointer() || ty.is_vector());
        require!(is_plain, "flags, pointers and vectors cannot remain once selection starts");
    }
    require!(
        stage < Stage::Selected || survives_selection(data.opcode),
        "{} cannot remain after selection",
        data.opcode.name()
    );
    Ok(())
}

fn has_legal_widths(function: &Function, data: &InstData) -> bool {
    let width = |index| function.width(data.reg(index));
    match data.opcode {
        Opcode::Op(Op::PtrToInt | Op::IntToPtr) => width(0) == function.width(data.defs[0]),
        Opcode::Memory(op) => {
            width(2) == function.isa.layout.pointer_width && (op != MemoryOp::Set || width(1) == 32)
        }
        _ => true,
    }
}

fn survives_selection(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Phi | Entry | Call | Routine(_) | Effect(_) | Memory(_) | Trap)
        || matches!(opcode, Jump | JumpTable | Return | Unreachable)
}
