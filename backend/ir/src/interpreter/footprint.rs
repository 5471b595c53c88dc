//! What a run needed of memory and left in it, for the objects whose addresses are trusted.

use super::Interpreter;
use super::events::History;
use super::memory::{Kind, Memory};
use super::pages::{Byte, PAGE, Part};
use crate::llvm::{Constant, Global, VarId};
use std::collections::BTreeSet;
use std::ops::Range;

/// The memory of one run, as machine code at the same addresses must see it.
#[derive(Clone, Copy)]
pub struct Footprint<'a>(pub(super) &'a Memory<'a>);

/// A byte that memory must hold, in the bits of `trusted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExpectedByte {
    pub address: u64,
    pub value: u8,
    pub trusted: u8,
}

impl ExpectedByte {
    /// Whether memory may hold `actual`, which is `None` where there is no memory.
    pub fn allows(self, actual: Option<u8>) -> bool {
        actual.is_some_and(|actual| (actual ^ self.value) & self.trusted == 0)
    }

    pub(super) fn new(address: u64, byte: &Byte) -> ExpectedByte {
        ExpectedByte { address, value: byte.value, trusted: !byte.untrusted }
    }
}

impl<'a> Footprint<'a> {
    /// The addresses of each input buffer.
    pub fn buffers(self) -> impl Iterator<Item = Range<u64>> + 'a {
        self.0.buffers.iter().filter_map(move |&index| self.extent(index))
    }

    fn extent(self, index: usize) -> Option<Range<u64>> {
        let object = &self.0.objects[index];
        object.address().map(|base| base + object.extent.start..base + object.extent.end)
    }

    /// The addresses and initial values of the input bytes that the run depends on.
    pub fn inputs(self) -> &'a [(u64, u8)] {
        &self.0.drawn
    }

    /// The same for the function's `byval` copies and then its variadic areas, by their number and
    /// an offset.
    pub fn passed_inputs(self) -> &'a [(usize, u64, u8)] {
        &self.0.passed
    }

    /// The [`weak_bit`](super::weak_bit)s of the `extern_weak` symbols whose addresses it used.
    pub fn weak_symbols(self) -> u64 {
        self.0.weak
    }

    pub fn history(self) -> &'a History {
        &self.0.history
    }

    /// The aligned words of 4 bytes around atomic operations. Code may store to them, if it
    /// changes no byte that the run did not.
    pub fn exclusive_words(self) -> &'a BTreeSet<u64> {
        &self.0.exclusive
    }

    /// The address and the width of each NaN with an untrusted payload that the run left.
    pub fn nans(self) -> impl Iterator<Item = (u64, u32)> + 'a {
        let big_endian = self.0.layout.big_endian;
        self.stored().filter_map(move |(address, byte)| {
            let Part::Nan { index: 0, size } = byte.part else { return None };
            let start = if big_endian { address - u64::from(size - 1) } else { address };
            let is_whole = (0..size).all(|at| {
                let part = Part::Nan { index: if big_endian { size - 1 - at } else { at }, size };
                self.stored_at(start + u64::from(at)).is_some_and(|byte| byte.part == part)
            });
            is_whole.then_some((start, 8 * u32::from(size)))
        })
    }

    /// The final value of each byte that the run stored to.
    pub fn outputs(self) -> impl Iterator<Item = ExpectedByte> + 'a {
        self.stored().map(|(address, byte)| ExpectedByte::new(address, byte))
    }

    fn stored(self) -> impl Iterator<Item = (u64, &'a Byte)> {
        let placed = (self.0.pages.all.iter()).filter_map(move |page| {
            Some((page, self.0.objects[page.object].address()? + page.start))
        });
        placed.flat_map(|(page, start)| {
            let written = (0..PAGE).filter(|at| page.written >> at & 1 == 1);
            written.map(move |at| (start + at, &page.bytes[at as usize]))
        })
    }

    /// The addresses of the variable or buffer that holds `address`.
    pub fn object_at(self, address: u64) -> Option<Range<u64>> {
        let index = self.0.object_at(address)?;
        let is_data = !matches!(self.0.objects[index].kind, Kind::Function(_));
        self.extent(index).filter(|extent| is_data && extent.contains(&address))
    }

    /// For the object of an [`Anchor`](super::Anchor).
    pub fn is_alloca(self, object: usize) -> bool {
        self.0.objects[object].kind == Kind::Stack
    }

    /// Whether the run stored to `address`.
    pub fn wrote(self, address: u64) -> bool {
        self.stored_at(address).is_some()
    }

    /// Whether the run stored to all of these addresses, which lie in one object.
    pub fn wrote_all(self, addresses: Range<u64>) -> bool {
        let Some(object) = self.0.object_at(addresses.start) else { return false };
        let size = addresses.end - addresses.start;
        let Some(start) = self.0.objects[object].offset_of(addresses.start, size) else {
            return false;
        };
        (start - start % PAGE..start + size).step_by(PAGE as usize).all(|page| {
            let [low, high] = [start, start + size].map(|it| it.clamp(page, page + PAGE) - page);
            let wanted = ((1_u64 << high) - (1 << low)) as u32;
            let found = self.0.pages.find(object, page).map(|it| &self.0.pages.all[it]);
            found.is_some_and(|it| it.written & wanted == wanted)
        })
    }

    fn stored_at(self, address: u64) -> Option<&'a Byte> {
        let object = self.0.object_at(address)?;
        let offset = self.0.objects[object].offset_of(address, 1)?;
        let (page, at) = (&self.0.pages.all[self.0.pages.find(object, offset)?], offset % PAGE);
        (page.written >> at & 1 == 1).then(|| &page.bytes[at as usize])
    }

    /// `address` for a report, relative to a global if it is in one.
    pub fn describe(self, address: u64) -> String {
        let named = self.0.object_at(address).and_then(|index| {
            let object = &self.0.objects[index];
            let global = match object.kind {
                Kind::Variable(id) => Global::Variable(id),
                Kind::Function(id) => Global::Function(id),
                Kind::Stack | Kind::Passed(_) | Kind::Buffer(_) => return None,
            };
            Some((&self.0.module.symbol(global).name, object.offset_of(address, 1)?))
        });
        match named {
            Some((name, 0)) => format!("@{name}"),
            Some((name, offset)) => format!("@{name}+{offset}"),
            None => format!("{address:#x}"),
        }
    }
}

impl Interpreter<'_> {
    /// The address that a constant pointer holds, if that is trusted.
    pub fn address(&mut self, pointer: &Constant) -> Option<u64> {
        Some(self.memory.constant(pointer).ok()?.exact()?.word(0))
    }

    /// The bytes of a variable's initializer at these offsets, as far as they are known. Each has
    /// its offset for an address.
    pub fn initial_bytes(&mut self, variable: VarId, offsets: Range<u64>) -> Vec<ExpectedByte> {
        let mut bytes = vec![Byte::UNDEF; (offsets.end - offsets.start) as usize];
        match self.memory.initial_bytes(variable, offsets.start, &mut bytes) {
            Ok(()) => offsets.zip(&bytes).map(|(at, byte)| ExpectedByte::new(at, byte)).collect(),
            Err(_) => Vec::new(),
        }
    }
}
