//! Fixed stack objects. Their addresses are offsets from the stack pointer on entry, so two may overlap.
//! Yet llc takes accesses that name different ones to be apart, and an immutable one never to change.

use super::Promise;
use super::values::Importer;
use crate::mir::text::Read;
use crate::mir::text::syntax::FixedObject;

impl Importer<'_, '_> {
    pub fn fixed_object(&self, number: u32) -> Read<&FixedObject> {
        let missing = || self.invalid(format!("%fixed-stack.{number} is not defined"));
        self.listing.fixed.get(&number).ok_or_else(missing)
    }

    /// What an access promises by naming the object. llc numbers objects anew when it reads a file,
    /// so their order counts only among those that are alike. With a tail call, it expects overlaps.
    pub fn fixed_promises(&self, number: u32, stores: bool) -> Read<Vec<Promise>> {
        let object = self.fixed_object(number)?;
        let FixedObject { offset, is_immutable, is_aliased, is_spill_slot } = object;
        let is_earlier =
            |it: &(&u32, _)| !self.state.has_tail_call && *it.0 < number && it.1 == object;
        let earlier = self.listing.fixed.iter().filter(is_earlier).count();
        let content =
            format!("{offset} {is_immutable} {is_aliased} {is_spill_slot} {earlier}").into();
        let invariant =
            (object.is_immutable && !stores).then(|| Promise::plain(Promise::INVARIANT));
        Ok(invariant
            .into_iter()
            .chain([Promise { name: Promise::POINTEE.into(), content }])
            .collect())
    }
}
