//! Triage of a whole program, of which only an outside test can tell that it misbehaves.
//!
//! [`search`] finds the function by that test. A smaller program would print something else, so the
//! oracles take over from there: on the function, and then on its [`slices`].

mod search;
mod slices;

use crate::outside::Outside;
use crate::subject::{Subject, Triage};
use lockstep_driver::{Compilation, Finding, FindingKind, InputError, Source};
use lockstep_ir::llvm::{FuncId, Linkage, Symbol};
use search::{Obstacle, Search};
use serde::Serialize;
use std::sync::atomic::Ordering;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub sources: &'a [Source],
    /// With the llc under test.
    pub compilation: Compilation<'a>,
    /// It gets an object for each module, and exits with 0 when the failure shows.
    pub test: &'a str,
    pub timeout: Duration,
    pub seed: u64,
}

/// Where the outside test places the failure.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub module: String,
    pub function: Option<String>,
    /// The optional pass with which it begins. That may only have exposed it.
    pub begins_with: Option<String>,
    /// Why the search ended early.
    pub obstacle: Option<String>,
    /// How often the test ran.
    pub tests: u32,
}

/// What is left for the rest of triage.
pub enum Lead {
    /// An oracle has this finding for it.
    Shown(Box<Subject>, Box<Finding>),
    /// Only the outside test shows this.
    Outside(Box<Finding>),
}

impl Program<'_> {
    /// `None` if it is stopped before the test has shown the failure. `placed` is told each time that
    /// the place narrows.
    pub fn investigate(
        &self,
        triage: &Triage<'_>,
        placed: &dyn Fn(&Place, &Finding),
    ) -> Result<Option<Lead>, InputError> {
        let (Program { sources, compilation, .. }, stop) = (*self, triage.stop);
        let target = sources[0].sole_target(compilation.target)?;
        let compilation = Compilation { target: Some(target), ..compilation };
        sources.iter().try_for_each(|it| it.targets(Some(target)).map(drop))?;
        let llvm = compilation.llvm.expect("a program is triaged with an llc");
        let test = Outside::new(self.test, self.timeout, stop)?;
        let search = Search { sources, compilation, llvm, target, test, tests: 0.into() };
        // The good compiler is the baseline here, and shares nothing.
        let alone = llvm.with_options(&[]);
        let triage = &Triage { llvm: Some(&alone), ..*triage };
        let subject =
            |source| Subject::all_of(source, compilation, self.seed).map(|mut it| it.remove(0));
        let (mut bad, mut good) = (Vec::new(), Vec::new());
        for source in sources {
            match search.bad(source, &source.text) {
                Ok(object) => bad.push(object),
                Err(why) => {
                    let subject = subject(source)?;
                    let mut findings = triage.examine(&subject, None).findings.into_iter();
                    let stop = findings
                        .find(|it| it.run_line.is_none() && it.kind != FindingKind::UnsoundStep);
                    let lead = stop.map(|it| Lead::Shown(subject.into(), it.into()));
                    return lead.map(Some).ok_or_else(|| InputError::in_file(&source.name, why));
                }
            }
            let object = search.good(source, &source.text);
            good.push(object.map_err(|why| InputError::in_file(&source.name, why))?);
        }
        match (search.run_test(&bad)?, search.run_test(&good)?) {
            _ if stop.load(Ordering::Relaxed) => return Ok(None),
            (Ok(()), Err(_)) => {}
            (Err(why), _) => {
                let message = format!("the test must exit with 0 on llc's objects, but {why}");
                return Err(InputError::usage(message));
            }
            (Ok(()), Ok(())) => {
                return Err(InputError::usage(
                    "the test exits with 0 on the good compiler's objects too, so it shows no fault of llc",
                ));
            }
        }
        let (index, objects) = search.module(&bad, &good)?;
        // A test that is stopped says no, so nothing may be concluded from it.
        let is_stopped = || stop.load(Ordering::Relaxed);
        if is_stopped() {
            return Ok(None);
        }
        let module = sources[index].name.clone();
        let mut place =
            Place { module, function: None, begins_with: None, obstacle: None, tests: 0 };
        let announce = |place: &mut Place| {
            place.tests = search.tests.get();
            let function = place.function.as_deref().unwrap_or_default();
            let finding = Finding::new(FindingKind::Miscompile, function, target, &place.message());
            placed(place, &finding);
            finding
        };
        announce(&mut place);
        let narrowed = search
            .function(index, &objects)
            .map(|it| place.function = Some(it).filter(|_| !is_stopped()));
        let passed =
            search.pass(index, &objects).map(|it| place.begins_with = it.filter(|_| !is_stopped()));
        match narrowed.and(passed) {
            Err(Obstacle::Input(error)) => return Err(error),
            Err(Obstacle::Other(why)) => place.obstacle = Some(why).filter(|_| !is_stopped()),
            Ok(()) => {}
        }
        let (outside, subject) = (announce(&mut place), subject(&sources[index])?);
        let lead =
            (!is_stopped()).then(|| triage.lead(subject, place.function.as_deref())).flatten();
        Ok(Some(lead.unwrap_or(Lead::Outside(outside.into()))))
    }
}

