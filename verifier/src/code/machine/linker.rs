//! What each relocation computes, and what the entries that a linker makes for it hold.

use super::Machine;
use super::body::Word;
use crate::code::object::Relocation;
use crate::term::Term;
use lockstep_ir::Domain;
use object::elf::*;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

const PAGE: i64 = 1 << 12;

#[derive(Default)]
pub(super) struct Linker {
    /// What the offset table holds at each address.
    entries: RefCell<FxHashMap<Term, Term>>,
    special: RefCell<FxHashMap<Term, Special>>,
    /// The symbols that relocations have named.
    names: RefCell<FxHashMap<Term, usize>>,
}

/// An unknown that is good for one use only.
#[derive(Clone, Copy)]
pub(super) enum Special {
    /// Calling it with `$gp` set is calling this address.
    Lazy(Term),
    /// A call with this descriptor gives this distance from the thread pointer.
    Resolver(Term, Term),
    /// `__tls_get_addr` makes of it the address at this distance from the thread pointer.
    Index(Term),
}

/// The value that a row is given for its symbol, and a term that the row may make with a simpler one
/// that equals it.
pub(super) type Relocated = (Term, Option<(Term, Term)>);

impl Linker {
    pub fn entry_at(&self, address: Term) -> Option<Term> {
        self.entries.borrow().get(&address).copied()
    }

    pub fn special(&self, term: Term) -> Option<Special> {
        self.special.borrow().get(&term).copied()
    }

    pub fn symbol_at(&self, address: Term) -> Option<usize> {
        self.names.borrow().get(&address).copied()
    }
}

/// In an executable, a linker rewrites these words one by one, and takes them to be in their usual form.
pub(super) fn may_be_relaxed(words: &[Word], at: usize) -> bool {
    const DESCRIPTOR: [RelocationType; 4] = [
        R_AARCH64_TLSDESC_ADR_PAGE21,
        R_AARCH64_TLSDESC_LD64_LO12,
        R_AARCH64_TLSDESC_ADD_LO12,
        R_AARCH64_TLSDESC_CALL,
    ];
    let Some(own) = words[at].relocation else { return true };
    if own.kind == R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC {
        // It becomes a `movk` of its result, so that must be its base too.
        return (words[at].bits ^ words[at].bits >> 5) & 0x1f == 0;
    }
    let Some(place) = DESCRIPTOR.iter().position(|&it| it == own.kind) else { return true };
    DESCRIPTOR.into_iter().enumerate().all(|(index, kind)| {
        let other = (at + index).checked_sub(place).and_then(|it| words.get(it)?.relocation);
        other.is_some_and(|it| (it.kind, it.symbol) == (kind, own.symbol))
    })
}

