//! The stores that the callee of a call out of the module can see.
//!
//! A callee with no limits sees every variable and buffer, and every alloca whose address has reached
//! it or an earlier callee, directly or through stored pointers. Each stored byte is recorded for the
//! first such call that sees it, so the record costs no more than the stores did.

use super::Result;
use super::execute::Execution;
use super::footprint::ExpectedByte;
use super::memory::{Kind, Memory, Place};
use super::pages::{PAGE, Pages, Part, decode};
use super::scalar::Scalar;
use super::stand_in::Call;
use crate::llvm::{Function, Markers, Signature, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::ops::Range;

/// A callee with limits leaves what it saw to be recorded again, so it is shown only this many pages.
const GLIMPSE: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// Each comes after that of the object which holds its pointer.
    pub anchors: Vec<Anchor>,
    pub stores: Vec<Stored>,
    /// If the callee has no limits, `stores` has every byte at a trusted address that was stored to
    /// since the last such call, but for those at these addresses. Its anchors serve later calls too.
    pub complete_except: Option<Vec<Range<u64>>>,
}

/// An address, or an offset in an object that has an [`Anchor`].
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub object: Option<usize>,
    pub offset: u64,
}

/// Tells where machine code has an object whose address is not trusted: by a pointer into it.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub object: usize,
    pub holder: Holder,
    /// Where in the object the pointer points.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Holder {
    /// By its index in [`Call::arguments`].
    Argument(usize),
    Memory(Location),
}

/// Those of the 32 bytes from `start` that have a bit in `mask`.
#[derive(Clone, Debug)]
pub struct Stored {
    pub start: Location,
    pub mask: u32,
    values: [u8; PAGE as usize],
    trusted: [u8; PAGE as usize],
}

impl Stored {
    /// The bytes, if the first of the 32 is at `start`.
    pub fn bytes(&self, start: u64) -> impl Iterator<Item = ExpectedByte> {
        (0..PAGE as usize).filter(|at| self.mask >> at & 1 == 1).map(move |at| ExpectedByte {
            address: start.wrapping_add(at as u64),
            value: self.values[at],
            trusted: self.trusted[at],
        })
    }
}

/// Which objects other modules can reach, where their kinds do not tell.
#[derive(Default)]
pub struct Exposure {
    /// Objects with no trusted address, of which a callee may have kept a pointer.
    escaped: FxHashSet<usize>,
    /// Buffers from `noalias` results, of which none may have.
    pub fresh: Vec<usize>,
}

impl Exposure {
    pub fn clear(&mut self) {
        self.escaped.clear();
        self.fresh.clear();
    }
}

/// Whether these attributes let a function read through its arguments, and read other memory.
fn may_read(markers: &Markers) -> [bool; 2] {
    let mut reads = [true; 2];
    for marker in markers.iter() {
        match &*marker.name {
            "readnone" | "writeonly" | "inaccessiblememonly" | "intrinsic" => return [false; 2],
            "argmemonly" | "inaccessiblemem_or_argmemonly" => reads[1] = false,
            "memory" => {
                let parts = || marker.value.split(',');
                let other = parts().find(|it| !it.contains(':'));
                let own = parts().find(|it| it.contains("argmem")).or(other);
                reads[0] &= own.is_some_and(|it| it.contains("read"));
                reads[1] &= other.is_some_and(|it| it.contains("read"));
            }
            _ => {}
        }
    }
    reads
}

/// The making of one [`Sight`].
struct Survey<'a, 'm> {
    memory: &'a mut Memory<'m>,
    sight: Sight,
    is_complete: bool,
    /// A `tail` call promises to leave allocas alone.
    sees_stack: bool,
    pending: Vec<usize>,
    reached: SmallVec<[usize; 8]>,
}

impl Execution<'_, '_, '_> {
    /// Call it before the stand-in changes anything.
    pub fn sight(&mut self, call: &Call, declared: Option<&Function>) -> Result<Sight> {
        let signatures =
            || std::iter::once(&*call.signature).chain(declared.map(|it| &it.signature));
        let limits = |it: &Signature| may_read(&it.markers);
        let [reads_arguments, reads_others] =
            signatures().map(limits).fold([true; 2], |a, b| [a[0] && b[0], a[1] && b[1]]);
        if !reads_arguments {
            return Ok(Sight::default());
        }
        let is_wide = reads_others && limits(&self.frame.plan.function.signature) == [true; 2];
        let calls_back = !signatures().any(|it| it.markers.has("nocallback"));
        let is_complete = is_wide && calls_back && !call.is_removable;
        self.spend(if is_complete { self.memory.pages.unseen.len() as u64 / 256 } else { 0 })?;
        let mut survey = Survey {
            memory: self.memory,
            sight: Sight::default(),
            is_complete,
            sees_stack: !call.signature.markers.has("tail"),
            pending: Vec::new(),
            reached: SmallVec::new(),
        };
        if is_wide {
            survey.add_exposed(calls_back);
        }
        let mut index = 0;
        for (number, param) in call.signature.params.iter().enumerate() {
            let attributes =
                || signatures().filter_map(|it| Some(&it.params.get(number)?.attributes));
            let markers = || attributes().flat_map(|it| it.markers.iter());
            let says = |names: &[&str]| markers().any(|it| names.contains(&&*it.name));
            if param.ty == Type::Ptr
                && attributes().all(|it| it.byval.is_none() && it.sret.is_none())
                && !says(&["readnone", "writeonly", "initializes"])
            {
                let escapes = !says(&["nocapture", "captures"]);
                survey.reach(&call.arguments[index], Holder::Argument(index), is_wide, escapes);
            }
            index += param.ty.scalar_count() as usize;
        }
        survey.finish(is_wide)
    }
}

