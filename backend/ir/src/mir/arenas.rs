//! Where a function's instructions and registers are stored.
//!
//! A thread hands its arenas on from one function to the next, so that new instructions are written
//! to memory that is mapped already, and often in the cache.

use super::{Block, Inst, InstData, Reg, Type, Use};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;
use std::cell::Cell;
use std::mem::take;

/// Arenas that held more instructions than this are freed.
const LARGEST_KEPT: usize = 1 << 17;

#[derive(Clone, Debug, Default)]
pub(super) struct Arenas {
    pub insts: PrimaryMap<Inst, InstData>,
    /// Apart from `insts`, so that walking a block touches little memory.
    pub links: PrimaryMap<Inst, Link>,
    pub regs: PrimaryMap<Reg, RegData>,
    /// For each register operand, its index in its register's use list, so that removal takes
    /// constant time.
    pub use_indices: Vec<u32>,
}

/// Where `site` is in [`Arenas::use_indices`].
#[inline]
pub(super) fn index_place(links: &PrimaryMap<Inst, Link>, site: Use) -> usize {
    (links[site.inst].first_index + site.operand) as usize
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub block: Block,
    pub previous: PackedOption<Inst>,
    pub next: PackedOption<Inst>,
    /// Increases along the block.
    pub sequence: u64,
    /// Where its operands start in [`Arenas::use_indices`].
    pub first_index: u32,
    pub retired: bool,
    /// These follow from the instruction, and every pass asks for them.
    pub key: u16,
    pub has_vector: bool,
    pub is_removable: bool,
}

#[derive(Clone, Debug)]
pub(super) struct RegData {
    pub ty: Type,
    pub def: PackedOption<Inst>,
    /// Whether `def` is a constant, which is asked often and is seldom so.
    pub is_constant: bool,
    /// That of `def`.
    pub key: u16,
    pub uses: SmallVec<[Use; 2]>,
}

impl RegData {
    /// Gives its index.
    #[inline]
    pub fn add_use(&mut self, site: Use) -> u32 {
        let index = self.uses.len();
        self.uses.push(site);
        index as u32
    }

    /// Gives how many are left.
    #[inline(always)]
    pub fn remove_use(
        &mut self,
        site: Use,
        links: &PrimaryMap<Inst, Link>,
        indices: &mut [u32],
    ) -> usize {
        let last = self.uses.pop().expect("an operand is in its register's list");
        if last != site {
            let index = indices[index_place(links, site)];
            self.uses[index as usize] = last;
            indices[index_place(links, last)] = index;
        }
        self.uses.len()
    }
}

type Emptied =
    (PrimaryMap<Inst, InstData>, PrimaryMap<Inst, Link>, PrimaryMap<Reg, RegData>, Vec<u32>);

thread_local! {
    static SPARE: Cell<Emptied> = Cell::default();
}

impl Arenas {
    pub fn new() -> Arenas {
        let (insts, links, regs, use_indices) = SPARE.take();
        Arenas { insts, links, regs, use_indices }
    }

    pub fn reserve(&mut self, count: usize) {
        reserve(&mut self.insts, count);
        reserve(&mut self.links, count);
        reserve(&mut self.regs, count);
        self.use_indices.reserve(2 * count);
    }
}

/// Growing an arena copies all of its room, used or not, so an empty one is replaced.
fn reserve<K: EntityRef, V>(arena: &mut PrimaryMap<K, V>, count: usize) {
    let mut items = Vec::from(take(arena));
    if items.is_empty() && items.capacity() < count {
        items = Vec::with_capacity(count.max(2 * items.capacity()));
    }
    items.reserve(count);
    *arena = items.into();
}

impl Drop for Arenas {
    fn drop(&mut self) {
        if (1..=LARGEST_KEPT).contains(&self.links.len()) {
            self.insts.clear();
            self.links.clear();
            self.regs.clear();
            self.use_indices.clear();
            let Arenas { insts, links, regs, use_indices } = self;
            let emptied = (take(insts), take(links), take(regs), take(use_indices));
            // While the thread ends there is nowhere to keep them.
            _ = SPARE.try_with(|spare| spare.set(emptied));
        }
    }
}