impl Machine<'_> {
    /// `None` for one that is not modelled.
    pub(super) fn relocate(&self, relocation: &Relocation) -> Option<Relocated> {
        let (linker, addresses, world) = (&self.linker, &self.addresses, self.addresses.world);
        let (terms, symbol, addend) =
            (world.terms, self.object.symbols.get(relocation.symbol)?, relocation.addend?);
        let target = addresses.of_relocation(relocation)?;
        linker
            .names
            .borrow_mut()
            .extend((addend == 0 && !symbol.is_local).then_some((target, relocation.symbol)));
        let unknown = |what: &str| {
            world.address(
                &format!("the {what} for {} ({}) {addend:+}", symbol.name, relocation.symbol),
                8,
            )
        };
        let paged = |address: Term| {
            let [page, rest] = [-PAGE, PAGE - 1].map(|mask| terms.and(address, world.word(mask)));
            (address, Some((terms.add(page, rest), address)))
        };
        let entry = |what: &str, value: Term| {
            linker.entries.borrow_mut().insert(unknown(what), value);
            paged(unknown(what))
        };
        let low = |value: Term| terms.resize_signed(&terms.resize(value, 16), 32);
        let from_table = |what: &str| {
            (low(unknown(what)), terms.add(addresses.global_pointer(), low(unknown(what))))
        };
        let near_entry = |what: &str, value: Term| {
            linker.entries.borrow_mut().insert(from_table(what).1, value);
            (from_table(what).0, None)
        };
        let special = |term: Term, meaning: Special| {
            linker.special.borrow_mut().insert(term, meaning);
            term
        };
        let place = addresses.in_section(self.body.section, relocation.offset);
        Some(match (relocation.kind, symbol.is_thread_local) {
            (R_AARCH64_ADR_PREL_PG_HI21, false) => (self.start_of_block(target), None),
            (
                R_AARCH64_ADD_ABS_LO12_NC
                | R_AARCH64_LDST8_ABS_LO12_NC
                | R_AARCH64_LDST16_ABS_LO12_NC
                | R_AARCH64_LDST32_ABS_LO12_NC
                | R_AARCH64_LDST64_ABS_LO12_NC
                | R_AARCH64_LDST128_ABS_LO12_NC,
                false,
            ) => {
                let page = terms.and(self.start_of_block(target), world.word(-PAGE));
                (target, Some((terms.add(page, terms.and(target, world.word(PAGE - 1))), target)))
            }
            (
                R_AARCH64_CALL26
                | R_AARCH64_CONDBR19
                | R_AARCH64_TSTBR14
                | R_AARCH64_JUMP26
                | R_AARCH64_ADR_PREL_LO21
                | R_AARCH64_LD_PREL_LO19,
                false,
            ) => (target, None),
            (R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC, false)
                if addend == 0 || symbol.is_local =>
            {
                entry("entry", target)
            }
            (R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, true)
                if addend == 0 =>
            {
                entry("entry", target)
            }
            (
                R_AARCH64_TLSDESC_ADR_PAGE21
                | R_AARCH64_TLSDESC_LD64_LO12
                | R_AARCH64_TLSDESC_ADD_LO12
                | R_AARCH64_TLSDESC_CALL,
                true,
            ) if addend == 0 => entry(
                "descriptor",
                special(unknown("resolver"), Special::Resolver(unknown("descriptor"), target)),
            ),
            // The distance is from the `lui` of the pair, which the `addiu` follows at once.
            (kind @ (R_MIPS_HI16 | R_MIPS_LO16), _)
                if symbol.name == "_gp_disp" && symbol.definition.is_none() =>
            {
                let distance = terms.sub(addresses.global_pointer(), place);
                (addresses.plus(distance, addend + if kind == R_MIPS_LO16 { 4 } else { 0 }), None)
            }
            (R_MIPS_HI16 | R_MIPS_LO16, _)
                if symbol.name == "__gnu_local_gp" && symbol.definition.is_none() =>
            {
                (addresses.plus(addresses.global_pointer(), addend), None)
            }
            (R_MIPS_HI16 | R_MIPS_LO16 | R_MIPS_26, false) => (target, None),
            (R_MIPS_GPREL16, false) => {
                let distance = terms.sub(target, addresses.global_pointer());
                (distance, Some((terms.add(addresses.global_pointer(), low(distance)), target)))
            }
            (R_MIPS_GOT16, false) if symbol.is_local => {
                near_entry("page", terms.sub(target, low(target)))
            }
            (R_MIPS_GOT16, false) | (R_MIPS_TLS_GOTTPREL, true) if addend == 0 => {
                near_entry("entry", target)
            }
            (R_MIPS_CALL16, false) if addend == 0 && !symbol.is_local => {
                near_entry("lazy entry", special(unknown("stub"), Special::Lazy(target)))
            }
            (R_MIPS_TLS_GD, true) if addend == 0 => {
                special(from_table("index").1, Special::Index(target));
                (from_table("index").0, None)
            }
            _ => return None,
        })
    }

    /// An address in the same page, which is the same for all that no linker can part.
    fn start_of_block(&self, address: Term) -> Term {
        let (terms, (base, offset)) = (self.addresses.world.terms, self.addresses.split(address));
        let zeros = terms.value(terms.pieces(base)[0]).map_or(0, |it| it.trailing_zeros());
        self.addresses.plus(base, offset & -PAGE.min(1 << zeros.min(32)))
    }
}
