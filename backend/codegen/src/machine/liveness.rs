//! What allocated instructions read and write, and which registers are live between blocks.

use super::blocks::Block;
use super::emitter::Description;
use super::registers::{IMPLICIT, MEMORY, Set, set};
use super::word::{Purpose, Word};
use lockstep_ir::mir::Behaviour;
use lockstep_isa::FLOAT;
use smallvec::SmallVec;

#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    pub reads: Set,
    pub writes: Set,
}

impl Effects {
    /// Of the word itself, without what a callee does.
    pub fn of(word: &Word) -> Effects {
        let mut effects = Effects::default();
        for (index, (field, value)) in word.fields().enumerate() {
            let set = if index < word.row.defs { &mut effects.writes } else { &mut effects.reads };
            *set |= if field.is_register() {
                1 << value
            } else {
                IMPLICIT * Set::from(field.is_implicit())
            };
        }
        // Loads count as writes, which keeps volatile ones in order.
        let accesses = matches!(word.row.behaviour, Behaviour::Load | Behaviour::Store);
        effects.writes |=
            MEMORY * Set::from(accesses) + IMPLICIT * Set::from(word.row.clobbers.is_some());
        effects
    }

    /// With what the code that a call or a return goes to does to the registers.
    fn with_callee(word: &Word, temporaries: Set) -> Effects {
        let Effects { reads, writes } = Effects::of(word);
        match word.purpose {
            Purpose::Passes([general, float]) => Effects {
                reads: reads | Set::from(general) | Set::from(float) << FLOAT,
                writes: writes | temporaries,
            },
            _ => Effects { reads, writes },
        }
    }

    /// What is live before, given what is live after.
    pub fn live_before(self, after: Set) -> Set {
        after & !self.writes | self.reads
    }

    pub fn conflicts(self, other: Effects) -> bool {
        self.writes & (other.reads | other.writes) | self.reads & other.writes != 0
    }
}

pub(super) fn successors(blocks: &[Block], index: usize) -> impl Iterator<Item = usize> + '_ {
    blocks[index].targets().chain(blocks[index].falls_through().then_some(index + 1))
}

/// What is read after a block's words: by its branches, or by the caller.
fn read_at_end(block: &Block, target: &Description) -> Set {
    let conditions = block.branches.iter().flat_map(|branch| &branch.condition);
    let index = block.table.as_ref().map_or(0, |(register, _)| 1 << register);
    let kept =
        if block.stops { set(target.general.preserved) | set(target.float.preserved) } else { 0 };
    conditions.fold(index | kept, |reads, word| reads | Effects::of(word).reads)
}

/// The registers that are live at the start of each block. No delay slot is filled yet.
pub(super) fn live_in(blocks: &[Block], target: &Description) -> Vec<Set> {
    let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); blocks.len()];
    let temporaries = set(target.general.temporaries) | set(target.float.temporaries);
    let [mut live, mut written] = [(); 2].map(|()| Vec::with_capacity(blocks.len()));
    for (index, block) in blocks.iter().enumerate() {
        successors(blocks, index).for_each(|successor| predecessors[successor].push(index));
        let (mut reads, mut writes) = (read_at_end(block, target), 0);
        for effects in block.words.iter().rev().map(|word| Effects::with_callee(word, temporaries))
        {
            (reads, writes) = (effects.live_before(reads), writes | effects.writes);
        }
        live.push(reads);
        written.push(writes);
    }
    let mut pending: Vec<usize> = (0..blocks.len()).collect();
    while let Some(block) = pending.pop() {
        for &earlier in &predecessors[block] {
            let grown = live[earlier] | live[block] & !written[earlier];
            if std::mem::replace(&mut live[earlier], grown) != grown {
                pending.push(earlier);
            }
        }
    }
    live
}
