//! What a proof may know of a module's variables: where those with no symbol lie, and that each is an
//! object of its own.

use super::addresses::Addresses;
use super::bytes::Bytes;
use super::ir::Source;
use super::object::Object;
use crate::program::Action;
use crate::prover::Extent;
use lockstep_ir::interpreter::{ExpectedByte, Interpreter, Placement};
use lockstep_ir::llvm::{Constant, Global, Linkage, Module, Variable};
use lockstep_platform::loader::{Image, name_in_object};
use rustc_hash::FxHashSet;

/// No larger variable is searched for.
const LARGEST: u64 = 1 << 16;
const WIDEST_ACCESS: u64 = 16;

fn has_address(constant: &Constant) -> bool {
    match constant {
        Constant::Global(_) | Constant::Expr(_) => true,
        Constant::Aggregate(_, members) => members.iter().any(has_address),
        _ => false,
    }
}

fn may_be_merged(variable: &Variable) -> bool {
    variable.constant
        && ["unnamed_addr", "local_unnamed_addr"].iter().any(|it| variable.symbol.markers.has(it))
}

/// A constant whose address does not matter may be taken to lie wherever its bytes do.
pub(super) fn find_hidden<'a>(
    object: &mut Object<'a>,
    module: &'a Module,
    image: &Image,
    interpreter: &mut Interpreter<'_>,
) {
    for (id, variable) in module
        .variables
        .iter()
        .filter(|it| image.placements[&Global::Variable(it.0)] == Placement::Hidden)
    {
        let (size, align) = (
            object.layout.size(&variable.ty),
            variable.symbol.align.unwrap_or_else(|| object.layout.align(&variable.ty)),
        );
        let is_plain = may_be_merged(variable)
            && !variable.symbol.thread_local
            && !variable.initializer.as_ref().is_none_or(has_address);
        let bytes = if is_plain && size <= LARGEST {
            interpreter.initial_bytes(id, 0..size)
        } else {
            Vec::new()
        };
        if let Some(place) = (size > 0 && bytes.len() as u64 == size)
            .then(|| search(object, &bytes, align))
            .flatten()
        {
            object.define(name_in_object(&variable.symbol), place);
        }
    }
}

/// A piece that is just these bytes, or else the first place that has them.
fn search(object: &Object<'_>, bytes: &[ExpectedByte], align: u64) -> Option<(usize, u64)> {
    let sections = object.sections.iter().enumerate().filter(|(_, it)| {
        it.is_constant && !it.is_code && it.align >= align && it.name.starts_with(".rodata")
    });
    let places = sections.flat_map(|(index, section)| {
        let windows = (0..).zip(section.bytes.windows(bytes.len())).step_by(align as usize);
        let equal = windows.filter(|(_, found)| {
            bytes.iter().zip(*found).all(|(byte, &found)| byte.allows(Some(found)))
        });
        equal.filter_map(move |(start, _): (u64, _)| {
            let (piece, end) = (section.piece(start), start + bytes.len() as u64);
            let is_whole = piece.end >= end
                && section.relocations_in(start.saturating_sub(7)..end).is_empty()
                && piece.start % align == 0;
            is_whole.then_some((piece != (start..end), index, start))
        })
    });
    places.min().map(|(_, index, start)| (index, start))
}

impl Bytes<'_> {
    /// Those that the function names, that are sure to exist, and that share their bytes with no other.
    pub(super) fn declare_variables(&self, source: &Source<'_>, addresses: &Addresses<'_>) {
        let named =
            source.program.prologue.iter().filter_map(|it| {
                if let Action::Global(name) = it.action { Some(name) } else { None }
            });
        let named = FxHashSet::from_iter(named);
        let is_apart = |it: &&Variable| {
            it.symbol.linkage != Linkage::ExternWeak
                && it.initializer.is_some()
                && !may_be_merged(it)
                && !it.symbol.is_weak_non_odr()
        };
        for variable in self
            .module
            .variables
            .values()
            .filter(|it| named.contains(&*it.symbol.name))
            .filter(is_apart)
        {
            let (address, size) =
                (addresses.of_name(&variable.symbol.name), self.object.layout.size(&variable.ty));
            // A load cannot fault within an aligned block of which a part may be read.
            let size = size.next_multiple_of(variable.symbol.align.unwrap_or(1).min(WIDEST_ACCESS));
            addresses.world.memories.declare(Extent { address, size, is_local: false });
        }
    }
}
