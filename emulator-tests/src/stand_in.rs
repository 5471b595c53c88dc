//! Calls out of the object. Each one to a stand-in must be the interpreter's next, and is answered
//! from the interpreter's record, with junk in all that a callee may change.

use crate::call::{MachineCall, Step, check_extension};
use crate::convention::{Argument, Assignment, Results};
use crate::routines::Routine;
use crate::space::fill_with_junk;
use crate::{Kind, Mismatch, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Call, Ending, ExpectedByte, Scalar, SetAside, scalars};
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
    /// Answers a jump to `address`. Gives where to go on, unless the callee does not return.
    pub fn call_out(&mut self, address: u64) -> Step<Option<u64>> {
        let expected = self.outcome.calls.get(self.calls_made);
        if let Some(call) = expected.filter(|call| address_of(call) == address) {
            self.calls_made += 1;
            return self.stand_in(call, address);
        }
        let stub = self.image.stub_at(address);
        if let Some(routine) = stub.and_then(|stub| Routine::named(&stub.name, self.engine.layout))
        {
            return self.routine(routine, address).map(Some);
        }
        let actual = match stub {
            Some(stub) if !stub.in_module && stub.name != "__stack_chk_fail" => {
                let reason =
                    format!("the machine code calls `{}`, which is not emulated", stub.name);
                return Err(Verdict::SetAside(SetAside::Unsupported(reason)).into());
            }
            Some(stub) => format!("a call to @{}", stub.name),
            None => format!("a jump to {}", self.footprint.describe(address)),
        };
        Err(self.wrong_sequence(actual).into())
    }

    pub fn check_no_call_is_left(&self, ending: &Ending) -> Step<()> {
        match ending {
            _ if self.calls_made == self.outcome.calls.len() => Ok(()),
            Ending::Returned(_) => Err(self.wrong_sequence("a return".into()).into()),
            _ => Err(self.wrong_sequence(ending.to_string()).into()),
        }
    }

    fn wrong_sequence(&self, actual: String) -> Mismatch {
        let expected =
            self.outcome.calls.get(self.calls_made).map_or("no more calls".into(), |call| {
                format!("a call to {}", self.footprint.describe(address_of(call)))
            });
        Kind::Miscompile.mismatch(
            format!("call {} out of the module", self.calls_made + 1),
            expected,
            actual,
        )
    }

    /// Checks what every caller owes, and reads the arguments.
    pub fn arrive(&mut self, signature: &Signature, callee: u64) -> Step<Arrival> {
        let architecture = self.engine.architecture;
        let assignment = (architecture.assign)(signature, self.engine.layout)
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
        let entry = architecture.entry.filter(|_| self.image.is_position_independent);
        if let Some(actual) =
            entry.map(|register| self.engine.register(register)).filter(|&at| at != callee)
        {
            let subject = at_call("the register for the callee's address");
            return Err(Kind::Abi
                .mismatch(subject, format!("{callee:#x}"), format!("{actual:#x}"))
                .into());
        }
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

    fn stand_in(&mut self, call: &Call, address: u64) -> Step<Option<u64>> {
        let arrival = self.arrive(&call.signature, address)?;
        let footprint = self.footprint;
        for (index, (argument, expected)) in
            arrival.assignment.arguments.iter().zip(&call.arguments).enumerate()
        {
            let Argument::Value(passing) = argument else { continue };
            let subject =
                || format!("argument {} of the call to {}", index + 1, footprint.describe(address));
            let received = self.engine.receive(passing, arrival.sp).expect("the stack is checked");
            if !expected.allows(&received.value) {
                return Err(Kind::Miscompile
                    .mismatch(subject(), expected, Scalar::from(received.value))
                    .into());
            }
            check_extension(passing, &received, expected, subject)?;
        }
        self.touch_memory(call, &arrival)?;
        let Some(results) = &call.results else { return Ok(None) };
        let results: Vec<_> = results.iter().filter_map(Scalar::exact).cloned().collect();
        self.depart(&arrival, &call.signature, &results).map(Some)
    }

    fn touch_memory(&mut self, call: &Call, arrival: &Arrival) -> Step<()> {
        for touch in &call.touches {
            let base = touch.base.map_or(0, |index| arrival.arguments[index].word(0));
            let address = base.wrapping_add(touch.byte.address);
            if touch.writes {
                self.store(address, &Bits::new(8, touch.byte.value.into()), arrival.callee)?;
            } else {
                self.check_byte(ExpectedByte { address, ..touch.byte }, Some(arrival.callee))?;
            }
        }
        Ok(())
    }
}

fn address_of(call: &Call) -> u64 {
    call.callee.exact().expect("the loader places every declared function").word(0)
}
