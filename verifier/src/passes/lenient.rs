//! How a refutation reads the two functions. Where LLVM leaves a meaning open, the old one gets the most
//! freedom that any reading gives it and the new one the least, so a difference is one under every
//! reading. A run in which the old code is undefined, or breaks a promise, does not count at all.
//!
//! Only what others surely see is compared: not which bytes are accessed, nor the stack.

use super::attributes::{may_break, parameter};
use super::callees::{computes, is_known, is_limited, signatures};
use super::frame::{Accessing, Frame, Reading, Values, inst_at, map_bytes, programs};
use super::history::{History, constant_byte, number};
use super::objects::{FIRST_ADDRESS, Object};
use super::pair::Pair;
use crate::prover::{Kind, Mode, Name, Problem, Program, Run, Side, State, Value, View, World};
use crate::symbolic::either;
use crate::term::Term;
use lockstep_ir::llvm::{DataLayout, Param};
use lockstep_ir::mir::{EventKind, EventNote, Imported, Inst, InstData, Opcode, Reg};
use lockstep_ir::semantics::{Outcome, Val};
use lockstep_ir::{Domain, Flags, Op, Shape};
use std::cell::RefCell;
use std::rc::Rc;

const LONGEST_EXPANSION: u64 = 4096;
/// How many of each side's values are kept for a report.
const MAX_KEPT: usize = 1000;

struct Lenient<'a> {
    pair: &'a Pair<'a>,
    world: &'a World<'a>,
    history: RefCell<History>,
    /// Where the old code has stored the address of a stack object.
    pointers: RefCell<Vec<(Term, u64)>>,
    values: [RefCell<Vec<(Reg, Value, Term)>>; 2],
}

impl Problem for Pair<'_> {
    fn layout(&self) -> DataLayout {
        self.old.function.isa.layout
    }

    /// Most pairs that are not proved are right, and many are large.
    fn is_brief(&self) -> bool {
        true
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2] {
        let locals = self.objects.all.values().filter(|it| it.is_local).map(|it| it.address);
        let history = History::new(locals, self.has_noalias()).into();
        let (pointers, values) = Default::default();
        programs(
            self,
            world.terms,
            &Rc::new(Lenient { pair: self, world, history, pointers, values }),
        )
    }
}

fn set_aside_if(run: &Run<'_>, condition: Term) {
    run.doubt_if(condition, "a run that LLVM's documents leave open");
}

impl<'a> Lenient<'a> {
    fn word(&self, value: u64) -> Term {
        self.world.word(value as i64)
    }

    /// Whether so many bytes at `address` lie in the `size` bytes from `start` on.
    fn is_within(&self, address: Term, bytes: u32, start: u64, size: u64) -> Term {
        let (terms, room) = (self.world.terms, (size + 1).saturating_sub(bytes.into()));
        terms.less(terms.sub(address, self.word(start)), self.word(room))
    }

    /// The object that `address` is plainly in or near.
    fn near(&self, address: Term) -> Option<&'a Object<'a>> {
        self.pair.objects.near(number(self.world.terms, address)?)
    }

    fn local(&self, address: Term) -> Option<u64> {
        self.near(address).filter(|it| it.is_local).map(|it| it.address)
    }

    /// Nothing from outside points into the stack.
    fn receive(&self, run: &Run<'_>, bits: Term) {
        if run.side() == Side::Old && run.terms.width(bits) == self.world.layout.pointer_width {
            set_aside_if(run, self.is_within(bits, 1, FIRST_ADDRESS, self.pair.objects.stack_size));
        }
    }

    /// The old code keeps what the IR promises of `param`, whose first register holds `value`.
    fn require(&self, run: &Run<'_>, param: Option<&Param>, value: Option<&Value>) {
        if let (Side::Old, Some(param), Some(value)) = (run.side(), param, value) {
            set_aside_if(run, may_break(self.pair, run.terms, param, value.bits));
        }
    }

