//! Objects with their bounds, alignment and lifetime, and the accesses to them.
//!
//! The objects are the module's variables, then its functions, then what one run adds: allocas
//! and buffers of input. A buffer has no size of its own. It grows to cover what the run needs of
//! it, so the machine code is held to the smallest object that the run is defined on.

use super::events::History;
use super::noalias::Scopes;
use super::pages::{Byte, Bytes, PAGE, Pages, Part, encode};
use super::random::Random;
use super::scalar::{Origin, Scalar, State};
use super::sight::Exposure;
use super::{Result, SetAside};
use crate::Bits;
use crate::llvm::{Constant, DataLayout, FuncId, Global, Module, VarId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;
use std::ops::Range;

/// The room that one buffer may grow into.
pub const BUFFER_SIZE: u64 = 1 << 18;
pub const BUFFERS: u64 = 128;
/// The address that we pretend every hidden object has.
const HIDDEN_BASE: u64 = 1 << 30;

/// The addresses of input buffers. With 64-bit pointers their upper half is not zero, so that
/// code which drops it goes wrong.
pub fn buffer_area(layout: DataLayout) -> Range<u64> {
    let start = if layout.pointer_width > 32 { 0x55_4000_0000 } else { 0x4000_0000 };
    start..start + BUFFERS * BUFFER_SIZE
}

/// Stands for an `extern_weak` symbol in a set. Symbols that share a bit are null together.
pub fn weak_bit(global: Global) -> u64 {
    match global {
        Global::Variable(id) => 1 << (id.as_u32() % 32),
        Global::Function(id) => 1 << (32 + id.as_u32() % 32),
    }
}

/// Where the machine code has a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    At(u64),
    /// Somewhere: the address is not trusted, and the contents are not compared.
    Hidden,
    /// The module defines it and the machine code does not, so a run that needs it is set aside.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable(VarId),
    Function(FuncId),
    Stack,
    /// Input in the stack: the outermost function's `byval` copies and variadic areas, by number.
    Passed(usize),
    /// With the seed of its contents.
    Buffer(u64),
}

pub struct Object {
    pub kind: Kind,
    pub placement: Placement,
    pub size: u64,
    pub align: u64,
    pub live: bool,
    /// The offsets that exist. Only a buffer has fewer than `size`.
    pub extent: Range<u64>,
}

impl Object {
    fn new(kind: Kind, placement: Placement, size: u64, align: u64) -> Object {
        Object { kind, placement, size, align, live: true, extent: 0..size }
    }

    pub fn address(&self) -> Option<u64> {
        if let Placement::At(address) = self.placement { Some(address) } else { None }
    }

    /// The offset of `address`, if the object has room for `size` bytes there.
    pub fn offset_of(&self, address: u64, size: u64) -> Option<u64> {
        let offset = address.checked_sub(self.address().unwrap_or(HIDDEN_BASE))?;
        (offset.checked_add(size)? <= self.size).then_some(offset)
    }
}

/// A checked position in an object.
#[derive(Clone, Copy)]
pub struct Place {
    pub object: usize,
    pub offset: u64,
    pub scope: u32,
}

impl Place {
    pub fn start_of(object: usize) -> Place {
        Place { object, offset: 0, scope: 0 }
    }

    pub fn plus(self, distance: u64) -> Place {
        Place { offset: self.offset + distance, ..self }
    }
}

pub struct Memory<'m> {
    pub module: &'m Module,
    pub layout: DataLayout,
    pub objects: Vec<Object>,
    pub pages: Pages,
    pub scopes: Scopes,
    pub exposure: Exposure,
    /// Seeds the variables that are defined elsewhere.
    pub seed: u64,
    /// The input bytes that the run has drawn, by address.
    pub drawn: Vec<(u64, u8)>,
    /// The same for [`Kind::Passed`], by number and offset.
    pub passed: Vec<(usize, u64, u8)>,
    /// The aligned words of 4 bytes that atomic operations have touched.
    pub exclusive: BTreeSet<u64>,
    /// What the declarations that stand for weak aliases name.
    pub aliased: FxHashMap<Global, &'m Constant>,
    /// The buffers' objects.
    pub buffers: Vec<usize>,
    /// The same, by their place in the buffer area.
    buffer_at: [Option<u32>; BUFFERS as usize],
    pub history: History,
    /// Whether the accesses being made are those of an event.
    pub is_in_event: bool,
    /// The `extern_weak` symbols that are null, and those that the run has used.
    pub absent: u64,
    pub weak: u64,
    /// See [`super::Settings::frozen`].
    pub frozen: Option<u64>,
    /// The placed globals, by address.
    placed: Vec<(u64, usize)>,
}

