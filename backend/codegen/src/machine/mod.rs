//! From selected MIR to bytes: allocation, frames, branches and ELF.
//!
//! Nothing here knows a target; each supplies its table and an [`Emitter`]. These stages make no
//! steps. They leave [`Hints`], with which the bytes are proved against the selected MIR.

mod allocate;
mod blocks;
mod data;
mod delay;
mod elf;
pub(crate) mod emitter;
mod exceptions;
pub(crate) mod frame;
mod image;
mod implicit;
mod inspect;
mod layout;
mod listing;
mod liveness;
mod lower;
mod operand;
mod packed;
mod probes;
mod program;
pub(crate) mod registers;
mod relax;
mod sections;
mod tails;
mod unwind;
pub(crate) mod word;

use crate::requests::{Key, Requests, System};
use crate::{Error, Level, Options};
use emitter::{Description, Emitter};
use image::Image;
pub(crate) use implicit::overwrites as overwrites_implicit;
pub use inspect::Instruction;
use lockstep_ir::mir::{self, SymbolRef};
use lockstep_ir::{Bits, llvm};
use packed::Packed;
use std::sync::Arc;

/// What writing an object must know of its target.
pub(crate) struct ObjectTarget {
    pub description: &'static Description,
    pub layout: llvm::DataLayout,
    pub system: System,
}

/// One function's final instructions. If the module has no function of this name, it is a local
/// helper of ours.
#[derive(Clone)]
pub struct Code {
    pub name: Arc<str>,
    words: Packed,
    /// The words again, so that writing an object, which one thread does, is only copying.
    encoded: elf::Encoded,
    symbols: Vec<Arc<SymbolRef>>,
    pool: Vec<Bits>,
    unwind: unwind::Table,
    exceptions: Option<Box<exceptions::Table>>,
    /// Whether its return address is signed with the B key, which an unwinder must be told.
    has_b_key: bool,
    is_protected: bool,
    pub(crate) requests: Requests,
    pub hints: Hints,
}

/// What helps a prover to relate a function's words to its MIR. The prover trusts none of it, and
/// finds by itself where each value lives.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Blocks, each with the index of the word at which it starts.
    pub blocks: Vec<(mir::Block, u32)>,
    /// The branches whose delay slots hold a copy of the word before their targets.
    pub skips: Vec<u32>,
    /// For each slot: its offset from the stack pointer on entry, and what that is rounded down to.
    pub slots: Vec<(i64, u64)>,
}

impl Code {
    /// The names that it refers to, some more than once.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        let references = self.exceptions.iter().flat_map(|it| it.references());
        self.symbols.iter().map(|symbol| &symbol.name).chain(references).map(|it| &**it)
    }
}

/// `function` is at [`mir::Stage::Selected`].
pub(crate) fn finish(
    function: &mir::Function,
    emitter: &dyn Emitter,
    options: &Options,
    requests: Requests,
) -> Result<Code, Error> {
    let target = emitter.description();
    let mut out = word::Assembler::new(target.expansions, function.isa.layout.big_endian);
    out.binds_now = requests.binds_now;
    let program = lower::lower(function, target, options.level, requests, &mut out)?;
    let allocation = allocate::allocate(&program, target, options)?;
    let frame = frame::Frame::new(function, &program, &allocation, target)?;
    let mut blocks = blocks::assemble(&program, &allocation, &frame, emitter, &mut out);
    layout::arrange(&mut blocks, options.level == Level::O2 && !requests.no_merging, &out, target);
    if requests.landing_pads {
        let far = relax::may_jump_far(&blocks, emitter, options.branch_range);
        blocks::add_landing_pads(&mut blocks, emitter, far);
    }
    if requests.avoids_errata {
        blocks::separate_hazards(&mut blocks, emitter);
    }
    if let Some(filler) = target.delay_filler {
        delay::fill(&mut blocks, target, filler(), options);
    }
    let (starts, skips) = relax::link(&blocks, emitter, options.branch_range, &mut out)?;
    implicit::check(&out.words, &starts, target)?;
    let is_empty = |index: usize| starts.get(index + 1) == Some(&starts[index]);
    let origins = blocks.iter().enumerate().filter(|it| !is_empty(it.0));
    let hints = Hints {
        blocks: origins
            .filter_map(|(index, it)| Some((it.origin?, starts[index] as u32)))
            .collect(),
        skips,
        slots: function.slots.keys().map(|slot| frame.place_of(slot)).collect(),
    };
    let unwind = unwind::describe(&out.words, &frame, target, out.big_endian);
    let sizes = [out.words.len(), target.delay_filler.iter().len()];
    let exceptions = exceptions::Table::new(&program, (&blocks, &starts), sizes)?.map(Box::new);
    let word::Assembler { words, symbols, pool, big_endian, .. } = out;
    let (words, encoded) = (Packed::new(&words), elf::Encoded::new(&words, big_endian));
    let (name, has_b_key) = (function.name.clone(), frame.key == Some(Key::B));
    let is_protected = program.is_protected;
    Ok(Code {
        name,
        words,
        encoded,
        symbols,
        pool,
        unwind,
        exceptions,
        has_b_key,
        is_protected,
        requests,
        hints,
    })
}

/// A relocatable ELF file. A function with no [`Code`] is left undefined.
pub(crate) fn object(
    module: &llvm::Module,
    target: &ObjectTarget,
    code: &[Code],
) -> Result<Vec<u8>, Error> {
    elf::write(&Image::new(module, target, code)?, target)
}

/// Text that assembles to the same as [`object`].
pub(crate) fn assembly(
    module: &llvm::Module,
    target: &ObjectTarget,
    code: &[Code],
) -> Result<String, Error> {
    let image = Image::new(module, target, code)?;
    Ok(listing::Listing { image: &image, target }.to_string())
}
