//! Gives bundles a register for life, in the order of what that saves for the room that it takes.

use super::lives::{Life, Lives};
use super::occupancy::Occupancy;
use super::pools::Pools;
use crate::machine::program::Program;
use crate::machine::registers::{Mask, members};
use std::cmp::Reverse;

/// A life of at most this many points would need a register for most of them anyway.
const SHORT: u32 = 8;
/// The home of a value that lives in a spill slot.
pub(super) const IN_MEMORY: u8 = u8::MAX;

pub(super) struct Assignment {
    /// For each value, the dense number of its register.
    pub homes: Vec<u8>,
    pub occupancy: Occupancy,
    pub taken: Mask,
    pub has_spills: bool,
}

struct Assigner<'a> {
    program: &'a Program,
    pools: &'a Pools,
    named: Mask,
    made: Assignment,
}

pub(super) fn assign(program: &Program, lives: &Lives, pools: &Pools) -> Assignment {
    let made = Assignment {
        homes: vec![IN_MEMORY; lives.all.len()],
        occupancy: Occupancy::new(program),
        taken: 0,
        has_spills: false,
    };
    let (mut assigner, mut long) =
        (Assigner { program, pools, named: lives.named, made }, Vec::new());
    for life in &lives.all {
        match life.spans[..] {
            [] => {}
            [only] if only.end - only.start <= SHORT && !assigner.crosses_call(life) => {
                assigner.place(life, false);
            }
            _ => {
                let crosses_call = assigner.crosses_call(life);
                let priority = Reverse(priority(life, crosses_call).to_bits());
                long.push((priority, life.leader, crosses_call));
            }
        }
    }
    long.sort_unstable();
    for (_, leader, crosses_call) in long {
        assigner.place(&lives.all[leader.index()], crosses_call);
    }
    let mut made = assigner.made;
    for (index, life) in lives.all.iter().enumerate() {
        if let Some(&home) = made.homes.get(life.leader.index()) {
            made.homes[index] = home;
        }
    }
    made
}

/// Values that cross calls compete at those calls, so how long they live between them counts for less.
fn priority(life: &Life, crosses_call: bool) -> f32 {
    let room = (life.length() + 6 * SHORT) as f32;
    life.weight / if crosses_call { 10.0 * room.sqrt() } else { room }
}

impl Assigner<'_> {
    #[inline]
    fn crosses_call(&self, life: &Life) -> bool {
        self.made.occupancy.calls.meets(&life.spans)
    }

    #[inline]
    fn place(&mut self, life: &Life, crosses_call: bool) {
        let Some(register) = self.choose(life, crosses_call) else {
            self.made.has_spills = true;
            return;
        };
        self.made.occupancy.take(register, &life.spans);
        self.made.homes[life.leader.index()] = register as u8;
        self.made.taken |= 1 << register;
    }

    #[inline]
    fn choose(&self, life: &Life, crosses_call: bool) -> Option<usize> {
        let (pool, spans) = (self.pools.0[life.leader.bank()], &life.spans[..]);
        let among = |candidates: Mask| self.made.occupancy.first_free(candidates, spans);
        let kept = if crosses_call { !self.program.clobbers } else { Mask::MAX };
        let (free, hinted) = (pool.free & kept, life.leaves_in | life.arrives_in);
        among(free & life.leaves_in)
            .or_else(|| among(free & life.arrives_in))
            .or_else(|| among(free & !self.named))
            // The first arguments are the most often wanted.
            .or_else(|| {
                let reversed = members((free & self.named & !hinted).reverse_bits());
                reversed.into_iter().find_map(|it| among(1 << (63 - it)))
            })
            .or_else(|| among(pool.preserved & kept & self.made.taken))
            .or_else(|| among(pool.preserved & kept & !self.made.taken))
    }
}
