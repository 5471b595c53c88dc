//! Finds the first machine instruction whose effect departs from the interpreter's.
//!
//! Registers do not correspond to the IR's values, so values are compared instead. One is *foreign*
//! if the interpreter's run has it nowhere, whole or in part. From the instruction at which the
//! mismatch shows, foreign operands are followed back to the instruction that made a foreign value
//! out of none. This is evidence, not proof: the inner values of a long expansion are foreign too,
//! and a right value in the wrong place is not.

use super::blame::breaks_frame;
use crate::{Case, Finding, FindingKind};
use lockstep_codegen::NoObserver;
use lockstep_codegen::machine::Instruction;
use lockstep_emulator::{Emulator, State};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Interpreter, Scalar, Settings, unpack};
use lockstep_ir::llvm::{FuncId, RunLine};
use lockstep_ir::mir::Behaviour;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;

/// A value this close to the stack pointer or to the code is an address that the IR never sees.
const NEAR: u64 = 1 << 24;
/// The bit of a register set that stands for the flags, or HI and LO.
const IMPLICIT: usize = 32;

pub(super) struct Departure {
    pub function: String,
    pub offset: u64,
    text: String,
    pub effect: String,
    /// The stage that such an effect suggests.
    pub stage: &'static str,
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at @{}+{:#x} {}", self.text, self.function, self.offset, self.effect)
    }
}

struct Trace<'a> {
    /// Each instruction that ran, with the state before it.
    steps: Vec<(&'a Instruction, &'a State)>,
    /// The state when the run ended.
    end: &'a State,
    known: Known,
    has_delay_slots: bool,
}

/// The interpreter's values, cut into words. One that is narrower is known in its low bits alone.
#[derive(Default)]
struct Known(FxHashMap<u32, FxHashSet<u64>>);

/// `finding` is a mismatch on the case's one run line.
pub(super) fn find(case: &Case<'_>, finding: &Finding) -> Option<Departure> {
    let run = case.run_lines.first().filter(|_| finding.run_line.is_some())?;
    let (module, compiler) = (case.module, case.compiler());
    let compile = |id| compiler.compile(module, id, &mut NoObserver).ok();
    let code: Vec<_> = module.definitions().filter_map(compile).collect();
    let (object, id) =
        (compiler.object(module, &code).ok()?, module.function_named(&run.function)?);
    let states = Emulator::trace(case.target, module, &object, id, &run.arguments).ok()?;
    let listings: FxHashMap<_, _> = code.iter().map(|it| (&*it.name, it.instructions())).collect();
    let steps = states.iter().filter_map(|state| {
        let (function, offset) = state.place.as_ref()?;
        Some((listings.get(&**function)?.get(*offset as usize / 4)?, state))
    });
    let (known, has_delay_slots) = (Known::of(case, id, run), case.target.family() == "mips");
    let trace = Trace { steps: steps.collect(), end: states.last()?, known, has_delay_slots };
    let in_frame = finding.kind == FindingKind::Abi && breaks_frame(finding);
    let found = in_frame.then(|| trace.of_frame(finding)).flatten();
    let (at, effect, stage) =
        found.or_else(|| trace.of_reloads()).or_else(|| trace.of_values(finding))?;
    let (instruction, state) = trace.steps[at];
    let (function, offset) = state.place.clone()?;
    Some(Departure { function, offset, text: instruction.text.clone(), effect, stage })
}

impl Known {
    fn of(case: &Case<'_>, function: FuncId, run: &RunLine) -> Known {
        let (mut known, layout) = (Known::default(), case.target.layout());
        let mut add = |bits: &Bits| known.add(bits, layout.pointer_width);
        let params = case.module.functions[function].signature.params.iter().zip(&run.arguments);
        params.flat_map(|(param, value)| unpack(&param.ty, value, layout)).for_each(|it| add(&it));
        let mut observer = |function: FuncId, inst, leaves: &[Scalar]| {
            leaves.iter().filter_map(Scalar::exact).for_each(&mut add);
            if let Some(Ok(body)) = &case.module.functions[function].body {
                body.insts[inst].operands.iter().filter_map(|it| it.as_int()).for_each(&mut add);
            }
        };
        let mut interpreter = Interpreter::new(case.module, layout);
        // The values up to any early end are all that there are.
        _ = interpreter.run(function, &run.arguments, Settings::default(), Some(&mut observer));
        known
    }

    fn add(&mut self, bits: &Bits, word: u32) {
        for low in (0..bits.width()).step_by(word as usize) {
            let width = word.min(bits.width() - low);
            // Every value would pass for a truth value with junk above it.
            let compared = if width < 8 { word } else { width };
            self.0.entry(compared).or_default().insert(bits.extract(low, width).word(0));
        }
    }

    fn has(&self, value: u64) -> bool {
        let low_bits = |width: u32| value & u64::MAX >> (64 - width);
        // Low bits that are all zero are too common to show that the rest is only junk.
        let matches = |(&width, values): (&u32, &FxHashSet<u64>)| {
            low_bits(width) != 0 && values.contains(&low_bits(width))
        };
        value == 0 || self.0.iter().any(matches)
    }
}

fn members(set: u64) -> impl Iterator<Item = usize> {
    (0..=IMPLICIT).filter(move |register| set >> register & 1 == 1)
}

