//! Holds memory, at a call out of the object, to the stores that the IR has made by then.

use crate::Kind;
use crate::boundary::Arrival;
use crate::call::{MachineCall, Step};
use crate::written::BLOCK;
use lockstep_ir::interpreter::{Holder, Location, Sight};
use smallvec::SmallVec;
use std::ops::Range;

type Anchored = SmallVec<[(usize, u64); 8]>;

impl MachineCall<'_> {
    /// Call it last of the checks on a call: once it passes, the call counts as made.
    pub fn check_sight(&mut self, sight: &Sight, arrival: &Arrival) -> Step<()> {
        let mut anchored = Anchored::new();
        for anchor in &sight.anchors {
            let pointer = match anchor.holder {
                Holder::Argument(index) => arrival.arguments[index].word(0),
                Holder::Memory(location) => {
                    let address = self.locate(location, &anchored);
                    let pointer = self.engine.load(address, self.engine.layout.pointer_width);
                    pointer.map_or(0, |it| it.word(0))
                }
            };
            anchored.push((anchor.object, pointer.wrapping_sub(anchor.offset)));
        }
        for stored in &sight.stores {
            let bytes = stored.bytes(self.locate(stored.start, &anchored));
            let mut compared = bytes.filter(|byte| byte.trusted != 0);
            compared.try_for_each(|byte| self.check_byte(byte, Some(arrival.callee)))?;
        }
        let Some(hidden) = &sight.complete_except else { return Ok(()) };
        for stored in sight.stores.iter().filter(|it| it.start.object.is_none()) {
            self.shown.account_for(stored.start.offset, stored.mask);
        }
        self.check_nothing_is_early(hidden, arrival.callee)?;
        self.shown.written.clear();
        self.shown.addresses.extend(anchored);
        Ok(())
    }

    fn locate(&self, Location { object, offset }: Location, anchored: &Anchored) -> u64 {
        let start = object.and_then(|object| {
            let own = anchored.iter().find(|it| it.0 == object).map(|it| it.1);
            own.or_else(|| self.shown.addresses.get(&object).copied())
        });
        start.unwrap_or(0).wrapping_add(offset)
    }

    /// What is left of the code's writes are stores that the IR makes only after the call.
    fn check_nothing_is_early(&self, hidden: &[Range<u64>], callee: u64) -> Step<()> {
        let footprint = self.footprint;
        let blocks = self.shown.written.iter().filter(|it| *it.1 != 0);
        let bytes = blocks.flat_map(|(block, mask)| {
            (0..BLOCK).filter(move |at| mask >> at & 1 == 1).map(move |at| block * BLOCK + at)
        });
        let early = bytes.filter(|byte| {
            !hidden.iter().any(|range| range.contains(byte))
                && footprint.object_at(*byte).is_some()
                && !footprint.exclusive_words().contains(&(byte & !3))
        });
        let Some(byte) = early.min() else { return Ok(()) };
        let [byte, callee] = [byte, callee].map(|it| footprint.describe(it));
        let subject = format!("the byte at {byte} at the call to {callee}");
        Err(Kind::Miscompile.mismatch(subject, "no store to it yet", "one").into())
    }
}
