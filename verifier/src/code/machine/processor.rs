//! The registers and the memory that rows are executed on.

use super::Machine;
use super::control::{Branch, Table};
use crate::code::atomics::{FULL_FENCE, LOAD_FENCE};
use crate::code::places::Place;
use crate::prover::{Cell, Executor, Kind, Mode, Point, Run, State};
use crate::term::{Term, Terms};
use lockstep_ir::mir::{
    self, Atomicity, Authentication, Processor, Register, Signal, Transfer, Update, UpdateOrder,
};
use lockstep_ir::semantics::Val;
use lockstep_platform as platform;
use std::cell::{self, RefCell};

/// The cells of the implicit registers, by width, and of what the prover notes for itself.
const IMPLICIT: u64 = 5 << 56;
pub(super) const NOTES: u64 = 6 << 56;

/// What Linux takes for a failed check of the sanitizer, in the high byte of a `brk`.
const SANITIZER: u32 = 0x55;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    /// A pointer, signed with a key and a modifier.
    Signed(Term, Authentication, Term),
    /// One end of the unaligned word at an address, and the whole word.
    HalfLoaded(Term, bool, Term),
    HalfStored(Term, bool, Term),
}

#[derive(Clone)]
pub(super) struct Cpu<'c> {
    pub machine: &'c Machine<'c>,
    pub run: &'c Run<'c>,
    pub terms: &'c Terms,
    pub state: RefCell<State>,
    pub at: cell::Cell<Point>,
    /// What the instruction under way has started, for whoever goes on from it.
    pub branch: cell::Cell<Option<Branch>>,
    pub table: cell::Cell<Option<Table>>,
    /// The unknown that says whether its exclusive store succeeded.
    pub outcome: cell::Cell<Option<Term>>,
    /// Whether others may see its accesses in pieces.
    pub may_split: cell::Cell<bool>,
    /// Two terms that its relocation makes equal.
    pub identity: cell::Cell<Option<(Term, Term)>>,
    /// The general register that was written last, and by which instruction.
    pub written: cell::Cell<Option<(u8, Point)>>,
    /// The lowest private offset that it has accessed.
    pub deepest: cell::Cell<Option<i64>>,
    /// What has been read from general registers since the start of the block.
    pub history: RefCell<Vec<Term>>,
}

/// The number of a general register that the platform names.
pub(super) fn number(register: platform::Register) -> u8 {
    if let platform::Register::General(number) = register {
        number
    } else {
        unreachable!("the register is a general one")
    }
}

impl<'c> Cpu<'c> {
    pub fn new(machine: &'c Machine<'c>, run: &'c Run<'c>, state: State) -> Cpu<'c> {
        let (at, branch, table, outcome, identity, written, deepest, history) = Default::default();
        Cpu {
            machine,
            run,
            terms: run.terms,
            state: state.into(),
            at,
            branch,
            table,
            outcome,
            may_split: false.into(),
            identity,
            written,
            deepest,
            history,
        }
    }

    pub fn get(&self, cell: Cell) -> Option<Term> {
        self.state.borrow().get(cell).map(|it| it.bits)
    }

    pub fn set(&self, cell: Cell, bits: Term) {
        self.state.borrow_mut().set(cell, Val { bits, poison: Term::FALSE });
    }

    pub fn forget(&self, cell: Cell) -> Option<Term> {
        self.state.borrow_mut().remove(cell).map(|it| it.bits)
    }

    fn held(&self, cell: Cell, width: u32) -> Term {
        self.get(cell).unwrap_or_else(|| {
            let junk = self.run.junk(width);
            self.set(cell, junk);
            junk
        })
    }

    /// Each with its width. A float register has one for every 64 bits, as a call may keep only those.
    pub fn cells(&self, register: Register) -> impl Iterator<Item = (Cell, u32)> + use<> {
        let width = self.machine.convention.set.width(register);
        (0..width).step_by(64).map(move |low| {
            let cell = match register {
                Register::General(number) => Place::General(number).cell(0),
                Register::Float(number) => Place::Float(number).cell(low),
                _ => Cell(IMPLICIT | u64::from(width)),
            };
            (cell, width.min(64))
        })
    }

    pub fn stack_pointer(&self) -> u8 {
        if self.machine.convention.is_mips() {
            number(self.machine.convention.abi.stack_pointer)
        } else {
            lockstep_isa::aarch64::SP
        }
    }

    /// With none of the effects of an instruction that reads it.
    pub fn register(&self, register: Register) -> Term {
        if let Register::General(number) = register {
            return self.general(number);
        }
        let mut parts = self.cells(register).map(|(cell, width)| self.held(cell, width));
        let (low, high) = (parts.next().expect("a register has bits"), parts.next());
        high.map_or(low, |high| self.terms.join([low, high]))
    }

    pub fn general(&self, number: u8) -> Term {
        self.held(Place::General(number).cell(0), self.run.world.layout.pointer_width)
    }

    pub fn put(&self, register: Register, bits: Term) {
        for ((cell, width), low) in self.cells(register).zip([0, 64]) {
            self.set(cell, self.terms.extract(bits, low, width));
        }
    }

    fn identified(&self, term: Term) -> Term {
        self.identity.get().filter(|it| it.0 == term).map_or(term, |it| it.1)
    }

    pub fn mode(&self) -> Mode {
        Mode::Unmarked { may_split: self.may_split.get() }
    }

    pub fn load(&self, address: Term, bytes: u32, align: u32) -> Term {
        let (machine, address) = (self.machine, self.identified(address));
        let known =
            machine.linker.entry_at(address).filter(|&it| self.terms.width(it) == 8 * bytes);
        if let Some(entry) = known.or_else(|| self.canary(address, bytes)) {
            return self.bound(entry);
        } else if let Some(offset) = self.private(address, bytes, align) {
            return self.load_private(offset, bytes);
        } else if let Some(entry) = self.table_entry(address, bytes, align) {
            return entry;
        }
        self.use_memory(Some(address));
        machine.addresses.load(self.run, address, bytes, align, self.mode()).bits
    }

    pub fn store(&self, address: Term, bits: Term, align: u32) {
        let (address, bytes) = (self.identified(address), self.terms.width(bits) / 8);
        self.machine.addresses.note_access(self.run, address, Some(bits));
        if let Some(offset) = self.private(address, bytes, align) {
            self.store_private(offset, bits);
        } else if !self.is_probe(address) {
            self.use_memory(Some(address));
            mir::Machine::store(
                &Executor { run: self.run, machine: self.mode() },
                &address,
                &bits,
                align,
            );
        }
    }

    /// The C library does not change it while a function runs.
    fn canary(&self, address: Term, bytes: u32) -> Option<Term> {
        let (Machine { settings, addresses, .. }, run) = (self.machine, self.run);
        let is_it = address == addresses.of_name(settings.canary.as_ref()?)
            && 8 * bytes == self.terms.width(address);
        (is_it && !run.is_led(&run.access(address, bytes, 1, Mode::Plain)))
            .then(|| run.world.address("the canary", 1))
    }

    fn trap(&self) {
        self.disturb();
        let code = self.machine.body.words[self.at.get() as usize].bits >> 5 & 0xffff;
        self.machine.convention.trap(self.run, (code >> 8 == SANITIZER).then_some(code as u8));
    }
}