impl Memory<'_> {
    fn is_exposed(&self, object: usize) -> bool {
        match self.objects[object].address() {
            Some(_) => !self.exposure.fresh.contains(&object),
            None => self.exposure.escaped.contains(&object),
        }
    }
}

impl Survey<'_, '_> {
    fn may_see(&self, object: usize) -> bool {
        self.sees_stack || self.memory.objects[object].kind != Kind::Stack
    }

    /// Adds the changed pages that a callee needs no argument to reach. Only by calling back can it
    /// read an internal variable.
    fn add_exposed(&mut self, calls_back: bool) {
        let mut unseen = std::mem::take(&mut self.memory.pages.unseen);
        let start = if self.is_complete { 0 } else { unseen.len().saturating_sub(GLIMPSE) };
        let (memory, mut hidden) = (&*self.memory, Vec::new());
        for &index in &unseen[start..] {
            let page = &memory.pages.all[index];
            if page.unseen == 0 || !memory.is_exposed(page.object) {
                continue;
            }
            let is_internal = matches!(memory.objects[page.object].kind,
                Kind::Variable(id) if memory.module.variables[id].symbol.is_internal());
            let is_visible = self.may_see(page.object)
                && !memory.scopes.guard(page.object)
                && (calls_back || !is_internal);
            if is_visible { self.pending.push(index) } else { hidden.push(index) }
        }
        if self.is_complete {
            unseen.clear();
            unseen.append(&mut hidden);
        }
        self.memory.pages.unseen = unseen;
    }

    /// Adds the changed pages of the object that `pointer` points into.
    fn reach(&mut self, pointer: &Scalar, holder: Holder, is_wide: bool, escapes: bool) {
        let origin = self.memory.origin_of(pointer);
        let Some(index) = origin.object() else { return };
        let (memory, object) = (&*self.memory, &self.memory.objects[index]);
        let Some(offset) = object.offset_of(pointer.bits.word(0), 0) else { return };
        let (is_exposed, is_guarded) = (memory.is_exposed(index), memory.scopes.guard(index));
        if matches!(object.kind, Kind::Function(_) | Kind::Passed(_))
            || !object.live
            || memory.is_constant(index)
            || is_wide && is_exposed && !is_guarded
            || is_guarded && !(is_wide && memory.scopes.is_only_guard(index, origin.scope))
        {
            return;
        }
        if !self.reached.contains(&index) {
            self.reached.push(index);
            if object.address().is_none() {
                self.sight.anchors.push(Anchor { object: index, holder, offset });
            }
            if self.may_see(index) {
                let pages = memory.pages.of(index).take(if self.is_complete {
                    usize::MAX
                } else {
                    GLIMPSE
                });
                self.pending.extend(pages.filter(|&it| memory.pages.all[it].unseen != 0));
            }
        }
        if escapes && self.is_complete && !is_exposed && self.may_see(index) {
            self.memory.exposure.fresh.retain(|&it| it != index);
            self.memory.exposure.escaped.insert(index);
        }
    }

    fn location(&self, object: usize, offset: u64) -> Location {
        match self.memory.objects[object].address() {
            Some(address) => Location { object: None, offset: address + offset },
            None => Location { object: Some(object), offset },
        }
    }

    /// Follows the pointer that starts at `place`, if it is whole.
    fn follow(&mut self, place: Place) -> Result<()> {
        let layout = self.memory.layout;
        let size = layout.pointer_width / 8;
        if place.offset + u64::from(size) <= self.memory.objects[place.object].extent.end {
            let bytes = self.memory.peek(place, size as usize)?;
            let pointer = decode(&bytes, layout.pointer_width, layout);
            let holder = Holder::Memory(self.location(place.object, place.offset));
            self.reach(&pointer, holder, true, true);
        }
        Ok(())
    }

    /// A pointer that the callee loads is no argument, so only one that is `is_wide` may use it.
    fn finish(mut self, is_wide: bool) -> Result<Sight> {
        let layout = self.memory.layout;
        let first =
            Part::Address(if layout.big_endian { layout.pointer_width / 8 - 1 } else { 0 } as u8);
        while let Some(index) = self.pending.pop() {
            let page = &mut self.memory.pages.all[index];
            let (object, start, mask) = (page.object, page.start, page.unseen);
            let values = std::array::from_fn(|at| page.bytes[at].value);
            let trusted = std::array::from_fn(|at| !page.bytes[at].untrusted);
            let pointers: SmallVec<[u64; 8]> = (0..PAGE)
                .filter(|&at| {
                    is_wide && mask >> at & 1 == 1 && page.bytes[at as usize].part == first
                })
                .collect();
            if self.is_complete {
                page.unseen = 0;
            }
            self.sight.stores.push(Stored {
                start: self.location(object, start),
                mask,
                values,
                trusted,
            });
            for at in pointers {
                self.follow(Place::start_of(object).plus(start + at))?;
            }
        }
        if self.is_complete {
            let Pages { unseen, all, .. } = &mut self.memory.pages;
            unseen.retain(|&index| all[index].unseen != 0);
        }
        let memory = &*self.memory;
        let hidden = memory.scopes.guarded().chain(memory.exposure.fresh.iter().copied());
        let hidden = hidden.filter_map(|index| {
            let object = &memory.objects[index];
            object.address().map(|start| start..start + object.size)
        });
        self.sight.complete_except = self.is_complete.then(|| hidden.collect());
        Ok(self.sight)
    }
}
