//! How a proof reads the two functions: all that any reading makes poison or undefined is so, and the
//! new code may promise only what the old code does.

use super::frame::{Accessing, Frame, Reading, Values, inst_at, map_bytes};
use super::pair::Pair;
use super::questions::{Application, Question, Questions};
use super::{Attempt, volatile};
use crate::Reason;
use crate::prover::{Cause, Cell, Check, Extent, Kind, Mode, Name, Run, Side, Site, State};
use crate::prover::{Subject, Value, World};
use crate::term::Term;
use lockstep_ir::mir::{
    AccessNote, Block, EventKind, Imported, Inst, InstData, Opcode, Promise, Reg,
};
use lockstep_ir::semantics::{Outcome, Val};
use lockstep_ir::{Domain, Op};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::smallvec;
use std::cell::RefCell;
use std::hash::BuildHasher;

const CONVENTION: &str =
    "a call's register mask, call frame, opcode or implicit operands have changed";
const MARKERS: &str =
    "the two sides do not have the same lifetime markers and unused physical registers";
const EVENTS: &str = "the two sides do not make the same calls in the same order";
const BRANCH: &str = "a branch was not shown to go the same way";
/// Above the longest memory intrinsic that llc makes inline.
const LONGEST_EXPANSION: u64 = 600;
/// Added to the cell of a result, for whether it is poison.
const POISON: u64 = 1 << 63;

/// What a promise is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    BytesRead,
    BytesWritten,
    /// All that a memory intrinsic touches through this operand.
    Bulk(usize),
    /// The address is that of the object or IR value which is the promise's content.
    Pointee,
}

pub(super) struct Strict<'a> {
    pair: &'a Pair<'a>,
    world: &'a World<'a>,
    attempt: Attempt,
    bases: FxHashMap<&'a str, Term>,
    sizes: FxHashMap<Term, u64>,
    /// The stack objects whose lives the new function marks. It may drop all markers of any other.
    marked_slots: FxHashSet<u32>,
    /// For an old value with licences, the new one that is likely to stand for it, and whether by name.
    partners: FxHashMap<Reg, (Reg, bool)>,
    /// The last of those that each operation has taken its value from.
    licensed: RefCell<FxHashMap<Application, Reg>>,
    /// When the old side last took each edge.
    edges: RefCell<FxHashMap<[usize; 2], Term>>,
    questions: RefCell<Questions>,
    /// A number for each promise about bytes.
    promises: RefCell<FxHashMap<(Topic, Promise), u32>>,
    /// The undefined values that nothing freezes. None can stand for a frozen value.
    varying: RefCell<FxHashSet<Term>>,
}

fn partners(old: &Imported, new: &Imported) -> FxHashMap<Reg, (Reg, bool)> {
    let [olds, mut news] = [old, new].map(|side| {
        let all = side.promises.iter().filter(|it| !it.1.licences.is_empty());
        let mut all = Vec::from_iter(all.map(|(&reg, note)| (reg, &note.opcode)));
        all.sort_unstable();
        all
    });
    let names = new.names.iter().filter(|_| !olds.is_empty());
    let named = FxHashMap::from_iter(names.filter_map(|(reg, name)| Some((name.as_ref()?, reg))));
    let namesake = |reg: Reg| named.get(old.names[reg].as_ref()?).copied();
    let taken = FxHashSet::from_iter(olds.iter().filter_map(|it| namesake(it.0)));
    news.retain(|it| !taken.contains(&it.0));
    let pairs = olds.iter().filter_map(|&(reg, opcode)| {
        let next = || Some((news.remove(news.iter().position(|it| it.1 == opcode)?).0, false));
        Some((reg, namesake(reg).map(|it| (it, true)).or_else(next)?))
    });
    pairs.collect()
}

