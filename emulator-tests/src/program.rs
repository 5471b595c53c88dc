//! The emulator, and an object loaded into it.

use crate::call::{MachineCall, Sequence};
use crate::canary::Canary;
use crate::engine::Engine;
use crate::protector::unnoticed;
use crate::{Kind, Run, State, Unmodelled, Verdict, requests, unwind};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{
    Ending, Interpreter, Outcome, Placement, Random, Scalar, SetAside, Settings, pack, unpack,
};
use lockstep_ir::llvm::{DataLayout, FuncId, Function, Global, Linkage, Marker, Module};
use lockstep_platform::abi::Assignment;
use lockstep_platform::loader::{self, Image};
use lockstep_platform::unwind::Tables;
use lockstep_platform::{
    Arrangement, Contents, LoadError, Platform, Processor, Toolchain, protector,
};
use object::{Object, ObjectSection};
use rustc_hash::{FxHashMap, FxHashSet};

/// The fuel of a run line, which someone wrote down because it matters.
const RUN_LINE_FUEL: u64 = 20_000_000;

/// A Unicorn engine for each of a target's processors that has been needed. One costs milliseconds
/// to make, so keep an emulator for each target and thread.
pub struct Emulator {
    family: &'static str,
    layout: DataLayout,
    /// For each arrangement, so that going from one to the other translates nothing again.
    engines: [Vec<Engine>; 2],
    is_tracing: bool,
}

impl Emulator {
    /// For a target whose family is `aarch64` or `mips`.
    pub fn new(family: &'static str, layout: DataLayout) -> Emulator {
        Emulator { family, layout, engines: Default::default(), is_tracing: false }
    }

    /// Calls `function` once, and gives the state before each instruction that ran.
    pub fn trace(
        self,
        module: &Module,
        object: &[u8],
        function: FuncId,
        arguments: &[Bits],
    ) -> Result<Vec<State>, LoadError> {
        let mut emulator = Emulator { is_tracing: true, engines: Default::default(), ..self };
        let mut program = emulator.load(module, object)?;
        program.run_line(function, arguments, None);
        let mut states = std::mem::take(&mut program.engine.monitor().trace);
        for state in &mut states {
            let function = program.image.function_at(state.address);
            state.place = function.map(|(start, name)| (name.clone(), state.address - start));
        }
        Ok(states)
    }

    /// [`Emulator::load_from`] for an object from our own backend.
    pub fn load<'a>(
        &'a mut self,
        module: &'a Module,
        object: &[u8],
    ) -> Result<Program<'a>, LoadError> {
        self.load_from(Toolchain::default(), module, object)
    }

    /// Loads the relocatable `object` that `toolchain` compiled from `module`. It may lack
    /// functions that are not called from outside: a run that reaches one is set aside.
    ///
    /// # Panics
    ///
    /// If the host cannot give Unicorn its memory.
    pub fn load_from<'a>(
        &'a mut self,
        toolchain: Toolchain,
        module: &'a Module,
        object: &[u8],
    ) -> Result<Program<'a>, LoadError> {
        let (family, layout) = (self.family, self.layout);
        let file = loader::parse(family, layout, object)?;
        let platform = Platform::of(&file, module, &toolchain)?;
        let is_tracing = self.is_tracing;
        let link = |engines: &'a mut Vec<Engine>, platform: Platform| {
            let engine = engine_for(engines, platform.processor, layout);
            if is_tracing {
                engine.start_tracing();
            }
            Program::new(engine, family, toolchain.clone(), module, (object, &file), platform)
        };
        let [first, second] = &mut self.engines;
        let mut program = link(first, platform)?;
        if toolchain.is_llc() {
            let platform = Platform { arrangement: Arrangement::Second, ..platform };
            program.rearranged = Some(Box::new(link(second, platform)?));
        }
        Ok(program)
    }
}

fn engine_for(engines: &mut Vec<Engine>, processor: Processor, layout: DataLayout) -> &mut Engine {
    match engines.iter().position(|it| it.processor == processor) {
        Some(index) => &mut engines[index],
        None => {
            let engine = Engine::new(processor, layout);
            engines.push_mut(engine.unwrap_or_else(|error| panic!("Unicorn cannot start: {error}")))
        }
    }
}

