//! Finds the first machine instruction whose effect departs from the interpreter's.
//!
//! Registers do not correspond to the IR's values, so values are compared instead. One is *foreign*
//! if the interpreter's run has it nowhere, whole or in part. From the instruction at which the
//! mismatch shows, foreign operands are followed back to the instruction that made a foreign value
//! out of none. This is evidence, not proof: the inner values of a long expansion are foreign too,
//! and a right value in the wrong place is not.

use lockstep_codegen::NoObserver;
use lockstep_codegen::machine::Instruction;
use lockstep_driver::{Case, Finding, FindingKind};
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

pub(crate) struct Divergence {
    pub function: String,
    pub offset: u64,
    text: String,
    pub effect: String,
    /// The stage that such an effect suggests.
    pub stage: &'static str,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at @{}+{:#x} {}", self.text, self.function, self.offset, self.effect)
    }
}

/// An instruction that ran.
struct Step<'a> {
    code: &'a Instruction,
    before: &'a State,
    after: &'a State,
}

struct Trace<'a> {
    steps: Vec<Step<'a>>,
    known: Known,
    has_delay_slots: bool,
}

/// The interpreter's values, cut into words. One that is narrower is known in its low bits alone.
#[derive(Default)]
struct Known(FxHashMap<u32, FxHashSet<u64>>);

/// `finding` is a mismatch on the case's one run line.
pub(crate) fn find(case: &Case<'_>, finding: &Finding) -> Option<Divergence> {
    let run = case.run_lines.first().filter(|_| finding.run_line.is_some())?;
    let (module, compiler) = (case.module, case.compiler());
    let compile = |id| compiler.compile(module, id, &mut NoObserver).ok();
    let code: Vec<_> = module.definitions().filter_map(compile).collect();
    let (object, id) =
        (compiler.object(module, &code).ok()?, module.function_named(&run.function)?);
    let emulator = Emulator::new(case.target.family(), case.target.layout());
    let states = emulator.trace(module, &object, id, &run.arguments).ok()?;
    let listings: FxHashMap<_, _> = code.iter().map(|it| (&*it.name, it.instructions())).collect();
    let steps = states.array_windows().filter_map(|[before, after]| {
        let (function, offset) = before.place.as_ref()?;
        Some(Step { code: listings.get(&**function)?.get(*offset as usize / 4)?, before, after })
    });
    let (known, has_delay_slots) = (Known::of(case, id, run), case.target.family() == "mips");
    let trace = Trace { steps: steps.collect(), known, has_delay_slots };
    let in_frame = finding.kind == FindingKind::Abi && breaks_frame(finding);
    let found = in_frame.then(|| trace.of_frame(finding)).flatten();
    let (at, effect, stage) =
        found.or_else(|| trace.of_reloads()).or_else(|| trace.of_values(finding))?;
    let Step { code, before, .. } = trace.steps[at];
    let (function, offset) = before.place.clone()?;
    Some(Divergence { function, offset, text: code.text.clone(), effect, stage })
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

    fn has(&self, value: u64, came_in: bool) -> bool {
        let low_bits = |width: u32| value & u64::MAX >> (64 - width);
        // Low bits that are all zero are too common to show that the rest is only junk, unless the
        // value came in so.
        let matches = |(&width, values): (&u32, &FxHashSet<u64>)| {
            (came_in || low_bits(width) != 0) && values.contains(&low_bits(width))
        };
        value == 0 || self.0.iter().any(matches)
    }
}

fn members(set: u64) -> impl Iterator<Item = usize> {
    (0..=IMPLICIT).filter(move |register| set >> register & 1 == 1)
}

impl Step<'_> {
    fn result(&self) -> Option<u64> {
        self.after.registers.get(members(self.code.writes).next()?).copied()
    }

    fn operands(&self) -> impl Iterator<Item = u64> {
        members(self.code.reads).filter_map(|it| self.before.registers.get(it).copied())
    }
}