impl<'a> Strict<'a> {
    pub fn new(pair: &'a Pair<'a>, world: &'a World<'a>, attempt: Attempt) -> Strict<'a> {
        world.memories.has_poison.set(true);
        world.memories.relates_reads.set(false);
        let (mut bases, mut sizes) = (FxHashMap::default(), FxHashMap::default());
        for (name, object) in &pair.objects.all {
            let address = world.address(name, object.align);
            bases.insert(&**name, address);
            if let Some(size) = object.size {
                world.memories.declare(Extent { address, size, is_local: object.is_local });
                sizes.insert(address, size);
            }
        }
        let marked_slots = pair.new.events.values().filter_map(|it| match it.kind {
            EventKind::Lifetime { slot, .. } => Some(slot),
            EventKind::Visible | EventKind::Marker => None,
        });
        Strict {
            pair,
            world,
            attempt,
            bases,
            sizes,
            marked_slots: marked_slots.collect(),
            partners: partners(pair.old, pair.new),
            licensed: RefCell::default(),
            edges: RefCell::default(),
            questions: RefCell::default(),
            promises: RefCell::default(),
            varying: RefCell::default(),
        }
    }

    /// What was not shown. It names no register or number, so that reasons can be counted.
    pub fn explain(&self, check: &Check) -> Reason {
        let is_volatile = |kind: &Kind| matches!(kind, Kind::Load(_) | Kind::Store(_));
        let reason = match &check.subject {
            Subject::OldGap(gap) | Subject::Hazard(Cause::Gap(gap)) => return gap.reason(),
            Subject::Promise(number) => {
                let promises = self.promises.borrow();
                let name = promises.iter().find(|it| it.1 == number).map_or("", |it| &it.0.1.name);
                return Reason::open(format!(
                    "a new `{name}` on a memory access was not shown to hold"
                ));
            }
            Subject::Hazard(Cause::Breach(what)) => what,
            Subject::Hazard(_) | Subject::Alignment => "the new code was not shown to be defined",
            Subject::Access { .. } => "an access was not shown to lie within the old ones",
            Subject::Event(kind) | Subject::Operand(kind, _) if is_volatile(kind) => {
                volatile::UNLIKE
            }
            Subject::Event(_) | Subject::Strength(_) => EVENTS,
            Subject::Operand(..) => "an argument or a result was not shown to be the same",
            Subject::Memory(..) => "memory was not shown to be the same",
            Subject::Arrival => BRANCH,
        };
        match self.questions.borrow().novelty(self.world.terms, check.claim.holds) {
            Some(name) => Reason::open(format!("{reason}, given a new `{name}`")),
            None => Reason::open(reason.to_owned()),
        }
    }

    fn ask(&self, frame: &Frame, question: Question) -> Term {
        self.questions.borrow_mut().ask(frame.run, question)
    }

    fn varies(&self, term: Term) -> bool {
        let varying = self.varying.borrow();
        !varying.is_empty()
            && self.world.terms.variables(&[term]).iter().any(|it| varying.contains(it))
    }

    /// A choice that keeps its value. The old code takes `otherwise` in place of one that does not.
    fn frozen(&self, run: &Run<'_>, subject: Term, otherwise: Term) -> Term {
        let choice = run.choosing_for(subject, || run.choose(run.terms.width(otherwise)));
        run.suggest(choice, otherwise);
        if run.side() == Side::Old && self.varies(choice) { otherwise } else { choice }
    }

    /// What becomes of `value` under flags that no operation models.
    fn under(&self, frame: &Frame, reg: Reg, mut value: Value) -> Value {
        let note = &frame.code.imported.promises[&reg];
        let operands = note.operands.iter().map(|&it| frame.value(it).bits);
        let application = (note.opcode.clone(), operands.chain([value.bits]).collect::<Vec<_>>());
        for promise in &note.promises {
            let broken = self.ask(frame, Question::Broken(promise.clone(), application.clone()));
            value.poison = self.world.terms.or(value.poison, broken);
        }
        // The new code's licences give any value. The old code takes that, if it has them all.
        let mut licensed = self.licensed.borrow_mut();
        let partner = match (frame.run.side(), self.partners.get(&reg)) {
            (Side::New, _) => Some(reg),
            (Side::Old, Some(&(namesake, true))) => Some(namesake),
            (Side::Old, next) => licensed.get(&application).copied().or(next.map(|it| it.0)),
        };
        let fits = |partner: &Reg| {
            let licences = self.pair.new.promises.get(partner).map(|it| &it.licences);
            licences.is_some_and(|it| !it.is_empty() && it.is_subset(&note.licences))
        };
        if let Some(partner) = partner.filter(fits) {
            licensed.insert(application.clone(), partner);
            value.bits = self.ask(frame, Question::Licensed(partner, application));
        }
        value
    }

    fn promise(&self, run: &Run<'_>, topic: Topic, all: &[Promise], address: Term, bytes: u32) {
        for promise in all {
            let mut numbers = self.promises.borrow_mut();
            let next = numbers.len() as u32;
            run.promise(address, bytes, *numbers.entry((topic, promise.clone())).or_insert(next));
        }
    }

    fn point(&self, run: &Run<'_>, note: &AccessNote, start: Term) {
        let Some((name, offset)) = &note.pointee else { return };
        let base = run.terms.sub(start, self.world.word(*offset));
        // What is plainly true of an object needs no promise.
        if run.side() == Side::Old || self.bases.get(&**name) != Some(&base) {
            let promise = Promise { name: Promise::POINTEE.into(), content: name.clone() };
            self.promise(run, Topic::Pointee, &[promise], base, 1);
        }
    }

    /// What an access says besides its bytes.
    fn note(&self, run: &Run<'_>, how: &Accessing) {
        let (terms, &Accessing { start, bytes, root_address, .. }) = (run.terms, how);
        let topic = if how.writes { Topic::BytesWritten } else { Topic::BytesRead };
        self.promise(run, topic, &how.note.promises, start, bytes);
        self.point(run, how.note, start);
        // The old code's accesses lie in the object that their pointer is an offset into, and no object
        // reaches the end of memory. The new code's are shown to lie within the old ones.
        if run.side() == Side::Old && self.pair.counts_wraps {
            run.undefined_if(terms.less(terms.add(start, self.world.word(bytes.into())), start));
            for (start, bytes) in
                [(start, bytes)].into_iter().chain(how.chain_start.map(|it| (it, 0)))
            {
                let mut questions = self.questions.borrow_mut();
                run.undefined_if(questions.is_any_outside(terms, root_address, start, bytes));
            }
        }
    }

    /// Why a new event cannot stand for the old one at `site`.
    fn difference(&self, site: Site, new: Inst) -> Option<&'static str> {
        let sides = [(self.pair.old, inst_at(site)), (self.pair.new, new)];
        let [old, new] = sides.map(|(side, it)| (side.function[it].opcode, side.events.get(&it)));
        let [(old_outline, old_convention), (outline, convention)] =
            [old, new].map(|(opcode, note)| {
                ((opcode, note.map(|it| (it.kind, &it.places))), note.map(|it| &it.convention))
            });
        if old_outline == outline {
            (old_convention != convention).then_some(CONVENTION)
        } else if [old.1, new.1].iter().flatten().any(|it| it.kind != EventKind::Visible) {
            Some(MARKERS)
        } else if matches!(old.0, Opcode::Load(_) | Opcode::Store) {
            Some(volatile::UNLIKE)
        } else {
            Some(EVENTS)
        }
    }
}

