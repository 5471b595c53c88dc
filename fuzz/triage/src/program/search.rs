//! Finds the module, and then the function, whose code by llc makes the outside test fail.
//!
//! Each is a bisection: the first so many come from llc, and the rest from the good compiler.

use crate::bisect::try_first_bad;
use crate::outside::Outside;
use lockstep_codegen::Target;
use lockstep_driver::bodies::body_of;
use lockstep_driver::files::{Scratch, temporary_error};
use lockstep_driver::llc::{self, Llc, Llvm, Outcome, combine_objects};
use lockstep_driver::{Case, Compilation, Format, InputError, Source};
use lockstep_ir::llvm::Written;
use std::cell::Cell;
use std::path::Path;

/// Why the search cannot go further.
pub(super) enum Obstacle {
    Input(InputError),
    /// It ends with what it has.
    Other(String),
}

impl From<InputError> for Obstacle {
    fn from(error: InputError) -> Obstacle {
        Obstacle::Input(error)
    }
}

pub(super) struct Search<'a> {
    pub sources: &'a [Source],
    pub compilation: Compilation<'a>,
    pub llvm: &'a Llvm,
    pub target: &'static Target,
    pub test: Outside<'a>,
    pub tests: Cell<u32>,
}

/// One object for each module.
pub(super) type Objects = Vec<Vec<u8>>;

