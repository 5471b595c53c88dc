//! Plays the callee of a call out of the object. A stand-in answers from the interpreter's record.

use crate::Kind;
use crate::boundary::Arrival;
use crate::call::{MachineCall, Step, check_extension};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Call, Ending, ExpectedByte, Scalar, Touch};
use lockstep_platform::abi::Argument;

/// What follows a call out of the object.
pub enum After {
    Resume(u64),
    End(Ending),
}

impl MachineCall<'_> {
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
        if let Some(thrown) = &call.thrown {
            return self.throw(thrown, arrival);
        }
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
