//! The memory of runs, which undoes a run by what it changed.

use lockstep_ir::interpreter::Random;
use lockstep_ir::llvm::DataLayout;
use lockstep_platform::memory::Memory;
use rustc_hash::FxHashSet;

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
        for start in (first..address.checked_add(size)?).step_by(CHUNK) {
            let is_newest = self.saved.last().is_some_and(|(newest, _)| *newest == start);
            if !is_newest && !self.is_saved.contains(&start) {
                let old = self.bytes(start, CHUNK as u64)?.try_into().expect("it is one chunk");
                self.saved.push((start, old));
                self.is_saved.insert(start);
            }
        }
        self.bytes(address, size)
    }

    pub fn undo(&mut self) {
        while let Some((start, old)) = self.saved.pop() {
            self.bytes(start, CHUNK as u64).expect("it was saved").copy_from_slice(&old);
            self.is_saved.remove(&start);
        }
    }
}

pub fn fill_with_junk(bytes: &mut [u8], random: &mut Random) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill_with(|| random.next_u64().to_le_bytes());
    rest.fill_with(|| random.next_u64() as u8);
}