/// A module and its machine code. Every run starts from the initial state of both.
pub struct Program<'a> {
    engine: &'a mut Engine,
    family: &'static str,
    toolchain: Toolchain,
    module: &'a Module,
    /// Empty unless the module has `extern_weak` symbols.
    object: Vec<u8>,
    /// Those of them that are null as the object is now linked.
    absent: u64,
    /// llc's object again, at other addresses. Our backend forms addresses in a few fixed ways.
    rearranged: Option<Box<Program<'a>>>,
    image: Image,
    tables: Option<Tables>,
    platform: Platform,
    interpreter: Interpreter<'a>,
    assignments: FxHashMap<FuncId, Option<Assignment>>,
    /// For each function that has run, a request of its that no run checks.
    requests: FxHashMap<FuncId, Option<&'a Marker>>,
}

impl<'a> Program<'a> {
    fn new(
        engine: &'a mut Engine,
        family: &'static str,
        toolchain: Toolchain,
        module: &'a Module,
        (object, file): (&[u8], &object::File),
        platform: Platform,
    ) -> Result<Program<'a>, LoadError> {
        let layout = engine.layout;
        engine.forget_object();
        let memory = &mut engine.space().memory;
        let mut image = loader::load(memory, layout, module, file, platform, &toolchain, 0)?;
        let interpreter = Interpreter::placed(module, layout, |global| image.placements[&global]);
        let mut interpreter = interpreter.with_va_lists(platform.processor.abi().va_list);
        if image.defect.is_none() {
            let interpreter = &mut interpreter;
            image.defect =
                Contents { memory, layout, module, image: &image, interpreter }.check().err();
        }
        let has_pads = module.functions.values().any(Function::has_landing_pad)
            || file
                .sections()
                .any(|it| it.name().is_ok_and(|it| it.starts_with(".gcc_except_table")));
        let tables =
            has_pads.then(|| Tables::read(memory, layout, platform.processor.abi(), &image));
        let has_other_pads = tables.iter().any(|it| unwind::has_other_pads(module, &image, it));
        interpreter = interpreter.with_other_pads(has_other_pads);
        if let Some(tables) = tables.as_ref().filter(|_| toolchain.is_llc()) {
            interpreter = interpreter.with_selectors(unwind::selectors(module, &image, tables));
        }
        let reserved = module.functions.values().map(|it| toolchain.reserved(module, it));
        engine.monitor().ever_reserved = reserved.fold(engine.abi.reserved, |all, it| all | it);
        engine.prepare(&mut image);
        let variables = module.variables.values().map(|it| &it.symbol);
        let mut symbols = variables.chain(module.functions.values().map(|it| &it.symbol));
        let may_be_linked_again = symbols.any(|it| it.linkage == Linkage::ExternWeak);
        Ok(Program {
            engine,
            family,
            toolchain,
            module,
            object: if may_be_linked_again { object.to_vec() } else { Vec::new() },
            image,
            tables,
            platform,
            absent: 0,
            rearranged: None,
            interpreter,
            assignments: FxHashMap::default(),
            requests: FxHashMap::default(),
        })
    }

    /// `count` argument lists of boundary and random values. This is cheap: nothing is run.
    pub fn inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.interpreter.arguments(function, seed, count)
    }

    /// [`Program::inputs`] without repeats, and then those of many more that the interpreter can
    /// finish and that reach instructions which the others do not.
    pub fn search_inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.interpreter.search_arguments(function, seed, count)
    }

    /// As [`Program::search_inputs`], for a cost that follows the size of the function.
    pub fn quick_inputs(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        self.interpreter.quick_arguments(function, seed, count)
    }

    /// Calls `function` on both sides, with a value for each parameter as a run line has it.
    pub fn run(&mut self, function: FuncId, arguments: &[Bits]) -> Run {
        self.run_with(function, arguments, Settings::default())
    }

    /// A mismatch that is the same whatever of a few values `freeze` chooses. Some other value may yet
    /// explain it, so this only confirms what a proof has shown of all.
    pub fn run_frozen(&mut self, function: FuncId, arguments: &[Bits]) -> Option<Run> {
        let words = [0, u64::MAX, 1, Random::new(0).next_u64()];
        let with = |word| Settings { frozen: Some(word), ..Settings::default() };
        let first = self.run_with(function, arguments, with(words[0]));
        let is_same =
            |&word: &u64| self.run_with(function, arguments, with(word)).verdict == first.verdict;
        (matches!(first.verdict, Verdict::Mismatch(_)) && words[1..].iter().all(is_same))
            .then_some(first)
    }

    /// As [`Program::run`] with far more fuel. Both sides must also give `stated`, and the
    /// mismatch says which did not.
    pub fn run_line(&mut self, function: FuncId, arguments: &[Bits], stated: Option<&Bits>) -> Run {
        let settings = Settings { fuel: RUN_LINE_FUEL, ..Settings::default() };
        let mut run = self.run_with(function, arguments, settings);
        let Some(stated) = stated else { return run };
        let leaves = unpack(
            &self.module.functions[function].signature.result.ty,
            stated,
            self.engine.layout,
        );
        if run.verdict == Verdict::Agreed && gives(run.interpreted.as_ref(), &leaves) == Some(false)
        {
            // The line's author may have counted on undefined functions leaving memory alone.
            let quiet = self.run_with(function, arguments, Settings { clobber: false, ..settings });
            if gives(quiet.interpreted.as_ref(), &leaves) == Some(true) {
                run = quiet;
            }
        }
        if let Some(verdict) = judge_stated(&run, &leaves) {
            run.verdict = verdict;
        }
        run
    }

    /// A run that agrees is made again in the second arrangement, if there is one.
    fn run_with(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let mut run = self.run_arranged(id, arguments, settings);
        if let (Verdict::Agreed, Some(other)) = (&run.verdict, &mut self.rearranged) {
            match other.run_arranged(id, arguments, settings).verdict {
                Verdict::Mismatch(mut mismatch) => {
                    mismatch.subject += " when linked at other addresses";
                    run.verdict = Verdict::Mismatch(mismatch);
                }
                verdict @ Verdict::Undecided(_) => run.verdict = verdict,
                Verdict::Agreed | Verdict::SetAside(_) => {}
            }
        }
        run
    }

    /// A run that uses weak symbols is made with all of them present, with all null, and with some.
    fn run_arranged(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let mut run = self.run_linked(id, arguments, settings);
        if run.weak == 0 {
            return run;
        }
        let some = arguments.iter().fold(Random::new(run.weak), Random::fork_on).next_u64();
        let mut tried = vec![0];
        for absent in [u64::MAX, run.weak & some, run.weak & !some] {
            if matches!(run.verdict, Verdict::Mismatch(_)) || tried.contains(&(absent & run.weak)) {
                continue;
            }
            tried.push(absent & run.weak);
            let other = self.run_linked(id, arguments, Settings { absent, ..settings });
            match (other.verdict, &run.verdict) {
                (Verdict::Mismatch(mut mismatch), _) => {
                    mismatch.subject += " when weak symbols are null";
                    run.verdict = Verdict::Mismatch(mismatch);
                }
                (verdict @ Verdict::Undecided(_), _)
                | (verdict @ Verdict::Agreed, Verdict::SetAside(_)) => run.verdict = verdict,
                _ => {}
            }
        }
        run
    }

    fn run_linked(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let fuses = self.engine.model.fuses;
        crate::choices::search(fuses, |choices| {
            self.run_once(id, arguments, Settings { choices, ..settings })
        })
    }

    /// Links the object again, unless it has these symbols null already.
    fn link(&mut self, absent: u64) -> Result<(), LoadError> {
        if absent != self.absent {
            self.absent = absent;
            let Program { engine, module, platform, toolchain, .. } = self;
            let layout = engine.layout;
            let file = loader::parse(self.family, layout, &self.object)?;
            engine.forget_object();
            let memory = &mut engine.space().memory;
            let mut image =
                loader::load(memory, layout, module, &file, *platform, toolchain, absent)?;
            engine.prepare(&mut image);
        }
        Ok(())
    }

    /// The verdict on a run that the interpreter could not finish.
    fn unfinished(&self, id: FuncId, reason: SetAside) -> Verdict {
        match (self.image.defect_in(self.module, &[id]), reason) {
            (Some(defect), _) => Verdict::Mismatch(defect.into()),
            (None, SetAside::NoStorage(name)) => Verdict::Undecided(Unmodelled::NoSymbol(name)),
            (None, reason) => Verdict::SetAside(reason),
        }
    }

    fn run_once(&mut self, id: FuncId, arguments: &[Bits], settings: Settings) -> Run {
        let outcome = self.interpreter.run(id, arguments, settings, None);
        let mut run = Run {
            verdict: Verdict::Agreed,
            interpreted: None,
            emulated: None,
            instructions: 0,
            stated: None,
            decisions: 0,
            weak: self.interpreter.footprint().weak_symbols(),
            library_call: None,
        };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(reason) => return Run { verdict: self.unfinished(id, reason), ..run },
        };
        let function = &self.module.functions[id];
        let set_aside = |reason| Verdict::SetAside(SetAside::Unsupported(reason));
        run.verdict =
            match (self.image.defect_in(self.module, &outcome.entered), self.link(settings.absent))
            {
                (Some(defect), _) => Verdict::Mismatch(defect.into()),
                (None, Err(error)) => set_aside(error.to_string()),
                (None, Ok(())) => match self.image.placements[&Global::Function(id)] {
                    Placement::At(entry) => self.emulate(id, entry, arguments, &outcome, &mut run),
                    _ => set_aside(format!("@{} has no symbol", function.symbol.name)),
                },
            };
        if let Ending::Returned(leaves) = &outcome.ending
            && !leaves.is_empty()
            && outcome.decisions == 0
            && leaves.iter().all(|leaf| leaf.exact().is_some())
        {
            let mut leaves = leaves.iter().filter_map(Scalar::exact).cloned();
            run.stated = Some(pack(&function.signature.result.ty, &mut leaves, self.engine.layout));
        }
        Run { interpreted: Some(outcome.ending), decisions: outcome.decisions, ..run }
    }

    /// Runs the machine code, and again to try the stack protector of each function.
    fn emulate(
        &mut self,
        function: FuncId,
        entry: u64,
        arguments: &[Bits],
        outcome: &Outcome,
        run: &mut Run,
    ) -> Verdict {
        let (module, entered) = (self.module, || outcome.entered.iter().copied());
        // A frame that an exception leaves does not look at its canary.
        let is_protected = matches!(outcome.ending, Ending::Returned(_))
            && outcome.calls.iter().all(|it| it.thrown.is_none())
            && entered().any(|id| protector::is_asked_for(&module.functions[id]));
        let is_watched = is_protected && !self.image.has_own_protector;
        self.engine.monitor().canary =
            if is_watched { Canary::Awaited(Vec::new()) } else { Canary::Ignored };
        let verdict = self.emulate_once(function, entry, arguments, outcome, run);
        if verdict != Verdict::Agreed {
            return verdict;
        }
        let mut blocks = std::mem::take(&mut self.engine.monitor().canary).storing_blocks();
        let mut owners = FxHashSet::default();
        blocks.retain(|&block| owners.insert(self.image.function_at(block).map(|it| it.0)));
        for (index, block) in blocks.into_iter().enumerate() {
            self.engine.monitor().canary = Canary::ToOverwrite(block);
            let mut second = run.clone();
            let verdict = self.emulate_once(function, entry, arguments, outcome, &mut second);
            if verdict != Verdict::Agreed || second.emulated.is_some() {
                // A later copy may be no more than a register that a callee saves.
                let later = format!("the stack protector at {}", self.image.describe_code(block));
                return match index {
                    0 => Verdict::Mismatch(unnoticed()),
                    _ => Verdict::Undecided(Unmodelled::Request(later)),
                };
            }
        }
        let unchecked = entered().find_map(|id| {
            *self
                .requests
                .entry(id)
                .or_insert_with(|| requests::unchecked(module, &module.functions[id]))
        });
        let own = (is_protected && !is_watched)
            .then(|| "a stack protector with the module's own symbols".into());
        let unchecked = unchecked.map(Marker::description).or(own);
        unchecked.map_or(verdict, |what| Verdict::Undecided(Unmodelled::Request(what)))
    }

    fn emulate_once(
        &mut self,
        function: FuncId,
        entry: u64,
        arguments: &[Bits],
        outcome: &Outcome,
        run: &mut Run,
    ) -> Verdict {
        let (engine, signature) = (&mut *self.engine, &self.module.functions[function].signature);
        let toolchain = &self.toolchain;
        let assignment = (self.assignments.entry(function))
            .or_insert_with(|| toolchain.assign(engine.abi, engine.layout, signature));
        let Some(assignment) = assignment else { return Verdict::no_convention() };
        let footprint = self.interpreter.footprint();
        let params = signature.params.iter().zip(arguments);
        let arguments: smallvec::SmallVec<[Bits; 8]> =
            params.flat_map(|(param, value)| unpack(&param.ty, value, engine.layout)).collect();
        let mut call = MachineCall {
            engine,
            module: self.module,
            toolchain,
            image: &self.image,
            tables: self.tables.as_ref(),
            outcome,
            footprint,
            junk: arguments.iter().fold(Random::new(u64::MAX), Random::fork_on),
            is_complete: self.platform.is_baseline,
            fixed: Default::default(),
            sp: 0,
            result_area: 0..0,
            sequence: Sequence::new(outcome.calls.len()),
            shown: Default::default(),
            bound: Default::default(),
            ending: None,
        };
        let mut checked = call.run(entry, assignment, &arguments, &signature.result.ty);
        if checked.is_ok() && call.engine.monitor().canary == Canary::Awaited(Vec::new()) {
            checked = call.check_needs_no_canary();
        }
        let failure = checked.err().map(|verdict| call.excuse(*verdict, signature));
        run.library_call =
            outcome.calls.iter().find_map(|it| call.library_name(it)).map(Into::into);
        run.emulated = call.ending;
        let monitor = self.engine.monitor();
        (run.instructions, monitor.log) = (std::mem::take(&mut monitor.instructions), None);
        monitor.space.undo();
        if let Some(mut verdict) = failure {
            if let Verdict::Mismatch(mismatch) = &mut verdict
                && monitor.has_read_below_stack
            {
                mismatch.subject += " after a read below the stack pointer";
            }
            self.engine.reset();
            return verdict;
        }
        let has_no_value = matches!(&outcome.ending, Ending::Returned(leaves)
            if !leaves.is_empty() && !leaves.iter().any(Scalar::has_trusted_bits));
        match &self.image.unexplained {
            Some(name) => Verdict::Undecided(Unmodelled::Definition(name.clone())),
            None if has_no_value
                && outcome.calls.is_empty()
                && footprint.history().events.is_empty()
                && footprint.outputs().all(|byte| byte.trusted == 0) =>
            {
                Verdict::SetAside(SetAside::NothingToCompare)
            }
            None => Verdict::Agreed,
        }
    }
}

