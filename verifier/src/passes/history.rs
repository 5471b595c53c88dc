//! What the old function has done to memory in a refutation, on all its paths. Its text or its module
//! promises that some things never happen. A pass may rely on that, so a run in which they do is no
//! counterexample.

use super::frame::Accessing;
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::llvm::{Constant, DataLayout, Type};
use lockstep_ir::mir::{Promise, Reg};
use rustc_hash::FxHashMap;

/// Each access takes time for all before it.
const MAX_ACCESSES: usize = 2000;

#[derive(PartialEq)]
struct Access {
    when: Term,
    /// That, and no lifetime marker of its object has come since.
    is_current: Term,
    start: Term,
    number: Option<u64>,
    bytes: u32,
    /// The address of the stack object that it is to.
    local: Option<u64>,
    writes: bool,
    is_invariant: bool,
    tags: Vec<Promise>,
    root: Reg,
}

#[derive(Clone, Copy)]
struct Life {
    is_over: Term,
    /// Whether a callee may have written the object since its last marker.
    has_met_call: Term,
}

pub(super) struct History {
    accesses: Vec<Access>,
    /// By the address of each stack object.
    lives: FxHashMap<u64, Life>,
    /// Whether any two pointers may be apart.
    has_noalias: bool,
}

pub(super) fn number(terms: &Terms, address: Term) -> Option<u64> {
    terms.value(address)?.to_u64()
}

impl Access {
    fn overlaps(&self, terms: &Terms, start: Term, number: Option<u64>, bytes: u32) -> Term {
        let (before, both) = (u64::from(bytes - 1), u64::from(bytes - 1 + self.bytes));
        if let Some((ours, theirs)) = self.number.zip(number) {
            return terms.boolean(theirs.wrapping_sub(ours).wrapping_add(before) < both);
        }
        let [before, both] = [before, both].map(|it| terms.number(terms.width(start), it));
        terms.less(terms.add(terms.sub(start, self.start), before), both)
    }
}

impl History {
    pub fn new(locals: impl Iterator<Item = u64>, has_noalias: bool) -> History {
        let life = Life { is_over: Term::FALSE, has_met_call: Term::FALSE };
        History { accesses: Vec::new(), lives: locals.map(|it| (it, life)).collect(), has_noalias }
    }

    /// Notes an access on the path `when`. Gives the condition under which it breaks a promise.
    pub fn add(&mut self, terms: &Terms, when: Term, how: &Accessing, local: Option<u64>) -> Term {
        let (&Accessing { start, bytes, writes, root, .. }, promises) = (how, &how.note.promises);
        let is_invariant = promises.iter().any(|it| &*it.name == Promise::INVARIANT);
        let tags = promises.iter().filter(|it| it.is_about_aliasing()).cloned().collect();
        let (number, is_current) = (number(terms, start), when);
        let now = Access {
            when,
            is_current,
            start,
            number,
            bytes,
            local,
            writes,
            is_invariant,
            tags,
            root,
        };
        let conflicts = |other: &&Access| {
            let are_tagged_apart =
                || !now.tags.is_empty() && !other.tags.is_empty() && now.tags != other.tags;
            (writes || other.writes)
                && (is_invariant
                    || other.is_invariant
                    || self.has_noalias && root != other.root
                    || are_tagged_apart())
        };
        let others = self.accesses.iter().filter(conflicts);
        let clashes = others.map(|it| terms.and(it.overlaps(terms, start, number, bytes), it.when));
        let is_broken = terms.any(clashes.chain(local.map(|it| self.lives[&it].is_over)));
        if !self.accesses.contains(&now) {
            self.accesses.push(now);
        }
        terms.or(is_broken, terms.boolean(self.accesses.len() > MAX_ACCESSES))
    }

    pub fn mark_life(&mut self, terms: &Terms, when: Term, local: u64, starts: bool) {
        for access in self.accesses.iter_mut().filter(|it| it.local == Some(local)) {
            access.is_current = terms.and(access.is_current, terms.not(when));
        }
        if let Some(life) = self.lives.get_mut(&local) {
            life.is_over = terms.ite(when, terms.boolean(!starts), life.is_over);
            life.has_met_call = terms.and(life.has_met_call, terms.not(when));
        }
    }

    pub fn call(&mut self, terms: &Terms, when: Term) {
        self.lives.values_mut().for_each(|it| it.has_met_call = terms.or(it.has_met_call, when));
    }

    fn writes_to(&self, local: u64) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(move |it| it.writes && it.local == Some(local))
    }

    /// Whether a byte of a stack object holds nothing. A callee may have filled one that is untouched.
    pub fn is_blank(&self, terms: &Terms, local: u64, address: Term) -> Term {
        let number = number(terms, address);
        let hits = self.writes_to(local).map(|it| (it, it.overlaps(terms, address, number, 1)));
        let hits = Vec::from_iter(hits.filter(|it| it.1 != Term::FALSE));
        let is_written = terms.any(hits.iter().map(|it| terms.and(it.1, it.0.is_current)));
        let was_written = terms.any(hits.iter().map(|it| terms.and(it.1, it.0.when)));
        let is_filled = terms.and(self.lives[&local].has_met_call, terms.not(was_written));
        terms.not(terms.or(is_written, is_filled))
    }

    /// The address and the size of each part of a stack object that holds something, and when it does.
    pub fn written(&self, local: u64) -> impl Iterator<Item = (Term, u64, Term)> {
        self.writes_to(local).map(|it| (it.start, it.bytes.into(), it.is_current))
    }
}

/// A byte of an initializer, unless it is padding or a part of an address.
pub(super) fn constant_byte(layout: DataLayout, constant: &Constant, offset: u64) -> Option<u8> {
    match constant {
        Constant::Zero(_) => Some(0),
        Constant::Bytes(bytes) => bytes.get(offset as usize).copied(),
        Constant::Int(bits) | Constant::Float(_, bits) => {
            let bytes = u64::from(bits.width() / 8);
            (bits.width().is_multiple_of(8) && offset < bytes).then_some(())?;
            let index = if layout.big_endian { bytes - 1 - offset } else { offset };
            Some(bits.lshr(8 * index as u32).word(0) as u8)
        }
        Constant::Aggregate(Type::Array(_, element), items) => {
            let stride = layout.size(element);
            constant_byte(layout, items.get(offset.checked_div(stride)? as usize)?, offset % stride)
        }
        Constant::Aggregate(Type::Struct(structure), items) => {
            let mut fields = layout.fields(structure).zip(items.iter());
            let ((start, _), item) =
                fields.find(|((start, size), _)| (*start..start + size).contains(&offset))?;
            constant_byte(layout, item, offset - start)
        }
        _ => None,
    }
}
