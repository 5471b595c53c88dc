//! Holds the machine code's accesses to the interpreter's, byte by byte.
//!
//! Outside its own stack, code may read only the bytes of objects and the constants that came
//! with it, and may write only bytes that the IR writes. So an access that grows past its object
//! is caught even if it writes back what it read.

use crate::Kind;
use crate::call::{MachineCall, Step};
use crate::monitor::Access;
use lockstep_ir::Bits;

/// No run of the IR writes more at once.
const MAX_WRITE: u64 = 16 << 20;

impl MachineCall<'_> {
    /// Checks the accesses since the last check.
    pub fn check_accesses(&mut self) -> Step<()> {
        let mut accesses = std::mem::take(&mut self.engine.monitor().accesses);
        let checked = accesses.drain(..).try_for_each(|access| self.check_access(access));
        self.engine.monitor().accesses = accesses;
        checked
    }

    pub fn check_access(&mut self, access: Access) -> Step<()> {
        let (start, end) = (access.address, access.address.saturating_add(access.size));
        self.check_alignment(access)?;
        let stack = self.engine.space().memory.map.stack.clone();
        if stack.contains(&start) && end <= stack.end {
            let is_result = self.result_area.start <= start && end <= self.result_area.end;
            if !access.writes || is_result || end <= self.engine.monitor().own_stack.end {
                return Ok(());
            }
            let (place, offset) =
                (self.image.describe_code(access.block.0), start as i64 - self.sp as i64);
            let actual = format!(
                "a write of {} bytes at sp{offset:+} in the code from {place}",
                access.size
            );
            return Err(Kind::Abi.mismatch("the caller's stack", "no change", actual).into());
        }
        if access.writes
            && !self.outcome.calls.is_empty()
            && self.footprint.object_at(start).is_some()
        {
            self.shown.note_write(start..end.min(start + MAX_WRITE));
        }
        let first_object = self.footprint.object_at(start);
        if first_object.as_ref().is_some_and(|object| end <= object.end)
            && (!access.writes || self.footprint.wrote_all(start..end))
        {
            return Ok(());
        }
        let is_exclusive = |word| self.footprint.exclusive_words().contains(&word);
        if !access.writes && first_object.is_none() && self.image.is_constant(start..end)
            || (start & !3..end).step_by(4).all(is_exclusive)
        {
            return Ok(());
        }
        let may_leave_objects = first_object.is_none() || self.image.has_hidden_variables;
        let allowed = |address: u64| match self.footprint.object_at(address) {
            Some(_) => !access.writes || self.footprint.wrote(address),
            None => may_leave_objects && self.image.allows_unnamed(address, access.writes),
        };
        // LLVM widens an aligned load of an odd vector, on purpose. That cannot fault.
        if self.toolchain.is_llc() && !access.writes && self.is_in_vector_of_object(start..end) {
            return Ok(());
        }
        // An instruction that reads part of a word is reported as a read of all of it.
        if (start..end).all(allowed)
            || !access.writes
                && access.size <= 4
                && (start..end).any(allowed)
                && self.reads_part_of_word(access.block)
        {
            return Ok(());
        }
        Err(self.bad_access(access).into())
    }

    /// A load by the routine at `pc`.
    pub fn load(&mut self, address: u64, width: u32, pc: u64) -> Step<Bits> {
        let access = Access::by(pc, address, (width / 8).into(), false);
        self.check_access(access)?;
        self.engine.load(address, width).ok_or_else(|| self.bad_access(access).into())
    }

    /// A store by the routine or stand-in at `pc`.
    pub fn store(&mut self, address: u64, value: &Bits, pc: u64) -> Step<()> {
        let access = Access::by(pc, address, value.width().div_ceil(8).into(), true);
        self.check_access(access)?;
        self.engine.store(address, value).ok_or_else(|| self.bad_access(access).into())
    }

    /// Where the processor would not, holds the code of a function with `strict-align` to it.
    fn check_alignment(&mut self, access: Access) -> Step<()> {
        let (block, size) = access.block;
        if !self.engine.monitor().wants_alignment || size == 0 || !access.is_misaligned() {
            return Ok(());
        }
        let function =
            self.image.function_at(block).and_then(|it| self.module.function_named(&it.1));
        let is_strict =
            function.is_some_and(|id| self.toolchain.is_strict(&self.module.functions[id]));
        // `ld1` and its kin need only each lane to be aligned, and QEMU joins the lanes.
        let mut words =
            (block..block + size).step_by(4).filter_map(|at| self.engine.monitor().word(at));
        if !is_strict || words.any(|word| word & 0xbf00_0000 == 0x0c00_0000) {
            return Ok(());
        }
        let expected = "an aligned one, for `strict-align`".into();
        Err(crate::Mismatch { expected, ..self.bad_access(access) }.into())
    }

    /// Whether the bytes lie in an aligned vector that has some of an object before their end.
    fn is_in_vector_of_object(&self, bytes: std::ops::Range<u64>) -> bool {
        const VECTOR_BYTES: u64 = 16;
        let first = bytes.start - bytes.start % VECTOR_BYTES;
        bytes.end - first <= VECTOR_BYTES
            && (first..bytes.end).any(|it| self.footprint.object_at(it).is_some())
    }

    fn reads_part_of_word(&mut self, (start, size): (u64, u64)) -> bool {
        let is_partial = self.engine.model.reads_part_of_word;
        let mut words =
            (start..start + size).step_by(4).filter_map(|at| self.engine.monitor().word(at));
        words.any(is_partial)
    }

    pub fn bad_access(&self, access: Access) -> crate::Mismatch {
        let (verb, expected) = match access.writes {
            true => ("write", "only bytes that the IR writes"),
            false => ("read", "only bytes inside an object"),
        };
        let subject =
            format!("a {verb} in the code from {}", self.image.describe_code(access.block.0));
        let actual =
            format!("{} bytes at {}", access.size, self.footprint.describe(access.address));
        Kind::Miscompile.mismatch(subject, expected, actual)
    }
}
