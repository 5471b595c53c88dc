//! The record of what other threads and devices can see of a run: volatile accesses, atomic
//! operations and fences, and where the plain accesses fall among them.

use super::Result;
use super::execute::Execution;
use super::footprint::ExpectedByte;
use super::memory::{Memory, Place};
use super::scalar::State;
use crate::llvm::{FuncId, Type};
use crate::{Atomic, Ordering};

/// A run records this many events, and as many plain accesses.
const MAX_RECORDS: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct History {
    pub events: Vec<Event>,
    /// Those to objects whose addresses are trusted.
    pub plain: Vec<PlainAccess>,
    /// Whether the run went on after one of the lists was full.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    /// `None` for a fence, and for an object whose address is not trusted.
    pub address: Option<u64>,
    /// What memory holds afterwards, by offset. `None` for a byte that need not be accessed.
    pub bytes: Vec<Option<ExpectedByte>>,
    /// How many calls that are not removable came before it, and how many plain accesses.
    pub calls: usize,
    pub plain: usize,
    pub function: FuncId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Volatile {
        writes: bool,
        shape: Shape,
        align: u64,
    },
    /// A `cmpxchg` that fails is a load.
    Atomic(Atomic, Ordering),
    Fence(Ordering),
}

/// What a volatile access moves, as far as that decides whether one instruction can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A pointer, a float, or an integer that fills its bytes.
    Scalar,
    /// With lanes of 8 to 64 bits.
    Vector,
    Pieces,
    /// The source of a copy, which may be read while the destination is written.
    Source,
}

#[derive(Clone, Copy, Debug)]
pub struct PlainAccess {
    pub address: u64,
    pub size: u64,
    pub writes: bool,
    /// Whether another thread may use the bytes: they are not constant, nor behind `noalias`.
    pub is_shared: bool,
}

impl Memory<'_> {
    pub fn note_access(&mut self, place: Place, size: usize, writes: bool) {
        let Some(base) = self.objects[place.object].address().filter(|_| !self.is_in_event) else {
            return;
        };
        let is_shared = place.scope == 0 && !self.is_constant(place.object);
        let history = &mut self.history;
        history.is_cut_short |= history.plain.len() == MAX_RECORDS;
        if !history.is_cut_short {
            let (address, size) = (base + place.offset, size as u64);
            history.plain.push(PlainAccess { address, size, writes, is_shared });
        }
    }
}

impl Execution<'_, '_, '_> {
    /// Records an event that has just happened to `size` bytes at `place`.
    pub fn note_event(&mut self, kind: EventKind, place: Option<Place>, size: u64) -> Result<()> {
        self.memory.is_in_event = false;
        let History { events, plain, is_cut_short } = &mut self.memory.history;
        *is_cut_short |= events.len() == MAX_RECORDS;
        if events.len() == MAX_RECORDS {
            return Ok(());
        }
        let (plain, function) = (plain.len(), self.frame.plan.id);
        let mut event =
            Event { kind, address: None, bytes: vec![], calls: self.kept_calls, plain, function };
        if let Some(place) = place {
            event.address = self.memory.objects[place.object].address().map(|it| it + place.offset);
            // LLVM drops a store of `undef`.
            let may_go = matches!(kind, EventKind::Volatile { writes: true, .. });
            let bytes = (0..).zip(self.memory.peek(place, size as usize)?);
            event.bytes.extend(bytes.map(|(at, byte)| {
                (!may_go || byte.state == State::Defined).then(|| ExpectedByte::new(at, &byte))
            }));
        }
        self.memory.history.events.push(event);
        Ok(())
    }

    /// Records a volatile load or store of a value of type `ty`.
    pub fn note_volatile(
        &mut self,
        place: Place,
        ty: &Type,
        align: Option<u64>,
        writes: bool,
    ) -> Result<()> {
        let layout = self.memory.layout;
        let (size, align) = (layout.store_size(ty), align.unwrap_or_else(|| layout.align(ty)));
        let shape = match ty {
            _ if ty.is_aggregate() => Shape::Pieces,
            Type::Vector(_, lane) if matches!(layout.width(lane), 8 | 16 | 32 | 64) => {
                Shape::Vector
            }
            Type::Vector(..) => Shape::Pieces,
            _ if size == 1 || u64::from(layout.width(ty)) == 8 * size => Shape::Scalar,
            _ => Shape::Pieces,
        };
        let count = self.memory.history.events.len();
        self.note_event(EventKind::Volatile { writes, shape, align }, Some(place), size)?;
        if let Some(event) = self.memory.history.events.get_mut(count).filter(|_| ty.is_aggregate())
        {
            let mut end = 0;
            for (offset, leaf) in layout.leaves(ty) {
                event.bytes[end..offset as usize].fill(None);
                end = (offset + layout.store_size(leaf)) as usize;
            }
            event.bytes[end..].fill(None);
        }
        Ok(())
    }
}
