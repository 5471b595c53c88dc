//! `lockstep check`.

use crate::arguments::{self, SolverArguments};
use crate::console::{Console, Status, progress_bar};
use crate::reports;
use lockstep_codegen::Target;
use lockstep_driver::{InputError, Source};
use lockstep_ir::llvm::{Function, Linkage, Markers, Module, Symbol};
use lockstep_ir::mir::{Definition, Imported};
use lockstep_verifier::{
    Cache, Comparison, Config, Counterexample, Part, Unit, Verdict, check_pass,
};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

const PROGRESS: &str = "checking {wide_bar} {pos}/{len} {elapsed}";
const EXAMPLES: &str = "\
Examples:
  lockstep check pair.ll
  lockstep check before.ll after.ll
  lockstep check before.mir after.mir --function crc32
  llc -global-isel -stop-before=legalizer f.ll -o a.mir
  llc -global-isel -stop-after=legalizer f.ll -o b.mir && lockstep check a.mir b.mir";

/// Decide whether the module TGT refines SRC
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// A file of IR or MIR; alone, it must define @src and @tgt
    #[arg(value_name = "SRC")]
    old: PathBuf,
    /// A file whose functions are paired with those of SRC by name
    #[arg(value_name = "TGT")]
    new: Option<PathBuf>,
    /// Check only this function
    #[arg(long, value_name = "NAME", requires = "new", value_parser = arguments::function_name)]
    function: Option<String>,
    /// aarch64, mips, mipsel, or a triple [default: the module's, or else all three]
    #[arg(long, value_name = "T", value_parser = arguments::target)]
    target: Option<&'static Target>,
    /// Assume that no argument is undef; by default one without `noundef` may be
    #[arg(long)]
    no_undef_inputs: bool,
    /// Exit with 0, not 3, when a pair is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
}

/// The worst verdict on a function or another part of a module, and the first target to give it.
struct Judged {
    /// A function's has no `@`.
    name: String,
    is_function: bool,
    target: &'static Target,
    verdict: Verdict<Counterexample>,
}

fn severity<R>(verdict: &Verdict<R>) -> u8 {
    match verdict {
        Verdict::Proved => 0,
        Verdict::Undecided(_) => 1,
        Verdict::Refuted(_) => 2,
    }
}

