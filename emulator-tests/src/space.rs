//! The emulated address space: host memory that Unicorn uses in place.
//!
//! The host gives pages only as they are touched, and both a run and a load are undone by what
//! they changed, so nothing here costs in proportion to the size of a region.

use lockstep_ir::interpreter::{Random, buffer_area};
use lockstep_ir::llvm::DataLayout;
use rustc_hash::FxHashSet;
use std::ops::Range;

const MIB: u64 = 1 << 20;
pub const PAGE: u64 = 4096;
/// The unit in which a run's changes are undone.
const CHUNK: usize = 256;
/// How much of the top of the stack holds junk. The rest starts as zeros.
const STACK_JUNK: u64 = 256 << 10;

/// Where everything lies.
#[derive(Clone, Default)]
pub struct Map {
    /// The stubs follow at once.
    pub text: Range<u64>,
    /// Addresses for the functions that the object does not define.
    pub stubs: Range<u64>,
    /// The global offset table. The data follows at once.
    pub table: Range<u64>,
    pub data: Range<u64>,
    pub buffers: Range<u64>,
    pub stack: Range<u64>,
}

impl Map {
    fn new(layout: DataLayout) -> Map {
        let buffers = buffer_area(layout);
        let base = buffers.start & !u64::from(u32::MAX);
        let at = |start: u64, end: u64| base + start * MIB..base + end * MIB;
        Map {
            text: at(256, 319),
            stubs: at(319, 320),
            table: at(511, 513),
            data: at(513, 640),
            buffers,
            stack: at(1536, 1600),
        }
    }

    /// Thread-local variables lie among the others, a little above this.
    pub fn thread_pointer(&self) -> u64 {
        self.data.start - PAGE
    }

    /// What the offsets of MIPS's dynamic models are from: 0x8000 into the variables, as the thread
    /// pointer is 0x7000.
    pub fn dynamic_thread_base(&self) -> u64 {
        self.thread_pointer() + 0x1000
    }

    /// The first stub, which the function under test returns to. Like every stub, it holds a trap.
    pub fn return_address(&self) -> u64 {
        self.stubs.start
    }
}

#[derive(Default)]
pub struct Region {
    pub addresses: Range<u64>,
    pub executable: bool,
    /// The guest's bytes start at `skip`, which aligns them.
    host: Vec<u8>,
    skip: usize,
}

impl Region {
    fn new(addresses: Range<u64>, executable: bool) -> Region {
        let host = vec![0; (addresses.end - addresses.start) as usize + PAGE as usize];
        let skip = host.as_ptr().addr().wrapping_neg() % PAGE as usize;
        Region { addresses, executable, host, skip }
    }

    /// Stays valid as long as the region, which never grows.
    pub fn host_pointer(&mut self) -> *mut u8 {
        self.host.as_mut_ptr().wrapping_add(self.skip)
    }
}

#[derive(Default)]
pub struct Space {
    pub map: Map,
    pub regions: [Region; 4],
    /// What the loader has written.
    installed: Vec<Range<u64>>,
    /// The chunks that the run has changed, as they were before.
    saved: Vec<(u64, [u8; CHUNK])>,
    is_saved: FxHashSet<u64>,
}

impl Space {
    pub fn new(layout: DataLayout) -> Space {
        let map = Map::new(layout);
        let regions = [
            Region::new(map.stack.clone(), false),
            Region::new(map.buffers.clone(), false),
            Region::new(map.table.start..map.data.end, false),
            Region::new(map.text.start..map.stubs.end, true),
        ];
        let junk = map.stack.end - STACK_JUNK;
        let mut space = Space {
            map,
            regions,
            installed: Vec::new(),
            saved: Vec::new(),
            is_saved: FxHashSet::default(),
        };
        fill_with_junk(space.bytes(junk, STACK_JUNK).expect("it is mapped"), &mut Random::new(0));
        space
    }

    /// `None` if they are not mapped. A change made through this is not undone.
    #[inline]
    pub fn bytes(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let region = self.regions.iter_mut().find(|region| region.addresses.contains(&address))?;
        let start = region.skip + (address - region.addresses.start) as usize;
        (size <= region.addresses.end - address).then(|| &mut region.host[start..][..size as usize])
    }

    /// Bytes to change until [`Space::unload`].
    pub fn install(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        self.installed.push(address..address + size);
        self.bytes(address, size)
    }

    pub fn unload(&mut self) {
        while let Some(range) = self.installed.pop() {
            if let Some(bytes) = self.bytes(range.start, range.end - range.start) {
                bytes.fill(0);
            }
        }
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