    /// Gives the object that an access is to, if that is plain. The old code may not go through null,
    /// stray from an object, or break a promise. A pointer from elsewhere may only reach a variable.
    fn admit(&self, run: &Run<'_>, how: &Accessing) -> Option<&'a Object<'a>> {
        let (terms, objects) = (run.terms, &self.pair.objects);
        let (&Accessing { start, bytes, .. }, is_old) = (how, run.side() == Side::Old);
        let is_number = terms.value(start).is_some();
        let object = self.near(if is_number { start } else { how.root_address });
        let is_in = |it: &Object| self.is_within(start, bytes, it.address, it.room());
        let is_placed = match object {
            _ if is_number && !is_old => Term::TRUE,
            Some(it) if it.constant.is_some() && (how.writes || !is_number) => Term::FALSE,
            Some(it) if is_number && it.size.is_none() => Term::TRUE,
            Some(it) => is_in(it),
            None => {
                let all = objects.all.values();
                let variables =
                    all.filter(|it| it.size.is_some() && !it.is_local && it.constant.is_none());
                let is_clear = terms.not(self.is_within(start, 1, FIRST_ADDRESS, objects.size));
                terms.any(variables.map(is_in).chain([is_clear]))
            }
        };
        set_aside_if(run, terms.not(is_placed));
        if is_old {
            if !self.pair.signature().is_some_and(|it| it.markers.has("null_pointer_is_valid")) {
                set_aside_if(run, terms.any([how.root_address, start].map(|it| terms.is_zero(it))));
            }
            set_aside_if(run, terms.less(terms.add(start, self.word(bytes.into())), start));
            let local = object.filter(|it| it.is_local).map(|it| it.address);
            set_aside_if(run, self.history.borrow_mut().add(terms, run.path().when, how, local));
        }
        object
    }

    /// A callee surely sees only its own stack arguments, and what has been written to the stack objects
    /// that it is given. Those may have changed numbers.
    fn view(&self, note: &EventNote, arguments: &[Value], is_blind: bool) -> View {
        if is_blind {
            return View {
                hidden: [0, 1].map(|it| (self.word(it), u64::MAX)).into(),
                shown: Vec::new(),
            };
        }
        let (objects, history) = (&self.pair.objects, self.history.borrow());
        let mut hidden = vec![(self.word(FIRST_ADDRESS), objects.stack_size)];
        if self.pair.new.function.slots.len() > 1 {
            hidden.extend(self.pointers.borrow().iter());
        }
        let given = arguments.iter().filter_map(|it| self.local(it.bits));
        let (area, range) =
            (objects.all[Imported::STACK_POINTERS[0]].address, &note.stack_arguments);
        let own =
            (self.word(area + range.start), range.end.saturating_sub(range.start), Term::TRUE);
        let mut shown = Vec::from_iter(given.flat_map(|it| history.written(it)).chain([own]));
        shown.retain(|it| !hidden[1..].iter().any(|pointer| self.may_hold(it, pointer.0)));
        View { hidden, shown }
    }

    fn may_hold(&self, &(start, size, _): &(Term, u64, Term), address: Term) -> bool {
        self.world.terms.less(self.world.terms.sub(address, start), self.word(size)) == Term::TRUE
    }

    /// A pass may know what some calls do, and do that in another way. It may also pass values in other
    /// places, which may or may not matter.
    fn set_aside_unlike(&self, run: &Run<'_>, (kind, note): (Kind, &EventNote), values: &State) {
        let is_known = |kind, note: &EventNote| {
            kind == Kind::Call && is_known(self.pair, note.callee.as_deref())
        };
        for old in run.next_events() {
            let old_note = &self.pair.old.events[&inst_at(old.at.site)];
            let is_other_object = |(cell, new): (_, Value)| {
                let old = old.values.get(cell).and_then(|it| self.local(it.bits));
                old.zip(self.local(new.bits)).is_some_and(|(old, new)| old != new)
            };
            if old.kind == kind
                && (old_note.places != note.places || values.iter().any(is_other_object))
                || (old.kind, &old_note.callee) != (kind, &note.callee)
                    && (is_known(old.kind, old_note) || is_known(kind, note))
            {
                set_aside_if(run, old.at.when);
            }
        }
    }
}

