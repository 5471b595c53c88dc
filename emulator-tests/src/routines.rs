//! The library routines that a code generator calls by itself. They have their real meanings, and
//! are not part of the sequence of calls.

use crate::Kind;
use crate::call::{MachineCall, Step};
use crate::engine::Access;
use lockstep_ir::llvm::{DataLayout, MemoryOp, Param, Signature, Type};
use lockstep_ir::{Binary, Bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Memory(MemoryOp),
    Compare,
    /// On integers of this width.
    Arithmetic(Binary, u32),
    /// A signed product, with a flag for overflow stored through the third argument.
    CheckedProduct(u32),
}

const ARITHMETIC: [(&str, Binary); 8] = [
    ("div", Binary::SDiv),
    ("udiv", Binary::UDiv),
    ("mod", Binary::SRem),
    ("umod", Binary::URem),
    ("mul", Binary::Mul),
    ("ashl", Binary::Shl),
    ("lshr", Binary::LShr),
    ("ashr", Binary::AShr),
];
const MODES: [(&str, u32); 3] = [("si", 32), ("di", 64), ("ti", 128)];

impl Routine {
    pub fn named(name: &str, layout: DataLayout) -> Option<Routine> {
        let moves = [MemoryOp::Copy, MemoryOp::Move, MemoryOp::Set];
        if let Some(op) = moves.into_iter().find(|op| op.routine() == name) {
            return Some(Routine::Memory(op));
        }
        if matches!(name, "memcmp" | "bcmp") {
            return Some(Routine::Compare);
        }
        let name = name.strip_prefix("__")?;
        let (stem, rest) = name.split_at_checked(name.len().checked_sub(3)?)?;
        let &(mode, width) = MODES.iter().find(|(mode, _)| rest.starts_with(mode))?;
        match (stem, &rest[mode.len()..]) {
            // The library has nothing wider than two registers.
            _ if width > 2 * layout.pointer_width => None,
            ("mulo", "4") => Some(Routine::CheckedProduct(width)),
            (_, "3") => ARITHMETIC
                .iter()
                .find(|(name, _)| *name == stem)
                .map(|&(_, op)| Routine::Arithmetic(op, width)),
            _ => None,
        }
    }

    fn signature(self, layout: DataLayout) -> Signature {
        use Type::{Int, Ptr};
        let size = Int(layout.pointer_width);
        let (result, params) = match self {
            Routine::Memory(MemoryOp::Set) => (Ptr, vec![Ptr, Int(8), size]),
            Routine::Memory(_) => (Ptr, vec![Ptr, Ptr, size]),
            Routine::Compare => (Int(32), vec![Ptr, Ptr, size]),
            Routine::Arithmetic(Binary::Shl | Binary::LShr | Binary::AShr, width) => {
                (Int(width), vec![Int(width), Int(32)])
            }
            Routine::Arithmetic(_, width) => (Int(width), vec![Int(width); 2]),
            Routine::CheckedProduct(width) => (Int(width), vec![Int(width), Int(width), Ptr]),
        };
        Signature {
            returns_twice: false,
            result: result.into(),
            params: params.into_iter().map(Param::from).collect(),
            fixed: None,
        }
    }
}

impl MachineCall<'_> {
    /// Answers a call to the routine at `pc`, and gives where the caller goes on.
    pub fn routine(&mut self, routine: Routine, pc: u64) -> Step<u64> {
        let signature = routine.signature(self.engine.layout);
        let arrival = self.arrive(&signature, pc)?;
        let (a, b, last) = (&arrival.arguments[0], &arrival.arguments[1], arrival.arguments.last());
        let last = last.map_or(0, |bits| bits.word(0));
        let result = match routine {
            Routine::Memory(op) => {
                self.move_memory(op, [a.word(0), b.word(0)], last, pc)?;
                a.clone()
            }
            Routine::Compare => {
                let order = self.read(a.word(0), last, pc)?.cmp(&self.read(b.word(0), last, pc)?);
                Bits::from_i64(32, order as i64)
            }
            Routine::Arithmetic(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem, _)
                if b.is_zero() =>
            {
                let subject = format!("the divisor of {}", self.image.describe_code(pc));
                return Err(Kind::Miscompile.mismatch(subject, "not zero", "0").into());
            }
            Routine::Arithmetic(op, width) => op.apply(a, &b.resize(width)),
            Routine::CheckedProduct(width) => {
                let product = &a.resize_signed(2 * width) * &b.resize_signed(2 * width);
                self.check_access(Access::by(pc, last, 4, true))?;
                self.engine.store(last, &Bits::new(32, (product.sign_bits() <= width).into()));
                product.resize(width)
            }
        };
        self.depart(&arrival, &signature, &[result])
    }

    fn read(&mut self, address: u64, size: u64, pc: u64) -> Step<Vec<u8>> {
        self.check_bulk(Access::by(pc, address, size, false))?;
        Ok(self.engine.space().bytes(address, size).map_or(Vec::new(), |bytes| bytes.to_vec()))
    }

    fn check_bulk(&mut self, access: Access) -> Step<()> {
        self.check_access(access)?;
        if self.engine.monitor().spend(access.size / 8) { Ok(()) } else { Err(self.hang().into()) }
    }

    fn move_memory(&mut self, op: MemoryOp, [to, from]: [u64; 2], size: u64, pc: u64) -> Step<()> {
        self.check_bulk(Access::by(pc, to, size, true))?;
        if op == MemoryOp::Copy && (1..size).contains(&to.abs_diff(from)) {
            let actual = format!("{size} bytes from {from:#x} to {to:#x}");
            return Err(Kind::Miscompile
                .mismatch("the call to memcpy", "no overlap", actual)
                .into());
        }
        let bytes = match op {
            MemoryOp::Set => vec![from as u8; size as usize],
            MemoryOp::Copy | MemoryOp::Move => self.read(from, size, pc)?,
        };
        if let Some(destination) = self.engine.space().change(to, bytes.len() as u64) {
            destination.copy_from_slice(&bytes);
        }
        Ok(())
    }
}
