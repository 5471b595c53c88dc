//! Calls by the platform's own rules, which share nothing with the code generator's.

use super::accesses::{Target, transfer};
use super::addresses::Addresses;
use super::atomics::Mapping;
use super::places::{CALLEE, Place, exchange, pieces_of, scatter};
use crate::prover::{Cell, Executor, Kind, Run, State, Value};
use crate::symbolic::is_misaligned;
use crate::term::{Term, Terms};
use lockstep_ir::llvm::{DataLayout, MemoryOp, Signature};
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Domain, Flags, Op, mir};
use lockstep_isa::{InstructionSet, aarch64, mips};
use lockstep_platform::Toolchain;
use lockstep_platform::abi::{AAPCS64, Abi, Argument, Assignment, O32, Passing};
use lockstep_platform::runtime::Routine;

/// A longer copy is a call of the library, on both sides.
pub(super) const MAX_EXPANDED: u64 = 600;
/// How long a copy may be that only one side makes by a call, as of an argument passed `byval`.
pub(super) const MAX_COPIED: u32 = 1 << 16;

#[derive(Clone)]
pub(super) struct Convention {
    pub set: &'static InstructionSet,
    pub abi: &'static Abi,
    pub toolchain: Toolchain,
}

impl Convention {
    pub fn of(isa: &mir::Isa, toolchain: Toolchain) -> Convention {
        let (set, abi) = match (isa.layout.pointer_width, isa.layout.big_endian) {
            (64, false) => (&aarch64::SET, &AAPCS64),
            (64, true) => (&aarch64::BIG, &AAPCS64),
            (_, true) => (&mips::BIG, &O32),
            (_, false) => (&mips::LITTLE, &O32),
        };
        Convention { set, abi, toolchain }
    }

    pub fn layout(&self) -> DataLayout {
        self.set.isa.layout
    }

    pub fn is_mips(&self) -> bool {
        self.set.has_delay_slots
    }

    pub fn mapping(&self, is_to_machine: bool) -> Mapping {
        Mapping { is_mips: self.is_mips(), is_to_machine }
    }

    pub fn assign(&self, signature: &Signature) -> Option<Assignment> {
        self.toolchain.assign(self.abi, self.layout(), signature)
    }

    pub fn assign_routine(&self, routine: Routine) -> Option<Assignment> {
        self.assign(&routine.signature(self.layout()))
    }

    /// The bytes above the stack pointer that any callee may change.
    pub fn least_room(&self) -> u64 {
        if self.is_mips() { 16 } else { 0 }
    }

    /// A trap on MIPS does not say which check failed.
    pub fn trap(&self, run: &Run<'_>, code: Option<u8>) {
        run.show(Kind::Trap(code.filter(|_| !self.is_mips())), 0, State::default());
    }

    /// The cells that hold a scalar.
    pub fn pass<'t>(
        &self,
        terms: &'t Terms,
        passing: &Passing,
        value: Value,
    ) -> impl Iterator<Item = (Cell, Value)> + use<'t> {
        let bits = match passing.signed {
            true => terms.resize_signed(&value.bits, passing.extended),
            false => terms.resize(value.bits, passing.extended),
        };
        scatter(terms, pieces_of(passing, self.layout()), Val { bits, ..value })
    }

    /// A scalar that arrives, with its cells added to `answers`. `unknown` makes its bits. Where memory
    /// may hold poison, so may each register.
    pub fn receive(
        &self,
        run: &Run<'_>,
        passing: &Passing,
        unknown: impl Fn(Cell, u32) -> Term,
        answers: &mut Vec<(Cell, Value)>,
    ) -> Value {
        let (terms, first) = (run.terms, pieces_of(passing, self.layout())[0].0);
        let place = Place::of(first).filter(|_| run.world.memories.has_poison.get());
        let poison = place.map_or(Term::FALSE, |it| unknown(it.0.cell(1), 1));
        let value = Val { bits: unknown(first, passing.width), poison };
        answers.extend(self.pass(terms, passing, value));
        value
    }

    /// A `memcpy`, a `memmove` or a `memset`. With `expands`, one that is short is done on the spot.
    pub fn copy(
        &self,
        run: &Run<'_>,
        addresses: &Addresses<'_>,
        op: MemoryOp,
        (ends @ [to, from], length): ([Target; 2], Value),
        expands: bool,
    ) {
        let terms = run.terms;
        let length = Val { bits: terms.resize(length.bits, self.layout().pointer_width), ..length };
        run.undefined_if(length.poison);
        let known = terms.value(length.bits).and_then(|it| it.to_u64());
        if let Some(bytes @ ..=MAX_EXPANDED) = known.filter(|_| expands && !to.is_volatile) {
            return transfer(run, addresses, op, ends, bytes as u32);
        }
        for end in &ends[..if op == MemoryOp::Set { 1 } else { 2 }] {
            let is_off = is_misaligned(terms, end.address.bits, end.align.into());
            run.undefined_if(terms.and(is_off, terms.is_nonzero(&length.bits)));
        }
        let assignment =
            self.assign_routine(Routine::Memory(op)).expect("any convention passes three words");
        let mut values = vec![(CALLEE, Val::defined(terms, addresses.of_name(op.routine())))];
        for (argument, value) in assignment.arguments.iter().zip([to.address, from.address, length])
        {
            if let Argument::Value(passing) = argument {
                values.extend(self.pass(
                    terms,
                    passing,
                    Val { bits: terms.resize(value.bits, passing.width), ..value },
                ));
            }
        }
        let values = State::from_iter(values);
        addresses.note_call(run, &values);
        exchange(run, (Kind::Call, assignment.stack_size), values, State::default);
    }
}

/// What a routine of the library gives, which is plain bits.
pub(super) fn operate(run: &Run<'_>, op: Op, operands: &[Term], width: u32) -> Term {
    let (terms, domain) = (run.terms, &Executor { run, machine: () });
    let values = Vec::from_iter(operands.iter().map(|&it| Val::defined(terms, it)));
    run.choosing_for(operands[0], || {
        let outcome = evaluate(domain, op, Flags::empty(), &values, &[width]);
        run.undefined_if(outcome.undefined);
        terms.ite(outcome.results[0].poison, run.choose(width), outcome.results[0].bits)
    })
}
