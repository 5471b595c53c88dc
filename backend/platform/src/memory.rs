//! A program's address space, as plain bytes that never move, so that an emulator can use them in
//! place.
//!
//! The host gives pages only as they are touched, and a load is undone by what it wrote, so nothing
//! here costs in proportion to the size of a region.

use lockstep_ir::Bits;
use lockstep_ir::interpreter::buffer_area;
use lockstep_ir::llvm::DataLayout;
use memmap2::MmapMut;
use smallvec::SmallVec;
use std::ops::Range;

const MIB: u64 = 1 << 20;
pub const PAGE: u64 = 4096;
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
    /// Straight from the system, since an allocator clears all of a block that it uses again.
    host: Option<MmapMut>,
}

impl Region {
    fn new(addresses: Range<u64>, executable: bool) -> Region {
        let host = MmapMut::map_anon((addresses.end - addresses.start) as usize);
        Region { addresses, executable, host: Some(host.expect("there is address space")) }
    }

    fn bytes(&mut self) -> &mut [u8] {
        self.host.as_deref_mut().unwrap_or_default()
    }

    /// Stays valid as long as the region, which never grows.
    pub fn host_pointer(&mut self) -> *mut u8 {
        self.bytes().as_mut_ptr()
    }
}

#[derive(Default)]
pub struct Memory {
    pub map: Map,
    pub regions: [Region; 4],
    big_endian: bool,
    has_big_endian_code: bool,
    /// What the loader has written.
    installed: Vec<Range<u64>>,
}

impl Memory {
    /// All zeros.
    pub fn new(layout: DataLayout) -> Memory {
        let map = Map::new(layout);
        let regions = [
            Region::new(map.stack.clone(), false),
            Region::new(map.buffers.clone(), false),
            Region::new(map.table.start..map.data.end, false),
            Region::new(map.text.start..map.stubs.end, true),
        ];
        let (big_endian, has_big_endian_code) = (layout.big_endian, layout.has_big_endian_code());
        Memory { map, regions, big_endian, has_big_endian_code, installed: Vec::new() }
    }

    /// `None` if they are not mapped. A change made through this is not undone.
    #[inline]
    pub fn bytes(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let region = self.regions.iter_mut().find(|region| region.addresses.contains(&address))?;
        let start = (address - region.addresses.start) as usize;
        (size <= region.addresses.end - address)
            .then(|| &mut region.bytes()[start..][..size as usize])
    }

    /// The number of `width` bits at `address`, in the target's byte order.
    pub fn load(&mut self, address: u64, width: u32) -> Option<Bits> {
        let mut bytes =
            SmallVec::<[u8; 16]>::from_slice(self.bytes(address, width.div_ceil(8).into())?);
        if self.big_endian {
            bytes.reverse();
        }
        Some(Bits::from_le_bytes(width, &bytes))
    }

    pub fn instruction(&mut self, address: u64) -> Option<u32> {
        let decode = if self.has_big_endian_code { u32::from_be_bytes } else { u32::from_le_bytes };
        Some(decode(*self.bytes(address, 4)?.first_chunk()?))
    }

    /// Bytes to change until [`Memory::unload`].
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
}