type Found = (usize, String, &'static str);

impl Trace<'_> {
    fn holds_foreign(&self, state: &State, register: usize) -> bool {
        state.registers.get(register).is_some_and(|&value| {
            let is_address =
                [state.stack_pointer, state.address].iter().any(|it| it.abs_diff(value) < NEAR);
            !is_address && !self.known.has(value)
        })
    }

    fn writer(&self, register: usize, before: usize) -> Option<usize> {
        self.steps[..before.min(self.steps.len())]
            .iter()
            .rposition(|(it, _)| it.writes >> register & 1 == 1)
    }

    fn before(&self, at: usize) -> &State {
        self.steps.get(at).map_or(self.end, |(_, state)| state)
    }

    fn after(&self, at: usize) -> &State {
        self.before(at + 1)
    }

    /// The step by which a call or a return has its operands: they may be set in its delay slot.
    fn settled(&self, at: usize) -> usize {
        at + if self.has_delay_slots { 2 } else { 0 }
    }

    /// The first instruction to leave a value that is still wrong when the run ends.
    fn of_frame(&self, finding: &Finding) -> Option<Found> {
        let number = |text: &Option<String>| Bits::parse(64, text.as_ref()?)?.to_u64();
        let (actual, first) = (number(&finding.actual)?, self.steps.first()?.1);
        let expected = number(&finding.expected);
        let register = first.registers.iter().position(|&value| Some(value) == expected);
        let at = (0..self.steps.len()).find(|&at| match register {
            Some(register) => self.after(at).registers[register] == actual,
            None => self.after(at).stack_pointer == actual,
        })?;
        Some((at, format!("leaves {actual:#x} in {}", finding.summary), "frame"))
    }

    /// The first reload that does not give back what was spilled.
    fn of_reloads(&self) -> Option<Found> {
        let mut slots = FxHashMap::default();
        self.steps.iter().enumerate().find_map(|(at, (instruction, state))| {
            let slot = (state.stack_pointer, instruction.spill_slot?);
            if instruction.behaviour == Behaviour::Store {
                let operands = members(instruction.reads).map(|it| state.registers[it]);
                slots.insert(slot, operands.collect::<Vec<_>>());
                return None;
            }
            let value = self.result(at)?;
            let effect = format!("reloads {value:#x}, which is not what was spilled");
            (!slots.get(&slot)?.contains(&value)).then_some((at, effect, "allocate"))
        })
    }

    fn of_values(&self, finding: &Finding) -> Option<Found> {
        let last = self.steps.len().checked_sub(1)?;
        let in_memory = ["byte", "write"].iter().any(|word| finding.summary.contains(word));
        let shows = |it: &Instruction| {
            if in_memory { it.behaviour == Behaviour::Store } else { it.passes != 0 }
        };
        let is_sink = |it: &Instruction| it.behaviour != Behaviour::Pure;
        let steps = || self.steps.iter().enumerate().map(|(at, (it, _))| (at, *it));
        let sinks =
            steps().filter(|(_, it)| shows(it)).chain(steps().filter(|(_, it)| is_sink(it)));
        let mut starts = sinks.filter_map(|(at, it)| {
            self.foreign_source(at, it.reads)
                .or_else(|| self.foreign_source(self.settled(at), it.passes))
        });
        let Some(mut at) = starts.next() else { return self.of_misplaced(last) };
        while let Some(earlier) =
            self.foreign_source(at, self.steps[at].0.reads).or_else(|| self.first_maker(at))
        {
            at = earlier;
        }
        let (instruction, before) = self.steps[at];
        let unset = |&register: &usize| {
            self.holds_foreign(before, register) && self.writer(register, at).is_none()
        };
        let from_stack = members(instruction.reads)
            .any(|it| before.registers.get(it) == Some(&before.stack_pointer));
        let (source, stage) = match members(instruction.reads).find(unset) {
            Some(_) => (", from a register that nothing has set", "lower-calls"),
            None if instruction.spill_slot.is_some() => (", from a spill slot", "allocate"),
            None if from_stack => (", from the stack", "lower-calls"),
            None => ("", "emit"),
        };
        let value = self.result(at).map_or("a result".into(), |value| format!("{value:#x}"));
        Some((at, format!("gives {value}{source}; the interpreter has no such value"), stage))
    }

    /// With no foreign value to follow, a value is in the wrong place, or none was put there.
    fn of_misplaced(&self, last: usize) -> Option<Found> {
        let exit = self.steps.iter().rposition(|(it, _)| it.passes != 0).unwrap_or(last);
        let writers = members(self.steps[exit].0.passes).filter_map(|it| self.writer(it, last + 1));
        let effect =
            "is the last to pass a value on; each value is the interpreter's, so one is misplaced";
        let spills = |it: &Instruction| it.spill_slot.is_some();
        let stage =
            if self.steps.iter().any(|it| spills(it.0)) { "allocate" } else { "lower-calls" };
        Some((writers.max().unwrap_or(exit), effect.into(), stage))
    }

    fn result(&self, at: usize) -> Option<u64> {
        let register = members(self.steps[at].0.writes).next()?;
        self.after(at).registers.get(register).copied()
    }

    /// The earliest instruction that gave step `at` a foreign value in one of `registers`.
    fn foreign_source(&self, at: usize, registers: u64) -> Option<usize> {
        let source = |register| {
            let writer = self.writer(register, at)?;
            if register == IMPLICIT {
                // Flags are never the interpreter's, so only what made them counts.
                return self.foreign_source(writer, self.steps[writer].0.reads & !(1 << IMPLICIT));
            }
            self.holds_foreign(self.after(writer), register).then_some(writer)
        };
        members(registers).filter_map(source).min()
    }

    /// For a load, an earlier instruction that gave the same value, which was then stored.
    fn first_maker(&self, at: usize) -> Option<usize> {
        let value = self.result(at).filter(|_| self.steps[at].0.behaviour == Behaviour::Load)?;
        (0..at).find(|&earlier| self.result(earlier) == Some(value))
    }
}
