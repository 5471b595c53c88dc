//! Checks `noalias` parameters: while the function runs, a byte that is written by any means is
//! accessed only through pointers based on the parameter, or only through others.

use super::memory::Place;
use super::{Result, SetAside};
use rustc_hash::FxHashMap;

const BASED: u8 = 1;
const OTHER: u8 = 2;
const WRITTEN: u8 = 4;
/// Each access looks at every open scope, so their number is bounded.
const MAX_OPEN: usize = 64;

struct Scope {
    number: u32,
    object: usize,
    accesses: FxHashMap<u64, u8>,
}

#[derive(Default)]
pub struct Scopes {
    /// For the scope numbered one more than the index, the innermost open scope that its pointer
    /// was already based on. That has a lower number.
    parents: Vec<u32>,
    open: Vec<Scope>,
}

impl Scopes {
    pub fn clear(&mut self) {
        self.parents.clear();
        self.open.clear();
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Opens a scope for a pointer into `object`, and gives its number.
    pub fn open(&mut self, object: usize, mut parent: u32) -> Result<u32> {
        if self.open.len() == MAX_OPEN {
            return Err(SetAside::Limit("noalias parameters"));
        }
        while parent != 0 && !self.open.iter().any(|scope| scope.number == parent) {
            parent = self.parents[parent as usize - 1];
        }
        self.parents.push(parent);
        let number = self.parents.len() as u32;
        self.open.push(Scope { number, object, accesses: FxHashMap::default() });
        Ok(number)
    }

    pub fn close_to(&mut self, depth: usize) {
        self.open.truncate(depth);
    }

    /// Whether an open scope is about `object`.
    pub fn guard(&self, object: usize) -> bool {
        self.open.iter().any(|scope| scope.object == object)
    }

    pub fn guarded(&self) -> impl Iterator<Item = usize> {
        self.open.iter().map(|scope| scope.object)
    }

    /// Whether no open scope but that with `number` is about `object`.
    pub fn is_only_guard(&self, object: usize, number: u32) -> bool {
        self.open.iter().all(|scope| scope.object != object || scope.number == number)
    }

    pub fn access(&mut self, place: Place, size: usize, writes: bool) -> Result<()> {
        let mut ancestor = place.scope;
        for scope in self.open.iter_mut().rev().filter(|scope| scope.object == place.object) {
            while ancestor > scope.number {
                ancestor = self.parents[ancestor as usize - 1];
            }
            let way = if ancestor == scope.number { BASED } else { OTHER };
            for offset in place.offset..place.offset + size as u64 {
                let seen = scope.accesses.entry(offset).or_default();
                *seen |= if writes { way | WRITTEN } else { way };
                if *seen == BASED | OTHER | WRITTEN {
                    return Err(SetAside::Undefined("an access that noalias forbids"));
                }
            }
        }
        Ok(())
    }
}