impl Place {
    fn message(&self) -> String {
        let Place { module, begins_with, obstacle, .. } = self;
        let pass = begins_with.as_ref().map(|it| {
            format!(
                "
it begins when -opt-bisect-limit lets {it} run"
            )
        });
        let obstacle = obstacle.as_ref().map(|it| {
            format!(
                "
the search ended early: {it}"
            )
        });
        let rest = String::from_iter(pass.into_iter().chain(obstacle));
        format!("the test shows the failure with llc's code for this part of {module}{rest}")
    }
}

impl Triage<'_> {
    /// Looks for a fault in the function, or else in all.
    fn lead(&self, subject: Subject, function: Option<&str>) -> Option<Lead> {
        let first = |subject: &Subject, function| {
            self.examine(subject, function).findings.into_iter().next()
        };
        if let Some(finding) = first(&subject, function) {
            return Some(Lead::Shown(subject.into(), finding.into()));
        }
        let mut sliced = Subject { text: None, ..subject };
        let module = &mut sliced.reproducer.module;
        let is_suspect =
            |&id: &FuncId| function.is_none_or(|it| it == &*module.functions[id].symbol.name);
        let (suspects, mut slices) =
            (Vec::from_iter(module.definitions().filter(is_suspect)), Vec::new());
        for id in suspects {
            slices.extend(slices::add_slices(module, id).into_iter().map(|slice| (slice, id)));
        }
        sliced.keep_only(|id| slices.iter().any(|it| it.0 == id));
        let findings = self.examine(&sliced, None).findings;
        let name = |id| sliced.reproducer.module.functions[id].symbol.name.clone();
        slices
            .iter()
            .filter(|it| findings.iter().any(|found| *found.function == *name(it.0)))
            .find_map(|&(slice, whole)| {
                // The slice takes its function's name.
                let mut one = sliced.clone();
                one.keep_only(|id| id == slice);
                let functions = &mut one.reproducer.module.functions;
                (functions[slice].symbol.name, functions[whole].symbol.name) =
                    (name(whole), name(slice));
                let finding = first(&one, None)?;
                Some(Lead::Shown(one.into(), finding.into()))
            })
    }
}

impl Subject {
    /// Makes declarations of the other functions, and drops what needs their bodies.
    fn keep_only(&mut self, is_kept: impl Fn(FuncId) -> bool) {
        let module = &mut self.reproducer.module;
        for (id, function) in &mut module.functions {
            if !is_kept(id) && function.body.take().is_some() {
                function.symbol = Symbol::new(&function.symbol.name, Linkage::External);
            }
        }
        (module.aliases, module.constructors, module.destructors) = Default::default();
        self.reproducer.runs.clear();
    }
}
