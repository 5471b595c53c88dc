//! Plays the callee of a call out of the object. A stand-in answers from the interpreter's record,
//! and leaves junk in all that a callee may change.

use crate::call::{MachineCall, Step, check_extension};
use crate::convention::{Argument, Assignment, Results};
use crate::processor::Addressing;
use crate::sequence::After;
use crate::space::fill_with_junk;
use crate::{Kind, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Call, Ending, ExpectedByte, Scalar, Touch, scalars};
use lockstep_ir::llvm::Signature;

/// How much of the stack below the caller's a callee overwrites.
const CALLEE_FRAME: u64 = 256;

/// A call that has arrived outside the object.
pub struct Arrival {
    pub assignment: Assignment,
    pub arguments: Vec<Bits>,
    pub callee: u64,
    pub sp: u64,
    pub link: u64,
}

impl MachineCall<'_> {
    /// Checks what every caller owes, and reads the arguments.
    pub fn arrive(&mut self, signature: &Signature, callee: u64) -> Step<Arrival> {
        let architecture = self.engine.architecture;
        let assignment = self
            .toolchain
            .assign(architecture, self.engine.layout, signature)
            .ok_or_else(Verdict::no_convention)?;
        let [sp, link] =
            [architecture.stack_pointer, architecture.link].map(|at| self.engine.register(at));
        if !sp.is_multiple_of(architecture.stack_align) {
            return Err(self.misaligned_stack(sp).into());
        }
        let at_call =
            |name: &str| format!("{name} at the call to {}", self.image.describe_code(callee));
        let own = self.engine.monitor().own_stack.clone();
        if sp < own.start + CALLEE_FRAME || sp.saturating_add(assignment.stack_size) > own.end {
            let actual = format!("sp{:+}", sp.wrapping_sub(self.sp) as i64);
            return Err(Kind::Abi
                .mismatch(at_call("the stack pointer"), "room for the arguments", actual)
                .into());
        }
        let entry =
            architecture.entry.filter(|_| self.image.addressing == Addressing::PositionIndependent);
        if let Some(actual) =
            entry.map(|register| self.engine.register(register)).filter(|&at| at != callee)
        {
            let subject = at_call("the register for the callee's address");
            return Err(Kind::Abi
                .mismatch(subject, format!("{callee:#x}"), format!("{actual:#x}"))
                .into());
        }
        // The dynamic loader's code for a first call finds its table through `$gp`.
        let pointer =
            architecture.global_pointer.filter(|_| self.image.lazily_bound.contains(&callee));
        if let Some(actual) =
            pointer.map(|number| self.engine.register(architecture.general[number]))
            && !self.bound.contains(&callee)
            && actual != self.image.global_pointer
        {
            let [expected, actual] =
                [self.image.global_pointer, actual].map(|it| format!("{it:#x}"));
            return Err(Kind::Abi.mismatch(at_call("$gp"), expected, actual).into());
        }
        self.check_fixed_registers(|| {
            format!("at the call to {}", self.image.describe_code(callee))
        })?;
        if !self.engine.monitor().spend(100) {
            return Err(self.hang().into());
        }
        let received =
            assignment.arguments.iter().map(|argument| self.engine.receive_argument(argument, sp));
        let arguments = received.map(|argument| argument.expect("the stack is checked")).collect();
        Ok(Arrival { assignment, arguments, callee, sp, link })
    }

    /// Returns `results` to the caller, and gives where it goes on.
    pub fn depart(
        &mut self,
        arrival: &Arrival,
        signature: &Signature,
        results: &[Bits],
    ) -> Step<u64> {
        let Arrival { assignment, arguments, callee, sp, link } = arrival;
        let layout = self.engine.layout;
        if self.image.lazily_bound.contains(callee) {
            self.bound.insert(*callee);
        }
        if let Results::Memory(slot) = assignment.results {
            let area = self.engine.read_slot(slot, *sp).expect("the stack is checked").word(0);
            for ((offset, _), value) in
                scalars(&signature.result.ty, layout).into_iter().zip(results)
            {
                self.store(area.wrapping_add(offset), value, *callee)?;
            }
        }
        let owned =
            self.engine.space().change(sp - CALLEE_FRAME, CALLEE_FRAME + assignment.stack_size);
        fill_with_junk(owned.expect("the stack is checked"), &mut self.junk);
        self.engine.clobber_registers(&self.engine.callee_saved(), &mut self.junk);
        self.restore_fixed_registers();
        if let Results::Registers(passings) = &assignment.results {
            for (passing, value) in passings.iter().zip(results) {
                self.engine.send(passing, *sp, value);
            }
        }
        if let Some((index, register)) = assignment.echo {
            self.engine.set_register(register, arguments[index].word(0));
        }
        Ok(*link)
    }

    /// Checks all that the callee can see. It changes no memory.
    pub fn check_arguments(&mut self, call: &Call, arrival: &Arrival) -> Step<()> {
        let (footprint, callee) = (self.footprint, arrival.callee);
        for (index, (argument, expected)) in
            arrival.assignment.arguments.iter().zip(&call.arguments).enumerate()
        {
            let Argument::Value(passing) = argument else { continue };
            let subject =
                || format!("argument {} of the call to {}", index + 1, footprint.describe(callee));
            let received = self.engine.receive(passing, arrival.sp).expect("the stack is checked");
            if !expected.allows(&received.value) {
                return Err(Kind::Miscompile
                    .mismatch(subject(), expected, Scalar::from(received.value))
                    .into());
            }
            check_extension(passing, &received, expected, subject)?;
        }
        // A byte that it reads after it has written one may be that one.
        let mut reads = call.touches.iter().take_while(|touch| !touch.writes);
        reads.try_for_each(|touch| self.touch(touch, arrival))?;
        self.check_sight(&call.sight, arrival)
    }

    /// Does what the interpreter's stand-in did, once the arguments have been checked.
    pub fn stand_in(&mut self, call: &Call, arrival: &Arrival) -> Step<After> {
        let mut rest = call.touches.iter().skip_while(|touch| !touch.writes);
        rest.try_for_each(|touch| self.touch(touch, arrival))?;
        let Some(results) = &call.results else { return Ok(After::End(Ending::Left)) };
        let results: Vec<_> = results.iter().filter_map(Scalar::exact).cloned().collect();
        self.depart(arrival, &call.signature, &results).map(After::Resume)
    }

    fn touch(&mut self, touch: &Touch, arrival: &Arrival) -> Step<()> {
        let base = touch.base.map_or(0, |index| arrival.arguments[index].word(0));
        let address = base.wrapping_add(touch.byte.address);
        match touch.writes {
            true => self.store(address, &Bits::new(8, touch.byte.value.into()), arrival.callee),
            false => self.check_byte(ExpectedByte { address, ..touch.byte }, Some(arrival.callee)),
        }
    }
}
