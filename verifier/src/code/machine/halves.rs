//! MIPS's unaligned words, which take one instruction for each end.
//!
//! What each does depends on the address, and the two together are one access at any. A test proves
//! that of their rows. Between them the register, or the word in memory, is taken to hold junk.

use super::processor::{Cpu, NOTES, Token};
use crate::prover::{Cell, Executor, Mode};
use crate::term::Term;
use lockstep_ir::mir::{Machine, Processor, Register};
use lockstep_isa::Instruction;

/// Holds the junk of a volatile access whose other end is still to come.
const HALF_MADE: Cell = Cell(NOTES + 4);

impl Cpu<'_> {
    /// Before any use of shared memory.
    pub fn disturb(&self) {
        self.close_monitor();
        if self.get(HALF_MADE).is_some() {
            self.run.unmodelled("a use of memory between the two halves of a volatile access");
        }
    }

    /// Executes the instruction if it is one of them.
    pub fn access_half(&self, instruction: &Instruction) -> bool {
        let (stores, is_left) = match instruction.row.name {
            "LWL" => (false, true),
            "LWR" => (false, false),
            "SWL" => (true, true),
            "SWR" => (true, false),
            _ => return false,
        };
        let (processor, [data, base, offset, ..]) =
            (&Executor { run: self.run, machine: self }, instruction.operands.values);
        let read = |number: i64| {
            if number == 0 {
                self.run.world.word(0)
            } else {
                processor.read(Register::General(number as u8))
            }
        };
        let is_first_byte = is_left == self.run.world.layout.big_endian;
        let address =
            self.machine.addresses.plus(read(base), offset - if is_first_byte { 0 } else { 3 });
        self.may_split.set(true);
        if stores {
            self.store_half(address, is_left, read(data));
        } else if let (loaded, 1..) = (self.load_half(address, is_left, read(data)), data) {
            processor.write(Register::General(data as u8), &loaded);
        }
        true
    }

    /// What memory holds in the word, which must not be private.
    fn word_at(&self, address: Term) -> Term {
        if self.offset_of(address).is_some_and(|it| !self.machine.frame.is_shared(it)) {
            self.run.unmodelled("an unaligned access to the private part of the frame");
        }
        self.run.peek(&self.run.access(address, 4, 1, Mode::Plain)).bits
    }

    /// Whether `junk` is what that other half has left. If so, this one completes it. The first half
    /// of a volatile access serves only once.
    fn completes(&self, address: Term, junk: Term, other: Token, writes: bool) -> bool {
        let does = self.machine.tokens.borrow().get(&junk) == Some(&other);
        if does && self.get(HALF_MADE) == Some(junk) {
            self.forget(HALF_MADE);
            return true;
        }
        does && !self.is_volatile(address, writes)
    }

    fn is_volatile(&self, address: Term, writes: bool) -> bool {
        self.run.is_volatile(self.run.access(address, 4, 1, self.mode()), writes)
    }

    /// Gives the junk that a first half leaves.
    fn begin(&self, address: Term, half: Token, writes: bool) -> Term {
        let junk = self.terms.variable(32);
        self.use_memory(Some(address));
        if self.is_volatile(address, writes) {
            self.set(HALF_MADE, junk);
        }
        self.machine.tokens.borrow_mut().insert(junk, half);
        junk
    }

    fn load_half(&self, address: Term, is_left: bool, held: Term) -> Term {
        let word = self.word_at(address);
        if self.completes(address, held, Token::HalfLoaded(address, !is_left, word), false) {
            return self.load(address, 4, 1);
        }
        let junk = self.begin(address, Token::HalfLoaded(address, is_left, word), false);
        self.machine.addresses.load(self.run, address, 4, 1, Mode::Preliminary);
        junk
    }

    fn store_half(&self, address: Term, is_left: bool, value: Term) {
        let other = Token::HalfStored(address, !is_left, value);
        if self.completes(address, self.word_at(address), other, true) {
            return self.store(address, value, 1);
        }
        let junk = self.begin(address, Token::HalfStored(address, is_left, value), true);
        Executor { run: self.run, machine: Mode::Preliminary }.store(&address, &junk, 1);
    }

    pub fn is_between_halves(&self) -> bool {
        self.get(HALF_MADE).is_some()
    }
}