impl Check {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let old = Source::read(&self.old)?;
        let new = self.new.as_deref().map(Source::read).transpose()?;
        let sources = [&old, new.as_ref().unwrap_or(&old)];
        let (mut targets, others) = (old.targets(self.target)?, sources[1].targets(self.target)?);
        targets.retain(|target| others.iter().any(|other| other.name() == target.name()));
        // Where llc's MIR has no triple, its registers tell the target.
        let suits = |target: &&Target| {
            sources.iter().all(|it| is_from_llc(it) && Imported::suits(&it.text, target.isa()))
        };
        if targets.iter().any(suits) {
            targets.retain(suits);
        }
        if targets.is_empty() {
            return Err(InputError::usage("the two files are for different targets"));
        }
        let (config, cache) = self.solver.load(true)?;
        let (mut worst, mut places) = (Vec::<Judged>::new(), BTreeMap::new());
        for target in targets {
            let functions = self.judge(sources, target, &config, &cache)?;
            for judged in functions.into_iter().chain(self.parts(sources, target)) {
                let (key, count) = ((judged.is_function, judged.name.clone()), worst.len());
                match worst.get_mut(*places.entry(key).or_insert(count)) {
                    Some(earlier) if severity(&earlier.verdict) >= severity(&judged.verdict) => {}
                    Some(earlier) => *earlier = judged,
                    None => worst.push(judged),
                }
            }
        }
        if worst.is_empty() {
            return Err(InputError::usage("the two files have nothing to compare"));
        }
        arguments::save(&cache, console);
        report(console, &worst);
        Ok(self.conclude(console, &worst))
    }

    /// Prints the last line.
    fn conclude(&self, console: &Console, all: &[Judged]) -> Status {
        let tally = |is_function: bool, noun: &str| {
            let all = Vec::from_iter(all.iter().filter(|it| it.is_function == is_function));
            let [proved, undecided, refuted] =
                [0, 1, 2].map(|rank| all.iter().filter(|it| severity(&it.verdict) == rank).count());
            let total = reports::counted(all.len(), noun);
            format!("{total}: {proved} proved, {refuted} refuted, {undecided} undecided")
        };
        let mut line = tally(true, "function");
        if all.iter().any(|it| !it.is_function) {
            line += &format!("; {}", tally(false, "symbol"));
        }
        let status = match all.iter().map(|it| severity(&it.verdict)).max() {
            Some(0) => Status::Shown,
            Some(2) => Status::Fault,
            _ => Status::Incomplete,
        };
        console.announce(status, line);
        if status == Status::Incomplete && self.allow_undecided { Status::Shown } else { status }
    }

    /// What two files hold besides bodies.
    fn parts(&self, sources: [&Source; 2], target: &'static Target) -> Vec<Judged> {
        let lacks_ir = |it: &&Source| it.is_mir && it.module == Module::default();
        let is_bare = |it: &&Source| has_only_placeholders(&it.module);
        if self.new.is_none() || sources.iter().any(lacks_ir) && sources.iter().all(is_bare) {
            return Vec::new();
        }
        let [old, new] = sources.map(|it| Unit { module: &it.module, machine_functions: &[] });
        let is_ir = sources.iter().all(|it| !it.is_mir);
        let comparison = Comparison::new(old, new, target.layout());
        let parts = comparison.only(self.function.as_deref()).parts(is_ir);
        let judged = |Part { name, verdict }| Judged { name, is_function: false, target, verdict };
        parts.into_iter().map(judged).collect()
    }

    fn judge(
        &self,
        sources: [&Source; 2],
        target: &'static Target,
        config: &Config,
        cache: &Cache,
    ) -> Result<Vec<Judged>, InputError> {
        if sources.iter().any(|source| is_from_llc(source)) {
            return self.judge_pass(sources, target, config, cache);
        }
        let functions =
            [sources[0].machine_functions(target)?, sources[1].machine_functions(target)?];
        let [old, new] = [0, 1].map(|side| Unit {
            module: &sources[side].module,
            machine_functions: &functions[side],
        });
        let mut comparison =
            Comparison::new(old, new, target.layout()).only(self.function.as_deref());
        if self.no_undef_inputs {
            comparison = comparison.without_undef_inputs();
        }
        let has_pair = old.defines("src") && old.defines("tgt");
        let pairs = self.pairs(comparison.names(), has_pair, &sources[0].name)?;
        let bar = progress_bar(pairs.len() as u64, PROGRESS);
        let check = |(old, new): &(&str, &str)| comparison.check(old, new, config, cache);
        let checked = pairs.par_iter().map(check).inspect(|_| bar.inc(1)).collect();
        let verdicts = pairs.iter().zip(comparison.settle(checked));
        Ok(verdicts
            .map(|(&(_, name), verdict)| Judged {
                name: name.into(),
                is_function: true,
                target,
                verdict,
            })
            .collect())
    }

    fn judge_pass(
        &self,
        sources: [&Source; 2],
        target: &'static Target,
        config: &Config,
        cache: &Cache,
    ) -> Result<Vec<Judged>, InputError> {
        let (old, new) = (import(sources[0], target)?, import(sources[1], target)?);
        let [olds, news] =
            [&old, &new].map(|all| BTreeMap::from_iter(all.iter().map(|it| (&*it.name, &it.body))));
        let added = new.iter().filter(|it| !olds.contains_key(&*it.name));
        let names = old.iter().chain(added).map(|it| &*it.name).collect();
        let has_pair = olds.contains_key("src") && olds.contains_key("tgt");
        let pairs = self.pairs(names, has_pair, &sources[0].name)?;
        let bar = progress_bar(pairs.len() as u64, PROGRESS);
        let judge = |&(old, new): &(&str, &str)| {
            let verdict = match (olds.get(old), news.get(new)) {
                (Some(Ok(old)), Some(Ok(new))) => {
                    check_pass(&sources[1].module, [old, new], config, cache)
                }
                (Some(Err(reason)), _) | (_, Some(Err(reason))) => {
                    Verdict::Undecided(reason.clone())
                }
                _ => Verdict::Undecided(format!("only one side defines @{old}")),
            };
            Judged { name: new.into(), is_function: true, target, verdict }
        };
        Ok(pairs.par_iter().map(judge).inspect(|_| bar.inc(1)).collect())
    }

    /// The old and the new name of each function to check.
    fn pairs<'a>(
        &self,
        mut names: Vec<&'a str>,
        has_pair: bool,
        file: &str,
    ) -> Result<Vec<(&'a str, &'a str)>, InputError> {
        if self.new.is_none() {
            let refusal =
                || InputError::in_file(file, "a file given alone must define @src and @tgt");
            return has_pair.then(|| vec![("src", "tgt")]).ok_or_else(refusal);
        }
        if let Some(name) = &self.function {
            names.retain(|it| it == name);
            names.first().ok_or_else(|| arguments::unknown_function(name))?;
        }
        Ok(names.into_iter().map(|name| (name, name)).collect())
    }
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

fn is_from_llc(source: &Source) -> bool {
    source.is_mir && Imported::recognizes(&source.text)
}

fn import(source: &Source, target: &'static Target) -> Result<Vec<Definition>, InputError> {
    if !is_from_llc(source) {
        return Err(InputError::in_file(
            &source.name,
            "the other file is llc's MIR, so this one must be too",
        ));
    }
    Imported::from_file(&source.text, target.isa())
        .map_err(|flaw| InputError::at(&source.name, &source.text, &flaw))
}

fn report(console: &Console, all: &[Judged]) {
    let (mut functions, mut symbols, mut findings) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    for Judged { name, is_function, target, verdict } in all {
        let (target, shown) =
            (target.name(), if *is_function { format!("@{name}") } else { name.clone() });
        match verdict {
            Verdict::Proved if !is_function => {}
            Verdict::Proved => console.say(format!("proved: {shown}")),
            Verdict::Undecided(reason) => {
                console.announce(Status::Incomplete, format!("undecided: {shown}: {reason}"))
            }
            Verdict::Refuted(example) => {
                console
                    .announce(Status::Fault, format!("refuted: {shown}, on {target}\n{example}"));
                findings.push(reports::counterexample(&shown[1..], target, example));
            }
        }
        let mut fields = reports::verdict(verdict);
        fields["name"] = json!(shown.strip_prefix('@').unwrap_or(name));
        if *is_function { &mut functions } else { &mut symbols }.push(fields);
    }
    let worst = all.iter().rev().map(|judged| &judged.verdict).max_by_key(|it| severity(it));
    let mut fields = reports::verdict(worst.expect("something was compared"));
    fields["symbols"] = json!(symbols);
    (fields["functions"], fields["findings"]) = (json!(functions), json!(findings));
    console.object(fields);
}
