//! One call of machine code, held to what the interpreter did on the same arguments.

use crate::call::{MachineCall, Step, check_extension};
use crate::duties::Kept;
use crate::fixed::FixedRegisters;
use crate::monitor::Stop;
use crate::space::fill_with_junk;
use crate::stand_in::After;
use crate::transfer::Saved;
use crate::{Kind, Unmodelled, Verdict};
use lockstep_ir::interpreter::{Ending, ExpectedByte, Scalar, SetAside, scalars};
use lockstep_ir::llvm::Type;
use lockstep_ir::{Bits, Concrete, Domain};
use lockstep_platform::Register;
use lockstep_platform::abi::{Argument, Assignment, Results, SPARE_ARGUMENTS};

/// The machine instructions that any run may take, and that it may for each unit of IR work.
const BASE_BUDGET: u64 = 100_000;
const BUDGET_PER_WORK: u64 = 200;
/// The room above the arguments that stands for the caller's frame.
const CALLER_FRAME: u64 = 4096;

impl MachineCall<'_> {
    /// Runs the function at `entry`, and checks all that it does.
    pub fn run(
        &mut self,
        entry: u64,
        assignment: &Assignment,
        arguments: &[Bits],
        result: &Type,
    ) -> Step<()> {
        self.prepare_memory();
        let too_large = || Verdict::SetAside(SetAside::Limit("the size of the stack"));
        let saved =
            self.pass_arguments(entry, assignment, arguments, result).ok_or_else(too_large)?;
        let (untouched, kept) =
            (self.untouched_bytes(), Kept::new(self.engine, &assignment.duties));
        let functions = self.outcome.entered.iter().map(|&id| &self.module.functions[id]);
        let reserved =
            functions.fold(u32::MAX, |all, it| all & self.toolchain.reserved(self.module, it));
        self.fixed = FixedRegisters::new(self.engine, self.image, reserved);
        self.start_log();
        let ending = match self.execute(entry)? {
            Ending::Returned(_) => Ending::Returned(self.results(assignment, result)),
            other => other,
        };
        self.ending = Some(ending.clone());
        self.check_no_call_is_left(&ending)?;
        match (&self.outcome.ending, &ending) {
            (Ending::Returned(expected), Ending::Returned(actual)) => {
                let allowed = |(expected, actual): (&Scalar, &Scalar)| {
                    actual.exact().is_some_and(|actual| expected.allows(actual))
                };
                if !expected.iter().zip(actual).all(allowed) {
                    return Err(Kind::Miscompile
                        .mismatch("the result", &self.outcome.ending, ending)
                        .into());
                }
                self.footprint
                    .outputs()
                    .chain(untouched)
                    .try_for_each(|byte| self.check_byte(byte, None))?;
                self.footprint
                    .nans()
                    .try_for_each(|(address, width)| self.check_nan(address, width))?;
                self.check_convention(assignment, arguments, expected, &saved)?;
                kept.check(self.engine)?;
                self.check_events()
            }
            // Memory was compared at the call that threw.
            (Ending::Unwound, Ending::Unwound) => {
                self.check_saved(assignment, &saved, (None, self.sp), "after unwinding")?;
                self.check_events()
            }
            // Stores may move across a trap, so memory is not compared there.
            (expected, actual) if expected == actual => self.check_events(),
            (expected, actual) => {
                Err(Kind::Miscompile.mismatch("the result", expected, actual).into())
            }
        }
    }

    fn prepare_memory(&mut self) {
        let space = self.engine.space();
        for buffer in self.footprint.buffers() {
            if let Some(bytes) = space.bytes(buffer.start, buffer.end - buffer.start) {
                fill_with_junk(bytes, &mut self.junk);
            }
        }
        for &(address, value) in self.footprint.inputs() {
            space.change(address, 1).expect("input memory is mapped")[0] = value;
        }
    }

    /// The bytes that an atomic operation may store to but must not change.
    fn untouched_bytes(&mut self) -> Vec<ExpectedByte> {
        let (footprint, space) = (self.footprint, self.engine.space());
        let addresses = footprint
            .exclusive_words()
            .iter()
            .flat_map(|&word| word..word + 4)
            .filter(|&at| !footprint.wrote(at));
        addresses
            .filter_map(|address| {
                Some(ExpectedByte { address, value: space.bytes(address, 1)?[0], trusted: 0xff })
            })
            .collect()
    }

    /// Gives the values of the callee-saved registers, or `None` if the arguments and the result do
    /// not fit on the stack.
    fn pass_arguments(
        &mut self,
        entry: u64,
        assignment: &Assignment,
        arguments: &[Bits],
        result: &Type,
    ) -> Option<Saved> {
        let (engine, junk) = (&mut *self.engine, &mut self.junk);
        let (abi, layout, map) = (engine.abi, engine.layout, engine.space().memory.map.clone());
        let mut top = map.stack.end - CALLER_FRAME;
        if let Results::Memory(_) = assignment.results {
            top = top.checked_sub(layout.size(result))? & !(layout.align(result).max(16) - 1);
            self.result_area = top..top + layout.size(result);
        }
        let stack_size =
            assignment.stack_size + assignment.variadic.as_ref().map_or(0, |_| SPARE_ARGUMENTS);
        // Moving the stack pointer varies both its alignment and the junk below it.
        let sp = top.checked_sub(stack_size + 64 + junk.below(CALLER_FRAME))?;
        self.sp = sp - sp % abi.stack_align;
        engine.space().bytes(self.sp, 1)?;
        let (model, monitor) = (engine.model, engine.monitor());
        monitor.own_stack = map.stack.start..self.sp + stack_size;
        monitor.foreign_returns.clear();
        monitor.has_read_below_stack = false;
        monitor.has_lost_sign = false;
        monitor.own_routines.iter_mut().for_each(|it| it.2 = false);
        let mut entered = self.outcome.entered.iter().map(|&id| &self.module.functions[id]);
        monitor.wants_alignment =
            model.allows_misaligned && entered.any(|it| self.toolchain.is_strict(it));
        monitor.budget = BASE_BUDGET + BUDGET_PER_WORK * self.outcome.work;
        let saved: Saved = abi
            .callee_saved
            .iter()
            .map(|_| junk.next_u64() >> (64 - layout.pointer_width))
            .collect();
        engine.clobber_registers(&saved, junk);
        engine.set_register(abi.stack_pointer, self.sp);
        engine.set_register(abi.link, map.return_address());
        if let Some(number) = self.image.table_register {
            engine.set_register(Register::General(number), self.image.global_pointer);
        }
        if let Some(register) = abi.entry {
            engine.set_register(register, entry);
        }
        if let Results::Memory(slot) = assignment.results {
            engine.write_slot(slot, self.sp, &Bits::new(layout.pointer_width, top))?;
        }
        let blocks: Vec<_> = assignment.blocks().collect();
        for &(number, offset, value) in self.footprint.passed_inputs() {
            engine.send(
                &blocks[number].byte(offset, layout),
                self.sp,
                &Bits::new(8, value.into()),
            )?;
        }
        for (argument, value) in assignment.arguments.iter().zip(arguments) {
            if let Argument::Value(passing) = argument {
                engine.send(passing, self.sp, value)?;
            }
        }
        Some(saved)
    }

    /// Runs to the end. A return comes with no values yet.
    fn execute(&mut self, mut pc: u64) -> Step<Ending> {
        let return_address = self.engine.space().memory.map.return_address();
        loop {
            let stop = self.engine.resume(pc);
            self.check_accesses()?;
            let fault = |actual: String| {
                Kind::Miscompile.mismatch("the result", &self.outcome.ending, actual)
            };
            let mismatch = match stop {
                Stop::Left(address) if address == return_address => {
                    return Ok(Ending::Returned(Vec::new()));
                }
                Stop::Left(address) => match self.call_out(address)? {
                    After::Resume(link) => {
                        pc = link;
                        continue;
                    }
                    After::End(ending) => return Ok(ending),
                },
                Stop::Trap => return Ok(Ending::Trapped),
                Stop::BadJump(address) => {
                    fault(format!("a jump to {}", self.footprint.describe(address)))
                }
                Stop::Exception(number, last) => {
                    let mismatch = fault(format!("the processor's exception {number}"));
                    return Err(self
                        .lacked_instruction(number, last)
                        .map_or(mismatch.into(), Into::into));
                }
                Stop::BelowStack(access, depth) => {
                    let subject = format!(
                        "a write in the code from {}",
                        self.image.describe_code(access.block.0)
                    );
                    let actual = format!("{} bytes at sp-{depth}", access.size);
                    Kind::Abi.mismatch(subject, "none below the stack pointer", actual)
                }
                Stop::Reserved { number, expected, actual } => {
                    let block = self.engine.monitor().block.0;
                    let place = self.image.describe_code(block);
                    let subject =
                        format!("the reserved register {number} in the code from {place}");
                    Kind::Abi.mismatch(subject, format!("{expected:#x}"), format!("{actual:#x}"))
                }
                Stop::Failed(error) => fault(format!("a fault: {error}")),
                Stop::BadAccess(access) => self.bad_access(access),
                Stop::MisalignedStack(sp) => self.misaligned_stack(sp),
                Stop::OutOfBudget => self.hang(),
            };
            return Err(mismatch.into());
        }
    }

    /// The instruction at `address`, if the processor that was asked for may have it.
    fn lacked_instruction(&mut self, exception: u32, address: u64) -> Option<Unmodelled> {
        let model = self.engine.model;
        let monitor = self.engine.monitor();
        let withheld = monitor.withheld.iter().find(|it| it.0 == address).map(|it| it.1);
        let word = withheld.or_else(|| monitor.word(address))?;
        let is_refused = model.refusals.contains(&exception);
        (is_refused && !self.is_complete && !(model.is_never_defined)(word))
            .then(|| Unmodelled::Instruction { word, place: self.image.describe_code(address) })
    }

    fn results(&mut self, assignment: &Assignment, ty: &Type) -> Vec<Scalar> {
        let (engine, sp) = (&mut *self.engine, self.sp);
        let values: Option<_> = match &assignment.results {
            Results::Registers(passings) => passings
                .iter()
                .map(|passing| Some(engine.receive(passing, sp)?.value.into()))
                .collect(),
            Results::Memory(_) => (scalars(ty, engine.layout).into_iter())
                .map(|(offset, ty)| {
                    Some(
                        engine
                            .load(self.result_area.start + offset, engine.layout.width(ty))?
                            .into(),
                    )
                })
                .collect(),
        };
        values.expect("results lie in registers or in our own stack")
    }

    fn check_nan(&mut self, address: u64, width: u32) -> Step<()> {
        let actual = self.engine.load(address, width).expect("its bytes were compared");
        if Concrete.is_nan(&actual).is_one() {
            return Ok(());
        }
        let subject = format!("the float at {}", self.footprint.describe(address));
        Err(Kind::Miscompile.mismatch(subject, "a NaN", format!("{actual:#x}")).into())
    }

    /// With a further register that must hold something, and the stack pointer.
    fn check_saved(
        &mut self,
        assignment: &Assignment,
        saved: &[u64],
        (echo, sp): (Option<(Register, &str, u64)>, u64),
        when: &str,
    ) -> Step<()> {
        let abi = self.engine.abi;
        let kept = abi
            .callee_saved
            .iter()
            .zip(saved)
            .filter(|((register, _), _)| !assignment.duties.frees.contains(register))
            .map(|(&(register, name), &value)| (register, name, value));
        for (register, name, value) in kept.chain(echo).chain([(abi.stack_pointer, "sp", sp)]) {
            let actual = self.engine.register(register);
            if actual != value {
                return Err(Kind::Abi
                    .mismatch(
                        format!("{name} {when}"),
                        format!("{value:#x}"),
                        format!("{actual:#x}"),
                    )
                    .into());
            }
        }
        Ok(())
    }

    fn check_convention(
        &mut self,
        assignment: &Assignment,
        arguments: &[Bits],
        expected: &[Scalar],
        saved: &[u64],
    ) -> Step<()> {
        let echo = assignment.echo.map(|(index, register)| {
            (register, "the address of the sret argument", arguments[index].word(0))
        });
        self.check_saved(assignment, saved, (echo, self.sp + assignment.duties.pops), "on return")?;
        self.fixed.check(self.engine, || "on return".into())?;
        if let Results::Registers(passings) = &assignment.results {
            for (passing, expected) in passings.iter().zip(expected) {
                let received = self.engine.receive(passing, self.sp).expect("it is in registers");
                check_extension(passing, &received, expected, || "the result".into())?;
            }
        }
        Ok(())
    }
}
