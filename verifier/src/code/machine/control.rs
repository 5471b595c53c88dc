//! From one word to the next: delay slots, branches, and jumps through tables.

use super::processor::Cpu;
use crate::code::places::Place;
use crate::prover::{Executor, Mode, Point, Site};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use lockstep_ir::mir::Transfer;

/// How many entries a table may have.
const MAX_ENTRIES: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub kind: Transfer,
    pub taken: Term,
    pub target: Term,
    pub from: Point,
}

/// A load of one of the entries from `start` on, which has given the unknown `entry`.
#[derive(Clone, Copy)]
pub(super) struct Table {
    start: Term,
    index: Term,
    entry: Term,
    /// How many entries its section has room for.
    room: u64,
}

impl Cpu<'_> {
    /// Runs the words from `at` on, to the end of the block. `due` takes effect after the first.
    pub fn proceed(&self, at: Point, due: Option<Branch>) {
        let mut next = Some((at, due));
        while let Some((at, due)) = next.filter(|it| self.execute(it.0)) {
            if let Some(table) = self.table.take() {
                return self.dispatch(table, due);
            }
            self.settle_exclusive();
            next = self.advance(at, due);
        }
    }

    /// Says whether the path goes on.
    pub fn execute(&self, at: Point) -> bool {
        let (machine, run) = (self.machine, self.run);
        if !run.step(Site(at.into())) {
            return false;
        }
        let Some(word) = machine.body.words.get(at as usize) else {
            run.breach("runs past the end of the function");
            return false;
        };
        let symbol = word.relocation.map(|it| machine.relocate(&it));
        let Some(instruction) = word.instruction.filter(|_| symbol != Some(None)) else {
            run.unmodelled(machine.body.describe(machine.object, at));
            return false;
        };
        let (symbol, before) = (symbol.flatten(), self.general(self.stack_pointer()));
        self.at.set(at);
        self.identity.set(symbol.and_then(|it| it.1));
        // Only each lane of these is accessed at once.
        self.may_split.set(word.is_among(&["ld1.whole", "st1.whole"]));
        self.prepare_exclusive(&instruction);
        if !self.access_half(&instruction) {
            let processor = &Executor { run, machine: self };
            run.undefined_if(machine.convention.set.execute(
                processor,
                &instruction,
                symbol.as_ref().map(|it| &it.0),
            ));
        }
        self.follow_stack_pointer(before);
        run.path().when != Term::FALSE
    }

    /// What runs after the word at `at`, if this block goes on.
    fn advance(&self, at: Point, due: Option<Branch>) -> Option<(Point, Option<Branch>)> {
        let body = self.machine.body;
        match (self.branch.take(), due) {
            (Some(_), Some(_)) => self.run.breach("has a branch in a delay slot"),
            (Some(branch), None) if self.machine.convention.set.has_delay_slots => {
                return Some((at + 1, Some(self.before_slot(branch).unwrap_or(branch))));
            }
            (Some(branch), None) | (None, Some(branch)) => {
                return self.transfer(branch, at + 1).then_some((at + 1, None));
            }
            (None, None) if body.stops.contains(&(at + 1)) => self.stop(at + 1),
            (None, None) => return Some((at + 1, None)),
        }
        None
    }

    fn stop(&self, to: Point) {
        // A join would lose the note of it.
        if self.is_between_halves() {
            self.run.unmodelled("a branch between the two halves of a volatile access");
        }
        self.run.go_to(to, self.state.borrow().clone());
    }

    /// A slot that repeats the word before the target is a jump to that word. Gives what is left of
    /// such a branch once that jump is made.
    fn before_slot(&self, branch: Branch) -> Option<Branch> {
        let (body, run) = (self.machine.body, self.run);
        (body.skips.contains(&branch.from) && branch.kind == Transfer::Jump).then_some(())?;
        body.words[branch.from as usize].distance()?;
        let first = self.machine.point_at(branch.target)?.checked_sub(1)?;
        let (slot, word) = (body.words.get(branch.from as usize + 1)?, &body.words[first as usize]);
        let is_plain = |it: &super::body::Word| {
            it.relocation.is_none()
                && it.instruction.is_some_and(|it| it.row.displacement().is_none())
        };
        (slot.bits == word.bits && is_plain(slot) && is_plain(word) && !word.is_branch())
            .then_some(())?;
        let path = run.path();
        if run.resume(path, branch.taken) {
            self.stop(first);
        }
        run.resume(path, self.terms.not(branch.taken));
        Some(Branch { taken: Term::FALSE, ..branch })
    }

    /// Says whether the block goes on at `next`.
    fn transfer(&self, branch @ Branch { kind, taken, target, from }: Branch, next: Point) -> bool {
        let (machine, run, path) = (self.machine, self.run, self.run.path());
        let (word, inside) = (&machine.body.words[from as usize], machine.point_at(target));
        run.step(Site(from.into()));
        if kind == Transfer::Call && taken != Term::TRUE {
            run.unmodelled("a conditional call");
        } else if kind == Transfer::Call {
            // This is how MIPS code finds its own address.
            if inside != Some(next) || word.distance().is_none() {
                self.call(branch, Some(next));
            }
        } else {
            if run.resume(path, taken) {
                // Any other way to the start enters the function anew, and only MIPS has no veneers.
                let is_direct = word.relocation.is_none() || machine.convention.is_mips();
                let inside = inside.filter(|_| word.advice.is_none());
                match inside.filter(|&to| word.distance().is_some() || to > 0 && is_direct) {
                    Some(to) => self.stop(to),
                    None => self.clone().leave(branch),
                }
            }
            run.resume(path, self.terms.not(taken));
        }
        let stops = kind != Transfer::Call || machine.body.stops.contains(&next);
        if stops && run.path().when != Term::FALSE {
            self.stop(next);
        }
        !stops
    }

    /// If `address` is that of an entry in a constant table which a jump is about to use, an unknown
    /// for the entry. Its index is in a register, or was a moment ago.
    pub fn table_entry(&self, address: Term, bytes: u32, align: u32) -> Option<Term> {
        let (machine, run, terms) = (self.machine, self.run, self.terms);
        let is_led = || run.is_led(&run.access(address, bytes, 1, Mode::Plain));
        (machine.body.leads_to_indirect_jump(self.at.get())
            && self.table.get().is_none()
            && machine.addresses.constants_from(address).is_none()
            && !is_led())
        .then_some(())?;
        let held = (0..32).filter_map(|it| self.get(Place::General(it).cell(0)));
        let all = Vec::from_iter(self.history.borrow().iter().rev().copied().chain(held));
        let width = terms.width(address);
        let mut indices = all
            .iter()
            .flat_map(|&it| [it, terms.resize(terms.resize(it, 32), width)])
            .chain(all.iter().map(|&it| terms.as_multiple(it).0));
        let table = indices.find_map(|index| {
            let start = terms.sub(address, terms.mul(index, run.world.word(bytes.into())));
            let (_, room) = machine.addresses.constants_from(start)?;
            Some(Table {
                start,
                index,
                entry: terms.variable(8 * bytes),
                room: (room.end - room.start) / u64::from(bytes),
            })
        })?;
        run.undefined_if(is_misaligned(terms, address, align.into()));
        self.table.set(Some(table));
        Some(table.entry)
    }

    /// Goes on once for each entry that the index can choose.
    fn dispatch(&self, Table { start, index, entry, room }: Table, due: Option<Branch>) {
        let (run, terms, addresses, at) =
            (self.run, self.terms, &self.machine.addresses, self.at.get());
        let most = room.min(MAX_ENTRIES);
        let (count, bytes, path) = (run.bound(index, most + 1), terms.width(entry) / 8, run.path());
        if count > most {
            return run.unmodelled(
                "a jump through a table, with an index that is not shown to lie within it,",
            );
        }
        // Each is put in the old side's terms here, before any narrows the path.
        let cases =
            (0..count as i64).map(|it| (it, run.condition(terms.equal(index, run.world.word(it)))));
        for (number, is_chosen) in Vec::from_iter(cases) {
            if !run.resume(path, is_chosen) {
                continue;
            }
            let cpu = self.clone();
            let value = addresses.constant(addresses.plus(start, number * i64::from(bytes)), bytes);
            if value.and_then(|it| cpu.substitute(entry, it)).is_none() {
                run.unmodelled("this entry of a table");
            } else if let Some((next, due)) = cpu.advance(at, due) {
                cpu.proceed(next, due);
            }
        }
    }

    /// Puts `value` in place of `unknown`, in the general register that this instruction has written.
    pub fn substitute(&self, unknown: Term, value: Term) -> Option<()> {
        let (number, _) = self.written.get().filter(|it| it.1 == self.at.get())?;
        self.set(
            Place::General(number).cell(0),
            self.terms.substitute(&[self.general(number)], &[(unknown, value)])[0],
        );
        Some(())
    }
}
