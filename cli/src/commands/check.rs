//! `lockstep check`.

use crate::arguments::{self, SolverArguments};
use crate::console::{Console, Status, progress_bar};
use crate::reports;
use lockstep_codegen::Target;
use lockstep_harness::{InputError, Source};
use lockstep_ir::mir::{Definition, Imported};
use lockstep_verifier::{Cache, Comparison, Config, Counterexample, Unit, Verdict, check_pass};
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

/// Decide whether the functions of TGT refine those of SRC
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
    /// Exit with 0, not 3, when a pair is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
}

/// The worst verdict on a function, and the first target to give it.
struct Judged {
    name: String,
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
        if targets.is_empty() {
            return Err(InputError::usage("the two files are for different targets"));
        }
        let (config, cache) = self.solver.load(true)?;
        let mut worst: Vec<Judged> = Vec::new();
        for target in targets {
            for judged in self.judge(sources, target, &config, &cache)? {
                match worst.iter_mut().find(|earlier| earlier.name == judged.name) {
                    Some(earlier) if severity(&earlier.verdict) >= severity(&judged.verdict) => {}
                    Some(earlier) => *earlier = judged,
                    None => worst.push(judged),
                }
            }
        }
        arguments::save(&cache, console);
        report(console, &worst);
        let verdicts = worst.iter().map(|judged| &judged.verdict);
        Ok(reports::conclude(console, verdicts, "function", self.allow_undecided))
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
        let comparison = Comparison::new(old, new, target.layout());
        let has_pair = old.defines("src") && old.defines("tgt");
        let pairs = self.pairs(comparison.names(), has_pair, &sources[0].name)?;
        let bar = progress_bar(pairs.len() as u64, PROGRESS);
        let check = |(old, new): &(&str, &str)| comparison.check(old, new, config, cache);
        let checked = pairs.par_iter().map(check).inspect(|_| bar.inc(1)).collect();
        let verdicts = pairs.iter().zip(comparison.settle(checked));
        Ok(verdicts
            .map(|(&(_, name), verdict)| Judged { name: name.into(), target, verdict })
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
            Judged { name: new.into(), target, verdict }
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
        names
            .first()
            .ok_or_else(|| InputError::usage("the two files have no function to compare"))?;
        Ok(names.into_iter().map(|name| (name, name)).collect())
    }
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
    let (mut functions, mut findings) = (Vec::<Value>::new(), Vec::<Value>::new());
    for Judged { name, target, verdict } in all {
        let target = target.name();
        match verdict {
            Verdict::Proved => console.say(format!("proved: @{name}")),
            Verdict::Undecided(reason) => {
                console.announce(Status::Incomplete, format!("undecided: @{name}: {reason}"))
            }
            Verdict::Refuted(example) => {
                console
                    .announce(Status::Fault, format!("refuted: @{name}, on {target}\n{example}"));
                findings.push(reports::counterexample(name, target, example));
            }
        }
        let mut fields = reports::verdict(verdict);
        fields["name"] = json!(name);
        functions.push(fields);
    }
    let worst = all.iter().rev().map(|judged| &judged.verdict).max_by_key(|it| severity(it));
    let mut fields = reports::verdict(worst.expect("there is a function"));
    (fields["functions"], fields["findings"]) = (json!(functions), json!(findings));
    console.object(fields);
}
