//! Reads llc's own generic MIR, from a `.mir` file or as its print options show it.
//!
//! The result is a well-formed function of ours, on scalars alone: a vector is a register for each
//! lane, a pointer is a number until it is used, and physical registers are the values of `ENTRY`,
//! `CALL` and `RET`. What the text calls things is kept, since llc's passes keep it too.
//!
//! Nothing in the text is skipped. A key has a role in [`super::text::keys`]. Each part of an
//! instruction is a [`line::Token`], and one that is left unread when its line is done is a gap.
//! What `function` cannot say is in the types of [`notes`], for a proof to compare.

mod addresses;
mod blocks;
mod builder;
mod calls;
mod dump;
mod fixed;
mod generic;
mod line;
mod listing;
mod liveness;
mod masks;
mod memory;
mod metadata;
mod notes;
mod opaque;
mod physical;
mod promises;
mod routines;
mod undef;
mod vectors;

pub use notes::*;

use super::text::annotations::Unread;
use super::text::documents::File;
use super::{Block, Function, Inst, Isa, Reg, Slot};
use crate::llvm::text::read::parse_range;
use crate::{Diagnostic, Flags};
use cranelift_entity::SecondaryMap;
use listing::Listing;
use metadata::Metadata;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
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
    /// For each call, trap and return.
    pub events: FxHashMap<Inst, EventNote>,
    /// For a load or a store, one note. For a memory intrinsic, one for each address.
    pub accesses: FxHashMap<Inst, Vec<AccessNote>>,
    /// The flags of each `G_PTR_ADD`, by its result. In `function` it is a plain addition.
    pub offsets: FxHashMap<Reg, Flags>,
    /// By the result of a copy, what the text promises of the value that is copied.
    pub promises: FxHashMap<Reg, ValueNote>,
    /// The results of `G_IMPLICIT_DEF` that may not keep one value.
    pub unstable: FxHashMap<Reg, Unstable>,
    /// Those whose one use leads to a `G_FREEZE`, so that they do keep one value.
    pub frozen: FxHashSet<Reg>,
    /// For a function with no return, the lanes of each virtual register that it leaves unused.
    pub leftovers: Option<Vec<Vec<Reg>>>,
    /// Something that a pass may know more about than a run on numbers does.
    pub doubt: Option<&'static str>,
    /// The symbols whose addresses it takes to be at a fixed distance from the code.
    pub near_symbols: BTreeSet<Arc<str>>,
    /// Those whose addresses it forms while a physical register is live, and so with no call.
    pub callless_symbols: BTreeSet<Arc<str>>,
    /// Each argument register and symbol, with a form in which the function takes it. Two forms of
    /// one thing, such as `$w0` and `$x0`, are unrelated values in `function`.
    pub views: BTreeSet<(String, String)>,
    /// Whether it counts on a library routine to preserve one of MIPS's odd float registers.
    pub keeps_odd_floats: bool,
    pub setting: Setting,
}

impl Imported {
    /// The results of `ENTRY` that point at the stack arguments of calls, and at its own.
    pub const STACK_POINTERS: [&str; 2] = ["$sp", "%fixed-stack"];

    /// Whether a `.mir` file is llc's. Each function of ours starts with `ENTRY`, and llc has no such
    /// instruction.
    pub fn recognizes(text: &str) -> bool {
        File::split(text).is_ok_and(|File { functions, .. }| {
            !functions.is_empty() && !functions.iter().any(|it| it.has_entry(text))
        })
    }

    /// Whether `isa` has each register that a file takes arguments in or passes values in. That tells
    /// the target of a file with no triple.
    pub fn suits(text: &str, isa: &Isa) -> bool {
        let copies = text.lines().filter_map(|line| line.split([';', '#']).next());
        let words = copies.filter(|it| it.contains("COPY")).flat_map(|it| it.split([' ', '(']));
        words.filter(|it| it.starts_with('$')).all(|it| physical::describe(isa, it).is_some())
    }

    /// Reads the functions of a file that `-stop-before` or `-stop-after` wrote.
    pub fn from_file(text: &str, isa: &'static Isa) -> Result<Vec<Definition>, Diagnostic> {
        let file = File::split(text)?;
        let (metadata, mut ir) = (Metadata::new(&text[file.ir.clone()]), None);
        let (mut all, mut names) = (Vec::new(), BTreeSet::new());
        for document in &file.functions {
            let header = document.header(text)?;
            if !names.insert(header.name.clone()) {
                return Err(Diagnostic::new(header.name_span, "this function is defined twice"));
            }
            let listing = Listing::from_document(text, &header, &metadata, isa);
            let mut body = match listing.and_then(|listing| blocks::build(&listing, isa)) {
                Ok(imported) => Ok(imported),
                Err(Refusal::Unmodelled(what)) => Err(what),
                Err(Refusal::Invalid(diagnostic)) => return Err(diagnostic),
            };
            if let Some(imported) = body.as_mut().ok().filter(|it| it.refers_to_ir()) {
                let (lines, module) = ir.get_or_insert_with(|| {
                    let lines = text[file.ir.clone()].lines().map(str::trim);
                    let lines = lines.filter(|it| !it.starts_with(';'));
                    let lines = lines.filter(|it| !it.starts_with("source_filename"));
                    let lines = Arc::<str>::from(Vec::from_iter(lines).join("\n"));
                    (lines, parse_range(text, file.ir.clone()).unwrap_or_default())
                });
                let function = module.function_named(&header.name);
                imported.setting.ir =
                    Some((lines.clone(), function.map(|id| module.functions[id].clone())));
            }
            all.push(Definition { name: header.name, body });
        }
        Ok(all)
    }

    /// Reads one function as `-print-after` shows it, from `# Machine code for function` on.
    pub fn from_dump(text: &str, isa: &'static Isa) -> Result<Imported, Refusal> {
        blocks::build(&Listing::from_dump(text, &Metadata::new(""), isa)?, isa)
    }

    fn refers_to_ir(&self) -> bool {
        let mut pointees = self.accesses.values().flatten().filter_map(|it| it.pointee.as_ref());
        pointees.any(|it| it.0.starts_with("%ir"))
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

impl From<Unread> for Refusal {
    fn from(unread: Unread) -> Refusal {
        match unread {
            Unread::Malformed(diagnostic) => Refusal::Invalid(diagnostic),
            Unread::Unknown(what) => gap(what),
        }
    }
}

type Import<T> = Result<T, Refusal>;

fn gap(what: impl std::fmt::Display) -> Refusal {
    Refusal::Unmodelled(format!("{what} is not modelled"))
}

fn unmodelled<T>(what: impl std::fmt::Display) -> Import<T> {
    Err(gap(what))
}
