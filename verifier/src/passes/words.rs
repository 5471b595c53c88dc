//! An instruction of selected MIR, as the row of its word executes it.

use crate::prover::{Executor, Run, Value};
use crate::term::Term;
use lockstep_ir::Domain;
use lockstep_ir::mir::{
    Atomicity, Authentication, Machine, Processor, Register, Signal, Transfer, Update, UpdateOrder,
};
use lockstep_ir::semantics::{Outcome, Val};
use lockstep_isa::{InstructionSet, aarch64, mips};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

const BEYOND: &str = "a selected instruction that does more than compute";

/// The registers of one word. The program counter holds whether it has branched.
struct Registers {
    set: &'static InstructionSet,
    values: RefCell<FxHashMap<Register, Term>>,
}

/// Gives each of `results` at its width, from the value of each of `operands`. Selected code has no
/// poison, and in generic code any operand's spreads to all results.
pub(super) fn execute(
    run: &Run<'_>,
    word: u32,
    operands: impl Iterator<Item = (Register, Value)>,
    results: impl Iterator<Item = (Register, u32)>,
) -> Outcome<Term> {
    let set = if run.world.layout.pointer_width == 64 { &aarch64::SET } else { &mips::LITTLE };
    let (terms, mut values, mut poison) = (run.terms, FxHashMap::default(), Term::FALSE);
    for (register, value) in operands {
        let (given, whole) = (terms.width(value.bits), set.width(register));
        poison = terms.or(poison, value.poison);
        if let (Register::Float(number), true) = (register, given == 2 * whole) {
            values.insert(register, terms.extract(value.bits, 0, whole));
            values.insert(Register::Float(number + 1), terms.extract(value.bits, whole, whole));
        } else if given < whole {
            values.insert(register, terms.join([value.bits, run.junk(whole - given)]));
        } else {
            values.insert(register, terms.resize(value.bits, whole));
        }
    }
    let processor = Executor { run, machine: Registers { set, values: values.into() } };
    let instruction = set.decode(word).expect("the reader has decoded it");
    let undefined = set.execute(&processor, &instruction, None);
    let result = |(register, width)| {
        let bits = processor.machine.values.borrow().get(&register).copied();
        let bits = bits.unwrap_or_else(|| processor.beyond(width));
        // The reader takes it that an instruction clears its register above the result.
        let rest = terms.width(bits).saturating_sub(width);
        if rest > 0
            && !set.has_delay_slots
            && terms.is_zero(terms.extract(bits, width, rest)) != Term::TRUE
        {
            run.unmodelled("a result that is wider than its register's class");
        }
        Val { bits: terms.resize(bits, width), poison }
    };
    Outcome { results: results.map(result).collect(), undefined }
}

impl Executor<'_, Registers> {
    fn beyond(&self, width: u32) -> Term {
        self.run.unmodelled(BEYOND);
        self.run.junk(width)
    }
}

impl Machine for Executor<'_, Registers> {
    fn load(&self, _: &Term, bytes: u32, _: u32) -> Term {
        self.beyond(8 * bytes)
    }

    fn store(&self, _: &Term, _: &Term, _: u32) {
        self.run.unmodelled(BEYOND);
    }
}

impl Processor for Executor<'_, Registers> {
    fn is_big_endian(&self) -> bool {
        self.run.world.layout.big_endian
    }

    fn read(&self, register: Register) -> Term {
        let width = self.machine.set.width(register);
        match (register, self.machine.values.borrow().get(&register)) {
            // Only a branch asks, for a target that nobody looks at.
            (Register::ProgramCounter, _) => self.number(width, 0),
            (_, Some(&value)) => value,
            (_, None) => self.beyond(width),
        }
    }

    fn write(&self, register: Register, value: &Term) {
        self.machine.values.borrow_mut().insert(register, *value);
    }

    fn transfer(&self, _: Transfer, taken: &Term, _: &Term) {
        self.write(Register::ProgramCounter, taken);
    }

    fn load_atomic(&self, _: &Term, bytes: u32, _: Atomicity) -> Term {
        self.beyond(8 * bytes)
    }

    fn store_atomic(&self, _: &Term, _: &Term, _: Atomicity) -> Term {
        self.beyond(1)
    }

    fn update_atomic(&self, _: &Term, update: Update<Term>, _: UpdateOrder) -> Term {
        let (Update::Exchange(new) | Update::Combine(_, new) | Update::CompareExchange { new, .. }) =
            update;
        self.beyond(self.width(&new))
    }

    fn authenticate(&self, _: Authentication, pointer: &Term, _: &Term) -> Term {
        self.beyond(self.width(pointer))
    }

    fn signal(&self, _: Signal) {
        self.run.unmodelled(BEYOND);
    }
}
