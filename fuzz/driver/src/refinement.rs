//! Decides whether one file of IR or MIR refines another.
//!
//! Functions are paired by name, and each pair is judged on every target that both files allow. It
//! gets the worst of those verdicts.

use crate::llc::isa_of_mir;
use crate::{InputError, Source};
use lockstep_codegen::Target;
use lockstep_ir::llvm::{Function, Linkage, Markers, Module, Symbol};
use lockstep_ir::mir::{self, Definition, Imported, Isa};
use lockstep_verifier::{
    Cache, Comparison, Config, Counterexample, Part, Reason, Unit, Verdict, check_pass,
};
use rayon::prelude::*;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Refinement<'a> {
    pub old: &'a Source,
    /// With none, `old` must define `@src` and `@tgt`.
    pub new: Option<&'a Source>,
    /// Compare only this function.
    pub function: Option<&'a str>,
    /// Whether an argument, memory or the result of a call may be `undef`.
    pub has_undef_inputs: bool,
    /// Called from any thread.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Work begins on a target, which has so many pairs of functions.
    Target(usize),
    Pair,
}

/// The worst verdict on a function or another part of a module, and the first target to give it.
pub struct Judgement {
    /// A function's has no `@`.
    pub name: String,
    pub is_function: bool,
    pub target: &'static str,
    pub verdict: Verdict<Counterexample>,
}

/// A verdict without its evidence, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Proved,
    Undecided,
    Refuted,
}

impl Judgement {
    pub fn severity(&self) -> Severity {
        match self.verdict {
            Verdict::Proved => Severity::Proved,
            Verdict::Undecided(_) => Severity::Undecided,
            Verdict::Refuted(_) => Severity::Refuted,
        }
    }
}

/// One for each thing that was compared, of which there is at least one.
pub struct Judgements(pub(crate) Vec<Judgement>);

impl Judgements {
    pub fn all(&self) -> &[Judgement] {
        &self.0
    }

    /// The first of the worst.
    pub fn worst(&self) -> &Judgement {
        self.0.iter().rev().max_by_key(|it| it.severity()).expect("something was compared")
    }
}

impl<'a> Refinement<'a> {
    fn sources(&self) -> [&'a Source; 2] {
        [self.old, self.new.unwrap_or(self.old)]
    }

