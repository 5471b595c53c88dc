//! What the target must do as the source does, besides what the prover compares.
//!
//! The source leaves a note at each event and at each loop's header, and the target looks there. What
//! differs is a doubt or a proviso, and so never refutes.

use super::bytes::PROVENANCE;
use super::inlining::Segment;
use super::language::{Frame, Slot};
use super::origin::{Flag, Value};
use super::promises::Marks;
use crate::program::{Interface, Step};
use crate::prover::{Kind, Side};
use crate::symbolic::shape;
use crate::term::Term;
use lockstep_ir::llvm::AliasTag;
use rustc_hash::FxHashMap;
use std::mem::discriminant;

/// An access, and whether it writes.
type Tagged = (Range, bool);

/// What the source has done since the last cut.
#[derive(Default)]
pub(super) struct Record {
    last: Option<Side>,
    /// By how many events come before them, with when they are made.
    notes: FxHashMap<u32, Vec<(Term, Note)>>,
    /// By epoch, what it writes that others may see.
    writes: FxHashMap<u32, Vec<Range>>,
    /// By how many events come before them and by their alias tag, its accesses.
    tagged: FxHashMap<(u32, AliasTag), Vec<Tagged>>,
}

pub(super) struct Note {
    /// `None` at a loop's header.
    pub kind: Option<Kind>,
    pub interface: Option<Interface>,
    pub values: Vec<Value>,
    /// For each local that the event may see, whether it has escaped and whether it is alive.
    pub locals: Vec<[Term; 2]>,
    pub marks: Marks,
}

#[derive(Clone, Copy)]
struct Range {
    when: Term,
    address: Term,
    length: Term,
}

impl Record {
    /// Says whether the source starts from a cut, and forgets all if so.
    pub fn turn_to(&mut self, side: Side) -> bool {
        let starts = side == Side::Old && self.last != Some(side);
        if starts {
            *self = Record::default();
        }
        self.last = Some(side);
        starts
    }
}

