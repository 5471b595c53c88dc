//! The tables of a linked object, as an unwinder reads them: for each call, how to get from its frame
//! to the caller's, and what the frame does with an exception.

mod actions;
mod rows;

pub use rows::Row;

use crate::abi::Abi;
use crate::loader::Image;
use crate::memory::Memory;
use lockstep_ir::handlers::Handlers;
use lockstep_ir::llvm::DataLayout;
use std::ops::Range;

/// Why an unwinder cannot pass a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// What the tables have in place of what it needs.
    Wrong(&'static str),
    Unmodelled(String),
}

type Result<T> = std::result::Result<T, Obstacle>;

impl From<gimli::Error> for Obstacle {
    fn from(error: gimli::Error) -> Obstacle {
        Obstacle::Unmodelled(format!("an unwind table that cannot be read ({error})"))
    }
}

/// Some calls, and where they unwind to. A type or a personality is its address.
#[derive(Clone, Debug)]
pub struct Site {
    pub calls: Range<u64>,
    pub landing: Option<(u64, Handlers<u64>)>,
}

struct Entry {
    code: Range<u64>,
    /// Each from its address on.
    rows: Vec<(u64, Result<Row>)>,
    personality: Option<Result<u64>>,
    /// `None` with no exception table.
    sites: Option<Result<Vec<Site>>>,
}

/// By address.
pub struct Tables(Result<Vec<Entry>>);

impl Tables {
    pub fn read(memory: &mut Memory, layout: DataLayout, abi: &Abi, image: &Image) -> Tables {
        Tables(rows::entries(memory, layout, abi, image).and_then(|mut all| {
            all.sort_unstable_by_key(|it| it.code.start);
            let are_apart = all.windows(2).all(|it| it[0].code.end <= it[1].code.start);
            are_apart.then_some(all).ok_or(Obstacle::Wrong("two entries for one place"))
        }))
    }

    fn entry(&self, address: u64) -> Result<&Entry> {
        let all = self.0.as_ref().map_err(Clone::clone)?;
        let before = &all[..all.partition_point(|it| it.code.start <= address)];
        before.last().filter(|it| it.code.contains(&address)).ok_or(Obstacle::Wrong("no entry"))
    }

    /// For the call that returns to `back`. An unwinder looks at the byte before that.
    pub fn row(&self, back: u64) -> Result<&Row> {
        let rows = &self.entry(back.wrapping_sub(1))?.rows;
        let row = rows[..rows.partition_point(|it| it.0 < back)].last();
        row.ok_or(Obstacle::Wrong("no row"))?.1.as_ref().map_err(Clone::clone)
    }

    /// The pad and the handlers of the same, if it has any.
    pub fn landing(&self, back: u64) -> Result<Option<&(u64, Handlers<u64>)>> {
        let inside = back.wrapping_sub(1);
        let Some(sites) = &self.entry(inside)?.sites else { return Ok(None) };
        let sites = sites.as_ref().map_err(Clone::clone)?;
        let site = sites[..sites.partition_point(|it| it.calls.start <= inside)].last();
        let site = site.filter(|it| it.calls.contains(&inside));
        Ok(site.ok_or(Obstacle::Wrong("no range, which ends the program"))?.landing.as_ref())
    }

    /// The routine that an unwinder calls there, whether or not there is a pad or an exception table.
    pub fn personality(&self, back: u64) -> Result<Option<u64>> {
        self.entry(back.wrapping_sub(1))?.personality.clone().transpose()
    }

    /// Those that can be read of the function at `start`.
    pub fn sites(&self, start: u64) -> &[Site] {
        let sites = self.entry(start).ok().and_then(|it| it.sites.as_ref()?.as_ref().ok());
        sites.map_or(&[], Vec::as_slice)
    }
}
