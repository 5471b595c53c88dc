//! What Unicorn's hooks read and record during a run, and why one stops.

use crate::canary::Canary;
use crate::log::Log;
use crate::model::Model;
use crate::space::{Space, spoil};
use crate::trace::State;
use lockstep_ir::llvm::{DataLayout, FuncId};
use rustc_hash::FxHashSet;
use std::ops::Range;
use unicorn_engine::uc_error;

/// Why the engine stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Control left the object's text for this address.
    Left(u64),
    Trap,
    /// A jump to an address that holds no code.
    BadJump(u64),
    /// Any other exception, by QEMU's number, with the address of the block's last instruction.
    Exception(u32, u64),
    /// A write that far below the stack pointer.
    BelowStack(Access, u64),
    BadAccess(Access),
    /// With the stack pointer.
    MisalignedStack(u64),
    /// A reserved register that is about to be written, and is not as on entry.
    Reserved {
        number: u8,
        expected: u64,
        actual: u64,
    },
    OutOfBudget,
    Failed(uc_error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub size: u64,
    pub writes: bool,
    /// The start and the size of the block that made it.
    pub block: (u64, u64),
}

impl Access {
    /// An access by the routine or stand-in at `callee`.
    pub fn by(callee: u64, address: u64, size: u64, writes: bool) -> Access {
        Access { address, size, writes, block: (callee, 0) }
    }

    pub fn is_misaligned(self) -> bool {
        !self.address.is_multiple_of(self.size)
    }
}

/// What the hooks read and record.
#[derive(Default)]
pub struct Monitor {
    pub space: Space,
    /// The object's code.
    pub text: Range<u64>,
    /// The part of the stack that belongs to the function under test.
    pub own_stack: Range<u64>,
    /// The accesses outside `own_stack` that have not been checked yet.
    pub accesses: Vec<Access>,
    pub instructions: u64,
    /// Counts down with each instruction and each recorded access.
    pub budget: u64,
    /// Empty unless the engine is tracing.
    pub trace: Vec<State>,
    /// Kept for a run that has volatile accesses, atomic operations or fences.
    pub log: Option<Log>,
    /// The functions after which `$gp` holds junk, and where the run's calls to them return.
    pub replaceable: FxHashSet<u64>,
    pub foreign_returns: FxHashSet<u64>,
    pub has_read_below_stack: bool,
    /// Whether Unicorn stored the wrong one of two numbers with different signs.
    pub has_lost_sign: bool,
    /// A bit for each general register that some function of the object must leave alone.
    pub ever_reserved: u32,
    /// Those that this run must, with their values.
    pub reserved: Vec<(u8, u64)>,
    pub canary: Canary,
    /// Whether misaligned accesses to `own_stack` are recorded too.
    pub wants_alignment: bool,
    /// The object's own library routines, and whether the run has entered each.
    pub own_routines: Vec<(u64, FuncId, bool)>,
    /// The words that Unicorn may not see, by their addresses. One that it refuses stands for each.
    pub withheld: Vec<(u64, u32)>,
    big_endian: bool,
    pub stop: Option<Stop>,
    /// Where to go from the trap that every run starts at.
    pub launch: Option<u64>,
    /// The start and the size of the current block.
    pub block: (u64, u64),
    /// The word of data that a trap stands in for, with its address.
    covered: Option<(u64, [u8; 4])>,
    /// The end of the code that Unicorn may hold a translation of.
    pub translated: u64,
}

impl Monitor {
    pub fn new(layout: DataLayout) -> Monitor {
        Monitor { space: Space::new(layout), big_endian: layout.big_endian, ..Monitor::default() }
    }

    /// Whether there was enough.
    pub fn spend(&mut self, amount: u64) -> bool {
        self.budget = self.budget.saturating_sub(amount);
        self.budget > 0
    }

    /// A pointer from the input may stand for a function. Unicorn must find a block there to stop
    /// at, so it is shown `trap` for a moment. Gives whether `address` is such a pointer.
    pub fn cover(&mut self, address: u64, trap: [u8; 4]) -> bool {
        let is_input = self.covered.is_none() && self.space.memory.map.buffers.contains(&address);
        let word = self.space.bytes(address, 4).and_then(|bytes| bytes.first_chunk_mut());
        let Some(word) = word.filter(|_| is_input) else { return false };
        self.covered = Some((address, std::mem::replace(word, trap)));
        true
    }

    pub fn uncover(&mut self) {
        if let Some((address, word)) = self.covered.take() {
            self.space.bytes(address, 4).expect("it was covered").copy_from_slice(&word);
        }
    }

    pub fn withhold(&mut self, is_fatal: fn(u32) -> bool) {
        /// Unallocated on AArch64, and no `udf`.
        const REFUSED: u32 = 0x0001_0000;
        self.withheld.clear();
        for address in self.text.clone().step_by(4) {
            if let Some(word) = self.word(address).filter(|&it| is_fatal(it)) {
                self.withheld.push((address, word));
                let place = self.space.bytes(address, 4).expect("it was read");
                place.copy_from_slice(&REFUSED.to_le_bytes());
            }
        }
    }

    pub fn word(&mut self, address: u64) -> Option<u32> {
        self.space.memory.instruction(address)
    }

    /// A signal handler may write below the stack pointer at any time. So a read there gets junk,
    /// and a write is a fault unless its instruction moves the pointer too.
    pub fn access_below_stack(&mut self, access: Access, sp: u64, model: &Model) -> Option<Stop> {
        let depth = sp - access.address;
        if !access.writes {
            self.has_read_below_stack = true;
            spoil(self.space.change(access.address, access.size.min(depth))?);
            return None;
        }
        let (start, size) = access.block;
        let words = (start..start + size).step_by(4).filter_map(|at| self.word(at));
        let mut pushes = words.filter_map(model.pushes);
        let is_push = pushes.any(|offsets| offsets.contains(&-(depth as i64)));
        (!is_push).then_some(Stop::BelowStack(access, depth))
    }

    pub fn log_access(&mut self, access: Access, value: i64) {
        let Access { address, size, writes, block } = access;
        let Some(log) = &mut self.log else { return };
        let (mut bytes, stored) = (value.to_le_bytes(), size.min(8) as usize);
        if self.big_endian {
            bytes[..stored].reverse();
        }
        log.block = block;
        log.access(&mut self.space, address, size, writes.then_some(&bytes[..stored]));
    }

    pub fn record(&mut self, access: Access) {
        let end = access.address.saturating_add(access.size);
        if access.address < self.own_stack.start
            || end > self.own_stack.end
            || self.wants_alignment && access.is_misaligned()
        {
            // The price keeps the record of an endless loop small.
            self.spend(16);
            self.accesses.push(access);
        }
    }
}
