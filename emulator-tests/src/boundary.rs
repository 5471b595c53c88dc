//! The calling convention at a call out of the object: checks what the caller owes on arrival, and
//! leaves junk in all that a callee may change on return.

use crate::call::{MachineCall, Step};
use crate::duties::Kept;
use crate::space::fill_with_junk;
use crate::{Kind, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::scalars;
use lockstep_ir::llvm::Signature;
use lockstep_platform::abi::{Assignment, Results};
use lockstep_platform::{Addressing, Register};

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
        let abi = self.engine.abi;
        let assignment = self
            .toolchain
            .assign(abi, self.engine.layout, signature)
            .ok_or_else(Verdict::no_convention)?;
        let [sp, link] = [abi.stack_pointer, abi.link].map(|at| self.engine.register(at));
        if !sp.is_multiple_of(abi.stack_align) {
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
        let entry = abi.entry.filter(|_| self.image.addressing == Addressing::PositionIndependent);
        if let Some(actual) =
            entry.map(|register| self.engine.register(register)).filter(|&at| at != callee)
        {
            let subject = at_call("the register for the callee's address");
            return Err(Kind::Abi
                .mismatch(subject, format!("{callee:#x}"), format!("{actual:#x}"))
                .into());
        }
        // The dynamic loader's code for a first call finds its table through `$gp`.
        let pointer = abi.global_pointer.filter(|_| self.image.lazily_bound.contains(&callee));
        if let Some(actual) = pointer.map(|number| self.engine.register(Register::General(number)))
            && !self.bound.contains(&callee)
            && actual != self.image.global_pointer
        {
            let [expected, actual] =
                [self.image.global_pointer, actual].map(|it| format!("{it:#x}"));
            return Err(Kind::Abi.mismatch(at_call("$gp"), expected, actual).into());
        }
        self.fixed.check(self.engine, || {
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

    /// Changes all that the callee may, and leaves `top` in the stack pointer.
    pub fn leave_callee(&mut self, Arrival { assignment, callee, sp, .. }: &Arrival, top: u64) {
        if self.image.lazily_bound.contains(callee) {
            self.bound.insert(*callee);
        }
        let owned =
            self.engine.space().change(sp - CALLEE_FRAME, CALLEE_FRAME + assignment.stack_size);
        fill_with_junk(owned.expect("the stack is checked"), &mut self.junk);
        let (duties, abi) = (&assignment.duties, self.engine.abi);
        let kept = Kept::new(self.engine, duties);
        self.engine.clobber_registers(&self.engine.callee_saved(), &mut self.junk);
        kept.restore(self.engine);
        duties.frees.iter().for_each(|&it| self.engine.set_register(it, self.junk.next_u64()));
        self.engine.set_register(abi.stack_pointer, top);
        self.fixed.restore(self.engine);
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
        self.leave_callee(arrival, sp + assignment.duties.pops);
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
}