impl Reading for Strict<'_> {
    fn object(&self, name: &str) -> Term {
        self.bases[name]
    }

    fn argument(&self, _: &Frame, name: &str, width: u32) -> Value {
        let (world, cell) = (self.world, self.pair.cell(0, name));
        match self.bases.get(name) {
            Some(&base) => Val::defined(world.terms, base),
            None => Val {
                bits: world.variable(Name::Input(cell), width),
                poison: world.variable(Name::Poison(cell), 1),
            },
        }
    }

    fn undefined_value(&self, frame: &Frame, reg: Reg) -> Value {
        let (run, Imported { function, names, frozen, unstable, .. }) =
            (frame.run, frame.code.imported);
        let (width, is_frozen) = (function.width(reg), frozen.contains(&reg));
        if self.pair.is_inverted && run.side() == Side::Old && !run.leaves_choices_open() {
            return Val { bits: run.terms.number(width, 0), poison: Term::TRUE };
        }
        let subject = self.ask(frame, Question::Undefined(names[reg].clone(), is_frozen));
        let bits = match is_frozen {
            true => self.frozen(run, subject, run.terms.number(width, 0)),
            false => run.choosing_for(subject, || run.choose(width)),
        };
        self.varying.borrow_mut().extend((!is_frozen).then_some(bits));
        let is_unstable = unstable.contains_key(&reg);
        Val {
            bits,
            poison: if is_unstable { self.ask(frame, Question::Unstable) } else { Term::FALSE },
        }
    }

    fn operate(&self, frame: &Frame, op: Op, data: &InstData, operands: &[Value]) -> Outcome<Term> {
        let (run, terms, imported) = (frame.run, frame.run.terms, frame.code.imported);
        let (first, reg) = (operands[0], data.defs[0]);
        let result = match op {
            Op::Copy if imported.promises.contains_key(&reg) => self.under(frame, reg, first),
            Op::Freeze if first.poison == Term::FALSE => first,
            Op::Freeze => {
                let choice = self.frozen(run, terms.join([first.bits, first.poison]), first.bits);
                let bits = terms.ite(first.poison, choice, first.bits);
                // The legalizer freezes the same bits in other pieces, under other names.
                let (width, word) = (terms.width(bits), self.world.layout.pointer_width);
                for low in (0..width).step_by(word as usize) {
                    let label = FxBuildHasher.hash_one(terms.extract(first.bits, low, 1));
                    run.mark(label, terms.extract(bits, low, word.min(width - low)));
                }
                Val::defined(terms, bits)
            }
            _ => {
                let evaluate = || frame.evaluate(op, data.flags, &data.defs, operands);
                let outcome = run.choosing_for(first.bits, evaluate);
                if op == Op::AnyExt {
                    let source = &imported.function[imported.function.def(data.reg(0))];
                    let whole =
                        (source.op() == Some(Op::Trunc)).then(|| frame.known(source.reg(0)));
                    let bits = outcome.results[0].bits;
                    for whole in whole.flatten().into_iter() {
                        run.suggest(bits, terms.resize(whole.bits, terms.width(bits)));
                    }
                }
                return outcome;
            }
        };
        Outcome { results: smallvec![result], undefined: Term::FALSE }
    }

    fn unknown_function(
        &self,
        frame: &Frame,
        name: &'static str,
        all: &[Value],
        width: u32,
    ) -> Value {
        let operands = all.iter().map(|it| it.bits).collect();
        let bits = self.ask(frame, Question::Result(name, operands, width));
        Val { bits, poison: self.world.terms.any(all.iter().map(|it| it.poison)) }
    }

    fn is_outside(&self, frame: &Frame, root: Term, address: Term) -> Term {
        let (base, offset) = self.world.terms.split_offset(address);
        match self.sizes.get(&root).zip(offset.to_u64()) {
            Some((&size, offset)) if base == root && offset <= size => Term::FALSE,
            _ => self.ask(frame, Question::Outside { root, address }),
        }
    }

    fn counts_wraps(&self, _: Side) -> bool {
        self.pair.counts_wraps
    }

    fn joins_offsets(&self) -> bool {
        self.attempt.joins_offsets
    }

    fn undefined_if(&self, run: &Run<'_>, condition: Term) {
        run.undefined_if(condition);
    }

    fn trusts_hints(&self, _: Side) -> bool {
        true
    }

    fn read(&self, frame: &mut Frame, how: &Accessing) -> Value {
        let run = frame.run;
        self.note(run, how);
        if !frame.code.imported.function[how.inst].is_volatile() {
            return run.load(run.access(how.start, how.bytes, 1, Mode::Plain));
        }
        let value = frame.volatile(how, None);
        map_bytes(run, how, &value, |_, byte| {
            let poison = run.terms.or(byte.poison, self.ask(frame, Question::Poisoned(byte.bits)));
            Val { poison, ..byte }
        })
    }

    /// An undefined value that is read back may act as poison.
    fn write(&self, frame: &mut Frame, how: &Accessing, mut value: Value) {
        let run = frame.run;
        self.note(run, how);
        if how.note.varies {
            let is_unstable = self.ask(frame, Question::Unstable);
            value = map_bytes(run, how, &value, |_, byte| {
                let acts_as_poison =
                    run.terms.and(is_unstable, run.terms.boolean(self.varies(byte.bits)));
                Val { poison: run.terms.or(byte.poison, acts_as_poison), ..byte }
            });
        }
        match frame.code.imported.function[how.inst].is_volatile() {
            true => _ = frame.volatile(how, Some(value)),
            false => run.store(run.access(how.start, how.bytes, 1, Mode::Plain), value),
        }
    }

    fn bulk(&self, frame: &Frame, index: usize, start: Term, note: &AccessNote, is_expanded: bool) {
        let AccessNote { promises, pointee: _, licences, continues: _, pieces: _, varies: _ } =
            note;
        // The second operand of `memset` is no address, and has an empty note.
        self.promise(frame.run, Topic::Bulk(index), licences, start, 1);
        if !is_expanded {
            self.promise(frame.run, Topic::Bulk(index), promises, start, 1);
            self.point(frame.run, note, start);
        }
    }

    fn longest_expansion(&self, frame: &Frame) -> u64 {
        if frame.code.expanding.contains(&frame.block) { LONGEST_EXPANSION } else { 0 }
    }

    /// Where the edges are the same, the new side is held to the old side's conditions. A failure then
    /// costs one check, and not a search among all pairs of paths.
    fn edge(&self, frame: &Frame, to: Block, condition: Term) -> Term {
        let (run, edge) = (frame.run, frame.code.edge([frame.block, to]));
        let (condition, mut edges) = (run.condition(condition), self.edges.borrow_mut());
        if run.side() == Side::Old && self.pair.has_same_edges {
            edges.insert(edge, condition);
        }
        let old = edges.get(&edge).copied().unwrap_or(condition);
        run.breach_if(run.terms.xor(old, condition), || BRANCH.into());
        old
    }

    fn event(&self, frame: &Frame, inst: Inst, kind: Kind, operands: &[Value]) -> Values {
        let (run, note) = (frame.run, frame.code.imported.events.get(&inst));
        if let Some(EventKind::Lifetime { slot, .. }) = note.map(|it| it.kind)
            && !self.marked_slots.contains(&slot)
        {
            return Values::new();
        }
        // A trap is taken as a call, since its handler may look at memory.
        let kind = if kind == Kind::Return { kind } else { Kind::Call };
        let pending = run.expect(kind, operands.first().map(|it| it.bits));
        if run.side() == Side::New && pending.partners.is_empty() {
            let nearest = run.next_events().find_map(|it| self.difference(it.at.site, inst));
            run.breach(nearest.unwrap_or(EVENTS));
        }
        for old in &pending.partners {
            if let Some(reason) = self.difference(old.at.site, inst) {
                run.breach_if(old.at.when, || reason.into());
            }
        }
        let results = frame.taken(inst).map(|(cell, width)| Val {
            bits: run.answer(cell, width),
            poison: run.answer(Cell(cell.0 | POISON), 1),
        });
        let results = results.collect();
        run.event(pending, 0, frame.passed(inst, operands, false), State::default());
        results
    }

    fn settle(&self, frame: &Frame, reg: Reg, value: Value) -> Value {
        let (run, terms, code) = (frame.run, frame.run.terms, frame.code);
        let Imported { function, names, unstable, .. } = code.imported;
        let Some(name) = names[reg].as_ref().filter(|_| code.is_used[reg]) else { return value };
        let label = FxBuildHasher.hash_one(name);
        run.mark(label, value.bits);
        match function[function.def(reg)].opcode {
            // The legalizer gives phis other names and widths, but keeps their order.
            Opcode::Phi if !unstable.is_empty() => {
                let is_stable = terms.not(self.ask(frame, Question::Unstable));
                let (width, word) = (terms.width(value.bits), self.world.layout.pointer_width);
                if terms.factors(terms.not(value.poison)).contains(&is_stable) {
                    for low in (0..width).step_by(word as usize) {
                        run.mark(0, terms.extract(value.bits, low, word.min(width - low)));
                    }
                }
                value
            }
            Opcode::Phi | Opcode::ImplicitDef | Opcode::Op(Op::AnyExt) => value,
            _ if code.is_fixed[reg] => value,
            _ => run.settle(label, value, self.attempt.may_weaken),
        }
    }
}