impl Reading for Lenient<'_> {
    fn object(&self, name: &str) -> Term {
        self.word(self.pair.objects.all[name].address)
    }

    fn argument(&self, frame: &Frame, name: &str, width: u32) -> Value {
        if Imported::STACK_POINTERS.contains(&name) {
            return Val::defined(self.world.terms, self.object(name));
        }
        let bits = self.world.variable(Name::Input(self.pair.cell(0, name)), width);
        let value = Val::defined(self.world.terms, bits);
        self.receive(frame.run, bits);
        self.require(frame.run, parameter(self.pair, name), Some(&value));
        value
    }

    fn undefined_value(&self, frame: &Frame, reg: Reg) -> Value {
        let (run, width) = (frame.run, frame.code.imported.function.width(reg));
        match run.side() {
            Side::Old => Val { bits: run.terms.number(width, 0), poison: Term::TRUE },
            Side::New => Val::defined(run.terms, run.choose(width)),
        }
    }

    /// LLVM's passes read a truth value that is neither 0 nor 1 in different ways.
    fn prepare(&self, frame: &Frame, data: &InstData, operands: &mut [Value]) {
        let reg = match data.opcode {
            Opcode::Branch | Opcode::Op(Op::Select) => data.reg(0),
            Opcode::Op(op) if op.shape() == Shape::Carry => data.reg(2),
            _ => return,
        };
        // The importer takes bit 0 where the selector does.
        let (run, terms, Imported { function, names, .. }) =
            (frame.run, frame.run.terms, frame.code.imported);
        let source = &function[function.def(reg)];
        let is_cut =
            names[reg].is_none() && source.op() == Some(Op::Trunc) && function.width(reg) == 1;
        let is_mask = is_cut && function[function.def(source.reg(0))].op() == Some(Op::AssertSExt);
        let truth = frame.value(if is_cut && !is_mask { source.reg(0) } else { reg });
        if let high @ 1.. = terms.width(truth.bits) - 1 {
            let is_plain = terms.is_zero(terms.extract(truth.bits, 1, high));
            set_aside_if(run, terms.not(terms.or(truth.poison, is_plain)));
        }
        // On the mildest reading, a branch on poison goes either way.
        if run.side() == Side::New && data.opcode == Opcode::Branch {
            let way = terms.resize(run.choose(1), function.width(reg));
            operands[0] = Val::defined(terms, terms.ite(operands[0].poison, way, operands[0].bits));
        }
    }

    /// In the new code only a broken flag makes poison. A shift that is too long, a division by zero
    /// and the like give whatever suits. Flags such as `nsz` allow an operation's own value.
    fn operate(&self, frame: &Frame, op: Op, data: &InstData, operands: &[Value]) -> Outcome<Term> {
        let (run, terms) = (frame.run, frame.run.terms);
        let evaluate = |flags, operands: &[Value]| frame.evaluate(op, flags, &data.defs, operands);
        if run.side() == Side::Old || matches!(op, Op::AnyExt | Op::Freeze) {
            return evaluate(data.flags, operands);
        }
        run.favouring(|| {
            let mut outcome = evaluate(data.flags, operands);
            if terms.or(outcome.results[0].poison, outcome.undefined) != Term::FALSE {
                let clean = Vec::from_iter(operands.iter().map(|it| Val::defined(terms, it.bits)));
                let undefined = std::mem::replace(&mut outcome.undefined, Term::FALSE);
                let is_open =
                    terms.or(evaluate(Flags::empty(), &clean).results[0].poison, undefined);
                for result in outcome.results.iter_mut().filter(|_| is_open != Term::FALSE) {
                    let suitable = Val::defined(terms, run.choose(terms.width(result.bits)));
                    *result = either(terms, is_open, &suitable, result);
                }
            }
            outcome
        })
    }

    fn unknown_function(
        &self,
        frame: &Frame,
        name: &'static str,
        _: &[Value],
        width: u32,
    ) -> Value {
        frame.run.unmodelled(name);
        Val::defined(frame.run.terms, frame.run.junk(width))
    }

    /// An object that the function does not name is as large as suits it, unless it is at null.
    fn is_outside(&self, _: &Frame, root: Term, address: Term) -> Term {
        let terms = self.world.terms;
        let object = self.near(root).filter(|it| it.size.is_some());
        let strays = object.map(|it| terms.not(self.is_within(address, 0, it.address, it.room())));
        terms.any([root, address].map(|it| terms.is_zero(it)).into_iter().chain(strays))
    }

    /// A pass may derive these flags from the bounds of objects, which a run does not know.
    fn counts_wraps(&self, side: Side) -> bool {
        side == Side::Old
    }

    fn joins_offsets(&self) -> bool {
        false
    }

    fn undefined_if(&self, run: &Run<'_>, condition: Term) {
        match run.side() {
            Side::Old => set_aside_if(run, condition),
            Side::New => run.undefined_if(condition),
        }
    }

    fn trusts_hints(&self, side: Side) -> bool {
        side == Side::Old
    }

    /// In the new code, memory holds no poison.
    fn read(&self, frame: &mut Frame, how: &Accessing) -> Value {
        let (run, terms) = (frame.run, frame.run.terms);
        let object = self.admit(run, how);
        let value = run.peek(&run.access(how.start, how.bytes, 1, Mode::Plain));
        if terms.value(value.bits).is_none() {
            self.receive(run, value.bits);
        }
        map_bytes(run, how, &value, |address, byte| match (object, run.side()) {
            (Some(&Object { constant: Some(constant), address: start, .. }), _) => {
                let offset = number(terms, address).map(|it| it.wrapping_sub(start));
                let byte = offset.and_then(|it| constant_byte(self.world.layout, constant, it));
                set_aside_if(run, terms.boolean(byte.is_none()));
                Val::defined(terms, terms.number(8, byte.unwrap_or(0).into()))
            }
            (Some(object), Side::Old) if object.is_local => {
                let is_blank = self.history.borrow().is_blank(terms, object.address, address);
                Val { poison: terms.or(byte.poison, is_blank), ..byte }
            }
            (_, Side::Old) => byte,
            (_, Side::New) => {
                Val::defined(terms, terms.ite(byte.poison, terms.not(byte.bits), byte.bits))
            }
        })
    }

    fn write(&self, frame: &mut Frame, how: &Accessing, value: Value) {
        let run = frame.run;
        self.admit(run, how);
        if run.side() == Side::Old && self.local(value.bits).is_some() {
            self.pointers.borrow_mut().push((how.start, how.bytes.into()));
        }
        run.poke(&run.access(how.start, how.bytes, 1, Mode::Plain), &value);
    }

    fn longest_expansion(&self, _: &Frame) -> u64 {
        LONGEST_EXPANSION
    }

    /// No callee writes memory.
    fn event(&self, frame: &Frame, inst: Inst, kind: Kind, operands: &[Value]) -> Values {
        let (run, terms, pair) = (frame.run, frame.run.terms, self.pair);
        let Some(note) = frame.code.imported.events.get(&inst) else {
            run.unmodelled("a memory intrinsic of such a length");
            return Values::new();
        };
        if let (EventKind::Lifetime { slot, starts }, Side::Old) = (note.kind, run.side()) {
            let local = pair.objects.all[&format!("%stack.{slot}")].address;
            self.history.borrow_mut().mark_life(terms, run.path().when, local, starts);
        }
        if note.kind != EventKind::Visible {
            return Values::new();
        }
        let (callee, is_call) = (note.callee.as_deref(), kind == Kind::Call);
        let signatures = if is_call { signatures(pair, callee) } else { Vec::new() };
        let is_pure = callee.is_some_and(computes);
        let values = frame.passed(inst, if is_pure { &operands[..1] } else { operands }, true);
        let results =
            frame.taken(inst).map(|(cell, width)| Val::defined(terms, run.answer(cell, width)));
        let results = Values::from_iter(results);
        results.iter().for_each(|it| self.receive(run, it.bits));
        signatures.iter().for_each(|it| self.require(run, Some(&it.result), results.first()));
        if kind == Kind::Return {
            self.require(run, pair.signature().map(|it| &it.result), operands.first());
        }
        self.set_aside_unlike(run, (kind, note), &values);
        let before = run.path();
        if run.side() == Side::Old {
            let is_blind = is_pure || signatures.into_iter().any(is_limited);
            run.limit_view(self.view(note, if is_call { operands } else { &[] }, is_blind));
            self.history.borrow_mut().call(terms, before.when);
        }
        run.show(kind, 0, values);
        run.set_memory(before.memory);
        results
    }

    fn settle(&self, frame: &Frame, reg: Reg, value: Value) -> Value {
        let mut values = self.values[frame.run.side() as usize].borrow_mut();
        let is_named =
            frame.code.imported.names[reg].as_ref().is_some_and(|it| it.starts_with('%'));
        if is_named && values.len() < MAX_KEPT {
            values.push((reg, value, frame.run.path().when));
        }
        value
    }

    fn values(&self, side: Side) -> Vec<(String, Value, Term)> {
        let names = &self.pair.codes[side as usize].imported.names;
        let named = |&(reg, value, when): &(Reg, Value, Term)| {
            Some((names[reg].as_deref()?.to_owned(), value, when))
        };
        self.values[side as usize].borrow().iter().filter_map(named).collect()
    }
}
