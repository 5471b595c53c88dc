//! Volatile accesses, which are events. In MIR, one that no instruction can make may become several.

use super::memory::Place;
use super::promises::Exposure;
use super::run::{Run, Sight};
use super::world::{Table, Tag, Value};
use crate::program::{Access, Leaf};
use crate::term::Term;
use lockstep_ir::semantics::Val;

pub(super) const LOAD: &str = "volatile load";

/// Where and when the target makes a volatile access.
#[derive(Clone, Copy)]
pub(super) struct Volatile {
    number: Term,
    address: Term,
    bytes: u32,
}

impl Run<'_, '_, '_> {
    /// `values` are the address, and the value stored or the bytes loaded from. Gives the event's number.
    pub fn volatile(&mut self, kind: String, bytes: u32, values: Vec<Value>) -> Term {
        let (number, address) = (self.path.events, values[0].val.bits);
        self.loosen(self.world.is_local(values[0].origin), "an alloca is accessed as volatile");
        self.expose(&values[0], Exposure::Passed);
        self.trace.volatiles.push(Volatile { number, address, bytes });
        let is_load = kind.starts_with(LOAD);
        self.event(kind, "", values, Sight::Nothing);
        // Like a call, it may not return, so undefined behaviour after it does not excuse it.
        let returns = self.world.unknown(Table::Returns, number, 1);
        if is_load {
            self.loosen(
                self.terms.not(returns),
                "a volatile load may or may not be sure to return",
            );
        }
        self.path.when = self.terms.and(self.path.when, returns);
        self.advance();
        number
    }

    /// The offsets and sizes of the accesses in which the source makes this one. Those of the
    /// target are a guess at them, and are taken if they cover each byte once.
    fn pieces(&mut self, address: Term, bytes: u32, access: Access) -> Vec<(u32, u32)> {
        let (terms, word) = (self.terms, self.world.layout.pointer_width / 8);
        let is_whole = bytes.is_power_of_two() && bytes <= word && access.align >= bytes.into();
        let Some(others) = self.target_volatiles.filter(|_| access.volatile && !is_whole) else {
            return vec![(0, bytes)];
        };
        self.loosen(Term::TRUE, "a volatile access may be split");
        let (mut pieces, mut number) = (Vec::<(u32, u32)>::new(), self.path.events);
        while pieces.iter().map(|it| it.1).sum::<u32>() < bytes {
            let piece = others.iter().filter(|it| it.number == number).find_map(|other| {
                let offset = terms.value(terms.sub(other.address, address))?.saturating_u32();
                let end = offset.checked_add(other.bytes).filter(|&end| end <= bytes)?;
                let is_new = pieces.iter().all(|&(at, size)| end <= at || at + size <= offset);
                is_new.then_some((offset, other.bytes))
            });
            let Some(piece) = piece else { return vec![(0, bytes)] };
            pieces.push(piece);
            number = self.next(number);
        }
        pieces
    }

    /// Loads `width` bits for an instruction of MIR, or stores them if they are given.
    pub fn machine_access(
        &mut self,
        place: Place,
        width: u32,
        stored: Option<Term>,
        access: Access,
    ) -> Term {
        let (terms, bytes) = (self.terms, width / 8);
        let mut whole = stored.unwrap_or_else(|| terms.number(width, 0));
        for (offset, size) in self.pieces(place.address, bytes, access) {
            let address = terms.add(place.address, self.world.word(offset.into()));
            let pointer = Value { val: Val::defined(terms, address), origin: place.origin };
            let align = 1 << (access.align | u64::from(offset)).trailing_zeros();
            let low = 8 * if self.world.layout.big_endian { bytes - offset - size } else { offset };
            if stored.is_some() {
                let part = self.world.tagged(terms.extract(whole, low, 8 * size), Tag::Plain);
                self.store(&part, &pointer, Access { align, ..access });
            } else {
                let part = self.load(&pointer, Leaf::integer(8 * size), Access { align, ..access });
                self.use_value(&part);
                whole = terms.insert(whole, low, part.val.bits);
            }
        }
        whole
    }
}