/// A step's index, what is wrong with it, and the stage that this suggests.
type Found = (usize, String, &'static str);

impl Trace<'_> {
    /// The first instruction to leave the value that the convention forbids.
    fn of_frame(&self, finding: &Finding) -> Option<Found> {
        let number = |text: &Option<String>| Bits::parse(64, text.as_ref()?)?.to_u64();
        let (actual, expected) = (number(&finding.actual)?, number(&finding.expected));
        let on_entry = &self.steps.first()?.before.registers;
        let register = on_entry.iter().position(|&value| Some(value) == expected);
        let at = self.steps.iter().position(|Step { after, .. }| {
            register.map_or(after.stack_pointer, |it| after.registers[it]) == actual
        })?;
        Some((at, format!("leaves {actual:#x} in {}", finding.summary), "frame"))
    }

    /// The first reload that does not give back what was spilled.
    fn of_reloads(&self) -> Option<Found> {
        let mut spills = FxHashMap::default();
        self.steps.iter().enumerate().find_map(|(at, step)| {
            let slot = (step.before.stack_pointer, step.code.spill_slot?);
            if step.code.behaviour == Behaviour::Store {
                spills.insert(slot, step);
            }
            let value = step.result()?;
            let effect = format!("reloads {value:#x}, which is not what was spilled");
            spills.get(&slot)?.operands().all(|it| it != value).then_some((at, effect, "allocate"))
        })
    }

    fn of_values(&self, finding: &Finding) -> Option<Found> {
        let shows = |at: &usize| {
            let (code, says) = (self.steps[*at].code, |word| finding.summary.contains(word));
            if says("byte") || says("write") {
                code.behaviour == Behaviour::Store
            } else {
                code.passes != 0
            }
        };
        let has_effect = |at: &usize| self.steps[*at].code.behaviour != Behaviour::Pure;
        let all = 0..self.steps.len();
        let mut sinks = all.clone().rev().filter(shows).chain(all.filter(has_effect));
        let start = sinks.find_map(|at| self.earlier(at).or_else(|| self.passed_to(at)));
        let Some(start) = start else { return self.of_misplaced() };
        let at = std::iter::successors(Some(start), |&at| self.earlier(at)).last()?;
        let (step, (source, stage)) = (&self.steps[at], self.source(at));
        let value = step.result().map_or("a result".into(), |value| format!("{value:#x}"));
        Some((at, format!("gives {value}{source}; the interpreter has no such value"), stage))
    }

    /// Where a step with no foreign step before it got its value, and the stage that this suggests.
    fn source(&self, at: usize) -> (&'static str, &'static str) {
        let step = &self.steps[at];
        let stray = members(step.code.reads)
            .find(|&it| self.is_foreign(step.before, it) && self.writer(it, at).is_none());
        match stray {
            Some(it) if self.steps[0].before.registers[it] == step.before.registers[it] => {
                (", from a register that nothing has set", "lower-calls")
            }
            Some(_) => (", from a register that a call has overwritten", "allocate"),
            None if step.code.spill_slot.is_some() => (", from a spill slot", "allocate"),
            None if step.operands().any(|it| it == step.before.stack_pointer) => {
                (", from the stack", "lower-calls")
            }
            None => ("", "emit"),
        }
    }

    /// With no foreign value to follow, a value is in the wrong place, or none was put there.
    fn of_misplaced(&self) -> Option<Found> {
        let last = self.steps.len().checked_sub(1)?;
        let exit = self.steps.iter().rposition(|it| it.code.passes != 0).unwrap_or(last);
        let writers =
            members(self.steps[exit].code.passes).filter_map(|it| self.writer(it, last + 1));
        let spills = self.steps.iter().any(|it| it.code.spill_slot.is_some());
        let effect = "ends a run that has only the interpreter's values, so one is misplaced";
        Some((
            writers.max().unwrap_or(exit),
            effect.into(),
            if spills { "allocate" } else { "lower-calls" },
        ))
    }

    fn is_foreign(&self, state: &State, register: usize) -> bool {
        state.registers.get(register).is_some_and(|&value| {
            let came_in = self.steps[0].before.registers.contains(&value);
            let is_near = |address: u64| address.abs_diff(value) < NEAR;
            !is_near(state.stack_pointer)
                && !is_near(state.address)
                && !self.known.has(value, came_in)
        })
    }

    /// The step whose result `register` holds at step `at`, unless a call has overwritten it.
    fn writer(&self, register: usize, at: usize) -> Option<usize> {
        let earlier = &self.steps[..at.min(self.steps.len())];
        let writer = earlier.iter().rposition(|it| it.code.writes >> register & 1 == 1)?;
        let held = |state: &State| state.registers.get(register).copied();
        let is_kept =
            self.steps.get(at).is_none_or(|it| held(it.before) == held(earlier[writer].after));
        is_kept.then_some(writer)
    }

    /// The earliest step that gave step `at` a foreign value in one of `registers`.
    fn foreign_source(&self, at: usize, registers: u64) -> Option<usize> {
        let source = |register| {
            let writer = self.writer(register, at)?;
            let Step { code, after, .. } = self.steps[writer];
            if register == IMPLICIT {
                // Flags are never the interpreter's, so only what made them counts.
                return self.foreign_source(writer, code.reads & !(1 << IMPLICIT));
            }
            (!code.is_relocated && self.is_foreign(after, register)).then_some(writer)
        };
        members(registers).filter_map(source).min()
    }

    /// The step before `at` in a chain of foreign values, which may lead through memory.
    fn earlier(&self, at: usize) -> Option<usize> {
        let step = Some(&self.steps[at]).filter(|it| !it.code.is_relocated)?;
        self.foreign_source(at, step.code.reads).or_else(|| {
            let register = members(step.code.writes).next()?;
            let loads =
                step.code.behaviour == Behaviour::Load && self.is_foreign(step.after, register);
            self.steps[..at].iter().position(|it| loads && it.result() == step.result())
        })
    }

    /// The source of a foreign value that a call or a return passes, which its delay slot may set.
    fn passed_to(&self, at: usize) -> Option<usize> {
        let passes = self.steps[at].code.passes;
        let slot = self.steps.get(at + 1).filter(|_| self.has_delay_slots);
        let late = slot.map_or(0, |slot| slot.code.writes & passes);
        let is_wrong = |slot: &Step<'_>| members(late).any(|it| self.is_foreign(slot.after, it));
        self.foreign_source(at, passes & !late).or(slot.is_some_and(is_wrong).then_some(at + 1))
    }
}

/// Whether the broken part of the convention is the stack's or a saved register's.
pub(crate) fn breaks_frame(finding: &Finding) -> bool {
    let summary = &finding.summary;
    summary.contains("stack") || summary.ends_with("on return") && !summary.contains("sret")
}