impl Search<'_> {
    /// Gives how the test said that the failure does not show, if it does not.
    pub fn run_test(&self, objects: &[Vec<u8>]) -> Result<Result<(), String>, InputError> {
        let (folder, mut paths) = (Scratch::folder().map_err(InputError::usage)?, Vec::new());
        for (index, (source, object)) in self.sources.iter().zip(objects).enumerate() {
            // Each keeps its module's name, which another may share.
            let own = folder.path().join(index.to_string());
            let path = own
                .join(Path::new(&source.name).with_extension("o").file_name().unwrap_or_default());
            let written = std::fs::create_dir(&own).and_then(|()| std::fs::write(&path, object));
            written.map_err(temporary_error).map_err(InputError::usage)?;
            paths.push(path);
        }
        self.tests.set(self.tests.get() + 1);
        self.test.run(&paths)
    }

    fn fails(&self, objects: &[Vec<u8>]) -> Result<bool, InputError> {
        Ok(self.run_test(objects)?.is_ok())
    }

    fn run(&self, llc: &Llc, source: &Source, text: &str, more: &[&str]) -> Outcome {
        let llvm = &Llvm { llc: llc.clone(), ..self.llvm.clone() };
        let case = self.compilation.case(source, self.target, &[]);
        let options = [&["-filetype=obj"], more].concat();
        let run = |case: Case<'_>, text: &str| {
            let llc = case.llc_command(llvm, text.lines().count());
            llc.run(self.target, case.options.level, &options, text)
        };
        match run(case, text) {
            // An older llc gets the module as we print it for that version.
            failure if failure.is_unreadable() => match lockstep_ir::llvm::parse(text) {
                Ok(module)
                    if module.definitions().all(|it| body_of(&module.functions[it]).is_some()) =>
                {
                    run(Case { text: None, ..case }, &llc::print(&module, llc.version(), |_| true))
                }
                _ => failure,
            },
            outcome => outcome,
        }
    }

    fn by(&self, llc: &Llc, source: &Source, text: &str, more: &[&str]) -> Result<Vec<u8>, String> {
        match self.run(llc, source, text, more) {
            Outcome::Done { output, .. } => Ok(output),
            failure => Err(format!("`{}` gives no object: {failure}", llc.line())),
        }
    }

    /// `text` is that of `source`, or a part of it.
    pub fn bad(&self, source: &Source, text: &str) -> Result<Vec<u8>, String> {
        self.by(&self.llvm.llc, source, text, &[])
    }

    pub fn good(&self, source: &Source, text: &str) -> Result<Vec<u8>, String> {
        if let Some(baseline) = &self.llvm.baseline {
            return self.by(baseline, source, text, &[]);
        }
        let part =
            Source::of_bytes((source.name.clone(), text.into())).map_err(|it| it.to_string())?;
        let own = Compilation { llvm: None, ..self.compilation };
        let emitted = own.case(&part, self.target, &[]).emit(Format::Object, false);
        let gap = emitted.report.gaps.first().map_or("it fails", |it| &it.reason);
        emitted.bytes.ok_or_else(|| {
            format!("our backend cannot be the good compiler ({gap}); name one with --baseline-llc")
        })
    }

    /// The module, and objects that show the failure and would not with the good one for it.
    pub fn module(&self, bad: &Objects, good: &Objects) -> Result<(usize, Objects), InputError> {
        let mixed = |count: usize| [&bad[..count], &good[count..]].concat();
        let count = try_first_bad(0, bad.len() as u64, |it| self.fails(&mixed(it as usize)))?;
        Ok((count as usize - 1, mixed(count as usize)))
    }

    /// The name of the function, among those of the module at `index` in `objects`.
    pub fn function(&self, index: usize, objects: &Objects) -> Result<String, Obstacle> {
        let (source, unreadable) =
            (&self.sources[index], |it: lockstep_ir::Diagnostic| Obstacle::Other(it.message));
        let (original, suffix) =
            (Written::new(&source.text).map_err(unreadable)?, format!("module{index}"));
        if let [only] = Vec::from_iter(original.definitions())[..] {
            return Ok(only.into());
        }
        let shared = original.with_shared_symbols(&suffix).map_err(unreadable)?;
        let shared = Written::new(&shared).map_err(unreadable)?;
        let names = Vec::from_iter(shared.definitions());
        let fails = |count: u64| {
            let chosen = rustc_hash::FxHashSet::from_iter(&names[..count as usize]);
            let halves = [
                self.bad(source, &shared.defining(|it| chosen.contains(&it))),
                self.good(source, &shared.defining(|it| !chosen.contains(&it))),
            ];
            let halves = halves.into_iter().collect::<Result<Vec<_>, _>>();
            let whole = halves.and_then(|it| combine_objects(&it, &self.llvm.llc.line()));
            let mut objects = objects.clone();
            objects[index] = whole.map_err(Obstacle::Other)?;
            Ok::<_, Obstacle>(self.fails(&objects)?)
        };
        if !fails(names.len() as u64)? || fails(0)? {
            let why = "the failure does not follow the functions once the module is cut in two";
            return Err(Obstacle::Other(why.into()));
        }
        let count = try_first_bad(0, names.len() as u64, fails)? as usize;
        Ok(original.definitions().nth(count - 1).expect("they have one order").into())
    }

    /// The title of the optional pass, and the function, with whose run the failure begins.
    pub fn pass(&self, index: usize, objects: &Objects) -> Result<Option<String>, Obstacle> {
        let (source, llc) = (&self.sources[index], &self.llvm.llc);
        let fails = |limit: u64| {
            let (mut objects, option) = (objects.clone(), format!("-opt-bisect-limit={limit}"));
            objects[index] =
                self.by(llc, source, &source.text, &[&option]).map_err(Obstacle::Other)?;
            Ok::<_, Obstacle>(self.fails(&objects)?)
        };
        let listing = self.run(llc, source, &source.text, &["-opt-bisect-limit=-1"]);
        let lines =
            listing.stderr().lines().filter_map(|it| it.strip_prefix("BISECT: running pass ("));
        let runs = Vec::from_iter(lines.filter_map(|it| Some(it.split_once(") ")?.1)));
        if runs.is_empty() || fails(0)? {
            return Ok(None);
        }
        Ok(Some(runs[try_first_bad(0, runs.len() as u64, fails)? as usize - 1].into()))
    }
}
