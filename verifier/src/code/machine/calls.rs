//! The entry, the calls and the returns of machine code, and what the convention asks at each.

use super::control::Branch;
use super::linker::Special;
use super::processor::{Cpu, NOTES, number};
use crate::code::accesses::overlap;
use crate::code::convention::{MAX_COPIED, operate};
use crate::code::exceptions;
use crate::code::places::{CALLEE, Holder, Place, gather, offer, pieces_of};
use crate::prover::{Cell, Kind, Name, Pending, Point, State};
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Register, Transfer};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Binary, Op};
use lockstep_platform::abi::{Argument, Assignment, Passing, Results};
use lockstep_platform::runtime::Routine;

const DIVISIONS: [(Op, Binary); 4] = [
    (Op::UDiv, Binary::UDiv),
    (Op::SDiv, Binary::SDiv),
    (Op::URem, Binary::URem),
    (Op::SRem, Binary::SRem),
];

/// The cell is there once `callee` has been called through its lazy entry.
fn binding(callee: Term) -> Cell {
    Cell(NOTES + (1 << 32) + callee.index() as u64)
}

impl Cpu<'_> {
    /// What an entry of the offset table holds now. The first call through a lazy one binds it.
    pub fn bound(&self, entry: Term) -> Term {
        match self.machine.linker.special(entry) {
            Some(Special::Lazy(callee)) if self.get(binding(callee)).is_some() => callee,
            _ => entry,
        }
    }

    /// The cells that a callee must preserve, each with its name. All have the width of a word or of
    /// a double.
    fn preserved(&self) -> impl Iterator<Item = (Cell, u32, &'static str)> + '_ {
        let (convention, layout) = (self.machine.convention, self.run.world.layout);
        convention.abi.callee_saved.iter().filter_map(move |&(register, name)| {
            let Holder { place, low, .. } = Holder::of_register(register, 0, layout)?;
            (low == 0).then_some((
                place.cell(0),
                if let Place::Float(_) = place { 64 } else { layout.pointer_width },
                name,
            ))
        })
    }

    fn link(&self) -> u8 {
        number(self.machine.convention.abi.link)
    }

    fn return_address(&self) -> Term {
        exceptions::return_address(self.run)
    }

    pub fn enter(&self) {
        let (machine, run) = (self.machine, self.run);
        for (cell, width, _) in self.preserved() {
            self.set(cell, run.world.variable(Name::Input(cell), width));
        }
        self.put(Register::General(self.stack_pointer()), machine.addresses.stack);
        self.put(Register::General(self.link()), self.return_address());
        if let Some(register) =
            machine.convention.abi.entry.filter(|_| machine.settings.is_position_independent)
        {
            self.put(Register::General(number(register)), machine.start);
        }
        self.open_frame();
        let pending = run.expect(Kind::Entry, None);
        let answers = run.answers(&pending);
        run.event(pending, 0, State::default(), answers.clone());
        self.receive(&answers);
    }

    fn receive(&self, answers: &State) {
        let mut places =
            Vec::from_iter(answers.iter().filter_map(|it| Place::of(it.0)).map(|it| it.0));
        places.dedup();
        for place in places {
            let register = match place {
                Place::General(number) => Register::General(number),
                Place::Float(number) => Register::Float(number),
                Place::Stack(offset) => {
                    self.store_private(
                        self.top() + offset as i64,
                        gather(self.run, answers, place, 8),
                    );
                    continue;
                }
                Place::Position(_) => continue,
            };
            self.put(
                register,
                gather(self.run, answers, place, self.machine.convention.set.width(register)),
            );
        }
    }

    fn holds(&self, place: Place) -> Option<Term> {
        match place {
            Place::General(number) => Some(self.general(number)),
            Place::Float(number) => Some(self.register(Register::Float(number))),
            Place::Stack(offset) => Some(self.load_private(self.top() + offset as i64, 1)),
            Place::Position(_) => None,
        }
    }

    fn offer(&self, pending: &Pending<'_>, callee: Option<Term>) -> State {
        let defined = |bits| Val::defined(self.terms, bits);
        offer(self.terms, pending, callee.map(defined), |place| self.holds(place).map(defined))
    }

    /// A jump out of the function: a return, or a call that returns for it.
    pub fn leave(&self, branch: Branch) {
        let (run, terms) = (self.run, self.terms);
        let word = &self.machine.body.words[branch.from as usize];
        let is_named = word.relocation.or(word.advice).is_some()
            || self.machine.addresses.is_in_symbol(branch.target);
        let is_expected = || {
            is_named
                || self.machine.linker.special(branch.target).is_some()
                || !run.expect(Kind::Call, Some(branch.target)).partners.is_empty()
        };
        let calls = branch.kind == Transfer::Jump
            && branch.target != self.return_address()
            && is_expected();
        if !calls && word.advice.is_some() {
            run.breach("tells the linker of a callee where it calls none");
        }
        let differs = |a, b| terms.not(terms.equal(a, b));
        let back = if calls { self.general(self.link()) } else { branch.target };
        run.breach_if(differs(back, self.return_address()), || {
            "does not go back to its caller".into()
        });
        if self.top() != 0 {
            run.breach("does not restore the stack pointer");
        }
        for (cell, width, name) in self.preserved() {
            let found = self.get(cell).unwrap_or_else(|| run.junk(width));
            run.breach_if(differs(found, run.world.variable(Name::Input(cell), width)), || {
                format!("does not restore {name}").into()
            });
        }
        if calls {
            self.call(branch, None);
        }
        self.disturb();
        let pending = run.expect(Kind::Return, None);
        let values = self.offer(&pending, None);
        run.event(pending, 0, values, State::default());
    }

    /// `back` is where it must come back to, unless it is a tail call.
    pub fn call(&self, Branch { target, from, .. }: Branch, back: Option<Point>) {
        let (machine, run, terms) = (self.machine, self.run, self.terms);
        let (abi, word) = (machine.convention.abi, &machine.body.words[from as usize]);
        let require =
            |a, b, what: &'static str| run.breach_if(terms.not(terms.equal(a, b)), || what.into());
        back.into_iter().for_each(|it| {
            require(
                self.general(self.link()),
                machine.address_of(it),
                "gives a callee a wrong return address",
            )
        });
        self.require_aligned_stack();
        // A linker gives the callee of a direct call its address, if the callee needs that.
        if let Some(register) = abi.entry.filter(|_| word.relocation.is_none()) {
            require(
                self.general(number(register)),
                target,
                "enters a callee without its address in $t9",
            );
        }
        let callee = match machine.linker.special(target) {
            Some(Special::Resolver(descriptor, distance)) => {
                require(
                    self.general(0),
                    descriptor,
                    "resolves a thread-local variable with another's descriptor",
                );
                self.cells(Register::Implicit(4)).for_each(|it| _ = self.forget(it.0));
                return self.put(Register::General(0), distance);
            }
            Some(Special::Lazy(callee)) => {
                let pointer = abi.global_pointer.map_or(target, |it| self.general(it));
                require(
                    pointer,
                    machine.addresses.global_pointer(),
                    "calls through a lazy entry without $gp",
                );
                self.set(binding(callee), Term::TRUE);
                callee
            }
            _ => target,
        };
        if let Some(advice) = &word.advice {
            let named = machine
                .addresses
                .of_relocation(&crate::code::object::Relocation { addend: Some(0), ..*advice });
            require(
                callee,
                named.unwrap_or_else(|| run.junk(terms.width(callee))),
                "tells the linker of another callee",
            );
        }
        let pad = back.and_then(|it| self.prepare_to_unwind(it));
        let pending = run.expect(Kind::Call, Some(callee));
        let is_expected = pending
            .partners
            .iter()
            .any(|it| it.values.get(CALLEE).is_some_and(|it| it.bits == callee));
        if callee == machine.addresses.of_name(machine.body.name)
            && Routine::named(machine.body.name, run.world.layout).is_some()
        {
            // An operation that is compiled to this routine would have no meaning left.
            return run.unmodelled("a routine of the library that calls itself");
        }
        let routine = machine.routine_at(callee).filter(|_| pad.is_none());
        if let Some((routine, assignment)) =
            routine.filter(|(routine, it)| !is_expected || self.copies_into_frame(*routine, it))
        {
            return self.call_routine(routine, &assignment);
        }
        let room = pending.partners.iter().map(|it| it.strength).max().unwrap_or(0);
        let (values, answers) = (self.offer(&pending, Some(callee)), run.answers(&pending));
        machine.addresses.note_call(run, &values);
        self.hand_over(room);
        back.into_iter().for_each(|it| self.check_unwinding(it));
        run.event(pending, room, values, answers.clone());
        self.come_back(room);
        pad.into_iter().for_each(|it| self.unwind_to(it));
        self.receive(&answers);
    }

    /// Before a call, which need not return. The callee may at once change `room` bytes of the stack,
    /// and its frame would overwrite any object that lies below the stack pointer.
    fn hand_over(&self, room: u64) {
        let area = self.top()..self.top() + room as i64;
        self.use_memory(None);
        if !self.machine.frame.is_private(area.clone()) {
            self.run.breach("leaves a callee no room for its arguments");
        }
        self.clear(area);
    }

    /// The callee has changed all that it may.
    fn come_back(&self, room: u64) {
        let (top, stack_pointer) = (self.top(), Place::General(self.stack_pointer()).cell(0));
        self.clear(top..top + room as i64);
        let kept = Vec::from_iter(self.preserved().map(|it| it.0).chain([stack_pointer]));
        self.state.borrow_mut().retain(|cell, _| Cpu::is_of_frame(cell) || kept.contains(&cell));
    }

    fn argument(&self, assignment: &Assignment, index: usize) -> Option<Term> {
        let Argument::Value(passing) = assignment.arguments.get(index)? else { return None };
        let piece = |(cell, _, count)| {
            let (place, low) = Place::of(cell)?;
            Some(self.terms.extract(self.holds(place)?, low, count))
        };
        let pieces = pieces_of(passing, self.run.world.layout).into_iter().map(piece);
        Some(self.terms.resize(self.terms.join(pieces.collect::<Option<Vec<_>>>()?), passing.width))
    }

    fn copies_into_frame(&self, routine: Routine, assignment: &Assignment) -> bool {
        let start = || self.offset_of(self.argument(assignment, 0)?);
        matches!(routine, Routine::Memory(_))
            && start().is_some_and(|it| self.machine.frame.is_private(it..it + 1))
    }

    /// A routine of the library that the old side does not call is taken to do what its name says.
    fn call_routine(&self, routine: Routine, assignment: &Assignment) {
        let arguments = Vec::from_iter(
            (0..assignment.arguments.len()).map_while(|it| self.argument(assignment, it)),
        );
        let place: Option<&Passing> =
            if let Results::Registers(all) = &assignment.results { all.first() } else { None };
        self.hand_over(assignment.stack_size);
        let Some((passing, result)) =
            place.and_then(|it| Some((it, self.perform(routine, &arguments, it.width)?)))
        else {
            return self.run.unmodelled("a call of the library that the source does not make");
        };
        self.follow_stack_pointer(self.general(self.stack_pointer()));
        let answers =
            self.machine.convention.pass(self.terms, passing, Val::defined(self.terms, result));
        self.come_back(assignment.stack_size);
        self.receive(&answers.collect());
    }

    fn perform(&self, routine: Routine, arguments: &[Term], width: u32) -> Option<Term> {
        let (run, terms, addresses) = (self.run, self.terms, &self.machine.addresses);
        let op = match routine {
            Routine::Float(op, ..) => op,
            Routine::Arithmetic(Binary::Mul, _) => Op::Mul,
            Routine::Arithmetic(binary, _) => DIVISIONS.into_iter().find(|it| it.1 == binary)?.0,
            Routine::ThreadLocal => {
                let Special::Index(distance) = self.machine.linker.special(arguments[0])? else {
                    return None;
                };
                return Some(terms.add(addresses.thread_pointer(), distance));
            }
            Routine::Memory(op) => {
                let &[to, from, length] = arguments else { return None };
                let bytes =
                    terms.value(length)?.to_u64().filter(|&it| it <= MAX_COPIED.into())? as u32;
                // Only an address in the frame reaches its private bytes.
                let is_apart = |own: Term, other: Term| {
                    let is_private = |it| self.machine.frame.is_private(it..it + i64::from(bytes));
                    self.offset_of(own).is_some_and(is_private) && self.offset_of(other).is_none()
                };
                if op == MemoryOp::Copy && !is_apart(to, from) && !is_apart(from, to) {
                    run.undefined_if(overlap(run, [to, from], bytes));
                }
                self.may_split.set(true);
                let chunks = (0..bytes).step_by(16).map(|at| (i64::from(at), (bytes - at).min(16)));
                let read = |(at, count): (i64, u32)| match op {
                    MemoryOp::Set => (at, terms.join(std::iter::repeat_n(from, count as usize))),
                    _ => (at, self.load(addresses.plus(from, at), count, 1)),
                };
                Vec::from_iter(chunks.map(read))
                    .into_iter()
                    .for_each(|(at, bits)| self.store(addresses.plus(to, at), bits, 1));
                return self.table.take().is_none().then_some(to);
            }
            _ => return None,
        };
        Some(operate(run, op, arguments, width))
    }
}

impl super::Machine<'_> {
    fn routine_at(&self, callee: Term) -> Option<(Routine, Assignment)> {
        let layout = self.convention.layout();
        if let Some((_, it)) =
            self.object.helpers.iter().find(|it| self.addresses.of_name(it.0) == callee)
        {
            let (_, division) = DIVISIONS.into_iter().find(|known| known.0 == it.op)?;
            return Some((
                Routine::Arithmetic(division, it.width),
                it.assignment(layout.pointer_width),
            ));
        }
        // What the object itself defines may do anything.
        let symbol = self.object.symbols[self.linker.symbol_at(callee)?];
        let routine =
            Routine::named(symbol.name, layout).filter(|_| symbol.definition.is_none())?;
        Some((routine, self.convention.assign_routine(routine)?))
    }
}
