//! The global offset table.

use super::linker::{Linker, take};
use super::{LoadError, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// One word, or two that lie side by side.
pub type Entry = (u64, Option<u64>);

pub struct Table {
    /// What is still free of the half that `$gp` points into.
    pub near: Range<u64>,
    pub far: Range<u64>,
    near_entries: FxHashMap<Entry, u64>,
    far_entries: FxHashMap<Entry, u64>,
}

impl Table {
    pub fn new(Range { start, end }: Range<u64>) -> Table {
        let (middle, none) = (start.midpoint(end), FxHashMap::default());
        Table {
            near: start..middle,
            far: middle..end,
            near_entries: none.clone(),
            far_entries: none,
        }
    }

    /// The addresses that code may read.
    pub fn extents(&self) -> impl Iterator<Item = Range<u64>> {
        let near = self.near_entries.values().min().map(|&start| start..self.near.start);
        near.into_iter().chain((!self.far_entries.is_empty()).then(|| self.far.clone()))
    }
}

impl Linker<'_> {
    /// The address of an entry that one offset from `$gp` reaches.
    pub fn entry(&mut self, entry: Entry) -> Result<u64> {
        if let Some(&address) = self.table.near_entries.get(&entry) {
            return Ok(address);
        }
        let word = self.word_size();
        let size = if entry.1.is_some() { 2 * word } else { word };
        let address = take(&mut self.table.near, size, word, 0, "the global offset table")?;
        self.table.near_entries.insert(entry, address);
        self.fill(address, entry)
    }

    /// The address of an entry that code reaches by a page of `page` bytes and an offset. A linker may
    /// put any two in different pages, so ours does as far as it can.
    pub fn paged_entry(&mut self, entry: Entry, page: u64) -> Result<u64> {
        const SLOT: u64 = 16;
        if let Some(&address) = self.table.far_entries.get(&entry) {
            return Ok(address);
        }
        let (number, Range { start, end }) = (self.table.far_entries.len() as u64, &self.table.far);
        // The count of pages is odd, and so shares no factor with that of slots.
        let (pages, slots) = ((end - start) / page - 1, page / SLOT);
        if number == pages * slots {
            return Err(LoadError::NoRoom("the global offset table".into()));
        }
        let address =
            start + number % pages * page + (number % slots * SLOT + self.shift.half_page) % page;
        self.table.far_entries.insert(entry, address);
        self.fill(address, entry)
    }

    fn fill(&mut self, address: u64, (first, second): Entry) -> Result<u64> {
        let size = self.word_size();
        self.write(address, size as usize, first)?;
        second.map_or(Ok(()), |word| self.write(address + size, size as usize, word))?;
        Ok(address)
    }
}
