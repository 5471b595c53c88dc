//! A module with everything that decides its machine code, and the compiling of it.
//!
//! Nothing here fails: a panic or a fault of the backend becomes a finding, an unsupported function
//! becomes a gap, and the other functions go on.

use crate::llc::{Llc, Llvm};
use crate::{Finding, FindingKind, Gap, GapKind, Report, panics};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{
    Code, Compiler, Error, NoObserver, Observer, Options, Passes, Step, Target, Translation,
};
use lockstep_ir::llvm::{FuncId, Module, RunLine};
use lockstep_ir::mir;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cmp::Reverse;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub module: &'a Module,
    pub target: &'static Target,
    pub rules: &'a RuleSet,
    pub options: &'a Options,
    /// Functions to start from in place of the module's own of the same name.
    pub machine_functions: &'a [mir::Function],
    pub run_lines: &'a [RunLine],
    /// What the module and the run lines were read from.
    pub text: Option<&'a str>,
    /// The seed of its generated inputs, in place of that of the oracles.
    pub input_seed: Option<u64>,
    /// Work on this function alone. The others are compiled only for it to call.
    pub function: Option<&'a str>,
    /// The passes to work on. Where machine code is needed, the rest follow unobserved.
    pub passes: Passes<'a>,
    /// Compiles in place of our backend. Of the options, only the level then counts.
    pub llvm: Option<&'a Llvm>,
    /// Whether to spread the functions over the current thread pool.
    pub parallel: bool,
}

/// One function to compile.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub name: &'a str,
    /// The IR that says what it must do.
    pub reference: Option<FuncId>,
    pub machine: Option<&'a mir::Function>,
    pub selected: bool,
    /// Whether it is proved to its bytes, so that its runs only test what the proof rests on.
    pub is_proved: bool,
}

impl<'a> Unit<'a> {
    pub(crate) fn of(module: &'a Module, id: FuncId) -> Unit<'a> {
        let name = &module.functions[id].symbol.name;
        Unit { name, reference: Some(id), machine: None, selected: true, is_proved: false }
    }
}

/// What [`Case::emit`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Object,
    Assembly,
    Mir,
}

pub struct Emitted {
    /// `None` unless every function was compiled.
    pub bytes: Option<Vec<u8>>,
    /// The text of each step, if that was asked for.
    pub trace: Vec<String>,
    pub report: Report,
}

/// Hands each step to a function.
pub struct OnStep<F>(pub F);

impl<F: FnMut(&Step<'_>)> Observer for OnStep<F> {
    fn step(&mut self, step: &Step<'_>) {
        self.0(step);
    }
}

/// Counts firings, and hands on all else.
struct StepCounter<'o> {
    observer: &'o mut dyn Observer,
    /// By the step's index.
    fired: Vec<u32>,
    /// Those of them that are not zero.
    seen: Vec<usize>,
    events: Vec<(&'static str, u64)>,
}

impl Observer for StepCounter<'_> {
    fn wants_steps(&self) -> bool {
        self.observer.wants_steps()
    }

    fn wants_links(&self) -> bool {
        self.observer.wants_links()
    }

    fn translated(&mut self, translation: &Translation<'_>) {
        self.observer.translated(translation);
    }

    fn step(&mut self, step: &Step<'_>) {
        self.observer.step(step);
    }

    fn pass_finished(&mut self, pass: &'static str, function: &mir::Function) {
        self.observer.pass_finished(pass, function);
    }

    fn forgot_poison(&mut self, before: &mir::Function, after: &mir::Function) {
        self.observer.forgot_poison(before, after);
    }

    fn fired(&mut self, rule: usize) {
        if rule >= self.fired.len() {
            self.fired.resize(2 * rule + 1, 0);
        }
        if self.fired[rule] == 0 {
            self.seen.push(rule);
        }
        self.fired[rule] += 1;
    }

    fn counted(&mut self, event: &'static str, amount: usize) {
        match self.events.iter_mut().find(|it| it.0 == event) {
            Some((_, count)) => *count += amount as u64,
            None => self.events.push((event, amount as u64)),
        }
    }
}