/// Whether a side that ended so may have given `stated`.
fn gives(ending: Option<&Ending>, stated: &[Bits]) -> Option<bool> {
    ending.map(|ending| match ending {
        Ending::Returned(leaves) => leaves.iter().zip(stated).all(|(leaf, bits)| leaf.allows(bits)),
        Ending::Trapped | Ending::Left | Ending::Unwound => false,
    })
}

/// The verdict, where a stated result changes it.
fn judge_stated(run: &Run, stated: &[Bits]) -> Option<Verdict> {
    let (interpreted, emulated) = (run.interpreted.as_ref()?, run.emulated.as_ref());
    let (who, actual) = match (gives(Some(interpreted), stated)?, gives(emulated, stated)) {
        _ if matches!(run.verdict, Verdict::Undecided(_)) => return None,
        // The line may state what the real function gives.
        (false, _) if run.library_call.is_some() => {
            let name = run.library_call.clone().filter(|_| run.verdict == Verdict::Agreed)?;
            return Some(Verdict::Undecided(Unmodelled::LibraryCall(name)));
        }
        // The line may state another of the allowed results.
        (is_stated, _) if run.decisions > 0 => {
            let is_other = !is_stated && run.verdict == Verdict::Agreed;
            return is_other.then_some(Verdict::SetAside(SetAside::Untrusted("the stated result")));
        }
        (true, _) if run.stated.is_none() => {
            let agreed = run.verdict == Verdict::Agreed;
            return agreed.then_some(Verdict::SetAside(SetAside::Untrusted("the stated result")));
        }
        (true, Some(false)) => ("the machine code", emulated?.to_string()),
        (true, _) => return None,
        (false, Some(false)) if emulated == Some(interpreted) => {
            ("both sides", interpreted.to_string())
        }
        (false, Some(false)) => {
            ("both sides", format!("{interpreted} interpreted and {} emulated", emulated?))
        }
        (false, _) => ("the interpreter", interpreted.to_string()),
    };
    let expected = Ending::Returned(stated.iter().cloned().map(Scalar::from).collect());
    let subject = format!("the run line's result from {who}");
    Some(Verdict::Mismatch(Kind::Miscompile.mismatch(subject, expected, actual)))
}