    /// The requested target, or else those that both files allow.
    pub fn targets(
        &self,
        requested: Option<&'static Target>,
    ) -> Result<Vec<&'static Isa>, InputError> {
        let sources = self.sources();
        let allowed = |source: &Source| {
            // llc's MIR is read for more targets and systems than code is compiled for.
            let triple = source.module.triple.as_deref().filter(|it| Target::named(it).is_none());
            match triple.filter(|_| requested.is_none() && is_from_llc(source)).and_then(isa_of_mir)
            {
                Some(isa) => Ok(vec![isa]),
                None => {
                    source.targets(requested).map(|all| all.iter().map(|it| it.isa()).collect())
                }
            }
        };
        let (mut targets, others): (Vec<_>, Vec<_>) = (allowed(sources[0])?, allowed(sources[1])?);
        targets.retain(|target| others.iter().any(|other| other.name == target.name));
        // Where llc's MIR has no triple, its registers tell the target.
        let suits = |isa: &&'static Isa| {
            sources.iter().all(|it| is_from_llc(it) && Imported::suits(&it.text, isa))
        };
        if targets.iter().any(suits) {
            targets.retain(suits);
        }
        if targets.is_empty() {
            return Err(InputError::usage("the two files are for different targets"));
        }
        Ok(targets)
    }

    pub fn check(
        &self,
        targets: &[&'static Isa],
        config: &Config,
        cache: &Cache,
    ) -> Result<Judgements, InputError> {
        let (mut worst, mut places) = (Vec::<Judgement>::new(), BTreeMap::new());
        for &target in targets {
            let functions = match self.sources().into_iter().any(is_from_llc) {
                true => self.llc_functions(target, config, cache)?,
                false => self.functions(target, config, cache)?,
            };
            for judgement in functions.into_iter().chain(self.parts(target)) {
                let (key, count) = ((judgement.is_function, judgement.name.clone()), worst.len());
                match worst.get_mut(*places.entry(key).or_insert(count)) {
                    Some(earlier) if earlier.severity() >= judgement.severity() => {}
                    Some(earlier) => *earlier = judgement,
                    None => worst.push(judgement),
                }
            }
        }
        if worst.is_empty() {
            return Err(InputError::usage("the two files have nothing to compare"));
        }
        Ok(Judgements(worst))
    }

    /// What two files hold besides bodies.
    fn parts(&self, target: &'static Isa) -> Vec<Judgement> {
        let sources = self.sources();
        let lacks_ir = |it: &&Source| it.is_mir && it.module == Module::default();
        let is_bare = |it: &&Source| has_only_placeholders(&it.module);
        if self.new.is_none() || sources.iter().any(lacks_ir) && sources.iter().all(is_bare) {
            return Vec::new();
        }
        let [old, new] = sources.map(|it| Unit { module: &it.module, machine_functions: &[] });
        let is_ir = sources.iter().all(|it| !it.is_mir);
        let parts = Comparison::new(old, new, target.layout).only(self.function).parts(is_ir);
        // A pass on MIR leaves the IR alone, and the same text is the same whatever it means.
        let [old, new] = sources.map(|it| it.is_mir.then(|| mir::outline(&it.text).ok()).flatten());
        let is_same = old.zip(new).is_some_and(|(old, new)| code(old.0).eq(code(new.0)));
        let judgement = |Part { name, verdict }| {
            let verdict = if is_same { Verdict::Proved } else { verdict };
            Judgement { name, is_function: false, target: target.name, verdict }
        };
        parts.into_iter().map(judgement).collect()
    }

    fn functions(
        &self,
        target: &'static Isa,
        config: &Config,
        cache: &Cache,
    ) -> Result<Vec<Judgement>, InputError> {
        let sources = self.sources();
        let functions =
            [sources[0].machine_functions(target)?, sources[1].machine_functions(target)?];
        let [old, new] = [0, 1].map(|side| Unit {
            module: &sources[side].module,
            machine_functions: &functions[side],
        });
        let mut comparison = Comparison::new(old, new, target.layout).only(self.function);
        if !self.has_undef_inputs {
            comparison = comparison.without_undef_inputs();
        }
        let pairs = self.pairs(comparison.names(), old.defines("src") && old.defines("tgt"))?;
        let checked = self.map(&pairs, |old, new| comparison.check(old, new, config, cache));
        Ok(of_functions(&pairs, comparison.settle(checked), target))
    }

    fn llc_functions(
        &self,
        target: &'static Isa,
        config: &Config,
        cache: &Cache,
    ) -> Result<Vec<Judgement>, InputError> {
        let sources = self.sources();
        let (old, new) = (import(sources[0], target)?, import(sources[1], target)?);
        let [olds, news] =
            [&old, &new].map(|all| BTreeMap::from_iter(all.iter().map(|it| (&*it.name, &it.body))));
        let added = new.iter().filter(|it| !olds.contains_key(&*it.name));
        let names = old.iter().chain(added).map(|it| &*it.name).collect();
        let pairs = self.pairs(names, olds.contains_key("src") && olds.contains_key("tgt"))?;
        let verdicts = self.map(&pairs, |old, new| match (olds.get(old), news.get(new)) {
            (Some(Ok(old)), Some(Ok(new))) => {
                check_pass(&sources[1].module, [old, new], config, cache)
            }
            (Some(Err(gap)), _) | (_, Some(Err(gap))) => {
                Verdict::Undecided(Reason::Unmodelled(gap.to_string().into()))
            }
            _ => Verdict::open(format!("only one side defines @{old}")),
        });
        Ok(of_functions(&pairs, verdicts, target))
    }

    /// `has_pair` says that the old file defines `@src` and `@tgt`.
    fn pairs<'n>(
        &self,
        mut names: Vec<&'n str>,
        has_pair: bool,
    ) -> Result<Vec<Pair<'n>>, InputError> {
        if self.new.is_none() {
            let refusal = || {
                InputError::in_file(&self.old.name, "a file given alone must define @src and @tgt")
            };
            return has_pair.then(|| vec![("src", "tgt")]).ok_or_else(refusal);
        }
        if let Some(name) = self.function {
            names.retain(|&it| it == name);
            names.first().ok_or_else(|| InputError::unknown_function(name))?;
        }
        Ok(names.into_iter().map(|name| (name, name)).collect())
    }

    fn map<R: Send>(&self, pairs: &[Pair<'_>], check: impl Fn(&str, &str) -> R + Sync) -> Vec<R> {
        (self.progress)(Progress::Target(pairs.len()));
        let checked = pairs.par_iter().map(|(old, new)| check(old, new));
        checked.inspect(|_| (self.progress)(Progress::Pair)).collect()
    }
}

/// The old and the new name of a function.
type Pair<'a> = (&'a str, &'a str);

fn of_functions(
    pairs: &[Pair<'_>],
    verdicts: Vec<Verdict<Counterexample>>,
    target: &'static Isa,
) -> Vec<Judgement> {
    let judgement = |(&(_, name), verdict): (&Pair<'_>, _)| Judgement {
        name: name.into(),
        is_function: true,
        target: target.name,
        verdict,
    };
    pairs.iter().zip(verdicts).map(judgement).collect()
}

/// The lines of IR, but for the comment in which llc names its input.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|it| !it.trim_start().starts_with("; ModuleID"))
}

/// As in the IR that llc makes up for MIR that has none.
fn has_only_placeholders(module: &Module) -> bool {
    let is_plain = |it: &Function| {
        it.symbol == Symbol::new(&it.symbol.name, Linkage::External)
            && it.signature.all_markers().all(Markers::is_empty)
            && it.unmodelled.is_empty()
    };
    let (triple, data_layout) = (module.triple.clone(), module.data_layout.clone());
    let functions = module.functions.clone();
    functions.values().all(is_plain)
        && *module == Module { triple, data_layout, functions, ..Module::default() }
}

/// Which dialect to read a file in. Each function of ours starts with `ENTRY`, and llc has no such
/// instruction.
fn is_from_llc(source: &Source) -> bool {
    let lines = || source.text.split(['\n', '\r']);
    let is_entry = |line: &str| {
        let code = line.split([';', '#']).next().and_then(|it| it.rsplit('=').next());
        code.and_then(|it| it.split_whitespace().next()) == Some("ENTRY")
    };
    source.is_mir
        && lines().any(|it| it.trim_start().starts_with("body:"))
        && !lines().any(is_entry)
}

fn import(source: &Source, target: &'static Isa) -> Result<Vec<Definition>, InputError> {
    if !is_from_llc(source) {
        return Err(InputError::in_file(
            &source.name,
            "the other file is llc's MIR, so this one must be too",
        ));
    }
    Imported::from_file(&source.text, target)
        .map_err(|flaw| InputError::at(&source.name, &source.text, &flaw))
}
