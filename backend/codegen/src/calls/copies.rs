//! `memcpy` and `memset` as loads and stores, for a function in which they may not be calls.
//!
//! MIR does not say which of a function's intrinsics were the inline ones, so all are expanded. A
//! short one is a validated step. A long or a volatile one is a loop, which is only tested.

use crate::editor::{Build, Cursor, Editor};
use crate::intrinsics::as_accesses;
use crate::step_names::RuleId;
use lockstep_ir::llvm::{Extension, MemoryOp};
use lockstep_ir::mir::{Access, Inst, InstData, Opcode, Position, Reg, Type};
use lockstep_ir::{Bits, Op, Predicate};

/// More pieces than this are a loop.
const MOST_UNROLLED: usize = 16;

struct Transfer {
    to: Reg,
    /// An address, or else the byte repeated through a word.
    from: Reg,
    is_copy: bool,
    access: Access,
}

pub(super) fn expand(e: &mut Editor<'_>) {
    let is_wanted =
        |&inst: &Inst| matches!(e[inst].opcode, Opcode::Memory(MemoryOp::Copy | MemoryOp::Set));
    let mut all: Vec<Inst> = e.all_insts().filter(is_wanted).collect();
    all.retain(|&inst| {
        !e.step(RuleId::EXPAND_INLINE, inst, |e| as_accesses(e, inst, MOST_UNROLLED))
    });
    // From the last, so that splitting a block moves each instruction once.
    for inst in all.into_iter().rev() {
        let whole = e[inst].access.expect("a memory intrinsic has an access");
        let mut sizes = [8, 4, 2].into_iter().map(|bytes| whole.part(0, bytes));
        let widest = sizes.find(|&access| e.is_one_access(access));
        let mut at = Cursor { position: Position::Before(inst), function: e.unobserved() };
        write_out(&mut at, inst, widest.unwrap_or(whole.part(0, 1)));
    }
}

fn write_out(at: &mut Cursor<'_>, inst: Inst, access: Access) {
    let (data, word) = (at.function[inst].clone(), at.function.isa.layout.pointer_width);
    let (is_copy, mut from) = (data.opcode == Opcode::Memory(MemoryOp::Copy), data.reg(1));
    if !is_copy {
        let byte = at.resize(from, 8, Extension::Zero);
        let byte = at.resize(byte, word, Extension::Zero);
        from = at.with_bits(Op::Mul, byte, Bits::new(word, u64::MAX / 255));
    }
    let transfer = Transfer { to: data.reg(0), from, is_copy, access };
    let step = u64::from(access.bytes);
    let known = at.function.constant(data.reg(2)).and_then(Bits::to_u64);
    let mut done = 0;
    match known {
        Some(length) => {
            done = length - length % step;
            let [start, end] = [0, done].map(|offset| at.number(word, offset));
            transfer.in_loops(at, inst, &[(access.bytes, start, end)]);
        }
        None => {
            let (start, end) = (at.number(word, 0), at.resize(data.reg(2), word, Extension::Zero));
            let whole = at.with_number(Op::And, end, step.wrapping_neg());
            transfer.in_loops(at, inst, &[(access.bytes, start, whole), (1, whole, end)]);
        }
    }
    while let Some(left @ 1..) = known.map(|length| length - done) {
        let (bytes, offset) = (1 << step.min(left).ilog2(), at.number(word, done));
        transfer.piece(at, offset, access.part(done as u32, bytes));
        done += u64::from(bytes);
    }
    at.remove(inst, &[]);
}

impl Transfer {
    fn piece(&self, at: &mut Cursor<'_>, offset: Reg, access: Access) {
        let value = if self.is_copy {
            let address = at.binary(Op::PtrAdd, self.from, offset);
            at.load(Type::Scalar(8 * access.bytes), Extension::None, address, access)
        } else {
            at.resize(self.from, 8 * access.bytes, Extension::None)
        };
        let address = at.binary(Op::PtrAdd, self.to, offset);
        at.store(value, address, access);
    }

    /// Adds loops after `inst`, each with the bytes of a round and its first and last offsets, and
    /// goes on building after them.
    fn in_loops(&self, at: &mut Cursor<'_>, inst: Inst, loops: &[(u32, Reg, Reg)]) {
        let (mut before, after) = (at.function.block_of(inst), at.split_block(inst));
        for &(bytes, start, end) in loops {
            let [test, round, exit] = [(); 3].map(|()| at.function.new_block());
            at.position = Position::End(before);
            at.put(InstData::new(Opcode::Jump, &[], [test.into()]));

            at.position = Position::End(round);
            let offset = at.new_reg(at.function.ty(start));
            self.piece(at, offset, self.access.part(bytes, bytes));
            let next = at.with_number(Op::Add, offset, bytes.into());
            at.put(InstData::new(Opcode::Jump, &[], [test.into()]));

            at.position = Position::End(test);
            let incoming = [start.into(), before.into(), next.into(), round.into()];
            at.put(InstData::new(Opcode::Phi, &[offset], incoming));
            let is_done = at.compare(1, Predicate::Eq, offset, end);
            at.put(InstData::new(Opcode::Branch, &[], [is_done.into(), exit.into(), round.into()]));
            before = exit;
        }
        at.position = Position::End(before);
        at.position = Position::Before(at.put(InstData::new(Opcode::Jump, &[], [after.into()])));
    }
}
