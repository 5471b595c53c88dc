//! A function's exception table, in the format that the personalities of GCC, LLVM and Rust read.
//!
//! It lists ranges of the code, each with its landing pad and the first of a chain of actions. An
//! action is a catch's selector, which is also the index of its type, zero for a cleanup, or the
//! place of a filter's list of such indices. A call in no range would end the program, so the ranges
//! cover all the code.

use super::blocks::Block;
use super::data::Piece;
use super::program::Program;
use super::word::{Purpose, WORD_BYTES};
use gimli::leb128::write::Leb128;
use gimli::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128};
use lockstep_ir::Unsupported;
use lockstep_ir::handlers::{Clause, Handlers};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How a table refers to a symbol: by the distance to a word that holds its address.
pub(super) const INDIRECT: u8 = DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0;

type Name = Arc<str>;

#[derive(Clone)]
pub(super) struct Table {
    pub personality: Name,
    /// The ranges and the actions.
    front: Vec<u8>,
    /// By index, from 1. `None` is every type.
    types: Vec<Option<Name>>,
    filters: Vec<u8>,
}

/// The local symbol of a function's table.
pub(super) fn table_name(function: &str) -> String {
    format!(".Lexcept.{function}")
}

/// That of the word with a symbol's address.
pub(super) fn reference_name(symbol: &str) -> String {
    format!(".Lref.{symbol}")
}

fn unsigned(out: &mut Vec<u8>, number: usize) {
    out.extend(Leb128::unsigned(number as u64).bytes());
}

impl Table {
    /// `None` for a function with no pad. The code has `length` words, of which `delay` follow a call.
    pub fn new(
        program: &Program,
        (blocks, starts): (&[Block], &[usize]),
        [length, delay]: [usize; 2],
    ) -> Result<Option<Table>, Unsupported> {
        let site = |(block, start): (&Block, &usize)| {
            let (pad, source) = block.pad?;
            let call = start
                + block.words.iter().rposition(|it| matches!(it.purpose, Purpose::Passes(_)))?;
            Some((call..call + 1 + delay, starts[pad], program.blocks[source].handlers.as_deref()?))
        };
        let sites = Vec::from_iter(blocks.iter().zip(starts).filter_map(site));
        let Some(personality) = sites.first().map(|it| it.2.personality.clone()) else {
            return Ok(None);
        };
        let mut table =
            Table { personality, front: Vec::new(), types: Vec::new(), filters: Vec::new() };
        table.number_types(sites.iter().map(|it| it.2))?;
        let (mut ranges, mut actions, mut chains, mut done) =
            (Vec::new(), Vec::new(), FxHashMap::default(), 0);
        let mut range = |start: usize, end: usize, pad: usize, action| {
            if start < end {
                [start, end - start, pad]
                    .into_iter()
                    .for_each(|it| unsigned(&mut ranges, it * WORD_BYTES as usize));
                unsigned(&mut ranges, action);
            }
        };
        for (call, pad, handlers) in sites {
            let action = *chains
                .entry(handlers)
                .or_insert_with(|| table.chain(&handlers.clauses, &mut actions));
            range(done, call.start, 0, 0);
            range(call.start, call.end, planted!("pad-one-word-late", pad + 1, pad), action);
            done = call.end;
        }
        range(done, length, 0, 0);
        table.front.push(DW_EH_PE_uleb128.0);
        unsigned(&mut table.front, ranges.len());
        table.front.extend(ranges.into_iter().chain(actions));
        Ok(Some(table))
    }

    /// MIR from a file may be at odds with itself.
    fn number_types<'a>(
        &mut self,
        all: impl Iterator<Item = &'a Handlers<Name>>,
    ) -> Result<(), Unsupported> {
        let mut known = FxHashMap::default();
        for handlers in all {
            let mut is_alike = handlers.personality == self.personality;
            for clause in &handlers.clauses {
                let Clause::Catch(selector, ty) = clause else { continue };
                is_alike &= *known.entry(selector).or_insert(ty) == ty;
                self.types.resize(self.types.len().max(*selector as usize), None);
                self.types[*selector as usize - 1].clone_from(ty);
            }
            if !is_alike {
                return Err(Unsupported::new(
                    "two personalities, or two types with one selector, in one function",
                ));
            }
        }
        Ok(())
    }

    /// Appends the actions, and gives what a range has for them.
    fn chain(&mut self, clauses: &[Clause<Name>], actions: &mut Vec<u8>) -> usize {
        if clauses == [Clause::Cleanup] {
            return 0;
        }
        let (first, count) = (
            actions.len() + 1,
            planted!("last-clause-lost", clauses.len().max(2) - 1, clauses.len()),
        );
        for (index, clause) in clauses[..count].iter().enumerate() {
            let number = match clause {
                Clause::Catch(selector, _) => i64::from(*selector),
                Clause::Filter(allowed) => -1 - self.filter(allowed) as i64,
                Clause::Cleanup => 0,
            };
            actions.extend(Leb128::signed(number).bytes());
            // The distance from here to the next action.
            actions.push((index + 1 < count).into());
        }
        first
    }

    /// Gives the offset of the new list.
    fn filter(&mut self, allowed: &[Name]) -> usize {
        let start = self.filters.len();
        for ty in allowed {
            self.types.push(Some(ty.clone()));
            unsigned(&mut self.filters, self.types.len());
        }
        self.filters.push(0);
        start
    }

    /// The symbols that it needs a word for.
    pub fn references(&self) -> impl Iterator<Item = &Name> {
        self.types.iter().flatten().chain([&self.personality])
    }

    /// Its contents and their size. No personality needs the types to be aligned.
    pub fn pieces(&self) -> (Vec<Piece>, u64) {
        let (mut header, rest) =
            (vec![DW_EH_PE_omit.0, INDIRECT], self.front.len() + 4 * self.types.len());
        unsigned(&mut header, rest);
        let size = header.len() + rest + self.filters.len();
        let entry = |ty: &Option<Name>| {
            ty.as_ref().map_or(Piece::Zeros(4), |it| Piece::Distance(reference_name(it).into(), 0))
        };
        let front = Piece::Bytes([&header[..], &self.front].concat());
        let pieces = [front].into_iter().chain(self.types.iter().rev().map(entry));
        (pieces.chain([Piece::Bytes(self.filters.clone())]).collect(), size as u64)
    }
}