impl<'a> Case<'a> {
    /// All of a module of IR, with no run lines, on the calling thread.
    pub fn new(
        module: &'a Module,
        target: &'static Target,
        rules: &'a RuleSet,
        options: &'a Options,
    ) -> Case<'a> {
        Case {
            module,
            target,
            rules,
            options,
            machine_functions: &[],
            run_lines: &[],
            text: None,
            input_seed: None,
            function: None,
            passes: Passes::All,
            llvm: None,
            parallel: false,
        }
    }

    /// How many functions are to be worked on.
    pub fn function_count(&self) -> usize {
        self.units().iter().filter(|unit| unit.selected).count()
    }

    pub fn units(&self) -> Vec<Unit<'a>> {
        let name = |id| &*self.module.functions[id].symbol.name;
        let mut defined: FxHashMap<&str, FuncId> =
            self.module.definitions().map(|id| (name(id), id)).collect();
        let unit = |name, reference, machine| Unit {
            name,
            reference,
            machine,
            selected: self.function.is_none_or(|only| only == name),
            is_proved: false,
        };
        let machine = self.machine_functions.iter();
        let mut units: Vec<Unit<'a>> = machine
            .map(|function| unit(&*function.name, defined.remove(&*function.name), Some(function)))
            .collect();
        let rest = self.module.definitions().filter(|&id| defined.contains_key(name(id)));
        units.extend(rest.map(|id| unit(name(id), Some(id), None)));
        units
    }

    pub fn compiler(&self) -> Compiler<'a> {
        Compiler::new(self.target, self.rules, self.options.clone())
    }

    /// The command that `llvm` gives this case, with the time for so many instructions.
    pub fn llc_command(&self, llvm: &Llvm, instructions: usize) -> Llc {
        llvm.command(self.module, self.text, self.target, instructions)
    }

    /// The results are in the order of the items, however many threads there are.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync + Send,
    ) -> Vec<R> {
        if self.parallel {
            items.par_iter().with_max_len(1).map(work).collect()
        } else {
            items.iter().map(work).collect()
        }
    }

    /// As [`Case::map`]. The largest items start first, so that no thread is left alone with one.
    pub(crate) fn map_by_size<T: Sync, R: Send>(
        &self,
        items: &[T],
        size: impl Fn(&T) -> usize,
        work: impl Fn(&T) -> R + Sync + Send,
    ) -> Vec<R> {
        if !self.parallel {
            return items.iter().map(work).collect();
        }
        let mut order = Vec::from_iter(items.iter().enumerate());
        order.sort_by_cached_key(|(_, item)| Reverse(size(item)));
        let done = order.into_iter().par_bridge().map(|(index, item)| (index, work(item)));
        let mut done = Vec::from_par_iter(done);
        done.sort_unstable_by_key(|it| it.0);
        done.into_iter().map(|it| it.1).collect()
    }

    /// How many instructions the IR of a function has.
    pub(crate) fn size(&self, function: Option<FuncId>) -> usize {
        let body = function.and_then(|id| self.module.functions[id].body.as_ref()?.as_ref().ok());
        body.map_or(0, |it| it.insts.len())
    }

    /// No object is made of a module with unsupported data, yet the functions that do not use it can run.
    pub(crate) fn without_unsupported_data(&self, report: &mut Report) -> Cow<'a, Module> {
        let mut module = Cow::Borrowed(self.module);
        let of_variables =
            self.module.variables.values().filter_map(|variable| variable.unsupported.as_ref());
        for unsupported in self.module.unsupported.iter().chain(of_variables) {
            report.gaps.push(Gap::new(
                GapKind::Unsupported,
                "",
                self.target,
                unsupported.feature.clone(),
            ));
            module.to_mut().unsupported.clear();
        }
        if let Cow::Owned(module) = &mut module {
            module.variables.values_mut().for_each(|variable| variable.unsupported = None);
        }
        module
    }

    /// Does the backend's work on `function`, and reports why if it gives nothing.
    pub(crate) fn attempt<T>(
        &self,
        function: &str,
        report: &mut Report,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Option<T> {
        match panics::catch(work) {
            Ok(Ok(made)) => return Some(made),
            Ok(Err(Error::Unsupported(unsupported))) => {
                report.gaps.push(Gap::new(
                    GapKind::Unsupported,
                    function,
                    self.target,
                    unsupported.feature,
                ));
            }
            Ok(Err(Error::Fault(fault))) => {
                report.findings.push(Finding::of_fault(&fault, function, self.target))
            }
            Err(panic) => report.findings.push(Finding::new(
                FindingKind::Crash,
                function,
                self.target,
                &panic,
            )),
        }
        None
    }

    /// Runs the chosen passes on a unit and hands the result to `finish`.
    pub fn compile<T>(
        &self,
        compiler: &Compiler<'_>,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
        finish: impl FnOnce(mir::Function) -> Result<T, Error>,
    ) -> (Option<T>, Report) {
        let (mut report, mut counter) = (
            Report::default(),
            StepCounter { observer, fired: Vec::new(), seen: Vec::new(), events: Vec::new() },
        );
        let made = self.attempt(unit.name, &mut report, || {
            let mut function = match (unit.machine, unit.reference) {
                (Some(function), _) => function.clone(),
                (None, id) => compiler.translate(
                    self.module,
                    id.expect("a unit has a source"),
                    &mut counter,
                )?,
            };
            compiler.run_passes(&mut function, self.passes, &mut counter)?;
            finish(function)
        });
        report.functions.total = 1;
        report.functions.compiled = made.is_some().into();
        report.firings = counter.seen.iter().map(|&it| (it, counter.fired[it].into())).collect();
        report.events =
            counter.events.into_iter().map(|(event, count)| (event.into(), count)).collect();
        (made, report)
    }

    /// Takes a function that has been through the chosen passes the rest of the way.
    pub(crate) fn machine_code(
        &self,
        compiler: &Compiler<'_>,
        function: &mut mir::Function,
    ) -> Result<Code, Error> {
        if !matches!(self.passes, Passes::All) {
            compiler.run_passes(function, Passes::All, &mut NoObserver)?;
        }
        compiler.finish(function)
    }

    /// Compiles the selected functions, with no oracle but the backend's own checks.
    pub fn emit(&self, format: Format, trace: bool) -> Emitted {
        let compiler = self.compiler();
        let code = |mut function| self.machine_code(&compiler, &mut function);
        match format {
            Format::Object | Format::Assembly => {
                self.emit_with(&compiler, trace, code, |code| self.link(format, &code))
            }
            Format::Mir => self.emit_with(&compiler, trace, Ok, |functions| {
                let mut ir = self.module.clone();
                ir.triple = Some(self.target.triple().into());
                Ok(mir::Module { ir, functions }.to_string().into())
            }),
        }
    }

    /// An object, or else assembly.
    pub(crate) fn link(&self, format: Format, code: &[Code]) -> Result<Vec<u8>, Error> {
        match format {
            Format::Object => self.compiler().object(self.module, code),
            _ => Ok(self.compiler().assembly(self.module, code)?.into()),
        }
    }

    fn emit_with<T: Send>(
        &self,
        compiler: &Compiler<'_>,
        traced: bool,
        finish: impl Fn(mir::Function) -> Result<T, Error> + Sync,
        join: impl FnOnce(Vec<T>) -> Result<Vec<u8>, Error>,
    ) -> Emitted {
        let mut units = self.units();
        units.retain(|unit| unit.selected);
        let compiled = self.map_by_size(
            &units,
            |unit| self.size(unit.reference),
            |unit| {
                let mut trace = Vec::new();
                let mut tracer = OnStep(|step: &Step<'_>| trace.push(step.to_string()));
                let observer: &mut dyn Observer =
                    if traced { &mut tracer } else { &mut NoObserver };
                (self.compile(compiler, unit, observer, &finish), trace)
            },
        );
        let (compiled, traces): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
        Emitted { trace: traces.into_iter().flatten().collect(), ..self.join(compiled, join) }
    }

    /// Adds up the reports, and hands the parts to `join` if none is missing.
    pub(crate) fn join<T>(
        &self,
        compiled: impl IntoIterator<Item = (Option<T>, Report)>,
        join: impl FnOnce(Vec<T>) -> Result<Vec<u8>, Error>,
    ) -> Emitted {
        let (mut parts, mut is_complete, mut report) = (Vec::new(), true, Report::default());
        for (part, part_report) in compiled {
            is_complete &= part.is_some();
            parts.extend(part);
            report += part_report;
        }
        let bytes = is_complete.then(|| self.attempt("", &mut report, || join(parts))).flatten();
        Emitted { bytes, trace: Vec::new(), report }
    }
}