impl mir::Machine for Executor<'_, &Cpu<'_>> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        self.machine.load(address, bytes, align)
    }

    fn store(&self, &address: &Term, &bits: &Term, align: u32) {
        self.machine.store(address, bits, align);
    }
}

impl Processor for Executor<'_, &Cpu<'_>> {
    fn is_big_endian(&self) -> bool {
        self.run.world.layout.big_endian
    }

    fn read(&self, register: Register) -> Term {
        let cpu = self.machine;
        match register {
            Register::ProgramCounter => return cpu.machine.address_of(cpu.at.get()),
            Register::ThreadPointer => return cpu.machine.addresses.thread_pointer(),
            Register::General(number) if number == cpu.stack_pointer() => cpu.expose_frame(),
            Register::General(number) => cpu.history.borrow_mut().push(cpu.general(number)),
            _ => {}
        }
        cpu.register(register)
    }

    fn write(&self, register: Register, &bits: &Term) {
        let (cpu, bits) = (self.machine, self.machine.identified(bits));
        match register {
            Register::ProgramCounter | Register::ThreadPointer => {
                return self.run.breach("sets a register of the system");
            }
            Register::General(number)
                if u64::from(cpu.machine.settings.reserved) >> number & 1 != 0 =>
            {
                return self.run.breach("writes a reserved register");
            }
            Register::General(number) => cpu.written.set(Some((number, cpu.at.get()))),
            _ => {}
        }
        cpu.put(register, bits);
    }

    fn transfer(&self, kind: Transfer, &taken: &Term, &target: &Term) {
        let cpu = self.machine;
        cpu.branch.set(Some(Branch {
            kind,
            taken: self.run.condition(taken),
            target,
            from: cpu.at.get(),
        }));
    }

    fn load_atomic(&self, &address: &Term, bytes: u32, how: Atomicity) -> Term {
        self.machine.load_atomic(address, bytes, how)
    }

    fn store_atomic(&self, &address: &Term, &bits: &Term, how: Atomicity) -> Term {
        self.machine.store_atomic(address, bits, how)
    }

    fn update_atomic(&self, &address: &Term, update: Update<Term>, order: UpdateOrder) -> Term {
        self.machine.update_atomic(address, update, order)
    }

    fn authenticate(&self, how: Authentication, &pointer: &Term, &modifier: &Term) -> Term {
        let (terms, mut tokens) = (self.run.terms, self.machine.machine.tokens.borrow_mut());
        let key = match how {
            Authentication::AuthenticateA => Authentication::SignA,
            Authentication::AuthenticateB => Authentication::SignB,
            Authentication::SignA | Authentication::SignB => {
                let signed = terms.variable(terms.width(pointer));
                tokens.insert(signed, Token::Signed(pointer, how, modifier));
                return signed;
            }
        };
        match tokens.get(&pointer) {
            Some(&Token::Signed(plain, used, with)) if (used, with) == (key, modifier) => plain,
            _ => self.run.junk(terms.width(pointer)),
        }
    }

    fn signal(&self, signal: Signal) {
        let strength = match signal {
            Signal::CallPad | Signal::JumpPad => return,
            Signal::ClearMonitor => return self.machine.close_monitor(),
            Signal::Trap => return self.machine.trap(),
            Signal::Barrier => FULL_FENCE,
            Signal::LoadBarrier => LOAD_FENCE,
        };
        self.machine.use_memory(None);
        self.run.show(Kind::Fence, strength, State::default());
    }
}
