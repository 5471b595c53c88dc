//! The names within a function. Most are small numbers, which need no hashing.

use crate::llvm::text::name::Name;
use crate::llvm::{BlockId, InstId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Local {
    Argument(u32),
    Inst(InstId),
    /// Labels are numbered as they are first mentioned, and blocks as they are written.
    Label(BlockId),
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub local: Local,
    /// The position of the first use, until the name is defined.
    pub pending: Option<u32>,
}

pub(super) struct Names<'a> {
    numbered: Vec<Option<Binding>>,
    others: FxHashMap<Name<'a>, Option<Binding>>,
}

impl<'a> Names<'a> {
    /// Numbers below `expected` are the fast ones.
    pub fn new(expected: usize) -> Names<'a> {
        Names { numbered: vec![None; expected], others: FxHashMap::default() }
    }

    #[inline]
    pub fn entry(&mut self, name: Name<'a>) -> &mut Option<Binding> {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => {
                &mut self.numbered[number as usize]
            }
            _ => self.others.entry(name).or_default(),
        }
    }

    /// What a small number stands for, if that is known.
    #[inline]
    pub fn numbered(&self, number: u32) -> Option<Local> {
        Some(self.numbered.get(number as usize)?.as_ref()?.local)
    }

    pub fn get(&self, name: &Name<'a>) -> Option<Local> {
        let numbered = if let Name::Number(number) = name {
            self.numbered.get(*number as usize)
        } else {
            None
        };
        numbered.or_else(|| self.others.get(name))?.map(|binding| binding.local)
    }

    /// The first use of a name that is not defined.
    pub fn first_pending(&self) -> Option<usize> {
        self.numbered
            .iter()
            .chain(self.others.values())
            .filter_map(|it| it.as_ref()?.pending)
            .min()
            .map(|at| at as usize)
    }
}
