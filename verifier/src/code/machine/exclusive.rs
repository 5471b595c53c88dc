//! Ordered and exclusive accesses.
//!
//! An exclusive store may fail. The code must then go back to its exclusive load and leave no trace, so
//! that only the attempt which succeeds counts. That is checked in two parts. The registers that an
//! attempt writes are made junk before it, so nothing can depend on an earlier one. The way back is
//! executed, and must change nothing else.

use super::processor::{Cpu, NOTES};
use crate::code::atomics;
use crate::prover::{Cell, Kind, Mode, Point, State};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use lockstep_ir::mir::{Atomicity, Behaviour, Transfer, Update, UpdateOrder};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Atomic, Ordering};
use lockstep_isa::Instruction;

/// Holds the number of the attempt that is under way.
const MONITOR: Cell = Cell(NOTES + 3);
/// How many words a loop of attempts may have.
const LONGEST: usize = 24;
const LOADS: [&str; 3] = ["LDX", "LDAX", "LL"];

#[derive(Clone)]
pub(super) struct Attempt {
    at: Point,
    address: Term,
    bytes: u32,
    /// What it started from, and how many events had been made with its load.
    state: State,
    events: u32,
}

impl Cpu<'_> {
    /// Before each instruction.
    pub fn prepare_exclusive(&self, instruction: &Instruction) {
        if instruction.row.behaviour != Behaviour::Load
            || !LOADS.iter().any(|it| instruction.row.name.starts_with(it))
        {
            return;
        }
        let words = &self.machine.body.words[self.at.get() as usize..];
        let is_retry = |&at: &usize| {
            words[at].distance() == Some(-(at as i64))
                && words[at - 1].instruction.is_some_and(|it| it.row.behaviour == Behaviour::Store)
        };
        let last = (1..words.len().min(LONGEST)).rfind(is_retry);
        let end = last.unwrap_or(0) + 1 + usize::from(self.machine.convention.set.has_delay_slots);
        for it in words.iter().take(end).filter_map(|it| it.instruction) {
            let results =
                it.fields().take(it.row.defs).filter_map(|(field, value)| field.register(value));
            results
                .flat_map(|register| self.cells(register))
                .for_each(|(cell, _)| _ = self.forget(cell));
        }
    }

    /// Any other access may make every attempt fail.
    pub fn close_monitor(&self) {
        self.forget(MONITOR);
    }

    pub fn load_atomic(&self, address: Term, bytes: u32, how: Atomicity) -> Term {
        let run = self.run;
        self.use_memory(Some(address));
        run.undefined_if(is_misaligned(self.terms, address, bytes.into()));
        let (kind, strength) = if how.is_exclusive {
            (Kind::Update(bytes), how.is_ordered.into())
        } else {
            (Kind::OrderedLoad(bytes), 0)
        };
        let loaded = run.loaded(bytes).bits;
        run.show(
            kind,
            strength,
            run.operands(&run.access(address, bytes, bytes, Mode::Plain), None),
        );
        if how.is_exclusive {
            let (mut attempts, state) =
                (self.machine.attempts.borrow_mut(), self.state.borrow().clone());
            self.set(MONITOR, self.terms.number(32, attempts.len() as u64));
            attempts.push(Attempt {
                at: self.at.get(),
                address,
                bytes,
                state,
                events: run.path().events,
            });
        }
        loaded
    }

    pub fn update_atomic(&self, address: Term, update: Update<Term>, order: UpdateOrder) -> Term {
        let (run, defined) = (self.run, |bits| Val::defined(self.terms, bits));
        let (atomic, operands) = match update {
            Update::Exchange(new) => (Atomic::Exchange, [new; 2]),
            Update::Combine(op, operand) => (Atomic::Update(op), [operand; 2]),
            Update::CompareExchange { expected, new } => (Atomic::CompareExchange, [expected, new]),
        };
        let ordering = match (order.acquires && order.is_load, order.releases) {
            (false, false) => Ordering::Relaxed,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (true, true) => Ordering::AcquireRelease,
        };
        let bytes = self.terms.width(operands[0]) / 8;
        self.use_memory(Some(address));
        run.undefined_if(is_misaligned(self.terms, address, bytes.into()));
        if !order.is_load
            && run
                .expect(Kind::Update(bytes), Some(address))
                .partners
                .iter()
                .all(|it| it.strength == 0)
        {
            run.unmodelled("an atomic update that a later fence may not order");
        }
        let access = atomics::Access { address: defined(address), bytes, ordering };
        self.machine
            .convention
            .mapping(true)
            .update(run, atomic, access, &operands.map(defined))
            .bits
    }

    fn attempt(&self) -> Option<Attempt> {
        let number = self.terms.value(self.get(MONITOR)?)?.to_u64()?;
        self.machine
            .attempts
            .borrow()
            .get(number as usize)
            .filter(|it| it.events == self.run.path().events)
            .cloned()
    }

    /// Gives whether it stored.
    pub fn store_atomic(&self, address: Term, bits: Term, how: Atomicity) -> Term {
        let (run, bytes, monitor) = (self.run, self.terms.width(bits) / 8, self.get(MONITOR));
        let is_attempt =
            self.attempt().is_some_and(|it| (it.address, it.bytes) == (address, bytes));
        self.use_memory(Some(address));
        run.undefined_if(is_misaligned(self.terms, address, bytes.into()));
        let access = run.access(address, bytes, bytes, Mode::Atomic(how.is_ordered.into()));
        let value = Val { bits, poison: self.terms.number(bytes, 0) };
        match monitor.filter(|_| is_attempt) {
            _ if !how.is_exclusive => {
                run.show(Kind::OrderedStore(bytes), 0, run.operands(&access, Some(value)))
            }
            None => run.unmodelled("an exclusive store that does not plainly follow its load"),
            Some(monitor) => {
                run.finish_update(access, value, Term::TRUE);
                self.set(MONITOR, monitor);
                self.outcome.set(Some(self.terms.variable(1)));
            }
        }
        self.outcome.get().unwrap_or(Term::TRUE)
    }

    /// After each instruction. An exclusive store goes on as one that has succeeded.
    pub fn settle_exclusive(&self) {
        let Some(outcome) = self.outcome.take() else { return };
        let (attempt, failed) = (self.attempt(), self.clone());
        let retries = attempt.and_then(|it| {
            failed.substitute(outcome, Term::FALSE).and_then(|()| failed.retries(&it))
        });
        self.close_monitor();
        self.run.step(crate::prover::Site(self.at.get().into()));
        if retries.and(self.substitute(outcome, Term::TRUE)).is_none() {
            self.run.unmodelled("an exclusive store that is not plainly tried again when it fails");
        }
    }

    fn retries(&self, attempt: &Attempt) -> Option<()> {
        let (machine, mut at, mut due) = (self.machine, self.at.get() + 1, None);
        // What follows a delay slot depends on how it was reached.
        let is_slot = |at: Point| at > 0 && machine.body.words[at as usize - 1].is_branch();
        if machine.convention.set.has_delay_slots && (is_slot(attempt.at) || is_slot(at - 1)) {
            return None;
        }
        for _ in 0..LONGEST {
            let word = machine.body.words.get(at as usize).filter(|it| it.relocation.is_none())?;
            matches!(word.instruction?.row.behaviour, Behaviour::Pure | Behaviour::Branch)
                .then_some(())?;
            self.execute(at).then_some(())?;
            let branch = match (self.branch.take(), due.take()) {
                (Some(_), Some(_)) => return None,
                (Some(branch), None) if machine.convention.set.has_delay_slots => {
                    due.replace(branch)
                }
                (own, earlier) => own.or(earlier),
            };
            at = match branch {
                Some(it) if it.kind != Transfer::Jump || self.terms.value(it.taken).is_none() => {
                    return None;
                }
                Some(it) if it.taken == Term::TRUE => machine.point_at(it.target)?,
                _ => at + 1,
            };
            if at == attempt.at && due.is_none() {
                let state = self.state.borrow();
                return attempt
                    .state
                    .iter()
                    .all(|(cell, value)| state.get(cell) == Some(value))
                    .then_some(());
            }
        }
        None
    }
}
