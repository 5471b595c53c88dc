//! Addresses, loads, stores and memory intrinsics.
//!
//! A type that does not fill its bytes is stored with zeros above it, and a load may count on that,
//! as the legalizer's lowering of both does.

use super::builder::{Builder, Lanes};
use super::line::Argument;
use super::{Import, Imported, unmodelled};
use crate::llvm::{Extension, MemoryOp};
use crate::mir::{Access, InstData, Opcode, Operand, Reach, Reg, SymbolRef, Type};
use crate::{Bits, Op};
use std::sync::Arc;

/// The bits of an address that `G_ADD_LOW` adds to the result of `ADRP`.
const IN_PAGE: i64 = 0xfff;

impl Builder<'_, '_> {
    /// Whether the line was one of these.
    pub fn access(&mut self) -> Import<bool> {
        let name = self.line.opcode;
        let (is_indexed, kind) = match name.strip_prefix("G_INDEXED_") {
            Some(kind) => (true, kind),
            None => (false, name.strip_prefix("G_").unwrap_or(name)),
        };
        match kind {
            "LOAD" => self.load(Op::AnyExt, is_indexed)?,
            "ZEXTLOAD" => self.load(Op::ZExt, is_indexed)?,
            "SEXTLOAD" => self.load(Op::SExt, is_indexed)?,
            "STORE" => self.store(is_indexed)?,
            "MEMCPY" | "MEMCPY_INLINE" => self.intrinsic(MemoryOp::Copy)?,
            "MEMMOVE" => self.intrinsic(MemoryOp::Move)?,
            "MEMSET" => self.intrinsic(MemoryOp::Set)?,
            "PREFETCH" | "AARCH64_PREFETCH" => {}
            "FRAME_INDEX" | "GLOBAL_VALUE" | "JUMP_TABLE" | "ADRP" | "ADD_LOW" => {
                let address = self.address(kind)?;
                self.define(0, vec![address])?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn address(&mut self, kind: &str) -> Import<Reg> {
        if kind == "ADD_LOW" {
            let (page, address) = (self.scalar(0)?, self.object(1)?);
            if self
                .pages
                .get(&page)
                .is_some_and(|&whole| self.symbol_of(whole) == self.symbol_of(address))
            {
                return Ok(address);
            }
            let low = self.apply_number(Op::And, address, IN_PAGE);
            return Ok(self.apply(Op::Add, &[page, low]));
        }
        let address = self.object(0)?;
        if kind != "ADRP" {
            return Ok(address);
        }
        let page = self.apply_number(Op::And, address, !IN_PAGE);
        self.pages.insert(page, address);
        Ok(page)
    }

    /// The operand that a result of [`Self::object`] was made from.
    fn symbol_of(&self, address: Reg) -> Option<&Operand> {
        let function = &self.out.function;
        let pointer = function[function.try_def(address)?].uses().next()?;
        function[function.try_def(pointer)?].operands.first()
    }

    /// The address that an operand names, as a number.
    pub fn object(&mut self, index: usize) -> Import<Reg> {
        let symbol =
            |name, offset| Operand::Symbol(Arc::new(SymbolRef { name, offset, reach: Reach::Far }));
        let (opcode, operand) = match self.argument(index)? {
            Argument::Global(name, offset) => (Opcode::GlobalValue, symbol(name.clone(), *offset)),
            Argument::JumpTable(number) => {
                (Opcode::GlobalValue, symbol(format!("%jump-table.{number}").into(), 0))
            }
            Argument::Stack(number) => {
                let slot = self.slots.get(number);
                let slot =
                    slot.ok_or_else(|| self.invalid(format!("%stack.{number} is not defined")))?;
                (Opcode::FrameIndex, Operand::Slot(*slot))
            }
            Argument::FixedStack(number) => {
                let missing = || self.invalid(format!("%fixed-stack.{number} is not defined"));
                let offset = *self.listing.fixed.get(number).ok_or_else(missing)?;
                let base = self.input(Imported::STACK_POINTERS[1], self.word());
                return Ok(self.apply_number(Op::Add, base, offset));
            }
            _ => return unmodelled(format!("{} of this kind of object", self.line.opcode)),
        };
        let pointer = self.make(opcode, self.out.function.pointer_type(), [operand]);
        Ok(self.convert(Op::PtrToInt, self.word(), &[pointer]))
    }

    pub fn pointer(&mut self, address: Reg) -> Operand {
        self.make(Op::IntToPtr, self.out.function.pointer_type(), [address.into()]).into()
    }

    /// The address at operand `index`. An indexed access also gives it plus an offset, as a result.
    fn accessed(&mut self, index: usize, written_back: Option<usize>) -> Import<Reg> {
        let base = self.scalar(index)?;
        let Some(result) = written_back else { return Ok(base) };
        let offset = self.scalar(index + 1)?;
        let moved = self.apply(Op::Add, &[base, offset]);
        self.define(result, vec![moved])?;
        Ok(if self.immediate(index + 2)? == 0 { base } else { moved })
    }

    /// For a value of `count` lanes: the width of each in memory, and its address and access.
    fn parts(&mut self, base: Reg, count: u32) -> Import<(u32, Vec<(Operand, Access)>)> {
        let missing =
            || self.invalid(format!("{} needs a memory access after `::`", self.line.opcode));
        let operand = self.line.accesses.first().ok_or_else(missing)?;
        let Some(total) = operand.ty.map(Type::width) else {
            return unmodelled("an access of unknown size");
        };
        if count > 1 && !total.is_multiple_of(8 * count) {
            return unmodelled("a vector in memory whose lanes are not whole bytes");
        }
        let bytes = operand.access.bytes / count;
        let part = |lane: u32| {
            let address = if lane == 0 {
                base
            } else {
                self.apply_number(Op::Add, base, (lane * bytes).into())
            };
            (self.pointer(address), operand.access.part(lane * bytes, bytes))
        };
        Ok((total / count, (0..count).map(part).collect()))
    }

    fn load(&mut self, extension: Op, is_indexed: bool) -> Import<()> {
        let (ty, base) = (self.result_type(0)?, self.accessed(0, is_indexed.then_some(1))?);
        let ((width, parts), mut lanes) = (self.parts(base, ty.lanes())?, Lanes::new());
        if ty.is_vector() && width != ty.lane().width() {
            return unmodelled("an extending load of a vector");
        }
        for (pointer, access) in parts {
            let whole = self.fresh(8 * access.bytes);
            let load = InstData::new(Opcode::Load(Extension::None), &[whole], [pointer]);
            self.put(InstData { access: Some(access), ..load });
            let padded = self.in_register(Op::AssertZExt, whole, width);
            let value = self.resize(padded, width, Op::ZExt);
            lanes.push(self.resize(value, ty.lane().width(), extension));
        }
        self.define(0, lanes)
    }

    fn store(&mut self, is_indexed: bool) -> Import<()> {
        let (lanes, base) = (self.lanes(0)?, self.accessed(1, is_indexed.then_some(0))?);
        let (width, parts) = self.parts(base, lanes.len() as u32)?;
        for (lane, (pointer, access)) in lanes.into_iter().zip(parts) {
            let value = self.resize(lane, width, Op::AnyExt);
            let padded = self.resize(value, 8 * access.bytes, Op::ZExt);
            let store = InstData::new(Opcode::Store, &[], [padded.into(), pointer]);
            self.put(InstData { access: Some(access), ..store });
        }
        Ok(())
    }

    /// One that has a length is undefined behaviour if an address is less aligned than it says.
    fn intrinsic(&mut self, op: MemoryOp) -> Import<()> {
        let operands = [self.scalar(0)?, self.scalar(1)?, self.scalar(2)?];
        let accesses = self.line.accesses.iter().take(if op == MemoryOp::Set { 1 } else { 2 });
        for (&address, operand) in operands.iter().zip(accesses).filter(|it| it.1.access.align > 1)
        {
            // With no length, an address may be anything.
            let (width, length) = (self.width(address), operands[2]);
            let zero = self.constant(Bits::zero(width));
            let used = self.convert(Op::Select, width, &[length, address, zero]);
            self.aligned(used, operand.access.align);
        }
        if self.line.accesses.iter().any(|operand| operand.access.volatile) {
            return unmodelled("a volatile memory intrinsic");
        }
        self.bulk(op, operands);
        Ok(())
    }

    /// `address`, with the hint that it is a multiple of `align`.
    pub fn aligned(&mut self, address: Reg, align: u32) -> Reg {
        let width = self.width(address);
        let zeros = align.trailing_zeros().min(width - 1);
        let turned = self.apply_number(Op::RotR, address, zeros.into());
        let asserted = self.in_register(Op::AssertZExt, turned, width - zeros);
        self.apply_number(Op::RotL, asserted, zeros.into())
    }

    pub fn bulk(&mut self, op: MemoryOp, [to, source, length]: [Reg; 3]) {
        let source = match op {
            MemoryOp::Set => self.resize(source, 8, Op::ZExt).into(),
            _ => self.pointer(source),
        };
        let operands =
            [self.pointer(to), source, self.resize(length, self.word(), Op::ZExt).into()];
        let access = Some(Access { bytes: 0, align: 1, volatile: false });
        self.put(InstData { access, ..InstData::new(Opcode::Memory(op), &[], operands) });
    }
}
