//! The two ways to lay out an object, chosen so that both together hide no wrong address.
//!
//! The second moves everything by half a page, where a page is what the upper part of an address
//! selects. So each low part is other than zero in one of them, and on MIPS is negative in one. It
//! also moves each piece of data a page further than the last, so that no two share an upper part.
//!
//! Within a section, a linker may start a page between any two aligned blocks, and one layout has
//! few such starts. So the second also gives each block an upper part of its own, which no real page
//! is. A low part then gives its address only with the upper part of the same block.

use crate::{Arrangement, Processor};
use object::{File, Object, ObjectSection, RelocationFlags, elf};

/// Past this many pages of gaps there are no more, and thread-local offsets stay small.
const MOST_PAGES: u64 = 512;
/// On MIPS such upper parts lie in the offset table, which has room for this many beside the rest.
const MOST_UPPER_PARTS: usize = 8192;
/// The largest access, whose offset on AArch64 is a multiple of its size.
const WIDEST: u64 = 16;

/// How far things lie from where the first arrangement has them.
pub struct Shift {
    /// Zero in the first arrangement.
    pub half_page: u64,
    /// That of the last piece of data.
    data: u64,
    /// Whether each block has an upper part of its own.
    pub parts_blocks: bool,
}

impl Shift {
    pub fn new(arrangement: Arrangement, processor: Processor, file: &File) -> Shift {
        let half_page = match arrangement {
            Arrangement::First => 0,
            Arrangement::Second if processor.is_arm() => 1 << 11,
            Arrangement::Second => 1 << 15,
        };
        let upper_parts = file.sections().flat_map(|it| it.relocations()).filter(|(_, it)| {
            matches!(
                it.flags(),
                RelocationFlags::Elf { r_type: elf::R_MIPS_HI16 | elf::R_MIPS_GOT16 }
            )
        });
        let parts_blocks =
            half_page != 0 && (processor.is_arm() || upper_parts.count() <= MOST_UPPER_PARTS);
        Shift { half_page, data: half_page, parts_blocks }
    }

    /// If the block of `align` bytes at `address` has an upper part of its own, the block's start and
    /// how far from it that part is to be. The distance keeps each low part from being zero.
    pub fn block(&self, address: u64, align: u64) -> Option<(u64, u64)> {
        (self.parts_blocks && align <= self.half_page)
            .then(|| (address - address % align, align.max(WIDEST)))
    }

    /// The bytes to skip before the next piece of data.
    pub fn before_data(&mut self, align: u64) -> u64 {
        let (page, last) = (2 * self.half_page, self.data);
        if page == 0 || align > MOST_PAGES * page {
            return 0;
        }
        let gap = if last < MOST_PAGES * page { page } else { 0 };
        let wanted = (last - self.half_page).next_multiple_of(page) + self.half_page + gap;
        self.data = wanted.next_multiple_of(align.max(1));
        self.data - last
    }
}
