//! Has llc compile as much of a module as it can, and says what became of the rest.
//!
//! A case that has its text is given as that, and any other is printed.
//!
//! A function that stops llc is found from llc's own account of where it was, or else by halving,
//! and is then left out. If another stops it, the search goes on after each, so a module is
//! compiled about twice however many of its functions fail.

use crate::bodies::body_of;
use crate::llc::{Llvm, Outcome, dialect};
use crate::{Case, Finding};
use lockstep_ir::llvm::{FuncId, Written};
use object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// With these, GlobalISel names each function that it gives up on, and llc goes on.
const REPORT_FALLBACKS: [&str; 2] = ["-global-isel-abort=2", "-pass-remarks-missed=gisel*"];

/// What became of a function that the chosen selector did not compile.
pub(super) enum Rejection {
    /// GlobalISel gave up for this reason, where the user's command would have stopped.
    Declined(String),
    /// GlobalISel gave up for this reason, and SelectionDAG compiled it.
    FellBack(String),
    /// We cannot check it, for this reason.
    Unsupported(String),
    /// llc reports this error in it.
    Error(String),
    Failed(Box<Finding>),
}

pub(super) struct Built {
    /// The error is about the module as a whole.
    pub object: Result<Vec<u8>, Rejection>,
    pub rejections: BTreeMap<FuncId, Rejection>,
    /// What llc made the object of.
    pub text: String,
}

/// The error says why llc cannot read the case's text.
pub(super) fn compile(llvm: &Llvm, case: &Case<'_>) -> Result<Built, String> {
    let (mut functions, mut lacks) = (Vec::new(), Vec::new());
    for id in case.module.definitions() {
        let function = &case.module.functions[id];
        let (lack, is_given) = match &function.body {
            Some(Ok(body)) => {
                let lack =
                    dialect::lack(&function.signature, body, case.target, llvm.llc.version());
                (lack.clone(), lack.is_none())
            }
            Some(Err(unsupported)) => (Some(unsupported.feature.clone()), case.text.is_some()),
            None => (None, true),
        };
        lacks.extend(lack.map(|feature| (id, feature)));
        functions.extend(is_given.then_some(id));
    }
    let (rejections, text) = Default::default();
    let mut job = Job { llvm, case, rejections, text, wants_one: false, attempts: 0 };
    let first = job.attempt(&functions);
    match (&first, case.text) {
        (Err(failure), Some(_)) if failure.is_unreadable() => return Err(failure.error()),
        (Ok(object), Some(_)) => unknown_intrinsic(object).map_or(Ok(()), Err)?,
        _ => {}
    }
    let object = compile_around_failures(&mut job, functions, first);
    if let (Ok(object), Some(_), 2..) = (&object, case.text, job.attempts) {
        unknown_intrinsic(object).map_or(Ok(()), Err)?;
    }
    for (id, feature) in lacks {
        if !matches!(job.rejections.get(&id), Some(Rejection::Failed(_) | Rejection::Error(_))) {
            job.rejections.insert(id, Rejection::Unsupported(feature));
        }
    }
    Ok(Built { object, rejections: job.rejections, text: job.text })
}

/// An older llc takes an intrinsic that it does not know for a function.
fn unknown_intrinsic(object: &[u8]) -> Option<String> {
    let file = object::File::parse(object).ok()?;
    let mut names = file.symbols().filter(|it| it.is_undefined()).filter_map(|it| it.name().ok());
    names.find(|name| name.starts_with("llvm.")).map(|name| format!("it does not know @{name}"))
}

fn compile_around_failures(
    job: &mut Job<'_>,
    mut functions: Vec<FuncId>,
    mut outcome: Result<Vec<u8>, Outcome>,
) -> Result<Vec<u8>, Rejection> {
    let llvm = job.llvm;
    let mut is_first = true;
    loop {
        let failure = match outcome {
            Ok(object) => return Ok(object),
            Err(failure) => failure,
        };
        let (whole, count, attempts) = (job.rejection("", &failure), functions.len(), job.attempts);
        let mut is_late = failure.is_late();
        job.wants_one = std::mem::take(&mut is_first) || llvm.fails_fast;
        if job.culprit(&functions, &failure).is_some() || job.attempt(&[]).is_ok() {
            job.isolate(&functions, failure);
        } else {
            is_late = false;
        }
        if llvm.fails_fast && job.has_enough() {
            let skipped = || Rejection::Unsupported("another function stopped llc".into());
            functions.iter().for_each(|&id| _ = job.rejections.entry(id).or_insert_with(skipped));
            return Ok(Vec::new());
        }
        functions.retain(|id| {
            job.rejections.get(id).is_none_or(|it| matches!(it, Rejection::FellBack(_)))
        });
        if functions.len() == count {
            // Parts that each end in time may together need the time of them all.
            return if is_late {
                let outcome = job.attempt_for(&functions, job.attempts - attempts + 1);
                outcome.map_err(|failure| job.rejection("", &failure))
            } else {
                Err(whole)
            };
        }
        outcome = job.attempt(&functions);
    }
}

struct Job<'a> {
    llvm: &'a Llvm,
    case: &'a Case<'a>,
    rejections: BTreeMap<FuncId, Rejection>,
    /// Of the last attempt.
    text: String,
    /// Whether the search ends with the first function that fails.
    wants_one: bool,
    attempts: u64,
}

