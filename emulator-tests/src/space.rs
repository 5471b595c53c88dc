//! The memory of runs, which undoes a run by what it changed.

use lockstep_ir::interpreter::Random;
use lockstep_ir::llvm::DataLayout;
use lockstep_platform::memory::Memory;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The unit in which a run's changes are undone.
const CHUNK: usize = 256;
/// How much of the top of the stack holds junk. The rest starts as zeros.
const STACK_JUNK: u64 = 256 << 10;

#[derive(Default)]
pub struct Space {
    /// Unicorn uses it in place.
    pub memory: Memory,
    /// The chunks that the run has changed, as they were before.
    saved: Vec<(u64, [u8; CHUNK])>,
    is_saved: FxHashSet<u64>,
    /// The chunks of the stack that were changed since they were last released, and the lowest such
    /// byte. So releasing a large frame costs only as much as was written to it.
    live_stack: BTreeSet<u64>,
    lowest_live: Option<u64>,
}

impl Space {
    pub fn new(layout: DataLayout) -> Space {
        let mut memory = Memory::new(layout);
        let top = memory.bytes(memory.map.stack.end - STACK_JUNK, STACK_JUNK);
        fill_with_junk(top.expect("it is mapped"), &mut Random::new(0));
        Space { memory, ..Space::default() }
    }

    /// `None` if they are not mapped. A change made through this is not undone.
    #[inline]
    pub fn bytes(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        self.memory.bytes(address, size)
    }

    /// Bytes to change until [`Space::undo`].
    pub fn change(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let first = address - address % CHUNK as u64;
        let is_stack = self.memory.map.stack.contains(&address);
        if is_stack {
            self.lowest_live = Some(self.lowest_live.map_or(address, |it| it.min(address)));
        }
        for start in (first..address.checked_add(size)?).step_by(CHUNK) {
            let is_newest = self.saved.last().is_some_and(|(newest, _)| *newest == start);
            if !is_newest && !self.is_saved.contains(&start) {
                let old = self.bytes(start, CHUNK as u64)?.try_into().expect("it is one chunk");
                self.saved.push((start, old));
                self.is_saved.insert(start);
            }
            if is_stack {
                self.live_stack.insert(start);
            }
        }
        self.bytes(address, size)
    }

    /// Spoils all that the run has written below `sp`, as a signal handler may.
    #[inline]
    pub fn release_stack(&mut self, sp: u64) {
        let Some(lowest) = self.lowest_live.filter(|&it| it < sp) else { return };
        self.lowest_live = Some(sp);
        while let Some(&chunk) = self.live_stack.first().filter(|&&it| it < sp) {
            let (start, end) = (chunk.max(lowest), sp.min(chunk + CHUNK as u64));
            self.bytes(start, end.saturating_sub(start)).into_iter().for_each(spoil);
            if end == sp {
                break;
            }
            self.live_stack.pop_first();
        }
    }

    pub fn undo(&mut self) {
        self.live_stack.clear();
        self.lowest_live = None;
        while let Some((start, old)) = self.saved.pop() {
            self.bytes(start, CHUNK as u64).expect("it was saved").copy_from_slice(&old);
            self.is_saved.remove(&start);
        }
    }
}

/// Changes each byte. Only 256 rounds of this give one back.
pub fn spoil(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = byte.wrapping_mul(5).wrapping_add(0x5b));
}

pub fn fill_with_junk(bytes: &mut [u8], random: &mut Random) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill_with(|| random.next_u64().to_le_bytes());
    rest.fill_with(|| random.next_u64() as u8);
}
