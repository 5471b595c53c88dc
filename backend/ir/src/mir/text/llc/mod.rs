//! llc's dialect: its generic and its selected MIR, from a `.mir` file or as its print options show it.
//!
//! The result is a well-formed function of ours, on scalars alone: a vector is a register for each
//! lane, a pointer is a number until it is used, and physical registers are the values of `ENTRY`,
//! `CALL` and `RET`. What the text calls things is kept, since llc's passes keep it too.
//!
//! What `function` cannot say is in the types of [`notes`], for a proof to compare.

mod aarch64;
mod addresses;
mod blocks;
mod calls;
mod fixed;
mod generic;
mod liveness;
mod located;
mod masks;
mod math;
mod memory;
mod metadata;
mod msa;
mod notes;
mod opaque;
mod physical;
mod promises;
mod riscv;
mod routines;
mod selected;
mod selected_memory;
mod undef;
mod values;
mod vectors;

pub use notes::*;

use super::syntax::{File, Listing};
use super::{Dialect, Gap, Refusal};
use crate::llvm::text::read::parse_range;
use crate::mir::{Block, Function, Inst, Isa, Reg, Slot};
use crate::{Diagnostic, Flags};
use cranelift_entity::SecondaryMap;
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
    /// Whether selection is done. Registers and memory then hold plain bits, and no poison.
    pub is_selected: bool,
    /// What each [`super::super::Opcode::Foreign`] stands for.
    pub foreign: Vec<Foreign>,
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
    pub views: BTreeSet<(Viewed, String)>,
    /// Whether it counts on a library routine to preserve one of MIPS's odd float registers.
    pub keeps_odd_floats: bool,
    /// Whether it counts on any other callee to preserve more than the standard convention does.
    pub has_unusual_mask: bool,
    /// Whether it takes the `long double` of a routine for the widest float, which not all systems do.
    pub calls_long_double: bool,
    /// Whether a `SUBREG_TO_REG` is read as giving arbitrary upper bits, though they may be zero.
    pub has_open_widening: bool,
    pub setting: Setting,
}

impl Imported {
    /// The results of `ENTRY` that point at the stack arguments of calls, and at its own.
    pub const STACK_POINTERS: [&str; 2] = ["$sp", "%fixed-stack"];

    /// Whether `isa` has each register that a file takes arguments in or passes values in. That tells
    /// the target of a file with no triple.
    pub fn suits(text: &str, isa: &'static Isa) -> bool {
        File::read(text).unwrap_or_default().functions.iter().all(|document| {
            let listing =
                Listing::from_document(text, document, Dialect::Llc, isa).unwrap_or_default();
            let copies = listing.lines().filter(|it| it.opcode == "COPY");
            let mut names = copies.flat_map(|it| it.registers()).map(|it| it.name);
            names.all(|it| !it.starts_with('$') || isa.describe(it).is_some())
        })
    }

    /// Reads the functions of a file that `-stop-before` or `-stop-after` wrote.
    pub fn from_file(text: &str, isa: &'static Isa) -> Result<Vec<Definition>, Diagnostic> {
        Imported::read_file(text, isa, Err)
    }

    /// As [`Imported::from_file`], but a function that is not valid is a gap, and spoils no other.
    pub fn each_from_file(text: &str, isa: &'static Isa) -> Result<Vec<Definition>, Diagnostic> {
        Imported::read_file(text, isa, |flaw| Ok(Gap::Invalid(flaw.message)))
    }

    fn read_file(
        text: &str,
        isa: &'static Isa,
        on_invalid: fn(Diagnostic) -> Result<Gap, Diagnostic>,
    ) -> Result<Vec<Definition>, Diagnostic> {
        let file = File::read(text)?;
        let (metadata, mut ir) = (Metadata::new(&text[file.ir.clone()]), None);
        let mut all = Vec::new();
        for document in &file.functions {
            let listing = Listing::from_document(text, document, Dialect::Llc, isa);
            let mut body = match listing.and_then(|listing| blocks::build(listing, &metadata, isa))
            {
                Ok(imported) => Ok(imported),
                Err(Refusal::Unmodelled(what)) => Err(what),
                Err(Refusal::Invalid(diagnostic)) => Err(on_invalid(diagnostic)?),
            };
            if let Some(imported) = body.as_mut().ok().filter(|it| it.refers_to_ir()) {
                let (lines, module) = ir.get_or_insert_with(|| {
                    let lines = text[file.ir.clone()].lines().map(str::trim);
                    let lines = lines.filter(|it| !it.starts_with(';'));
                    let lines = lines.filter(|it| !it.starts_with("source_filename"));
                    let lines = Arc::<str>::from(Vec::from_iter(lines).join("\n"));
                    (lines, parse_range(text, file.ir.clone()).unwrap_or_default())
                });
                let function = module.function_named(&document.name);
                imported.setting.ir =
                    Some((lines.clone(), function.map(|id| module.functions[id].clone())));
            }
            all.push(Definition { name: (*document.name).into(), body });
        }
        Ok(all)
    }

    /// Reads one function as `-print-after` shows it, from `# Machine code for function` on.
    pub fn from_dump(text: &str, isa: &'static Isa) -> Result<Imported, Refusal> {
        blocks::build(Listing::from_dump(text, isa)?, &Metadata::new(""), isa)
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
    pub body: Result<Imported, Gap>,
}
