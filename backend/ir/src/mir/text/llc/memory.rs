//! Loads, stores and memory intrinsics.
//!
//! A type that does not fill its bytes is stored with zeros above it, and a load may count on that,
//! as the legalizer's lowering of both does.

use super::values::Importer;
use super::{AccessNote, DescribedAccess, Imported, Promise, owned};
use crate::llvm::{Extension, MemoryOp};
use crate::mir::text::architecture::Architecture;
use crate::mir::text::builder::Lanes;
use crate::mir::text::syntax::{MemoryOperand, number_after};
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{Access, InstData, Opcode, Operand, Reg, Type};
use crate::{Bits, Flags, Op, Predicate};

/// The access of one lane.
struct Part {
    pointer: Operand,
    access: Access,
    note: AccessNote,
}

impl Importer<'_, '_> {
    /// Whether the line was one of these.
    pub fn access(&mut self) -> Read<bool> {
        let name = self.line.opcode;
        if self.architecture() == Architecture::AmdGpu {
            self.check_spaces()?;
        }
        let (is_indexed, kind) = match (name.strip_prefix("G_INDEXED_"), name.strip_prefix("G_")) {
            (Some(kind @ ("LOAD" | "ZEXTLOAD" | "SEXTLOAD" | "STORE")), _) => (true, kind),
            (_, Some(kind)) if kind != "ADRP" => (false, kind),
            _ if matches!(name, "ADRP" | "LOAD_STACK_GUARD") => (false, name),
            _ => return Ok(false),
        };
        match kind {
            "LOAD" => self.load(Op::AnyExt, is_indexed)?,
            "ZEXTLOAD" => self.load(Op::ZExt, is_indexed)?,
            "SEXTLOAD" => self.load(Op::SExt, is_indexed)?,
            "STORE" => self.store(is_indexed)?,
            "MEMCPY" | "MEMCPY_INLINE" => self.intrinsic(MemoryOp::Copy)?,
            "MEMMOVE" => self.intrinsic(MemoryOp::Move)?,
            "MEMSET" | "MEMSET_INLINE" | "BZERO" => self.intrinsic(MemoryOp::Set)?,
            // Harmless: a prefetch changes no value, and never faults.
            "PREFETCH" | "AARCH64_PREFETCH" => {
                self.line.arguments.iter().for_each(|it| _ = it.take());
                self.line.accesses.iter().for_each(|it| _ = it.take());
            }
            "LOAD_STACK_GUARD" => self.stack_guard()?,
            "FRAME_INDEX" | "GLOBAL_VALUE" | "JUMP_TABLE" | "ADRP" | "ADD_LOW" => {
                let address = self.address(kind)?;
                self.define(0, vec![address])?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// AMDGPU's flat, global and constant spaces are one memory with one form of address. The others
    /// are memories of their own.
    fn check_spaces(&self) -> Read<()> {
        let line = self.line;
        let address = match line.opcode {
            "G_LOAD" | "G_ZEXTLOAD" | "G_SEXTLOAD" | "G_STORE" => line.uses().last(),
            "G_FRAME_INDEX" | "G_GLOBAL_VALUE" => line.registers().next(),
            _ if line.accesses.is_empty() => return Ok(()),
            _ => return self.unknown(),
        };
        match address.filter(|it| it.ty.is_some()).map(|it| it.space) {
            Some(space @ (0 | 1 | 4))
                if line.accesses.iter().all(|it| it.peek().space == space) =>
            {
                Ok(())
            }
            Some(0 | 1 | 4) | None => self.lack(Form::Access),
            Some(space) => unmodelled(Gap::AddressSpace(space)),
        }
    }

    /// The address at operand `index`. An indexed access also gives it plus an offset, as a result.
    fn accessed(&mut self, index: usize, written_back: Option<usize>) -> Read<Reg> {
        let base = self.scalar(index)?;
        let Some(result) = written_back else { return Ok(base) };
        let offset = self.scalar(index + 1)?;
        let moved = self.apply(Op::Add, &[base, offset]);
        self.state.out.offsets.insert(moved, Flags::empty());
        self.define(result, vec![moved])?;
        Ok(if self.immediate(index + 2)? == 0 { base } else { moved })
    }

    pub fn all_described(&self) -> Read<Vec<DescribedAccess>> {
        self.line.accesses.iter().map(|it| self.described(it.take())).collect()
    }

    fn described(&self, operand: &MemoryOperand) -> Read<DescribedAccess> {
        // `access` has the first two fields.
        let MemoryOperand {
            volatile: _,
            align: _,
            promises,
            kind: _,
            loads,
            stores,
            atomicity,
            ty,
            pointee,
            offset,
            space,
            base_align,
            metadata,
        } = operand;
        let access @ Access { bytes, align: own, .. } = operand.access();
        let mut promises = Vec::from_iter(promises.iter().map(|it| Promise::plain(it)));
        if *space != 0 && self.function.isa.pointer_width_in(*space) != Some(self.word()) {
            return unmodelled(Gap::AddressSpace(*space));
        }
        // To name a space is to promise that the address lies in it.
        promises.extend((*space != 0).then(|| Promise::plain(&format!("addrspace {space}"))));
        let pointee = match *pointee {
            None => None,
            Some(name) => {
                Some(match (number_after("%stack.", name), number_after("%fixed-stack.", name)) {
                    (Some(number), _) => (format!("%stack.{number}").into(), *offset),
                    (_, Some(number)) => {
                        promises.extend(self.fixed_promises(number, *stores)?);
                        let offset = self.fixed_object(number)?.offset.wrapping_add(*offset);
                        (Imported::STACK_POINTERS[1].into(), offset)
                    }
                    _ => (name.into(), *offset),
                })
            }
        };
        let nodes = metadata.iter().map(|&(name, node)| Promise {
            name: name.into(),
            content: self.state.metadata.content(node),
        });
        let (mut ranges, tags): (Vec<_>, Vec<_>) =
            nodes.partition(|it| &*it.name == MemoryOperand::RANGE);
        promises.extend(tags);
        let widest = match self.architecture() {
            Architecture::Mips | Architecture::RiscV => [own.min(self.word() / 8); 2],
            Architecture::X86 => [16; 2],
            Architecture::AArch64 | Architecture::AmdGpu => [16, own.min(16)],
        };
        let pieces = widest.map(|widest| bytes / widest + (bytes % widest).count_ones());
        Ok(DescribedAccess {
            kind: (*loads, *stores),
            atomicity: owned(atomicity),
            width: ty.map(Type::width),
            access,
            base: base_align.filter(|&it| it > own).map(|it| (*offset, it)),
            range: ranges.pop(),
            note: AccessNote { promises, pointee, pieces, ..AccessNote::default() },
        })
    }

    /// The line's memory operand at `index`, for a plain load or store at `address`.
    fn plain_access(&mut self, index: usize, stores: bool, address: Reg) -> Read<DescribedAccess> {
        let missing =
            || self.invalid(format!("{} needs a memory access after `::`", self.line.opcode));
        let described =
            self.described(self.line.accesses.get(index).ok_or_else(missing)?.take())?;
        let has_stray_range = described.range.is_some() && (stores || self.line.defs.is_empty());
        if described.kind != (!stores, stores) || !described.atomicity.is_empty() || has_stray_range
        {
            return self.lack(Form::Access);
        }
        if let Some((offset, align)) = described.base {
            let base = self.apply_number(Op::Sub, address, offset);
            self.aligned(base, align);
        }
        Ok(described)
    }

    /// For a value of `count` lanes: the width of each in memory, and its access.
    fn parts(&mut self, base: Reg, whole: &DescribedAccess, count: u32) -> Read<(u32, Vec<Part>)> {
        let Some(total) = whole.width else { return unmodelled(Gap::UnknownSize) };
        if count > 1 && !total.is_multiple_of(8 * count) {
            return unmodelled(Gap::PackedLanes);
        }
        let bytes = whole.access.bytes / count;
        let part = |lane: u32| {
            let (mut address, offset) = (base, lane * bytes);
            if lane > 0 {
                address = self.apply_number(Op::Add, base, offset.into());
                self.state.out.offsets.insert(address, Flags::empty());
            }
            let mut note = AccessNote { continues: lane > 0, ..whole.note.clone() };
            note.pointee.iter_mut().for_each(|it| it.1 = it.1.wrapping_add(offset.into()));
            Part { pointer: self.pointer(address), access: whole.access.part(offset, bytes), note }
        };
        Ok((total / count, (0..count).map(part).collect()))
    }

    fn put_access(&mut self, data: InstData, access: Access, mut notes: Vec<AccessNote>) {
        notes[0].varies = self.state.undefined.reaches(&data);
        let inst = self.put(InstData { access: Some(access), ..data });
        self.state.out.accesses.insert(inst, notes);
    }

    fn load(&mut self, extension: Op, is_indexed: bool) -> Read<()> {
        let (ty, base) = (self.result_type(0)?, self.accessed(0, is_indexed.then_some(1))?);
        let described = self.plain_access(0, false, base)?;
        let ((width, parts), mut lanes) = (self.parts(base, &described, ty.lanes())?, Lanes::new());
        if ty.is_vector() && width != ty.lane().width() {
            return unmodelled(Gap::ExtendingVectorLoad);
        }
        for Part { pointer, access, note } in parts {
            let whole = self.fresh(8 * access.bytes);
            let load = InstData::new(Opcode::Load(Extension::None), &[whole], [pointer]);
            self.put_access(load, access, vec![note]);
            let mut padded = self.in_register(Op::AssertZExt, whole, width);
            if let Some(range) = &described.range {
                padded = self.noted(padded, "G_LOAD", &[], std::slice::from_ref(range));
            }
            let value = self.resize(padded, width, Op::ZExt);
            lanes.push(self.resize(value, ty.lane().width(), extension));
        }
        self.define(0, lanes)
    }

    fn store(&mut self, is_indexed: bool) -> Read<()> {
        let (lanes, base) = (self.lanes(0)?, self.accessed(1, is_indexed.then_some(0))?);
        let described = self.plain_access(0, true, base)?;
        let (width, parts) = self.parts(base, &described, lanes.len() as u32)?;
        for (lane, Part { pointer, access, note }) in lanes.into_iter().zip(parts) {
            let value = self.resize(lane, width, Op::AnyExt);
            let padded = self.resize(value, 8 * access.bytes, Op::ZExt);
            let store = InstData::new(Opcode::Store, &[], [padded.into(), pointer]);
            self.put_access(store, access, vec![note]);
        }
        Ok(())
    }

    /// The line's access, as one of so many bytes that must have at least this alignment.
    fn sized_access(&mut self, stores: bool, base: Reg, size: (u32, u32)) -> Read<DescribedAccess> {
        let mut described = self.plain_access(0, stores, base)?;
        let Access { align, volatile, .. } = described.access;
        described.access = Access { bytes: size.0, align: align.max(size.1), volatile };
        Ok(described)
    }

    /// For a selected load. `size` has its bytes, and the alignment that the hardware demands.
    pub fn load_bytes(&mut self, base: Reg, size: (u32, u32)) -> Read<Reg> {
        let DescribedAccess { access, note, range, .. } = self.sized_access(false, base, size)?;
        let (value, pointer) = (self.fresh(8 * access.bytes), self.pointer(base));
        let load = InstData::new(Opcode::Load(Extension::None), &[value], [pointer]);
        self.put_access(load, access, vec![note]);
        Ok(range.map_or(value, |range| self.noted(value, "G_LOAD", &[], &[range])))
    }

    pub fn store_bytes(&mut self, value: Reg, base: Reg, size: (u32, u32)) -> Read<()> {
        let DescribedAccess { access, note, .. } = self.sized_access(true, base, size)?;
        let operands =
            [self.resize(value, 8 * access.bytes, Op::AnyExt).into(), self.pointer(base)];
        self.put_access(InstData::new(Opcode::Store, &[], operands), access, vec![note]);
        Ok(())
    }

    /// One that has a length is undefined behaviour if an address is less aligned than it says. Its
    /// length is its third operand, whatever size its accesses have.
    fn intrinsic(&mut self, op: MemoryOp) -> Read<()> {
        let (operands, last) = match self.line.opcode {
            "G_BZERO" => ([self.scalar(0)?, self.constant(Bits::zero(8)), self.scalar(1)?], 2),
            _ => ([self.scalar(0)?, self.scalar(1)?, self.scalar(2)?], 3),
        };
        let may_call = !self.line.opcode.ends_with("_INLINE");
        let may_be_tail = self.line.arguments.len() > last && self.immediate(last)? != 0;
        let (mut notes, count) = (Vec::new(), if op == MemoryOp::Set { 1 } else { 2 });
        for (index, &address) in
            operands.iter().enumerate().take(self.line.accesses.len().min(count))
        {
            // With no length, an address may be anything.
            let (width, length) = (self.width(address), operands[2]);
            let zero = self.constant(Bits::zero(width));
            let none = self.constant(Bits::zero(self.width(length)));
            let has_some = self.convert(Op::ICmp(Predicate::Ne), 1, &[length, none]);
            let used = self.convert(Op::Select, width, &[has_some, address, zero]);
            let DescribedAccess { access, note, .. } =
                self.plain_access(index, index == 0, address)?;
            if access.volatile {
                return unmodelled(Gap::VolatileIntrinsic);
            }
            if access.align > 1 {
                self.aligned(used, access.align);
            }
            notes.push(note);
        }
        notes.resize_with(count, AccessNote::default);
        notes[0].licences = AccessNote::licensed(may_call, may_be_tail).licences;
        self.bulk(op, operands, notes);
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

    pub fn bulk(&mut self, op: MemoryOp, [to, source, length]: [Reg; 3], notes: Vec<AccessNote>) {
        let source = match op {
            MemoryOp::Set => self.resize(source, 8, Op::ZExt).into(),
            _ => self.pointer(source),
        };
        let operands =
            [self.pointer(to), source, self.resize(length, self.word(), Op::ZExt).into()];
        let access = Access { bytes: 0, align: 1, volatile: false };
        self.put_access(InstData::new(Opcode::Memory(op), &[], operands), access, notes);
    }
}