impl Frame<'_> {
    pub fn note(&self, kind: Option<Kind>, values: &[Value]) -> Note {
        self.note_in(self.segment, kind, values)
    }

    fn note_in(&self, segment: &Segment, kind: Option<Kind>, values: &[Value]) -> Note {
        let mut marks = Marks::inherited(&self.activation.inherited, kind);
        if matches!(kind, None | Some(Kind::Call)) && self.body.must_progress(segment) {
            marks.add_progress();
        }
        Note { kind, interface: None, values: values.to_vec(), locals: Vec::new(), marks }
    }

    pub fn arrive(&self, header: &Segment) {
        if !self.shared.attempt.is_search {
            self.compare_notes(self.note_in(header, None, &[]));
        }
    }

    pub fn compare_notes(&self, new: Note) {
        let (terms, run, path) = (self.terms, self.run, self.run.path());
        if self.is_source() {
            new.marks.licence().into_iter().for_each(|it| self.may_explain(Term::TRUE, it));
            let mut record = self.shared.record.borrow_mut();
            return record.notes.entry(path.events).or_default().push((path.when, new));
        }
        let (record, class) =
            (self.shared.record.borrow(), |it: &Note| it.kind.as_ref().map(discriminant));
        for &(when, ref old) in record.notes.get(&path.events).into_iter().flatten() {
            if class(old) != class(&new) || terms.and(when, path.when) == Term::FALSE {
                continue;
            }
            let shapes =
                |it: &Note| Vec::from_iter(it.values.iter().map(|it| shape(terms, &it.val)));
            let is_alike = (&old.interface, shapes(old)) == (&new.interface, shapes(&new));
            match new.kind {
                Some(Kind::Call) if !is_alike => {
                    let is_same = terms.equal(old.values[0].val.bits, new.values[0].val.bits);
                    self.doubt(
                        terms.and(when, is_same),
                        "a function is called with two signatures",
                    );
                }
                Some(Kind::Trap(_)) if old.kind != new.kind => {
                    self.doubt(when, "the two sides trap with different codes");
                }
                _ if !is_alike => self.doubt(when, "the two sides pass values of different types"),
                _ => {
                    let pairs = old.values.iter().zip(&new.values);
                    let unclear =
                        pairs.map(|(old, new)| self.shared.bytes.doubt(terms, [old, new]));
                    self.doubt(terms.and(when, terms.any(unclear)), PROVENANCE);
                    new.marks
                        .objection(&old.marks)
                        .into_iter()
                        .for_each(|it| run.proviso_if(when, it));
                }
            }
            for (&[escaped, was_alive], &[escapes, is_alive]) in old.locals.iter().zip(&new.locals)
            {
                let differs = terms.and(when, terms.xor(escaped, escapes));
                self.doubt(differs, "the two sides let different allocas escape");
                let has_died = terms.all([when, escaped, was_alive, terms.not(is_alive)]);
                self.doubt(has_died, "an alloca that has escaped is dead at a call");
            }
        }
    }

    /// Two accesses break `!tbaa` by their tags and their bytes alone. So the target keeps it if each of
    /// its tagged accesses is one of the source's.
    pub fn compare_tags(&self, tag: &AliasTag, step: &Step<'_>, operands: &[Value]) {
        let (terms, path, writes) = (self.terms, self.run.path(), step.results.is_empty());
        let leaf =
            self.activation.program.leaves[*step.results.first().unwrap_or(&step.operands[0])];
        let (address, length) =
            (operands[usize::from(writes)].val.bits, self.word(leaf.width.div_ceil(8).into()));
        let mut record = self.shared.record.borrow_mut();
        let all = record.tagged.entry((path.events, tag.clone())).or_default();
        if self.is_source() {
            return all.push((Range { when: path.when, address, length }, writes));
        }
        let alike = all.iter().filter(|(it, wrote)| it.length == length && (*wrote || !writes));
        let is_old =
            terms.any(alike.map(|(it, _)| terms.and(it.when, terms.equal(it.address, address))));
        self.run.proviso_if(terms.not(is_old), "only the target has this `!tbaa` on an access");
    }

    /// Another thread may use a byte between two events, unless the source writes it there.
    pub fn forbid_race(&self, pointer: &Value, length: Term) {
        let (terms, path, address) = (self.terms, self.run.path(), pointer.val.bits);
        let locals = self.objects.locals_of(pointer.origin).into_iter();
        let escaped = locals.map(|(it, when)| terms.and(when, self.read(Slot::Escaped(it), 1)));
        let is_shared = terms.implies(pointer.origin.is(terms, Flag::Local), terms.any(escaped));
        let (when, mut record) = (terms.and(path.when, is_shared), self.shared.record.borrow_mut());
        let writes = record.writes.entry(path.epoch).or_default();
        let is_same = |it: &Range| {
            (it.address, it.length) == (address, length)
                && terms.implies(when, it.when) == Term::TRUE
        };
        if when == Term::FALSE || self.shared.attempt.is_search {
        } else if self.is_source() {
            writes.push(Range { when, address, length });
        } else if !writes.iter().any(is_same) {
            let bytes = match terms.value(length).and_then(|it| it.to_u64()).filter(|&it| it <= 16)
            {
                Some(count) => (0..count).map(|it| self.word(it)).collect(),
                None => vec![terms.variable(terms.width(address))],
            };
            let is_new = |offset: Term| {
                let at = terms.add(address, offset);
                let has = |it: &Range| {
                    terms.and(it.when, terms.less(terms.sub(at, it.address), it.length))
                };
                terms.and(terms.less(offset, length), terms.not(terms.any(writes.iter().map(has))))
            };
            let races = terms.and(is_shared, terms.any(bytes.into_iter().map(is_new)));
            self.run.proviso_if(races, "only the target writes memory that another thread may use");
        }
    }
}
