//! What the old function's run may not do to memory, because its text or its module promises otherwise.
//! A pass may rely on any of that, so a run that does is no counterexample.

use crate::passes::frame::Accessing;
use lockstep_ir::llvm::{Constant, DataLayout, Type};
use lockstep_ir::mir::{Promise, Reg};
use std::collections::BTreeMap;

#[derive(PartialEq)]
struct Toucher {
    writes: bool,
    is_invariant: bool,
    tags: Vec<Promise>,
    root: Reg,
}

/// The kinds of access that each byte has had.
#[derive(Default)]
pub(super) struct History(BTreeMap<u64, Vec<Toucher>>);

impl History {
    /// Whether the access keeps all promises. With `noalias`, any two pointers may be apart.
    pub fn admits(
        &mut self,
        address: u64,
        how: &Accessing,
        writes: bool,
        has_noalias: bool,
    ) -> bool {
        let promises = &how.note.promises;
        let is_invariant = promises.iter().any(|it| &*it.name == Promise::INVARIANT);
        let tags = promises.iter().filter(|it| it.is_about_aliasing()).cloned().collect();
        let now = Toucher { writes, is_invariant, tags, root: how.root };
        let conflicts = |other: &Toucher| {
            let are_tagged_apart =
                !now.tags.is_empty() && !other.tags.is_empty() && now.tags != other.tags;
            (now.writes || other.writes)
                && (now.is_invariant
                    || other.is_invariant
                    || are_tagged_apart
                    || has_noalias && now.root != other.root)
        };
        let earlier = self.0.entry(address).or_default();
        let is_admitted = !earlier.iter().any(conflicts);
        if !earlier.contains(&now) {
            earlier.push(now);
        }
        is_admitted
    }
}

/// A byte of an initializer, unless it is padding or a part of an address.
pub(super) fn constant_byte(layout: DataLayout, constant: &Constant, offset: u64) -> Option<u8> {
    match constant {
        Constant::Zero(_) => Some(0),
        Constant::Bytes(bytes) => bytes.get(offset as usize).copied(),
        Constant::Int(bits) | Constant::Float(_, bits) => {
            let bytes = u64::from(bits.width() / 8);
            (bits.width().is_multiple_of(8) && offset < bytes).then_some(())?;
            let index = if layout.big_endian { bytes - 1 - offset } else { offset };
            Some(bits.lshr(8 * index as u32).word(0) as u8)
        }
        Constant::Aggregate(Type::Array(_, element), items) => {
            let stride = layout.size(element);
            constant_byte(layout, items.get(offset.checked_div(stride)? as usize)?, offset % stride)
        }
        Constant::Aggregate(Type::Struct(structure), items) => {
            let mut fields = layout.fields(structure).zip(items.iter());
            let ((start, _), item) =
                fields.find(|((start, size), _)| (*start..start + size).contains(&offset))?;
            constant_byte(layout, item, offset - start)
        }
        _ => None,
    }
}
