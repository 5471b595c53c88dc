//! Reads llc's own generic MIR, from a `.mir` file or as its print options show it.
//!
//! The result is a well-formed function of ours, on scalars alone: a vector is a register for each
//! lane, a pointer is a number until it is used, and physical registers are the values of `ENTRY`,
//! `CALL` and `RET`. What the text calls things is kept, since llc's passes keep it too.

mod blocks;
mod builder;
mod calls;
mod generic;
mod line;
mod listing;
mod memory;
mod opaque;
mod vectors;

use super::text::documents::File;
use super::{Block, Function, Inst, Isa, Reg, Slot};
use crate::{Diagnostic, Flags};
use cranelift_entity::SecondaryMap;
use listing::Listing;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// One of llc's functions.
#[derive(Clone, Debug)]
pub struct Imported {
    pub function: Function,
    /// `%5`, or `%5[1]` for a lane, or `$w0` for a result of `ENTRY` or of a call.
    pub names: SecondaryMap<Reg, Option<Arc<str>>>,
    /// The numbers that the text gives.
    pub labels: SecondaryMap<Block, u32>,
    pub slot_numbers: SecondaryMap<Slot, u32>,
    /// For each call and return, the physical registers of its values.
    pub places: FxHashMap<Inst, String>,
    /// A promise that the text makes and `function` does not, on which a pass may rely.
    pub dropped_promise: Option<&'static str>,
    /// Whether some access has metadata about what it cannot alias.
    pub has_alias_metadata: bool,
    /// Each fast-math flag and `!range`, with the opcode and the registers of its instruction.
    unread: FxHashSet<String>,
    /// The flags of each `G_PTR_ADD`, by its result. In `function` it is a plain addition.
    pub offsets: FxHashMap<Reg, Flags>,
}

impl Imported {
    /// The results of `ENTRY` that point at the stack arguments of calls, and at its own.
    pub const STACK_POINTERS: [&str; 2] = ["$sp", "%fixed-stack"];

    /// Whether the text makes a promise that no proof models, and that `old`'s text does not make. A
    /// new `G_PTR_ADD` is believed to stay in its object.
    pub fn promises_more_than(&self, old: &Imported) -> bool {
        let gains_bounds = !self.offsets_named(true).is_disjoint(&old.offsets_named(false));
        gains_bounds || !self.unread.is_subset(&old.unread)
    }

    fn offsets_named(&self, is_inbounds: bool) -> FxHashSet<&str> {
        let wanted = self.offsets.iter().filter(|it| it.1.contains(Flags::INBOUNDS) == is_inbounds);
        wanted.filter_map(|(&reg, _)| self.names[reg].as_deref()).collect()
    }

    /// Whether a `.mir` file is llc's. Each function of ours starts with `ENTRY`.
    pub fn recognizes(text: &str) -> bool {
        let has = |wanted: &[&str]| text.split_whitespace().any(|word| wanted.contains(&word));
        !has(&["ENTRY"]) && has(&["tracksRegLiveness:", "liveins:", "RET_ReallyLR", "RetRA"])
    }

    /// Reads the functions of a file that `-stop-before` or `-stop-after` wrote.
    pub fn from_file(text: &str, isa: &'static Isa) -> Result<Vec<Definition>, Diagnostic> {
        let mut all = Vec::new();
        for document in &File::split(text)?.functions {
            let header = document.header(text)?;
            let listing = Listing::from_document(text, document, &header, isa);
            let body = match listing.and_then(|listing| blocks::build(&listing, isa)) {
                Ok(imported) => Ok(imported),
                Err(Refusal::Unmodelled(what)) => Err(what),
                Err(Refusal::Invalid(diagnostic)) => return Err(diagnostic),
            };
            all.push(Definition { name: header.name, body });
        }
        Ok(all)
    }

    /// Reads one function as `-print-after` shows it, from `# Machine code for function` on.
    pub fn from_dump(text: &str, isa: &'static Isa) -> Result<Imported, Refusal> {
        blocks::build(&Listing::from_dump(text, isa)?, isa)
    }
}

/// A function of a file, or the reason that it is not modelled.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Arc<str>,
    pub body: Result<Imported, String>,
}

#[derive(Clone, Debug)]
pub enum Refusal {
    Invalid(Diagnostic),
    /// A sentence that names the opcode or the feature, and is the same wherever that occurs.
    Unmodelled(String),
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal::Invalid(diagnostic)
    }
}

type Import<T> = Result<T, Refusal>;

fn unmodelled<T>(what: impl std::fmt::Display) -> Import<T> {
    Err(Refusal::Unmodelled(format!("{what} is not modelled")))
}