fn aliased_declarations(module: &Module) -> FxHashMap<Global, &Constant> {
    let targets: FxHashMap<_, _> =
        module.aliases.iter().map(|alias| (&alias.symbol.name, &alias.target)).collect();
    let globals = module
        .variables
        .keys()
        .map(Global::Variable)
        .chain(module.functions.keys().map(Global::Function));
    globals
        .filter_map(|global| Some((global, *targets.get(&module.symbol(global).name)?)))
        .collect()
}

impl<'m> Memory<'m> {
    pub fn new(
        module: &'m Module,
        layout: DataLayout,
        place: impl Fn(Global) -> Placement,
    ) -> Memory<'m> {
        let aliased = aliased_declarations(module);
        let place =
            |global| if aliased.contains_key(&global) { Placement::Hidden } else { place(global) };
        let variables = module.variables.iter().map(|(id, variable)| {
            let align = variable.symbol.align.unwrap_or_else(|| layout.align(&variable.ty));
            let size = variable.extent(layout);
            Object::new(Kind::Variable(id), place(Global::Variable(id)), size, align)
        });
        let functions = module.functions.keys();
        let functions =
            functions.map(|id| Object::new(Kind::Function(id), place(Global::Function(id)), 1, 1));
        let objects: Vec<_> = variables.chain(functions).collect();
        let mut placed: Vec<_> = (objects.iter().enumerate())
            .filter(|(_, object)| object.size > 0)
            .filter_map(|(index, object)| Some((object.address()?, index)))
            .collect();
        placed.sort_unstable();
        Memory {
            module,
            layout,
            objects,
            pages: Pages::default(),
            scopes: Scopes::default(),
            exposure: Exposure::default(),
            seed: 0,
            frozen: None,
            drawn: Vec::new(),
            passed: Vec::new(),
            exclusive: BTreeSet::new(),
            aliased,
            buffers: Vec::new(),
            buffer_at: [None; _],
            history: History::default(),
            is_in_event: false,
            absent: 0,
            weak: 0,
            placed,
        }
    }

    pub fn reset(&mut self) {
        self.objects.truncate(self.module.variables.len() + self.module.functions.len());
        self.pages.clear();
        self.scopes.clear();
        self.exposure.clear();
        self.drawn.clear();
        self.passed.clear();
        self.exclusive.clear();
        self.buffers.clear();
        self.buffer_at.fill(None);
        self.history.events.clear();
        self.history.plain.clear();
        (self.history.is_cut_short, self.is_in_event, self.absent, self.weak) =
            (false, false, 0, 0);
    }

    pub fn object_of(&self, global: Global) -> usize {
        match global {
            Global::Variable(id) => id.as_u32() as usize,
            Global::Function(id) => self.module.variables.len() + id.as_u32() as usize,
        }
    }

    /// The address of an object's first byte.
    pub fn pointer_to(&self, index: usize) -> Scalar {
        let (object, width) = (&self.objects[index], self.layout.pointer_width);
        let pointer = match object.address() {
            Some(address) => Bits::new(width, address).into(),
            None => {
                let untrusted = !&Bits::new(width, object.align.min(HIDDEN_BASE) - 1);
                Scalar::partly(Bits::new(width, HIDDEN_BASE), untrusted, State::Defined)
            }
        };
        pointer.with_origin(Origin::of(index))
    }

    pub fn allocate(&mut self, size: u64, align: u64) -> usize {
        self.objects.push(Object::new(Kind::Stack, Placement::Hidden, size, align));
        self.objects.len() - 1
    }

    /// Starts or ends the life of an alloca. Either way its contents are lost.
    pub fn set_live(&mut self, object: usize, live: bool) {
        self.objects[object].live = live;
        self.pages.release(object);
    }

    /// `address` as a pointer. In the buffer area it gets a buffer, with `seed` if that is new.
    pub fn input_pointer(&mut self, address: u64, seed: u64) -> Scalar {
        if let Some(number) = self.buffer_number(address)
            && self.object_at(address).is_none()
        {
            let offset = address % BUFFER_SIZE;
            let placement = Placement::At(address - offset);
            let buffer = Object::new(Kind::Buffer(seed), placement, BUFFER_SIZE, 1);
            self.buffers.push(self.objects.len());
            self.buffer_at[number] = Some(self.objects.len() as u32);
            self.objects.push(Object { extent: offset..offset, ..buffer });
        }
        let pointer = Scalar::from(Bits::new(self.layout.pointer_width, address));
        let origin = self.origin_of(&pointer);
        pointer.with_origin(origin)
    }

    #[inline]
    fn buffer_number(&self, address: u64) -> Option<usize> {
        let area = buffer_area(self.layout);
        area.contains(&address).then(|| ((address - area.start) / BUFFER_SIZE) as usize)
    }

    /// The object at a trusted address.
    pub fn object_at(&self, address: u64) -> Option<usize> {
        if let Some(buffer) = self.buffer_number(address).and_then(|it| self.buffer_at[it]) {
            return Some(buffer as usize);
        }
        let below = self.placed.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
        let index = self.placed[below].1;
        self.objects[index].offset_of(address, 1).map(|_| index)
    }

    /// What `pointer` is based on. One made from an integer is based on what it points into.
    pub fn origin_of(&self, pointer: &Scalar) -> Origin {
        match (pointer.origin.object(), pointer.exact()) {
            (None, Some(bits)) => self.object_at(bits.word(0)).map_or(Origin::NONE, Origin::of),
            _ => pointer.origin,
        }
    }

    /// The place of `pointer`, if the object of `origin` has `size` bytes there or can grow to.
    pub fn reach(&mut self, origin: Origin, pointer: &Scalar, size: u64) -> Option<Place> {
        let index = origin.object()?;
        let object = &mut self.objects[index];
        let offset = object.offset_of(pointer.bits.word(0), size)?;
        object.extent = object.extent.start.min(offset)..object.extent.end.max(offset + size);
        Some(Place { object: index, offset, scope: origin.scope })
    }

    /// Checks an access of `size` bytes.
    pub fn locate(&mut self, pointer: &Scalar, size: u64, align: u64) -> Result<Place> {
        let origin = self.origin_of(pointer);
        let Some(index) = origin.object() else {
            pointer.require("an address", "an access through poison")?;
            return Err(SetAside::Undefined("an access through a pointer to no object"));
        };
        let (place, object) = (self.reach(origin, pointer, size), &self.objects[index]);
        let undefined = match (place, object.kind) {
            (None, Kind::Buffer(_)) => return Err(SetAside::Limit("the size of a buffer")),
            (_, Kind::Function(_)) => "an access to a function's code",
            (None, _) => "an access out of bounds",
            _ if !object.live => "an access to an alloca outside its lifetime",
            _ if !pointer.is_aligned(align) => "a misaligned access",
            (Some(place), _) => return Ok(place),
        };
        Err(SetAside::Undefined(undefined))
    }

    pub fn is_constant(&self, object: usize) -> bool {
        matches!(self.objects[object].kind, Kind::Variable(id) if self.module.variables[id].constant)
    }

    /// The seed of an object's contents, if they are input.
    pub fn input_seed(&self, object: usize) -> Option<u64> {
        match self.objects[object].kind {
            Kind::Buffer(seed) => Some(seed),
            Kind::Passed(number) => Some(Random::new(!self.seed).fork(number as u64).next_u64()),
            Kind::Variable(id) if self.module.variables[id].initializer.is_none() => {
                Some(Random::new(self.seed).fork(object as u64).next_u64())
            }
            _ => None,
        }
    }

    /// The page that holds `place`, made with its initial contents if it is new.
    #[inline]
    fn page(&mut self, place: Place) -> Result<usize> {
        self.pages.find(place.object, place.offset).map_or_else(|| self.new_page(place), Ok)
    }

    #[inline(never)]
    fn new_page(&mut self, place: Place) -> Result<usize> {
        let start = place.offset - place.offset % PAGE;
        let is_input = self.input_seed(place.object).is_some();
        let mut bytes = [if is_input { Byte::UNDRAWN } else { Byte::UNDEF }; PAGE as usize];
        if let (false, Kind::Variable(id)) = (is_input, self.objects[place.object].kind) {
            self.initial_bytes(id, start, &mut bytes)?;
        }
        self.pages.add(place.object, start, &bytes)
    }

    /// Calls `visit` on each of `size` bytes, with its distance from `place`.
    fn each_byte(
        &mut self,
        place: Place,
        size: usize,
        writes: bool,
        mut visit: impl FnMut(usize, &mut Byte),
    ) -> Result<()> {
        let mut done = 0;
        while done < size {
            let at = place.plus(done as u64);
            let (index, first) = (self.page(at)?, (at.offset % PAGE) as usize);
            let (page, count) =
                (&mut self.pages.all[index], (size - done).min(PAGE as usize - first));
            (done..)
                .zip(&mut page.bytes[first..first + count])
                .for_each(|(at, byte)| visit(at, byte));
            if writes {
                self.pages.note_store(index, u32::MAX >> (32 - count) << first);
            }
            done += count;
        }
        Ok(())
    }

    /// As [`Memory::peek`], with no copy, unless the bytes cross from one page to the next.
    #[inline]
    pub fn in_one_page(&mut self, place: Place, size: usize) -> Result<Option<&[Byte]>> {
        let first = (place.offset % PAGE) as usize;
        if size == 0 || first + size > PAGE as usize {
            return Ok(None);
        }
        let page = self.page(place)?;
        Ok(Some(&self.pages.all[page].bytes[first..first + size]))
    }

    /// The bytes as they are, with input left undrawn. This is not an access by the program.
    pub fn peek(&mut self, place: Place, size: usize) -> Result<Bytes> {
        if let Some(bytes) = self.in_one_page(place, size)? {
            return Ok(Bytes::from_slice(bytes));
        }
        let mut bytes: Bytes = smallvec![Byte::UNDEF; size];
        self.each_byte(place, size, false, |at, byte| bytes[at] = *byte)?;
        Ok(bytes)
    }

    /// Makes `bytes` the initial contents of those bytes at `place` that are still undrawn.
    pub fn supply(&mut self, place: Place, bytes: &[Byte]) -> Result<()> {
        let mut supplied = SmallVec::<[(u64, u8); 16]>::new();
        self.each_byte(place, bytes.len(), false, |at, byte| {
            if byte.part == Part::Undrawn {
                *byte = bytes[at];
                supplied.push((place.offset + at as u64, byte.value));
            }
        })?;
        let (object, supplied) = (&self.objects[place.object], supplied.into_iter());
        if let Kind::Passed(number) = object.kind {
            self.passed.extend(supplied.map(|(offset, value)| (number, offset, value)));
        } else if let Some(start) = object.address() {
            self.drawn.extend(supplied.map(|(offset, value)| (start + offset, value)));
        }
        Ok(())
    }

    /// An exclusive store may write back what it read, and may be a word wide for less than that.
    pub fn note_exclusive(&mut self, place: Place, size: u64) {
        if let Some(base) = self.objects[place.object].address() {
            let start = base + place.offset;
            self.exclusive.extend((start & !3..start + size).step_by(4));
        }
    }

    /// Reads bytes. Input that is still undrawn becomes random.
    pub fn read(&mut self, place: Place, size: usize) -> Result<Bytes> {
        self.scopes.access(place, size, false)?;
        self.note_access(place, size, false);
        let bytes = self.peek(place, size)?;
        let undrawn = bytes.iter().any(|byte| byte.part == Part::Undrawn);
        let Some(seed) = undrawn.then(|| self.input_seed(place.object)).flatten() else {
            return Ok(bytes);
        };
        let mut random = Random::new(seed).fork(place.offset);
        let fresh: Bytes = (0..size).map(|_| Byte::plain(random.next_u64() as u8)).collect();
        self.supply(place, &fresh)?;
        self.peek(place, size)
    }

    pub fn write(
        &mut self,
        place: Place,
        size: usize,
        source: impl Fn(usize) -> Byte,
    ) -> Result<()> {
        if self.is_constant(place.object) {
            return Err(SetAside::Undefined("a store to a constant"));
        }
        self.scopes.access(place, size, true)?;
        self.note_access(place, size, true);
        self.each_byte(place, size, true, |at, byte| *byte = source(at))
    }

    pub fn store(&mut self, place: Place, value: &Scalar) -> Result<()> {
        let bytes = encode(value, self.layout);
        self.write(place, bytes.len(), |at| bytes[at])
    }
}
