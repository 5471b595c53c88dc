//! The addresses that both sides use. Each is an unknown plus an offset, and so a proof holds wherever
//! a linker puts things.

use super::object::{Object, Relocation, Symbol};
use super::places::CALLEE;
use super::sightings::{Sightings, Use};
use crate::prover::{Mode, Run, State, Value, World};
use crate::symbolic::is_misaligned;
use crate::term::{Kind, Term};
use lockstep_ir::semantics::Val;
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::ops::Range;

pub(super) struct Addresses<'a> {
    pub world: &'a World<'a>,
    /// With none, nothing is known of any symbol.
    pub object: Option<&'a Object<'a>>,
    /// The stack pointer on entry.
    pub stack: Term,
    /// Only in a trial run.
    pub sightings: Option<Sightings>,
    /// The section, and the part of it, that starts at each unknown.
    pieces: RefCell<FxHashMap<Term, (usize, Range<u64>)>>,
    /// The unknowns for the symbols that may lie anywhere.
    symbols: RefCell<FxHashSet<Term>>,
}

impl<'a> Addresses<'a> {
    pub fn new(
        world: &'a World<'a>,
        object: Option<&'a Object<'a>>,
        stack_align: u64,
    ) -> Addresses<'a> {
        Addresses {
            world,
            object,
            stack: world.address("the stack", stack_align),
            sightings: None,
            pieces: RefCell::default(),
            symbols: RefCell::default(),
        }
    }

    pub fn watched(self) -> Addresses<'a> {
        Addresses { sightings: Some(Sightings::default()), ..self }
    }

    pub fn note(&self, run: &Run<'_>, how: Use, address: Term) {
        if self.world.terms.width(address) == self.world.layout.pointer_width {
            self.sightings.iter().for_each(|it| it.note(run.side(), how, address));
        }
    }

    /// An access, with what it stores.
    pub fn note_access(&self, run: &Run<'_>, address: Term, stored: Option<Term>) {
        if self.sightings.is_none() {
            return;
        } else if let Some(bits) = stored {
            self.note(run, Use::Holds(bits), address);
            self.note(run, Use::Stored(address), bits);
        }
        if self.world.terms.node(self.split(address).0).kind == Kind::Sum {
            self.note(run, Use::Indexed, address);
        }
    }

    pub fn note_call(&self, run: &Run<'_>, values: &State) {
        if let Some(callee) = values.get(CALLEE).filter(|_| self.sightings.is_some()) {
            values
                .iter()
                .for_each(|(cell, it)| self.note(run, Use::Passed(callee.bits, cell), it.bits));
        }
    }

    pub fn plus(&self, address: Term, offset: i64) -> Term {
        if offset == 0 { address } else { self.world.terms.add(address, self.world.word(offset)) }
    }

    /// `address` as an unknown and an offset.
    pub fn split(&self, address: Term) -> (Term, i64) {
        let (base, offset) = self.world.terms.split_offset(address);
        (base, offset.to_i64().expect("an address has at most 64 bits"))
    }

    pub fn thread_pointer(&self) -> Term {
        self.world.address("the thread pointer", 1)
    }

    pub fn global_pointer(&self) -> Term {
        self.world.address("the global pointer", 4)
    }

    /// What IR or MIR means by a name.
    pub fn of_name(&self, name: &str) -> Term {
        let Some(object) = self.object else { return self.world.address(&format!("@{name}"), 1) };
        let symbol = object.symbol(name);
        let value = self.of_symbol(symbol, 0);
        if symbol.is_thread_local {
            self.world.terms.add(self.thread_pointer(), value)
        } else {
            value
        }
    }

    /// For a thread-local symbol, its distance from the thread pointer.
    pub fn of_symbol(&self, symbol: Symbol<'_>, addend: i64) -> Term {
        match symbol.definition.filter(|_| symbol.is_final) {
            Some((section, offset)) if symbol.is_section => {
                self.in_section(section, offset.wrapping_add_signed(addend))
            }
            Some((section, offset)) => self.plus(self.in_section(section, offset), addend),
            None => {
                let start = self.world.address(&format!("@{}", symbol.name), symbol.align);
                self.symbols.borrow_mut().insert(start);
                self.plus(start, addend)
            }
        }
    }

    pub fn of_relocation(&self, relocation: &Relocation) -> Option<Term> {
        let symbol =
            self.object?.symbols.get(relocation.symbol).filter(|it| it.is_final || !it.is_local)?;
        (relocation.symbol > 0).then_some(self.of_symbol(*symbol, relocation.addend?))
    }

    pub fn in_section(&self, index: usize, offset: u64) -> Term {
        let section = &self.object.expect("a section is in an object").sections[index];
        let (piece, name) = (section.piece(offset), section.name);
        let align = 1 << (section.align | piece.start).trailing_zeros();
        let start = self.world.address(&format!("{name} ({index}) at {}", piece.start), align);
        let address = self.plus(start, offset.wrapping_sub(piece.start) as i64);
        self.pieces.borrow_mut().insert(start, (index, piece));
        address
    }

    /// Whether `address` is plainly that of a symbol or a section, plus a number.
    pub fn is_in_symbol(&self, address: Term) -> bool {
        let base = self.split(address).0;
        self.pieces.borrow().contains_key(&base) || self.symbols.borrow().contains(&base)
    }

    /// If `address` is in a constant section: that, and the offsets from there to the end of its piece.
    pub fn constants_from(&self, address: Term) -> Option<(usize, Range<u64>)> {
        let (base, offset) = self.split(address);
        let (section, piece) = self.pieces.borrow().get(&base)?.clone();
        let start = piece.start.checked_add(u64::try_from(offset).ok()?)?;
        (self.object?.sections[section].is_constant && start < piece.end)
            .then_some((section, start..piece.end))
    }

    /// The bytes at `address`, if no run can find others there.
    pub fn constant(&self, address: Term, bytes: u32) -> Option<Term> {
        let (object, terms) = (self.object?, self.world.terms);
        let (section, Range { start, end }) = self.constants_from(address)?;
        (u64::from(bytes) <= end - start).then_some(())?;
        let word = u64::from(object.layout.pointer_width / 8);
        match object.sections[section]
            .relocations_in(start.saturating_sub(word - 1)..start + u64::from(bytes))
        {
            [] => {}
            [only] if only.offset == start && bytes == 4 => {
                let target = self.of_relocation(only)?;
                return match only.kind {
                    elf::R_MIPS_32 => Some(target),
                    elf::R_MIPS_GPREL32 => Some(terms.sub(target, self.global_pointer())),
                    _ => None,
                };
            }
            _ => return None,
        }
        let part = |low: u32| {
            let count = (bytes - low).min(8);
            let skipped = if object.layout.big_endian { bytes - low - count } else { low };
            Some(terms.number(8 * count, object.read(section, start + u64::from(skipped), count)?))
        };
        Some(terms.join((0..bytes).step_by(8).map(part).collect::<Option<Vec<_>>>()?))
    }

    /// Gives a lane for each byte.
    pub fn load(&self, run: &Run<'_>, address: Term, bytes: u32, align: u32, mode: Mode) -> Value {
        self.note_access(run, address, None);
        let access = run.access(address, bytes, align, mode);
        match self.constant(address, bytes).filter(|_| !run.is_volatile(access, false)) {
            None => run.load(access),
            Some(bits) => {
                run.undefined_if(is_misaligned(run.terms, address, align.into()));
                Val { bits, poison: run.terms.number(bytes, 0) }
            }
        }
    }
}
