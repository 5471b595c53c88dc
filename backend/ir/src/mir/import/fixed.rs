//! Fixed stack objects. Their addresses are offsets from the stack pointer on entry, so two may overlap.
//! Yet llc takes accesses that name different ones to be apart, and an immutable one never to change.

use super::builder::Builder;
use super::{Import, Promise};

#[derive(Default)]
pub(super) struct FixedObject {
    /// How far it lies above the stack pointer on entry.
    pub offset: i64,
    /// A dump shows none of these three.
    pub is_immutable: bool,
    pub is_aliased: bool,
    pub is_spill_slot: bool,
}

impl FixedObject {
    fn description(&self) -> (i64, [bool; 3]) {
        let FixedObject { offset, is_immutable, is_aliased, is_spill_slot } = *self;
        (offset, [is_immutable, is_aliased, is_spill_slot])
    }
}

impl Builder<'_, '_> {
    pub fn fixed_object(&self, number: u32) -> Import<&FixedObject> {
        let missing = || self.invalid(format!("%fixed-stack.{number} is not defined"));
        self.listing.fixed.get(&number).ok_or_else(missing)
    }

    /// What an access promises by naming the object. llc numbers objects anew when it reads a file,
    /// so their order counts only among those that are alike. With a tail call, it expects overlaps.
    pub fn fixed_promises(&self, number: u32, stores: bool) -> Import<Vec<Promise>> {
        let object = self.fixed_object(number)?;
        let description = object.description();
        let earlier = self.listing.fixed.iter().filter(|(other, it)| {
            !self.has_tail_call && **other < number && it.description() == description
        });
        let content = format!("{description:?} {}", earlier.count()).into();
        let invariant =
            (object.is_immutable && !stores).then(|| Promise::plain(Promise::INVARIANT));
        Ok(invariant
            .into_iter()
            .chain([Promise { name: Promise::POINTEE.into(), content }])
            .collect())
    }
}
