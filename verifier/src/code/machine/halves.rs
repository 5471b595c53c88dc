//! MIPS's unaligned words, which take one instruction for each end.
//!
//! What each does depends on the address, and the two together are one access at any. A test proves
//! that of their rows. Between them the register, or the word in memory, is taken to hold junk.

use super::processor::{Cpu, NOTES, Token};
use crate::prover::{Cell, Executor, Mode};
use crate::term::Term;
use lockstep_ir::mir::{Processor, Register};
use lockstep_isa::Instruction;

/// Tells which store, or volatile load, has its other end still to come.
const HALF_MADE: Cell = Cell(NOTES + 4);

impl Cpu<'_> {
    /// Before any use of shared memory.
    pub fn disturb(&self) {
        self.close_monitor();
        if self.get(HALF_MADE).is_some() {
            self.run.unmodelled("a use of memory between the two halves of an unaligned access");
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

    fn load_half(&self, address: Term, is_left: bool, held: Term) -> Term {
        let (run, memory) = (self.run, self.run.path().memory);
        if self.offset_of(address).is_some_and(|it| !self.machine.frame.is_shared(it)) {
            run.unmodelled("an unaligned access to the private part of the frame");
        } else if self.machine.tokens.borrow().get(&held)
            == Some(&Token::Half(address, !is_left, memory))
        {
            if self.get(HALF_MADE) == Some(held) {
                self.forget(HALF_MADE);
            }
            return self.load(address, 4, 1);
        }
        self.use_memory(Some(address));
        self.machine.addresses.load(run, address, 4, 1, Mode::Preliminary);
        let half = self.terms.variable(32);
        if run.is_volatile(run.access(address, 4, 1, self.mode())) {
            self.set(HALF_MADE, half);
        }
        self.machine.tokens.borrow_mut().insert(half, Token::Half(address, is_left, memory));
        half
    }

    fn store_half(&self, address: Term, is_left: bool, value: Term) {
        let note =
            |is_left: bool| self.terms.join([address, value, self.terms.number(1, is_left.into())]);
        if self.get(HALF_MADE) == Some(note(!is_left)) {
            self.forget(HALF_MADE);
            return self.store(address, value, 1);
        }
        self.disturb();
        if self.offset_of(address).is_some_and(|it| !self.machine.frame.is_shared(it)) {
            self.run.unmodelled("an unaligned access to the private part of the frame");
        }
        self.set(HALF_MADE, note(is_left));
    }

    pub fn is_between_halves(&self) -> bool {
        self.get(HALF_MADE).is_some()
    }
}
