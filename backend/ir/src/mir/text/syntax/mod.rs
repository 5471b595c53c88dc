//! The grammar of MIR, which turns a function of a file or of a dump into a [`Listing`].
//!
//! Every `&str` in the tree is a slice of the text, and so has its place.

mod body;
mod dump;
mod header;
mod instruction;
pub mod keys;
mod tree;
mod yaml;

pub use tree::*;
pub use yaml::File;

use super::{Dialect, Gap, Read, unmodelled};
use crate::mir::Isa;

struct Reader<'a> {
    dialect: Dialect,
    isa: &'static Isa,
    listing: Listing<'a>,
}

impl Reader<'_> {
    fn is_own(&self) -> bool {
        self.dialect == Dialect::Own
    }

    /// For a word of llc's around an instruction. A function of ours is still built, and keeps the gap.
    fn lack(&mut self, gap: Gap) -> Read<()> {
        if !self.is_own() {
            return unmodelled(gap);
        }
        self.listing.gap.get_or_insert(gap);
        Ok(())
    }
}

/// The 3 of `%bb.3` or `%bb.3.name`.
pub fn number_after(prefix: &str, text: &str) -> Option<u32> {
    text.strip_prefix(prefix)?.split('.').next()?.parse().ok()
}