impl Job<'_> {
    fn has_enough(&self) -> bool {
        self.wants_one
            && self.rejections.values().any(|rejection| matches!(rejection, Rejection::Failed(_)))
    }

    fn name(&self, id: FuncId) -> &str {
        &self.case.module.functions[id].symbol.name
    }

    /// Compiles these functions, and no others.
    fn attempt(&mut self, functions: &[FuncId]) -> Result<Vec<u8>, Outcome> {
        self.attempt_for(functions, 1)
    }

    /// As `attempt`, with the time of this many runs.
    fn attempt_for(&mut self, functions: &[FuncId], runs: u64) -> Result<Vec<u8>, Outcome> {
        self.attempts += 1;
        let Case { module, target, options, .. } = *self.case;
        let bodies = functions.iter().filter_map(|&id| body_of(&module.functions[id]));
        let size: usize = bodies.map(|it| it.instruction_count()).sum();
        self.text = self.text_of(functions);
        // Functions that we cannot read, and debug information, take time too.
        let size = self.case.text.map_or(size, |_| size.max(self.text.lines().count()));
        let data = module.variables.values().map(|it| target.layout().size(&it.ty));
        let llc = self.case.llc_command(self.llvm, size).with_time_of(runs);
        let mut llc = llc.with_data(data.fold(0, u64::saturating_add));
        if llc.uses_global_isel(target, options.level) {
            llc = llc.with_options(&REPORT_FALLBACKS);
        }
        let outcome = llc.run(target, options.level, &["-filetype=obj"], &self.text);
        self.note_fallbacks(functions, outcome.stderr());
        match outcome {
            Outcome::Done { output, stderr } if output.is_empty() => Err(Outcome::Rejected {
                message: "it succeeded, but wrote no object".into(),
                stderr,
            }),
            // It then assumes no feature at all, and passes floats in another way.
            Outcome::Done { output, stderr }
                if stderr.contains("is not a recognized processor") =>
            {
                let unknown =
                    || Rejection::Unsupported("a processor that llc does not know".into());
                self.rejections.extend(functions.iter().map(|&id| (id, unknown())));
                Ok(output)
            }
            Outcome::Done { output, .. } => Ok(output),
            failure => Err(failure),
        }
    }

    fn text_of(&self, functions: &[FuncId]) -> String {
        let (module, wanted) = (self.case.module, FxHashSet::from_iter(functions));
        let Some(text) = self.case.text else {
            return dialect::print(module, self.llvm.llc.version(), |id| wanted.contains(&id));
        };
        let others = module.definitions().filter(|id| !wanted.contains(id));
        let others = FxHashSet::from_iter(others.map(|id| self.name(id)));
        let written = (!others.is_empty()).then(|| Written::new(text).ok()).flatten();
        written.map_or_else(|| text.into(), |it| it.without_code(|name| others.contains(name)))
    }

    fn note_fallbacks(&mut self, functions: &[FuncId], stderr: &str) {
        let module = self.case.module;
        let named = functions.iter().map(|&id| (&*module.functions[id].symbol.name, id));
        let (named, mut reason) = (FxHashMap::from_iter(named), "");
        let rejection =
            if self.llvm.llc.declines() { Rejection::Declined } else { Rejection::FellBack };
        for line in stderr.lines() {
            if let Some(remark) = line.strip_prefix("remark: ") {
                let remark = remark.trim_start_matches("<unknown>:0:0: ");
                reason = remark.rsplit_once(" (in function: ").map_or(remark, |it| it.0);
            } else if let Some((_, name)) = line.split_once("used fallback path for ")
                && let Some(&id) = named.get(name.trim_start_matches('\x01'))
            {
                self.rejections.entry(id).or_insert_with(|| rejection(reason.to_owned()));
            }
        }
    }

    /// The position of the function that llc was at.
    fn culprit(&self, functions: &[FuncId], failure: &Outcome) -> Option<usize> {
        let (_, name) = failure.place()?;
        functions.iter().position(|&id| Some(self.name(id)) == name)
    }

    /// Records a rejection for each of the functions that stop llc, which did so on them with `failure`.
    fn isolate(&mut self, mut functions: &[FuncId], mut failure: Outcome) {
        loop {
            let done = match (functions, self.culprit(functions, &failure)) {
                ([], _) => return,
                (&[only], _) => return self.record_failure(only, &failure),
                (_, Some(index)) if matches!(failure, Outcome::Crashed { .. }) => {
                    self.record_failure(functions[index], &failure);
                    index + 1
                }
                // Time and memory may run out in a function that has not used them up.
                (_, Some(index)) => {
                    self.search(&functions[index..=index]);
                    index + 1
                }
                (_, None) => {
                    self.search(&functions[..functions.len() / 2]);
                    functions.len() / 2
                }
            };
            functions = &functions[done..];
            match (!functions.is_empty() && !self.has_enough()).then(|| self.attempt(functions)) {
                Some(Err(next)) => failure = next,
                _ => return,
            }
        }
    }

    fn search(&mut self, functions: &[FuncId]) {
        if let Err(failure) = self.attempt(functions) {
            self.isolate(functions, failure);
        }
    }

    /// What SelectionDAG does with a declined function is no fault of the user's command.
    fn record_failure(&mut self, id: FuncId, failure: &Outcome) {
        if !matches!(self.rejections.get(&id), Some(Rejection::Declined(_))) {
            self.rejections.insert(id, self.rejection(self.name(id), failure));
        }
    }

    fn rejection(&self, function: &str, failure: &Outcome) -> Rejection {
        match (failure, failure.finding(function, self.case.target.isa())) {
            (_, Some(finding)) => Rejection::Failed(Box::new(finding)),
            (Outcome::Declined { message, .. }, _) => Rejection::Declined(message.clone()),
            _ => Rejection::Error(format!("llc rejects it: {}", failure.error())),
        }
    }
}
