//! Sparse storage for the bytes of objects, so that a run costs what it touches.

use super::scalar::{Origin, Scalar, State};
use super::{Result, SetAside};
use crate::Bits;
use crate::llvm::DataLayout;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub const PAGE: u64 = 32;
/// 16 MiB of the program's memory.
const MAX_PAGES: usize = 1 << 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    pub value: u8,
    pub untrusted: u8,
    pub state: State,
    pub part: Part,
    pub origin: Origin,
}

/// What a byte was stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Plain,
    /// This byte of an address, from the least significant.
    Address(u8),
    /// This byte, from the least significant, of some NaN of so many bytes.
    Nan {
        index: u8,
        size: u8,
    },
    /// The top of an integer of odd width, with this mask of padding.
    Padded(u8),
    /// Input memory that has not been drawn yet.
    Undrawn,
}

pub type Bytes = SmallVec<[Byte; 8]>;

impl Byte {
    pub const UNDEF: Byte = Byte { untrusted: 0xff, state: State::Undef, ..Byte::plain(0) };
    pub const UNDRAWN: Byte = Byte { part: Part::Undrawn, ..Byte::UNDEF };

    pub const fn plain(value: u8) -> Byte {
        Byte { value, untrusted: 0, state: State::Defined, part: Part::Plain, origin: Origin::NONE }
    }
}

/// The bytes of `value`, in the order of their addresses.
pub fn encode(value: &Scalar, layout: DataLayout) -> Bytes {
    let is_address = value.origin != Origin::NONE && value.width() == layout.pointer_width;
    let size = value.width().div_ceil(8) as usize;
    let part = |index| match value.is_nan {
        true => Part::Nan { index, size: size as u8 },
        false if is_address => Part::Address(index),
        false => Part::Plain,
    };
    let mut bytes: Bytes =
        smallvec![Byte { state: value.state, origin: value.origin, ..Byte::plain(0) }; size];
    for (index, byte) in bytes.iter_mut().enumerate() {
        byte.value = value.bits.byte(index);
        byte.untrusted = value.untrusted.as_ref().map_or(0, |mask| mask.byte(index));
        byte.part = part(index as u8);
    }
    if let (Some(padding), Some(top)) = (padding(value.width()), bytes.last_mut()) {
        top.untrusted |= padding;
        top.part = Part::Padded(padding);
    }
    if layout.big_endian {
        bytes.reverse();
    }
    bytes
}

/// The value of `width` bits that `bytes` hold.
#[inline]
pub fn decode(bytes: &[Byte], width: u32, layout: DataLayout) -> Scalar {
    match layout.big_endian {
        true => from_least(&bytes.iter().rev().copied().collect::<Bytes>(), width, layout),
        false => from_least(bytes, width, layout),
    }
}

/// The first byte is the least significant.
fn from_least(bytes: &[Byte], width: u32, layout: DataLayout) -> Scalar {
    // Code generators may assume that padding is as their own store of that type leaves it.
    if let (Some(padding), Some(top)) = (padding(width), bytes.last())
        && top.part != Part::Padded(padding)
        && (top.value | top.untrusted) & padding != 0
    {
        return Scalar::poison(width);
    }
    let gather = |field: fn(&Byte) -> u8| {
        if width <= 64 {
            return Bits::new(
                width,
                bytes.iter().rfold(0, |high, byte| high << 8 | u64::from(field(byte))),
            );
        }
        Bits::from_le_bytes(width, &bytes.iter().map(field).collect::<SmallVec<[u8; 16]>>())
    };
    let state = bytes.iter().map(|byte| byte.state).fold(State::Defined, State::max);
    let value = Scalar::partly(gather(|byte| byte.value), gather(|byte| byte.untrusted), state);
    let origin = bytes[0].origin;
    let is_address = width == layout.pointer_width
        && (0..)
            .zip(bytes)
            .all(|(at, byte)| byte.part == Part::Address(at) && byte.origin == origin);
    let size = (width / 8) as u8;
    let is_nan =
        (0..=u8::MAX).zip(bytes).all(|(index, byte)| byte.part == Part::Nan { index, size });
    if is_address { value.with_origin(origin) } else { Scalar { is_nan, ..value } }
}

fn padding(width: u32) -> Option<u8> {
    (!width.is_multiple_of(8)).then(|| 0xff << (width % 8))
}

pub struct Page {
    pub object: usize,
    /// The offset in the object of the first byte.
    pub start: u64,
    pub bytes: [Byte; PAGE as usize],
    /// A bit for each byte that the run has stored to.
    pub written: u32,
    /// Those of them that no callee has been shown since.
    pub unseen: u32,
    /// The object's page that was made before this one.
    previous: Option<usize>,
}

#[derive(Default)]
pub struct Pages {
    pub all: Vec<Page>,
    /// The pages that have gained unseen bytes.
    pub unseen: Vec<usize>,
    index: FxHashMap<(usize, u64), usize>,
    newest: FxHashMap<usize, usize>,
    free: Vec<usize>,
}

impl Pages {
    pub fn clear(&mut self) {
        // Clearing a table costs its capacity, which later runs must not pay for one large one.
        if self.index.capacity() > 64 * self.all.len().max(16) {
            (self.index, self.newest) = Default::default();
        }
        self.all.clear();
        self.unseen.clear();
        self.index.clear();
        self.newest.clear();
        self.free.clear();
    }

    /// The place in `all` of the page that holds `offset`.
    #[inline]
    pub fn find(&self, object: usize, offset: u64) -> Option<usize> {
        self.index.get(&(object, offset / PAGE)).copied()
    }

    pub fn add(
        &mut self,
        object: usize,
        start: u64,
        &bytes: &[Byte; PAGE as usize],
    ) -> Result<usize> {
        let place = self.free.pop().unwrap_or(self.all.len());
        if place >= MAX_PAGES {
            return Err(SetAside::Limit("memory"));
        }
        let previous = self.newest.insert(object, place);
        let page = Page { object, start, bytes, written: 0, unseen: 0, previous };
        match self.all.get_mut(place) {
            Some(reused) => *reused = page,
            None => self.all.push(page),
        }
        self.index.insert((object, start / PAGE), place);
        Ok(place)
    }

    pub fn note_store(&mut self, place: usize, mask: u32) {
        let page = &mut self.all[place];
        if page.unseen == 0 {
            self.unseen.push(place);
        }
        page.written |= mask;
        page.unseen |= mask;
    }

    /// The places of an object's pages, from the newest.
    pub fn of(&self, object: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.newest.get(&object).copied(), |&place| self.all[place].previous)
    }

    /// Forgets the contents of `object`.
    pub fn release(&mut self, object: usize) {
        let mut next = self.newest.remove(&object);
        while let Some(place) = next {
            let page = &mut self.all[place];
            self.index.remove(&(object, page.start / PAGE));
            self.free.push(place);
            page.unseen = 0;
            next = page.previous;
        }
    }
}
