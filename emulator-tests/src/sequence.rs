//! Matches each call out of the object with one that the interpreter made.
//!
//! Calls must come in the interpreter's order. One that only computes its results may also be
//! moved or merged with its like, and dropped if it is sure to return.

use crate::call::{MachineCall, Step};
use crate::canary::Canary;
use crate::stand_in::After;
use crate::{Kind, Mismatch, Unmodelled, Verdict};
use lockstep_ir::interpreter::{Call, Ending};
use lockstep_ir::llvm::Marker;
use lockstep_platform::runtime::Routine;
use lockstep_platform::{library, protector};

fn address_of(call: &Call) -> u64 {
    call.callee.exact().expect("the loader places every declared function").word(0)
}

impl<'a> MachineCall<'a> {
    /// The index of the call that must come next.
    fn next_call(&self) -> Option<usize> {
        let calls = &self.outcome.calls;
        (self.sequence.passed..calls.len()).find(|&index| !calls[index].is_removable)
    }

    /// Answers a jump to `address`.
    pub fn call_out(&mut self, address: u64) -> Step<After> {
        let (calls, next) = (&self.outcome.calls, self.next_call());
        let (passed, end) = (self.sequence.passed, next.map_or(calls.len(), |index| index + 1));
        // The likeliest come first: those that are due and not yet made.
        let due = Vec::from_iter((passed..end).filter(|&index| !self.sequence.is_made[index]));
        let others = (0..calls.len()).filter(|&index| calls[index].is_removable);
        let mut first_miss = None;
        for index in due.into_iter().chain(others).filter(|&it| address_of(&calls[it]) == address) {
            let call = &calls[index];
            let arrival = self.arrive(&call.signature, address)?;
            if let Err(miss) = self.check_arguments(call, &arrival) {
                first_miss.get_or_insert(miss);
                continue;
            }
            self.sequence.is_made[index] = true;
            if !call.is_removable {
                self.sequence.passed = index + 1;
                self.engine.monitor().log.iter_mut().for_each(|log| log.call());
            }
            return self.stand_in(call, &arrival);
        }
        let Some(stub) = self.image.stub_at(address) else {
            let actual = format!("a jump to {}", self.footprint.describe(address));
            return Err(first_miss.unwrap_or_else(|| self.wrong_sequence(next, actual).into()));
        };
        if stub.name == protector::FAILURE && self.engine.monitor().canary == Canary::Overwritten {
            return Err(Box::new(Verdict::Agreed));
        }
        let layout = self.engine.layout;
        if let Some(routine) = Routine::named(&stub.name, layout)
            && first_miss.is_none()
            && (self.engine.abi.assign)(&routine.signature(layout), layout).is_some()
        {
            return self.routine(routine, address).map(After::Resume);
        }
        let is_asked_for = self.toolchain.asks_to_call(self.module, &stub.name);
        if self.outcome.ending == Ending::Trapped
            && next.is_none()
            && (is_asked_for || stub.name == "abort")
        {
            return Ok(After::End(Ending::Trapped));
        }
        let declared = self.module.function_named(&stub.name).map(|id| &self.module.functions[id]);
        let may_be_right = match declared {
            None => is_asked_for || library::may_be_introduced(&stub.name),
            Some(_) if !self.toolchain.is_llc() => false,
            Some(it) => library::is_known(&stub.name) || it.signature.markers.has("speculatable"),
        };
        if may_be_right {
            return Err(Unmodelled::Routine(stub.name.clone()).into());
        }
        let actual = format!("a call to @{}", stub.name);
        Err(first_miss.unwrap_or_else(|| self.wrong_sequence(next, actual).into()))
    }

    pub fn check_no_call_is_left(&self, ending: &Ending) -> Step<()> {
        let (calls, is_made) = (&self.outcome.calls, &self.sequence.is_made);
        let is_owed = |&index: &usize| {
            let call = &calls[index];
            let is_merged = || calls.iter().zip(is_made).any(|it| *it.1 && it.0.looks_like(call));
            let may_go = || call.will_return || self.library_name(call).is_some() || is_merged();
            !(is_made[index] || call.is_removable && may_go())
        };
        let Some(owed) = (0..calls.len()).find(is_owed) else { return Ok(()) };
        let actual = match ending {
            Ending::Returned(_) => "a return".into(),
            _ => ending.to_string(),
        };
        Err(self.wrong_sequence(Some(owed), actual).into())
    }

    fn wrong_sequence(&self, expected: Option<usize>, actual: String) -> Mismatch {
        let calls = &self.outcome.calls;
        let subject = format!("call {} out of the module", expected.unwrap_or(calls.len()) + 1);
        let expected = expected.map_or("no more calls".into(), |index| {
            format!("a call to {}", self.footprint.describe(address_of(&calls[index])))
        });
        Kind::Miscompile.mismatch(subject, expected, actual)
    }

    /// The callee's name, if a code generator knows what it does.
    pub fn library_name(&self, call: &Call) -> Option<&'a str> {
        let name = &self.image.stub_at(address_of(call))?.name;
        (library::is_known(name) || call.signature.markers.has(Marker::INTRINSIC)).then_some(name)
    }

    /// A library call that may explain a difference at this point: it is due and was not made, or
    /// its result is one whose range a code generator knows.
    pub fn doubtful_call(&self) -> Option<&'a str> {
        let end = self.next_call().map_or(self.outcome.calls.len(), |index| index + 1);
        let mut calls = self.outcome.calls[..end].iter().zip(&self.sequence.is_made);
        calls.find_map(|(call, is_made)| {
            let is_doubtful =
                |name: &&str| !is_made || call.is_removable && library::is_mathematical(name);
            self.library_name(call).filter(is_doubtful)
        })
    }
}
